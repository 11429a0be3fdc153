"""What generated code calls. It lives on in Inductor's cache, whose key covers this package."""

import itertools
import struct
from collections.abc import Sequence
from typing import Any

import torch

from torch_hekla._library import control

MOST_DEVICES = 64

devices = [torch.device("hekla", index) for index in range(MOST_DEVICES)]
# Without the overload's Python wrapper, which would add half to each call.
run = control.run_fused.default._op
_convolve = control.convolve_into.default._op
expect_follower = control.expect_follower.default._op


def convolve(*operands: Any, out: torch.Tensor) -> None:
    _convolve(*operands, out)


def define_kernel(
    name: str, operands: Sequence[Sequence[int]], facts: dict[str, int], text: str
) -> int:
    return int(control.define_fused(name, text, list(itertools.chain(*operands)), facts))


def float_bits(number: float) -> int:
    try:
        return int.from_bytes(struct.pack("<f", number), "little")
    except OverflowError:
        return float_bits(number * float("inf"))


def double_bits(number: float) -> int:
    return int.from_bytes(struct.pack("<d", number), "little", signed=True)
