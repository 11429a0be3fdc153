"""Lowers flex_attention to the flash kernels, with its score and mask functions inside them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import sympy
import torch
from torch._inductor import ir, lowering
from torch._inductor.subgraph_lowering import PointwiseSubgraphLowering
from torch._inductor.virtualized import V
from torch.utils._pytree import tree_leaves

from torch_hekla._library import control
from torch_hekla.compiler.builder import BOOL, FLOAT, INDEX, INT, LONG, Builder, Value
from torch_hekla.compiler.patching import Patches, is_hekla
from torch_hekla.compiler.tracing import Operand, Tracer

aten = torch.ops.aten
FORWARD = torch.ops.higher_order.flex_attention
BACKWARD = torch.ops.higher_order.flex_attention_backward

# The arguments of the functions in kernels/attention/modifiers.glsl.
_PLACE = dict.fromkeys(("item", "head", "query", "key"), torch.int32)
_ARGUMENTS = {"is_used": torch.bool, **_PLACE, "score": torch.float32, "gradient": torch.float32}
_OPENING = "bool is_used, int item, int head, int query, int key"
# The operand that holds the gradients of all captured tensors, one after another.
_GRADIENTS = "gradients"

_patches = Patches()


class _Addition(NamedTuple):
    """To one element of a captured tensor's gradient."""

    sizes: Sequence[sympy.Expr]
    indices: Sequence[ir.TensorBox]
    value: ir.TensorBox


class _FunctionTracer(Tracer):
    def __init__(self, device: torch.device) -> None:
        super().__init__(sympy.S.One, sympy.S.One, Builder("functions"))
        self._device = device
        self._mask = self.load("is_used", sympy.S.Zero)
        self.gradient_count = sympy.S.Zero

    def _operand(self, name: str) -> Operand:
        return self._operand_named(name, V.graph.get_dtype(name))

    def load(self, name: str, index: sympy.Expr) -> Value:
        if name in _ARGUMENTS:
            return self._builder.argument(name, _ARGUMENTS[name])
        return super().load(name, index)

    def to_dtype(self, x: Value, dtype: torch.dtype, *args: Any, **kwargs: Any) -> Value:
        """The graphs were traced with scores of the query's dtype, but scores are float32."""
        is_short = dtype.is_floating_point and dtype.itemsize < 4
        return super().to_dtype(x, torch.float32 if is_short else dtype)

    def lowered(self, graph: ir.Subgraph, names: Sequence[str], captured: Sequence[Any]) -> Any:
        """The graph's results, as scalar tensors that nothing has computed yet."""
        layouts = (ir.FixedLayout(self._device, _ARGUMENTS[name], [], []) for name in names)
        inputs = [
            ir.TensorBox.create(ir.InputBuffer(name=name, layout=layout))
            for name, layout in zip(names, layouts)
        ]
        scatter = torch.ops.flex_lib.zeros_and_scatter.default
        graph.graph_module.graph.eliminate_dead_code()
        inner = PointwiseSubgraphLowering(
            graph.graph_module,
            root_graph_lowering=V.graph,
            allowed_mutations={scatter},  # type: ignore[arg-type]
            additional_lowerings={scatter: _Addition},
        )
        inputs += map(self._in_memory, captured)
        with V.set_graph_handler(inner):  # type: ignore[arg-type]
            inner.run(*inputs)
        return inner.graph_outputs

    def _in_memory(self, captured: Any) -> Any:
        if not isinstance(captured, ir.TensorBox):
            return captured
        view = ir.ExternKernel.realize_input(lowering.to_device(captured, self._device))
        if isinstance(view, ir.ConstantBuffer):
            return captured
        ir.as_storage_and_layout(view, freeze=True)
        return ir.TensorBox(view)

    def scalar(self, tensor: ir.TensorBox) -> Value:
        with V.set_ops_handler(self):
            result: Any = tensor.make_loader()([sympy.S.Zero] * len(tensor.get_size()))
        return self._value(getattr(result, "value", result))

    def end(self, name: str, type: str, more: str, result: ir.TensorBox) -> None:
        value = self._builder.convert(
            self.scalar(result), torch.bool if type == BOOL else torch.float32
        )
        self._builder.end_function(f"{type} {name}({_OPENING}{more})", value)

    def add_to_gradient(self, addition: _Addition) -> sympy.Expr:
        """Returns where the tensor's gradient starts."""
        start = offset = self.gradient_count
        strides = ir.FlexibleLayout.contiguous_strides(addition.sizes)
        for index, size, stride in zip(addition.indices, addition.sizes, strides, strict=True):
            offset += self.indirect_indexing(self.scalar(index), size) * stride
        place, mask = self._access(offset)
        self._builder.store(
            self._operand_named(_GRADIENTS, torch.float32).number,
            torch.float32,
            place,
            self._builder.apply("both", mask, self._builder.argument("adds", torch.bool)),
            self._builder.convert(self.scalar(addition.value), torch.float32),
            is_everywhere=True,
            adds=True,
        )
        self.gradient_count += math.prod(addition.sizes)
        return start


