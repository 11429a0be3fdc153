"""Elementwise operators on complex tensors, and casts of the dtypes that kernels only store."""

import pytest
import torch

from support.comparison import DEVICE, assert_matches_cpu, laid_out, sample

TYPES = pytest.mark.parametrize(
    "dtype", [torch.complex64, pytest.param(torch.complex128, marks=pytest.mark.slow)], ids=str
)
UNARY = [
    *("neg", "abs", "angle", "sgn", "conj_physical", "reciprocal", "square", "sqrt", "rsqrt"),
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sigmoid", "sinc"),
    *(f"{arc}{name}{h}" for arc in ("", "a") for name in ("sin", "cos", "tan") for h in ("", "h")),
]
BINARY = ["add", "sub", "mul", "div", "pow", "logaddexp", "eq", "ne", "logical_and", "logical_xor"]
FLOAT8 = [torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e4m3fnuz, torch.float8_e5m2fnuz]
CLOSE = {
    torch.complex64: {"rtol": 1e-5, "atol": 1e-6},
    torch.complex128: {"rtol": 1e-12, "atol": 1e-14},
}


def plane(dtype):
    """Points in every quadrant, and on both sides of every branch cut."""
    parts = torch.tensor([0.0, 0.3, 1.5, 4.0], dtype=dtype.to_real())
    parts = torch.cat([parts, -parts])
    points = torch.complex(parts[:, None], parts).flatten()
    return points[points != 0]


@TYPES
@pytest.mark.parametrize("name", UNARY)
def test_functions_of_one_value(name, dtype):
    values = laid_out(plane(dtype), "stepped")
    assert_matches_cpu(getattr(torch, name), values, **CLOSE[dtype])


@TYPES
@pytest.mark.parametrize("name", BINARY)
def test_functions_of_two_values(name, dtype):
    values = torch.randn(9, dtype=dtype)
    assert_matches_cpu(getattr(torch, name), values[:, None], values, **CLOSE[dtype])


def test_real_tensors_and_python_numbers_mix_in():
    def compute(z, x):
        scalars = z * 2j, x + 1j, 3 - z, z.add(x, alpha=1j), z**2, z**0.3, 2**z, z ** (1 + 1j)
        fused = z.addcmul(z, z, value=1j), z.addcdiv(z, z + 1), z.lerp(z * z, 0.7)
        chosen = torch.where(x > 0, z, x), z.masked_fill(x > 0, 2j), z.tril(), z.isnan()
        return scalars, fused, chosen, torch.polar(x.abs(), x), torch.add(x, x, out=z)

    assert_matches_cpu(compute, torch.randn(3, 4, dtype=torch.complex64), sample(3, 4))


def test_extreme_values_do_not_overflow():
    values = torch.tensor([3e30 + 4e30j, 3e-30 - 4e-30j])
    assert_matches_cpu(lambda z: (z.abs(), z.sqrt(), z.log(), z.sgn()), values, rtol=1e-6, atol=0)
    assert (values.to(DEVICE) / values.to(DEVICE)).cpu().sub(1).abs().max() < 1e-6


def test_gradients_conjugate():
    def loss(z):
        return (z.tanh() * z.conj().sigmoid() / z.exp()).abs()

    assert_matches_cpu(loss, torch.randn(20, dtype=torch.complex128).requires_grad_())


@pytest.mark.filterwarnings("ignore:Casting complex values")
def test_casts_and_lazy_conjugation():
    def convert(z, x):
        casts = z.to(torch.complex128), z.float(), z.bool(), x.cfloat(), z.conj().cdouble()
        return casts, z.conj().resolve_conj(), z.conj().imag + 0, z.conj().add_(1j).resolve_conj()

    values = torch.tensor([0, 1j, 2 - 3j])
    assert_matches_cpu(convert, values, torch.arange(3), exact=True)


def test_an_operator_without_a_complex_form_raises():
    values = torch.randn(3, dtype=torch.complex64, device=DEVICE)
    with pytest.raises(RuntimeError, match="not implemented for 'ComplexFloat'"):
        values.div(values, rounding_mode="floor")


@pytest.mark.parametrize("dtype", FLOAT8, ids=str)
def test_8_bit_floats_convert_as_on_the_cpu(dtype):
    every_byte = torch.arange(256, dtype=torch.uint8)
    assert_matches_cpu(lambda x: x.view(dtype).half(), every_byte, exact=True)
    for source in (torch.float16, torch.bfloat16):
        values = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(source)
        assert_matches_cpu(lambda x: x.to(dtype).view(torch.uint8), values[~values.isnan()])
    assert_matches_cpu(lambda x: x.to(dtype).to(FLOAT8[0]).float(), torch.tensor([torch.nan, 1.3]))


@pytest.mark.parametrize("dtype", [torch.uint16, torch.uint32], ids=str)
def test_wide_unsigned_integers_convert(dtype):
    values = torch.tensor([0, 7, 40_000, torch.iinfo(dtype).max], dtype=torch.float64)
    assert_matches_cpu(lambda x: (x.to(dtype).long(), x.to(dtype).float()), values, exact=True)


@pytest.mark.parametrize("reduction", ["sum", "prod"])
@pytest.mark.parametrize("include_self", [False, True])
def test_scattering_combines_the_numbers_that_meet(reduction, include_self):
    table, source = torch.randn(2, 4, 9, dtype=torch.complex64)
    index = torch.randint(3, (3, 7))
    assert_matches_cpu(
        torch.scatter_reduce, table, 1, index, source, reduction, include_self=include_self
    )
