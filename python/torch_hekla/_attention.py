"""Opens the forms of attention that PyTorch's Python code grants to other devices by name."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.nn.attention import SDPBackend

from torch_hekla.device import get_rng_state, set_rng_state

aten = torch.ops.aten
MOST_FEATURES = 256


def _suits_flash(query: torch.Tensor, value: torch.Tensor) -> bool:
    return query.dtype != torch.float64 and max(query.size(-1), value.size(-1)) <= MOST_FEATURES


def into_flex_attention() -> None:
    from torch._higher_order_ops.flex_attention import flex_attention_autograd, sdpa_dense
    from torch.nn.attention import flex_attention

    @torch.ops.higher_order.flex_attention.py_impl(torch._C.DispatchKey.AutogradPrivateUse1)
    def attend(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, *others: Any) -> Any:
        """What the flash kernels do not take is written out, and differentiated step by step."""
        function = flex_attention_autograd if _suits_flash(query, value) else sdpa_dense
        return function(query, key, value, *others)

    validate = flex_attention._validate_device

    def validate_device(query: torch.Tensor, *others: Any) -> None:
        if query.device.type != "hekla":
            validate(query, *others)

    flex_attention._validate_device = validate_device  # type: ignore[assignment]


def into_jagged_tensors() -> None:
    from torch.nested._internal import sdpa

    select: Any = sdpa._select_sdp_backend

    def select_backend(query: Any, key: Any, value: Any, *others: Any) -> Any:
        if query.device.type == "hekla":
            backends = torch.backends.cuda
            is_allowed = backends.flash_sdp_enabled() or backends.mem_efficient_sdp_enabled()
            if is_allowed and _suits_flash(query, value) and query.dim() == 4:
                return SDPBackend.EFFICIENT_ATTENTION
        return select(query, key, value, *others)

    sdpa._select_sdp_backend = select_backend


def _batched(op: Any, dropout_place: int, mask_place: int) -> Callable[..., Any]:
    """The kernels take any number of leading dimensions, so vmap's becomes the first."""

    def rule(info: Any, dims: Sequence[int | None], *args: Any, **kwargs: Any) -> Any:
        given = [
            (arg.expand(info.batch_size, *arg.shape) if dim is None else arg.movedim(dim, 0))
            if isinstance(arg, torch.Tensor)
            else arg
            for arg, dim in zip(args, dims)
        ]
        if any(args[dropout_place : dropout_place + 1]):
            results = _one_by_one(op, info, given, kwargs)
        else:
            while (
                mask_place < len(given) and getattr(given[mask_place], "ndim", 99) < given[0].ndim
            ):
                given[mask_place] = given[mask_place].unsqueeze(1)
            results = op(*given, **kwargs)
        # Without dropout there is one seed.
        return results, tuple(0 if getattr(each, "ndim", 0) else None for each in results)

    return rule


def _one_by_one(op: Any, info: Any, given: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Each sample's dropout then follows from a seed of its own, in both passes."""
    draws = op is aten._scaled_dot_product_fused_attention_overrideable.default
    if draws and info.randomness == "error":
        raise RuntimeError(
            "vmap: called random operation while in randomness error mode. Give vmap "
            "randomness='different' or 'same' for attention with dropout."
        )
    device = given[0].device
    state, samples = get_rng_state(device), []
    for number in range(info.batch_size):
        if draws and info.randomness == "same":
            set_rng_state(state, device)
        args = (arg[number] if isinstance(arg, torch.Tensor) else arg for arg in given)
        samples.append(op(*args, **kwargs))
    return tuple(
        torch.stack(each) if isinstance(each[0], torch.Tensor) else each[0]
        for each in zip(*samples)
    )


def install() -> None:
    for op, dropout_place, mask_place in (
        (aten._scaled_dot_product_fused_attention_overrideable.default, 4, 3),
        (aten._scaled_dot_product_fused_attention_overrideable_backward.default, 12, 4),
    ):
        if not op.has_kernel_for_dispatch_key(torch._C.DispatchKey.FuncTorchBatched):
            torch.library.register_vmap(op, _batched(op, dropout_place, mask_place))
