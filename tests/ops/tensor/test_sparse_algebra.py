"""Conversions, products and reductions of sparse tensors in every layout."""

from functools import partial

import pytest
import torch
import torch.nn.functional as F

from support.comparison import DEVICE, assert_matches_cpu, laid_out, sample

pytestmark = pytest.mark.filterwarnings("ignore:Sparse (invariant checks|... tensor support)")

LAYOUTS = {
    "coo": torch.Tensor.to_sparse,
    "csr": torch.Tensor.to_sparse_csr,
    "csc": torch.Tensor.to_sparse_csc,
    "bsr": lambda tensor: tensor.to_sparse_bsr((2, 2)),
    "bsc": lambda tensor: tensor.to_sparse_bsc((2, 2)),
}
PLAIN = ["coo", "csr", "csc"]


def holed(*shape, dtype=torch.float32):
    """A dense tensor that is mostly zeros, with an empty first row."""
    tensor = sample(*shape, dtype=torch.int64).to(dtype) * (torch.rand(shape) < 0.4)
    tensor[0] = 0
    return tensor


@pytest.mark.parametrize("source", LAYOUTS)
def test_conversions(source):
    def convert(dense):
        sparse = LAYOUTS[source](dense)
        targets = LAYOUTS if source in PLAIN else ["coo", "bsr", "bsc"]
        return sparse, sparse.to_dense(), [LAYOUTS[name](sparse) for name in targets]

    assert_matches_cpu(convert, holed(6, 8))


def test_batches_of_compressed_matrices():
    dense = holed(4, 5).ne(0) * sample(2, 3, 4, 5)
    assert_matches_cpu(lambda x: (x.to_sparse_csr(), x.to_sparse_csr().to_dense()), dense)


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64, torch.complex64])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_products_with_dense_tensors(layout, dtype):
    def multiply(matrix, right, left):
        matrix = LAYOUTS[layout](matrix) if matrix.device.type == DEVICE else matrix
        added = torch.addmm(right[0], matrix, right, beta=2, alpha=3)
        return matrix @ right, left @ matrix, matrix @ right[:, 1], added

    operands = [holed(*shape, dtype=dtype) for shape in [(6, 8), (8, 3), (5, 6)]]
    assert_matches_cpu(multiply, *operands)


@pytest.mark.parametrize("layout", PLAIN)
def test_arithmetic_of_two_sparse_tensors(layout):
    left, right = holed(6, 6), holed(6, 6)
    x, y = LAYOUTS[layout](left.to(DEVICE)), LAYOUTS[layout](right.to(DEVICE))
    for result, expected in [(x @ y, left @ right), (x.add(y, alpha=2), left + 2 * right)]:
        assert torch.equal(result.to_dense().cpu(), expected)
    assert (x + y).layout == x.layout
    assert (x @ y).layout == (torch.sparse_csr if layout == "csc" else x.layout)  # as on the CPU
    assert torch.equal((right.to(DEVICE) + x).cpu(), right + left)


@pytest.mark.parametrize("layout", ["coo", "csr"])
def test_gradients_of_products(layout):
    def multiply(left, right, dense):
        left, right = LAYOUTS[layout](left), LAYOUTS[layout](right)
        return torch.sparse.mm(left, dense), (left * right).to_dense()

    operands = [holed(5, 5).requires_grad_() for _ in range(3)]
    assert_matches_cpu(multiply, *operands)


def test_gradients_of_a_product_of_sparse_matrices():
    def multiply(left, right):
        return torch.sparse.mm(left.to_sparse(), right.to_sparse()).to_dense()

    assert_matches_cpu(multiply, holed(5, 6).requires_grad_(), holed(6, 4).requires_grad_())


def test_other_products():
    def multiply(batch, dense, addend):
        matrix = batch[1].to_sparse()
        return (
            torch.bmm(batch.to_sparse(), dense),
            torch.hspmm(matrix, dense[1]).to_dense(),
            torch.hspmm(matrix, dense[0], out=addend.to_sparse(1)).to_dense(),
            torch.sspaddmm(addend.to_sparse(), matrix, dense[1], beta=2, alpha=3).to_dense(),
        )

    assert_matches_cpu(multiply, holed(3, 4, 5), sample(3, 5, 2), holed(4, 2))


@pytest.mark.parametrize("dims", [[0], [2], [0, 1], [1, 2]])
def test_sums(dims):
    def total(dense):
        return torch.sparse.sum(dense.to_sparse(2), dims).to_dense()

    assert_matches_cpu(total, (holed(4, 5, 1) * sample(3)).requires_grad_())


@pytest.mark.parametrize("dims", [[0], [1], [0, 1]])
@pytest.mark.parametrize("function", [torch._sparse_csr_sum, torch._sparse_csr_prod])
def test_reductions_of_compressed_rows(function, dims):
    assert_matches_cpu(lambda x: function(x.to_sparse_csr(), dims, True), holed(4, 5))


@pytest.mark.parametrize("dim", [0, 1, 2])
@pytest.mark.parametrize("function", [torch.sparse.softmax, torch.sparse.log_softmax])
def test_softmax_counts_only_the_entries(function, dim):
    dense = (holed(4, 5, 1) * sample(3)).requires_grad_()
    assert_matches_cpu(lambda x: function(x.to_sparse(2), dim).to_dense(), dense)


@pytest.mark.parametrize("dim", [0, 1, 2])
def test_index_select(dim):
    def select(dense, index):
        return dense.to_sparse(2).index_select(dim, index).to_dense()

    assert_matches_cpu(select, holed(4, 5, 3), torch.tensor([2, 0, 2, 1]))


