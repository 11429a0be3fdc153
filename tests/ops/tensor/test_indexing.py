"""Reading and writing through indices and masks."""

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from support.comparison import DEVICE, DTYPES, LAYOUTS, assert_matches_cpu, laid_out, sample

MOVED = [torch.bool, torch.bfloat16, torch.int32, torch.float64, torch.complex128]


def values(*shape, dtype):
    return torch.randn(shape, dtype=dtype) if dtype.is_complex else sample(*shape, dtype=dtype)


def distinct(size, *shape):
    """Indices without repeats, some of which count from the end."""
    index = torch.randperm(size)[: torch.Size(shape).numel()].view(shape)
    return index - size * (torch.rand(shape) < 0.3)


@st.composite
def selections(draw):
    shape = draw(st.lists(st.integers(4, 6), min_size=1, max_size=4))
    kinds = ["all", "step", "number", "vector", "column", "int32"]
    keys = []
    for size in shape:
        kind = draw(st.sampled_from(kinds))
        keys.append(
            {
                "all": slice(None),
                "step": slice(1, None, 2),
                "number": -2,
                "vector": laid_out(distinct(size, 3), "stepped"),
                "column": distinct(size, 1, 1),
                "int32": distinct(size, 3).int(),
            }[kind]
        )
    return laid_out(sample(*shape), draw(st.sampled_from(LAYOUTS))), tuple(keys)


def assigned(x, key, value):
    x[key] = value
    return x


@given(selections())
def test_advanced_indexing_reads_and_writes(case):
    x, key = case
    assert_matches_cpu(assigned, x, key, sample(*x[key].shape), exact=True)
    assert_matches_cpu(lambda x, key: x[key], x.requires_grad_(), key, exact=True)


@pytest.mark.parametrize("dtype", MOVED)
def test_every_size_of_element_is_moved(dtype):
    x, rows, index = values(6, 5, dtype=dtype), torch.tensor([4, 0, 2]), distinct(5, 1, 3) % 5
    some = values(3, 5, dtype=dtype)
    for function, *arguments in [
        (lambda x, rows: x[rows], rows),
        (assigned, rows, some),
        (torch.index_select, 1, rows),
        (torch.index_copy, 0, rows, some),
        (torch.index_fill, 1, rows - 5, 1),
        (torch.gather, 1, index),
        (torch.scatter, 1, index, some),
        (torch.scatter, 1, index, 1),
        (torch.take, rows - 9),
        (torch.put, rows - 9, some[:, 0]),
        (torch.masked_select, sample(5, dtype=torch.bool)),
        (torch.masked_scatter, sample(6, 1, dtype=torch.bool), x.flip(0)),
    ]:
        assert_matches_cpu(function, x, *arguments, exact=True)


@pytest.mark.parametrize("width", [64, 36, 33])
def test_rows_move_in_vectors_of_any_alignment(width):
    table, rows = sample(300, width).half(), distinct(300, 200)
    assert_matches_cpu(F.embedding, rows.view(8, 25) % 300, table, exact=True)
    assert_matches_cpu(lambda x, rows: x[rows, 4:], table, rows, exact=True)
    assert_matches_cpu(assigned, table, rows, sample(width).half(), exact=True)


def test_a_large_gather_takes_several_items_in_each_thread():
    index = torch.randint(1000, (601, 1001))
    assert_matches_cpu(torch.gather, sample(601, 1000), 1, index, exact=True)


def test_masks_pick_rows_columns_and_nothing():
    x = sample(3, 41, 6).requires_grad_()

    def pick(x):
        keep = x[..., 4] > 0.3
        return x[1][keep[1]], x[keep], x[:, keep[2]], x[x[..., 0] > 99], x[x > 0]

    assert_matches_cpu(pick, x)


def test_masks_assign_numbers_and_rows():
    x, mask = sample(5, 4), torch.tensor([True, False, True, True, False])
    assert_matches_cpu(assigned, x, mask, 2.5, exact=True)
    assert_matches_cpu(assigned, x, mask, sample(3, 4), exact=True)


def test_a_mask_may_have_more_dimensions_than_a_kernel_has_indices():
    x = laid_out(sample(*[2] * 12), "reversed")
    assert_matches_cpu(lambda x: x[x > 0], x, exact=True)
    assert_matches_cpu(lambda x: assigned(x, x > 0, x[x > 0] * 2), x, exact=True)


def test_indices_and_a_number_may_stay_on_the_cpu():
    x, rows = sample(5, 4), torch.tensor([3, -1])
    moved = x.to(DEVICE)
    torch.testing.assert_close(moved[rows].cpu(), x[rows])
    torch.testing.assert_close(moved[x > 0].cpu(), x[x > 0])
    torch.testing.assert_close(assigned(moved, rows, torch.tensor(7.0)).cpu(), assigned(x, rows, 7))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dim", [0, -1])
