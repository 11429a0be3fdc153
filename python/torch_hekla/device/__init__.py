"""`torch.hekla`, which mirrors `torch.cuda`."""

import sys
from types import ModuleType

import torch

from torch_hekla.device.devices import (
    DeviceProperties,
    _is_in_bad_fork,
    _lazy_call,
    _lazy_init,
    can_device_access_peer,
    current_device,
    device,
    device_count,
    device_of,
    get_amp_supported_dtype,
    get_device_name,
    get_device_properties,
    init,
    is_available,
    is_bf16_supported,
    is_initialized,
    set_device,
    synchronize,
)
from torch_hekla.device.diagnostics import (
    cache_stats,
    cpu_fallbacks,
    kernel_count,
    profile_kernels,
    reset_cpu_fallbacks,
)
from torch_hekla.device.gguf import GGUF_FORMATS, gguf_linear
from torch_hekla.device.graphs import Graph, graph, graph_pool_handle, is_current_stream_capturing
from torch_hekla.device.memory import (
    MemPool,
    empty_cache,
    get_per_process_memory_fraction,
    max_memory_allocated,
    max_memory_reserved,
    mem_get_info,
    memory_allocated,
    memory_reserved,
    memory_snapshot,
    memory_stats,
    memory_stats_as_nested_dict,
    memory_summary,
    reset_accumulated_memory_stats,
    reset_peak_memory_stats,
    set_per_process_memory_fraction,
    use_mem_pool,
)
from torch_hekla.device.memory_history import _dump_snapshot, _record_memory_history, _snapshot
from torch_hekla.device.random import (
    default_generators,
    get_rng_state,
    get_rng_state_all,
    initial_seed,
    manual_seed,
    manual_seed_all,
    seed,
    seed_all,
    set_rng_state,
    set_rng_state_all,
)
from torch_hekla.device.shaders import compile_shader
from torch_hekla.device.streams import (
    Event,
    Stream,
    current_stream,
    default_stream,
    set_stream,
    stream,
)

CUDAGraph = Graph

__all__ = [
    "GGUF_FORMATS",
    "CUDAGraph",
    "DeviceProperties",
    "Event",
    "Graph",
    "MemPool",
    "Stream",
    "_dump_snapshot",
    "_is_in_bad_fork",
    "_lazy_call",
    "_lazy_init",
    "_record_memory_history",
    "_snapshot",
    "cache_stats",
    "can_device_access_peer",
    "compile_shader",
    "cpu_fallbacks",
    "current_device",
    "current_stream",
    "default_generators",
    "default_stream",
    "device",
    "device_count",
    "device_of",
    "empty_cache",
    "get_amp_supported_dtype",
    "get_device_name",
    "get_device_properties",
    "get_per_process_memory_fraction",
    "get_rng_state",
    "get_rng_state_all",
    "gguf_linear",
    "graph",
    "graph_pool_handle",
    "init",
    "initial_seed",
    "is_available",
    "is_bf16_supported",
    "is_current_stream_capturing",
    "is_initialized",
    "kernel_count",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_reserved",
    "memory_snapshot",
    "memory_stats",
    "memory_stats_as_nested_dict",
    "memory_summary",
    "profile_kernels",
    "reset_accumulated_memory_stats",
    "reset_cpu_fallbacks",
    "reset_peak_memory_stats",
    "seed",
    "seed_all",
    "set_device",
    "set_per_process_memory_fraction",
    "set_rng_state",
    "set_rng_state_all",
    "set_stream",
    "stream",
    "synchronize",
    "use_mem_pool",
]


class _Module(ModuleType):
    """The attributes that are computed."""

    @property
    def benchmark(self) -> bool:
        """Whether kernels are chosen by timing them. It is `torch.backends.cudnn.benchmark`."""
        return torch._C._get_cudnn_benchmark()

    @benchmark.setter
    def benchmark(self, enabled: bool) -> None:
        if not isinstance(enabled, bool):
            raise TypeError(f"torch.hekla.benchmark must be True or False, not {enabled!r}")
        torch._C._set_cudnn_benchmark(enabled)

    @property
    def _initialized(self) -> bool:
        """torch.utils.checkpoint replays a device's random numbers only if this is true."""
        return is_initialized()


sys.modules[__name__].__class__ = _Module
