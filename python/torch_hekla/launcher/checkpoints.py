"""The device names in a checkpoint, and in the `map_location` that a program opens it with."""

from typing import Any

import torch

from torch_hekla.launcher.identity import name_for
from torch_hekla.launcher.names import translate
from torch_hekla.launcher.patching import Function, wrap

# Ahead of PyTorch's own deserializers, the first of which has priority 10.
DESERIALIZER_PRIORITY = 9


def _restore_storage(storage: Any, location: str) -> Any:
    translated = translate(location)
    if translated == location:
        return None
    return torch.serialization.default_restore_location(storage, translated)


def _matching_heklas_tags(make_restorer: Function) -> Function:
    """A program expects the tag "cuda:0" in its own files, which hold "hekla:0"."""

    def wrapper(places: Any) -> Any:
        if isinstance(places, dict):
            return make_restorer({translate(tag): place for tag, place in places.items()} | places)
        if callable(places):
            name = name_for(getattr(places, "__module__", None) or "")
            return make_restorer(lambda data, tag: places(data, tag.replace("hekla", name)))
        return make_restorer(places)

    return wrapper


def install() -> None:
    torch.serialization.register_package(DESERIALIZER_PRIORITY, lambda _: None, _restore_storage)
    wrap(torch.serialization, "_get_restore_location", _matching_heklas_tags)
