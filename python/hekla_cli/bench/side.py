"""The worker processes, as the benchmark sees them."""

import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any


class SideError(RuntimeError):
    """A request failed in a worker, or the worker is gone."""

    def __init__(self, side: "Side", problem: str) -> None:
        super().__init__(f"{side.label}: {problem}")
        self.side = side


class Side:
    """A worker process. `ask` calls a method of `worker.Worker` in it."""

    def __init__(
        self, label: str, device: str, environment: Mapping[str, str], mode: str | None = None
    ) -> None:
        self.mode = mode  # of torch.compile, which None leaves out
        self.label = label
        self.device = device
        self._environment = environment
        self._process = self._start()

    def _start(self) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            [sys.executable, "-m", "hekla_cli.bench.worker"],
            env=self._environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def ask(self, *request: object) -> Any:
        self.send(*request)
        return self.receive()

    def send(self, *request: object) -> None:
        with suppress(BrokenPipeError):
            print(json.dumps(request), file=self._process.stdin, flush=True)

    def receive(self) -> Any:
        assert self._process.stdout
        line = self._process.stdout.readline()
        if not line:
            raise SideError(self, f"the process ended with status {self._process.wait()}")
        reply = json.loads(line)
        if "error" in reply:
            raise SideError(self, reply["error"])
        return reply["result"]

    def restart(self) -> None:
        """A failure may have ended the process or lost its device."""
        self.close()
        self._process = self._start()
        self.ask("open", self.device)

    def close(self) -> None:
        with suppress(BrokenPipeError):
            self._process.communicate()


def ask_together(requests: Mapping[Side, Sequence[object]]) -> dict[Side, Any]:
    """For requests that are not timed. Every side has replied before a failure is raised."""
    for side, request in requests.items():
        side.send(*request)
    replies, failures = {}, []
    for side in requests:
        try:
            replies[side] = side.receive()
        except SideError as error:
            failures.append(error)
    if failures:
        raise failures[0]
    return replies
