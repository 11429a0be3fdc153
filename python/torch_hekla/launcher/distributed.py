"""`torch.distributed`'s names for NCCL and CUDA, answered by Hekla's back end."""

import sys
from typing import Any

import torch
import torch.cuda.nccl
import torch.distributed as dist

from torch_hekla.launcher.callers import TRACER, program_module
from torch_hekla.launcher.identity import name_for
from torch_hekla.launcher.names import translate, translating
from torch_hekla.launcher.patching import Function, replace, wrap

# Programs read this as "bfloat16 and ReduceOp.AVG work".
NCCL_VERSION = (2, 10, 3)


def _translate_backend(name: str) -> str:
    """Takes "nccl", or a list such as "cpu:gloo,cuda:nccl"."""
    entries = []
    for entry in name.split(","):
        device, colon, backend = entry.rpartition(":")
        device = translate(device)
        is_ours = backend == "nccl" or (device, backend) == ("hekla", "gloo")
        entries.append(device + colon + ("hekla" if is_ours else backend))
    return ",".join(entries)


def _translating_name(new: Function) -> Function:
    return lambda cls, name: _translate_backend(new(cls, name))


def _extending_gloo(initialize: Function) -> Function:
    """Gloo takes CUDA's tensors, so a group of that name must take Hekla's."""

    def wrapper(config: Any, backend: str) -> None:
        initialize(config, backend)
        if backend == "gloo":
            config.device_backend_map = {"hekla": "hekla", "cpu": "hekla"}

    return wrapper


def _naming_nccl(get_backend: Function) -> Function:
    def wrapper(group: Any = None) -> str:
        name: str = get_backend(group)
        if program_module(sys._getframe(1)) is None:
            return name
        return name.replace("hekla:", "cuda:").replace("hekla", "nccl")

    return wrapper


def _mesh_device_type(mesh: Any) -> str:
    kind: str = mesh._device_type
    if kind != "hekla" or torch.compiler.is_dynamo_compiling():
        return kind
    return name_for(program_module(sys._getframe(1), TRACER))


def install() -> None:
    if not dist.is_available():
        return
    wrap(dist.Backend, "__new__", _translating_name)
    wrap(dist.BackendConfig, "__init__", _extending_gloo)
    wrap(dist.DeviceMesh, "__init__", translating("device_type", 1))
    dist.DeviceMesh.device_type = property(_mesh_device_type)  # type: ignore[assignment, method-assign]
    for name in ("get_backend", "get_backend_config"):
        wrap(dist, name, _naming_nccl)
    # PyTorch's own modules keep the true answer, which guards their uses of NCCL's classes.
    replace({"is_nccl_available": lambda: dist.is_gloo_available()}, dist)
    wrap(
        dist,
        "is_backend_available",
        lambda available: lambda backend: available(dist.Backend(backend)),
    )
    replace({"version": lambda: NCCL_VERSION}, torch.cuda.nccl)
