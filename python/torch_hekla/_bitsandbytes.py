"""Hekla's kernels for the operators of bitsandbytes.

Its own kernels for any device serve the rest, which touch no weights or run only once.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import bitsandbytes
import torch
from bitsandbytes.autograd._functions import MatMul4Bit

from torch_hekla._library import control

Tensor = torch.Tensor

# As in kernels/quantised/optimiser.glsl.
_RULES = {"adam": 0, "lamb": 0, "ademamix": 1, "momentum": 2, "lars": 2}
_RULES |= {"lion": 3, "rmsprop": 4, "adagrad": 5}


@functools.cache
def _code(quant_type: str, device: torch.device) -> Any:
    return bitsandbytes.functional.get_4bit_type(quant_type, device="cpu").to(device)


def _parts(packed: Tensor, code: Tensor, *scales: Tensor) -> list[Tensor]:
    return [packed.reshape(-1).view(torch.uint8), code, *scales]


def _gemm(
    input: Tensor,
    packed: Tensor,
    shape: Sequence[int],
    absmax: Tensor,
    block: int,
    quant_type: str,
    bias: Tensor | None = None,
    codes: Tensor | None = None,
    values: Any = None,
    offset: Any = None,
) -> Any:
    scales = [absmax] if codes is None else [codes, values, absmax, offset.float()]
    parts = _parts(packed, _code(quant_type, input.device), *scales)
    return control.codebook_linear(input, parts, block, *shape, bias, False)


def _gemv(
    input: Tensor, packed: Tensor, shape: Sequence[int], absmax: Tensor, code: Tensor, block: int
) -> Any:
    return control.codebook_linear(input, _parts(packed, code, absmax), block, *shape, None, False)


def _dequantize(
    packed: Tensor,
    absmax: Tensor,
    block: int,
    quant_type: str,
    shape: Sequence[int],
    dtype: torch.dtype,
) -> Any:
    parts = _parts(packed, _code(quant_type, packed.device), absmax)
    return control.codebook_expand(parts, block, shape, dtype)


def _int8_linear(input: Tensor, weight: Tensor) -> Tensor:
    product = torch._int_mm(input.flatten(0, -2) if input.dim() > 1 else input[None], weight.t())
    return product.view(*input.shape[:-1], weight.size(0))


def _step(
    name: str,
    gradient: Tensor,
    weight: Tensor,
    state1: Tensor,
    state2: Tensor | None,
    beta1: float,
    beta2: float,
    beta3: float,
    alpha: float,
    eps: float,
    step: int,
    rate: float,
    qmap1: Tensor,
    qmap2: Tensor | None,
    absmax1: Tensor,
    absmax2: Tensor | None,
    decay: float,
    gradient_scale: float,
    skip_zeros: bool = False,
) -> None:
    if name not in _RULES:
        raise ValueError(f"Hekla has the 8-bit optimisers {', '.join(_RULES)}, but not {name}.")
    if skip_zeros:
        raise NotImplementedError(
            "Hekla's 8-bit optimisers have no skip_zeros, as the CPU's have none."
        )
    states: list[Any] = [state1, absmax1, qmap1]
    if name == "ademamix":  # Its first state holds two averages.
        states = [state1[0], absmax1[0], qmap1, state2, absmax2, qmap2]
        states += [state1[1], absmax1[1], qmap1]
    elif _RULES[name] == _RULES["adam"]:
        states += [state2, absmax2, qmap2]
    numbers = [beta1, beta2, beta3, alpha, eps, rate, decay, gradient_scale]
    control.step_quantised(_RULES[name], weight, gradient.contiguous(), states, numbers, step)


def _with_out(kernel: Callable[..., Tensor]) -> Callable[..., None]:
    def write(*args: Any) -> None:
        args[-1].copy_(kernel(*args[:-1]))

    return write


def _keep_weights_packed_in_backward() -> None:
    expanding = MatMul4Bit.backward

    def backward(ctx: Any, gradient: Tensor) -> Any:
        if ctx.is_empty or not gradient.is_hekla or not ctx.needs_input_grad[0]:  # type: ignore[attr-defined]
            return expanding(ctx, gradient)
        state = ctx.state
        scales = [state.absmax]
        if state.nested:
            scales += [state.state2.code, state.state2.absmax, state.offset.float()]
        parts = _parts(ctx.tensors[1], state.code, *scales)
        for_input = control.codebook_linear(
            gradient, parts, state.blocksize, *state.shape, None, True
        )
        for_bias = gradient.sum(0, dtype=ctx.dtype_bias) if ctx.needs_input_grad[3] else None
        return for_input, None, None, for_bias, None

    MatMul4Bit.backward = staticmethod(backward)


def _fake_linear(
    input: Tensor, _parts: Any, _block: int, outputs: int, inputs: int, *rest: Any
) -> Tensor:
    return input.new_empty((*input.shape[:-1], inputs if rest[1] else outputs))


def install() -> None:
    kernels: dict[str, Callable[..., Any]] = {
        "gemv_4bit": _gemv,
        "dequantize_4bit": _dequantize,
        "int8_linear_matmul": _int8_linear,
    }
    kernels |= {f"{name}.out": _with_out(kernel) for name, kernel in kernels.items()}
    kernels |= {"gemm_4bit": _gemm, "optimizer_update_8bit_blockwise": _step}
    for name, kernel in kernels.items():
        # PyTorch takes a kernel for an operator that this version of the library does not define.
        torch.library.impl(f"bitsandbytes::{name}", "privateuseone", kernel)
    torch.library.register_fake("_hekla::codebook_linear", _fake_linear)
    _keep_weights_packed_in_backward()
