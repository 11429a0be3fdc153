"""What programs written for CUDA or MPS expect. test_launcher.py runs this under `hekla run`."""

import copy
import importlib
import inspect
import io
import multiprocessing
import pickle
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
from torch import nn

from support.ranks import LOOPBACK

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
    assert {x.cuda(1).device, x.to(1).device, x.cuda(f"{name}:1").device} == {SECOND}
    assert torch.Generator(name).device.type == torch.Generator(device=name).device.type == name
    assert torch.get_device_module(name) is getattr(torch, name)


def self_description(x, device):
    """Every way in which a program learns what the device is."""
    made = x + 1
    return {
        "types": (x.device.type, made.device.type, device.type, torch.device(0).type),
        "flags": (x.is_cuda, made.is_cuda, x.is_mps, made.is_mps, x.is_hekla, made.is_hekla),
        "texts": (str(made.device), f"{device}", "{}".format(x.device), repr(device)),  # noqa: UP032
        "legacy": (x.type(), made.half().type()),
        "comparisons": (device.type == "cuda", device.type != "mps", device.type in ("cpu", "mps")),
        "host": (x.cpu().device.type, x.cpu().is_cuda, x.cpu().is_mps, x.cpu().type()),
        "module": torch.get_device_module(device).__name__,
    }


def test_the_device_calls_itself_cuda():
    x = torch.ones(2, device="cuda")
    assert self_description(x, SECOND) == {
        "types": ("cuda",) * 4,
        "flags": (True, True, False, False, True, True),
        "texts": ("cuda:0", "cuda:1", "cuda:0", "device(type='cuda', index=1)"),
        "legacy": ("torch.cuda.FloatTensor", "torch.cuda.HalfTensor"),
        "comparisons": (True, True, False),
        "host": ("cpu", False, False, "torch.FloatTensor"),
        "module": "torch.cuda",
    }
    assert x.untyped_storage().is_cuda and nn.utils.rnn.pack_sequence([x]).is_cuda
    assert torch.typename(x) == x.type() and torch.accelerator.current_accelerator().type == "cuda"


def test_pytorch_still_sees_hekla():
    x = torch.ones(2, device="cuda")
    assert "device='hekla:0'" in repr(x)
    assert torch.serialization.location_tag(x.untyped_storage()) == "hekla:0"


def test_only_the_module_that_asks_for_mps_finds_it():
    library = {"__name__": "library"}
    exec("def look(x): return x.device.type, x.is_mps", library)
    x = torch.ones(2, device="mps")
    assert (x.device.type, x.is_mps, str(x.device)) == ("mps", True, "mps:0")
    assert x.type() == "torch.mps.FloatTensor"
    assert library["look"](x) == ("cuda", False)
    assert x.device.type == library["look"](x)[0]
    assert type(pickle.loads(pickle.dumps(x.device.type))) is str
    nn.Linear(1, 1).to("cuda")
    assert x.device.type != "mps" and not x.is_mps


def test_compiled_code_sees_what_eager_code_sees():
    def describe(x, device):
        return x * 2, self_description(x, device)

    compiled = torch.compile(describe, backend="aot_eager", fullgraph=True)
    for name in ("cuda", "mps", "cuda"):
        x = torch.ones(2, device=name)
        assert compiled(x, SECOND)[1] == self_description(x, SECOND)


