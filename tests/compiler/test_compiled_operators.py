"""Generated kernels, one kind of operator at a time."""

import math

import pytest
import torch
import torch.nn.functional as F

from support.comparison import DEVICE, DTYPES, FLOATS, INTEGERS, LAYOUTS, laid_out, sample
from support.compiled import (  # noqa: F401
    assert_compiled_matches_cpu,
    assert_compiled_matches_doubles,
    fresh_compiler,
    halved,
    launches_of,
)

SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, -3.5, 1e-30, 1e30, math.inf, -math.inf, math.nan]
# 16-bit results are rounded once. Wider ones also show the roundings of the steps before.
ROUNDINGS = {torch.float16: 1.05, torch.bfloat16: 1.05, torch.float32: 8, torch.float64: 16}


def test_a_chain_of_maps_reductions_and_views_is_one_dispatch():
    @torch.compile(fullgraph=True)
    def chain(x, y):
        z = (x.view(6, 40) * y.t()[1:] + 1).relu().exp()
        return (z / z.sum(1, keepdim=True)).sqrt().flatten()

    x, y = sample(240), sample(40, 7)
    ours = x.to(DEVICE), y.to(DEVICE)
    assert len(launches_of(chain, *ours)) == 1
    torch.testing.assert_close(chain(*ours).cpu(), chain.__wrapped__(x, y))


