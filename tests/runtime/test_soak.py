"""Hours of work need flat memory and no missing barrier. `--soak MINUTES` makes this one long."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from support.folders import PROGRAMS

# What the allocators of the host and of the device may still add, as threads interleave anew.
SLACK = {"allocated": 0, "reserved": 4 * 2**20, "resident": 32 * 2**20}


def soak(minutes, *disabled):
    disabled = ",".join([os.environ.get("HEKLA_DISABLE", ""), *disabled])
    result = subprocess.run(
        [sys.executable, PROGRAMS / "soak.py", str(minutes * 60)],
        env={**os.environ, "HEKLA_DISABLE": disabled},
        capture_output=True,
        text=True,
        timeout=minutes * 60 + 900,
    )
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_memory_stays_flat_and_bits_are_those_of_a_barrier_after_every_kernel(request):
    minutes = request.config.getoption("--soak")
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(soak, minutes), pool.submit(soak, minutes, "barrier_elision", "fusion")]
        free, ordered = (run.result() for run in runs)

    both = min(len(free), len(ordered))
    digests = [[cycle["digest"] for cycle in run[:both]] for run in (free, ordered)]
    assert digests[0] == digests[1] and len(set(digests[0])) == both

    warm = [cycle for cycle in free if cycle["is_settled"]]
    settled = max(len(warm) // 4, 1)
    for name, slack in SLACK.items():
        early, late = (
            max(each[name] for each in part) for part in (warm[:settled], warm[settled:])
        )
        print(f"{name}: {early} bytes in the first {settled} cycles, {late} after; {both} compared")
        assert late <= early + slack, name
