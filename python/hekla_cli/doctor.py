"""List each device and its features, test it, and explain whatever is missing."""

import argparse
import importlib.metadata
import os
import platform
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hekla_cli.transcript import Transcript

if TYPE_CHECKING:
    from torch_hekla.device import DeviceProperties

DRIVERS = (
    "NVIDIA's driver includes Vulkan; in a container, add `graphics` to "
    "NVIDIA_DRIVER_CAPABILITIES. For AMD and Intel, install mesa-vulkan-drivers. On macOS, "
    "`brew install molten-vk vulkan-loader`."
)
# A report gives the values of these. Any other may hold a path or a name.
PLAIN_VARIABLES = (
    "HEKLA_DISABLE",
    "HEKLA_EMULATE",
    "HEKLA_FALLBACK",
    "HEKLA_GPU_TILES",
    "HEKLA_LABELS",
    "HEKLA_MEMORY_LIMIT",
    "HEKLA_POSE",
    "HEKLA_RATES",
    "HEKLA_SOFTWARE_MATRIX",
    "HEKLA_SYNC",
    "HEKLA_VISIBLE_DEVICES",
)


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
    elif not (
        device.float16_matrix
        or "matrix" in os.environ.get("HEKLA_DISABLE", "")
        or any(each.startswith("Matrices") for each in device.unused_features)
    ):
        notes.append(
            "No cooperative matrices are on offer. If the GPU has matrix units, update its driver."
        )
    return notes


def describe(transcript: Transcript, index: int, device: "DeviceProperties") -> None:
    show = transcript.show
    features = ("float64", "float16", "float32_subnormals", "float32_atomic_add", "int64_atomics")
    transcript.say(f"\nhekla:{index}  {device.name}")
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
    show(
        "measured",
        f"{device.bytes_per_second / 1e9:.0f} GB/s; "
        f"{device.operations_per_second / 1e9:.0f} GFLOP/s without matrix units; "
        f"{1e6 / device.launches_per_second:.1f} µs for a launch",
    )
    for sentence in device.unused_features:
        show("unused", sentence)


def check_device(transcript: Transcript, device: str, is_thorough: bool) -> bool:
    from hekla_cli import self_test, speed_check, wide_check

    suites = {"self-test": self_test.CHECKS}
    if is_thorough:
        suites["conformance"] = wide_check.CHECKS
    is_fit = True
    for label, checks in suites.items():
        has_passed = True
        for line in self_test.failures(device, checks):
            transcript.show(label, line)
            has_passed = is_fit = False
        if has_passed:
            transcript.show(label, f"passed {len(checks)} checks")
    if is_thorough:
        for line in speed_check.figures(device):
            transcript.show("speed", line)
    return is_fit


def installed_version() -> str:
    try:
        return importlib.metadata.version("torch-hekla")
    except importlib.metadata.PackageNotFoundError:
        return "from a checkout"


def examine(transcript: Transcript, is_thorough: bool) -> bool:
    """Prints the report. False, or an exception that names a remedy, means that Hekla is unfit."""
    show = transcript.show
    transcript.say("Installation")
    show("hekla", installed_version())
    show("python", f"{platform.python_version()} on {platform.system()} {platform.machine()}")
    for name, value in sorted(os.environ.items()):
        if name.startswith("HEKLA_"):
            show(
                "variable", f"{name}={value}", None if name in PLAIN_VARIABLES else f"{name} is set"
            )
    try:
        show("torch", importlib.import_module("torch").__version__)
    except ImportError as error:
        raise ImportError(f"PyTorch does not import ({error}). Run `pip install torch`.") from None

    from torch_hekla import device as hekla
    from torch_hekla._library import control

    show("compiler", control.compiler_version())
    if folder := control.cache_folder():
        show("kernel cache", folder, "in use")
    else:
        show("kernel cache", "none; set HEKLA_CACHE_DIR to keep kernels")
    if not hekla.is_available():
        reason = control.unavailable_reason().removesuffix(" `hekla doctor` shows what is missing.")
        raise RuntimeError(f"{reason} {DRIVERS}" if "driver" in reason else reason)
    for line in control.rejected_devices():
        show("unusable", line)

    is_fit = True
    for index in range(hekla.device_count()):
        device = hekla.get_device_properties(index)
        describe(transcript, index, device)
        if not check_device(transcript, f"hekla:{index}", is_thorough):
            is_fit = False
            show("advice", "Update the driver. HEKLA_DISABLE=matrix avoids its matrix units.")
        for note in advice(device, control):
            show("advice", note)
    return is_fit


def diagnose(transcript: Transcript, is_thorough: bool) -> bool:
    try:
        is_fit = examine(transcript, is_thorough)
    except (ImportError, RuntimeError, ValueError) as error:
        transcript.show("PROBLEM", first_line(error))
        is_fit = False
    transcript.say("\nHekla is ready." if is_fit else "\nHekla is not ready.")
    return is_fit


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="hekla doctor", description=__doc__)
    parser.add_argument(
        "--report",
        nargs="?",
        const="hekla-report.txt",
        metavar="FILE",
        help="add a wider comparison with the CPU and some timings, and write all of it, without "
        "personal details, to FILE (default: hekla-report.txt) for a bug report",
    )
    path = parser.parse_args(arguments).report
    if path is None:
        return 0 if diagnose(Transcript(), is_thorough=False) else 1
    try:
        with open(path, "w", encoding="utf-8") as file:
            is_fit = diagnose(Transcript(file), is_thorough=True)
    except OSError as error:
        parser.error(f"cannot write the report to {path}: {error.strerror}. Name another file.")
    print(f"The report is in {path}. Attach it to your bug report.")
    return 0 if is_fit else 1
