"""The self-test of `hekla doctor`: one small job for each engine, compared with the CPU."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.nn import functional

from torch_hekla import device as hekla

# A job takes a 64×64 float32 matrix. Its tolerance is on the largest error, over the largest value.
Checks = dict[str, tuple[Callable[[Tensor], Tensor], float]]

CHECKS: Checks = {
    "strided copy": (lambda x: x.t()[1::2].contiguous(), 0),
    "arithmetic": (lambda x: (x * 3 + 1).sigmoid(), 1e-5),
    "sum": (lambda x: x.sum(0), 1e-5),
    "sort": (lambda x: x.sort().values, 0),
    "masked indexing": (lambda x: x[x > 1], 0),
    "float32 matmul": (lambda x: x @ x, 1e-4),
    "float16 matmul": (lambda x: x.half() @ x.half(), 5e-3),
    "convolution": (
        lambda x: functional.conv2d(x.half().view(1, 16, 16, 16), x.half().view(64, 16, 2, 2)),
        5e-3,
    ),
}


def failures(device: str, checks: Checks) -> Iterator[str]:
    matrix = torch.randn(64, 64, generator=torch.Generator().manual_seed(0))
    for name, (job, tolerance) in checks.items():
        expected = job(matrix).double()
        hekla.reset_cpu_fallbacks()
        try:
            result = job(matrix.to(device)).cpu().double()
        except (RuntimeError, IndexError, ValueError) as error:
            yield f"FAILED: {name}: {str(error).splitlines()[0]}"
            continue
        distance = math.inf
        if result.shape == expected.shape:
            distance = float((result - expected).abs().max() / expected.abs().max())
        if not distance <= tolerance:
            yield f"FAILED: {name} gave wrong values (error {distance:.1e}, limit {tolerance:.0e})"
        if hekla.cpu_fallbacks():
            yield f"FAILED: {name} ran on the CPU"
