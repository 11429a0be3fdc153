"""Operators that only PyTorch's own code or a traced program calls by name."""

import pytest
import torch

from support.comparison import assert_matches_cpu, sample

aten = torch.ops.aten


@pytest.mark.parametrize(
    ("convolve", "axes", "more"),
    [
        (aten._slow_conv2d_forward, 2, 0),
        (aten.slow_conv3d_forward, 3, 0),
        (aten.slow_conv_dilated2d, 2, 1),
        (aten.slow_conv_dilated3d, 3, 1),
        (aten.slow_conv_transpose2d, 2, 2),
        (aten.slow_conv_transpose3d, 3, 2),
    ],
)
def test_convolutions_by_name(convolve, axes, more):
    x, weight, bias = (
        sample(*shape, dtype=torch.float64).requires_grad_()
        for shape in ([2, 3, *[5] * axes], [3, 3, *[2] * axes], [3])
    )
    # After the stride and the padding come the output's padding and the dilation.
    options = [[each] * axes for each in (2, 1, *(1, 2)[2 - more :])]
    assert_matches_cpu(convolve, x, weight, [2] * axes, bias, *options)


@pytest.mark.filterwarnings("ignore:_aminmax is deprecated")
def test_both_extremes():
    assert_matches_cpu(lambda x: (aten._aminmax(x), aten._aminmax(x, 1, True)), sample(4, 5))


def test_linear_combinations():
    assert_matches_cpu(aten._compute_linear_combination, sample(4, 2, 3), sample(5, 4))


def test_updating_running_statistics():
    assert_matches_cpu(torch.batch_norm_update_stats, sample(4, 3, 5), sample(3), sample(3), 0.3)


def test_splitting_queries_keys_and_values():
    assert_matches_cpu(aten._transform_bias_rescale_qkv, sample(2, 5, 24), sample(24), 2)
