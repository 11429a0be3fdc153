"""Hekla, a GPU device for PyTorch on Vulkan. Importing it adds "hekla" and `torch.hekla`."""

import atexit
import copyreg
from typing import Any

import torch

from torch_hekla import (
    _accumulation,
    _attention,
    _handover,
    _on_demand,
    _other_gpus,
    _profiler,
    _signals,
    _torchscript,
    device,
    distributed,
)
from torch_hekla._library import control
from torch_hekla.launcher import pose_as

__all__ = ["device", "pose_as"]


def _reduce_device(where: torch.device) -> Any:
    """Pickles a Hekla device under its slot's name, which a PyTorch without Hekla can read."""
    kind = "privateuseone" if where.type == "hekla" else where.type
    return torch.device, (kind,) if where.index is None else (kind, where.index)


torch.utils.rename_privateuse1_backend("hekla")
torch._register_device_module("hekla", device)
torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)
copyreg.pickle(torch.device, _reduce_device)
atexit.register(control.prepare_to_exit)
_signals.install()
_on_demand.install()
_accumulation.install()
_attention.install()
_handover.install()
_other_gpus.install()
_profiler.install()
_torchscript.install()
distributed.register()
