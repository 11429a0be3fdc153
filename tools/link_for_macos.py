"""Compiles and links the library for arm64 macOS from Linux: `./dev macos`.

The compiler is zig's clang, which holds macOS's C and C++ headers. Only the headers of glslang and
SPIRV-Tools are at hand, so their symbols stay undefined, and the result cannot be run.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from macholib.MachO import MachO
from macholib.SymbolTable import SymbolTable

from torch_packages import run, torch_package

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "macos"
ZIG = "ziglang==0.17.*"
TARGET = "aarch64-macos.14.0"
WHEEL_TAG = "macosx_14_0_arm64"
# Each folder of headers, by the variable in which the build for this machine has found it.
HEADERS = {
    "vulkan": "HEKLA_VULKAN_HEADERS",
    "vk_video": "HEKLA_VULKAN_HEADERS",
    "glslang": "HEKLA_GLSLANG_HEADERS",
    "spirv-tools": "HEKLA_SPIRV_TOOLS_HEADERS",
}
ABSENT_LIBRARIES = ("glslang", "glslang-default-resource-limits", "SPIRV-Tools", "SPIRV-Tools-opt")
ABSENT_SYMBOLS = re.compile(r"_(glslang_|spv[A-Z]|_ZNK?8spvtools)")
# In the place of a library's number, for a symbol that the linker found in none.
NO_LIBRARY = (0, 0xFE)


def zig_program(name: str, *arguments: str) -> Path:
    """A script for one of zig's tools, since CMake wants each as a program."""
    zig = BUILD / "zig" / "ziglang" / "zig"
    if not zig.exists():
        run("pip", "install", "--quiet", "--target", BUILD / "zig", ZIG)
    script = BUILD / "zig" / name
    if not script.exists():
        script.write_text(f'#!/bin/sh\nexec {shlex.join([str(zig), name, *arguments])} "$@"\n')
        script.chmod(0o755)
    return script


def stand_in_prefix() -> Path:
    """This machine's headers, apart from its C library's, and an empty archive for each library."""
    prefix = BUILD / "prefix"
    if not prefix.exists():
        cache = (ROOT / "build" / "dev" / "CMakeCache.txt").read_text()
        (prefix / "include").mkdir(parents=True)
        for folder, variable in HEADERS.items():
            (found,) = re.findall(rf"^{variable}:PATH=(.*)", cache, re.M)
            (prefix / "include" / folder).symlink_to(Path(found, folder))
        (prefix / "lib").mkdir()
        for name in ABSENT_LIBRARIES:
            (prefix / "lib" / f"lib{name}.a").write_text("!<arch>\n")
    return prefix


def build(version: str) -> Path:
    settings = {
        "CMAKE_SYSTEM_NAME": "Darwin",
        "CMAKE_SYSTEM_PROCESSOR": "arm64",
        "CMAKE_CXX_COMPILER": zig_program("c++", "-target", TARGET),
        "CMAKE_AR": zig_program("ar"),
        "CMAKE_RANLIB": zig_program("ranlib"),
        "CMAKE_INSTALL_NAME_TOOL": "false",  # Nothing is installed.
        "CMAKE_CXX_COMPILER_LAUNCHER": "",
        "CMAKE_BUILD_TYPE": "None",
        "CMAKE_CXX_FLAGS": "-O0 -g0 -DNDEBUG -fno-sanitize=undefined",
        "CMAKE_SHARED_LINKER_FLAGS": "-Wl,-undefined,dynamic_lookup",
        "Python_EXECUTABLE": sys.executable,
        "HEKLA_TORCH_DIR": torch_package(BUILD, version, WHEEL_TAG),
        **dict.fromkeys(HEADERS.values(), stand_in_prefix() / "include"),
    }
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    environment = os.environ | {"ZIG_GLOBAL_CACHE_DIR": str(BUILD / "zig" / "cache")}
    for arguments in (
        ["-S", str(ROOT), "-B", str(BUILD), "-G", "Ninja", *definitions],
        ["--build", str(BUILD), "--target", "hekla", "--", "-k", "0"],
    ):
        if subprocess.run(["cmake", *arguments], env=environment).returncode != 0:
            sys.exit("The library does not build for macOS.")
    return BUILD / f"libhekla_torch{version}.dylib"


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev macos", description=__doc__)
    parser.add_argument("version", nargs="?", default="2.13", help="of PyTorch; default: 2.13")
    library = build(parser.parse_args().version)
    imports = SymbolTable(MachO(library)).undefsyms
    unbound = [name.decode() for entry, name in imports if entry.n_desc >> 8 & 0xFF in NO_LIBRARY]
    if not unbound:
        sys.exit("Not even glslang's symbols read as undefined, so this check cannot find others.")
    if undefined := [name for name in unbound if not ABSENT_SYMBOLS.match(name)]:
        sys.exit("\n".join(["These symbols are undefined:", *undefined]))
    print(
        f"{library.relative_to(ROOT)} takes {len(imports) - len(unbound)} symbols from PyTorch and "
        f"the system. The {len(unbound)} that are undefined are glslang's and SPIRV-Tools'."
    )


if __name__ == "__main__":
    main()
