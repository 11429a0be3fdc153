"""Products of 8-bit floats with scales."""

import pytest
import torch
import torch.nn.functional as F

from support.comparison import DEVICE, assert_matches_cpu, sample
from support.products import assert_is_product

FORMATS = [torch.float8_e4m3fn, torch.float8_e4m3fnuz, torch.float8_e5m2, torch.float8_e5m2fnuz]
Scaling = F.ScalingType


def on_device(*tensors):
    return [each.to(DEVICE) for each in tensors]


def spread(scales, values, lines, k):
    return (
        values.float()
        * scales.float()
        .repeat_interleave(lines, 0)
        .repeat_interleave(k, 1)[: len(values), : values.size(1)]
    )


@pytest.mark.parametrize("format", FORMATS)
def test_every_code_of_a_weight_has_its_value(format):
    weights = torch.zeros(256, 32, dtype=torch.uint8)
    weights[:, 5] = torch.arange(256)
    row, weights, one = torch.ones(1, 32).to(format), weights.view(format), torch.ones(())
    product = torch._scaled_mm(*on_device(row, weights.T, one, one), out_dtype=torch.float32)
    torch.testing.assert_close(
        product[0].cpu(), weights[:, 5].float(), rtol=0, atol=0, equal_nan=True
    )


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
@pytest.mark.parametrize(("m", "k", "block"), [(3, 256, 128), (40, 256, 1), (40, 300, 128)])
def test_a_scale_for_each_block_of_128(m, k, block, dtype):
    left, right = (sample(lines, k).to(torch.float8_e4m3fn) for lines in (m, 200))
    blocks = -(-k // 128)
    by_row, by_block = torch.rand(m, blocks) * 1e4, torch.rand(-(-200 // block), blocks) * 1e-9
    given = on_device(left, right.T, by_row, by_block.T)
    product = torch._scaled_mm(*given, out_dtype=dtype)
    assert_is_product(
        product * 1e5, spread(by_row, left, 1, 128), spread(by_block, right, block, 128).T * 1e5
    )
    recipe = Scaling.BlockWise1x128 if block == 1 else Scaling.BlockWise128x128
    scales = given[3].T if block == 1 else F.pad(given[3], (0, 0, 0, -blocks % 4))
    same = F.scaled_mm(*given[:3], Scaling.BlockWise1x128, scales, recipe, output_dtype=dtype)
    assert torch.equal(same, product)


@pytest.mark.parametrize("rows", [2, 130])
def test_mx_scales_plain_and_in_cudas_order(rows):
    left, right = (sample(lines, 160).to(torch.float8_e4m3fn) for lines in (rows, 70))
    scales = [torch.randint(120, 135, (len(each), 5), dtype=torch.uint8) for each in (left, right)]

    def swizzled(codes):
        padded = F.pad(codes, (0, -5 % 4, 0, -len(codes) % 128))
        return (
            padded.view(-1, 4, 32, 2, 4).permute(0, 3, 2, 1, 4).flatten().view(torch.float8_e8m0fnu)
        )

    plain = [each.view(torch.float8_e8m0fnu) for each in scales]
    product = torch._scaled_mm(
        *on_device(left, right.T, *map(swizzled, scales)), out_dtype=torch.float32
    )
    assert_is_product(product, spread(plain[0], left, 1, 32), spread(plain[1], right, 1, 32).T)
    a, b, of_a, of_b = on_device(left, right.T, *plain)
    recipe = Scaling.BlockWise1x32
    assert torch.equal(
        F.scaled_mm(a, b, of_a, recipe, of_b, recipe, output_dtype=torch.float32), product
    )


def test_powers_of_two_convert_as_on_the_cpu():
    codes = torch.arange(256, dtype=torch.uint8)
    assert_matches_cpu(
        lambda each: each.view(torch.float8_e8m0fnu).float().view(torch.int32),
        codes[:255],
        exact=True,
    )
    assert codes.to(DEVICE).view(torch.float8_e8m0fnu).float()[255].isnan()
    fractions = torch.tensor([0, 1, 0x3FFFFF, 0x400000, 0x400001, 0x7FFFFF], dtype=torch.int32)
    values = (codes.int()[:, None] << 23 | fractions).view(torch.float32)
    assert_matches_cpu(
        lambda each: each.to(torch.float8_e8m0fnu).view(torch.uint8),
        torch.cat([values, -values]),
        exact=True,
    )


def test_scales_of_the_wrong_size_raise():
    left, right, scales = on_device(
        *torch.ones(2, 16, 256).to(torch.float8_e4m3fn), torch.ones(16, 3)
    )
    with pytest.raises(RuntimeError, match="blocks of 1x128 need 16 by 2 scales"):
        torch._scaled_mm(left, right.T, scales, scales.T)


@pytest.mark.parametrize("rows", [1, 17])
def test_a_long_sum_is_split_within_one_matrix(rows):
    left, right = (sample(lines, 8192).to(torch.float8_e4m3fn) for lines in (rows, 24))
    one = torch.ones(())
    product = torch._scaled_mm(*on_device(left, right.T, one, one), out_dtype=torch.float32)
    assert_is_product(product, left.float(), right.float().T)
