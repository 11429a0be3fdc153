"""The gamma, Bessel and polynomial families, and the distributions that need them."""

import math

import mpmath
import pytest
import torch
from torch import distributions, special

from support.comparison import DEVICE, assert_matches_cpu

WIDE = pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
POINTS = [1e-12, 1e-4, 0.03, 0.4, 0.99, 1, 1.3, 2, 2.2, 3.7, 6.1, 8.9, 9.2, 13.4, 18.9, 19.3, 41.25]
EDGES = [0, -0.0, 1, -1, -2, -0.25, -1234.75, 1e4, math.inf, -math.inf, math.nan]

# In float64 the CPU's functions are the less precise, so the reference is mpmath.
EXACT = {
    "gammaln": lambda x: mpmath.loggamma(x).real,
    "digamma": mpmath.digamma,
    "i0": lambda x: mpmath.besseli(0, x),
    "i1e": lambda x: mpmath.besseli(1, x) * mpmath.exp(-abs(x)),
    "modified_bessel_k0": lambda x: mpmath.besselk(0, x),
    "scaled_modified_bessel_k1": lambda x: mpmath.besselk(1, x) * mpmath.exp(x),
    "bessel_j0": lambda x: mpmath.besselj(0, x),
    "bessel_j1": lambda x: mpmath.besselj(1, x),
    "bessel_y0": lambda x: mpmath.bessely(0, x),
    "bessel_y1": lambda x: mpmath.bessely(1, x),
    "airy_ai": mpmath.airyai,
}
OTHERS = ["i0e", "i1", "modified_bessel_k1", "scaled_modified_bessel_k0", "spherical_bessel_j0"]
POLYNOMIALS = [
    *(f"{shift}chebyshev_polynomial_{kind}" for shift in ("", "shifted_") for kind in "tuvw"),
    *("hermite_polynomial_h", "hermite_polynomial_he"),
    *("laguerre_polynomial_l", "legendre_polynomial_p"),
]


def assert_matches_exact(function, exact, *arguments, ulps=30, floor=1):
    actual = function(*(each.to(DEVICE) for each in arguments)).cpu()
    with mpmath.workdps(30):
        rows = torch.stack(arguments, 1).tolist()
        expected = [float(exact(*map(mpmath.mpf, row))) for row in rows]
    facts = torch.finfo(actual.dtype)
    error = ulps * facts.eps
    expected = torch.tensor(expected, dtype=actual.dtype)
    torch.testing.assert_close(actual, expected, rtol=error, atol=error * floor + facts.tiny)


@WIDE
@pytest.mark.parametrize("name", EXACT)
def test_functions_of_one_value_are_precise(name, dtype):
    points = torch.tensor(POINTS, dtype=dtype)
    if "_k" not in name and "_y" not in name:
        points = torch.cat([points, -points[points != points.round()]])
    # Only functions that cross zero get an absolute allowance.
    floor = 0 if name[0] in "ims" else 1
    assert_matches_exact(getattr(special, name), EXACT[name], points, floor=floor)


@pytest.mark.parametrize("name", [*EXACT, *OTHERS])
def test_poles_and_infinities_are_those_of_the_cpu(name):
    values = torch.tensor([*EDGES, *POINTS])
    assert_matches_cpu(getattr(special, name), values, rtol=1e-4, atol=1e-3)


@WIDE
def test_zeta_and_polygamma(dtype):
    shifts = torch.tensor([0.01, 1, 2.5, 30, 1e4], dtype=dtype)
    powers = torch.tensor([1.01, 2, 3.5, 7, 15], dtype=dtype)
    with mpmath.workdps(30):
        pairs = torch.cartesian_prod(powers, shifts[:-1]).unbind(1)
        assert_matches_exact(special.zeta, mpmath.zeta, *pairs, floor=1e-12)
    values = torch.cat([shifts, -shifts - 0.25])
    for order in (0, 1, 2, 5):
        assert_matches_cpu(special.polygamma, order, values[:-1], rtol=1e-4, atol=1e-6)
    edges = torch.tensor([0, 1, 2, -1, -2.5, 1.5], dtype=dtype)
    assert_matches_cpu(special.zeta, edges[:, None], edges)


