"""`torch.hekla`, which mirrors `torch.cuda`."""

from torch_hekla.device.devices import (
    DeviceProperties,
    _is_in_bad_fork,
    _lazy_init,
    current_device,
    device,
    device_count,
    get_amp_supported_dtype,
    get_device_name,
    get_device_properties,
    init,
    is_available,
    is_initialized,
    set_device,
    synchronize,
)
from torch_hekla.device.diagnostics import (
    cpu_fallbacks,
    kernel_count,
    profile_kernels,
    reset_cpu_fallbacks,
)
from torch_hekla.device.random import (
    get_rng_state,
    initial_seed,
    manual_seed,
    manual_seed_all,
    set_rng_state,
)

__all__ = [
    "DeviceProperties",
    "_is_in_bad_fork",
    "_lazy_init",
    "cpu_fallbacks",
    "current_device",
    "device",
    "device_count",
    "get_amp_supported_dtype",
    "get_device_name",
    "get_device_properties",
    "get_rng_state",
    "init",
    "initial_seed",
    "is_available",
    "is_initialized",
    "kernel_count",
    "manual_seed",
    "manual_seed_all",
    "profile_kernels",
    "reset_cpu_fallbacks",
    "set_device",
    "set_rng_state",
    "synchronize",
]
