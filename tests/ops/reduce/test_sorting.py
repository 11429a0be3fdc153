"""Sorting, top-k and searches."""

import math

import pytest
import torch

from support.comparison import DEVICE, DTYPES, FLOATS, LAYOUTS, assert_matches_cpu, laid_out, sample

NAN, INF = math.nan, math.inf


def with_ties(*shape, dtype=torch.float32):
    """Values over the dtype's whole range, each of which occurs several times."""
    count = max(math.prod(shape) // 4, 3)
    if dtype in FLOATS:
        pool = torch.cat([sample(count), torch.tensor([NAN, -NAN, INF, -INF, 0, -0.0])]).to(dtype)
    elif dtype == torch.bool:
        pool = torch.tensor([False, True])
    else:
        limits = torch.iinfo(dtype)
        pool = torch.randint(limits.min, limits.max, (count,), dtype=dtype)
        pool[:2] = torch.tensor([limits.min, limits.max])
    return pool[torch.randint(len(pool), shape)]


def assert_sorts_stably(values, dim=-1):
    def sort(x):
        return [x.sort(stable=True, dim=dim, descending=each) for each in (False, True)]

    assert_matches_cpu(sort, values, exact=True)


@pytest.mark.parametrize(
    "shape", [(900, 1), (700, 3), (40, 100), (2, 2048), (3, 2049), (16_000,), (40_000,)]
)
def test_sort_is_stable_at_every_length(shape):
    assert_sorts_stably(with_ties(*shape))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize(
    "length", [70, *(pytest.param(each, marks=pytest.mark.slow) for each in (3000, 17_000))]
)
def test_sort_of_each_dtype(dtype, length):
    assert_sorts_stably(with_ties(2, length, dtype=dtype))


@pytest.mark.parametrize("length", [4100, 16_500])
def test_long_sort_of_wide_integers(length):
    assert_sorts_stably(with_ties(length, dtype=torch.int64))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("length", [9, pytest.param(2100, marks=pytest.mark.slow)])
def test_sort_along_a_middle_dimension(layout, length):
    assert_sorts_stably(laid_out(with_ties(3, length, 2), layout), 1)


def test_sort_keeps_the_sign_of_zero():
    values = torch.tensor([0, -0.0, 0, -1], device=DEVICE).sort(stable=True).values
    assert values.cpu().signbit().tolist() == [True, False, True, False]


def test_sort_into_its_own_input():
    indices = torch.zeros(3000, dtype=torch.int64)
    assert_matches_cpu(lambda x, i: torch.sort(x, stable=True, out=(x, i)), sample(3000), indices)


@pytest.mark.parametrize("shape", [(), (0,), (0, 3), (3, 0)])
def test_sort_of_empty_and_single_inputs(shape):
    assert_sorts_stably(sample(*shape), 0)


@pytest.mark.parametrize(
    ("length", "count"), [(10, 0), (10, 10), (5000, 1), (4100, 50), (20_000, 500), (5000, 700)]
)
def test_topk(length, count):
    values = torch.stack([torch.randperm(length) for _ in range(2)]).float()
    values[0, 3] = NAN
    assert_matches_cpu(lambda x: (x.topk(count), x.topk(count, largest=False)), values)


@pytest.mark.parametrize("length", [9, 17, 100, 3000])
@pytest.mark.parametrize("count", [2, 8, 9])
def test_topk_of_many_rows_takes_the_first_of_equals(length, count):
    values = with_ties(30, length)
    expected = [each[:, :count] for each in values.sort(stable=True)]
    found = [each.cpu() for each in values.to(DEVICE).topk(count, largest=False)]
    torch.testing.assert_close(found, expected, equal_nan=True)


@pytest.mark.parametrize("right", [False, True])
def test_searchsorted(right):
    rows = sample(3, 20, dtype=torch.int32).float()
    values = torch.cat([sample(3, 30, dtype=torch.int32), torch.tensor([[NAN, INF]] * 3)], 1)
    ordered, sorter = rows.sort()

    def search(rows, ordered, sorter, values):
        return (
            torch.searchsorted(ordered, values, right=right),
            torch.searchsorted(rows, values, right=right, sorter=sorter),
            torch.searchsorted(ordered[0], 2, right=right),
            torch.searchsorted(ordered[:, :0], values, right=right),
            torch.bucketize(values[:, :30].long(), ordered[1], right=right),
        )

    assert_matches_cpu(search, rows, ordered, sorter, values)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.topk(4), "out of range"),
        (lambda x: x.kthvalue(0), "out of range"),
        (lambda x: torch.searchsorted(x, x, sorter=x + 2), "out of range"),
    ],
)
def test_bad_arguments_raise(call, message):
    with pytest.raises(RuntimeError, match=message):
        call(torch.ones(3, dtype=torch.int64, device=DEVICE))


@pytest.mark.parametrize("dtype", [torch.int8, torch.bfloat16, torch.float64])
@pytest.mark.parametrize("count", [600, 2100])
@pytest.mark.parametrize("largest", [False, True])
def test_topk_of_many_from_long_rows_breaks_ties_as_a_stable_sort(dtype, count, largest):
    rows = (
        torch.randn(max(torch.hekla.get_device_properties().multi_processor_count, 2), 9001) * 9
    ).round()
    rows[0, ::50] = torch.nan if dtype.is_floating_point else 0
    values, places = rows.to(dtype).sort(descending=largest, stable=True)
    actual = rows.to(dtype).to(DEVICE).topk(count, largest=largest)
    expected = values[:, :count], places[:, :count]
    torch.testing.assert_close(
        tuple(each.cpu() for each in actual), expected, rtol=0, atol=0, equal_nan=True
    )
