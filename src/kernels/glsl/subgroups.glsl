// Sums and extremes over a subgroup, all of whose lanes must call them. Shuffles stand in where the
// driver has no such arithmetic, and for 64-bit integers, for which Metal has none.

#define DEFINE_BY_SHUFFLES(Type, name, combined)                   \
  Type name(Type own) {                                            \
    [[unroll]] for (uint step = 0; step < SUBGROUP_BITS; ++step) { \
      const Type other = subgroupShuffleXor(own, 1u << step);      \
      own = combined;                                              \
    }                                                              \
    return own;                                                    \
  }

#if HAS_SUBGROUP_ARITHMETIC
#define DEFINE_COLLECTIVE(Type, name, builtin, combined) \
  Type name(Type own) { return builtin(own); }

int sum_before(int own) { return subgroupExclusiveAdd(own); }
#else
#define DEFINE_COLLECTIVE(Type, name, builtin, combined) DEFINE_BY_SHUFFLES(Type, name, combined)

int sum_before(int own) {
  int total = own;
  [[unroll]] for (uint step = 0; step < SUBGROUP_BITS; ++step) {
    const int earlier = subgroupShuffleUp(total, 1u << step);
    if (gl_SubgroupInvocationID >> step > 0) total += earlier;
  }
  return total - own;
}
#endif

DEFINE_BY_SHUFFLES(int64_t, subgroup_sum, own + other)
DEFINE_COLLECTIVE(int, subgroup_sum, subgroupAdd, own + other)
DEFINE_COLLECTIVE(float, subgroup_sum, subgroupAdd, own + other)
DEFINE_COLLECTIVE(double, subgroup_sum, subgroupAdd, own + other)
DEFINE_COLLECTIVE(float, subgroup_max, subgroupMax, max(own, other))
DEFINE_COLLECTIVE(double, subgroup_max, subgroupMax, max(own, other))
DEFINE_COLLECTIVE(uint, subgroup_min, subgroupMin, min(own, other))
