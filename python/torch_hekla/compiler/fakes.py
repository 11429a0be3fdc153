"""Fake kernels, where PyTorch's assume another device's results, or are mistaken."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch._prims_common import (
    corresponding_complex_dtype,
    corresponding_real_dtype,
    suggest_memory_format,
)
from torch._subclasses.fake_impls import op_implementations_dict

from torch_hekla._library import control

aten = torch.ops.aten
Tensor = torch.Tensor

ATTENTION = (
    aten._scaled_dot_product_fused_attention_overrideable.default,
    aten._scaled_dot_product_fused_attention_overrideable_backward.default,
)


def _in_format(result: Tensor | None, *models: Tensor) -> Any:
    if result is None:
        return None
    formats = map(suggest_memory_format, models)
    return control.new_convolution_result.default.decompose(result, result.shape, *formats)


def _convolution(result: Tensor, input: Tensor, weight: Tensor, *_: Any) -> Any:
    return _in_format(result, input, weight)


def _convolution_backward(
    results: Sequence[Tensor], _gradient: Tensor, input: Tensor, weight: Tensor, *_: Any
) -> tuple[Tensor | None, ...]:
    return _in_format(results[0], input, weight), _in_format(results[1], weight, weight), results[2]


def _like(model: Tensor, features: int) -> Any:
    return control.new_attention_result.default.decompose(model, features)


def _attention(query: Tensor, key: Tensor, value: Tensor, *_: Any, **__: Any) -> tuple[Any, ...]:
    sums = query.new_empty(query.shape[:-1], dtype=torch.promote_types(query.dtype, torch.float32))
    seeds = [query.new_empty((), dtype=torch.int64) for _ in range(2)]
    output = _like(query, value.size(-1))
    return output, sums, None, None, query.size(-2), key.size(-2), *seeds, None


def _attention_backward(_gradient: Tensor, *args: Any, **_: Any) -> tuple[Any, ...]:
    return *(_like(each, each.size(-1)) for each in args[:3]), None


def _transformed(input: Tensor, dims: Sequence[int], length: int, dtype: torch.dtype) -> Tensor:
    sizes = [*input.shape]
    sizes[dims[-1]] = length
    return input.new_empty(sizes, dtype=dtype)


def _complex_fft(input: Tensor, dims: Sequence[int], *_: Any) -> Tensor:
    return input.new_empty(input.shape) if dims else torch.empty_like(input)


def _real_fft(input: Tensor, dims: Sequence[int], _scaling: int, is_onesided: bool) -> Tensor:
    length = input.size(dims[-1])
    kept = length // 2 + 1 if is_onesided else length
    return _transformed(input, dims, kept, corresponding_complex_dtype(input.dtype))


def _inverse_real_fft(input: Tensor, dims: Sequence[int], _scaling: int, length: int) -> Tensor:
    return _transformed(input, dims, length, corresponding_real_dtype(input.dtype))


def _embedding_bag(results: Sequence[Tensor], *_: Any, **__: Any) -> tuple[Tensor, ...]:
    pooled, owners, _sizes, winners = results
    sizes = owners.new_empty(pooled.size(0))
    return pooled, owners, sizes, winners if winners.dim() == 2 else torch.empty_like(sizes)


def _unique_consecutive(results: Sequence[Tensor], input: Tensor, *args: Any) -> Any:
    """PyTorch's own repeats the input's dimensions for `dim=-1`."""
    values, inverse, counts = results
    if args[2:] != (-1,) or input.dim() == 0:
        return results
    values = values.new_empty(values.shape[: input.dim()])
    return values, inverse, counts.new_empty(values.size(-1)) if args[1] else counts


def _distances_backward(_gradient: Tensor, left: Tensor, right: Tensor, *_: Any) -> Tensor:
    """PyTorch's own does not broadcast an empty batch."""
    batch = torch.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    return left.new_empty((*batch, *left.shape[-2:]))


def _extreme(input: Tensor, dim: int | None = None, *_: Any, **__: Any) -> Any:
    """PyTorch's own does not check a size that depends on the data."""
    count = input.numel() if dim is None or input.dim() == 0 else input.size(dim)
    if not isinstance(count, int):
        torch._check(count > 0, lambda: "An empty tensor has no maximum or minimum.")
    return NotImplemented


def _register(op: Any, fake: Callable[..., Any], is_correction: bool) -> None:
    """A correction is also given the results of PyTorch's own fake kernel."""
    general = op_implementations_dict.get(op, lambda *_, **__: NotImplemented)

    def choose(mode: Any, func: Any, *args: Any, **kwargs: Any) -> Any:
        if not args or args[0].device.type != "hekla":
            return general(mode, func, *args, **kwargs)
        own = partial(fake, general(mode, func, *args, **kwargs)) if is_correction else fake
        with mode:
            return own(*args, **kwargs)

    op_implementations_dict[op] = choose


def install() -> None:
    _register(aten.convolution.default, _convolution, True)
    _register(aten.convolution_backward.default, _convolution_backward, True)
    _register(aten._embedding_bag.default, _embedding_bag, True)
    _register(aten.unique_consecutive.default, _unique_consecutive, True)
    for op in (aten.max.default, aten.max.dim, aten.min.default, aten.min.dim):
        _register(op, _extreme, False)
    _register(aten._cdist_backward.default, _distances_backward, False)
    _register(aten._fft_c2c.default, _complex_fft, False)
    _register(aten._fft_r2c.default, _real_fft, False)
    _register(aten._fft_c2r.default, _inverse_real_fft, False)
    _register(ATTENTION[0], _attention, False)
    _register(ATTENTION[1], _attention_backward, False)
