"""Every engine keeps to the rules of Apple's, AMD's and Intel's drivers."""

import pytest

from support.comparison import run_python

TESTS = "from support import engines, tour\n"
# The rules concern the SPIR-V, so lavapipe need not spend time on optimising it.
QUICKLY = {"GALLIVM_PERF": "nopt"}


@pytest.mark.parametrize("profile", ["apple", "amd", "intel"])
def test_every_engine_works_in_every_dtype(profile):
    run_python(TESTS + "engines.check(); tour.check()", HEKLA_EMULATE=profile, **QUICKLY)


def test_a_gpus_tiles_give_the_same_results():
    code = "engines.check(['product', 'convolution'], [torch.float16, torch.float32])"
    run_python(TESTS + code, HEKLA_GPU_TILES="1", HEKLA_DISABLE="matrix", **QUICKLY)


def test_shuffles_stand_in_for_subgroup_arithmetic():
    code = "engines.check(['scan', 'sort', 'attention', 'linalg'], [torch.float32])"
    run_python(TESTS + code, HEKLA_DISABLE="subgroup_arithmetic", **QUICKLY)


@pytest.mark.parametrize("disabled", ["", "float16,fma"])
def test_halves_and_quotients_are_rounded_to_even_under_amds_rules(disabled):
    code = """
        halves = torch.arange(-(2**15), 2**15).short().view(torch.half).float()
        ties = (halves[1:] + halves[:-1]) / 2
        values = torch.cat([ties, *(ties.nextafter(ties * by) for by in (0, 2)), halves * 2])
        exactly = dict(rtol=0, atol=0, equal_nan=True)
        assert_same = lambda *pair: torch.testing.assert_close(*pair, **exactly)
        assert_same(values.to("hekla").half().cpu(), values.half())
        whole = torch.arange(1.0, 4000).to("hekla")
        assert_same((7 * whole / whole).cpu(), torch.full([3999], 7.0))
        assert_same((whole * whole).sqrt(), whole)
        assert "packHalf" in str(torch.hekla.get_device_properties().unused_features)
    """
    run_python(code, HEKLA_EMULATE="amd", HEKLA_DISABLE=disabled)


def test_a_kernel_that_breaks_a_rule_is_named():
    shader = "kernel void total(int64_t[] x) { x[0] = subgroupAdd(x[0]); }"
    result = run_python(
        f"torch.hekla.compile_shader({shader!r})", check=False, HEKLA_EMULATE="apple"
    )
    assert "a subgroup operation on 64 bits" in result.stderr


def test_dependent_launches_have_no_barriers_where_the_driver_orders_them(faulty_vulkan):
    code = """
        import ctypes, os
        calls = ctypes.CDLL(os.environ["HEKLA_VULKAN_LIBRARY"]).faulty_calls
        total = torch.zeros(9, device="hekla").add_(1).add_(1).cpu().to("hekla")
        before = calls(b"vkCmdPipelineBarrier")
        for _ in range(200):
            total.add_(1)
        assert total.tolist() == [202] * 9
        is_ordered = torch.hekla.get_device_properties().kind == "software"
        assert (calls(b"vkCmdPipelineBarrier") - before < 20) == is_ordered
    """
    run_python(code, HEKLA_EMULATE="apple", **faulty_vulkan)
