"""Each operation on doubles, which test_software_float64.py runs without the hardware."""

import ctypes
import ctypes.util
import itertools
import math
import operator
import sys
from collections.abc import Callable

import numpy as np
import pytest
import torch
from torch import Tensor

from support.comparison import DEVICE, DTYPES, assert_matches_cpu, sample

SIZES = [2**16, pytest.param(2**23, marks=pytest.mark.slow)]
SIGN = -(2**63)
QUIET = 2**51
LARGEST = sys.float_info.max
SMALLEST_NORMAL = sys.float_info.min
EDGES = [0, 5e-324, 1e-323, 1.5e-323, SMALLEST_NORMAL - 5e-324, SMALLEST_NORMAL, 2**-537, 2**-53]
EDGES += [0.5 - 2**-54, 0.5, 1 - 2**-53, 1, 1 + 2**-52, 1.5, 2 - 2**-52, 2, 2.5, 3, 2**52 - 0.5]
EDGES += [2**52, 2**53 - 1, 2**512, 2**970, 2**1023, LARGEST, math.inf, math.nan]


def bit_patterns(count: int) -> Tensor:
    """64 bits each: random ones, and long runs of ones or zeros, which make carries and ties."""

    def random() -> Tensor:
        return torch.randint(SIGN, -SIGN - 1, (count,))

    def mask() -> Tensor:
        return -1 << torch.randint(64, (count,))

    kinds = [random(), random() & mask(), random() | ~mask(), mask() ^ mask() ^ mask()]
    return torch.stack(kinds).gather(0, torch.randint(len(kinds), (1, count)))[0]


def doubles(exponents: Tensor) -> Tensor:
    """Numbers of either sign with those biased exponents, which stop at the finite range."""
    signs = torch.randint(2, exponents.shape) << 63
    fractions = bit_patterns(len(exponents)) & 2**52 - 1
    return (signs | exponents.clamp(0, 2046) << 52 | fractions).view(torch.float64)


def near(exponents: Tensor, spread: int = 60) -> Tensor:
    reach = torch.tensor([1, 3, spread])[torch.randint(3, exponents.shape)]
    return exponents + (torch.randn(exponents.shape) * reach).round().long()


def any_exponents(count: int) -> Tensor:
    """Half are anywhere, and half lie about the subnormals, one and the overflow."""
    landmarks = torch.tensor([0, 1023, 2046])[torch.randint(3, (count,))]
    return torch.where(torch.rand(count) < 0.5, torch.randint(2047, (count,)), near(landmarks))


def with_edges(*columns: Tensor) -> list[Tensor]:
    """Adds every combination of the edge cases, with NaNs that signal or carry a payload."""
    nans = torch.tensor([0x7FF0_0000_0000_0001, 0x7FFA_BCDE_F012_3456]).view(torch.float64)
    edges = torch.cat([torch.tensor([*map(float, EDGES)], dtype=torch.float64), nans])
    grids = torch.meshgrid([torch.cat([edges, -edges])] * len(columns), indexing="ij")
    return [torch.cat([grid.flatten(), column]) for grid, column in zip(grids, columns)]


def pairs(count: int) -> tuple[Tensor, Tensor]:
    """Their sums cancel, and their products and quotients lie near both ends of the range."""
    first = any_exponents(count)
    partners = [any_exponents(count), first, 1023 - first, 3069 - first, first + 1023, first - 1023]
    second = torch.stack(partners).gather(0, torch.randint(len(partners), (1, count)))[0]
    return doubles(first), doubles(near(second))


def assert_same_bits(actual: Tensor, expected: Tensor, *operands: Tensor) -> None:
    """A result that is NaN must have the bits of the one operand that is, if there is just one.

    CPUs differ in the NaN that they make from numbers, and in which of two they pass on.
    """
    actual = actual.cpu()
    assert actual.dtype == expected.dtype
    integer = getattr(torch, f"int{8 * actual.itemsize}")
    is_right = actual.view(integer) == expected.view(integer)
    nan_count = sum(each.isnan().int() for each in operands)
    is_right |= actual.isnan() & expected.isnan() & (nan_count != 1)
    wrong = (~is_right).nonzero().flatten()
    examples = [
        [float(each[index]).hex() for each in (*operands, actual, expected)] for index in wrong[:3]
    ]
    assert not examples, f"{len(wrong)} are wrong. Operands, result and expectation: {examples}"


