"""The networks that the benchmark runs, with the layer shapes of their namesakes."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class ConvUnit(nn.Sequential):
    """Convolution, batch norm and SiLU. `folded` is the inference form: the norm is a bias."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int, folded: bool) -> None:
        convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=folded)
        if folded:
            # Without a norm, the default initialisation would fade the picture out of the result.
            nn.init.kaiming_normal_(convolution.weight)
        norm = [] if folded else [nn.BatchNorm2d(outputs, eps=1e-3, momentum=0.03)]
        super().__init__(convolution, *norm, nn.SiLU(inplace=True))


class CrossStage(nn.Module):
    """Half of the channels pass through `depth` bottlenecks and rejoin the other half."""

    def __init__(self, inputs: int, outputs: int, depth: int, residual: bool, folded: bool) -> None:
        super().__init__()
        half = outputs // 2
        self.residual = residual
        self.enter = ConvUnit(inputs, half, 1, 1, folded)
        self.bypass = ConvUnit(inputs, half, 1, 1, folded)
        self.bottlenecks = nn.ModuleList(
            nn.Sequential(ConvUnit(half, half, 1, 1, folded), ConvUnit(half, half, 3, 1, folded))
            for _ in range(depth)
        )
        self.join = ConvUnit(outputs, outputs, 1, 1, folded)

    def forward(self, x: Tensor) -> Tensor:
        y = self.enter(x)
        for bottleneck in self.bottlenecks:
            y = y + bottleneck(y) if self.residual else bottleneck(y)
        return self.join(torch.cat([y, self.bypass(x)], 1))


