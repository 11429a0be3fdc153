// Quotients and remainders of int and int64_t. GLSL's / and % are undefined for a divisor of zero
// and for the lowest integer over -1, and % for negative operands. The `natural` forms take no
// negative ones. A divisor of zero gives some number, and the caller reports the fault.

#define DEFINE_INTEGER_DIVISION(Integer, Natural, is_long)                                      \
  Integer natural_quotient(Integer top, Integer bottom) {                                       \
    return Integer(Natural(top) / Natural(bottom));                                             \
  }                                                                                             \
  Integer natural_rest(Integer top, Integer bottom) {                                           \
    return top - natural_quotient(top, bottom) * bottom;                                        \
  }                                                                                             \
  Integer truncated_quotient(Integer top, Integer bottom) {                                     \
    /* GPUs have no integer divider, and their routine for 64 bits is several times as long. */ \
    if (is_long && Natural(top | bottom - 1) < 0x7fffffff)                                      \
      return Integer(uint(top) / uint(bottom));                                                 \
    return bottom == 0 || bottom == -1 ? -top : top / bottom;                                   \
  }                                                                                             \
  Integer truncated_rest(Integer top, Integer bottom) {                                         \
    return top - truncated_quotient(top, bottom) * bottom;                                      \
  }                                                                                             \
  Integer floored_quotient(Integer top, Integer bottom) {                                       \
    const Integer rest = truncated_rest(top, bottom);                                           \
    return truncated_quotient(top, bottom) - Integer(int(rest != 0 && (rest ^ bottom) < 0));    \
  }                                                                                             \
  Integer floored_rest(Integer top, Integer bottom) {                                           \
    return top - floored_quotient(top, bottom) * bottom;                                        \
  }

DEFINE_INTEGER_DIVISION(int, uint, false)
DEFINE_INTEGER_DIVISION(int64_t, uint64_t, true)
