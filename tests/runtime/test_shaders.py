"""Users' own kernels."""

import pytest
import torch

from support.comparison import DEVICE, sample

SOURCE = """
#version 460
// A comment with a brace { and kernel void ghost(float[] x) {
float twice(float x) { return 2 * x; }

kernel void axpy(float[] y, const float x[],
                 float a, bool doubles) {
  const uint i = thread_index();
  y[i] += a * (doubles ? twice(x[i]) : x[i]);
}

kernel void describe(int64_t[] facts, const uint8_t[] flags, int low, uint high, int64_t wide) {
  int64_t all[] = {int(flags_length), int(flags[1]), low, high, wide};
  facts[thread_index()] = all[thread_index()];
}
"""
REVERSING = """
shared float16_t tile[WORKGROUP_SIZE];
kernel void reverse(float16_t[] x) {
  tile[gl_LocalInvocationIndex] = x[thread_index()];
  barrier();
  x[thread_index()] = tile[WORKGROUP_SIZE - 1 - gl_LocalInvocationIndex];
}
"""


@pytest.fixture(scope="module")
def kernels():
    return torch.hekla.compile_shader(SOURCE)


@pytest.mark.parametrize("length", [0, 5, 1000])
def test_a_kernel_takes_offset_tensors_and_keeps_its_place_among_operators(kernels, length):
    x, y = sample(length + 3), sample(length + 2)
    ours = y.to(DEVICE) * 2
    kernels.axpy(ours[1:-1], x.to(DEVICE)[3:].neg(), 0.5, True)
    expected = y * 2
    expected[1:-1] -= x[3:]
    torch.testing.assert_close((ours + 1).cpu(), expected + 1)


def test_scalars_and_lengths_arrive_whole(kernels):
    facts = torch.zeros(6, dtype=torch.int64, device=DEVICE)
    flags = torch.tensor([False, True, False], device=DEVICE)
    kernels.describe(facts, flags, -7, 2**32 - 1, -(2**62), threads=5)
    assert facts.tolist() == [3, 1, -7, 2**32 - 1, -(2**62), 0]
    assert set(vars(kernels)) == {"axpy", "describe"}


def test_an_array_may_share_its_name_with_a_member():
    parts = torch.hekla.compile_shader("""
    struct Pair { float x; };
    #define AT(i) z[i]
    kernel void mix_parts(float[] y, const vec2[] x, const float[] z) {
      const uint i = thread_index();
      y[i] = Pair(x[i].x).x + 2 * x[x_length - 1 - i]. y + AT(i);
    }""")
    x, z, y = torch.complex(sample(9), sample(9)), sample(9), torch.empty(9, device=DEVICE)
    parts.mix_parts(y, x.to(DEVICE), z.to(DEVICE))
    torch.testing.assert_close(y.cpu(), x.real + 2 * x.imag.flip(0) + z)


