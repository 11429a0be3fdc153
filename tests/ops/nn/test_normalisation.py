"""Batch, instance, group, layer, RMS and weight normalisation, with their gradients."""

import pytest
import torch
from torch.nn import functional

from support.comparison import (
    DEVICE,
    LAYOUTS,
    assert_matches_cpu,
    laid_out,
    mirrored,
    sample,
    to_host,
)

# Gradients of parameters are long sums, which the CPU adds up in another order.
CLOSE = {"rtol": 1e-4, "atol": 2e-4}


def learned(*shape, dtype=torch.float32, layout="dense"):
    return laid_out(sample(*shape, dtype=dtype), layout).requires_grad_()


def assert_batch_norm_matches(x, *, training=True, function=functional.batch_norm, **tolerance):
    channels, dtype = x.shape[1], torch.promote_types(x.dtype, torch.float32)
    running = sample(channels, dtype=dtype), sample(channels, dtype=dtype).abs() + 0.5
    affine = learned(channels, dtype=dtype), learned(channels, dtype=dtype)
    assert_matches_cpu(function, x, *running, *affine, training, 0.3, **(tolerance or CLOSE))


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(
    ("shape", "layout"),
    [
        ((3, 5, 4, 6), "channels_last"),
        ((8, 6, 7, 7), "dense"),
        ((2, 2, 32, 32, 32), "dense"),
        ((4, 8, 48, 48), "channels_last"),
        pytest.param((40, 64), "dense", marks=pytest.mark.slow),
        pytest.param((3, 4, 5), "stepped", marks=pytest.mark.slow),
    ],
)
def test_batch_norm(shape, layout, training):
    tolerance = {"rtol": 1e-3, "atol": 1e-3} if max(shape) > 30 else {}
    assert_batch_norm_matches(learned(*shape, layout=layout), training=training, **tolerance)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_batch_norm_of_16_bit_input_with_float32_parameters(dtype):
    assert_batch_norm_matches(learned(4, 8, 8, 8, dtype=dtype), rtol=0.02, atol=0.02)


def test_batch_norm_without_parameters_or_running_statistics():
    assert_matches_cpu(functional.batch_norm, learned(8, 3, 5), None, None, training=True, **CLOSE)


def test_batch_norm_survives_a_large_mean():
    x = sample(8, 6, 7, 7) + 1000
    result = functional.batch_norm(x.to(DEVICE), None, None, training=True)
    expected = functional.batch_norm(x.double(), None, None, training=True)
    torch.testing.assert_close(result.cpu(), expected.float(), **CLOSE)


def test_evaluation_takes_one_launch():
    module = torch.nn.BatchNorm2d(8).eval().to(DEVICE)
    x = sample(4, 8, 48, 48).to(DEVICE)
    with torch.hekla.profile_kernels() as kernels:
        module(x)
    assert len(kernels) == 1


@pytest.mark.parametrize("module", [torch.nn.BatchNorm2d(4), torch.nn.GroupNorm(2, 4)])
def test_channels_last_is_kept(module):
    x = laid_out(sample(2, 4, 3, 3), "channels_last")
    assert module.to(DEVICE)(x.to(DEVICE)).stride() == x.stride()


def test_steps_over_two_parts_of_a_batch_give_the_whole():
    x, weight, bias, gradient = learned(7, 3, 4), learned(3), learned(3), sample(7, 3, 4)
    running = [torch.zeros(3), torch.ones(3)]
    moved = [each.to(DEVICE) for each in running]
    whole = functional.batch_norm(x, *running, weight, bias, training=True)
    expected = [whole, *torch.autograd.grad(whole, (x, weight, bias), gradient), *running]

    x, weight, bias, gradient = (each.detach().to(DEVICE) for each in (x, weight, bias, gradient))
    parts = list(zip(gradient.split(5), x.split(5), strict=True))
    counts = torch.tensor([20, 8], dtype=torch.int32, device=DEVICE)
    local = zip(*(torch.batch_norm_stats(part, 1e-5) for _, part in parts), strict=True)
    saved = torch.batch_norm_gather_stats_with_counts(
        x, *map(torch.stack, local), *moved, 0.1, 1e-5, counts
    )
    sums = [torch.batch_norm_backward_reduce(*each, *saved, weight, *[True] * 3) for each in parts]
    total, moment, *affine = map(torch.add, *sums)
    results = [
        torch.batch_norm_elemt(x, weight, bias, *saved, 1e-5),
        torch.batch_norm_backward_elemt(gradient, x, *saved, weight, total, moment, counts),
    ]
    torch.testing.assert_close(to_host([*results, *affine, *moved]), expected, **CLOSE)


