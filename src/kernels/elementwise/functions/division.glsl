// Quotients and remainders. Dividing an integer by zero is a fault.

#include "kernels/elementwise/functions/floating.glsl"
#include "kernels/glsl/integer_division.glsl"

#if IS_FLOAT(COMMON)
#include "kernels/glsl/maths_remainder.glsl"

Value map_div(Value dividend, Value divisor) { return precise_divide(dividend, divisor); }
Value map_reciprocal(Value value) { return precise_divide(Value(1), value); }
Value map_inverse_square(Value value) { return map_reciprocal(value * value); }
Value map_fmod(Value dividend, Value divisor) { return precise_fmod(dividend, divisor); }

Value map_addcdiv(Value sum, Value dividend, Value divisor, Value scale) {
  return sum + precise_divide(scale * dividend, divisor);
}

Value map_div_trunc(Value dividend, Value divisor) {
#if KIND_2 == CONSTANT
  return trunc(precise_divide(dividend, divisor));
#else
  // The CPU rounds a quotient of two tensors to their dtype first.
  return trunc(CONVERT(COMMON, precise_divide(dividend, divisor)));
#endif
}

Value map_round_decimals(Value value, Value power) {
  return precise_divide(roundEven(value * power), power);
}

Value map_round_tens(Value value, Value power) {
  return roundEven(precise_divide(value, power)) * power;
}

// Whether truncating and flooring the quotient differ.
bool is_opposed(Value rest, Value divisor) { return rest != 0 && (rest < 0) != (divisor < 0); }

Value map_remainder(Value dividend, Value divisor) {
  const Value rest = map_fmod(dividend, divisor);
  return is_opposed(rest, divisor) ? rest + divisor : rest;
}

// As in Python: a rounded quotient may reach an integer that the true one does not.
Value map_div_floor(Value dividend, Value divisor) {
  if (divisor == 0) return precise_divide(dividend, divisor);
  const Value rest = map_fmod(dividend, divisor);
  const Value quotient =
      precise_divide(dividend - rest, divisor) - Value(is_opposed(rest, divisor));
  if (quotient == 0) return has_sign(dividend) != has_sign(divisor) ? WITH_BITS(SIGN_BIT) : 0;
  const Value whole = floor(quotient);
  return quotient - whole > 0.5 ? whole + 1 : whole;
}
#else
Value checked(Value divisor) {
  if (divisor == 0) report_fault(FAULT_DIVISION_BY_ZERO, 0, 0);
  return divisor;
}

Value map_div_trunc(Value top, Value bottom) { return truncated_quotient(top, checked(bottom)); }
Value map_div_floor(Value top, Value bottom) { return floored_quotient(top, checked(bottom)); }
Value map_fmod(Value top, Value bottom) { return truncated_rest(top, checked(bottom)); }
Value map_remainder(Value top, Value bottom) { return floored_rest(top, checked(bottom)); }

Value map_gcd(Value left, Value right) {
  while (right != 0) {
    const Value rest = truncated_rest(left, right);
    left = right;
    right = rest;
  }
  return abs(left);
}

Value map_lcm(Value left, Value right) {
  const Value factor = map_gcd(left, right);
  return factor == 0 ? 0 : abs(CONVERT(COMMON, truncated_quotient(left, factor) * right));
}
#endif
