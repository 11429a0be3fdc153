"""Makes TorchScript that is saved from Hekla open in a PyTorch without it.

The loader parses each device's name before it applies `map_location`, and knows Hekla only under
the name of its slot. Saving happens in C++, so the archive is rewritten afterwards.
"""

import functools
import io
import pickle
import pickletools
import re
import zipfile
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import torch

_DEVICE = re.compile(r"hekla(:\d+)?")
_DEVICE_IN_CODE = re.compile(rb'(?<=torch\.device\(")hekla(?=(:\d+)?")')
_SLOT = "privateuseone"
_PUTS = ("BINPUT", "LONG_BINPUT")
_GETS = ("BINGET", "LONG_BINGET")


def _pickled(text: str) -> bytes:
    return pickle.BINUNICODE + len(text).to_bytes(4, "little") + text.encode()


def _rename_in_pickle(data: bytes) -> bytes:
    """A module's own strings may spell the device's name too, and stay as they are."""
    steps = [(code.name, value, start) for code, value, start in pickletools.genops(data)]
    pieces = [data[start:end] for (*_, start), (*_, end) in pairwise(steps)] + [pickle.STOP]
    memo: dict[Any, Any] = {}
    pushes: list[tuple[int, str, Any]] = []
    for place, (name, value, _) in enumerate(steps):
        if name in _PUTS:
            memo[value] = pushes[-1][2]
        else:
            pushes.append((place, name, memo[value] if name in _GETS else value))
    for order, (place, _, value) in enumerate(pushes):
        if isinstance(value, str) and _DEVICE.fullmatch(value):
            # A storage ends with its device and its size.
            is_storage = [name for _, name, _ in pushes[order + 2 : order + 4]] == [
                "TUPLE",
                "BINPERSID",
            ]
            is_device = is_storage or pushes[order - 1][2] == "torch device"
            pieces[place] = _pickled(value.replace("hekla", _SLOT) if is_device else value)
    return b"".join(pieces)


def _renamed_records(archive: IO[bytes] | Path) -> dict[str, bytes]:
    records = {}
    with zipfile.ZipFile(archive) as zipped:
        for path in zipped.namelist():
            name = path.partition("/")[2]
            is_code = name.startswith("code/") and name.endswith(".py")
            if is_code or name in ("data.pkl", "constants.pkl", "traced_inputs.pkl"):
                old = zipped.read(path)
                if b"hekla" in old:
                    records[name] = (
                        _DEVICE_IN_CODE.sub(_SLOT.encode(), old)
                        if is_code
                        else _rename_in_pickle(old)
                    )
    return records


def _rewritten(archive: bytes, records: dict[str, bytes]) -> bytes:
    """PyTorch's own writer aligns the tensors, which loading by mmap needs."""
    result = io.BytesIO()
    writer = torch._C.PyTorchFileWriter(result)
    with zipfile.ZipFile(io.BytesIO(archive)) as zipped:
        for path in zipped.namelist():
            name = path.partition("/")[2]
            if name != ".data/serialization_id":
                data = records.get(name) or zipped.read(path)
                writer.write_record(name, data, len(data))
    writer.write_end_of_file()
    return result.getvalue()


def _portable_save(save: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(save)
    def save_portably(self: Any, filename: str, *args: Any, **kwargs: Any) -> None:
        save(self, filename, *args, **kwargs)
        path = Path(filename)
        if path.is_file() and (records := _renamed_records(path)):
            path.write_bytes(_rewritten(path.read_bytes(), records))

    return save_portably


def _portable_save_to_buffer(save: Callable[..., bytes]) -> Callable[..., bytes]:
    @functools.wraps(save)
    def save_portably(*args: Any, **kwargs: Any) -> bytes:
        archive = save(*args, **kwargs)
        records = _renamed_records(io.BytesIO(archive))
        return _rewritten(archive, records) if records else archive

    return save_portably


def install() -> None:
    kinds: tuple[Any, ...] = (torch._C.ScriptModule, torch._C.ScriptFunction)
    for kind in kinds:
        kind.save = _portable_save(kind.save)
        kind.save_to_buffer = _portable_save_to_buffer(kind.save_to_buffer)
