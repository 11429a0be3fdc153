"""Ranges, identity matrices and triangles."""

import pytest
import torch

from support.comparison import DEVICE, LAYOUTS, assert_matches_cpu, laid_out, sample

TYPES = [torch.int32, torch.int64, torch.float32, torch.float64]


def assert_made_alike(factory, *arguments, **options):
    torch.testing.assert_close(
        factory(*arguments, **options, device=DEVICE).cpu(), factory(*arguments, **options)
    )


@pytest.mark.parametrize("dtype", [*TYPES, None], ids=str)
@pytest.mark.parametrize("bounds", [(0,), (7,), (5, -9, -3), (-2.5, 9, 1.25), (3, 40_004)])
def test_arange(bounds, dtype):
    assert_made_alike(torch.arange, *bounds, dtype=dtype)


def test_arange_does_not_lose_large_positions():
    assert_made_alike(torch.arange, 2**60, 2**60 + 9, 2)
    halves = torch.arange(0, 500, 0.1, dtype=torch.float16, device=DEVICE)
    assert torch.equal(halves.cpu(), torch.arange(0, 500, 0.1, dtype=torch.float64).half())


@pytest.mark.filterwarnings("ignore:torch.range is deprecated")
def test_range_includes_its_end():
    assert_made_alike(torch.range, 1, 4, 0.5)


@pytest.mark.parametrize("bounds", [(0, 5, 0), (0, 5, -1), (0, float("inf"), 1)])
def test_arange_rejects_endless_ranges(bounds):
    with pytest.raises(RuntimeError, match=r"step|unsupported range"):
        torch.arange(*bounds, device=DEVICE)


@pytest.mark.parametrize("dtype", TYPES, ids=str)
@pytest.mark.parametrize("steps", [0, 1, 2, 9])
def test_evenly_spaced_values(steps, dtype):
    assert_made_alike(torch.linspace, -4.5, 20.5, steps, dtype=dtype)
    assert_made_alike(torch.logspace, 0, 8, steps, dtype=dtype)
    assert_made_alike(torch.logspace, 0.5, 4.5, steps, base=2, dtype=dtype)


def test_evenly_spaced_complex_values():
    assert_made_alike(torch.linspace, -1 + 2j, 3 - 1j, 7)
    assert_made_alike(torch.logspace, 0.5j, 1 - 0.25j, 7)


def test_linspace_ends_exactly():
    assert torch.linspace(0.1, 0.7, 1000, dtype=torch.float64, device=DEVICE)[-1].item() == 0.7


@pytest.mark.parametrize("shape", [(6,), (2, 3)])
def test_a_strided_out_keeps_its_shape(shape):
    out = laid_out(torch.zeros(shape), "stepped")
    assert_matches_cpu(torch.arange, 6, out=out)
    assert_matches_cpu(torch.linspace, 0, 1, 6, out=out)


@pytest.mark.parametrize("dtype", [torch.bool, torch.float32], ids=str)
@pytest.mark.parametrize("shape", [(0,), (1,), (4,), (3, 5), (5, 1), (130, 144)])
def test_eye(shape, dtype):
    assert_made_alike(torch.eye, *shape, dtype=dtype)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(0, 3), (1, 4), (2, 5, 3), (2, 70, 128)])
@pytest.mark.parametrize("diagonal", [-(2**40), -2, 0, 1, 2**40])
def test_triangles(layout, shape, diagonal):
    def cut(x):
        return x.tril(diagonal), x.triu(diagonal), x.triu_(diagonal)

    values = sample(*shape)
    values[..., 0] = float("nan")
    assert_matches_cpu(cut, laid_out(values, layout), exact=True)


@pytest.mark.parametrize("dtype", [torch.bool, torch.float16, torch.float64], ids=str)
def test_triangles_of_other_dtypes(dtype):
    assert_matches_cpu(torch.tril, sample(3, 400, dtype=dtype), 300, exact=True)


@pytest.mark.parametrize("shape", [(0, 3), (4, 6), (6, 4)])
@pytest.mark.parametrize("diagonal", [-9, -2, 0, 3, 9])
def test_indices_of_triangles(shape, diagonal):
    assert_made_alike(torch.tril_indices, *shape, diagonal)
    assert_made_alike(torch.triu_indices, *shape, diagonal, dtype=torch.int32)
