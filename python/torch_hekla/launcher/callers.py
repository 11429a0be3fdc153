"""Tells the program and its libraries, which see the pose, from PyTorch, which must see Hekla."""

import sys
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any

from torch_hekla.launcher.patching import Function, wrap

_OWN_PACKAGES = frozenset({"torch", "torch_hekla", "functorch", "torchgen", "hekla_cli"})
# The modules in which Dynamo evaluates calls for the code that it traces.
TRACER = ("torch._dynamo.variables.",)


def program_module(frame: FrameType, proxies: tuple[str, ...] = ()) -> str | None:
    """The module that runs in `frame`, or None if it is PyTorch's or Hekla's own.

    A module whose name starts with one of `proxies` asks on behalf of the code being traced.
    """
    module: str = frame.f_globals.get("__name__") or ""
    if module.partition(".")[0] not in _OWN_PACKAGES:
        return module
    return traced_module() if module.startswith(proxies) else None


def traced_module() -> str | None:
    from torch_hekla.launcher.tracing import current_module

    module = current_module()
    return None if module is None or module.partition(".")[0] in _OWN_PACKAGES else module


def for_programs(answer: Function) -> Callable[[Function], Function]:
    """A decorator that calls `answer` instead, unless PyTorch itself asks."""

    def decorate(function: Function) -> Function:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            is_own = program_module(sys._getframe(1), TRACER) is None
            return (function if is_own else answer)(*args, **kwargs)

        return wrapper

    return decorate


def answer_programs(module: ModuleType, **answers: Function) -> None:
    for name, answer in answers.items():
        wrap(module, name, for_programs(answer))
