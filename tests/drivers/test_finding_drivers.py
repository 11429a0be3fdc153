"""A driver is installed and found without the user's help. tests/cpp has the search's order."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.comparison import run_python
from support.folders import ROOT

CONDA_LAVAPIPE = Path(sys.base_prefix, "lib/libvulkan_lvp.so")


@pytest.mark.skipif(not CONDA_LAVAPIPE.exists(), reason="Python is not in conda, with lavapipe")
def test_a_conda_driver_that_no_loader_sees_is_used(tmp_path):
    code = """
        import os
        values = torch.arange(64.0).view(8, 8)
        assert torch.equal((values.to("hekla") @ values.to("hekla")).cpu(), values @ values)
        print(os.environ["XDG_DATA_DIRS"])
    """
    hidden = dict.fromkeys(("XDG_DATA_DIRS", "XDG_CONFIG_DIRS"), str(tmp_path))
    unset = dict.fromkeys(("HEKLA_VULKAN_LIBRARY", "VK_DRIVER_FILES", "VK_ICD_FILENAMES"), "")
    assert run_python(code, **hidden, **unset).stdout == f"{tmp_path}\n"


@pytest.mark.parametrize(("system", "gets_moltenvk"), [("Darwin", True), ("Linux", False)])
def test_dev_installs_moltenvk_on_a_mac(tmp_path, system, gets_moltenvk):
    for file in (ROOT / "dev", *ROOT.glob("*.yml"), *ROOT.glob("tools/*.txt")):
        copy = tmp_path / file.relative_to(ROOT)
        copy.parent.mkdir(exist_ok=True)
        shutil.copy(file, copy)
    # This conda prints the file that it is given. It installs no Python, so ./dev stops after it.
    for name, script in {"uname": f"echo {system}", "micromamba": 'cat "${@: -1}"'}.items():
        (tmp_path / name).write_text(f"#!/usr/bin/env bash\n{script}\n")
        (tmp_path / name).chmod(0o755)
    variables = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    result = subprocess.run([tmp_path / "dev", "demo"], env=variables, capture_output=True)
    assert b"- glslang" in result.stderr
    assert (b"- moltenvk" in result.stderr) == gets_moltenvk
