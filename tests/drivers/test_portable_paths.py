"""Runs a tour of the engines under the validation layer, and with optional features left unused."""

import os
from pathlib import Path

import pytest
import torch

from support.comparison import run_python

TOUR = "from support import tour; tour.check()"


@pytest.mark.parametrize(
    "variables",
    [
        {"HEKLA_DISABLE": "index32,long_dispatches", "HEKLA_SYNC": "1"},
        {"HEKLA_DISABLE": "float16,float_atomics", "HEKLA_EMULATE": "apple"},
    ],
    ids=["64-bit indices and split dispatches", "fewest features"],
)
def test_results_do_not_depend_on_optional_features(variables):
    run_python(TOUR, **variables)


def test_attention_needs_no_arithmetic_on_the_elements_of_matrices():
    run_python(
        """
from support.comparison import assert_matches_cpu, sample

operands = [sample(1, 2, 40, 32).half().requires_grad_() for _ in range(3)]
attend = torch.nn.functional.scaled_dot_product_attention
with torch.hekla.profile_kernels() as launches:
    assert_matches_cpu(attend, *operands, rtol=1e-2, atol=1e-2)
flash = [launch.kernel for launch in launches if "flash_" in launch.kernel]
assert len(flash) == 3 and all("frame_registers" in kernel for kernel in flash)
""",
        HEKLA_DISABLE="matrix_elements",
    )


@pytest.mark.parametrize(
    "variables",
    [
        {"HEKLA_DISABLE": "matrix"},
        {"HEKLA_DISABLE": "matrix,half_pairs"},
    ],
    ids=["in pairs", "widened"],
)
def test_products_of_float16_are_summed_in_float32_without_matrix_units(variables):
    run_python(
        """
from support.comparison import sample

left, right = sample(70, 301).half(), (sample(301, 90) * 1e-5).half()
exact = left.double() @ right.double()
for ours in (left.to("hekla"), left.to("hekla").mT.contiguous().mT):
    for theirs in (right.to("hekla"), right.to("hekla").mT.contiguous().mT):
        product = torch.mm(ours, theirs, out_dtype=torch.float32)
        torch.testing.assert_close(product.cpu().double(), exact, rtol=0, atol=1e-9)
""",
        **variables,
    )


@pytest.fixture
def lavapipe():
    if not torch.hekla.get_device_properties(0).driver.startswith("llvmpipe"):
        pytest.skip("only lavapipe's subgroups can be resized")


@pytest.mark.parametrize("lanes", [4, 16])
def test_results_do_not_depend_on_the_size_of_subgroups(lavapipe, lanes):
    run_python(
        f"assert torch.hekla.get_device_properties(0).subgroup_size == {lanes}; {TOUR}; "
        "torch.hekla.compile_shader('kernel void of_the_default_size(float[] x) { x[0] = 1; }')",
        LP_NATIVE_VECTOR_WIDTH=str(32 * lanes),
        # With 16 lanes, lavapipe's compiler crashes on the shuffles that suit Metal.
        HEKLA_EMULATE="",
    )


def test_subgroups_wider_than_lavapipe_runs_are_refused(lavapipe):
    result = run_python("torch.ones(1, device='hekla')", check=False, LP_NATIVE_VECTOR_WIDTH="1024")
    assert "lower LP_NATIVE_VECTOR_WIDTH" in result.stderr


def has_validation_layer():
    folders = os.environ.get("XDG_DATA_DIRS", "/usr/local/share:/usr/share").split(os.pathsep)
    return any(
        any(Path(each).glob("vulkan/explicit_layer.d/*khronos_validation*")) for each in folders
    )


@pytest.mark.skipif(not has_validation_layer(), reason="Vulkan's validation layer is not installed")
def test_the_validation_layer_is_silent():
    result = run_python(
        TOUR + "; print(open('/proc/self/maps').read().count('khronos_validation') > 0)"
        if Path("/proc/self/maps").exists()
        else TOUR + "; print(True)",
        VK_INSTANCE_LAYERS="VK_LAYER_KHRONOS_validation",
        HEKLA_LABELS="1",
        VK_KHRONOS_VALIDATION_VALIDATE_SYNC="true",
        VK_KHRONOS_VALIDATION_REPORT_FLAGS="error,warn",
    )
    assert result.stdout == "True\n"
    assert "VUID" not in result.stderr
