"""Max and average pooling, with sliding and adaptive windows."""

import pytest
import torch
import torch.nn.functional as F
from hypothesis import assume, given
from hypothesis import strategies as st

from support.comparison import (
    DEVICE,
    FLOATS,
    INTEGERS,
    LAYOUTS,
    assert_matches_cpu,
    laid_out,
    mirrored,
    sample,
)
from support.pictures import (
    FORMATS,
    assert_derivatives_are_right,
    assert_keeps_format,
    assert_rounds_once,
    picture,
)

MAX = {1: F.max_pool1d, 2: F.max_pool2d, 3: F.max_pool3d}
AVERAGE = {1: F.avg_pool1d, 2: F.avg_pool2d, 3: F.avg_pool3d}
ADAPTIVE_MAX = {1: F.adaptive_max_pool1d, 2: F.adaptive_max_pool2d, 3: F.adaptive_max_pool3d}
ADAPTIVE_AVERAGE = {1: F.adaptive_avg_pool1d, 2: F.adaptive_avg_pool2d, 3: F.adaptive_avg_pool3d}

POOLS = {
    "max": lambda x: MAX[x.dim() - 2](x, 3, 2, 1),
    "average": lambda x: AVERAGE[x.dim() - 2](x, 3, 2, 1, count_include_pad=False),
    "adaptive max": lambda x: ADAPTIVE_MAX[x.dim() - 2](x, 3),
    "adaptive average": lambda x: ADAPTIVE_AVERAGE[x.dim() - 2](x, 3),
}


