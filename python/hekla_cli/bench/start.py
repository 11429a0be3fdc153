"""The time from importing Hekla to a detector's first result, in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from typing import Any

CASES = ("start-cold", "start-warm")
WITHOUT_DRIVER_CACHES = {"__GL_SHADER_DISK_CACHE": "0", "MESA_SHADER_CACHE_DISABLE": "true"}


def first_result(device: str, size: str) -> dict[str, Any]:
    import torch

    started = time.perf_counter()
    if device == "hekla":
        import torch_hekla  # noqa: F401
    from hekla_cli.bench.inference import detection
    from hekla_cli.bench.work import Setting, sample

    torch.manual_seed(0)
    work = detection(Setting(device, size, channels_last=False), batches=(1, 1, 1))
    result = work()[0].cpu()
    seconds = time.perf_counter() - started
    return {"seconds": seconds, "samples": [sample(result)], "tolerance": work.tolerance}


def in_new_process(device: str, size: str, environment: Mapping[str, str]) -> dict[str, Any]:
    command = [sys.executable, "-m", __name__, device, size]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise RuntimeError(f"{device}: {result.stderr.strip().rpartition(os.linesep)[2]}")
    reply: dict[str, Any] = json.loads(result.stdout.splitlines()[-1])
    return reply


def measure_starts(rival: str, size: str, environment: Mapping[str, str]) -> list[dict[str, Any]]:
    """A start with an empty cache, and then one with the cache that it has left."""
    from hekla_cli.bench.measure import relative_error

    with tempfile.TemporaryDirectory() as cache:
        own = {**environment, **WITHOUT_DRIVER_CACHES, "HEKLA_CACHE_DIR": cache}
        try:
            starts = [in_new_process("hekla", size, own) for _ in CASES]
            reference = in_new_process(rival, size, environment)
        except RuntimeError as error:
            return [{"name": name, "passed": False, "failure": str(error)} for name in CASES]
    errors = [relative_error(start["samples"], reference["samples"]) for start in starts]
    return [
        {
            "name": name,
            "description": "from the import to YOLOv5s's first result, without PyTorch's import",
            "relative_error": error if error < float("inf") else None,
            "passed": error <= start["tolerance"],
            "time_ratio": start["seconds"] / reference["seconds"],
            "hekla": {"median_seconds": start["seconds"]},
            "reference": {"median_seconds": reference["seconds"]},
        }
        for name, start, error in zip(CASES, starts, errors)
    ]


if __name__ == "__main__":
    print(json.dumps(first_result(*sys.argv[1:])))
