"""Changes to PyTorch's compiler where it would give a wrong result, or none, on any device."""

import dataclasses
from typing import Any

import sympy
import torch
from torch._functorch._aot_autograd import runtime_wrappers
from torch._inductor import compile_fx, config, index_propagation, ir, lowering
from torch._inductor.fx_passes import joint_graph, reinplace
from torch._inductor.virtualized import V
from torch._prims_common import ELEMENTWISE_TYPE_PROMOTION_KIND

from torch_hekla.compiler import propagation
from torch_hekla.compiler.builder import DTYPES
from torch_hekla.compiler.patching import Patches, diverted, is_hekla, is_on_hekla

aten = torch.ops.aten

_LOSS_GRADIENTS = (aten.nll_loss_backward.default, aten.nll_loss2d_backward.default)

_patches = Patches()
_replaces, install = _patches.replaces, _patches.apply


@_replaces(compile_fx, "_recursive_joint_graph_passes", is_stage=True)
def _(original: Any, module: torch.fx.GraphModule, *args: Any, **kwargs: Any) -> Any:
    # Inductor turns a scatter into constants into comparisons, which pass over a bad index. That is
    # safe in the gradient of a loss, whose forward pass has checked the classes.
    scatters = module.graph.find_nodes(op="call_function", target=aten.scatter.value)
    is_safe = all(node.meta.get("original_aten") in _LOSS_GRADIENTS for node in scatters)
    with config.patch({} if is_safe else {"optimize_scatter_upon_const_tensor": False}):
        return original(module, *args, **kwargs)


@_replaces(joint_graph.UniformValueConstantFolder, "_add_peephole_patterns")
def _(_original: Any, _self: Any) -> None:
    """The original takes `x * 0` for zero, though `x` may be NaN or infinite."""


@_replaces(index_propagation.IndexPropagation, "propagate_sympy")
def _(original: Any, self: Any, name: str, args: Any, kwargs: Any) -> Any:
    def unwrap(each: Any) -> Any:
        return each.value if isinstance(each, index_propagation.IndexPropVar) else each

    given = [*map(unwrap, args)], {key: unwrap(each) for key, each in kwargs.items()}
    if propagation.is_exact(name, *given, dict(self.var_to_range)):
        return original(self, name, args, kwargs)
    return self.fallback(name, args, kwargs)


@_patches.replaces_entries(lowering.lowerings, aten.div.Tensor_mode, aten.div.Scalar_mode)
def _(original: Any, *operands: Any, rounding_mode: str | None = None) -> Any:
    # The original rounds a quotient that is rounded already, so that `1 // 0.1` is 10.
    result = V.graph.current_node.meta["val"]
    if rounding_mode is None or not (is_hekla(result.device) and result.is_floating_point()):
        return original(*operands, rounding_mode=rounding_mode)
    promotion = ELEMENTWISE_TYPE_PROMOTION_KIND.DEFAULT
    promoted, _ = lowering.transform_args([*operands], {}, True, promotion, False)
    return (lowering.floordiv if rounding_mode == "floor" else lowering.truncdiv)(*promoted)


@_patches.replaces_entries(lowering.lowerings, aten.any.default, aten.any.dim, aten.any.dims)
def _(original: Any, *args: Any, **kwargs: Any) -> Any:
    # The original gives bool for uint8 too.
    return lowering.to_dtype(original(*args, **kwargs), V.graph.current_node.meta["val"].dtype)


@_replaces(lowering, "use_two_step_variance")
def _(original: Any, tensor: Any, *args: Any, **kwargs: Any) -> Any:
    # In one step, the variance of a single NaN and the mean of nothing would be zero.
    return tensor.get_numel() in (0, 1) or original(tensor, *args, **kwargs)


@_replaces(lowering, "fallback_pow_tensor_tensor")
def _(original: Any, base: Any, exponent: Any) -> Any:
    # The original is for Triton, which has no power of integers, and it refuses a dynamic size.
    return (lowering.pow_native if is_on_hekla(V.graph.current_node) else original)(base, exponent)


@_replaces(ir.ExpandView, "make_reindexer")
def _(original: Any, self: Any) -> Any:
    # The original reads past a broadcast dimension whose size is an expression that equals one.
    reindex, sizes = original(self), self.data.get_size()
    pairs = zip(sizes, self.get_size()[len(self.get_size()) - len(sizes) :])
    is_one = V.graph.sizevars.is_size_one_or_false
    repeats = [size != wanted and is_one(size) for size, wanted in pairs]
    return lambda index: [sympy.S.Zero if each else at for each, at in zip(repeats, reindex(index))]


def _lacks_kernels(tensor: Any) -> bool:
    return is_hekla(tensor.get_device()) and tensor.get_dtype() not in DTYPES


@_patches.replaces_entries(lowering.lowerings, aten.clone)
def _(original: Any, tensor: Any, **options: Any) -> Any:
    # Inductor writes this call itself, without an overload, and then does not check the dtype.
    eager = lowering.fallback_handler(aten.clone.default, add_to_fallback_set=False)
    return (eager if _lacks_kernels(tensor) else original)(tensor, **options)


def _may_write_through_views(original: Any, scatter: torch.fx.Node) -> Any:
    # Eager operators make the views of such a dtype, and Inductor does not know that a write to
    # one of those must come before the reads of its base.
    value = scatter.meta["val"]
    return (value.dtype in DTYPES or not is_hekla(value.device)) and original(scatter)


_replaces(reinplace, "scatter_always_uses_mutation")(_may_write_through_views)
_SCATTER = reinplace.inplaceable_ops[reinplace._generalized_scatter]
_patches.sets(
    reinplace.inplaceable_ops,
    reinplace._generalized_scatter,
    dataclasses.replace(
        _SCATTER, extra_check=diverted(_SCATTER.extra_check, _may_write_through_views)
    ),
)


@_replaces(ir.ExternKernel, "copy_input")
def _(original: Any, tensor: Any) -> Any:
    # The original generates a kernel, whatever the dtype.
    if not (_lacks_kernels(tensor) and ir.is_storage_and_layout(tensor)):
        return original(tensor)
    layout = ir.FlexibleLayout(tensor.get_device(), tensor.get_dtype(), tensor.get_size())
    source, is_non_blocking = ir.ExternKernel.realize_input(tensor), False
    return ir.TensorBox.create(ir.DeviceCopy(layout, [source], (is_non_blocking,)))


@_replaces(ir.ExternKernel, "codegen_size_asserts")
def _(original: Any, self: Any, code: Any) -> None:
    # The original only asserts that an eager result has the strides of PyTorch's fake kernel.
    is_shared = self.get_inputs_that_alias_output() or self.get_mutation_names()
    if is_shared or self.should_allocate() or not is_hekla(self.get_device()):
        original(self, code)
        return
    sizes, strides = map(code.codegen_shape_tuple, (self.get_size(), self.get_stride()))
    code.writeline(f"{self.get_name()} = hekla.laid_out({self.get_name()}, {sizes}, {strides})")


@_replaces(runtime_wrappers._AnalyzeCustomOpInputOutputMode, "__torch_dispatch__", is_stage=True)
def _(original: Any, *args: Any, **kwargs: Any) -> Any:
    # A graph's first call runs in this mode. Beneath a mode, an operator that is composed of
    # others, such as `pinv`, would ignore the lazy conjugations and negations that it makes.
    exclusion, keys = torch._C._SetExcludeDispatchKeyGuard, torch._C.DispatchKey
    with exclusion(keys.Conjugate, False), exclusion(keys.Negative, False):
        return original(*args, **kwargs)
