"""Time kernels and models on Hekla beside CUDA, or beside the CPU where there is no CUDA."""

import argparse
import fnmatch
import importlib.util
import json
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from hekla_cli.bench import chart, start, table
from hekla_cli.bench.measure import Method, measure
from hekla_cli.bench.side import Side, SideError, ask_together

# Long enough that the wait at the end of a round is under 1% of it, short enough that all sides
# see the same clocks and the same load on the machine.
ROUND_SECONDS = 0.1
# These groups have hundreds of cases, and each is over in a moment.
SWEEPS = ("conv-", "ops-", "random")
MOST_SWEEP_ROUND_SECONDS = 0.01
ONLY_WHEN_NAMED = ("ops-", "chat", "random")  # They take many minutes.
CACHE_VARIABLES = ("HEKLA_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="hekla bench", description=__doc__)
    add = parser.add_argument
    add(
        "cases",
        nargs="*",
        metavar="CASE",
        help="a case, group or pattern; by default all but chat, random and ops-*",
    )
    add("--list", action="store_true", help="print the groups and their cases")
    add("--json", type=Path, metavar="FILE", help="also write the results here; - prints only them")
    add("--beside", choices=("cuda", "cpu"), help="the rival; CUDA if there is one")
    add(
        "--size",
        choices=("small", "medium", "full"),
        help="default: small on a software driver, medium beside the CPU, full beside CUDA",
    )
    add("--rounds", type=int, default=7, help="timed rounds on each side (default: 7)")
    add("--seconds", type=float, default=ROUND_SECONDS, help="of a round (default: %(default)s)")
    add("--seed", type=int, default=0, help="of the shapes in the group random")
    add("--channels-last", action="store_true", help="use that memory format on both sides")
    add("--portable", action="store_true", help="also time models without the matrix units")
    add("--best", action="store_true", help="also time models on CUDA, channels last and as graphs")
    add(
        "--compile", action="store_true", help="also time models under torch.compile, on both sides"
    )
    add("--replay", action="store_true", help='also time models on Hekla in "reduce-overhead" mode')
    add("--chart", type=Path, metavar="FILE", help="draw the models' times; needs matplotlib")
    add("--from", type=Path, metavar="FILE", dest="source", help="read a --json file; run nothing")
    add("--cold", action="store_true", help="start with empty caches of kernels")
    add(
        "--kernels",
        type=int,
        nargs="?",
        const=15,
        metavar="N",
        help="list the N costliest kernels of each case (default: 15); JSON gets every launch",
    )
    return parser


def select(patterns: Sequence[str], groups: dict[str, list[str]]) -> list[str]:
    names = [name for group in groups.values() for name in group]
    chosen = []
    for pattern in patterns or [group for group in groups if not group.startswith(ONLY_WHEN_NAMED)]:
        matches = [name for group in fnmatch.filter(groups, pattern) for name in groups[group]]
        matches = groups.get(pattern) or fnmatch.filter(names, pattern) or matches
        if not matches:
            listed = [
                name for group in groups if not group.startswith(SWEEPS) for name in groups[group]
            ]
            known = ", ".join([*groups, *listed])
            raise ValueError(f"no case matches '{pattern}'. Choose from {known}")
        chosen += matches
    return list(dict.fromkeys(chosen))


def start_sides(
    stack: ExitStack, options: argparse.Namespace, environment: dict[str, str]
) -> dict[str, Side]:
    wanted: dict[str, tuple[Any, ...]] = {
        "hekla": ("hekla", "hekla", environment),
        "reference": (options.beside or "rival", options.beside or "auto", environment),
    }
    if options.portable:
        disabled = ",".join(filter(None, [environment.get("HEKLA_DISABLE"), "matrix"]))
        wanted["portable"] = (
            "the portable path",
            "hekla",
            {**environment, "HEKLA_DISABLE": disabled},
        )
    if options.best:
        wanted["best"] = ("cuda at its best", "cuda", environment)
    if options.compile:
        wanted["compiled"] = ("hekla compiled", "hekla", environment, "default")
        wanted["rival_compiled"] = ("the rival compiled", *wanted["reference"][1:], "default")
    if options.replay:
        wanted["replayed"] = ("hekla replayed", "hekla", environment, "reduce-overhead")
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    sides = {}
    for role, (label, device, variables, *mode) in wanted.items():
        caches = {name: str(folder / role / name) for name in CACHE_VARIABLES if options.cold}
        sides[role] = stack.enter_context(closing(Side(label, device, variables | caches, *mode)))
    return sides


def run_case(name: str, sides: dict[str, Side], method: Method, profiles: bool) -> dict[str, Any]:
    try:
        case = measure(name, sides, method)
        if profiles and "skipped" not in case:
            case |= sides.get("compiled", sides["hekla"]).ask("profile")
        ask_together(dict.fromkeys(sides.values(), ("release",)))
    except SideError as error:
        case = {"name": name, "passed": False, "failure": str(error)}
        for side in sides.values():
            side.restart() if side is error.side else side.ask("release")
    return case


def run_cases(
    names: dict[str, str],
    sides: dict[str, Side],
    options: argparse.Namespace,
    environment: dict[str, str],
    show: Callable[[str], None],
) -> dict[str, Any]:
    """`names` gives each case's group."""
    opened = ask_together({side: ("open", side.device) for side in sides.values()})
    pair = {role: sides[role] for role in ("hekla", "reference")}
    devices = {role: opened[side] for role, side in pair.items()}
    rival = pair["reference"].label = devices["reference"]["device"]
    gpu_size = "full" if rival == "cuda" else "medium"
    size = options.size or ("small" if devices["hekla"]["is_software"] else gpu_size)
    show(table.heading(**devices))

    cases = []
    starts: list[dict[str, Any]] = []
    for name, group in names.items():
        if group == "start":
            starts = starts or start.measure_starts(rival, size, environment)
            case = starts[start.CASES.index(name)]
        else:
            seconds = options.seconds
            if group.startswith(SWEEPS):
                seconds = min(seconds, MOST_SWEEP_ROUND_SECONDS)
            method = Method(size, options.channels_last, options.rounds, seconds, options.seed)
            chosen = sides if group in table.COMPARED_GROUPS else pair
            case = run_case(name, chosen, method, bool(options.kernels))
        cases.append({**case, "group": group})
        show(table.entry(cases[-1], options.kernels))
    return {**devices, "size": size, "channels_last": options.channels_last, "cases": cases}


def run(
    parser: argparse.ArgumentParser, options: argparse.Namespace, show: Callable[[str], None]
) -> dict[str, Any]:
    environment = dict(os.environ)
    environment.pop("HEKLA_POSE", None)  # under `hekla run`, the rival would be Hekla too
    with ExitStack() as stack:
        sides = start_sides(stack, options, environment)
        groups = {**sides["hekla"].ask("groups"), "start": list(start.CASES)}
        if options.list:
            print("\n".join(f"{group}: {' '.join(names)}" for group, names in groups.items()))
            parser.exit()
        try:
            names = select(options.cases, groups)
        except ValueError as error:
            parser.error(str(error))
        group_of = {name: group for group, members in groups.items() for name in members}
        return run_cases(
            {name: group_of[name] for name in names}, sides, options, environment, show
        )


def read(
    parser: argparse.ArgumentParser, options: argparse.Namespace, show: Callable[[str], None]
) -> dict[str, Any]:
    try:
        report: dict[str, Any] = json.loads(options.source.read_bytes())
        entries = [table.entry(case, options.kernels) for case in report["cases"]]
        show("\n".join([table.heading(report["hekla"], report["reference"]), *entries]))
    except (OSError, ValueError, LookupError, TypeError) as error:
        parser.error(f"--from: {options.source} is not a report that --json wrote ({error!r})")
    return report


def main(arguments: Sequence[str]) -> int:
    parser = make_parser()
    options = parser.parse_intermixed_args(arguments)
    if options.rounds < 2:
        parser.error("--rounds must be at least 2, to give a spread")
    if not 0 < options.seconds <= 60:
        parser.error("--seconds must be above 0 and at most 60")
    for flag, path in (("--json", options.json), ("--chart", options.chart)):
        if path and not path.parent.is_dir():
            parser.error(f"{flag}: there is no folder {path.parent}")
    if options.chart and options.chart.suffix not in chart.FORMATS:
        parser.error(f"--chart: the file's name must end in one of {', '.join(chart.FORMATS)}")
    if options.chart and not importlib.util.find_spec("matplotlib"):
        parser.error("--chart needs matplotlib. Install it with `pip install matplotlib`")

    show = partial(print, file=sys.stderr if options.json == Path("-") else sys.stdout, flush=True)
    try:
        report = (read if options.source else run)(parser, options, show)
    except SideError as error:
        print(f"hekla bench: cannot run on {error}", file=sys.stderr)
        return 1
    show(table.summary(report["cases"]))

    if options.json == Path("-"):
        print(json.dumps(report, indent=2))
    elif options.json:
        options.json.write_text(json.dumps(report, indent=2) + "\n")
    if options.chart and not chart.draw(report, options.chart):
        print("hekla bench: there are no times to draw", file=sys.stderr)
        return 1
    return 0 if all("skipped" in case or case["passed"] for case in report["cases"]) else 1
