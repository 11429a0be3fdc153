"""Fake quantisation, and matrix products with narrow factors."""

import re

import pytest
import torch
from torch.ao import quantization

from support.comparison import DEVICE, assert_matches_cpu, laid_out, sample
from support.folders import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def values(dtype=torch.float32):
    return laid_out(sample(4, 3, 5, dtype=dtype), "reversed").requires_grad_()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.float64])
def test_fake_quantisation_per_tensor(dtype):
    assert_matches_cpu(torch.fake_quantize_per_tensor_affine, values(dtype), 0.1, 3, -8, 7)


def test_fake_quantisation_with_tensors_of_parameters():
    grid = torch.tensor([0.1]), torch.tensor([3], dtype=torch.int32)
    assert_matches_cpu(torch.fake_quantize_per_tensor_affine, values(), *grid, -8, 7)


@pytest.mark.parametrize("origins", [[0, 3, 9], [0.25, 3.5, 9.0]])
def test_fake_quantisation_per_channel(origins):
    origins = torch.tensor(origins)
    grid = torch.tensor([0.1, 0.2, 0.03]), origins if origins.is_floating_point() else origins.int()
    assert_matches_cpu(torch.fake_quantize_per_channel_affine, values(), *grid, 1, 0, 15)


def test_learned_grids_get_gradients():
    scales, origins = torch.tensor([0.1, 0.2, 0.03]), torch.tensor([0.2, -3.0, 4.0])
    grid = scales.requires_grad_(), origins.requires_grad_()
    assert_matches_cpu(torch._fake_quantize_learnable_per_channel_affine, values(), *grid, 1, -8, 7)
    grid = [each.detach()[:1].requires_grad_() for each in grid]
    assert_matches_cpu(
        torch._fake_quantize_learnable_per_tensor_affine, values(), *grid, -8, 7, 0.5
    )


@pytest.mark.parametrize("name", ["act_fake_quant", "wt_fake_quant", "per_channel_wt_fake_quant"])
def test_fused_observers(name):
    def observe(*batches):
        module = getattr(quantization, f"default_fused_{name}")().to(batches[0].device)
        results = [module(batches[0]), module(batches[1] * 2)]
        module.disable_observer()
        results.append(module(batches[1] * 9))
        module.disable_fake_quant()
        return results, module(batches[0]), list(module.state_dict().values())

    assert_matches_cpu(observe, values(), values())


@pytest.mark.parametrize("rows", [1, 40])
def test_int_mm_sums_in_32_bits(rows):
    left = sample(rows, 72, dtype=torch.int8, low=-128, high=127)
    right = sample(24, 72, dtype=torch.int8, low=-128, high=127).T
    assert_matches_cpu(torch._int_mm, left, right, exact=True)


def assert_is_product(actual, rows, weights):
    torch.testing.assert_close(actual.cpu(), (rows.double() @ weights.double().T).to(rows.dtype))


