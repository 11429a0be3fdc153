"""Keeps transformers from seeking downloadable kernels for a model on Hekla."""

from typing import Any

from transformers.integrations import hub_kernels


def install() -> None:
    """There are none, and the search raises for a device that it does not know."""
    kernelize = getattr(hub_kernels, "_kernels_kernelize", None)
    if kernelize is None:
        return

    def kernelize_elsewhere(model: Any, **options: Any) -> Any:
        device = options.get("device")
        return model if getattr(device, "type", device) == "hekla" else kernelize(model, **options)

    hub_kernels._kernels_kernelize = kernelize_elsewhere
