// The complex forms of the map functions. Each complex operand reaches the map as two real ones,
// which the end of this file joins for complex_<FUNCTION>.

#include "kernels/elementwise/functions/exponential.glsl"
// After the file that defines `Float`.
#include "kernels/glsl/maths_trigonometric.glsl"

#if IS_DOUBLE
#define Complex dvec2
#else
#define Complex vec2
#endif
#define ONE Complex(1, 0)

Complex times_i(Complex z) { return Complex(-z.y, z.x); }
Complex over_i(Complex z) { return Complex(z.y, -z.x); }
Complex truth(bool value) { return Complex(value, 0); }
bool is_nonzero(Complex z) { return is_nonzero(z.x) || is_nonzero(z.y); }
Value modulus(Complex z) { return map_hypot(z.x, z.y); }
// Keeps a zero where the factor has overflowed.
Value scaled(Value part, Value factor) { return part == 0 ? part : part * factor; }

Complex complex_mul(Complex left, Complex right) {
  return left.x * right + left.y * times_i(right);
}

// Smith's method, which avoids the overflow of squaring the divisor.
Complex complex_div(Complex dividend, Complex divisor) {
  if (abs(divisor.x) < abs(divisor.y)) {
    dividend = over_i(dividend);
    divisor = over_i(divisor);
  }
  Value size = abs(divisor.x);
  if (is_nonzero(divisor)) {
    const Value ratio = precise_divide(divisor.y, divisor.x);
    dividend += ratio * over_i(dividend);
    size = divisor.x + divisor.y * ratio;
  }
  return Complex(precise_divide(dividend.x, size), precise_divide(dividend.y, size));
}

// A real factor leaves the parts apart, so that an infinity in one does not spoil the other.
Complex weighted(Complex z, Complex factor) {
  return factor.y == 0 ? z * factor.x : complex_mul(z, factor);
}

Complex complex_copy(Complex z, Complex signs) { return z * signs; }
Complex complex_conj_physical(Complex z) { return Complex(z.x, -z.y); }
Complex complex_neg(Complex z) { return -z; }
Complex complex_abs(Complex z) { return Complex(modulus(z), 0); }
Complex complex_angle(Complex z) { return Complex(precise_atan2(z.y, z.x), 0); }
Complex complex_angle_of_sign(Complex z) { return complex_angle(z); }
Complex complex_sgn(Complex z) {
  return is_nonzero(z) ? complex_div(z, complex_abs(z)) : Complex(0);
}
Complex complex_add(Complex left, Complex right, Complex alpha) {
  return left + weighted(right, alpha);
}
Complex complex_square(Complex z) { return complex_mul(z, z); }
Complex complex_cube(Complex z) { return complex_mul(complex_square(z), z); }
Complex complex_reciprocal(Complex z) { return complex_div(ONE, z); }
Complex complex_inverse_square(Complex z) { return complex_reciprocal(complex_square(z)); }

Complex complex_addcmul(Complex sum, Complex left, Complex right, Complex scale) {
  return sum + complex_mul(weighted(left, scale), right);
}
Complex complex_addcdiv(Complex sum, Complex dividend, Complex divisor, Complex scale) {
  return sum + complex_div(weighted(dividend, scale), divisor);
}
Complex complex_lerp(Complex start, Complex end, Complex weight) {
  const bool is_near_start = dot(weight, weight) < 0.25;
  return complex_add(is_near_start ? start : end, end - start,
                     is_near_start ? weight : weight - ONE);
}

Complex complex_eq(Complex left, Complex right) {
  return truth(left.x == right.x && left.y == right.y);
}
Complex complex_ne(Complex left, Complex right) { return ONE - complex_eq(left, right); }
Complex complex_is_nonzero(Complex z) { return truth(is_nonzero(z)); }
Complex complex_logical_not(Complex z) { return truth(!is_nonzero(z)); }
Complex complex_logical_and(Complex a, Complex b) { return truth(is_nonzero(a) && is_nonzero(b)); }
Complex complex_logical_or(Complex a, Complex b) { return truth(is_nonzero(a) || is_nonzero(b)); }
Complex complex_logical_xor(Complex a, Complex b) { return truth(is_nonzero(a) != is_nonzero(b)); }
Complex complex_where(Complex condition, Complex chosen, Complex otherwise) {
  return is_nonzero(condition) ? chosen : otherwise;
}

