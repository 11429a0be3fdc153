"""`torch.cuda`, and the other names that only CUDA has, answered by Hekla."""

import logging
import sys
import uuid
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

import torch
import torch.cuda.nccl
import torch.utils._triton

from torch_hekla import device as hekla
from torch_hekla.device.devices import index_of
from torch_hekla.launcher import legacy_types
from torch_hekla.launcher.callers import answer_programs, program_module
from torch_hekla.launcher.lacking import lacking, message, refuse_the_rest
from torch_hekla.launcher.patching import Function, do_nothing, replace, wrap

# Programs read these as "float16, bfloat16 and TF32 work, and float8 matrix products do not".
CAPABILITY = (8, 0)
CUDA_VERSION = (12, 8)
CUDNN_VERSION = 91000
ARCHITECTURE = "sm_{}{}".format(*CAPABILITY)
# Vulkan does not report these. Libraries read them to choose between equivalent ways, and would
# fail without them, so they are those of a middling GPU of that capability.
NOMINAL_PROPERTIES = {
    "L2_cache_size": 4 * 2**20,
    "clock_rate": 1_500_000,  # kHz
    "memory_clock_rate": 7_000_000,
    "memory_bus_width": 256,
    "max_threads_per_block": 1024,
    "max_threads_per_multi_processor": 1536,
    "regs_per_multiprocessor": 65536,
    "is_multi_gpu_board": 0,
    "pci_domain_id": 0,
    "pci_device_id": 0,
    "xcc_count": None,
}

# PyTorch's own code for these works once the rest of the module does.
WORKING = ("StreamContext", "cudaStatus", "get_gencode_flags", "make_graphed_callables")


class DeviceProperties(SimpleNamespace):
    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(message(f"the device property '{name}'"))


def get_device_properties(device: Any = None) -> DeviceProperties:
    major, minor = CAPABILITY
    index = index_of(device)
    own = hekla.get_device_properties(index)
    return DeviceProperties(
        **vars(own),
        **NOMINAL_PROPERTIES,
        major=major,
        minor=minor,
        gcnArchName=own.name,  # Without CUDA in PyTorch, Inductor takes the device for ROCm's.
        is_integrated=int(own.kind != "discrete"),
        pci_bus_id=index,
        uuid=uuid.uuid5(uuid.NAMESPACE_OID, f"{own.name}:{index}"),
        warp_size=own.subgroup_size,
        shared_memory_per_block=own.shared_memory,
        shared_memory_per_block_optin=own.shared_memory,
        shared_memory_per_multiprocessor=own.shared_memory,
    )


def get_device_capability(device: Any = None) -> tuple[int, int]:
    properties = get_device_properties(device)
    return properties.major, properties.minor


def device_memory_used(device: Any = None) -> int:
    free, total = hekla.mem_get_info(device)
    return total - free


def _accepting_only(name: str, *usual: object) -> Function:
    """A setter that takes only the values which mean what Hekla does anyway."""

    def set_value(value: object = usual[0], **named: object) -> None:
        if any(each not in usual for each in (value, *named.values())):
            raise NotImplementedError(message(f"torch.cuda.{name} with other than {usual[0]!r}"))

    return set_value


def _get_device_index(device: Any, optional: bool = False, allow_cpu: bool = False) -> int:
    if isinstance(device, hekla.device):
        return device.idx
    if allow_cpu and isinstance(device, (str, torch.device)) and torch.device(device).type == "cpu":
        return -1
    return index_of(device)


def _exchange_device(index: int) -> int:
    previous = hekla.current_device() if index >= 0 else -1
    hekla.set_device(index)
    return previous


def _identity_of(stream: torch.Stream) -> tuple[int, int, int]:
    return stream.stream_id, stream.device_index, stream.device_type


def _set_stream_by_id(stream_id: int, device_index: int, device_type: int) -> None:
    identity = {"device_index": device_index, "device_type": device_type}
    hekla.set_stream(hekla.Stream(stream_id=stream_id, **identity))


def _no_handle(stream: torch.Stream) -> NoReturn:
    raise AttributeError(message("a stream's cuda_stream, which only CUDA's own code can use"))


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


def _timing_hekla(initialize: Function) -> Function:
    """Without Kineto, the profiler would record events with the real CUDA."""

    def wrapper(profile: Any, *args: Any, **options: Any) -> None:
        is_cuda = options.get("use_cuda") or options.get("use_device") == "cuda"
        if is_cuda and not options.get("use_kineto"):
            options.pop("use_cuda", None)
            options |= {"use_device": "hekla", "use_kineto": True}
        initialize(profile, *args, **options)

    return wrapper


def _public_answers() -> dict[str, Any]:
    return {
        **{name: getattr(hekla, name) for name in hekla.__all__},
        **legacy_types.CLASSES,
        "caching_allocator_enable": _accepting_only("caching_allocator_enable", True),
        "device_memory_used": device_memory_used,
        "get_allocator_backend": lambda: "native",
        "get_arch_list": lambda: [ARCHITECTURE],
        "get_device_capability": get_device_capability,
        "get_device_properties": get_device_properties,
        "get_sync_debug_mode": lambda: 0,
        "ipc_collect": do_nothing,
        "is_tf32_supported": lambda: True,
        "max_memory_cached": hekla.max_memory_reserved,
        "memory_cached": hekla.memory_reserved,
        "reset_max_memory_allocated": hekla.reset_peak_memory_stats,
        "reset_max_memory_cached": hekla.reset_peak_memory_stats,
        "set_sync_debug_mode": _accepting_only("set_sync_debug_mode", "default", 0),
    }


