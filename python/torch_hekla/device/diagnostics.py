"""What ran where, and for how long."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from torch_hekla._library import control
from torch_hekla.device.devices import DeviceLike, index_of


def cpu_fallbacks() -> dict[str, int]:
    """How often each operator has run on the CPU for want of a kernel."""
    return dict(control.cpu_fallbacks())


def reset_cpu_fallbacks() -> None:
    control.reset_cpu_fallbacks()


def kernel_count(device: DeviceLike = None) -> int:
    """The number of kernel variants that this process has loaded on the device."""
    return int(control.kernel_count(index_of(device)))


def cache_stats(device: DeviceLike = None) -> dict[str, int]:
    """How many kernels and tuned choices this process has made, and taken from the disk cache."""
    return dict(control.cache_stats(index_of(device)))


@dataclass(frozen=True)
class KernelTime:
    operator: str
    kernel: str
    milliseconds: float
    bytes: int  # The span of the operands, which a strided or indexed kernel may only sample.
    operations: float


@contextmanager
def profile_kernels(device: DeviceLike = None) -> Iterator[list[KernelTime]]:
    """Times each kernel of the block alone. The list is filled when the block ends."""
    index = index_of(device)
    kernels: list[KernelTime] = []
    start = control.start_profile(index)
    try:
        yield kernels
    finally:
        kernels += [KernelTime(**fields) for fields in control.stop_profile(index, start)]
