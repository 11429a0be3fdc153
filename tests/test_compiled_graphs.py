"""Random graphs of maps, reductions and views, compiled and compared with the CPU."""

import random

import pytest
import torch

from comparison import LAYOUTS, laid_out, sample
from compiled import assert_compiled_matches_cpu, fresh_compiler  # noqa: F401


def with_first_replaced(x, dim, value):
    x.movedim(dim, 0)[x.new_zeros(1, dtype=torch.int64)] = x.new_full((), value)
    return x


SIZES = (1, 2, 3, 4, 8, 12, 16, 35, 64)
# Each takes two tensors, a dimension of the first and a small number. All are continuous, so that
# rounding cannot flip a result.
MAPS = [
    lambda x, y, dim, n: x + y,
    lambda x, y, dim, n: x * y.tanh(),
    lambda x, y, dim, n: x / (y * y + n),
    lambda x, y, dim, n: torch.maximum(x, y) - n,
    lambda x, y, dim, n: torch.where(x > 0, x * y.sigmoid(), x / n),
    lambda x, y, dim, n: (x.abs() + 1).log() + y.clamp(-n, n),
    lambda x, y, dim, n: x + torch.arange(x.size(-1), device=x.device) % n,
    lambda x, y, dim, n: with_first_replaced(x.clone(), dim, n),
]
REDUCTIONS = [
    lambda x, y, dim, n: x.sum(dim),
    lambda x, y, dim, n: x.mean(),
    lambda x, y, dim, n: x - x.amax(dim, keepdim=True),
    lambda x, y, dim, n: x.amin((0, -1), keepdim=True) if x.dim() > 1 else x.min(),
    lambda x, y, dim, n: x.var(dim, correction=0, keepdim=True),
    lambda x, y, dim, n: x.softmax(dim),
    lambda x, y, dim, n: x.logsumexp(dim),
]
VIEWS = [
    lambda x, y, dim, n: x.transpose(dim, -1),
    lambda x, y, dim, n: x.flatten(dim),
    lambda x, y, dim, n: x.reshape(x.shape[::-1]),
    lambda x, y, dim, n: x.movedim(dim, 0)[min(n, x.size(dim)) - 1 :],
    lambda x, y, dim, n: x[..., ::n],
    lambda x, y, dim, n: x.select(dim, -1),
    lambda x, y, dim, n: x.unsqueeze(dim).expand(*x.shape[:dim], n, *x.shape[dim:]),
    lambda x, y, dim, n: x.flip(dim),
    lambda x, y, dim, n: torch.cat([x, -x], dim),
    lambda x, y, dim, n: torch.nn.functional.pad(x, (n, 1)),
]


def interpret(steps, *inputs):
    values = list(inputs)
    for step, first, second, dim, number in steps:
        values.append(torch.atleast_1d(step(values[first], values[second], dim, number)))
    return values


def broadcasts(x, y):
    pairs = zip(reversed(x.shape), reversed(y.shape))
    return all(1 in pair or pair[0] == pair[1] for pair in pairs)


@pytest.mark.parametrize(
    "seed", [*range(12), *(pytest.param(n, marks=pytest.mark.slow) for n in range(12, 300))]
)
def test_a_random_graph_matches_the_cpu(seed):
    choose = random.Random(seed)
    shape = choose.choices(SIZES, k=choose.randint(1, 3))
    dtype = choose.choice([torch.float32, torch.float32, torch.float64])
    shapes = [shape, [choose.choice([size, size, 1]) for size in shape]]
    inputs = [laid_out(sample(*each, dtype=dtype), choose.choice(LAYOUTS)) for each in shapes]

    steps = []
    for _ in range(choose.randint(4, 14)):
        values = interpret(steps, *inputs)
        first = choose.randrange(max(len(values) - 3, 0), len(values))
        partners = [n for n, other in enumerate(values) if broadcasts(values[first], other)]
        step = choose.choice(choose.choice([MAPS, MAPS, REDUCTIONS, VIEWS]))
        dim = choose.randrange(values[first].dim())
        steps.append((step, first, choose.choice(partners), dim, choose.randint(1, 3)))
        if interpret(steps, *inputs)[-1].numel() > 2**18:
            steps.pop()
    kept = choose.randrange(len(steps))

    def graph(*given):
        values = interpret(steps, *given)
        return values[-1], values[-2] * 2, values[kept + 2] + 1

    largest = max(value.abs().max().item() for value in interpret(steps, *inputs))
    tolerance = 200 * torch.finfo(dtype).eps
    assert_compiled_matches_cpu(
        graph, *inputs, dynamic=seed % 4 == 0, rtol=tolerance, atol=tolerance * largest
    )
