"""Hands Hekla's tensors to other libraries through DLPack, and to other processes.

Another process gets a copy. src/gpu/memory/replicas.h keeps the copies from differing in silence.
"""

import functools
import os
import threading
from collections.abc import Iterator
from multiprocessing.reduction import ForkingPickler
from typing import Any

import torch
from torch.multiprocessing import reductions
from torch.utils.dlpack import DLDeviceType

from torch_hekla._library import control

# Each table of counters takes a file descriptor.
_COUNTERS_PER_TABLE = 512

_lock = threading.Lock()
_unused_counters: Iterator[torch.Tensor] = iter(())


def _new_counter() -> torch.Tensor:
    global _unused_counters
    with _lock:
        counter = next(_unused_counters, None)
        if counter is None:
            table = torch.zeros(_COUNTERS_PER_TABLE, dtype=torch.int64, device="cpu")
            _unused_counters = iter(table.share_memory_().unbind())
            counter = next(_unused_counters)
        return counter


def _forget_counters() -> None:
    global _lock, _unused_counters
    _lock, _unused_counters = threading.Lock(), iter(())


def _rebuild_storage(content: bytearray, index: int, writes: torch.Tensor, seen: int) -> Any:
    copy = torch.frombuffer(content, dtype=torch.uint8).to(torch.device("hekla", index))
    control.replicate(copy, writes, seen)
    return copy.untyped_storage()


def _empty_storage(index: int) -> torch.UntypedStorage:
    return torch.UntypedStorage(device=torch.device("hekla", index))


def _reduce_storage(storage: Any) -> Any:
    if storage.device.type != "hekla":
        return reductions.reduce_storage(storage)
    if storage.nbytes() == 0:
        return _empty_storage, (storage.device.index,)
    ours = torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)
    writes = control.replicate(ours, _new_counter(), 0)
    seen, content = int(writes), bytearray(storage.nbytes())
    torch.frombuffer(content, dtype=torch.uint8).copy_(ours)
    return _rebuild_storage, (content, storage.device.index, writes, seen)


def install() -> None:
    ForkingPickler.register(torch.UntypedStorage, _reduce_storage)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_forget_counters)

    device_of = torch.Tensor.__dlpack_device__

    # PyTorch knows an outside device here only by the name of its slot.
    @functools.wraps(device_of)
    def dlpack_device(self: torch.Tensor) -> Any:
        if self.device.type == "hekla":
            return DLDeviceType.kDLExtDev, self.device.index
        return device_of(self)

    torch.Tensor.__dlpack_device__ = dlpack_device  # type: ignore[method-assign]
