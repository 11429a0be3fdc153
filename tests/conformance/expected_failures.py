"""Every check that is known to fail, and why. A row that starts to pass fails the run."""

from fnmatch import fnmatchcase
from typing import NamedTuple


class Row(NamedTuple):
    """Names are separated by spaces, and may hold wildcards."""

    reason: str
    entries: str
    checks: str = "*"
    dtypes: str = "*"


ROWS = [
    Row(
        "The formula of the gradient exponentiates sums near 10,000, which the CPU scans in double "
        "precision and the device in single",
        "logcumsumexp",
        "gradients",
        "float32 complex64",
    ),
    Row(
        "The imaginary part differs from the CPU's by a multiple of 2π",
        "logcumsumexp",
        "values",
        "complex64",
    ),
    Row(
        "The CPU resamples bytes in fixed point and rounds after each axis; the device rounds once",
        "*interpolate.bi* nn.functional.upsample_bilinear _upsample_bilinear2d_aa",
        "values",
        "uint8",
    ),
    Row(
        "At a negative integer, a pole, the device gives infinity and the CPU a large number",
        "polygamma.* special.polygamma.*",
        "values",
        "int8 int16",
    ),
    Row(
        "One element of a bicubic gradient is off by 1.5e-4, where the CPU's is off by 1.2e-4",
        "grid_sampler_2d",
        "gradients",
        "float32",
    ),
    Row(
        "The saved statistics are float32, as on CUDA",
        "native_layer_norm native_batch_norm _native_batch_norm_legit _batch_norm_with_update",
        "values",
        "float16 bfloat16",
    ),
    Row(
        "Equal elements are in a stable sort's order, and the CPU's in another",
        "msort sort",
        "gradients",
        "float16 bfloat16",
    ),
    Row(
        "Two elements of a gradient are off by 0.3%; the cause is not known",
        "nn.functional.linear_cross_entropy.chunked_none",
        "gradients",
        "float16",
    ),
    Row(
        "With dropout, 85% of draws tie with the CPU's in place of 86%; the cause is not known",
        "nn.functional.scaled_dot_product_attention",
        "gradients",
        "float16",
    ),
    Row(
        "The eigenvalues come in another order than the CPU's, and so meet another cotangent",
        "linalg.eig linalg.eigvals",
        "gradients",
    ),
    Row(
        "The formula of the gradient inverts each reflector, which magnifies rounding",
        "linalg.householder_product",
        "gradients",
        "float32 complex64",
    ),
    Row(
        "It is randomised, and the device draws other numbers than the CPU",
        "svd_lowrank",
        "values",
        "float32 float64 complex128",
    ),
    Row(
        "What overflows is infinite on the device, and NaN on the CPU",
        "matrix_exp",
        "values gradients",
        "float16",
    ),
    Row(
        "A tensor of 65 dimensions raises as it is filled, before the operator can refuse it",
        "amax amin aminmax",
        "errors",
    ),
    Row("The device does not share PyTorch's limit of 2^24 categories", "multinomial", "errors"),
]


def reason_for(check, entry, dtype=""):
    def matches(name, patterns):
        return any(fnmatchcase(name, pattern) for pattern in patterns.split())

    for row in ROWS:
        if (
            matches(check, row.checks)
            and matches(dtype, row.dtypes)
            and matches(entry, row.entries)
        ):
            return row.reason
    return None
