"""Builds one Linux wheel for every supported PyTorch: `./dev wheel`."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from fnmatch import fnmatch
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# As deep as build/dev, so that the compiler cache serves both.
BUILD = ROOT / "build" / "wheel"
TORCH_VERSIONS = ("2.11", "2.12", "2.13", "2.14", "2.15", "2.16")
# PyTorch has loaded these before Hekla's library is.
TORCH_LIBRARIES = ("libc10.so", "libtorch_cpu.so")
NEEDED_TO_BUILD = (
    "torch/include/*",
    "torch/version.py",
    "torchgen/*",
    *(f"torch/lib/{name}" for name in TORCH_LIBRARIES),
)
# Each with the licence files of Debian's package. A conda package names its own.
BUNDLED = {"glslang": "glslang-dev", "spirv-tools": "spirv-tools"}


def run(module: str, *arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", module, *arguments], check=True)


def torch_package(version: str) -> Path:
    """The part of PyPI's torch that a build needs. It is downloaded once."""
    site = BUILD / "sites" / version
    if not site.exists():
        site.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=site.parent) as folder:
            run("pip", "download", "--quiet", "--no-deps", "--dest", folder, f"torch=={version}.*")
            with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
                for name in wheel.namelist():
                    if any(fnmatch(name, pattern) for pattern in NEEDED_TO_BUILD):
                        wheel.extract(name, Path(folder, "site"))
            Path(folder, "site").rename(site)
    return site / "torch"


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
            str(torch_package(version)) for version in arguments.versions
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
