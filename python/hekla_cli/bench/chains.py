"""Chains of operators that transformers spell out, and a diffusion transformer made of them."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from hekla_cli.bench.work import Setting, Work

BFLOAT = torch.bfloat16
HEAD = 128


def rms_norm(x: Tensor, weight: Tensor) -> Tensor:
    variance = x.float().pow(2).mean(-1, keepdim=True)
    return (x * (variance + 1e-6).rsqrt()).to(x.dtype) * weight


def rotate(x: Tensor, cosines: Tensor, sines: Tensor) -> Tensor:
    first, second = x.chunk(2, -1)
    return x * cosines + torch.cat([-second, first], -1) * sines


def modulate(x: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:]) * (1 + scale) + shift


def chain(
    setting: Setting, function: Callable[..., Tensor], shapes: Sequence[tuple[int, ...]]
) -> Work:
    """Below the full size, each matrix has fewer rows."""
    fraction = setting.pick(512, 8, 1)
    shapes = [(*s[:-2], s[-2] // fraction, s[-1]) if len(s) > 1 else s for s in shapes]
    operands = [setting.random(math.prod(shape), dtype=BFLOAT).view(shape) for shape in shapes]
    return Work(
        f"bfloat16, {'×'.join(map(str, shapes[0]))}",
        lambda: [function(*operands)],
        2e-2,
        moved_bytes=sum(each.nbytes for each in (operands[0], *operands)),
    )


CASES: dict[str, Callable[[Setting], Work]] = {
    f"chain-{name}": partial(chain, function=function, shapes=shapes)
    for name, function, shapes in (
        ("norm", rms_norm, [(8192, 4096), (4096,)]),
        ("rotary", rotate, [(2, 32, 4096, HEAD), *[(4096, HEAD)] * 2]),
        ("gate", lambda gate, x: functional.silu(gate) * x, [(4096, 14336)] * 2),
        (
            "residual",
            lambda x, h, scale, shift, gate: x + gate * modulate(h, scale, shift),
            [*[(8192, 3072)] * 2, *[(3072,)] * 3],
        ),
    )
}


class DiffusionBlock(nn.Module):
    """As in Flux: modulated norms, normalised and rotated queries and keys, and gated residuals."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.modulation, self.projections = nn.Linear(width, 6 * width), nn.Linear(width, 3 * width)
        self.output, self.head_weight = nn.Linear(width, width), nn.Parameter(torch.ones(HEAD))
        self.mlp = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU("tanh"), nn.Linear(4 * width, width)
        )

    def forward(self, x: Tensor, time: Tensor, angles: Tensor) -> Tensor:
        numbers = self.modulation(functional.silu(time)).chunk(6, -1)
        heads = self.projections(modulate(x, *numbers[:2])).unflatten(2, (3, -1, HEAD))
        *pair, value = heads.permute(2, 0, 3, 1, 4)
        query, key = (rotate(rms_norm(each, self.head_weight), *angles) for each in pair)
        mixed = functional.scaled_dot_product_attention(query, key, value)
        x = x + numbers[2] * self.output(mixed.transpose(1, 2).flatten(2))
        return x + numbers[5] * self.mlp(modulate(x, *numbers[3:5]))


def diffusion_transformer(setting: Setting) -> Work:
    width, depth, length = setting.pick((128, 1, 32), (768, 4, 256), (1536, 12, 1024))
    with torch.device("meta"):
        blocks = nn.ModuleList(DiffusionBlock(width) for _ in range(depth))
    setting.materialise(blocks, BFLOAT)
    latents, time = (setting.random(2, rows, width, dtype=BFLOAT) for rows in (length, 1))
    turns = setting.random(length, HEAD, dtype=BFLOAT)
    angles = torch.stack([turns.cos(), turns.sin()])

    @setting.compiled
    def denoise(x: Tensor) -> Tensor:
        for block in blocks:
            x = block(x, time, angles)
        return x

    run = torch.inference_mode()(lambda: [denoise(latents)])
    return Work(f"bfloat16, 2 × {length} tokens, {depth} blocks of {width}", run, 5e-2)
