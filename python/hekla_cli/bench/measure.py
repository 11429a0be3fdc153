"""Time one case on two sides in turn, and compare their results."""

import json
import math
import statistics
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

# Long enough that the wait at the end of a round is under 1% of it, short enough that both sides
# see the same clocks and the same load on the machine.
ROUND_SECONDS = 0.1
WARM_UP_CALLS = 3  # optimisers allocate in the first step, and caches settle in the next two


class SideError(RuntimeError):
    """A request failed in a worker, or the worker is gone."""

    def __init__(self, side: "Side", problem: str) -> None:
        super().__init__(f"{side.label}: {problem}")
        self.side = side


class Side:
    """A worker process. `ask` calls a method of `worker.Worker` in it."""

    def __init__(self, label: str, environment: Mapping[str, str]) -> None:
        self.label = label
        self._environment = environment
        self._process = self._start()

    def _start(self) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            [sys.executable, "-m", "hekla_cli.bench.worker"],
            env=self._environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def ask(self, *request: object) -> Any:
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):
            print(json.dumps(request), file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        if not line:
            raise SideError(self, f"the process ended with status {self._process.wait()}")
        reply = json.loads(line)
        if "error" in reply:
            raise SideError(self, reply["error"])
        return reply["result"]

    def restart(self) -> None:
        """A failure may have ended the process or lost its device."""
        self.close()
        self._process = self._start()
        self.ask("open", self.label)

    def close(self) -> None:
        with suppress(BrokenPipeError):
            self._process.communicate()


def relative_error(
    results: Sequence[Sequence[float]], references: Sequence[Sequence[float]]
) -> float:
    """The largest error of any result in the L2 norm; infinite if a value is not finite."""
    if [len(result) for result in results] != [len(reference) for reference in references]:
        return math.inf
    errors = [
        math.dist(result, reference) / (math.hypot(*reference) or 1.0)
        for result, reference in zip(results, references)
    ]
    return max(errors) if all(map(math.isfinite, errors)) else math.inf


def warm_up(side: Side) -> int:
    """Returns the number of calls that fill a round."""
    seconds = side.ask("time", WARM_UP_CALLS)
    for _ in range(2):  # the first estimate holds a wait for the device, so refine it
        calls = math.ceil(ROUND_SECONDS / seconds)
        if calls > 1:
            seconds = side.ask("time", calls)
    side.ask("reset_peak")
    return math.ceil(ROUND_SECONDS / seconds)


def measure(
    case: str, hekla: Side, reference: Side, size: str, channels_last: bool, rounds: int
) -> dict[str, Any]:
    sides = [hekla, reference]
    first = {side: side.ask("prepare", case, size, channels_last) for side in sides}
    if "skipped" in first[hekla]:
        return {"name": case, **first[hekla]}
    calls = {side: warm_up(side) for side in sides}
    work = first[hekla]
    times: dict[Side, list[float]] = {side: [] for side in sides}
    for _ in range(rounds):
        for side in sides:
            times[side].append(side.ask("time", calls[side]) / work["operations"])
        sides.reverse()

    def figures(side: Side) -> dict[str, Any]:
        return {
            "median_seconds": statistics.median(times[side]),
            "round_seconds": times[side],
            "calls_per_round": calls[side],
            "first_call_seconds": first[side]["first_call_seconds"],
            **side.ask("usage"),
        }

    error = relative_error(work["samples"], first[reference]["samples"])
    return {
        "name": case,
        **{key: work[key] for key in ("description", "flops", "moved_bytes", "tolerance")},
        "relative_error": error if math.isfinite(error) else None,
        "passed": error <= work["tolerance"],
        "time_ratio": statistics.median(times[hekla]) / statistics.median(times[reference]),
        "hekla": figures(hekla),
        "reference": figures(reference),
    }
