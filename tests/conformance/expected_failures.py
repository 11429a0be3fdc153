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
    # Each failure must be within this distance, and have no error but this. See verdicts.Failure.
    bound: float = 0
    error: str = ""  # A regular expression for the whole of it.


STEPS_ROUND = "Each step of the gradient's formula rounds to 16 bits, and one element ends too far"
SOME_STEPS_ROUND = (
    "A graph rounds to 16 bits at other steps than the CPU, and a few elements differ"
)

HOUSEHOLDER = "The formula of the gradient inverts each reflector, which magnifies rounding"
ROUNDED_OUTPUT = (
    "The gradient starts from an output and weights in 16 bits, and the CPU's from float32"
)
# With dropout: where the CPU's gradient is zero for every draw, rounding leaves a little.
FEWER_TIES = "the ranks differ in their ties"
OTHER_RANKS = "the ranks differ in their (mean|spread|ties| and )+"
BOTH_GRADIENTS = "gradients compiled"
ATTENTION = "nn.functional.scaled_dot_product_attention"

ROWS = [
    Row(
        "At a negative integer, a pole, the device gives infinity and the CPU a large number",
        "polygamma.* special.polygamma.*",
        "values compiled",
        "int8 int16",
        error="inf for a number",
    ),
    Row(
        "One element of a bicubic gradient is off by 1.5e-4, where the CPU's is off by 1.2e-4",
        "grid_sampler_2d",
        BOTH_GRADIENTS,
        "float32",
        bound=5e-6,
    ),
    Row(HOUSEHOLDER, "linalg.householder_product", BOTH_GRADIENTS, "float32", bound=5e-6),
    Row(HOUSEHOLDER, "linalg.householder_product", BOTH_GRADIENTS, "complex64", bound=0.015),
    Row(
        "A large exponent magnifies the rounding of the base's angle, to 2e-6 of one power",
        "__rpow__",
        "values gradients compiled",
        "complex64",
        "llvmpipe",
        bound=3e-6,
    ),
    Row(
        "Terms of one gradient cancel, and leave 8e-5 where the CPU leaves 2e-5",
        "cov",
        "gradients",
        "complex64",
        "llvmpipe",
        bound=1.5e-4,
    ),
    Row(
        "With no degrees of freedom, a variance's imaginary part is 0/0. The CPU divides a "
        "rounding error, and gets infinity",
        "cov",
        "values",
        "complex128",
        error=r"(\(inf, nan\) for \(inf, -?inf\)(; )?)+",
    ),
    Row(STEPS_ROUND, "*.linear_cross_entropy*", "gradients", "bfloat16", "llvmpipe", bound=6e-3),
    Row(
        STEPS_ROUND,
        "*.linear_cross_entropy *.linear_cross_entropy.chunked_none nn.functional.softmin",
        "gradients",
        "float16",
        "llvmpipe",
        bound=1.5e-3,
    ),
    Row(STEPS_ROUND, "norm", "gradients", "complex32", "llvmpipe", bound=1e-3),
    Row(
        STEPS_ROUND,
        "nn.functional.instance_norm nn.functional.kl_div",
        "gradients",
        "float16",
        "NVIDIA",
        bound=2.5e-3,
    ),
    Row(ROUNDED_OUTPUT, ATTENTION, BOTH_GRADIENTS, "float16", "NVIDIA", 0.03, OTHER_RANKS),
    Row(ROUNDED_OUTPUT, ATTENTION, BOTH_GRADIENTS, "bfloat16", "NVIDIA", 0.9, OTHER_RANKS),
    Row(ROUNDED_OUTPUT, ATTENTION, "compiled", "float16", bound=0.03, error=OTHER_RANKS),
    Row(ROUNDED_OUTPUT, ATTENTION, "compiled", "bfloat16", bound=0.3, error=OTHER_RANKS),
    Row(ROUNDED_OUTPUT, ATTENTION, "gradients", "float16", bound=0.03, error=FEWER_TIES),
    Row(ROUNDED_OUTPUT, ATTENTION, "gradients", "bfloat16", bound=0.3, error=FEWER_TIES),
    Row(
        "One element of a gradient is off by 2.2e-5, where the CPU's is off by 0.8e-5",
        "nn.MultiheadAttention",
        "module",
        "float32",
        "NVIDIA",
        bound=1e-5,
    ),
    Row(
        "PyTorch's decomposition computes in float32, and an integer's rounding then differs",
        "*.interpolate.bilinear *.upsample_bilinear *.interpolate.bicubic",
        "compiled",
        "uint8",
        bound=1,
    ),
    Row(
        SOME_STEPS_ROUND,
        "*.cosine_embedding_loss nn.*.softmin *.kl_div native_group_norm linalg.vector_norm dist",
        "compiled",
        "float16",
        "llvmpipe",
        bound=5e-4,
    ),
    Row(SOME_STEPS_ROUND, "*.linear_cross_entropy*", "compiled", "float16", "llvmpipe", 1.5e-3),
    Row(
        SOME_STEPS_ROUND,
        "*.linear_cross_entropy* *.cosine_similarity",
        "compiled",
        "bfloat16",
        "llvmpipe",
        bound=3e-3,
    ),
    Row(SOME_STEPS_ROUND, "logcumsumexp", "compiled", "bfloat16", "llvmpipe", bound=0.016),
    Row(
        "A power overflows float16. The CPU's gradient is then NaN, and this one infinite",
        "pow",
        "compiled",
        "float16",
        error="(-?inf for nan(; )?)+",
    ),
    Row(
        "PyTorch calls this operator for the CPU alone",
        "*_flash_attention_for_cpu",
        error=r"NotImplementedError: aten::\w+_for_cpu has no kernel on hekla.*",
    ),
    Row(
        "The device does not share PyTorch's limit of 2^24 categories",
        "multinomial",
        "errors",
        # The sample's weights are uninitialised.
        error=r"(nothing raised|.*or weight is negative).* with 'number of categories.*",
    ),
]


def row_for(device, check, entry, dtype=""):
    def matches(name, patterns):
        return any(fnmatchcase(name, pattern) for pattern in patterns.split())

    for row in ROWS:
        if (
            matches(check, row.checks)
            and matches(dtype, row.dtypes)
            and matches(entry, row.entries)
            and matches(device.split()[0], row.devices)
        ):
            return row
    return None
