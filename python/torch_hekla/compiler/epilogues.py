"""Places each product just before the kernel that consumes it, so that the two can be one launch.

A product's launch is held until the next one. If that is a generated kernel that works in place on
the result, it becomes the product's epilogue (kernels/elementwise/epilogue.glsl).
"""

from typing import Any

import sympy
import torch
from torch._inductor import ir
from torch._inductor.scheduler import (
    BaseSchedulerNode,
    ExternKernelSchedulerNode,
    FusedSchedulerNode,
    SchedulerNode,
)
from torch._inductor.virtualized import V

from torch_hekla.compiler.convolutions import Pass

aten = torch.ops.aten
# A kernel this small may run early, and its results then take their memory early too.
MOST_EARLY_ELEMENTS = 2**12
_PRODUCTS = (aten.mm, aten.addmm, aten.bmm, aten.baddbmm)


def _is_product(node: BaseSchedulerNode) -> bool:
    kernel: Any = node.node
    if not (isinstance(node, ExternKernelSchedulerNode) and isinstance(kernel, ir.ExternKernelOut)):
        return False
    is_matrix_product = getattr(kernel.op_overload, "overloadpacket", None) in _PRODUCTS
    is_ours = kernel.get_layout().device.type == "hekla"
    return is_ours and (is_matrix_product or isinstance(kernel, Pass))


def _can_be_an_epilogue(node: BaseSchedulerNode) -> bool:
    return isinstance(node, SchedulerNode | FusedSchedulerNode) and not node.is_reduction()


def is_leader(buffer_name: str) -> bool:
    """Whether the buffer is a product's result, and its consumer comes next."""
    buffer = V.graph.name_to_buffer.get(buffer_name)
    return isinstance(buffer, ir.ExternKernelOut) and "has_epilogue" in buffer.annotations


def _is_small_and_ready(node: BaseSchedulerNode) -> bool:
    if not _can_be_an_epilogue(node) or node.unmet_dependencies:
        return False
    device, extents = node.group
    count = extents[0] if device.type == "hekla" else None
    return isinstance(count, sympy.Integer) and bool(count <= MOST_EARLY_ELEMENTS)


def bring_together(nodes: list[BaseSchedulerNode]) -> list[BaseSchedulerNode]:
    # Between two products, a table for an epilogue would cost a barrier. Together they need none.
    nodes = sorted(nodes, key=lambda node: not _is_small_and_ready(node))
    # A node that changes a product's input also counts as its dependant.
    dependants: dict[str, list[BaseSchedulerNode]] = {}
    for node in nodes:
        for name in {dependency.name for dependency in node.unmet_dependencies}:
            dependants.setdefault(name, []).append(node)

    leaders: dict[BaseSchedulerNode, BaseSchedulerNode] = {}
    for node in filter(_is_product, nodes):
        (name,) = node.get_buffer_names()
        users = dependants.get(name, [])
        if len(users) == 1 and _can_be_an_epilogue(users[0]):
            leaders[users[0]] = node

    moved, ordered = set(leaders.values()), []
    for node in nodes:
        if leader := leaders.get(node):
            leader.node.annotations["has_epilogue"] = True  # type: ignore[union-attr]
            ordered.append(leader)
        if node not in moved:
            ordered.append(node)
    return ordered
