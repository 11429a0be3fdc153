"""Triangular, Cholesky, LU and LDL factorisations and solves."""

import itertools
from typing import Any

import pytest
import torch
from torch import Tensor, linalg

from support.comparison import DEVICE, LAYOUTS, assert_matches_cpu, laid_out, to_host
from support.matrices import (
    assert_product,
    every_number,
    every_number_and,
    general,
    hermitian,
    on_device,
    positive_definite,
    slow,
    well_conditioned,
)

BOTH = (False, True)
# Within the small tile, several tiles with a ragged end, and the whole of the large one.
every_number_and_size = every_number_and("size", [5, 45], [32])


@every_number_and_size
def test_triangular_solves_read_only_their_triangle(dtype: torch.dtype, size: int) -> None:
    matrix = general(2, size, size, dtype=dtype) / size + torch.eye(size)
    sides = general(2, size, size, dtype=dtype)
    for upper, left, unit in itertools.product(BOTH, repeat=3):
        ignored = torch.ones(size, size, dtype=torch.bool).triu(0 if unit else 1)
        spoiled = matrix.masked_fill(ignored.mT if upper else ignored, torch.nan)
        assert_matches_cpu(
            linalg.solve_triangular, spoiled, sides, upper=upper, left=left, unitriangular=unit
        )


@pytest.mark.filterwarnings("ignore:torch.triangular_solve is deprecated")
def test_triangular_solves_take_lazy_conjugates_and_transposes() -> None:
    matrix = general(4, 4, dtype=torch.complex128) + 3 * torch.eye(4)
    sides = general(3, 4, 4, dtype=torch.complex128)
    forms = [lambda x: x, torch.conj, torch.adjoint, torch._neg_view]

    def solve_all(matrix: Tensor, sides: Tensor) -> list[Tensor]:
        return [
            linalg.solve_triangular(first(matrix), second(sides), upper=True, left=left).clone()
            for first, second, left in itertools.product(forms, forms, BOTH)
        ]

    assert_matches_cpu(solve_all, matrix, sides)
    assert_matches_cpu(torch.triangular_solve, sides, matrix, upper=False, transpose=True)


@every_number_and_size
@pytest.mark.parametrize("upper", BOTH)
def test_cholesky_factors_solves_and_inverts(dtype: torch.dtype, size: int, upper: bool) -> None:
    def run(matrix: Tensor, sides: Tensor) -> Any:
        factor, info = linalg.cholesky_ex(matrix, upper=upper)
        solution = torch.cholesky_solve(sides, factor, upper)
        return factor, info, solution, torch.cholesky_inverse(factor, upper)

    matrix = positive_definite(2, size, size, dtype=dtype)
    assert_matches_cpu(run, matrix, general(2, size, size, dtype=dtype))


@pytest.mark.parametrize(("size", "bad"), [(5, 3), (45, 0), (45, 40)])
@pytest.mark.parametrize("value", [-1, 0])
def test_cholesky_names_the_first_minor_that_is_not_positive(
    size: int, bad: int, value: float
) -> None:
    matrix = positive_definite(2, size, size)
    matrix[1, bad, bad] = value
    assert_matches_cpu(lambda matrix: linalg.cholesky_ex(matrix).info, matrix)
    with pytest.raises(linalg.LinAlgError, match=f"element 1.*minor of order {bad + 1}"):
        linalg.cholesky(matrix.to(DEVICE))


@every_number_and(
    "shape",
    [(5, 5), (7, 3), (3, 7), (45, 45), (300, 6)],
    [(40, 70), (600, 50), (1100, 40), (4200, 40)],
)
def test_lu_chooses_the_same_pivots(dtype: torch.dtype, shape: tuple[int, ...]) -> None:
    matrix = general(2, *shape, dtype=dtype)
    assert_matches_cpu(lambda matrix: linalg.lu_factor_ex(matrix)[1:], matrix)
    assert_product(matrix, *reordered(*on_device(linalg.lu, matrix)))


def reordered(permutation: Tensor, lower: Tensor, upper: Tensor) -> tuple[Tensor, Tensor]:
    return permutation.to(lower.dtype) @ lower, upper


@pytest.mark.parametrize("shape", [(5, 5), (45, 45), (300, 6), (4200, 3)], ids=str)
def test_lu_without_pivoting_keeps_the_rows_in_order(shape: tuple[int, ...]) -> None:
    matrix = general(2, *shape) / shape[1] + torch.eye(*shape)
    _, lower, upper = on_device(linalg.lu, matrix, pivot=False)
    assert_product(matrix, lower, upper)
    pivots = on_device(linalg.lu_factor, matrix, pivot=False)[1]
    assert pivots[0].tolist() == list(range(1, shape[1] + 1))


