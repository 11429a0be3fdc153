# The gamma, Bessel and polynomial families of torch.special.
includes: [ATen/native/BinaryOps.h, ATen/native/UnaryOps.h]
shared: [polygamma, mvlgamma.out]
maps:
  kernels/elementwise/functions/gamma.glsl:
    types: Floating
    lgamma:
    digamma:
    igamma:
    igammac:
    zeta: {ops: [special_zeta]}
  kernels/elementwise/functions/bessel.glsl:
    types: Floating
    i0:
    special_i0e: {function: i0e}
    special_i1: {function: i1}
    special_i1e: {function: i1e}
    special_modified_bessel_i0: {function: i0}
    special_modified_bessel_i1: {function: i1}
    special_modified_bessel_k0: {function: k0}
    special_modified_bessel_k1: {function: k1}
    special_scaled_modified_bessel_k0: {function: k0e}
    special_scaled_modified_bessel_k1: {function: k1e}
    special_bessel_j0: {function: j0}
    special_bessel_j1: {function: j1}
    special_bessel_y0: {function: y0}
    special_bessel_y1: {function: y1}
    special_spherical_bessel_j0: {function: spherical_j0}
    special_airy_ai: {function: airy_ai}
  kernels/elementwise/functions/polynomials.glsl:
    types: Floating
    chebyshev_polynomial_t: {function: chebyshev_t, ops: [special_chebyshev_polynomial_t]}
    chebyshev_polynomial_u: {function: chebyshev_u, ops: [special_chebyshev_polynomial_u]}
    chebyshev_polynomial_v: {function: chebyshev_v, ops: [special_chebyshev_polynomial_v]}
    chebyshev_polynomial_w: {function: chebyshev_w, ops: [special_chebyshev_polynomial_w]}
    shifted_chebyshev_polynomial_t:
      {function: shifted_t, ops: [special_shifted_chebyshev_polynomial_t]}
    shifted_chebyshev_polynomial_u:
      {function: shifted_u, ops: [special_shifted_chebyshev_polynomial_u]}
    shifted_chebyshev_polynomial_v:
      {function: shifted_v, ops: [special_shifted_chebyshev_polynomial_v]}
    shifted_chebyshev_polynomial_w:
      {function: shifted_w, ops: [special_shifted_chebyshev_polynomial_w]}
    hermite_polynomial_h: {function: hermite_h, ops: [special_hermite_polynomial_h]}
    hermite_polynomial_he: {function: hermite_he, ops: [special_hermite_polynomial_he]}
    laguerre_polynomial_l: {function: laguerre, ops: [special_laguerre_polynomial_l]}
    legendre_polynomial_p: {function: legendre, ops: [special_legendre_polynomial_p]}
