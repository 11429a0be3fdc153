"""Cases whose shapes, layouts and dtypes are drawn at random, to find those that are slow."""

import math
import random
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from hekla_cli.bench.operators import TOLERANCES
from hekla_cli.bench.surface import tensors_of
from hekla_cli.bench.work import Setting, Work, name_of

COUNT = 500
Step = Callable[[], Any]


class Draw(random.Random):
    """Notes what it draws, for the case's description."""

    def start(self, setting: Setting) -> None:
        self.setting = setting
        self.dtype = self.choice(list(TOLERANCES))
        self.elements = int(2 ** (self.uniform(-6, 0) + setting.pick(14, 21, 24)))
        self.notes = [name_of(self.dtype)]

    def pick(self, *choices: Any) -> Any:
        choice = self.choice(choices)
        self.notes.append(getattr(choice, "__name__", str(choice)))
        return choice

    def shape(self, rank: int, elements: int = 0) -> list[int]:
        """Most of the elements often lie along one dimension. Half of the sizes are round."""
        shares = [self.expovariate(1) for _ in range(rank)]
        sizes = [round((elements or self.elements) ** (each / sum(shares))) for each in shares]
        return [n - n % 8 if n > 8 and self.random() < 0.5 else n for n in sizes]

    def tensor(self, *shape: int) -> Tensor:
        layout = self.choice(["", "", "", " permuted", " sliced"])
        self.notes.append("×".join(map(str, shape)) + layout)
        order = self.sample(range(len(shape)), len(shape)) if layout == " permuted" else None
        sizes = [shape[dim] for dim in order] if order else [*shape[:-1], shape[-1] + len(layout)]
        values = self.setting.random(math.prod(sizes), dtype=self.dtype).view(sizes)
        if order:
            return values.movedim(tuple(range(len(shape))), tuple(order))
        return values[..., len(layout) :]

    def places(self, limit: int, count: int) -> Tensor:
        """With a high power, a few places take most of them."""
        return (torch.rand(count) ** self.pick(1, 8) * (limit - 1)).long().to(self.setting.device)

    def maybe_gradient(self, function: Callable[..., Tensor], *operands: Tensor) -> Step:
        if self.pick("forward", "forward", "backward") == "forward":
            return partial(function, *operands)
        leaves = [each.detach().requires_grad_() for each in operands]
        result = function(*leaves)
        cotangent = self.setting.random(result.numel(), dtype=self.dtype).view(result.shape)
        return partial(torch.autograd.grad, result, leaves, cotangent, retain_graph=True)


def elementwise(draw: Draw) -> Step:
    shape = draw.shape(draw.randint(1, 4))
    other = [size if draw.random() < 0.6 else 1 for size in shape]
    function = draw.pick(torch.add, torch.mul, torch.maximum)
    return draw.maybe_gradient(function, draw.tensor(*shape), draw.tensor(*other))


def reduction(draw: Draw) -> Step:
    function = draw.pick(torch.mean, torch.amax, torch.logsumexp, torch.softmax, torch.log_softmax)
    return draw.maybe_gradient(
        partial(function, dim=draw.pick(0, 1, 2)), draw.tensor(*draw.shape(3))
    )


def ordering(draw: Draw) -> Step:
    x, dim = draw.tensor(*draw.shape(2)), draw.pick(0, 1)
    function = draw.pick(torch.sort, torch.cummax, torch.median, torch.topk)
    if function is torch.topk:
        function = partial(function, k=min(draw.pick(1, 8, 100, 2000), x.size(dim)))
    return lambda: function(x, dim=dim)[0]


def product(draw: Draw) -> Step:
    batch, rows, depth, columns = draw.shape(4, 64 * draw.elements)
    while batch * max(rows * depth, depth * columns, rows * columns) > 4 * draw.elements:
        batch, rows, depth, columns = draw.shape(4, 16 * draw.elements)
    left = draw.tensor(batch, rows, depth)
    return partial(torch.matmul, left, draw.tensor(batch, depth, columns) / math.sqrt(depth))


