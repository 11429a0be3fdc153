"""Inputs and checks that the tests of pooling, padding and resampling share."""

import torch

from support.comparison import DEVICE, gradients_of, laid_out, mirrored, sample, to_host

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


def assert_derivatives_are_right(function, *inputs, forward=True, second=True):
    """Checks the first and second derivatives against finite differences, in float64."""
    inputs = [each.double().to(DEVICE).requires_grad_() for each in inputs]
    assert torch.autograd.gradcheck(function, inputs, check_forward_ad=forward)
    cotangent = sample(*function(*inputs).shape).double().to(DEVICE).requires_grad_()
    assert not second or torch.autograd.gradgradcheck(function, inputs, cotangent)
