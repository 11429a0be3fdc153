"""Linear layers on GGUF's packed weights."""

from typing import Any

import torch

from torch_hekla._library import control

Tensor = torch.Tensor

# For each format, the weights and the bytes of a block.
_BLOCKS: dict[str, list[int]] = control.gguf_formats()
GGUF_FORMATS = tuple(_BLOCKS)


def gguf_linear(input: Tensor, blocks: Tensor, format: str, bias: Tensor | None = None) -> Tensor:
    """`F.linear` with weights that stay packed. `blocks` has a row of bytes for each output."""
    result: Tensor = control.gguf_linear(input, blocks, format, bias, False)
    return result


def _fake(input: Tensor, blocks: Tensor, format: str, _bias: Any, is_gradient: bool) -> Tensor:
    weights, size = _BLOCKS[format]
    features = blocks.size(1) // size * weights if is_gradient else blocks.size(0)
    return input.new_empty((*input.shape[:-1], features))


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    _, blocks, ctx.format, _, ctx.is_gradient = inputs
    ctx.save_for_backward(blocks)


def _backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    for_input = for_bias = None
    if ctx.needs_input_grad[0]:
        for_input = control.gguf_linear(
            gradient, *ctx.saved_tensors, ctx.format, None, not ctx.is_gradient
        )
    if ctx.needs_input_grad[3]:
        for_bias = gradient.reshape(-1, gradient.size(-1)).sum(0)
    return for_input, None, None, for_bias, None


torch.library.register_fake("_hekla::gguf_linear", _fake)
torch.library.register_autograd("_hekla::gguf_linear", _backward, setup_context=_save)
