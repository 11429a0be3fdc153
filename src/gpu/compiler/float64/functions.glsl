// Comparisons, and GLSL's built-in functions of doubles.

#include "gpu/compiler/float64/format.glsl"

bool soft_isnan(const double x) { return MAGNITUDE(x) > INFINITY; }
bool soft_isinf(const double x) { return MAGNITUDE(x) == INFINITY; }

// Integers in the order of the numbers, with both zeros alike.
int64_t rank_of(const double x) { return int64_t(SELECT(BITS(x) < SIGN, BITS(x), SIGN - BITS(x))); }

#define DEFINE_COMPARISON(name, RELATION)                                    \
  bool name(const double left, const double right) {                         \
    const bool is_related = rank_of(left) RELATION rank_of(right);           \
    return max(MAGNITUDE(left), MAGNITUDE(right)) <= INFINITY && is_related; \
  }

DEFINE_COMPARISON(soft_equal, ==)
DEFINE_COMPARISON(soft_less, <)
DEFINE_COMPARISON(soft_greater, >)
DEFINE_COMPARISON(soft_less_or_equal, <=)
DEFINE_COMPARISON(soft_greater_or_equal, >=)
bool soft_not_equal(const double left, const double right) { return !(left == right); }

// As in hardware, a number wins over NaN.
double soft_min(const double left, const double right) {
  return SELECT(any(bvec2(right < left, isnan(left))), right, left);
}

double soft_max(const double left, const double right) {
  return SELECT(any(bvec2(right > left, isnan(left))), right, left);
}

double soft_clamp(const double x, const double low, const double high) {
  return min(max(x, low), high);
}

double soft_abs(const double x) { return DOUBLE(MAGNITUDE(x)); }
double soft_sign(const double x) {
  return SELECT(MAGNITUDE(x) == 0, x, DOUBLE(BITS(x) & SIGN | BITS(1.0lf)));
}

// The bits after the point, where the magnitude is at least one.
uint64_t fraction_mask(const double x) {
  return (1ul << 52) - 1 >> clamp(int(MAGNITUDE(x) >> 52) - BIAS, 0, 52);
}

// Drops the fraction of x + increment, which is in units of the last place. Below one, the
// magnitude becomes one or zero.
double whole(const double x, const uint64_t increment, const bool becomes_one) {
  const uint64_t mask = fraction_mask(x);
  const uint64_t small = BITS(x) & SIGN | SELECT(becomes_one, BITS(1.0lf), 0ul);
  const uint64_t large = BITS(x) + (increment & mask) & ~mask;
  return unless_nan(x, DOUBLE(SELECT(MAGNITUDE(x) < BITS(1.0lf), small, large)));
}

double soft_trunc(const double x) { return whole(x, 0, false); }

double soft_floor(const double x) {
  const bool is_negative = BITS(x) > SIGN;
  return whole(x, SELECT(is_negative, ~0ul, 0ul), is_negative);
}

double soft_ceil(const double x) { return -floor(-x); }

double soft_round(const double x) {
  const uint64_t mask = fraction_mask(x);
  return whole(x, (mask >> 1) + uint64_t((BITS(x) & mask + 1) != 0), MAGNITUDE(x) > BITS(0.5lf));
}

double soft_fract(const double x) { return x - floor(x); }
double soft_mod(const double x, const double modulus) { return x - modulus * floor(x / modulus); }
double soft_inversesqrt(const double x) { return 1 / sqrt(x); }

double soft_modf_0(const double x) {
  return DOUBLE(BITS(x) & SIGN | SELECT(isinf(x), 0ul, MAGNITUDE(x - trunc(x))));
}

double soft_modf_1(const double x) { return trunc(x); }

int soft_frexp_1(const double x) {
  int exponent;
  normalised(MAGNITUDE(x), exponent);
  return SELECT(MAGNITUDE(x) - 1 < INFINITY - 1, exponent - BIAS + 1, 0);
}

double soft_frexp_0(const double x) { return ldexp(x, -soft_frexp_1(x)); }

double soft_mix(const double start, const double end, const double weight) {
  return start * (1 - weight) + end * weight;
}

double soft_step(const double edge, const double x) { return SELECT(x < edge, 0.0lf, 1.0lf); }

double soft_smoothstep(const double low, const double high, const double x) {
  const double along = clamp((x - low) / (high - low), 0.0lf, 1.0lf);
  return along * along * (3 - 2 * along);
}

double soft_dot(const dvec2 left, const dvec2 right) { return left.x * right.x + left.y * right.y; }
double soft_dot(const dvec3 left, const dvec3 right) {
  return dot(left.xy, right.xy) + left.z * right.z;
}
double soft_dot(const dvec4 left, const dvec4 right) {
  return dot(left.xyz, right.xyz) + left.w * right.w;
}

dvec3 soft_cross(const dvec3 left, const dvec3 right) {
  return left.yzx * right.zxy - left.zxy * right.yzx;
}

#define DEFINE_GEOMETRY(Vector)                                                                  \
  double soft_length(const Vector x) { return sqrt(dot(x, x)); }                                 \
  double soft_distance(const Vector start, const Vector end) { return length(start - end); }     \
  Vector soft_normalize(const Vector x) { return x / length(x); }                                \
  Vector soft_faceforward(const Vector normal, const Vector incident, const Vector reference) {  \
    return dot(reference, incident) < 0 ? normal : -normal;                                      \
  }                                                                                              \
  Vector soft_reflect(const Vector incident, const Vector normal) {                              \
    return incident - 2 * dot(normal, incident) * normal;                                        \
  }                                                                                              \
  Vector soft_refract(const Vector incident, const Vector normal, const double ratio) {          \
    const double cosine = dot(normal, incident);                                                 \
    const double square = 1 - ratio * ratio * (1 - cosine * cosine);                             \
    return square < 0 ? Vector(0) : ratio * incident - (ratio * cosine + sqrt(square)) * normal; \
  }

DEFINE_GEOMETRY(double)
DEFINE_GEOMETRY(dvec2)
DEFINE_GEOMETRY(dvec3)
DEFINE_GEOMETRY(dvec4)
