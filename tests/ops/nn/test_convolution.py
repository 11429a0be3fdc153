"""Convolution and its gradients. float16 takes the matrix units, and float32 the portable path."""

from dataclasses import dataclass

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from support.comparison import (
    DEVICE,
    FLOATS,
    LAYOUTS,
    assert_matches_cpu,
    laid_out,
    mirrored,
    sample,
)


@dataclass
class Case:
    batch: int
    inputs: int  # Channels of each group.
    outputs: int
    size: tuple
    taps: tuple
    stride: tuple = (1,)
    padding: tuple = (0,)
    dilation: tuple = (1,)
    groups: int = 1
    transposed: bool = False
    output_padding: tuple = (0,)
    layouts: tuple = ("dense", "dense", "dense")  # Of the input, the weight and the gradient.


def whole(*shape):
    """Small whole numbers, whose sums are exact in any order."""
    return sample(*shape, dtype=torch.int8, low=-2, high=2).double()


def check(case, dtype):
    """Compares the result and all three gradients with the CPU's exact ones."""
    sides = (case.inputs, case.outputs) if case.transposed else (case.outputs, case.inputs)
    operands = [
        whole(case.batch, case.groups * case.inputs, *case.size),
        whole(case.groups * sides[0], sides[1], *case.taps),
        whole(case.groups * case.outputs),
    ]
    options = (case.stride, case.padding, case.dilation, case.transposed, case.output_padding)

    def outcome(leaves, cotangent_for):
        result = torch.convolution(
            *[each.requires_grad_() for each in leaves], *options, case.groups
        )
        return [result, *torch.autograd.grad(result, leaves, cotangent_for(result))]

    def place(tensor, layout):
        return mirrored(laid_out(tensor.detach().to(dtype), layout), DEVICE)

    cotangents = []
    expected = outcome(operands, lambda y: cotangents.append(whole(*y.shape)) or cotangents[0])
    actual = outcome(
        list(map(place, operands, (*case.layouts[:2], "stepped"))),
        lambda _: place(cotangents[0], case.layouts[2]),
    )
    for ours, theirs in zip(actual, expected, strict=True):
        torch.testing.assert_close(ours.cpu(), theirs.to(dtype), rtol=0, atol=0)


@st.composite
def cases(draw):
    rank = draw(st.integers(1, 3))

    def each(*values):
        return draw(st.tuples(*[st.sampled_from(values)] * rank))

    taps, stride, padding, dilation = each(1, 2, 3), each(1, 1, 2, 3), each(0, 1, 2), each(1, 1, 2)
    transposed = draw(st.booleans())
    extra = each(*[(1, 9, 40), (1, 4, 9), (1, 2, 4)][rank - 1])
    margins = [d * (t - 1) - 2 * p for t, p, d in zip(taps, padding, dilation, strict=True)]
    channels = st.sampled_from([1, 2, 3, 8, 12, 20])
    return Case(
        batch=draw(st.integers(1, 3)),
        inputs=draw(channels),
        outputs=draw(channels),
        size=tuple(
            max(-m if transposed else m, 0) + e for m, e in zip(margins, extra, strict=True)
        ),
        taps=taps,
        stride=stride,
        padding=padding,
        dilation=dilation,
        groups=draw(st.sampled_from([1, 1, 3])),
        transposed=transposed,
        output_padding=tuple(draw(st.integers(0, s - 1)) * transposed for s in stride),
        layouts=draw(st.tuples(*[st.sampled_from([*LAYOUTS, "dense", "channels_last"])] * 3)),
    )


PATHS = [torch.float16, torch.float32]


@pytest.mark.parametrize("dtype", PATHS)
@given(case=cases())
def test_any_convolution_matches_the_cpu(dtype, case):
    check(case, dtype)