def assert_rounds_as_numpy(function: Callable, reference: Callable, *operands: Tensor) -> None:
    """NumPy's operators are the processor's instructions. PyTorch's sqrt is a library's."""
    with np.errstate(all="ignore"):
        expected = torch.from_numpy(reference(*(each.numpy() for each in operands)))
    assert_same_bits(function(*(each.to(DEVICE) for each in operands)), expected, *operands)


def in_shader(expression: str, *operands: Tensor, result: torch.dtype = torch.float64) -> Tensor:
    """A GLSL expression of the elements x, y and z."""
    types = {torch.float64: "double", torch.float16: "float16_t", torch.uint64: "uint64_t"}
    named = dict(zip("xyz", operands))
    arrays = "".join(f", const {types[each.dtype]}[] {name}s" for name, each in named.items())
    loads = "".join(f"{types[each.dtype]} {name} = {name}s[i];" for name, each in named.items())
    kernel = torch.hekla.compile_shader(f"""
        kernel void run({types[result]}[] results{arrays}) {{
          const uint i = thread_index();
          {loads}
          results[i] = {expression};
        }}""").run
    results = torch.empty(len(operands[0]), dtype=result, device=DEVICE)
    kernel(results, *(each.to(DEVICE) for each in operands))
    return results.cpu()


def test_the_hardware_is_left_unused() -> None:
    assert not torch.hekla.get_device_properties(0).float64


@pytest.mark.parametrize("count", SIZES)
@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv"])
def test_arithmetic_is_correctly_rounded(name: str, count: int) -> None:
    function = getattr(operator, name)
    assert_rounds_as_numpy(function, function, *with_edges(*pairs(count)))


@pytest.mark.parametrize("count", SIZES)
def test_quotients_beside_an_exact_one_are_correctly_rounded(count: int) -> None:
    quotients, divisors = (doubles(torch.full((count,), 1023)) for _ in range(2))
    products = (quotients * divisors).view(torch.int64) + torch.randint(-1, 2, (count,))
    assert_rounds_as_numpy(torch.div, np.divide, products.view(torch.float64), divisors)


@pytest.mark.parametrize("count", SIZES)
def test_square_roots_are_correctly_rounded(count: int) -> None:
    (values,) = with_edges(doubles(any_exponents(count)).abs())
    assert_rounds_as_numpy(torch.sqrt, np.sqrt, torch.cat([values, values * values]))


@pytest.mark.parametrize("count", [2**16, pytest.param(2**21, marks=pytest.mark.slow)])
def test_fma_rounds_once(count: int) -> None:
    fma = ctypes.CDLL(ctypes.util.find_library("m")).fma
    fma.restype, fma.argtypes = ctypes.c_double, [ctypes.c_double] * 3
    left, right = pairs(count)
    products = (left * right).nan_to_num().view(torch.int64)
    cancelling = (products ^ SIGN ^ torch.randint(4, (count,))).view(torch.float64)
    addends = torch.where(torch.rand(count) < 0.3, cancelling, doubles(near(products >> 52 & 2047)))
    operands = with_edges(left, right, addends)
    expected = [*map(fma, *(each.tolist() for each in operands))]
    expected = torch.tensor(expected, dtype=torch.float64)
    assert_same_bits(in_shader("fma(x, y, z)", *operands), expected, *operands)


def test_comparisons_order_zeros_and_nan_as_the_cpu_does() -> None:
    def comparisons(x: Tensor, y: Tensor) -> tuple[Tensor, ...]:
        # The C library's fmin passes on a NaN that signals, and skips only a quiet one.
        least = torch.fmin(x * 1.5, y * 1.5)
        return x == y, x != y, x < y, x <= y, x > y, x >= y, torch.maximum(x, y), least

    assert_matches_cpu(comparisons, *with_edges(*pairs(2**12)), exact=True)


@pytest.mark.parametrize("name", ["floor", "ceil", "trunc", "round", "abs", "negative"])
def test_rounding_and_signs_keep_every_bit(name: str) -> None:
    values = with_edges(doubles(near(torch.full((2**14,), 1049), spread=20)))
    assert_rounds_as_numpy(getattr(torch, name), getattr(np, name), *values)


