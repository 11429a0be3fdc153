"""`hekla doctor` passes a working installation, and gives a remedy for each broken one."""

import dataclasses
import os
import re
import subprocess
import sys
import types

import pytest
import torch

from hekla_cli import doctor, self_test, speed_check, wide_check
from support.comparison import HEKLA_COMMAND
from torch_hekla import _library


def report_of(*command, **variables):
    result = subprocess.run(
        command, env={**os.environ, **variables}, capture_output=True, text=True, timeout=600
    )
    assert result.returncode == 1 and "Traceback" not in result.stderr, result.stderr
    assert result.stdout.endswith("Hekla is not ready.\n")
    return result.stdout


def test_a_working_device_is_described_and_passes(capsys):
    status, report = doctor.main([]), capsys.readouterr().out
    assert status == 0, report
    assert f"hekla:0  {torch.hekla.get_device_name(0)}" in report
    assert ("matrix units" in report.partition("matmul")[2].partition(";")[0]) == bool(
        torch.hekla.get_device_properties(0).float16_matrix
    )


def test_a_wrong_result_fails_the_self_test(capsys, monkeypatch):
    monkeypatch.setattr(self_test, "CHECKS", {"sabotage": (lambda x: x + x.is_cpu, 1e-5)})
    assert doctor.main([]) == 1
    assert "sabotage gave wrong values" in capsys.readouterr().out


def test_a_missing_driver_gets_a_remedy(tmp_path):
    absent = str(tmp_path / "absent.json")
    report = report_of(*HEKLA_COMMAND, "doctor", VK_DRIVER_FILES=absent, VK_ICD_FILENAMES=absent)
    assert "no Vulkan driver" in report and "mesa-vulkan-drivers" in report


def test_a_closed_pipe_ends_it_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        result = subprocess.run([*HEKLA_COMMAND, "doctor"], stdout=pipe, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (1, b"")


def test_a_bad_variable_is_named():
    assert "warn, error, allow" in report_of(*HEKLA_COMMAND, "doctor", HEKLA_FALLBACK="maybe")


def test_the_wrong_torch_gets_a_remedy():
    code = "import torch; torch.__version__ = '2.1.0'; from hekla_cli.main import main; "
    report = report_of(sys.executable, "-c", code + "raise SystemExit(main(['doctor']))")
    assert "torch 2.1.0 is installed" in report and _library.REINSTALL in report


@pytest.mark.parametrize(
    ("fields", "has_matrices", "remedy"),
    [
        ({"truncates_loops": True}, True, "newer Mesa"),
        ({"kind": "software"}, True, "mesa-vulkan-drivers"),
        ({"kind": "discrete"}, False, "glslang"),
        ({"kind": "discrete", "float16_matrix": None}, True, "update its driver"),
    ],
)
def test_an_old_driver_or_compiler_gets_a_remedy(fields, has_matrices, remedy, monkeypatch):
    monkeypatch.delenv("HEKLA_DISABLE", raising=False)
    device = dataclasses.replace(torch.hekla.get_device_properties(), **fields)
    control = types.SimpleNamespace(compiler_has_matrices=lambda: has_matrices)
    assert remedy in " ".join(doctor.advice(device, control))


def test_a_report_has_the_device_its_checks_and_its_speeds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HEKLA_SYNC", "0")
    monkeypatch.setenv("HEKLA_NOTE", "for Ada")
    monkeypatch.setattr(speed_check, "SECONDS", 0.001)
    status = doctor.main(["--report"])
    report = (tmp_path / "hekla-report.txt").read_text(encoding="utf-8")
    assert status == 0 and report.endswith("Hekla is ready.\n"), report
    assert torch.hekla.get_device_name(0) in report and torch.__version__ in report
    assert f"passed {len(wide_check.CHECKS)} checks" in report
    assert len(re.findall(r"speed .*\d (µs|GB/s|GFLOP/s)\n", report)) >= 8
    assert "HEKLA_SYNC=0" in report and "HEKLA_NOTE is set" in report and "Ada" not in report
    assert not re.search(r"\s[/\\]", report)


def test_a_report_names_a_failure_but_no_person_machine_or_path(tmp_path, monkeypatch, capsys):
    def fail(x):
        if not x.is_cpu:
            raise RuntimeError(
                r"lovelace@engine.example: no /home/Ada King/notes/x.so, '/srv/byron' or C:\babbage"
            )
        return x

    monkeypatch.setenv("HOME", "/home/Ada King")
    monkeypatch.setattr("getpass.getuser", lambda: "lovelace")
    monkeypatch.setattr("platform.node", lambda: "engine.example")
    monkeypatch.setattr(wide_check, "CHECKS", {"leak": (fail, 0), "nan": (lambda x: x.log(), 1)})
    monkeypatch.setattr(speed_check, "figures", lambda device: [])
    assert doctor.main(["--report", str(tmp_path / "report")]) == 1
    assert "Ada King" in capsys.readouterr().out
    report = (tmp_path / "report").read_text(encoding="utf-8")
    assert "FAILED: leak: <name>@<name>: no <path>, '<path>' or <path>\n" in report
    assert "FAILED: nan gave wrong values" in report


def test_a_report_that_cannot_be_written_says_so(tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        doctor.main(["--report", str(tmp_path / "absent" / "report")])
    assert "cannot write the report" in capsys.readouterr().err
