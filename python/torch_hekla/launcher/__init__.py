"""Make PyTorch's names for CUDA and MPS mean Hekla.

A device's name is translated where it enters PyTorch (names.py), and again where the program reads
it back (identity.py). PyTorch's own code sees Hekla throughout, and operators are untouched.
"""

import torch

from hekla_cli import cuda_packages
from hekla_cli.run import POSES, pose_in_children
from torch_hekla import _on_demand
from torch_hekla.device.devices import _lazy_call
from torch_hekla.launcher import (
    autocast,
    checkpoints,
    cuda,
    data_parallel,
    distributed,
    identity,
    legacy_types,
    mps,
    names,
    operators,
    warm_up,
)
from torch_hekla.launcher.patching import replace


def pose_as(*devices: str) -> None:
    """Make `devices`, out of "cuda" and "mps", mean Hekla; both if none is given.

    It does for a notebook what `hekla run` does for a script. It holds for the rest of this
    process and for the Python processes that it starts, and a later call can only add a device.
    """
    for device in devices:
        if device not in POSES:
            raise ValueError(f"Hekla cannot pose as {device!r}; it can pose as 'cuda' and 'mps'")
    added = set(devices or POSES) - names.posed
    if not added:
        return
    if not names.posed:
        mps.honour_variables()
        for part in (names, identity, legacy_types, checkpoints, autocast, operators):
            part.install()
        _lazy_call(warm_up.prepare_for_detection)
        for module in (torch.cuda, torch.mps, torch.backends.mps):  # Hide the real ones.
            replace({"is_available": lambda: False, "device_count": lambda: 0}, module)
    names.posed.update(added)
    if "cuda" in added:
        cuda_packages.hide()
        for part in (cuda, data_parallel, distributed):
            part.install()
        _on_demand.after_import("torchvision.io.image", f"{__name__}.jpeg:install")
        _on_demand.after_import("torch.utils.cpp_extension", f"{__name__}.extensions:install")
    if "mps" in added:
        mps.install()
    _on_demand.after_import("torch._dynamo", f"{__name__}.tracing:install")
    pose_in_children(names.posed)