LAST = ("channels_last",) * 3
COMMON = {
    "pointwise": Case(2, 16, 24, (8, 8), (1, 1)),
    "pointwise on an odd plane": Case(2, 16, 24, (7, 7), (1, 1)),
    "3x3": Case(2, 16, 40, (8, 12), (3, 3), padding=(1,)),
    "3x3, channels last": Case(2, 16, 40, (8, 12), (3, 3), padding=(1,), layouts=LAST),
    "3x3, stride 2": Case(2, 8, 16, (12, 12), (3, 3), (2,), (1,)),
    "shortcut": Case(2, 8, 16, (12, 12), (1, 1), (2,)),
    "stem": Case(2, 3, 16, (16, 16), (6, 6), (2,), (2,)),
    "patches": Case(2, 3, 16, (16, 24), (8, 8), (8,)),
    "depthwise": Case(2, 1, 1, (12, 12), (3, 3), padding=(1,), groups=10),
    "depthwise, channels last": Case(2, 1, 1, (9, 9), (3, 3), (2,), (1,), groups=8, layouts=LAST),
    "depthwise, large": Case(2, 1, 1, (30, 28), (7, 7), padding=(3,), groups=412, layouts=LAST),
    "depthwise, doubling": Case(3, 1, 2, (4, 15, 5), (2, 5, 3), (1, 2, 1), (1, 2, 0), groups=3),
    "temporal": Case(1, 8, 16, (5, 4, 4), (3, 1, 1), padding=(1, 0, 0)),
    "volume": Case(1, 8, 8, (4, 5, 6), (3, 3, 3), padding=(1,)),
    "up": Case(2, 16, 8, (2, 4, 4), (2, 2, 2), (2,), transposed=True),
    "up, channels last": Case(2, 16, 8, (5, 5), (2, 2), (2,), transposed=True, layouts=LAST),
}


@pytest.mark.parametrize("name", COMMON)
@pytest.mark.parametrize(
    "dtype", [torch.float16, pytest.param(torch.float32, marks=pytest.mark.slow)]
)
def test_common_layers(name, dtype):
    check(COMMON[name], dtype)


@st.composite
def cases_of_3x3(draw):
    """With whole blocks of 16 channels, these take the kernels that keep a direct."""
    layers = draw(st.sampled_from([(), (), ((4, 3, 1, 1),), ((5, 2, 2, 0),)]))
    plane = [
        (draw(st.sampled_from(sizes)), 3, 1, draw(st.sampled_from([1, 1, 0, 2, 3])))
        for sizes in ([5, 8], [5, 14, 31, 70])
    ]
    size, taps, stride, padding = zip(*layers, *plane, strict=True)
    return Case(
        batch=draw(st.integers(1, 2)),
        inputs=draw(st.sampled_from([16, 48])),
        outputs=draw(st.sampled_from([5, 16, 32])),
        size=size,
        taps=taps,
        stride=stride,
        padding=padding,
        layouts=draw(st.sampled_from([("dense",) * 3, LAST, ("stepped", "offset", "reversed")])),
    )


