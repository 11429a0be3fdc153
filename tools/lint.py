"""Check formatting, likely bugs and types. `./dev lint` runs this in the test environment."""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "dev"
# The build's flags and precompiled header may be GCC's.
TIDY_FLAGS = ("-Wno-unknown-warning-option", "-Wno-ignored-gch")
TYPED_FOLDERS = ("python", "tools", "examples")


def project_files() -> list[Path]:
    listing = subprocess.check_output(
        ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], cwd=ROOT, text=True
    )
    return [ROOT / name for name in listing.split("\0") if (ROOT / name).is_file()]


def passes(command: Sequence[str], files: Sequence[Path] = ()) -> bool:
    """Run one tool, and show what it says only if it objects."""
    result = subprocess.run(
        [*command, *files], cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if result.returncode != 0:
        print(result.stdout, end="", flush=True)
    return result.returncode == 0


def check_format(files: list[Path], fix: bool, style: str) -> bool:
    action = ["-i"] if fix else ["--dry-run", "--Werror"]
    return passes(["clang-format", f"--style=file:{ROOT / style}", *action], files)


def check_python(files: list[Path], fix: bool) -> bool:
    is_clean = passes(["ruff", "check", *(["--fix"] if fix else [])], files)
    return passes(["ruff", "format", *([] if fix else ["--diff"])], files) and is_clean


def precompiled_header(command: str) -> str | None:
    return next((word for word in shlex.split(command) if word.endswith("cmake_pch.hxx")), None)


def module_flags(header: str, folder: Path) -> list[str]:
    """Makes clang-tidy parse `header` once, and not for each file.

    It cannot read another compiler's precompiled header, but it builds and caches a module.
    """
    module_map = folder / "module.modulemap"
    module_map.write_text(f'module precompiled [system] {{ header "{header}" export * }}\n')
    return [
        *("-fmodules", "-fno-implicit-module-maps"),
        *(f"-fmodule-map-file={module_map}", f"-fmodules-cache-path={folder}"),
    ]


def check_cpp_bugs(files: list[Path]) -> bool:
    # This writes the operators' headers, and lists any new source file in compile_commands.json.
    if not passes(["ninja", "-C", str(BUILD), "registrations"]):
        return False
    headers = {
        Path(entry["file"]).resolve(): precompiled_header(entry["command"])
        for entry in json.loads((BUILD / "compile_commands.json").read_text())
    }
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        modules = {
            header: module_flags(header, Path(tempfile.mkdtemp(dir=folder)))
            for header in set(headers.values())
            if header
        }

        def is_clean(file: Path) -> bool:
            flags = [*TIDY_FLAGS, *modules.get(headers[file] or "", [])]
            extra = [f"--extra-arg={flag}" for flag in flags]
            return passes(["clang-tidy", "--quiet", "-p", str(BUILD), *extra], [file])

        return all(list(pool.map(is_clean, sorted(headers.keys() & files))))


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="files or folders; all by default")
    parser.add_argument("--fix", action="store_true", help="reformat, and apply ruff's safe fixes")
    parser.add_argument("--quick", action="store_true", help="leave out clang-tidy")
    arguments = parser.parse_args()

    for path in arguments.files:
        if not path.exists():
            parser.error(f"{path} does not exist")
    chosen = [path.resolve() for path in arguments.files] or [ROOT]
    files = [file for file in project_files() if any(map(file.is_relative_to, chosen))]
    cpp = [file for file in files if file.suffix in (".cpp", ".h")]
    python = [file for file in files if file.suffix == ".py"]
    typed = [file for file in python if file.relative_to(ROOT).parts[0] in TYPED_FOLDERS]

    results = {}
    if cpp:
        results["clang-format"] = check_format(cpp, arguments.fix, ".clang-format")
    if glsl := [file for file in files if file.suffix == ".glsl"]:
        results["clang-format, GLSL"] = check_format(glsl, arguments.fix, ".clang-format-glsl")
    if python:
        results["ruff"] = check_python(python, arguments.fix)
    if typed:
        results["mypy"] = passes(["mypy"], typed)
    if cpp and not arguments.quick:
        results["clang-tidy"] = check_cpp_bugs(cpp)

    for tool, is_clean in results.items():
        print(f"{tool}: {'ok' if is_clean else 'FAILED'}")
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
