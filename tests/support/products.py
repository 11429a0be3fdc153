"""What the tests of products with few rows or narrow factors share."""

import torch

DTYPES = [torch.float16, torch.bfloat16, torch.float32]
ROW_COUNTS = [1, 2, 3, 4, 7, 16, 17, 100, 512]


def assert_is_product(actual, left, right):
    """Allows for rounding the float32 sums, and the result and the factors to its dtype."""
    left, right = left.double(), right.double()
    expected = left @ right
    spread = (left.square() @ right.square()).sqrt()
    bound = (
        torch.finfo(actual.dtype).eps * (expected.abs() + 2 * spread)
        + 2e-7 * left.size(-1) ** 0.5 * spread
        + 1e-7
    )
    assert actual.shape == expected.shape
    assert ((actual.detach().cpu().double() - expected).abs() <= bound).all()


def peak_memory_of(call):
    torch.hekla.reset_peak_memory_stats()
    before = torch.hekla.memory_allocated()
    call()
    return torch.hekla.max_memory_allocated() - before
