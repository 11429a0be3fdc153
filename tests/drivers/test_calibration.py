"""A device is checked and measured on first use, and what fails is left unused."""

import shutil
import subprocess

import pytest
import torch

from support.comparison import HEKLA_COMMAND, run_python
from support.folders import ROOT

TESTS = "from support import engines\n"
DRIVER = 'import ctypes, os; driver = ctypes.CDLL(os.environ["HEKLA_VULKAN_LIBRARY"])\n'


@pytest.fixture
def matrices():
    if not torch.hekla.get_device_properties().float16_matrix:
        pytest.skip("this device has no matrices")


def test_the_findings_are_cached_and_leave_no_trace(tmp_path, faulty_vulkan):
    code = """
device = torch.hekla.get_device_properties()
assert torch.hekla.kernel_count() == torch.hekla.max_memory_reserved() == 0
print(driver.faulty_calls(b"vkCmdDispatch") > 0, device)
"""
    first, second = (
        run_python(DRIVER + code, HEKLA_CACHE_DIR=str(tmp_path), **faulty_vulkan).stdout.split(
            " ", 1
        )
        for _ in range(2)
    )
    assert (first[0], second[0]) == ("True", "False") and first[1] == second[1]


def test_features_that_give_wrong_answers_are_unused_and_named(matrices, tmp_path, monkeypatch):
    kernels = shutil.copytree(ROOT / "src", tmp_path / "src")
    with (kernels / "gpu/compiler/prelude.glsl").open("a") as prelude:
        prelude.write("#define coopMatMulAdd(left, right, sums) (sums)\n")
        prelude.write("#define subgroupMax(own) (own)\n")
        prelude.write("#define packHalf2x16(pair) (floatBitsToUint(pair.x) >> 16)\n")
    monkeypatch.setenv("HEKLA_KERNEL_DIR", str(kernels))
    monkeypatch.setenv("HEKLA_CACHE_DIR", str(tmp_path))
    run_python(TESTS + "engines.check(['product', 'attention'], [torch.float16])")
    report = subprocess.run([*HEKLA_COMMAND, "doctor"], capture_output=True, text=True).stdout
    for words in ("Matrices of float16 give wrong", "Subgroup arithmetic gives wrong", "packHalf"):
        assert words in report
    assert "Hekla is ready" in report


def test_results_under_deterministic_algorithms_depend_on_no_timing(tmp_path):
    code = """
        torch.manual_seed(0)
        torch.use_deterministic_algorithms(True)
        values = torch.randn(70, 3000).to("hekla")
        for each in (values, values.half()):
            print(each.sum().item(), (each @ each.T).tolist())
    """
    runs = [
        run_python(code, HEKLA_CACHE_DIR=str(tmp_path / rates), HEKLA_RATES=rates).stdout
        for rates in ("0.01,0.01", "1e5,1e4")
    ]
    assert runs[0] == runs[1]


def test_kernels_that_the_driver_refuses_run_without_matrices(matrices, tmp_path, faulty_vulkan):
    code = """
torch.hekla.init()
driver.faulty_refuse_matrices(True)
# Repeatable plans keep to the matrices, so each of their kernels is refused.
torch.use_deterministic_algorithms(True)
engines.check(["product", "convolution", "attention"], [torch.float16])
leaves = [engines.sample(*shape, dtype=torch.int8, low=-1, high=1).half().requires_grad_()
          for shape in [(1, 16, 8, 16), (16, 16, 3, 3)]]
both = lambda image, filters: engines.F.conv2d(image, filters, padding=1).sum()
engines.assert_matches_cpu(both, *leaves, rtol=1e-2, atol=1e-2)
attend = lambda heads: engines.F.scaled_dot_product_attention(heads, heads, heads)
engines.assert_matches_cpu(attend, leaves[0], rtol=1e-2, atol=1e-2)
torch.use_deterministic_algorithms(False)
assert torch.hekla.get_device_properties().float16_matrix is None
"""
    run_python(
        TESTS + DRIVER + code, HEKLA_CACHE_DIR=str(tmp_path), GALLIVM_PERF="nopt", **faulty_vulkan
    )


LONG_WORK = """
import torch.nn.functional as F
from torch_hekla._library import control
empty = lambda *shape, dtype=torch.float32: torch.empty(shape, dtype=dtype, device="hekla")
square, points, heads = empty(4096, 4096), empty(4096, 1024), empty(1, 8, 8192, 64)
image, filters = square.view(4, 256, 128, 128), empty(256, 256, 3, 3)
attend = lambda each: F.scaled_dot_product_attention(each, each, each)
attend(empty(1, 1, 8, 8).half())
compiled = torch.compile(lambda a: (a[:, None] - a).sin().square().sum(2), dynamic=True)
compiled(empty(64, 32))
# Each with the least arithmetic that it can take.
for name, operations, work in [
    ("product", 2 * 4096**3, lambda: square @ square),
    ("halves", 2 * 4096**3, lambda: square.half() @ square.half()),
    ("doubles", 16 * 2 * 4096**2 * 1024, lambda: points.double() @ points.double().T),
    ("convolution", 2 * 2**24 * 256 * 9, lambda: F.conv2d(image, filters, padding=1)),
    ("attention", 4 * 8 * 8192**2 * 64, lambda: attend(heads)),
    ("half attention", 4 * 8 * 8192**2 * 64, lambda: attend(heads.half())),
    ("cdist", 3 * 4096**2 * 1024, lambda: torch.cdist(points, points, p=1)),
    ("sort", 2**28 * 100, lambda: empty(2**28, dtype=torch.half).sort()),
    ("compiled", 4 * 4096**2 * 1024, lambda: compiled(points)),
]:
    # A capture records the dispatches, and runs none.
    before = driver.faulty_calls(b"vkCmdDispatch")
    with torch.hekla.graph(torch.hekla.Graph()):
        work()
        longest = control.take_longest_dispatch(0)
    dispatches = driver.faulty_calls(b"vkCmdDispatch") - before
    assert 0 < longest <= 0.2 and operations / dispatches <= 0.2 * 100e9, (name, longest)
"""


def test_no_dispatch_outlasts_a_fifth_of_a_second_on_a_slow_gpu(faulty_vulkan):
    run_python(DRIVER + LONG_WORK, HEKLA_RATES="100,20", GALLIVM_PERF="nopt", **faulty_vulkan)
