"""Fits Inductor to Hekla, through private functions that may differ between PyTorch's versions.

Inductor has no hooks for these. They apply to a graph that uses Hekla, which may use the CPU too.
"""

import inspect
from typing import Any
from unittest import mock

import torch
from torch._inductor import (
    compile_fx,
    config,
    cudagraph_utils,
    ir,
    lowering,
    output_code,
    scheduler,
    utils,
)
from torch._inductor.runtime.hints import ReductionHint
from torch._inductor.virtualized import V
from torch.utils._sympy.functions import ModularIndexing

from torch_hekla.compiler import epilogues, views, waves
from torch_hekla.compiler.builder import DTYPES
from torch_hekla.compiler.decompositions import EAGER_OPERATORS
from torch_hekla.compiler.fakes import ATTENTION
from torch_hekla.compiler.patching import Patches, diverted, is_hekla, is_on_hekla
from torch_hekla.compiler.replay import Replayer
from torch_hekla.compiler.scheduling import have_matching_extents

# Generated kernels add these atomically. The eager kernels take the rest.
ATOMIC_DTYPES = (torch.float32, torch.int32)
# These time or combine Triton's kernels. Hekla's products choose their own tiles.
TRITON_OPTIONS = ("max_autotune", "max_autotune_gemm", "benchmark_fusion", "combo_kernels")
# Kernels take operands at any offset.
NEEDLESS_CHECKS = ("alignment_asserts",)

_patches = Patches()
_replaces = _patches.replaces


def _is_lowering_for_hekla() -> bool:
    return is_on_hekla(V.graph.current_node)


@_replaces(compile_fx, "fx_codegen_and_compile", is_stage=True)
def _(original: Any, *args: Any, **kwargs: Any) -> Any:
    with config.patch(dict.fromkeys((*TRITON_OPTIONS, *NEEDLESS_CHECKS), False)):
        return original(*args, **kwargs)


@_replaces(scheduler.Scheduler, "create_backend")
def _(original: Any, self: Any, device: torch.device) -> Any:
    if not is_hekla(device):
        return original(self, device)
    # The original demands Triton of every GPU but Apple's.
    V.graph.add_device_info(device)
    return scheduler.get_scheduling_for_device(device.type)(self)  # type: ignore[misc]


@_replaces(scheduler.Scheduler, "compute_last_usage")
def _(original: Any, self: Any) -> None:
    order = waves.arrange(self.nodes)
    self.nodes = epilogues.bring_together([*order])
    original(self)
    waves.free_at_ends(self.nodes, order)


@_replaces(scheduler.Scheduler, "shared_data_after_reordering_loop")
def _(original: Any, self: Any, *pair: Any) -> Any:
    # The original leaves a node's loops in the other's order, even if the two can never fuse.
    if is_hekla(pair[0].get_device()) and not have_matching_extents(*pair):
        return -1
    return original(self, *pair)


@_replaces(ir.Reduction, "num_splits")
def _(original: Any, device: torch.device, *args: Any, **kwargs: Any) -> Any:
    # Each launch splits its reductions, when the sizes are known.
    return (ReductionHint.DEFAULT, 1) if is_hekla(device) else original(device, *args, **kwargs)


@_replaces(ir.Reduction, "create")
def _(original: Any, *args: Any, **kwargs: Any) -> Any:
    # The scheduler reorders a reduction's loops, and then its positions count in another order.
    given = inspect.signature(original).bind(*args, **kwargs).arguments
    sizes, element = given["reduction_ranges"], given["inner_fn"]
    if is_hekla(given["device"]) and given["reduction_type"].startswith("arg") and len(sizes) > 1:
        steps = ir.FlexibleLayout.contiguous_strides(sizes)
        given["reduction_ranges"] = [utils.sympy_product(sizes)]
        given["inner_fn"] = lambda index, flat: element(
            index, [ModularIndexing(flat[0], step, size) for step, size in zip(steps, sizes)]
        )
    return original(**given)


@_replaces(ir.StorageBox, "should_realize_on_reuse")
def _(original: Any, self: Any, users: int, *args: Any, **kwargs: Any) -> Any:
    # Every layer would compute a rotary embedding's table again, for each of its heads.
    is_shared = users > 1 and isinstance(self.data, ir.Pointwise) and is_hekla(self.get_device())
    if is_shared and not {"sin", "cos"}.isdisjoint(self.data.inner_fn_opcount().used_ops):
        return True
    return original(self, users, *args, **kwargs)


