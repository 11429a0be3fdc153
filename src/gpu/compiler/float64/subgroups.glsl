// Subgroup operations on doubles. They travel as two words, since Metal shuffles nothing wider.

#include "gpu/compiler/float64/format.glsl"

#define DEFINE_SHUFFLE(name, SHUFFLE)                          \
  double name(const double x, const uint lane) {               \
    return packDouble2x32(SHUFFLE(unpackDouble2x32(x), lane)); \
  }

DEFINE_SHUFFLE(soft_shuffle, subgroupShuffle)
DEFINE_SHUFFLE(soft_shuffle_xor, subgroupShuffleXor)
DEFINE_SHUFFLE(soft_shuffle_up, subgroupShuffleUp)
DEFINE_SHUFFLE(soft_shuffle_down, subgroupShuffleDown)

double soft_broadcast_first(const double x) {
  return packDouble2x32(subgroupBroadcastFirst(unpackDouble2x32(x)));
}

#define DEFINE_ALL_EQUAL(Vector) \
  bool soft_all_equal(const Vector x) { return subgroupAll(x == subgroupBroadcastFirst(x)); }

DEFINE_ALL_EQUAL(double)
DEFINE_ALL_EQUAL(dvec2)
DEFINE_ALL_EQUAL(dvec3)
DEFINE_ALL_EQUAL(dvec4)

// No subgroup is larger.
const uint WHOLE_SUBGROUP = 128;

// gl_SubgroupInvocationID, without the variable.
uint own_lane() { return subgroupBallotExclusiveBitCount(uvec4(~0u)); }

uvec4 lanes_below(const uint lane) {
  return uvec4((u64vec4(1) << clamp(int(lane) - ivec4(0, 32, 64, 96), 0, 32)) - 1);
}

// The last active lane in [first, end), or -1.
int last_active(const uint first, const uint end) {
  const uvec4 lanes = subgroupBallot(true) & lanes_below(end) & ~lanes_below(first);
  return SELECT(lanes == uvec4(0), -1, int(subgroupBallotFindMSB(lanes)));
}

#define ADD(left, right) ((left) + (right))
#define MULTIPLY(left, right) ((left) * (right))

// Any lanes may be inactive. So each lane of a scan points at the last active lane that its total
// does not cover yet, and doubles what it covers in each step.
#define DEFINE_COLLECTIVES(name, COMBINE, identity)                                                \
  double name##_scan(const double x, const uint cluster) {                                         \
    const uint lane = own_lane();                                                                  \
    double total = x;                                                                              \
    int earlier = last_active(lane & -cluster, lane);                                              \
    while (subgroupAny(earlier >= 0)) {                                                            \
      const uint source = SELECT(earlier < 0, lane, uint(earlier));                                \
      total = SELECT(earlier < 0, total, COMBINE(subgroupShuffle(total, source), total));          \
      earlier = subgroupShuffle(earlier, source);                                                  \
    }                                                                                              \
    return total;                                                                                  \
  }                                                                                                \
  double soft_##name##_clustered(const double x, const uint cluster) {                             \
    const uint first = own_lane() & -cluster;                                                      \
    return subgroupShuffle(name##_scan(x, cluster), last_active(first, first + cluster));          \
  }                                                                                                \
  double soft_##name##_reduced(const double x) {                                                   \
    return soft_##name##_clustered(x, WHOLE_SUBGROUP);                                             \
  }                                                                                                \
  double soft_##name##_inclusive(const double x) { return name##_scan(x, WHOLE_SUBGROUP); }        \
  double soft_##name##_exclusive(const double x) {                                                 \
    const int earlier = last_active(0, own_lane());                                                \
    const uint source = SELECT(earlier < 0, own_lane(), uint(earlier));                            \
    return SELECT(earlier < 0, identity, subgroupShuffle(name##_scan(x, WHOLE_SUBGROUP), source)); \
  }

DEFINE_COLLECTIVES(add, ADD, 0.0lf)
DEFINE_COLLECTIVES(multiply, MULTIPLY, 1.0lf)
DEFINE_COLLECTIVES(min, min, DOUBLE(INFINITY))
DEFINE_COLLECTIVES(max, max, DOUBLE(SIGN | INFINITY))