@pytest.mark.parametrize("count", SIZES)
def test_float32_is_converted_both_ways(count: int) -> None:
    landmarks = torch.tensor([1023 - 149, 1023 - 126, 1023, 1023 + 127])
    wide = doubles(near(landmarks[torch.randint(4, (count,))]))
    assert_rounds_as_numpy(torch.Tensor.float, np.float32, *with_edges(wide))
    narrow = bit_patterns(count).view(torch.float32)
    assert_rounds_as_numpy(torch.Tensor.double, np.float64, narrow)


@pytest.mark.parametrize("count", SIZES)
def test_64_bit_integers_are_correctly_rounded(count: int) -> None:
    integers = bit_patterns(count) >> torch.randint(16, (count,)) ** 2 // 4
    assert_rounds_as_numpy(torch.Tensor.double, np.float64, integers)
    unsigned = integers.view(torch.uint64)
    rounded = in_shader("double(x)", unsigned)
    assert torch.equal(rounded, unsigned.double())
    rounded = rounded[rounded < 2.0**64]
    assert torch.equal(
        in_shader("uint64_t(x)", rounded, result=torch.uint64), rounded.to(torch.uint64)
    )


@pytest.mark.parametrize("dtype", DTYPES[:-1], ids=str)
def test_casts_match_the_cpu(dtype: torch.dtype) -> None:
    values = doubles(torch.randint(1000, 1023 + 63, (2**12,)))
    if not dtype.is_floating_point and dtype != torch.bool:
        values = values[values.abs() < torch.iinfo(dtype).max]
    elif dtype.itemsize == 2:  # PyTorch 2.16 no longer rounds twice, through float32.
        values = values[values.to(dtype) == values.float().to(dtype)]
    assert_matches_cpu(lambda x: (x.to(dtype), x.to(dtype).double()), values, exact=True)


def test_float16_is_converted_both_ways_in_shaders() -> None:
    halves = torch.arange(-(2**15), 2**15).short().view(torch.float16)
    assert_same_bits(in_shader("double(x)", halves), halves.double())
    wide = doubles(torch.randint(1023 - 27, 1023 + 17, (2**14,)))
    assert_rounds_as_numpy(
        lambda x: in_shader("float16_t(x)", x, result=torch.float16), np.float16, wide
    )


def cross(x: Tensor, y: Tensor, z: Tensor) -> Tensor:
    return torch.linalg.cross(torch.stack([x, y, z]), torch.stack([z, x, x]), dim=0)[1]


def smoothstep(x: Tensor, _y: Tensor, _z: Tensor) -> Tensor:
    along = ((x + 1) / 3).clamp(0, 1)
    return along * along * (3 - 2 * along)


def refract(x: Tensor, y: Tensor, _z: Tensor) -> Tensor:
    square = 1 - 2.25 * (1 - (x * y) ** 2)
    return torch.where(square < 0, 0, 1.5 * x - (1.5 * x * y + square.sqrt()) * y)


BUILT_INS = {
    "sign(x) + fract(y) + step(x, z)": lambda x, y, z: x.sign() + y % 1 + (z >= x),
    "mod(dvec2(x, z), y).y": lambda x, y, z: z - y * (z / y).floor(),
    "inversesqrt(abs(x))": lambda x, y, z: x.abs().rsqrt(),
    "clamp(dvec3(x, y, z) * z, -0.5lf, 1.0lf).y": lambda x, y, z: (y * z).clamp(-0.5, 1),
    "mix(x, y, z)": torch.lerp,
    "smoothstep(-1.0lf, 2.0lf, x)": smoothstep,
    "dot(dvec4(x, y, z, 2), dvec4(y))": lambda x, y, z: (x + y + z + 2) * y,
    "distance(dvec2(x, y), dvec2(z))": lambda x, y, z: torch.hypot(x - z, y - z),
    "normalize(dvec2(x, y)).y": lambda x, y, z: y / torch.hypot(x, y),
    "cross(dvec3(x, y, z), dvec3(z, x, x)).y": cross,
    "faceforward(x, y, z) + reflect(x, y)": lambda x, y, z: x - x * (y * z).sign() - 2 * x * y * y,
    "refract(x, y, 1.5lf)": refract,
    "modf(dvec2(x, y * 9), pair).y - 2 * pair.y": lambda x, y, z: 9 * y - 3 * (9 * y).trunc(),
    "frexp(x * 1e-310lf, power) * power": lambda x, y, z: operator.mul(*(x * 1e-310).frexp()),
    "ldexp(x * 1e-300lf, 1000)": lambda x, y, z: x * 1e-300 * 2.0**1000,
    "isnan(sqrt(x)) || isinf(y * 1.7e308lf)": lambda x, y, z: (x < 0) | (y * 1.7e308).isinf(),
    "dvec2(i8vec2(x * 9, y * 9)).y + uint16_t(z * z)": lambda x, y, z: (9 * y).trunc() + z * z // 1,
}


