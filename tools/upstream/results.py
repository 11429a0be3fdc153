"""The outcomes of PyTorch's tests, and how they compare with another device's."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

PASSED, FAILED, SKIPPED, CRASHED = "passed", "failed", "skipped", "crashed"
EXPECTED = Path(__file__).with_name("expected_failures.yaml")

# An outcome and a message, by the test's name.
Results = dict[str, tuple[str, str]]


def read_results(paths: Iterable[Path]) -> Results:
    """A test's last line counts."""
    texts = (path.read_text(encoding="utf-8") for path in paths if path.exists())
    rows = (json.loads(line) for text in texts for line in text.splitlines())
    return {name: (outcome, message) for name, outcome, message in rows}


def expected_kind(name: str, kinds: dict[str, dict[str, Any]]) -> str | None:
    file, test = name.partition("::")[0], name.rpartition("::")[2]
    for kind, row in kinds.items():
        if row.get("file", file) == file and any(
            re.fullmatch(f"{pattern}(_.*)?", test) for pattern in row["tests"]
        ):
            return kind
    return None


def report(ours: Results, reference: Results | None) -> bool:
    """Prints the counts and what needs attention. Returns whether nothing does."""
    kinds = yaml.safe_load(EXPECTED.read_text(encoding="utf-8"))
    counted = {
        name: result
        for name, result in ours.items()
        if result[0] != SKIPPED and (reference is None or reference.get(name, [""])[0] == PASSED)
    }
    failures = {name: result for name, result in counted.items() if result[0] != PASSED}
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
