"""Gives work back to eager kernels where Inductor's own form of it would be slower."""

import operator
from typing import Any

import torch
from torch.fx import Graph, Node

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
