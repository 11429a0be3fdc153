"""torch.optim, gradient clipping and GradScaler."""

import math

import pytest
import torch
from torch import optim

from support.comparison import DEVICE, assert_matches_cpu, laid_out, sample

SHAPES = [(), (3, 5), (2, 2500)]
FUSED = [
    (optim.SGD, {}),
    (optim.SGD, {"momentum": 0.9, "dampening": 0.1, "maximize": True}),
    (optim.SGD, {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
    (optim.Adam, {"betas": (0.0, 0.999)}),
    (optim.Adam, {"amsgrad": True, "weight_decay": 0.1, "betas": (0.9, 0.5)}),
    (optim.AdamW, {"weight_decay": 0.1, "maximize": True}),
    (optim.Adagrad, {"lr_decay": 0.1, "weight_decay": 0.1}),
]
OTHERS = [
    *("Adadelta", "Adafactor", "Adagrad", "Adam", "Adamax", "AdamW", "ASGD", "LBFGS", "NAdam"),
    *("RAdam", "RMSprop", "Rprop", "SGD"),
]


def train(make_optimiser, starts, steps=4):
    parameters = [each.clone().requires_grad_() for each in starts]
    optimiser = make_optimiser(parameters)

    def evaluate():
        optimiser.zero_grad()
        loss = sum((each - 5).square().sum() + each.sin().sum() for each in parameters)
        loss.backward()
        return loss

    for _ in range(steps):
        optimiser.step(evaluate)
    return [each.detach() for each in parameters]


def starts(dtype=torch.float32):
    return [sample(*shape, dtype=dtype) for shape in SHAPES]


@pytest.mark.parametrize("name", OTHERS)
def test_every_optimiser_follows_the_cpu(name):
    def make(parameters):
        options = {"max_iter": 2} if name == "LBFGS" else {}
        return getattr(optim, name)(parameters, lr=0.05, **options)

    # L-BFGS magnifies the rounding of float32 sums.
    dtype = torch.float64 if name == "LBFGS" else torch.float32
    assert_matches_cpu(lambda x: train(make, x), starts(dtype), rtol=1e-4, atol=1e-4)


def test_muon_follows_the_cpu():
    assert_matches_cpu(lambda x: train(optim.Muon, x), [sample(4, 6)], rtol=0, atol=1e-3)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize(("kind", "options"), FUSED)
def test_fused_steps_follow_the_plain_ones(kind, options, dtype):
    def run(values):
        fused = values[0].device.type == DEVICE
        return train(lambda each: kind(each, lr=0.05, fused=fused, **options), values)

    assert_matches_cpu(run, starts(dtype))


def test_a_fused_step_takes_mixed_dtypes_any_layout_and_a_rate_on_the_device():
    def run(weights, gradients):
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.grad = gradient
        rate = torch.tensor(0.1, device=weights[0].device)
        optim.AdamW(weights, rate, eps=1e-3, fused=rate.device.type == DEVICE).step()

    layouts = ["dense", "offset", "reversed", "stepped"]
    weights = [laid_out(sample(6, 7), each) for each in layouts] + [sample(9, dtype=torch.half)]
    gradients = [torch.rand(each.shape, dtype=each.dtype) + 1 for each in weights]
    assert_matches_cpu(run, weights, gradients, rtol=2e-3, atol=1e-3)


@pytest.mark.parametrize(("options", "most"), [({}, 10), ({"fused": True}, 2)])
def test_launches_do_not_grow_with_the_number_of_parameters(options, most):
    weights = [torch.ones(7, device=DEVICE) for _ in range(40)]
    for weight in weights:
        weight.grad = torch.ones_like(weight)
    optimiser = optim.AdamW(weights, **options)
    optimiser.step()
    with torch.hekla.profile_kernels() as kernels:
        optimiser.step()
    assert len(kernels) <= most


@pytest.mark.parametrize("order", [2, math.inf])
def test_gradient_clipping(order):
    def clip(gradients):
        weights = [torch.zeros_like(each) for each in gradients]
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.grad = gradient
        norm = torch.nn.utils.clip_grad_norm_(weights, 1.5, order)
        torch.nn.utils.clip_grad_value_(weights, 0.03)
        return norm

    assert_matches_cpu(clip, starts())


@pytest.mark.parametrize("fused", [False, True])
def test_the_scaler_skips_overflows_and_adapts_its_scale(fused):
    def run(start):
        weight = start.clone().requires_grad_()
        optimiser = optim.Adam([weight], 0.1, fused=fused)
        scaler = torch.amp.GradScaler(start.device.type, init_scale=64, growth_interval=2)
        history = []
        for factor in (1, math.inf, 1, 1, math.nan, 1):
            optimiser.zero_grad()
            scaler.scale((weight * weight * factor).sum()).backward()
            scaler.step(optimiser)
            scaler.update()
            history += [weight.detach().clone(), scaler.get_scale()]
        return history, weight.grad

    assert_matches_cpu(run, sample(5000))


@pytest.mark.parametrize("bad", [None, 0, 1, 2])
def test_unscaling_finds_an_overflow_in_any_tensor(bad):
    gradients = [sample(9000), sample(5, dtype=torch.half), laid_out(sample(3, 4), "stepped")]
    if bad is not None:
        gradients[bad][-1] = math.inf
    unscale = torch._amp_foreach_non_finite_check_and_unscale_
    assert_matches_cpu(unscale, gradients, torch.zeros(()), torch.tensor(0.25))
