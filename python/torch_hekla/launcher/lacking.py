"""Makes the names that Hekla cannot answer say so, so that none reaches a real CUDA or MPS."""

import inspect
from collections.abc import Collection
from types import ModuleType
from typing import Any, NoReturn

from torch_hekla.launcher.patching import Function, replace


def message(name: str) -> str:
    return f"Hekla lacks {name}: the device that this program sees is Hekla, which runs on Vulkan."


def lacking(name: str) -> Function:
    def refuse(*_args: Any, **_kwargs: Any) -> NoReturn:
        raise NotImplementedError(message(name))

    return refuse


def refuse_the_rest(kept: Collection[str], module: ModuleType, *submodules: ModuleType) -> None:
    """Replaces the public functions and classes of `module` that are not in `kept`."""
    refusals: dict[str, Any] = {}
    for name, value in vars(module).items():
        is_own = getattr(value, "__module__", "").startswith(module.__name__)
        if name.startswith("_") or name in kept or not callable(value) or not is_own:
            continue
        refuse = lacking(f"{module.__name__}.{name}")
        if not inspect.isclass(value):
            refusals[name] = refuse
        elif not issubclass(value, Exception):
            refusals[name] = type(name, (), {"__new__": refuse, "__module__": module.__name__})
    replace(refusals, module, *submodules)
