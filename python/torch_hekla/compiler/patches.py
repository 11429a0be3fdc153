"""Every change to Inductor's private functions, which may differ between PyTorch's versions.

Inductor has no hooks for these. Each replacement passes other devices' work to the original.
"""

import contextvars
import inspect
from collections.abc import Callable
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

from torch_hekla.compiler import epilogues, views
from torch_hekla.compiler.decompositions import EAGER_OPERATORS
from torch_hekla.compiler.fakes import ATTENTION
from torch_hekla.compiler.program import DTYPES
from torch_hekla.compiler.replay import Replayer
from torch_hekla.compiler.scheduling import have_matching_extents

# Generated kernels add these atomically. The eager kernels take the rest.
ATOMIC_DTYPES = (torch.float32, torch.int32)
# These time or combine Triton's kernels. Hekla's products choose their own tiles.
TRITON_OPTIONS = ("max_autotune", "max_autotune_gemm", "benchmark_fusion", "combo_kernels")

_is_wrapping_hekla = contextvars.ContextVar("is_wrapping_hekla", default=False)
_replacements: list[tuple[Any, str, Callable[..., Any]]] = []


def _replaces(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """The decorated function is given the original ahead of its arguments."""
    return lambda function: _replacements.append((owner, name, function))


def _is_hekla(device: torch.device | None) -> bool:
    return device is not None and device.type == "hekla"


def _is_lowering_for_hekla() -> bool:
    return _is_hekla(getattr(V.graph.current_node.meta.get("val"), "device", None))


@_replaces(compile_fx, "fx_codegen_and_compile")
def _(original: Any, module: torch.fx.GraphModule, *args: Any, **kwargs: Any) -> Any:
    is_ours = any(map(_is_hekla, utils.get_all_devices(module)))
    with config.patch(dict.fromkeys(TRITON_OPTIONS if is_ours else (), False)):
        return original(module, *args, **kwargs)


@_replaces(scheduler.Scheduler, "create_backend")
def _(original: Any, self: Any, device: torch.device) -> Any:
    if not _is_hekla(device):
        return original(self, device)
    # The original demands Triton of every GPU but Apple's.
    V.graph.add_device_info(device)
    return scheduler.get_scheduling_for_device(device.type)(self)  # type: ignore[misc]


@_replaces(scheduler.Scheduler, "compute_last_usage")
def _(original: Any, self: Any) -> None:
    self.nodes = epilogues.bring_together(self.nodes)
    original(self)


@_replaces(scheduler.Scheduler, "shared_data_after_reordering_loop")
def _(original: Any, self: Any, *pair: Any) -> Any:
    # The original leaves a node's loops in the other's order, even if the two can never fuse.
    if _is_hekla(pair[0].get_device()) and not have_matching_extents(*pair):
        return -1
    return original(self, *pair)


@_replaces(ir.Reduction, "num_splits")
def _(original: Any, device: torch.device, *args: Any, **kwargs: Any) -> Any:
    # Each launch splits its reductions, when the sizes are known.
    return (ReductionHint.DEFAULT, 1) if _is_hekla(device) else original(device, *args, **kwargs)


@_replaces(ir.Reduction, "create")
def _(original: Any, *args: Any, **kwargs: Any) -> Any:
    # The scheduler reorders a reduction's loops, and then its positions count in another order.
    given = inspect.signature(original).bind(*args, **kwargs).arguments
    sizes, element = given["reduction_ranges"], given["inner_fn"]
    if _is_hekla(given["device"]) and given["reduction_type"].startswith("arg") and len(sizes) > 1:
        steps = ir.FlexibleLayout.contiguous_strides(sizes)
        given["reduction_ranges"] = [utils.sympy_product(sizes)]
        given["inner_fn"] = lambda index, flat: element(
            index, [ModularIndexing(flat[0], step, size) for step, size in zip(steps, sizes)]
        )
    return original(**given)


@_replaces(lowering, "unsupported_input_tensor")
def _(original: Any, tensor: torch.Tensor, node: Any = None) -> Any:
    is_eager = node is not None and getattr(node.target, "overloadpacket", None) in EAGER_OPERATORS
    if _is_hekla(tensor.device) and (is_eager or tensor.dtype not in DTYPES):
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
    return not (isinstance(device, torch.device) and _is_hekla(device)) and original(device)


@_replaces(cudagraph_utils, "check_lowering_disable_cudagraph")
def _(original: Any, nodes_by_device: dict[torch.device, Any], *args: Any, **kwargs: Any) -> Any:
    ours = [device for device in nodes_by_device if _is_hekla(device)]
    if len(ours) != 1:
        return original(nodes_by_device, *args, **kwargs)
    others = {device.type for device in nodes_by_device} - {"hekla", "meta"}
    is_partitioned = kwargs.get("cpu_nodes_partitioned_out")
    if is_partitioned is None:
        is_partitioned = utils.is_using_cudagraph_partition()
    if is_partitioned:
        others.discard("cpu")
    return f"the graph also runs on {sorted(others)}" if others else None


@_replaces(output_code.CompiledFxGraph, "post_compile")
def _(original: Any, self: Any, *args: Any, **kwargs: Any) -> None:
    token = _is_wrapping_hekla.set("hekla" in self.device_types)
    try:
        original(self, *args, **kwargs)
    finally:
        _is_wrapping_hekla.reset(token)


@_replaces(compile_fx, "cudagraphify")
def _(original: Any, model: Any, static_input_idxs: Any = (), **facts: Any) -> Any:
    if not _is_wrapping_hekla.get():
        return original(model, static_input_idxs, **facts)
    return Replayer(model, facts["device_index"], static_input_idxs, facts["mutated_input_idxs"])


@_replaces(output_code, "maybe_handle_backward_generation")
def _(original: Any, *args: Any, **kwargs: Any) -> None:
    if not _is_wrapping_hekla.get():
        original(*args, **kwargs)


def _reason_not_to_replay(original: Any, graph: Any) -> Any:
    """The original asks for a back end of Inductor's own replay, which Hekla does not use."""
    return None if {*graph.device_types} - {"cpu", "meta"} == {"hekla"} else original(graph)


def _attention_operands(node: Any, *args: Any, **kwargs: Any) -> Any:
    """The kernels take any strides but the last, so the parts of a projection need no copies."""
    if not _is_hekla(node.args[0].meta["val"].device):
        return lowering.sdpa_constraint(node, *args, **kwargs)
    found = [views.as_view(arg) if isinstance(arg, ir.TensorBox) else None for arg in args]
    found = [view if view and view.get_stride()[-1:] == [1] else None for view in found]
    others = [None if view else arg for view, arg in zip(found, args)]
    others, kwargs = lowering.sdpa_constraint(node, *others, **kwargs)
    return [view or other for view, other in zip(found, others)], kwargs


def _count_as_a_gpu() -> None:
    # get_gpu_type() keeps its first answer, and asserts that only one kind of GPU is available.
    if "hekla" not in utils.GPU_TYPES:
        if not any(getattr(torch, kind).is_available() for kind in ("xpu", "mtia")):
            with mock.patch.object(utils, "GPU_TYPES", ["cuda"]):
                utils.get_gpu_type()
        utils.GPU_TYPES.append("hekla")


def _replace(owner: Any, name: str, function: Callable[..., Any]) -> None:
    original = getattr(owner, name)

    def replacement(*args: Any, **kwargs: Any) -> Any:
        return function(original, *args, **kwargs)

    is_static = isinstance(vars(owner)[name], staticmethod | classmethod)
    setattr(owner, name, staticmethod(replacement) if is_static else replacement)


def install() -> None:
    _count_as_a_gpu()
    for op in ATTENTION:
        lowering.add_layout_constraint(op, _attention_operands)
    for owner, name, function in _replacements:
        _replace(owner, name, function)
    if hasattr(output_code, name := "_get_runtime_cudagraph_fail_reason"):
        _replace(output_code, name, _reason_not_to_replay)
