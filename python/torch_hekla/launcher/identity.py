"""What a Hekla device calls itself when the program asks."""

import codecs
import functools
import sys
from typing import Any

import torch

from torch_hekla import device as hekla
from torch_hekla.launcher.callers import TRACER, program_module
from torch_hekla.launcher.names import posed, true_type, wants_mps
from torch_hekla.launcher.patching import Function, assign, stand_ins

# Dynamo reads a constant's attributes here. Its other modules read `type` for their own ends.
_ATTRIBUTE_TRACER = ("torch._dynamo.variables.constant", "torch._dynamo.variables.base")


class MpsOrCuda(str):
    """The text "mps", which also equals the "cuda" that other modules read from the same device."""

    __slots__ = ()
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return other == "mps" or other == "cuda" if type(other) is str else str.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __reduce_ex__(self, protocol: object) -> Any:
        """As plain text. Of the functions that `torch.load` allows, only this one returns any."""
        return codecs.encode, (codecs.encode("mps", "rot13"), "rot13")


_MPS_OR_CUDA = MpsOrCuda("mps")


def name_for(module: str | None) -> str:
    """The type of a Hekla device as `module` sees it. None stands for PyTorch."""
    if module is None:
        return "hekla"
    if "cuda" not in posed:
        return "mps"
    return _MPS_OR_CUDA if wants_mps.get(module) else "cuda"


class _Type:
    """`torch.device.type`. Dynamo would trace into a `property`, and it only reads this."""

    def __get__(self, device: torch.device | None, owner: type | None = None) -> Any:
        if device is None:
            return self
        kind = true_type(device)
        if kind != "hekla":
            return kind
        frame = sys._getframe(1)
        is_legacy_name = frame.f_code.co_name == "method_type"  # Dynamo's form of Tensor.type
        return name_for(program_module(frame, TRACER if is_legacy_name else _ATTRIBUTE_TRACER))


def _renaming(describe: Function) -> Function:
    def description(device: torch.device) -> str:
        text: str = describe(device)
        if "hekla" not in text:
            return text
        return text.replace("hekla", name_for(program_module(sys._getframe(1), TRACER)))

    return description


class _Flag:
    """`is_cuda` or `is_mps`, and no `property` for the same reason."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self.__set__ = object()  # torch.overrides lists each setter.

    def __get__(self, holder: Any, owner: type | None = None) -> Any:
        if holder is None:
            return self
        is_packed = isinstance(holder, torch.nn.utils.rnn.PackedSequence)
        kind = true_type((holder.data if is_packed else holder).device)
        if kind == "hekla":
            kind = name_for(program_module(sys._getframe(1)))
        return kind == self._kind


def _naming_modules(get_module: Any) -> Any:
    # Dynamo expects a cached function here, and knows it by what it wraps.
    @functools.lru_cache(maxsize=0)
    @functools.wraps(get_module.__wrapped__)
    def get_device_module(device: Any = None) -> Any:
        found = get_module(device)
        module = program_module(sys._getframe(1), TRACER)
        return getattr(torch, name_for(module)) if found is hekla else found

    return get_device_module


def install() -> None:
    assign(torch.device, "type", _Type())
    for name in ("__str__", "__repr__"):
        original = getattr(torch.device, name)
        assign(torch.device, name, _renaming(original))
        stand_ins.append((original, getattr(torch.device, name)))
    holders = torch.Tensor, torch.UntypedStorage, torch.TypedStorage
    for holder in (*holders, torch.nn.utils.rnn.PackedSequence):
        for kind in ("cuda", "mps"):
            if hasattr(holder, f"is_{kind}"):
                setattr(holder, f"is_{kind}", _Flag(kind))
    stand_ins.extend((None, each.__get__) for each in (_Type, _Flag))
    torch.get_device_module = _naming_modules(torch.get_device_module)
