"""Lets `torch.distributed.checkpoint` save where CUDA or `mps` works too."""

from collections.abc import Callable
from typing import Any

from torch.distributed.checkpoint import filesystem


def install() -> None:
    """The writer's faster loader serves only the first kind of device that is available."""
    overlapping = filesystem._OverlappingCpuLoader

    def loader(resolve: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if filesystem._get_available_device_type() == "hekla":
            return overlapping(resolve, *args, **kwargs)
        return filesystem._SerialCpuLoader(resolve)

    filesystem._OverlappingCpuLoader = loader  # type: ignore[assignment, misc]
