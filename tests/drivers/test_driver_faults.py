"""What a Python program sees when the driver fails. tests/cpp/faults tries each call in turn."""

import textwrap

import torch

from support.comparison import run_python

PRELUDE = """
import ctypes, os, signal, threading, pytest
driver = ctypes.CDLL(os.environ["HEKLA_VULKAN_LIBRARY"])
GOOD, STALLED, LOST = range(3)
OUT_OF_DEVICE_MEMORY = -2
values = torch.arange(8.0).to("hekla")
assert (values * 2).sum().item() == 56
"""


def run(code, variables):
    return run_python(PRELUDE + textwrap.dedent(code), **variables)


def test_a_refused_allocation_raises_and_the_next_operator_works(faulty_vulkan):
    code = """
        before = torch.hekla.memory_allocated()
        never, always = ctypes.c_int64(0), ctypes.c_int64(2**40)
        driver.faulty_fail(b"vkAllocateMemory", never, always, OUT_OF_DEVICE_MEMORY)
        with pytest.raises(torch.OutOfMemoryError, match="hekla:0"):
            torch.ones(2**25, device="hekla")
        driver.faulty_mend()
        assert torch.hekla.memory_allocated() == before
        assert torch.ones(2**25, device="hekla")[-8:].add(values).sum().item() == 36
    """
    run(code, faulty_vulkan)


def test_after_a_loss_every_waiter_raises_and_the_host_can_still_save(faulty_vulkan, tmp_path):
    code = f"""
        from concurrent.futures import ThreadPoolExecutor
        kept = {{"plain": values.cpu(), "pinned": values.cpu().pin_memory()}}
        driver.faulty_set_health(STALLED)
        pending = values.cumsum(0)
        event = torch.hekla.Event()
        event.record()
        waits = [torch.hekla.synchronize, event.synchronize, pending.cpu, pending[0].item]
        with ThreadPoolExecutor(len(waits)) as pool:
            waiters = [pool.submit(wait) for wait in waits]
            threading.Timer(0.5, driver.faulty_set_health, [LOST]).start()
            for waiter in waiters:
                with pytest.raises(RuntimeError, match="was lost(?s:.*)cumsum"):
                    waiter.result(timeout=30)
        torch.save(kept, {str(tmp_path / "kept.pt")!r})
    """
    run(code, faulty_vulkan)
    expected = dict.fromkeys(["plain", "pinned"], torch.arange(8.0))
    torch.testing.assert_close(torch.load(tmp_path / "kept.pt"), expected)


def test_ctrl_c_ends_a_long_wait_and_loses_no_work(faulty_vulkan):
    code = """
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for wait in (lambda total: total.item(), lambda total: torch.hekla.synchronize()):
            driver.faulty_set_health(STALLED)
            total = (values * 2).sum()
            threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
            with pytest.raises(KeyboardInterrupt):
                wait(total)
            driver.faulty_set_health(GOOD)
            assert total.item() == 56
    """
    run(code, faulty_vulkan)
