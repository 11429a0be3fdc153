"""Replaces PyTorch's private functions for the graphs that use Hekla, and for no others.

Other graphs reach the originals with their arguments untouched, whatever the signatures are.
"""

import contextvars
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

Function = Callable[..., Any]

_is_for_hekla = contextvars.ContextVar("is_for_hekla", default=False)


def is_hekla(device: torch.device | None) -> bool:
    return device is not None and device.type == "hekla"


def _holds_a_hekla_tensor(tree: Any) -> bool:
    return any(
        isinstance(each, torch.Tensor) and is_hekla(each.device) for each in tree_leaves(tree)
    )


def is_on_hekla(node: torch.fx.Node) -> bool:
    return _holds_a_hekla_tensor(node.meta.get("val"))


def _concerns_hekla(arguments: Sequence[Any]) -> bool:
    """Judges by a graph, by a compiled one, or else by the tensors."""
    for each in arguments:
        if isinstance(each, torch.fx.GraphModule):
            return any(map(is_on_hekla, each.graph.nodes))
        if "hekla" in getattr(each, "device_types", ()):
            return True
    return _holds_a_hekla_tensor(arguments)


def diverted(original: Function, own: Function) -> Function:
    """During a stage for Hekla, calls `own` with the original ahead of the arguments."""

    def replacement(*args: Any, **kwargs: Any) -> Any:
        return own(original, *args, **kwargs) if _is_for_hekla.get() else original(*args, **kwargs)

    return replacement


def _as_stage(function: Function) -> Function:
    def stage(*args: Any, **kwargs: Any) -> Any:
        token = _is_for_hekla.set(_concerns_hekla((*args, *kwargs.values())))
        try:
            return function(*args, **kwargs)
        finally:
            _is_for_hekla.reset(token)

    return stage


class Patches:
    """Each original is looked up as it is named, so a missing one fails before any is replaced."""

    def __init__(self) -> None:
        self._changes: list[Callable[[], None]] = []

    def replaces(self, owner: Any, name: str, is_stage: bool = False) -> Callable[[Function], None]:
        """A stage's arguments tell whether it is for Hekla. The others act only within a stage."""

        def add(own: Function) -> None:
            replacement = diverted(getattr(owner, name), own)
            if is_stage:
                replacement = _as_stage(replacement)
            if isinstance(vars(owner).get(name), staticmethod | classmethod):
                replacement = staticmethod(replacement)
            self._changes.append(partial(setattr, owner, name, replacement))

        return add

    def replaces_entries(self, table: dict[Any, Any], *keys: Any) -> Callable[[Function], None]:
        def add(own: Function) -> None:
            replacements = {key: diverted(table[key], own) for key in keys}
            self._changes.append(partial(table.update, replacements))

        return add

    def sets(self, table: dict[Any, Any], key: Any, value: Any) -> None:
        self._changes.append(partial(table.update, {key: value}))

    def apply(self) -> None:
        for change in self._changes:
            change()
