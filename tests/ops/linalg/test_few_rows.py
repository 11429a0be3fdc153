"""Products of up to 16 rows, as in decoding."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from support.comparison import DEVICE, LAYOUTS, assert_matches_cpu, laid_out, mirrored, sample
from support.products import DTYPES, assert_is_product


@given(
    st.integers(1, 16),
    st.sampled_from([64, 100, 257, 1024, 5000]),
    st.sampled_from([9, 64, 131, 600]),
    st.sampled_from(DTYPES),
    st.sampled_from(["dense", "dense", *LAYOUTS]),
    st.sampled_from(["dense", "reversed", *LAYOUTS]),
    st.sampled_from([1, 3]),
)
def test_any_product_of_few_rows(m, k, n, dtype, left_layout, right_layout, batch):
    left = laid_out(sample(batch, m, k, dtype=dtype), left_layout)
    right = sample(batch, k, n, dtype=dtype)
    right = (
        right.mT.contiguous().mT if right_layout == "reversed" else laid_out(right, right_layout)
    )
    assert_is_product(mirrored(left, DEVICE) @ mirrored(right, DEVICE), left, right)


@pytest.mark.parametrize("rows", [1, 6, 40])
@pytest.mark.parametrize(("k", "layout"), [(256, "reversed"), (259, "dense")])
def test_int_mm_is_exact_in_every_layout(rows, k, layout):
    left, right = (
        sample(*shape, dtype=torch.int8, low=-128, high=127) for shape in ((rows, k), (k, 70))
    )
    assert_matches_cpu(torch._int_mm, left, laid_out(right, layout), exact=True)
