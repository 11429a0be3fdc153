"""Eigenvalues, singular values, and functions of matrices."""

from typing import Any

import pytest
import torch
from torch import Tensor, linalg

from support.comparison import DEVICE, LAYOUTS, assert_matches_cpu, laid_out, sample, to_host
from support.matrices import (
    assert_near,
    assert_orthonormal,
    assert_product,
    every_number,
    every_number_and,
    general,
    hermitian,
    on_device,
    slow,
    well_conditioned,
    widened,
    with_values,
)


def hard_matrix(kind: str, size: int) -> Tensor:
    """A symmetric matrix whose values are repeated, zero, spread widely, huge or tiny."""
    basis = linalg.qr(general(size, size, dtype=torch.float64)).Q
    values = {
        "zero": torch.zeros(size),
        "projection": (torch.arange(size) % 2).float(),
        "graded": torch.logspace(0, -12, size),
        "huge": torch.linspace(-1e30, 1e30, size),
        "tiny": torch.linspace(-1e-30, 1e-30, size),
    }
    if kind == "ones":
        return torch.ones(size, size)
    matrix = (basis * values[kind] @ basis.mT).float()
    return (matrix + matrix.mT) / 2


every_hard_matrix = pytest.mark.parametrize(
    "kind", ["zero", "ones", "projection", "graded", "huge", "tiny"]
)


def assert_diagonalises(matrix: Tensor) -> None:
    values, vectors = on_device(linalg.eigh, matrix)
    assert_near(values.unsqueeze(-1), linalg.eigvalsh(widened(matrix)).unsqueeze(-1), matrix.dtype)
    assert_orthonormal(vectors)
    assert_product(matrix, vectors, values.diag_embed(), vectors.mH)


def assert_decomposes(matrix: Tensor, *, full_matrices: bool = False) -> None:
    left, values, right = on_device(linalg.svd, matrix, full_matrices)
    size = values.shape[-1]
    assert_near(values.unsqueeze(-1), linalg.svdvals(widened(matrix)).unsqueeze(-1), matrix.dtype)
    assert_orthonormal(left)
    assert_orthonormal(right.mH)
    assert_product(matrix, left[..., :size], values.diag_embed(), right[..., :size, :])


def assert_finds_eigenvectors(matrix: Tensor) -> tuple[Tensor, Tensor]:
    values, vectors = on_device(linalg.eig, matrix)
    lengths = linalg.vector_norm(vectors, dim=-2)
    torch.testing.assert_close(lengths, torch.ones_like(lengths))
    wide = widened(vectors)
    residual = matrix.to(wide.dtype) @ wide - wide * values.unsqueeze(-2)
    assert_near(widened(matrix) + residual, widened(matrix), matrix.dtype)
    return values, vectors


@every_number_and("size", [7, 1, 45], [16, 31, 150])
def test_eigh_diagonalises(dtype: torch.dtype, size: int) -> None:
    assert_diagonalises(hermitian(2, size, size, dtype=dtype))


@every_number
@pytest.mark.parametrize("triangle", "LU")
def test_eigh_reads_one_triangle(dtype: torch.dtype, triangle: str) -> None:
    matrix = general(2, 7, 7, dtype=dtype)
    assert_matches_cpu(linalg.eigvalsh, matrix, triangle)
    assert_matches_cpu(lambda matrix: linalg.eigh(matrix, triangle)[1].abs(), widened(matrix))


@every_number_and("shape", [(7, 4), (1, 1), (4, 7), (50, 45)], [(31, 31), (150, 300)])
@pytest.mark.parametrize("full_matrices", [False, True])
def test_svd_decomposes(dtype: torch.dtype, shape: tuple[int, ...], full_matrices: bool) -> None:
    assert_decomposes(general(2, *shape, dtype=dtype), full_matrices=full_matrices)


@every_hard_matrix
@pytest.mark.parametrize("size", [7, 45, slow(150)])
def test_hard_spectra_converge(kind: str, size: int) -> None:
    matrix = hard_matrix(kind, size)
    assert_diagonalises(matrix)
    assert_decomposes(matrix)


@every_number_and("size", [7, 1, 2], [32, 33, 100])
def test_eig_finds_every_eigenvalue(dtype: torch.dtype, size: int) -> None:
    matrix = general(3, size, size, dtype=dtype)
    values, _ = assert_finds_eigenvectors(matrix)
    expected = linalg.eigvals(widened(matrix))
    for found in (values, on_device(linalg.eigvals, matrix)):
        nearest = (expected.unsqueeze(-1) - found.unsqueeze(-2)).abs().argmin(-1)
        assert (nearest.sort().values == torch.arange(size)).all()


def test_eig_chases_its_bulge_through_several_windows() -> None:
    assert_finds_eigenvectors(general(65, 65))


def test_eig_of_a_real_matrix_is_exactly_real_or_in_conjugate_pairs() -> None:
    matrix = general(7, 7)
    values, vectors = on_device(linalg.eig, matrix)
    is_real = values.imag == 0
    assert 0 < is_real.sum() == (linalg.eigvals(matrix).imag == 0).sum() < 7
    assert not vectors[:, is_real].imag.any()
    for pairs in (values[~is_real], vectors[:, ~is_real]):
        assert torch.equal(pairs[..., 0::2], pairs[..., 1::2].conj())


@pytest.mark.parametrize(
    "matrix",
    [
        torch.zeros(7, 7),
        torch.ones(7, 7),
        torch.eye(7).roll(1, 0),
        torch.ones(6).diag(1) + 2 * torch.eye(7),
        torch.ones(6).diag(-1),
        torch.eye(7).roll(2, 0) * 1e30,
    ],
    ids=["zeros", "ones", "cycle", "defective", "nilpotent", "huge"],
)
def test_eig_converges_where_plain_shifts_stall(matrix: Tensor) -> None:
    assert_finds_eigenvectors(matrix)


