"""Matrices for the tests of linear algebra, and the bounds that their factorisations must meet."""

import pytest
import torch

from comparison import DEVICE, mirrored, to_host

NUMBERS = [torch.float32, torch.float64, torch.complex64, torch.complex128]
# Each dtype has kernels of its own to compile. These two reach both tiles, and both arithmetics.
QUICK = [torch.float32, torch.complex128]


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


every_number = pytest.mark.parametrize(
    "dtype", [each if each in QUICK else slow(each) for each in NUMBERS], ids=str
)


def general(*shape, dtype=torch.float32):
    return torch.randn(shape, dtype=dtype)


def with_values(values, rows, columns, dtype):
    """Random matrices with these singular values."""
    size = values.shape[-1]
    wide = torch.promote_types(dtype, torch.float64)
    left, right = (
        torch.linalg.qr(general(*values.shape[:-1], side, size, dtype=wide)).Q
        for side in (rows, columns)
    )
    return (left * values.unsqueeze(-2) @ right.mH).to(dtype)


def well_conditioned(*shape, dtype=torch.float32):
    *batch, rows, columns = shape
    return with_values(1 + torch.rand(*batch, min(rows, columns)), rows, columns, dtype)


def positive_definite(*shape, dtype=torch.float32):
    root = well_conditioned(*shape, dtype=dtype)
    return root @ root.mH


def hermitian(*shape, dtype=torch.float32):
    matrix = general(*shape, dtype=dtype)
    return matrix + matrix.mH


def on_device(function, *arguments, **options):
    """The results of a call on copies of the tensors, back on the CPU."""
    given = [mirrored(each, DEVICE) if torch.is_tensor(each) else each for each in arguments]
    return to_host(function(*given, **options))


def widened(tensor):
    return tensor.to(torch.promote_types(tensor.dtype, torch.float64))


def assert_near(actual, expected, dtype):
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


def assert_product(expected, *factors):
    product = widened(factors[0])
    for factor in factors[1:]:
        product = product @ widened(factor).to(product.dtype)
    assert_near(product, widened(expected), factors[0].dtype)


def assert_orthonormal(columns):
    size = columns.shape[-1]
    identity = torch.eye(size, dtype=columns.dtype).expand(*columns.shape[:-2], size, size)
    assert_product(identity, columns.mH, columns)