def test_the_launcher_breaks_no_graph():
    class InFloat32(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type="cuda", cast_inputs=torch.float32)
        def forward(_, x):
            return x @ x

    def step(x):
        cuda, kind = torch.cuda, x.device.type
        with torch.autocast(kind, enabled=x.is_cuda), cuda.device(x.device):
            states = [torch.is_autocast_enabled(), torch.is_autocast_enabled(kind)]
            states += [
                torch.get_autocast_dtype(kind),
                (x @ x).dtype,
                InFloat32.apply(x.half()).dtype,
            ]
        facts = [cuda.is_available(), cuda.device_count(), cuda.current_device()]
        facts += [cuda.get_device_capability(), cuda.get_device_properties(x.device).major]
        facts += [cuda.is_bf16_supported(), torch.version.cuda, torch.backends.cuda.is_built()]
        facts += [cuda.is_current_stream_capturing()]
        facts += [torch.backends.mps.is_available(), torch.backends.cudnn.version()]
        cuda.current_stream().wait_stream(side)
        made = torch.ones(2, device=kind) + x.cpu().cuda() + x.new_ones(2, device="cuda:0")
        made = made + torch.Tensor.to(x, "cuda") + x.cpu().to(torch.device(kind))
        return states, facts, made.type(torch.cuda.HalfTensor)

    x, side = torch.ones(2, 2, device="cuda"), torch.cuda.Stream()
    compiled = torch.compile(step, backend="aot_eager", fullgraph=True)
    compiled(x)
    with torch._dynamo.config.patch(error_on_recompile=True):
        *answers, made = compiled(x)
    assert answers == list(step(x)[:2])
    torch.testing.assert_close(made, step(x)[2])


def test_compiling_under_a_default_device_breaks_no_graph():
    def step(x):
        return x.to("cuda").to(torch.float16) + torch.ones(2) + torch.zeros_like(x).cuda()

    x = torch.ones(2)
    with torch.device("cuda"):
        assert torch.compile(step, backend="aot_eager", fullgraph=True)(x).tolist() == [2, 2]


def test_a_subclass_of_tensors_compiles():
    class Marked(torch.Tensor):
        pass

    x = torch.ones(2, device="cuda").as_subclass(Marked)
    look = torch.compile(lambda x: (x + 1, x.is_cuda, x.is_mps), backend="eager", fullgraph=True)
    assert look(x)[1:] == (x.is_cuda, x.is_mps) == (True, False)


def test_code_around_a_graph_break_sees_the_pose():
    @torch.compiler.disable(recursive=False)
    def look(x):
        return x.is_cuda, x.device.type, str(x.to("cuda").device), x.type()

    x = torch.ones(2, device="cuda")
    assert torch.compile(lambda x: look(x + 1), backend="eager")(x) == look(x)


