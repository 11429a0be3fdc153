"""Orders a graph's small kernels in waves. Those of one wave are independent, and overlap.

A small kernel takes less time than the barrier behind it, so the barriers are what counts.
Inductor's own order follows the source, in which each projection comes just before its use.
"""

import itertools
from typing import Any

import sympy
import torch
from torch._inductor import ir
from torch._inductor.scheduler import BaseSchedulerNode, FusedSchedulerNode, SchedulerNode
from torch._inductor.virtualized import V

aten = torch.ops.aten
# A kernel whose results are this small may run early, since they then take their memory early too.
MOST_EARLY_ELEMENTS = 2**16
_PRODUCTS = (aten.mm, aten.addmm, aten._weight_int4pack_mm, aten._weight_int8pack_mm)


def _is_small(buffer: Any) -> bool:
    spec = buffer.get_output_spec()
    if isinstance(spec, ir.MutationLayoutSHOULDREMOVE | ir.NoneLayout | ir.MultiOutputLayout):
        return True
    count = sympy.sympify(buffer.get_numel())
    return bool(count.is_Integer and count <= MOST_EARLY_ELEMENTS)


def _launches(node: BaseSchedulerNode) -> bool:
    return not isinstance(node.node, ir.MultiOutput | ir.NopKernel)


def _may_run_early(node: BaseSchedulerNode) -> bool:
    operator = getattr(getattr(node.node, "op_overload", None), "overloadpacket", None)
    is_pure = isinstance(node, SchedulerNode | FusedSchedulerNode) or operator in _PRODUCTS
    device = node.get_device()
    return (
        (is_pure or not _launches(node))
        and device is not None
        and device.type == "hekla"
        and all(_is_small(each.node) for each in node.get_outputs())
    )


def arrange(nodes: list[BaseSchedulerNode]) -> dict[BaseSchedulerNode, int]:
    """Each node's wave, in their new order. The nodes that may not run early keep their order."""
    waves: dict[BaseSchedulerNode, int] = {}
    ready_in: dict[str, int] = {}
    latest = 0
    for node in nodes:
        # A node that changes a buffer also depends on those that read it.
        names = {dependency.name for dependency in node.unmet_dependencies}
        wave = max((ready_in.get(name, latest) for name in names), default=0)
        waves[node] = wave = wave if _may_run_early(node) else max(wave, latest)
        latest = max(latest, wave)
        ready_in |= dict.fromkeys(node.get_buffer_names(), wave + _launches(node))
    return dict(sorted(waves.items(), key=lambda item: item[1]))


def free_at_ends(nodes: list[BaseSchedulerNode], waves: dict[BaseSchedulerNode, int]) -> None:
    """Memory that is reused within a wave would need a barrier."""
    for _, members in itertools.groupby(nodes, waves.get):
        *others, last = members
        for node in others:
            buffers = {name: V.graph.name_to_buffer.get(name) for name in node.last_usage}
            small = [name for name, buffer in buffers.items() if buffer and _is_small(buffer)]
            node.last_usage.difference_update(small)
            last.last_usage.update(small)
