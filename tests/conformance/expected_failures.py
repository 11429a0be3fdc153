"""Every check that is known to fail, and why. A row that starts to pass fails the run."""

from fnmatch import fnmatchcase
from typing import NamedTuple


class Row(NamedTuple):
    """Names are separated by spaces, and may hold wildcards."""

    reason: str
    entries: str
    checks: str = "*"
    dtypes: str = "*"
    # The first word of the device's name. Whether rounding crosses a tolerance depends on it.
    devices: str = "*"


STEPS_ROUND = "Each step of the gradient's formula rounds to 16 bits, and one element ends too far"

ROWS = [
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
        "The formula of the gradient inverts each reflector, which magnifies rounding",
        "linalg.householder_product",
        "gradients",
        "float32 complex64",
    ),
    Row(
        "A large exponent magnifies the rounding of the base's angle, to 2e-6 of one power",
        "__rpow__",
        "values gradients",
        "complex64",
        "llvmpipe",
    ),
    Row(
        "Terms of one gradient cancel, and leave 8e-5 where the CPU leaves 2e-5",
        "cov",
        "gradients",
        "complex64",
        "llvmpipe",
    ),
    Row(
        "With no degrees of freedom, a variance's imaginary part is 0/0. The CPU divides a "
        "rounding error, and gets infinity",
        "cov",
        "values",
        "complex128",
    ),
    Row(STEPS_ROUND, "*.linear_cross_entropy*", "gradients", "bfloat16", "llvmpipe"),
    Row(
        STEPS_ROUND,
        "*.linear_cross_entropy *.linear_cross_entropy.chunked_none nn.functional.softmin",
        "gradients",
        "float16",
        "llvmpipe",
    ),
    Row(STEPS_ROUND, "norm", "gradients", "complex32", "llvmpipe"),
    Row(
        STEPS_ROUND,
        "nn.functional.instance_norm nn.functional.kl_div",
        "gradients",
        "float16",
        "NVIDIA",
    ),
    Row(
        "The gradient starts from an output and weights in 16 bits, and the CPU's from float32",
        "nn.functional.scaled_dot_product_attention",
        "gradients",
        "float16 bfloat16",
    ),
    Row(
        "One element of a gradient is off by 2.2e-5, where the CPU's is off by 0.8e-5",
        "nn.MultiheadAttention",
        "module",
        "float32",
        "NVIDIA",
    ),
    Row(
        "A tensor of 65 dimensions raises as it is filled, before the operator can refuse it",
        "amax amin aminmax",
        "errors",
    ),
    Row("PyTorch calls this operator for the CPU alone", "*_flash_attention_for_cpu"),
    Row("The device does not share PyTorch's limit of 2^24 categories", "multinomial", "errors"),
]


def reason_for(device, check, entry, dtype=""):
    def matches(name, patterns):
        return any(fnmatchcase(name, pattern) for pattern in patterns.split())

    for row in ROWS:
        if (
            matches(check, row.checks)
            and matches(dtype, row.dtypes)
            and matches(entry, row.entries)
            and matches(device.split()[0], row.devices)
        ):
            return row.reason
    return None
