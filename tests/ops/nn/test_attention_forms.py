"""Packed sequences, windows, jagged tensors and vmap, against attention under a mask on the CPU."""

import itertools

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.attention.varlen import varlen_attn

from support.comparison import DEVICE, assert_matches_cpu, sample

aten = torch.ops.aten


def band(queries, keys, before=-1, after=-1, aligns_ends=True):
    gaps = torch.arange(keys) - torch.arange(queries)[:, None] - (keys - queries) * aligns_ends
    return ((gaps >= -before) | (before < 0)) & ((gaps <= after) | (after < 0))


def under_mask(query, key, value, mask):
    """For (..., position, head, feature)."""
    given = (each.transpose(-3, -2).float() for each in (query, key, value))
    result = F.scaled_dot_product_attention(*given, mask, enable_gqa=True)
    return result.transpose(-3, -2).to(query.dtype)


def starts_of(lengths):
    return torch.tensor([0, *itertools.accumulate(lengths)], dtype=torch.int32, device=DEVICE)


def operands(*sizes, dtype=torch.float32):
    return [sample(*each, dtype=dtype).requires_grad_() for each in sizes]


@settings(max_examples=12)
@given(
    lengths=st.lists(st.tuples(st.integers(0, 70), st.integers(0, 70)), max_size=3),
    before=st.sampled_from([-1, 0, 9]),
    after=st.sampled_from([-1, 0, 4]),
    dtype=st.sampled_from([torch.float32, torch.float16]),
)
def test_packed_sequences_attend_within_their_windows(lengths, before, after, dtype):
    queries, keys = zip(*lengths, (35, 41))

    def attend(query, key, value):
        if query.is_cpu:
            bands = (band(*each, before, after) for each in zip(queries, keys))
            return under_mask(query, key, value, torch.block_diag(*bands))
        packing = starts_of(queries), starts_of(keys), max(queries), max(keys)
        window = {"window_size_left": before, "window_size_right": after}
        return aten._flash_attention_forward(
            query, key, value, *packing, 0.0, False, False, **window
        )[0]

    sizes = (sum(queries), 4, 16), *[(sum(keys), 2, 16)] * 2
    tolerance = 1e-4 if dtype == torch.float32 else 2e-2
    assert_matches_cpu(attend, *operands(*sizes, dtype=dtype), rtol=tolerance, atol=tolerance)


def test_varlen_attn():
    def attend(*given):
        if given[0].is_cpu:
            return under_mask(*given, torch.block_diag(band(4, 4), band(25, 25)))
        return varlen_attn(*given, starts_of([4, 25]), starts_of([4, 25]), 25, 25)

    assert_matches_cpu(attend, *operands(*[(29, 2, 12)] * 3), rtol=1e-4, atol=1e-4)


@pytest.mark.skipif(
    "block_table" not in str(aten._flash_attention_forward.default._schema),
    reason="this PyTorch has no pages",
)
def test_a_cache_in_pages():
    query, (key, value) = sample(3, 2, 16), sample(2, 5, 8, 2, 16)
    table, counts = torch.tensor([[3, 1], [4, -7]]).int(), torch.tensor([11, 5]).int()
    packing = starts_of([2, 1]), None, 2, 16
    paging = {"seqused_k": counts.to(DEVICE), "block_table": table.to(DEVICE)}
    ours = (each.to(DEVICE) for each in (query, key, value))
    result = aten._flash_attention_forward(*ours, *packing, 0.0, True, False, **paging)[0]
    used = [torch.cat([each[3], each[1, :3], each[4, :5]]) for each in (key, value)]
    mask = torch.block_diag(band(2, 11, after=0), band(1, 5, after=0))
    torch.testing.assert_close(result.cpu(), under_mask(query, *used, mask))


@pytest.mark.parametrize("starts", [[0, 9, 4], [0, 4, 99], [-1, 4, 9], [0, 300, 300]])
def test_malformed_sequences_raise(starts):
    ones = torch.ones(300, 1, 8, device=DEVICE)[: 300 if starts[1] == 300 else 9]
    starts = torch.tensor(starts, dtype=torch.int32, device=DEVICE)
    with pytest.raises(torch.AcceleratorError, match="the sequence from"):
        varlen_attn(ones, ones, ones, starts, starts, 9, 9).cpu()


