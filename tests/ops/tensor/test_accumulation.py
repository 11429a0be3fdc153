"""Scatters in which several values meet in one place."""

import pytest
import torch
import torch.nn.functional as F

from support.comparison import (
    DEVICE,
    DTYPES,
    LAYOUTS,
    assert_matches_cpu,
    laid_out,
    run_python,
    sample,
)
from support.pictures import assert_derivatives_are_right

REDUCTIONS = ["sum", "prod", "mean", "amax", "amin"]


def accumulated(x, index, values):
    return x.index_put_((index,), values, accumulate=True)


def small_whole_numbers(*shape, dtype):
    """Their sums are exact in every dtype, whatever the order."""
    return torch.randint(3, shape).to(dtype)


@pytest.mark.parametrize("dtype", DTYPES)
def test_index_put_accumulates_every_dtype(dtype, either_mode):
    x, values = small_whole_numbers(7, 3, dtype=dtype), small_whole_numbers(40, 3, dtype=dtype)
    assert_matches_cpu(accumulated, x, torch.randint(-5, 5, (40,)), values, exact=True)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_sums_take_any_layout(layout, either_mode):
    x, source = laid_out(sample(4, 5, 3), layout), laid_out(sample(4, 9, 3), layout)
    index = laid_out(torch.randint(5, (3, 8, 2)), layout)
    vector = laid_out(torch.randint(5, (9,), dtype=torch.int32), layout)
    assert_matches_cpu(torch.Tensor.scatter_add_, x, 1, index, source)
    assert_matches_cpu(torch.Tensor.scatter_add_, x, 1, index[:1, :1].expand(4, 7, 2), source)
    assert_matches_cpu(torch.Tensor.index_add_, x, 1, vector, source, alpha=-1.5)
    assert_matches_cpu(torch.Tensor.put_, x, vector.long(), source[0, :, 0], accumulate=True)


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize("include_self", [True, False])
@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
def test_scatter_reduce_and_index_reduce(reduce, include_self, dtype):
    x, source = sample(9, 3, dtype=dtype), sample(12, 3, dtype=dtype)
    index = torch.randint(7, (12, 3))
    if dtype.is_floating_point:
        source[3, 1] = x[2, 2] = torch.nan
    assert_matches_cpu(torch.scatter_reduce, x, 0, index, source, reduce, include_self=include_self)
    if reduce != "sum":
        rows = index[:, 0]
        assert_matches_cpu(
            torch.index_reduce, x, 0, rows, source, reduce, include_self=include_self
        )


@pytest.mark.parametrize("reduce", ["add", "multiply"])
def test_scatter_combines_a_number(reduce):
    assert_matches_cpu(torch.scatter, sample(4, 3), 0, torch.randint(4, (6, 3)), 1.5, reduce=reduce)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_16_bit_sums_accumulate_in_float32(dtype, either_mode):
    ones = torch.ones(5000, dtype=dtype, device=DEVICE)
    index = torch.zeros(5000, dtype=torch.int64, device=DEVICE)
    assert ones[:1].index_add(0, index, ones).item() == torch.tensor(5001.0).to(dtype)


@pytest.mark.parametrize("dtype", [torch.complex64, torch.complex128])
def test_complex_numbers_are_summed(dtype, either_mode):
    x, source = torch.randn(3, 4, dtype=dtype).t(), torch.randn(9, 3, dtype=dtype)
    index = torch.randint(4, (9, 3))
    assert_matches_cpu(accumulated, x, index[:, 0], source)
    assert_matches_cpu(torch.scatter_add, x, 0, index, source)
    assert_matches_cpu(torch.put, x, index, source, accumulate=True)
    assert_matches_cpu(lambda x, *rest: x.index_add(0, *rest, alpha=2j), x, index[:, 1], source)
    assert_matches_cpu(lambda x, index: x.conj()[index], x.requires_grad_(), index)


def test_narrow_sums_leave_the_gaps_of_a_view_alone():
    def add(whole, index, values):
        whole[:, 1::2].index_add_(0, index, values)

    whole, values = sample(4, 6, dtype=torch.int8), sample(30, 3, dtype=torch.int8, high=99)
    assert_matches_cpu(add, whole, torch.randint(4, (30,)), values, exact=True)


@pytest.mark.parametrize("width", [1, 24])
def test_popular_places_are_summed_the_same_way_every_time(width, deterministic):
    index = (torch.rand(20_000) ** 6 * 50).long()
    x, values = sample(50, width), sample(20_000, width)
    first, second = (
        accumulated(x.to(DEVICE), index.to(DEVICE), values.to(DEVICE)).cpu() for _ in range(2)
    )
    assert torch.equal(first, second)
    expected = accumulated(x.double(), index, values.double()).float()
    torch.testing.assert_close(first, expected, rtol=1e-5, atol=2e-4)


def test_the_last_replacement_stays_when_deterministic(deterministic):
    x, values = sample(9, 8), sample(3000, 8)
    rows = torch.randint(8, (3000,))
    assert_matches_cpu(lambda x, *rest: x.index_put_(*rest), x, (rows,), values, exact=True)
    assert_matches_cpu(torch.scatter, x, 0, torch.randint(8, (3000, 8)), values, exact=True)


