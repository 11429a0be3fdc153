"""Lowers convolutions to the eager kernels, with their images in the layout that suits those."""

import contextlib
import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch._inductor import config, ir
from torch._inductor.virtualized import V
from torch._prims_common import make_channels_last_strides_for, suggest_memory_format
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.fx import Graph, Node

from torch_hekla._library import control

aten = torch.ops.aten

# As in convolve_into() of aten/ops/conv/convolution.cpp.
FORWARD, TRANSPOSED, WEIGHT = range(3)
# Of the convolutions' results. Beyond it, transposing them back costs what the layout gains.
MOST_COPIED_SHARE = 0.25
VECTOR_BYTES: int = control.vector_bytes()
_DTYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)


def allows_reduced_precision() -> bool:
    return bool(torch._C._get_fp32_precision_getter("cuda", "conv") == "tf32")


class Pass(ir.ExternKernelOut):
    """`constant_args` holds the `numbers` of convolve_into()."""

    def codegen_args(self) -> list[str]:
        tensors = [*(each.codegen_reference() for each in self.inputs), "None"]  # type: ignore[union-attr]
        return [*tensors[:3], str(list(self.constant_args))]


def _is_convolution(node: Node) -> bool:
    """Calls that the eager operator would refuse are left to it."""
    if node.target is aten.convolution.default:
        tensors, geometry = node.args[:3], node.args[3:9]
    elif node.target is aten.convolution_backward.default and not node.args[10][2]:  # type: ignore[index]
        tensors, geometry = node.args[:3], node.args[4:10]
    else:
        return False
    values = [each.meta["val"] for each in tensors if isinstance(each, Node)]
    strides, paddings, dilations, _, extras, groups = geometry
    numbers: list[Any] = [*strides, *paddings, *dilations, *extras, groups]  # type: ignore[misc]
    return bool(
        values[0].device.type == "hekla"
        and values[0].dtype in _DTYPES
        and len({(each.device, each.dtype) for each in values}) == 1
        and all(isinstance(number, int) for number in numbers)
        and max(extras) < max(min(strides), min(dilations))  # type: ignore[arg-type,type-var,operator]
    )


def _suits_channels_last(value: Any, is_training: bool) -> bool:
    """Matrix units take an image's channels in whole vectors."""
    if not isinstance(value, torch.Tensor) or value.dim() not in (4, 5):
        return False
    # AOTAutograd would specialise the backward pass on a saved tensor's symbolic strides.
    fixed = value.shape[1:] if is_training else value.shape[1:2]
    return all(isinstance(size, int) for size in fixed) and (
        value.size(1) * max(value.itemsize, 2) % VECTOR_BYTES == 0
    )


def _is_view(node: Node) -> bool:
    return node.target is aten.reshape.default or getattr(node.target, "is_view", False)


def _hinted_sizes(node: Node) -> list[int]:
    return [
        size if isinstance(size, int) else size.node.hint or 2 for size in node.meta["val"].shape
    ]


def _stays_a_view(reshape: Node) -> bool:
    """Whether it would need no copy of an image that has its channels last."""
    sizes = _hinted_sizes(reshape.all_input_nodes[0])
    with unset_fake_temporarily(), contextlib.suppress(RuntimeError, ValueError):
        image = torch.empty_strided(sizes, make_channels_last_strides_for(sizes), device="meta")
        return image.view(_hinted_sizes(reshape)) is not None
    return False


def _is_worthwhile(graph: Graph, convolutions: Sequence[Node], images: set[Node]) -> bool:
    if any(node.target is aten.convolution_backward.default for node in convolutions):
        # The forward pass has chosen.
        saved = [node.meta.get("val") for node in graph.find_nodes(op="placeholder")]
        return any(
            _suits_channels_last(each, True)
            and suggest_memory_format(each) != torch.contiguous_format
            for each in saved
        )
    reshapes = graph.find_nodes(op="call_function", target=aten.reshape.default)
    copied = [node for node in reshapes if node.args[0] in images and not _stays_a_view(node)]
    elements = [sum(math.prod(_hinted_sizes(n)) for n in each) for each in (copied, convolutions)]
    return elements[0] <= MOST_COPIED_SHARE * elements[1]


def _find_images(graph: Graph, convolutions: Sequence[Node]) -> set[Node]:
    """The computed tensors that should have their channels last."""
    dtypes = {node.args[0].meta["val"].dtype for node in convolutions}  # type: ignore[union-attr]
    on_units = {torch.float16, torch.bfloat16, *[torch.float32] * allows_reduced_precision()}
    if not (config.layout_optimization and dtypes & on_units):
        return set()
    (output,) = graph.find_nodes(op="output")
    is_training = len(output.meta.get("user_visible_output_idxs", ())) < len(output.args[0])
    images: set[Node] = set()
    for node in graph.nodes:
        inputs = node.all_input_nodes
        if node.target is operator.getitem and inputs[0] in convolutions:
            is_image = node.args[1] == 0
        else:
            is_kept = node.target is not aten.permute.default and any(n in images for n in inputs)
            is_image = node in convolutions or is_kept
        value = node.meta.get("val")
        if is_image and (
            isinstance(value, tuple | list) or _suits_channels_last(value, is_training)
        ):
            images.add(node)
    if not _is_worthwhile(graph, convolutions, images):
        return set()
    # What only a convolution reads, a weight that autocast has cast included.
    for node in convolutions:
        for operand in node.all_input_nodes[:3]:
            is_computed = operand.op == "call_function" and not _is_view(operand)
            if is_computed and _suits_channels_last(operand.meta["val"], is_training):
                images.add(operand)
    return {node for node in images if isinstance(node.meta["val"], torch.Tensor)}


