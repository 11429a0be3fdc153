"""Snapshots of the allocator, and its history, in the format that PyTorch's viewer reads."""

import itertools
import os
import pickle
import sys
from collections.abc import Sequence
from typing import Any

from torch_hekla._library import control
from torch_hekla.device.devices import DeviceLike, device_count

Record = dict[str, Any]

_ACTIONS = ("alloc", "free_requested", "free_completed", "segment_alloc", "segment_free")


def _record_memory_history(
    enabled: str | bool | None = "all",
    context: str | bool | None = "all",
    stacks: str = "all",
    max_entries: int = sys.maxsize,
    device: DeviceLike = None,
    clear_history: bool = False,
    compile_context: bool = False,
    global_record_annotations: bool = False,
    skip_actions: Sequence[str] | None = None,
    trace_alloc_max_entries: int | None = None,
    trace_alloc_record_context: bool = True,
) -> None:
    """Records on every device. "state" keeps who made each live block, and "all" each event too.

    Only allocations have stacks, and those hold no C++ frames.
    """
    for name, value, choices in (
        ("enabled", enabled, ("all", "state", None, True, False)),
        ("context", context, ("all", "alloc", "state", None, True, False)),
        ("stacks", stacks, ("all", "python")),
    ):
        if value not in choices:
            raise ValueError(f"{name} is {value!r}. Use one of {choices}.")
    most = max_entries if trace_alloc_max_entries is None else trace_alloc_max_entries
    if most < 0:
        raise ValueError(f"max_entries is {most}, which is negative")
    skipped = sum(1 << bit for bit, name in enumerate(_ACTIONS) if name in (skip_actions or ()))
    most = 0 if enabled == "state" else most
    control.record_memory(bool(enabled), bool(context), most, skipped, clear_history)


def _segment(rows: list[list[int]], owners: dict[int, list[Record]]) -> Record:
    index, _, is_small, pool = rows[0][:4]
    blocks: list[Record] = []
    for *_, address, size, requested in rows:
        state = "active_allocated" if requested else "inactive"
        sizes = {"size": size, "requested_size": requested}
        frames = owners.get(address, [])
        blocks.append({"address": address, **sizes, "state": state, "frames": frames})
    active = sum(each["size"] for each in blocks if each["requested_size"])
    return {
        "device": index,
        "address": blocks[0]["address"],
        "total_size": sum(each["size"] for each in blocks),
        "allocated_size": active,
        "active_size": active,
        "requested_size": sum(each["requested_size"] for each in blocks),
        "stream": 0,
        "segment_type": "small" if is_small else "large",
        "segment_pool_id": (0, pool),
        "is_expandable": False,
        "frames": [],
        "blocks": blocks,
    }


def _snapshot(device: DeviceLike = None, augment_with_fx_traces: bool = False) -> Record:
    """Every device's segments and recorded events."""
    events, owner_rows, *columns = control.memory_history()
    frames = [{"filename": file, "name": name, "line": line} for file, name, line in zip(*columns)]
    owners = {address: [frames[each] for each in stack] for address, *stack in owner_rows}
    traces: list[list[Record]] = [[] for _ in range(device_count())]
    for index, action, address, size, time, *stack in events:
        event = {"action": _ACTIONS[action], "addr": address, "size": size, "time_us": time}
        traces[index].append({**event, "stream": 0, "frames": [frames[each] for each in stack]})
    parts = itertools.groupby(control.memory_blocks(), lambda row: row[:4])
    return {
        "segments": [_segment([*rows], owners) for _, rows in parts],
        "device_traces": traces,
        "allocator_settings": {},
        "external_annotations": [],
    }


def _dump_snapshot(
    filename: str | os.PathLike[str] = "dump_snapshot.pickle", augment_with_fx_traces: bool = False
) -> None:
    with open(filename, "wb") as file:
        pickle.dump(_snapshot(), file)
