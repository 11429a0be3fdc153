"""Each format of packed weights gives the product with its own library's expanded weights."""

import gguf
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from support.comparison import DEVICE, laid_out, mirrored, sample
from support.products import DTYPES, ROW_COUNTS, assert_is_product, peak_memory_of

GGUF_UNITS = {"Q4_0": [0], "Q8_0": [0], "Q4_K": [0, 2], "Q6_K": [208]}


def gguf_weights(format, outputs, blocks):
    """Random bytes, with small float16 numbers where a block has its units."""
    kind = gguf.GGMLQuantizationType[format]
    data = torch.randint(256, (outputs, blocks, gguf.GGML_QUANT_SIZES[kind][1]), dtype=torch.uint8)
    for place in GGUF_UNITS[format]:
        data[..., place : place + 2] = (sample(outputs, blocks, 1) / 256).half().view(torch.uint8)
    data = data.flatten(1)
    return data, torch.from_numpy(gguf.dequantize(data.numpy(), kind))


def gguf_layer(format):
    def build(outputs, units, dtype, layout):
        data, weights = gguf_weights(format, outputs, units)
        blocks = mirrored(laid_out(data, layout), DEVICE)
        return weights, lambda rows: torch.hekla.gguf_linear(rows, blocks, format)

    return build


def int8_layer(outputs, units, dtype, layout):
    codes = sample(outputs, [96, 77, 320][units - 1], dtype=torch.int8, low=-128, high=127)
    scales = sample(outputs, dtype=dtype) / 64
    operands = [mirrored(laid_out(each, layout), DEVICE) for each in (codes, scales)]
    return codes * scales.double()[:, None], lambda rows: torch._weight_int8pack_mm(rows, *operands)


def int4_layer(outputs, units, dtype, layout):
    tiles, group, inputs = [(2, 32, 160), (4, 6, 192), (8, 128, 384)][units - 1]
    nibbles = torch.randint(16, (-(-outputs // 8) * 8, inputs), dtype=torch.uint8)
    grids = sample(inputs // group, len(nibbles), 2, dtype=dtype) / 8
    packed = torch._convert_weight_to_int4pack(
        (nibbles[:, ::2] << 4 | nibbles[:, 1::2]).to(DEVICE), tiles
    )
    scales, offsets = grids.double().repeat_interleave(group, 0).permute(2, 1, 0)
    operands = packed, group, mirrored(laid_out(grids, layout), DEVICE)
    return (nibbles - 8.0) * scales + offsets, lambda rows: torch._weight_int4pack_mm(
        rows, *operands
    )


LAYERS = {"int8": int8_layer, "int4": int4_layer, **{name: gguf_layer(name) for name in GGUF_UNITS}}


def check(format, count, dtype, outputs=70, units=1, layout="dense"):
    weights, layer = LAYERS[format](outputs, units, dtype, layout)
    rows = laid_out(sample(count, weights.size(1), dtype=dtype), layout)
    assert_is_product(layer(mirrored(rows, DEVICE)), rows, weights.T)


def test_every_gguf_format_is_tested():
    assert set(torch.hekla.GGUF_FORMATS) == set(GGUF_UNITS)


@pytest.mark.parametrize("format", LAYERS)
@pytest.mark.parametrize(
    ("count", "dtype"),
    [(1, torch.bfloat16), (5, torch.float32), (37, torch.float16), (37, torch.float32)],
)
def test_each_format_on_each_kernel(format, count, dtype):
    check(format, count, dtype, units=3)


@pytest.mark.parametrize("format", ["int8", "int4", "Q4_K"])
@pytest.mark.parametrize("count", [0, 2, 19])
def test_odd_sizes_and_strides(format, count):
    check(format, count, torch.float16, outputs=67, units=2, layout="stepped")


@pytest.mark.slow
@given(
    st.sampled_from([*LAYERS]),
    st.sampled_from(ROW_COUNTS),
    st.sampled_from(DTYPES),
    st.sampled_from([1, 8, 67, 200, 2100]),
    st.integers(1, 3),
    st.sampled_from(["dense", "dense", "offset", "reversed", "stepped"]),
)
def test_any_packed_product(format, count, dtype, outputs, units, layout):
    check(format, count, dtype, outputs, units, layout)


@pytest.mark.parametrize("compiles", [False, True])
@pytest.mark.parametrize(
    ("shape", "dtype"), [((256,), torch.float32), ((2, 20, 256), torch.float16)]
)
def test_a_gguf_layer_has_a_bias_and_gradients(shape, dtype, compiles):
    data, weights = gguf_weights("Q4_K", 50, 1)
    input, bias, cotangent = (
        sample(*each, dtype=dtype) for each in (shape, [50], (*shape[:-1], 50))
    )
    leaves = [each.to(DEVICE).requires_grad_() for each in (input, bias)]
    layer = (
        torch.compile(torch.hekla.gguf_linear, fullgraph=True)
        if compiles
        else torch.hekla.gguf_linear
    )
    result = layer(leaves[0], data.to(DEVICE), "Q4_K", leaves[1])
    for_input, for_bias = torch.autograd.grad(result, leaves, cotangent.to(DEVICE))
    assert_is_product(result, F.pad(input, (0, 1), value=1), torch.cat([weights.T, bias[None]]))
    assert_is_product(for_input, cotangent, weights)
    torch.testing.assert_close(for_bias.cpu(), cotangent.view(-1, 50).sum(0))


@pytest.mark.parametrize("format", LAYERS)
def test_weights_are_not_expanded(format):
    weights, layer = LAYERS[format](512, 3, torch.float16, "dense")
    rows = torch.ones(20, weights.size(1), dtype=torch.float16, device=DEVICE)
    assert peak_memory_of(lambda: layer(rows)) < weights.numel()


def test_bad_gguf_operands_raise():
    rows, blocks = (
        torch.ones(2, 32, device=DEVICE),
        torch.ones(4, 18, dtype=torch.uint8, device=DEVICE),
    )
    with pytest.raises(ValueError, match="GGUF_FORMATS"):
        torch.hekla.gguf_linear(rows, blocks, "Q2_K")
    with pytest.raises(RuntimeError, match="blocks of 34 bytes"):
        torch.hekla.gguf_linear(rows, blocks, "Q8_0")
    with pytest.raises(RuntimeError, match="take 32 features"):
        torch.hekla.gguf_linear(rows[:, 1:], blocks, "Q4_0")
    with pytest.raises(RuntimeError, match="the bias"):
        torch.hekla.gguf_linear(rows, blocks, "Q4_0", rows[0])
    with pytest.raises(RuntimeError, match="same device"):
        torch.hekla.gguf_linear(rows, blocks.cpu(), "Q4_0")
