"""Time one case on each side in turn, and compare their results."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hekla_cli.bench.side import Side, ask_together

WARM_UP_CALLS = 2  # after the first call, in which optimisers allocate and kernels are chosen


@dataclass(frozen=True)
class Method:
    size: str
    channels_last: bool
    rounds: int
    round_seconds: float
    seed: int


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


def warm_up(side: Side, round_seconds: float) -> int:
    """Returns the number of calls that fill a round."""
    seconds = side.ask("time", 1)
    for _ in range(2 if seconds < round_seconds else 1):
        seconds = side.ask("time", WARM_UP_CALLS)
        side.ask("finish_kernels")
    if seconds < round_seconds:
        # That estimate holds a wait for the device, so refine it.
        seconds = side.ask("time", math.ceil(round_seconds / seconds))
    side.ask("reset_peak")
    return math.ceil(round_seconds / seconds)


def first_calls(sides: Sequence[Side]) -> dict[Side, Any]:
    return {side: side.ask("first_call") for side in sides}


def measure(case: str, sides: Mapping[str, Side], method: Method) -> dict[str, Any]:
    """`sides` has "hekla" and "reference", and may have those of table.COMPARISONS."""
    hekla, reference, best = sides["hekla"], sides["reference"], sides.get("best")
    order = list(sides.values())
    work = ask_together(
        {
            side: (
                "build",
                case,
                method.size,
                method.channels_last or side is best,
                side.mode,
                method.seed,
            )
            for side in order
        }
    )[hekla]
    if "skipped" in work:
        return {"name": case, **work}
    first = first_calls(order)
    is_replayed = best is not None and best.ask("capture")
    calls = {side: warm_up(side, method.round_seconds) for side in order}
    times: dict[Side, list[float]] = {side: [] for side in order}
    for _ in range(method.rounds):
        for side in order:
            # The card's clocks lag its load, so a round would start at those of the side before.
            if calls[side] > 1:
                side.ask("time", calls[side])
            times[side].append(side.ask("time", calls[side]) / work["operations"])
        order.reverse()
    usage = {side: side.ask("usage") for side in order}
    expected = first[reference]["samples"]
    errors = {side: relative_error(first[side]["samples"], expected) for side in order}
    for side in order:
        if last := side.ask("last_call"):
            errors[side] = max(errors[side], relative_error(last, expected[: len(last)]))

    def figures(side: Side) -> dict[str, Any]:
        return {
            "median_seconds": statistics.median(times[side]),
            "round_seconds": times[side],
            "calls_per_round": calls[side],
            "first_call_seconds": first[side]["first_call_seconds"],
            **usage[side],
            **({"is_replayed": is_replayed} if side is best else {}),
        }

    error = max(errors[side] for side in order if side.device == "hekla")
    return {
        "name": case,
        **{key: work[key] for key in ("description", "flops", "moved_bytes", "tolerance")},
        "operations": work["operations"],
        "relative_error": error if math.isfinite(error) else None,
        "passed": error <= work["tolerance"],
        "time_ratio": statistics.median(times[hekla]) / statistics.median(times[reference]),
        **{role: figures(side) for role, side in sides.items()},
    }
