"""Rare arguments that PyTorch's hand-written tests give, and its tables of samples do not."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch._higher_order_ops import associative_scan

from support.comparison import DEVICE, assert_matches_cpu, sample


@pytest.mark.filterwarnings("ignore:Use of .* on expanded tensors")
def test_masked_writes_into_an_expanded_tensor():
    def write(row, mask):
        row.expand(3, 4).masked_fill_(mask, 5)
        return row

    assert_matches_cpu(write, sample(4), torch.eye(3, 4, dtype=torch.bool), exact=True)


def test_a_random_fill_of_more_than_64_dimensions():
    values = torch.empty([1] * 70 + [50], device=DEVICE).uniform_(1, 2).flatten().cpu()
    assert values.min() >= 1 and values.max() < 2 and values.std() > 0.1


def test_a_variance_into_a_complex_result():
    def variance(x):
        return torch.var(x, 1, out=x.new_empty(3))

    assert_matches_cpu(variance, torch.view_as_complex(sample(3, 5, 2)))


@pytest.mark.parametrize("function", [torch.i0, torch.special.i0e, torch.special.i1e])
def test_bessel_functions_of_the_largest_float(function):
    assert_matches_cpu(function, torch.tensor([torch.finfo().max]), rtol=1e-5, atol=0)


@pytest.mark.parametrize("function", [torch.atan, torch.atanh])
def test_complex_inverse_tangents_at_infinity(function):
    parts = torch.tensor([math.inf, -math.inf, 3])
    assert_matches_cpu(function, torch.view_as_complex(torch.cartesian_prod(parts, parts)))


def test_max_pooling_keeps_channels_last_without_a_batch():
    def pool(volume):
        result = F.max_pool3d(volume.permute(3, 0, 1, 2), 2)
        return result, torch.tensor(result.stride(), device=volume.device)

    assert_matches_cpu(pool, sample(4, 4, 6, 3).requires_grad_(), exact=True)


def test_the_gradient_of_an_empty_adaptive_pool_raises():
    x = torch.ones(1, 2, 3, 3, device=DEVICE)
    with pytest.raises(RuntimeError, match="non-zero size"):
        torch.ops.aten._adaptive_avg_pool2d_backward(x[:, :, :0], x)


def test_an_outer_product_of_integers_refuses_a_fraction():
    ones = torch.ones(2, dtype=torch.int32, device=DEVICE)
    with pytest.raises(RuntimeError, match="must not be a floating point"):
        torch.addr(ones, ones, ones, alpha=0.5)


def test_dequantising_a_plain_tensor_widens_it():
    assert_matches_cpu(torch.dequantize, sample(3, dtype=torch.float16), exact=True)


@pytest.mark.filterwarnings("ignore:Sparse CSR tensor support")
def test_compressed_tensors_with_dense_operands_narrow_indices_and_no_entries():
    def compute(dense):
        wide = dense.relu().to_sparse_csr()
        indices = wide.crow_indices().int(), wide.col_indices().int()
        narrow = torch.sparse_csr_tensor(*indices, wide.values(), wide.shape)
        empty = torch.empty(3, 4, layout=torch.sparse_csr, device=dense.device)
        starts = torch.zeros(4, dtype=torch.int64) if dense.is_cpu else empty.crow_indices()
        return wide.add(dense, alpha=3), (narrow + narrow).crow_indices(), starts

    assert_matches_cpu(compute, sample(3, 4))


def test_a_dtype_that_no_device_takes_is_not_blamed_on_the_fallback():
    with pytest.raises(RuntimeError, match="not implemented for") as raised:
        torch.ones(3, dtype=torch.complex64, device=DEVICE).erf()
    assert "HEKLA_FALLBACK" not in str(raised.value)


def test_gathering_statistics_of_equal_parts():
    parts = sample(2, 5, 3)
    ours = parts.to(DEVICE)
    local = map(torch.stack, zip(*(torch.batch_norm_stats(each, 0) for each in ours)))
    mean, scale = torch.batch_norm_gather_stats(ours[0], *local, None, None, 0.1, 0, 5)
    expected = torch.std_mean(parts, (0, 1), correction=0)
    torch.testing.assert_close((1 / scale.cpu(), mean.cpu()), expected)


def test_an_associative_scan_in_pointwise_mode():
    x = sample(3, 11)
    result = associative_scan(torch.add, x.to(DEVICE), 1, reverse=True)
    torch.testing.assert_close(result.cpu(), x.flip(1).cumsum(1).flip(1))


def test_generators_share_and_exchange_states_also_in_a_graph():
    generator = torch.Generator(DEVICE).manual_seed(1)
    first, second = generator.graphsafe_get_state(), generator.clone_state().manual_seed(2)

    def draw():
        results = []
        for state in (second, first):
            generator.graphsafe_set_state(state)
            results.append(torch.rand(4, device=DEVICE, generator=generator))
        return torch.stack(results)

    eager = draw()
    with torch.hekla.graph(graph := torch.hekla.Graph()):
        replayed = draw()
    graph.replay()
    for row, seed in enumerate((2, 1)):
        fresh = torch.Generator(DEVICE).manual_seed(seed)
        for found in (eager, replayed):
            assert torch.equal(found[row], torch.rand(4, device=DEVICE, generator=fresh))


@pytest.mark.parametrize("function", [torch.bitwise_and, torch.atan2, torch.lt, torch.special.zeta])
def test_a_real_function_into_a_complex_result(function):
    def compute(x, y):
        return function(x, y, out=x.new_empty(0, dtype=torch.complex64))

    assert_matches_cpu(compute, *sample(2, 5, dtype=torch.int32, low=2))


def test_heaviside_refuses_a_complex_result():
    x = sample(3).to(DEVICE)
    with pytest.raises(RuntimeError, match="not yet implemented for complex"):
        torch.heaviside(x, x, out=x.new_empty(0, dtype=torch.complex64))


@pytest.mark.parametrize("product", [torch.dot, torch.vdot])
def test_forward_differentiation_of_a_dot_product_with_a_constant(product):
    def tangent(x, constant):
        return torch.func.jvp(lambda x: product(constant, x), (x,), (x,))

    assert_matches_cpu(tangent, *sample(2, 5))
