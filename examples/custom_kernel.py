"""A kernel of your own in GLSL, wrapped as an operator with a gradient.

Snake, x + sin²(ax) / a, is an activation of audio networks. PyTorch takes five kernels for it.
"""

from typing import Any

import torch
from torch import Tensor

import torch_hekla

KERNELS = torch_hekla.device.compile_shader("""
kernel void snake(float[] y, const float[] x, float a) {
  const uint i = thread_index();
  const float wave = sin(a * x[i]);
  y[i] = x[i] + wave * wave / a;
}

kernel void snake_backward(float[] dx, const float[] dy, const float[] x, float a) {
  const uint i = thread_index();
  dx[i] = dy[i] * (1 + sin(2 * a * x[i]));
}
""")


@torch.library.custom_op("example::snake", mutates_args=())
def snake(x: Tensor, a: float) -> Tensor:
    y = x.new_empty(x.shape)
    KERNELS.snake(y, x.contiguous(), a)
    return y


def save(ctx: Any, inputs: tuple[Tensor, float], output: Tensor) -> None:
    ctx.save_for_backward(inputs[0])
    ctx.a = inputs[1]


def backward(ctx: Any, dy: Tensor) -> tuple[Tensor, None]:
    dx = dy.new_empty(dy.shape)
    KERNELS.snake_backward(dx, dy.contiguous(), ctx.saved_tensors[0].contiguous(), ctx.a)
    return dx, None


snake.register_autograd(backward, setup_context=save)


def main() -> None:
    x = torch.randn(4, 1000, device="hekla", requires_grad=True)
    ours, theirs = snake(x, 1.5), x + torch.sin(1.5 * x) ** 2 / 1.5
    gradients = [torch.autograd.grad(y.sum(), x) for y in (ours, theirs)]
    torch.testing.assert_close((ours, gradients[0]), (theirs, gradients[1]), rtol=0, atol=1e-3)
    print("The kernel's results and gradients match PyTorch's.")


if __name__ == "__main__":
    main()