def test_shaders_have_the_built_in_functions() -> None:
    stores = "".join(
        f"results[{row} * xs_length + i] = double({expression});"
        for row, expression in enumerate(BUILT_INS)
    )
    kernel = torch.hekla.compile_shader(f"""
        kernel void run(const double[] xs, const double[] ys, const double[] zs,
                        double[] results) {{
          const uint i = thread_index();
          const double x = xs[i], y = ys[i], z = zs[i];
          dvec2 pair;
          int power;
          {stores}
        }}""").run
    operands = sample(3, 200, dtype=torch.float64)
    results = torch.empty(len(BUILT_INS), 200, dtype=torch.float64, device=DEVICE)
    kernel(*operands.to(DEVICE), results)
    expected = {text: function(*operands).double() for text, function in BUILT_INS.items()}
    actual = dict(zip(BUILT_INS, results.cpu()))
    torch.testing.assert_close(actual, expected, rtol=1e-13, atol=1e-13)


def test_subgroup_operations_leave_out_inactive_lanes() -> None:
    size = torch.hekla.get_device_properties(0).subgroup_size
    # `mine` maps each active lane of a subgroup to its value.
    operations = {
        "subgroupAdd(x)": lambda mine, lane: sum(mine.values()),
        "subgroupMax(dvec2(1, x)).y": lambda mine, lane: max(mine.values()),
        "subgroupInclusiveMul(sign(x))": lambda mine, lane: math.prod(
            math.copysign(1, mine[each]) for each in mine if each <= lane
        ),
        "subgroupExclusiveMin(x)": lambda mine, lane: min(
            [math.inf, *(mine[each] for each in mine if each < lane)]
        ),
        "subgroupClusteredAdd(x, 4)": lambda mine, lane: sum(
            mine[each] for each in mine if each // 4 == lane // 4
        ),
        "subgroupBroadcastFirst(x)": lambda mine, lane: mine[min(mine)],
        "subgroupAllEqual(x < 0 ? -0.0lf : 0.0lf)": lambda mine, lane: True,
        "subgroupAllEqual(x)": lambda mine, lane: len({*mine.values()}) == 1,
    }
    stores = "".join(
        f"results[i * {len(operations)} + {column}] = double({expression});"
        for column, expression in enumerate(operations)
    )
    kernel = torch.hekla.compile_shader(f"""
        #extension GL_KHR_shader_subgroup_clustered : require
        kernel void run(const double[] xs, double[] results) {{
          const uint i = group_index() * WORKGROUP_SIZE + gl_SubgroupID * SUBGROUP_SIZE +
                         gl_SubgroupInvocationID;
          const double x = xs[i];
          if (x != 0) {{ {stores} }}
        }}""").run
    values = torch.randint(-(2**40), 2**40, (1024,)).double()
    values *= torch.rand(1024) < torch.linspace(0.1, 1.2, 1024)
    expected = torch.zeros(1024, len(operations), dtype=torch.float64)
    results = expected.to(DEVICE)
    kernel(values.to(DEVICE), results)
    for group, lanes in enumerate(values.view(-1, size).tolist()):
        mine = {lane: value for lane, value in enumerate(lanes) if value}
        for lane, (column, function) in itertools.product(mine, enumerate(operations.values())):
            expected[group * size + lane, column] = function(mine, lane)
    torch.testing.assert_close(results.cpu(), expected, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("x[0] = determinant(dmat2(x[0], x[1], x[2], x[3]))", "a matrix of doubles"),
        ("atomicAdd(x[0], 1.0lf)", "opcode 6035 on doubles"),
    ],
)
def test_what_has_no_routine_raises(statement: str, message: str) -> None:
    with pytest.raises(NotImplementedError, match=message):
        torch.hekla.compile_shader(f"""
            #extension GL_EXT_shader_atomic_float : require
            kernel void run(double[] x) {{ {statement}; }}""")