Complex complex_sqrt(Complex z) {
  if (is_inf(z.y)) return Complex(FLOAT_INFINITY, z.y);
  if (!is_nonzero(z)) return Complex(0, z.y);
  const Value larger = precise_sqrt(0.5 * abs(z.x) + 0.5 * modulus(z));
  const Value smaller = precise_divide(0.5 * abs(z.y), larger);
  return z.x >= 0 ? Complex(larger, copy_sign(smaller, z.y))
                  : Complex(smaller, copy_sign(larger, z.y));
}
Complex complex_rsqrt(Complex z) { return complex_reciprocal(complex_sqrt(z)); }

Complex complex_exp(Complex z) {
  const Value radius = precise_exp(z.x);
  if (radius == 0 && is_inf(z.x)) return Complex(0);
  return Complex(radius * precise_cos(z.y), scaled(precise_sin(z.y), radius));
}
Complex complex_exp2(Complex z) {
  return map_exp2(z.x) * complex_exp(Complex(0, z.y * FLOAT_LN_2));
}
Complex complex_expm1(Complex z) {
  const Value half_sine = precise_sin(0.5 * z.y);
  return Complex(precise_expm1(z.x) * precise_cos(z.y) - 2 * half_sine * half_sine,
                 complex_exp(z).y);
}

Complex complex_log(Complex z) { return Complex(precise_log(modulus(z)), precise_atan2(z.y, z.x)); }
Complex complex_log2(Complex z) { return complex_log(z) * FLOAT_LOG2_E; }
Complex complex_log10(Complex z) { return complex_log(z) * Value(0.43429448190325182765lf); }
Complex complex_log1p(Complex z) {
  Complex result = complex_log(Complex(1 + z.x, z.y));
  if (dot(z, z) < 0.25) result.x = 0.5 * precise_log1p(z.x * (2 + z.x) + z.y * z.y);
  return result;
}

Complex complex_logaddexp(Complex left, Complex right) {
  const Complex larger = left.x < right.x ? right : left;
  const Complex smaller = left.x < right.x ? left : right;
  if (is_inf(smaller.x) && smaller.x == larger.x) {
    return smaller.x < 0 ? smaller : complex_log(complex_exp(left) + complex_exp(right));
  }
  return larger + complex_log1p(complex_exp(smaller - larger));
}

Complex complex_pow(Complex base, Complex exponent) {
  if (!is_nonzero(exponent)) return ONE;
  if (!is_nonzero(base) && exponent.x > 0) return Complex(0);
  const Complex logarithm = complex_log(base);
  const Complex product = complex_mul(exponent, logarithm);
  if (!(modulus(exponent) * modulus(logarithm) < 1000 && abs(product.x) < BY_WIDTH(80, 700))) {
    return complex_exp(product);
  }
  // The exponential magnifies the product's error, so that is kept in two parts. The products of
  // high halves are exact.
  Complex log_low;
  const Complex log_high =
      Complex(log_in_two_parts(modulus(base), log_low.x), high_half(logarithm.y));
  log_low.y = logarithm.y - log_high.y;
  const Complex high = Complex(high_half(exponent.x), high_half(exponent.y));
  const Complex first = high.x * log_high;
  const Complex second = high.y * times_i(log_high);
  const Complex sum = first + second;
  const Complex taken = sum - first;
  const Complex lost = (first - (sum - taken)) + (second - taken);
  const Complex low =
      lost + complex_mul(exponent - high, log_high) + complex_mul(exponent, log_low);
  const Value angle = sum.y + low.y;
  const Value turn = low.y - (angle - sum.y);
  const Complex direction = Complex(precise_cos(angle), precise_sin(angle));
  return exp_of_sum(sum.x, low.x) * (direction + turn * times_i(direction));
}

