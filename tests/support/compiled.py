"""Compares a function that torch.compile has built for Hekla with the CPU's eager result."""

import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from support.comparison import DEVICE, assert_matches_cpu, gradients_of, mirrored, to_host


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def tensors_in(tree):
    return [each for each in tree_leaves(tree) if isinstance(each, torch.Tensor)]


def assert_compiled_matches_cpu(function, *arguments, dynamic=False, **tolerances):
    compiled = torch.compile(function, fullgraph=True, dynamic=dynamic)

    def run(*given):
        is_ours = any(each.device.type == DEVICE for each in tensors_in(given))
        return (compiled if is_ours else function)(*given)

    assert_matches_cpu(run, *arguments, **tolerances)


def assert_compiled_matches_doubles(function, *arguments, roundings):
    """Results, changed arguments and gradients, against the CPU's in double precision.

    Each tensor may be off by so many roundings to its dtype, of a number as large as its largest.
    """

    def widened(tensor):
        dtype = torch.float64 if tensor.is_floating_point() else tensor.dtype
        return tensor.detach().to(dtype, copy=True).requires_grad_(tensor.requires_grad)

    ours = tree_map_only(torch.Tensor, lambda each: mirrored(each, DEVICE), arguments)
    doubles = tree_map_only(torch.Tensor, widened, arguments)
    results = tensors_in(torch.compile(function, fullgraph=True, dynamic=False)(*ours))
    exact = tensors_in(function(*doubles))
    # Both sides get the same cotangents, which the narrower dtype can hold.
    for result, wide in zip(results, exact, strict=True):
        if wide.requires_grad:
            wide.register_hook(lambda gradient, dtype=result.dtype: gradient.to(dtype).double())

    def everything(results, given):
        return [*results, *tensors_in(given), *gradients_of(results, tensors_in(given))]

    pairs = zip(to_host(everything(results, ours)), everything(exact, doubles), strict=True)
    for actual, expected in pairs:
        rounding = torch.finfo(actual.dtype).eps / 2 if actual.is_floating_point() else 0
        atol = roundings * rounding * expected.abs().max().item()
        torch.testing.assert_close(actual.to(expected.dtype), expected.detach(), rtol=0, atol=atol)


def halved(x):
    """In a file of tests, pytest would rewrite the assertion so that Dynamo cannot trace it."""
    assert (x % 2 == 0).all(), 'it\'s "odd"'
    return x // 2


def launches_of(function, *arguments):
    function(*arguments)
    with torch.hekla.profile_kernels() as launches:
        function(*arguments)
    return launches
