"""The benchmark's results as text, a row at a time."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

MODEL_GROUPS = ("inference", "training", "generation")
# The groups that also run on the further sides, such as the portable path.
COMPARED_GROUPS = (*MODEL_GROUPS, "current", "language", "chat")
# The further rows of a case: each one's label, and the two sides that it compares.
COMPARISONS = (
    ("portable path", "portable", "reference"),
    ("rival at its best", "hekla", "best"),
    ("compiled", "compiled", "reference"),
    ("both compiled", "compiled", "rival_compiled"),
    ("replayed", "replayed", "reference"),
    ("both replayed", "replayed", "best"),
)
WORST_LISTED = 10  # Of the random cases.
WIDTHS = (19, 15, 15, 6, 13, 13, 17, 12, 0)


def line(*cells: str) -> str:
    name, *figures = cells
    aligned = [cell.rjust(width) for cell, width in zip(figures, WIDTHS[1:])]
    return "  ".join([name.ljust(WIDTHS[0]), *aligned])


def duration(seconds: float) -> str:
    for unit, scale in (("µs", 1e6), ("ms", 1e3)):
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds:.3g} s"


def median_with_spread(side: dict[str, Any]) -> str:
    """The spread is half of the interquartile range."""
    if "round_seconds" not in side:
        return duration(side["median_seconds"])
    low, median, high = statistics.quantiles(side["round_seconds"], method="inclusive")
    return f"{duration(median)} ±{(high - low) / 2 / median:.1%}"


def rate(flops: float, moved_bytes: float, seconds: float) -> str:
    if flops and seconds:
        teraflops = flops / seconds / 1e12
        return f"{teraflops:.3g} TFLOP/s" if teraflops >= 1 else f"{teraflops * 1e3:.3g} GFLOP/s"
    if moved_bytes and seconds:
        return f"{moved_bytes / seconds / 1e9:.4g} GB/s"
    return ""


def heading(hekla: dict[str, Any], reference: dict[str, Any]) -> str:
    rival = reference["device"]
    sides = [
        f"{side['device']}: {side['name']}; torch {side['torch']}; "
        f"started in {duration(side['start_seconds'])}"
        for side in (hekla, reference)
    ]
    columns = ("ratio", "hekla's rate", "peak MiB", "first call", "error", "work")
    legend = f"Medians ± half the interquartile range. Pairs and ratios are hekla / {rival}."
    return "\n".join([*sides, legend, "", line("case", "hekla", rival, *columns)])


def costs(sides: Sequence[dict[str, Any]]) -> tuple[str, str]:
    """The sides' peak memory, and the times of their first calls."""
    peaks = [side.get("peak_bytes") for side in sides]
    return (
        " / ".join("-" if peak is None else f"{peak / 2**20:.0f}" for peak in peaks),
        " / ".join(duration(side["first_call_seconds"]) for side in sides if "peak_bytes" in side),
    )


def row(case: dict[str, Any]) -> str:
    if "failure" in case:
        return f"{case['name']:{WIDTHS[0]}}  FAILED on {case['failure']}"
    if "skipped" in case:
        return f"{case['name']:{WIDTHS[0]}}  skipped: {case['skipped']}"
    sides = (case["hekla"], case["reference"])
    error = "NaN" if case["relative_error"] is None else f"{case['relative_error']:.0e}"
    lines = [
        line(
            case["name"],
            *map(median_with_spread, sides),
            f"{case['time_ratio']:.2f}",
            rate(case.get("flops", 0), case.get("moved_bytes", 0), sides[0]["median_seconds"]),
            *costs(sides),
            f"{error} {'ok' if case['passed'] else 'WRONG'}",
            case["description"],
        )
    ]
    for label, *roles in COMPARISONS:
        if all(role in case for role in roles):
            pair = [case[role] for role in roles]
            ratio = f"{pair[0]['median_seconds'] / pair[1]['median_seconds']:.2f}"
            lines.append(
                line(f"  {label}", *map(median_with_spread, pair), ratio, "", *costs(pair))
            )
    if case.get("group") in COMPARED_GROUPS and "launch_count" in sides[0]:
        launches, touched = sides[0]["launch_count"], sides[0]["touched_bytes"]
        lines.append(f"  {launches:.4g} launches, which touch {touched / 2**20:.4g} MiB")
    if fallbacks := case["hekla"].get("cpu_fallbacks"):
        lines.append(f"  ran on the CPU: {', '.join(fallbacks)}")
    return "\n".join(lines)


def summary(cases: Sequence[dict[str, Any]]) -> str:
    """The geometric mean and the worst ratio of each group, and of all whole models."""
    groups = defaultdict(list)
    for case in cases:
        if "time_ratio" in case and case.get("group", "start") != "start":
            groups[case["group"]].append(case)
    models = [case for group in MODEL_GROUPS for case in groups.get(group, [])]
    operators = [case for group in groups if group.startswith("ops-") for case in groups[group]]
    groups |= {"all models": models, "all operators": operators}
    for prefix, members in (("", models), ("current, ", groups["current"])):
        for label, ours, theirs in COMPARISONS:
            groups[prefix + label] = [
                {
                    **case,
                    "time_ratio": case[ours]["median_seconds"] / case[theirs]["median_seconds"],
                }
                for case in members
                if ours in case and theirs in case
            ]
    lines = []
    for group, members in groups.items():
        if len(members) > 1:
            mean = statistics.geometric_mean(case["time_ratio"] for case in members)
            median = statistics.median(case["time_ratio"] for case in members)
            worst = max(members, key=lambda case: case["time_ratio"])
            lines.append(
                f"\n{group}: geometric mean {mean:.2f} over {len(members)} cases; the median is "
                f"{median:.2f}; the worst is {worst['name']} at {worst['time_ratio']:.2f}"
            )
    drawn = sorted(groups.get("random", []), key=lambda case: -case["time_ratio"])
    lines += [
        f"\n  {case['time_ratio']:6.2f}  {case['name']}: {case['description']}"
        for case in drawn[:WORST_LISTED]
    ]
    return "".join(lines)


def kernels(case: dict[str, Any], limit: int) -> str:
    """The `limit` kernel variants that took the most time, with their launches added up."""
    launches = case["launches"]
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for launch in launches:
        figures = {key: launch[key] for key in ("milliseconds", "bytes", "operations")}
        totals[f"{launch['operator']}  {launch['kernel']}"].update(figures, launches=1)
    whole = sum(launch["milliseconds"] for launch in launches)
    profiled = case.get("compiled", case["hekla"])
    host_share = case["host_seconds"] / (profiled["median_seconds"] * case["operations"])
    lines = [
        f"  launches: {len(launches)}, which take {duration(whole / 1e3)} when timed alone; "
        f"the host is done after {duration(case['host_seconds'])}, {host_share:.0%} of a call"
    ]
    for name, total in sorted(totals.items(), key=lambda item: -item[1]["milliseconds"])[:limit]:
        seconds = total["milliseconds"] / 1e3
        share = total["milliseconds"] / (whole or 1)
        speed = rate(total["operations"], total["bytes"], seconds)
        count = total["launches"]
        lines.append(f"  {duration(seconds):>9} {share:4.0%} {count:4}× {speed:>14}  {name}")
    return "\n".join([*lines, ""])


def entry(case: dict[str, Any], kernel_limit: int | None) -> str:
    if kernel_limit and "host_seconds" in case:
        return f"{row(case)}\n{kernels(case, kernel_limit)}"
    return row(case)
