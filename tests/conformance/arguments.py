"""Copies of a call's arguments: on a device, in another layout, or in a wider dtype."""

import copy

import torch
from torch.nn.utils.rnn import PackedSequence
from torch.utils._pytree import tree_leaves, tree_map

from support.comparison import laid_out


class OnHost:
    """An argument that PyTorch wants on the CPU whatever the device."""

    def __init__(self, tensor):
        self.tensor = tensor


def is_inexact(dtype):
    return dtype.is_floating_point or dtype.is_complex


def is_packed(value):
    return isinstance(value, PackedSequence)


def mapped(tree, on_tensor, on_other=lambda value: value):
    """Replaces each leaf. A tensor that appears twice has one replacement."""
    replacements = {}

    def replace(leaf):
        if is_packed(leaf):
            indices = (leaf.sorted_indices, leaf.unsorted_indices)
            return PackedSequence(replace(leaf.data), leaf.batch_sizes, *map(replace, indices))
        if not isinstance(leaf, torch.Tensor):
            return on_other(leaf)
        if id(leaf) not in replacements:
            replacements[id(leaf)] = on_tensor(leaf.detach()).requires_grad_(leaf.requires_grad)
        return replacements[id(leaf)]

    return tree_map(replace, tree, is_leaf=is_packed)


def leaves_of(tree):
    """A module stands for its parameters and buffers."""
    leaves = []
    for leaf in tree_leaves(tree, is_leaf=is_packed):
        if isinstance(leaf, torch.nn.Module):
            leaves += [*leaf.parameters(), *leaf.buffers()]
        else:
            leaves.append(leaf.data if is_packed(leaf) else leaf)
    return leaves


def tensors_of(tree):
    return [leaf for leaf in leaves_of(tree) if isinstance(leaf, torch.Tensor)]


def moved(tree, device):
    """Copies that keep strides, offsets, shared storage and lazy conjugation."""
    storages = {}

    def move_tensor(tensor):
        if tensor.layout != torch.strided:
            return tensor.to(device, copy=True)
        storage = tensor.untyped_storage()
        if storage._cdata not in storages:
            whole = torch.empty(0, dtype=torch.uint8).set_(storage)
            storages[storage._cdata] = whole.to(device, copy=True).untyped_storage()
        view = torch.empty(0, dtype=tensor.dtype, device=device)
        view.set_(storages[storage._cdata], tensor.storage_offset(), tensor.shape, tensor.stride())
        torch._C._set_conj(view, tensor.is_conj())
        torch._C._set_neg(view, tensor.is_neg())
        return view

    def move_other(value):
        if isinstance(value, torch.nn.Module):
            return copy.deepcopy(value).to(device)
        if isinstance(value, OnHost):
            return value.tensor
        return device if isinstance(value, str | torch.device) and str(value) == "cpu" else value

    return mapped(tree, move_tensor, move_other)


def rearranged(tree, layout):
    """The same values in one of comparison.LAYOUTS, or "conjugated" lazily."""

    def rearrange(tensor):
        if tensor.layout != torch.strided:
            return tensor
        if layout == "conjugated":
            return tensor.conj().resolve_conj().conj()
        return laid_out(tensor, layout)

    return mapped(tree, rearrange)


def widened(tree):
    """The same values in double precision."""

    def widen_dtype(dtype):
        if not is_inexact(dtype):
            return dtype
        return torch.complex128 if dtype.is_complex else torch.float64

    def widen_other(value):
        if isinstance(value, torch.nn.Module):
            return copy.deepcopy(value)._apply(lambda each: each.to(widen_dtype(each.dtype)))
        return widen_dtype(value) if isinstance(value, torch.dtype) else value

    return mapped(tree, lambda each: each.to(widen_dtype(each.dtype)), widen_other)
