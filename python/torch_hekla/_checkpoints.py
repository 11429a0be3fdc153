"""Lets `torch.distributed.checkpoint` save where CUDA or `mps` works too."""

from collections.abc import Callable
from typing import Any

import torch
from torch.distributed.checkpoint import filesystem


def install() -> None:
    """The writer's faster loader serves only the first kind of device that is available."""
    overlapping = filesystem._OverlappingCpuLoader

    def loader(resolve: Callable[[Any], Any], *args: Any, **kwargs: Any) -> Any:
        if filesystem._get_available_device_type() == "hekla":
            return overlapping(resolve, *args, **kwargs)
        if not torch.cuda.is_available():
            # The writer would have chosen this one, had Hekla not been there.
            return filesystem._SerialCpuLoader(resolve)

        def resolve_for_cuda(item: Any) -> Any:
            tensor = resolve(item)
            return tensor.cpu() if tensor.is_hekla else tensor

        return overlapping(resolve_for_cuda, *args, **kwargs)

    filesystem._OverlappingCpuLoader = loader  # type: ignore[assignment, misc]