def test_a_mask_does_not_make_a_sparse_tensor_dense():
    def mask(indices, values):
        first, second = (torch.sparse_coo_tensor(each, values, (2**20, 2**20)) for each in indices)
        return first.sparse_mask(second.coalesce())._values()

    indices = torch.tensor([[[5, 9, 5], [1, 2, 1]], [[5, 9, 70], [1, 3, 4]]])
    assert_matches_cpu(mask, indices, sample(3))


@pytest.mark.parametrize(
    ("starts", "columns"),
    [([1, 1, 2], [0, 1]), ([0, 1, 3], [0, 1]), ([0, 1, 2], [0, 3]), ([0, 2, 2], [1, 1])],
)
def test_bad_compressed_indices_raise(starts, columns):
    parts = [torch.tensor(each, device=DEVICE) for each in (starts, columns, [1.0, 2.0])]
    with pytest.raises(RuntimeError, match="is not satisfied"):
        torch.sparse_csr_tensor(*parts, (2, 3), check_invariants=True)


USES = [
    lambda matrix, dense: matrix.to_dense(),
    lambda matrix, dense: matrix.to_sparse(),
    lambda matrix, dense: matrix @ dense,
    lambda matrix, dense: dense @ matrix,
    lambda matrix, dense: dense + matrix,
    lambda matrix, dense: dense.sparse_mask(matrix),
    lambda matrix, dense: matrix[1],
]


@pytest.mark.parametrize("layout", [torch.sparse_csr, torch.sparse_csc, torch.sparse_bsr])
@pytest.mark.parametrize(
    ("starts", "plain"),
    [
        ([0, 1, 2, 3], [0, 3, 1]),
        ([0, 1, 2, 3], [0, -1, 1]),
        ([0, 2, 1, 3], [0, 1, 2]),
        ([0, 1, 2, 9], [0, 1, 2]),
        ([0, 1, 2, 2], [0, 1, 2]),
        ([1, 1, 2, 3], [0, 1, 2]),
        ([0, 1, 3], [0, 1, 2]),
    ],
)
def test_unchecked_bad_indices_raise_wherever_they_are_used(starts, plain, layout):
    values = torch.ones((3, 1, 1) if layout == torch.sparse_bsr else 3, device=DEVICE)
    indices = [torch.tensor(each, device=DEVICE) for each in (starts, plain)]
    matrix = torch.sparse_compressed_tensor(
        *indices, values, (3, 3), layout=layout, check_invariants=False
    )
    for use in USES:
        with pytest.raises(RuntimeError, match="out of bounds|offsets must|compressed indices"):
            try:
                use(matrix, torch.ones(3, 3, device=DEVICE))
            finally:
                torch.hekla.synchronize()


@pytest.mark.filterwarnings("ignore:torch.triangular_solve is deprecated")
@pytest.mark.parametrize("upper", [False, True])
def test_a_triangular_system_with_a_compressed_matrix(upper):
    matrix, sides = holed(5, 5) + 20 * torch.eye(5), sample(5, 2)
    actual = torch.triangular_solve(sides.to(DEVICE), matrix.to(DEVICE).to_sparse_csr(), upper)
    torch.testing.assert_close(actual[0].cpu(), torch.triangular_solve(sides, matrix, upper)[0])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.complex64])
@pytest.mark.parametrize(
    ("batch", "depth"), [((), 0), ((), 3), ((2,), 40), ((), 1030), ((2, 3), 64)]
)
def test_sampled_products(batch, depth, dtype):
    def multiply(pattern, left, right):
        product = torch.sparse.sampled_addmm(pattern.to_sparse_csr(), left, right, beta=2, alpha=3)
        return product.values()

    left, right = (torch.randn(*batch, *shape, dtype=dtype) for shape in [(9, depth), (depth, 70)])
    pattern = holed(9, 70, dtype=dtype)
    assert_matches_cpu(multiply, pattern, laid_out(left, "offset"), right, rtol=1e-5, atol=2e-4)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
@pytest.mark.parametrize("columns", [1, 6, 80])
def test_rows_of_very_different_lengths_are_summed(columns, dtype):
    lengths = torch.tensor([3, 9000, 0, 129, 128, 2049, 1, 2048, 700] + [1] * 2000)
    starts = torch.cat([lengths.new_zeros(1), lengths.cumsum(0)])
    tokens = torch.randint(50, (int(starts[-1]),))
    table = sample(50, columns, dtype=torch.int8, low=-2, high=2).to(dtype)
    factors = sample(len(tokens), dtype=torch.int8, low=-1, high=1).to(dtype)

    def pool(table, tokens, starts, factors):
        bags = partial(F.embedding_bag, tokens, table, starts, include_last_offset=True)
        return bags(mode="sum", per_sample_weights=factors), bags(mode="mean", padding_idx=7)

    expected = pool(table.double(), tokens, starts, factors.double())
    actual = pool(*(each.to(DEVICE) for each in (table, tokens, starts, factors)))
    torch.testing.assert_close(
        [each.cpu() for each in actual], [each.to(dtype) for each in expected]
    )


@pytest.mark.parametrize("shape", [(3000,), (70, 50), (9, 8, 31)])
@pytest.mark.parametrize("densities", [(0.5, 0.5), (1, 1), (0.01, 0.9), (0.9, 0.01)])
def test_a_sum_of_coalesced_tensors_is_coalesced(shape, densities):
    def add(first, second):
        total = first.to_sparse() + second.to_sparse()
        return total.indices(), total.values()

    assert_matches_cpu(add, *(sample(*shape) * (torch.rand(shape) < each) for each in densities))
