"""Memory figures, with the names and meanings of CUDA's caching allocator."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from torch_hekla._library import control
from torch_hekla.device.devices import DeviceLike, _lazy_init, index_of
from torch_hekla.device.graphs import PoolHandle, graph_pool_handle
from torch_hekla.device.memory_history import _snapshot

_SUMMARY_ROWS = {
    "Allocated": "allocated_bytes",
    "Requested": "requested_bytes",
    "Reserved": "reserved_bytes",
    "Free in used segments": "inactive_split_bytes",
}


def memory_stats(device: DeviceLike = None) -> dict[str, Any]:
    """The keys of `torch.cuda.memory_stats`, such as "reserved_bytes.all.current"."""
    return torch.accelerator.memory_stats(index_of(device))


def memory_stats_as_nested_dict(device: DeviceLike = None) -> dict[str, Any]:
    return torch._C._accelerator_getDeviceStats(index_of(device))


def memory_allocated(device: DeviceLike = None) -> int:
    """The bytes that tensors occupy."""
    return memory_stats_as_nested_dict(device)["allocated_bytes"]["all"]["current"]


def max_memory_allocated(device: DeviceLike = None) -> int:
    return memory_stats_as_nested_dict(device)["allocated_bytes"]["all"]["peak"]


def memory_reserved(device: DeviceLike = None) -> int:
    """The bytes taken from the driver. It follows the peak until `empty_cache`."""
    return memory_stats_as_nested_dict(device)["reserved_bytes"]["all"]["current"]


def max_memory_reserved(device: DeviceLike = None) -> int:
    return memory_stats_as_nested_dict(device)["reserved_bytes"]["all"]["peak"]


def reset_peak_memory_stats(device: DeviceLike = None) -> None:
    torch.accelerator.reset_peak_memory_stats(index_of(device))


def reset_accumulated_memory_stats(device: DeviceLike = None) -> None:
    torch.accelerator.reset_accumulated_memory_stats(index_of(device))


def mem_get_info(device: DeviceLike = None) -> tuple[int, int]:
    """The device's free and total bytes."""
    return torch.accelerator.get_memory_info(index_of(device))


def empty_cache() -> None:
    """Returns unused memory to the driver, on every device."""
    torch.accelerator.empty_cache()


def set_per_process_memory_fraction(fraction: float, device: DeviceLike = None) -> None:
    """Caps reserved memory at this share of the device's total."""
    _lazy_init()
    control.set_memory_fraction(index_of(device), float(fraction))


def get_per_process_memory_fraction(device: DeviceLike = None) -> float:
    _lazy_init()
    return float(control.memory_fraction(index_of(device)))


def memory_summary(device: DeviceLike = None, abbreviated: bool = False) -> str:
    """The main figures as a table. `abbreviated` leaves out the rows of the two pools."""
    stats = memory_stats_as_nested_dict(device)
    columns = ("current", "peak", "allocated", "freed")
    lines = [f"{f'hekla:{index_of(device)}, MiB':22}" + "".join(f"{name:>12}" for name in columns)]
    for title, key in _SUMMARY_ROWS.items():
        pools = {} if abbreviated else {"large_pool": "  large pool", "small_pool": "  small pool"}
        for pool, label in {"all": title, **pools}.items():
            figures = (f"{stats[key][pool][name] / 2**20:12.1f}" for name in columns)
            lines.append(f"{label:22}" + "".join(figures))
    lines.append(f"Retries: {stats['num_alloc_retries']}. Out of memory: {stats['num_ooms']}.")
    return "\n".join(lines)


def memory_snapshot(
    mempool_id: PoolHandle | None = None, include_traces: bool = True
) -> list[dict[str, Any]]:
    """The segments taken from the driver, each with its blocks. A pool has parts of segments."""
    segments: list[dict[str, Any]] = _snapshot()["segments"]
    return [each for each in segments if mempool_id in (None, each["segment_pool_id"])]


class MemPool:
    """Memory that is freed in a pool serves only that pool, for as long as the pool lives."""

    def __init__(
        self, allocator: None = None, use_on_oom: bool = False, no_split: bool = False
    ) -> None:
        if allocator is not None or use_on_oom or no_split:
            raise NotImplementedError("Hekla lacks a MemPool's allocator, use_on_oom and no_split")
        self.id = graph_pool_handle()
        self._devices: set[int] = set()
        self._blocks_entered = 0

    def use_count(self) -> int:
        """This object, and each `use_mem_pool` block that is open."""
        return 1 + self._blocks_entered

    def snapshot(self, include_traces: bool = True) -> list[dict[str, Any]]:
        return memory_snapshot(self.id)


@contextmanager
def use_mem_pool(pool: MemPool, device: DeviceLike = None) -> Iterator[None]:
    """This thread's tensors on `device` come from `pool` inside a `with` block."""
    if not isinstance(pool, MemPool):
        raise TypeError(f"pool must be a MemPool, not {pool!r}")
    _lazy_init()
    index, number = index_of(device), pool.id[1]
    if index not in pool._devices:
        control.join_pool(index, number)
        pool._devices.add(index)
        weakref.finalize(pool, control.leave_pool, index, number).atexit = False
    outer = control.choose_pool(index, number)
    pool._blocks_entered += 1
    try:
        yield
    finally:
        pool._blocks_entered -= 1
        control.choose_pool(index, outer)