@WIDE
def test_incomplete_gamma_for_any_shape(dtype):
    shapes = torch.tensor([0.1, 1, 4.5, 12, 90, 150, 3e3, 2e5], dtype=dtype)[:, None]
    values = (shapes + torch.tensor([-3, -0.3, 0, 1, 4]) * shapes.sqrt()).abs()
    pairs = [each.flatten() for each in torch.broadcast_tensors(shapes, values)]

    def upper(shape, x):
        return mpmath.gammainc(shape, x, regularized=True)

    assert_matches_exact(special.gammaincc, upper, *pairs, ulps=200, floor=0)
    assert_matches_exact(special.gammainc, lambda *row: 1 - upper(*row), *pairs, ulps=200)
    edges = torch.tensor([0, 1, -1, math.inf], dtype=dtype)
    assert_matches_cpu(special.gammainc, edges[:, None], edges)


@pytest.mark.parametrize("name", POLYNOMIALS)
def test_polynomials(name):
    values = torch.tensor([-1.5, -1, -0.3, 0, 0.4, 1, 2], dtype=torch.float64)
    degrees = torch.tensor([-1, 0, 1, 2, 5.5, 12, 13], dtype=torch.float64)
    assert_matches_cpu(getattr(special, name), values[:, None], degrees)


def test_kaiser_window():
    window = torch.kaiser_window(33, True, 9.5, device=DEVICE)
    torch.testing.assert_close(window.cpu(), torch.kaiser_window(33, True, 9.5))


COUNT = 40_000


def draw(law, *parameters, dtype=torch.float32):
    given = (torch.tensor(each, dtype=dtype, device=DEVICE) for each in parameters)
    return law(*given).sample([COUNT]).cpu().double()


def assert_same_distribution(first, second):
    """Kolmogorov and Smirnov's test, which chance fails once in a million."""
    first, second = first.sort().values, second.sort().values
    ranks = [torch.searchsorted(each, first, right=True) for each in (first, second)]
    assert (ranks[0] - ranks[1]).abs().max() < 2.7 * math.sqrt(2 * COUNT)


@WIDE
@pytest.mark.parametrize(
    ("law", "parameters"),
    [
        *[(distributions.Gamma, (shape, 2.0)) for shape in (0.2, 1.0, 7.5, 1e4)],
        *[(distributions.Poisson, (rate,)) for rate in (0.0, 0.5, 9.9, 10.0, 300.0, 1e6)],
        *[(distributions.Binomial, each) for each in ((1, 0.3), (40, 0.2), (25, 0.55), (1e5, 0.9))],
        (distributions.Beta, (0.5, 3.0)),
    ],
)
def test_samples_follow_the_cpu(law, parameters, dtype):
    reference = law(*torch.tensor(parameters, dtype=torch.float64)).sample([COUNT])
    assert_same_distribution(draw(law, *parameters, dtype=dtype), reference)


def test_dirichlet_samples_stay_inside_the_simplex():
    shares = draw(distributions.Dirichlet, [0.01, 0.02, 0.01])
    assert 0 < shares.min() < shares.max() < 1
    torch.testing.assert_close(shares.sum(1).float(), torch.ones(COUNT))


@WIDE
def test_samples_have_gradients_for_their_shapes(dtype):
    shapes = torch.tensor([0.1, 0.7, 1, 3, 20, 500], dtype=dtype).repeat(20)
    # The CPU approximates these, to a part in a thousand or so.
    close = {"rtol": 5e-3, "atol": 1e-6}
    assert_matches_cpu(torch._standard_gamma_grad, shapes, torch._standard_gamma(shapes), **close)
    others = shapes[torch.randperm(len(shapes))]
    samples = distributions.Beta(shapes, others).sample().clamp(1e-4, 1 - 1e-4)
    assert_matches_cpu(
        torch._dirichlet_grad, samples, shapes, shapes + others, rtol=2e-2, atol=1e-6
    )
