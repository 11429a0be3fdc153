"""A case for each pass of each distinct convolution in the networks that the benchmark trains."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from hekla_cli.bench import networks
from hekla_cli.bench.work import Setting, Work

PASSES = ("forward", "input", "weight")
CONVOLUTIONS = (torch.conv2d, torch.conv3d, torch.conv_transpose3d)


@dataclass(frozen=True)
class Layer:
    input: tuple[int, ...]
    weight: tuple[int, ...]
    stride: tuple[int, ...]
    padding: tuple[int, ...]
    is_transposed: bool

    def shrunk(self, factor: int) -> "Layer":
        def channels(count: int) -> int:
            return count if count <= 4 else max(count // factor, 4)

        batch, inputs, *sizes = self.input
        sizes = [max(size // factor, 4) for size in sizes]
        return replace(
            self,
            input=(max(batch // factor**2, 1), channels(inputs), *sizes),
            weight=(*map(channels, self.weight[:2]), *self.weight[2:]),
        )


class Tracer(TorchFunctionMode):
    def __init__(self) -> None:
        self.layers: dict[Layer, None] = {}

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, arguments: Any = (), options: Any = None
    ) -> Any:
        if function in CONVOLUTIONS:
            x, weight, _, stride, padding, *_ = arguments
            is_transposed = function is torch.conv_transpose3d
            self.layers[Layer(x.shape, weight.shape, stride, padding, is_transposed)] = None
        return function(*arguments, **(options or {}))


@cache
def layers() -> dict[str, Layer]:
    def trace(name: str, model: nn.Module, *shape: int) -> Iterator[tuple[str, Layer]]:
        with torch.no_grad(), Tracer() as tracer:
            model.eval()(torch.empty(shape))
        return ((f"{name}-{number}", layer) for number, layer in enumerate(tracer.layers, 1))

    with torch.device("meta"):
        return dict(
            [
                *trace("yolov5s", networks.Detector(32, folded=False), 16, 3, 640, 640),
                *trace("resnet50", networks.resnet50(64, classes=1000), 64, 3, 224, 224),
                *trace("unet3d", networks.UNet3d(32, classes=4), 2, 1, 96, 96, 96),
            ]
        )


def one_pass(setting: Setting, layer: Layer, name: str) -> Work:
    layer = layer.shrunk(setting.pick(8, 2, 1))
    x = setting.random(*layer.input, dtype=torch.float16)
    weight = setting.random(*layer.weight, dtype=torch.float16) / 64
    axes = len(layer.stride)
    geometry = (layer.stride, layer.padding, [1] * axes, layer.is_transposed, [0] * axes, 1)
    shape = torch.convolution(x.to("meta"), weight.to("meta"), None, *geometry).shape
    gradient = setting.random(*shape, dtype=torch.float16) / 64

    def run() -> list[Tensor]:
        if name == "forward":
            return [torch.convolution(x, weight, None, *geometry)]
        wanted = [name == "input", name == "weight", False]
        results = torch.ops.aten.convolution_backward(gradient, x, weight, None, *geometry, wanted)
        return [results[wanted.index(True)]]

    kind = "transposed " if layer.is_transposed else ""
    image, taps = ("×".join(map(str, sizes)) for sizes in (layer.input, layer.weight[2:]))
    description = f"float16, {kind}{taps} / {layer.stride[0]} on {image}, to {shape[1]} channels"
    flops = 2 * (x if layer.is_transposed else gradient).numel() * math.prod(layer.weight[1:])
    return Work(description, run, 5e-3, flops=flops)


def cases(name: str) -> dict[str, Callable[[Setting], Work]]:
    return {
        f"{name}-{label}": partial(one_pass, layer=layer, name=name)
        for label, layer in layers().items()
    }
