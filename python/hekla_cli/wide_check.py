"""The conformance check of `hekla doctor --report`: each engine, and what drivers get wrong."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from hekla_cli.self_test import Checks

Job = Callable[[Tensor], Tensor]

FLOAT64, FLOAT32, LONG_SUM, FLOAT16, BFLOAT16 = 1e-12, 1e-5, 1e-4, 5e-3, 2e-2


def _gradient(job: Job) -> Job:
    def differentiate(x: Tensor) -> Tensor:
        leaf = x.detach().requires_grad_()
        result = job(leaf)
        cotangent = torch.arange(result.numel(), device=x.device).view(result.shape) % 7 - 3
        return torch.autograd.grad(result, leaf, cotangent.to(result.dtype))[0]

    return differentiate


def _images(x: Tensor) -> Tensor:
    return x.view(2, 8, 16, 16)


def _rows(x: Tensor) -> Tensor:
    """Indices with duplicates."""
    return torch.arange(64, device=x.device) * 5 % 24


def _convolution(x: Tensor) -> Tensor:
    return functional.conv2d(_images(x), x.flatten()[:576].view(8, 8, 3, 3), padding=1)


def _attention(x: Tensor) -> Tensor:
    heads = x.view(1, 2, 64, 32)
    return functional.scaled_dot_product_attention(heads, heads.flip(2), heads, is_causal=True)


def _special_values(x: Tensor) -> Tensor:
    quotients = x / x.relu() / x.gt(-1)
    return quotients.isnan() + 2 * quotients.isinf() + 4 * quotients.amax(0).isnan()


def _draws(x: Tensor) -> Tensor:
    """The numbers differ between devices, so this compares their spread."""
    generator = torch.Generator(x.device).manual_seed(0)
    return torch.randn(1 << 16, generator=generator, device=x.device).std()


def _optimiser_step(x: Tensor) -> Tensor:
    weights = [x.clone(), x[:7, :5].clone()]
    torch._foreach_addcmul_(weights, [x, x[:7, :5].contiguous()], weights, 0.5)
    return torch.cat([each.flatten() for each in weights])


CHECKS: Checks = {
    "float16 and bfloat16 rounding": (lambda x: torch.cat([x.half(), x.bfloat16()]), 0),
    "int8 arithmetic": (lambda x: (x * 16).to(torch.int8) * 3, 0),
    "int64 division": (lambda x: (x * 2**40).long() // 1_000_003, 0),
    "NaN and infinities": (_special_values, 0),
    "trigonometry": (lambda x: (x * 1024).sin(), FLOAT32),
    "exp, log and erf": (lambda x: x.exp().log1p().erf(), FLOAT32),
    "float64 maths": (lambda x: x.double().exp() / 3, FLOAT64),
    "complex arithmetic": (lambda x: torch.view_as_real(torch.complex(x, x.t()) ** 2), FLOAT32),
    "random numbers": (_draws, 2e-2),
    "lists of tensors": (_optimiser_step, FLOAT32),
    "long sum": (lambda x: x.abs().repeat(64, 1).sum(), LONG_SUM),
    "argmax": (lambda x: x.argmax(1), 0),
    "softmax gradient": (_gradient(lambda x: x.softmax(1)), FLOAT32),
    "layer norm gradient": (_gradient(lambda x: functional.layer_norm(x, [64])), LONG_SUM),
    "batch norm": (lambda x: functional.batch_norm(_images(x), None, None, training=True), FLOAT32),
    "cumsum": (lambda x: x.flatten().cumsum(0), LONG_SUM),
    "long sort": (lambda x: x.flatten().argsort(stable=True), 0),
    "gather": (lambda x: x[_rows(x)], 0),
    "scatter with atomics": (lambda x: x.index_add(0, _rows(x), x), FLOAT32),
    "max pool gradient": (_gradient(lambda x: functional.max_pool2d(_images(x), 3, 2)), 0),
    "bilinear resampling": (
        lambda x: functional.interpolate(_images(x), size=(23, 9), mode="bilinear"),
        FLOAT32,
    ),
    "Fourier transform": (lambda x: torch.view_as_real(torch.fft.rfft(x)), FLOAT32),
    "float64 matmul": (lambda x: x.double() @ x.double().t(), FLOAT64),
    "bfloat16 matmul": (lambda x: x.bfloat16() @ x.bfloat16(), BFLOAT16),
    "ragged float16 matmul": (lambda x: x.half()[:37, :53] @ x.half()[:53, 3:], FLOAT16),
    "matrix-vector product": (lambda x: x @ x[0], LONG_SUM),
    # cuDNN's switch allows TF32 by default.
    "convolution gradient": (_gradient(_convolution), 1e-3),
    "float16 3×3 convolution": (lambda x: _convolution(x.half()), FLOAT16),
    "float32 attention": (_attention, LONG_SUM),
    "float16 attention gradient": (_gradient(lambda x: _attention(x.half())), 2 * FLOAT16),
    "linear solve": (lambda x: torch.linalg.solve(x + 32 * torch.eye(64).to(x), x), LONG_SUM),
}
