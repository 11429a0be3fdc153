"""torch.hekla.benchmark: kernels chosen by timing them."""

import pytest
import torch
import torch.nn.functional as F

from support.comparison import assert_matches_cpu, run_python, sample


@pytest.fixture
def tuning():
    torch.hekla.benchmark = True
    yield
    torch.hekla.benchmark = False


def whole(*shape, dtype=torch.float32):
    return sample(*shape, dtype=torch.int8, low=-1, high=1).to(dtype)


def measured():
    stats = torch.hekla.cache_stats()
    return stats["measured_choices"] + stats["loaded_choices"]


def test_the_switch_is_cudnns(tuning):
    assert torch.backends.cudnn.benchmark
    with torch.backends.cudnn.flags(benchmark=False):
        assert not torch.hekla.benchmark
    with pytest.raises(TypeError, match="True or False"):
        torch.hekla.benchmark = "yes"


def test_choices_are_measured_once_and_kept(tmp_path):
    code = """
        torch.hekla.benchmark = True
        for rows in (70, 70, 71):
            product = torch.ones(rows, 300, device="hekla") @ torch.ones(300, 64, device="hekla")
            assert product.cpu().eq(300).all()
        print(*(torch.hekla.cache_stats()[f"{how}_choices"] for how in ("measured", "loaded")))
    """
    assert run_python(code, HEKLA_CACHE_DIR=str(tmp_path)).stdout == "1 0\n"
    assert run_python(code, HEKLA_CACHE_DIR=str(tmp_path)).stdout == "0 1\n"
    (entry,) = (tmp_path / "choices").iterdir()
    entry.write_bytes(entry.read_bytes() + b"9")
    assert run_python(code, HEKLA_CACHE_DIR=str(tmp_path)).stdout == "1 0\n"


def test_trials_leave_no_trace_in_results(tuning):
    before = measured()
    assert_matches_cpu(
        torch.Tensor.addmm_, whole(48, 40), whole(48, 200), whole(200, 40), exact=True
    )
    left, right = whole(160, 200), whole(200, 120)
    assert_matches_cpu(lambda *operands: torch.mm(*operands).relu_(), left, right, exact=True)
    image, weight = (
        whole(2, 16, 9, 9, dtype=torch.float16),
        whole(16, 16, 3, 3, dtype=torch.float16),
    )
    assert_matches_cpu(lambda *operands: F.conv2d(*operands).relu_(), image, weight, exact=True)
    assert measured() > before


def test_nothing_is_timed_under_deterministic_algorithms(tuning, deterministic):
    before = measured()
    assert_matches_cpu(torch.mm, whole(90, 500), whole(500, 40), exact=True)
    assert measured() == before
