"""Loads the C++ library, which makes Hekla PyTorch's outside device."""

import re
from pathlib import Path
from typing import Any

import torch

REINSTALL = "pip install --force-reinstall --no-deps --no-cache-dir"


def library_path() -> Path:
    """Each minor version of PyTorch has its own library. Another's may crash as it loads."""
    if torch.xpu._is_compiled():
        raise ImportError(
            "Intel's XPU build of PyTorch lays out its dispatch tables in a way that Hekla cannot "
            "use. Install a CPU, CUDA or ROCm build of PyTorch."
        )
    libraries = {
        match[1]: path
        for path in sorted((Path(__file__).parent / "lib").glob("*hekla_torch*"))
        if (match := re.search(r"(\d+\.\d+)\.(so|dylib|dll)$", path.name))
    }
    if not libraries:
        raise ImportError("Hekla's library is not built. In a checkout, use `./dev exec python`.")
    minor = ".".join(torch.__version__.split(".")[:2])
    if minor not in libraries:
        raise ImportError(
            f"This Hekla was built for torch {', '.join(libraries)}, but torch {torch.__version__} "
            f"is installed. Install one of those, or rebuild it: give its source to `{REINSTALL}`."
        )
    return libraries[minor]


def _load() -> Any:
    occupant = torch._C._get_privateuse1_backend_name()
    if occupant not in ("privateuseone", "hekla"):
        raise ImportError(
            f"PyTorch has one slot for an outside device, and '{occupant}' holds it. "
            "Do not import that back end together with torch_hekla."
        )
    library = library_path()
    try:
        torch.ops.load_library(str(library))
    except OSError as error:
        raise ImportError(
            f"Hekla's library does not load: {error.__cause__ or error}. If PyTorch or glslang has "
            f"changed since it was built, give its source to `{REINSTALL}`."
        ) from None
    return torch.ops._hekla


# The operators of src/aten/backend/control.cpp.
control = _load()
