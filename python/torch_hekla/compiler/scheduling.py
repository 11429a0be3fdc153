"""Tells Inductor which nodes fuse, and turns each group into a kernel and its call."""

from collections.abc import Sequence
from typing import Any

import sympy
import torch
from torch._inductor import config, ir
from torch._inductor.codegen.common import BackendFeature
from torch._inductor.codegen.common import Kernel as InductorKernel
from torch._inductor.codegen.wrapper import can_match_buffer_size
from torch._inductor.dependencies import MemoryDep
from torch._inductor.scheduler import (
    BaseSchedulerNode,
    BaseScheduling,
    FusedSchedulerNode,
    NopKernelSchedulerNode,
    SchedulerNode,
)
from torch._inductor.utils import get_fused_kernel_name
from torch._inductor.virtualized import V
from torch.utils._ordered_set import OrderedSet

from torch_hekla.compiler import epilogues, wrapper
from torch_hekla.compiler.indexing import divides_into_slices, product
from torch_hekla.compiler.tracing import Operand, Store, Tracer

# A launch can declare 256 ranges of memory.
MOST_BUFFERS = 128


class Scheduling(BaseScheduling):
    def get_backend_features(self, device: torch.device) -> OrderedSet[BackendFeature]:
        return OrderedSet([BackendFeature.REDUCE_TO_SINGLE_ELEMENT])

    def group_fn(self, sizes: Sequence[Sequence[sympy.Expr]]) -> tuple[Any, ...]:
        return tuple(map(product, sizes))

    def can_fuse_vertical(self, node1: BaseSchedulerNode, node2: BaseSchedulerNode) -> bool:
        if len(node1.used_buffer_names() | node2.used_buffer_names()) > MOST_BUFFERS:
            return False
        nodes: list[Any] = [*node1.get_nodes(), *node2.get_nodes()]
        slices, length = _extents(nodes)
        per_slice = [node for node in nodes if node.group[1] == (slices, 1)]
        everywhere = [node for node in nodes if node not in per_slice]
        for node in everywhere:
            is_flat = node.group[1] == (slices * length, 1)
            if node.group[1] != (slices, length) and not (
                is_flat and divides_into_slices(node.get_ranges()[0], length)
            ):
                return False
        # One thread replaces a slice's value, which the others of its team must then not need.
        needed = [node for node in nodes if any(_needs(each, node) for each in everywhere)]
        real_names = V.graph.scheduler.mutation_real_name
        read = {real_names.get(dep.name, dep.name) for n in needed for dep in n.read_writes.reads}
        written = {name for node in per_slice for name in node.get_buffer_names()}
        return not any(real_names.get(name) in read for name in written)

    can_fuse_horizontal = can_fuse_vertical

    def fuse(self, node1: BaseSchedulerNode, node2: BaseSchedulerNode) -> FusedSchedulerNode:
        return FusedSchedulerNode.fuse(node1, node2)

    def codegen_node(self, node: FusedSchedulerNode | SchedulerNode) -> None:
        scheduler = V.graph.scheduler
        nodes: list[Any] = [
            n for n in node.get_nodes() if n.get_name() not in scheduler.removed_ops
        ]
        names = OrderedSet(each.get_name() for each in nodes)
        for name in node.get_buffer_names():
            is_local = scheduler.can_buffer_be_removed_through_fusion(name, names)
            if is_local and not scheduler.name_to_buf[name].get_aliases():
                V.graph.removed_buffers.add(name)

        slices, length = _extents(node.get_nodes())
        tracer = Tracer(slices, length)
        for each in nodes:
            tracer.trace(each)
        for store in tracer.stores:
            if replaced := _replaceable_input(tracer, store, names):
                tracer.builder.store_over(store.operand.number, replaced.number)
                _work_in_place(store, replaced)
        with V.set_kernel_handler(InductorKernel()):
            for each in nodes:
                each.mark_run()
        if tracer.stores or tracer.has_checks:
            title = get_fused_kernel_name(nodes, config.triton.descriptive_names or "original_aten")
            kernel = tracer.builder.emit()
            tensors = [tracer.operands[each].name for each in kernel.operands]
            wrapper.call_kernel(
                kernel, title if tracer.stores else "check", tensors, slices, length
            )
        scheduler.free_buffers()

    def codegen_sync(self) -> None:
        V.graph.wrapper_code.writeline("torch.hekla.synchronize()")

    def flush(self) -> None:
        pass


def _extents(nodes: Sequence[BaseSchedulerNode]) -> tuple[sympy.Expr, sympy.Expr]:
    slices, length = max(nodes, key=lambda node: node.is_reduction()).group[1]
    return slices, length


def have_matching_extents(*groups: BaseSchedulerNode) -> bool:
    nodes = [node for group in groups for node in group.get_nodes()]
    if not all(isinstance(node, SchedulerNode) for node in nodes):
        return False
    slices, length = _extents(nodes)
    allowed = (slices, length), (slices, 1), (slices * length, 1)
    return all(node.group[1] in allowed for node in nodes)


def _needs(node: BaseSchedulerNode, other: BaseSchedulerNode) -> bool:
    return node is other or other.get_name() in node.ancestors


def _replaceable_input(tracer: Tracer, store: Store, group: OrderedSet[str]) -> Operand | None:
    """An input that nothing needs afterwards, and that is loaded just where `store` stores."""
    scheduler = V.graph.scheduler
    output = _buffer(store.operand.name)
    if not (config.inplace_buffers and store.is_everywhere and output and _stands_alone(output)):
        return None
    writes = output.defining_op.read_writes.writes
    if not all(isinstance(dep, MemoryDep) and not dep.is_indirect() for dep in writes):
        return None
    finished = group | scheduler.completed_operations | V.graph.removed_operations
    operands = [tracer.operands[each] for each in tracer.builder.loaded_only_at(store.index)]
    for operand in sorted(operands, key=lambda operand: not epilogues.is_leader(operand.name)):
        buffer = _buffer(operand.name)
        if (
            buffer is not None
            and not operand.is_written
            and all(user.node.get_name() in finished for user in buffer.users)
            and _stands_alone(buffer)
            and V.graph.wrapper_code.can_reuse(buffer)
            and can_match_buffer_size(buffer.node, output.node)
        ):
            return operand
    return None


def _buffer(name: str) -> Any:
    """None for an input that the caller keeps."""
    scheduler = V.graph.scheduler
    return scheduler.name_to_donated_buffer.get(name) or scheduler.name_to_buf.get(name)


def _stands_alone(buffer: Any) -> bool:
    """Whether the buffer's memory has no other name."""
    scheduler, name = V.graph.scheduler, buffer.get_name()
    maker = buffer.defining_op
    return (
        isinstance(buffer.node.get_output_spec(), ir.FixedLayout | ir.FlexibleLayout)
        and not isinstance(maker, NopKernelSchedulerNode)
        and not (buffer.get_aliases() or buffer.get_mutations())
        and name not in scheduler.mutation_renames
        and name not in scheduler.mutation_real_name
    )


def _work_in_place(store: Store, replaced: Operand) -> None:
    input, output = (_buffer(each.name).node for each in (replaced, store.operand))
    V.graph.wrapper_code.codegen_inplace_reuse(input, output)
    replaced.name, replaced.is_written = store.operand.name, True
