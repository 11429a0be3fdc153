"""Copies, casts, fills and transfers."""

import pytest
import torch

from support.comparison import (
    DEVICE,
    DTYPES,
    LAYOUTS,
    assert_matches_cpu,
    laid_out,
    mirrored,
    sample,
)

MOVABLE = [*DTYPES, torch.complex64, torch.complex128, torch.uint16, torch.float8_e4m3fn]


@pytest.mark.parametrize("dtype", MOVABLE)
def test_every_dtype_keeps_its_bits_through_strided_copies(dtype):
    raw = torch.randint(0, 2 if dtype == torch.bool else 256, (5, 7 * dtype.itemsize))
    host = raw.to(torch.uint8).view(dtype)
    back = host.to(DEVICE).t()[1::2].contiguous().cpu()
    assert torch.equal(back.view(torch.uint8), host.t()[1::2].contiguous().view(torch.uint8))


@pytest.mark.parametrize("source", DTYPES)
def test_casts_round_as_on_the_cpu(source):
    values = [0.0, -0.0, 0.5, 1.5, 2.5, -1.75, 100.3, 127, 1 + 2**-8, 1 + 2**-11, 3e-5, 6e-8]
    if source.is_floating_point:
        values = torch.tensor(values, dtype=torch.float64).to(source)
    else:
        values = torch.tensor([0, 1, -1, 127, 255, 257, 2049, -32769, 2**24 + 1, 2**40 + 3])
        values = values.to(source)
    assert_matches_cpu(lambda x: [x.to(each) for each in DTYPES], values, exact=True)


@pytest.mark.parametrize("source", [torch.float32, torch.float64])
def test_casts_keep_infinities_and_nan(source):
    values = torch.tensor([float("nan"), float("inf"), -float("inf"), 65520, 3.4e38], dtype=source)
    targets = [torch.bool, torch.float16, torch.bfloat16, torch.float32, torch.float64]
    assert_matches_cpu(lambda x: [x.to(each) for each in targets], values, exact=True)


@pytest.mark.parametrize("source", LAYOUTS)
@pytest.mark.parametrize("target", LAYOUTS)
@pytest.mark.parametrize("shape", [(), (0, 3), (3, 1, 5), (3, 70, 161)])
def test_copy_between_any_layouts(source, target, shape):
    values = laid_out(sample(*shape), source)
    blank = laid_out(torch.zeros(shape, dtype=torch.float16), target)
    assert_matches_cpu(torch.Tensor.copy_, blank, values, exact=True)
    assert torch.equal(mirrored(blank, DEVICE).copy_(values).cpu(), values.half())
    assert torch.equal(blank.copy_(mirrored(values, DEVICE)), values.half())


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.float32, torch.int64])
@pytest.mark.parametrize("start", [0, 1, 4])
def test_long_copies_at_any_alignment_leave_their_neighbours(dtype, start):
    def write(whole, part):
        whole[start : start + len(part)] = part

    assert_matches_cpu(write, sample(40_000, dtype=dtype), sample(33_333, dtype=dtype), exact=True)


def test_a_large_copy_takes_several_vectors_in_each_thread():
    assert_matches_cpu(lambda x: x.half(), sample(2**21 + 4099), exact=True)


def test_copy_broadcasts_and_rejects_other_shapes():
    assert_matches_cpu(torch.Tensor.copy_, sample(130, 4, 64), sample(4, 1), exact=True)
    target = torch.zeros(2, 3, device=DEVICE)
    assert target.copy_(torch.arange(3)).tolist() == [[0, 1, 2]] * 2
    with pytest.raises(RuntimeError, match="must match"):
        target.copy_(torch.zeros(2, 4))
    with pytest.raises(RuntimeError, match="more than one element"):
        target[:1].expand(2, 3).copy_(target)


def test_copy_of_high_rank():
    deep = sample(*[2] * 11).permute(3, 9, 0, 7, 5, 1, 10, 8, 2, 6, 4)
    assert_matches_cpu(torch.Tensor.contiguous, deep, exact=True)


