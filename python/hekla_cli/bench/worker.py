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
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch

from hekla_cli.bench.cases import CASES, GROUPS
from hekla_cli.bench.work import NotApplicableError, Setting, Work, sample

GRAPH_WARM_UP_CALLS = 3


class Worker:
    """The public methods are the requests."""

    _work: Work
    _bytes_before = 0
    _is_compiled = False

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
        torch.backends.cudnn.benchmark = True  # Hekla follows it too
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

    def build(
        self, case: str, size: str, channels_last: bool, mode: str | None, seed: int
    ) -> dict[str, Any]:
        self._is_compiled = mode is not None
        self._bytes_before = self._memory("memory_allocated")
        self._fallbacks_before = self._fallbacks()
        torch.manual_seed(0)
        try:
            work = self._work = CASES[case](Setting(self._device, size, channels_last, mode, seed))
        except ModuleNotFoundError as error:
            return {"skipped": f"it needs the package {error.name}"}
        except NotApplicableError as error:
            return {"skipped": str(error)}
        self._module.synchronize()
        keys = ("description", "tolerance", "operations", "flops", "moved_bytes")
        return {key: getattr(work, key) for key in keys}

    def first_call(self) -> dict[str, Any]:
        started = time.perf_counter()
        results = self._work()
        self._module.synchronize()
        return {
            "first_call_seconds": time.perf_counter() - started,
            "samples": self._samples([*results, *self._work.audit()]),
        }

    def last_call(self) -> list[list[float]] | None:
        """Only a later call shows what a replay computes."""
        return self._samples(self._work()) if self._work.is_repeatable else None

    def capture(self) -> bool:
        """From now on, replay the work as a CUDA graph. Returns whether it allows that."""
        work = self._work
        if not work.is_replayable:
            return False
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        with torch.cuda.stream(stream):
            self.time(GRAPH_WARM_UP_CALLS)
        with torch.cuda.graph(graph, stream=stream):
            results = work.run()

        def replay() -> Sequence[torch.Tensor]:
            graph.replay()
            return results

        # The graph reads tensors that only the old `run` keeps alive.
        self._captured, self._work = work, replace(work, run=replay)
        return True

    def time(self, calls: int) -> float:
        """Seconds per call, from the first launch until the device is idle."""
        work = self._work
        started = time.perf_counter()
        for _ in range(calls):
            work()
        self._module.synchronize()
        return (time.perf_counter() - started) / calls

    def finish_kernels(self) -> None:
        """Hekla builds fused kernels in the background, once their operators have repeated."""
        if self._device == "hekla":
            importlib.import_module("torch_hekla._library").control.finish_kernels(0)

    def reset_peak(self) -> None:
        self._memory("reset_peak_memory_stats")

    def usage(self) -> dict[str, Any]:
        peak = self._memory("max_memory_allocated")
        return {
            **self._traffic(),
            "peak_bytes": None if peak is None else peak - self._bytes_before,
            "reserved_bytes": self._memory("memory_reserved"),
            "cpu_fallbacks": self._fallbacks() - self._fallbacks_before,
        }

    def profile(self) -> dict[str, Any]:
        """The host's time for one call on Hekla, and its launches in order, each timed alone."""
        started = time.perf_counter()
        self._work()
        host_seconds = time.perf_counter() - started
        with self._module.profile_kernels() as launches:
            self._work()
        return {"host_seconds": host_seconds, "launches": [vars(launch) for launch in launches]}

    def release(self) -> None:
        vars(self).pop("_work", None)
        vars(self).pop("_captured", None)
        if self._is_compiled:
            torch.compiler.reset()
        if self._memory("memory_allocated") != self._bytes_before:
            gc.collect()
        self._memory("empty_cache")

    def _traffic(self) -> dict[str, float]:
        """For each operation. Unlike times, these hardly depend on the machine."""
        if self._device != "hekla":
            return {}
        with self._module.profile_kernels() as launches:
            self._work()
        return {
            "launch_count": len(launches) / self._work.operations,
            "touched_bytes": sum(each.bytes for each in launches) / self._work.operations,
        }

    def _samples(self, results: Sequence[torch.Tensor]) -> list[list[float]]:
        return [sample(result) for result in self._work.summary(results)]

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
