"""What generated code calls. It lives on in Inductor's cache, whose key covers all of Hekla."""

import struct
from typing import Any

import torch

from torch_hekla._library import control

MOST_DEVICES = 64

devices = [torch.device("hekla", index) for index in range(MOST_DEVICES)]
# Without the overload's Python wrapper, which would add half to each call.
run = control.run_generated.default._op
_convolve = control.convolve_into.default._op
expect_epilogue = control.expect_epilogue.default._op
assertion_number = control.assertion_number.default._op


def convolve(*operands: Any, out: torch.Tensor) -> None:
    _convolve(*operands, out)


def laid_out(
    result: torch.Tensor, sizes: tuple[int, ...], strides: tuple[int, ...]
) -> torch.Tensor:
    """An eager operator's result, with the strides that the generated kernels were written for."""
    if result.stride() == strides and result.shape == sizes:
        return result
    # Fake kernels differ among devices in the empty results that stand for none.
    if 0 in sizes:
        return result
    if result.shape != sizes:
        raise RuntimeError(
            f"An operator's result has the size {tuple(result.shape)}, but its fake kernel gives "
            f"{sizes}. Run the operator outside torch.compile."
        )
    if all(
        size == 1 or own == wanted for size, own, wanted in zip(sizes, result.stride(), strides)
    ):
        return result
    return result.new_empty_strided(sizes, strides).copy_(result)


def define_kernel(name: str, facts: list[int], text: str) -> int:
    return int(control.define_generated(name, text, facts))


def float_bits(number: float) -> int:
    try:
        return int.from_bytes(struct.pack("<f", number), "little")
    except OverflowError:
        return float_bits(number * float("inf"))


def double_bits(number: float) -> int:
    return int.from_bytes(struct.pack("<d", number), "little", signed=True)