@pytest.mark.parametrize("width", [1, 2, 3, 4])
@pytest.mark.parametrize(("name", "dtype"), [("float", torch.float32), ("double", torch.float64)])
def test_scalars_and_vectors_are_rounded(name, dtype, width):
    vector = name if width == 1 else f"f{dtype.itemsize * 8}vec{width}"
    lanes = ", ".join(f"x[i + {lane}]" for lane in range(width))
    rounding = torch.hekla.compile_shader(f"""
    kernel void run({name}[] cut, {name}[] even, {name}[] near, const {name}[] x) {{
      const uint i = {width} * thread_index();
      const {vector} value = {vector}({lanes});
      for (uint lane = 0; lane < {width}; ++lane) {{
        cut[i + lane] = trunc(value){"[lane]" * (width > 1)};
        even[i + lane] = roundEven(value){"[lane]" * (width > 1)};
        near[i + lane] = round(value){"[lane]" * (width > 1)};
      }}
    }}""")
    wholes = torch.tensor([0, 1, 2, 3, 2**22 + 1, 2**25, 2**30, 2**40 + 1, 2**51 + 1], dtype=dtype)
    values = (wholes[:, None] + torch.tensor([0, 0.25, 0.5, 0.75], dtype=dtype)).flatten()
    values = torch.cat([values, -values])
    cut, even, near = torch.empty(3, len(values), dtype=dtype, device=DEVICE)
    rounding.run(cut, even, near, values.to(DEVICE), threads=len(values) // width)
    assert torch.equal(cut.cpu(), values.trunc())
    assert torch.equal(even.cpu(), values.round())
    # GLSL lets round take a tie either way.
    assert torch.equal(near.cpu(), near.cpu().trunc())
    assert (near.cpu() - values).abs().max() <= 0.5


def test_groups_share_memory():
    reverse, values = torch.hekla.compile_shader(REVERSING).reverse, sample(3, 128).half()
    ours = values.to(DEVICE)
    reverse(ours, group_size=128)
    assert torch.equal(ours.cpu(), values.flip(1))
    with pytest.raises(ValueError, match="barrier.*384.*256"):
        reverse(ours)


def test_a_kernel_is_captured_and_autograd_notices_its_writes(kernels):
    total, ones = torch.zeros(3, device=DEVICE), torch.ones(3, device=DEVICE)
    product = total * torch.ones(3, device=DEVICE, requires_grad=True)
    graph = torch.hekla.Graph()
    with torch.hekla.graph(graph):
        kernels.axpy(total, ones, 2, False)
    graph.replay()
    graph.replay()
    assert total.tolist() == [4, 4, 4]
    with pytest.raises(RuntimeError, match="inplace"):
        product.sum().backward()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (SOURCE.replace("twice(x[i])", "thrice(x[i])"), "shader:9:.*thrice"),
        (SOURCE.replace("2 * x", "2 * z").replace("\n", "\r\n"), "shader:4:.*z"),
        (SOURCE.replace("= all[", "= none["), "shader:14:.*none"),
        (
            '#include "kernels/glsl/maths.glsl"\n\n'
            "kernel void f(float[] x) { x[0] = precise_exp(1.0) + z; }",
            "shader:3:",
        ),
        ("\nkernel void f(mat4 x) {}", "shader:2: cannot pass 'mat4 x'"),
        ("kernel void f(float[] x) {", "closing brace"),
        ("void main() {}", "no kernel"),
    ],
)
def test_a_compile_error_gives_the_users_line(source, message):
    with pytest.raises(SyntaxError, match=message):
        torch.hekla.compile_shader(source)


def test_wrong_arguments_raise_before_the_launch(kernels):
    y = torch.zeros(4, device=DEVICE)
    x = torch.ones_like(y)
    for kind, message, arguments, options in [
        (TypeError, "given 3", (y, x, 1.0), {}),
        (TypeError, "x must be a tensor of torch.float32", (y, x.half(), 1.0, True), {}),
        (TypeError, "x must be a tensor", (y, 2.0, 1.0, True), {}),
        (TypeError, "a must be a number", (y, x, x[0], True), {}),
        (TypeError, "a must be a number", (y, x, 1e99, True), {}),
        (RuntimeError, "x is on cpu", (y, x.cpu(), 1.0, True), {}),
        (ValueError, "y must be contiguous", (y[::2], x, 1.0, True), {}),
        (ValueError, "threads is -1", (y, x, 1.0, True), {"threads": -1}),
        (ValueError, "group size is 0", (y, x, 1.0, True), {"group_size": 0}),
    ]:
        with pytest.raises(kind, match=message):
            kernels.axpy(*arguments, **options)
    assert y.tolist() == [0] * 4


def test_the_driver_computes_sums_as_they_are_written():
    library = torch.hekla.compile_shader(
        "kernel void cancel(float[] x) { x[0] = x[0] + 12582912.0 - 12582912.0; x[1] -= x[1]; }"
    )
    values = torch.tensor([1.25, torch.inf], device=DEVICE)
    library.cancel(values, threads=1)
    assert values[0] == 1 and values[1].isnan()
