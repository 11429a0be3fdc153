"""Mixed precision under a posed name. `torch.autocast` keeps its state through these functions."""

from typing import Any

import torch

from torch_hekla.launcher.names import posed, translate, translating
from torch_hekla.launcher.patching import Function, wrap


def _defaulting_to_cuda(arguments_without_device: int) -> Any:
    """The older forms of these functions take no device and mean CUDA."""

    def decorate(function: Function) -> Function:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if len(args) + len(kwargs) == arguments_without_device and "cuda" in posed:
                return function("hekla", *args, **kwargs)
            return function(*args, **kwargs)

        return translating("device_type", 0)(wrapper)

    return decorate


def _translating_scaler(initialize: Function) -> Function:
    def wrapper(scaler: torch.amp.GradScaler, *args: Any, **kwargs: Any) -> None:
        initialize(scaler, *args, **kwargs)
        scaler._device = translate(scaler._device)

    return wrapper


def install() -> None:
    wrap(torch, "is_autocast_enabled", _defaulting_to_cuda(0))
    wrap(torch, "set_autocast_enabled", _defaulting_to_cuda(1))
    wrap(torch, "get_autocast_dtype", translating("device_type", 0))
    wrap(torch, "set_autocast_dtype", translating("device_type", 0))
    wrap(torch.amp.autocast_mode, "_cast", translating("device_type", 1))  # for custom_fwd
    wrap(torch.amp.GradScaler, "__init__", _translating_scaler)
