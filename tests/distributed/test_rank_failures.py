"""A rank that is killed makes the others raise, and they can then end in good order."""

import os
import signal
import time
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

from support.comparison import DEVICE, run_python
from support.ranks import LOOPBACK

TIMEOUT = timedelta(seconds=60)


def live_through_a_death(rank, store_file):
    store = dist.FileStore(store_file, 2)
    dist.init_process_group("hekla", store=store, rank=rank, world_size=2, timeout=TIMEOUT)
    model = DistributedDataParallel(torch.nn.Linear(3, 2).to(DEVICE))
    other_group = dist.new_group()
    loss = model(torch.ones(1, 3, device=DEVICE)).sum()
    if rank == 1:
        store.wait(["rank 0 is waiting"])
        os.kill(os.getpid(), signal.SIGKILL)

    values = torch.ones(4, device=DEVICE)
    pending = [dist.all_reduce(values, group=other_group, async_op=True), dist.irecv(values, 1)]
    start = time.monotonic()
    store.set("rank 0 is waiting", "")
    for wait in (
        loss.backward,
        pending[0].get_future().wait,
        pending[1].wait,
        dist.barrier,
        lambda: dist.send(values, 1),
    ):
        with pytest.raises(RuntimeError, match="Another rank has ended"):
            wait()
    assert time.monotonic() - start < TIMEOUT.total_seconds()
    # Nobody will answer this one, and the process must end all the same.
    dist.irecv(values).get_future().then(print)
    print((values * 2).tolist())


def test_a_killed_rank_makes_the_other_raise(tmp_path):
    code = f"""
        import os, sys
        sys.path.insert(0, {os.path.dirname(__file__)!r})
        from test_rank_failures import live_through_a_death
        live_through_a_death(int(os.fork() == 0), {str(tmp_path / "store")!r})
    """
    assert run_python(code, GLOO_SOCKET_IFNAME=LOOPBACK).stdout == "[2.0, 2.0, 2.0, 2.0]\n"


def test_the_process_exits_with_collectives_in_flight():
    code = """
        import atexit, torch.distributed as dist
        atexit.register(lambda: (dist.barrier(), dist.destroy_process_group(), print("done")))
        dist.init_process_group("hekla", store=dist.HashStore(), rank=0, world_size=1)
        for _ in range(300):
            work = dist.all_reduce(torch.ones(9, device="hekla"), dist.ReduceOp.AVG, async_op=True)
            work.get_future().then(lambda future: future.value()[0] * 2)
    """
    assert run_python(code, GLOO_SOCKET_IFNAME=LOOPBACK).stdout == "done\n"