@st.composite
def windows(draw):
    axes = draw(st.integers(1, 3))

    def each_axis(low, high):
        return [draw(st.integers(low, high)) for _ in range(axes)]

    kernel = each_axis(1, 4)
    options = {
        "kernel_size": kernel,
        "stride": each_axis(1, 3),
        "padding": [draw(st.integers(0, size // 2)) for size in kernel],
        "ceil_mode": draw(st.booleans()),
    }
    batch = draw(st.sampled_from([[], [2]]))
    x = sample(*batch, 3, *each_axis(7, 9))
    return axes, laid_out(x, draw(st.sampled_from(LAYOUTS))).requires_grad_(), options


@given(windows(), st.integers(1, 2))
def test_max_pool_takes_any_window(case, dilation):
    axes, x, options = case
    assert_matches_cpu(MAX[axes], x, **options, dilation=dilation, return_indices=True)


@given(windows(), st.booleans(), st.sampled_from([None, 5, -2]))
def test_average_pool_takes_any_window(case, count_include_pad, divisor):
    axes, x, options = case
    assume(axes > 1 or divisor is None)
    if divisor:
        options["divisor_override"] = divisor
    assert_matches_cpu(AVERAGE[axes], x, **options, count_include_pad=count_include_pad)


@given(st.lists(st.tuples(st.integers(1, 9), st.integers(2, 11)), min_size=1, max_size=3))
def test_adaptive_pools_shrink_and_grow(sizes):
    inputs, outputs = zip(*sizes, strict=True)
    x = sample(2, 3, *inputs).requires_grad_()
    assert_matches_cpu(ADAPTIVE_AVERAGE[len(sizes)], x, outputs)
    assert_matches_cpu(ADAPTIVE_MAX[len(sizes)], x, outputs, return_indices=True)


@pytest.mark.parametrize("layout", FORMATS)
@pytest.mark.parametrize("window", [(5, 1, 2), (3, 2, 1)])
def test_max_pool_of_a_detector_in_float16(layout, window):
    x = picture(2, 32, 20, 20, layout=layout, dtype=torch.float16)
    assert_matches_cpu(F.max_pool2d, x.detach(), *window, exact=True)
    assert_matches_cpu(F.max_pool2d, x.detach(), *window, return_indices=True, exact=True)
    assert_rounds_once(lambda x: F.max_pool2d(x, *window), x)


@pytest.mark.parametrize("pool", POOLS)
@pytest.mark.parametrize("axes", [2, 3])
def test_pools_keep_channels_last(pool, axes):
    assert_keeps_format(POOLS[pool], picture(2, 8, *[5] * axes, layout="channels_last"))


def test_max_pool_finds_nan_infinity_and_the_first_of_equals():
    x = torch.zeros(1, 2, 6, 6)
    x[0, 0, 1, 1] = x[0, 0, 2, 2] = torch.nan
    x[0, 1, :4] = -torch.inf
    assert_matches_cpu(F.max_pool2d, x, 3, 1, 1, return_indices=True, exact=True)
    assert_matches_cpu(F.max_pool2d, x, 3, 1, 1, exact=True)


@pytest.mark.parametrize("layout", FORMATS)
@pytest.mark.parametrize("size", [1, (2, 9)])
def test_wide_windows_are_shared_among_threads(layout, size):
    x = laid_out(sample(2, 8, 5, 70).round(), layout)
    assert_matches_cpu(F.adaptive_avg_pool2d, x.requires_grad_(), (2, 3))
    assert_matches_cpu(F.avg_pool2d, x, (2, 30), 25, 1)
    x = x.detach()
    x[0, 0, 1, [3, 5, 60]] = torch.nan
    x[0, 1] = -torch.inf
    assert_matches_cpu(F.adaptive_max_pool2d, x, size, return_indices=True, exact=True)


def test_max_pool_stores_no_indices_unless_a_derivative_needs_them():
    x = sample(1, 4, 64, 64).to(DEVICE)
    for mode in (torch.no_grad, torch.inference_mode, torch.enable_grad):
        with mode():
            before = torch.hekla.memory_allocated()
            torch.hekla.reset_peak_memory_stats()
            F.max_pool2d(x, 3, 1, 1)
            assert torch.hekla.max_memory_allocated() - before < 2 * x.nbytes


def test_max_pool_works_under_vmap():
    x = sample(2, 3, 6, 6)
    assert_matches_cpu(torch.vmap(lambda x: F.max_pool2d(x, 2)), x)


@pytest.mark.parametrize("batch", [[], [0], [2]])
@pytest.mark.parametrize("size", [(1, 4), (5, 7), (3, 1, 6)])
def test_fractional_max_pool_places_its_windows_by_the_samples(size, batch):
    pool = F.fractional_max_pool2d if len(size) == 2 else F.fractional_max_pool3d
    x, samples = picture(*batch, 3, *[11] * len(size)), torch.rand(*batch or [1], 3, len(size))
    assert_matches_cpu(pool, x, 3, size, return_indices=True, _random_samples=samples)


def test_integers_are_pooled_exactly():
    wide = sample(1, 2, 6, 6, dtype=torch.int64) * (2**55 + 1)
    assert_matches_cpu(F.max_pool2d, wide, 2, exact=True)
    assert_matches_cpu(F.avg_pool2d, wide, 3, exact=True)
    assert_matches_cpu(F.max_pool2d, sample(1, 2, 6, 6, dtype=torch.int8, high=-1), 3, 1, 1)


@pytest.mark.parametrize("pool", POOLS)
def test_pools_take_an_empty_batch(pool):
    assert_matches_cpu(POOLS[pool], picture(0, 3, 5, 5))


def test_pools_write_into_a_strided_out():
    x = sample(2, 3, 4, 4, 4)
    out = mirrored(laid_out(sample(2, 3, 2, 2, 2), "stepped"), DEVICE)
    torch.ops.aten.adaptive_avg_pool3d.out(x.to(DEVICE), [2, 2, 2], out=out)
    torch.testing.assert_close(out.cpu(), F.adaptive_avg_pool3d(x, 2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: F.max_pool2d(x, 9), "too small"),
        (lambda x: F.max_pool2d(x, 2, padding=2), "at most half"),
        (lambda x: F.max_pool2d(x, 0), "greater than zero"),
        (lambda x: F.max_pool2d(x[0, 0], 2), "3D or 4D"),
        (lambda x: F.max_pool3d(x, (2, 2)), "single int"),
        (lambda x: F.max_pool2d(x.bool(), 2), "not implemented for 'Bool'"),
        (lambda x: F.avg_pool2d(x.int(), 2), "not implemented for 'Int'"),
        (lambda x: torch.ops.aten._adaptive_avg_pool2d_backward(x[:, :1], x), "same batch"),
    ],
)
def test_bad_pools_raise(call, message):
    with pytest.raises(RuntimeError, match=message):
        call(sample(1, 3, 5, 5).to(DEVICE))


@pytest.mark.parametrize("pool", POOLS)
def test_pools_pass_gradcheck(pool):
    assert_derivatives_are_right(POOLS[pool], sample(1, 1, 4, 5))


@pytest.mark.slow
@pytest.mark.parametrize("layout", FORMATS)
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("pool", POOLS)
@pytest.mark.parametrize("axes", [[300], [18, 17], [7, 8, 6]])
def test_pools_take_every_float(pool, axes, dtype, layout):
    assert_rounds_once(POOLS[pool], picture(4, 24, *axes, layout=layout, dtype=dtype))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", INTEGERS)
def test_max_pool_takes_every_integer(dtype):
    assert_matches_cpu(F.max_pool2d, sample(2, 3, 7, 7, dtype=dtype), 3, 2, return_indices=True)


@pytest.mark.parametrize(
    "name", ["max_pool2d_with_indices_backward", "adaptive_max_pool2d_backward"]
)
def test_a_backward_operator_takes_any_index_in_the_plane_and_raises_for_others(name):
    window = () if name.startswith("adaptive") else ([2, 2], [2, 2], [0, 0], [1, 1], False)

    def route(gradient, picture, indices):
        return getattr(torch.ops.aten, name)(gradient, picture, *window, indices)

    gradient, picture = sample(1, 1, 2, 2), sample(1, 1, 4, 4)
    assert_matches_cpu(route, gradient, picture, torch.tensor([[[[15, 0], [0, 3]]]]))
    for bad in (-1, 16, 2**32):
        given = [each.to(DEVICE) for each in (gradient, picture, torch.full((1, 1, 2, 2), bad))]
        with pytest.raises(torch.AcceleratorError, match=f"index {bad} is out of bounds"):
            route(*given).cpu()
        leaf = torch.ones((), device=DEVICE, requires_grad=True)
        leaf.register_hook(lambda _, given=given: route(*given).sum())
        with pytest.raises(torch.AcceleratorError, match=f"index {bad} is out of bounds"):
            torch.autograd.grad(leaf * 2, leaf)[0].item()