def test_eig_balances_a_badly_scaled_matrix() -> None:
    scales = torch.logspace(-8, 8, 7)
    matrix = hermitian(7, 7)
    values = on_device(linalg.eigvals, matrix * scales / scales.unsqueeze(1))
    torch.testing.assert_close(values.real.sort().values, linalg.eigvalsh(matrix))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_spectra_take_any_layout(layout: str) -> None:
    def run(matrix: Tensor) -> Any:
        spread = linalg.eigvals(matrix).abs().sort().values
        return linalg.eigvalsh(matrix), linalg.svdvals(matrix), spread

    matrix = laid_out(hermitian(2, 3, 4, 4) / 4, layout)
    assert_matches_cpu(run, matrix)
    # The CPU's matrix_exp refuses some of these layouts.
    expected = linalg.matrix_exp(matrix.contiguous())
    torch.testing.assert_close(on_device(linalg.matrix_exp, matrix), expected)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3), (2, 0, 0)], ids=str)
def test_empty_matrices_give_empty_results(shape: tuple[int, ...]) -> None:
    for function in (linalg.eigh, linalg.svd, linalg.eig, linalg.eigvals, linalg.matrix_exp):
        assert_matches_cpu(function, torch.ones(shape))


@pytest.mark.parametrize("size", [7, slow(45)])
@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_a_matrix_that_is_not_finite_raises(size: int, value: float) -> None:
    matrix = hermitian(2, size, size).to(DEVICE)
    matrix[1, 3, 2] = value
    with pytest.raises(linalg.LinAlgError, match=r"element 1.*failed to converge"):
        linalg.eigh(matrix)
    with pytest.raises(linalg.LinAlgError, match="non-finite"):
        linalg.svd(matrix)
    with pytest.raises(RuntimeError, match="should not contain infs or NaNs"):
        linalg.eig(matrix)


def test_eig_writes_to_out_arguments() -> None:
    matrix = hermitian(2, 4, 4).to(DEVICE)
    values = torch.empty(0, dtype=torch.complex64, device=DEVICE)
    vectors = torch.empty(2, 4, 8, dtype=torch.complex64, device=DEVICE)[..., ::2]
    linalg.eig(matrix, out=(values, vectors))
    torch.testing.assert_close(to_host((values, vectors)), to_host(tuple(linalg.eig(matrix))))
    with pytest.raises(RuntimeError, match="safely castable"):
        linalg.eigvals(matrix, out=values.real)


@pytest.mark.slow
def test_each_matrix_of_a_large_batch_converges() -> None:
    matrix = hermitian(512, 16, 16)
    assert_diagonalises(matrix)
    assert_decomposes(matrix)
    assert_finds_eigenvectors(general(512, 16, 16))


def test_what_is_composed_from_the_svd_matches() -> None:
    matrix = with_values(torch.tensor([3.0, 2, 1, 0]), 7, 4, torch.float32)
    assert_matches_cpu(linalg.pinv, matrix)
    assert_matches_cpu(linalg.matrix_rank, matrix)
    assert_matches_cpu(linalg.matrix_norm, matrix, "nuc")
    assert_matches_cpu(linalg.cond, well_conditioned(7, 4))


@every_number
def test_matrix_exp_squares_each_matrix_as_often_as_it_needs(dtype: torch.dtype) -> None:
    matrix = general(4, 6, 6, dtype=dtype)
    matrix = (matrix - matrix.mH) * torch.tensor([0, 1e-3, 0.3, 1]).view(4, 1, 1)
    assert_near(on_device(linalg.matrix_exp, matrix), linalg.matrix_exp(widened(matrix)), dtype)


def test_matrix_exp_keeps_nan_to_its_own_matrix() -> None:
    matrix = general(2, 4, 4)
    matrix[0, 1, 2] = torch.nan
    assert_matches_cpu(linalg.matrix_exp, matrix)


def test_matrix_exp_takes_the_largest_norms() -> None:
    assert not on_device(linalg.matrix_exp, -3e38 * torch.eye(4)).any()


def test_matrix_exp_is_not_narrowed_by_autocast() -> None:
    matrix = general(4, 4)
    with torch.autocast(DEVICE, torch.float16):
        result = on_device(linalg.matrix_exp, matrix)
    torch.testing.assert_close(result, linalg.matrix_exp(matrix))


@pytest.mark.parametrize("dtype", [torch.float64, slow(torch.complex128)], ids=str)
def test_gradients_match(dtype: torch.dtype) -> None:
    # Each loss is blind to the order and phase of the vectors.
    def of_eigh(matrix: Tensor) -> tuple[Tensor, Tensor]:
        values, vectors = linalg.eigh(matrix + matrix.mH)
        return values, vectors.abs()

    def of_svd(matrix: Tensor) -> tuple[Tensor, Tensor]:
        left, values, right = linalg.svd(matrix)
        return values, left @ right

    def of_eig(matrix: Tensor) -> Tensor:
        values, vectors = linalg.eig(matrix)
        return vectors.abs() @ values.exp().real.unsqueeze(-1)

    for function in (of_eigh, of_svd, of_eig, linalg.matrix_exp):
        assert_matches_cpu(function, general(2, 4, 4, dtype=dtype).requires_grad_())


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64, torch.complex64], ids=str)
def test_cross_products_broadcast(dtype: torch.dtype) -> None:
    make = general if dtype.is_complex else sample
    left = laid_out(make(2, 3, 5, dtype=dtype), "stepped")
    assert_matches_cpu(linalg.cross, left, make(1, 3, 1, dtype=dtype), dim=1)
