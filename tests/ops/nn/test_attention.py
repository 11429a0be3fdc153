"""scaled_dot_product_attention. float16 takes the matrix units, and float32 the portable path."""

from dataclasses import dataclass

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.attention import SDPBackend, sdpa_kernel

from support.comparison import DEVICE, assert_matches_cpu, laid_out, mirrored, sample

TOLERANCES = {torch.float16: 4e-3, torch.bfloat16: 3e-2, torch.float32: 2e-5, torch.float64: 1e-12}
PATHS = [torch.float16, torch.float32]


@dataclass
class Case:
    queries: int
    keys: int
    features: int = 16
    value_features: int = 16
    batch: int = 2
    key_heads: int = 2
    shared_heads: int = 1
    mask: str = "none"
    layout: str = "projection"
    spread: float = 1.0


def mask_for(case, dtype):
    heads = case.key_heads * case.shared_heads
    if case.mask == "boolean":
        mask = torch.rand(case.batch, 1, case.queries, case.keys) < 0.7
        mask[:, :, ::3] = False
        return mask
    if case.mask == "window":
        distances = torch.arange(case.queries)[:, None] - torch.arange(case.keys)
        return (distances >= 0) & (distances < case.keys // 2)
    if case.mask == "padding":
        mask = torch.zeros(case.batch, 1, 1, case.keys, dtype=dtype)
        mask[0, ..., : case.keys // 2] = torch.finfo(dtype).min
        return mask
    return sample(heads, case.queries, case.keys, dtype=dtype) if case.mask == "additive" else None


def check(case, dtype):
    """Compares the output and the gradients with the CPU's in float64."""

    def operand(heads, positions, features):
        values = sample(case.batch, positions, heads, features, dtype=dtype).transpose(1, 2)
        return values if case.layout == "projection" else laid_out(values, case.layout)

    heads = case.key_heads * case.shared_heads
    tensors = [
        operand(heads, case.queries, case.features),
        operand(case.key_heads, case.keys, case.features).mul_(case.spread),
        operand(case.key_heads, case.keys, case.value_features),
        operand(heads, case.queries, case.value_features),
    ]
    mask = mask_for(case, dtype)

    def outcome(place):
        *leaves, cotangent = [place(each) for each in tensors]
        result = F.scaled_dot_product_attention(
            *[each.requires_grad_() for each in leaves],
            attn_mask=None if mask is None else place(mask),
            is_causal=case.mask == "causal",
            enable_gqa=True,
        )
        return result, *torch.autograd.grad(result, leaves, cotangent)

    actual = outcome(lambda each: mirrored(each, DEVICE))
    assert "Overrideable" in actual[0].grad_fn.name()
    with sdpa_kernel(SDPBackend.MATH):
        expected = outcome(lambda each: each.double() if each.is_floating_point() else each)
    for ours, theirs in zip(actual, expected, strict=True):
        tolerance = TOLERANCES[dtype] * max(theirs.abs().max().item(), 1) * case.spread
        torch.testing.assert_close(ours.cpu().double(), theirs, rtol=0, atol=tolerance)


@pytest.mark.parametrize("dtype", PATHS)
@pytest.mark.parametrize(
    "mask",
    ["none", "causal", "boolean", "padding", pytest.param("additive", marks=pytest.mark.slow)],
)
def test_masks(dtype, mask):
    check(Case(37, 50, mask=mask), dtype)
    check(Case(50, 21, mask=mask, shared_heads=3), dtype)


@pytest.mark.parametrize("dtype", PATHS)
@pytest.mark.parametrize("shape", [(3, 70), (2, 1, 1, 70)], ids=["per query", "per sequence"])
def test_few_queries_read_a_broadcast_boolean_mask(dtype, shape):
    query, key, value = (sample(2, 2, length, 16, dtype=dtype) for length in (3, 70, 70))
    allowed = torch.rand(shape) < 0.5
    allowed[0, ..., :65] = False
    allowed[1] = False  # a query that may see nothing gives zeros
    close = {"rtol": TOLERANCES[dtype], "atol": TOLERANCES[dtype]}
    assert_matches_cpu(F.scaled_dot_product_attention, query, key, value, allowed, **close)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64])
