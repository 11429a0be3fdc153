"""Registers the "hekla" back end of `torch.distributed`, which is in src/aten/distributed."""

import atexit
import functools
import os
from datetime import timedelta

import torch
import torch.distributed as dist

from torch_hekla._library import control


@functools.cache
def _stop_at_exit() -> None:
    """The back end's threads must be out of Python before the interpreter ends."""
    owner = os.getpid()

    def stop() -> None:
        if os.getpid() == owner:  # A forked child has none of the threads.
            control.stop_communication()

    atexit.register(stop)


def _create_group(
    store: "dist.Store", rank: int, size: int, timeout: timedelta
) -> "dist.ProcessGroup":
    """Returns a whole group, so that it takes CPU tensors too, however it was asked for."""
    if not dist.is_gloo_available():
        raise RuntimeError(
            "The hekla back end needs Gloo, which this build of PyTorch lacks. Install another."
        )
    _stop_at_exit()
    gloo = dist.ProcessGroupGloo(store, rank, size, timeout)
    gloo_group, group = (dist.ProcessGroup(store, rank, size) for _ in range(2))
    gloo_group._register_backend(torch.device("cpu"), dist.ProcessGroup.BackendType.GLOO, gloo)
    control.serve_group(group.boxed(), gloo_group.boxed(), timeout // timedelta(milliseconds=1))
    return group


def register() -> None:
    if dist.is_available():
        dist.Backend.register_backend("hekla", _create_group, devices=["hekla", "cpu"])
