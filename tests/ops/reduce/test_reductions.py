"""Reductions over any axes."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from support.comparison import DEVICE, DTYPES, FLOATS, LAYOUTS, assert_matches_cpu, laid_out, sample

NAN, INF = math.nan, math.inf

# One for each way in which the engine divides its work.
TILINGS = {
    "short rows": ((300, 5), 1),
    "packed rows": ((9, 520), 1),
    "odd rows": ((3, 1031), 1),
    "split rows": ((2, 40_000), 1),
    "short columns": ((3, 2000), 0),
    "packed columns": ((150, 24), 0),
    "split columns": ((9000, 8), 0),
    "split odd columns": ((9000, 3), 0),
    "middle": ((5, 70, 12), 1),
}


def whole_numbers(*shape):
    """Floats whose sums are exact in any order, with many ties."""
    return sample(*shape, dtype=torch.int32).float()


@pytest.mark.parametrize(("shape", "dim"), TILINGS.values(), ids=TILINGS)
def test_every_tiling_sums_and_finds_the_first_maximum(shape, dim):
    values = whole_numbers(*shape)
    assert_matches_cpu(lambda x: (x.sum(dim), x.max(dim)), values, exact=True)


@pytest.mark.parametrize("tiling", ["packed rows", "split rows", "split columns"])
def test_variance_survives_a_large_mean(tiling):
    shape, dim = TILINGS[tiling]
    values = sample(*shape) + 1000
    variance, mean = torch.var_mean(values.to(DEVICE), dim)
    expected = torch.var_mean(values.double(), dim)
    torch.testing.assert_close((variance.cpu(), mean.cpu()), [each.float() for each in expected])


def test_variance_of_equal_values_is_zero():
    assert torch.full((5000,), 0.1, device=DEVICE).var().item() == 0


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_sums_and_extremes_of_each_dtype(dtype):
    assert_matches_cpu(lambda x: (x.sum(1), x.min(1)), sample(3, 20, dtype=dtype))


def every_reduction(x, dim):
    results = [x.sum(dim), x.nansum(dim), x.amin(dim), x.amax(dim), x.max(dim), x.argmin(dim)]
    return [*results, x.aminmax(dim=dim), x.all(dim), x.any(dim), x.count_nonzero(dim)]


@pytest.mark.slow
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("tiling", ["split rows", "packed columns"])
def test_every_reduction_of_each_dtype(dtype, tiling):
    shape, dim = TILINGS[tiling]
    values = sample(*shape, dtype=torch.int8, low=-2, high=2).to(dtype)
    if dtype == torch.bool:
        assert_matches_cpu(lambda x: (x.sum(dim), x.max(dim), x.all(dim), x.any(dim)), values)
    else:
        assert_matches_cpu(
            every_reduction, values, dim, rtol=0.02 if dtype in FLOATS else 0, atol=0
        )


@pytest.mark.slow
@given(st.data())
def test_any_axes_of_any_layout(data):
    shape = data.draw(st.lists(st.sampled_from([1, 2, 3, 4, 8, 33]), min_size=1, max_size=4))
    dims = data.draw(st.lists(st.integers(0, len(shape) - 1), unique=True))
    values = laid_out(whole_numbers(*shape), data.draw(st.sampled_from(LAYOUTS)))
    keepdim = data.draw(st.booleans())
    assert_matches_cpu(lambda x: (x.sum(dims, keepdim), x.argmax()), values, exact=True)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_positions_follow_the_shape_and_not_the_memory(layout):
    values = laid_out(whole_numbers(4, 5, 6), layout)
    assert_matches_cpu(lambda x: (x.argmax(), x.sum((0, 2), keepdim=True)), values, exact=True)


def test_expanded_input():
    assert_matches_cpu(lambda x: x.expand(600, 8).sum(0), whole_numbers(8), exact=True)
    assert_matches_cpu(lambda x: x.expand(8, 600).sum(1), whole_numbers(8, 1), exact=True)


def test_outer_axes_of_high_ranks():
    x = whole_numbers(3, 2, 4, 1, 3, 5, 1).permute(2, 0, 5, 3, 1, 4, 6)
    assert_matches_cpu(lambda x: (x.all(0), x.any(1), x.sum(-2), x.amax((0, 2))), x)
    deep = whole_numbers(*[2] * 9, *[1] * 9).permute(*range(17, -1, -1))
    assert_matches_cpu(torch.sum, deep, -3)


def test_special_values():
    rows = [[1, NAN, 3, NAN], [-INF] * 4, [INF, 0, INF, 2], [0, -0.0, 0, 0], [INF, -INF, 1, 1]]
    values = torch.tensor(rows)
    assert_matches_cpu(every_reduction, values, 1)
    assert_matches_cpu(lambda x: (x.logsumexp(1), x.max(), x.min(), x.var(1)), values)


def test_long_sums_stay_accurate():
    tenth = torch.tensor(0.1)
    total = tenth.to(DEVICE).expand(3_000_000).sum().item()
    assert total == pytest.approx(3_000_000 * tenth.item(), rel=1e-6)
    assert torch.ones(60_000, dtype=torch.half, device=DEVICE).mean().item() == 1


def test_dtype_argument_casts_before_summing():
    assert_matches_cpu(torch.sum, sample(40) * 3, dtype=torch.int32)
    assert_matches_cpu(torch.sum, torch.full((300,), 100, dtype=torch.int8), dtype=torch.int8)
    assert_matches_cpu(torch.sum, torch.full((300,), 6e4, dtype=torch.half), dtype=torch.float32)


def test_wide_values_keep_their_low_bits():
    assert_matches_cpu(lambda x: (x.sum(), x.max()), 2**55 + sample(9, dtype=torch.int64))
    assert_matches_cpu(torch.sum, 1 + torch.arange(7.0).double() * 2**-40, exact=True)


@pytest.mark.parametrize("order", [0, 1, 2, 3.5, -1, INF, -INF])
def test_vector_norms(order):
    assert_matches_cpu(torch.linalg.vector_norm, sample(4, 9), order, 1)


def test_means_products_and_spreads():
    def compute(x):
        spreads = x.std(1), x.var(correction=0), torch.std_mean(x, 1, keepdim=True)
        return x.mean(1), x.mean(), x.prod(1), x.prod(), x.logsumexp(1), x.trace(), spreads

    assert_matches_cpu(compute, sample(4, 6))


@pytest.mark.filterwarnings("ignore:.*degrees of freedom")
@pytest.mark.parametrize("shape", [(), (0,), (0, 3), (3, 0), (1,)])
def test_empty_and_single_inputs(shape):
    def compute(x):
        norm = torch.linalg.vector_norm(x, dim=0)
        return x.sum(0), x.mean(0), x.prod(0), x.all(0), x.any(), x.var(0), x.logsumexp(0), norm

    assert_matches_cpu(compute, sample(*shape))


def test_out_arguments_may_be_strided():
    def compute(x, sums, values, indices):
        return torch.sum(x, 1, out=sums), torch.max(x, 1, out=(values, indices))

    outs = [laid_out(torch.zeros(4, dtype=each), "stepped") for each in [torch.float32] * 2]
    assert_matches_cpu(compute, sample(4, 6), *outs, torch.zeros(4, dtype=torch.int64))


def test_complex_reductions():
    def compute(z):
        totals = z.sum(0), z.conj().sum(), z.mean(1, keepdim=True), z.prod(1), z.trace()
        sizes = torch.var_mean(z, 0), z.std(), torch.linalg.vector_norm(z, 1), z.logsumexp(1)
        return totals, sizes, z.all(1), z.count_nonzero(), z.equal(z.conj())

    values = torch.randn(4, 6, dtype=torch.complex64)
    values[0, 0], values[1, 1] = 0, 1j
    assert_matches_cpu(compute, values)


def test_equal():
    x = sample(5, 7).to(DEVICE)
    changed = x.clone()
    assert torch.equal(x, changed)
    assert not torch.equal(x, x[:4])
    changed[4, 6] = NAN
    assert not torch.equal(x, changed)
    assert not torch.equal(changed, changed)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: x.sum(2), IndexError, "out of range"),
        (lambda x: x.var((0, 0)), RuntimeError, "multiple times"),
        (lambda x: x[:0].max(), RuntimeError, "numel"),
        (lambda x: x[:0].argmax(0), IndexError, "non-zero size"),
        (lambda x: x.long().std(), RuntimeError, "floating point"),
    ],
)
def test_bad_arguments_raise(call, error, message):
    with pytest.raises(error, match=message):
        call(torch.ones(2, 3, device=DEVICE))


@pytest.mark.parametrize(("shape", "dim"), [((50000,), 0), ((9, 300), 1), ((3000, 8), 0)])
@pytest.mark.parametrize(("dtype", "mean"), [(torch.float32, 1e5), (torch.float64, 1e13)])
def test_a_variance_keeps_its_digits_far_from_zero(shape, dim, dtype, mean):
    values = sample(*shape, dtype=dtype) + mean
    expected = (values - mean).double().var(dim).to(dtype)
    bound = 16 * torch.finfo(dtype).eps
    torch.testing.assert_close(values.to(DEVICE).var(dim).cpu(), expected, rtol=bound, atol=0)
