"""Joining, flipping and rolling."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from support.comparison import (
    DEVICE,
    DTYPES,
    LAYOUTS,
    assert_matches_cpu,
    laid_out,
    mirrored,
    sample,
)


@given(st.lists(st.integers(1, 4), min_size=1, max_size=4), st.data())
def test_cat_takes_any_layouts(shape, data):
    dim = data.draw(st.integers(0, len(shape) - 1))
    pieces = data.draw(st.lists(st.tuples(st.integers(0, 4), st.sampled_from(LAYOUTS)), min_size=1))
    tensors = [
        laid_out(sample(*shape[:dim], length, *shape[dim + 1 :]), layout)
        for length, layout in pieces
    ]
    assert_matches_cpu(torch.cat, tensors, dim, exact=True)


@pytest.mark.parametrize("dtype", [*DTYPES, torch.complex64, torch.complex128])
def test_cat_moves_every_dtype(dtype):
    tensors = [sample(3, length, 3).mul(9).abs().to(dtype) for length in (1, 4, 2)]
    assert_matches_cpu(torch.cat, tensors, 1, exact=True)


def test_cat_promotes_and_skips_empty_vectors():
    tensors = [sample(2, 3), sample(2, 1, dtype=torch.int64), sample(0), sample(2, 2).half()]
    assert_matches_cpu(torch.cat, [*tensors, sample(2, 2), sample(2, 5)], 1, exact=True)


@pytest.mark.parametrize("layout", ["dense", "channels_last"])
@pytest.mark.parametrize("dim", [0, 1, 3])
def test_cat_keeps_the_memory_format_in_one_launch(layout, dim):
    tensors = [laid_out(sample(2, 16, 4, 4).half(), layout) for _ in range(7)]
    given = [mirrored(each, DEVICE) for each in tensors]
    with torch.hekla.profile_kernels() as kernels:
        result = torch.cat(given, dim)
    assert len(kernels) == 1
    torch.testing.assert_close(result.cpu(), torch.cat(tensors, dim), check_stride=True)


def test_stack_takes_hundreds_of_tensors():
    assert_matches_cpu(torch.stack, [sample(5, 2) for _ in range(200)], 2, exact=True)


@pytest.mark.parametrize("lengths", [(2, 2, 81), (64, 32)])
def test_cat_joins_large_slices(lengths):
    whole = sample(50_000, sum(lengths)).half()
    assert_matches_cpu(lambda x: torch.cat(x.split(lengths, 1)[::-1], 1), whole, exact=True)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_cat_writes_into_any_out(layout):
    out = laid_out(sample(2, 5, 4), layout)
    assert_matches_cpu(torch.cat, [sample(2, 3, 4), sample(2, 2, 4)], 1, out=out, exact=True)


def test_cat_of_mixed_devices_raises():
    with pytest.raises(RuntimeError, match="same device"):
        torch.cat([sample(2).to(DEVICE), sample(2, dtype=torch.int64)])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dims", [[], [0], [-1], [0, 2]])
def test_flip_takes_any_layout(layout, dims):
    assert_matches_cpu(torch.flip, laid_out(sample(3, 4, 5), layout), dims, exact=True)


@pytest.mark.parametrize("shape", [(), (0, 3), (300, 128)])
def test_flip_takes_any_size(shape):
    assert_matches_cpu(torch.flip, sample(*shape), [0], exact=True)


@pytest.mark.parametrize(("shifts", "dims"), [(7, None), (-1, 1), ((2, -9), (0, 2))])
def test_roll(shifts, dims):
    assert_matches_cpu(torch.roll, sample(3, 4, 5).requires_grad_(), shifts, dims, exact=True)


@pytest.mark.parametrize("dim", [0, 1, 2])
def test_many_strided_pieces_share_launches(dim):
    def stack(x, y):
        return torch.stack([*x.unbind(2), y, y.t(), *x.transpose(0, 1).unbind(2)], dim)

    with torch.hekla.profile_kernels() as kernels:
        assert_matches_cpu(stack, sample(5, 5, 150), sample(5, 5), exact=True)
    assert len(kernels) < 20
