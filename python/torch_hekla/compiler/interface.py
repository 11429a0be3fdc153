"""Describes the device to Dynamo."""

from typing import Any

import torch
from torch._dynamo.device_interface import DeviceInterface, register_interface_for_device

from torch_hekla import device as hekla
from torch_hekla.compiler import fakes


class Interface(DeviceInterface):
    device = hekla.device
    Event = hekla.Event
    Stream = hekla.Stream

    class Worker:
        set_device = staticmethod(hekla.set_device)
        current_device = staticmethod(hekla.current_device)
        get_device_properties = staticmethod(hekla.get_device_properties)

    current_device = staticmethod(hekla.current_device)
    set_device = staticmethod(hekla.set_device)
    device_count = staticmethod(hekla.device_count)
    is_available = staticmethod(hekla.is_available)
    stream = staticmethod(hekla.stream)
    current_stream = staticmethod(hekla.current_stream)
    set_stream = staticmethod(hekla.set_stream)
    synchronize = staticmethod(hekla.synchronize)
    memory_allocated = staticmethod(hekla.memory_allocated)

    @staticmethod
    def exchange_device(device: int) -> int:
        previous = hekla.current_device()
        hekla.set_device(device)
        return previous

    maybe_exchange_device = exchange_device

    @staticmethod
    def _set_stream_by_id(stream_id: int, device_index: int, device_type: int) -> None:
        identity = {"device_index": device_index, "device_type": device_type}
        torch.accelerator.set_stream(torch.Stream(stream_id=stream_id, **identity))

    @staticmethod
    def get_compute_capability(device: Any = None) -> str:
        return ""

    @staticmethod
    def is_bf16_supported(including_emulation: bool = False) -> bool:
        return True


def install() -> None:
    register_interface_for_device("hekla", Interface)
    fakes.install()