def _private_answers() -> dict[str, Any]:
    is_compiled = torch.cuda._is_compiled()
    return {
        "_CudaDeviceProperties": DeviceProperties,
        "_exchange_device": _exchange_device,
        "_get_device_index": _get_device_index,
        "_is_compiled": lambda: is_compiled,  # It would be misled by the bindings below.
        "_maybe_exchange_device": _exchange_device,
        "_set_allocator_settings": do_nothing,  # They tune CUDA's allocator, and change no result.
        "_sleep": lacking("torch.cuda._sleep"),
    }


def _bindings() -> dict[str, Function]:
    """What libraries take from `torch._C`, where each name starts with "_cuda_"."""
    return {
        "attach_out_of_memory_observer": lacking("observers of failed allocations"),
        "clearCublasWorkspaces": do_nothing,
        "emptyCache": hekla.empty_cache,
        "exchangeDevice": _exchange_device,
        "getArchFlags": lambda: ARCHITECTURE,
        "getCompiledVersion": lambda: CUDA_VERSION[0] * 1000 + CUDA_VERSION[1] * 10,
        "getCurrentRawStream": lacking("raw streams, which only CUDA's own code can use"),
        "getCurrentStream": lambda index: _identity_of(hekla.current_stream(index)),
        "getDefaultStream": lambda index: _identity_of(hekla.default_stream(index)),
        "getDevice": hekla.current_device,
        "getDeviceCount": hekla.device_count,
        "init": hekla.init,
        "isCurrentStreamCapturing": hekla.is_current_stream_capturing,
        "isInBadFork": hekla._is_in_bad_fork,
        "maybeExchangeDevice": _exchange_device,
        "memoryStats": hekla.memory_stats_as_nested_dict,
        "resetPeakMemoryStats": hekla.reset_peak_memory_stats,
        "setDevice": hekla.set_device,
        "setStream": _set_stream_by_id,
        "synchronize": hekla.synchronize,
    }


def _report_version() -> None:
    """A build with CUDA keeps its own version, which torchvision compares with its own."""
    if torch.version.cuda or torch.version.hip:
        return

    class Version(ModuleType):
        def __getattribute__(self, name: str) -> Any:
            if name == "cuda":
                # Dynamo's guards read it too, from frames that do not name the module.
                frame = sys._getframe(1)
                if program_module(frame) is None and "version" in frame.f_code.co_names:
                    return None
            return super().__getattribute__(name)

    torch.version.cuda = "{}.{}".format(*CUDA_VERSION)
    torch.version.__class__ = Version


def install() -> None:
    cuda = torch.cuda
    parts = cuda.memory, cuda.random, cuda.streams, cuda.graphs, cuda._utils
    answers = _public_answers()
    storages = [name for name in cuda.__all__ if name.endswith("Storage")]
    refuse_the_rest([*answers, *storages, *WORKING], cuda, *parts)
    replace(answers | _private_answers(), cuda, *parts)
    vars(cuda.use_mem_pool)["_recreate_cm"] = object()  # Dynamo compares each method with this.
    for name, binding in _bindings().items():
        setattr(torch._C, f"_cuda_{name}", binding)
    # Libraries replay random numbers for a checkpointed layer only if this is true.
    hekla._lazy_call(lambda: setattr(cuda, "_initialized", True))
    streams: Any = hekla.Stream  # They share one order, so there is one priority.
    streams.priority, streams.priority_range = 0, staticmethod(lambda: (0, 0))
    streams.cuda_stream = property(_no_handle)

    markers = ("mark", "range_push", "range_pop", "range_start", "range_end")
    replace(dict.fromkeys(markers, do_nothing), cuda.nvtx)
    replace(dict.fromkeys(("start", "stop"), do_nothing), cuda.profiler)
    refuse_the_rest(("is_available", "version"), cuda.nccl)
    for module in (cuda.tunable, cuda.gds):
        refuse_the_rest((), module)
    jit = ("_create_jit_fn", "_create_multi_output_jit_fn")
    replace(dict.fromkeys(jit, lacking("torch.cuda.jiterator")), cuda.jiterator)
    # A program may have imported Triton before it was hidden.
    replace({"has_triton_package": lambda: False}, torch.utils._triton)
    flops = logging.getLogger("torch.utils.flop_counter")
    flops.addFilter(lambda record: "triton not found" not in record.getMessage())
    wrap(torch.autograd.profiler.profile, "__init__", _timing_hekla)

    _report_version()
    answer_programs(torch.backends.cuda, is_built=lambda: True)
    torch._deprecated_attrs["has_cuda"] = lambda: True
    cudnn = torch.backends.cudnn.m  # type: ignore[attr-defined]
    answer_programs(cudnn, is_available=lambda: True, version=lambda: CUDNN_VERSION)
    wrap(torch.Tensor, "cuda", lambda _: _tensor_cuda)
    wrap(torch, "get_autocast_gpu_dtype", lambda _: lambda: torch.get_autocast_dtype("hekla"))
    wrap(
        torch,
        "set_autocast_gpu_dtype",
        lambda _: lambda dtype: torch.set_autocast_dtype("hekla", dtype),
    )
