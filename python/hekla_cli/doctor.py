"""List each device and its features, test it, and explain whatever is missing."""

import argparse
import importlib
import os
import platform
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch_hekla.device import DeviceProperties

DRIVERS = (
    "NVIDIA's driver includes Vulkan; in a container, add `graphics` to "
    "NVIDIA_DRIVER_CAPABILITIES. For AMD and Intel, install mesa-vulkan-drivers. On macOS, "
    "`brew install molten-vk vulkan-loader`."
)


def show(label: str, text: object) -> None:
    print(f"  {label:12} {text}", flush=True)


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


def matmul_path(shape: tuple[int, int, int] | None) -> str:
    return f"{'×'.join(map(str, shape))} matrix units" if shape else "portable register tiles"


def advice(device: "DeviceProperties", control: Any) -> list[str]:
    """What would make this device faster or safer."""
    notes = []
    if device.truncates_loops:
        notes.append(
            "This old lavapipe cuts long loops short. Install a newer Mesa, such as conda-forge's "
            "mesa-lavapipe."
        )
    if not device.float64:
        notes.append("float64 is computed with integers here: at full precision, but slowly.")
    if device.kind == "software":
        notes.append(f"This is a slow software driver. If the machine has a GPU: {DRIVERS}")
    elif not control.compiler_has_matrices():
        notes.append(
            "This glslang cannot use matrix units. Rebuild Hekla with glslang 14 or later."
        )
    elif not device.float16_matrix and "matrix" not in os.environ.get("HEKLA_DISABLE", ""):
        notes.append(
            "No cooperative matrices are on offer. If the GPU has matrix units, update its driver."
        )
    return notes


def describe(index: int, device: "DeviceProperties") -> None:
    features = ("float64", "float16", "float32_subnormals", "float32_atomic_add", "int64_atomics")
    print(f"\nhekla:{index}  {device.name}")
    show("driver", f"{device.driver}; Vulkan {device.vulkan_version}; {device.kind}")
    total, largest = device.total_memory / 2**30, device.largest_allocation / 2**30
    show("memory", f"{total:.2f} GiB; at most {largest:.2f} GiB in one tensor")
    show(
        "cores",
        f"{device.multi_processor_count}; subgroups of {device.subgroup_size}; "
        f"{device.shared_memory // 1024} KiB of shared memory",
    )
    show("has", ", ".join(name for name in features if getattr(device, name)) or "-")
    show("lacks", ", ".join(name for name in features if not getattr(device, name)) or "-")
    show(
        "matmul",
        f"float16 on {matmul_path(device.float16_matrix)}; "
        f"bfloat16 on {matmul_path(device.bfloat16_matrix)}",
    )


def examine() -> bool:
    """Prints the report. False, or an exception that names a remedy, means that Hekla is unfit."""
    print("Installation")
    show("python", f"{platform.python_version()} on {platform.system()} {platform.machine()}")
    for name, value in sorted(os.environ.items()):
        if name.startswith("HEKLA_"):
            show("variable", f"{name}={value}")
    try:
        show("torch", importlib.import_module("torch").__version__)
    except ImportError as error:
        raise ImportError(f"PyTorch does not import ({error}). Run `pip install torch`.") from None

    from hekla_cli.self_test import failures
    from torch_hekla import device as hekla
    from torch_hekla._library import control

    show("library", f"{control.build_stamp()}; {control.compiler_version()}")
    show("kernel cache", control.cache_folder() or "none; set HEKLA_CACHE_DIR to keep kernels")
    if not hekla.is_available():
        reason = control.unavailable_reason().removesuffix(" `hekla doctor` shows what is missing.")
        raise RuntimeError(f"{reason} {DRIVERS}" if "driver" in reason else reason)
    for line in control.rejected_devices():
        show("unusable", line)

    is_fit = True
    for index in range(hekla.device_count()):
        device = hekla.get_device_properties(index)
        describe(index, device)
        failed = failures(f"hekla:{index}")
        for line in failed or ["passed"]:
            show("self-test", line)
        if failed:
            show("advice", "Update the driver. HEKLA_DISABLE=matrix avoids its matrix units.")
        for note in advice(device, control):
            show("advice", note)
        is_fit = is_fit and not failed
    return is_fit


def main(arguments: Sequence[str]) -> int:
    argparse.ArgumentParser(prog="hekla doctor", description=__doc__).parse_args(arguments)
    try:
        is_fit = examine()
    except (ImportError, RuntimeError, ValueError) as error:
        show("PROBLEM", first_line(error))
        is_fit = False
    print("\nHekla is ready." if is_fit else "\nHekla is not ready.")
    return 0 if is_fit else 1
