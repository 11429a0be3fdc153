"""The connectionist temporal classification loss."""

import pytest
import torch
import torch.nn.functional as F

from support.comparison import DEVICE, assert_matches_cpu, laid_out, sample


def scores(*shape):
    return laid_out(sample(*shape, dtype=torch.float64).log_softmax(-1), "stepped").requires_grad_()


def losses(*arguments, **options):
    return F.ctc_loss(*arguments, reduction="none", **options)


@pytest.mark.parametrize("blank", [0, 3])
def test_padding_repeats_and_empty_targets(blank):
    targets = torch.tensor([[1, 1, 2, 2], [2, -1, -1, -1], [9, 9, 9, 9], [1, 2, 1, 77]])
    assert_matches_cpu(losses, scores(9, 4, 4), targets, [9, 4, 3, 3], [4, 1, 0, 3], blank=blank)


def test_joined_targets_and_tensors_of_lengths():
    targets = torch.tensor([1, 2, 2, 3, 1], dtype=torch.int32)
    lengths = torch.tensor([6, 5, 6]), torch.tensor([3, 2, 0])
    assert_matches_cpu(losses, scores(6, 3, 4), targets, *lengths)


def test_more_states_than_threads():
    targets = torch.randint(1, 5, (2, 150))
    assert_matches_cpu(losses, scores(220, 2, 5), targets, [220, 200], [150, 131])


@pytest.mark.parametrize("zero_infinity", [False, True])
def test_a_target_that_cannot_fit(zero_infinity):
    arguments = scores(4, 2, 3), torch.tensor([[1, 1, 1], [1, 2, 1]]), [4, 4], [3, 3]
    assert_matches_cpu(losses, *arguments, zero_infinity=zero_infinity)


def test_no_frames():
    arguments = scores(4, 2, 3).detach(), torch.tensor([[1], [1]]), [0, 0], [0, 1]
    assert_matches_cpu(losses, *arguments)


def test_bad_arguments_raise():
    given = scores(4, 1, 3).to(DEVICE)
    with pytest.raises(RuntimeError, match="at most 4"):
        losses(given, torch.tensor([[1]]), [5], [1])
    with pytest.raises(RuntimeError, match="at most 1"):
        losses(given, torch.tensor([[1]]), [4], [2])
    with pytest.raises(torch.AcceleratorError, match="out of bounds"):
        losses(given, torch.tensor([[3]]), [4], [1]).cpu()
