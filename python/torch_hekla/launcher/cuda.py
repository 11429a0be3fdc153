"""`torch.cuda`, and the other names that only CUDA has, answered by Hekla."""

from types import SimpleNamespace
from typing import Any

import torch
import torch.utils._triton

from torch_hekla import device as hekla
from torch_hekla.launcher.patching import Function, do_nothing, replace, wrap

# Programs read this as "float16 and bfloat16 work, and float8 matrix products do not".
CAPABILITY = (8, 0)

LEGACY_TYPES = {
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
    """The type of `torch.cuda.FloatTensor` and its kin."""

    dtype: torch.dtype

    def __call__(cls, *args: Any, device: Any = None) -> torch.Tensor:
        on_host = getattr(torch, cls.__name__)(
            *(a.cpu() if torch.is_tensor(a) else a for a in args)
        )
        return on_host.cuda(device)

    def __instancecheck__(cls, value: Any) -> bool:
        return torch.is_tensor(value) and value.device.type == "hekla" and value.dtype == cls.dtype


def get_device_properties(device: Any = None) -> SimpleNamespace:
    major, minor = CAPABILITY
    own = hekla.get_device_properties(device)
    # Where PyTorch was built without CUDA, Inductor takes the device for ROCm's.
    return SimpleNamespace(**vars(own), major=major, minor=minor, gcnArchName=own.name)


def get_device_capability(device: Any = None) -> tuple[int, int]:
    properties = get_device_properties(device)
    return properties.major, properties.minor


def _tensor_cuda(
    tensor: torch.Tensor,
    device: Any = None,
    non_blocking: bool = False,
    memory_format: torch.memory_format = torch.preserve_format,
) -> torch.Tensor:
    target = torch.device("hekla" if device is None else device)
    if target.type != "hekla":
        raise RuntimeError(f"Invalid device, must be cuda device, not {target}")
    return tensor.to(target, non_blocking=non_blocking, memory_format=memory_format)


def _legacy_type(kind: Any) -> LegacyTensorType | None:
    if isinstance(kind, str) and kind.startswith("torch.cuda."):
        kind = getattr(torch.cuda, kind.removeprefix("torch.cuda."), None)
    return kind if isinstance(kind, LegacyTensorType) else None


def _converting_to_legacy_types(convert: Function) -> Function:
    def wrapper(tensor: torch.Tensor, dtype: Any = None, *args: Any, **kwargs: Any) -> Any:
        if kind := _legacy_type(dtype):
            return tensor.to("hekla", kind.dtype, *args, **kwargs)
        return convert(tensor, dtype, *args, **kwargs)

    return wrapper


def _defaulting_to_legacy_types(set_default: Function) -> Function:
    def wrapper(name: Any) -> None:
        if kind := _legacy_type(name):
            torch.set_default_dtype(kind.dtype)
            torch.set_default_device("hekla")
        else:
            set_default(name)
            if torch.get_default_device().type == "hekla":
                torch.set_default_device(None)

    return wrapper


def install() -> None:
    answers = {name: getattr(hekla, name) for name in hekla.__all__}
    answers |= {
        "get_device_capability": get_device_capability,
        "get_device_properties": get_device_properties,
        "ipc_collect": do_nothing,
        "is_tf32_supported": lambda: False,
        "max_memory_cached": hekla.max_memory_reserved,
        "memory_cached": hekla.memory_reserved,
        "reset_max_memory_allocated": hekla.reset_peak_memory_stats,
        "reset_max_memory_cached": hekla.reset_peak_memory_stats,
    }
    for name, dtype in LEGACY_TYPES.items():
        answers[name] = LegacyTensorType(name, (), {"dtype": dtype, "__module__": "torch.cuda"})
    replace(
        answers,
        torch.cuda,
        torch.cuda.memory,
        torch.cuda.random,
        torch.cuda.streams,
        torch.cuda.graphs,
    )
    markers = ("mark", "range_push", "range_pop", "range_start", "range_end")
    replace(dict.fromkeys(markers, do_nothing), torch.cuda.nvtx)
    # PyTorch would start Triton's driver, which needs the real CUDA.
    replace({"has_triton_package": lambda: False}, torch.utils._triton)

    wrap(torch.Tensor, "cuda", lambda _: _tensor_cuda)
    wrap(torch.Tensor, "type", _converting_to_legacy_types)
    wrap(torch, "set_default_tensor_type", _defaulting_to_legacy_types)
    wrap(torch, "get_autocast_gpu_dtype", lambda _: lambda: torch.get_autocast_dtype("hekla"))
