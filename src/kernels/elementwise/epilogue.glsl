// Defines apply_epilogue(). Epilogue n is the function map_<EPILOGUE_n> of EPILOGUE_FILE_n, on the
// dtype EPILOGUE_TYPE_n. Its first argument is the result, and EPILOGUE_INPUTS_n more come after
// that. Bit i of EPILOGUE_TENSORS_n tells a tensor, which is laid out like the result, from a
// constant. Or else the one epilogue is the generated kernel EPILOGUE_GENERATED_0 (see
// codegen/pointwise.glsl).

#ifdef EPILOGUE_GENERATED_0
#undef Value
#include EPILOGUE_GENERATED_0
#elif defined(EPILOGUES)
#undef COMMON
#define COMMON EPILOGUE_TYPE_0
#include EPILOGUE_FILE_0
#include EPILOGUE_FILE_1

#define CALL_WITH_0(function) function(own)
#define CALL_WITH_1(function) function(own, more[0])
#define CALL_WITH_2(function) function(own, more[0], more[1])

// Values pass between maps as they would through memory: rounded, and behind a zero that the
// compiler cannot see through, so that it contracts nothing across the two.
#define APPLY_EPILOGUE(function, call, inputs, tensors, first_word)                             \
  {                                                                                             \
    uvec4 others[2];                                                                            \
    [[unroll]] for (int index = 0; index < inputs; ++index) {                                   \
      const uint64_t word = epilogue_words[first_word + index];                                 \
      others[index] = uvec4(uint(word));                                                        \
      if ((tensors >> index & 1) != 0) {                                                        \
        others[index] = LOAD_VECTOR(COMMON, EPILOGUE_WIDTH, word, offset);                      \
      }                                                                                         \
    }                                                                                           \
    const uvec4 given = words ^ uint(epilogue_words[EPILOGUE_WORDS - 1]);                       \
    words = uvec4(0);                                                                           \
    [[unroll]] for (int component = 0; component < EPILOGUE_WIDTH; ++component) {               \
      const float own = COMPONENT(COMMON, given, component);                                    \
      float more[2];                                                                            \
      [[unroll]] for (int index = 0; index < inputs; ++index) {                                 \
        more[index] = (tensors >> index & 1) != 0 ? COMPONENT(COMMON, others[index], component) \
                                                  : uintBitsToFloat(others[index].x);           \
      }                                                                                         \
      const float value = float(call(function));                                                \
      SET_COMPONENT(COMMON, words, component, value);                                           \
    }                                                                                           \
  }

uvec4 apply_epilogue(uvec4 words, Index offset) {
  APPLY_EPILOGUE(PASTE(map_, EPILOGUE_0), PASTE(CALL_WITH_, EPILOGUE_INPUTS_0), EPILOGUE_INPUTS_0,
                 EPILOGUE_TENSORS_0, 0)
#if EPILOGUES > 1
  APPLY_EPILOGUE(PASTE(map_, EPILOGUE_1), PASTE(CALL_WITH_, EPILOGUE_INPUTS_1), EPILOGUE_INPUTS_1,
                 EPILOGUE_TENSORS_1, EPILOGUE_INPUTS_0)
#endif
  return words;
}
#endif
