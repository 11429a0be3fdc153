"""Makes one call on the device and on the CPU, and compares all that it gives and changes."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from unittest import mock

import pytest
import torch
from torch.utils._pytree import tree_map_only

from conformance import closeness
from conformance.arguments import leaves_of, moved, tensors_of, widened
from conformance.databases import tolerance_of
from conformance.verdicts import Failure, conclude
from support.comparison import DEVICE

# Calls of a random operator on each side.
DRAWS = 48
# How the CPU refuses a call.
REFUSALS = (RuntimeError, TypeError, ValueError, IndexError, AssertionError)


@dataclass
class Call:
    """`function(*arguments, **options)`, where every tensor is on the CPU."""

    label: str
    function: Callable
    arguments: tuple
    options: dict
    checks_strides: bool = True
    # Turns results that are not unique into ones that are. It gets them and the arguments.
    invariants: Callable | None = None
    # The places of 16-bit results that PyTorch makes float32 on every device but the CPU.
    widened_results: tuple = ()
    # Gives what `run` would, where the device's side is computed in another way.
    on_device: Callable | None = None

    def run(self, device, *, wide=False):
        """The results, and the tensors among the arguments as the call left them."""
        if self.on_device and device == DEVICE:
            return self.on_device()
        given = (self.arguments, self.options)
        arguments, options = moved(widened(given) if wide else given, device)
        results = leaves_of(self.function(*arguments, **options))
        return results, tensors_of((arguments, options))

    def values(self, results, operands):
        if self.invariants is None:
            return [*results, *operands]
        results = tree_map_only(torch.Tensor, lambda each: each.detach().cpu(), results)
        return leaves_of(self.invariants(results, *moved(self.arguments, "cpu"), **self.options))

    def describe(self):
        def brief(tensor):
            strides = tensor.stride() if tensor.layout == torch.strided else tensor.layout
            return f"{tensor.dtype}{list(tensor.shape)}/{strides}"

        return f"{self.label}: {tree_map_only(torch.Tensor, brief, (self.arguments, self.options))}"


def is_numeric(value):
    return isinstance(value, torch.Tensor | int | float | complex)


def as_tensor(value):
    return value if isinstance(value, torch.Tensor) else torch.tensor(value, dtype=type(value))


def located(failure, place):
    return failure._replace(description=f"{failure.description}\nin {place}")


def compare_values(call, actual, expected, tolerance, case):
    @functools.cache
    def exact_values():
        try:
            return call.values(*call.run("cpu", wide=True))
        except REFUSALS:
            return [None] * len(expected)

    for index, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        if not is_numeric(theirs):
            assert ours == theirs
            continue
        ours, theirs = as_tensor(ours), as_tensor(theirs)
        miss = closeness.disagreement(
            ours, theirs, tolerance(theirs.dtype), lambda index=index: exact_values()[index]
        )
        if isinstance(miss, Failure):
            case.failures.append(located(miss, f"result {index} of {call.describe()}"))
        elif miss:
            case.near_misses.append(f"{miss}\nin result {index} of {call.describe()}")


def compare_distributions(call, tolerance, case):
    def draws(device):
        return zip(*[tensors_of(call.run(device)[0]) for _ in range(DRAWS)])

    for actual, expected, yardstick in zip(draws(DEVICE), draws("cpu"), draws("cpu"), strict=True):
        allowed = tolerance(expected[0].dtype)
        if failure := closeness.difference_in_distribution(actual, expected, yardstick, allowed):
            case.failures.append(located(failure, call.describe()))


def compare(call, tolerance, case):
    """Returns False, having compared nothing, if the CPU refuses the call."""
    state = torch.get_rng_state()
    try:
        expected = call.run("cpu")
    except REFUSALS:
        return False
    is_random = not torch.equal(state, torch.get_rng_state())

    actual = call.run(DEVICE)
    torch.hekla.synchronize()
    assert len(actual[0]) == len(expected[0]), "the number of results differs"
    for index in call.widened_results:
        ours, theirs = actual[0][index], expected[0][index]
        if ours.dtype == torch.float32 and theirs.dtype.itemsize == 2:
            case.near_misses.append(f"result {index} is float32 in {call.describe()}")
            actual[0][index] = ours.to(theirs.dtype)
        # Compiled, a norm that evaluates saves its statistics as on CUDA. The CPU saves none.
        if call.on_device and theirs.numel() == 0:
            actual[0][index] = theirs.to(DEVICE)
    for ours, theirs in zip(actual[0], expected[0]):
        closeness.assert_same_form(ours, theirs, strides=call.checks_strides)
    assert all(each.device.type == DEVICE for each in tensors_of(actual[0])), "left the device"
    if is_random and call.invariants is None:
        compare_distributions(call, tolerance, case)
    else:
        compare_values(call, call.values(*actual), call.values(*expected), tolerance, case)
    return True


def assert_all_match(case, calls):
    tolerance = functools.cache(functools.partial(tolerance_of, case.entry, case.dtype))
    for call in calls:
        try:
            case.compared += compare(call, tolerance, case)
        except Exception as error:
            case.failures.append(located(Failure.of(error), call.describe()))
    if not (case.compared or case.failures):
        pytest.skip("PyTorch runs none of the samples on the CPU")
    conclude(case.failures, case.row)


def differentiable(tree):
    return [each for each in tensors_of(tree) if each.requires_grad]


def gradients(function, process=lambda results: results):
    """A function that gives the gradients of `function`, for fixed random cotangents."""

    def differentiate(*arguments, **options):
        inputs = differentiable((arguments, options))
        outputs = differentiable(process(function(*arguments, **options)))
        return torch.autograd.grad(outputs, inputs, cotangents_of(outputs), allow_unused=True)

    return differentiate


def cotangents_of(outputs):
    generator = torch.Generator().manual_seed(1)
    return [cotangent_of(each, generator) for each in outputs]


def cotangent_of(output, generator):
    # Every dtype holds these values, so a run in double precision has the same problem.
    parts = torch.randn(2, *output.shape, generator=generator).mul(32).round().div(32)
    values = torch.complex(*parts) if output.is_complex() else parts[0]
    values = values.to(output.dtype)
    if output.layout != torch.strided:
        values = values.sparse_mask(output.detach().cpu())
    return values.to(output.device)


def with_fixed_draws(function):
    """`function`, with the same numbers from torch.randn on every device and in every dtype."""
    draw = torch.randn

    def fixed_draw(*sizes, dtype, device):
        generator = torch.Generator().manual_seed(2)
        kind = torch.complex64 if dtype.is_complex else torch.float32
        return draw(*sizes, dtype=kind, generator=generator).to(device, dtype)

    return mock.patch("torch.randn", fixed_draw)(function)


def assert_no_complaints(case, complaints):
    case.failures += [Failure(each, error=each.splitlines()[0]) for each in complaints if each]
    conclude(case.failures, case.row)


def complaint_about(case, function):
    """None if `function` raises what `case`, one of PyTorch's error inputs, expects."""
    try:
        function()
        torch.hekla.synchronize()  # A kernel's fault is raised at the next wait.
    except Exception as error:
        if isinstance(error, case.error_type) and re.search(case.error_regex, str(error)):
            return None
        return f"{error!r} is no {case.error_type.__name__} with {case.error_regex!r}"
    return f"nothing raised {case.error_type.__name__} with {case.error_regex!r}"
