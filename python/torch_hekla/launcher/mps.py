"""`torch.mps`, `torch.backends.mps` and MPS's environment variables, answered by Hekla."""

import os
import platform

import torch

from torch_hekla import device as hekla
from torch_hekla.device.random import default_generator
from torch_hekla.launcher.callers import for_programs
from torch_hekla.launcher.lacking import refuse_the_rest
from torch_hekla.launcher.names import posed
from torch_hekla.launcher.patching import Function, assign, do_nothing, replace, wrap

HIGHEST_RATIO = 2.0  # MPS accepts up to this multiple of the device's memory


def set_per_process_memory_fraction(fraction: float) -> None:
    """As on MPS, 0 lifts the limit. So does a value above 1, as Hekla never swaps."""
    if not 0 <= fraction <= HIGHEST_RATIO:
        raise ValueError(f"The memory fraction is {fraction}. Use a value from 0 to 2.")

    def apply() -> None:
        if hekla.is_available():
            hekla.set_per_process_memory_fraction(min(fraction or 1.0, 1.0), 0)

    hekla._lazy_call(apply)


def honour_variables() -> None:
    """Follow MPS's variables, except where Hekla's own are set."""
    fallback = os.environ.get("PYTORCH_ENABLE_MPS_FALLBACK")
    if fallback and not os.environ.get("HEKLA_FALLBACK"):
        if fallback not in ("0", "1"):
            raise ValueError(f"PYTORCH_ENABLE_MPS_FALLBACK is '{fallback}'; it may be 0 or 1")
        os.environ["HEKLA_FALLBACK"] = "warn" if fallback == "1" else "error"

    ratio = os.environ.get("PYTORCH_MPS_HIGH_WATERMARK_RATIO")
    if ratio and not os.environ.get("HEKLA_MEMORY_LIMIT"):
        try:
            set_per_process_memory_fraction(float(ratio))
        except ValueError:
            raise ValueError(
                f"PYTORCH_MPS_HIGH_WATERMARK_RATIO is '{ratio}'; it may be a number from 0 to 2"
            ) from None


def _arm_for_mps_alone(processor: Function) -> Function:
    """Libraries offer MPS only on Apple's processor. Beside CUDA, they would then prefer MPS."""
    return for_programs(lambda: processor() if "cuda" in posed else "arm")(processor)


def _after_waiting(elapsed_time: Function) -> Function:
    """Unlike CUDA's events, MPS's wait before they tell the time."""

    def wait_and_tell(start: torch.Event, end: torch.Event) -> float:
        start.synchronize()
        end.synchronize()
        return float(elapsed_time(start, end))

    return wait_and_tell


def install() -> None:
    backend = {
        "is_available": hekla.is_available,
        "is_built": lambda: True,
        # Programs ask this to avoid the gaps of old macOS versions, which Hekla does not have.
        "is_macos_or_newer": lambda major, minor: True,
        "is_macos13_or_newer": lambda minor=0: True,
        "get_name": hekla.get_device_name,
        "get_core_count": lambda: hekla.get_device_properties().multi_processor_count,
    }
    device = {
        "Event": hekla.Event,
        "_get_default_mps_generator": default_generator,
        "_is_in_bad_fork": hekla._is_in_bad_fork,
        "current_allocated_memory": hekla.memory_allocated,
        "device_count": hekla.device_count,
        "driver_allocated_memory": hekla.memory_reserved,
        "empty_cache": hekla.empty_cache,
        "get_rng_state": hekla.get_rng_state,
        "is_available": hekla.is_available,
        "manual_seed": hekla.manual_seed,
        "recommended_max_memory": lambda: hekla.get_device_properties().total_memory,
        "seed": hekla.seed,
        "set_per_process_memory_fraction": set_per_process_memory_fraction,
        "set_rng_state": hekla.set_rng_state,
        "synchronize": hekla.synchronize,
    }
    profiler = {
        "is_capturing_metal": lambda: False,
        "is_metal_capture_enabled": lambda: False,
        "start": do_nothing,
        "stop": do_nothing,
    }
    refuse_the_rest(device, torch.mps)
    refuse_the_rest([*profiler, "profile"], torch.mps.profiler)
    replace(backend, torch.backends.mps)
    replace(device, torch.mps, torch.mps.event)
    replace(profiler, torch.mps.profiler)
    torch._deprecated_attrs["has_mps"] = torch.backends.mps.is_built
    wrap(platform, "processor", _arm_for_mps_alone)
    assign(torch.Event, "elapsed_time", _after_waiting(torch.Event.elapsed_time))
