"""Cases of one operator each."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from hekla_cli.bench.work import Setting, Work, name_of

HALF = torch.float16
# By the precision of a result that is rounded once.
TOLERANCES = {torch.float16: 1e-3, torch.bfloat16: 8e-3, torch.float32: 1e-5}


def matmul(setting: Setting, dtype: torch.dtype, full: int, order: str = "nn") -> Work:
    """`order` has a "t" for each factor that is transposed."""
    n = setting.pick(128, 2048, full)
    a, b = (setting.random(n, n, dtype=dtype).transpose(0, int(each == "t")) for each in order)
    description = f"{name_of(dtype)}, {n}³" + ("" if order == "nn" else f", {order.upper()}")
    return Work(description, lambda: [a @ b], TOLERANCES[dtype], flops=2 * n**3)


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


def attention(setting: Setting, backward: bool) -> Work:
    heads, length = setting.pick((2, 128), (16, 1024), (16, 4096))
    query, key, value, gradient = (
        setting.random(heads, length, 64, dtype=HALF)[None] for _ in range(4)
    )
    inputs = [each.requires_grad_(backward) for each in (query, key, value)]

    def run() -> list[Tensor]:
        output = functional.scaled_dot_product_attention(query, key, value)
        return list(torch.autograd.grad(output, inputs, gradient)) if backward else [output]

    passes = "forward and backward" if backward else "forward"
    flops = (14 if backward else 4) * length * gradient.numel()
    return Work(f"float16, {heads} heads × {length} × 64, {passes}", run, 3e-3, flops=flops)


def upload(setting: Setting) -> Work:
    mebibytes = setting.pick(16, 512, 2048)
    host = replace(setting, device="cpu").random(mebibytes << 18)
    return Work(
        f"{mebibytes} MiB from pageable memory",
        lambda: [host.to(setting.device, copy=True)],
        0.0,
        moved_bytes=host.nbytes,
        is_replayable=False,
    )


def memory_bound(
    setting: Setting, bind: Callable[[Tensor], Callable[[], Tensor]], shape: tuple[int, ...]
) -> Work:
    """`bind` makes the call for a float16 input, whose first size shrinks below the full size."""
    shape = (max(shape[0] // setting.pick(256, 8, 1), 1), *shape[1:])
    x = setting.random(*shape, dtype=HALF)
    call = bind(x)
    moved = x.nbytes + bind(x.to("meta"))().nbytes
    description = f"float16, {'×'.join(map(str, shape))}"
    return Work(description, lambda: [call()], 2 * TOLERANCES[HALF], moved_bytes=moved)


def weights(x: Tensor, *shape: int) -> Tensor:
    return (torch.rand(shape) + 0.5).half().to(x)


def layer_norm(x: Tensor) -> Callable[[], Tensor]:
    weight, bias = weights(x, 2, x.shape[-1])
    return lambda: functional.layer_norm(x, weight.shape, weight, bias)


def group_norm(x: Tensor) -> Callable[[], Tensor]:
    weight, bias = weights(x, 2, x.shape[1])
    return lambda: functional.group_norm(x, 32, weight, bias)


def batch_norm(x: Tensor) -> Callable[[], Tensor]:
    mean, variance, weight, bias = weights(x, 4, x.shape[1]).float()
    return lambda: functional.batch_norm(x, mean, variance, weight, bias, training=True)


def gather(x: Tensor) -> Callable[[], Tensor]:
    rows = torch.randperm(len(x)).to(x.device)
    return lambda: functional.embedding(rows, x)


def depthwise(x: Tensor) -> Callable[[], Tensor]:
    weight = weights(x, x.shape[1], 1, 3, 3)
    return lambda: functional.conv2d(x, weight, padding=1, groups=len(weight))


MEMORY_BOUND: dict[str, tuple[Callable[[Tensor], Callable[[], Tensor]], tuple[int, ...]]] = {
    "gelu": (lambda x: lambda: functional.gelu(x), (32768, 3072)),
    "broadcast": (lambda x: lambda: x * x[:, :, :1, :1], (128, 256, 56, 56)),
    "transpose": (lambda x: lambda: x.t().contiguous(), (8192, 8192)),
    "sum-rows": (lambda x: lambda: x.sum(-1), (32768, 4096)),
    "sum-columns": (lambda x: lambda: x.sum(0), (32768, 4096)),
    "sum-middle": (lambda x: lambda: x.sum(1), (256, 128, 3136)),
    "layer-norm": (layer_norm, (65536, 768)),
    "group-norm": (group_norm, (28, 320, 72, 128)),
    "batch-norm": (batch_norm, (128, 256, 56, 56)),
    "softmax": (lambda x: lambda: x.softmax(-1), (65536, 1024)),
    "softmax-odd": (lambda x: lambda: x.log_softmax(-1), (2048, 50257)),
    "max-pool": (lambda x: lambda: functional.max_pool2d(x, 3, 2, 1), (128, 64, 112, 112)),
    "average-pool": (lambda x: lambda: functional.avg_pool2d(x, 2), (128, 64, 112, 112)),
    "cat": (lambda x: lambda: torch.cat([x, x[:, :64]], 1), (64, 128, 80, 80)),
    "gather": (gather, (65536, 1024)),
    "depthwise": (depthwise, (128, 240, 28, 28)),
}
