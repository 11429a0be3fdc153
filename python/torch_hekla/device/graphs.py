"""Capturing launches once, and replaying them without the host's work."""

import itertools
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from torch_hekla._library import control
from torch_hekla.device import devices

PoolHandle = tuple[int, int]

_pool_numbers = itertools.count(1)


def graph_pool_handle() -> PoolHandle:
    """Names a memory pool for graphs to share. They must be replayed in the order of capture."""
    return 0, next(_pool_numbers)


def is_current_stream_capturing() -> bool:
    return bool(control.is_capturing(devices.current_device()))


class Graph:
    """Like `torch.cuda.CUDAGraph`. A replay uses the same memory as the capture."""

    def __init__(self, keep_graph: bool = False, num_rng_states: int = 8) -> None:
        self._captured: tuple[int, PoolHandle, weakref.finalize[[int], Graph]] | None = None

    def capture_begin(
        self,
        pool: PoolHandle | None = None,
        capture_error_mode: str = "global",
        check_input_liveness: bool = False,
    ) -> None:
        """From here on, this thread's work on the current device is recorded and does not run."""
        self._begin(pool, is_private=False)

    def _begin(self, pool: PoolHandle | None, is_private: bool) -> None:
        """A private capture leaves out the work that autograd's threads do for this one."""
        if self._captured:
            raise RuntimeError("This graph already holds a capture. Call reset(), or make another.")
        if pool is None:
            pool = graph_pool_handle()
        if not (isinstance(pool, tuple) and len(pool) == 2 and isinstance(pool[1], int)):
            raise TypeError(
                f"pool must come from graph_pool_handle() or Graph.pool(), not {pool!r}"
            )
        devices.init()
        number = control.begin_capture(devices.current_device(), pool[1], is_private)
        self._captured = number, pool, weakref.finalize(self, control.release_graph, number)

    def capture_end(self) -> None:
        control.end_capture(self._capture()[0])

    def replay(self) -> None:
        control.replay(self._capture()[0])

    def pool(self) -> PoolHandle:
        return self._capture()[1]

    def reset(self) -> None:
        """Forgets the capture, and lets its pool's free memory serve other work."""
        if self._captured:
            self._captured[2]()
            self._captured = None

    def register_generator_state(self, generator: torch.Generator) -> None:
        """Does nothing: a capture notes every generator that is drawn from."""

    def _capture(self) -> tuple[int, PoolHandle]:
        if not self._captured:
            raise RuntimeError("This graph holds no capture. Use `with torch.hekla.graph(graph):`.")
        return self._captured[:2]


@contextmanager
def graph(
    graph: Graph,
    pool: PoolHandle | None = None,
    stream: torch.Stream | None = None,
    capture_error_mode: str = "global",
    enable_annotations: bool = False,
    annotation_config: dict[str, object] | None = None,
    check_input_liveness: bool = False,
) -> Iterator[None]:
    """Captures the block's work into `graph`. If the block raises, the graph is left empty."""
    with devices.device(stream.device if stream else None):
        # Weights that autocast has cached would be freed under the graph.
        torch.clear_autocast_cache()
        graph.capture_begin(pool, capture_error_mode)
        try:
            yield
            graph.capture_end()
        except BaseException:
            graph.reset()
            raise
        finally:
            # Those that it has cached meanwhile hold nothing until a replay.
            torch.clear_autocast_cache()
