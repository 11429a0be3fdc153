"""What the benchmark runs. A case builds the same work from the same numbers on any device."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from hekla_cli.bench import generation, networks
from hekla_cli.bench.work import Setting, Work


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def matmul(setting: Setting, dtype: torch.dtype, full: int) -> Work:
    n = setting.pick(128, 2048, full)
    a, b = setting.random(n, n, dtype=dtype), setting.random(n, n, dtype=dtype)
    tolerance = 1e-3 if dtype == torch.float16 else 1e-5
    return Work(f"{name_of(dtype)}, {n}³", lambda: [a @ b], tolerance, flops=2 * n**3)


def dense(setting: Setting, op: Callable[..., Tensor], operands: int, bytes_each: int) -> Work:
    power = setting.pick(18, 24, 26)
    inputs = [setting.random(2**power) for _ in range(operands)]
    description = f"float32, 2^{power} elements"
    return Work(description, lambda: [op(*inputs)], 1e-4, moved_bytes=bytes_each << power)


def tiny_ops(setting: Setting) -> Work:
    links = 50
    start, scale, shift = setting.random(64), setting.random(64), setting.random(64)

    def run() -> list[Tensor]:
        x = start
        for _ in range(links):
            x = (x * scale + shift).sigmoid() - 0.25
        return [x]

    return Work("per op, in a chain on 64 elements", run, 1e-5, operations=4 * links)


def convolution(setting: Setting) -> Work:
    batch, channels, size = setting.pick((1, 32, 16), (8, 128, 40), (32, 128, 80))
    layer = setting.place(nn.Conv2d(channels, channels, 3, padding=1), torch.float16)
    layer.requires_grad_(False)
    x = setting.random(batch, channels, size, size, dtype=torch.float16)
    description = f"float16, 3×3 on {batch}×{channels}×{size}²"
    return Work(description, lambda: [layer(x)], 2e-3, flops=2 * 9 * channels * x.numel())


def attention(setting: Setting) -> Work:
    heads, length = setting.pick((2, 128), (16, 1024), (16, 4096))
    query, key, value = (setting.random(heads, length, 64, dtype=torch.float16) for _ in range(3))
    return Work(
        f"float16, {heads} heads × {length} × 64, forward",
        lambda: [functional.scaled_dot_product_attention(query[None], key[None], value[None])],
        3e-3,
        flops=4 * length * query.numel(),
    )


def upload(setting: Setting) -> Work:
    mebibytes = setting.pick(16, 512, 2048)
    host = replace(setting, device="cpu").random(mebibytes << 18)
    return Work(
        f"{mebibytes} MiB from pageable memory",
        lambda: [host.to(setting.device, copy=True)],
        0.0,
        moved_bytes=host.nbytes,
    )


def detector_inference(setting: Setting, batches: tuple[int, int, int]) -> Work:
    batch = setting.pick(*batches)
    width, size = setting.pick((8, 64), (32, 640), (32, 640))
    model = setting.place(networks.Detector(width, folded=True), torch.float16)
    decoder = networks.BoxDecoder(size).to(setting.device, setting.computes_in(torch.float16))
    pictures = setting.random(batch, 3, size, size, dtype=torch.float16)

    @torch.inference_mode()
    def run() -> list[Tensor]:
        maps = model(pictures)
        return [decoder(maps), *maps]

    return Work(f"float16, batch {batch}, {size}², width {width}", run, 2e-2)


def training_step(
    setting: Setting,
    description: str,
    model: nn.Module,
    optimizer: torch.optim.Optimizer,
    loss_of: Callable[[], Tensor],
) -> Work:
    is_mixed = setting.device != "cpu"
    # A low first scale keeps the first step, which is the one that is checked, from overflowing.
    scaler = torch.amp.GradScaler(setting.device, init_scale=128.0, enabled=is_mixed)

    def run() -> list[Tensor]:
        optimizer.zero_grad()
        with torch.autocast(setting.device, torch.float16, enabled=is_mixed):
            loss = loss_of()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        return [loss.detach()]

    def gradient_norms() -> list[Tensor]:
        # Rounding grows chaotically through an untrained network's backward pass, so single
        # gradients differ between two right implementations. Their norms agree.
        gradients = [p.grad for p in model.parameters() if p.grad is not None]
        return [torch.stack([gradient.cpu().norm() for gradient in gradients])]

    return Work(f"mixed precision, {description}", run, 0.1, audit=gradient_norms)


def detector_training(setting: Setting) -> Work:
    batch, width, size = setting.pick((2, 8, 96), (4, 32, 320), (16, 32, 640))
    model = setting.place(networks.Detector(width, folded=False))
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


def resnet_training(setting: Setting) -> Work:
    batch, width, size = setting.pick((4, 4, 64), (8, 64, 224), (64, 64, 224))
    model = setting.place(networks.resnet50(width, classes=1000))
    pictures = setting.random(batch, 3, size, size)
    labels = torch.randint(1000, (batch,)).to(setting.device)
    return training_step(
        setting,
        f"batch {batch}, {size}², width {width}",
        model,
        torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9, weight_decay=1e-4),
        lambda: functional.cross_entropy(model(pictures), labels),
    )


def unet_training(setting: Setting) -> Work:
    width, size = setting.pick((4, 16), (16, 48), (32, 96))
    model = setting.place(networks.UNet3d(width, classes=4))
    volumes = setting.random(2, 1, size, size, size)
    labels = torch.randint(4, (2, size, size, size)).to(setting.device)
    return training_step(
        setting,
        f"batch 2, {size}³, width {width}",
        model,
        torch.optim.AdamW(model.parameters()),
        lambda: functional.cross_entropy(model(volumes), labels),
    )


GROUPS: dict[str, dict[str, Callable[[Setting], Work]]] = {
    "kernels": {
        "matmul-f16": partial(matmul, dtype=torch.float16, full=8192),
        "matmul-f32": partial(matmul, dtype=torch.float32, full=4096),
        "conv-f16": convolution,
        "attention": attention,
        "add": partial(dense, op=torch.add, operands=2, bytes_each=12),
        "cast": partial(dense, op=Tensor.half, operands=1, bytes_each=6),
        "sum": partial(dense, op=torch.sum, operands=1, bytes_each=4),
        "tiny-ops": tiny_ops,
        "upload": upload,
    },
    "inference": {
        "yolov5s-single": partial(detector_inference, batches=(1, 1, 1)),
        "yolov5s-batch": partial(detector_inference, batches=(4, 8, 32)),
    },
    "training": {
        "yolov5s-train": detector_training,
        "resnet50-train": resnet_training,
        "unet3d-train": unet_training,
    },
    "generation": {
        "whisper-small": generation.transcription,
        "gpt2-decode": generation.text_decoding,
        "svd-unet": generation.video_denoising,
    },
}
CASES = {name: build for group in GROUPS.values() for name, build in group.items()}
