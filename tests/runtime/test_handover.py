"""Tensors that share memory with another library, another process or a lazy clone."""

import pytest
import torch

from support.comparison import DEVICE, DTYPES, run_launcher, sample
from support.folders import PROGRAMS


@pytest.mark.parametrize("dtype", [*DTYPES, torch.complex64])
def test_dlpack_gives_a_view_that_keeps_its_memory(dtype):
    values = sample(4, 6).to(dtype)
    whole = values.to(DEVICE)
    alias = torch.from_dlpack(whole[1:, ::2])
    assert alias.device == whole.device and alias.stride() == (6, 2)
    alias[0] = values[1, ::2] = 1
    assert torch.equal(whole.cpu(), values)
    del whole
    torch.zeros(24, dtype=dtype, device=DEVICE)
    assert torch.equal(alias.cpu(), values[1:, ::2])


def test_a_host_library_gets_no_device_address():
    numpy = pytest.importorskip("numpy")
    ones = torch.ones(3, device=DEVICE)
    with pytest.raises((RuntimeError, BufferError), match=r"(?i)device"):
        numpy.from_dlpack(ones)
    assert torch.from_dlpack(ones, device="cpu").tolist() == [1, 1, 1]


def test_other_processes_get_copies_that_cannot_differ_in_silence():
    run_launcher(PROGRAMS / "handover.py")


WRITES = {
    "map": lambda x: x.add_(1),
    "view": lambda x: x[1].zero_(),
    "upload": lambda x: x.copy_(torch.ones(4, 4)),
    "out": lambda x: torch.mm(x.clone(), x.clone(), out=x),
    "index": lambda x: x.index_fill_(0, torch.tensor([2], device=x.device), 5),
    "list": lambda x: torch._foreach_mul_([x], 2),
    "statistics": lambda x: torch.nn.functional.batch_norm(x + 1, x[0], x[1], training=True),
    "resize": lambda x: x.resize_(5, 4)[4].zero_(),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
@pytest.mark.parametrize("writes_clone", [False, True])
def test_a_lazy_clone_shares_memory_until_one_side_is_written(write, writes_clone):
    values = sample(4, 4)
    original = values.to(DEVICE)
    before = torch.hekla.memory_allocated()
    clone = original._lazy_clone()
    assert torch.equal((clone * original).cpu(), values * values)
    assert torch.hekla.memory_allocated() == before

    written, other = (clone, original) if writes_clone else (original, clone)
    write(written)
    assert torch.equal(other.cpu(), values)
    write(values)
    torch.testing.assert_close(written.cpu(), values)
