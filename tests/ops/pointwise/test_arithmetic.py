"""Arithmetic, comparisons, logic and choices."""

import math

import pytest
import torch

from support.comparison import (
    DEVICE,
    DTYPES,
    FLOATS,
    INTEGERS,
    LAYOUTS,
    assert_matches_cpu,
    laid_out,
    sample,
)

QUICK = [torch.uint8, torch.int64, torch.float16, torch.float32]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge", "logical_and", "logical_or", "logical_xor"]
EXTREMES = ["maximum", "minimum", "fmax", "fmin"]
BITWISE = ["bitwise_and", "bitwise_or", "bitwise_xor"]


def each_of(dtypes):
    marks = {True: [], False: [pytest.mark.slow]}
    cases = [pytest.param(each, marks=marks[each in QUICK], id=str(each)) for each in dtypes]
    return pytest.mark.parametrize("dtype", cases)


def edges(dtype):
    if dtype == torch.bool:
        return torch.tensor([False, True])
    if dtype.is_floating_point:
        sizes = [0.0, 0.25, 0.5, 1, 1.5, 2.5, 3, 7, 100.5, math.inf]
        return torch.tensor([*sizes, *(-each for each in sizes), math.nan], dtype=dtype)
    facts = torch.iinfo(dtype)
    sizes = [0, 1, 2, 3, 7, 8, 33, 64, 100, facts.max]
    return torch.tensor([*sizes, *(-each for each in sizes if facts.min < 0)], dtype=dtype)


def assert_all_pairs_match(names, left, right, **options):
    def call(x, y):
        return [getattr(torch, name)(x, y) for name in names]

    assert_matches_cpu(call, left[:, None], right, **options)


@each_of(DTYPES)
def test_comparisons_and_extremes_follow_the_nan_rules(dtype):
    assert_all_pairs_match([*COMPARISONS, *EXTREMES], edges(dtype), edges(dtype), exact=True)


@each_of(DTYPES)
def test_sums_and_products(dtype):
    names = ["add", "mul"] if dtype == torch.bool else ["add", "mul", "sub", "rsub"]
    assert_all_pairs_match(names, edges(dtype), edges(dtype), exact=True)


@each_of([*INTEGERS, *FLOATS])
def test_quotients_and_remainders_take_the_right_signs(dtype):
    def divide(x, y):
        rounded = [x.div(y, rounding_mode=mode) for mode in (None, "trunc", "floor")]
        return *rounded, x % y, x.fmod(y), x // y

    values = edges(dtype)
    divisors = values if dtype.is_floating_point else values[values != 0]
    assert_matches_cpu(divide, values[:, None], divisors)


