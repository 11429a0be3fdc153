"""Running totals and extremes, and nonzero."""

import math

import pytest
import torch

from support.comparison import DEVICE, DTYPES, FLOATS, LAYOUTS, assert_matches_cpu, laid_out, sample

NAN, INF = math.nan, math.inf


@pytest.mark.parametrize(
    ("shape", "dim"),
    [
        ((300, 5), 1),
        ((9, 52), 1),
        ((3, 5003), 1),
        ((2, 70_000), 1),
        ((3, 2000), 0),
        ((9000, 3), 0),
        ((5, 700, 12), 1),
    ],
)
def test_short_long_and_outer_rows(shape, dim):
    values = sample(*shape, dtype=torch.int32, low=-99, high=99).float()
    assert_matches_cpu(lambda x: (x.cumsum(dim), x.cummax(dim)), values, exact=True)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_running_sums_of_each_dtype(dtype):
    assert_matches_cpu(torch.cumsum, sample(3, 20, dtype=torch.int8).to(dtype), 1)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_products_and_extremes_of_each_dtype(dtype):
    values = sample(200, 12, dtype=torch.int8, low=-2, high=2).to(dtype)
    assert_matches_cpu(lambda x: (x.cumprod(1), x.cummin(1), x.cummax(0)), values)
    if dtype in FLOATS:
        assert_matches_cpu(torch.logcumsumexp, values, 1)


def test_running_sums_of_booleans_do_not_wrap():
    flags = torch.rand(3, 1300) < 0.8
    assert_matches_cpu(lambda x: (x.cumsum(1), x.t()[5:].cumsum(0), x.sum(1)), flags)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_in_place_in_any_layout(layout):
    assert_matches_cpu(torch.Tensor.cumsum_, laid_out(sample(3, 4, 5), layout), 1)


def test_complex_scans():
    values = torch.randn(3, 7, dtype=torch.complex64)
    values[0, 5], values[1, 1] = 0, 1j
    assert_matches_cpu(lambda z: (z.cumsum(1), z.cumprod(1), z.nonzero()), values)
    assert_matches_cpu(torch.logcumsumexp, values / 4, 1)


def test_special_values():
    values = torch.tensor([[1, NAN, 3, NAN], [-INF, -INF, 2, 2], [0, INF, INF, 2], [INF] * 4])
    assert_matches_cpu(
        lambda x: (x.cummin(1), x.cummax(1), x.logcumsumexp(1), x.cumprod(1)), values
    )


@pytest.mark.parametrize("shape", [(), (0,), (0, 3), (3, 0)])
def test_empty_and_single_inputs(shape):
    assert_matches_cpu(lambda x: (x.cumsum(0), x.cummax(0), x.nonzero()), sample(*shape))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_nonzero_lists_every_hit_in_order(layout):
    assert_matches_cpu(torch.nonzero, laid_out(torch.rand(5, 67, 31) < 0.3, layout))


def test_nonzero_with_several_trips_and_empty_parts():
    mask = torch.rand(2_200_000) < 0.01
    mask[5000:90_000] = False
    assert_matches_cpu(torch.nonzero, mask)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_nonzero_of_special_values(dtype):
    values = torch.tensor([0, -0.0, NAN, 1e-7, 0, -INF], dtype=dtype)
    assert_matches_cpu(lambda x: (x.nonzero(), x[:2].nonzero()), values)


def test_nonzero_has_the_cpus_strides():
    mask = torch.ones(3, 4, dtype=torch.bool)
    assert mask.to(DEVICE).nonzero().stride() == mask.nonzero().stride()


@pytest.mark.parametrize("size", [0, 3, 40])
def test_nonzero_static_cuts_or_pads(size):
    assert_matches_cpu(torch.nonzero_static, torch.rand(4, 6) < 0.5, size=size, fill_value=-7)


@pytest.mark.parametrize(
    ("shape", "dim"), [((300, 20), 1), ((300, 21), 1), ((7, 4100), 1), ((3000, 70), 0)]
)
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_products_keep_the_precision_of_their_dtype(shape, dim, dtype):
    factors = (1 + 1e-2 * torch.randn(shape)).to(dtype)
    exact, on_device = factors.double().cumprod(dim).to(dtype), factors.to(DEVICE)
    torch.testing.assert_close(on_device.cumprod(dim).cpu(), exact)
    torch.testing.assert_close(on_device.prod(dim).cpu(), exact.select(dim, -1))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_long_products_take_any_layout(layout):
    factors = laid_out(1 + 1e-2 * torch.randn(23, 301), layout)
    assert_matches_cpu(lambda x: (x.cumprod(0), x.cumprod(1), x.prod(0), x.prod(1)), factors)


@pytest.mark.parametrize("shape", [(0, 50), (50, 0)])
def test_long_products_of_nothing(shape):
    assert_matches_cpu(lambda x: (x.cumprod(1), x.prod(0), x.prod(1)), sample(*shape))


def test_long_products_pass_on_zeros_and_infinities():
    factors = 1 + 1e-2 * torch.randn(5, 600)
    factors[:, 301] = torch.tensor([0.0, -0.0, INF, -INF, NAN])
    assert_matches_cpu(lambda x: (x.cumprod(1), x.prod(1), x.cumprod(1)[:4].signbit()), factors)


def test_long_products_of_factors_near_one_do_not_drift():
    factors = 1 + 1e-4 * torch.randn(2_000_000)
    assert_matches_cpu(lambda x: x.cumprod(0), factors)
    torch.testing.assert_close(factors.to("hekla").prod().cpu(), factors.double().prod().float())


@pytest.mark.parametrize("shape", [(5001, 33), (1345, 7), (30_011, 2)])
def test_long_products_down_columns_in_several_parts(shape):
    factors = 1 + 1e-3 * torch.randn(shape)
    for product in (torch.cumprod, torch.prod):
        expected = product(factors.double(), 0).float()
        torch.testing.assert_close(product(factors.to(DEVICE), 0).cpu(), expected)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64, torch.complex64])
@pytest.mark.parametrize("length", [7, 200, 20000])
@pytest.mark.parametrize("dim", [0, 1])
def test_a_product_overflows_only_where_a_running_product_does(dtype, length, dim):
    most = 1000 if dtype == torch.float64 else 120
    exponents = torch.randint(-most // 2, most // 2, (3, length))
    exponents[:, :3] = torch.tensor([-most, 0, most])
    exponents[:, 3], exponents[:, -1] = 0, 0
    steps = exponents.diff(prepend=torch.zeros(3, 1, dtype=torch.long))
    factors, expected = (each.double().exp2() for each in (steps, exponents))
    factors[0], expected[0] = 2.0**most, 0
    factors[0, 0] = 0
    factors = factors.to(dtype).movedim(1, dim).contiguous().to(DEVICE)
    assert torch.equal(factors.cumprod(dim).cpu(), expected.to(dtype).movedim(1, dim))
    assert torch.equal(factors.prod(dim).cpu(), expected[:, -1].to(dtype))
