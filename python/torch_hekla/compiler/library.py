"""Inductor's names for the eager functions, by their files in kernels/elementwise/functions."""

_POLYNOMIALS = {
    **{f"chebyshev_polynomial_{kind}": f"chebyshev_{kind}" for kind in "tuvw"},
    **{f"shifted_chebyshev_polynomial_{kind}": f"shifted_{kind}" for kind in "tuvw"},
    **{f"hermite_polynomial_{kind}": f"hermite_{kind}" for kind in ("h", "he")},
    "laguerre_polynomial_l": "laguerre",
    "legendre_polynomial_p": "legendre",
}
_BESSEL = {
    **{name: name for name in ("i0", "i0e", "i1", "i1e", "airy_ai")},
    **{f"bessel_{name}": name for name in ("j0", "j1", "y0", "y1")},
    **{f"modified_bessel_{name}": name for name in ("i0", "i1", "k0", "k1")},
    **{f"scaled_modified_bessel_{name}": f"{name}e" for name in ("k0", "k1")},
    "spherical_bessel_j0": "spherical_j0",
}
_SAME_NAMES = {
    "exponential": "exp exp2 expm1 log log2 log10 log1p hypot sinh cosh tanh asinh acosh atanh",
    "trigonometric": "sin cos tan asin acos atan atan2",
    "activation": "sigmoid",
    "division": "fmod remainder div_floor",
    "gaussian": "erf erfc erfcx erfinv ndtr ndtri log_ndtr",
    "gamma": "lgamma digamma zeta igamma igammac",
}
LIBRARY = {
    **{name: (file, name) for file, names in _SAME_NAMES.items() for name in names.split()},
    **{name: ("polynomials", function) for name, function in _POLYNOMIALS.items()},
    **{name: ("bessel", function) for name, function in _BESSEL.items()},
    "gammainc": ("gamma", "igamma"),
    "gammaincc": ("gamma", "igammac"),
}
