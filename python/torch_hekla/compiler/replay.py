"""`mode="reduce-overhead"`: records a compiled graph's launches, and replays them.

A replay writes to the memory of its recording. So it takes place only while nothing outside holds
that memory, and the results of earlier calls never change.
"""

import logging
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any

import torch

from torch_hekla import device as hekla
from torch_hekla._library import control

Tensor = torch.Tensor
Model = Callable[[list[Any]], Sequence[Any]]

log = logging.getLogger(__name__)

# Each holds its own memory. Calls of other sizes, or with other parameters, run without one.
MOST_RECORDINGS = 32
# Results that outlive the next call are copied from then on, unless they are many.
MOST_COPIED_RESULTS = 8


def _without_repeats(tensor: Tensor) -> Tensor:
    """An expanded tensor cannot be copied to."""
    if 0 not in tensor.stride():
        return tensor
    sizes = [
        min(size, 1) if stride == 0 else size for size, stride in zip(tensor.shape, tensor.stride())
    ]
    return tensor.as_strided(sizes, tensor.stride())


def _empty_like(tensor: Tensor) -> Tensor:
    return tensor.new_empty_strided(tensor.shape, tensor.stride())


def _storage(tensor: Tensor) -> int:
    return tensor.untyped_storage()._cdata


def _extent(storage: torch.UntypedStorage) -> tuple[int, int]:
    return storage.data_ptr(), storage.nbytes()


class _Recording:
    """`copied` numbers the storages, in the order of the outputs, that are not handed out."""

    def __init__(
        self, model: Model, inputs: list[Any], moving: Sequence[int], copied: set[int]
    ) -> None:
        self._stand_ins = {index: _empty_like(inputs[index]) for index in moving}
        given = [self._stand_ins.get(index, each) for index, each in enumerate(inputs)]
        fixed = {
            _storage(each): index
            for index, each in enumerate(inputs)
            if isinstance(each, Tensor) and index not in self._stand_ins
        }
        self._graph = hekla.Graph()
        self._graph._begin(None, is_private=True)
        try:
            outputs = model(given)
            self._graph.capture_end()
        except BaseException:
            self._graph.reset()
            raise

        # An input must not be kept alive, so a view of one is described instead.
        self._own: dict[int, list[tuple[int, Tensor]]] = {}
        self._views: list[tuple[int, int, Any]] = []
        self._others = [None if isinstance(each, Tensor) else each for each in outputs]
        for place, output in enumerate(outputs):
            if not isinstance(output, Tensor):
                continue
            index = fixed.get(_storage(output))
            if index is None:
                self._own.setdefault(_storage(output), []).append((place, output))
            elif output is inputs[index]:
                self._views.append((place, index, None))
            else:
                dtype, _, *geometry = _placement(output)
                distance = output.data_ptr() - inputs[index].data_ptr()
                self._views.append((place, index, (dtype, distance, *geometry)))
        self._copied = {key for number, key in enumerate(self._own) if number in copied}
        self._storages = [members[0][1].untyped_storage() for members in self._own.values()]
        self._extents = list(map(_extent, self._storages))
        self._idle_counts: list[int] = []

    def _counts(self) -> list[int]:
        """Tensors count in the first term, and a program's own hold on a storage in the second."""
        count_users = torch._C._storage_Use_Count
        return [count_users(each._cdata) + sys.getrefcount(each) for each in self._storages]

    def held_storages(self) -> list[int]:
        counts = zip(self._counts(), self._idle_counts)
        return [number for number, (now, idle) in enumerate(counts) if now > idle]

    def moved_storages(self) -> list[int]:
        """Those that were resized, and so have left the memory to which a replay writes."""
        extents = zip(map(_extent, self._storages), self._extents)
        return [number for number, (now, recorded) in enumerate(extents) if now != recorded]

    def replay(self, inputs: list[Any], mutated: Sequence[int]) -> list[Any]:
        if not self._idle_counts:
            self._idle_counts = self._counts()
        for index, stand_in in self._stand_ins.items():
            _without_repeats(stand_in).copy_(_without_repeats(inputs[index]))
        self._graph.replay()
        for index in mutated:
            inputs[index].copy_(self._stand_ins[index])

        outputs = self._others.copy()
        for key, members in self._own.items():
            if key not in self._copied:
                for place, output in members:
                    outputs[place] = output.detach()
                continue
            storage = members[0][1].untyped_storage().clone()
            for place, output in members:
                outputs[place] = _placed(storage, *_placement(output))
        for place, index, placement in self._views:
            outputs[place] = _view_of(inputs[index], *placement) if placement else inputs[index]
        inputs.clear()
        return outputs


