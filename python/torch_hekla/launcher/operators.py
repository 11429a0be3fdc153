"""Runs the kernels that a program registers in Python for "cuda" or "mps"."""

import sys
from typing import Any

import torch
from torch._C import DispatchKey, DispatchKeySet

from torch_hekla._library import control
from torch_hekla.launcher.callers import program_module
from torch_hekla.launcher.names import posed, translating
from torch_hekla.launcher.patching import Function, wrap

_AUTOCAST = DispatchKeySet(DispatchKey.AutocastPrivateUse1)  # type: ignore[attr-defined]


def _outside_autocast(kernel: Function) -> Function:
    """The kernel turns off CUDA's autocast before it calls its operator again."""

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with torch._C._ExcludeDispatchKeyGuard(_AUTOCAST):
            return kernel(*args, **kwargs)

    return kernel if kernel is torch.library.fallthrough_kernel else wrapper


def _adopting(register: Function) -> Function:
    def wrapper(
        library: Any, op_name: Any, fn: Function, dispatch_key: str = "", **options: Any
    ) -> None:
        register(library, op_name, fn, dispatch_key, **options)
        key = dispatch_key or library.dispatch_key
        device = key.removeprefix("Autocast").removeprefix("Autograd")
        # PyTorch's own kernels for its operators call Triton and the like.
        is_own = library.ns == "aten" and program_module(sys._getframe(1)) is None
        if device.lower() not in posed or is_own:
            return
        if key == device:
            name = op_name if isinstance(op_name, str) else op_name.name()
            control.adopt_kernel(f"{library.ns}::{name.rpartition('::')[2]}", device)
        else:
            kernel = _outside_autocast(fn) if key.startswith("Autocast") else fn
            register(library, op_name, kernel, key.replace(device, "PrivateUse1"), **options)

    return wrapper


def install() -> None:
    wrap(torch.library.Library, "impl", _adopting)
    for module in (torch.library, torch._library.custom_ops):
        wrap(module, "_cast", translating("device_type", 1))  # for register_autocast