def convolution(draw: Draw) -> Step:
    rank, transposed = draw.randint(1, 3), draw.pick("plain", "plain", "transposed") != "plain"
    inputs, outputs = (draw.choice([1, 3, 16, 24, 64, 256]) for _ in range(2))
    taps, stride = draw.choice([1, 3, 3, 5, 7][: 7 - rank]), draw.pick(1, 1, 2, 3)
    groups = draw.pick(1, 1, 1, inputs)
    outputs = outputs if groups == 1 else inputs
    positions = draw.elements // max(inputs, outputs * (stride**rank if transposed else 1))
    batch, *size = draw.shape(rank + 1, max(positions, 2))
    sides = (inputs, outputs // groups) if transposed else (outputs, inputs // groups)
    convolve = getattr(functional, f"conv{'_transpose' * transposed}{rank}d")
    return draw.maybe_gradient(
        partial(convolve, stride=stride, padding=taps // 2, groups=groups),
        draw.tensor(batch, inputs, *size),
        draw.tensor(*sides, *[taps] * rank)
        / math.sqrt(max(draw.elements / inputs, taps**rank * inputs)),
    )


def normalisation(draw: Draw) -> Step:
    batch, channels, length = (size + 3 for size in draw.shape(3))
    functions = {
        "layer": lambda x: functional.layer_norm(x, [length]),
        "group": lambda x: functional.group_norm(x, 1),
        "batch": lambda x: functional.batch_norm(x, None, None, training=True),
    }
    return draw.maybe_gradient(
        functions[draw.pick(*functions)], draw.tensor(batch, channels, length)
    )


def window(draw: Draw) -> Step:
    side = draw.pick(2, 3, 8)
    functions = {
        "average": lambda x: functional.avg_pool2d(x, side, padding=side // 2),
        "adaptive": lambda x: functional.adaptive_avg_pool2d(x, side),
        "bilinear": lambda x: functional.interpolate(x, scale_factor=1.5, mode="bilinear"),
        "replicate": lambda x: functional.pad(x, [side] * 4, "replicate"),
    }
    x = draw.tensor(*draw.shape(4, draw.elements // side**2))
    return draw.maybe_gradient(functions[draw.pick(*functions)], x)


def indexing(draw: Draw) -> Step:
    table, dim = draw.tensor(*draw.shape(2)), draw.pick(0, 1)
    places = draw.places(table.size(dim), table.size(dim))
    if draw.pick("select", "add") == "select":
        return partial(table.index_select, dim, places)
    # CUDA rounds a 16-bit sum at each step.
    return partial(table.float().index_add, dim, places, table.float())


def joining(draw: Draw) -> Step:
    count, dim = draw.pick(2, 5, 200), draw.pick(0, 1, 2)
    shape = draw.shape(3, max(draw.elements // count, 2))
    pieces = [draw.tensor(*shape) for _ in range(2)]
    return partial(draw.pick(torch.cat, torch.stack), [pieces[n % 2] for n in range(count)], dim)


def attention(draw: Draw) -> Step:
    size = draw.choice([16, 40, 64, 128])
    heads, queries, keys = draw.shape(3, 4 * draw.elements)
    while heads * max(queries, keys) * size > 4 * draw.elements or keys < 4:
        heads, queries, keys = draw.shape(3, draw.elements // 4)
    operands = [draw.tensor(1, heads, n, size).contiguous() for n in (queries, keys, keys)]
    return draw.maybe_gradient(functional.scaled_dot_product_attention, *operands)


FAMILIES = (
    *(elementwise, reduction, ordering, product, convolution),
    *(normalisation, window, indexing, joining, attention),
)


def case(setting: Setting, number: int) -> Work:
    draw = Draw(f"{setting.seed} {number}")
    draw.start(setting)
    step = FAMILIES[number % len(FAMILIES)](draw)
    # The rival may use TF32, or round more often.
    tolerance = 8 * max(TOLERANCES[draw.dtype], TOLERANCES[torch.float16])
    return Work(", ".join(draw.notes), lambda: tensors_of(step()), tolerance)


CASES: dict[str, Callable[[Setting], Work]] = {
    f"random-{FAMILIES[number % len(FAMILIES)].__name__}-{number}": partial(case, number=number)
    for number in range(COUNT)
}
