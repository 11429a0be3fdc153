"""Translate device names wherever PyTorch takes one."""

from collections.abc import Callable
from typing import Any

import torch
import torch.utils._device

from torch_hekla.launcher.patching import Function, wrap, wrap_constructor

posed: set[str] = set()

# Functions written in C++ that take `device=`. Those written in Python end up in one of these.
FACTORIES: dict[Any, str] = {
    torch: """
        arange as_tensor asarray bartlett_window blackman_window empty empty_like empty_permuted
        empty_quantized empty_strided eye from_file full full_like hamming_window hann_window
        kaiser_window linspace logspace normal ones ones_like rand rand_like randint randint_like
        randn randn_like randperm range scalar_tensor sparse_bsc_tensor sparse_bsr_tensor
        sparse_compressed_tensor sparse_coo_tensor sparse_csc_tensor sparse_csr_tensor tensor
        tril_indices triu_indices zeros zeros_like
    """,
    torch.fft: "fftfreq rfftfreq",
    torch.Tensor: "new new_empty new_empty_strided new_full new_ones new_tensor new_zeros",
}

# Ahead of PyTorch's own deserializers, the first of which has priority 10.
DESERIALIZER_PRIORITY = 9


def translate(device: Any) -> Any:
    """Turn "cuda:1" into "hekla:1", and leave all that is not a posed device as it is."""
    if isinstance(device, str):
        kind, colon, index = device.partition(":")
        if kind in posed:
            return f"hekla{colon}{index}"
    elif isinstance(device, torch.device) and device.type in posed:  # made before the posing
        return torch.device("hekla", device.index)
    return device


def translating(keyword: str, position: int | None = None) -> Callable[[Function], Function]:
    """A decorator that translates the argument called `keyword`, or the one at `position`."""

    def decorate(function: Function) -> Function:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if keyword in kwargs:
                kwargs[keyword] = translate(kwargs[keyword])
            elif position is not None and position < len(args):
                args = (*args[:position], translate(args[position]), *args[position + 1 :])
            return function(*args, **kwargs)

        return wrapper

    return decorate


def restore_storage(storage: Any, location: str) -> Any:
    translated = translate(location)
    if translated == location:
        return None
    return torch.serialization.default_restore_location(storage, translated)


def install() -> None:
    # `with torch.device(...)` is handed the unwrapped functions, and looks them up in this set,
    # which is cached on first use.
    torch.utils._device._device_constructors()
    for owner, functions in FACTORIES.items():
        for name in functions.split():
            wrap(owner, name, translating("device"))
    wrap(torch.Tensor, "to", translating("device", 1))
    wrap(torch._C._nn, "_parse_to", translating("device", 0))  # for Module.to

    wrap_constructor(torch.device, lambda new: translating("type")(translating("device", 1)(new)))
    for kind in (torch.Generator, torch.Stream, torch.Event):
        wrap_constructor(kind, translating("device", 1))
    wrap_constructor(torch.UntypedStorage, translating("device"))
    torch.serialization.register_package(DESERIALIZER_PRIORITY, lambda _: None, restore_storage)