@settings(max_examples=settings().max_examples // 2)
@given(case=cases_of_3x3())
def test_any_3x3_convolution_matches_the_cpu(case):
    check(case, torch.float16)


def test_volumes_take_another_stride_padding_and_dilation_on_each_axis():
    check(Case(2, 4, 6, (4, 6, 5), (3, 2, 3), (1, 2, 1), (1, 0, 2), (1, 1, 2)), torch.float32)
    transposed = {"transposed": True, "output_padding": (1, 0, 0)}
    check(Case(2, 4, 3, (3, 4, 5), (3, 3, 3), (2, 1, 2), (1,), **transposed), torch.float32)


@pytest.mark.parametrize("dtype", FLOATS)
def test_every_dtype(dtype):
    check(COMMON["3x3"], dtype)


def test_a_large_float32_convolution_is_true_float32_unless_tf32_is_allowed():
    image, weight = sample(2, 64, 40, 40), sample(64, 64, 3, 3) / 24
    image[0, 0, 0, 0] = torch.inf
    exact = F.conv2d(image.double(), weight.double(), padding=1)
    for allows_tf32, tolerance in [(False, 1e-5), (True, 1e-4)]:
        with torch.backends.cudnn.flags(allow_tf32=allows_tf32):
            result = F.conv2d(image.to(DEVICE), weight.to(DEVICE), padding=1)
        torch.testing.assert_close(result.cpu().double(), exact, rtol=0, atol=tolerance)


@pytest.mark.slow
@pytest.mark.parametrize(
    "case",
    [
        Case(4, 64, 136, (30, 30), (3, 3), (2,), (1,)),
        Case(8, 3, 64, (90, 90), (7, 7), (2,), (3,)),
        Case(8, 256, 72, (28, 28), (1, 1)),
        Case(2, 32, 32, (12, 12, 16), (3, 3, 3), padding=(1,), layouts=LAST),
    ],
)
@pytest.mark.parametrize("dtype", FLOATS)
def test_layers_that_fill_large_tiles(case, dtype):
    check(case, dtype)


def test_more_than_65536_channels_or_positions():
    many = 2**16 + 5
    check(Case(1, 1, many, (3,), (2,)), torch.float32)
    check(Case(1, 1, 2, (many + 1,), (2,)), torch.float32)


@pytest.mark.parametrize("mode", ["reflect", "replicate", "circular"])
def test_padding_modes(mode):
    def convolve(image, weight):
        layer = torch.nn.Conv2d(3, 4, 3, padding="same", padding_mode=mode, bias=False)
        return torch.func.functional_call(layer, {"weight": weight}, image)

    image, weight = sample(2, 3, 6, 5), sample(4, 3, 3, 3)
    assert_matches_cpu(convolve, image.requires_grad_(), weight.requires_grad_(), atol=1e-4, rtol=0)


def test_padding_is_zero_and_not_a_neighbour():
    image = torch.full((1, 8, 6, 8), torch.nan, dtype=torch.float16)
    image[:, :, 1:5, 2:6] = 1
    weight = torch.ones(8, 8, 3, 3, dtype=torch.float16)
    assert_matches_cpu(F.conv2d, image[:, :, 1:5, 2:6], weight, padding=1, exact=True)


@pytest.mark.parametrize("layout", ["dense", "channels_last"])
def test_the_result_keeps_the_memory_format(layout):
    image, weight = laid_out(sample(2, 4, 5, 6), layout), sample(8, 4, 3, 3)
    result = F.conv2d(mirrored(image, DEVICE), weight.to(DEVICE))
    assert result.stride() == F.conv2d(image, weight).stride()


def test_empty_batches():
    image, weight = sample(0, 3, 5, 5).requires_grad_(), sample(4, 3, 3, 3).requires_grad_()
    assert_matches_cpu(F.conv2d, image, weight)


@pytest.mark.parametrize("function", [F.conv2d, F.conv_transpose2d])
def test_first_and_second_derivatives(function):
    shapes = [(1, 2, 4, 3), (2, 1, 2, 2), (2,)]
    leaves = [sample(*shape, dtype=torch.float64).to(DEVICE).requires_grad_() for shape in shapes]

    def convolve(*operands):
        return function(*operands, stride=(2, 1), padding=(1, 0), groups=2)

    assert torch.autograd.gradcheck(convolve, leaves, fast_mode=True)
    cotangent = sample(*convolve(*leaves).shape, dtype=torch.float64).to(DEVICE).requires_grad_()
    assert torch.autograd.gradgradcheck(convolve, leaves, cotangent, fast_mode=True)


def test_bad_arguments_raise():
    image, weight = torch.ones(1, 2, 4, 4, device=DEVICE), torch.ones(2, 2, 3, 3, device=DEVICE)
    with pytest.raises(RuntimeError, match="should be the same"):
        F.conv2d(image, weight.half())
    with pytest.raises(RuntimeError, match="same device"):
        F.conv2d(image, weight.cpu())
    with pytest.raises(RuntimeError, match="output padding"):
        F.conv_transpose2d(image, weight, output_padding=1)
    with pytest.raises(RuntimeError, match="too small"):
        F.conv_transpose2d(image, weight, padding=4)
    with pytest.raises(RuntimeError, match="Kernel size"):
        F.conv2d(image[:, :, :2], weight)


@pytest.mark.parametrize("dtype", PATHS)
@settings(max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_transposed_convolutions_with_many_phases_take_few_gemms(dtype, data):
    stride, taps = data.draw(
        st.sampled_from([((8,), (16,)), ((20,), (47,)), ((3, 4), (6, 4)), ((4, 5), (3, 11))])
    )
    case = Case(
        batch=2,
        inputs=data.draw(st.sampled_from([1, 3, 12])),
        outputs=data.draw(st.sampled_from([1, 5, 8])),
        size=(9, 6)[: len(taps)],
        taps=taps,
        stride=stride,
        padding=(data.draw(st.sampled_from([0, 1, 4, 9])),),
        groups=data.draw(st.sampled_from([1, 2])),
        transposed=True,
        output_padding=(data.draw(st.integers(0, 2)),),
        layouts=data.draw(st.sampled_from([("dense",) * 3, LAST, ("stepped",) * 3])),
    )
    with torch.hekla.profile_kernels() as kernels:
        check(case, dtype)
    assert sum("gemm/" in each.kernel for each in kernels) <= 9
