"""Random graphs of maps, reductions and views, compiled and compared with the CPU."""

import math
import random

import pytest
import torch

from support.comparison import INTEGERS, LAYOUTS, laid_out, sample
from support.compiled import assert_compiled_matches_cpu, fresh_compiler  # noqa: F401

SIZES = (1, 2, 3, 4, 8, 12, 16, 35, 64)
MOST_ELEMENTS = 2**18
NOT_FINITE = (math.nan, math.inf, -math.inf)
WHOLE = [torch.bool, *INTEGERS]
# Numbers at which one dtype or another wraps.
EDGES = (-129, -128, -7, -1, 3, 100, 127, 128, 255, 2**15, 2**31 - 1, 6364136223846793005)


def with_first_replaced(x, dim, value):
    x.movedim(dim, 0)[x.new_zeros(1, dtype=torch.int64)] = x.new_full((), value)
    return x


def positions(x, dtype=torch.int64):
    return torch.arange(x.size(-1), device=x.device).to(dtype)


def other_than_zero(x):
    # The lowest integer divided by -1 ends a process on the CPU.
    return torch.where((x == 0) | (x == -1), 3, x)


def rows_above(x, dim, least):
    """How many rows this takes depends on the data, and is often none."""
    rows = x.movedim(dim, 0)
    return rows[rows.unsqueeze(-1).flatten(1)[:, 0] > least]


# Each step takes two tensors, a dimension of the first, a small number, and `pick`, which gives the
# same one of its arguments on every call.

# These are continuous, so that rounding cannot flip a result.
FLOAT_MAPS = [
    lambda x, y, dim, n, pick: x + y,
    lambda x, y, dim, n, pick: x - y + x * 0,
    lambda x, y, dim, n, pick: x * y.tanh(),
    lambda x, y, dim, n, pick: x / (y * y + n),
    lambda x, y, dim, n, pick: torch.maximum(x, y) - n,
    lambda x, y, dim, n, pick: torch.where(x > 0, x * y.sigmoid(), x / n * y.sigmoid()),
    lambda x, y, dim, n, pick: (x.abs() + 1).log() + y.clamp(-n, n),
    lambda x, y, dim, n, pick: x + positions(x) % n,
    lambda x, y, dim, n, pick: (x - x).nan_to_num(n) + y.nan_to_num(1, 2, 3),
    lambda x, y, dim, n, pick: with_first_replaced(x.clone(), dim, n),
]
FLOAT_REDUCTIONS = [
    lambda x, y, dim, n, pick: x.sum(dim),
    lambda x, y, dim, n, pick: x.mean(),
    lambda x, y, dim, n, pick: x - x.amax(dim, keepdim=True),
    lambda x, y, dim, n, pick: x.amin((0, -1), keepdim=True) if x.dim() > 1 else x.min(),
    lambda x, y, dim, n, pick: x.var(dim, correction=0, keepdim=True),
    lambda x, y, dim, n, pick: x.softmax(dim),
    lambda x, y, dim, n, pick: x.logsumexp(dim),
]
# They choose by a graph's input, which no rounding has touched.
FLOAT_SELECTIONS = [
    lambda x, dim, least: x[x > least].sum(),
    lambda x, dim, least: rows_above(x, dim, least).mean(0),
    lambda x, dim, least: (rows := rows_above(x, dim, least)) - rows.sum(0),
    lambda x, dim, least: rows_above(x, dim, least).tanh().prod(0),
]

