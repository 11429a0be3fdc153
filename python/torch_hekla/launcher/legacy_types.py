"""`torch.cuda.FloatTensor` and its kin, as classes and as the names that `Tensor.type` uses."""

import sys
from typing import Any

import torch

from torch_hekla.launcher.callers import program_module
from torch_hekla.launcher.identity import name_for
from torch_hekla.launcher.names import translate
from torch_hekla.launcher.patching import Function, wrap

DTYPES = {
    "BFloat16Tensor": torch.bfloat16,
    "BoolTensor": torch.bool,
    "ByteTensor": torch.uint8,
    "CharTensor": torch.int8,
    "DoubleTensor": torch.float64,
    "FloatTensor": torch.float32,
    "HalfTensor": torch.float16,
    "IntTensor": torch.int32,
    "LongTensor": torch.int64,
    "ShortTensor": torch.int16,
}


class LegacyTensorType(type):
    dtype: torch.dtype

    def __call__(cls, *args: Any, device: Any = None) -> torch.Tensor:
        on_host = getattr(torch, cls.__name__)(
            *(a.cpu() if torch.is_tensor(a) else a for a in args)
        )
        return on_host.cuda(device)

    def __instancecheck__(cls, value: Any) -> bool:
        return torch.is_tensor(value) and value.device.type == "hekla" and value.dtype == cls.dtype


# Dynamo knows a legacy type by this name of its own type.
LegacyTensorType.__module__, LegacyTensorType.__name__ = "torch", "tensortype"
LegacyTensorType.__qualname__ = "tensortype"

_FIELDS = {"__module__": "torch.cuda", "is_cuda": True, "is_sparse": False, "layout": torch.strided}
CLASSES = {
    name: LegacyTensorType(name, (), {"dtype": dtype, **_FIELDS}) for name, dtype in DTYPES.items()
}


def _shown_name(name: str, module: str | None) -> str:
    return name.replace(".hekla.", f".{name_for(module)}.")


def _dtype_on_hekla(kind: Any) -> torch.dtype | None:
    if isinstance(kind, str) and kind.count(".") == 2:
        package, device, name = kind.split(".")
        return DTYPES.get(name) if (package, translate(device)) == ("torch", "hekla") else None
    return kind.dtype if isinstance(kind, LegacyTensorType) else None


def _converting(convert: Function) -> Function:
    def wrapper(tensor: torch.Tensor, dtype: Any = None, *args: Any, **kwargs: Any) -> Any:
        if dtype is None:
            return _shown_name(convert(tensor, dtype), program_module(sys._getframe(1)))
        if wanted := _dtype_on_hekla(dtype):
            device = tensor.device if tensor.device.type == "hekla" else "hekla"
            return tensor.to(device, wanted, *args, **kwargs)
        return convert(tensor, dtype, *args, **kwargs)

    return wrapper


def _naming(typename: Function) -> Function:
    return lambda value: _shown_name(typename(value), program_module(sys._getframe(1)))


def _defaulting(set_default: Function) -> Function:
    def wrapper(name: Any) -> None:
        if dtype := _dtype_on_hekla(name):
            torch.set_default_dtype(dtype)
            torch.set_default_device("hekla")
        else:
            set_default(name)
            if torch.get_default_device().type == "hekla":
                torch.set_default_device(None)

    return wrapper


def install() -> None:
    wrap(torch.Tensor, "type", _converting)
    wrap(torch, "typename", _naming)
    wrap(torch, "set_default_tensor_type", _defaulting)
