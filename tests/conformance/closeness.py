"""Decides whether a result from the device agrees with the CPU's."""

import cmath

import torch

from conformance.arguments import is_inexact, widened
from conformance.verdicts import Failure

# What PyTorch's test_compare_cpu allows a device in float32, as both atol and rtol.
ACROSS_DEVICES = 1e-3
# Chance puts two means this many standard errors apart less than once in ten million.
MOST_STANDARD_ERRORS = 6


def significant_strides(tensor):
    if tensor.layout != torch.strided or tensor.numel() == 0:
        return []
    return [stride for size, stride in zip(tensor.shape, tensor.stride()) if size > 1]


def assert_same_form(actual, expected, *, strides):
    if not isinstance(expected, torch.Tensor):
        assert type(actual) is type(expected), f"got {type(actual)}, not {type(expected)}"
        return
    assert isinstance(actual, torch.Tensor), f"got {actual}, not a tensor"
    for name in ("dtype", "shape", "layout", "requires_grad"):
        ours, theirs = getattr(actual, name), getattr(expected, name)
        assert ours == theirs, f"{name} is {ours}, not {theirs}"
    assert not strides or significant_strides(actual) == significant_strides(expected), (
        f"strides are {actual.stride()}, not {expected.stride()}, for size {tuple(actual.shape)}"
    )


def comparable(value):
    """A dense CPU tensor, in a dtype that every comparison supports."""
    tensor = torch.as_tensor(value).detach().cpu()
    if tensor.layout == torch.sparse_csr and tensor.dim() == 2:
        # PyTorch's masked reductions may leave more values than entries, which to_dense refuses.
        rows, columns = tensor.crow_indices(), tensor.col_indices()
        values = tensor.values()[: len(columns)]
        tensor = torch.sparse_csr_tensor(rows, columns, values, tensor.shape)
    if is_inexact(tensor.dtype):
        return widened(tensor).to_dense()
    return tensor.to_dense().long()


def is_close(actual, expected, tolerance):
    if not is_inexact(expected.dtype):
        return actual == expected
    return torch.isclose(actual, expected, *tolerance, equal_nan=True)


def across_devices(tolerance):
    return [max(ACROSS_DEVICES, each) for each in tolerance]


def is_no_less_accurate(actual, expected, exact, tolerance):
    """Where the error is within the tolerance, or within the largest that the CPU makes."""
    worst = (expected - exact).abs().nan_to_num(0, 0, 0).max()
    return is_close(actual, exact, tolerance) | ((actual - exact).abs() <= worst)


def is_almost_as_accurate(actual, expected, exact, tolerance):
    """Where the error is within the tolerance of the largest that the CPU makes."""
    worst = (expected - exact).abs().nan_to_num(0, 0, 0).max().item()
    return is_close(actual, exact, tolerance._replace(atol=tolerance.atol + worst))


def kind_of(number):
    if isinstance(number, complex):
        return f"({kind_of(number.real)}, {kind_of(number.imag)})"
    return "a number" if cmath.isfinite(number) else str(number)


def failure_of(description, actual, expected):
    """The arguments are the elements that disagree."""
    distance, errors, is_relative = 0, set(), is_inexact(expected.dtype)
    for ours, theirs in zip(actual.tolist(), expected.tolist()):
        if cmath.isfinite(ours) and cmath.isfinite(theirs):
            distance = max(distance, abs(ours - theirs) / (1 + is_relative * abs(theirs)))
        else:
            errors.add(f"{kind_of(ours)} for {kind_of(theirs)}")
    return Failure(description, distance, "; ".join(sorted(errors)))


def disagreement(actual, expected, tolerance, find_exact):
    """None if the two are within the tolerance. Otherwise a Failure, or the text of a near miss.

    `find_exact` gives the result in double precision, or None.
    """
    dtype = expected.dtype
    actual, expected = comparable(actual), comparable(expected)
    if torch.equal(actual, expected):
        return None
    close = is_close(actual, expected, tolerance)
    if close.all():
        return None

    def describe(agrees):
        place = tuple((~agrees).nonzero()[0].tolist())
        shown = "" if exact is None else f" ({exact[place].item()} in double precision)"
        return (
            f"{(~agrees).sum()} of {agrees.numel()} elements differ under {tolerance}: at {place}, "
            f"{actual[place].item()} is not {expected[place].item()}{shown}"
        )

    exact = find_exact() if is_inexact(expected.dtype) else None
    if exact is not None and exact.shape != expected.shape:
        exact = None
    if exact is None:
        return failure_of(describe(close), actual[~close], expected[~close])
    exact = comparable(exact).to(expected.dtype)
    accurate = is_no_less_accurate(actual, expected, exact, tolerance)
    accurate |= actual == exact.to(dtype)  # What overflows the dtype is rightly infinite.
    if dtype in (torch.float32, torch.complex64):
        wide = across_devices(tolerance)
        almost = is_almost_as_accurate(actual, expected, exact, tolerance)
        accurate |= almost & is_close(actual, expected, wide)
        accurate &= is_close(actual, exact, wide)
    agrees = close | accurate
    if agrees.all():
        return describe(close)
    return failure_of(describe(agrees), actual[~agrees], expected[~agrees])


def difference_in_distribution(actual, expected, yardstick, tolerance):
    """A Failure or None. Each argument is a list of independent draws of one tensor.

    The last two are from the CPU. An element is ranked among its own draws in the yardstick, so
    each may have a distribution of its own. A draw's averages count as one observation, so elements
    may depend on each other. Values that rounding alone may have put apart share a rank.
    """

    def stacked(draws):
        rows = torch.stack([comparable(each) for each in draws])
        rows = torch.view_as_real(rows) if rows.is_complex() else rows.double()
        return rows.reshape(len(draws), rows.numel() // len(draws))

    def summaries(draws):
        rows = []
        for draw in draws:
            tied = torch.isclose(yardstick, draw, *across_devices(tolerance), equal_nan=True)
            rank = (((yardstick < draw) & ~tied) + tied / 2).mean(0)
            rows.append([rank.mean(), (rank - 0.5).square().mean(), tied.double().mean()])
        return torch.tensor(rows)

    actual, expected, yardstick = stacked(actual), stacked(expected), stacked(yardstick)
    if yardstick.numel() == 0:
        return None
    if (expected[1:] != expected[:-1]).any(1).double().mean() > 0.5:
        assert (actual[1:] != actual[:-1]).any(), "every draw is the same"
    ours, theirs = summaries(actual), summaries(expected)
    error = ((ours.var(0) + theirs.var(0)) / len(ours)).sqrt()
    agrees = (ours.mean(0) - theirs.mean(0)).abs() <= MOST_STANDARD_ERRORS * error + 1e-9
    if agrees.all():
        return None
    names = [name for name, is_same in zip(("mean", "spread", "ties"), agrees) if not is_same]
    text = f"the mean, spread and ties of the ranks are {ours.mean(0)}, not {theirs.mean(0)}"
    return Failure(text, error=f"the ranks differ in their {' and '.join(names)}")