EXACT_MAPS = [
    lambda x, y, dim, n, pick: pick(torch.add, torch.sub, torch.mul)(x, y),
    lambda x, y, dim, n, pick: pick(torch.add, torch.sub, torch.mul)(x, pick(*EDGES)),
    lambda x, y, dim, n, pick: pick(torch.bitwise_and, torch.bitwise_or, torch.bitwise_xor)(x, y),
    lambda x, y, dim, n, pick: pick(torch.bitwise_not, torch.neg, torch.abs, torch.sign)(x),
    lambda x, y, dim, n, pick: pick(torch.lt, torch.ge, torch.eq, torch.logical_xor)(x, y),
    lambda x, y, dim, n, pick: pick(torch.maximum, torch.minimum)(x, y),
    lambda x, y, dim, n, pick: pick(torch.floor_divide, torch.fmod)(x, other_than_zero(y)),
    lambda x, y, dim, n, pick: pick(torch.floor_divide, torch.fmod, torch.remainder)(x, n + 1),
    lambda x, y, dim, n, pick: x.div(other_than_zero(y), rounding_mode="trunc") % pick(5, -5),
    lambda x, y, dim, n, pick: (-x << (y & 7)) >> n,
    lambda x, y, dim, n, pick: torch.where(y > n, x**n, x.clamp(max=n)),
    lambda x, y, dim, n, pick: x + x.new_full((), n) * 100 // 7,
    lambda x, y, dim, n, pick: with_first_replaced(x.clone(), dim, n),
]
# Inductor computes these as it does offsets.
POSITIONS = [
    lambda x, y, dim, n, pick: positions(x, pick(*WHOLE)).expand_as(x),
    lambda x, y, dim, n, pick: (positions(x, pick(*INTEGERS)) - 5 * n) * pick(*EDGES),
    lambda x, y, dim, n, pick: torch.arange(x.size(-1), dtype=torch.int32, device=x.device) * 2**29,
]
CASTS = [
    lambda x, y, dim, n, pick: x.to(pick(*WHOLE)),
    lambda x, y, dim, n, pick: x.to(pick(*WHOLE)),
    lambda x, y, dim, n, pick: x.to(pick(torch.float32, torch.float64)).clamp(-2e9, 2e9).int(),
    lambda x, y, dim, n, pick: pick(torch.isnan, torch.isinf, torch.Tensor.bool)(x / y),
]
EXACT_REDUCTIONS = [
    lambda x, y, dim, n, pick: pick(torch.sum, torch.prod)(x, dim, dtype=pick(None, *WHOLE)),
    lambda x, y, dim, n, pick: pick(torch.amax, torch.amin, torch.any, torch.all)(x, dim, True),
    lambda x, y, dim, n, pick: pick(torch.argmax, torch.argmin)(x, dim),
    lambda x, y, dim, n, pick: x.cumsum(dim, dtype=pick(None, *INTEGERS)),
    lambda x, y, dim, n, pick: x[x > pick(*EDGES[4:7])].sum(dtype=pick(*WHOLE)),
    lambda x, y, dim, n, pick: rows_above(x, dim, pick(*EDGES[4:7])).sum(0),
    lambda x, y, dim, n, pick: torch.cat([x[x > 100], y.flatten()]).prod(),
]
EXACT_SELECTIONS = [
    lambda x, dim, least: x[x > 50 * least] * 3,
    lambda x, dim, least: (x > 50 * least).nonzero().sum(0),
    lambda x, dim, least: (rows := rows_above(x, dim, 50 * least)).any(0) + rows,
]

VIEWS = [
    lambda x, y, dim, n, pick: x.transpose(dim, -1),
    lambda x, y, dim, n, pick: x.flatten(dim),
    lambda x, y, dim, n, pick: x.reshape(x.shape[::-1]),
    lambda x, y, dim, n, pick: x.movedim(dim, 0)[min(n, x.size(dim)) - 1 :],
    lambda x, y, dim, n, pick: x[..., ::n],
    lambda x, y, dim, n, pick: x.select(dim, -1),
    lambda x, y, dim, n, pick: x.unsqueeze(dim).expand(*x.shape[:dim], n, *x.shape[dim:]),
    lambda x, y, dim, n, pick: x.flip(dim),
    lambda x, y, dim, n, pick: torch.cat([x, x + x], dim),
    lambda x, y, dim, n, pick: torch.nn.functional.pad(x, (n, 1)),
]


def seeds(quick, slow):
    return [*range(quick), *(pytest.param(n, marks=pytest.mark.slow) for n in range(quick, slow))]


def interpret(steps, *inputs):
    values = list(inputs)
    for step, first, second, dim, number, choice in steps:

        def pick(*options, choice=choice):
            return options[choice % len(options)]

        values.append(torch.atleast_1d(step(values[first], values[second], dim, number, pick)))
    return values


