// Householder's reflectors, in LAPACK's form: H = I - tau v vᴴ, where v begins with a one.

#include "kernels/linalg/core/numbers.glsl"

// Hᴴ turns a vector into (head, 0, ...). The rest of v is the rest of the vector times `scale`.
struct Reflector {
  Number head;
  Number tau;
  Number scale;
};

// `rest` is the sum of the squares after the first element. The vector has been scaled so that a
// rest which underflows is negligible.
Reflector reflector_for(Number first, Real rest) {
  const bool has_rest = is_nan(rest) || rest >= SMALLEST_SQUARE;
  if (!has_rest && imaginary_of(first) == 0) return Reflector(first, ZERO, ZERO);
  const Real norm = has_rest ? precise_sqrt(squared_magnitude(first) + rest) : magnitude(first);
  const Real head = -copy_sign(norm, real_of(first));
  const Number lead = first - number_of(head);
  return Reflector(number_of(head), over(-lead, head), has_rest ? over(ONE, lead) : ZERO);
}
