"""Graphs: captured once, and replayed on new values."""

import copy
import gc
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

from support.comparison import DEVICE, sample


def captured(function, **options):
    graph = torch.hekla.Graph()
    with torch.hekla.graph(graph, **options):
        results = function()
    return graph, results


def test_a_replay_reads_changed_inputs_and_the_capture_runs_nothing():
    model = nn.Sequential(
        nn.Conv2d(3, 8, 3), nn.ReLU(inplace=True), nn.Flatten(), nn.Linear(128, 5)
    )
    ours, image = copy.deepcopy(model).to(DEVICE), torch.zeros(2, 3, 6, 6, device=DEVICE)
    calls = torch.zeros((), device=DEVICE)
    with torch.no_grad():
        graph, (result, _) = captured(lambda: (ours(image), calls.add_(1)))
        assert calls.item() == 0
        for _ in range(3):
            values = sample(*image.shape)
            image.copy_(values)
            graph.replay()
            torch.testing.assert_close(result.cpu(), model(values))
    assert calls.item() == 3


def test_long_graphs_replay_back_to_back_in_order_with_eager_work():
    value = torch.ones(5, dtype=torch.int64, device=DEVICE)

    def steps(value):
        for step in range(200):
            value.copy_((value * 3 + step) % 1009)

    graph, _ = captured(lambda: steps(value))
    expected = value.cpu()
    for _ in range(3):
        graph.replay()
        value.add_(7)
        steps(expected)
        expected.add_(7)
    assert torch.equal(value.cpu(), expected)


def test_a_whole_training_step_matches_eager():
    models = [nn.Sequential(nn.Linear(4, 8), nn.LayerNorm(8), nn.Linear(8, 1)).to(DEVICE)]
    models.append(copy.deepcopy(models[0]))
    optimizers = [torch.optim.Adam(each.parameters(), 0.1, capturable=True) for each in models]
    batch = sample(6, 4).to(DEVICE)

    def step(which):
        optimizers[which].zero_grad()
        models[which](batch).square().mean().backward()
        optimizers[which].step()

    step(0), step(1)
    graph, _ = captured(lambda: step(0))
    for _ in range(3):
        batch.copy_(sample(6, 4))
        graph.replay()
        step(1)
    torch.testing.assert_close(*(list(each.parameters()) for each in models), rtol=0, atol=0)


def test_each_replay_draws_the_numbers_that_eager_would():
    own, ones = torch.Generator(DEVICE), torch.ones(50, device=DEVICE)

    def draw():
        return [
            F.dropout(ones),
            torch.rand(9, device=DEVICE, generator=own),
            torch.poisson(ones * 30),
        ]

    graph, results = captured(draw)
    torch.manual_seed(3), own.manual_seed(4)
    expected = [draw() for _ in range(2)]
    torch.manual_seed(3), own.manual_seed(4)
    for each in expected:
        graph.replay()
        torch.testing.assert_close(results, each, rtol=0, atol=0)
    assert not torch.equal(expected[0][1], expected[1][1])


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
def test_attention_drops_other_weights_in_each_replay_and_its_gradient_agrees(dtype):
    query = torch.zeros(1, 1, 16, 16, dtype=dtype, device=DEVICE)
    value = torch.eye(16, dtype=dtype, device=DEVICE)[None, None].requires_grad_()

    def weights_and_gradient():
        weights = F.scaled_dot_product_attention(query, query, value, dropout_p=0.5)
        return weights, *torch.autograd.grad(weights, value, value.detach())

    weights_and_gradient()
    graph, (weights, gradient) = captured(weights_and_gradient)
    seen = []
    for _ in range(2):
        graph.replay()
        torch.testing.assert_close(gradient, weights.mT)
        seen.append(weights.cpu())
    assert not torch.equal(*seen) and 0.3 < seen[0].ne(0).float().mean() < 0.7


def test_a_graphs_memory_is_its_own_until_it_is_reset():
    source = torch.ones(1 << 19, device=DEVICE)
    gc.collect()
    torch.hekla.empty_cache()
    before = torch.hekla.memory_reserved()
    graph, total = captured(lambda: ((source + 1) * 2).sum())
    torch.hekla.empty_cache()
    others = [torch.full_like(source, 7) for _ in range(4)]
    graph.replay()
    assert total.item() == 4 << 19 and all(each.eq(7).all() for each in others)

    reserved = torch.hekla.memory_reserved()
    second, _ = captured(lambda: ((source + 1) * 2).sum(), pool=graph.pool())
    assert torch.hekla.memory_reserved() == reserved
    graph.reset(), second.reset()
    del others, total, _
    torch.hekla.empty_cache()
    assert torch.hekla.memory_reserved() == before


