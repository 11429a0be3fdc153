"""Settings for every test."""

import gc
import os
from pathlib import Path

# The CPU must not answer for the device, and the matrix path is tested wherever a driver has it.
os.environ.setdefault("HEKLA_FALLBACK", "error")
os.environ.setdefault("HEKLA_SOFTWARE_MATRIX", "1")
# The processes that tests start import `support` too.
os.environ["PYTHONPATH"] = os.pathsep.join(
    [str(Path(__file__).parent), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
).rstrip(os.pathsep)

import hypothesis
import pytest
import torch

import torch_hekla  # noqa: F401

# Tests run side by side, and a software driver needs the cores too.
torch.set_num_threads(1)

pytest.register_assert_rewrite("support.comparison")

for name, examples in (("quick", 25), ("slow", 300)):
    hypothesis.settings.register_profile(
        name,
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="add the long sweeps")
    parser.addoption("--libraries", action="store_true", help="add requirements-libraries.txt's")
    parser.addoption("--programs", metavar="FOLDER", help="add test_programs.py")
    parser.addoption("--soak", type=float, default=0, metavar="MINUTES", help="of test_soak.py")


def pytest_configure(config):
    hypothesis.settings.load_profile("slow" if config.getoption("--slow") else "quick")


def pytest_collection_modifyitems(config, items):
    for flag in ("slow", "libraries", "programs"):
        if not config.getoption(f"--{flag}"):
            config.hook.pytest_deselected(
                items=[each for each in items if each.get_closest_marker(flag)]
            )
            items[:] = [each for each in items if not each.get_closest_marker(flag)]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def memory_headroom():
    """A function that lets the device reserve only so many more bytes, and returns the new cap."""

    def restrict(size):
        gc.collect()
        torch.hekla.empty_cache()
        limit = torch.hekla.memory_reserved() + size
        torch.hekla.set_per_process_memory_fraction(limit / torch.hekla.mem_get_info()[1])
        return limit

    yield restrict
    torch.hekla.set_per_process_memory_fraction(1)


@pytest.fixture(scope="session")
def ranks(tmp_path_factory):
    """The processes that run the tests marked `on_every_rank`."""
    from support.ranks import SIZE, Ranks

    group = Ranks(SIZE, lambda: tmp_path_factory.mktemp("ranks"))
    yield group
    group.stop()


@pytest.fixture
def faulty_vulkan():
    """The variable that puts tests/cpp/faults/faulty_vulkan.h beneath a new process."""
    built = [*(Path(__file__).parents[1] / "build/dev/tests/cpp").glob("libfaulty_vulkan.*")]
    if not built:
        pytest.skip("it needs a library that ./dev test builds")
    return {"HEKLA_VULKAN_LIBRARY": str(built[0])}


@pytest.fixture
def deterministic():
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


@pytest.fixture(params=["fastest", "deterministic"])
def either_mode(request):
    if request.param == "deterministic":
        request.getfixturevalue("deterministic")
