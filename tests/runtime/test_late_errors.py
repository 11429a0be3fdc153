"""A kernel's fault reaches the thread that caused it, and spoils no other tensor."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
import torchvision

from support.comparison import DEVICE, run_python


def raises_fault(match="index 99"):
    return pytest.raises(torch.AcceleratorError, match=match)


def on_device(values):
    return torch.tensor(values, device=DEVICE)


def bad_lookup(index=99):
    return torch.ones(5, device=DEVICE)[on_device([0, index])]


def bad_backward():
    leaf = torch.ones(2, device=DEVICE, requires_grad=True)
    result = leaf * 2
    result.register_hook(lambda gradient: bad_lookup())
    result.sum().backward()


def bad_replay():
    table, rows, graph = torch.ones(5, device=DEVICE), on_device([99]), torch.hekla.Graph()
    with torch.hekla.graph(graph):
        table[rows]
    graph.replay()


def good_wait():
    return torch.ones(1, device=DEVICE).item()


def poll(target):
    while not target.query():
        pass


WAITS = {
    "item": good_wait,
    "device": torch.hekla.synchronize,
    "stream": lambda: torch.hekla.current_stream().synchronize(),
    "event": lambda: torch.hekla.current_stream().record_event().synchronize(),
    "stream query": lambda: poll(torch.hekla.current_stream()),
    "event query": lambda: poll(torch.hekla.current_stream().record_event()),
}


@pytest.mark.parametrize("wait", WAITS.values(), ids=WAITS)
def test_every_wait_raises_the_first_fault_once(wait):
    bad_lookup(), bad_lookup(98)
    with raises_fault():
        wait()
    assert good_wait() == 1


def test_a_fault_does_not_end_an_iteration():
    class Data:
        def __getitem__(self, index):
            return good_wait()

    with raises_fault():
        for _ in Data():
            bad_lookup()


@pytest.mark.parametrize("cause", [bad_lookup, bad_backward, bad_replay])
def test_another_thread_neither_takes_a_fault_nor_hears_of_it(cause):
    cause()
    with ThreadPoolExecutor(1) as pool:
        for wait in WAITS.values():
            pool.submit(wait).result()
    with raises_fault():
        good_wait()


def test_two_threads_each_get_their_own():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: bad_lookup(98) is None).result()
        bad_lookup()
        with raises_fault("index 98"):
            pool.submit(good_wait).result()
    with raises_fault():
        good_wait()


def test_a_thread_that_is_handed_a_result_hears_of_each_fault():
    with ThreadPoolExecutor(1) as pool:
        for index in (98, 99):
            result = pool.submit(bad_lookup, index).result()
            with raises_fault(f"index {index}"):
                result.sum().item()
            assert pool.submit(torch.ones, 1, device=DEVICE).result().item() == 1
        with raises_fault():
            pool.submit(good_wait).result()


def test_the_fault_of_a_thread_that_has_ended_goes_to_the_next_that_waits():
    thread = threading.Thread(target=bad_lookup)
    thread.start(), thread.join()
    with raises_fault():
        # The system ends a thread a moment after Python has joined it.
        for _ in range(100_000):
            good_wait()


def test_a_fault_that_nobody_waits_for_fails_the_process_and_loses_no_output(tmp_path):
    code = f"""
        log = open({str(tmp_path / "log")!r}, "w")
        log.write("kept")
        torch.ones(5, device="hekla")[torch.tensor([99], device="hekla")]
        print("done")
    """
    result = run_python(code, check=False, HEKLA_CACHE_DIR=str(tmp_path / "cache"))
    assert (result.returncode, result.stdout) == (1, "done\n")
    assert result.stderr.count("index 99 is out of bounds") == 1
    assert (tmp_path / "log").read_text() == "kept"


def test_a_fault_stops_the_profiler_cleanly():
    run_python(
        """
        import pytest
        table, rows = torch.ones(5, device="hekla"), torch.tensor([99], device="hekla")
        kinds = [torch.profiler.ProfilerActivity.CPU, torch.profiler.ProfilerActivity.PrivateUse1]
        for schedule in (None, torch.profiler.schedule(wait=0, warmup=1, active=1)):
            profiler = torch.profiler.profile(activities=kinds, schedule=schedule)
            with pytest.raises(torch.AcceleratorError), profiler:
                profiler.step()
                table[rows]
                profiler.step()
            assert not torch.autograd._profiler_enabled()
        """
    )


LOOKUPS = {
    "embedding": lambda table, rows: F.embedding(rows, table),
    "index": lambda table, rows: table[rows],
    "gather": lambda table, rows: table.gather(0, rows[:, None].expand(-1, 4)),
    "take": lambda table, rows: table.take(rows),
    "bag": lambda table, rows: F.embedding_bag(rows, table, on_device([0, 1])),
    "bag offsets": lambda table, rows: F.embedding_bag(rows * 0, table, rows, mode="max"),
    "region": lambda table, rows: torchvision.ops.roi_align(
        table[None, None], F.pad(rows[:, None].float(), (0, 4), value=1), 2
    ),
}


@pytest.mark.parametrize("lookup", LOOKUPS.values(), ids=LOOKUPS)
def test_a_failed_lookup_gives_zeros_and_a_finite_gradient(lookup):
    table, rows = torch.ones(4, 4, device=DEVICE, requires_grad=True), on_device([0, 99])
    [torch.full((128,), torch.nan, device=DEVICE) for _ in range(200)]
    result = lookup(table, rows)
    result.sum(0).square().sum().backward()
    with raises_fault(None):
        good_wait()
    assert not result[1].any() and table.grad.isfinite().all()