def test_floor_division_is_not_fooled_by_a_rounded_quotient():
    values = torch.arange(-50, 50) * 0.1
    assert_matches_cpu(lambda x: (x // 0.1, x % 0.1, 3 % x, x.div(0.1)), values, exact=True)


@pytest.mark.parametrize("name", ["floor_divide", "remainder", "fmod"])
def test_an_integer_divided_by_zero_raises(name):
    values = torch.tensor([4, 0, 2], device=DEVICE)
    for divisor in (values, 0):
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            getattr(values, name)(divisor).cpu()
    assert (values + 1).tolist() == [5, 1, 3]


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
def test_the_lowest_integer_over_minus_one_wraps(dtype):
    lowest = torch.tensor([torch.iinfo(dtype).min], dtype=dtype, device=DEVICE)
    assert (lowest // -1).item() == lowest.item()
    assert (lowest % -1).item() == 0


def test_wide_integers_keep_their_low_bits():
    def compute(x, narrow):
        return x.abs(), -x, x // 7, x % 1000, x == x + 1, x.clamp(min=2**53), x**3, narrow.abs()

    wide = torch.tensor([-(2**25) - 1, 2**31 + 3, -(2**40) - 5, 2**53 + 1, -(2**62) - 9])
    narrow = torch.tensor([-(2**30) - 1, 2**27 + 1, 1 - 2**31], dtype=torch.int32)
    assert_matches_cpu(compute, wide, narrow, exact=True)


def test_float64_keeps_its_range_and_precision():
    values = torch.tensor([1 + 2.0**-40, 1e300, 1e-300], dtype=torch.float64)
    assert_matches_cpu(lambda x: (x * 80, x - 1, x / 3, x > 1), values, exact=True)


@each_of(INTEGERS)
def test_integer_functions(dtype):
    names = [*BITWISE, "bitwise_left_shift", "bitwise_right_shift", "pow", "gcd", "heaviside"]
    assert_all_pairs_match(names, edges(dtype), edges(dtype), exact=True)
    small = sample(20, dtype=dtype)
    assert_matches_cpu(lambda x: (~x, x << 2, x >> 1, x.lcm(x + 1), x.sign(), x.signbit()), small)


def test_bitwise_functions_of_booleans_are_logic():
    assert_all_pairs_match(BITWISE, edges(torch.bool), edges(torch.bool))
    assert_matches_cpu(lambda x: (~x, x.logical_not(), x.sign(), x & True), edges(torch.bool))


@each_of(FLOATS)
def test_rounding_and_classes_of_floats(dtype):
    def compute(x):
        names = ["floor", "ceil", "trunc", "round", "neg", "abs"]
        signed = [getattr(x, name)() for name in names]
        names = ["frac", "sign", "angle", "nan_to_num", "isnan", "isinf", "isfinite", "isposinf"]
        others = [getattr(x, name)() for name in [*names, "isneginf", "logical_not"]]
        signs = [each[:-1].signbit() for each in signed]
        return signed, others, signs, x.nan_to_num(1, 2, 3), x[x.shape[0] // 2 : -2].frexp()

    assert_matches_cpu(compute, edges(dtype), exact=True)
    assert_all_pairs_match(["copysign", "nextafter"], edges(dtype), edges(dtype)[:-1], exact=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_rounding_of_ties_and_of_large_numbers(dtype):
    wholes = torch.tensor([0, 1, 2, 3, 2**22 + 1, 2**25, 2**40 + 1, 2**51 + 1], dtype=dtype)
    values = wholes[:, None] + torch.tensor([0, 0.25, 0.5, 0.75], dtype=dtype)
    for name in ("floor", "ceil", "trunc", "round", "frac"):
        assert_matches_cpu(getattr(torch, name), torch.cat([values, -values]), exact=True)


@pytest.mark.parametrize("decimals", [-2, 0, 1, 3])
def test_rounding_to_decimals(decimals):
    assert_matches_cpu(torch.round, sample(200) * 300, decimals=decimals, exact=True)


@each_of([*INTEGERS, *FLOATS])
def test_clamps_keep_nan_and_let_the_upper_bound_win(dtype):
    def clamp(x):
        by_tensors = x.clamp(x[:, None], x[:, None, None])
        return by_tensors, x.clamp(1, 7), x.clamp(7, 1), x.clamp(min=2), x.clamp(max=2), x.relu()

    assert_matches_cpu(clamp, edges(dtype), exact=True)


@each_of(FLOATS)
def test_functions_of_three_tensors(dtype):
    def compute(x, y, z):
        fused = x.addcmul(y, z, value=0.3), x.addcdiv(y, z, value=-2)
        return *fused, x.lerp(y, 0.2), x.lerp(y, 0.9), x.lerp(y, z), x.add(y, alpha=0.25)

    assert_matches_cpu(compute, *(sample(*shape, dtype=dtype) for shape in [(4, 5), (5,), (4, 1)]))


@each_of(DTYPES)
def test_where_and_masked_fill(dtype):
    def choose(x, y, mask):
        filled = x.masked_fill(mask, 1), x.masked_fill(mask, y[2])
        return *filled, torch.where(mask, x, y), x.masked_fill_(mask, x[0, 1])

    values = laid_out(sample(4, 5, dtype=dtype), "stepped")
    mask = sample(4, 1, dtype=torch.bool)
    mask[0], mask[1] = False, True
    assert_matches_cpu(choose, values, sample(5, dtype=dtype), mask, exact=True)


def test_masked_fill_checks_its_arguments():
    values = torch.zeros(2, 3, dtype=torch.float16, device=DEVICE)
    mask = values == 0
    assert values.masked_fill(mask, -math.inf).tolist() == [[-math.inf] * 3] * 2
    for message, arguments in {
        "boolean masks": (values, 1),
        "overflow": (mask, 1e9),
        "same device": (mask.cpu(), 1),
        "broadcast shape": (mask.expand(4, 2, 3), 1),
    }.items():
        with pytest.raises(RuntimeError, match=message):
            values.masked_fill_(*arguments)


def test_scalars_promote_as_on_the_cpu():
    def compute(half, byte):
        halves = half * 1e5, half / 1e5, half == 0.1, torch.where(half > 0, half, 0.5), 2 - half
        return *halves, byte - 3, byte * 0.5, byte < 2.5, byte + half, byte.int() * half.double()

    half = torch.tensor([0.1, -0.25, 0.003], dtype=torch.float16)
    assert_matches_cpu(compute, half, torch.tensor([1, 2, 250], dtype=torch.uint8))


def test_a_value_is_rounded_to_float16_within_a_kernel():
    def compute(halves, floats):
        return halves == floats[0], floats.sum(dtype=torch.half), floats.cumsum(0, dtype=torch.half)

    floats = torch.tensor([1.0004, -1])
    assert_matches_cpu(compute, floats.half(), floats, exact=True)


def test_a_cpu_scalar_tensor_may_join_but_no_other_cpu_tensor():
    values = torch.ones(2, device=DEVICE)
    assert (torch.tensor(3.0) / values).tolist() == [3, 3]
    with pytest.raises(RuntimeError, match="same device"):
        values / torch.ones(2)


def test_a_dtype_that_an_operator_lacks_raises():
    with pytest.raises(RuntimeError, match="not implemented for 'Float'"):
        torch.ones(2, device=DEVICE).bitwise_not()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(), (0, 3), (3, 1, 5), (3, 64, 128), (20_003,)])
def test_any_layout_in_every_form(layout, shape):
    def compute(x, y, out):
        results = x / y, x > y
        return results, [each.stride() for each in results], torch.div(y, x, out=out), x.div_(y)

    x, out = (laid_out(sample(*shape), layout) for _ in range(2))
    assert_matches_cpu(compute, x, sample(*shape[-1:]), out, exact=True)


@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize("count", [0, 1, 4, 60])
def test_isin(count, invert):
    def compute(x, candidates):
        pairs = (x, candidates), (x, 2), (2, candidates)
        return [torch.isin(*pair, invert=invert) for pair in pairs]

    candidates = sample(count, dtype=torch.int64, low=-40, high=40)
    assert_matches_cpu(compute, sample(6, 7, dtype=torch.int64).t(), candidates)


def test_a_failed_assertion_raises_at_the_next_wait():
    values = torch.tensor([1.0, 0.0], device=DEVICE)
    torch._assert_async(values[0])
    torch.hekla.synchronize()
    with pytest.raises(RuntimeError, match="_assert_async"):
        torch._assert_async(values[1], "must hold") or torch.hekla.synchronize()


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
def test_ldexp_of_integer_exponents_is_exact(dtype):
    values = torch.tensor([0.0, -0.0, 1.5, -3e-5, 6e4, torch.inf, torch.nan], dtype=dtype)
    exponents = torch.tensor([-(2**20), -30, -3, 0, 7, 30, 135, 2**20]).unsqueeze(1)
    assert_matches_cpu(torch.ldexp, *torch.broadcast_tensors(values, exponents), exact=True)
