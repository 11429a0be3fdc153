"""Gives work back to eager kernels where Inductor's own form of it would be slower."""

import operator
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

from torch_hekla.compiler.fakes import ATTENTION
from torch_hekla.compiler.patching import is_on_hekla

aten = torch.ops.aten

_WITHOUT_INDICES = {
    aten.max_pool2d_with_indices.default: aten.max_pool2d.default,
    aten.max_pool3d_with_indices.default: aten.max_pool3d.default,
}


def _is_only_read_once(node: Any, target: Any) -> bool:
    return isinstance(node, Node) and node.target is target and len(node.users) == 1


def _fold_bias(graph: Graph, total: Node, term: Any, bias: Any) -> bool:
    product = term.args[0] if _is_only_read_once(term, aten.reshape.default) else term
    if not (_is_only_read_once(product, aten.mm.default) and isinstance(bias, Node)):
        return False
    values = [node.meta["val"] for node in (product, term, bias)]
    if not all(isinstance(value, torch.Tensor) and value.dim() > 0 for value in values):
        return False
    widths = [value.size(-1) for value in values]
    if not (
        values[2].dim() == 1
        and all(isinstance(width, int) and width == widths[0] for width in widths)
        and values[0].dtype.is_floating_point
        and values[0].dtype == values[2].dtype
        and values[0].device.type == "hekla"
    ):
        return False
    # The bias may be computed later than the product was.
    for node in dict.fromkeys((product, term)):
        total.prepend(node)
    product.target, product.args = aten.addmm.default, (bias, *product.args)
    total.replace_all_uses_with(term)
    graph.erase_node(total)
    return True


def fold_biases(graph: Graph) -> None:
    """A product adds its bias for nothing, and before it rounds."""
    for total in graph.find_nodes(op="call_function", target=aten.add.Tensor):
        for term, bias in (total.args, total.args[::-1]):
            if not total.kwargs and _fold_bias(graph, total, term, bias):
                break


def drop_unused_indices(graph: Graph) -> None:
    for full, plain in _WITHOUT_INDICES.items():
        for pool in graph.find_nodes(op="call_function", target=full):
            maxima, *others = pool.users
            is_ours = pool.meta["val"][0].device.type == "hekla"
            if is_ours and not others and maxima.target is operator.getitem and maxima.args[1] == 0:
                pool.target, pool.meta["val"] = plain, maxima.meta["val"]
                maxima.replace_all_uses_with(pool)
                graph.erase_node(maxima)


def _unrepeated(heads: Any) -> Any:
    """The tensor whose heads `heads` repeats, each next to itself, or None."""
    source = heads
    for target in (aten.reshape, aten.clone, aten.expand, aten.unsqueeze):
        if not isinstance(source, Node) or source.target is not target.default:
            return None
        added, source = source.args[1:], source.args[0]
    own, repeated = source.meta["val"].shape, heads.meta["val"].shape
    if added != (2,) or len(own) != 4 or len(repeated) != 4:
        return None
    return (
        source
        if all(statically_known_true(own[dim] == repeated[dim]) for dim in (0, 2, 3))
        else None
    )


def share_heads(graph: Graph) -> None:
    """Models copy each key head for the query heads that share it, and attention needs no copy."""
    for attention in filter(is_on_hekla, graph.find_nodes(op="call_function", target=ATTENTION[0])):
        key, value = map(_unrepeated, attention.args[1:3])
        if (
            key
            and value
            and statically_known_true(key.meta["val"].size(1) == value.meta["val"].size(1))
        ):
            attention.args = attention.args[0], key, value, *attention.args[3:]
