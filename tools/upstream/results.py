"""The outcomes of PyTorch's tests, and their summary."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

import yaml

PASSED, FAILED, SKIPPED, CRASHED = "passed", "failed", "skipped", "crashed"
EXPECTED = Path(__file__).with_name("expected_failures.yaml")

# An outcome and a message, by the test's name.
Results = dict[str, tuple[str, str]]


def read_results(path: Path) -> Results:
    """A test's last line counts."""
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return {name: (outcome, message) for name, outcome, message in map(json.loads, lines)}


def failures_of(results: Results) -> Results:
    return {name: result for name, result in results.items() if result[0] in (FAILED, CRASHED)}


def expected_kind(name: str, kinds: dict[str, dict[str, Any]]) -> str | None:
    file, test = name.partition("::")[0], name.rpartition("::")[2]
    for kind, row in kinds.items():
        if row.get("file", file) == file and any(
            re.fullmatch(f"{pattern}(_.*)?", test) for pattern in row["tests"]
        ):
            return kind
    return None


def report(results: Results) -> bool:
    """Prints the counts and what needs attention. Returns whether nothing does."""
    kinds = yaml.safe_load(EXPECTED.read_text(encoding="utf-8"))
    counted = [name for name, (outcome, _) in results.items() if outcome != SKIPPED]
    failures = failures_of(results)
    expected = Counter(expected_kind(name, kinds) for name in failures)
    for name, (outcome, message) in sorted(failures.items()):
        if not expected_kind(name, kinds):
            print(f"{outcome} {name}: {' '.join(message.split())[:300]}")
    unexpected = expected.pop(None, 0)
    for kind, count in expected.most_common():
        print(f"{count} expected failures: {kind}")
    passed = len(counted) - len(failures)
    files = len({name.partition("::")[0] for name in counted})
    print(
        f"{passed} of {len(counted)} tests in {files} files pass, "
        f"or of {passed + unexpected} without the expected failures."
    )
    return unexpected == 0
