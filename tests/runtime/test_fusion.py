"""Eager operators share kernels, and nothing but the number of launches shows it."""

import pytest
import torch
import torch.nn.functional as F

from hekla_cli.bench import chains
from support.comparison import DEVICE, run_python, sample
from torch_hekla._library import control


@pytest.mark.parametrize("count", [24, pytest.param(400, marks=pytest.mark.slow)])
def test_random_programs_give_the_same_bits_in_fewer_launches(count):
    code = f"""
        from programs import fusion_programs
        fusion_programs.run(range({count}))
    """
    # Without the background, a fused kernel is built when it is first wanted.
    *fused, fused_launches = run_python(code, HEKLA_DISABLE="background").stdout.splitlines()
    *apart, launches = run_python(code, HEKLA_DISABLE="fusion").stdout.splitlines()
    assert fused == apart
    assert int(fused_launches) < 0.7 * int(launches)


def launches_of(function, *operands):
    """Those of an unfused call, and of one after its kernels have been built."""
    calls = []
    for _ in range(7):
        control.finish_kernels(0)
        with torch.hekla.profile_kernels() as kernels:
            result = function(*operands)
        calls.append((kernels, result.cpu()))
    assert torch.equal(calls[0][1], calls[-1][1])
    # The very first may also probe the driver.
    return calls[1][0], calls[-1][0]


def attend_with_shared_heads(query, key):
    repeated = key[:, :, None].expand(-1, -1, 2, -1, -1).reshape(query.shape)
    return (query * repeated).sum(-1)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (chains.rms_norm, [(40, 520), (520,)]),
        (chains.rotate, [(2, 4, 24, 128), (24, 128), (24, 128)]),
        (chains.modulate, [(3, 96), (96,), (96,)]),
        (lambda x, mask: (x * 0.3 + mask).float().softmax(-1), [(4, 9, 40), (9, 40)]),
        (attend_with_shared_heads, [(2, 4, 8, 32), (2, 2, 8, 32)]),
        (lambda q, gate: F.scaled_dot_product_attention(q, q, q) * gate, [(2, 2, 40, 32), (32,)]),
        (lambda x, w, y: F.silu(F.linear(x, w)) * y, [(1, 64), (96, 64), (1, 96)]),
        (lambda x, w, y: y + F.gelu(x @ w + y[0]), [(100, 64), (64, 200), (100, 200)]),
        (
            lambda x, w, v: F.batch_norm(F.conv2d(x, w), v, v * v, v, v).relu_(),
            [(2, 16, 12, 12), (24, 16, 1, 1), (24,)],
        ),
        (
            lambda x, w, v: F.hardswish(F.conv2d(x, w, v, padding=1, groups=6)) + x,
            [(2, 6, 11, 9), (6, 1, 3, 3), (6,)],
        ),
    ],
)
def test_a_chain_becomes_one_kernel(function, shapes, dtype):
    first, last = launches_of(function, *(sample(*each).to(DEVICE, dtype) for each in shapes))
    assert len(last) == 1 < len(first)
    assert last[0].operator == " + ".join(each.operator for each in first)


def test_bfloat16_arithmetic_keeps_the_bits_of_every_value():
    every = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(torch.bfloat16)
    others = every[torch.randperm(len(every))]

    def chain(x, y):
        return ((x * y + x - y) * 1.5 + x.float().mul(1.001).bfloat16()).view(torch.int16)

    first, last = launches_of(chain, every.to(DEVICE), others.to(DEVICE))
    assert len(last) == 1 < len(first)


@pytest.mark.parametrize("stored", [torch.int8, torch.float8_e4m3fn, torch.float32])
@pytest.mark.parametrize(("outputs", "features"), [(256, 128), (64, 40_000)])
def test_a_weight_that_is_cast_on_use_is_read_once(stored, outputs, features):
    def layer(x, weight, scales):
        return F.silu(F.linear(x.bfloat16(), weight.bfloat16() * scales))

    weight = (sample(outputs, features) * 9).to(stored).to(DEVICE)
    scales = sample(outputs, 1).to(DEVICE, torch.bfloat16)
    _, last = launches_of(layer, sample(1, features).to(DEVICE), weight, scales)
    assert sum(each.bytes for each in last) < 1.25 * weight.nbytes


@pytest.mark.parametrize("keys", [100, 3000])
def test_heads_that_are_repeated_for_a_decoding_step_are_not_copied(keys):
    def step(query, key, value):
        def repeated(cache):
            return cache[:, :, None].expand(-1, -1, 4, -1, -1).reshape(1, 8, keys, 64)

        return F.scaled_dot_product_attention(query, repeated(key), repeated(value)).sigmoid()

    query = sample(1, 8, 1, 64).to(DEVICE, torch.float16)
    key, value = sample(2, 1, 2, keys, 64).to(DEVICE, torch.float16)
    _, last = launches_of(step, query, key, value)
    assert sum(each.bytes for each in last) < 1.25 * (key.nbytes + value.nbytes)
    assert len(last) <= 2


def test_a_cast_weight_that_the_program_keeps_is_stored():
    x, weight = sample(1, 128), sample(256, 128)
    for _ in range(5):
        cast = weight.to(DEVICE).half()
        result = F.linear(x.half().to(DEVICE), cast)
        control.finish_kernels(0)
        assert torch.equal(cast.cpu(), weight.half()) and result.isfinite().all()


def test_a_result_that_has_been_freed_is_not_stored():
    x = sample(1 << 15).to(DEVICE)
    _, (kernel,) = launches_of(lambda: ((x + 1).sin() * 2).floor())
    assert kernel.bytes == 2 * x.nbytes


def test_a_result_that_nothing_reads_is_still_computed():
    x = sample(100).to(DEVICE)
    _, kernels = launches_of(lambda: [x.cos().neg(), x[:10].exp().neg()][1])
    assert sum(each.bytes for each in kernels) == 2 * x.nbytes + 2 * x[:10].nbytes


def test_changing_shapes_and_scalars_leave_kernels_and_memory_flat():
    weight = sample(1000).to(DEVICE)

    def soak(lengths):
        for length in lengths:
            x = torch.full((3, length), length / 7, device=DEVICE)
            for _ in range(4):
                x = (chains.rms_norm(x, weight[:length]) * length).sin().cumsum(1)
        control.finish_kernels(0)
        return torch.hekla.kernel_count(), torch.hekla.memory_reserved()

    kernels, reserved = soak(range(1, 1000, 5))
    later_kernels, later_reserved = soak(range(2, 1000, 3))
    assert later_kernels <= kernels + 2 and later_reserved == reserved