@every_number_and_size
def test_lu_solves_from_either_side(dtype: torch.dtype, size: int) -> None:
    matrix = well_conditioned(2, size, size, dtype=dtype)
    factors, pivots = linalg.lu_factor(matrix)
    sides = general(2, size, size, dtype=dtype)
    for left, adjoint in itertools.product(BOTH, repeat=2):
        assert_matches_cpu(linalg.lu_solve, factors, pivots, sides, left=left, adjoint=adjoint)
    assert_matches_cpu(torch.lu_unpack, factors, pivots)


@every_number
@pytest.mark.parametrize("layout", LAYOUTS)
def test_inverses_and_determinants_take_any_layout(dtype: torch.dtype, layout: str) -> None:
    def run(matrix: Tensor, sides: Tensor) -> Any:
        inverse = linalg.inv(matrix)
        return linalg.solve(matrix, sides), inverse, linalg.det(matrix), linalg.slogdet(matrix)

    matrix = laid_out(well_conditioned(2, 3, 4, 4, dtype=dtype), layout)
    assert_matches_cpu(run, matrix, laid_out(general(2, 3, 4, 2, dtype=dtype), layout))


def test_batches_broadcast() -> None:
    matrix = positive_definite(2, 1, 4, 4)
    sides = general(3, 4, 2)
    assert_matches_cpu(linalg.solve, matrix, sides)
    assert_matches_cpu(linalg.solve, matrix, sides[0, :, 0])
    assert_matches_cpu(linalg.lu_solve, *linalg.lu_factor(matrix), sides)
    # The CPU's ldl_solve does not broadcast its pivots.
    solution = on_device(linalg.ldl_solve, *linalg.ldl_factor(matrix), sides)
    torch.testing.assert_close(solution, linalg.solve(matrix, sides))
    assert_matches_cpu(torch.cholesky_solve, sides, linalg.cholesky(matrix))


def test_results_go_to_out_arguments_of_any_layout() -> None:
    matrix = positive_definite(2, 4, 4)
    out = laid_out(torch.zeros(2, 4, 4), "stepped")
    for function in (linalg.inv, linalg.cholesky, torch.cholesky_inverse):
        assert_matches_cpu(function, matrix, out=out)
    assert_matches_cpu(linalg.solve_triangular, matrix, general(2, 4, 4), upper=True, out=out)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3), (2, 0, 0)], ids=str)
def test_empty_matrices_give_empty_results(shape: tuple[int, ...]) -> None:
    matrix = torch.ones(shape)
    sides = torch.ones(*shape[:-1], 2)
    for function in (linalg.cholesky_ex, linalg.inv_ex, linalg.lu, linalg.det, linalg.slogdet):
        assert_matches_cpu(function, matrix)
    for function in (linalg.ldl_factor, torch.cholesky_inverse):
        assert_matches_cpu(function, matrix)
    for function in (linalg.solve, lambda matrix, sides: torch.cholesky_solve(sides, matrix)):
        assert_matches_cpu(function, matrix, sides)


@pytest.mark.parametrize(("size", "zero"), [(5, 2), (45, 40), slow(300, 20)])
def test_a_singular_matrix_raises(size: int, zero: int) -> None:
    matrix = general(2, size, size)
    matrix[1, :, zero] = 0
    assert_matches_cpu(lambda matrix: linalg.lu_factor_ex(matrix).info, matrix)
    with pytest.raises(linalg.LinAlgError, match=f"element 1.*element {zero + 1} is zero"):
        linalg.inv(matrix.to(DEVICE))
    with pytest.raises(linalg.LinAlgError, match="singular"):
        linalg.solve(matrix.to(DEVICE), matrix.to(DEVICE))
    with pytest.raises(linalg.LinAlgError, match=f"element {zero + 1} is zero"):
        torch.cholesky_inverse(matrix.to(DEVICE))


@every_number
def test_equal_rows_give_a_pivot_of_exactly_zero(dtype: torch.dtype) -> None:
    matrix = general(50, 4, 4, dtype=dtype)
    matrix[:, 3] = matrix[:, 1]
    assert on_device(linalg.lu_factor_ex, matrix).info.all()


@pytest.mark.parametrize("pivot", [0, 4, -7])
def test_a_pivot_that_names_no_row_raises(pivot: int) -> None:
    matrix = torch.eye(3, device=DEVICE)
    pivots = torch.tensor([1, pivot, 3], dtype=torch.int32, device=DEVICE)
    for solve in (linalg.lu_solve, linalg.ldl_solve):
        with pytest.raises(torch.AcceleratorError, match="out of bounds"):
            solve(matrix, pivots, matrix).cpu()
    with pytest.raises(torch.AcceleratorError, match="out of bounds"):
        torch.lu_unpack(matrix, pivots)[0].cpu()


@pytest.mark.parametrize("size", [5, slow(45)])
def test_nan_stays_in_its_own_matrix(size: int) -> None:
    matrix = positive_definite(2, size, size)
    spoiled = matrix.clone()
    spoiled[0, 3, 2] = torch.nan
    for function in (linalg.cholesky_ex, linalg.lu_factor_ex, linalg.ldl_factor_ex, torch.geqrf):
        factors = on_device(function, spoiled)[0]
        assert factors[0].isnan().any()
        torch.testing.assert_close(factors[1], function(matrix)[0][1])


