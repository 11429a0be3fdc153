"""Operators on lists of tensors."""

import math

import pytest
import torch

from support.comparison import DEVICE, FLOATS, assert_matches_cpu, laid_out, sample

SHAPES = [(), (0, 2), (3, 5), (4096,), (2, 4099)]
SCALARS = [0.5, 1, -2.0, 3, 0.25]
# The operator, the number of lists, and the other arguments.
CALLS = [
    *[(name, 1, ()) for name in ("neg", "abs", "sign", "reciprocal", "sqrt", "rsqrt")],
    *[(name, 2, ()) for name in ("add", "sub", "mul", "div", "pow", "maximum", "minimum")],
    *[(name, 1, (0.75,)) for name in ("add", "sub", "mul", "div", "pow", "clamp_min", "clamp_max")],
    *[(name, 1, (SCALARS,)) for name in ("add", "sub", "mul", "div")],
    *[(name, 1, (torch.tensor(1.5),)) for name in ("mul", "div")],
    *[(name, 3, (factor,)) for name in ("addcmul", "addcdiv") for factor in (0.3, SCALARS)],
    ("lerp", 2, (0.3,)),
    ("lerp", 2, (SCALARS,)),
    ("lerp", 3, ()),
]


def tensors(dtype=torch.float32, layout="dense", shapes=SHAPES):
    return [laid_out(sample(*shape, dtype=dtype), layout) for shape in shapes]


def count_launches(call):
    with torch.hekla.profile_kernels() as kernels:
        call()
    return len(kernels)


@pytest.mark.parametrize(("name", "lists", "others"), CALLS)
def test_list_operators_match_the_cpu(name, lists, others):
    def both_forms(*arguments):
        results = getattr(torch, f"_foreach_{name}")(*arguments)
        getattr(torch, f"_foreach_{name}_")(*arguments)
        return results

    assert_matches_cpu(both_forms, *(tensors() for _ in range(lists)), *others)


@pytest.mark.parametrize("dtype", [*FLOATS, torch.int64], ids=str)
@pytest.mark.parametrize("layout", ["dense", "offset", "reversed", "stepped"])
def test_lists_of_any_dtype_and_layout(layout, dtype):
    def update(first, second, third):
        torch._foreach_add_(first, second, alpha=2)
        torch._foreach_copy_(third, first)
        torch._foreach_zero_(second)

    assert_matches_cpu(update, tensors(dtype, layout), tensors(dtype, layout), tensors(dtype))


def test_hundreds_of_tensors_take_a_few_launches():
    shapes = [(index * 37 % 101,) for index in range(300)]
    first, second = tensors(shapes=shapes), tensors(shapes=shapes)
    assert_matches_cpu(lambda x, y: torch._foreach_lerp_(x, y, 0.1), first, second)
    assert_matches_cpu(torch._foreach_norm, first)
    moved = [each.to(DEVICE) for each in first]
    assert count_launches(lambda: torch._foreach_mul_(moved, 2)) == 3


def test_a_tensor_listed_twice_is_updated_twice():
    tied = torch.ones(5, device=DEVICE)
    torch._foreach_mul_([tied, tied], 3)
    assert tied.tolist() == [9] * 5


def test_autograd_notices_an_update():
    saved = torch.ones(3, device=DEVICE)
    result = torch.ones(3, device=DEVICE, requires_grad=True) * saved
    torch._foreach_add_([saved], 1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.backward(saved)


def test_lists_of_different_lengths_raise():
    ones = torch.ones(3, device=DEVICE)
    with pytest.raises(RuntimeError, match="same number of tensors"):
        torch._foreach_add([ones, ones], [ones])


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("order", [1, 2, 3, math.inf])
def test_norms(order, dtype):
    shapes = [shape for shape in [*SHAPES, (3, 7, 1001)] if order != math.inf or 0 not in shape]
    values = tensors(dtype, "offset", shapes)
    values[2][0] = math.nan
    actual = [
        each.cpu() for each in torch._foreach_norm([each.to(DEVICE) for each in values], order)
    ]
    expected = [each.double().norm(order).to(dtype) for each in values]
    torch.testing.assert_close(actual, expected, equal_nan=True)


def test_an_input_that_overlaps_its_target_raises():
    values = torch.ones(40, device=DEVICE)
    with pytest.raises(RuntimeError, match="single memory location"):
        torch._foreach_add_([values[1:]], [values[:-1]])


def test_rows_that_read_each_others_targets_run_in_order():
    def update(first, second):
        torch._foreach_add_([first, second], [second, first])
        torch._foreach_addcmul_([first, second], [first, second], [second, second])

    assert_matches_cpu(update, sample(70000), sample(70000))
