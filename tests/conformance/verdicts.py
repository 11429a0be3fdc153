"""Holds all of a check's failures against its row of expected failures, if it has one."""

import re
from typing import NamedTuple

import pytest

MOST_SHOWN = 3


class Failure(NamedTuple):
    description: str
    # The largest |ours - CPU's| / (1 + |CPU's|) among the finite elements that disagree. For
    # integers, the largest difference.
    distance: float = 0
    # What is no matter of degree: an exception, another distribution, or NaN or infinity.
    error: str = ""

    @classmethod
    def of(cls, exception):
        text = f"{type(exception).__name__}: {exception}"
        return cls(text, error=text.splitlines()[0])


def is_allowed(failure, row):
    is_named = not failure.error or re.fullmatch(row.error, failure.error)
    return is_named and failure.distance <= row.bound


def conclude(failures, row):
    if unexpected := [each for each in failures if not (row and is_allowed(each, row))]:
        farthest = max(each.distance for each in unexpected)
        shown = "\n".join(each.description for each in unexpected[:MOST_SHOWN])
        pytest.fail(f"{len(unexpected)} failures, up to a distance of {farthest:.2g}:\n{shown}")
    if failures:
        pytest.xfail(row.reason)
    if row:
        pytest.fail(f"It passes now, so take it out of the row: {row.reason}")
