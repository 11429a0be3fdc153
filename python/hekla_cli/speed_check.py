"""The timings of `hekla doctor --report`. They show a slow path; `hekla bench` measures well."""

import time
from collections.abc import Callable, Iterator

import torch
from torch.nn import functional

from torch_hekla import device as hekla

SECONDS = 0.1  # A shorter run is mostly the wait at its end.


def seconds_per_call(call: Callable[[], object], device: str) -> float:
    call()  # It compiles.
    count = 1
    while True:
        hekla.synchronize(device)
        start = time.perf_counter()
        for _ in range(count):
            call()
        hekla.synchronize(device)
        if (elapsed := time.perf_counter() - start) >= SECONDS:
            return elapsed / count
        count *= 2


def figures(device: str) -> Iterator[str]:
    side = 256 if hekla.get_device_properties(device).kind == "software" else 4096

    def ones(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
        return torch.ones(shape, dtype=dtype, device=device)

    def rate(call: Callable[[], object], amount: int, unit: str) -> str:
        return f"{amount / seconds_per_call(call, device) / 1e9:,.2f} {unit}"

    def latency(call: Callable[[torch.Tensor], object]) -> str:
        small = ones(1)
        return f"{seconds_per_call(lambda: call(small), device) * 1e6:,.1f} µs"

    def addition() -> str:
        x = ones(side, side)
        return rate(lambda: x + 1, 2 * x.nbytes, "GB/s")

    def transfer(is_upload: bool) -> str:
        x, host = ones(side, side), torch.ones(side, side)
        return rate(lambda: x.copy_(host) if is_upload else host.copy_(x), x.nbytes, "GB/s")

    def matmul(dtype: torch.dtype) -> str:
        x = ones(side, side, dtype=dtype)
        return rate(lambda: x @ x, 2 * side**3, "GFLOP/s")

    def convolution() -> str:
        images = ones(side // 256, 64, side // 32, side // 32, dtype=torch.float16)
        weight = ones(64, 64, 3, 3, dtype=torch.float16)
        operations = 2 * images.numel() * weight[0].numel()
        return rate(lambda: functional.conv2d(images, weight, padding=1), operations, "GFLOP/s")

    measurements: dict[str, Callable[[], str]] = {
        "a tiny operator": lambda: latency(torch.neg),
        "the same, read back": lambda: latency(lambda x: x.neg().item()),
        f"addition, {side}²": addition,
        f"upload, {side}²": lambda: transfer(is_upload=True),
        f"download, {side}²": lambda: transfer(is_upload=False),
        f"float32 matmul, {side}³": lambda: matmul(torch.float32),
        f"float16 matmul, {side}³": lambda: matmul(torch.float16),
        "float16 3×3 convolution": convolution,
    }
    for name, measure in measurements.items():
        try:
            figure = measure()
        except RuntimeError as error:
            figure = f"not measured: {str(error).splitlines()[0]}"
        yield f"{name:26}{figure}"
