"""Seeded convolutions for test_winograd.py."""

import random

import torch

from support.comparison import DEVICE, laid_out, mirrored
from torch_hekla._library import control


def check(seed):
    chooser = random.Random(seed)
    torch.manual_seed(seed)
    dtype = [torch.float32, torch.float16, torch.bfloat16][seed % 3]
    layers, depth_taps, depth_stride = chooser.choice([(0, 0, 0)] * 3 + [(4, 3, 1), (7, 2, 2)])
    batch, groups = chooser.choice([(1, 1), (3, 1), (2, 2)])
    inputs, outputs = (chooser.choice([96, 127, 130]) for _ in range(2))
    scale = 1 if layers else 2
    size = [layers] * bool(layers) + [scale * chooser.choice([22, 28, 35]) + n for n in (1, 0)]
    taps, stride = [depth_taps, 3, 3][-len(size) :], [depth_stride, 1, 1][-len(size) :]
    options = stride, [chooser.choice([0, 1, 1, 2])], [1], False, [0], groups
    image = torch.randn(batch, groups * inputs, *size).to(dtype)
    weight = (torch.randn(groups * outputs, inputs, *taps) / 32).to(dtype)
    operands = image, weight, torch.randn(groups * outputs).to(dtype)
    layouts = chooser.choice([["dense"] * 2, ["channels_last"] * 2, ["stepped", "offset"]])

    def outcome(leaves, cotangent=None):
        result = torch.convolution(*(each.requires_grad_() for each in leaves), *options)
        if cotangent is None:
            cotangent = torch.randn(result.shape).to(dtype)
        return cotangent, [result, *torch.autograd.grad(result, leaves, cotangent.to(result))]

    def placed():
        pairs = zip(operands, [*layouts, "stepped"], strict=True)
        return [mirrored(laid_out(each.detach(), layout), DEVICE) for each, layout in pairs]

    cotangent, expected = outcome([each.float().clone() for each in operands])
    with torch.hekla.profile_kernels() as kernels:
        _, actual = outcome(placed(), cotangent)
    for ours, theirs in zip(actual, expected, strict=True):
        bound = 6e-5 * theirs.detach().square().mean().sqrt().item()
        torch.testing.assert_close(
            ours.cpu().float(), theirs, rtol=torch.finfo(dtype).eps, atol=bound
        )

    # These must reach only the results whose taps read them.
    image.view(-1)[torch.randint(image.numel(), (9,))] = torch.tensor(
        [torch.inf, -torch.inf, torch.nan] * 3, dtype=dtype
    )
    expected = torch.convolution(*(each.double() for each in operands), *options)
    actual = torch.convolution(*placed(), *options).cpu().double()
    torch.testing.assert_close(
        actual, expected, rtol=torch.finfo(dtype).eps, atol=1e-4, equal_nan=True
    )
    return any("winograd" in each.kernel for each in kernels)


def check_epilogue():
    """An activation and a residual join the last transform, also where it repairs a tile."""
    for width in (64, 61):
        image, weight = torch.randn(1, 128, 64, width), torch.randn(128, 128, 3, 3) / 32
        image[0, 3, 5, 7] = torch.inf
        image, weight = image.to(DEVICE), weight.to(DEVICE)
        results = []
        for _ in range(5):
            control.finish_kernels(0)
            with torch.hekla.profile_kernels() as kernels:
                results.append(torch.conv2d(image, weight, padding=1).relu_() + image)
        assert "winograd" in kernels[-1].kernel
        torch.testing.assert_close(results[-1], results[0], rtol=0, atol=0, equal_nan=True)


def run(seeds):
    """A large GPU does some of them sooner without the transforms."""
    assert sum(map(check, seeds)) >= len(seeds) / 4
