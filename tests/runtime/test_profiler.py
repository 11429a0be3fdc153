"""torch.profiler shows the device's time and memory."""

import json
import os

import pytest
import torch
from torch.profiler import ProfilerActivity, profile, record_function

from support.comparison import DEVICE, run_python

ACTIVITIES = [ProfilerActivity.CPU, ProfilerActivity.PrivateUse1]


def by_name(profiler):
    return {event.key: event for event in profiler.key_averages()}


def test_each_operator_has_its_device_time_and_memory():
    x = torch.randn(64, 64, device=DEVICE, requires_grad=True)
    with profile(activities=ACTIVITIES, profile_memory=True) as profiler:
        with record_function("forward"):
            y = (x @ x).sin()
        y.sum().backward()
        x.t()
    events = by_name(profiler)
    for name in ("aten::mm", "aten::sin", "aten::cos"):
        assert events[name].self_device_time_total > 0
    assert events["aten::t"].device_time_total == 0
    assert events["aten::sin"].device_memory_usage == x.nbytes
    assert "aten::mm" in profiler.key_averages().table(sort_by="device_time_total")


def test_the_trace_has_kernels_and_copies_in_order_after_their_operators(tmp_path):
    x = torch.randn(1000, device=DEVICE)
    with profile(activities=ACTIVITIES) as profiler:
        x.exp().sum().cpu()
    profiler.export_chrome_trace(str(tmp_path / "trace.json"))
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    work = [event for event in events if event.get("cat") in ("kernel", "gpu_memcpy")]
    # From unified memory, the host copies by itself.
    is_unified = os.environ.get("HEKLA_EMULATE") in ("apple", "intel")
    may_be_unified = is_unified or torch.hekla.get_device_properties().kind == "integrated"
    kinds = [event["cat"] for event in work]
    assert kinds == ["kernel", "kernel", "gpu_memcpy"] or (
        may_be_unified and kinds == ["kernel"] * 2
    )
    assert all(event["ph"] == "X" and event["dur"] > 0 for event in work)
    (operator,) = (event for event in events if event["name"] == "aten::exp")
    starts = [event["ts"] for event in (operator, *work)]
    assert starts == sorted(starts)


def test_compiled_kernels_and_replays_are_shown():
    x, graph = torch.randn(100, device=DEVICE), torch.hekla.Graph()
    compiled = torch.compile(lambda x: x.cos().erf())
    compiled(x)
    with profile(activities=ACTIVITIES) as profiler:
        compiled(x)
        with torch.hekla.graph(graph):
            x.tan()
        graph.replay()
    names = " ".join(name for name, event in by_name(profiler).items() if event.device_time_total)
    assert "fused_cos_erf" in names and "replay" in names


def test_a_schedule_records_its_active_steps_alone():
    x, counts = torch.ones(8, device=DEVICE), []
    schedule = torch.profiler.schedule(wait=1, warmup=1, active=2, repeat=2)

    def count(profiler):
        counts.append(sum(len(event.kernels) for event in profiler.events()))

    with profile(activities=ACTIVITIES, schedule=schedule, on_trace_ready=count) as profiler:
        for _ in range(8):
            x.neg()
            profiler.step()
    assert counts == [2, 2]


@pytest.mark.parametrize("labels", ["0", "1"])
def test_a_cuda_program_is_profiled_under_the_launcher(labels):
    code = """
        torch_hekla.pose_as()
        from torch.profiler import ProfilerActivity, profile
        x = torch.ones(9, device="cuda")
        for options in ({"activities": [ProfilerActivity.CPU, ProfilerActivity.CUDA]}, {}):
            with profile(**options) as profiler:
                x.sin()
            (event,) = (each for each in profiler.key_averages() if each.key == "aten::sin")
            assert event.device_time_total > 0
            assert "aten::sin" in profiler.key_averages().table(sort_by="cuda_time_total")
    """
    run_python(code, HEKLA_LABELS=labels)
