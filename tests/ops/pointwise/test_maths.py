"""The accuracy of the maths library, in units of the last place, and its special values."""

import math

import pytest
import torch

from support.comparison import DEVICE, assert_matches_cpu

special = torch.special
WIDE = [torch.float32, torch.float64]
SHORT = [torch.float16, pytest.param(torch.bfloat16, marks=pytest.mark.slow)]
EDGES = [0.0, 0.5, 1.0, 2.0, 3.0, 2.5, 1e-30, 1e30, 3e38, math.inf]

# The error that each may have. It allows for the CPU's own in float64, where that is the reference.
UNARY = {
    torch.exp: 4,
    torch.exp2: 4,
    torch.expm1: 8,
    torch.log: 2,
    torch.log2: 3,
    torch.log10: 2,
    torch.log1p: 3,
    torch.sqrt: 1,
    torch.rsqrt: 2,
    torch.reciprocal: 1,
    torch.sin: 3,
    torch.cos: 3,
    torch.tan: 6,
    torch.asin: 5,
    torch.acos: 5,
    torch.atan: 4,
    torch.sinh: 8,
    torch.cosh: 8,
    torch.tanh: 8,
    torch.asinh: 5,
    torch.acosh: 5,
    torch.atanh: 4,
    torch.sigmoid: 6,
    torch.erf: 3,
    torch.erfc: 8,
    torch.erfinv: 8,
    special.erfcx: 12,
    special.ndtri: 12,
    special.entr: 3,
}
BINARY = {
    torch.div: 0.501,
    torch.fmod: 0,
    torch.pow: 16,  # Reached only by exponents in the thousands.
    torch.atan2: 4,
    torch.hypot: 2,
    torch.xlogy: 3,
    special.xlog1py: 4,
}


def names(function):
    return getattr(function, "__name__", None)


def edges(dtype):
    return torch.tensor([*EDGES, *(-each for each in EDGES), math.nan], dtype=dtype)


def spread(dtype, count=1500):
    """Values of every size that the dtype has, with many where functions change most."""
    limit = math.log(torch.finfo(dtype).max) - 2
    unit = torch.rand(6, count, dtype=torch.float64) * 2 - 1
    values = [unit[0], 8 * unit[1], limit * unit[2], (limit * unit[3]).exp(), (15 * unit[4]).exp()]
    values = torch.cat([*values, 1 + unit[5] ** 5])
    return torch.where(torch.rand(len(values)) < 0.5, values, -values).to(dtype)


def assert_within_ulps(function, limit, *arguments):
    dtype = arguments[0].dtype
    exact = function(*(each.double() for each in arguments))
    expected = exact.to(dtype)
    actual = function(*(each.to(DEVICE) for each in arguments)).cpu()
    facts = torch.finfo(dtype)
    step = torch.ldexp(torch.full_like(exact, facts.eps), exact.frexp().exponent - 1)
    is_right = (actual.double() - exact).abs() <= (limit * step).clamp(min=facts.tiny)
    is_right &= expected.isfinite()
    is_right |= (actual == expected) | (actual.isnan() & expected.isnan())
    is_right &= (exact != 0) | (actual.signbit() == exact.signbit())
    wrong = torch.stack([*arguments, actual, expected], 1)[~is_right]
    assert len(wrong) == 0, f"{len(wrong)} of (arguments, actual, expected): {wrong[:5].tolist()}"


@pytest.mark.parametrize("dtype", WIDE, ids=str)
@pytest.mark.parametrize("function", UNARY, ids=names)
def test_functions_of_one_value_are_accurate_everywhere(function, dtype):
    values = torch.cat([spread(dtype), edges(dtype)])
    if function is special.erfcx and dtype == torch.float64:
        # The CPU rounds the square in e^(x^2), and is the less accurate of the two.
        values = values.where(values.abs() > 30, values.clamp(min=-2))
    assert_within_ulps(function, UNARY[function], values)


@pytest.mark.parametrize("dtype", WIDE, ids=str)
@pytest.mark.parametrize("function", BINARY, ids=names)
def test_functions_of_two_values_are_accurate_everywhere(function, dtype):
    first, second = torch.cartesian_prod(edges(dtype), edges(dtype)).unbind(1)
    first = torch.cat([first, spread(dtype)])
    second = torch.cat([second, spread(dtype)[torch.randperm(9000)]])
    if function is torch.fmod:
        # The CPU's vector code fails where the quotient overflows.
        keep = ~((first / second).isinf() & second.ne(0))
        first, second = first[keep], second[keep]
    assert_within_ulps(function, BINARY[function], first, second)


@pytest.mark.parametrize("dtype", SHORT, ids=str)
@pytest.mark.parametrize(
    "function", [torch.exp, torch.log, torch.sin, torch.tanh, torch.sigmoid, torch.erf], ids=names
)
def test_every_16_bit_value_gives_nearly_the_nearest_result(function, dtype):
    values = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(dtype)
    assert_within_ulps(function, 0.55, values[~(values.float().abs() < 2**-126)])


@pytest.mark.parametrize("dtype", WIDE, ids=str)
def test_results_that_can_be_exact_are(dtype):
    whole = torch.arange(1, 4001, dtype=dtype).to(DEVICE)
    assert (7 * whole / whole).tolist() == [7] * 4000
    assert (whole * whole).sqrt().tolist() == whole.tolist()
    for base, count in ((2, 100), (3, 15), (10, 10), (-7, 8)):
        powers = torch.pow(torch.full_like(whole[:count], base), whole[:count])
        assert powers.tolist() == [base**exponent for exponent in range(1, count + 1)]
    assert whole[:100].exp2().log2().tolist() == whole[:100].tolist()
    assert (10 ** whole[:10]).log10().tolist() == whole[:10].tolist()


@pytest.mark.parametrize("dtype", WIDE, ids=str)
def test_sine_and_cosine_keep_their_precision_near_zeros(dtype):
    turns = torch.cat([torch.arange(1, 7000), torch.randint(2**50, (2000,))])
    angles = (turns.double() * math.pi / 2).to(dtype)
    for function in (torch.sin, torch.cos):
        assert_within_ulps(function, 3, angles)


@pytest.mark.parametrize("dtype", WIDE, ids=str)
def test_functions_that_cancel_match_the_cpu(dtype):
    def all_of(x, y):
        logits = torch.logit(x), torch.logit(x, 0.1)
        return *logits, x.logaddexp(y), x.logaddexp2(y), special.log_ndtr(x), x.clamp(-9, 9).sinc()

    values = torch.cat([torch.randn(200, dtype=dtype) * 3, edges(dtype)])
    assert_matches_cpu(all_of, values[:, None], edges(dtype))


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 0.5, -0.5, -1, -2, 2.5, -3, math.inf])
def test_powers_with_a_scalar(exponent):
    values = torch.tensor([0.0, 0.3, 1, 2, -1, -1.5, 40, math.inf, math.nan])
    assert_matches_cpu(lambda x: (x**exponent, exponent**x), values)


def test_integers_are_promoted_to_floats():
    whole = torch.tensor([0, 1, 2, 9])
    assert_matches_cpu(lambda x: (x.sqrt(), x.sin(), (x > 0).exp(), x**0.5, 1.5**x, x / 2), whole)
