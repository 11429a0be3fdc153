"""Users' own kernels, written in GLSL."""

import struct
from types import SimpleNamespace
from typing import Any

import torch

from torch_hekla._library import control
from torch_hekla.device import devices
from torch_hekla.device.shader_source import ELEMENTS, KernelSource, Parameter, split_kernels

DEFAULT_GROUP_SIZE = 256
MOST_THREADS = 2**32 - 2**16
MOST_ARRAY_BYTES = 2**32  # Some drivers wrap an array's index beyond this.
PACKING = {
    "float": "<fxxxx",
    "double": "<d",
    "int": "<ixxxx",
    "uint": "<Ixxxx",
    "int64_t": "<q",
    "bool": "<q",
}


class Kernel:
    """One `kernel void` function, which takes a tensor for each array and a number for the rest."""

    def __init__(self, source: KernelSource) -> None:
        self._source = source
        self._built: dict[tuple[int, int], int] = {}
        self._build(devices.current_device(), DEFAULT_GROUP_SIZE)

    def __call__(
        self, *arguments: Any, threads: int | None = None, group_size: int = DEFAULT_GROUP_SIZE
    ) -> None:
        """Runs `threads` threads: by default, one for each element of the first tensor."""
        name, parameters = self._source.name, self._source.parameters
        if len(arguments) != len(parameters):
            expected = ", ".join(each.name for each in parameters)
            raise TypeError(f"{name}({expected}) was given {len(arguments)} arguments")
        pairs = list(zip(parameters, arguments))
        arrays = [(each, self._checked(each, value)) for each, value in pairs if each.is_array]
        words = [self._word(each, value) for each, value in pairs if not each.is_array]
        tensors = [tensor for _, tensor in arrays]
        if len({tensor.device for tensor in tensors}) > 1:
            raise RuntimeError(f"{name}: its tensors must all be on the same device")

        threads = tensors[0].numel() if threads is None else threads
        if not (isinstance(threads, int) and isinstance(group_size, int)):
            raise TypeError(f"{name}: threads and group_size must be ints")
        if not 0 <= threads <= MOST_THREADS:
            raise ValueError(f"{name}: threads is {threads}. Use 0 to {MOST_THREADS}")
        shader = self._build(tensors[0].device.index, group_size)
        if self._source.has_barrier and threads % group_size:
            raise ValueError(
                f"{name} has a barrier, so threads ({threads}) must be a multiple of "
                f"group_size ({group_size})"
            )
        lengths = [tensor.numel() for tensor in tensors]
        control.run_shader(shader, tensors, [*lengths, *words, threads], -(-threads // group_size))
        torch.autograd.graph.increment_version(
            [tensor for each, tensor in arrays if each.is_written]
        )

    def _build(self, device: int, group_size: int) -> int:
        if (device, group_size) not in self._built:
            try:
                self._built[device, group_size] = control.build_shader(
                    device, self._source.text, group_size
                )
            except RuntimeError as error:
                title, _, log = str(error).partition("\n")
                if "cannot compile" not in title:
                    raise
                raise SyntaxError(f"cannot compile {self._source.name}:\n{log.strip()}") from None
        return self._built[device, group_size]

    def _checked(self, parameter: Parameter, value: Any) -> torch.Tensor:
        where = f"{self._source.name}: {parameter.name}"
        if not isinstance(value, torch.Tensor) or value.dtype not in ELEMENTS[parameter.type]:
            dtypes = " or ".join(map(str, ELEMENTS[parameter.type]))
            given = getattr(value, "dtype", type(value).__name__)
            raise TypeError(f"{where} must be a tensor of {dtypes}, not {given}")
        if value.device.type != "hekla":
            raise RuntimeError(f"{where} is on {value.device}. Move it with .to('hekla')")
        if (
            value.layout != torch.strided
            or not value.is_contiguous()
            or value.is_conj()
            or value.is_neg()
        ):
            raise ValueError(f"{where} must be contiguous, with no lazy conjugation or negation")
        if value.nbytes >= MOST_ARRAY_BYTES:
            raise ValueError(f"{where} has 4 GiB or more. Pass it in slices")
        return value

    def _word(self, parameter: Parameter, value: Any) -> int:
        try:
            if isinstance(value, torch.Tensor):  # It would wait for the device, unnoticed.
                raise TypeError
            return int.from_bytes(
                struct.pack(PACKING[parameter.type], value), "little", signed=True
            )
        except (struct.error, OverflowError, TypeError):
            where = f"{self._source.name}: {parameter.name}"
            raise TypeError(
                f"{where} must be a number that fits {parameter.type}, not {value!r}"
            ) from None


def compile_shader(source: str) -> SimpleNamespace:
    """Compiles GLSL, and returns an object with an attribute for each `kernel void` function."""
    devices.init()
    return SimpleNamespace(**{each.name: Kernel(each) for each in split_kernels(source)})
