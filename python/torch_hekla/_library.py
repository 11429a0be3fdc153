"""Loads the C++ library, which makes Hekla PyTorch's outside device."""

import mmap
import os
import re
import sys
from pathlib import Path
from typing import Any

import torch

REINSTALL = "pip install --force-reinstall --no-deps --no-cache-dir"


def _check_torch(library: Path) -> None:
    """Runs before loading, because a library for another PyTorch may crash as it loads."""
    if torch.xpu._is_compiled():
        raise ImportError(
            "Intel's XPU build of PyTorch lays out its dispatch tables in a way that Hekla cannot "
            "use. Install a CPU, CUDA or ROCm build of PyTorch."
        )
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        stamp = re.search(rb"Hekla built for torch (\d+\.\d+)", data)
        built_for = stamp[1].decode() if stamp else "another version"
    if not torch.__version__.startswith(f"{built_for}."):
        raise ImportError(
            f"Hekla was built for torch {built_for}, but torch {torch.__version__} is installed. "
            f"Rebuild it: give its source to `{REINSTALL}`."
        )


def _reveal_conda_drivers() -> None:
    """The Vulkan loader does not look where conda puts drivers, such as conda-forge's lavapipe."""
    prefix = Path(sys.base_prefix).resolve()
    if not (prefix / "conda-meta").is_dir() or not (prefix / "share/vulkan/icd.d").is_dir():
        return
    folders = os.environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share"
    if str(prefix / "share") not in folders.split(":"):
        os.environ["XDG_DATA_DIRS"] = f"{folders}:{prefix / 'share'}"


def _load() -> Any:
    occupant = torch._C._get_privateuse1_backend_name()
    if occupant not in ("privateuseone", "hekla"):
        raise ImportError(
            f"PyTorch has one slot for an outside device, and '{occupant}' holds it. "
            "Do not import that back end together with torch_hekla."
        )
    libraries = sorted((Path(__file__).parent / "lib").glob("*hekla.*"))
    if not libraries:
        raise ImportError("Hekla's library is not built. In a checkout, use `./dev exec python`.")
    _check_torch(libraries[0])
    _reveal_conda_drivers()
    try:
        torch.ops.load_library(str(libraries[0]))
    except OSError as error:
        raise ImportError(
            f"Hekla's library does not load: {error.__cause__ or error}. If PyTorch or glslang has "
            f"changed since it was built, give its source to `{REINSTALL}`."
        ) from None
    return torch.ops._hekla


# The operators of src/aten/backend/control.cpp.
control = _load()
