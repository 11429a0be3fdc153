"""Inputs and checks that the tests of pooling, padding and resampling share."""

import pytest
import torch

from comparison import DEVICE, gradients_of, laid_out, mirrored, sample, to_host

FORMATS = ["dense", "channels_last"]


def picture(*shape, layout="dense", dtype=torch.float32):
    return laid_out(sample(*shape, dtype=dtype), layout).requires_grad_()


def assert_keeps_format(function, x):
    """The result and the gradient have the CPU's values and strides."""

    def outcome(device):
        given = mirrored(x, device)
        result = function(given)
        return [result, *gradients_of([result], [given])]

    actual, expected = outcome(DEVICE), outcome("cpu")
    assert [each.stride() for each in actual] == [each.stride() for each in expected]
    torch.testing.assert_close(to_host(actual), expected)


def assert_rounds_once(function, x, **tolerances):
    """Compares with float32 arithmetic, since the CPU's 16-bit gradients round at every step."""
    wide = torch.promote_types(x.dtype, torch.float32)

    def outcome(function, device):
        given = mirrored(x, device)
        result = function(given)
        return [result, *gradients_of([result], [given])]

    expected = outcome(lambda x: function(x.to(wide)).to(x.dtype), "cpu")
    torch.testing.assert_close(to_host(outcome(function, DEVICE)), expected, **tolerances)


def assert_derivatives_are_right(function, *inputs):
    """Checks the first and second derivatives against finite differences, in float64."""
    if not torch.hekla.get_device_properties(0).float64:
        pytest.skip("the device has no float64")
    inputs = [each.double().requires_grad_() for each in inputs]

    def on_device(*given):
        return function(*[each.to(DEVICE) for each in given]).cpu()

    assert torch.autograd.gradcheck(on_device, inputs, fast_mode=True)