def test_freeing_an_input_does_not_endanger_the_device():
    inputs = [torch.ones(6 << 20, device=DEVICE)]
    graph, result = captured(lambda: inputs[0][:4] + 1)
    inputs.clear()
    torch.hekla.empty_cache()
    graph.replay()
    assert result.tolist() == [2] * 4


@pytest.mark.parametrize(
    ("action", "name"),
    [
        (lambda x: x.sum().item(), "_local_scalar_dense"),
        (torch.nonzero, "nonzero"),
        (lambda x: x.copy_(torch.ones(3)), "copy"),
        (lambda x: torch.hekla.synchronize(), "wait"),
        (lambda x: captured(x.neg), "capture"),
    ],
)
def test_a_wait_during_capture_raises_and_names_the_operator(action, name):
    values, graph = torch.ones(3, device=DEVICE), torch.hekla.Graph()
    with pytest.raises(RuntimeError, match=f"{name}.*being captured"), torch.hekla.graph(graph):
        action(values.add_(1))
    assert not torch.hekla.is_current_stream_capturing()
    assert (values * 2).tolist() == [2, 2, 2]
    with pytest.raises(RuntimeError, match="no capture"):
        graph.replay()


def test_a_bad_index_in_a_replay_raises():
    table, rows = torch.ones(3, 2, device=DEVICE), torch.tensor([5], device=DEVICE)
    graph, result = captured(lambda: table.index_select(0, rows))
    graph.replay()
    with pytest.raises(torch.AcceleratorError, match="replayed graph.*5"):
        result.cpu()


def dropped(values):
    return F.scaled_dot_product_attention(values, values, F.dropout(values * values), dropout_p=0.3)


@pytest.mark.parametrize("graphs", ["one", "one for each pass", "forward only"])
def test_a_checkpoint_recomputes_the_dropout_of_its_own_replay(graphs):
    leaf = sample(1, 2, 8, 16).to(DEVICE).requires_grad_()

    def forward():
        return checkpoint(dropped, leaf, use_reentrant=False)

    def backward(result):
        return torch.autograd.grad(result.sum(), leaf, retain_graph=True)[0]

    torch.manual_seed(1)
    expected = [backward(dropped(leaf)) for _ in range(3)], torch.hekla.get_rng_state()
    if graphs == "one":
        first, gradient = captured(lambda: backward(forward()))
    else:
        first, result = captured(forward)
    if graphs == "one for each pass":
        second, gradient = captured(lambda: backward(result))
    torch.manual_seed(1)
    gradients = []
    for _ in range(3):
        first.replay()
        if graphs == "one for each pass":
            second.replay()
        gradients.append(backward(result) if graphs == "forward only" else gradient.clone())
    torch.testing.assert_close((gradients, torch.hekla.get_rng_state()), expected, rtol=0, atol=0)


def test_a_seed_inside_a_graph_is_set_by_each_replay_and_not_by_the_capture():
    own = torch.Generator(DEVICE).manual_seed(1)

    def draw():
        first = torch.rand(4, device=DEVICE, generator=own)
        return first, torch.rand(4, device=DEVICE, generator=own.manual_seed(2))

    expected = [draw() for _ in range(2)]
    own.manual_seed(1)
    graph, results = captured(draw)
    for each in expected:
        graph.replay()
        torch.testing.assert_close(results, each, rtol=0, atol=0)


def test_another_threads_work_runs_at_once_and_in_no_replay():
    ours, theirs = torch.zeros(2, device=DEVICE), torch.zeros(2, device=DEVICE, requires_grad=True)

    def train():
        assert not torch.hekla.is_current_stream_capturing()
        (theirs * 2).sum().backward()
        return theirs.grad.tolist(), torch.rand(3, device=DEVICE).tolist()

    with ThreadPoolExecutor(1) as pool:
        graph, (_, seen) = captured(lambda: (ours.add_(1), pool.submit(train).result()))
    assert seen[0] == [2, 2] and seen[1] != torch.rand(3, device=DEVICE).tolist()
    graph.replay(), graph.replay()
    assert ours.tolist() == [2, 2] and theirs.grad.tolist() == [2, 2]


@pytest.mark.parametrize("size", [4, 1 << 19])
def test_new_graphs_reuse_the_memory_of_dead_ones(size):
    source, kept, reserved = torch.ones(size, device=DEVICE), [], []
    for _ in range(40):
        graph, total = captured(lambda: (source + 1).sum())
        graph.replay()
        kept.append(total)
        reserved.append(torch.hekla.memory_reserved())
    assert reserved[-1] <= reserved[2] + (2 << 20)
    assert torch.stack(kept).eq(2 * size).all()
