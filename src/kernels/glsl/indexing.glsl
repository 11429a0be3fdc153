// Positions and offsets, in elements. The kernel half of kernels/core/indexing.h.
//
// INDEX_BITS is 32 or 64.

#if INDEX_BITS == 32
#define Index int
#define Unsigned uint

struct Divisor {
  int value;
  uint multiplier;
  uint shift;
};

uint shift_of(Divisor divisor) { return divisor.shift; }

uint high_product(uint left, uint right) {
  uint high;
  uint low;
  umulExtended(left, right, high, low);
  return high;
}
#else
#define Index int64_t
#define Unsigned uint64_t

struct Divisor {
  int64_t value;
  uint64_t multiplier;
};

uint shift_of(Divisor divisor) {
  const uvec2 below = unpack32(uint64_t(divisor.value - 1));
  return below.y != 0 ? findMSB(below.y) + 33 : findMSB(below.x) + 1;
}

uint64_t high_product(uint64_t left, uint64_t right) {
  const u64vec2 ours = u64vec2(unpack32(left));
  const u64vec2 theirs = u64vec2(unpack32(right));
  const uint64_t first = ours.y * theirs.x + (ours.x * theirs.x >> 32);
  const uint64_t second = ours.x * theirs.y + uint(first);
  return ours.y * theirs.y + (first >> 32) + (second >> 32);
}
#endif

// `dividend` is not negative. No GPU divides integers in hardware.
Index quotient(Index dividend, Divisor divisor) {
  const Unsigned whole = Unsigned(dividend);
  return Index(high_product(whole, divisor.multiplier) + whole >> shift_of(divisor));
}

// Returns the remainder and leaves the quotient in `position`.
Index peel(inout Index position, Divisor divisor) {
  const Index whole = position;
  position = quotient(whole, divisor);
  return whole - position * divisor.value;
}

// Declares the parameter struct that Indexer::push fills, and
// `void locate(Name indexer, Index position, out Index offsets[OPERANDS])`.
#define DECLARE_INDEXER(Name, RANK, OPERANDS)                                                 \
  struct Name {                                                                               \
    Divisor sizes[RANK];                                                                      \
    Index strides[RANK][OPERANDS];                                                            \
  };                                                                                          \
  void locate(Name indexer, Index position, out Index offsets[OPERANDS]) {                    \
    [[unroll]] for (int operand = 0; operand < OPERANDS; ++operand) { offsets[operand] = 0; } \
    [[unroll]] for (int dim = 0; dim < RANK; ++dim) {                                         \
      Index coordinate = position;                                                            \
      if (dim < RANK - 1) coordinate = peel(position, indexer.sizes[dim]);                    \
      [[unroll]] for (int operand = 0; operand < OPERANDS; ++operand) {                       \
        offsets[operand] += coordinate * indexer.strides[dim][operand];                       \
      }                                                                                       \
    }                                                                                         \
  }
