"""Memory figures have CUDA's keys and meanings, in torch.hekla and in torch.accelerator."""

import gc
import itertools

import pytest
import torch

from support.comparison import DEVICE

MEBIBYTE = 2**20


def allocate(size):
    return torch.empty(size, dtype=torch.uint8, device=DEVICE)


@pytest.fixture(params=["hekla", "accelerator"])
def module(request):
    gc.collect()
    module = getattr(torch, request.param)
    allocate(1)
    module.empty_cache()
    module.reset_peak_memory_stats()
    return module


def test_allocated_follows_live_tensors_and_reserved_follows_the_peak(module):
    allocated, reserved = module.memory_allocated(), module.memory_reserved()
    size = reserved + 32 * MEBIBYTE
    block = allocate(size - 1)
    assert module.memory_allocated() == allocated + size
    del block
    assert module.memory_allocated() == allocated
    assert module.max_memory_allocated() == allocated + size
    assert module.memory_reserved() == module.max_memory_reserved() >= reserved + size

    module.empty_cache()
    assert module.memory_reserved() == reserved < module.max_memory_reserved()
    module.reset_peak_memory_stats()
    assert (module.max_memory_allocated(), module.max_memory_reserved()) == (allocated, reserved)


def test_statistics_have_cudas_keys(module):
    figures = """active active_bytes allocated_bytes allocation inactive_split inactive_split_bytes
        requested_bytes reserved_bytes segment""".split()  # noqa: SIM905
    pools, columns = ("all", "large_pool", "small_pool"), ("allocated", "current", "freed", "peak")
    keys = {".".join(parts) for parts in itertools.product(figures, pools, columns)}
    keys |= {"num_alloc_retries", "num_ooms", "num_device_alloc", "num_device_free"}
    assert keys <= module.memory_stats().keys()


def test_accumulated_figures_count_from_their_reset(module):
    module.reset_accumulated_memory_stats()
    allocate(100)
    allocate(2 * MEBIBYTE)
    stats = module.memory_stats()
    assert stats["allocation.all.allocated"] == stats["allocation.all.freed"] == 2
    assert stats["requested_bytes.small_pool.allocated"] == 100
    assert stats["allocated_bytes.small_pool.allocated"] == 512
    assert stats["allocated_bytes.large_pool.freed"] == 2 * MEBIBYTE


def test_free_memory_leaves_out_what_is_reserved():
    block = allocate(4 * MEBIBYTE)
    free, total = torch.hekla.mem_get_info()
    assert total == torch.hekla.get_device_properties().total_memory
    assert total == torch.accelerator.get_memory_info()[1]
    assert 0 < free <= total - torch.hekla.memory_reserved() <= total - block.nbytes
    assert "Reserved" in torch.hekla.memory_summary()


def test_the_memory_fraction_caps_allocations(memory_headroom):
    failures = torch.hekla.memory_stats()["num_ooms"]
    limit = memory_headroom(16 * MEBIBYTE)
    assert torch.hekla.get_per_process_memory_fraction() < 1
    allocate(8 * MEBIBYTE)
    with pytest.raises(torch.OutOfMemoryError):
        allocate(limit + 1)
    assert torch.hekla.memory_stats()["num_ooms"] == failures + 1


@pytest.mark.parametrize("fraction", [-0.1, 1.5, float("nan")])
def test_a_bad_memory_fraction_raises(fraction):
    with pytest.raises(ValueError, match="from 0 to 1"):
        torch.hekla.set_per_process_memory_fraction(fraction)


def test_a_snapshot_lists_every_block():
    kept = allocate(1000)
    segments = [each for each in torch.hekla.memory_snapshot() if each["device"] == 0]
    assert sum(each["total_size"] for each in segments) == torch.hekla.memory_reserved()
    assert sum(each["allocated_size"] for each in segments) == torch.hekla.memory_allocated()
    blocks = {block["address"]: block for each in segments for block in each["blocks"]}
    block = blocks[kept.data_ptr()]
    assert (block["size"], block["requested_size"]) == (1024, 1000)
    assert block["state"] == "active_allocated"


def test_the_history_has_each_event_and_who_caused_it():
    gc.collect()
    torch.hekla.empty_cache()
    size = torch.hekla.memory_reserved() + 4 * MEBIBYTE
    torch.hekla._record_memory_history(max_entries=5)
    try:
        allocate(1)
        kept = allocate(size)
        (held,) = (
            block
            for segment in torch.hekla.memory_snapshot()
            for block in segment["blocks"]
            if block["address"] == kept.data_ptr()
        )
        del kept
        events = torch.hekla._snapshot()["device_traces"][0]
        torch.hekla.empty_cache()
        last = torch.hekla._snapshot()["device_traces"][0][-1]
    finally:
        torch.hekla._record_memory_history(None)
    actions = ["free_completed", "segment_alloc", "alloc", "free_requested", "free_completed"]
    assert [each["action"] for each in events] == actions and last["action"] == "segment_free"
    assert (events[2]["addr"], events[2]["size"]) == (held["address"], size)
    assert held["frames"] == events[2]["frames"] and held["frames"][0]["name"] == "allocate"
    allocate(1)
    assert not torch.hekla._snapshot()["device_traces"][0]


@pytest.mark.parametrize("options", [{"enabled": "some"}, {"max_entries": -1}, {"stacks": "c"}])
def test_bad_options_for_the_history_raise(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        torch.hekla._record_memory_history(**options)


def test_a_pool_keeps_its_memory_to_itself_while_it_lives():
    pool = torch.hekla.MemPool()
    with torch.hekla.use_mem_pool(pool):
        address = allocate(5000).data_ptr()
    assert allocate(5000).data_ptr() != address
    with torch.hekla.use_mem_pool(pool):
        kept = allocate(5000)
    (part,) = pool.snapshot()
    assert (part["address"], part["allocated_size"]) == (kept.data_ptr(), 5120)
    assert kept.data_ptr() == address
    number = pool.id
    del pool
    assert not torch.hekla.memory_snapshot(number)
