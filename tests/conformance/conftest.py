"""The options of the conformance run, and its file of results."""

import argparse
import json
import warnings
from pathlib import Path

import pytest
import torch

from conformance.databases import dtype_name, name_of
from conformance.selection import cases


def parse_dtypes(text):
    for name in text.split(","):
        if not isinstance(getattr(torch, name, None), torch.dtype):
            raise argparse.ArgumentTypeError(f"{name} is not a dtype, as float32 is")
    return [dtype_name(getattr(torch, name)) for name in text.split(",")]


def parse_shard(text):
    shard, shards = map(int, text.split("/"))
    if not 1 <= shard <= shards:
        raise argparse.ArgumentTypeError(f"{text} is not a shard, as 1/4 to 4/4 are")
    return shard, shards


def pytest_addoption(parser):
    add = parser.getgroup("conformance").addoption
    add("--whole", action="store_true", help="every dtype and sample, in place of the slice")
    add("--dtypes", type=parse_dtypes, help="only these, such as float32,int64")
    add("--samples", type=int, help="with --whole, at most so many samples of each entry")
    add("--shard", type=parse_shard, default=(1, 1), help="a share of the entries, such as 2/4")
    add("--slice-seed", type=int, default=0, help="chooses the slice's dtypes and samples")
    add("--results", type=Path, help="append each outcome to this file, as a line of JSON")


def check_of(function):
    return function.__name__.removeprefix("test_")


def pytest_generate_tests(metafunc):
    if covers := metafunc.definition.get_closest_marker("covers"):
        chosen = cases(metafunc.config, check_of(metafunc.function), *covers.args)
        metafunc.parametrize("case", list(chosen))


@pytest.fixture(autouse=True)
def true_float32():
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False), warnings.catch_warnings():
        # Many samples are of deprecated forms.
        warnings.simplefilter("ignore")
        yield


def outcome_of(call):
    """What the check itself did, whether or not it was expected to fail."""
    if call.excinfo is None:
        return "passed"
    return "skipped" if call.excinfo.errisinstance(pytest.skip.Exception) else "failed"


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item, call):
    report = yield
    path = item.config.option.results
    if path and call.when == "call" and (case := item.funcargs.get("case")):
        record = {
            "check": check_of(item.function),
            "entry": name_of(case.entry),
            "dtype": case.dtype and dtype_name(case.dtype),
            "outcome": outcome_of(call),
            "reason": case.row.reason if hasattr(report, "wasxfail") else None,
            "compared": case.compared,
            "distance": max((each.distance for each in case.failures), default=None),
            "errors": sorted({each.error[:300] for each in case.failures} - {""}),
            "error": str(call.excinfo.value)[:1000] if call.excinfo else None,
            "strict": not call.excinfo and not case.near_misses,
            "near_miss": case.near_misses[0][:1000] if case.near_misses else None,
            "whole": case.is_whole,
            "seconds": round(report.duration, 2),
            "device": torch.hekla.get_device_name(),
            "torch": torch.__version__,
        }
        # One short write in append mode, so that workers can share the file.
        with path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record) + "\n")
    return report
