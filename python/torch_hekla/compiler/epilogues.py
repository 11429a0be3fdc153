"""Places each product just before the kernel that consumes it, so that the two can be one launch.

A product's launch is held until the next one. If that is a generated kernel that works in place on
the result, it becomes the product's epilogue (kernels/fusion/epilogue.glsl).
"""

from typing import Any

import torch
from torch._inductor import ir
from torch._inductor.scheduler import (
    BaseSchedulerNode,
    ExternKernelSchedulerNode,
    FusedSchedulerNode,
    SchedulerNode,
)
from torch._inductor.virtualized import V

from torch_hekla._library import control
from torch_hekla.compiler.convolutions import Pass

aten = torch.ops.aten
FEWEST_ELEMENTS: int = control.fewest_epilogue_elements()
_PRODUCTS = (aten.mm, aten.addmm, aten.bmm, aten.baddbmm)


def _is_product(node: BaseSchedulerNode) -> bool:
    kernel: Any = node.node
    if not (isinstance(node, ExternKernelSchedulerNode) and isinstance(kernel, ir.ExternKernelOut)):
        return False
    is_matrix_product = getattr(kernel.op_overload, "overloadpacket", None) in _PRODUCTS
    is_ours = kernel.get_layout().device.type == "hekla"
    is_small = V.graph.sizevars.statically_known_lt(kernel.get_numel(), FEWEST_ELEMENTS)
    return is_ours and not is_small and (is_matrix_product or isinstance(kernel, Pass))


def _can_be_an_epilogue(node: BaseSchedulerNode) -> bool:
    return isinstance(node, SchedulerNode | FusedSchedulerNode) and not node.is_reduction()


def is_leader(buffer_name: str) -> bool:
    """Whether the buffer is a product's result, and its consumer comes next."""
    buffer = V.graph.name_to_buffer.get(buffer_name)
    return isinstance(buffer, ir.ExternKernelOut) and "has_epilogue" in buffer.annotations


def bring_together(nodes: list[BaseSchedulerNode]) -> list[BaseSchedulerNode]:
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
