"""Validates a folder of SPIR-V, and may translate it to Metal; see docs/platforms.md."""

import argparse
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

VALIDATE = ["spirv-val", "--target-env", "vulkan1.2", "--scalar-block-layout"]
TRANSLATE = ["spirv-cross", "--msl"]


def metal_version(module: Path) -> str:
    """macOS 13, the first with buffer addresses, has Metal 3.0. Matrices need 3.1."""
    return "30100" if b"SPV_KHR_cooperative_matrix" in module.read_bytes() else "30000"


def fault_in(module: Path, commands: list[list[str]]) -> str | None:
    for program, *options in commands:
        if program == TRANSLATE[0]:
            options += ["--msl-version", metal_version(module)]
        result = subprocess.run([program, module, *options], capture_output=True, text=True)
        if result.returncode != 0:
            return f"{module}: {program}: {result.stderr.strip()[:500]}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--metal", action="store_true", help="also translate with SPIRV-Cross")
    arguments = parser.parse_args()
    modules = sorted(arguments.folder.glob("*.spv"))
    if not modules:
        parser.error(f"there are no .spv files in {arguments.folder}")
    commands = [VALIDATE, TRANSLATE] if arguments.metal else [VALIDATE]
    for program, *_ in commands:
        if not shutil.which(program):
            parser.error(f"{program} is not on PATH")
    check = partial(fault_in, commands=commands)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        faults = [fault for fault in pool.map(check, modules) if fault]
    print(*faults, f"{len(modules) - len(faults)} of {len(modules)} kernels pass", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