def _as_lowering(function: Callable[..., Any], name: str, like: Any, **facts: Any) -> Any:
    """A target of a node that Inductor calls with the lowered arguments, and `like` with fakes."""
    bound = partial(function, **facts)

    def lower(*args: Any) -> Any:
        return bound(*args)

    lower.__name__ = lower.__qualname__ = name
    vars(lower).update(_inductor_lowering_function=True, _inductor_lowering_output_metadata_fn=like)
    return lower


def take_over(graph: Graph) -> None:
    """The nodes' fake values keep their strides, as the analysis of aliases depends on them."""
    convolutions = [node for node in graph.nodes if _is_convolution(node)]
    images = _find_images(graph, convolutions)
    for node in convolutions:
        function = _forward if node.target is aten.convolution.default else _backward
        node.target = _as_lowering(function, function.__name__, node.target, images=images)
    for node in graph.find_nodes(op="call_function", target=aten.reshape.default):
        image = node.args[0]
        if image in images:
            with graph.inserting_before(node):
                settle = _as_lowering(_settle, "settle", lambda fake: fake)
                settled = graph.call_function(settle, (image,))
            settled.meta["val"] = image.meta["val"]
            node.replace_input_with(image, settled)


def _sizes(value: torch.Tensor) -> list[Any]:
    return ir.convert_shape_to_inductor(value.shape)


def _channels_last(rank: int) -> Sequence[int]:
    return ir.NHWC_STRIDE_ORDER if rank == 4 else ir.NHWDC_STRIDE_ORDER


def _settle(image: Any) -> Any:
    """Inductor would make an undecided layout contiguous for a reshape."""
    if ir.is_storage_and_layout(image):
        storage, layout = ir.as_storage_and_layout(image, freeze=False)
        if isinstance(layout, ir.FlexibleLayout):
            storage.freeze_layout_with_stride_order(_channels_last(len(layout.size)))
    return image


def _operands(lowered: Sequence[Any], images: set[Node]) -> list[Any]:
    """Only what is still to be computed is laid out anew: the kernels take any strides."""
    operands = []
    for node, tensor in zip(V.graph.current_node.args, lowered):
        if tensor is not None and node in images and isinstance(tensor.data, ir.StorageBox):
            tensor.realize()
            _settle(tensor)
        operands.append(tensor and ir.ExternKernel.realize_input(tensor))
    return operands


def _keep_saved_images(images: set[Node]) -> None:
    """Inductor would give those that are saved for the backward pass their eager strides."""
    (output,) = V.graph.graph.find_nodes(op="output")
    for node in output.all_input_nodes:
        if node in images and not _is_view(node):
            strides = make_channels_last_strides_for(node.meta["val"].shape)
            V.graph.user_visible_output_strides.setdefault(node, strides)


def _run(
    kind: int, operands: Sequence[Any], geometry: Sequence[Any], result: Node, images: Any
) -> Any:
    value = result.meta["val"]
    strides, paddings, dilations, groups = geometry
    axes = value.dim() - 2
    numbers = [
        each[axis % len(each)] for each in (strides, paddings, dilations) for axis in range(axes)
    ]
    is_free = result in images and result not in V.graph.user_visible_output_strides
    wanted = V.graph.user_visible_output_strides.get(result, value.stride())
    layout_strides = make_channels_last_strides_for(value.shape) if is_free else wanted
    layout = ir.FixedLayout(
        value.device, value.dtype, _sizes(value), ir.convert_shape_to_inductor(layout_strides)
    )
    tensors = [operand for operand in operands if operand is not None]
    kernel = Pass(layout, tensors, [kind, groups, *numbers], python_kernel_name="hekla.convolve")
    return ir.TensorBox.create(kernel)


def _forward(*args: Any, images: set[Node]) -> Any:
    strides, paddings, dilations, is_transposed, _, groups = args[3:]
    _keep_saved_images(images)
    kind, geometry = (
        TRANSPOSED if is_transposed else FORWARD,
        (strides, paddings, dilations, groups),
    )
    return _run(kind, _operands(args[:3], images), geometry, V.graph.current_node, images)


def _backward(*args: Any, images: set[Node]) -> list[Any]:
    strides, paddings, dilations, is_transposed, _, groups, _ = args[4:]
    geometry = strides, paddings, dilations, groups
    gradient, input, weight = _operands(args[:3], images)
    wanted = {user.args[1]: user for user in V.graph.current_node.users}
    results: list[Any] = [None] * 3
    if 1 in wanted:
        pair = (input, gradient) if is_transposed else (gradient, input)
        results[1] = _run(WEIGHT, pair, geometry, wanted[1], images)
    if 0 in wanted:
        kind = FORWARD if is_transposed else TRANSPOSED
        results[0] = _run(kind, (gradient, weight), geometry, wanted[0], images)
    return results
