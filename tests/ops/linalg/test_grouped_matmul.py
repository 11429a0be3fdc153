"""The grouped product behind a mixture of experts."""

import itertools

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from support.comparison import DEVICE, sample
from support.products import DTYPES, assert_is_product


def operands(form, sizes, dtype, m=24, k=72, n=40):
    """The factors, the groups' ends, and for each group where its factors and its result lie."""
    ends, groups = [*itertools.accumulate(sizes)], len(sizes)
    spans = [*enumerate(map(slice, [0, *ends], ends))]
    every, total = slice(None), ends[-1] + 3
    shapes, places = {
        "rows": ([(total, k), (groups, n, k)], [(s, g, s) for g, s in spans]),
        "columns": ([(groups, m, k), (total, k)], [(g, (every, s), (every, s)) for g, s in spans]),
        "sums": ([(m, total), (n, total)], [((every, s), s, g) for g, s in spans]),
    }[form]
    left, right = (sample(*shape, dtype=torch.float32).to(dtype) for shape in shapes)
    return left, right.mT, torch.tensor(ends, dtype=torch.int32), places


def check(form, sizes, dtype, is_dense=False):
    left, right, ends, places = operands(form, sizes, dtype)
    right = right.contiguous() if is_dense else right
    result = torch._grouped_mm(*(each.to(DEVICE) for each in (left, right, ends))).cpu()
    for of_left, of_right, of_result in places:
        assert_is_product(result[of_result], left[of_left], right[of_right])
        result[of_result] = 0
    assert not result.any()


@pytest.mark.parametrize("form", ["rows", "columns", "sums"])
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
@pytest.mark.parametrize(
    "sizes", [[1, 0, 0, 2, 1, 0], [0, 70, 1, 0, 33]], ids=["decoding", "prompt"]
)
def test_each_form(form, dtype, sizes):
    check(form, sizes, dtype)


@pytest.mark.slow
@given(
    st.sampled_from(["rows", "columns", "sums"]),
    st.lists(st.sampled_from([0, 0, 1, 2, 31, 64, 130]), min_size=1, max_size=70),
    st.sampled_from(DTYPES),
    st.booleans(),
)
def test_any_groups(form, sizes, dtype, is_dense):
    check(form, sizes, dtype, is_dense)


def test_experts_take_one_launch_and_have_gradients():
    *factors, ends, places = operands("rows", [5, 0, 40, 16], torch.float32)
    leaves = [each.to(DEVICE).requires_grad_() for each in factors]
    offsets = ends.to(DEVICE)
    with torch.hekla.profile_kernels() as launches:
        result = torch._grouped_mm(*leaves, offsets)
    assert len(launches) == 1
    cotangent = sample(*result.shape)
    for_tokens, for_weights = torch.autograd.grad(result, leaves, cotangent.to(DEVICE))
    for rows, group, _ in places:
        assert_is_product(for_tokens[rows], cotangent[rows], factors[1][group].T)
        assert_is_product(for_weights[group], factors[0][rows].T, cotangent[rows])


@pytest.mark.parametrize("form", ["rows", "columns", "sums"])
@pytest.mark.parametrize("sizes", [[1, 0, 2], [20, 0, 45]], ids=["decoding", "prompt"])
def test_float8_groups_with_row_scales(form, sizes):
    left, right, ends, places = operands(form, sizes, torch.float8_e4m3fn, k=64)
    shapes = [
        (3, each.size(dim)) if each.dim() == 3 or form == "sums" else (each.size(dim),)
        for each, dim in ((left, -2), (right, -1))
    ]
    scales = [torch.rand(shape) + 0.5 for shape in shapes]
    flat = [each.flatten() if form == "sums" else each for each in scales]
    result = torch._scaled_grouped_mm(*(each.to(DEVICE) for each in (left, right, *flat, ends)))
    for group, (of_left, of_right, of_result) in enumerate(places):
        by_row = scales[0][of_left if form == "rows" else group]
        by_column = scales[1][of_right[1] if form == "columns" else group]
        assert_is_product(
            result[of_result],
            left[of_left].float() * by_row[:, None],
            right[of_right].float() * by_column,
        )


@pytest.mark.parametrize("ends", [[30, 20, 50], [10, 20, 90], [-1, 20, 50]])
def test_bad_offsets_raise_and_leave_zeros(ends):
    left, right = torch.ones(50, 16, device=DEVICE), torch.ones(3, 16, 16, device=DEVICE)
    results = []
    with pytest.raises(RuntimeError, match="offsets must"):
        results.append(torch._grouped_mm(left, right, torch.tensor(ends, device=DEVICE).int()))
        torch.hekla.synchronize()
    assert not results[0].any()
