"""Choose a command and hand it the rest of the command line."""

import argparse
import importlib
import os
import signal
import sys
from collections.abc import Sequence

COMMANDS = {
    "run": ("hekla_cli.run", "run a program so that `cuda` and `mps` mean Hekla"),
    "status": ("hekla_cli.status", "show each device's memory in use"),
    "doctor": ("hekla_cli.doctor", "list the devices, test them, and explain what is missing"),
    "bench": ("hekla_cli.bench.command", "time kernels and models beside CUDA or the CPU"),
}


class ShowVersion(argparse.Action):
    """Unlike argparse's own action, it looks the version up only when it is asked for."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from hekla_cli.doctor import installed_version

        print(f"hekla {installed_version()}")
        parser.exit()


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(
        prog="hekla", description="A PyTorch device for every GPU that has a Vulkan driver."
    )
    parser.add_argument("--version", action=ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, summary) in COMMANDS.items():
        commands.add_parser(name, help=summary)
    module, _ = COMMANDS[parser.parse_args(arguments[:1]).command]
    try:
        return importlib.import_module(module).main(arguments[1:])
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # as under `| head`. Python would meet it again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