def test_the_other_dtypes(dtype):
    check(Case(20, 33, mask="padding"), dtype)


@pytest.mark.parametrize("dtype", PATHS)
def test_scores_that_keep_growing(dtype):
    check(Case(20, 150, spread=12), dtype)


@pytest.mark.parametrize("dtype", PATHS)
@pytest.mark.parametrize(
    ("queries", "keys", "mask"),
    [(1, 1100, "none"), (3, 700, "boolean"), (12, 600, "padding"), (600, 9, "causal")],
)
def test_the_longer_side_is_split_among_workgroups(dtype, queries, keys, mask):
    check(
        Case(queries, keys, batch=1, key_heads=1, shared_heads=1 + (queries < 4), mask=mask), dtype
    )


@pytest.mark.parametrize("dtype", PATHS)
def test_blocks_that_a_mask_hides_are_not_read(dtype):
    check(Case(260, 300, mask="window", shared_heads=2), dtype)
    query, key, value = (sample(2, 2, 600, 16, dtype=dtype).to(DEVICE) for _ in range(3))
    shown = torch.arange(600, device=DEVICE)[None] < 256
    value[:, :, 256:] = torch.nan
    for count in (1, 600):
        assert (
            F.scaled_dot_product_attention(query[:, :, :count], key, value, shown).isfinite().all()
        )


@pytest.mark.parametrize(("features", "value_features"), [(8, 16), (5, 3), (200, 256), (512, 512)])
@pytest.mark.parametrize(
    ("queries", "dtype"), [(1, torch.float32), (18, torch.float16), (18, torch.float32)]
)
def test_any_head_size(features, value_features, queries, dtype):
    check(Case(queries, 20, features, value_features, batch=1, layout="stepped"), dtype)


lengths = st.sampled_from([1, 3, 7, 16, 33, 77, 130, 300, 1100])
head_sizes = st.sampled_from([8, 40, 64, 75, 80, 128, 160, 256])


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("mask", ["none", "causal", "padding"])
def test_enough_heads_for_the_tallest_tiles(dtype, mask):
    check(Case(250, 300, 64, 64, batch=9, key_heads=16, mask=mask), dtype)


@pytest.mark.slow
@given(
    case=st.builds(
        Case,
        lengths,
        lengths,
        head_sizes,
        head_sizes,
        batch=st.sampled_from([1, 9]),
        key_heads=st.sampled_from([1, 4]),
        shared_heads=st.sampled_from([1, 2]),
        mask=st.sampled_from(["none", "causal", "boolean", "padding", "additive", "window"]),
        layout=st.sampled_from(["projection", "dense", "offset", "reversed"]),
    ),
    dtype=st.sampled_from([torch.float16, torch.bfloat16, torch.float32]),
)
def test_any_attention_matches_the_cpu(case, dtype):
    check(case, dtype)


@pytest.mark.parametrize("mask", ["none", "causal"])
def test_long_sequences_of_doubles_go_in_chunks(mask):
    check(Case(700, 900, 8, 8, batch=1, shared_heads=2, mask=mask), torch.float64)


def test_memory_is_linear_in_the_length():
    cores = torch.hekla.get_device_properties().multi_processor_count
    length = int((cores * 2**21) ** 0.5)
    values = torch.ones(1, 1, length, 4, device=DEVICE)
    torch.hekla.reset_peak_memory_stats()
    before = torch.hekla.memory_allocated()
    result = F.scaled_dot_product_attention(values, values, values)
    assert torch.hekla.max_memory_allocated() - before < length * length
    torch.testing.assert_close(result.cpu(), values.cpu(), rtol=1e-3, atol=0)


@pytest.mark.parametrize("shape", [(9, 8), (3, 9, 8), (2, 3, 2, 9, 8), (2, 0, 8)])
def test_any_rank(shape):
    leaves = [sample(*shape).requires_grad_() for _ in range(3)]
    mask = sample(shape[-2], shape[-2])
    assert_matches_cpu(F.scaled_dot_product_attention, *leaves, mask, scale=0.2, rtol=0, atol=2e-5)


