"""torch.compile's "reduce-overhead" mode."""

import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from support.comparison import DEVICE, LAYOUTS, laid_out, mirrored, sample
from support.compiled import fresh_compiler  # noqa: F401


def replayed(function, **options):
    return torch.compile(function, mode="reduce-overhead", fullgraph=True, **options)


@pytest.fixture
def replays(monkeypatch):
    graphs, replay = [], torch.hekla.Graph.replay
    monkeypatch.setattr(torch.hekla.Graph, "replay", lambda self: graphs.append(replay(self)))
    return graphs


@pytest.mark.parametrize("layout", [*LAYOUTS, "expanded"])
def test_results_follow_the_inputs_and_outlive_later_calls(layout, replays):
    def function(x):
        y = (x @ x.t()).softmax(1)
        return y, y[1:].t(), x[2], x.sum(0)

    compiled, inputs = replayed(function), [sample(4, 8) for _ in range(6)]
    inputs = [x[:1].expand(4, 8) if layout == "expanded" else laid_out(x, layout) for x in inputs]
    results = [compiled(mirrored(x, DEVICE)) for x in inputs]
    torch.testing.assert_close(results, list(map(function, inputs)), check_device=False)
    assert len(replays) == 5


def test_many_results_that_are_kept_do_not_change(replays):
    def function(x):
        return [x + number for number in range(12)]

    compiled, inputs = replayed(function), [sample(5) for _ in range(5)]
    results = [compiled(x.to(DEVICE)) for x in inputs]
    torch.testing.assert_close(results, list(map(function, inputs)), check_device=False)
    assert len(replays) == 1


DISTURBANCES = {
    "resize": lambda y: y.resize_(4000).fill_(-1),
    "out": lambda y: torch.ones(4000, device=DEVICE, out=y.resize_(0)),
    "free": lambda y: y.untyped_storage().resize_(0),
    "free and restore": lambda y: [y.untyped_storage().resize_(size) for size in (0, 32)],
    "set": lambda y: y.set_(torch.zeros(3, device=DEVICE)),
    "reshape": lambda y: y.unsqueeze_(0).t_(),
    "overwrite": lambda y: y.fill_(-1),
}


@pytest.mark.parametrize("count", [1, 12])
@pytest.mark.parametrize("name", DISTURBANCES)
def test_changing_results_leaves_later_calls_alone(name, count, replays):
    compiled = replayed(lambda x: [x + number + 1 for number in range(count)])
    for step in range(6):
        results = compiled(torch.full((8,), float(step), device=DEVICE))
        assert [each.tolist() for each in results] == [[step + n + 1] * 8 for n in range(count)]
        list(map(DISTURBANCES[name], results))
        del results
    assert replays


def test_a_result_that_is_kept_only_by_its_storage_does_not_change():
    compiled = replayed(lambda x: x + 1)
    inputs = [torch.full((4,), step, dtype=torch.uint8, device=DEVICE) for step in range(5)]
    storages = [compiled(x).untyped_storage() for x in inputs]
    assert [each.cpu().tolist() for each in storages] == [[step + 1] * 4 for step in range(5)]


@pytest.mark.parametrize("is_static", [False, True])
def test_an_input_that_the_graph_gives_other_memory_gets_it_on_each_call(is_static):
    def move(x, y):
        x.data = x + y
        return y * 2

    compiled, x = replayed(move), torch.zeros(6, device=DEVICE)
    if is_static:
        torch._dynamo.mark_static_address(x, guard=False)
    for step in range(1, 9):
        before = x[:] if step == 7 else None
        compiled(x, torch.ones(6, device=DEVICE))
        assert x.tolist() == [step] * 6
        assert before is None or before.tolist() == [step - 1] * 6


def test_an_input_whose_memory_the_graph_frees_is_freed_by_each_call():
    def consume(x):
        doubled = x * 2
        x.untyped_storage().resize_(0)
        return doubled

    compiled = replayed(consume)
    for step in range(4):
        x = torch.full((6,), step, device=DEVICE)
        assert (compiled(x).tolist(), x.untyped_storage().nbytes()) == ([2 * step] * 6, 0)


def test_a_parameter_whose_memory_is_freed_and_restored_is_followed(replays):
    model = nn.Linear(4, 4).to(DEVICE).requires_grad_(False)
    compiled, x, others = replayed(model), sample(2, 4).to(DEVICE), []
    for call in range(9):
        if call % 3 == 0:
            model.weight.untyped_storage().resize_(0)
            others.append(torch.zeros(16, device=DEVICE))
            model.weight.untyped_storage().resize_(64)
            model.weight.copy_(sample(4, 4))
        torch.testing.assert_close(compiled(x), model(x))
    assert replays


def test_an_input_that_is_changed_in_place_is_changed_by_each_call(replays):
    compiled = replayed(lambda x: x.mul_(2).sum())
    for start in range(4):
        x = torch.full((6,), float(start), device=DEVICE)
        assert (compiled(x).item(), x[0].item()) == (12 * start, 2 * start)
    assert len(replays) == 3


def test_each_size_gets_its_own_recording(replays):
    compiled = replayed(lambda x: x.cos() / x.size(0), dynamic=True)
    for size in (5, 9, 5, 9, 5, 7):
        x = sample(size)
        torch.testing.assert_close(compiled(x.to(DEVICE)).cpu(), x.cos() / size)
    assert len(replays) == 3


@pytest.mark.parametrize("calls_per_step", [1, 2])
def test_training_matches_the_cpu(calls_per_step, replays):
    layers = [nn.Conv2d(2, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten(), nn.Linear(32, 3)]
    theirs = nn.Sequential(*layers)
    ours = copy.deepcopy(theirs).to(DEVICE)
    batches = sample(6, calls_per_step, 4, 2, 4, 4)
    for model, data in ((replayed(ours), batches.to(DEVICE)), (theirs, batches)):
        optimiser = torch.optim.SGD(model.parameters(), 0.1)
        for group in data:
            optimiser.zero_grad()
            sum(model(batch).square().mean() for batch in group).backward()
            optimiser.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), check_device=False)
    assert len(replays) >= 6


def test_new_parameters_are_noticed():
    model = nn.Linear(4, 4).to(DEVICE).requires_grad_(False)
    compiled, x = replayed(model), sample(2, 4).to(DEVICE)
    for call in range(8):
        if call % 3 == 0:
            model.weight.data = sample(4, 4).to(DEVICE)
        torch.testing.assert_close(compiled(x), model(x))


def test_each_replay_draws_new_random_numbers(replays):
    compiled, x = replayed(lambda x: F.dropout(x, 0.5)), torch.ones(256, device=DEVICE)
    assert len({tuple(compiled(x).tolist()) for _ in range(5)}) == 5
    assert replays


def test_graphs_that_need_the_host_still_run():
    def function(x, scale):
        return (x * scale).cpu().to(x.device) + torch.repeat_interleave(x, 2).sum()

    compiled = replayed(function)
    for _ in range(4):
        x, scale = sample(5), sample()
        torch.testing.assert_close(compiled(x.to(DEVICE), scale).cpu(), function(x, scale))


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_a_compiled_function_can_be_captured_by_hand(mode):
    compiled = torch.compile(lambda x: (x + 1).softmax(0), mode=mode)
    x, graph = torch.zeros(7, device=DEVICE), torch.hekla.Graph()
    compiled(x)
    with torch.hekla.graph(graph):
        result = compiled(x)
    x.copy_(sample(7))
    graph.replay()
    torch.testing.assert_close(result.cpu(), x.cpu().softmax(0))
