"""Shapes on which a kernel could leave most of the device idle, or take a launch for each piece."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from hekla_cli.bench.surface import tensors_of
from hekla_cli.bench.work import Setting, Work

TOLERANCE = 1e-2
Step = Callable[[], Any]


def scaled(setting: Setting, full: int) -> int:
    return max(full // setting.pick(256, 8, 1), 2)


def places(setting: Setting, limit: int, *shape: int) -> Tensor:
    return torch.randint(limit, shape).to(setting.device)


def gradient_of(function: Callable[[Tensor], Tensor], x: Tensor) -> Step:
    result = function(x.requires_grad_())
    return partial(torch.autograd.grad, result, x, result.detach(), retain_graph=True)


def hub(setting: Setting, nodes: int, columns: int) -> Step:
    """A graph whose first node is joined to all others."""
    nodes = scaled(setting, nodes)
    ends = torch.arange(nodes - 1, 2 * nodes)
    ends[0] = 0
    neighbours = torch.arange(2 * nodes - 1) % nodes
    warnings.filterwarnings("ignore", "Sparse")  # PyTorch calls the layout a beta.
    graph = torch.sparse_csr_tensor(ends, neighbours, torch.rand(len(neighbours)), (nodes, nodes))
    return partial(torch.matmul, graph.to(setting.device), setting.random(nodes, columns).squeeze())


def long_bag(setting: Setting) -> Step:
    tokens = places(setting, 1000, 1, scaled(setting, 50_000))
    return partial(functional.embedding_bag, tokens, setting.random(1000, 64))


def duplicate_doubles(setting: Setting) -> Step:
    count = scaled(setting, 8_000_000)
    table, values = (setting.random(each).double() for each in (count // 80, count))
    return partial(table.index_add, 0, places(setting, len(table), count), values)


def duplicate_halves(setting: Setting) -> Step:
    values = setting.random(scaled(setting, 100_000), 64, dtype=torch.half)
    table = values.new_empty(len(values) // 2, 128)[:, :64]
    rows = places(setting, len(table), *values.shape)
    return lambda: table.zero_().scatter_add_(0, rows, values)


def upsampling(setting: Setting, shape: tuple[int, ...], outputs: int, stride: int) -> Step:
    """As in FCN and in vocoders: twice as many taps as the stride."""
    x = setting.random(*shape[:-1], max(scaled(setting, shape[-1]), 4))
    weight = setting.random(shape[1], outputs, *[2 * stride] * (x.dim() - 2))
    convolve = getattr(functional, f"conv_transpose{x.dim() - 2}d")
    return partial(convolve, x, weight, stride=stride, padding=stride // 2)


def spectrogram_gradient(setting: Setting) -> Step:
    analyse = partial(functional.conv1d, weight=setting.random(256, 1, 2048), stride=512)
    return gradient_of(analyse, setting.random(4, 1, 2048 + scaled(setting, 160_000)))


def narrow_lstm(setting: Setting) -> Step:
    layer = setting.place(torch.nn.LSTM(16, 32)).requires_grad_(False)
    return partial(layer, setting.random(scaled(setting, 4000), 1, 16))


def triangular_vector(setting: Setting) -> Step:
    size = scaled(setting, 8192)
    matrix = setting.random(size, size) / size + torch.eye(size, device=setting.device)
    return partial(torch.linalg.solve_triangular, matrix, setting.random(size, 1), upper=False)


def stacked_columns(setting: Setting) -> Step:
    return partial(torch.stack, setting.random(64, 64, scaled(setting, 4000)).unbind(2))


def top_thousand(setting: Setting) -> Step:
    logits = setting.random(scaled(setting, 128), 150_000)
    return lambda: logits.topk(1000).values


def wide_padding_gradient(setting: Setting) -> Step:
    pad = partial(functional.pad, pad=[scaled(setting, 700)] * 4, mode="replicate")
    return gradient_of(pad, setting.random(1, 3, 64, 64))


def case(setting: Setting, make: Callable[[Setting], Step]) -> Work:
    step = make(setting)
    return Work("", lambda: tensors_of(step()), TOLERANCE)


_STEPS: dict[str, Callable[[Setting], Step]] = {
    "hub-matrix": partial(hub, nodes=500_000, columns=64),
    "hub-vector": partial(hub, nodes=2_000_000, columns=1),
    "long-bag": long_bag,
    "duplicate-doubles": duplicate_doubles,
    "duplicate-halves": duplicate_halves,
    "upsample-32": partial(upsampling, shape=(1, 21, 16, 16), outputs=21, stride=32),
    "vocoder": partial(upsampling, shape=(1, 256, 8192), outputs=128, stride=8),
    "spectrogram-grad": spectrogram_gradient,
    "narrow-lstm": narrow_lstm,
    "triangular-vector": triangular_vector,
    "stacked-columns": stacked_columns,
    "top-thousand": top_thousand,
    "wide-padding-grad": wide_padding_gradient,
}
CASES: dict[str, Callable[[Setting], Work]] = {
    name: partial(case, make=make) for name, make in _STEPS.items()
}
