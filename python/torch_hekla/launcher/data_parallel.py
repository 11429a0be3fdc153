"""The copies beneath `nn.DataParallel` and `torch.cuda.comm`, which PyTorch has for CUDA only.

The functions have the signatures of those in `torch._C`. Streams are ignored, because a device's
streams share one order.
"""

from collections.abc import Sequence

import torch
import torch.cuda.nccl
from torch import Tensor
from torch._utils import (
    _flatten_dense_tensors,
    _reorder_tensors_as,
    _take_tensors,
    _unflatten_dense_tensors,
)

from torch_hekla.launcher.patching import replace


def _device(index: int | None) -> torch.device:
    if index is None:
        return torch.device("hekla")
    return torch.device("cpu") if index == -1 else torch.device("hekla", index)


def _fill(outputs: Sequence[Tensor], sources: Sequence[Tensor]) -> list[Tensor]:
    for output, source in zip(outputs, sources, strict=True):
        if output.shape != source.shape:
            raise RuntimeError(
                f"Expected an output tensor of shape {list(source.shape)}, "
                f"but got one of shape {list(output.shape)}"
            )
    return [output.copy_(source) for output, source in zip(outputs, sources)]


def _broadcast(tensor: Tensor, devices: Sequence[int]) -> list[Tensor]:
    return [tensor.to(_device(index)) for index in devices]


def _broadcast_out(tensor: Tensor, outputs: Sequence[Tensor]) -> list[Tensor]:
    return _fill(outputs, [tensor] * len(outputs))


def _broadcast_coalesced(
    tensors: Sequence[Tensor], devices: Sequence[int], buffer_size: int
) -> list[list[Tensor]]:
    """Small tensors travel together, because each copy between devices waits for its source."""
    if any(tensor.device != _device(devices[0]) for tensor in tensors):
        raise RuntimeError(f"All tensors must be on devices[0]: {devices[0]}")
    copies: list[list[Tensor]] = [[] for _ in devices[1:]]
    for batch in _take_tensors(tensors, buffer_size) if copies else []:
        flat = None if batch[0].is_sparse else _flatten_dense_tensors(batch)
        for arrived, index in zip(copies, devices[1:]):
            if flat is None:
                arrived += [tensor.to(_device(index), copy=True) for tensor in batch]
            else:
                pieces = _unflatten_dense_tensors(flat.to(_device(index), copy=True), batch)
                # As views they would share a version, and one's update would spoil the others.
                arrived += [piece.data for piece in pieces]
    return [list(tensors), *(list(_reorder_tensors_as(each, tensors)) for each in copies)]


def _scatter(
    tensor: Tensor,
    devices: Sequence[int],
    chunk_sizes: Sequence[int] | None,
    dim: int,
    streams: object,
) -> list[Tensor]:
    if chunk_sizes is not None and len(chunk_sizes) != len(devices):
        raise RuntimeError(
            f"Expected a chunk size for each of {len(devices)} devices, but got {len(chunk_sizes)}"
        )
    if chunk_sizes is None:
        chunks = tensor.chunk(len(devices), dim)
    else:
        chunks = tensor.split_with_sizes(chunk_sizes, dim)
    return [chunk.to(_device(index), non_blocking=True) for chunk, index in zip(chunks, devices)]


def _scatter_out(
    tensor: Tensor, outputs: Sequence[Tensor], dim: int, streams: object
) -> list[Tensor]:
    return _fill(outputs, tensor.split_with_sizes([each.size(dim) for each in outputs], dim))


def _gather(tensors: Sequence[Tensor], dim: int, destination: int | None) -> Tensor:
    return torch.cat([tensor.to(_device(destination)) for tensor in tensors], dim)


def _gather_out(tensors: Sequence[Tensor], output: Tensor, dim: int) -> Tensor:
    _fill(output.split_with_sizes([each.size(dim) for each in tensors], dim), tensors)
    return output


def install() -> None:
    for function in (
        _broadcast,
        _broadcast_coalesced,
        _broadcast_out,
        _gather,
        _gather_out,
        _scatter,
        _scatter_out,
    ):
        setattr(torch._C, function.__name__, function)
    # Without NCCL, PyTorch adds up gradients with plain copies.
    replace({"is_available": lambda tensors: False}, torch.cuda.nccl)
