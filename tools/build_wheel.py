"""Builds one Linux wheel for every supported PyTorch: `./dev wheel`."""

import argparse
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from torch_packages import TORCH_VERSIONS, run, torch_package

ROOT = Path(__file__).resolve().parent.parent
# As deep as build/dev, so that the compiler cache serves both.
BUILD = ROOT / "build" / "wheel"
# PyTorch has loaded these before Hekla's library is.
TORCH_LIBRARIES = ("libc10.so", "libtorch_cpu.so")
# Each with the licence files of Debian's package. A conda package names its own.
BUNDLED = {"glslang": "glslang-dev", "spirv-tools": "spirv-tools"}


def licence_files(package: str) -> list[Path]:
    for record in Path(sys.prefix).glob(f"conda-meta/{package}-[0-9]*.json"):
        unpacked = Path(json.loads(record.read_bytes())["extracted_package_dir"])
        return [each for each in (unpacked / "info/licenses").rglob("*") if each.is_file()]
    folders = [Path("/usr/share/doc", BUNDLED[package]), Path("/usr/share/licenses", package)]
    return [each for folder in folders for each in folder.glob("[cL][oI][pC]*")]


def gather_licences() -> Path:
    folder = BUILD / "licenses"
    shutil.rmtree(folder, ignore_errors=True)
    for package in BUNDLED:
        files = licence_files(package)
        if not files:
            sys.exit(f"The wheel would hold {package}, whose licence is not found. Reinstall it.")
        (folder / package).mkdir(parents=True)
        for file in files:
            shutil.copy(file, folder / package)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev wheel", description=__doc__)
    parser.add_argument(
        "versions", nargs="*", default=TORCH_VERSIONS, metavar="VERSION", help="such as 2.13"
    )
    parser.add_argument("--output", type=Path, default=ROOT / "dist", help="default: dist")
    arguments = parser.parse_args()
    if sys.platform != "linux":
        parser.error("it builds for Linux only. Elsewhere, use `pip install .`")

    # scikit-build-core would name Python's compiler, and miss what ./dev has put in the cache.
    os.environ.setdefault("CXX", "c++")
    settings = {
        "build-dir": BUILD,
        "cmake.define.HEKLA_TORCH_DIR": ";".join(
            str(torch_package(BUILD, version)) for version in arguments.versions
        ),
        "cmake.define.HEKLA_BUNDLED_LICENSES": gather_licences(),
    }
    with tempfile.TemporaryDirectory() as folder:
        run(
            *("pip", "wheel", "--verbose", "--no-deps", "--no-build-isolation"),
            *(f"--config-settings={name}={value}" for name, value in settings.items()),
            *("--wheel-dir", folder, str(ROOT)),
        )
        run(
            *("auditwheel", "repair", "--wheel-dir", str(arguments.output)),
            *(f"--exclude={name}" for name in TORCH_LIBRARIES),
            next(Path(folder).glob("*.whl")),
        )


if __name__ == "__main__":
    main()