@pytest.mark.parametrize(("queries", "keys"), [(30, 30), (20, 600), (50, 21)])
def test_the_flash_operator_is_causal_from_the_last_position(queries, keys):
    def attend(*given):
        if given[0].is_cpu:
            return under_mask(*given, band(queries, keys, after=0))
        swapped = (each.transpose(1, 2) for each in given)
        return aten._scaled_dot_product_flash_attention(*swapped, 0.0, True)[0].transpose(1, 2)

    sizes = (2, queries, 2, 16), *[(2, keys, 2, 16)] * 2
    assert_matches_cpu(attend, *operands(*sizes), rtol=1e-4, atol=1e-4)


def test_the_efficient_operator_has_a_gradient_for_its_bias():
    def attend(query, key, value, bias):
        if query.is_cpu:
            mask = bias.masked_fill(~band(20, 33, after=0, aligns_ends=False), -torch.inf)
            return F.scaled_dot_product_attention(query, key, value, mask)
        options = {"compute_log_sumexp": True, "is_causal": True}
        return aten._scaled_dot_product_efficient_attention(query, key, value, bias, **options)[0]

    sizes = (2, 2, 20, 16), (2, 2, 33, 16), (2, 2, 33, 8), (2, 2, 20, 33)
    assert_matches_cpu(attend, *operands(*sizes), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("is_causal", [False, True])
@pytest.mark.parametrize("compiles", [False, True])
def test_jagged_tensors_that_are_cut_from_one_projection(is_causal, compiles):
    def jagged(batch):
        parts = (each.unflatten(-1, (2, 8)).transpose(1, 2) for each in batch.chunk(3, -1))
        return F.scaled_dot_product_attention(*parts, is_causal=is_causal).transpose(1, 2).values()

    def attend(packed):
        if packed.is_cpu:
            mask = torch.block_diag(*(band(n, n, after=is_causal - 1) for n in (3, 40, 2)))
            return under_mask(*packed.view(45, 3, 2, 8).unbind(1), mask)
        offsets = starts_of([3, 40, 2]).long()
        batch = torch.nested.nested_tensor_from_jagged(packed, offsets, min_seqlen=2, max_seqlen=40)
        return (torch.compile(jagged, fullgraph=True) if compiles else jagged)(batch)

    assert_matches_cpu(attend, *operands((45, 48)), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("has_mask", [False, True])
def test_per_sample_gradients(has_mask):
    def loss(weight, x, mask):
        result = F.scaled_dot_product_attention(x @ weight, x, weight.expand(2, -1, -1), mask)
        return result.square().sum()

    def per_sample(weight, xs, masks):
        dims = None, 1, 0 if has_mask else None
        return torch.vmap(torch.func.grad(loss), dims)(weight, xs, masks if has_mask else None)

    given = sample(8, 8), sample(2, 3, 8, 8), sample(3, 8)
    assert_matches_cpu(per_sample, *given, rtol=1e-4, atol=1e-4)


def test_dropout_under_vmap_follows_its_randomness_in_both_passes():
    query, value = torch.zeros(3, 1, 16, 16, device=DEVICE), torch.eye(16, device=DEVICE)[None]

    def weights_and_gradient(query):
        def total(value):
            weights = F.scaled_dot_product_attention(query, query, value, dropout_p=0.5)
            return weights.sum(), weights

        return torch.func.grad(total, has_aux=True)(value)

    for randomness in ("same", "different"):
        gradient, weights = torch.vmap(weights_and_gradient, randomness=randomness)(query)
        assert torch.equal(weights[0], weights[1]) == (randomness == "same")
        torch.testing.assert_close(gradient[..., 0], weights.sum(-2))
    with pytest.raises(RuntimeError, match="randomness"):
        torch.vmap(weights_and_gradient)(query)
