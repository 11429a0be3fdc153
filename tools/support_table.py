"""Writes docs/reference/support.md from the results of conformance runs.

See docs/contributing/conformance.md.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Record = dict[str, Any]

FIRST_DTYPES = (
    *("float32", "float64", "float16", "bfloat16", "complex64", "complex128", "complex32"),
    *("int64", "int32", "int16", "int8", "uint8", "bool"),
)
OPERATOR_LETTERS = {"values": "V", "gradients": "G", "sparse": "S", "errors": "E"}
MODULE_LETTERS = {"module": "M", "module_errors": "E"}
# What a pass is marked with where this field of its record is false.
MARKS = {"strict": "°", "whole": "?"}
TITLES = {
    "values": "Values",
    "gradients": "Gradients",
    "sparse": "Sparse",
    "module": "Modules",
    "errors": "operators",
    "module_errors": "modules",
}

INTRODUCTION = """\
# Supported operators

`tools/support_table.py` writes this page from a [conformance run](conformance.md). Every result is
from the device, with `HEKLA_FALLBACK=error`. The run used {setups}.

## Totals

Entries that passed, of those that the CPU supports. A number with ° counts the passes in which an
element missed the plain tolerance, and was [held to double precision](conformance.md#tolerances)
instead. One with ? counts those for which only some of the entry's samples were run.
"""
LEGEND = """\
V stands for values, G for gradients, S for sparse inputs, M for a module's values and gradients,
and E for error inputs. A capital passed on every sample, a small letter passed on the samples that
were run, one with ° needed double precision, and one that is ~~struck out~~ failed. Anything else
was not run, or the CPU lacks it.
"""


def read_records(paths: Iterable[Path]) -> list[Record]:
    """The latest of each check, except that a partial pass does not replace a whole one."""
    latest: dict[tuple[str, str, str], Record] = {}
    for path in paths:
        for record in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
            key = record["check"], record["entry"], record["dtype"]
            earlier = latest.get(key)
            if record["whole"] or not (earlier and has_passed(earlier) and has_passed(record)):
                latest[key] = record
    return [
        record
        for record in latest.values()
        if record["outcome"] != "skipped" and record["check"] in TITLES
    ]


def has_passed(record: Record) -> bool:
    return record["outcome"] == "passed"


def grouped(records: Iterable[Record], field: str) -> defaultdict[Any, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[record[field]].append(record)
    return groups


def dtypes_in(records: Iterable[Record]) -> list[str]:
    names = {record["dtype"] for record in records} - {None}
    return [name for name in FIRST_DTYPES if name in names] + sorted(names - set(FIRST_DTYPES))


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"|{'|'.join(cells)}|\n" for cells in lines)


def tally(records: list[Record]) -> str:
    passes = [record for record in records if has_passed(record)]
    counts = {mark: sum(not record[field] for record in passes) for field, mark in MARKS.items()}
    notes = ", ".join(f"{count}{mark}" for mark, count in counts.items() if count)
    brackets = f" ({notes})" if notes else ""
    return f"{len(passes)} of {len(records)}{brackets}" if records else ""


def totals(records: list[Record]) -> str:
    checks = ["values", "gradients", "sparse", "module"]
    by_dtype = grouped(records, "dtype")
    rows = (
        [dtype, *(tally(grouped(by_dtype[dtype], "check")[check]) for check in checks)]
        for dtype in dtypes_in(records)
    )
    errors = grouped(by_dtype[None], "check")
    counts = " and for ".join(f"{tally(errors[check])} {TITLES[check]}" for check in errors)
    text = table(["Dtype", *(TITLES[check] for check in checks)], rows)
    return text + (f"\nThe error inputs raise as PyTorch expects for {counts}.\n" if errors else "")


def failures(records: list[Record]) -> str:
    by_reason = grouped((record for record in records if not has_passed(record)), "reason")
    rows = (
        [
            reason or "Unexpected",
            ", ".join(f"`{name}`" for name in sorted(grouped(failed, "entry"))),
        ]
        for reason, failed in by_reason.items()
    )
    return table(["Reason", "Entries"], sorted(rows))


def cell(records: list[Record], letters: dict[str, str]) -> str:
    def mark(record: Record) -> str:
        letter = letters[record["check"]]
        if not has_passed(record):
            return f"~~{letter}~~"
        letter = letter if record["whole"] else letter.lower()
        return letter if record["strict"] else letter + MARKS["strict"]

    return " ".join(
        mark(record) for check in letters for record in grouped(records, "check")[check]
    )


def entries(records: list[Record], letters: dict[str, str]) -> str:
    records = [record for record in records if record["check"] in letters]
    dtypes = dtypes_in(records)
    rows = (
        [f"`{name}`", *(cell(grouped(own, "dtype")[dtype], letters) for dtype in [*dtypes, None])]
        for name, own in sorted(grouped(records, "entry").items())
    )
    return table(["Entry", *dtypes, "Errors"], rows)


def page(records: list[Record]) -> str:
    setups = sorted({f"PyTorch {record['torch']} on {record['device']}" for record in records})
    return "\n".join(
        [
            INTRODUCTION.format(setups=" and ".join(setups)),
            totals(records),
            "## Failures\n",
            failures(records),
            "## Operators\n",
            LEGEND,
            entries(records, OPERATOR_LETTERS),
            "## Modules\n",
            entries(records, MODULE_LETTERS),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="files written with --results")
    parser.add_argument(
        "--output", type=Path, default=Path(__file__).parents[1] / "docs/reference/support.md"
    )
    arguments = parser.parse_args()
    arguments.output.write_text(page(read_records(arguments.results)), encoding="utf-8")


if __name__ == "__main__":
    main()
