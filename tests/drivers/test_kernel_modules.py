"""The SPIR-V that reaches the driver is valid.

See docs/contributing/drivers.md.
"""

import shutil
import subprocess
import sys

import pytest

from support.comparison import run_python
from support.folders import ROOT

CHECKER = ROOT / "tools/check_kernels.py"
PROGRAM = """
values = torch.ones(16, 16, device="hekla")
(values @ values).softmax(1).double().sort().values.cpu()
"""


def check(*arguments):
    return subprocess.run([sys.executable, CHECKER, *arguments], capture_output=True, text=True)


@pytest.mark.skipif(not shutil.which("spirv-val"), reason="spirv-val is not installed")
def test_kernels_are_valid_and_a_damaged_one_is_named(faulty_vulkan, tmp_path):
    run_python(PROGRAM, FAULTY_VULKAN_MODULES=str(tmp_path), HEKLA_EMULATE="apple", **faulty_vulkan)
    modules = sorted(tmp_path.glob("*.spv"))
    assert len(modules) >= 4
    assert check(tmp_path).returncode == 0

    modules[0].write_bytes(modules[0].read_bytes()[:-4])
    result = check(tmp_path)
    assert result.returncode == 1 and modules[0].name in result.stdout
    assert check(tmp_path, "--only", modules[1].name).stdout.startswith("1 of 1 kernels pass")