def test_special_functions_of_every_family_share_a_kernel():
    def total(x):
        polynomial = torch.special.hermite_polynomial_h(x, torch.full_like(x, 3))
        return x.exp() + x.sin() + x.erfc() + x.fmod(0.3) + x.lgamma() + x.i0() + polynomial

    assert_compiled_matches_cpu(total, sample(40).abs() + 0.5)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_functions_of_floats(dtype):
    names = [
        "abs",
        "neg",
        "sign",
        "signbit",
        "floor",
        "ceil",
        "round",
        "trunc",
        "frac",
        "sqrt",
        "rsqrt",
        "reciprocal",
        "exp",
        "exp2",
        "expm1",
        "log",
        "log2",
        "log10",
        "log1p",
        "sin",
        "cos",
        "tan",
        "asin",
        "acos",
        "atan",
        "sinh",
        "cosh",
        "tanh",
        "asinh",
        "acosh",
        "atanh",
        "sigmoid",
        "erf",
        "erfc",
        "erfinv",
        "lgamma",
        "isnan",
        "isinf",
        "isfinite",
        "nan_to_num",
        "relu",
        "square",
    ]
    activations = [F.gelu, F.silu, F.mish, F.elu, F.softplus, F.hardswish, F.leaky_relu]
    functions = [getattr(torch, name) for name in names]
    x = torch.cat([torch.tensor(SPECIAL, dtype=dtype), sample(52, dtype=dtype)])
    assert_compiled_matches_cpu(lambda x: [each(x) for each in functions], x)
    assert_compiled_matches_cpu(
        lambda x: [*(each(x) for each in activations), F.gelu(x, approximate="tanh")],
        (3 * sample(64, dtype=dtype)).requires_grad_(),
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_pairs_of_special_floats(dtype):
    names = "add sub mul div pow maximum minimum atan2 hypot copysign fmod eq ne lt ge nextafter"
    functions = [getattr(torch, name) for name in names.split()]
    x = torch.tensor(SPECIAL, dtype=dtype)
    # Where a quotient overflows, the CPU's vectorised fmod gives NaN and its scalar one does not.
    y = x.where(x != 1e-30, 1e-7)
    assert_compiled_matches_cpu(lambda x, y: [each(x, y) for each in functions], x[:, None], y)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_wrap_and_divide_as_on_the_cpu(dtype):
    def arithmetic(x, y):
        return [
            *((x * x * x + y) // 3, -x, x.abs(), ~x, x ^ y, x << 3, x >> (y & 3), x**2 > 9),
            *(x // y, x % y, torch.fmod(x, y), torch.div(x, y, rounding_mode="trunc"), x / y),
            *((x + x).float(), torch.clamp(x, 1, 5), torch.where(x > y, x, y) + y, x.sign()),
        ]

    x, y = (sample(50, dtype=dtype, low=-127, high=127) for _ in range(2))
    assert_compiled_matches_cpu(arithmetic, x, torch.where(y == 0, 7, y))


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("dtype", [torch.bool, *INTEGERS])
def test_integers_wrap_in_the_dtype_that_they_are_cast_to(dtype, dynamic):
    def cast(x):
        places = torch.arange(x.size(0), device=x.device)
        values = [each.to(to) for each in (x, places.to(dtype)) for to in INTEGERS]
        return [torch.stack([(~y).long(), (y - 100).long(), (y * y * y).long()]) for y in values]

    x = torch.randint(-(2**63), 2**63 - 1, (1400,)).to(dtype)
    assert_compiled_matches_cpu(cast, x, dynamic=dynamic, exact=True)


@pytest.mark.parametrize("dynamic", [False, True])
def test_arithmetic_on_positions_is_that_of_tensors(dynamic):
    def compute(x):
        places = torch.arange(x.size(0), device=x.device)
        signed = places - 5
        return [
            *(signed.fmod(3), signed % -3, (-1 - places) % -3, signed // 3, places // -3),
            *((places * 6364136223846793005) % 1000, (places.int() * 2**30).long()),
            *((places + 2**24).float().long(), (places + 2048).half().long(), x.any(0)),
            *(x.int() ** x.size(0), (x.int() * 2**28 * x.size(0)).long()),
        ]

    assert_compiled_matches_cpu(compute, sample(12, dtype=torch.uint8), dynamic=dynamic, exact=True)


def test_float_arithmetic_is_not_simplified():
    def compute(x, y):
        big = torch.full_like(x, 1e8)
        return [
            *(
                x * 0,
                0 * x,
                x - x,
                x / x,
                torch.zeros_like(x) / x,
                x[-1:].var(correction=0),
                (big + 1) - big,
                torch.full_like(x, 0.1).double(),
            ),
            *(y // 0.1, y // (y * 0.1), (y * 41).div(41, rounding_mode="trunc")),
        ]

    assert_compiled_matches_cpu(compute, torch.tensor(SPECIAL), torch.arange(1.0, 13), exact=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_conversions(dtype):
    x = (20 * sample(3, 16).abs()).round(decimals=1).to(dtype)
    assert_compiled_matches_cpu(lambda x: [x.to(each, copy=True) for each in DTYPES], x, exact=True)


@pytest.mark.parametrize("dim", [0, 1])
def test_a_large_mean_does_not_disturb_the_variance(dim):
    values = (torch.randn(3, 5000) + 1e6).movedim(1, dim).contiguous()
    ours = torch.compile(torch.var)(values.to("hekla"), dim).cpu()
    torch.testing.assert_close(ours, values.double().var(dim).float(), rtol=1e-5, atol=0)


def test_truth_values_and_bits():
    def logic(a, b, x):
        bits = x.view(torch.int32) & 0x7FFF0000
        return a & b, a | ~b, a ^ b, a + b, a * b, a > b, a.any(0), b.all(1), bits.view(x.dtype)

    flags = [sample(5, 16, dtype=torch.bool) for _ in range(2)]
    assert_compiled_matches_cpu(logic, *flags, sample(8))


@pytest.mark.parametrize("dtype", [torch.complex64, torch.uint16, torch.float8_e4m3fn])
def test_dtypes_without_generated_kernels_run_as_eager_operators(dtype):
    x = sample(4, 6).abs().round()
    assert_compiled_matches_cpu(lambda x: (x + 1).to(dtype).t().contiguous().to(torch.cfloat), x)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
def test_reductions_along_each_axis(layout, dtype):
    def reduce(x):
        results = [x.sum(), x.amax((0, 2)), x.argmax()]
        for dim in range(3):
            results += [x.mean(dim), *x.min(dim), x.var(dim), x.softmax(dim)]
        return results

    x = laid_out(sample(9, 12, 40, dtype=dtype), layout)
    assert_compiled_matches_doubles(reduce, x, roundings=ROUNDINGS[dtype])


@pytest.mark.parametrize("shape", [(1, 70_001), (3, 40_000), (40_000, 8), (5, 1), (0, 4)])
def test_one_graph_reduces_slices_of_any_length(shape):
    def reduce(x):
        normalised = F.layer_norm(x, x.shape[1:])
        return normalised, x.log_softmax(1), x.sum(0), x.argmin(1), (x > 0).sum(), x.prod(1)

    x = (sample(*shape, dtype=torch.float64) + 100).requires_grad_(False) / 100
    assert_compiled_matches_cpu(reduce, x, dynamic=True)


@pytest.mark.filterwarnings("ignore:var.*degrees of freedom")
@pytest.mark.parametrize("least", [0, 100])
def test_reductions_over_a_selection_that_may_be_empty(least):
    def reduce(x):
        chosen, rows = x[x > least], x[x[:, 0] > least]
        return [
            *(chosen.sum(), chosen.prod(), chosen.mean(), (chosen > 1).any(), chosen.exp()),
            *(rows.sum(0), rows.sum(1), rows.t().sum(1), rows - rows.mean(0), rows.softmax(1)),
            torch.cat([chosen, x[0]]).sum(),
        ]

    assert_compiled_matches_cpu(reduce, sample(9, 8))


@pytest.mark.parametrize("extreme", [torch.max, torch.argmin, lambda x: x.min(0)])
def test_an_empty_selection_has_no_extreme(extreme):
    compiled = torch.compile(lambda x: extreme(x[x > 100]), fullgraph=True)
    with pytest.raises(RuntimeError, match="u0"):
        compiled(sample(9).to(DEVICE))


def test_a_write_through_a_complex_view_comes_before_the_reads_of_its_base():
    def compute(x, y):
        scaled, shifted = x * 2, x + 1
        scaled.diagonal().copy_(y)
        shifted[1:, 1].copy_(y[1:])
        return scaled @ x, shifted @ x

    assert_compiled_matches_cpu(
        compute, torch.complex(*sample(2, 3, 3)), torch.complex(*sample(2, 3))
    )


def test_integers_are_spaced_between_truncated_ends():
    def compute(x):
        return x + torch.linspace(4.3, -3, 50, dtype=x.dtype, device=x.device)

    assert_compiled_matches_cpu(compute, torch.arange(50))


def test_complex_operators_that_conjugate_lazily_are_right_on_the_first_call():
    def compute(z):
        return torch.linalg.pinv(z), torch.diagonal_scatter(z, z[0]), z + z.mH.sum()

    assert_compiled_matches_cpu(
        compute, torch.complex(sample(3, 3), sample(3, 3)) + 4 * torch.eye(3)
    )


def test_eager_results_may_have_other_strides_than_their_fakes():
    def compute(x):
        places = torch.nonzero_static(x > 0, size=7)
        return places + 1, torch.fft.rfft(x, dim=0).abs(), torch.unique(x.round(), dim=1) * 2

    assert_compiled_matches_cpu(compute, sample(6, 5, 4))


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("shape", [(2, 72, 104), (3, 67, 35)])
def test_operands_of_opposite_layouts(shape, dynamic):
    def mix(x, y):
        return x + y.mT, (x * y.mT).sum(2), (y - x.mT).softmax(2), y.mT.contiguous()

    x, y = sample(*shape), sample(*shape).mT.contiguous()
    assert_compiled_matches_cpu(mix, x, y, dynamic=dynamic)


def test_a_dynamic_size_that_is_one_is_broadcast():
    def add_last(x, y):
        return x.sin()[min(y.size(0), x.size(0)) - 1 :] + y

    assert_compiled_matches_cpu(add_last, sample(3), sample(5), dynamic=True)


def test_extremes_find_nan_and_the_first_of_equals():
    x = sample(6, 50).round()
    x[1, 7] = x[1, 30] = math.nan
    x[2] = -math.inf
    assert_compiled_matches_cpu(lambda x: [*x.max(1), *x.min(1), x.amax(1), x.argmax(0)], x)


@pytest.mark.parametrize("dtype", FLOATS)
def test_normalisations_with_gradients(dtype):
    def normalise(x, weight, bias, mean, variance):
        return [
            F.batch_norm(x, mean, variance, weight, bias, training=True),
            F.group_norm(x, 4, weight, bias),
            F.layer_norm(x, (16,), weight, bias),
            F.rms_norm(x, (16,), weight, 1e-5),
        ]

    learnt = [sample(*shape, dtype=dtype) for shape in [(3, 16, 7, 16), (16,), (16,)]]
    statistics = [sample(16, dtype=dtype).abs() for _ in range(2)]
    learnt = [each.requires_grad_() for each in learnt]
    # A gradient is the sum of four, each of which is rounded, as is each partial sum.
    roundings = ROUNDINGS[dtype] + 3
    assert_compiled_matches_doubles(normalise, *learnt, *statistics, roundings=roundings)


def test_windows_padding_and_joining_with_gradients():
    def rearrange(x):
        return [
            *(F.max_pool2d(x, 3, 2, 1), F.max_pool2d(x, 5, 1, 2), F.avg_pool2d(x, 3, 2, 1)),
            F.avg_pool2d(x, 7, 3, 3, ceil_mode=True),
            *(F.adaptive_avg_pool2d(x, (3, 5)), F.interpolate(x, scale_factor=2)),
            F.interpolate(x, (7, 13), mode="bilinear"),
            *(F.pad(x, (1, 2, 0, 3), mode=mode) for mode in ("constant", "reflect", "replicate")),
            *(torch.cat([x.sin(), x[:, 1:] * 2], 1), x.flip(2).roll(3, 3), x.tril(1).cumsum(3)),
        ]

    assert_compiled_matches_doubles(rearrange, sample(2, 4, 9, 8).requires_grad_(), roundings=32)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
def test_indexing_with_gradients(dtype, either_mode):
    def look_up(table, rows, places):
        return [
            *(table[rows], F.embedding(rows.abs(), table), table.gather(1, places)),
            *(
                table.index_add(0, rows.abs(), table[:6]),
                table.scatter_add(1, places, table[:, 3:]),
            ),
            F.cross_entropy(table, places[:, 0]),
        ]

    table = sample(10, 8, dtype=dtype).requires_grad_()
    indices = torch.tensor([3, -1, 0, 3, -9, 2]), torch.randint(8, (10, 5))
    # The gradient is a sum of eight terms, which is rounded as it grows.
    assert_compiled_matches_doubles(look_up, table, *indices, roundings=ROUNDINGS[dtype] + 3)


@pytest.mark.parametrize("index", [5, -6, 2**40])
def test_a_bad_index_raises_and_touches_nothing(index):
    @torch.compile(fullgraph=True)
    def exchange(table, rows):
        table[rows] = table[rows] + 1

    memory = torch.zeros(15, 4, device=DEVICE)
    with pytest.raises(RuntimeError, match=str(index)):
        exchange(memory[5:10], torch.tensor([1, index], device=DEVICE))
        torch.hekla.synchronize()
    assert memory.sum().item() == memory[6].sum().item()


def test_a_scatter_into_zeros_checks_its_indices():
    mark = torch.compile(lambda places: places.new_zeros(2, 4).scatter(1, places, 1))
    with pytest.raises(RuntimeError, match="index 9"):
        mark(torch.tensor([[1], [9]], device=DEVICE)).cpu()


def test_unpooling_checks_its_indices():
    unpool = torch.compile(lambda x, places: F.max_unpool1d(x, places, 2), fullgraph=True)
    with pytest.raises(RuntimeError, match="index 4000000"):
        unpool(torch.ones(1, 1, 2, device=DEVICE), torch.tensor([[[0, 4000000]]]).to(DEVICE)).cpu()


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
@pytest.mark.parametrize(
    ("function", "bad", "message"),
    [
        (lambda x: F.one_hot(x, 5), 5, "smaller than num_classes"),
        (lambda x: F.one_hot(x, 5), -1, "non-negative"),
        (halved, 3, 'it\'s "odd"'),
    ],
)
def test_a_failed_assertion_raises_with_its_message(function, bad, message, mode):
    compiled, good = torch.compile(function, fullgraph=True, mode=mode), torch.tensor([0, 4, 2])
    for _ in range(3):
        assert torch.equal(compiled(good.to(DEVICE)).cpu(), function(good))
        with pytest.raises(RuntimeError, match=message):
            compiled(torch.tensor([0, bad, 2], device=DEVICE)).cpu()


@pytest.mark.parametrize("dtype", [torch.bool, torch.float64])
def test_an_eager_assertion_raises_with_its_message(dtype):
    torch._assert_async(torch.tensor(0.5).to(DEVICE, dtype), "this holds")
    with pytest.raises(RuntimeError, match="this fails"):
        torch._assert_async(torch.zeros((), dtype=dtype, device=DEVICE), "this fails")
        torch.hekla.synchronize()


def test_a_reduction_over_checked_positions():
    def centre(x):
        return x - x.roll(3, 2).mean((0, 2, 3), True)

    assert_compiled_matches_cpu(centre, sample(2, 4, 9, 4).requires_grad_(), dynamic=True)


def test_division_by_zero_raises():
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        torch.compile(lambda x: 7 // x)(torch.arange(4, device=DEVICE)).cpu()


def test_inputs_and_their_views_are_changed_in_place():
    def change(x, y):
        x[1:, ::2].add_(y[0, ::2])
        y.t().mul_(x.t()).div_(y.sum(1))
        x.sub_(x.flip(1))
        return x.diagonal(), y[2]

    assert_compiled_matches_cpu(change, sample(4, 8), laid_out(sample(4, 8).abs(), "offset"))


def test_numbers_and_scalars_of_the_host_are_read_on_each_call():
    @torch.compile(fullgraph=True, dynamic=True)
    def scale(x, factor, count, host):
        return (x * factor + count) * host / x.size(0) + torch.arange(x.size(0), device=x.device)

    for size, factor, count in [(5, 0.5, 3), (8, -2.0, 2**33), (3, 1e-3, -4)]:
        x, host = sample(size), sample()
        ours = scale(x.to(DEVICE), factor, count, host)
        torch.testing.assert_close(ours.cpu(), scale.__wrapped__(x, factor, count, host))


def test_random_numbers_follow_the_seed_and_their_distributions():
    @torch.compile(fullgraph=True)
    def draw(x):
        kept = F.dropout(x, 0.25)
        return kept, torch.rand_like(x), torch.randn_like(x), torch.randint_like(x, 2, 9)

    x = torch.ones(40_000, device=DEVICE, requires_grad=True)
    torch.manual_seed(1)
    first, second = draw(x), draw(x)
    torch.manual_seed(1)
    torch.testing.assert_close(draw(x), first, atol=0, rtol=0)
    assert not any(map(torch.equal, first, second))
    assert torch.equal(torch.autograd.grad(first[0].sum(), x)[0], first[0])
    moments = torch.stack([torch.stack(torch.var_mean(each)) for each in first]).detach().cpu()
    expected = torch.tensor([[1 / 3, 1], [1 / 12, 0.5], [1, 0], [4, 5]])
    torch.testing.assert_close(moments, expected, atol=0.015, rtol=0.02)


def test_an_optimiser_step_compiles():
    def step(device):
        torch.manual_seed(0)
        weights = [sample(*shape).to(device).requires_grad_() for shape in [(3, 8), (5,), ()]]
        optimiser = torch.optim.AdamW(weights, 0.1)
        update = torch.compile(optimiser.step) if device == DEVICE else optimiser.step
        for _ in range(3):
            for weight in weights:
                weight.grad = weight.detach().sin()
            update()
        return [weight.detach().cpu() for weight in weights]

    torch.testing.assert_close(step(DEVICE), step("cpu"))