def test_a_mask_can_have_a_gradient():
    leaves = [sample(2, 2, 9, 9).requires_grad_() for _ in range(4)]
    assert_matches_cpu(F.scaled_dot_product_attention, *leaves, rtol=0, atol=2e-5)


@pytest.mark.parametrize("dtype", PATHS)
def test_dropout_drops_the_same_weights_forward_and_backward(dtype):
    query, key, cotangent = (sample(2, 4, size, 16, dtype=dtype) for size in (120, 16, 120))
    # With these values, the output is the weights themselves.
    tensors = query, key, torch.eye(16, dtype=dtype).expand(2, 4, 16, 16)
    leaves = [each.to(DEVICE).requires_grad_() for each in tensors]
    result = F.scaled_dot_product_attention(*leaves, dropout_p=0.25)
    kept = result.cpu() != 0
    assert kept.double().mean().item() == pytest.approx(0.75, abs=0.015)
    for dim in range(4):
        agreement = (kept == kept.roll(1, dim)).double().mean().item()
        assert agreement == pytest.approx(0.625, abs=0.025)
    assert not torch.equal(F.scaled_dot_product_attention(*leaves, dropout_p=0.25).cpu() != 0, kept)

    theirs = [each.double().requires_grad_() for each in tensors]
    expected = ((theirs[0] @ theirs[1].mT / 4).softmax(-1) * kept / 0.75) @ theirs[2]
    torch.testing.assert_close(
        [each.cpu().double() for each in torch.autograd.grad(result, leaves, cotangent.to(DEVICE))],
        list(torch.autograd.grad(expected, theirs, cotangent.double())),
        rtol=0,
        atol=5 * TOLERANCES[dtype],
    )


def test_mismatched_operands_raise():
    values = torch.ones(1, 2, 4, 8, device=DEVICE)
    with pytest.raises(RuntimeError, match="size"):
        F.scaled_dot_product_attention(values, values[..., :4], values)
    with pytest.raises(RuntimeError, match="size"):
        F.scaled_dot_product_attention(values, values, values, values)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16, torch.float64])
@pytest.mark.parametrize("fill", ["lowest", -3e4])
def test_rows_that_a_finite_number_masks_have_the_gradients_of_their_own_weights(dtype, fill):
    query = torch.zeros(2, 2, 40, 16, dtype=dtype, requires_grad=True)
    key, value = (sample(2, 2, 50, 16, dtype=dtype).requires_grad_() for _ in range(2))
    mask = torch.zeros(2, 1, 40, 50, dtype=dtype)
    mask[0, :, :20] = mask[0, :, :, :20] = torch.finfo(dtype).min if fill == "lowest" else fill

    def attend(query, key, value, mask):
        if not query.is_cpu:
            return F.scaled_dot_product_attention(query, key, value, mask)
        scores = query.double() @ key.double().mT / 4 + mask
        return (scores.softmax(-1) @ value.double()).to(dtype)

    bound = 8 * torch.finfo(dtype).eps
    assert_matches_cpu(attend, query, key, value, mask, rtol=bound, atol=bound)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_rounding_the_weights_does_not_shrink_the_result(dtype):
    operands = [*sample(2, 1, 2, 96, 32).to(dtype), (torch.rand(1, 2, 96, 32) + 1).to(dtype)]
    actual = F.scaled_dot_product_attention(*(each.to(DEVICE) for each in operands)).cpu()
    exact = F.scaled_dot_product_attention(*(each.double() for each in operands))
    assert abs((actual / exact).mean() - 1) < torch.finfo(dtype).eps / 20


@pytest.mark.parametrize("is_causal", [False, True])
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
def test_the_gradient_of_few_queries_is_summed_over_spans_of_keys(dtype, is_causal):
    operands = [sample(1, 1, length, 24).to(dtype).requires_grad_() for length in (5, 1100, 1100)]
    bound = 1e-5 if dtype == torch.float32 else 4e-3
    assert_matches_cpu(
        F.scaled_dot_product_attention, *operands, is_causal=is_causal, rtol=bound, atol=bound
    )
