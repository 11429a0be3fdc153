"""The installed CMake package serves a C++ program that has no Python."""

import os
import subprocess
from pathlib import Path

import pytest
import torch

import torch_hekla
from support.folders import ROOT


def run(*command, **variables):
    environment = {**os.environ, **variables}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=900)


def output_of(*command):
    result = run(*command)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def package(tmp_path):
    imported = Path(torch_hekla.__file__).parent
    if (imported / "lib/cmake").is_dir():
        return imported
    output_of("cmake", "--install", ROOT / "build/dev", "--prefix", tmp_path)
    return tmp_path / "torch_hekla"


def configuring(package, torch_folder, build):
    settings = [f"-DCMAKE_PREFIX_PATH={package}", f"-DHEKLA_TORCH_DIR={torch_folder}"]
    return ["cmake", "-S", ROOT / "examples/libtorch", "-B", build, "-G", "Ninja", *settings]


def test_the_example_trains_a_model_and_explains_a_missing_device(package, tmp_path):
    build = tmp_path / "build"
    output_of(*configuring(package, Path(torch.__file__).parent, build))
    output_of("cmake", "--build", build)
    assert output_of(build / "classify") == "32 of 32 are right on hekla:0\nThe CPU agrees\n"

    result = run(build / "classify", HEKLA_VISIBLE_DEVICES="")
    assert result.returncode == 1 and "HEKLA_VISIBLE_DEVICES" in result.stderr


def test_another_torch_is_refused_by_name(package, tmp_path):
    other = tmp_path / "torch"
    for name in ("include/ATen/ATen.h", "lib/libc10.so", "lib/libtorch_cpu.so"):
        (other / name).parent.mkdir(parents=True, exist_ok=True)
        (other / name).touch()
    (other / "version.py").write_text("__version__ = '2.3.0'\n")
    result = run(*configuring(package, other, tmp_path / "build"))
    assert result.returncode != 0 and "and not torch 2.3" in " ".join(result.stderr.split())
