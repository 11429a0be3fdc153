"""Gives Hekla's recursive filter to builds of torchaudio that have no compiled operators."""

import inspect
import sys
from typing import Any

import torch

from torch_hekla._library import control


def install() -> None:
    """Those loop over the samples in Python."""
    filtering: Any = sys.modules["torchaudio.functional.filtering"]
    loop = getattr(filtering, "_lfilter_core_loop", None)
    if not inspect.isfunction(loop):
        return

    def filter_recursively(wave: torch.Tensor, *others: torch.Tensor) -> None:
        (control.filter_recursively if wave.device.type == "hekla" else loop)(wave, *others)

    filtering._lfilter_core_loop = filter_recursively
