"""Random chains of views, casts and in-place writes, compared with the CPU."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from support.comparison import DEVICE, assert_matches_cpu, sample

# Values stay small whole numbers, so every cast is defined and every result exact.
TYPES = st.sampled_from([torch.uint8, torch.int32, torch.int64, torch.float16, torch.float32])
SMALL_SHAPES = st.lists(st.integers(1, 6), min_size=1, max_size=5)
# Large enough for vectors and tiles.
LARGE_SHAPES = st.sampled_from([[40_003], [3, 96, 128], [2, 130, 5, 32]])


def draw_view(draw, tensor):
    if tensor.dim() == 0:
        return lambda x: x[None]
    dim = draw(st.integers(0, tensor.dim() - 1))
    size = tensor.shape[dim]
    start = draw(st.integers(0, min(size, 4)))
    stop = max(start, size - draw(st.integers(0, 2)))
    step = draw(st.integers(1, 3))
    order = draw(st.permutations(range(tensor.dim())))
    views = [
        lambda x: x[(*[slice(None)] * dim, slice(start, stop, step))],
        lambda x: x.permute(order),
        lambda x: x.unsqueeze(dim),
        lambda x: x.flatten(dim),
    ]
    if start < size:
        views += [lambda x: x.select(dim, start), lambda x: x.unfold(dim, start + 1, start + step)]
    if dim > 0:
        views.append(lambda x: x.diagonal(step - 2, 0, dim))
    return draw(st.sampled_from(views))


def draw_copy(draw, tensor):
    dtype = draw(TYPES)
    copies = [
        lambda x: x.to(dtype),
        lambda x: x.contiguous(),
        lambda x: x.expand(2, *x.shape).to(dtype, copy=True),
        lambda x: torch.where(x > 3, x, 1),
    ]
    if tensor.numel() > 0 and tensor.dim() > 0 and tensor.stride(-1) == 1:
        copies.append(lambda x: x.view(torch.uint8) & 7)
    return draw(st.sampled_from(copies))


def draw_write(draw, tensor):
    kept = draw(st.integers(0, tensor.dim()))
    other = (torch.arange(tensor.shape[kept:].numel()) % 7).view(tensor.shape[kept:])
    other = other.to(draw(TYPES))
    writes = [
        lambda x: x.fill_(5),
        lambda x: x.copy_(other),
        lambda x: x.copy_(other.to(x.device)),
        lambda x: x.add_(other.to(x.device, x.dtype)),
        lambda x: x.masked_fill_(other.to(x.device) > 2, 0),
        lambda x: x.clamp_(2, 6),
    ]
    return draw(st.sampled_from(writes))


@given(st.data(), st.one_of(SMALL_SHAPES, LARGE_SHAPES), TYPES)
def test_chains_of_views_casts_and_writes_match_the_cpu(data, shape, dtype):
    host = torch.randint(10, shape, generator=torch.Generator().manual_seed(0)).to(dtype)
    chain = [(host, host.to(DEVICE))]
    kinds = st.sampled_from([draw_view, draw_write, draw_view, draw_copy])
    for kind in data.draw(st.lists(kinds, min_size=4, max_size=10)):
        step = kind(data.draw, chain[-1][0])
        chain.append(tuple(step(each) for each in chain[-1]))
    # A write must show in every earlier view of its storage, and nowhere else.
    for expected, actual in chain:
        assert expected.numel() == 0 or actual.stride() == expected.stride()
        torch.testing.assert_close(actual.cpu(), expected, rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
@pytest.mark.parametrize("side", [4, 40])
def test_a_detection_head_decodes_into_slices_of_a_permuted_tensor(side, dtype):
    def decode(raw, grid, anchors):
        y = raw.view(2, 3, 7, side, side + 1).permute(0, 1, 3, 4, 2)
        y.sigmoid_()
        y[..., 0:2] = (y[..., 0:2] * 2 - 0.5 + grid) * 2
        y[..., 2:4] = (y[..., 2:4] * 2) ** 2 * anchors
        y[..., 5:].mul_(y[..., 4:5])
        y[..., -1] = 0.25
        return y.reshape(2, -1, 7)

    grid = torch.randint(1, 5, (1, 1, side, side + 1, 2)).to(dtype)
    anchors = torch.randint(1, 4, (1, 3, 1, 1, 2)).to(dtype)
    tolerances = {"rtol": 4e-3, "atol": 1e-3} if dtype == torch.float16 else {}
    raw = sample(2, 21, side, side + 1, dtype=dtype)
    assert_matches_cpu(decode, raw, grid, anchors, **tolerances)
