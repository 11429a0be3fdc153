"""Compiles the kernels that choose among detections before a program starts its clock.

Detectors give that step a time limit, and drop the remaining pictures when it is passed. With an
empty cache, compiling its kernels would take longer than that. So would finishing the network's
kernels, if the program had run ahead of the compiler.
"""

import contextlib
import sys

import torch

from torch_hekla._library import control
from torch_hekla.device import current_device, memory

# Sorts and scans have different kernels for short, medium and long rows.
COUNTS = (501, 2100, 20_001)


def prepare_for_detection() -> None:
    """Does nothing in a program that has not imported torchvision."""
    if "torchvision" not in sys.modules:
        return
    # If the device cannot be used, the program's own first operator says why.
    with contextlib.suppress(RuntimeError):
        if memory.max_memory_reserved() == 0:  # The program's own figures must not be reset.
            for count in COUNTS:
                _select(count)
            memory.empty_cache()
            memory.reset_peak_memory_stats()
            memory.reset_accumulated_memory_stats()
        control.wait_for_each_kernel(current_device())


def _select(count: int) -> None:
    table = torch.zeros(count, 6, dtype=torch.float32, device="hekla")
    rows, columns = (table[:, 4:] > -1).nonzero().T
    scores = table[rows, columns][:count]
    best = table[scores > -1][scores.argsort(descending=True)][: COUNTS[0]]
    if hasattr(torch.ops.torchvision, "nms"):
        torch.ops.torchvision.nms(best[:, :4], best[:, 4], 0.5)
