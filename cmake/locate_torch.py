"""Prints the folder of the PyTorch that this interpreter would import, and its own prefixes."""

import importlib.util
import sys
from pathlib import Path

specification = importlib.util.find_spec("torch")
if specification is None or specification.origin is None:
    sys.exit(f"{sys.executable} has no PyTorch. Install it first: Hekla is built for that version.")
folders = [Path(specification.origin).parent, Path(sys.prefix), Path(sys.base_prefix)]
if sys.platform == "win32":
    folders.append(Path(sys.base_prefix, "Library"))  # conda's headers and libraries
sys.stdout.buffer.write(";".join(folder.as_posix() for folder in folders).encode())
