"""What a case is given, and what it gives back."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import torch
from torch import Tensor, nn

T = TypeVar("T")
CallableT = TypeVar("CallableT", bound=Callable[..., Any])
ModuleT = TypeVar("ModuleT", bound=nn.Module)

# Large inputs repeat this many random numbers. It is prime, so no two rows are alike.
RANDOM_PERIOD = 1_000_003
SAMPLED_ELEMENTS = 4096  # of each result, compared between the sides


class NotApplicableError(Exception):
    """The case cannot be built, and is skipped. The message says why."""


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


@dataclass(frozen=True)
class Setting:
    device: str
    size: str
    channels_last: bool
    compile_mode: str | None = None
    seed: int = 0

    def compiled(self, model: CallableT) -> CallableT:
        if self.compile_mode is None:
            return model
        return cast(CallableT, torch.compile(model, mode=self.compile_mode))

    def pick(self, small: T, medium: T, full: T) -> T:
        return {"small": small, "medium": medium, "full": full}[self.size]

    def computes_in(self, dtype: torch.dtype) -> torch.dtype:
        """Most CPUs emulate 16-bit arithmetic, which would make them an unfairly slow rival."""
        return torch.float32 if self.device == "cpu" else dtype

    def random(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        count = math.prod(shape)
        period = torch.randn(min(count, RANDOM_PERIOD)).to(dtype).to(self.computes_in(dtype))
        values = period.to(self.device).repeat(math.ceil(count / len(period)))
        return self._lay_out(values[:count].view(shape)).clone()

    def place(self, model: ModuleT, dtype: torch.dtype = torch.float32) -> ModuleT:
        for parameter in model.to(dtype).to(self.computes_in(dtype)).parameters():
            parameter.data = self._lay_out(parameter.data)
        return model.to(self.device)

    def materialise(self, model: ModuleT, dtype: torch.dtype) -> ModuleT:
        """Gives a meta model random weights on the device, which is far quicker than the host."""
        model.to(self.computes_in(dtype)).to_empty(device=self.device).requires_grad_(False)
        period = self.random(RANDOM_PERIOD, dtype=dtype)
        for number, (name, parameter) in enumerate(model.named_parameters()):
            count = parameter.numel()
            start = number * 7919 % RANDOM_PERIOD  # so that layers of one shape differ
            values = period.repeat(math.ceil((start + count) / RANDOM_PERIOD))[start:][:count]
            if parameter.dim() > 1:
                values = values * (count / len(parameter)) ** -0.5
            else:
                values = values * 0.02 + (1.0 if name.endswith("weight") else 0.0)
            parameter.data = self._lay_out(values.view(parameter.shape))
        return model

    def _lay_out(self, tensor: Tensor) -> Tensor:
        formats = {4: torch.channels_last, 5: torch.channels_last_3d}
        if self.channels_last and tensor.dim() in formats:
            return tensor.to(memory_format=formats[tensor.dim()])
        return tensor


@dataclass(frozen=True)
class Work:
    """One call of `run` and then of `finish` is what gets timed."""

    description: str
    run: Callable[[], Sequence[Tensor]]
    tolerance: float  # on the relative error of each result, in the L2 norm
    operations: int = 1  # times are given per operation
    flops: int = 0
    moved_bytes: int = 0
    finish: Callable[[], None] = lambda: None  # the part that may wait for the device
    is_replayable: bool = True  # whether a CUDA graph can hold `run`
    is_repeatable: bool = True  # whether every call gives the same results
    # Results that are checked after the first call, but too costly to compute in every call.
    audit: Callable[[], Sequence[Tensor]] = tuple
    # What is compared in place of results that two right implementations may give differently.
    summary: Callable[[Sequence[Tensor]], Sequence[Tensor]] = tuple

    def __call__(self) -> Sequence[Tensor]:
        results = self.run()
        self.finish()
        return results


def sample(result: Tensor) -> list[float]:
    values = result.flatten()
    if len(values) > SAMPLED_ELEMENTS:
        generator = torch.Generator().manual_seed(0)
        places = torch.randint(len(values), (SAMPLED_ELEMENTS,), generator=generator)
        values = values[places.to(values.device)]
    return values.cpu().double().tolist()
