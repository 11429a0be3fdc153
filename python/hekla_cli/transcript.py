"""What `hekla doctor` says, and a copy of it that is safe to publish."""

import contextlib
import getpass
import os
import platform
import re
import sys
from typing import TextIO

# An absolute path, a Windows one, or one from the home folder. "GB/s" and "0/1" are none.
PATH = re.compile(r"""(?<![\w)\]>])(?:[A-Za-z]:|~)?[/\\]+[^\s'"`:;,()]+""")


def _folders() -> list[str]:
    """Those that messages may name. They can hold spaces, at which PATH would stop."""
    folders = [os.path.expanduser("~"), sys.prefix, os.path.dirname(os.path.dirname(__file__))]
    with contextlib.suppress(OSError):
        folders.append(os.getcwd())
    folders += [value for value in os.environ.values() if os.path.isabs(value)]
    return sorted({folder for folder in folders if len(folder) > 1}, key=len, reverse=True)


def _names() -> list[str]:
    names = [platform.node(), platform.node().partition(".")[0]]
    with contextlib.suppress(ImportError, KeyError, OSError):
        names.append(getpass.getuser())
    return [name for name in names if name]


def anonymous(text: str) -> str:
    """`text` without paths, and without the user's and the machine's names."""
    for folder in _folders():
        text = text.replace(folder, "/folder")
    text = PATH.sub("<path>", text)
    for name in _names():
        text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])", "<name>", text)
    return text


class Transcript:
    """Each line reaches the file at once, so a driver that crashes leaves the lines before."""

    def __init__(self, report: TextIO | None = None) -> None:
        self._report = report

    def say(self, line: str, public: str | None = None) -> None:
        """`public` takes the line's place in the report."""
        print(line, flush=True)
        if self._report:
            print(anonymous(public or line), file=self._report, flush=True)

    def show(self, label: str, text: object, public: str | None = None) -> None:
        self.say(f"  {label:12} {text}", public and f"  {label:12} {public}")