def draw_shapes(choose):
    shape = choose.choices(SIZES, k=choose.randint(1, 3))
    if choose.random() < 0.15:
        shape[choose.randrange(len(shape))] = 0
    return shape, [choose.choice([size, size, 1]) for size in shape]


def draw_steps(choose, families, inputs):
    """Steps that the CPU refuses, as for their dtypes or shapes, are drawn again."""
    steps, count = [], choose.randint(4, 14)
    values = list(inputs)
    while len(steps) < count:
        first = choose.randrange(max(len(values) - 3, 0), len(values))
        second, dim = choose.randrange(len(values)), choose.randrange(values[first].dim())
        numbers = choose.randint(1, 3), choose.randrange(10**6)
        step = choose.choice(choose.choice(families)), first, second, dim, *numbers
        try:
            result = interpret([step], *values)[-1]
        except (RuntimeError, IndexError, TypeError):
            continue
        if result.numel() <= MOST_ELEMENTS:
            steps.append(step)
            values.append(result)
    return steps, values


def draw_selection(choose, selections, x):
    select, dim = choose.choice(selections), choose.randrange(x.dim())
    least = choose.choice([0, 1, 2.54])
    return (lambda x: select(x, dim, least)) if x.numel() else torch.clone


@pytest.mark.filterwarnings("ignore:var.*degrees of freedom")
@pytest.mark.parametrize("seed", seeds(12, 300))
def test_a_random_graph_of_floats_matches_the_cpu(seed):
    choose = random.Random(seed)
    dtype = choose.choice([torch.float32, torch.float32, torch.float64])
    inputs = [sample(*shape, dtype=dtype) for shape in draw_shapes(choose)]
    for x in inputs:
        for _ in range(choose.choice([0, 0, 1, 3]) if x.numel() else 0):
            x.view(-1)[choose.randrange(x.numel())] = choose.choice(NOT_FINITE)
    inputs = [laid_out(x, choose.choice(LAYOUTS)) for x in inputs]
    steps, values = draw_steps(choose, [FLOAT_MAPS, FLOAT_MAPS, FLOAT_REDUCTIONS, VIEWS], inputs)
    kept, select = choose.randrange(len(steps)), draw_selection(choose, FLOAT_SELECTIONS, inputs[0])

    def graph(*given):
        values = interpret(steps, *given)
        return values[-1], values[-2] * 2, values[kept + 2] + 1, select(given[0])

    everything = torch.cat([each.flatten() for each in (*values, torch.ones(1))])
    largest = everything.nan_to_num(0, 0, 0).abs().max().item()
    tolerance = 200 * torch.finfo(dtype).eps
    assert_compiled_matches_cpu(
        graph, *inputs, dynamic=seed % 4 == 0, rtol=tolerance, atol=tolerance * largest
    )


def draw_whole_numbers(choose, shape):
    dtype = choose.choice(WHOLE)
    if dtype == torch.bool or choose.random() < 0.3:
        return sample(*shape, dtype=dtype)
    return torch.randint(-(2**63), 2**63 - 1, shape).to(dtype)


@pytest.mark.parametrize("seed", seeds(24, 900))
def test_a_random_graph_of_integers_equals_the_cpu(seed):
    choose = random.Random(seed)
    inputs = [draw_whole_numbers(choose, shape) for shape in draw_shapes(choose)]
    inputs = [laid_out(x, choose.choice(LAYOUTS)) for x in inputs]
    families = [*[EXACT_MAPS] * 5, CASTS, CASTS, POSITIONS, EXACT_REDUCTIONS, VIEWS]
    steps, values = draw_steps(choose, families, inputs)
    select = draw_selection(choose, EXACT_SELECTIONS, values[-1])

    def graph(*given):
        values = interpret(steps, *given)
        # A store would wrap what the arithmetic has failed to.
        return [each.long() + 1 for each in values[2::2]], values[-1], select(values[-1])

    assert_compiled_matches_cpu(graph, *inputs, dynamic=seed % 4 == 0, exact=True)
