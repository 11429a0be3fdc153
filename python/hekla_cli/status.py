"""`hekla status`: each device's memory in use."""

import argparse
import os
import re
import sys
import time
from collections.abc import Sequence
from pathlib import Path

MIB = 2**20
MEMINFO = Path("/proc/meminfo")
CLEAR_SCREEN = "\x1b[H\x1b[J"


def host_memory() -> tuple[int, int]:
    """Free and total bytes."""
    fields = dict(re.findall(r"(\w+):\s+(\d+) kB", MEMINFO.read_text(encoding="ascii")))
    return int(fields["MemAvailable"]) * 1024, int(fields["MemTotal"]) * 1024


def table() -> str:
    from torch_hekla import device as hekla

    hekla.init()  # With no device, it raises and says why.
    lines = [f"{'Device':8}{'Used MiB':>10}{'Total MiB':>11}{'Share':>7}  Name"]
    for index in range(hekla.device_count()):
        properties = hekla.get_device_properties(index)
        # A software driver's memory is the host's, and it counts only this process's share.
        is_host = properties.kind == "software" and MEMINFO.exists()
        free, total = host_memory() if is_host else hekla.mem_get_info(index)
        used, name = total - free, properties.name + (", in the host's memory" if is_host else "")
        lines.append(
            f"hekla:{index:<2}{used // MIB:10}{total // MIB:11}{used / total:7.0%}  {name}"
        )
    return "\n".join(lines)


def seconds(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise ValueError(text)
    return float(text)


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="hekla status", description="Show each device's memory in use, by all programs."
    )
    parser.add_argument(
        "--watch",
        nargs="?",
        const=1.0,
        type=seconds,
        metavar="SECONDS",
        help="show it again at this interval, until Ctrl-C (default: 1)",
    )
    interval = parser.parse_args(arguments).watch
    os.environ.pop("HEKLA_MEMORY_LIMIT", None)  # It would pass for the device's total.
    while True:
        try:
            text = table()
        except (ImportError, RuntimeError, ValueError) as error:
            print(f"hekla status: {str(error).splitlines()[0]}", file=sys.stderr)
            return 1
        print(CLEAR_SCREEN + text if interval and sys.stdout.isatty() else text, flush=True)
        if not interval:
            return 0
        time.sleep(interval)
