"""Finding, describing and choosing devices."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

from torch_hekla._library import control

DeviceLike = torch.device | str | int | None

_deferred_calls: list[Callable[[], None]] = []
_is_chosen = False


@dataclass(frozen=True)
class DeviceProperties:
    """A device's limits, speeds and the features in use, after its checks and the variables."""

    name: str
    driver: str
    vulkan_version: str
    kind: str  # "discrete", "integrated", "other" or "software"
    total_memory: int
    largest_allocation: int
    multi_processor_count: int
    subgroup_size: int
    shared_memory: int
    float64: bool
    float16: bool
    float32_subnormals: bool
    float32_atomic_add: bool
    int64_atomics: bool
    float16_matrix: tuple[int, int, int] | None
    bfloat16_matrix: tuple[int, int, int] | None
    truncates_loops: bool
    bytes_per_second: float
    operations_per_second: float  # in a product without matrix units
    launches_per_second: float
    unused_features: tuple[str, ...]  # a sentence for each that failed its check or is too slow


def index_of(device: DeviceLike) -> int:
    """The number of a Hekla device. None and a bare "hekla" mean the current one."""
    if isinstance(device, int):
        return device
    if device is not None:
        device = torch.device(device)
        if device.type != "hekla":
            raise ValueError(f"Expected a hekla device, but got {device}")
        if device.index is not None:
            return device.index
    return current_device()


def device_count() -> int:
    return int(control.device_count())


def is_available() -> bool:
    return device_count() > 0


def current_device() -> int:
    return int(control.current_device())


def set_device(device: DeviceLike) -> None:
    """Makes `device` this thread's current device. A negative number changes nothing."""
    global _is_chosen
    if (index := index_of(device)) >= 0:
        control.set_device(index)
        _is_chosen = True
        _lazy_init()


class device:
    """Makes a device current inside a `with` block."""

    def __init__(self, device: DeviceLike) -> None:
        self.idx = index_of(device)
        self.prev_idx = -1

    def __enter__(self) -> None:
        self.prev_idx = current_device()
        set_device(self.idx)

    def __exit__(self, *exception: object) -> None:
        set_device(self.prev_idx)


class device_of(device):
    """Makes a tensor's or storage's device current, if that is a Hekla device."""

    def __init__(self, obj: torch.Tensor | torch.UntypedStorage) -> None:
        super().__init__(obj.device if obj.device.type == "hekla" else -1)


def init() -> None:
    """Opens the current device, which its first use does anyway."""
    _lazy_init()
    control.open(current_device())


def _lazy_init() -> None:
    """PyTorch calls this before the first use. The library opens each device when it is needed."""
    while _deferred_calls:
        _deferred_calls.pop(0)()


def _lazy_call(call: Callable[[], None]) -> None:
    """Puts off `call` until the first use, since a process that has started Vulkan cannot fork."""
    if is_initialized():
        call()
    else:
        _deferred_calls.append(call)


def is_initialized() -> bool:
    """A chosen device counts, as on CUDA. Otherwise a device mesh would choose again."""
    return (_is_chosen or bool(control.is_any_open())) and not _is_in_bad_fork()


def _is_in_bad_fork() -> bool:
    return bool(control.is_forked_child())


def synchronize(device: DeviceLike = None) -> None:
    """Waits for all work on the device, and raises any fault that a kernel met."""
    control.synchronize(index_of(device))


def get_device_properties(device: DeviceLike = None) -> DeviceProperties:
    return DeviceProperties(**control.properties(index_of(device)))


def get_device_name(device: DeviceLike = None) -> str:
    return get_device_properties(device).name


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16]


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """bfloat16 works on every device. Without emulation means on its matrix units."""
    if not is_available():
        return False
    return including_emulation or get_device_properties().bfloat16_matrix is not None


def can_device_access_peer(device: DeviceLike, peer_device: DeviceLike) -> bool:
    """Copies between devices go through the host."""
    return False
