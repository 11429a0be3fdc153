"""float64 on a device without the hardware: the results, and the SPIR-V that gives them.

Settings are read once, so each test runs other tests in a new process.
"""

import shutil
import struct
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from support.comparison import run_python
from support.folders import PROGRAMS, ROOT, TESTS

DISABLED = {"HEKLA_DISABLE": "float64"}
APPLE = {"HEKLA_EMULATE": "apple"}
FLOAT64_CAPABILITY = struct.pack("<HHI", 17, 2, 10)
FEATURES = """
    accumulation activations arithmetic attention nms complex convolution copies foreach fft
    indexing nll_loss maths matmul normalisation optimisers im2col pooling random ranges
    rearranging rnn reductions roi resampling scans softmax sorting sparse special
""".split()  # noqa: SIM905


def declares_float64(spirv: bytes) -> bool:
    """Capabilities come first, after a header of 20 bytes, and take 8 bytes each."""
    return FLOAT64_CAPABILITY in (spirv[place : place + 8] for place in range(20, 400, 8))


def has_float64(modules: Path) -> bool:
    return any(declares_float64(path.read_bytes()) for path in modules.glob("*.spv"))


@pytest.fixture
def assert_passes(faulty_vulkan, tmp_path):
    """The file's tests pass, and every kernel that they use is valid and has no doubles."""

    def check(path, *options, variables):
        arguments = [str(path), "-p", "no:cacheprovider", *options]
        run_python(
            f"import pytest; raise SystemExit(pytest.main({arguments!r}))",
            FAULTY_VULKAN_MODULES=str(tmp_path),
            **faulty_vulkan,
            **variables,
        )
        assert not has_float64(tmp_path)
        if shutil.which("spirv-val"):  # test_kernel_modules.py reports its absence
            command = [sys.executable, ROOT / "tools/check_kernels.py", tmp_path]
            result = subprocess.run(command, capture_output=True, text=True)
            assert result.returncode == 0, result.stdout + result.stderr

    return check


def test_each_operation_gives_the_cpus_bits(assert_passes, pytestconfig: pytest.Config) -> None:
    options = ["--slow"] * pytestconfig.option.slow
    assert_passes(PROGRAMS / "software_float64_cases.py", *options, variables=DISABLED)


def test_the_apple_profile_has_float64_in_every_engine(assert_passes) -> None:
    assert_passes(PROGRAMS / "software_float64_engines.py", variables=APPLE)


@pytest.mark.slow
@pytest.mark.parametrize("feature", FEATURES)
def test_the_float64_tests_of_a_feature_pass(feature: str, assert_passes) -> None:
    options = ["--slow", "-p", "support.float64_selection"]
    assert_passes(next(TESTS.rglob(f"test_{feature}.py")), *options, variables=DISABLED)


@pytest.mark.slow
def test_a_cache_keeps_both_forms_of_a_kernel(faulty_vulkan, tmp_path):
    if not torch.hekla.get_device_properties(0).float64:
        pytest.skip("the device has no float64 hardware")
    code = 'assert (torch.full([9], 3.0).double().to("hekla") ** 2).tolist() == [9] * 9'
    for number, variables in enumerate([{}, DISABLED, {}]):
        modules = tmp_path / str(number)
        modules.mkdir()
        folders = {
            "HEKLA_CACHE_DIR": str(tmp_path / "cache"),
            "FAULTY_VULKAN_MODULES": str(modules),
        }
        run_python(code, **folders, **faulty_vulkan, **variables)
        assert has_float64(modules) == (not variables)
