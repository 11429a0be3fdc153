"""Lets `associative_scan` take Hekla's tensors in its pointwise mode."""

import functools
import sys
from typing import Any

import torch
from torch.utils._pytree import tree_leaves


def install() -> None:
    """That mode needs Triton. The generic one gives the same, from ordinary operators."""
    module: Any = sys.modules["torch._higher_order_ops.associative_scan"]
    scan = module.associative_scan

    @functools.wraps(scan)
    def associative_scan(
        combine_fn: Any, xs: Any, dim: int, reverse: bool = False, combine_mode: str = "pointwise"
    ) -> Any:
        tensors = [each for each in tree_leaves(xs) if isinstance(each, torch.Tensor)]
        if combine_mode == "pointwise" and tensors and tensors[0].device.type == "hekla":
            combine_mode = "generic"
        return scan(combine_fn, xs, dim, reverse, combine_mode)

    module.associative_scan = torch._higher_order_ops.associative_scan = associative_scan