class PoolingPyramid(nn.Module):
    def __init__(self, channels: int, folded: bool) -> None:
        super().__init__()
        self.enter = ConvUnit(channels, channels // 2, 1, 1, folded)
        self.join = ConvUnit(2 * channels, channels, 1, 1, folded)

    def forward(self, x: Tensor) -> Tensor:
        levels = [self.enter(x)]
        for _ in range(3):
            levels.append(functional.max_pool2d(levels[-1], 5, 1, 2))
        return self.join(torch.cat(levels, 1))


class Detector(nn.Module):
    """YOLOv5s's shape: 7.2 million parameters at `width` 32. Returns one map per stride."""

    STRIDES = (8, 16, 32)
    ANCHORS = 3
    VALUES = 85  # box, objectness and 80 classes

    def __init__(self, width: int, folded: bool) -> None:
        super().__init__()
        c1, c2, c3, c4, c5 = (width << level for level in range(5))

        def down(inputs: int, outputs: int, depth: int) -> list[nn.Module]:
            return [
                ConvUnit(inputs, outputs, 3, 2, folded),
                CrossStage(outputs, outputs, depth, True, folded),
            ]

        self.to_fine = nn.Sequential(
            ConvUnit(3, c1, 6, 2, folded), *down(c1, c2, 1), *down(c2, c3, 2)
        )
        self.to_middle = nn.Sequential(*down(c3, c4, 3))
        self.to_coarse = nn.Sequential(
            *down(c4, c5, 1), PoolingPyramid(c5, folded), ConvUnit(c5, c4, 1, 1, folded)
        )
        self.up_middle = nn.Sequential(
            CrossStage(c5, c4, 1, False, folded), ConvUnit(c4, c3, 1, 1, folded)
        )
        self.up_fine = CrossStage(c4, c3, 1, False, folded)
        self.shrink_fine = ConvUnit(c3, c3, 3, 2, folded)
        self.down_middle = CrossStage(c4, c4, 1, False, folded)
        self.shrink_middle = ConvUnit(c4, c4, 3, 2, folded)
        self.down_coarse = CrossStage(c5, c5, 1, False, folded)
        self.heads = nn.ModuleList(
            nn.Conv2d(channels, self.ANCHORS * self.VALUES, 1) for channels in (c3, c4, c5)
        )

    def forward(self, pictures: Tensor) -> list[Tensor]:
        def enlarge(x: Tensor) -> Tensor:
            return functional.interpolate(x, scale_factor=2.0)

        fine = self.to_fine(pictures)
        middle = self.to_middle(fine)
        coarse = self.to_coarse(middle)
        middle = self.up_middle(torch.cat([enlarge(coarse), middle], 1))
        fine = self.up_fine(torch.cat([enlarge(middle), fine], 1))
        middle = self.down_middle(torch.cat([self.shrink_fine(fine), middle], 1))
        coarse = self.down_coarse(torch.cat([self.shrink_middle(middle), coarse], 1))
        return [
            head(x).unflatten(1, (self.ANCHORS, self.VALUES)).permute(0, 1, 3, 4, 2).contiguous()
            for head, x in zip(self.heads, (fine, middle, coarse))
        ]


class BoxDecoder(nn.Module):
    """Turns a Detector's maps of `size`-pixel square pictures into rows of boxes and scores."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.cells = nn.ParameterList()
        self.anchors = nn.ParameterList()
        shapes = torch.tensor([[1.0, 2.0], [3.0, 3.0], [4.0, 2.0]]).view(Detector.ANCHORS, 1, 1, 2)
        for stride in Detector.STRIDES:
            steps = torch.arange(size // stride) - 0.5
            self.cells.append(torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1))
            self.anchors.append(shapes * stride)

    def forward(self, maps: list[Tensor]) -> Tensor:
        rows = []
        for values, stride, cells, anchors in zip(maps, Detector.STRIDES, self.cells, self.anchors):
            centre, extent, scores = values.sigmoid().tensor_split([2, 4], -1)
            boxes = [(centre * 2 + cells) * stride, (extent * 2) ** 2 * anchors, scores]
            rows.append(torch.cat(boxes, -1).flatten(1, 3))
        return torch.cat(rows, 1)


class Residual(nn.Module):
    def __init__(self, inputs: int, narrow: int, stride: int) -> None:
        super().__init__()
        outputs = 4 * narrow
        self.branch = nn.Sequential(
            *normed_convolution(inputs, narrow, 1, 1),
            nn.ReLU(inplace=True),
            *normed_convolution(narrow, narrow, 3, stride),
            nn.ReLU(inplace=True),
            *normed_convolution(narrow, outputs, 1, 1),
        )
        # A branch that starts out weak keeps the first gradients within float16's range.
        nn.init.constant_(self.branch.get_parameter("7.weight"), 0.1)
        keeps_shape = inputs == outputs and stride == 1
        self.shortcut = nn.Sequential(
            *([] if keeps_shape else normed_convolution(inputs, outputs, 1, stride))
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.branch(x).add_(self.shortcut(x)).relu_()


def normed_convolution(inputs: int, outputs: int, kernel: int, stride: int) -> list[nn.Module]:
    return [
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
    ]


def resnet50(width: int, classes: int) -> nn.Sequential:
    """ResNet-50: 25.6 million parameters at `width` 64 with 1000 classes."""
    layers = [*normed_convolution(3, width, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
    channels = width
    for stage, depth in enumerate((3, 4, 6, 3)):
        for block in range(depth):
            layers.append(Residual(channels, width << stage, 2 if stage and not block else 1))
            channels = 4 * width << stage
    layers += [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, classes)]
    return nn.Sequential(*layers)


class UNet3d(nn.Module):
    """Four levels that double from `width` channels; transposed convolutions lead back up."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        channels = [width << level for level in range(4)]
        self.encoders = nn.ModuleList(map(self._block, [1, *channels], channels))
        rising = channels[-2::-1]
        self.enlargers = nn.ModuleList(nn.ConvTranspose3d(2 * c, c, 2, 2) for c in rising)
        self.decoders = nn.ModuleList(self._block(2 * c, c) for c in rising)
        self.head = nn.Conv3d(width, classes, 1)

    @staticmethod
    def _block(inputs: int, outputs: int) -> nn.Sequential:
        layers: list[nn.Module] = []
        for channels in (inputs, outputs):
            layers += [
                nn.Conv3d(channels, outputs, 3, padding=1, bias=False),
                nn.InstanceNorm3d(outputs, affine=True),
                nn.LeakyReLU(inplace=True),
            ]
        return nn.Sequential(*layers)

    def forward(self, x: Tensor) -> Tensor:
        skipped: list[Tensor] = []
        for encoder in self.encoders:
            skipped.append(encoder(functional.max_pool3d(skipped[-1], 2) if skipped else x))
        x = skipped.pop()
        for enlarger, decoder in zip(self.enlargers, self.decoders):
            x = decoder(torch.cat([enlarger(x), skipped.pop()], 1))
        return self.head(x)
