"""Sparse COO tensors."""

import copy
import io

import pytest
import torch
from torch import nn

from support.comparison import DEVICE, assert_matches_cpu, laid_out, run_python, sample

pytestmark = pytest.mark.filterwarnings("ignore:Sparse invariant checks")

# The sizes of the sparse dimensions, those of the dense ones, and the number of entries.
SHAPES = [
    ((4, 5), (), 30),
    ((7,), (), 9),
    ((3, 2, 4), (3,), 20),
    ((4, 5), (), 1),
    ((4, 5), (2,), 0),
    ((4,), (0,), 5),
    ((), (3,), 4),
    ((), (), 2),
]
DTYPES = [torch.bool, torch.int8, torch.int64, torch.float16, torch.float64, torch.complex64]


def entries(sparse=(4, 5), dense=(), count=30, dtype=torch.float32):
    """Arguments for sparse_coo_tensor, with duplicates, whose sums are exact in any order."""
    indices = torch.empty(len(sparse), count, dtype=torch.int64)
    for row, size in zip(indices, sparse, strict=True):
        row.random_(size)
    return indices, sample(count, *dense, dtype=torch.int64).to(dtype), (*sparse, *dense)


def parts(tensor):
    return tensor._indices(), tensor._values(), tuple(tensor.shape), tensor.is_coalesced()


def conversions(indices, values, size):
    tensor = torch.sparse_coo_tensor(indices, values, size)
    merged = tensor.coalesce()
    return (
        parts(tensor.clone()),
        parts(merged),
        merged.indices(),
        merged.values(),
        tensor.to_dense(),
    )


