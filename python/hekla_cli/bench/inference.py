"""Cases that run a vision network forward."""

import importlib
from collections.abc import Callable

import torch
from torch import Tensor, nn

from hekla_cli.bench import networks
from hekla_cli.bench.work import Setting, Work, name_of

TOLERANCE = 2e-2


def detection(setting: Setting, batches: tuple[int, int, int]) -> Work:
    batch = setting.pick(*batches)
    width, size = setting.pick((8, 64), (32, 640), (32, 640))
    model = setting.place(networks.Detector(width, folded=True), torch.float16)
    decoder = networks.BoxDecoder(size).to(setting.device, setting.computes_in(torch.float16))
    pictures = setting.random(batch, 3, size, size, dtype=torch.float16)

    @setting.compiled
    def detect(pictures: Tensor) -> list[Tensor]:
        maps = model(pictures)
        return [decoder(maps), *maps]

    run = torch.inference_mode()(lambda: detect(pictures))
    return Work(f"float16, batch {batch}, {size}², width {width}", run, TOLERANCE)


def resnet50(setting: Setting, _size: int) -> nn.Module:
    return networks.resnet50(setting.pick(4, 64, 64), classes=1000)


def mobilenet(setting: Setting, _size: int) -> nn.Module:
    models = importlib.import_module("torchvision.models")
    model: nn.Module = models.mobilenet_v3_large(width_mult=setting.pick(0.125, 1.0, 1.0))
    return model


def vision_transformer(setting: Setting, size: int) -> nn.Module:
    models = importlib.import_module("torchvision.models")
    width, layers = setting.pick((64, 2), (768, 12), (768, 12))
    model: nn.Module = models.VisionTransformer(size, 16, layers, width // 64, width, 4 * width)
    return model


def convnext(setting: Setting, _size: int) -> nn.Module:
    models = importlib.import_module("torchvision.models.convnext")
    width, depth = setting.pick((8, 1), (96, 3), (96, 3))
    stages = [
        models.CNBlockConfig(width << n, width << n + 1 if n < 3 else None, depth * repeats)
        for n, repeats in enumerate((1, 1, 3, 1))
    ]
    model: nn.Module = models.ConvNeXt(stages, layer_scale=0.5)
    return model


def swin(setting: Setting, _size: int) -> nn.Module:
    models = importlib.import_module("torchvision.models")
    width, depths = setting.pick((12, [2]), (96, [2, 2, 6, 2]), (96, [2, 2, 6, 2]))
    model: nn.Module = models.SwinTransformer([4, 4], width, depths, [3, 6, 12, 24], [7, 7])
    return model


def classification(
    setting: Setting,
    make: Callable[[Setting, int], nn.Module],
    batches: tuple[int, int, int],
    dtype: torch.dtype = torch.float16,
) -> Work:
    batch, size = setting.pick(*batches), setting.pick(64, 224, 224)
    model = make(setting, size).eval()
    # With untrained norms, the usual initialisations would fade the picture out of the result.
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_uniform_(layer.weight, nonlinearity="relu")
        elif isinstance(layer, nn.Linear):
            nn.init.kaiming_uniform_(layer.weight, nonlinearity="linear")
    model = setting.compiled(setting.place(model, dtype))
    pictures = setting.random(batch, 3, size, size, dtype=dtype)
    run = torch.inference_mode()(lambda: [model(pictures)])
    return Work(f"{name_of(dtype)}, batch {batch}, {size}²", run, TOLERANCE)
