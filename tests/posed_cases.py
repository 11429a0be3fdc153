"""What programs written for CUDA or MPS expect. test_launcher.py runs this under `hekla run`."""

import copy
import io
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import pytest
import torch
import torch.distributed as dist
from torch import nn

from ranks import LOOPBACK

FIRST, SECOND = torch.device("hekla", 0), torch.device("hekla", 1)

either_name = pytest.mark.parametrize("name", ["cuda", "mps"])
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


@either_name
def test_devices_by_name_and_index(name):
    assert torch.device(name) == torch.device(type=name) == torch.device("hekla")
    assert torch.device(f"{name}:1") == torch.device(name, 1) == torch.device(1) == SECOND
    x = torch.ones(2)
    on_first = [
        x.to(name),
        x.to(device=name, dtype=torch.float16),
        x.cuda(),
        x.new_empty(2, device=name),
        torch.tensor([1], device=name),
        torch.as_tensor(x, device=name),
        torch.empty(2, device=name),
        torch.empty_like(x, device=name),
        torch.UntypedStorage(4, device=name),
        nn.Linear(1, 1).to(name).weight,
        nn.Linear(1, 1).cuda().weight,
        nn.LazyLinear(1).to(name).weight,
    ]
    assert {each.device for each in on_first} == {FIRST}
    assert not on_first[0].is_cuda and not on_first[0].is_mps
    assert {x.cuda(1).device, x.to(1).device, x.cuda(f"{name}:1").device} == {SECOND}
    assert torch.Generator(name).device.type == torch.Generator(device=name).device.type == "hekla"
    assert torch.get_device_module(name) is torch.hekla


@either_name
def test_default_devices(name):
    with torch.device(name):
        assert torch.empty(1).device == torch.tensor(1).device == FIRST
    torch.set_default_device(name)
    try:
        assert torch.empty(1).device == FIRST
    finally:
        torch.set_default_device(None)


def test_device_is_still_a_type():
    device = torch.device("cuda:1")
    assert type(device) is torch.device
    assert isinstance(device, torch.device | None)
    assert pickle.loads(pickle.dumps(device)) == copy.deepcopy(device) == device
    assert pickle.loads(pickle.dumps(torch.zeros)) is torch.zeros
    with pytest.raises(RuntimeError, match="tpu"):
        torch.device("tpu")


@pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="this PyTorch has no TorchScript")
def test_torchscript_still_knows_devices_and_factories():
    def make(x: torch.Tensor, device: torch.device) -> torch.Tensor:
        return torch.empty_like(x, device=torch.device("cpu")).to(device)

    assert torch.jit.script(make)(torch.ones(1), torch.device("cuda")).device == FIRST


def test_legacy_tensor_types():
    x = torch.cuda.FloatTensor([1, 2])
    assert x.device == FIRST and isinstance(x, torch.cuda.FloatTensor)
    assert isinstance(torch.ones(1).type("torch.cuda.HalfTensor"), torch.cuda.HalfTensor)


@pytest.mark.parametrize("tag", ["cuda:1", "mps", "mps:0"])
def test_checkpoints_saved_from_cuda_or_mps(tag, monkeypatch):
    file = io.BytesIO()
    with monkeypatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda _: tag)
        torch.save(torch.arange(3), file)

    def load(**options):
        return torch.load(io.BytesIO(file.getvalue()), **options)

    assert load().device == torch.device(tag if ":" in tag else "hekla:0")
    assert load().tolist() == [0, 1, 2]
    assert load(map_location="cpu").is_cpu
    for place in ("cuda", torch.device("mps"), {tag: "cuda:0"}, lambda data, _: data.cuda()):
        assert load(map_location=place).device == FIRST


def test_cuda_describes_hekla():
    assert torch.cuda.is_available() and torch.cuda.device_count() == 2
    properties = torch.cuda.get_device_properties(torch.device("cuda"))
    assert properties.name == torch.cuda.get_device_name("cuda:0") == torch.hekla.get_device_name()
    assert properties.total_memory == torch.cuda.mem_get_info()[1]
    assert (properties.major, properties.minor) == torch.cuda.get_device_capability()
    assert torch.cuda.is_bf16_supported() and not torch.cuda.is_current_stream_capturing()
    torch.cuda.set_device(1)
    assert torch.cuda.current_device() == 1 and torch.ones(1).cuda().device == SECOND
    with torch.cuda.device(0):
        torch.cuda.synchronize()
    torch.cuda.set_device("cuda:0")
    torch.cuda.ipc_collect()


