// Defines follow(). Follower n is the function map_<FOLLOWER_n> of FOLLOWER_FILE_n, on the dtype
// FOLLOWER_TYPE_n. Its first argument is the result, and FOLLOWER_INPUTS_n more come after that.
// Bit i of FOLLOWER_TENSORS_n tells a tensor, which is laid out like the result, from a constant.
// Or else the one follower is the generated kernel FOLLOWER_PROGRAM_0 (see codegen/pointwise.glsl).

#ifdef FOLLOWER_PROGRAM_0
#undef Value
#include FOLLOWER_PROGRAM_0
#elif defined(FOLLOWERS)
#undef COMMON
#define COMMON FOLLOWER_TYPE_0
#include FOLLOWER_FILE_0
#include FOLLOWER_FILE_1

#define CALL_WITH_0(function) function(own)
#define CALL_WITH_1(function) function(own, more[0])
#define CALL_WITH_2(function) function(own, more[0], more[1])

// Values pass between maps as they would through memory: rounded, and behind a zero that the
// compiler cannot see through, so that it contracts nothing across the two.
#define APPLY_FOLLOWER(function, call, inputs, tensors, first_word)                           \
  {                                                                                           \
    uvec4 others[2];                                                                          \
    [[unroll]] for (int index = 0; index < inputs; ++index) {                                 \
      const uint64_t word = follower_words[first_word + index];                               \
      others[index] = uvec4(uint(word));                                                      \
      if ((tensors >> index & 1) != 0) {                                                      \
        others[index] = LOAD_PACKET(COMMON, FOLLOWED_LANES, word, offset);                    \
      }                                                                                       \
    }                                                                                         \
    const uvec4 given = words ^ uint(follower_words[FOLLOWER_WORDS - 1]);                     \
    words = uvec4(0);                                                                         \
    [[unroll]] for (int lane = 0; lane < FOLLOWED_LANES; ++lane) {                            \
      const float own = LANE(COMMON, given, lane);                                            \
      float more[2];                                                                          \
      [[unroll]] for (int index = 0; index < inputs; ++index) {                               \
        more[index] = (tensors >> index & 1) != 0 ? LANE(COMMON, others[index], lane)         \
                                                  : uintBitsToFloat(others[index].x);         \
      }                                                                                       \
      const float value = float(call(function));                                              \
      SET_LANE(COMMON, words, lane, value);                                                   \
    }                                                                                         \
  }

uvec4 follow(uvec4 words, Index offset) {
  APPLY_FOLLOWER(PASTE(map_, FOLLOWER_0), PASTE(CALL_WITH_, FOLLOWER_INPUTS_0), FOLLOWER_INPUTS_0,
                 FOLLOWER_TENSORS_0, 0)
#if FOLLOWERS > 1
  APPLY_FOLLOWER(PASTE(map_, FOLLOWER_1), PASTE(CALL_WITH_, FOLLOWER_INPUTS_1), FOLLOWER_INPUTS_1,
                 FOLLOWER_TENSORS_1, FOLLOWER_INPUTS_0)
#endif
  return words;
}
#endif
