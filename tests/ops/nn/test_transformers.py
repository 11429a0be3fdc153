"""The inference fast paths of PyTorch's own attention and transformer modules."""

import copy

import pytest
import torch
from torch import nn

from support.comparison import DEVICE, assert_matches_cpu, laid_out, sample

pytestmark = pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")

BATCH, LENGTH, WIDTH, HEADS = 3, 6, 16, 2
CAUSAL = torch.ones(LENGTH, LENGTH, dtype=torch.bool).triu(1)


def padding(*lengths):
    return torch.arange(LENGTH) >= torch.tensor(lengths)[:, None]


def per_head_mask():
    generator = torch.Generator().manual_seed(2)
    mask = torch.rand(BATCH * HEADS, LENGTH, LENGTH, generator=generator) < 0.4
    return mask & ~torch.eye(LENGTH, dtype=torch.bool)


MASKS = {
    "none": (None, None),
    "causal": (CAUSAL, None),
    "padding": (None, padding(6, 2, 4)),
    "both": (CAUSAL, padding(6, 2, 4)),
    "per_head": (per_head_mask(), None),
    "no_key_left": (None, padding(6, 0, 4)),
}


@pytest.fixture(autouse=True)
def inference():
    with torch.no_grad():
        yield


def prepared(module):
    for parameter in module.parameters():
        parameter.normal_(std=0.3)
    return module.eval()


def attention():
    return prepared(nn.MultiheadAttention(WIDTH, HEADS, batch_first=True))


def layer(**options):
    return prepared(nn.TransformerEncoderLayer(WIDTH, HEADS, 24, batch_first=True, **options))


def assert_module_matches(module, call, *arguments, tolerance=1e-4):
    def run(first, *others):
        return call(copy.deepcopy(module).to(first.device), first, *others)

    assert_matches_cpu(run, *arguments, rtol=tolerance, atol=tolerance)


def encode(module, tokens, mask):
    return module(tokens, src_key_padding_mask=mask)


@pytest.mark.parametrize("masks", MASKS)
@pytest.mark.parametrize("weights", ["none", "averaged", "per_head"])
def test_self_attention(masks, weights):
    def call(module, tokens, mask, key_padding):
        options = {"need_weights": weights != "none", "average_attn_weights": weights == "averaged"}
        return module(tokens, tokens, tokens, key_padding, attn_mask=mask, **options)

    assert_module_matches(attention(), call, sample(BATCH, LENGTH, WIDTH), *MASKS[masks])


def native_attention(module, query, key, value, mask=None, mask_type=None):
    parameters = module.parameters()
    return torch._native_multi_head_attention(
        query, key, value, WIDTH, HEADS, *parameters, mask, mask_type=mask_type
    )


def test_the_operator_takes_separate_keys_and_values():
    inputs = [sample(BATCH, LENGTH, WIDTH) for _ in range(3)]
    assert_module_matches(attention(), native_attention, *inputs, CAUSAL, 0)


def test_operands_of_the_wrong_size_raise():
    module, tokens = attention().to(DEVICE), sample(BATCH, LENGTH, WIDTH).to(DEVICE)
    with pytest.raises(RuntimeError, match="shapes to match"):
        native_attention(module, tokens, tokens[:, 1:], tokens[:, 1:])
    with pytest.raises(RuntimeError, match="key_padding_mask"):
        native_attention(module, tokens, tokens, tokens, CAUSAL.to(DEVICE), 1)


@pytest.mark.parametrize("need_weights", [False, True])
def test_attention_takes_nested_tensors(need_weights):
    def call(module, *members):
        tokens = torch.nested.nested_tensor(list(members))
        output, weights = module(tokens, tokens, tokens, need_weights=need_weights)
        return output.unbind(), output.to_padded_tensor(7), weights

    assert_module_matches(attention(), call, *(sample(length, WIDTH) for length in (2, 5, 1)))


@pytest.mark.parametrize("masks", MASKS)
@pytest.mark.parametrize("options", [{}, {"norm_first": True, "activation": "gelu"}])
def test_encoder_layer(masks, options):
    tokens = laid_out(sample(BATCH, LENGTH, WIDTH), "stepped")
    assert_module_matches(layer(**options), nn.Module.__call__, tokens, *MASKS[masks])


@pytest.mark.parametrize("shape", [(0, LENGTH, WIDTH), (BATCH, 0, WIDTH)])
def test_empty_batches(shape):
    assert_module_matches(layer(), nn.Module.__call__, sample(*shape))
    assert_module_matches(attention(), lambda module, x: module(x, x, x), sample(*shape))


@pytest.mark.parametrize("lengths", [(6, 2, 4), (3, 1, 4), (6, 6, 6), (5, 0, 2)])
def test_encoder_gives_zeros_for_padding(lengths):
    def call(module, tokens, mask):
        output = encode(module, tokens, mask)
        assert not output[mask].any()
        return output

    tokens = sample(BATCH, LENGTH, WIDTH).masked_fill(padding(*lengths)[..., None], torch.nan)
    encoder = prepared(nn.TransformerEncoder(layer(), 2))
    assert_module_matches(encoder, call, tokens, padding(*lengths))


def test_encoder_takes_padding_on_the_left():
    encoder, mask = nn.TransformerEncoder(layer(), 2).eval(), padding(6, 2, 4).flip(1)
    assert_module_matches(encoder, encode, sample(BATCH, LENGTH, WIDTH), mask)


@pytest.mark.parametrize("activation", ["relu", "gelu"])
def test_hooks_see_nested_tensors(activation):
    seen = []
    encoder = nn.TransformerEncoder(layer(activation=activation), 2).eval()
    encoder.layers[0].register_forward_hook(lambda _, __, output: seen.append(output))
    assert_module_matches(encoder, encode, sample(BATCH, LENGTH, WIDTH), padding(6, 2, 4))
    assert "nested_tensor" in repr(seen[0])
    torch.testing.assert_close(seen[0].cpu().unbind(), seen[1].unbind(), rtol=1e-4, atol=1e-4)


def test_encoder_in_half_precision():
    encoder, tokens = nn.TransformerEncoder(layer(), 1).eval(), sample(BATCH, LENGTH, WIDTH)
    expected = encode(encoder, tokens, padding(6, 2, 4))
    inputs = tokens.to(DEVICE), padding(6, 2, 4).to(DEVICE)
    with torch.autocast(DEVICE, torch.float16):
        mixed = encode(encoder.to(DEVICE), *inputs)
    half = encode(encoder.half(), inputs[0].half(), inputs[1])
    assert (mixed.dtype, half.dtype) == (torch.float32, torch.float16)
    # Only the fast path zeroes the padding, and from PyTorch 2.16 autocast turns that path off.
    kept = ~padding(6, 2, 4)
    for output in (mixed, half):
        torch.testing.assert_close(output.float().cpu()[kept], expected[kept], rtol=1e-2, atol=1e-2)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_whole_transformer(mode):
    def call(module, source, target, causal, mask):
        masks = {"src_key_padding_mask": mask, "memory_key_padding_mask": mask}
        with mode():
            return module(source, target, tgt_mask=causal, **masks)

    model = prepared(nn.Transformer(WIDTH, HEADS, 2, 1, 24, batch_first=True))
    source, target = sample(2, BATCH, LENGTH, WIDTH)
    assert_module_matches(model, call, source, target, CAUSAL, padding(6, 2, 4))
