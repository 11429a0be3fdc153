"""QR factorisation, products with its reflectors, and least squares."""

import itertools

import pytest
import torch
from torch import Tensor, linalg

from support.comparison import DEVICE, LAYOUTS, assert_matches_cpu, laid_out
from support.matrices import (
    assert_orthonormal,
    assert_product,
    every_number_and,
    general,
    on_device,
    slow,
    well_conditioned,
    with_values,
)

DRIVERS = [None, "gels", "gelsy", "gelsd", "gelss"]


def assert_factorises(matrix: Tensor, mode: str = "reduced") -> None:
    basis, triangle = on_device(linalg.qr, matrix, mode)
    assert torch.equal(triangle, triangle.triu())
    assert_orthonormal(basis)
    assert_product(matrix, basis, triangle)


@every_number_and(
    "shape", [(7, 4), (4, 7), (50, 45), (300, 6)], [(40, 70), (600, 50), (1100, 40), (4200, 40)]
)
def test_qr_has_the_same_reflectors(dtype: torch.dtype, shape: tuple[int, ...]) -> None:
    matrix = well_conditioned(2, *shape, dtype=dtype)
    assert_matches_cpu(torch.geqrf, matrix)
    assert_factorises(matrix)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("mode", ["reduced", "complete", "r"])
def test_qr_takes_any_layout_and_mode(layout: str, mode: str) -> None:
    assert_matches_cpu(linalg.qr, laid_out(well_conditioned(2, 7, 4), layout), mode)


@pytest.mark.parametrize(
    "matrix",
    [torch.ones(7, 7), torch.zeros(7, 4), torch.eye(7), torch.eye(7).flip(0)],
    ids=["ones", "zeros", "identity", "exchange"],
)
def test_qr_of_a_degenerate_matrix_is_orthonormal(matrix: Tensor) -> None:
    assert_factorises(matrix)


def test_qr_takes_columns_whose_squares_are_out_of_range() -> None:
    scales = torch.tensor([1e30, 1e-30, 1, 1e-20])
    matrix = well_conditioned(7, 4)
    basis, triangle = on_device(linalg.qr, matrix * scales)
    torch.testing.assert_close((basis, triangle / scales), tuple(linalg.qr(matrix)))


@every_number_and("size", [6], [45])
def test_reflectors_apply_from_either_side(dtype: torch.dtype, size: int) -> None:
    reflectors, taus = torch.geqrf(general(2, size, size - 1, dtype=dtype))
    other = general(2, size, size, dtype=dtype)
    for left, transpose in itertools.product((False, True), repeat=2):
        assert_matches_cpu(torch.ormqr, reflectors, taus, other, left, transpose)
    assert_matches_cpu(linalg.householder_product, reflectors, taus[:, :-2])


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 3, 2)], ids=str)
def test_empty_matrices_give_empty_results(shape: tuple[int, ...]) -> None:
    matrix = torch.ones(shape)
    assert_matches_cpu(torch.geqrf, matrix)
    assert_matches_cpu(linalg.qr, matrix, "complete")
    for driver in ("gels", "gelsd"):
        fit = on_device(linalg.lstsq, matrix, torch.ones(*shape[:-1], 2), driver=driver)
        assert torch.equal(fit.solution, torch.zeros(*shape[:-2], shape[-1], 2))


@pytest.mark.parametrize("driver", DRIVERS)
@every_number_and("shape", [(7, 4), (4, 7)], [(50, 45)])
def test_least_squares_give_what_each_driver_does(
    dtype: torch.dtype, driver: str | None, shape: tuple[int, ...]
) -> None:
    matrix = well_conditioned(2, *shape, dtype=dtype)
    assert_matches_cpu(linalg.lstsq, matrix, general(2, shape[0], 3, dtype=dtype), driver=driver)


@pytest.mark.parametrize("driver", ["gels", "gelsd"])
def test_least_squares_take_vectors_and_broadcast(driver: str | None) -> None:
    matrix = well_conditioned(2, 1, 7, 4)
    assert_matches_cpu(linalg.lstsq, matrix, general(2, 1, 7), driver=driver)
    assert_matches_cpu(linalg.lstsq, matrix, general(1, 3, 7, 2), driver=driver)


@pytest.mark.parametrize("driver", ["gels", "gelsd"])
def test_least_squares_have_the_strides_of_the_cpu(driver: str | None) -> None:
    def strides(matrix: Tensor, sides: Tensor) -> tuple[int, ...]:
        return linalg.lstsq(matrix, sides, driver=driver).solution.stride()

    assert_matches_cpu(strides, well_conditioned(2, 7, 4), general(2, 7, 3))


def test_least_squares_of_low_rank_give_the_shortest_solution() -> None:
    matrix = with_values(torch.tensor([2, 1, 1e-3, 0]), 7, 4, torch.float32)
    sides = general(7, 3)
    assert_matches_cpu(linalg.lstsq, matrix, sides, rcond=0.01, driver="gelsd")
    fit = on_device(linalg.lstsq, matrix, sides, rcond=0.01)
    assert fit.rank == 2
    torch.testing.assert_close(fit.solution, linalg.pinv(matrix, rtol=0.01) @ sides)


def test_least_squares_refuse_bad_input() -> None:
    matrix = torch.zeros(7, 4, device=DEVICE)
    with pytest.raises(linalg.LinAlgError, match="does not have full rank"):
        linalg.lstsq(matrix, matrix, driver="gels")
    with pytest.raises(RuntimeError, match="should be one of"):
        linalg.lstsq(matrix, matrix, driver="fastest")
    with pytest.raises(RuntimeError, match="should match"):
        linalg.lstsq(matrix, matrix.mT)


@pytest.mark.parametrize("dtype", [torch.float64, slow(torch.complex128)], ids=str)
def test_gradients_match(dtype: torch.dtype) -> None:
    matrix = well_conditioned(2, 4, 4, dtype=dtype).requires_grad_()
    sides = general(2, 4, 4, dtype=dtype).requires_grad_()
    assert_matches_cpu(linalg.qr, matrix)
    assert_matches_cpu(lambda matrix, sides: linalg.lstsq(matrix, sides).solution, matrix, sides)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(70_000, 4), (1100, 1060)], ids=str)
def test_qr_takes_very_tall_and_large_matrices(shape: tuple[int, ...]) -> None:
    assert_factorises(general(*shape))