def test_other_dtypes_are_refused() -> None:
    matrix = torch.eye(3, device=DEVICE)
    with pytest.raises(RuntimeError, match="not implemented for 'Half'"):
        linalg.lu_factor(matrix.half())
    with pytest.raises(RuntimeError, match="floating point or complex"):
        linalg.cholesky(matrix.long())
    with pytest.raises(RuntimeError, match="Expected out to have dtype Float"):
        linalg.solve_triangular(matrix, matrix, upper=True, out=matrix.double())


@every_number_and("size", [7], [45])
@pytest.mark.parametrize("is_hermitian", BOTH)
def test_ldl_chooses_the_same_blocks(dtype: torch.dtype, size: int, is_hermitian: bool) -> None:
    matrix = general(6, size, size, dtype=dtype)
    matrix = matrix + (matrix.mH if is_hermitian else matrix.mT)
    factors, pivots = linalg.ldl_factor(matrix, hermitian=is_hermitian)
    assert (pivots < 0).any()
    own_factors, own_pivots = on_device(linalg.ldl_factor, matrix, hermitian=is_hermitian)
    assert torch.equal(own_pivots, pivots)
    sides = matrix @ general(6, size, size, dtype=dtype)
    # Each side solves with the other's factors.
    solution = on_device(linalg.ldl_solve, factors, pivots, sides, hermitian=is_hermitian)
    assert_product(sides, matrix, solution)
    solution = linalg.ldl_solve(own_factors, own_pivots, sides, hermitian=is_hermitian)
    assert_product(sides, matrix, solution)


def test_ldl_names_a_block_that_is_zero() -> None:
    matrix = hermitian(5, 5)
    matrix[2] = matrix[:, 2] = 0
    assert_matches_cpu(linalg.ldl_factor_ex, matrix)
    assert on_device(linalg.ldl_factor_ex, matrix).info > 0


@pytest.mark.parametrize("dtype", [torch.float64, slow(torch.complex128)], ids=str)
def test_gradients_match(dtype: torch.dtype) -> None:
    matrix = positive_definite(2, 4, 4, dtype=dtype).requires_grad_()
    sides = general(2, 4, 4, dtype=dtype).requires_grad_()
    for function in (linalg.cholesky, linalg.inv, linalg.det, linalg.slogdet, linalg.lu):
        assert_matches_cpu(function, matrix)
    for function in (linalg.solve, lambda matrix, sides: torch.cholesky_solve(sides, matrix)):
        assert_matches_cpu(function, matrix, sides)


def test_a_gaussian_process_takes_a_training_step() -> None:
    inputs = torch.rand(50, 2, dtype=torch.float64) * 4
    targets = inputs.sum(1, keepdim=True).sin() + 0.1 * general(50, 1, dtype=torch.float64)

    def step(device: str) -> Any:
        points, values = inputs.to(device), targets.to(device)
        # The logarithms of two length scales, the signal's variance and the noise's.
        logs = torch.tensor([0.1, -0.2, 0.0, -3.0], dtype=torch.float64, device=device)
        optimiser = torch.optim.Adam([logs.requires_grad_()], lr=0.1)

        def negative_log_likelihood() -> Tensor:
            scaled = points / logs[:2].exp()
            distances = (scaled.unsqueeze(0) - scaled.unsqueeze(1)).square().sum(-1)
            noise = logs[3].exp() * torch.eye(len(points), dtype=torch.float64, device=device)
            factor = linalg.cholesky((logs[2] - distances / 2).exp() + noise)
            weights = torch.cholesky_solve(values, factor)
            return (values * weights).sum() / 2 + factor.diagonal().log().sum()

        before = negative_log_likelihood()
        before.backward()
        optimiser.step()
        return before, negative_log_likelihood(), logs.grad, logs

    before, after, *rest = to_host(step(DEVICE))
    assert after < before
    torch.testing.assert_close((before, after, *rest), step("cpu"))


@pytest.mark.slow
def test_large_matrices_go_in_wide_blocks() -> None:
    matrix = positive_definite(1100, 1100)
    factor = on_device(linalg.cholesky, matrix)
    assert_product(matrix, factor, factor.mT)
    assert_product(matrix.flip(0), *reordered(*on_device(linalg.lu, matrix.flip(0))))


@pytest.mark.slow
def test_a_workgroup_takes_several_chunks_of_a_very_tall_panel() -> None:
    assert_matches_cpu(linalg.lu_factor, general(70_000, 4))


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex128])
@pytest.mark.parametrize("upper", [False, True])
def test_a_large_triangular_system_takes_one_vector(dtype, upper):
    matrix = torch.randn(555, 555, dtype=dtype) / 50 + 2 * torch.eye(555)
    side = torch.randn(555, 1, dtype=dtype)
    assert_matches_cpu(linalg.solve_triangular, matrix, side, upper=upper)
