"""Time kernels and models on Hekla beside CUDA, or beside the CPU where there is no CUDA."""

import argparse
import fnmatch
import json
import os
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from hekla_cli.bench import table
from hekla_cli.bench.measure import Side, SideError, measure


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="hekla bench", description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help="a case, a group or a pattern; all by default")
    add("--list", action="store_true", help="print the groups and their cases")
    add("--json", type=Path, metavar="FILE", help="also write the results here; - prints only them")
    add("--beside", choices=("cuda", "cpu"), help="the rival; CUDA if there is one")
    add(
        "--size",
        choices=("small", "medium", "full"),
        help="default: small on a software driver, medium beside the CPU, full beside CUDA",
    )
    add("--rounds", type=int, default=7, help="timed rounds on each side (default: 7)")
    add("--channels-last", action="store_true", help="use that memory format on both sides")
    add("--cold", action="store_true", help="start Hekla with an empty kernel cache")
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
    for pattern in patterns or ["*"]:
        matches = groups.get(pattern) or fnmatch.filter(names, pattern)
        if not matches:
            known = ", ".join([*groups, *names])
            raise ValueError(f"no case matches '{pattern}'. Choose from {known}")
        chosen += matches
    return list(dict.fromkeys(chosen))


def run_cases(
    names: list[str], hekla: Side, reference: Side, options: argparse.Namespace
) -> dict[str, Any]:
    table_file = sys.stderr if options.json == Path("-") else sys.stdout
    devices = {
        "hekla": hekla.ask("open", "hekla"),
        "reference": reference.ask("open", options.beside or "auto"),
    }
    reference.label = devices["reference"]["device"]
    gpu_size = "full" if reference.label == "cuda" else "medium"
    size = options.size or ("small" if devices["hekla"]["is_software"] else gpu_size)
    print(table.heading(**devices), file=table_file, flush=True)

    cases = []
    for name in names:
        try:
            case = measure(name, hekla, reference, size, options.channels_last, options.rounds)
            if options.kernels and "skipped" not in case:
                case["launches"] = hekla.ask("kernels")
        except SideError as error:
            case = {"name": name, "passed": False, "failure": str(error)}
            error.side.restart()
        print(table.row(case), file=table_file, flush=True)
        if "launches" in case:
            print(table.kernels(case["launches"], options.kernels), file=table_file, flush=True)
        hekla.ask("release")
        reference.ask("release")
        cases.append(case)
    return {**devices, "size": size, "channels_last": options.channels_last, "cases": cases}


def main(arguments: Sequence[str]) -> int:
    parser = make_parser()
    options = parser.parse_intermixed_args(arguments)
    if options.rounds < 2:
        parser.error("--rounds must be at least 2, to give a spread")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"--json: there is no folder {options.json.parent}")

    with ExitStack() as stack:
        environment = dict(os.environ)
        environment.pop("HEKLA_POSE", None)  # under `hekla run`, the rival would be Hekla too
        if options.cold:
            environment["HEKLA_CACHE_DIR"] = stack.enter_context(tempfile.TemporaryDirectory())
        hekla = stack.enter_context(closing(Side("hekla", environment)))
        reference = stack.enter_context(closing(Side(options.beside or "rival", environment)))
        try:
            groups = hekla.ask("groups")
            if options.list:
                print("\n".join(f"{group}: {' '.join(names)}" for group, names in groups.items()))
                return 0
            try:
                names = select(options.cases, groups)
            except ValueError as error:
                parser.error(str(error))
            report = run_cases(names, hekla, reference, options)
        except SideError as error:
            print(f"hekla bench: cannot run on {error}", file=sys.stderr)
            return 1

    if options.json == Path("-"):
        print(json.dumps(report, indent=2))
    elif options.json:
        options.json.write_text(json.dumps(report, indent=2) + "\n")
    return 0 if all("skipped" in case or case["passed"] for case in report["cases"]) else 1
