"""Runs the kernels that a program registers in Python for "cuda" or "mps"."""

import sys
from collections.abc import Callable
from typing import Any

import torch
from torch._C import DispatchKey, DispatchKeySet
from torch.overrides import TorchFunctionMode

from torch_hekla._library import control
from torch_hekla.launcher.callers import program_module
from torch_hekla.launcher.names import posed, translating
from torch_hekla.launcher.patching import Function, wrap

_AUTOCAST = DispatchKeySet(DispatchKey.AutocastPrivateUse1)  # type: ignore[attr-defined]


class _RefuseAddresses(TorchFunctionMode):
    """A kernel that takes an address is a front for compiled code, which would crash on Hekla's."""

    def __init__(self, operator: str) -> None:
        super().__init__()
        self._operator = operator

    def __torch_function__(
        self, function: Function, types: object, args: Any = (), kwargs: Any = None
    ) -> Any:
        takes_address = function is torch.Tensor.data_ptr and args[0].is_hekla
        if takes_address and program_module(sys._getframe(1)) is not None:
            raise NotImplementedError(
                f"The kernel of {self._operator} takes a tensor's address, which only compiled "
                "code for a real CUDA or MPS device can use. Hekla runs on Vulkan. Register a "
                'kernel for "hekla" with torch.library.register_kernel.'
            )
        return function(*args, **(kwargs or {}))


def _within(context: Callable[[], Any], kernel: Function) -> Function:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with context():
            return kernel(*args, **kwargs)

    return kernel if kernel is torch.library.fallthrough_kernel else wrapper


def _adopting(register: Function) -> Function:
    def wrapper(
        library: Any, op_name: Any, fn: Function, dispatch_key: str = "", **options: Any
    ) -> None:
        key = dispatch_key or library.dispatch_key
        device = key.removeprefix("Autocast").removeprefix("Autograd")
        # PyTorch's own kernels for its operators call Triton and the like.
        is_own = library.ns == "aten" and program_module(sys._getframe(1)) is None
        if device.lower() not in posed or is_own or not callable(fn):
            register(library, op_name, fn, dispatch_key, **options)
        elif key == device:
            name = op_name if isinstance(op_name, str) else op_name.name()
            name = f"{library.ns}::{name.rpartition('::')[2]}"
            register(library, op_name, _within(lambda: _RefuseAddresses(name), fn), key, **options)
            control.adopt_kernel(name, device)
        else:
            register(library, op_name, fn, key, **options)
            if key.startswith("Autocast"):  # It turns off only CUDA's before it calls the operator.
                fn = _within(lambda: torch._C._ExcludeDispatchKeyGuard(_AUTOCAST), fn)
            register(library, op_name, fn, key.replace(device, "PrivateUse1"), **options)

    return wrapper


def install() -> None:
    wrap(torch.library.Library, "impl", _adopting)
    for module in (torch.library, torch._library.custom_ops):
        wrap(module, "_cast", translating("device_type", 1))  # for register_autocast
