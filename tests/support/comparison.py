"""Runs the same call on Hekla and on the CPU, and compares the two."""

import os
import subprocess
import sys
import textwrap

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE = "hekla"
HEKLA_COMMAND = [sys.executable, "-m", "hekla_cli"]
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
DTYPES = [torch.bool, *INTEGERS, *FLOATS]
LAYOUTS = ["dense", "offset", "reversed", "stepped"]


def sample(*shape, dtype=torch.float32, low=-9, high=9):
    """A random CPU tensor: normal for floats, and in [low, high] for integers."""
    if dtype == torch.bool:
        return torch.rand(shape) < 0.5
    if dtype.is_floating_point:
        return torch.randn(shape, dtype=torch.float64).to(dtype)
    return torch.randint(max(low, torch.iinfo(dtype).min), high + 1, shape, dtype=dtype)


def laid_out(tensor, layout):
    """The same values in another arrangement of memory: one of LAYOUTS, or "channels_last"."""
    shape, rank = tensor.shape, tensor.dim()
    if layout == "dense" or (rank == 0 and layout != "offset"):
        return tensor.contiguous()
    if layout == "offset":
        view = tensor.new_zeros(tensor.numel() + 3)[3:].view(shape)
    elif layout == "reversed":
        view = tensor.new_zeros(shape[::-1]).permute(*range(rank - 1, -1, -1))
    elif layout == "channels_last":
        view = tensor.new_zeros(shape[0], *shape[2:], shape[1]).movedim(-1, 1)
    else:
        assert layout == "stepped"
        padded = [size + 1 for size in shape[:-1]]
        view = tensor.new_zeros(*padded, 2 * shape[-1] + 1)
        view = view[(*[slice(1, None)] * (rank - 1), slice(1, None, 2))]
    return view.copy_(tensor)


def mirrored(tensor, device):
    """A copy on `device` with the same strides and offset, which `.to()` would not keep."""
    whole = torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage())
    view = whole.to(device, copy=True).as_strided(
        tensor.shape, tensor.stride(), tensor.storage_offset()
    )
    return view.detach().requires_grad_(tensor.requires_grad)


def to_host(results):
    """Brings results to the CPU, after checking that they were left on the device."""

    def fetch(tensor):
        assert tensor.device.type == DEVICE
        return tensor.detach().cpu()

    return tree_map_only(torch.Tensor, fetch, results)


def assert_matches_cpu(function, *arguments, rtol=None, atol=None, exact=False, **options):
    """Calls `function` on both sides with copies of its CPU tensor arguments.

    Results and arguments are both compared, so in-place and out= forms need nothing more. Where an
    argument requires a gradient, the gradients of a random cotangent are compared too.
    """

    def outcome(device):
        given, named = tree_map_only(
            torch.Tensor, lambda each: mirrored(each, device), (arguments, options)
        )
        tensors = [each for each in tree_leaves((given, named)) if isinstance(each, torch.Tensor)]
        results = [each for each in tree_leaves(function(*given, **named)) if each is not None]
        return results, tensors, gradients_of(results, tensors)

    if exact:
        rtol = atol = 0
    torch.testing.assert_close(
        to_host(outcome(DEVICE)), outcome("cpu"), rtol=rtol, atol=atol, equal_nan=True
    )


def gradients_of(results, tensors):
    leaves = [each for each in tensors if each.requires_grad]
    outputs = [each for each in results if isinstance(each, torch.Tensor) and each.requires_grad]
    if not leaves or not outputs:
        return []
    generator = torch.Generator().manual_seed(1)
    cotangents = [
        torch.randn(each.shape, generator=generator).to(each.dtype).to(each.device)
        for each in outputs
    ]
    gradients = torch.autograd.grad(outputs, leaves, cotangents, allow_unused=True)
    return [each for each in gradients if each is not None]


def run_python(code, *, check=True, **variables):
    """Runs `code` in a new process that has imported torch and torch_hekla.

    Starting PyTorch takes seconds, so put all that one setting needs into one call.
    """
    result = subprocess.run(
        [sys.executable, "-c", "import torch, torch_hekla\n" + textwrap.dedent(code)],
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def run_launcher(*arguments, cwd=None, **variables):
    """Runs `hekla run` with `arguments`, which must succeed, and returns all that it printed."""
    result = subprocess.run(
        [*HEKLA_COMMAND, "run", *arguments],
        cwd=cwd,
        env={**os.environ, **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=3000,
        check=False,
    )
    assert result.returncode == 0, result.stdout
    return result.stdout