Complex complex_sinh(Complex z) {
  return Complex(map_sinh(z.x) * precise_cos(z.y), scaled(precise_sin(z.y), map_cosh(z.x)));
}
Complex complex_cosh(Complex z) {
  return Complex(map_cosh(z.x) * precise_cos(z.y), scaled(precise_sin(z.y), map_sinh(z.x)));
}
// Kahan's forms, here and for the inverses, which keep the side of each branch cut.
Complex complex_tanh(Complex z) {
  if (abs(z.x) > BY_WIDTH(10, 22)) {
    const Value tail = 2 * precise_exp(-2 * abs(z.x));
    return Complex(sign(z.x), tail == 0 ? 0 : tail * precise_sin(2 * z.y));
  }
  const Value tangent = precise_tan(z.y);
  const Value sine = map_sinh(z.x);
  const Value stretched = (1 + tangent * tangent) * sine;
  return Complex(stretched * map_cosh(z.x), tangent) / (1 + stretched * sine);
}
Complex complex_sin(Complex z) { return over_i(complex_sinh(times_i(z))); }
Complex complex_cos(Complex z) { return complex_cosh(times_i(z)); }
Complex complex_tan(Complex z) { return over_i(complex_tanh(times_i(z))); }
Complex complex_sinc(Complex z) {
  return is_nonzero(z) ? complex_div(complex_sin(FLOAT_PI * z), FLOAT_PI * z) : ONE;
}

Complex complex_asin(Complex z) {
  const Complex below = complex_sqrt(Complex(1 - z.x, -z.y));
  const Complex above = complex_sqrt(Complex(1 + z.x, z.y));
  return Complex(precise_atan2(z.x, complex_mul(below, above).x),
                 map_asinh(below.x * above.y - below.y * above.x));
}
Complex complex_acos(Complex z) {
  const Complex below = complex_sqrt(Complex(1 - z.x, -z.y));
  const Complex above = complex_sqrt(Complex(1 + z.x, z.y));
  return Complex(2 * precise_atan2(below.x, above.x),
                 map_asinh(above.x * below.y - above.y * below.x));
}
Complex complex_atanh(Complex z) {
  if (any(isinf(z)) && !any(isnan(z)))
    return Complex(copy_sign(0, z.x), copy_sign(FLOAT_PI / 2, z.y));
  if (modulus(z) > 1e9) return Complex(complex_reciprocal(z).x, copy_sign(FLOAT_PI / 2, z.y));
  const Value gap = 1 - abs(z.x);
  const Value real = 0.25 * precise_log1p(4 * abs(z.x) / (gap * gap + z.y * z.y));
  return Complex(copy_sign(real, z.x),
                 0.5 * precise_atan2(2 * z.y, gap * (1 + abs(z.x)) - z.y * z.y));
}
Complex complex_asinh(Complex z) { return over_i(complex_asin(times_i(z))); }
Complex complex_atan(Complex z) { return over_i(complex_atanh(times_i(z))); }
Complex complex_acosh(Complex z) {
  const Complex angle = complex_acos(z);
  return Complex(abs(angle.y), copy_sign(angle.x, z.y));
}

Complex complex_sigmoid(Complex z) { return complex_reciprocal(ONE + complex_exp(-z)); }
Complex complex_silu(Complex z) { return complex_div(z, ONE + complex_exp(-z)); }
Complex complex_sigmoid_backward(Complex gradient, Complex y) {
  return complex_mul(gradient, complex_conj_physical(complex_mul(ONE - y, y)));
}
Complex complex_tanh_backward(Complex gradient, Complex y) {
  return complex_mul(gradient, complex_conj_physical(ONE - complex_square(y)));
}

#define INPUTS ((LAST_OPERAND + 1 - OUTPUTS) / 2)
#if INPUTS == 1
#define FOR_EACH_COMPLEX(F) F(0)
#elif INPUTS == 2
#define FOR_EACH_COMPLEX(F) F(0), F(1)
#elif INPUTS == 3
#define FOR_EACH_COMPLEX(F) F(0), F(1), F(2)
#else
#define FOR_EACH_COMPLEX(F) F(0), F(1), F(2), F(3)
#endif
#define PARTS(n) Value PASTE(real, n), Value PASTE(imaginary, n)
#define JOINED(n) Complex(PASTE(real, n), PASTE(imaginary, n))

// These overload any real function of the same name, which has fewer arguments.
#if OUTPUTS == 1
Value PASTE(map_, FUNCTION)(FOR_EACH_COMPLEX(PARTS)) {
  return PASTE(complex_, FUNCTION)(FOR_EACH_COMPLEX(JOINED)).x;
}
#else
void PASTE(map_, FUNCTION)(FOR_EACH_COMPLEX(PARTS), out Value results[OUTPUTS]) {
  const Complex result = PASTE(complex_, FUNCTION)(FOR_EACH_COMPLEX(JOINED));
  results[0] = result.x;
  results[1] = result.y;
}
#endif
