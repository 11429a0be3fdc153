"""Activations and elementwise losses, with their first and second derivatives."""

import math
from functools import partial

import pytest
import torch
import torch.nn.functional as F

from support.comparison import DEVICE, assert_matches_cpu, laid_out, sample

ACTIVATIONS = {
    "relu": F.relu,
    "relu6": F.relu6,
    "threshold": partial(F.threshold, threshold=0.5, value=-2),
    "leaky_relu": partial(F.leaky_relu, negative_slope=0.1),
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "logit": lambda x: torch.logit(x, 0.125),
    "silu": F.silu,
    "mish": F.mish,
    "gelu": F.gelu,
    "gelu_tanh": partial(F.gelu, approximate="tanh"),
    "softplus": partial(F.softplus, beta=2, threshold=9),
    "log_sigmoid": F.logsigmoid,
    "elu": partial(F.elu, alpha=1.5),
    "elu_in_place": lambda x: F.elu_(x.clone(), 1.5),
    "selu": F.selu,
    "celu": partial(F.celu, alpha=0.5),
    "hardtanh": F.hardtanh,
    "hardsigmoid": F.hardsigmoid,
    "hardswish": F.hardswish,
    "hardshrink": F.hardshrink,
    "softshrink": F.softshrink,
    "glu": F.glu,
}
LOSSES = {
    "mse": F.mse_loss,
    "l1": F.l1_loss,
    "smooth_l1": partial(F.smooth_l1_loss, beta=0.3),
    "smooth_l1_sharp": partial(F.smooth_l1_loss, beta=0),
    "huber": partial(F.huber_loss, delta=0.3),
    "binary_cross_entropy": F.binary_cross_entropy,
    "with_logits": F.binary_cross_entropy_with_logits,
    "kl_div": F.kl_div,
    "soft_margin": F.soft_margin_loss,
    "poisson": partial(F.poisson_nll_loss, full=True),
}
SHORT = [torch.float16, pytest.param(torch.bfloat16, marks=pytest.mark.slow)]


def with_corners(dtype=torch.float32):
    corners = torch.tensor([0, 0.5, 1, 3, 6, 9, 11, 14, 46, 90, 700, 3e4])
    return torch.cat([corners, -corners, 3 * sample(96)]).to(dtype).view(-1, 4)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_and_gradients_hold_at_corners_and_when_saturated(name):
    values = laid_out(with_corners(), "stepped").requires_grad_()
    assert_matches_cpu(ACTIVATIONS[name], values)
    assert_matches_cpu(ACTIVATIONS[name], laid_out(torch.full((3, 4), math.nan), "stepped"))


@pytest.mark.parametrize("dtype", SHORT, ids=str)
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_16_bit_activations_round_once(name, dtype):
    values = with_corners(dtype)
    actual = ACTIVATIONS[name](values.to(DEVICE)).cpu()
    torch.testing.assert_close(actual, ACTIVATIONS[name](values.double()).to(dtype))


def test_infinities_saturate():
    values = torch.tensor([math.inf, -math.inf])
    assert_matches_cpu(lambda x: (x.tanh(), x.sigmoid(), F.softplus(x), F.logsigmoid(x)), values)


@pytest.mark.parametrize("name", [name for name in ACTIVATIONS if name != "hardsigmoid"])
def test_second_derivatives_of_activations(name):
    def gradient(x):
        result = ACTIVATIONS[name](x)
        return torch.autograd.grad(result, x, result, create_graph=True)

    values = (2 * sample(20, 4, dtype=torch.float64)).requires_grad_()
    assert_matches_cpu(gradient, values, rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("layout", ["dense", "channels_last"])
def test_prelu_has_gradients_for_its_slopes(channels, layout):
    values = laid_out(sample(2, 3, 4, 5), layout).requires_grad_()
    assert_matches_cpu(F.prelu, values, sample(channels).requires_grad_())


def test_glu_splits_any_dimension():
    assert_matches_cpu(F.glu, sample(3, 6, 5).requires_grad_(), dim=1)
    assert_matches_cpu(lambda x, v: torch.func.jvp(F.glu, (x,), (v,)), sample(3, 6), sample(3, 6))


@pytest.mark.filterwarnings("ignore:reduction. 'mean' divides")
@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("name", LOSSES)
def test_losses_and_their_gradients(name, reduction):
    values = laid_out(torch.rand(6, 7), "reversed").requires_grad_()
    target = torch.rand(6, 7).requires_grad_(name != "soft_margin")
    assert_matches_cpu(LOSSES[name], values, target, reduction=reduction)


@pytest.mark.parametrize("name", ["mse", "smooth_l1", "huber", "binary_cross_entropy"])
def test_losses_pass_gradcheck_twice(name):
    values, target = (0.1 + 0.8 * torch.rand(2, 3, dtype=torch.float64)).to(DEVICE).unbind()
    loss = partial(LOSSES[name], target=target)
    assert torch.autograd.gradcheck(loss, values.requires_grad_())
    assert torch.autograd.gradgradcheck(loss, values)


def test_cross_entropy_takes_weights_and_sure_answers():
    values = torch.tensor([[0, 1, 0.3], [1, 0, 0.9]], requires_grad=True)
    target = torch.tensor([[0, 1, 0.5], [0, 1, 1]])
    assert_matches_cpu(F.binary_cross_entropy, values, target, torch.rand(3))
    logits = (200 * values.detach() - 100).requires_grad_()
    assert_matches_cpu(
        F.binary_cross_entropy_with_logits, logits, target, torch.rand(3), pos_weight=torch.rand(3)
    )


def test_cross_entropy_rejects_what_is_no_probability():
    values = torch.tensor([0.5, 1.5], device=DEVICE)
    with pytest.raises(RuntimeError, match="probability"):
        F.binary_cross_entropy(values, torch.ones_like(values)).item()
