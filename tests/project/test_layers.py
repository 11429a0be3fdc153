"""Includes point down only."""

import re

import pytest

from support.folders import ROOT

SOURCE = ROOT / "src"
TORCH = ("ATen/", "c10/", "torch/")
PYTHON = ("Python.h", "pybind11/", "torch/extension.h", "torch/python.h")
# These expose Vulkan's types.
VULKAN = (
    "vulkan/",
    "glslang/",
    "gpu/vulkan/vulkan.h",
    "gpu/vulkan/context.h",
    "gpu/vulkan/adapter.h",
)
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


def test_one_file_reads_the_environment():
    readers = {name for name, text in sources("") if re.search("getenv|environment_variable", text)}
    assert readers == {"platform.cpp", "platform.h", "settings.cpp"}
