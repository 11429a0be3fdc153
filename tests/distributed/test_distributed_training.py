"""Several ranks end with the weights of one CPU process that trains on the whole batch."""

import copy
import os
import subprocess
import sys
from unittest import mock

import pytest
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks, powerSGD_hook
from torch.distributed.fsdp import CPUOffloadPolicy, MixedPrecisionPolicy
from torch.nn.parallel import DistributedDataParallel

from programs import torchrun_program
from programs.torchrun_program import batches, make_model, sharded, train, weights_of
from support.comparison import DEVICE, HEKLA_COMMAND
from support.ranks import LOOPBACK, SIZE, Ranks, on_every_rank, wait_until


def assert_trains_as_one_process(model, rank, size=SIZE, **tolerances):
    expected = weights_of(train(make_model(), "cpu"))
    torch.testing.assert_close(weights_of(train(model, DEVICE, rank, size)), expected, **tolerances)


def gradients_of(model):
    return [each.grad.cpu().to_dense() for each in model.parameters()]


@pytest.mark.parametrize(
    ("torchrun", "kind", "backend"),
    [
        ([*HEKLA_COMMAND, "run", "torchrun"], "cuda", "nccl"),
        pytest.param(
            [sys.executable, "-m", "torch.distributed.run"], DEVICE, DEVICE, marks=pytest.mark.slow
        ),
    ],
    ids=["launcher", "imported"],
)
def test_two_ranks_under_torchrun(torchrun, kind, backend, tmp_path):
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    program = [torchrun_program.__file__, kind, backend, tmp_path / "rank"]
    result = subprocess.run(
        [*torchrun, *loopback, f"--log-dir={tmp_path}", "--nproc-per-node=2", *program],
        env={**os.environ, "GLOO_SOCKET_IFNAME": LOOPBACK, "HEKLA_VISIBLE_DEVICES": "0,0"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    expected = weights_of(train(make_model(), "cpu"))
    for rank in range(2):
        saved = torch.load(tmp_path / f"rank{rank}")
        assert saved.pop("where") == (f"{kind}:{rank}", backend)
        torch.testing.assert_close(saved, {"ddp": expected, "fsdp": expected})


@pytest.mark.parametrize(
    "options",
    [
        {"bucket_cap_mb": 1e-4, "gradient_as_bucket_view": True},
        {"find_unused_parameters": True},
        {"static_graph": True},
    ],
    ids=lambda options: "-".join(options),
)
@on_every_rank
def test_ddp_starts_from_rank_0s_weights(rank, options):
    model = make_model()
    model[0].bias.data += rank
    assert_trains_as_one_process(DistributedDataParallel(model.to(DEVICE), **options), rank)


WITHOUT_CUDA = pytest.mark.skipif(torch.cuda.is_available(), reason="the hook would call CUDA")


@pytest.mark.parametrize(
    "hook", ["allreduce", "fp16", "bf16", pytest.param("powerSGD", marks=WITHOUT_CUDA)]
)
@on_every_rank
def test_ddps_communication_hooks(rank, hook):
    def build(device, group=None):
        model = DistributedDataParallel(
            make_model().to(device), process_group=group, bucket_cap_mb=1e-4
        )
        if hook == "powerSGD":
            state = powerSGD_hook.PowerSGDState(
                group, start_powerSGD_iter=2, min_compression_rate=1
            )
            model.register_comm_hook(state, powerSGD_hook.powerSGD_hook)
        elif hook == "bf16":
            model.register_comm_hook(
                group, lambda state, bucket: default_hooks.bf16_compress_hook(state, bucket)
            )
        else:
            name = "allreduce_hook" if hook == "allreduce" else "fp16_compress_hook"
            model.register_comm_hook(group, getattr(default_hooks, name))
        return model

    if hook == "powerSGD":  # It approximates, so the CPU must use it too.
        results = [weights_of(train(build(each), each, rank, SIZE)) for each in (DEVICE, "cpu")]
        torch.testing.assert_close(*results)
    else:
        rounding = {"fp16": 1e-3, "bf16": 1e-2}.get(hook)
        tolerances = {"rtol": 0, "atol": rounding} if rounding else {}
        assert_trains_as_one_process(build(DEVICE), rank, **tolerances)


@on_every_rank
def test_ddp_accumulates_under_no_sync(rank):
    reference, model = make_model(), DistributedDataParallel(make_model().to(DEVICE))
    *first, last = batches(DEVICE, rank, SIZE)
    with model.no_sync():
        for inputs, targets in first:
            nn.functional.mse_loss(model(inputs), targets).backward()
    nn.functional.mse_loss(model(last[0]), last[1]).backward()
    for inputs, targets in batches("cpu"):
        nn.functional.mse_loss(reference(inputs), targets).backward()
    torch.testing.assert_close(gradients_of(model), gradients_of(reference))


@on_every_rank
def test_ddp_reduces_while_backward_goes_on(rank):
    store, futures = dist.group.WORLD.get_group_store(), []

    def reduce(_, bucket):
        futures.append(default_hooks.allreduce_hook(None, bucket))
        return futures[-1]

    def at_the_first_layer(_):
        # Rank 0 gets here before the others begin, so starting a reduction did not hold it up.
        if rank == 0:
            assert futures and not futures[0].done()
            store.set("rank 0 is at the first layer", "")
        wait_until(futures[0].done)
        futures.append("finished within backward")

    def watch(_module, _inputs, output):
        output.register_hook(at_the_first_layer)

    model = DistributedDataParallel(make_model().to(DEVICE), bucket_cap_mb=1e-4)
    model.register_comm_hook(None, reduce)
    train(model, DEVICE, rank, SIZE)  # DDP settles its buckets.
    futures.clear()
    model.module[0].register_forward_hook(watch)
    loss = model(torch.ones(4, 8, device=DEVICE)).sum()
    if rank != 0:
        store.wait(["rank 0 is at the first layer"])
    loss.backward()
    assert "finished within backward" in futures[1:-1]


@on_every_rank
def test_sync_batch_norm_uses_the_whole_batch(rank):
    reference = nn.Sequential(nn.Conv2d(2, 4, 1, bias=False), nn.BatchNorm2d(4))
    model = nn.SyncBatchNorm.convert_sync_batchnorm(copy.deepcopy(reference))
    model = DistributedDataParallel(model.to(DEVICE))
    inputs, weights, shares = torch.randn(6, 2, 3, 3), torch.randn(6, 4, 3, 3), [3, 1, 2]
    expected = reference(inputs)
    (expected * weights).mean().backward()
    result = model(inputs.split(shares)[rank].to(DEVICE))
    ((result * weights.split(shares)[rank].to(DEVICE)).sum() * SIZE / weights.numel()).backward()
    torch.testing.assert_close(
        [result, *gradients_of(model), *model.buffers()],
        [expected.split(shares)[rank], *gradients_of(reference), *reference.buffers()],
        check_device=False,
    )


@on_every_rank
def test_ddp_sums_sparse_gradients(rank):
    reference, rows = nn.Embedding(9, 2, sparse=True), torch.randint(9, (SIZE, 4))
    model = DistributedDataParallel(copy.deepcopy(reference).to(DEVICE))
    reference(rows).square().mean().backward()
    model(rows[rank].to(DEVICE)).square().mean().backward()
    torch.testing.assert_close(gradients_of(model), gradients_of(reference))


@pytest.mark.parametrize("policy", ["none", "offload", "bfloat16"])
@on_every_rank
def test_fsdp_with_shards_of_unequal_size(rank, policy):
    options, tolerances = {}, {}
    if policy == "offload":
        options = {"offload_policy": CPUOffloadPolicy()}
    elif policy == "bfloat16":
        options = {"mp_policy": MixedPrecisionPolicy(torch.bfloat16, torch.float32, torch.float32)}
        tolerances = {"rtol": 0, "atol": 1e-2}
    model = sharded(make_model(), **options)
    assert len(model[0].weight.to_local()) == [3, 3, 1][rank]
    assert_trains_as_one_process(model, rank, **tolerances)


@on_every_rank
def test_shards_that_are_initialised_in_place_differ(rank):
    with torch.device("meta"):
        model = sharded(nn.Sequential(nn.Linear(4, 2 * SIZE)))
    model.to_empty(device=DEVICE)[0].reset_parameters()
    weight = weights_of(model)[0]
    assert len(weight.unique()) == weight.numel() and weight.abs().max() <= 0.5


@pytest.mark.parametrize("has_mps", [False, True])
@on_every_rank
def test_a_sharded_checkpoint_loads_into_whole_tensors(rank, has_mps, tmp_path):
    from torch.distributed import checkpoint

    state = sharded(make_model()).state_dict()
    with mock.patch("torch.backends.mps.is_available", return_value=has_mps):
        checkpoint.save(state, checkpoint_id=tmp_path)
    expected = make_model().state_dict()
    loaded = {name: torch.zeros_like(each, device=DEVICE) for name, each in expected.items()}
    checkpoint.load(loaded, checkpoint_id=tmp_path)
    torch.testing.assert_close(loaded, expected, rtol=0, atol=0, check_device=False)


@on_every_rank
def test_tensor_parallelism_on_a_dimension_of_a_mesh(rank):
    from torch.distributed.tensor import parallel

    mesh = dist.init_device_mesh(DEVICE, (1, SIZE), mesh_dim_names=("data", "tensor"))
    reference = nn.Sequential(nn.Linear(8, 2 * SIZE), nn.Tanh(), nn.Linear(2 * SIZE, 2))
    plan = {"0": parallel.ColwiseParallel(), "2": parallel.RowwiseParallel()}
    model = parallel.parallelize_module(copy.deepcopy(reference), mesh["tensor"], plan)
    results = [weights_of(train(*each)) for each in ((model, DEVICE), (reference, "cpu"))]
    torch.testing.assert_close(*results)


@pytest.mark.slow
@pytest.mark.parametrize("wrapper", ["ddp", "fsdp"])
@on_every_rank
def test_compiled_models(rank, wrapper):
    model = make_model().to(DEVICE)
    model = DistributedDataParallel(model) if wrapper == "ddp" else sharded(model)
    assert_trains_as_one_process(torch.compile(model), rank)


@on_every_rank
def train_on_a_square_mesh(rank):
    mesh = dist.init_device_mesh(DEVICE, (2, 2), mesh_dim_names=("replicate", "shard"))
    assert_trains_as_one_process(sharded(make_model(), mesh=mesh), rank, 4)


@pytest.mark.slow
def test_hybrid_sharding_on_four_ranks(tmp_path):
    four = Ranks(4, lambda: tmp_path)
    train_on_a_square_mesh(four)
    four.stop()
