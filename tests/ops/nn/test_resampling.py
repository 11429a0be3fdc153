"""Resizing and padding."""

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from support.comparison import DEVICE, FLOATS, LAYOUTS, assert_matches_cpu, laid_out, sample
from support.pictures import (
    FORMATS,
    assert_derivatives_are_right,
    assert_keeps_format,
    assert_rounds_once,
    picture,
)

NEAREST = [(mode, axes) for mode in ("nearest", "nearest-exact") for axes in (1, 2, 3)]
SMOOTH = [("linear", 1), ("bilinear", 2), ("bicubic", 2), ("trilinear", 3)]
BORDERS = ["reflect", "replicate", "circular", "constant"]
# A source coordinate in float32 is only as exact as its last bit.
CLOSE = {"rtol": 1e-5, "atol": 3e-5}

sizes = st.lists(st.integers(1, 12), min_size=3, max_size=3)


@pytest.mark.parametrize(("mode", "axes"), NEAREST)
@given(sizes, sizes, st.sampled_from(LAYOUTS))
def test_nearest_resampling_takes_any_sizes(mode, axes, inputs, outputs, layout):
    x = picture(2, 1, *inputs[:axes], layout=layout)
    assert_matches_cpu(F.interpolate, x, outputs[:axes], mode=mode, **CLOSE)


@pytest.mark.parametrize(("mode", "axes"), SMOOTH)
@given(sizes, sizes, st.booleans())
def test_smooth_resampling_takes_any_sizes(mode, axes, inputs, outputs, align_corners):
    x = picture(2, 1, *inputs[:axes])
    options = {"mode": mode, "align_corners": align_corners}
    assert_matches_cpu(F.interpolate, x, outputs[:axes], **options, **CLOSE)


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@given(sizes, sizes)
def test_antialiased_resampling_takes_any_sizes(mode, inputs, outputs):
    x = picture(2, 1, inputs[0], 3 * inputs[1])
    size = [outputs[0], outputs[1] + 1]
    assert_matches_cpu(F.interpolate, x, size, mode=mode, antialias=True, **CLOSE)


@pytest.mark.parametrize(("mode", "axes"), NEAREST + SMOOTH)
@pytest.mark.parametrize("factor", [0.6, 1.7, 3])
def test_a_scale_factor_is_used_as_given(mode, axes, factor):
    x = picture(1, 2, *[7] * axes)
    assert_matches_cpu(F.interpolate, x, scale_factor=factor, mode=mode, **CLOSE)


@pytest.mark.parametrize("layout", FORMATS)
def test_upsampling_of_a_detector_in_float16(layout):
    x = picture(2, 32, 20, 20, layout=layout, dtype=torch.float16)
    assert_rounds_once(lambda x: F.interpolate(x, scale_factor=2), x)


@pytest.mark.parametrize(("mode", "axes"), [("nearest", 2), ("bilinear", 2), ("trilinear", 3)])
def test_resampling_keeps_channels_last(mode, axes):
    x = picture(2, 8, *[4] * axes, layout="channels_last")
    assert_keeps_format(lambda x: F.interpolate(x, scale_factor=2, mode=mode), x)


def test_the_nearest_bytes():
    assert_matches_cpu(F.interpolate, sample(1, 3, 9, 9, dtype=torch.uint8, high=255), (13, 5))


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("layout", ["stepped", "channels_last"])
def test_bytes_are_resampled_to_the_levels_of_the_cpu(mode, antialias, align_corners, layout):
    x = laid_out(sample(2, 3, 37, 50, dtype=torch.uint8, high=255), layout)
    options = {"mode": mode, "antialias": antialias, "align_corners": align_corners}
    for size in [(13, 5), (80, 51), (37, 100), (1, 50), (37, 50)]:
        assert_matches_cpu(F.interpolate, x, size, **options, exact=True)
    assert_matches_cpu(F.interpolate, x, scale_factor=0.7, **options, exact=True)


