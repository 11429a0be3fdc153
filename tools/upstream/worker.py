"""The pytest plugin with which run.py runs one file of PyTorch's tests, in a process of its own."""

import faulthandler
import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
import torch

from upstream import stand_ins
from upstream.results import CRASHED, FAILED, PASSED, SKIPPED, read_results


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--job", type=json.loads)


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Worker(**config.getoption("--job")))


class Worker:
    def __init__(
        self, file: str, device: str, results: str, most: int, seconds: int, only: str
    ) -> None:
        self._file, self._device, self._path = file, device, Path(results)
        self._most, self._seconds, self._only = most, seconds, re.compile(only)
        self._stacks = self._path.with_suffix(".stacks").open("a", encoding="utf-8")
        if device in ("hekla", "mps"):
            import torch_hekla

            if device == "mps":
                torch_hekla.pose_as("mps")
        stand_ins.install(device)

    def _name_of(self, item: Any) -> str:
        """It is the same for every device."""
        group = re.sub("(PRIVATEUSE1|HEKLA|CUDA|CPU)$", "", item.cls.__name__)
        test = re.sub(f"_{self._device}(?!.*_{self._device}(_|$))(?=_|$)", "", item.name)
        return f"{self._file}::{group}::{test}"

    def _record(self, name: str, outcome: str, message: str = "") -> None:
        with self._path.open("a", encoding="utf-8") as results:
            print(json.dumps([name, outcome, message[:2000]]), file=results)

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        """Keeps some of the parametrisations of each device-generic test that has not yet run."""
        from torch.testing._internal.common_device_type import DeviceTypeTestBase

        by_test = defaultdict(list)
        for item in items:
            # test_mps.py names its device itself.
            if item.cls and issubclass(item.cls, DeviceTypeTestBase) != (self._device == "mps"):
                by_test[item.cls, getattr(item.cls, item.name).__name__].append(item)

        for tests, _ in by_test:
            stand_ins.mend(tests)

        def lot(item: Any) -> bytes:
            return hashlib.sha256(self._name_of(item).encode()).digest()

        done = read_results(self._path)
        chosen = [item for each in by_test.values() for item in sorted(each, key=lot)[: self._most]]
        names = {item: self._name_of(item) for item in chosen}
        items[:] = [i for i, name in names.items() if name not in done and self._only.search(name)]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._record(f"{self._file}::import", FAILED, report.longreprtext[-1000:])

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        # This stands if the process ends, and the next process then goes on behind it.
        self._record(self._name_of(item), CRASHED, f"crashed, or ran for {self._seconds} seconds")
        self._outcome = SKIPPED, ""
        faulthandler.dump_traceback_later(self._seconds, exit=True, file=self._stacks)
        result = yield
        faulthandler.cancel_dump_traceback_later()
        self._record(self._name_of(item), *self._outcome)
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self) -> Iterator[None]:
        """A late error would otherwise fail the next test."""
        yield
        if self._device != "cpu":
            getattr(torch, self._device).synchronize()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._outcome[0] == FAILED:
            return
        if report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            where = re.findall(r"test_\w+\.py:\d+", report.longreprtext)[-1:]
            self._outcome = (
                FAILED,
                " ".join([*where, crash.message if crash else report.longreprtext]),
            )
        elif report.when == "call" and report.passed:
            self._outcome = PASSED, ""