def test_cuda_graphs_replay():
    total, graph = torch.zeros(2).cuda(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.Stream()):
        assert torch.cuda.is_current_stream_capturing()
        total += 2
    graph.replay()
    graph.replay()
    assert total.tolist() == [4, 4]


def test_graphed_callables_train():
    layer = nn.Linear(3, 2)
    graphed = torch.cuda.make_graphed_callables(
        copy.deepcopy(layer).cuda(), (torch.ones(4, 3).cuda(),)
    )
    x = torch.randn(4, 3)
    layer(x).square().sum().backward()
    graphed(x.cuda()).square().sum().backward()
    torch.testing.assert_close(graphed.weight.grad.cpu(), layer.weight.grad)


def test_memory_figures():
    block = torch.empty(2**20, device="cuda")
    stats = torch.cuda.memory_stats("cuda")
    assert torch.cuda.memory_allocated() == stats["active_bytes.all.current"] >= block.nbytes
    assert torch.cuda.memory_reserved() == stats["reserved_bytes.all.current"]
    assert torch.mps.current_allocated_memory() == torch.cuda.memory_allocated()
    del block
    torch.mps.empty_cache()
    assert torch.mps.driver_allocated_memory() < stats["reserved_bytes.all.current"]


@either_name
def test_seeds_and_events(name):
    module = getattr(torch, name)
    module.manual_seed(11)
    state = module.get_rng_state()
    module.seed()
    module.set_rng_state(state)
    assert torch.hekla.initial_seed() == 11
    start, end = module.Event(enable_timing=True), module.Event(enable_timing=True)
    start.record()
    with torch.cuda.stream(torch.cuda.Stream()):
        end.record()
    module.synchronize()
    assert isinstance(end, module.Event) and start.elapsed_time(end) >= 0


def test_mps_is_reported():
    assert torch.backends.mps.is_available() and torch.backends.mps.is_built()
    assert torch.mps.is_available() and torch.mps.recommended_max_memory() > 0


@pytest.mark.parametrize(
    "autocast",
    [lambda: torch.autocast("cuda"), lambda: torch.autocast("mps"), torch.cuda.amp.autocast],
)
def test_autocast_really_casts(autocast):
    x = torch.ones(2, 2).cuda()
    with autocast():
        assert torch.is_autocast_enabled() and torch.is_autocast_enabled("cuda")
        assert (x @ x).dtype == torch.float16
    assert (x @ x).dtype == torch.float32


@pytest.mark.parametrize("make_scaler", [torch.cuda.amp.GradScaler, torch.amp.GradScaler])
def test_grad_scaler_skips_a_step_that_overflows(make_scaler):
    weight = nn.Parameter(torch.ones(1).cuda())
    scaler, optimizer = make_scaler(init_scale=4.0), torch.optim.SGD([weight], 0.5)
    for factor in (1.0, float("inf")):
        optimizer.zero_grad()
        scaler.scale(weight * factor).backward()
        scaler.step(optimizer)
        scaler.update()
    assert (weight.item(), scaler.get_scale()) == (0.5, 2.0)


class Witness(nn.Module):
    """Notes where it runs and on how many rows."""

    def __init__(self, sparse=False):
        super().__init__()
        self.table, self.linear = nn.Embedding(5, 3, sparse=sparse), nn.Linear(3, 2)
        self.register_buffer("shift", torch.arange(2))
        self.calls = []

    def forward(self, x, rows):
        self.calls.append((x.device.index, len(x), torch.is_autocast_enabled("cuda")))
        return {"y": self.linear(x + self.table(rows)) + self.shift}


