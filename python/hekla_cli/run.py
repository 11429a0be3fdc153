"""`hekla run`: become `python` or another command, with a start-up hook that poses as CUDA and MPS.

The program runs in a real interpreter of its own, so its arguments, `sys.path`, tracebacks,
signals and exit status are Python's. The hook travels in the environment, so it reaches children.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from pathlib import Path

POSES = ("cuda", "mps")
TORCHRUN = ("-m", "torch.distributed.run")
STARTUP_FOLDER = str(Path(__file__).resolve().parent / "startup")


def pose_in_children(names: Iterable[str]) -> None:
    """Make every Python process that this one starts pose as `names` once it imports torch."""
    os.environ["HEKLA_POSE"] = ",".join(sorted(names))
    # transformers would download kernels that were compiled for the posed device.
    os.environ.setdefault("USE_HUB_KERNELS", "NO")
    path = os.environ.get("PYTHONPATH")
    folders = path.split(os.pathsep) if path else []
    if STARTUP_FOLDER not in folders:
        os.environ["PYTHONPATH"] = os.pathsep.join([STARTUP_FOLDER, *folders])


def _is_for_python(path: Path) -> bool:
    """Whether `python` takes this file or folder as a program."""
    if path.is_dir():
        return (path / "__main__.py").exists()
    if not path.is_file() or path.suffix.startswith(".py") or not os.access(path, os.X_OK):
        return path.exists()
    with path.open("rb") as file:
        first = file.readline(256)
    is_binary = b"\0" in first and not first.startswith(b"PK")  # Python runs zip archives.
    return b"python" in first if first.startswith(b"#!") else not is_binary


def _command_for(program: str) -> list[str] | None:
    """A script here comes before a command, which may also be beside Hekla's own."""
    if program.startswith("-") or _is_for_python(Path(program)):
        return [sys.executable, program]
    if program == "torchrun":
        return [sys.executable, *TORCHRUN]
    folders = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])
    if found := shutil.which(program, path=folders):
        return [found]
    return [sys.executable, program] if program.endswith(".py") else None


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="hekla run",
        usage="%(prog)s [--as {cuda,mps,both}] "
        "(SCRIPT | -m MODULE | -c CODE | COMMAND) [ARGUMENT ...]",
        description="Run a Python program so that `cuda` and `mps` mean Hekla. "
        "All that follows the options below goes unchanged to `python`, or to the command.",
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
        parser.error("give a script, -m MODULE, -c CODE or a command")

    program, *rest = arguments[own:]
    if (command := _command_for(program)) is None:
        parser.exit(127, f"hekla run: '{program}' is neither a script nor a command on PATH\n")

    pose_in_children(POSES if pose == "both" else [pose])
    # A copy, because programs set the variable itself to "-1" when they are asked for mps.
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        os.environ["HEKLA_POSE_DEVICES"] = os.environ["CUDA_VISIBLE_DEVICES"] or "-1"
    try:
        if os.name == "nt":  # where exec returns to the shell before the program ends
            signal.signal(signal.SIGINT, lambda *_: None)
            return subprocess.call([*command, *rest])
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, which exec keeps.
            signal.signal(number, signal.SIG_DFL)
        os.execv(command[0], [*command, *rest])
    except OSError as error:
        parser.exit(126, f"hekla run: cannot start '{program}': {error.strerror}\n")
