// The kernel half of kernels/gemm/axis.h. Arithmetic on offsets and guards may wrap.

#include "kernels/glsl/indexing.glsl"

// A Place is an offset and a guard word.
#if INDEX_BITS == 32
#define Place ivec2
#else
#define Place i64vec2
#endif

Index divide(Index dividend, Index multiplier, Index shift) {
  return Index(high_product(Unsigned(dividend), Unsigned(multiplier)) >> shift);
}

// Declares the struct that Axis::push fills, and `Place locate(Name axis, Index position)`.
#define DECLARE_AXIS(Name, RANK, GUARDED)                                                     \
  struct Name {                                                                               \
    Index terms[RANK * (3 + GUARDED) - 2];                                                    \
  };                                                                                          \
  Place locate(Name axis, Index position) {                                                   \
    Place place = Place(0);                                                                   \
    [[unroll]] for (int dim = 0; dim < RANK; ++dim) {                                         \
      const int term = dim * (3 + GUARDED);                                                   \
      place.x += position * axis.terms[term];                                                 \
      if (GUARDED != 0) place.y += position * axis.terms[term + 1];                           \
      if (dim < RANK - 1) {                                                                   \
        position =                                                                            \
            divide(position, axis.terms[term + GUARDED + 1], axis.terms[term + GUARDED + 2]); \
      }                                                                                       \
    }                                                                                         \
    return place;                                                                             \
  }

struct Guard {
  Index offset;
  Index start;
  Index sizes;
  Index flags;
};

bool is_inside(Guard guard, Index word) {
  return ((~word | word - guard.sizes) & guard.flags) == 0;
}
