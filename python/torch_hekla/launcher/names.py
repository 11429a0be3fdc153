"""Translate device names wherever PyTorch takes one."""

import sys
from collections.abc import Callable
from typing import Any

import torch
import torch.utils._device

from torch_hekla._library import control
from torch_hekla.launcher.callers import program_module
from torch_hekla.launcher.patching import Function, wrap, wrap_constructor

posed: set[str] = set()
# For each module of the program, whether the device that it last asked for by name was "mps".
wants_mps: dict[str, bool] = {}

true_type: Callable[[torch.device], str] = vars(torch.device)["type"].__get__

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
    torch._C._nested: "nested_tensor",  # type: ignore[attr-defined]
    torch.Tensor: "new new_empty new_empty_strided new_full new_ones new_tensor new_zeros",
}

_KEYWORD_ONLY = 1000  # a position that no call reaches
_NAMES = (str, torch.device)


def translate(device: Any) -> Any:
    """Turn "cuda:1" into "hekla:1", and leave all that is not a posed device as it is."""
    if isinstance(device, str):
        kind, colon, index = device.partition(":")
        if kind in posed:
            return f"hekla{colon}{index}"
    elif isinstance(device, torch.device) and true_type(device) in posed:  # made before the posing
        return torch.device("hekla", device.index)
    return device


def _translate_request(device: Any) -> Any:
    """Also notes which name the calling module has asked for."""
    if isinstance(device, str) and (kind := device.partition(":")[0]) in posed:
        frame: Any = sys._getframe(2)
        while frame.f_globals is vars(torch.nn.modules.module):  # Module.to
            frame = frame.f_back
        if (module := program_module(frame)) is not None:
            if kind == "mps" and not wants_mps.get(module):
                control.keep_whole_factors()
            wants_mps[module] = kind == "mps"
    return translate(device)


def translating(
    keyword: str, position: int = _KEYWORD_ONLY, convert: Function = translate
) -> Callable[[Function], Function]:
    """A decorator that translates the argument called `keyword`, or the one at `position`."""

    def decorate(function: Function) -> Function:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if keyword in kwargs:
                kwargs[keyword] = convert(kwargs[keyword])
            elif position < len(args) and isinstance(args[position], _NAMES):
                args = (*args[:position], convert(args[position]), *args[position + 1 :])
            return function(*args, **kwargs)

        return wrapper

    return decorate


def _placing(position: int = _KEYWORD_ONLY, keyword: str = "device") -> Function:
    return translating(keyword, position, _translate_request)


def install() -> None:
    for owner, functions in FACTORIES.items():
        for name in functions.split():
            wrap(owner, name, _placing())
    # `with torch.device(...)` knows the factories by identity.
    torch.utils._device._device_constructors.cache_clear()
    for name in ("to", "pin_memory", "is_pinned"):
        wrap(torch.Tensor, name, _placing(1))
    wrap(torch._C._nn, "_parse_to", _placing(0))  # for Module.to

    wrap_constructor(torch.device, lambda new: _placing(1, "type")(translating("device")(new)))
    for kind in (torch.Generator, torch.Stream, torch.Event):
        wrap_constructor(kind, translating("device", 1))
    wrap_constructor(torch.UntypedStorage, translating("device"))
