"""float64 on a device without the hardware: the results, and the SPIR-V that gives them.

Settings are read once, so each test runs other tests in a new process.
"""

import struct
import subprocess
from pathlib import Path

import pytest
import torch

from comparison import run_python

FOLDER = Path(__file__).parent
DISABLED = {"HEKLA_DISABLE": "float64"}
APPLE = {"HEKLA_EMULATE": "apple"}
FLOAT64_CAPABILITY = struct.pack("<HHI", 17, 2, 10)
FEATURES = """
    accumulation activations arithmetic attention boxes complex convolution copies foreach fourier
    indexing likelihood maths matmul normalisation optimisers patches pooling random ranges
    rearranging recurrent reductions regions resampling scans softmax sorting sparse special
""".split()  # noqa: SIM905


def kernels_in(cache: Path) -> list[bytes]:
    """An entry is a digest of 32 bytes, the number of words of SPIR-V, and those words."""
    entries = [path.read_bytes() for path in (cache / "kernels").iterdir()]
    return [entry[40 : 40 + 4 * struct.unpack_from("<Q", entry, 32)[0]] for entry in entries]


def declares_float64(spirv: bytes) -> bool:
    """Capabilities come first, after a header of 20 bytes, and take 8 bytes each."""
    return FLOAT64_CAPABILITY in (spirv[place : place + 8] for place in range(20, 400, 8))


def assert_passes(file: str, *options: str, cache: Path, variables: dict[str, str]) -> None:
    """The file's tests pass, and every kernel that they use is valid and has no doubles."""
    arguments = [str(FOLDER / file), "-p", "no:cacheprovider", *options]
    run_python(
        f"import pytest; raise SystemExit(pytest.main({arguments!r}))",
        HEKLA_CACHE_DIR=str(cache),
        **variables,
    )
    kernels = kernels_in(cache)
    assert kernels
    assert not any(map(declares_float64, kernels))
    for spirv in kernels:
        command = ["spirv-val", "--target-env", "vulkan1.2", "--scalar-block-layout", "-"]
        result = subprocess.run(command, input=spirv, capture_output=True, check=False)
        assert result.returncode == 0, result.stderr.decode()


def test_each_operation_gives_the_cpus_bits(tmp_path: Path, pytestconfig: pytest.Config) -> None:
    options = ["--slow"] * pytestconfig.option.slow
    assert_passes("software_float64_cases.py", *options, cache=tmp_path, variables=DISABLED)


def test_the_apple_profile_has_float64_in_every_engine(tmp_path: Path) -> None:
    assert_passes("software_float64_engines.py", cache=tmp_path, variables=APPLE)


@pytest.mark.slow
@pytest.mark.parametrize("feature", FEATURES)
def test_the_float64_tests_of_a_feature_pass(feature: str, tmp_path: Path) -> None:
    options = ["--slow", "-p", "float64_selection"]
    assert_passes(f"test_{feature}.py", *options, cache=tmp_path, variables=DISABLED)


@pytest.mark.slow
def test_a_cache_keeps_both_forms_of_a_kernel(tmp_path: Path) -> None:
    if not torch.hekla.get_device_properties(0).float64:
        pytest.skip("the device has no float64 hardware")
    code = 'assert (torch.full([9], 3.0).double().to("hekla") ** 2).tolist() == [9] * 9'
    run_python(code, HEKLA_CACHE_DIR=str(tmp_path))
    native = kernels_in(tmp_path)
    assert any(map(declares_float64, native))
    run_python(code, HEKLA_CACHE_DIR=str(tmp_path), **DISABLED)
    added = {*kernels_in(tmp_path)} - {*native}
    assert added
    assert not any(map(declares_float64, added))
