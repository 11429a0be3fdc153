"""Registers the back end with Inductor."""

import functools
import hashlib
from pathlib import Path

import torch
from torch._inductor.codegen import common
from torch._inductor.custom_graph_pass import CustomGraphModulePass

from torch_hekla._library import library_path
from torch_hekla.compiler import (
    convolutions,
    corrections,
    decompositions,
    flex,
    installation,
    patches,
    rewrites,
)
from torch_hekla.compiler.scheduling import Scheduling
from torch_hekla.compiler.wrapper import Wrapper


@functools.cache
def _digest() -> bytes:
    files = [library_path(), *sorted(Path(__file__).parent.glob("*.py"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


class _GraphPass(CustomGraphModulePass):
    def __call__(self, gm: torch.fx.GraphModule) -> None:
        installation.check()
        rewrites.fold_biases(gm.graph)
        rewrites.drop_unused_indices(gm.graph)
        rewrites.share_heads(gm.graph)
        convolutions.take_over(gm.graph)

    def uuid(self) -> tuple[bytes, bool]:
        """It joins the key of Inductor's cache."""
        return _digest(), convolutions.allows_reduced_precision()


def install() -> None:
    graph_pass = _GraphPass()
    graph_pass.uuid()  # Every device's compiles call it, so it must not be the first to fail there.
    # Generated code needs no stream and no current device, as on the CPU.
    common.register_device_op_overrides("hekla", common.get_device_op_overrides("cpu"))
    common.register_backend_for_device("hekla", Scheduling, Wrapper, device_custom_pass=graph_pass)
    decompositions.install()
    patches.install()
    corrections.install()
    flex.install()
