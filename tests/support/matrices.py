"""Matrices for the tests of linear algebra, and the bounds that their factorisations must meet."""

from collections.abc import Callable
from typing import Any

import pytest
import torch
from torch import Tensor

from support.comparison import DEVICE, mirrored, to_host

NUMBERS = [torch.float32, torch.float64, torch.complex64, torch.complex128]
# Each dtype has kernels of its own to compile. These two reach both tiles, and both arithmetics.
QUICK = [torch.float32, torch.complex128]


def slow(*values: object) -> Any:
    return pytest.param(*values, marks=pytest.mark.slow)


def every_number_and(name: str, quick: list[Any], rest: list[Any]) -> pytest.MarkDecorator:
    """Each dtype with each value. Only float32 takes all the quick ones without the slow mark."""

    def case(dtype: torch.dtype, value: object) -> Any:
        is_quick = value in quick and dtype in (QUICK if value == quick[0] else QUICK[:1])
        return pytest.param(dtype, value) if is_quick else slow(dtype, value)

    cases = [case(dtype, value) for dtype in NUMBERS for value in quick + rest]
    return pytest.mark.parametrize(("dtype", name), cases, ids=str)


every_number = pytest.mark.parametrize(
    "dtype", [each if each in QUICK else slow(each) for each in NUMBERS], ids=str
)


def general(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    return torch.randn(shape, dtype=dtype)


def with_values(values: Tensor, rows: int, columns: int, dtype: torch.dtype) -> Tensor:
    """Random matrices with these singular values."""
    size = values.shape[-1]
    wide = torch.promote_types(dtype, torch.float64)
    left, right = (
        torch.linalg.qr(general(*values.shape[:-1], side, size, dtype=wide)).Q
        for side in (rows, columns)
    )
    return (left * values.unsqueeze(-2) @ right.mH).to(dtype)


def well_conditioned(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    *batch, rows, columns = shape
    return with_values(1 + torch.rand(*batch, min(rows, columns)), rows, columns, dtype)


def positive_definite(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    root = well_conditioned(*shape, dtype=dtype)
    return root @ root.mH


def hermitian(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    matrix = general(*shape, dtype=dtype)
    return matrix + matrix.mH


def on_device(function: Callable[..., Any], *arguments: object, **options: object) -> Any:
    """The results of a call on copies of the tensors, back on the CPU."""
    given = [mirrored(each, DEVICE) if torch.is_tensor(each) else each for each in arguments]
    return to_host(function(*given, **options))


def widened(tensor: Tensor) -> Tensor:
    return tensor.to(torch.promote_types(tensor.dtype, torch.float64))


def assert_near(actual: Tensor, expected: Tensor, dtype: torch.dtype) -> None:
    """The error is a modest multiple of rounding, measured against the whole of each matrix."""
    assert actual.shape == expected.shape
    if actual.numel() == 0:
        return
    # Dividing by the largest element keeps the squares in range.
    unit = expected.abs().amax((-2, -1), keepdim=True).clamp_min(1e-300)
    error = torch.linalg.matrix_norm((widened(actual) - widened(expected)) / unit)
    size = torch.linalg.matrix_norm(widened(expected) / unit)
    bound = (8 + 2 * min(actual.shape[-2:]) ** 0.5) * torch.finfo(dtype).eps * size
    assert (error <= bound).all(), f"{(error / bound).max():.2f} times the bound"


def assert_product(expected: Tensor, *factors: Tensor) -> None:
    product = widened(factors[0])
    for factor in factors[1:]:
        product = product @ widened(factor).to(product.dtype)
    assert_near(product, widened(expected), factors[0].dtype)


def assert_orthonormal(columns: Tensor) -> None:
    size = columns.shape[-1]
    identity = torch.eye(size, dtype=columns.dtype).expand(*columns.shape[:-2], size, size)
    assert_product(identity, columns.mH, columns)
