"""Trains with DDP and with FSDP2, and saves the weights. test_distributed_training.py runs it.

Its arguments are the device, the back end and a file. Given "cuda", it knows nothing of Hekla.
"""

import os
import sys

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import fully_shard


def make_model():
    torch.manual_seed(1)
    return nn.Sequential(nn.Linear(8, 7), nn.Tanh(), nn.Linear(7, 7), nn.Tanh(), nn.Linear(7, 2))


def batches(device, rank=0, size=1):
    """This rank's share of each batch."""
    generator = torch.Generator().manual_seed(2)
    for _ in range(3):
        pair = (torch.randn(12, width, generator=generator) for width in (8, 2))
        yield [each.chunk(size)[rank].to(device) for each in pair]


def train(model, device, rank=0, size=1):
    optimiser = torch.optim.SGD(model.parameters(), lr=0.2, momentum=0.9)
    for inputs, targets in batches(device, rank, size):
        optimiser.zero_grad()
        nn.functional.mse_loss(model(inputs), targets).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimiser.step()
    return model


def sharded(model, **options):
    for layer in model[::2]:
        fully_shard(layer, **options)
    return fully_shard(model, **options)


def weights_of(model):
    whole = (getattr(each, "full_tensor", each.detach)() for each in model.parameters())
    return [each.detach().cpu() for each in whole]


def main(kind, backend, file):
    if kind == "hekla":
        import torch_hekla  # noqa: F401
    device = torch.device(kind, int(os.environ["LOCAL_RANK"]))
    getattr(torch, kind).set_device(device)
    dist.init_process_group(backend, device_id=device)
    rank, size = dist.get_rank(), dist.get_world_size()
    models = {
        "ddp": nn.parallel.DistributedDataParallel(make_model().to(device), [device.index]),
        "fsdp": sharded(make_model(), mesh=dist.init_device_mesh(kind, (size,))),
    }
    weights = {name: weights_of(train(each, device, rank, size)) for name, each in models.items()}
    torch.save({**weights, "where": (str(device), dist.get_backend())}, f"{file}{rank}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main(*sys.argv[1:])
