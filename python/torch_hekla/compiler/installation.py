"""Installs the compiler's parts so that none can break another device's compiles.

The parts use private names of PyTorch. If one is missing, the error waits for a Hekla compile.
"""

import contextlib
import importlib
from typing import Any, NoReturn

import torch

_failures: list[Exception] = []


def _attempt(part: str) -> bool:
    try:
        importlib.import_module(f"torch_hekla.compiler.{part}").install()
    except Exception as error:
        _failures.append(error)
        return False
    return True


def _refuse(*_args: Any, **_kwargs: Any) -> NoReturn:
    raise RuntimeError(
        f"torch.compile cannot compile for hekla with PyTorch {torch.__version__}, whose compiler "
        f"has changed: {_failures[0]!r}. Install a PyTorch that this Hekla supports, or run the "
        "model without torch.compile. Other devices are not affected."
    ) from _failures[0]


def check() -> None:
    if _failures:
        _refuse()


def _register_refusal() -> None:
    from torch._inductor.codegen.common import register_backend_for_device
    from torch._inductor.codegen.wrapper import PythonWrapperCodegen
    from torch._inductor.custom_graph_pass import CustomGraphModulePass

    class Refusal(CustomGraphModulePass):
        __call__ = staticmethod(_refuse)

        def uuid(self) -> str:
            return "refusal"

    register_backend_for_device(
        "hekla", _refuse, PythonWrapperCodegen, device_custom_pass=Refusal()
    )


def into_dynamo() -> None:
    _attempt("interface")


def into_partitioner() -> None:
    _attempt("recomputation")


def into_inductor() -> None:
    if not _attempt("backend"):
        # Failing that, Inductor says that it does not support the device.
        with contextlib.suppress(Exception):
            _register_refusal()
