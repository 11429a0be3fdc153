"""Computing with uint16, uint32, uint64 and 8-bit floats."""

import operator

import numpy
import pytest
import torch

from support.comparison import DEVICE, assert_matches_cpu

UNSIGNED = [torch.uint16, torch.uint32, torch.uint64]


def numbers(dtype):
    """Small values, and those around the top bit and the end of the range."""
    top = torch.iinfo(dtype).max
    return torch.tensor([top, 3, top // 2 + 1, 0, top // 2, 3, top - 2, 1000], dtype=dtype)


def on_the_cpu_too(x, y):
    return (
        (x * y, x * 3, x & y, x | y, x ^ y, x.clone().mul_(y), torch.mul(x, y, out=x.new_empty(0))),
        (x == y, x != 3, torch.equal(x, y), x.any()),
        (x.sum(), x.prod(), x.cumsum(0), x.sort(stable=True), x.unique(return_counts=True)),
        (x / y, x * 0.5, x.sqrt(), torch.special.i0e(x)),
    )


@pytest.mark.parametrize("dtype", UNSIGNED)
def test_what_the_cpu_computes(dtype):
    assert_matches_cpu(on_the_cpu_too, numbers(dtype), numbers(dtype).roll(1))


@pytest.mark.parametrize("dtype", UNSIGNED)
def test_choosing(dtype):
    x = numbers(dtype).to(DEVICE)
    expected = [5 if value == 3 else value for value in x.tolist()]
    assert torch.where(x == 3, x.new_full((), 5), x).tolist() == expected


@pytest.mark.parametrize("dtype", UNSIGNED)
def test_what_numpy_computes(dtype):
    x, y = numbers(dtype), numbers(dtype)[[1, 2, 4, 5, 6, 7, 0, 1]]
    functions = [operator.add, operator.sub, lambda x, y: ~x, lambda x, y: x.max()]
    if dtype != torch.uint64:
        functions += [operator.lt, operator.floordiv, operator.mod, lambda x, y: x >> 3 << 5]
    for function in functions:
        actual = function(x.to(DEVICE), y.to(DEVICE)).cpu().numpy()
        numpy.testing.assert_array_equal(actual, function(x.numpy(), y.numpy()), strict=True)


@pytest.mark.parametrize(
    "other", [torch.float32, torch.float64, torch.int32, torch.uint16, torch.bool]
)
def test_uint64_casts(other):
    ties = torch.tensor([2**63 + 2**39, 2**63 + 2**39 + 1, 2**63 + 2**10 + 1], dtype=torch.uint64)
    assert_matches_cpu(lambda x: x.to(other), torch.cat([numbers(torch.uint64), ties]), exact=True)
    source = torch.tensor([0, 1.5, 2.0**63, 1.5e19] if other.is_floating_point else [0, 7]).to(
        other
    )
    assert_matches_cpu(lambda x: x.to(torch.uint64), source, exact=True)


def test_random_integers_fill_their_range():
    drawn = torch.randint(60000, 65536, (2000,), dtype=torch.uint16, device=DEVICE).cpu().int()
    assert 60000 <= drawn.min() < 60100 and drawn.max() > 65400


def test_what_int64_cannot_stand_in_for_is_refused():
    x = numbers(torch.uint64).to(DEVICE)
    with pytest.raises(RuntimeError, match="not implemented for 'UInt64'|HEKLA_FALLBACK"):
        x // x


def test_float8():
    def compute(x):
        results = (
            x * x,
            x.abs(),
            torch.where(x.isnan(), x.abs(), x),
            torch.eye(2, out=x.new_empty(0)),
        )
        return [each.float() for each in results], x == x.abs()

    assert_matches_cpu(compute, torch.tensor([-1.5, 0.1, 7, torch.nan]).to(torch.float8_e4m3fn))
