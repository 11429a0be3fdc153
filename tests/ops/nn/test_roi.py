"""torchvision's pooling of regions, and its deformable convolution."""

import pytest
import torch

from support.comparison import DEVICE, assert_matches_cpu, laid_out, sample
from support.pictures import assert_derivatives_are_right, assert_rounds_once, picture

ops = pytest.importorskip("torchvision.ops")

CLOSE = {"rtol": 1e-4, "atol": 1e-4}
POOLS = {
    "align": lambda x, rois: ops.roi_align(x, rois, (2, 4), 0.5),
    "align centred": lambda x, rois: ops.roi_align(x, rois, (2, 4), 0.5, 2, aligned=True),
    "maximum": lambda x, rois: ops.roi_pool(x, rois, (2, 4), 0.5),
    "align by position": lambda x, rois: ops.ps_roi_align(x, rois, (2, 4), 0.5),
    "average by position": lambda x, rois: ops.ps_roi_pool(x, rois, (2, 4), 0.5),
}


def regions(count):
    """Small and large ones in two pictures, some of which hang over the edges."""
    corners = torch.rand(count, 2) * 70 - 15
    sizes = torch.rand(count, 2) ** 3 * 60 + 0.1
    return torch.cat([torch.randint(2, (count, 1)), corners, corners + sizes], 1)


@pytest.mark.parametrize("pool", POOLS)
@pytest.mark.parametrize(("count", "layout"), [(0, "dense"), (300, "dense"), (9, "channels_last")])
def test_regions_are_pooled_with_gradients(pool, count, layout):
    x = picture(2, 16, 19, 35, layout=layout)
    assert_matches_cpu(POOLS[pool], x, laid_out(regions(count), "stepped"), **CLOSE)


def test_a_16_bit_picture_takes_float32_regions():
    rois = regions(5)
    x = picture(2, 3, 20, 20, dtype=torch.bfloat16)
    assert_rounds_once(lambda x: POOLS["align"](x, rois.to(x.device)), x)


@pytest.mark.parametrize("pool", POOLS)
def test_wild_regions_end_and_a_missing_picture_raises(pool):
    x = sample(2, 16, 6, 6).to(DEVICE).requires_grad_()
    wild = [-torch.inf, -1e9, torch.nan, 1e9, 1e30]
    rois = torch.tensor([[0, low, low, high, high] for low in wild for high in wild]).to(DEVICE)
    POOLS[pool](x, rois).sum().backward()
    assert x.grad.isfinite().all()
    with pytest.raises(torch.AcceleratorError, match="index 2"):
        POOLS[pool](x, torch.tensor([[2.0, 0, 0, 3, 3]]).to(DEVICE)).cpu()


def test_roi_align_passes_gradcheck():
    rois = torch.tensor([[0, -1, 0.5, 4.2, 7]], dtype=torch.float64).to(DEVICE)
    assert_derivatives_are_right(
        lambda x: POOLS["align"](x, rois), sample(1, 1, 3, 3), forward=False, second=False
    )


@pytest.mark.parametrize("batch", [0, 2])
@pytest.mark.parametrize("uses_mask", [False, True])
@pytest.mark.parametrize("spread", [0, 2])
def test_deformable_convolution(batch, uses_mask, spread):
    x, weight, bias = picture(batch, 6, 7, 6), picture(4, 3, 3, 2), picture(4)
    offset = (sample(batch, 3 * 6 * 2, 4, 4) * spread).requires_grad_()
    mask = picture(batch, 3 * 6, 4, 4) if uses_mask else None
    options = {"stride": (2, 1), "padding": (1, 0), "dilation": (1, 2), "mask": mask}
    assert_matches_cpu(ops.deform_conv2d, x, offset, weight, bias, **options, **CLOSE)
