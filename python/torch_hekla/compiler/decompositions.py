"""The operators that are taken apart differently on Hekla."""

from collections.abc import Callable
from typing import Any

import torch
from torch._inductor import decomposition, inductor_prims
from torch.fx.experimental.symbolic_shapes import statically_known_true

aten = torch.ops.aten
Tensor = torch.Tensor

EAGER_OPERATORS = (
    # Generated kernels have no such operation.
    *(aten.nextafter, aten.frexp, aten.ldexp, aten.polygamma, aten.special_polygamma),
    # Their eager kernels share loads between windows, and are several times as fast.
    *(aten.max_pool2d, aten.max_pool2d_with_indices, aten.max_pool2d_with_indices_backward),
    *(aten.max_pool3d, aten.max_pool3d_with_indices, aten.max_pool3d_with_indices_backward),
)

# From here on, a launch that prepares a scale and a shift for each channel costs less than a root
# and two more loads for each element.
FEWEST_TABULATED_ELEMENTS = 2**24


def _stored(table: Tensor) -> Tensor:
    """Keeps the table from being computed again wherever it is read."""
    table = table.contiguous()
    return inductor_prims.force_stride_order(table, table.stride())


def _normalised(
    input: Tensor, mean: Tensor, inverse: Tensor, weight: Tensor | None, bias: Tensor | None
) -> Tensor:
    """The statistics' last dimension is the input's second."""
    scale = inverse if weight is None else inverse * weight
    shift = -mean * scale if bias is None else bias - mean * scale
    spread = (..., *[None] * (input.dim() - 2))
    return (input * _stored(scale)[spread] + _stored(shift)[spread]).to(input.dtype)


def _batch_norm_for_inference(general: Callable[..., Any], input: Tensor, *args: Any) -> Any:
    weight, bias, mean, variance, _, epsilon = args
    output, *saved = general(input, *args)
    count: Any = input.numel()
    if (count if isinstance(count, int) else count.node.hint or 0) >= FEWEST_TABULATED_ELEMENTS:
        wide = torch.promote_types(input.dtype, torch.float32)
        inverse = torch.rsqrt(variance.to(wide) + epsilon)
        output = _normalised(input, mean.to(wide), inverse, weight, bias)
    return output, *saved


def _group_norm(general: Callable[..., Any], input: Tensor, *args: Any) -> Any:
    """By way of each channel's moments, which can be taken at full speed in either layout."""
    weight, bias, batch, channels, pixels, groups, epsilon = args
    if input.dim() < 4 or statically_known_true(batch * channels * pixels < 2**12):
        return general(input, *args)
    wide = input.to(torch.promote_types(input.dtype, torch.float32))
    moments = torch.var_mean(wide, tuple(range(2, input.dim())), correction=0)
    variances, means = (each.reshape(batch, groups, channels // groups) for each in moments)
    between, mean = torch.var_mean(means, 2, correction=0, keepdim=True)
    inverse = torch.rsqrt(variances.mean(2, keepdim=True) + between + epsilon)
    by_channel = (each.expand_as(means).reshape(batch, channels) for each in (mean, inverse))
    output = _normalised(input, *by_channel, weight, bias)  # type: ignore[call-arg]
    return output, mean.squeeze(2).to(input.dtype), inverse.squeeze(2).to(input.dtype)


def _register(op: Any, own: Callable[..., Any]) -> None:
    general = decomposition.decompositions[op]

    def choose(input: Tensor, *args: Any, **kwargs: Any) -> Any:
        if kwargs or not isinstance(input, Tensor) or input.device.type != "hekla":
            return general(input, *args, **kwargs)
        return own(general, input, *args)

    decomposition.decompositions[op] = choose


def install() -> None:
    _register(aten._native_batch_norm_legit_no_training.default, _batch_norm_for_inference)
    _register(aten.native_group_norm.default, _group_norm)
    for op in [*decomposition.decompositions]:
        if getattr(op, "overloadpacket", None) in EAGER_OPERATORS:
            _register(op, lambda *_: NotImplemented)
    decomposition.fast_random_decomps.cache_clear()
