"""Lets PyTorch's profiler finish stopping before a late error is raised.

It waits for the device first. Interrupted there, it would stay on and crash the process.
"""

import functools
import threading
from collections.abc import Callable
from typing import Any

import torch

from torch_hekla import device

_this_thread = threading.local()


def _raising_last(method: Callable[..., Any], waits: bool) -> Callable[..., Any]:
    @functools.wraps(method)
    def call(self: Any, *args: Any) -> Any:
        is_outermost = "errors" not in vars(_this_thread)
        errors = vars(_this_thread).setdefault("errors", [])
        try:
            if waits and self.enabled and self.use_device == "hekla":
                try:
                    device.synchronize()
                except torch.AcceleratorError as error:
                    errors.append(error)
            return method(self, *args)
        finally:
            if is_outermost:
                del _this_thread.errors
                if errors:
                    raise errors[0]

    return call


def install() -> None:
    inner, outer = torch.autograd.profiler.profile, torch.profiler.profile
    for kind, name in ((inner, "__exit__"), (outer, "__exit__"), (outer, "stop"), (outer, "step")):
        setattr(kind, name, _raising_last(getattr(kind, name), waits=kind is inner))
