"""Matrix products, on the matrix units (16-bit floats) and on the portable path."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from support.comparison import (
    DEVICE,
    FLOATS,
    INTEGERS,
    LAYOUTS,
    assert_matches_cpu,
    laid_out,
    sample,
)


def whole(*shape, dtype):
    """Small whole numbers, whose sums are exact in any order."""
    return sample(*shape, dtype=torch.int8, low=-2, high=2).to(dtype)


@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS])
def test_mm_takes_every_dtype(dtype):
    assert_matches_cpu(torch.mm, sample(40, 24, dtype=dtype), sample(24, 72, dtype=dtype))
    assert_matches_cpu(torch.mv, sample(9, 70, dtype=dtype), sample(70, dtype=dtype))


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
@pytest.mark.parametrize("left", ["dense", "reversed"])
@pytest.mark.parametrize("right", ["dense", "reversed"])
def test_mm_takes_each_transposition(dtype, left, right):
    assert_matches_cpu(
        torch.mm,
        laid_out(whole(136, 72, dtype=dtype), left),
        laid_out(whole(72, 200, dtype=dtype), right),
        exact=True,
    )


sides = st.sampled_from([0, 1, 2, 3, 8, 17, 32, 44, 130])


@given(
    batch=st.sampled_from([1, 3]),
    sizes=st.tuples(sides, sides, sides),
    layouts=st.tuples(*[st.sampled_from(LAYOUTS)] * 4),
    addend_rank=st.integers(0, 3),
    scales=st.sampled_from([(1, 1), (2, -3), (1, 0)]),
    dtype=st.sampled_from([torch.float16, torch.float32, torch.float64]),
)
def test_baddbmm_takes_any_shape_and_layout(batch, sizes, layouts, addend_rank, scales, dtype):
    rows, depth, columns = sizes
    full = (batch, rows, columns)
    shapes = [full[3 - addend_rank :], (batch, rows, depth), (batch, depth, columns), full]
    *inputs, out = [
        laid_out(whole(*shape, dtype=dtype), layout)
        for shape, layout in zip(shapes, layouts, strict=True)
    ]
    assert_matches_cpu(torch.baddbmm, *inputs, alpha=scales[0], beta=scales[1], out=out, exact=True)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
@pytest.mark.parametrize("rows", [1, 20])
def test_what_lies_beside_a_slice_stays_out_of_the_sum(dtype, rows):
    left = torch.full((rows, 80), torch.nan, dtype=dtype)
    right = torch.full((24, 80), torch.inf, dtype=dtype)
    left[:, :69], right[:21, :69] = whole(rows, 69, dtype=dtype), whole(21, 69, dtype=dtype)
    assert_matches_cpu(torch.mm, left[:, :69], right[:21, :69].t(), exact=True)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (2, 9), (8, 12)])
def test_a_deep_sum_is_split(dtype, rows, columns):
    left, right = whole(rows, 70_000, dtype=dtype), whole(70_000, columns, dtype=dtype)
    assert_matches_cpu(torch.addmm, whole(columns, dtype=dtype), left, right, exact=True)


def test_odd_factors_of_a_large_product_are_packed():
    left, right = whole(259, 257, dtype=torch.float16), whole(257, 261, dtype=torch.float16)
    assert_matches_cpu(torch.mm, left, right, exact=True)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_16_bit_products_are_summed_in_float32(dtype):
    ones = torch.ones(16, 8192, dtype=dtype, device=DEVICE)
    assert torch.equal((ones @ ones.t()).cpu(), torch.full((16, 16), 8192, dtype=dtype))


def test_float32_is_true_float32_unless_less_is_allowed():
    left, right = sample(512, 400) / 20, sample(400, 512)
    try:
        for precision, tolerance in [("high", 1e-4), ("highest", 5e-6)]:
            torch.set_float32_matmul_precision(precision)
            result = (left.to(DEVICE) @ right.to(DEVICE)).cpu().double()
            torch.testing.assert_close(
                result, left.double() @ right.double(), rtol=0, atol=tolerance
            )
    finally:
        torch.set_float32_matmul_precision("highest")


def test_an_expanded_factor_fills_every_row():
    rows, weight = sample(3, 5)[1:2].expand(37, 5), sample(5, 19)
    assert_matches_cpu(torch.mm, rows, weight)
    assert_matches_cpu(torch.mm, weight.t(), rows.t())
    assert_matches_cpu(torch.bmm, rows.expand(4, 37, 5), weight.expand(4, 5, 19))
    # The gradient of a sum is expanded along both dimensions.
    assert_matches_cpu(lambda x, y: (x @ y).sum(), sample(37, 5).requires_grad_(), weight)


def test_an_empty_sum_is_zero():
    left, right = sample(6, 0), sample(0, 17)
    assert_matches_cpu(torch.mm, left, right, out=torch.full((6, 17), torch.nan))
    assert_matches_cpu(torch.addmm, sample(6, 17), left, right, beta=0.5)
    assert_matches_cpu(torch.dot, sample(0), sample(0))


def test_a_zero_beta_ignores_nan():
    addend = torch.full((9, 9), torch.nan)
    assert_matches_cpu(torch.addmm, addend, sample(9, 4), sample(4, 9), beta=0)


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (torch.dot, [(300,), (300,)]),
        (torch.vdot, [(7,), (7,)]),
        (torch.addmv, [(11,), (11, 90), (90,)]),
        (torch.addbmm, [(9, 12), (3, 9, 8), (3, 8, 12)]),
        (torch.nn.functional.linear, [(2, 9, 8), (12, 8), (12,)]),
        (torch.matmul, [(2, 1, 9, 8), (3, 8, 12)]),
    ],
)
def test_the_family_and_its_gradients(function, shapes):
    assert_matches_cpu(function, *[sample(*shape).requires_grad_() for shape in shapes])


@pytest.mark.parametrize("dtype", [torch.complex64, torch.complex128])
def test_complex_products_honour_lazy_conjugation(dtype):
    def products(left, right, addend):
        return (
            left.mH @ right,
            torch.addmm(addend, left.conj().T, right.conj(), alpha=2j, beta=1 - 1j),
            torch.bmm(left.mH[None], right[None]),
            left.mH @ right[:, 0],
            torch.vdot(left[:, 0], right[:, 1]),
        )

    shapes = [(5, 9), (5, 12), (12,)]
    leaves = [torch.randn(shape, dtype=dtype).requires_grad_() for shape in shapes]
    assert_matches_cpu(products, *leaves)


def test_in_place_forms():
    assert_matches_cpu(torch.Tensor.addmm_, sample(9, 12), sample(9, 8), sample(8, 12), beta=2)
    assert_matches_cpu(torch.Tensor.addbmm_, sample(9, 12), sample(2, 9, 8), sample(2, 8, 12))


def test_the_result_may_overwrite_a_factor():
    matrix = whole(70, 70, dtype=torch.float32)
    on_device = matrix.to(DEVICE)
    assert torch.equal(torch.mm(on_device, on_device, out=on_device).cpu(), matrix @ matrix)


def test_bad_operands_raise():
    matrix = torch.ones(3, 3, device=DEVICE)
    with pytest.raises(RuntimeError, match="dtype"):
        matrix @ matrix.half()
    with pytest.raises(RuntimeError, match="cannot be multiplied"):
        matrix @ matrix[:2]
    with pytest.raises(RuntimeError, match="same device"):
        matrix @ matrix.cpu()
    with pytest.raises(RuntimeError, match="size"):
        torch.addmm(matrix[:2], matrix, matrix)
    with pytest.raises(RuntimeError, match="Bool"):
        matrix.bool() @ matrix.bool()
