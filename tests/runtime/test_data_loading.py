"""DataLoader's workers and pinned memory, and forks, after the device is in use."""

import multiprocessing

import pytest
import torch
from torch.utils.data import DataLoader, TensorDataset

from support.comparison import DEVICE

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")


@pytest.mark.parametrize("workers", [0, 2])
def test_pinned_batches_from_forked_workers_reach_the_device(workers):
    rows = torch.arange(24 * 1000.0).view(24, 1000)
    total = torch.zeros(4, 1000).to(DEVICE)
    loader = DataLoader(
        TensorDataset(rows),
        batch_size=4,
        num_workers=workers,
        pin_memory=True,
        multiprocessing_context="fork" if workers else None,
        timeout=120 if workers else 0,
    )
    for _ in range(2):  # the second epoch forks while the first one's work may still run
        for (batch,) in loader:
            assert batch.is_pinned()
            total += batch.to(DEVICE, non_blocking=True)
    assert torch.equal(total.cpu(), 2 * rows.view(6, 4, 1000).sum(0))


def report_from_child(inherited, messages):
    torch.manual_seed(1)
    uses = [
        lambda: torch.ones(1).to(DEVICE),
        lambda: torch.ones(1).pin_memory(),
        lambda: inherited[0].cpu(),
        lambda: inherited[0].mul_(inherited[0]),
        torch.hekla.synchronize,
    ]
    errors = []
    for use in uses:
        with pytest.raises(RuntimeError) as caught:
            use()
        errors.append(str(caught.value))
    inherited.clear()
    messages.put(errors)


def test_a_forked_child_is_told_to_use_spawn():
    context = multiprocessing.get_context("fork")
    inherited, messages = [torch.full((3,), 2.0).to(DEVICE)], context.Queue()
    child = context.Process(target=report_from_child, args=(inherited, messages), daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0
    assert [error for error in messages.get() if "'spawn'" not in error] == []
    assert (inherited[0] * inherited[0]).tolist() == [4, 4, 4]