def test_torch_function_is_handed_the_functions_that_the_program_knows():
    seen = []

    class Spy(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            seen.append(function)
            return function(*args, **kwargs or {})

    with Spy():
        torch.zeros_like(torch.fft.fftfreq(2)).to("cuda")
    assert seen == [torch.fft.fftfreq, torch.zeros_like, torch.Tensor.to]


@either_name
def test_a_custom_operator_in_python_runs(name):
    @torch.library.custom_op(f"posed::{name}_twice", mutates_args=(), device_types=name)
    def twice(x: torch.Tensor) -> torch.Tensor:
        assert x.is_cuda
        return x * 2

    twice.register_fake(torch.empty_like)
    twice.register_autograd(lambda _, gradient: gradient * 2)
    x = torch.ones(2, device=name, requires_grad=True)
    torch.compile(lambda x: twice(x), backend="aot_eager", fullgraph=True)(x).sum().backward()
    assert twice(x).tolist() == x.grad.tolist() == [2, 2]
    twice.register_autocast("cuda", torch.float16)
    with torch.autocast("cuda"):
        assert twice(x).dtype == torch.float16


def test_a_kernel_for_all_devices_comes_before_one_for_cuda():
    library = torch.library.Library("posed", "FRAGMENT")
    library.define("either(Tensor x) -> Tensor")
    library.impl("either", lambda x: x + 1, "CUDA")
    x = torch.zeros(1, device="cuda")
    assert torch.ops.posed.either(x).item() == 1
    library.impl("either", lambda x: x + 2, "CompositeExplicitAutograd")
    assert torch.ops.posed.either(x).item() == 2


def test_a_compiled_operator_for_cuda_says_why_it_cannot_run():
    library = torch.library.Library("posed", "FRAGMENT")
    library.define("compiled(Tensor x) -> Tensor")
    library.m.impl("compiled", "CUDA", torch.clone, False)  # past Python, as an extension does
    with pytest.raises(NotImplementedError, match="only for CUDA.*cannot run a compiled one"):
        torch.ops.posed.compiled(torch.zeros(1, device="cuda"))


def test_a_kernel_in_python_may_not_hand_addresses_to_compiled_code():
    @torch.library.custom_op("posed::front", mutates_args=(), device_types="cuda")
    def front(x: torch.Tensor) -> int:
        return x.data_ptr()

    with pytest.raises(NotImplementedError, match="posed::front takes a tensor's address"):
        front(torch.zeros(1, device="cuda"))


def test_no_extension_is_compiled_for_cuda():
    from torch.utils import cpp_extension

    assert cpp_extension.CUDA_HOME is None
    with pytest.raises(NotImplementedError, match="Hekla lacks the CUDA"):
        cpp_extension.CUDAExtension("kernels", ["kernels.cu"])


def test_jpeg_goes_to_and_from_the_device():
    from torchvision.io import decode_jpeg, encode_jpeg

    picture = (torch.arange(3 * 16 * 16) % 251).to(torch.uint8).view(3, 16, 16)
    file = encode_jpeg(picture.cuda())
    decoded = decode_jpeg(file.cpu(), device="cuda")
    assert file.is_hekla and decoded.is_hekla
    assert torch.equal(decoded.cpu(), decode_jpeg(encode_jpeg(picture)))


def test_safetensors_takes_the_name_that_a_tensor_gives(tmp_path):
    from safetensors.torch import load_file, save_file

    x = torch.arange(3.0, device="cuda")
    save_file({"x": x}, tmp_path / "x")
    assert torch.equal(load_file(tmp_path / "x", device=str(x.device))["x"], x)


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


@either_name
def test_the_default_tensor_type_by_the_name_that_a_tensor_gives(name):
    torch.set_default_tensor_type(torch.ones(1, device=name).type())
    try:
        assert torch.ones(1).device == FIRST
    finally:
        torch.set_default_tensor_type("torch.FloatTensor")
    assert torch.ones(1).is_cpu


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


def test_a_programs_own_checkpoint_has_the_tags_that_it_expects():
    file, tags = io.BytesIO(), []
    torch.save(torch.arange(3, device="cuda"), file)
    assert torch.load(io.BytesIO(file.getvalue()), {"cuda:0": "cuda:1"}).device == SECOND
    assert torch.load(io.BytesIO(file.getvalue()), lambda _, tag: tags.append(tag)).device == FIRST
    assert tags == ["cuda:0"]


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


def test_cuda_has_a_version_and_cudnn():
    assert int((torch.version.cuda or torch.version.hip).split(".")[0]) > 0
    assert torch.backends.cuda.is_built() and torch.backends.cudnn.is_available()
    assert torch.backends.cudnn.version() >= 8000
    assert "sm_80" in torch.cuda.get_gencode_flags()


def test_properties_have_every_field_of_cudas():
    stubs = Path(torch.__file__).with_name("_C").joinpath("__init__.pyi").read_text("utf-8")
    fields = re.search(r"class _CudaDeviceProperties:\n((?: .*\n)+)", stubs)[1]
    first, second = map(torch.cuda.get_device_properties, (0, 1))
    assert set(re.findall(r"^    (\w+):", fields, re.MULTILINE)) <= set(vars(first))
    assert first.uuid != second.uuid
    with pytest.raises(AttributeError, match="Hekla lacks"):
        first.unheard_of  # noqa: B018


def sample_arguments():
    """A value for each parameter without a default, by its name."""
    state, stream = torch.cuda.get_rng_state(), torch.cuda.current_stream()
    return {
        "device": 0,
        "peer_device": 1,
        "obj": torch.ones(1).cuda(),
        "stream": stream,
        "seed": 1,
        "new_state": state,
        "new_states": [state],
        "fraction": 1.0,
        "major": 13,
        "minor": 0,
        "msg": "mark",
        "graph": torch.cuda.CUDAGraph(),
        "pool": torch.cuda.MemPool(),
        "callables": nn.Linear(1, 1).cuda(),
        "sample_args": (torch.ones(1).cuda(),),
    }


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "path",
    [
        "cuda",
        "cuda.memory",
        "cuda.random",
        "cuda.graphs",
        "cuda.streams",
        "cuda.nvtx",
        "cuda.profiler",
        "cuda.nccl",
        "cuda.tunable",
        "cuda.gds",
        "mps",
        "mps.profiler",
        "backends.mps",
    ],
)
def test_each_public_name_works_or_says_that_hekla_lacks_it(path):
    module = importlib.import_module(f"torch.{path}")
    samples = sample_arguments()
    for name in getattr(module, "__all__", ["Event", "ExternalStream", "Stream"]):
        value = getattr(module, name)
        if not callable(value) or (inspect.isclass(value) and issubclass(value, Exception)):
            continue
        arguments = [
            samples.get(each.name)
            for each in inspect.signature(value).parameters.values()
            if each.default is each.empty and each.kind is each.POSITIONAL_OR_KEYWORD
        ]
        try:
            result = value(*arguments)
            if hasattr(result, "__enter__"):
                with result:
                    torch.ones(1, device="cuda")
        except NotImplementedError as error:
            assert "Hekla lacks" in str(error), name
        else:
            if name.endswith(("Tensor", "Storage")):
                assert result.device == FIRST, name


