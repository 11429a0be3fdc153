"""`hekla run` behaves as `python` does, and makes `cuda` and `mps` mean Hekla."""

import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

from support.comparison import HEKLA_COMMAND, run_launcher, run_python
from support.folders import PROGRAMS

HEKLA_RUN = [*HEKLA_COMMAND, "run"]
REPORT = "import sys; print(sys.argv, sys.path, __name__, input()); sys.exit(7)"


def run(command, *, cwd=None, **variables):
    return subprocess.run(
        command,
        cwd=cwd,
        env={**os.environ, **variables},
        input="typed\n",
        capture_output=True,
        text=True,
        timeout=600,
    )


def run_code(code, *options, **variables):
    return run_launcher(*options, "-c", code, **variables)


def executable(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def searching(folder, variable="PYTHONPATH"):
    return {variable: os.pathsep.join([str(folder), os.environ.get(variable, "")])}


@pytest.mark.parametrize(
    "program", [["report.py"], ["-m", "report"], ["-c", REPORT], ["-c", "1 / 0"], ["absent.py"]]
)
def test_arguments_streams_and_exit_status_are_pythons(program, tmp_path):
    (tmp_path / "report.py").write_text(REPORT)
    arguments = [*program, "--as", "two words", "-h"]
    ours, pythons = (run([*way, *arguments], cwd=tmp_path) for way in (HEKLA_RUN, [sys.executable]))
    assert (ours.returncode, ours.stdout) == (pythons.returncode, pythons.stdout)
    # Python names itself in some messages.
    assert ours.stderr.partition(":")[2] == pythons.stderr.partition(":")[2]


@pytest.mark.parametrize("command", ["tool", "./bin/tool"])
def test_any_command_runs_with_the_pose(command, tmp_path):
    executable(tmp_path / "bin/tool", '#!/bin/sh\necho "$HEKLA_POSE $1"\nexit 7\n')
    (tmp_path / "tool").mkdir()  # A folder of that name is no program.
    result = run([*HEKLA_RUN, command, "--as"], cwd=tmp_path, **searching(tmp_path / "bin", "PATH"))
    assert (result.returncode, result.stdout) == (7, "cuda,mps --as\n")


def test_a_script_here_runs_in_heklas_python_whatever_it_asks_for(tmp_path):
    executable(tmp_path / "true", "#!/absent/python\nraise SystemExit(7)\n")
    assert run([*HEKLA_RUN, "true"], cwd=tmp_path).returncode == 7


def test_a_command_that_cannot_run_is_named(tmp_path):
    executable(tmp_path / "broken", "#!/absent/shell\n")
    for command, status in (("./broken", 126), ("absent-command", 127)):
        result = run([*HEKLA_RUN, command], cwd=tmp_path)
        assert result.returncode == status and f"'{command}'" in result.stderr


@pytest.mark.parametrize(("granted", "count"), [("1", 1), ("2,0,7,1", 2), ("", 0)])
def test_a_job_keeps_to_the_devices_that_it_started_with(granted, count):
    code = f"""
import os
os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
import torch
assert torch.cuda.device_count() == {count}
try:
    torch.ones(1, device="cuda")
except RuntimeError as error:
    assert not {count} and "CUDA_VISIBLE_DEVICES" in str(error)
"""
    run_code(code, CUDA_VISIBLE_DEVICES=granted, HEKLA_VISIBLE_DEVICES="0,0,0")


def test_packages_that_need_the_real_cuda_look_absent(tmp_path):
    for name in ("triton", "flash_attn", "xformers"):
        (tmp_path / f"{name}.py").touch()
    code = """
import importlib.util
print([bool(importlib.util.find_spec(name)) for name in ("triton", "flash_attn", "xformers")])
try:
    import triton
except ModuleNotFoundError:
    print("absent")
"""
    assert run_code(code, **searching(tmp_path)) == "[False, False, False]\nabsent\n"
    assert run_code(code, "--as", "mps", **searching(tmp_path)) == "[True, True, True]\n"


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="it links ELF files")
def test_an_extension_that_was_compiled_for_cuda_looks_absent(tmp_path):
    (tmp_path / "empty.c").write_text("int nothing;")
    for name, *needs in (("libc10_cuda",), ("plain",), ("kernels", "-L.", "-lc10_cuda")):
        link = ["cc", "-shared", "empty.c", "-o", f"{name}.so", "-Wl,--no-as-needed", *needs]
        subprocess.run(link, cwd=tmp_path, check=True)
    code = "from importlib.util import find_spec as f; assert f('plain') and not f('kernels')"
    run_code(code, **searching(tmp_path))


def test_the_command_has_a_version():
    result = run([*HEKLA_COMMAND, "--version"])
    assert result.returncode == 0 and re.fullmatch(r"hekla \S.*\n", result.stdout)


