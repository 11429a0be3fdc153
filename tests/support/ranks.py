"""Processes that form a group on loopback, and run a test's body on every rank.

Starting PyTorch takes seconds, so the tests share one set of processes.
"""

import functools
import importlib
import inspect
import multiprocessing.connection
import os
import sys
import time
import traceback
from datetime import timedelta

import torch
import torch.distributed as dist

import torch_hekla  # noqa: F401

SIZE = 3  # With two, a ring, a tree and a direct exchange would all look alike.
LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"
PATIENCE = timedelta(seconds=120)


def serve(rank, size, store_file, connection):
    # The second device is the default one of odd ranks, as under torchrun.
    os.environ.update(GLOO_SOCKET_IFNAME=LOOPBACK, HEKLA_VISIBLE_DEVICES="0,0")
    torch.set_num_threads(1)
    torch.hekla.set_device(rank % 2)
    store = dist.FileStore(store_file, size)
    dist.init_process_group(store=store, rank=rank, world_size=size, timeout=PATIENCE)
    while request := connection.recv():
        module, name, arguments = request
        torch.manual_seed(0)
        try:
            getattr(importlib.import_module(module), name).body(rank, **arguments)
            connection.send(None)
        except BaseException:
            connection.send(f"On rank {rank}:\n{traceback.format_exc()}")
    dist.destroy_process_group()


class Ranks:
    def __init__(self, size, new_folder):
        self.size, self.new_folder = size, new_folder
        self.processes, self.connections = [], []

    def start(self):
        context = multiprocessing.get_context("spawn")
        store_file = str(self.new_folder() / "store")
        for rank in range(self.size):
            ours, theirs = context.Pipe()
            process = context.Process(target=serve, args=(rank, self.size, store_file, theirs))
            process.start()
            theirs.close()
            self.processes.append(process)
            self.connections.append(ours)

    def run(self, request):
        """After a failure the ranks may be out of step, so the next test gets new ones."""
        if not self.processes:
            self.start()
        try:
            for connection in self.connections:
                connection.send(request)
            waiting = set(self.connections)
            while waiting:
                ready = multiprocessing.connection.wait(waiting, 2 * PATIENCE.total_seconds())
                assert ready, "the ranks hang"
                for connection in ready:
                    failure = connection.recv()
                    assert failure is None, failure
                waiting.difference_update(ready)
        except BaseException:
            self.kill()
            raise

    def kill(self):
        for process in self.processes:
            process.kill()
            process.join()
        self.processes, self.connections = [], []

    def stop(self):
        for connection in self.connections:
            connection.send(None)
        for process in self.processes:
            process.join(PATIENCE.total_seconds())
        statuses = [process.exitcode for process in self.processes]
        self.kill()
        assert not any(status != 0 for status in statuses), statuses


def on_every_rank(body):
    """Makes a test of `body(rank, ...)`, which runs in the processes of the fixture `ranks`."""

    @functools.wraps(body)
    def test(ranks, **arguments):
        ranks.run((body.__module__, body.__name__, arguments))

    first, *others = inspect.signature(body).parameters.values()
    test.__signature__ = inspect.Signature([first.replace(name="ranks"), *others])
    test.body = body
    return test


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE.total_seconds()
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)
