"""In-place operators join the kernel before them, and no bit changes."""

import pytest

from support.comparison import run_python


@pytest.mark.parametrize(
    "arguments",
    [
        "[torch.float32], 5",
        pytest.param("[torch.float16, torch.bfloat16, torch.float32], 60", marks=pytest.mark.slow),
    ],
)
def test_fusion_saves_launches_and_changes_no_bit(arguments):
    code = f"""
        from programs import fusion_programs
        fusion_programs.run({arguments})
    """
    *fused, fused_launches = run_python(code).stdout.splitlines()
    *apart, launches = run_python(code, HEKLA_DISABLE="fusion").stdout.splitlines()
    assert fused == apart
    # A kernel with many parameters may have no room for a second epilogue's.
    assert int(fused_launches) < int(launches) / 8
