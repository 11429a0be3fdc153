"""Includes point down only."""

import re
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from support.folders import ROOT

SOURCE = ROOT / "src"
TORCH = ("ATen/", "c10/", "torch/")
PYTHON = ("Python.h", "pybind11/", "torch/extension.h", "torch/python.h")
# These expose Vulkan's types.
VULKAN = ("vulkan/", "glslang/", "gpu/vulkan/")
FORBIDDEN = {
    "gpu": (*TORCH, *PYTHON, "kernels/", "aten/"),
    "kernels": (*TORCH, *PYTHON, *VULKAN, "aten/"),
    "aten": (*PYTHON, *VULKAN),
}


def sources(layer):
    files = [each for each in (SOURCE / layer).rglob("*") if each.suffix in (".h", ".cpp", ".glsl")]
    assert files
    return [(each.name, each.read_text(encoding="utf-8")) for each in files]


@pytest.mark.parametrize("layer", FORBIDDEN)
def test_a_layer_includes_nothing_above_it(layer):
    assert not [
        (name, target)
        for name, text in sources(layer)
        for target in re.findall(r'#include [<"](.+?)[>"]', text)
        if target.startswith(FORBIDDEN[layer])
    ]


def test_no_folders_include_each_other():
    needs = defaultdict(set)
    for file in SOURCE.rglob("*"):
        if file.suffix not in (".h", ".cpp"):
            continue
        own = file.parent.relative_to(SOURCE)
        for target in re.findall(r'#include "(.+)/', file.read_text(encoding="utf-8")):
            needs[own] |= {Path(target)} - {own}
    assert [*TopologicalSorter(needs).static_order()]


@pytest.mark.parametrize("layer", ["gpu", "kernels"])
def test_no_files_include_each_other(layer):
    """A header and its source count as one."""
    needs = defaultdict(set)
    for file in [*(SOURCE / layer).rglob("*.h"), *(SOURCE / layer).rglob("*.cpp")]:
        own = file.relative_to(SOURCE).with_suffix("")
        for target in re.findall(r'#include "(.+)\.h"', file.read_text(encoding="utf-8")):
            needs[own] |= {Path(target)} - {own}
    assert [*TopologicalSorter(needs).static_order()]


def test_one_file_reads_the_environment():
    readers = {name for name, text in sources("") if re.search("getenv|environment_variable", text)}
    assert readers == {"platform.cpp", "platform.h", "settings.cpp"}
