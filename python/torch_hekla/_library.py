"""Loads the C++ library, which makes Hekla PyTorch's outside device."""

from pathlib import Path
from typing import Any

import torch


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
    torch.ops.load_library(str(libraries[0]))
    return torch.ops._hekla


# The operators of src/aten/backend/control.cpp.
control = _load()
