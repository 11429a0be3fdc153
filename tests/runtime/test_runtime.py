"""The runtime beneath the operators: ordering, threads, caches and exit."""

import threading

import torch

from support.comparison import DEVICE, run_python

# Kernels that read and write overlapping slices and reuse each other's memory.
ENTANGLED_WORK = """
import hashlib, random
chooser = random.Random(0)
torch.manual_seed(0)
data = torch.randn(64, 512).to("hekla")
for _ in range(300):
    first, second = (data[start : start + 16] for start in chooser.sample(range(48), 2))
    kind = chooser.randrange(4)
    if kind == 0:
        first.copy_((first + second) * 0.5)
    elif kind == 1:
        first.copy_((second @ first.t()).tanh() @ second / 4)
    elif kind == 2:
        first.sub_(second.mean(0))
    else:
        first.copy_(torch.cat([second[8:], second[:8]]).cpu() + 1)
print(hashlib.sha256(data.cpu().numpy().tobytes()).hexdigest())
"""


def test_leaving_out_barriers_and_caching_kernels_change_no_bit(tmp_path):
    cold = run_python(ENTANGLED_WORK, HEKLA_CACHE_DIR=str(tmp_path))
    entries = sorted(each for each in tmp_path.rglob("*") if each.is_file())
    assert len(entries) >= 4
    entries[0].write_bytes(entries[0].read_bytes()[:100])
    entries[1].write_bytes(entries[1].read_bytes()[:-1] + b"?")
    entries[2].write_bytes(b"")
    warm = run_python(
        ENTANGLED_WORK, HEKLA_CACHE_DIR=str(tmp_path), HEKLA_DISABLE="barrier_elision,background"
    )
    assert cold.stdout == warm.stdout


def test_kernels_that_came_next_in_an_earlier_run_are_built_in_the_background(tmp_path):
    code = """
        import os, time
        values = getattr(torch.ones(4).to("hekla").neg(), os.environ["SECOND"])()
        assert torch.hekla.kernel_count() == 2
        expected, deadline = int(os.environ["PRELOADED"]), time.monotonic() + 60
        while torch.hekla.cache_stats()["preloaded_kernels"] < expected:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        assert torch.hekla.kernel_count() == 2
        assert values.sum().item() == 4
        stats = torch.hekla.cache_stats()
        print(*(stats[f"{how}_kernels"] for how in ("compiled", "loaded", "preloaded")))
    """
    outputs = [
        run_python(code, HEKLA_CACHE_DIR=str(tmp_path), SECOND=second, PRELOADED=count).stdout
        for second, count in [("abs", "0"), ("abs", "1"), ("square", "0")]
    ]
    # The third program parts from the others at its second kernel, so nothing is built in vain.
    assert outputs == ["3 0 0\n", "0 2 1\n", "1 2 0\n"]


def test_launches_keep_their_order_while_their_kernels_are_built(tmp_path):
    code = """
        values, expected = torch.arange(4096.0).to("hekla"), torch.arange(4096.0)
        for dtype in (torch.int32, torch.float64, torch.int64, torch.int16):
            for _ in range(20):
                values, expected = ((each.to(dtype) * 3 + 1) % 4093 for each in (values, expected))
            done = torch.hekla.Event()
            done.record()
            torch.hekla.empty_cache()
        done.synchronize()
        assert done.query() and torch.equal(values.cpu(), expected)
        values.float().erf()
    """
    assert "Error" not in run_python(code, HEKLA_CACHE_DIR=str(tmp_path)).stderr


def test_threads_compute_and_read_back_at_once():
    results = {}

    def work(number):
        total = torch.zeros(1000, device=DEVICE)
        results[number] = [(total.add_(number) * 2).sum().item() for _ in range(40)]

    threads = [threading.Thread(target=work, args=(number,)) for number in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {n: [2000 * n * step for step in range(1, 41)] for n in range(6)}


def test_memory_and_kernels_stay_flat_as_shapes_and_scalars_change():
    weight = torch.ones(200, 16, device=DEVICE)

    def call(step):
        rows, columns = 8 + step * 7 % 57, 9 + step * 13 % 191
        values = torch.full((rows, columns), step * 0.001, device=DEVICE)
        return (values.mul(step) @ weight[:columns]).clamp(max=step).sum()

    def footprint(steps):
        for step in steps:
            call(step)
        torch.hekla.synchronize()
        return torch.hekla.kernel_count(), torch.hekla.memory_reserved()

    # Each call is five operators.
    assert footprint(range(600)) == footprint(range(600, 2600))


def test_the_process_exits_with_work_in_flight():
    code = """
        matrix = torch.ones(256, 256, device="hekla")
        for _ in range(20):
            matrix = matrix @ matrix
        pending = matrix.to("cpu", non_blocking=True)
        print("done")
    """
    assert run_python(code).stdout == "done\n"
