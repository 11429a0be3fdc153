"""Tensors past 2^31 elements and 2^32 bytes. Each test needs up to 14 GiB on the device."""

import pytest
import torch
import torch.nn.functional as F

from support.comparison import DEVICE, sample

PROPERTIES = torch.hekla.get_device_properties(0)
HAS_ROOM = PROPERTIES.largest_allocation > 5 << 30 and PROPERTIES.total_memory > 15 << 30

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not HAS_ROOM, reason="the device cannot hold tensors above 4 GiB"),
]
CLOSE = {"rtol": 2e-3, "atol": 2e-3}


def large(*shape):
    values = torch.empty(shape, dtype=torch.float16, device=DEVICE).normal_()
    assert values.numel() > 2**31
    return values


def test_fills_and_reductions_reach_the_end():
    values = torch.full((2**32 + 77,), 3, dtype=torch.uint8, device=DEVICE)
    values[-5:-4].add_(6)
    assert values[:99].cpu().eq(3).all() and values[-6:].tolist() == [3, 9, 3, 3, 3, 3]
    assert values.argmax().item() == len(values) - 5
    assert values.sum().item() == 3 * len(values) + 6


def test_generated_kernels_reach_the_end():
    def normalise(table):
        return table.softmax(1), table.float().square().sum(1), table.flip(0) * 2

    table = large(2**21 + 9, 1025)
    shares, squares, flipped = torch.compile(normalise, fullgraph=True)(table)
    results = shares[-3:], squares[-3:], flipped[:3]
    torch.testing.assert_close(results, normalise(table[-3:].cpu()), check_device=False, **CLOSE)


def test_transfers_arrive_whole():
    values = torch.arange(2**29 + 333)
    assert torch.equal(values.to(DEVICE).cpu(), values)


def test_rows_are_looked_up_anywhere():
    table = large(2**21 + 9, 1025)
    rows = [0, 2**31 // 1025, len(table) - 1]
    expected = torch.stack([table[row].cpu() for row in rows])
    assert torch.equal(table[torch.tensor(rows)].cpu(), expected)


@pytest.mark.parametrize(("channels", "depth"), [(8, 130), (16, 65)])
def test_conv3d(channels, depth):
    volume = large(1, channels, depth, 1024, 2048)
    weight = sample(channels, channels, 3, 3, 3, dtype=torch.float16) / 16
    result = F.conv3d(volume, weight.to(DEVICE), padding=1)
    for corner, inner in [(slice(8), slice(7)), (slice(-8, None), slice(-7, None))]:
        expected = F.conv3d(
            volume[..., corner, corner, corner].cpu().float(), weight.float(), padding=1
        )
        torch.testing.assert_close(
            result[..., inner, inner, inner].cpu().float(),
            expected[..., inner, inner, inner],
            **CLOSE,
        )


def test_group_norm():
    images = large(17, 64, 1024, 2000)
    result = F.group_norm(images, 32)
    for item, group in [(0, slice(2)), (16, slice(62, 64))]:
        expected = F.group_norm(images[item, None, group].cpu().float(), 1)
        torch.testing.assert_close(result[item, None, group].cpu().float(), expected, **CLOSE)


def test_softmax():
    scores = large(2**19 + 3, 4104)
    result = scores.softmax(-1)
    for rows in (slice(3), slice(-3, None)):
        torch.testing.assert_close(result[rows].cpu(), scores[rows].cpu().softmax(-1))


@pytest.mark.parametrize("dim", [0, 1])
def test_cat(dim):
    first = large(2**16 + 1, 2**15)
    result = torch.cat([first, first.narrow(dim, 0, 8)], dim)
    assert torch.equal(result.narrow(dim, -8, 8).cpu(), first.narrow(dim, 0, 8).cpu())
    assert torch.equal(result[2**16, : 2**15].cpu(), first[-1].cpu())