def test_instance_norm():
    assert_batch_norm_matches(learned(3, 4, 5, 6), function=functional.instance_norm)


@pytest.mark.parametrize(
    ("shape", "layout"),
    [
        ((3, 6), "dense"),
        ((2, 6, 3, 5), "channels_last"),
        ((2, 6, 16, 16), "dense"),
        ((2, 12, 64, 48), "channels_last"),
        pytest.param((1, 6, 32, 32, 32), "dense", marks=pytest.mark.slow),
    ],
)
def test_group_norm(shape, layout):
    x, affine = learned(*shape, layout=layout), (learned(shape[1]), learned(shape[1]))
    assert_matches_cpu(functional.group_norm, x, 2, *affine, rtol=1e-3, atol=1e-3)


def test_group_norm_without_parameters():
    assert_matches_cpu(functional.group_norm, learned(2, 6, 5), 3, **CLOSE)


@pytest.mark.parametrize(
    ("shape", "normalised"), [((2, 3, 4, 5), 2), ((40, 768), 1), ((1, 40_000), 1), ((7,), 1)]
)
def test_layer_norm(shape, normalised):
    tail = shape[-normalised:]
    affine = learned(*tail), learned(*tail)
    assert_matches_cpu(functional.layer_norm, learned(*shape), tail, *affine, **CLOSE)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layer_norm_without_parameters_in_any_layout(layout):
    assert_matches_cpu(functional.layer_norm, learned(3, 4, 9, layout=layout), [9], **CLOSE)


@pytest.mark.parametrize("parameter_dtype", [torch.float16, torch.float32], ids=str)
def test_layer_norm_of_16_bit_input(parameter_dtype):
    x, affine = sample(16, 256, dtype=torch.half), sample(2, 256, dtype=parameter_dtype)
    assert_matches_cpu(functional.layer_norm, x, [256], *affine, rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
def test_rms_norm(dtype):
    tolerance = CLOSE if dtype == torch.float32 else {"rtol": 0.01, "atol": 0.01}
    x = (sample(5, 32, dtype=dtype) / 50).requires_grad_()
    assert_matches_cpu(functional.rms_norm, x, [32], learned(32, dtype=dtype), **tolerance)


@pytest.mark.parametrize(("dim", "shape"), [(0, (4, 1, 1)), (2, (1, 1, 5))])
def test_weight_norm(dim, shape):
    assert_matches_cpu(torch._weight_norm, learned(4, 3, 5), learned(*shape), dim, **CLOSE)


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex64], ids=str)
def test_renorm(dtype):
    assert_matches_cpu(torch.renorm, torch.randn(6, 5, dtype=dtype), 2, 0, 2.0)


NORMALISATIONS = {
    "batch": lambda x, w, b: functional.batch_norm(x, None, None, w, b, training=True),
    "group": lambda x, w, b: functional.group_norm(x, 2, w, b),
    "layer": lambda x, w, b: functional.layer_norm(x, [4], w, b),
    "rms": lambda x, w, b: functional.rms_norm(x, [4], w) + b,
    "softmax": lambda x, w, b: (x * w).softmax(1) + (x + b).log_softmax(2),
}


@pytest.mark.parametrize("function", NORMALISATIONS.values(), ids=NORMALISATIONS)
def test_empty_batches(function):
    assert_matches_cpu(function, learned(0, 4, 4), learned(4), learned(4))


@pytest.mark.slow
@pytest.mark.parametrize("function", NORMALISATIONS.values(), ids=NORMALISATIONS)
def test_first_and_second_derivatives_in_float64(function):
    shapes = [(2, 4, 4), (4,), (4,)]
    inputs = [mirrored(learned(*shape, dtype=torch.float64), DEVICE) for shape in shapes]
    assert torch.autograd.gradcheck(function, inputs)
    assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, w: functional.layer_norm(x, [4], w.double()), "scalar type"),
        (lambda x, w: functional.layer_norm(x, [3]), "normalized_shape"),
        (lambda x, w: torch.native_batch_norm(x, w[:2], w, w, w, True, 0.1, 1e-5), "size"),
        (lambda x, w: torch.native_batch_norm(x, w, w, None, None, False, 0.1, 1e-5), "running"),
    ],
)
def test_bad_arguments_raise(call, message):
    with pytest.raises(RuntimeError, match=message):
        call(torch.ones(2, 4, device=DEVICE), torch.ones(4, device=DEVICE))
