"""Compares a function that torch.compile has built for Hekla with the CPU's eager result."""

import pytest
import torch
from torch.utils._pytree import tree_leaves

from comparison import DEVICE, assert_matches_cpu


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def assert_compiled_matches_cpu(function, *arguments, dynamic=False, **tolerances):
    compiled = torch.compile(function, fullgraph=True, dynamic=dynamic)

    def run(*given):
        tensors = [each for each in tree_leaves(given) if isinstance(each, torch.Tensor)]
        is_ours = any(each.device.type == DEVICE for each in tensors)
        return (compiled if is_ours else function)(*given)

    assert_matches_cpu(run, *arguments, **tolerances)


def launches_of(function, *arguments):
    function(*arguments)
    with torch.hekla.profile_kernels() as launches:
        function(*arguments)
    return launches