# Small multiples of powers of two keep every partial sum exact.
def whole(*shape, dtype):
    return sample(*shape, dtype=torch.int64).to(dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("count", [1, 3, 20])
def test_int8_weights(count, dtype):
    rows, scales = whole(count, 64, dtype=dtype) * 64, whole(24, dtype=dtype) / 1024
    weights = sample(24, 64, dtype=torch.int8, low=-128, high=127)
    product = torch._weight_int8pack_mm(*(each.to(DEVICE) for each in (rows, weights, scales)))
    assert_is_product(product, rows, weights * scales.double()[:, None])


def pack_int4(nibbles, tiles, device=DEVICE):
    pairs = nibbles[:, ::2] << 4 | nibbles[:, 1::2]
    return torch._convert_weight_to_int4pack(pairs.to(device), tiles)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(("count", "tiles", "group"), [(1, 8, 32), (3, 2, 16), (20, 4, 128)])
def test_int4_weights(count, tiles, group, dtype):
    depth = 1280
    rows, grids = whole(depth, count, dtype=dtype).T, whole(depth // group, 16, 2, dtype=dtype) / 8
    nibbles = torch.randint(16, (16, depth), dtype=torch.uint8)
    packed = pack_int4(nibbles, tiles)
    product = torch._weight_int4pack_mm(rows.to(DEVICE), packed, group, grids.to(DEVICE))
    scales, offsets = grids.double().repeat_interleave(group, 0).permute(2, 1, 0)
    assert_is_product(product, rows, (nibbles - 8.0) * scales + offsets)


@pytest.mark.parametrize("tiles", [2, 4, 8])
def test_int4_weights_are_packed_in_cudas_order(tiles):
    nibbles = torch.randint(16, (16, 256), dtype=torch.uint8)
    # Tile of rows, row; span, word, pair, quarter, side.
    parts = nibbles.view(2, 8, -1, tiles // 2, 4, 4, 2).permute(0, 2, 1, 5, 3, 6, 4).long()
    words = (parts.flatten(-2) << torch.arange(0, 32, 4)).sum(-1).int().flatten(2, 3)
    assert torch.equal(pack_int4(nibbles, tiles).cpu(), words)
    if torch.cuda.is_available():
        assert torch.equal(pack_int4(nibbles, tiles, "cuda").cpu(), words)


@pytest.mark.parametrize("tiles", [2, 4, 8])
def test_the_changelogs_step_converts_int4_weights_of_the_first_format(tiles):
    changelog = (ROOT / "CHANGELOG.md").read_text()
    names = {"torch": torch}
    exec(re.search(r"def repack_int4.*?(?=```)", changelog, re.DOTALL)[0], names)
    nibbles = torch.randint(16, (16, 256), dtype=torch.uint8)
    # That format held the bytes in the order in which they were given.
    old = (nibbles[:, ::2] << 4 | nibbles[:, 1::2]).view(torch.int32).view(2, -1, 32, tiles // 2)
    assert torch.equal(names["repack_int4"](old.to(DEVICE)), pack_int4(nibbles, tiles))


def test_float8_factors_with_row_scales():
    left, right = whole(5, 32, dtype=torch.float8_e4m3fn), whole(16, 32, dtype=torch.float8_e5m2)
    scales, bias = (whole(5, 1, dtype=torch.float32), torch.full((1, 16), 0.25)), sample(16)
    given = [each.to(DEVICE) for each in (left, right.T, *scales, bias)]
    expected = left.float() @ right.float().T * scales[0] * scales[1] + bias
    torch.testing.assert_close(torch._scaled_mm(*given, out_dtype=torch.float32).cpu(), expected)


@pytest.mark.parametrize("shape", [(), (1,), (1, 1)])
def test_float8_factors_with_one_scale_each(shape):
    left, right = whole(2, 16, 16, dtype=torch.float8_e4m3fn)
    given = [each.to(DEVICE) for each in (left, right.T, *[torch.full(shape, 0.5)] * 2)]
    assert_is_product(torch._scaled_mm(*given, out_dtype=torch.float32), left.float() / 4, right)


@pytest.mark.parametrize("count", [1, 40])
def test_out_dtype_keeps_the_float32_sums(count):
    left, right = (
        whole(2, count, 48, dtype=torch.half) * 99,
        whole(2, 48, 24, dtype=torch.half) * 99,
    )
    expected = left.float() @ right.float()
    left, right = left.to(DEVICE), right.to(DEVICE)
    assert torch.equal(torch.bmm(left, right, torch.float32).cpu(), expected)
    added = torch.addmm(right[0, 0], left[0], right[0], torch.float32, beta=2)
    assert torch.equal(added.cpu(), expected[0] + 2 * right[0, 0].cpu().float())


def test_bad_arguments_raise():
    rows, weights = sample(2, 64).to(DEVICE), torch.ones(8, 32, dtype=torch.uint8, device=DEVICE)
    packed = torch._convert_weight_to_int4pack(weights, 2)
    with pytest.raises(RuntimeError, match="qScaleAndZeros"):
        torch._weight_int4pack_mm(rows, packed, 32, rows.new_ones(1, 8, 2))
    with pytest.raises(RuntimeError, match="are not what"):
        torch._weight_int4pack_mm(rows[:, :32], packed, 32, rows.new_ones(1, 8, 2))
    with pytest.raises(RuntimeError, match="cannot be multiplied"):
        torch._weight_int8pack_mm(rows, weights.char(), rows.new_ones(8))
    with pytest.raises(RuntimeError, match="expected self to be"):
        torch._int_mm(rows, rows.T)
