"""Memory figures have CUDA's keys and meanings, in torch.hekla and in torch.accelerator."""

import gc
import itertools

import pytest
import torch

from comparison import DEVICE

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