def test_bytes_viewed_as_half_are_sliced_and_cast():
    def read(raw):
        half = raw.view(torch.float16)
        shifted = raw.view(-1)[6:46].view(torch.float16)
        return half[1:, 3:8].float(), half[:, -1].to(torch.bfloat16), shifted[1::3].float()

    assert_matches_cpu(read, sample(6, 10, dtype=torch.float16).view(torch.uint8), exact=True)


def test_lazy_negation_is_resolved():
    assert_matches_cpu(lambda x: x._neg_view().clone(), sample(5), exact=True)


@pytest.mark.parametrize("dtype", [*DTYPES, torch.complex128])
def test_fill_changes_only_the_view(dtype):
    def fill(x):
        x[1:, ::2].fill_(3)
        x[0].fill_(x[1, 0])
        x[2].zero_()

    assert_matches_cpu(fill, torch.ones(4, 5, dtype=dtype), exact=True)


def test_fill_rejects_a_value_that_does_not_fit():
    with pytest.raises(RuntimeError, match="overflow"):
        torch.empty(3, dtype=torch.int8, device=DEVICE).fill_(300)


@pytest.mark.parametrize("dtype", DTYPES)
def test_item_reads_one_element_of_a_view(dtype):
    values = sample(3, 4, dtype=dtype)
    assert values.to(DEVICE)[2, 1].item() == values[2, 1].item()


def test_transfers_longer_than_the_staging_pieces():
    values = torch.arange(3 * 2**20 + 17, dtype=torch.int32)
    assert torch.equal(values.to(DEVICE).cpu(), values)


@pytest.mark.parametrize("pinned", [False, True])
def test_a_non_blocking_upload_survives_the_freeing_of_its_source(pinned):
    sent = []
    for step in range(24):
        source = torch.arange(2000) + 10000 * step
        sent.append((source.pin_memory() if pinned else source).to(DEVICE, non_blocking=True))
        del source
        torch.full((2000,), -1, pin_memory=pinned)
    for step, tensor in enumerate(sent):
        assert torch.equal(tensor.cpu(), torch.arange(2000) + 10000 * step)


def test_a_non_blocking_download_is_complete_after_a_wait():
    values = sample(1000)
    host = values.to(DEVICE).to("cpu", non_blocking=True)
    torch.hekla.synchronize()
    assert host.is_pinned()
    assert torch.equal(host, values)


def test_resize_keeps_the_contents():
    tensor = torch.tensor([1, 2, 3], device=DEVICE).resize_(400, 2)
    assert tensor.view(-1)[:3].tolist() == [1, 2, 3]


def test_a_shrunken_storage_raises():
    tensor = torch.ones(1000, device=DEVICE)
    tensor.untyped_storage().resize_(16)
    with pytest.raises(RuntimeError, match="storage"):
        tensor.add_(1)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a second kind of accelerator")
def test_copies_to_and_from_another_accelerator():
    values = sample(5, 7)
    there = values.to(DEVICE).T.to("cuda", torch.float64)
    assert there.is_cuda and torch.equal(there.cpu(), values.T.double())
    assert torch.equal(there[::2].to(DEVICE, torch.float32).cpu(), values.T[::2])


@pytest.mark.parametrize(
    "send_back",
    [
        lambda host: host.to(DEVICE, torch.half),
        lambda host: host[::2].to(DEVICE, non_blocking=True),
        lambda host: host.to(DEVICE, torch.complex64),
    ],
)
def test_a_download_has_arrived_before_the_host_converts_it_for_an_upload(send_back):
    for _ in range(3):
        values = sample(1 << 14)
        result = send_back(values.to(DEVICE).neg().to("cpu", non_blocking=True))
        assert torch.equal(result, send_back(-values))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_number_beyond_the_dtype_becomes_infinite_where_the_cpu_allows_it(dtype):
    values = sample(4, dtype=dtype)
    assert_matches_cpu(lambda each: torch.where(each > 0, each, -1e39), values)
    assert_matches_cpu(lambda each: each.new_full((), 1e39), values)
    with pytest.raises(RuntimeError, match="overflow"):
        values.to(DEVICE).fill_(1e39)