@_replaces(lowering, "unsupported_input_tensor")
def _(original: Any, tensor: torch.Tensor, node: Any = None) -> Any:
    is_eager = node is not None and getattr(node.target, "overloadpacket", None) in EAGER_OPERATORS
    if is_hekla(tensor.device) and (is_eager or tensor.dtype not in DTYPES):
        return True
    return original(tensor, node)


@_replaces(lowering, "needs_fallback_due_to_atomic_add_limitations")
def _(original: Any, dtype: torch.dtype) -> Any:
    return dtype not in ATOMIC_DTYPES if _is_lowering_for_hekla() else original(dtype)


@_replaces(lowering, "use_scatter_fallback")
def _(original: Any, op: Any, reduction: str | None, dtype: torch.dtype, *args: Any) -> Any:
    if not _is_lowering_for_hekla():
        return original(op, reduction, dtype, *args)
    is_eager = reduction is not None and dtype not in ATOMIC_DTYPES
    return is_eager or original(op, reduction, dtype, *args)


@_replaces(utils, "is_big_gpu")
def _(original: Any, device: Any = 0) -> Any:
    # The original warns that a small GPU gets no Triton templates.
    return not (isinstance(device, torch.device) and is_hekla(device)) and original(device)


@_replaces(cudagraph_utils, "check_lowering_disable_cudagraph")
def _(original: Any, nodes_by_device: dict[torch.device, Any], *args: Any, **kwargs: Any) -> Any:
    ours = [device for device in nodes_by_device if is_hekla(device)]
    if len(ours) != 1:
        return original(nodes_by_device, *args, **kwargs)
    moves = ir.ResizeStorageBytes | ir.SetSourceTensorKernel
    if any(isinstance(each, moves) for each in V.graph.operations):
        return "the graph resizes or replaces a storage, which a replay would not repeat"
    others = {device.type for device in nodes_by_device} - {"hekla", "meta"}
    is_partitioned = kwargs.get("cpu_nodes_partitioned_out")
    if is_partitioned is None:
        is_partitioned = utils.is_using_cudagraph_partition()
    if is_partitioned:
        others.discard("cpu")
    return f"the graph also runs on {sorted(others)}" if others else None


@_replaces(output_code.CompiledFxGraph, "post_compile", is_stage=True)
def _(original: Any, *args: Any, **kwargs: Any) -> None:
    """It calls the functions below."""
    original(*args, **kwargs)


@_replaces(compile_fx, "cudagraphify")
def _(_original: Any, model: Any, static_input_idxs: Any = (), **facts: Any) -> Any:
    return Replayer(model, facts["device_index"], static_input_idxs, facts["mutated_input_idxs"])


@_replaces(output_code, "maybe_handle_backward_generation")
def _(*_args: Any, **_kwargs: Any) -> None:
    """The original serves Inductor's own replay."""


def _reason_not_to_replay(original: Any, graph: Any) -> Any:
    """The original asks for a back end of Inductor's own replay, which Hekla does not use."""
    return None if {*graph.device_types} - {"cpu", "meta"} == {"hekla"} else original(graph)


if hasattr(output_code, "_get_runtime_cudagraph_fail_reason"):
    _replaces(output_code, "_get_runtime_cudagraph_fail_reason")(_reason_not_to_replay)


def _attention_operands(original: Any, node: Any, *args: Any, **kwargs: Any) -> Any:
    """The kernels take any strides but the last, so the parts of a projection need no copies."""
    found = [views.as_view(arg) if isinstance(arg, ir.TensorBox) else None for arg in args]
    found = [view if view and view.get_stride()[-1:] == [1] else None for view in found]
    others = [None if view else arg for view, arg in zip(found, args)]
    others, kwargs = original(node, *others, **kwargs)
    return [view or other for view, other in zip(found, others)], kwargs


class _GpuTypes(list[str]):
    """Hekla counts as a GPU, but is passed over where Inductor looks for the machine's own."""

    def __contains__(self, kind: object) -> bool:
        return kind == "hekla" or super().__contains__(kind)


def _count_as_a_gpu() -> None:
    # get_gpu_type() keeps its first answer, and asserts that only one kind of GPU is available. The
    # launcher makes two so.
    available = [kind for kind in utils.GPU_TYPES if getattr(torch, kind).is_available()]
    with mock.patch.object(utils, "GPU_TYPES", available[:1]):
        utils.get_gpu_type()
    utils.GPU_TYPES = _GpuTypes(utils.GPU_TYPES)


def install() -> None:
    _count_as_a_gpu()
    for op in ATTENTION:
        if general := lowering.maybe_layout_constraints(op):
            lowering.add_layout_constraint(op, diverted(general, _attention_operands))
    _patches.apply()