@pytest.mark.parametrize("shape", SHAPES)
def test_coalesce_and_to_dense(shape):
    assert_matches_cpu(conversions, *entries(*shape), exact=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_dtypes_and_strided_parts(dtype):
    indices, values, size = entries(dense=(2,), dtype=dtype)
    strided = laid_out(indices, "reversed"), laid_out(values, "stepped")
    assert_matches_cpu(conversions, *strided, size, exact=True)
    dense = torch.sparse_coo_tensor(indices, values, size).to_dense()
    assert_matches_cpu(lambda x: parts(x.to_sparse()), dense, exact=True)


@pytest.mark.parametrize("shape", [(4, 5, 3), (6,), (0, 3), ()])
def test_to_sparse(shape):
    dense = laid_out(sample(*shape).relu(), "reversed")
    assert_matches_cpu(lambda x: parts(x.to_sparse()), dense)
    for sparse_dim in range(1, len(shape)):
        assert_matches_cpu(lambda x, dim: parts(x.to_sparse(dim)), dense, sparse_dim)


def test_construction():
    def build(indices, values):
        device = values.device
        inferred = torch.sparse_coo_tensor(indices, values)
        merged = parts(inferred.coalesce())
        made = [
            inferred,
            torch.sparse_coo_tensor(*merged[:3], check_invariants=True, is_coalesced=True),
            torch.sparse_coo_tensor([[0, 2]], [1.0, 2.0], (3,), device=device),
            torch.sparse_coo_tensor(size=(2, 3), device=device),
            torch.zeros(2, 3, layout=torch.sparse_coo, device=device),
            torch.zeros_like(inferred),
            inferred.double(),
            copy.deepcopy(inferred),
        ]
        return [parts(each) for each in made]

    assert_matches_cpu(build, *entries()[:2])


@pytest.mark.parametrize("shape", SHAPES)
def test_transfers_keep_every_entry(shape):
    original = torch.sparse_coo_tensor(*entries(*shape))
    for tensor in (original, original.coalesce()):
        moved = tensor.to(DEVICE)
        assert moved.is_sparse
        assert moved._values().device.type == moved._indices().device.type == DEVICE
        torch.testing.assert_close(parts(moved.cpu()), parts(tensor))


def test_a_module_moves_saves_and_loads_its_sparse_buffer():
    heads = sample(4, 6, dtype=torch.bool)
    model = nn.Linear(2, 2)
    model.register_buffer("heads", heads.to_sparse())
    model.to(DEVICE).half()
    assert model.heads.indices().T.tolist() == heads.nonzero().tolist()
    file = io.BytesIO()
    torch.save(model.state_dict(), file)
    for location in (None, "cpu", DEVICE):
        state = torch.load(io.BytesIO(file.getvalue()), map_location=location)
        assert state["heads"].device.type == (location or DEVICE)
        model.heads.zero_()
        model.load_state_dict(state)
        assert torch.equal(model.heads.to_dense().cpu(), heads)
    assert model.cpu().heads.is_cpu


def test_a_checkpoint_from_the_cpu_loads_onto_the_device():
    tensor, file = torch.sparse_coo_tensor(*entries()), io.BytesIO()
    torch.save(tensor, file)
    loaded = torch.load(io.BytesIO(file.getvalue()), map_location=DEVICE)
    assert loaded.device.type == DEVICE
    torch.testing.assert_close(parts(loaded.cpu()), parts(tensor))


def test_printing():
    tensor = torch.sparse_coo_tensor(*entries(count=3))
    text = repr(tensor.to(DEVICE))
    assert text.replace(f"device='{DEVICE}:0', ", "").split() == repr(tensor).split()


def test_sums_and_rearrangements():
    def compute(dense, first, second):
        left, right = torch.sparse_coo_tensor(*first), torch.sparse_coo_tensor(*second)
        results = [
            dense.add(left, alpha=2),
            dense.clone().sub_(left),
            dense.double() + left,
            left + right,
            left.clone().add_(right, alpha=3),
            -left.t().abs(),
            torch.cat([left, right]).unsqueeze(0).permute(2, 0, 1),
            left.sum(),
            left.sum(0),
            dense.sparse_mask(left.coalesce()),
        ]
        return [each.to_dense() for each in results], parts(left.coalesce() + right.coalesce())

    assert_matches_cpu(compute, sample(4, 5), entries(), entries(count=7))


def test_gradients_reach_the_values():
    indices, values, size = entries(dense=(2,))
    assert_matches_cpu(
        lambda *given: torch.sparse_coo_tensor(*given).to_dense(),
        indices,
        values.requires_grad_(),
        size,
    )


@pytest.mark.parametrize("layer", [nn.Embedding, nn.EmbeddingBag])
@pytest.mark.parametrize("method", [torch.optim.SGD, torch.optim.SparseAdam, torch.optim.Adagrad])
def test_an_embedding_trains_on_sparse_gradients(layer, method):
    def train(weight, steps):
        table = layer.from_pretrained(weight.clone(), freeze=False, sparse=True)
        optimiser = method(table.parameters(), lr=0.1)
        for batches in steps:
            optimiser.zero_grad()
            for words in batches:
                table(words).square().sum().backward()
            optimiser.step()
        return table.weight.detach()

    assert_matches_cpu(train, sample(9, 4), torch.randint(9, (3, 2, 2, 3)))


@pytest.mark.parametrize("index", [[0, 5], [4, 0], [1, -1], [2**40, 0]])
def test_a_bad_index_raises(index):
    arguments = torch.tensor([[1, 1], index]).T.to(DEVICE), torch.ones(2, device=DEVICE), (4, 5)
    with pytest.raises(RuntimeError, match="negative index|inconsistent with indices"):
        torch.sparse_coo_tensor(*arguments, check_invariants=True)
    unchecked = torch.sparse_coo_tensor(*arguments, check_invariants=False)
    for use in (unchecked.to_dense, unchecked.coalesce):
        with pytest.raises(torch.AcceleratorError, match="out of bounds"):
            use().cpu()


def test_other_operators_fall_back():
    run_python(
        """
        for key, convert in [("Sparse", "to_sparse"), ("SparseCsr", "to_sparse_csr")]:
            library = torch.library.Library(convert, "DEF")
            library.define("total(Tensor matrix) -> Tensor")
            library.impl("total", lambda matrix: matrix.values().sum(), f"{key}CPU")
            matrix = getattr(torch.eye(3, device="hekla"), convert)()
            total = getattr(torch.ops, convert).total(matrix)
            assert total.device.type == "hekla" and total.item() == 3
        assert set(torch.hekla.cpu_fallbacks()) == {"to_sparse::total", "to_sparse_csr::total"}
        """,
        HEKLA_FALLBACK="allow",
    )
