"""Seeded random programs for test_fusion.py. Each runs until it is fused, and prints digests."""

import contextlib
import hashlib
import random
import sys
import threading

import torch
import torch.nn.functional as F

RUNS = 4  # A chain is fused from its third run.
FLOATS = [torch.float32, torch.float16, torch.bfloat16]
SHAPES = [(2, 4, 16), (3, 5, 7), (8, 32, 64), (2, 3, 4096), (4, 1, 128), (5, 130, 36)]


def halves_swapped(x):
    first, second = x.chunk(2, -1)
    return torch.cat([-second, first], -1)


def pairs_swapped(x):
    if x.size(-1) % 2:
        return x
    return torch.stack([-x[..., 1::2], x[..., ::2]], -1).flatten(-2)


def square_of(x):
    """A matrix for the rows of `x`, or of a part of them."""
    side = min(x.size(-1), 64)
    return x.flatten().repeat(side)[: side * side].view(side, side)


def with_cast_weight(x, y, stored):
    """One row, times a weight that is cast and scaled on use."""
    row = x.flatten()[:64].clone()
    weight = (y.detach().flatten().repeat(100)[: 64 * 96] * 9).to(stored).view(96, 64).clone()
    scale = row[:1] / 64
    return x + F.linear(row * 2, weight.to(x.dtype) * scale)[:1]


def attend_to_repeated_heads(x, y, keys):
    def repeated(cache):
        return cache[:, :, None].expand(-1, -1, 2, -1, -1).reshape(1, 4, keys, 16)

    cache = y.to(x.dtype).flatten().repeat(400)[: keys * 64].view(2, 1, 2, keys, 16)
    query = x.flatten()[:64].view(1, 4, 1, 16)
    result = F.scaled_dot_product_attention(query / 2, repeated(cache[0]), repeated(cache[1]))
    return x + (result * query).sum()


# Each takes two tensors of one shape.
MAPS = [
    lambda x, y: x + y,
    lambda x, y: x * y,
    lambda x, y: torch.sub(x, y, alpha=0.3),
    lambda x, y: x / (y.abs() + 1),
    lambda x, y: x * 1.7 - 0.2,
    lambda x, y: x * y[:1, :, :1],
    lambda x, y: x + (y[0, 0] + 1),
    lambda x, y: F.silu(x),
    lambda x, y: F.gelu(x).sin(),
    lambda x, y: x.tanh().exp(),
    lambda x, y: torch.where(x > y, x, 0.5),
    lambda x, y: x.masked_fill(~(y < 0) & (x < 1), -1),
    lambda x, y: x.float(),
    lambda x, y: x.half() * y.bfloat16(),
    lambda x, y: ((x * 9).int() * 3 + y.long()).to(torch.int8).to(x.dtype),
    lambda x, y: torch.zeros_like(x).add_(y),
    lambda x, y: x.clone(),
    lambda x, y: x + (torch.arange(x.size(-1) + 2, device=x.device)[2:] * 3 - 7),
    lambda x, y: (x * 2).triu(1) + torch.eye(*x.shape[1:], device=x.device),
]
REARRANGEMENTS = [
    lambda x, y: x.transpose(0, 1).contiguous().transpose(0, 1),
    lambda x, y: x.mT.contiguous().mT,
    lambda x, y: x.mT.reshape(x.shape),
    lambda x, y: halves_swapped(x),
    lambda x, y: pairs_swapped(x),
    lambda x, y: torch.cat([x[:1] * 2, y[1:]]),
    lambda x, y: torch.cat([x, y + 1, x], 1)[:, 1 : x.size(1) + 1],
    lambda x, y: (x + 1)[:, :1].expand_as(x),
    lambda x, y: F.pad(x * 2, (1, 0))[..., :-1],
    lambda x, y: (x - y).flip(1),
]
REDUCTIONS = [
    lambda x, y: x * (x.float().pow(2).mean(-1, keepdim=True) + 1e-6).rsqrt().to(x.dtype),
    lambda x, y: y - x.amax(-1, keepdim=True),
    lambda x, y: y * x.sum((1, 2), keepdim=True).cos(),
    lambda x, y: y + x.mean(),
    lambda x, y: y + x.sum(1, keepdim=True),
    lambda x, y: y * x.var(-1, keepdim=True),
    lambda x, y: y + x.argmax(-1, keepdim=True),
    lambda x, y: x.softmax(-1),
    lambda x, y: x.log_softmax(1),
    lambda x, y: F.layer_norm(x, x.shape[-1:], (y[0, 0] + 1).to(x.dtype)),
    lambda x, y: F.rms_norm(x, x.shape[-1:]),
    lambda x, y: F.batch_norm(x, *y.detach()[0, :, :2].abs().T.to(x.dtype)),
    lambda x, y: F.batch_norm(x, None, None, training=True),
    lambda x, y: F.group_norm(x, 1),
]
PRODUCTS = [
    lambda x, y: F.linear(x.view(-1, 64) if x.size(-1) > 128 else x, square_of(y).to(x.dtype) / 8),
    lambda x, y: F.conv1d(x, square_of(y.mT).to(x.dtype)[..., None] / 8),
    lambda x, y: with_cast_weight(x, y, torch.int8),
    lambda x, y: with_cast_weight(x, y, torch.float8_e4m3fn),
    lambda x, y: attend_to_repeated_heads(x, y, 20),
    lambda x, y: attend_to_repeated_heads(x, y, 600),
]
WRITES = [
    lambda x, y: x.add_(y),
    lambda x, y: x.mul_(x),
    lambda x, y: F.silu(x, inplace=True),
    lambda x, y: x.clamp_(-0.5, 1.5),
    lambda x, y: x[..., 1:].mul_(0.5),
    lambda x, y: x[:, ::2].copy_(y[:, ::2]),
    lambda x, y: x[0].fill_(0.25),
    lambda x, y: x.copy_(halves_swapped(x)),
    lambda x, y: x.sub_(x.mean(-1, keepdim=True)),
    lambda x, y: x.mT.add_(y.mT, alpha=2),
    lambda x, y: torch.mul(y, y, out=x),
    lambda x, y: x.view(torch.int16).bitwise_and_(-4),
    lambda x, y: x.resize_(2, *x.shape)[1].zero_().add_(x[0]).is_cpu or x.resize_(y.shape),
]