@pytest.mark.skipif(torch.__version__ < "2.16", reason="this PyTorch has no such mode")
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.uint8])
@given(sizes, sizes, st.sampled_from(LAYOUTS), st.sampled_from([0.45, 1.01, (1.01, 0.7), 2]))
def test_opencvs_areas(dtype, inputs, outputs, layout, factor):
    x = laid_out(sample(2, 3, 3 * inputs[0], 1 + 70 * inputs[1], dtype=dtype, high=255), layout)
    for options in ({"size": outputs[:2]}, {"scale_factor": factor}):
        assert_matches_cpu(F.interpolate, x, mode="inter-area", **options)


@pytest.mark.parametrize("mode", BORDERS)
@pytest.mark.parametrize("axes", [1, 2, 3])
@given(st.lists(st.integers(-1, 3), min_size=6, max_size=6), st.sampled_from([[], [0], [2]]))
def test_padding_grows_and_crops(mode, axes, padding, batch):
    if mode == "circular":
        padding = [abs(each) for each in padding]
    assert_matches_cpu(F.pad, picture(*batch, 3, *[4, 5, 6][:axes]), padding[: 2 * axes], mode)


@pytest.mark.parametrize("mode", BORDERS[:2])
@pytest.mark.parametrize("axes", [2, 3])
def test_padding_keeps_channels_last(mode, axes):
    x = picture(2, 8, *[4] * axes, layout="channels_last")
    assert_keeps_format(lambda x: F.pad(x, [2, 1] * axes, mode), x)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int64])
def test_padding_moves_integers_in_any_layout(dtype):
    x = laid_out(sample(2, 3, 5, 4, dtype=dtype), "stepped")
    assert_matches_cpu(F.pad, x, (3, 1, 0, 4), "reflect", exact=True)


def test_reflecting_further_than_the_input_raises():
    with pytest.raises(RuntimeError, match="should be less than"):
        F.pad(sample(1, 2, 3, 3).to(DEVICE), (3, 0, 0, 0), "reflect")


@pytest.mark.parametrize(
    "function",
    [
        lambda x: F.interpolate(x, (5, 3)),
        lambda x: F.interpolate(x, (5, 3), mode="bicubic"),
        lambda x: F.interpolate(x, (5, 2), mode="bilinear", antialias=True),
        lambda x: F.pad(x, (2, 1, -1, 2), "reflect"),
        lambda x: F.pad(x, (2, 1, -1, 2), "replicate"),
    ],
)
def test_resampling_and_padding_pass_gradcheck(function):
    assert_derivatives_are_right(function, sample(1, 1, 3, 4))


@pytest.mark.slow
@pytest.mark.parametrize("layout", FORMATS)
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("mode", "axes"), NEAREST + SMOOTH)
def test_resampling_takes_every_float(mode, axes, dtype, layout):
    x = picture(4, 24, *[[256], [16, 16], [4, 8, 8]][axes - 1], layout=layout, dtype=dtype)
    assert_rounds_once(lambda x: F.interpolate(x, scale_factor=2, mode=mode), x)


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("mode", ["bilinear", "nearest", "bicubic"])
def test_a_coordinate_that_is_not_finite_samples_what_the_cpu_does(mode, padding):
    grid = torch.tensor([[[[torch.nan, 0.1], [torch.inf, 0.1], [0.1, -torch.inf], [0.1, 0.1]]]])
    assert_matches_cpu(F.grid_sample, sample(1, 2, 4, 4), grid, mode, padding, False)


@pytest.mark.parametrize(
    ("shape", "amounts"),
    [((2, 3, 1), (2000, 3)), ((2, 3, 4, 5), (40, 0, 7, 50)), ((1, 2, 1, 3, 2), (9, 12) * 3)],
)
def test_the_gradient_of_wide_replication(shape, amounts):
    picture = sample(*shape, dtype=torch.float64).requires_grad_()
    assert_matches_cpu(lambda x: F.pad(x, amounts, "replicate"), picture)