def test_status_shows_each_devices_memory_until_ctrl_c():
    with subprocess.Popen(
        [*HEKLA_COMMAND, "status", "--watch", "0.01"],
        env={**os.environ, "HEKLA_VISIBLE_DEVICES": "0,0"},
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        rows = [process.stdout.readline().split() for _ in range(6)]
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert process.returncode == 128 + signal.SIGINT
    assert [row[0] for row in rows] == ["Device", "hekla:0", "hekla:1"] * 2
    assert 0 <= int(rows[1][1]) < int(rows[1][2])
    assert run([*HEKLA_COMMAND, "status", "--watch", "0"]).returncode == 2


def test_ctrl_c_reaches_the_program():
    code = "import time\ntry: print(flush=True); time.sleep(60)\nfinally: print('cleaned up')"
    with subprocess.Popen(
        [*HEKLA_RUN, "-c", code],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell starts background jobs with SIGINT ignored, and Python would keep that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=60)
    assert process.returncode == -signal.SIGINT
    assert "cleaned up" in output
    assert "KeyboardInterrupt" in errors


@pytest.mark.parametrize("arguments", [[], ["--as", "cuda"], ["--as", "tpu", "-c", "pass"]])
def test_a_bad_command_line_gives_the_usage(arguments):
    result = run([*HEKLA_RUN, *arguments])
    assert result.returncode == 2
    assert "usage: hekla run" in result.stderr


def test_the_users_own_sitecustomize_runs_and_torch_is_left_to_the_program(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("MARK = 1")
    run_code(
        "import sys, sitecustomize; assert sitecustomize.MARK and 'torch' not in sys.modules",
        **searching(tmp_path),
    )


def test_pytorchs_names_mean_hekla():
    """Posing cannot be undone, so those tests have a process of their own."""
    cases = PROGRAMS / "posed_cases.py"
    run_launcher("-m", "pytest", "-q", "-p", "no:cacheprovider", cases, HEKLA_VISIBLE_DEVICES="0,0")


def test_a_checkpoint_opens_in_plain_pytorch(tmp_path):
    save = """
import torch
x = torch.ones(1, device="mps")
torch.save([x, x.device, x.device.type], "file")
"""
    run_launcher("-c", save, cwd=tmp_path)
    load = "import torch; x, _, kind = torch.load('file', 'cpu'); assert (x, kind) == (1, 'mps')"
    result = run([sys.executable, "-c", load], cwd=tmp_path)
    assert result.returncode == 0, result.stderr


def test_it_can_pose_as_cuda_alone_and_honours_the_variables_of_mps():
    run_code(
        """
import os, torch
assert torch.cuda.is_available() and torch.device("cuda") == torch.device("hekla")
assert torch.device("mps") != torch.device("hekla") and not torch.backends.mps.is_available()
assert os.environ["HEKLA_FALLBACK"] == "error"
assert not torch.hekla.is_initialized()
try:
    torch.empty(torch.cuda.get_device_properties(0).total_memory // 3000, device="cuda")
    raise AssertionError("the ratio was not honoured")
except torch.OutOfMemoryError:
    pass
""",
        "--as",
        "cuda",
        HEKLA_FALLBACK="",
        HEKLA_MEMORY_LIMIT="",
        PYTORCH_ENABLE_MPS_FALLBACK="0",
        PYTORCH_MPS_HIGH_WATERMARK_RATIO="0.001",
    )


def test_one_call_poses_in_a_notebook_and_heklas_own_variables_win():
    run_python(
        """
        import os, subprocess, sys
        early = torch.device("mps")
        torch_hekla.pose_as("mps")
        assert torch.backends.mps.is_available() and torch.device("cuda").type == "cuda"
        assert torch.ones(1).to(early).is_hekla
        x = torch.ones(1, device="hekla")
        look = lambda x: (x + 1, x.device.type, str(x.device), x.is_mps, x.is_cuda, x.type())
        seen = ("mps", "mps:0", True, False, "torch.mps.FloatTensor")
        assert look(x)[1:] == torch.compile(look, backend="eager", fullgraph=True)(x)[1:] == seen
        assert os.environ["HEKLA_FALLBACK"] == "allow"
        assert torch.hekla.get_per_process_memory_fraction() == 1
        torch_hekla.pose_as()
        assert torch.ones(1).cuda().is_hekla and x.is_cuda
        ask = lambda x: (x.to("cuda") + 1, x.is_cuda, torch.is_autocast_enabled("cuda"))
        assert torch.compile(ask, backend="eager", fullgraph=True)(x)[1:] == (True, False)
        child = "import torch; assert torch.ones(1).cuda().is_hekla"
        subprocess.run([sys.executable, "-c", child], check=True)
        """,
        HEKLA_FALLBACK="allow",
        HEKLA_MEMORY_LIMIT="1G",
        PYTORCH_ENABLE_MPS_FALLBACK="0",
        PYTORCH_MPS_HIGH_WATERMARK_RATIO="0.5",
    )


def test_a_detectors_costly_kernels_are_ready_before_its_first_operator():
    run_code(
        """
import torch, torchvision
boxes = torch.rand(3000, 4).to("cuda")
assert torch.cuda.max_memory_allocated() < 64_000
scores = boxes[:, 0].contiguous()
before = torch.hekla.kernel_count()
torchvision.ops.nms(boxes, scores, 0.5)
assert torch.hekla.kernel_count() - before <= 1
boxes.double().erfinv()
boxes.double().lgamma()
built = sum(count for name, count in torch.hekla.cache_stats().items() if "kernels" in name)
assert built >= torch.hekla.kernel_count()
"""
    )


def test_the_package_is_the_command_too():
    result = run([sys.executable, "-m", "torch_hekla", "run", "-c", "raise SystemExit(3)"])
    assert result.returncode == 3


def test_a_program_that_names_mps_gets_no_tf32():
    code = """
import torch
image, weight = torch.randn(4, 32, 64, 64), torch.randn(16, 32, 5, 5)
result = torch.conv2d(image.to("mps"), weight.to("mps")).cpu()
torch.testing.assert_close(result, torch.conv2d(image, weight), rtol=2.6e-5, atol=2e-4)
"""
    run_launcher("-c", code)