def test_operators_along_a_dimension_take_any_layout(layout, dim):
    x, source = laid_out(sample(5, 4, 5), layout), laid_out(sample(5, 4, 5), layout)
    index = laid_out(torch.rand(5, 4, 5).argsort(dim)[:3, :3, :4], layout)
    vector = laid_out(torch.randperm(5), layout)
    assert_matches_cpu(torch.gather, x, dim, index, exact=True)
    assert_matches_cpu(torch.Tensor.scatter_, x, dim, index, source, exact=True)
    assert_matches_cpu(torch.index_select, x, dim, vector.int(), out=source, exact=True)
    assert_matches_cpu(torch.Tensor.index_copy_, x, dim, vector, source, exact=True)
    assert_matches_cpu(torch.Tensor.index_fill_, x, dim, vector[:2], torch.tensor(3.0), exact=True)
    assert_matches_cpu(torch.Tensor.put_, x, vector * 17, source[0, 0], exact=True)
    assert_matches_cpu(torch.take, x, index * 20, exact=True)
    assert_matches_cpu(torch.Tensor.masked_scatter_, x, source[0] > 0, source, exact=True)


def test_scalars_and_empty_tensors_are_indexed():
    one, zero, none = sample(), torch.tensor(0), torch.zeros(0, dtype=torch.int64)
    for function, *arguments in [
        (torch.gather, one, 0, zero),
        (torch.scatter, one, 0, zero, sample()),
        (torch.index_select, one, 0, zero[None]),
        (torch.index_select, sample(3, 2), 1, zero),
        (torch.index_add, one, 0, zero, sample()),
        (torch.index_fill, one, 0, zero, 4),
        (torch.take, one, zero),
        (torch.masked_select, one, zero == 0),
        (torch.masked_scatter, one, zero == 0, sample(2)),
        (torch.index_select, sample(0, 3), 0, none),
        (torch.index_select, sample(2, 0), 0, zero),
        (torch.masked_scatter, sample(0, 2), zero == 0, sample(0)),
        (lambda x, index: x[index], sample(3, 2), none),
        (assigned, sample(3, 2), none, 1.0),
    ]:
        assert_matches_cpu(function, *arguments, exact=True)


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
def test_repeat_interleave_takes_counts_inside_a_storage(dtype):
    counts = torch.tensor([9, 9, 0, 2, 0, 3, 1, 0, 9], dtype=dtype)[2:8]
    x = sample(5, 6, 3)
    assert_matches_cpu(torch.repeat_interleave, x, counts, dim=1, exact=True)
    assert_matches_cpu(torch.repeat_interleave, x, counts, dim=1, output_size=6, exact=True)
    assert_matches_cpu(torch.repeat_interleave, x[1:, :, 1], 3, dim=0, exact=True)
    assert_matches_cpu(torch.repeat_interleave, counts * 0, exact=True)
    assert_matches_cpu(torch.repeat_interleave, torch.randint(9, (1000,), dtype=dtype), exact=True)


LOOKUPS = {
    "embedding": lambda x, index: F.embedding(index, x),
    "index": lambda x, index: x[index],
    "index_put": lambda x, index: assigned(x, index, x[:3] * 2),
    "accumulate": lambda x, index: x.index_put_((index,), x[:3] * 2, accumulate=True),
    "index_select": lambda x, index: x.index_select(0, index),
    "index_add": lambda x, index: x.index_add(0, index, x[:3]),
    "index_fill": lambda x, index: x.index_fill(0, index, 1),
    "gather": lambda x, index: x.gather(0, index[:, None]),
    "scatter_reduce": lambda x, index: x.scatter_reduce(0, index[:, None], x, "prod"),
    "take": lambda x, index: x[:, 0].take(index),
}


@pytest.mark.parametrize("lookup", LOOKUPS)
@pytest.mark.parametrize("bad", [6, -7, 2**32 + 1])
def test_an_index_out_of_range_raises_and_the_device_goes_on(lookup, bad):
    x = sample(6, 3)
    with pytest.raises(torch.AcceleratorError, match=f"index {bad} is out of bounds.* size 6"):
        LOOKUPS[lookup](x.to(DEVICE), torch.tensor([0, bad, 2]).to(DEVICE)).cpu()
    assert_matches_cpu(LOOKUPS[lookup], x, torch.tensor([0, 5, 2]))


def test_a_bad_index_writes_nothing():
    whole = torch.zeros(9, device=DEVICE)
    with pytest.raises(torch.AcceleratorError):
        whole[3:6].scatter_(0, torch.tensor([-1, 3, 1]).to(DEVICE), 1).cpu()
    assert whole.tolist() == [0, 0, 0, 0, 1, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: (x - 2).repeat_interleave(x - 2), "can not be negative"),
        (lambda x: x.repeat_interleave(x, output_size=5), "size of 6"),
        (lambda x: x.masked_scatter(x > 0, x[:2]), "size of 3"),
        (lambda x: x.index_select(0, x.cpu() - 1), "same device"),
        (lambda x: x.gather(0, x.cpu() - 1), "same device"),
        (lambda x: x.index_select(0, x.float()), "int32 or int64"),
        (lambda x: x.masked_select(x), "BoolTensor"),
    ],
)
def test_bad_counts_and_arguments_raise(call, message):
    with pytest.raises(RuntimeError, match=message):
        call(torch.tensor([1, 2, 3]).to(DEVICE)).cpu()


@pytest.mark.slow
@pytest.mark.parametrize("dtype", DTYPES)
def test_large_selections_of_every_dtype(dtype):
    x, rows = sample(5000, 96, dtype=dtype), distinct(5000, 4000)
    assert_matches_cpu(lambda x, rows: x[rows], x, rows.repeat(6), exact=True)
    assert_matches_cpu(assigned, x, rows, sample(4000, 96, dtype=dtype), exact=True)
