"""Large 3×3 convolutions without matrix units, which take Winograd's transforms."""

import pytest

from support.comparison import run_python


@pytest.mark.parametrize("count", [4, pytest.param(60, marks=pytest.mark.slow)])
def test_results_and_gradients_match_the_cpu(count):
    code = f"from programs import winograd_cases; winograd_cases.run(range({count}))"
    # The cap makes the scratch memory small, so that most cases take several chunks.
    run_python(code, HEKLA_DISABLE="matrix", HEKLA_MEMORY_LIMIT="512M")


def test_the_last_transform_takes_an_epilogue():
    code = "from programs import winograd_cases; winograd_cases.check_epilogue()"
    run_python(code, HEKLA_DISABLE="matrix")
