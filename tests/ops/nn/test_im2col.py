"""Patches, unpooling, shuffles and grid sampling."""

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from support.comparison import DEVICE, FLOATS, LAYOUTS, assert_matches_cpu, laid_out, sample
from support.pictures import FORMATS, assert_derivatives_are_right, assert_rounds_once, picture

SAMPLINGS = [("nearest", 2), ("bilinear", 2), ("bicubic", 2), ("nearest", 3), ("bilinear", 3)]
CLOSE = {"rtol": 1e-4, "atol": 1e-4}

pairs = st.lists(st.integers(1, 3), min_size=2, max_size=2)


@given(pairs, pairs, pairs, pairs, st.sampled_from(LAYOUTS), st.sampled_from([[], [0], [2]]))
def test_unfold_and_fold_take_any_patches(kernel, dilation, padding, stride, layout, batch):
    options = (kernel, dilation, [each - 1 for each in padding], stride)
    x = picture(*batch, 3, 7, 9, layout=layout)
    assert_matches_cpu(F.unfold, x, *options)
    columns = picture(*F.unfold(x, *options).shape, layout=layout)
    assert_matches_cpu(F.fold, columns, (7, 9), *options)


@given(st.integers(-3, 2), st.integers(0, 4), st.integers(1, 5))
def test_an_unfolded_view_has_a_gradient(dim, size, step):
    assert_matches_cpu(torch.Tensor.unfold, picture(4, 9, 8), dim, size, step)


def test_complex_pictures_are_padded_and_cut_into_patches():
    x = torch.randn(2, 2, 5, 6, dtype=torch.complex64, requires_grad=True)
    assert_matches_cpu(F.pad, x, (2, 1, 0, 3), "reflect")
    assert_matches_cpu(F.unfold, x, 2, padding=1)
    assert_matches_cpu(torch.Tensor.unfold, x, 2, 3, 1)


def test_an_unfolded_scalar_has_a_gradient():
    assert_matches_cpu(torch.Tensor.unfold, picture(), 0, 1, 1)


@pytest.mark.parametrize("layout", FORMATS)
@pytest.mark.parametrize("axes", [1, 2, 3])
def test_unpooling_puts_maxima_back(axes, layout):
    pool, unpool = getattr(F, f"max_pool{axes}d"), getattr(F, f"max_unpool{axes}d")
    x = picture(2, 3, *[6] * axes, layout=layout)
    assert_matches_cpu(lambda x: unpool(*pool(x, 2, return_indices=True), 2), x)


def test_unpooling_to_a_place_outside_raises():
    x = torch.ones(1, 1, 1, 1, device=DEVICE)
    with pytest.raises(torch.AcceleratorError, match="index 4"):
        F.max_unpool2d(x, x.long() * 4, 2).cpu()


@pytest.mark.parametrize("layout", FORMATS)
@pytest.mark.parametrize("shuffle", [F.pixel_shuffle, F.pixel_unshuffle, F.channel_shuffle])
def test_shuffles_stay_on_the_device(shuffle, layout):
    assert_matches_cpu(shuffle, picture(2, 8, 4, 6, layout=layout), 2, exact=True)


@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
@pytest.mark.parametrize(("mode", "axes"), SAMPLINGS)
def test_grid_sample_inside_and_outside(mode, axes, padding_mode, align_corners):
    x = picture(2, 3, *[4, 5, 1][:axes], layout="channels_last")
    grid = picture(2, *[3, 6, 2][:axes], axes, layout="stepped")
    assert_matches_cpu(F.grid_sample, x, grid, mode, padding_mode, align_corners, **CLOSE)


@pytest.mark.parametrize(("mode", "axes"), SAMPLINGS[1::3])
def test_grid_sample_has_repeatable_gradients_when_asked(mode, axes, deterministic):
    x, grid = picture(2, 3, *[3] * axes), picture(2, *[9] * axes, axes)
    assert_matches_cpu(F.grid_sample, x, grid, mode, "zeros", False, **CLOSE)
    assert_matches_cpu(F.grid_sample, x.detach(), grid, mode, "zeros", False, **CLOSE)


@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
def test_grid_sample_reads_nothing_outside_for_wild_points(padding_mode):
    wild = torch.tensor([torch.nan, torch.inf, -torch.inf, 1e30, -3e9, 0])
    grid = torch.cartesian_prod(wild, wild).view(1, 6, 6, 2).to(DEVICE)
    x = torch.full((1, 1, 12, 12), torch.nan, device=DEVICE)[..., 4:8, 4:8].fill_(1)
    samples = F.grid_sample(x, grid, padding_mode=padding_mode, align_corners=False).cpu()
    # As on the CPU, a point that is not finite may give NaN.
    is_excused = samples.isnan() & ~grid.isfinite().all(-1).cpu() & (padding_mode == "zeros")
    assert (is_excused | (samples == 0) | ((samples - 1).abs() < 1e-6)).all()


def test_grid_sample_takes_an_empty_batch():
    assert_matches_cpu(F.grid_sample, picture(0, 2, 3, 3), picture(0, 4, 4, 2), align_corners=True)


def test_patches_pass_gradcheck():
    assert_derivatives_are_right(lambda x: F.unfold(x, 2, padding=1) ** 2, sample(1, 1, 2, 3))
    assert_derivatives_are_right(lambda x: x.unfold(0, 3, 2) ** 2, sample(7))


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_grid_sample_passes_gradcheck(mode):
    def function(x, grid):
        return F.grid_sample(x, grid, mode, "reflection", False)

    inputs = sample(1, 1, 3, 2), sample(1, 2, 1, 2)
    assert_derivatives_are_right(function, *inputs, forward=False, second=False)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("mode", "axes"), SAMPLINGS)
def test_grid_sample_takes_every_float(mode, axes, dtype, either_mode):
    grid = laid_out(sample(2, *[5] * axes, axes, dtype=dtype), "offset")

    def function(x):
        return F.grid_sample(x, grid.to(x.device, x.dtype), mode, align_corners=False)

    assert_rounds_once(function, picture(2, 9, *[4] * axes, dtype=dtype))
