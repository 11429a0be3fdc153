"""`hekla bench` reports both sides, and notices wrong results."""

import json
import math
import os
import subprocess

import pytest

from hekla_cli.bench.command import main, select
from hekla_cli.bench.measure import relative_error
from support.comparison import HEKLA_COMMAND

GROUPS = {"kernels": ["add", "sum"], "training": ["a-train", "b-train"]}


def bench(*arguments):
    command = [
        *HEKLA_COMMAND,
        "bench",
        "--size",
        "small",
        "--beside",
        "cpu",
        "--rounds",
        "2",
        *arguments,
    ]
    result = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def test_the_table_and_the_json_hold_times_results_and_kernels(tmp_path):
    table = bench("add", "--kernels", "--json", tmp_path / "report.json").stdout
    (case,) = json.loads((tmp_path / "report.json").read_text())["cases"]
    ours, theirs = case["hekla"], case["reference"]
    assert case["passed"] and len(ours["round_seconds"]) == 2
    assert case["time_ratio"] == ours["median_seconds"] / theirs["median_seconds"]
    assert ours["peak_bytes"] == case["moved_bytes"] and not ours["cpu_fallbacks"]
    assert f"{case['time_ratio']:.2f}" in table
    assert case["launches"][0]["kernel"] in table


def test_a_report_is_shown_and_drawn_again_from_its_json(tmp_path):
    report, chart = tmp_path / "report.json", tmp_path / "chart.svg"
    table = bench(
        "lstm-train", "weight-unet3d-15", "--portable", "--seconds", "0.01", "--json", report
    )
    model, layer = json.loads(report.read_text())["cases"]
    assert "portable" in model and "portable" not in layer
    assert bench("--from", report, "--chart", chart).stdout == table.stdout
    assert "lstm-train" in chart.read_text() and "without matrix units" in chart.read_text()


def test_operators_are_timed_only_when_named():
    groups = {**GROUPS, "ops-arrays": ["op-sort"]}
    assert "op-sort" not in select([], groups)
    assert select(["ops-*"], groups) == ["op-sort"]


def test_an_operator_of_each_kind_is_checked_and_timed():
    names = ["op-erf", "op-poisson", "op-cumsum", "grad-cumsum", "op-csr-mv", "op-eigh-batch"]
    report = json.loads(bench(*names, "--seconds", "0.001", "--json", "-").stdout)
    assert [(case["name"], case["passed"]) for case in report["cases"]] == [
        (name, True) for name in names
    ]


@pytest.mark.parametrize("text", ["", "[]", '{"cases": [{"name": "add"}]}', '{"cases": 3}'])
def test_a_file_that_is_no_report_is_refused(text, tmp_path, capsys):
    (tmp_path / "other.json").write_text(text)
    with pytest.raises(SystemExit):
        main(["--from", str(tmp_path / "other.json")])
    assert "is not a report" in capsys.readouterr().err


@pytest.mark.slow
def test_compiled_and_replayed_models_are_checked_and_timed():
    table = bench("vit-single", "--compile", "--replay", "--seconds", "0.01").stdout
    assert all(f"  {row} " in table for row in ("compiled", "both compiled", "replayed"))


def test_a_case_is_skipped_without_its_package(tmp_path, monkeypatch):
    (tmp_path / "diffusers.py").write_text("raise ModuleNotFoundError(name='diffusers')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert "skipped: it needs the package diffusers" in bench("svd-unet", "--kernels").stdout


@pytest.mark.slow
def test_every_case_matches_the_cpu():
    assert all(case["passed"] for case in json.loads(bench("--json", "-").stdout)["cases"])


def test_cases_are_chosen_by_name_group_or_pattern():
    assert select([], GROUPS) == ["add", "sum", "a-train", "b-train"]
    assert select(["*-train", "sum", "kernels"], GROUPS) == ["a-train", "b-train", "sum", "add"]
    with pytest.raises(ValueError, match="'mul'.*add, sum"):
        select(["mul"], GROUPS)


def test_the_worst_result_decides_the_error():
    assert relative_error([[1, 2], [3, 5]], [[1, 2], [3, 4]]) == pytest.approx(0.2)
    assert relative_error([[1], [math.nan]], [[1], [1]]) == math.inf
    assert relative_error([[1]], [[1, 1]]) == math.inf


def test_a_seed_draws_the_same_cases_on_both_sides():
    def drawn(seed):
        arguments = "random-*-1", "random-*-8", "--seconds", "0.001", "--seed", seed, "--json", "-"
        return [case["description"] for case in json.loads(bench(*arguments).stdout)["cases"]]

    assert len({*drawn("1"), *drawn("2")}) == 4
