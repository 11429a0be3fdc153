"""Medians, modes, distinct values and histograms."""

import math

import pytest
import torch

from support.comparison import DEVICE, assert_matches_cpu, sample

NAN = math.nan


@pytest.mark.parametrize("keepdim", [False, True])
def test_medians_and_kth_values(keepdim):
    values = sample(6, 4)
    assert_matches_cpu(torch.kthvalue, values, 2, 0, keepdim)
    values[1, 1] = values[4, 1] = values[:, 2] = NAN
    assert_matches_cpu(lambda x: (x.median(0, keepdim), x.nanmedian(0, keepdim).values), values)
    assert_matches_cpu(torch.nanmedian, values[:, :2], 0, keepdim)
    assert_matches_cpu(lambda x: (x.median(), x.nanmedian(), x[:0].median()), values)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int64, torch.float16, torch.float32])
@pytest.mark.parametrize(("length", "dim"), [(513, 0), (700, 1), (70_001, 1)])
def test_long_rows_give_the_entry_of_a_stable_sort(dtype, length, dim):
    rows = (sample(9, length) * 20).round().to(dtype)
    if dtype.is_floating_point:
        rows[0] = rows[1, 5::7] = NAN
    values, places = rows.sort(dim=1, stable=True)
    numbers = (rows == rows).sum(1, keepdim=True)
    given = rows.movedim(1, dim).contiguous().to(DEVICE)
    for found, rank in [
        (given.kthvalue(length, dim), numbers * 0 + length - 1),
        (given.kthvalue(200, dim, keepdim=True), numbers * 0 + 199),
        (given.median(dim), numbers.where(numbers < length, (length - 1) // 2)),
        (given.nanmedian(dim), (numbers.where(numbers > 0, length) - 1) // 2),
    ]:
        expected = [each.gather(1, rank).flatten() for each in (values, places)]
        torch.testing.assert_close(
            [each.cpu().flatten() for each in found], expected, rtol=0, atol=0, equal_nan=True
        )


@pytest.mark.parametrize("dtype", [torch.int16, torch.int32, torch.int64, torch.float32])
@pytest.mark.parametrize("bins", [1, 37, 4096])
def test_many_sums_into_few_bins(dtype, bins):
    amounts = sample(70_001, dtype=torch.int64) * (2**31 + 5 if dtype == torch.int64 else 1)
    places = torch.randint(bins, amounts.shape)
    table = torch.ones(bins, dtype=dtype)
    assert_matches_cpu(torch.index_add, table, 0, places, amounts.to(dtype), exact=True)


def test_mode_is_the_least_of_the_commonest():
    values = sample(12, 30, dtype=torch.int64, low=0, high=4)
    assert_matches_cpu(lambda x: (x.mode(0), x.mode(1, keepdim=True).values), values)


@pytest.mark.parametrize("function", [torch.unique, torch.unique_consecutive])
@pytest.mark.parametrize("dim", [None, 0, 1])
def test_unique(function, dim):
    values = sample(40, 5, 1, dtype=torch.int64, low=0, high=1).float()
    assert_matches_cpu(function, values, return_inverse=True, return_counts=True, dim=dim)


@pytest.mark.parametrize("shape", [(), (0,), (2, 0)])
def test_unique_of_empty_and_single_inputs(shape):
    assert_matches_cpu(torch.unique, sample(*shape), return_inverse=True, return_counts=True)


def test_bincount_and_histc():
    bins = sample(300, dtype=torch.int32, low=0)
    assert_matches_cpu(lambda x, w: (x.bincount(minlength=12), x.bincount(w)), bins, sample(300))
    assert_matches_cpu(lambda x: (x.histc(7), x.histc(4, -1, 1)), sample(20, 15))


@pytest.mark.parametrize("density", [False, True])
def test_histograms(density):
    def count(points, weights):
        return (
            torch.histogram(points, 7, density=density),
            torch.histogramdd(
                points, [3, 4], range=[-1, 1, -2, 2], weight=weights, density=density
            ),
        )

    assert_matches_cpu(count, sample(200, 2), torch.rand(200))


def test_bincount_of_a_negative_number_raises():
    with pytest.raises(RuntimeError, match="non-negative"):
        torch.tensor([1, -1], device=DEVICE).bincount()
