"""The negative log-likelihood loss and cross-entropy."""

import pytest
import torch
from torch.nn import functional

from support.comparison import DEVICE, FLOATS, assert_matches_cpu, laid_out, sample

REDUCTIONS = ["none", "mean", "sum"]


def problem(*shape, dtype=torch.float32):
    """Scores, with classes along dimension 1 unless there is only one sample, and targets."""
    classes, samples = (shape[0], ()) if len(shape) == 1 else (shape[1], shape[:1] + shape[2:])
    return sample(*shape, dtype=dtype).requires_grad_(), torch.randint(classes, samples)


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("shape", [(5,), (9, 5), (3, 5, 4, 2), (2, 5, 3, 2, 4), (0, 5)])
def test_weights_and_ignored_classes(shape, reduction):
    assert_matches_cpu(
        functional.nll_loss, *problem(*shape), torch.rand(5), ignore_index=2, reduction=reduction
    )


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_cross_entropy_of_each_dtype(dtype):
    tolerance = {"rtol": 0.02, "atol": 0.002} if dtype.itemsize == 2 else {}
    assert_matches_cpu(functional.cross_entropy, *problem(12, 7, dtype=dtype), **tolerance)


def test_strided_operands():
    scores, targets = problem(6, 5)
    scores = laid_out(scores.detach(), "reversed").requires_grad_()
    weights = laid_out(torch.rand(5), "stepped")
    assert_matches_cpu(functional.nll_loss, scores, laid_out(targets, "stepped"), weights)


def test_ignoring_every_sample():
    assert_matches_cpu(functional.nll_loss, problem(4, 3)[0], torch.full((4,), -100))


@pytest.mark.parametrize("shape", [(4, 3), (2, 3, 2, 2)])
@pytest.mark.parametrize("bad", [3, -1, 2**32])
def test_class_out_of_range_raises(shape, bad):
    scores, targets = (each.to(DEVICE) for each in problem(*shape))
    with pytest.raises(torch.AcceleratorError, match=f"Target {bad} is out of bounds"):
        functional.nll_loss(scores, torch.full_like(targets, bad)).item()
    assert functional.nll_loss(scores, targets).cpu().isfinite()
