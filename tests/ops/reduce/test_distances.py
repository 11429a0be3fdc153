"""cdist and pdist."""

import pytest
import torch
import torch.nn.functional as F

from support.comparison import DEVICE, assert_matches_cpu, laid_out, sample

ORDERS = [0, 0.5, 1, 2, 3, float("inf")]


def cdist(left, right, order):
    return torch.cdist(left, right, order, compute_mode="donot_use_mm_for_euclid_dist")


@pytest.mark.parametrize("order", ORDERS)
def test_cdist_broadcasts_batches(order):
    left, right = sample(2, 1, 5, 7), laid_out(sample(3, 4, 7), "stepped")
    assert_matches_cpu(cdist, left.requires_grad_(), right.requires_grad_(), order)


@pytest.mark.parametrize("order", [0.5, 2])
def test_equal_rows_have_a_zero_gradient(order):
    rows = sample(3, 4)[[0, 1, 0, 2]]
    assert_matches_cpu(F.pdist, rows.requires_grad_(), order)


def test_long_rows():
    left, right = sample(3, 5000, dtype=torch.float64), sample(2, 5000, dtype=torch.float64)
    assert_matches_cpu(cdist, left.requires_grad_(), right, 1)


def test_the_differences_are_not_stored(memory_headroom):
    rows = sample(256, 256)
    on_device = rows.to(DEVICE)
    memory_headroom(32 << 20)
    torch.testing.assert_close(cdist(on_device, on_device, 1).cpu(), cdist(rows, rows, 1))


def test_bad_arguments_raise():
    rows = sample(3, 4).to(DEVICE)
    with pytest.raises(RuntimeError, match="non-negative"):
        cdist(rows, rows, -1)
    with pytest.raises(RuntimeError, match="floating-point"):
        cdist(rows.long(), rows.long(), 1)


def test_the_arithmetic_of_all_pairs_is_declared():
    points = torch.ones(64, 512, device=DEVICE)
    with torch.hekla.profile_kernels() as kernels:
        torch.cdist(points, points, p=1)
    assert sum(kernel.operations for kernel in kernels) >= 2 * 64 * 64 * 512
