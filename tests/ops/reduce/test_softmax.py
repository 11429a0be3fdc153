"""Softmax and log-softmax, with their gradients."""

import math

import pytest
import torch

from support.comparison import DEVICE, FLOATS, LAYOUTS, assert_matches_cpu, laid_out, sample

FUNCTIONS = [torch.softmax, torch.log_softmax]


@pytest.mark.parametrize(
    ("shape", "dim"),
    [((70, 10), 1), ((3, 5001), 1), ((1, 70_000), 1), ((2, 5, 400), 1), ((9000, 4), 0)],
)
def test_short_long_and_outer_slices(shape, dim):
    assert_matches_cpu(torch.softmax, (4 * sample(*shape)).requires_grad_(), dim)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_log_softmax_of_each_dtype(dtype):
    tolerance = {"rtol": 0.03, "atol": 0.03} if dtype.itemsize == 2 else {}
    values = sample(9, 256, dtype=dtype).requires_grad_()
    assert_matches_cpu(torch.log_softmax, values, -1, **tolerance)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(layout):
    assert_matches_cpu(torch.softmax, laid_out(sample(3, 4, 5), layout), 1)


@pytest.mark.parametrize("function", [*FUNCTIONS, torch._safe_softmax])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
def test_masked_huge_and_nan_values(function, dtype):
    values = sample(6, 40, dtype=dtype)
    values[0, :30] = values[1] = -math.inf
    values[2, 7], values[3, 9], values[4, 1], values[5] = math.inf, math.nan, 6e4, -6e4
    assert_matches_cpu(function, values, 1)


@pytest.mark.parametrize("shape", [(), (0,), (0, 3), (3, 0)])
def test_empty_and_single_inputs(shape):
    assert_matches_cpu(torch.softmax, sample(*shape).requires_grad_(), 0)


@pytest.mark.parametrize(("mask_type", "shape"), [(0, (5, 5)), (1, (2, 5)), (2, (2, 3, 5, 5))])
def test_masked_softmax(mask_type, shape):
    scores = sample(2, 3, 5, 5).requires_grad_(mask_type == 2)
    assert_matches_cpu(torch._masked_softmax, scores, torch.rand(shape) < 0.3, 3, mask_type)


def test_half_to_float():
    values = sample(4, 30, dtype=torch.half)
    result = torch._softmax(values.to(DEVICE), 1, True)
    torch.testing.assert_close(result.cpu(), values.float().softmax(1))


def test_integers_raise():
    with pytest.raises(NotImplementedError, match="Long"):
        torch.ones(3, dtype=torch.int64, device=DEVICE).softmax(0)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32], ids=str)
@pytest.mark.parametrize("shape", [(9, 2049), (5, 4094), (3, 70_003)])
def test_rows_that_start_within_a_vector_keep_to_themselves(shape, dtype):
    values = sample(*shape, dtype=dtype)
    values[1] = math.nan
    tolerance = (
        {"rtol": 0.03, "atol": 0.03} if dtype.itemsize == 2 else {"rtol": 1e-4, "atol": 1e-4}
    )

    def reduce(x):
        return x.log_softmax(1), x.softmax(1) * x.size(1)

    assert_matches_cpu(reduce, values.requires_grad_(), **tolerance)
