"""Streams and events.

A device's streams share one order, within which kernels overlap by the memory that they touch. So
code written for CUDA's streams is right here, and gains nothing from having several.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from torch_hekla.device import devices
from torch_hekla.device.devices import DeviceLike, index_of


class Stream(torch.Stream):
    def __new__(cls, device: DeviceLike = None, priority: int = 0, **identity: int) -> "Stream":
        new: Any = super().__new__
        if identity:
            return new(cls, **identity)
        return new(cls, torch.device("hekla", index_of(device)), priority=priority)


class _EventType(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, torch.Event) and value.device.type == "hekla"


class Event(metaclass=_EventType):
    """Makes a `torch.Event` on Hekla. It is no subclass, because PyTorch's methods refuse those."""

    def __new__(
        cls,
        enable_timing: bool = False,
        blocking: bool = False,
        interprocess: bool = False,
        external: bool = False,
    ) -> Any:
        if external:
            raise NotImplementedError("Hekla lacks external events, which a graph would record")
        if interprocess:
            raise NotImplementedError("A Hekla event cannot be shared between processes")
        return torch.Event("hekla", enable_timing=enable_timing, blocking=blocking)


def _stream_like(like: torch.Stream, stream_id: int) -> Stream:
    return Stream(stream_id=stream_id, device_index=like.device_index, device_type=like.device_type)


def current_stream(device: DeviceLike = None) -> Stream:
    current = torch.accelerator.current_stream(index_of(device))
    return _stream_like(current, current.stream_id)


def default_stream(device: DeviceLike = None) -> Stream:
    return _stream_like(current_stream(device), 0)


def set_stream(stream: torch.Stream | None) -> None:
    """Makes `stream` current on its device, and that device current."""
    if stream is not None:
        torch.accelerator.set_stream(stream)


@contextmanager
def stream(stream: torch.Stream | None) -> Iterator[None]:
    """Makes `stream` current inside a `with` block. None changes nothing."""
    if stream is None:
        yield
        return
    with devices.device(stream.device):
        outer = current_stream()
        set_stream(stream)
        try:
            yield
        finally:
            set_stream(outer)
