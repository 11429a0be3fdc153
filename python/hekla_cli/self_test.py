"""The self-test of `hekla doctor`: one small job for each engine, compared with the CPU."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from torch_hekla import device as hekla

# Each takes a 64×64 float32 matrix. The tolerance is on the largest error, over the largest value.
CHECKS: dict[str, tuple[Callable[[Tensor], Tensor], float]] = {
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


def failures(device: str) -> list[str]:
    matrix = torch.randn(64, 64, generator=torch.Generator().manual_seed(0))
    failed = []
    for name, (job, tolerance) in CHECKS.items():
        expected = job(matrix).float()
        hekla.reset_cpu_fallbacks()
        try:
            result = job(matrix.to(device)).cpu().float()
            largest_error = tolerance * expected.abs().max().item()
            torch.testing.assert_close(result, expected, rtol=0, atol=largest_error)
        except AssertionError:
            failed.append(f"FAILED: {name} gave wrong values")
        except RuntimeError as error:
            failed.append(f"FAILED: {name}: {str(error).splitlines()[0]}")
        if hekla.cpu_fallbacks():
            failed.append(f"FAILED: {name} ran on the CPU")
    return failed
