"""Hides what needs the real CUDA, so that a program under the launcher takes its own fallback.

Libraries look for these before they import torch, so this module must not import it.
"""

import functools
import struct
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder
from typing import IO, Any

PACKAGES = frozenset(
    [
        "apex",
        "causal_conv1d",
        "cupy",
        "fla",
        "flash_attn",
        "flash_attn_3",
        "flash_attn_interface",
        "flashinfer",
        "liger_kernel",
        "mamba_ssm",
        "sageattention",
        "tensorrt",
        "transformer_engine",
        "triton",
        "xformers",
    ]
)
# An extension module that links to one of these was compiled for PyTorch's CUDA or ROCm.
_LIBRARIES = (b"\0libc10_cuda.", b"\0libtorch_cuda.", b"\0libc10_hip.", b"\0libtorch_hip.")
# These keep their operators for every device in one library.
_KEPT = ("torch", "torchaudio", "torchcodec", "torchvision", "functorch")

_ELF64_LITTLE_ENDIAN = b"\x7fELF\2\1"
_SHT_DYNAMIC = 6


def _dynamic_strings(file: IO[bytes]) -> bytes:
    """The table of an ELF file that names the libraries which it needs."""
    magic, start, size, count = struct.unpack("<6s34xQ10xHH2x", file.read(64))
    if magic != _ELF64_LITTLE_ENDIAN:
        return b""
    file.seek(start)
    sections = [struct.unpack_from("<4xI16xQQI", file.read(size)) for _ in range(count)]
    for kind, _, _, link in sections:
        if kind == _SHT_DYNAMIC:
            _, offset, length, _ = sections[link]
            file.seek(offset)
            return file.read(length)
    return b""


def _needs_cuda(spec: ModuleSpec) -> bool:
    if spec.name in PACKAGES:
        return True
    if not isinstance(spec.loader, ExtensionFileLoader) or spec.name.partition(".")[0] in _KEPT:
        return False
    try:
        with open(spec.loader.path, "rb") as file:
            strings = _dynamic_strings(file)
    except (OSError, IndexError, struct.error):  # The import says what is wrong with the file.
        return False
    return any(library in strings for library in _LIBRARIES)


@functools.cache
def hide() -> None:
    """A finder of our own could refuse an import, but not make `find_spec` answer None."""
    find = PathFinder.find_spec

    def find_spec(_: type, *args: Any, **kwargs: Any) -> ModuleSpec | None:
        spec = find(*args, **kwargs)
        return None if spec is None or _needs_cuda(spec) else spec

    PathFinder.find_spec = classmethod(find_spec)  # type: ignore[method-assign, assignment]
