"""One side of the benchmark: a process that owns one device and answers requests, a line each.

Each side needs its own process, because registering Hekla displaces CUDA as the accelerator.
"""

import gc
import importlib
import json
import os
import signal
import sys
import time
import traceback
from collections import Counter
from typing import Any

import torch

from hekla_cli.bench.cases import CASES, GROUPS
from hekla_cli.bench.work import Setting, Work

SAMPLED_ELEMENTS = 4096  # of each result, compared between the sides


def sample(result: torch.Tensor) -> list[float]:
    values = result.cpu().flatten()
    if len(values) > SAMPLED_ELEMENTS:
        generator = torch.Generator().manual_seed(0)
        values = values[torch.randint(len(values), (SAMPLED_ELEMENTS,), generator=generator)]
    return values.double().tolist()


class Worker:
    """The public methods are the requests."""

    _work: Work

    def groups(self) -> dict[str, list[str]]:
        return {group: list(cases) for group, cases in GROUPS.items()}

    def open(self, device: str) -> dict[str, Any]:
        """Start `device`, or for "auto" the best rival that there is."""
        started = time.perf_counter()
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        if device == "hekla":
            importlib.import_module("torch_hekla")
        self._device = device
        self._module = torch.get_device_module(device)
        torch.ones(1).to(device).cpu()
        if device == "cpu":
            name, is_software = f"CPU, {torch.get_num_threads()} threads, float32", True
        else:
            properties = self._module.get_device_properties(0)
            name, is_software = properties.name, getattr(properties, "kind", None) == "software"
        return {
            "device": device,
            "name": name,
            "is_software": is_software,
            "torch": torch.__version__,
            "start_seconds": time.perf_counter() - started,
        }

    def prepare(self, case: str, size: str, channels_last: bool) -> dict[str, Any]:
        """Build a case and call it for the first time."""
        self._bytes_before = self._memory("memory_allocated")
        self._fallbacks_before = self._fallbacks()
        torch.manual_seed(0)
        try:
            work = self._work = CASES[case](Setting(self._device, size, channels_last))
        except ModuleNotFoundError as error:
            return {"skipped": f"it needs the package {error.name}"}
        self._module.synchronize()
        started = time.perf_counter()
        results = work.run()
        self._module.synchronize()
        return {
            "first_call_seconds": time.perf_counter() - started,
            "samples": [sample(result) for result in (*results, *work.audit())],
            "description": work.description,
            "tolerance": work.tolerance,
            "operations": work.operations,
            "flops": work.flops,
            "moved_bytes": work.moved_bytes,
        }

    def time(self, calls: int) -> float:
        """Seconds per call, from the first launch until the device is idle."""
        run = self._work.run
        started = time.perf_counter()
        for _ in range(calls):
            run()
        self._module.synchronize()
        return (time.perf_counter() - started) / calls

    def reset_peak(self) -> None:
        self._memory("reset_peak_memory_stats")

    def usage(self) -> dict[str, Any]:
        peak = self._memory("max_memory_allocated")
        return {
            "peak_bytes": None if peak is None else peak - self._bytes_before,
            "reserved_bytes": self._memory("memory_reserved"),
            "cpu_fallbacks": self._fallbacks() - self._fallbacks_before,
        }

    def kernels(self) -> list[dict[str, Any]]:
        """The launches of one call on Hekla, in order, each timed alone."""
        with self._module.profile_kernels() as launches:
            self._work.run()
        return [vars(launch) for launch in launches]

    def release(self) -> None:
        vars(self).pop("_work", None)
        gc.collect()
        self._memory("empty_cache")

    def _memory(self, function: str) -> Any:
        return None if self._device == "cpu" else getattr(self._module, function)()

    def _fallbacks(self) -> Counter[str]:
        return Counter(self._module.cpu_fallbacks() if self._device == "hekla" else {})


def serve() -> None:
    # Whatever a library prints must not end up among the replies.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback
    worker = Worker()
    for line in sys.stdin:
        request, *arguments = json.loads(line)
        try:
            reply = {"result": getattr(worker, request)(*arguments)}
        except Exception as error:
            reply = {"error": "".join(traceback.format_exception_only(error)).strip()}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    serve()
