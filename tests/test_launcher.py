"""`hekla run` behaves as `python` does, and makes `cuda` and `mps` mean Hekla."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from comparison import HEKLA_COMMAND, run_python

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
    result = run([*HEKLA_RUN, *options, "-c", code], **variables)
    assert result.returncode == 0, result.stdout + result.stderr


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
        PYTHONPATH=os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")]),
    )


def test_pytorchs_names_mean_hekla():
    """Posing cannot be undone, so those tests have a process of their own."""
    cases = Path(__file__).with_name("posed_cases.py")
    result = run(
        [*HEKLA_RUN, "-m", "pytest", "-q", "-p", "no:cacheprovider", cases],
        CUDA_VISIBLE_DEVICES="-1",
        HEKLA_VISIBLE_DEVICES="0,0",
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_it_can_pose_as_cuda_alone_and_honours_the_variables_of_mps():
    run_code(
        """
import os, torch
assert torch.cuda.is_available() and torch.device("cuda").type == "hekla"
assert torch.device("mps").type == "mps"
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
        assert torch.ones(1).to(early).device.type == "hekla"
        assert os.environ["HEKLA_FALLBACK"] == "allow"
        assert torch.hekla.get_per_process_memory_fraction() == 1
        torch_hekla.pose_as()
        assert torch.ones(1).cuda().device.type == "hekla"
        child = "import torch; assert torch.ones(1).cuda().device.type == 'hekla'"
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
