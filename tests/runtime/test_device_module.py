"""torch.hekla's devices, streams, events and generators, which mirror torch.cuda's."""

import pytest
import torch

from support.comparison import DEVICE, run_python


def test_hekla_is_the_accelerator():
    assert torch.hekla.is_available()
    assert torch.accelerator.current_accelerator().type == DEVICE
    assert torch.accelerator.device_count() == torch.hekla.device_count()
    assert torch.get_device_module(DEVICE) is torch.hekla


@pytest.mark.parametrize("device", [None, 0, "hekla", "hekla:0", torch.device("hekla", 0)])
def test_a_device_can_be_named_in_every_way(device):
    properties = torch.hekla.get_device_properties(device)
    assert properties.name == torch.hekla.get_device_name(device)
    assert 0 < properties.largest_allocation <= properties.total_memory
    torch.hekla.synchronize(device)


def test_a_wrong_device_is_named_in_the_error():
    with pytest.raises(RuntimeError, match="no hekla:63"):
        torch.hekla.get_device_properties(63)
    with pytest.raises(RuntimeError, match="no hekla:63"):
        torch.hekla.set_device(63)
    with pytest.raises(ValueError, match="cpu"):
        torch.hekla.synchronize("cpu")
    assert torch.ones(2).hekla().tolist() == [1, 1]


def test_a_stream_is_current_inside_its_block():
    side, default = torch.hekla.Stream(), torch.hekla.default_stream()
    assert side != default
    for block in (torch.hekla.stream(side), side):
        with block:
            assert torch.hekla.current_stream() == side
            with torch.hekla.stream(None):
                assert torch.hekla.current_stream() == side
        assert torch.hekla.current_stream() == default


def test_work_on_another_stream_is_seen_after_waiting_for_it():
    x = torch.ones(1000).hekla()
    side = torch.hekla.Stream()
    side.wait_stream(torch.hekla.current_stream())
    with torch.hekla.stream(side):
        y = x * x + x
        x.record_stream(side)
    torch.hekla.current_stream().wait_event(side.record_event())
    assert torch.equal((y * y).cpu(), torch.full((1000,), 4.0))
    side.synchronize()
    assert side.query()


def test_events_time_the_work_between_them():
    start, end = (torch.hekla.Event(enable_timing=True) for _ in range(2))
    x = torch.ones(1 << 20).hekla()
    assert end.query()
    start.record()
    x.mul_(x)
    end.record(torch.hekla.current_stream())
    end.wait()
    end.synchronize()
    assert end.query()
    assert 0 < start.elapsed_time(end) < 60_000


def test_untimed_events_refuse_to_give_a_time():
    start, end = torch.hekla.Event(), torch.hekla.Event()
    start.record()
    end.record()
    end.synchronize()
    with pytest.raises(ValueError, match="enable_timing"):
        start.elapsed_time(end)


@pytest.mark.parametrize("seed", [0, 7, 2**64 - 1])
def test_seeds_reach_the_default_generator(seed):
    for set_seed in (torch.manual_seed, torch.hekla.manual_seed, torch.hekla.manual_seed_all):
        torch.hekla.seed_all()
        set_seed(seed)
        assert torch.hekla.initial_seed() == seed
        assert torch.hekla.default_generators[0].initial_seed() == seed


def test_generator_states_are_saved_and_restored():
    torch.hekla.manual_seed(5)
    states = torch.hekla.get_rng_state_all()
    with torch.random.fork_rng(device_type=DEVICE):
        torch.hekla.seed()
        assert not torch.equal(torch.hekla.get_rng_state(), states[0])
    assert torch.hekla.initial_seed() == 5
    torch.hekla.manual_seed(6)
    torch.hekla.set_rng_state_all(states)
    assert torch.hekla.initial_seed() == 5


def test_profile_lists_the_kernels_of_its_block():
    x = torch.ones(1000).hekla()
    with torch.hekla.profile_kernels() as kernels:
        x * x
    (kernel,) = kernels
    assert "mul" in kernel.operator
    assert kernel.bytes >= 8000
    assert torch.hekla.kernel_count() > 0


def test_vulkan_starts_on_first_use_and_the_current_device_follows_blocks():
    run_python(
        """
        torch.manual_seed(0)
        assert not torch.hekla.is_initialized() and not torch.hekla._initialized
        assert torch.hekla.device_count() == 2
        with torch.hekla.device(1):
            assert torch.hekla.is_initialized()
            assert torch.empty(4, pin_memory=True).is_pinned()
            x = torch.ones(3).to("hekla")
        assert torch.hekla.is_initialized() and torch.hekla._initialized
        assert x.device.index == 1 and torch.hekla.current_device() == 0
        with torch.hekla.device_of(x):
            assert torch.hekla.current_device() == 1
        with torch.hekla.stream(torch.hekla.Stream(1)):
            assert torch.hekla.current_device() == 1
        assert torch.hekla.current_device() == 0
        assert torch.hekla.current_stream(1) == torch.hekla.default_stream(1)
        assert (torch.hekla.memory_allocated(0), torch.hekla.memory_allocated(1)) == (0, 512)
        """,
        HEKLA_VISIBLE_DEVICES="0,0",
    )


def test_a_generator_state_has_cudas_size_and_a_padded_one_loads():
    torch.rand(3, device=DEVICE)
    state = torch.hekla.get_rng_state()
    assert state.shape == (16,)
    expected = torch.rand(3, device=DEVICE)
    torch.hekla.set_rng_state(torch.cat([state, state.new_zeros(24)]))
    assert torch.equal(torch.rand(3, device=DEVICE), expected)
