"""flex_attention, against scores that are written out on the CPU in double precision."""

import math

import pytest
import torch
from torch.nn.attention.flex_attention import (
    AuxRequest,
    BlockMask,
    create_block_mask,
    flex_attention,
)

from support.comparison import DEVICE, gradients_of, sample, to_host
from support.compiled import fresh_compiler  # noqa: F401

TOLERANCES = {torch.float64: 1e-10, torch.float32: 1e-4, torch.float16: 2e-2, torch.bfloat16: 0.1}


def causal(item, head, query, key):
    return query >= key


def window(item, head, query, key):
    return (query >= key) & (query - key < 20 + 5 * head)


def unchanged(score, *_):
    return score


def written_out(query, key, value, modify, shows):
    key, value = (each.repeat_interleave(query.size(1) // key.size(1), 1) for each in (key, value))
    scores = query @ key.mT / math.sqrt(query.size(-1))
    places = torch.meshgrid(*map(torch.arange, scores.shape), indexing="ij")
    scores = modify(scores, *places)
    if shows:
        scores = scores.masked_fill(~shows(*places), -math.inf)
    return torch._safe_softmax(scores, -1) @ value, scores.logsumexp(-1), scores.amax(-1)


def assert_flex_matches(
    modify=lambda: unchanged,
    shows=None,
    captured=(),
    *,
    dtype=torch.float32,
    sizes=((2, 4, 70, 16), (2, 2, 90, 16), (2, 2, 90, 24)),
    block=32,
    results=1,
    function=None,
):
    """`modify` makes the function of the scores from the `captured` tensors."""
    given = [sample(*each, dtype=dtype).requires_grad_() for each in sizes] + [*captured]

    def copy(tensor, *target):
        return tensor.detach().to(*target).requires_grad_(tensor.requires_grad)

    ours = [copy(each, DEVICE) for each in given]
    wide = [copy(each, torch.float64 if each.is_floating_point() else "cpu") for each in given]
    mask = shows and create_block_mask(shows, *sizes[0][:3], sizes[1][2], DEVICE, block)
    request = AuxRequest(lse=True, max_scores=results > 2)
    attend = function or torch.compile(flex_attention, fullgraph=True)
    output, aux = attend(*ours[:3], modify(*ours[3:]), mask, enable_gqa=True, return_aux=request)
    found = [output, aux.lse, aux.max_scores][:results]
    expected = written_out(*wide[:3], modify(*wide[3:]), shows)[:results]
    torch.testing.assert_close(
        to_host([*found, *gradients_of(found[:2], ours)]),
        [*expected, *gradients_of(expected[:2], wide)],
        rtol=TOLERANCES[dtype],
        atol=TOLERANCES[dtype],
        check_dtype=False,
    )


@pytest.mark.filterwarnings("ignore:flex_attention called without")
def test_eager_calls_run():
    assert_flex_matches(lambda: lambda s, b, h, q, k: s.tanh(), causal, function=flex_attention)


@pytest.mark.parametrize(
    ("shows", "block", "dtype"),
    [(causal, 32, torch.float16), (window, 8, torch.float32), (window, 128, torch.bfloat16)],
)
def test_block_masks(shows, block, dtype):
    assert_flex_matches(shows=shows, block=block, dtype=dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_functions_of_scores_with_their_log_sums_and_maxima(dtype):
    def capped(score, item, head, query, key):
        return 3 * (score / 3).tanh() - (query - key).abs() * torch.exp2(-4.0 - head) + item

    assert_flex_matches(lambda: capped, window, dtype=dtype, results=3)


def test_captured_tensors_get_their_gradients():
    def biased(table, gains, buckets):
        return lambda score, b, h, q, k: score * gains[h] + table[h, buckets[q - k]]

    tensors = sample(4, 6).requires_grad_(), sample(4).requires_grad_()
    assert_flex_matches(biased, causal, [*tensors, torch.randint(6, (200,))])


def test_rows_without_keys_give_zeros():
    assert_flex_matches(shows=lambda b, h, q, k: (q > 40) & (k < 7))


def test_one_query_attends_to_a_long_cache_that_the_batch_shares():
    assert_flex_matches(
        lambda: lambda score, b, h, q, k: score + k / 300,
        lambda b, h, q, k: k > 300 * b,
        sizes=((2, 2, 1, 16), (1, 1, 1100, 16), (1, 1, 1100, 16)),
        block=128,
        results=2,
    )


@pytest.mark.parametrize(("dtype", "features"), [(torch.float64, 16), (torch.float32, 272)])
def test_doubles_and_wide_heads_are_written_out(dtype, features):
    assert_flex_matches(
        lambda gains: lambda score, b, h, q, k: score * gains[h],
        lambda b, h, q, k: q > k,
        [sample(2, dtype=dtype).requires_grad_()],
        dtype=dtype,
        sizes=[(1, 2, 20, features)] * 3,
        results=2,
    )


def test_sizes_may_change_between_calls():
    attend = torch.compile(flex_attention, fullgraph=True, dynamic=True)
    for length in (40, 57):
        assert_flex_matches(shows=causal, sizes=[(2, 2, length, 16)] * 3, function=attend)


def test_blocks_that_are_not_listed_are_not_read():
    counts, indices = torch.tensor([[[1, 1]]]), torch.tensor([[[[1, 0], [1, 0]]]])
    lists = counts.int().to(DEVICE), indices.int().to(DEVICE)
    query, key, value = sample(3, 1, 1, 256, 16)
    expected = torch.nn.functional.scaled_dot_product_attention(
        query, key[:, :, 128:], value[:, :, 128:]
    )
    value[:, :, :128] = math.nan
    ours = (each.to(DEVICE) for each in (query, key, value))
    result = torch.compile(flex_attention)(*ours, block_mask=BlockMask.from_kv_blocks(*lists))
    torch.testing.assert_close(result.cpu(), expected)


def test_an_index_outside_a_captured_tensor_raises():
    table, ones = torch.zeros(8, device=DEVICE), torch.ones(1, 1, 16, 16, device=DEVICE)
    with pytest.raises(torch.AcceleratorError, match="out of"):
        torch.compile(flex_attention)(ones, ones, ones, lambda s, b, h, q, k: s + table[k]).cpu()
