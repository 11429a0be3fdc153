"""The operators that are taken apart differently on Hekla."""

from collections.abc import Callable
from typing import Any

import torch
from torch._inductor import decomposition, inductor_prims, lowering
from torch.fx.experimental.symbolic_shapes import statically_known_true

from torch_hekla.compiler.patching import is_hekla

aten = torch.ops.aten
Tensor = torch.Tensor

EAGER_OPERATORS = (
    # Generated kernels have no such operation.
    *(aten.nextafter, aten.frexp, aten.ldexp, aten.polygamma, aten.special_polygamma),
    # Inductor's own are wrong with `ceil_mode`, and for integers.
    *(aten.avg_pool2d_backward, aten.avg_pool3d_backward, aten.geometric),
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


def _checked_one_hot(classes: Tensor, num_classes: int = -1) -> Any:
    """PyTorch 2.11 traces a class out of range as a row of zeros."""
    if num_classes != -1:
        assertion = aten._assert_async.msg
        assertion((classes >= 0).all(), "one_hot: a class must be non-negative.")
        assertion(
            (classes < num_classes).all(), "one_hot: a class must be smaller than num_classes."
        )
    return aten.one_hot.default.decompose(classes, num_classes)


def _spaced(general: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """For integers, the eager operator truncates the ends before it steps between them."""
    dtype = options.get("dtype") or torch.get_default_dtype()
    return general(*args, **options) if dtype.is_floating_point else NotImplemented


def _register(op: Any, own: Callable[..., Any]) -> None:
    random = decomposition.extra_random_decomps
    table = random if op in random else decomposition.decompositions
    general = table[op]

    def choose(*args: Any, **kwargs: Any) -> Any:
        is_ours = any(isinstance(each, Tensor) and is_hekla(each.device) for each in args)
        is_ours = is_ours or is_hekla(kwargs.get("device"))
        return own(general, *args, **kwargs) if is_ours else general(*args, **kwargs)

    table[op] = choose


def install() -> None:
    _register(aten._native_batch_norm_legit_no_training.default, _batch_norm_for_inference)
    _register(aten.native_group_norm.default, _group_norm)
    for op in {*decomposition.decompositions, *decomposition.extra_random_decomps}:
        # Inductor adds complex tensors as views of reals, which many layouts do not allow.
        if getattr(op, "overloadpacket", None) in (*EAGER_OPERATORS, aten.add):
            _register(op, lambda *_, **__: NotImplemented)
        elif getattr(op, "overloadpacket", None) in (aten.linspace, aten.logspace):
            _register(op, _spaced)
            lowering.make_fallback(op, warn=False, override_decomp=True)
    one_hot, keys = aten.one_hot.default, torch._C.DispatchKey
    if keys.CompositeImplicitAutograd not in one_hot.py_kernels:
        one_hot.py_impl(keys.AutogradPrivateUse1)(_checked_one_hot)
    decomposition.fast_random_decomps.cache_clear()