def test_the_private_names_that_libraries_import():
    from torch._C import _cuda_getCurrentRawStream
    from torch.cuda._utils import _get_device_index

    assert torch._C._cuda_getDeviceCount() == 2 and _get_device_index("cuda:1") == 1
    assert torch.cuda._exchange_device(1) == 0 and torch._C._cuda_exchangeDevice(0) == 1
    assert torch.ones(1).cuda().is_cuda and torch.cuda._initialized
    with pytest.raises(NotImplementedError, match="Hekla lacks raw streams"):
        _cuda_getCurrentRawStream(0)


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


def test_pytorchs_tools_read_the_memory_history(tmp_path):
    torch.cuda.memory._record_memory_history(max_entries=100)
    kept = torch.ones(1000, device="cuda")
    torch.cuda.memory._dump_snapshot(tmp_path / "snapshot")
    torch.cuda.memory._record_memory_history(enabled=None)
    snapshot = pickle.loads((tmp_path / "snapshot").read_bytes())
    assert any(each["addr"] == kept.data_ptr() for each in snapshot["device_traces"][0])
    assert "total_allocated" in torch.cuda._memory_viz.segsum(snapshot)
    assert "3.9KiB" in torch.cuda._memory_viz.trace(snapshot)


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
    if module is torch.cuda:
        module.synchronize()
    assert isinstance(end, module.Event) and start.elapsed_time(end) >= 0


def test_autograds_profiler_times_the_device():
    x = torch.ones(9, device="cuda")
    with torch.autograd.profiler.profile(use_device="cuda") as profiler:
        x.sin()
    (event,) = (each for each in profiler.key_averages() if each.key == "aten::sin")
    assert event.device_time_total > 0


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
        ("nccl", "nccl"),
        ("NCCL", "nccl"),
        ("cpu:gloo,cuda:nccl", "cpu:gloo,cuda:nccl"),
        ("cuda:gloo", "cuda:nccl"),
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
        assert dist.init_device_mesh("cuda", (1,)).device_type == "cuda"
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


def device_in_child():
    return str(torch.ones(1).cuda().device), torch.backends.mps.is_available()


def test_a_spawned_child_poses_too():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(device_in_child).result() == ("cuda:0", True)