class _Call:
    """What the two passes have in common."""

    def __init__(
        self, inputs: Sequence[Any], score: ir.Subgraph, block_mask: Sequence[Any], *others: Any
    ) -> None:
        self._inputs, self._block_mask = [*inputs], block_mask
        self._scale, self.options, for_scores, for_mask = others
        self.tracer = tracer = _FunctionTracer(inputs[0].get_device())
        (visible,) = tree_leaves(tracer.lowered(block_mask[-1], [*_PLACE], for_mask))
        tracer.end("is_visible", BOOL, "", visible)
        nodes = [*score.graph_module.graph.nodes]
        self.changes_scores = nodes[-1].all_input_nodes != nodes[:1] or not self._scale > 0
        if self.changes_scores:
            (changed,) = tree_leaves(tracer.lowered(score, ["score", *_PLACE], for_scores))
            tracer.end("modify_score", FLOAT, ", float score", changed)

    def arguments(self) -> tuple[list[Any], int]:
        """Those that the two operators share, and the place of the gradients among the operands."""
        kernel = self.tracer.builder.emit()
        names = [self.tracer.operands[number].name for number in kernel.operands]
        operands = [V.graph.get_buffer(name) for name in names if name != _GRADIENTS]
        operands = [
            op if isinstance(op, ir.TensorBox) else ir.TensorBox.create(op) for op in operands
        ]
        if any(each.type not in (INT, INDEX, LONG) for each in kernel.parameters):
            raise NotImplementedError(
                "flex_attention's functions use a dynamic float. Pass it as a tensor on the device."
            )
        lists = [each for each in self._block_mask[2:6] if each is not None]
        functions = (
            kernel.text,
            self.changes_scores,
            operands,
            [p.source for p in kernel.parameters],
        )
        shared = [self._inputs, lists, [*self._block_mask[-3:-1]], float(self._scale), *functions]
        return shared, names.index(_GRADIENTS) if _GRADIENTS in names else -1


def _call(op: Any, *args: Any) -> Any:
    return lowering.fallback_handler(op.default, add_to_fallback_set=False)(*args)


@_patches.replaces_entries(lowering.lowerings, FORWARD)
def _(original: Any, *args: Any) -> Any:
    if not is_hekla(args[0].get_device()):
        return original(*args)
    call = _Call(args[:3], *args[3:])
    wants_maxima = bool(call.options.get("OUTPUT_MAX", True))
    output, sums, maxima = _call(control.flex_attention, *call.arguments()[0], wants_maxima)
    return output, sums, maxima if wants_maxima else sums


@_patches.replaces_entries(lowering.lowerings, BACKWARD)
def _(original: Any, *args: Any) -> Any:
    if not is_hekla(args[0].get_device()):
        return original(*args)
    score, joint, block_mask, *others = args[7:]
    call, captured = _Call(args[:3], score, block_mask, *others), others[2]
    starts: list[sympy.Expr | None] = [None] * len(captured)
    if call.changes_scores:
        found = call.tracer.lowered(joint, ["score", *_PLACE, "gradient"], captured)
        for number, each in enumerate(found[1 + len(_PLACE) :]):
            if each is not None:
                addition = each if isinstance(each, _Addition) else _Addition([], [], each)
                starts[number] = call.tracer.add_to_gradient(addition)
        more = ", float score, float gradient, bool adds"
        call.tracer.end("score_gradient", FLOAT, more, found[0])
    shared, place = call.arguments()
    results = [each for each in args[3:7] if each is not None]
    count = call.tracer.gradient_count
    *gradients, flat = _call(control.flex_attention_backward, *shared, results, count, place)

    def gradient_of(tensor: Any, start: sympy.Expr | None) -> Any:
        if start is None:
            return None
        part = lowering.slice_(flat, 0, start, start + tensor.get_numel(), clamp=False)
        return lowering.to_dtype(lowering.view(part, tensor.get_size()), tensor.get_dtype())

    return *gradients, tuple(map(gradient_of, captured, starts))


def _like(model: torch.Tensor, features: int) -> Any:
    return control.new_attention_result.default.decompose(model, features)


def _fake_forward(inputs: Sequence[torch.Tensor], *args: Any) -> Any:
    query, wants_maxima = inputs[0], args[-1]
    sums = query.new_empty(query.shape[:-1], dtype=torch.float32)
    maxima = sums.new_empty((*query.shape[:2], query.size(2) if wants_maxima else 0))
    return _like(query, inputs[2].size(3)), sums, maxima


def _fake_backward(inputs: Sequence[torch.Tensor], *args: Any) -> Any:
    batch = inputs[0].size(0)
    gradients = [
        _like(each.expand(batch, -1, -1, -1), each.size(3)).sum_to_size(each.shape)
        for each in inputs
    ]
    return *gradients, inputs[0].new_empty(args[-2], dtype=torch.float32)


def install() -> None:
    torch.library.register_fake("_hekla::flex_attention", _fake_forward)
    torch.library.register_fake("_hekla::flex_attention_backward", _fake_backward)
    _patches.apply()
