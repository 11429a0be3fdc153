// Maths for float and double that is right to a few ulp, with C's special values. GLSL's own
// functions are much looser, and most have no double form.
//
//   precise_divide, precise_sqrt   rounded as on the CPU, so exact results are exact
//   precise_pow                    exact where the result can be held
//   precise_rsqrt, precise_exp, precise_expm1, precise_log, precise_log1p, precise_tanh
//   quick_reciprocal, rough_reciprocal   of a value above 1e-37: to one ulp, and to about five
//   quick_quotient                 of a finite value by one between 1e-30 and 1e30, to half an ulp
//   is_inf, is_finite, has_sign, copy_sign
//
// The other maths_*.glsl files are written for one type, which their includer names as `Float`.

#include "kernels/glsl/types.glsl"

// c0 + c1 x + c2 x^2 + rest x^3
#define HORNER(x, c0, c1, c2, rest) \
  fma(fma(fma(Float(rest), x, Float(c2)), x, Float(c1)), x, Float(c0))

#define IS_DOUBLE (FLOAT_BITS == 64)
#define BY_WIDTH(narrow, wide) PASTE(PICK_, FLOAT_BITS)(narrow, wide)
#define PICK_32(narrow, wide) narrow
#define PICK_64(narrow, wide) wide

// `Bits` is the unsigned integer as wide as `Float`.
#define Bits BY_WIDTH(uint, uint64_t)
#define BITS_OF BY_WIDTH(floatBitsToUint, doubleBitsToUint64)
#define WITH_BITS BY_WIDTH(uintBitsToFloat, uint64BitsToDouble)
#define FRACTION_BITS BY_WIDTH(23, 52)
#define EXPONENT_BIAS BY_WIDTH(127, 1023)
#define SIGN_BIT (Bits(1) << FLOAT_BITS - 1)
#define INFINITY_BITS (Bits(2 * EXPONENT_BIAS + 1) << FRACTION_BITS)
#define FLOAT_INFINITY WITH_BITS(INFINITY_BITS)
#define FLOAT_NAN WITH_BITS(INFINITY_BITS | Bits(1) << FRACTION_BITS - 1)

#define FLOAT_PI Float(3.14159265358979323846lf)
#define FLOAT_LOG2_E Float(1.44269504088896340736lf)
#define FLOAT_LN_2 Float(0.69314718055994530942lf)
// The high part times any exponent is exact.
#define LN_2_HIGH BY_WIDTH(0.693145751953125, 0.69314718036912381649017333984375lf)
#define LN_2_LOW BY_WIDTH(1.4286068203094172e-6, 1.908214929270587816e-10lf)

#define Float float
#define FLOAT_BITS 32
#include "kernels/glsl/maths_template.glsl"
#undef Float
#undef FLOAT_BITS

#define Float double
#define FLOAT_BITS 64
#include "kernels/glsl/maths_template.glsl"
#undef Float
#undef FLOAT_BITS
