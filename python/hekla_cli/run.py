"""`hekla run`: become `python`, with a start-up hook that makes `cuda` and `mps` mean Hekla.

The program runs in a real interpreter of its own, so its arguments, `sys.path`, tracebacks,
signals and exit status are Python's. The hook travels in the environment, so it reaches children.
"""

import argparse
import os
import signal
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

POSES = ("cuda", "mps")
TORCHRUN = ("-m", "torch.distributed.run")
STARTUP_FOLDER = str(Path(__file__).resolve().parent / "startup")


def pose_in_children(names: Iterable[str]) -> None:
    """Make every Python process that this one starts pose as `names` once it imports torch."""
    os.environ["HEKLA_POSE"] = ",".join(sorted(names))
    path = os.environ.get("PYTHONPATH")
    folders = path.split(os.pathsep) if path else []
    if STARTUP_FOLDER not in folders:
        os.environ["PYTHONPATH"] = os.pathsep.join([STARTUP_FOLDER, *folders])


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="hekla run",
        usage="%(prog)s [--as {cuda,mps,both}] "
        "(SCRIPT | -m MODULE | -c CODE | torchrun) [ARGUMENT ...]",
        description="Run a Python program so that `cuda` and `mps` mean Hekla. "
        "All that follows the options below goes to `python` unchanged.",
    )
    parser.add_argument(
        "--as",
        dest="pose",
        choices=(*POSES, "both"),
        default="both",
        help="the device that the program finds (default: both)",
    )
    first = arguments[0] if arguments else ""
    own = 2 if first == "--as" else int(first.startswith("--as=") or first in ("-h", "--help"))
    pose = parser.parse_args(arguments[:own]).pose
    if not arguments[own:]:
        parser.error("give a script, -m MODULE or -c CODE")

    pose_in_children(POSES if pose == "both" else [pose])
    program, *rest = arguments[own:]
    is_torchrun = program == "torchrun" and not os.path.exists(program)
    command = [sys.executable, *(TORCHRUN if is_torchrun else [program]), *rest]
    if os.name == "nt":  # where exec returns to the shell before the program ends
        signal.signal(signal.SIGINT, lambda *_: None)
        return subprocess.call(command)
    os.execv(sys.executable, command)
