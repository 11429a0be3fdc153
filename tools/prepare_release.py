"""Gathers what a released wheel is built from. cibuildwheel runs this; see pyproject.toml.

The workflow has put vcpkg in build/vcpkg and, on macOS, MoltenVK's release in build/MoltenVK.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from torch_packages import TORCH_VERSIONS, torch_package

BUILD = Path(__file__).resolve().parent.parent / "build"
RELEASE = BUILD / "cibuildwheel"
BUNDLED = ("glslang", "spirv-tools")
# Static libraries, which share PyTorch's C++ runtime.
TRIPLETS = {
    "linux": "x64-linux-release",
    "darwin": "arm64-osx-release",
    "win32": "x64-windows-static-md-release",
}


def install_libraries() -> Path:
    """Returns their prefix."""
    vcpkg, triplet = BUILD / "vcpkg", TRIPLETS[sys.platform]
    bootstrap = "bootstrap-vcpkg.bat" if sys.platform == "win32" else "bootstrap-vcpkg.sh"
    for command in (
        [str(vcpkg / bootstrap), "-disableMetrics"],
        [str(vcpkg / "vcpkg"), "install", f"--triplet={triplet}", *BUNDLED, "vulkan-headers"],
    ):
        subprocess.run(command, check=True)
    return vcpkg / "installed" / triplet


def main() -> None:
    prefix = install_libraries()
    licences = {name: prefix / "share" / name / "copyright" for name in BUNDLED}
    settings = {
        "HEKLA_TORCH_DIR": [torch_package(RELEASE, version) for version in TORCH_VERSIONS],
        "HEKLA_VULKAN_HEADERS": [prefix / "include"],
        "HEKLA_GLSLANG_HEADERS": [prefix / "include"],
        "HEKLA_BUNDLED_LICENSES": [RELEASE / "licenses"],
    }
    if sys.platform == "darwin":
        moltenvk = BUILD / "MoltenVK"
        licences["moltenvk"] = moltenvk / "LICENSE"
        driver = moltenvk / "MoltenVK/dynamic/dylib/macOS/libMoltenVK.dylib"
        settings["HEKLA_BUNDLED_DRIVER"] = [driver]

    for name, licence in licences.items():
        (RELEASE / "licenses" / name).mkdir(parents=True, exist_ok=True)
        shutil.copy(licence, RELEASE / "licenses" / name)
    with (RELEASE / "inputs.cmake").open("w", encoding="utf-8") as cache:
        for name, paths in settings.items():
            value = ";".join(path.as_posix() for path in paths)
            print(f'set({name} "{value}" CACHE STRING "" FORCE)', file=cache)


if __name__ == "__main__":
    main()
