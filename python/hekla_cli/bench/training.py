"""Cases that take one training step."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from hekla_cli.bench import generation, networks
from hekla_cli.bench.work import Setting, Work


def training_step(
    setting: Setting,
    description: str,
    model: nn.Module,
    optimizer: torch.optim.Optimizer,
    loss_of: Callable[[], Tensor],
    precision: str = "mixed precision",
) -> Work:
    is_mixed = precision != "float32" and setting.device != "cpu"
    # A low first scale keeps the first step, which is the one that is checked, from overflowing.
    scaler = torch.amp.GradScaler(setting.device, init_scale=128.0, enabled=is_mixed)

    def run() -> list[Tensor]:
        optimizer.zero_grad()
        with torch.autocast(setting.device, torch.float16, enabled=is_mixed):
            loss = loss_of()
        scaler.scale(loss).backward()
        return [loss.detach()]

    def update() -> None:
        scaler.step(optimizer)
        scaler.update()

    def gradient_norms() -> list[Tensor]:
        # Rounding grows chaotically through an untrained network's backward pass, so single
        # gradients differ between two right implementations. Their norms agree.
        gradients = [p.grad for p in model.parameters() if p.grad is not None]
        return [torch.stack([gradient.norm() for gradient in gradients])]

    description = f"{precision}, {description}"
    return Work(description, run, 0.1, finish=update, is_repeatable=False, audit=gradient_norms)


def detector(setting: Setting) -> Work:
    batch, width, size = setting.pick((2, 8, 96), (4, 32, 320), (16, 32, 640))
    model = setting.compiled(setting.place(networks.Detector(width, folded=False)))
    pictures = setting.random(batch, 3, size, size)
    grids = [size // stride for stride in model.STRIDES]
    targets = [torch.rand(batch, model.ANCHORS, n, n).to(setting.device) for n in grids]

    def loss_of() -> Tensor:
        # Like the real loss, it reads objectness everywhere and the other values in few cells.
        losses = [
            functional.binary_cross_entropy_with_logits(values[..., 4], target)
            + values[:, :, ::4, ::4].float().square().mean()
            for values, target in zip(model(pictures), targets)
        ]
        return torch.stack(losses).sum()

    optimizer = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9)
    description = f"batch {batch}, {size}², width {width}"
    return training_step(setting, description, model, optimizer, loss_of)


def resnet50(setting: Setting) -> Work:
    batch, width, size = setting.pick((4, 4, 64), (8, 64, 224), (64, 64, 224))
    model = setting.compiled(setting.place(networks.resnet50(width, classes=1000)))
    pictures = setting.random(batch, 3, size, size)
    labels = torch.randint(1000, (batch,)).to(setting.device)
    return training_step(
        setting,
        f"batch {batch}, {size}², width {width}",
        model,
        torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9, weight_decay=1e-4),
        lambda: functional.cross_entropy(model(pictures), labels),
    )


def unet3d(setting: Setting) -> Work:
    width, size = setting.pick((4, 16), (16, 48), (32, 96))
    model = setting.compiled(setting.place(networks.UNet3d(width, classes=4)))
    volumes = setting.random(2, 1, size, size, size)
    labels = torch.randint(4, (2, size, size, size)).to(setting.device)
    return training_step(
        setting,
        f"batch 2, {size}³, width {width}",
        model,
        torch.optim.AdamW(model.parameters()),
        lambda: functional.cross_entropy(model(volumes), labels),
    )


def gpt2(setting: Setting) -> Work:
    batch, length = setting.pick((2, 16), (2, 256), (8, 1024))
    model = generation.gpt2(setting, torch.float32).train()
    tokens = torch.randint(generation.ORDINARY_TOKENS, (batch, length)).to(setting.device)
    return training_step(
        setting,
        f"batch {batch}, {length} tokens",
        model,
        torch.optim.AdamW(model.parameters()),
        lambda: model(tokens, labels=tokens, use_cache=False).loss,
    )


def lstm(setting: Setting) -> Work:
    steps, batch, width = setting.pick((4, 4, 16), (64, 32, 256), (128, 64, 512))
    model = setting.compiled(setting.place(nn.LSTM(width, width, num_layers=2)))
    inputs, targets = setting.random(steps, batch, width), setting.random(steps, batch, width)
    return training_step(
        setting,
        f"2 layers of {width}, batch {batch}, {steps} steps",
        model,
        torch.optim.Adam(model.parameters()),
        lambda: functional.mse_loss(model(inputs)[0], targets),
        precision="float32",
    )
