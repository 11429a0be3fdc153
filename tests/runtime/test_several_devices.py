"""Copies, events and gradients across two devices. The shared ranks have two, so they run these."""

import pytest
import torch

from support.comparison import DTYPES, LAYOUTS, laid_out, mirrored, sample
from support.ranks import on_every_rank


def devices_of(rank):
    return f"hekla:{rank % 2}", f"hekla:{1 - rank % 2}"


@on_every_rank
def test_copies_keep_any_dtype_and_layout(rank):
    source, target = devices_of(rank)
    for dtype in [*DTYPES, torch.complex64, torch.uint16, torch.float8_e5m2]:
        values = sample(3, 5).abs().to(dtype)
        copy = values.to(source).to(target)
        assert copy.device == torch.device(target)
        torch.testing.assert_close(copy.cpu(), values, rtol=0, atol=0)
    for layout in LAYOUTS:
        values = laid_out(sample(3, 5), layout)
        for dtype in (torch.float32, torch.float16):
            result = mirrored(laid_out(torch.zeros(2, 3, 5, dtype=dtype), layout), target)
            result.copy_(mirrored(values, source))
            assert torch.equal(result.cpu(), values.to(dtype).expand(2, 3, 5))


@on_every_rank
def test_a_copy_follows_earlier_work_and_precedes_later_work(rank):
    source, target = devices_of(rank)
    values = sample(2_500_000)  # more than two pieces of staging
    first = values.to(source).mul_(2)
    second = first.to(target, non_blocking=True)
    first.zero_()
    assert torch.equal(second.add_(1).to(source).cpu(), values * 2 + 1)


@on_every_rank
def test_memory_pinned_for_one_device_serves_the_other(rank):
    _, other = devices_of(rank)
    values = sample(1000)
    pinned = values.pin_memory()
    pinned.copy_(pinned.to(other, non_blocking=True) * 2, non_blocking=True)
    torch.hekla.synchronize(other)
    assert torch.equal(pinned, values * 2)


@on_every_rank
def test_a_stream_waits_for_another_devices_event(rank):
    source, target = devices_of(rank)
    values = sample(256, 256)
    pinned = torch.zeros_like(values).pin_memory()
    pinned.copy_(values.to(source) * 2, non_blocking=True)
    downloaded = torch.hekla.current_stream(source).record_event()
    with torch.hekla.stream(torch.hekla.Stream(target)):
        torch.hekla.current_stream().wait_event(downloaded)
        result = pinned.to(target, non_blocking=True)
    assert downloaded.query() and torch.equal(result.cpu(), values * 2)
    assert torch.hekla.current_device() == rank % 2

    with pytest.raises(RuntimeError, match="cannot be recorded on a stream of"):
        downloaded.record(torch.hekla.current_stream(target))
    start, end = (torch.hekla.Event(enable_timing=True) for _ in range(2))
    start.record(torch.hekla.current_stream(source))
    end.record(torch.hekla.current_stream(target))
    torch.hekla.synchronize(source)
    torch.hekla.synchronize(target)
    with pytest.raises(ValueError, match="recorded on one device"):
        start.elapsed_time(end)


@on_every_rank
def test_gradients_cross_between_devices(rank):
    weights = [sample(4, 4) for _ in range(3)]

    def gradients(*devices):
        leaves = [each.detach().to(to).requires_grad_() for each, to in zip(weights, devices)]
        result = torch.ones(2, 4)
        for leaf in leaves:
            result = (result.to(leaf.device) @ leaf).tanh()
        found = torch.autograd.grad(result.sum(), leaves)
        assert [each.device for each in found] == [each.device for each in leaves]
        return [each.cpu() for each in found]

    source, target = devices_of(rank)
    torch.testing.assert_close(gradients(source, target, source), gradients(*["cpu"] * 3))