@pytest.mark.parametrize("source", ["cpu", "cuda"])
@pytest.mark.parametrize(("count", "shares"), [(5, [3, 2]), (1, [1])])
def test_data_parallel_splits_the_batch_and_sums_the_gradients(source, count, shares):
    # PyTorch cannot pass a sparse gradient back from a lone replica.
    model, x, rows = Witness(sparse=count > 1), torch.randn(count, 3), torch.randint(5, (count,))
    parallel = nn.DataParallel(copy.deepcopy(model).cuda())

    def outcome(module, device):
        given = x.detach().to(device).requires_grad_()
        y = module(given, rows=rows.to(device))["y"]
        y.square().sum().backward()
        return [y, given.grad, *(each.grad.to_dense() for each in module.parameters())]

    results = outcome(parallel, source)
    assert results[0].device == FIRST
    assert sorted(parallel.module.calls) == [(i, share, False) for i, share in enumerate(shares)]
    torch.testing.assert_close(results, outcome(model, "cpu"), check_device=False)


def test_data_parallel_keeps_autocast_and_its_choice_of_devices():
    model, x, rows = Witness(), torch.randn(4, 3), torch.randint(5, (4,))
    expected = model(x, rows)["y"]
    model.calls.clear()
    parallel = nn.DataParallel(model.to("cuda:1"), device_ids=[1, 0], output_device=0)
    with torch.no_grad(), torch.autocast("cuda"):
        y = parallel(x, rows)["y"]
    assert (y.device, y.dtype) == (FIRST, torch.float16)
    assert sorted(model.calls) == [(0, 2, True), (1, 2, True)]
    torch.testing.assert_close(y.cpu().float(), expected, rtol=0, atol=1e-2)


def test_cudas_copies_between_devices():
    from torch.cuda import comm

    x = torch.arange(10.0).view(2, 5)
    copies, parts = comm.broadcast(x.cuda(), [0, 1]), comm.scatter(x, [1, 0], [1, 4], dim=1)
    assert [each.device for each in (*copies, *parts)] == [FIRST, SECOND, SECOND, FIRST]
    assert torch.equal(comm.gather(parts, 1, "cpu"), x)
    assert torch.equal(comm.reduce_add(copies, 1).cpu(), 2 * x)
    comm.scatter(-x, dim=1, out=parts)
    comm.broadcast(comm.gather(parts, 1, out=torch.empty(2, 5, device="cuda:1")), out=copies)
    assert all(torch.equal(each.cpu(), -x) for each in copies)
    with pytest.raises(RuntimeError, match="shape"):
        comm.broadcast(x[0].cuda(), out=copies)


@pytest.mark.parametrize(
    ("asked", "name"),
    [
        ("nccl", "hekla"),
        ("NCCL", "hekla"),
        ("cpu:gloo,cuda:nccl", "cpu:gloo,hekla:hekla"),
        ("cuda:gloo", "hekla:hekla"),
        ("gloo", "gloo"),
        (None, "undefined"),
    ],
)
def test_cudas_back_ends_take_heklas_tensors(asked, name, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", LOOPBACK)
    assert dist.is_nccl_available() and dist.is_backend_available("nccl")
    dist.init_process_group(asked, store=dist.HashStore(), rank=0, world_size=1)
    try:
        assert dist.get_backend() == name
        assert dist.init_device_mesh("cuda", (1,)).device_type == "hekla"
        for group, device in [(None, "cuda"), (None, "cpu"), (dist.new_group(), "cuda:1")]:
            result = torch.zeros(2, device=device)
            dist.all_gather_into_tensor(result, torch.ones(2, device=device), group)
            assert result.tolist() == [1, 1]
        if asked == "gloo":
            dist.monitored_barrier()
        with pytest.raises(RuntimeError, match="split"):
            dist.split_group(split_ranks=[[0]])
    finally:
        dist.destroy_process_group()


def test_dynamo_traces_a_program_that_names_cuda():
    def double(x):
        return x.to("cuda") + x.to(torch.device("mps"))

    assert torch.compile(double, backend="eager")(torch.ones(2)).tolist() == [2, 2]


def device_in_child():
    return str(torch.ones(1).cuda().device), torch.backends.mps.is_available()


def test_a_spawned_child_poses_too():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(device_in_child).result() == ("hekla:0", True)