def _placement(tensor: Tensor) -> tuple[Any, ...]:
    return tensor.dtype, tensor.storage_offset(), tensor.shape, tensor.stride()


def _placed(storage: torch.UntypedStorage, dtype: torch.dtype, *geometry: Any) -> Tensor:
    return torch.empty(0, dtype=dtype, device=storage.device).set_(storage, *geometry)


def _view_of(base: Tensor, dtype: torch.dtype, distance: int, *geometry: Any) -> Tensor:
    """It starts `distance` bytes after `base`."""
    offset = (base.storage_offset() * base.itemsize + distance) // dtype.itemsize
    return _placed(base.untyped_storage(), dtype, offset, *geometry)


class Replayer:
    """Stands in for `model`. Inputs that are not `static` are copied for each replay."""

    def __init__(
        self, model: Model, device: int, static: Sequence[int], mutated: Sequence[int]
    ) -> None:
        self._model, self._device = model, device
        self._static, self._mutated = set(static), set(mutated)
        self._is_surveyed = False
        self._is_recordable = True
        self._seen: set[tuple[Any, ...]] = set()
        self._recordings: dict[tuple[Any, ...], _Recording] = {}
        self._copied: set[int] = set()
        self._lock = threading.Lock()

    def __call__(self, inputs: list[Any]) -> Sequence[Any]:
        if self._is_recordable and self._lock.acquire(blocking=False):
            try:
                if recording := self._recording_for(inputs):
                    with torch.no_grad():
                        return recording.replay(inputs, self._written_back)
            finally:
                self._lock.release()
        return self._model(inputs)

    def _survey(self, inputs: list[Any]) -> None:
        tensors = [index for index, each in enumerate(inputs) if isinstance(each, Tensor)]
        self._numbers = [index for index, each in enumerate(inputs) if isinstance(each, int)]
        self._fixed = [index for index in tensors if index in self._static]
        self._moving = [index for index in tensors if index not in self._static]
        self._written_back = [index for index in self._moving if index in self._mutated]
        # A value that the host reads would be frozen into the recording.
        self._is_recordable = len(tensors) + len(self._numbers) == len(inputs) and all(
            inputs[index].device.type == "hekla" for index in tensors
        )
        self._is_surveyed = True

    def _recording_for(self, inputs: list[Any]) -> _Recording | None:
        if not self._is_surveyed:
            self._survey(inputs)
        if not self._is_recordable or control.is_capturing(self._device):
            return None
        numbers = [inputs[index] for index in self._numbers]
        # No Python code runs for each parameter.
        addresses = map(Tensor.data_ptr, map(inputs.__getitem__, self._fixed))
        key = torch.is_inference_mode_enabled(), *numbers, *addresses
        if recording := self._recordings.get(key):
            moved, held = recording.moved_storages(), recording.held_storages()
            if not (moved or held):
                return recording
            copied = self._copied.union(moved, held)
            is_few = len(copied) <= MOST_COPIED_RESULTS
            if is_few or moved:
                del self._recordings[key], recording
            if not is_few:
                return None
            self._copied = copied
        # The first call runs as it is, which lets it build and choose its kernels.
        elif key not in self._seen or len(self._recordings) >= MOST_RECORDINGS:
            if len(self._seen) > MOST_RECORDINGS**2:
                self._seen.clear()
            self._seen.add(key)
            return None
        return self._record(key, inputs)

    def _record(self, key: tuple[Any, ...], inputs: list[Any]) -> _Recording | None:
        try:
            with hekla.device(self._device):
                self._recordings[key] = _Recording(self._model, inputs, self._moving, self._copied)
        except RuntimeError as error:  # Memory ran short, or an operator had to wait.
            log.warning("A compiled graph runs without replay, as recording it failed: %s", error)
            self._is_recordable = False
            self._recordings.clear()
        return self._recordings.get(key)
