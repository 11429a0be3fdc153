"""Says when Inductor may turn arithmetic on `arange` and constants into an index expression.

An expression's integers neither wrap nor round, and its divisions assume that none is negative.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import sympy
import torch
from torch._inductor.index_propagation import SymPyOps, TypedExpr
from torch.utils._sympy.numbers import int_oo
from torch.utils._sympy.value_ranges import ValueRanges, bound_sympy

# What a dynamic size is taken to stay below. More would keep sums of positions out of int32.
LARGEST_SIZE = 2**30

_SOURCES = ("constant", "index_expr", "value_expr", "identity")
_DIVISIONS = ("floordiv", "mod", "remainder")

Ranges = Mapping[sympy.Symbol, ValueRanges[Any]]


def _bounds(value: TypedExpr, known: Ranges) -> ValueRanges[Any]:
    expression = sympy.sympify(int(value.expr) if isinstance(value.expr, bool) else value.expr)
    ranges = {}
    for symbol in expression.free_symbols:
        given = known.get(symbol, ValueRanges.unknown_int())
        lower = min(-LARGEST_SIZE, given.upper) if given.lower <= -int_oo else given.lower
        upper = max(LARGEST_SIZE, given.lower) if given.upper >= int_oo else given.upper
        ranges[symbol] = ValueRanges(lower, upper)
    return bound_sympy(expression, ranges)


def _fits(value: TypedExpr, known: Ranges) -> bool:
    if value.dtype.is_floating_point:
        return False
    if value.is_constant():
        return True
    if value.dtype == torch.bool or not sympy.sympify(value.expr).is_integer:
        return False
    bounds, limits = _bounds(value, known), torch.iinfo(value.dtype)
    return bool(limits.min <= bounds.lower and bounds.upper <= limits.max)


def is_exact(name: str, args: Sequence[Any], kwargs: Mapping[str, Any], known: Ranges) -> bool:
    """Whether the operation `name` gives as an expression what it gives on tensors."""
    if name in _SOURCES:
        return True
    operands = [each for each in (*args, *kwargs.values()) if isinstance(each, TypedExpr)]
    if not all(_fits(each, known) for each in operands):
        return False
    if name in _DIVISIONS:
        dividend, divisor = (_bounds(each, known) for each in operands)
        if dividend.lower < 0 or divisor.lower <= 0:
            return False
    result = getattr(SymPyOps, name)(*args, **kwargs)
    return result is not NotImplemented and _fits(result, known)