def digest(tensors):
    """NaNs count as one, since PyTorch promises nothing of their bits."""
    copies = (each.detach().cpu().nan_to_num(7).contiguous().view(torch.uint8) for each in tensors)
    return hashlib.sha256(b"".join(each.numpy().tobytes() for each in copies)).hexdigest()[:12]


def steps(seed, inputs, writes=True, interruption=None):
    chooser = random.Random(seed)
    pool = list(inputs)
    for _ in range(chooser.randrange(4, 16)):
        x, y = chooser.choice([pool[-1], chooser.choice(pool)]), chooser.choice(pool)
        kinds = [MAPS, MAPS, MAPS, REARRANGEMENTS, REDUCTIONS, PRODUCTS] + [WRITES] * 2 * writes
        kind = chooser.choice(kinds)
        step = chooser.choice(kind)
        try:
            result = step(x, y)
        except RuntimeError as error:  # Not every step suits every layout.
            if isinstance(error, torch.OutOfMemoryError):
                raise
            continue
        if kind is not WRITES and result.numel() == x.numel():
            pool.append(result.view(x.shape))
        del x, y, result
        while len(pool) > 2 and chooser.random() < 0.7:
            del pool[chooser.randrange(len(pool) - 1)]
        if interruption and chooser.random() < 0.2:
            interruption()
    return pool


def plainly(seed, inputs):
    return steps(seed, inputs) + inputs


def with_gradients(seed, inputs):
    leaves = [each.requires_grad_() for each in inputs]
    for _ in range(2):  # The second adds to the first one's gradients.
        sum(each.float().sum() for each in steps(seed, leaves, writes=False) + leaves).backward()
    return [each.grad for each in leaves]


def beside_a_thread(seed, inputs):
    results = []
    other = threading.Thread(target=lambda: results.extend(steps(seed + 1, inputs, writes=False)))
    other.start()
    own = steps(seed, inputs, writes=False)
    other.join()
    return own + results


def replayed(seed, inputs):
    graph = torch.hekla.Graph()
    with torch.hekla.graph(graph):
        results = steps(seed, [each.clone() for each in inputs])
    for each in inputs:
        each.mul_(2)
    graph.replay()
    return results


def with_late_errors(seed, inputs):
    places = torch.tensor([99], device="hekla")

    def fail():
        (inputs[0] + 1).index_select(0, places * 2)
        try:
            torch.hekla.synchronize()
        except torch.AcceleratorError as error:
            assert str(error).startswith("aten::index_select: ")
        else:
            raise AssertionError("the error was lost")

    return steps(seed, inputs, interruption=fail) + inputs


def short_of_memory(seed, inputs):
    def run_short():
        torch.hekla.set_per_process_memory_fraction(
            torch.hekla.memory_reserved() / torch.hekla.mem_get_info()[1]
        )
        with contextlib.suppress(torch.OutOfMemoryError):
            torch.empty(torch.hekla.memory_reserved() - 1, dtype=torch.uint8, device="hekla")
        torch.hekla.set_per_process_memory_fraction(1)

    return steps(seed, inputs, interruption=run_short) + inputs


SETTINGS = [plainly, with_gradients, beside_a_thread, replayed, with_late_errors, short_of_memory]


def run(seeds):
    """The last line is the number of launches in the last runs."""
    launches = 0
    for seed in seeds:
        chooser = random.Random(seed)
        torch.manual_seed(seed)
        shape, dtype = chooser.choice(SHAPES), chooser.choice(FLOATS)
        given = [torch.randn(shape).to(dtype) for _ in range(2)]
        setting = [*SETTINGS, plainly, plainly][seed % 8]
        digests = set()
        for _ in range(RUNS):
            inputs = [each.to("hekla") for each in given]
            with torch.hekla.profile_kernels() as kernels:
                results = setting(seed, inputs)
            digests.add(digest(results))
        launches += len(kernels)
        print(seed, setting.__name__, *sorted(digests))
    print(launches)


if __name__ == "__main__":
    import torch_hekla  # noqa: F401

    run(range(*map(int, sys.argv[1:])))
