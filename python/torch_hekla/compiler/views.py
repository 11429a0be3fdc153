"""Finds the tensors that Inductor would copy for an eager kernel, though strides describe them."""

from collections.abc import Sequence
from typing import Any
from unittest import mock

import sympy
from torch._inductor import ir
from torch._inductor.ops_handler import DefaultHandler
from torch._inductor.utils import sympy_dot, sympy_index_symbol, sympy_subs
from torch._inductor.virtualized import V
from torch.utils._sympy.functions import FloorDiv


class _ComputedError(Exception):
    pass


class _OneLoad(DefaultHandler):
    name: str
    index: sympy.Expr

    def load(self, name: str, index: sympy.Expr) -> None:
        self.name, self.index = name, index

    def _default(self, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        raise _ComputedError


def _strides_and_offset(index: sympy.Expr, coordinates: Sequence[sympy.Symbol]) -> Any:
    """None unless the index is a sum of terms that are never negative and never fall."""
    sizevars = V.graph.sizevars
    offset = sizevars.offset_var(index, coordinates)
    strides = sizevars.stride_vars(index, coordinates)
    is_affine = sympy.expand(index - offset - sympy_dot(strides, coordinates)) == 0
    is_rising = all(sizevars.statically_known_geq(each, 0) for each in (*strides, offset))
    return (strides, offset) if is_affine and is_rising else None


def _is_always_zero(part: sympy.Expr, ranges: dict[sympy.Symbol, sympy.Expr]) -> bool:
    if not isinstance(part, FloorDiv) or not _strides_and_offset(part.args[0], list(ranges)):
        return False
    highest = sympy_subs(part.args[0], {symbol: size - 1 for symbol, size in ranges.items()})
    return bool(V.graph.sizevars.statically_known_lt(highest, part.args[1]))


def as_view(tensor: Any) -> Any:
    """The tensor as a view of a buffer that exists, or None."""
    sizes, sizevars, found = tensor.get_size(), V.graph.sizevars, _OneLoad()
    coordinates = [sympy_index_symbol(f"i{dim}") for dim in range(len(sizes))]
    try:
        with V.set_ops_handler(found), mock.patch.object(ir.FlexibleLayout, "allow_indexing", True):
            tensor.make_loader()(coordinates)
    except _ComputedError:
        return None
    buffer = V.graph.name_to_buffer.get(getattr(found, "name", ""))
    if buffer is None or type(buffer.get_output_spec()) is not ir.FixedLayout:
        return None
    ranges = dict(zip(coordinates, sizes))
    index = sizevars.simplify_with_ranges(found.index, ranges)
    index = index.replace(lambda part: _is_always_zero(part, ranges), lambda _: sympy.S.Zero)
    geometry = _strides_and_offset(index, coordinates)
    if geometry is None or buffer.get_dtype() != tensor.get_dtype():
        return None
    layout = ir.FixedLayout(tensor.get_device(), tensor.get_dtype(), sizes, *geometry)
    return ir.TensorBox(ir.ReinterpretView(data=ir.StorageBox(buffer), layout=layout))