def test_sums_need_no_float_atomics_and_take_64_bit_offsets():
    run_python(
        """
        index, values = torch.randint(9, (500, 4)), torch.randn(500, 4)
        x, grid = torch.randn(1, 2, 4, 5), torch.rand(1, 3, 3, 2) * 2 - 1

        def results(device):
            table = torch.zeros(9, 4, device=device)
            sums = table.scatter_add(0, index.to(device), values.to(device))
            picture = x.to(device, copy=True).requires_grad_()
            F = torch.nn.functional
            resized = F.interpolate(F.max_pool2d(picture, 3, 1, 1), (7, 3), mode="bilinear")
            both = torch.cat([resized, resized], 1)
            samples = F.grid_sample(both, grid.to(device), align_corners=True)
            return sums[index[0].to(device)], *torch.autograd.grad(samples.sum(), picture)

        torch.testing.assert_close(results("hekla"), results("cpu"), check_device=False)
        """,
        HEKLA_DISABLE="float_atomics,index32",
    )


@pytest.mark.parametrize("options", [{}, {"padding_idx": 2}, {"scale_grad_by_freq": True}])
def test_embedding_has_a_gradient(options):
    tokens = laid_out(torch.randint(6, (4, 30)), "reversed")
    assert_matches_cpu(F.embedding, tokens, sample(9, 40).requires_grad_(), **options)
    assert_matches_cpu(F.embedding, tokens[:0], sample(9, 40).requires_grad_(), **options)


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
@pytest.mark.parametrize("width", [5, 8])
@pytest.mark.parametrize("options", [{}, {"padding_idx": 2}, {"include_last_offset": True}])
def test_embedding_bag_pools_ragged_and_empty_bags(mode, width, options):
    tokens, offsets = torch.randint(7, (20,), dtype=torch.int32), torch.tensor([0, 0, 3, 4, 4, 20])
    tokens[3] = 2
    table = sample(9, width).requires_grad_()
    weights = sample(20).requires_grad_() if mode == "sum" else None
    options = {**options, "mode": mode, "per_sample_weights": weights}
    assert_matches_cpu(F.embedding_bag, tokens, table, offsets, **options)


@pytest.mark.parametrize(("tokens", "offsets"), [([0, 9], [0]), ([0, 1], [0, 3]), ([0, 1], [1])])
def test_embedding_bag_raises_for_bad_tokens_and_offsets(tokens, offsets):
    arguments = [each.to(DEVICE) for each in (torch.tensor(tokens), sample(9, 2))]
    with pytest.raises(RuntimeError, match="embedding_bag"):
        F.embedding_bag(*arguments, torch.tensor(offsets).to(DEVICE)).cpu()


@pytest.mark.parametrize("norm", [1.0, 2.0, 3.0])
def test_embedding_renormalises_only_long_rows_that_are_used(norm):
    table = sample(8, 5) * torch.logspace(-2, 1, 8)[:, None]
    tokens = torch.tensor([[0, 6, 6], [4, 1, 5]])
    assert_matches_cpu(F.embedding, tokens, table, max_norm=1.0, norm_type=norm)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, index: x[index] ** 2,
        lambda x, index: F.embedding(index, x) ** 2,
        lambda x, index: x.index_add(0, index, x * x),
        lambda x, index: x.scatter_reduce(0, index[:, None].expand(3, 2), x * 2, "amax"),
    ],
)
def test_indexing_passes_gradcheck(function):
    index = torch.tensor([2, 0, 2]).to(DEVICE)
    assert_derivatives_are_right(lambda x: function(x, index), sample(3, 2))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("reduce", ["sum", "prod", "amax", "amin"])
def test_scatter_reduce_takes_every_dtype(reduce, dtype, either_mode):
    x, source = small_whole_numbers(40, 48, dtype=dtype), small_whole_numbers(200, 48, dtype=dtype)
    for index in (torch.randint(40, (200, 48)), torch.randint(9, (200, 1)).expand(200, 48)):
        assert_matches_cpu(torch.scatter_reduce, x, 0, index, source, reduce, exact=True)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("mode", ["sum", "mean", "max", "weighted"])
def test_tokens_beyond_the_last_offset_are_in_no_bag(mode, sparse):
    def pool(table, tokens, offsets, weights):
        # The CPU ignores them only on some of its paths.
        end = 4 if table.is_cpu else None
        return F.embedding_bag(
            tokens[:end],
            table,
            offsets,
            mode="sum" if mode == "weighted" else mode,
            sparse=sparse and mode != "max",
            per_sample_weights=weights[:end] if mode == "weighted" else None,
            include_last_offset=True,
        )

    def pool_and_differentiate(table, *rest):
        leaves = table.requires_grad_(), rest[-1].requires_grad_()
        pooled = pool(table, *rest)
        gradients = torch.autograd.grad(pooled.square().sum(), leaves, materialize_grads=True)
        return pooled.detach(), *(each.to_dense() for each in gradients)

    offsets = torch.tensor([0, 3, 4])
    assert_matches_cpu(pool_and_differentiate, sample(6, 3), torch.arange(6), offsets, sample(6))
