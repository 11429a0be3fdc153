// Positions and offsets, in elements. The kernel half of kernels/indexing.h.
//
// INDEX_BITS is 32 or 64.

#if INDEX_BITS == 32
#define Index int

struct Divisor {
  int value;
  uint multiplier;
  uint shift;
};

// `dividend` is not negative.
Index quotient(Index dividend, Divisor divisor) {
  uint high;
  uint low;
  umulExtended(uint(dividend), divisor.multiplier, high, low);
  return int((high + uint(dividend)) >> divisor.shift);
}
#else
#define Index int64_t

struct Divisor {
  int64_t value;
};

Index quotient(Index dividend, Divisor divisor) {
  return int64_t(uint64_t(dividend) / uint64_t(divisor.value));
}
#endif

// Returns the remainder and leaves the quotient in `position`.
Index peel(inout Index position, Divisor divisor) {
  const Index whole = position;
  position = quotient(whole, divisor);
  return whole - position * divisor.value;
}

// Declares the parameter struct that Indexer::push fills, and
// `void locate(Name indexer, Index position, out Index offsets[OPERANDS])`.
#define DECLARE_INDEXER(Name, RANK, OPERANDS)                                          \
  struct Name {                                                                        \
    Divisor sizes[RANK];                                                               \
    Index strides[RANK][OPERANDS];                                                     \
  };                                                                                   \
  void locate(Name indexer, Index position, out Index offsets[OPERANDS]) {             \
    [[unroll]] for (int operand = 0; operand < OPERANDS; ++operand) {                  \
      offsets[operand] = 0;                                                            \
    }                                                                                  \
    [[unroll]] for (int dim = 0; dim < RANK; ++dim) {                                  \
      Index coordinate = position;                                                     \
      if (dim < RANK - 1) coordinate = peel(position, indexer.sizes[dim]);             \
      [[unroll]] for (int operand = 0; operand < OPERANDS; ++operand) {                \
        offsets[operand] += coordinate * indexer.strides[dim][operand];                \
      }                                                                                \
    }                                                                                  \
  }
