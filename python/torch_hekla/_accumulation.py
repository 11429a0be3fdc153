"""Keeps float32 accumulation where PyTorch's Python code grants it by the device's name."""

import functools
from typing import Any

import torch


def install() -> None:
    """Gives the chunked `linear_cross_entropy` the automatic options that the CPU gets.

    On a device that it does not know, it would keep logits and running sums in 16 bits.
    """
    options: Any = getattr(torch.nn, "LinearCrossEntropyOptions", None)
    adjust = getattr(options, "_adjust", None)
    if adjust is None:
        return

    @functools.wraps(adjust)
    def adjust_as_for_the_cpu(
        self: Any,
        num_batches: int,
        in_features: int,
        num_classes: int,
        dtype: torch.dtype,
        device: torch.device | None = None,
    ) -> Any:
        if device is not None and device.type == "hekla" and dtype.itemsize == 2:
            device = torch.device("cpu")
        return adjust(self, num_batches, in_features, num_classes, dtype, device)

    options._adjust = adjust_as_for_the_cpu
