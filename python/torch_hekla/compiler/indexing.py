"""Turns Inductor's index expressions into values on the kernel's axes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

import sympy
from torch._inductor.virtualized import V
from torch.utils._sympy.functions import FloorDiv

from torch_hekla.compiler.builder import BOOL, DOUBLE, FLOAT, INDEX, LONG, Builder, Value

ONE = sympy.S.One

# By the names of sympy's and PyTorch's classes.
_FOLDED = {"Min": "smaller", "Max": "larger", "FloorDiv": "floored_quotient"}
_FOLDED |= {"CleanDiv": "floored_quotient", "Mod": "floored_rest", "PythonMod": "floored_rest"}
_RELATIONS = {"Equality": "eq", "StrictLessThan": "lt", "LessThan": "le"}
_RELATIONS |= {"StrictGreaterThan": "gt", "GreaterThan": "ge"}
_ROUNDINGS = {"floor": "floor", "FloorToInt": "floor", "ceiling": "ceil", "CeilToInt": "ceil"}
_ROUNDINGS |= {"TruncToInt": "trunc", "RoundToInt": "roundEven"}
_OPERATIONS = {"Abs": "abs", "And": "both", "Or": "either", "Not": "not"}


def are_equal(left: sympy.Expr, right: sympy.Expr) -> bool:
    if left == right or (left.is_number and right.is_number):
        return bool(left == right)
    return bool(V.graph.sizevars.statically_known_equals(left, right))


def product(sizes: Iterable[sympy.Expr]) -> sympy.Expr:
    return V.graph.sizevars.simplify(math.prod(sizes, start=ONE))


@dataclass(frozen=True)
class Dimension:
    """The coordinate `(axis / step) % size`. The axis "xr" counts through r, and then through x."""

    axis: str
    step: sympy.Expr
    size: sympy.Expr


def dimensions_of(axis: str, sizes: Sequence[sympy.Expr]) -> list[Dimension]:
    return [Dimension(axis, product(sizes[dim + 1 :]), size) for dim, size in enumerate(sizes)]


def divides_into_slices(sizes: Sequence[sympy.Expr], length: sympy.Expr) -> bool:
    """Whether each of the dimensions lies along x or r, or is split evenly between them."""
    is_multiple = V.graph.sizevars.statically_known_multiple_of
    step = ONE
    for size in reversed(sizes):
        if is_multiple(step * size, length) and is_multiple(length, step):
            return True
        step *= size
    return False


class Indexer:
    def __init__(self, builder: Builder, slices: sympy.Expr, length: sympy.Expr) -> None:
        self._builder = builder
        self._extents = {"x": slices, "r": length}
        self._dimensions: dict[sympy.Symbol, Dimension] = {}
        self._loaded: dict[sympy.Symbol, Value] = {}

    def name(self, dimension: Dimension) -> sympy.Symbol:
        symbol = sympy.Symbol(f"along{len(self._dimensions)}", integer=True, nonnegative=True)
        self._dimensions[symbol] = dimension
        return symbol

    def name_loaded(self, index: Value) -> sympy.Symbol:
        """An index that is within its dimension wherever it is used."""
        symbol = sympy.Symbol(f"tmp{len(self._loaded)}", integer=True, nonnegative=True)
        self._loaded[symbol] = self._builder.loaded_index(index)
        return symbol

    def axis(self, name: str) -> Value:
        extent = self._extents[name]
        if extent == 1:
            return self._builder.constant(0, INDEX)
        return self._builder.axis(name, int(extent) if extent.is_number else math.inf)

    def offset(self, expression: sympy.Expr) -> Value:
        return self._builder.cast(self._value(sympy.sympify(expression), INDEX), INDEX)

    def number(self, expression: sympy.Expr, type: str) -> Value:
        """The expression as data, which need not fit an Index."""
        expression = sympy.sympify(expression)
        if not expression.is_integer and self._is_known_on_host(expression):
            return self._host_value(expression, type if type in (FLOAT, BOOL) else DOUBLE)
        value = self._value(expression, INDEX)
        return value if self._builder.is_narrow(value) else self._value(expression, LONG)

    def _is_known_on_host(self, expression: sympy.Basic) -> bool:
        return not any(s in self._dimensions or s in self._loaded for s in expression.free_symbols)

    def _host_value(self, expression: sympy.Expr, type: str) -> Value:
        if expression.is_number:
            return self._builder.constant(expression.expand(identity=True), type)
        if expression in (sympy.true, sympy.false):
            return self._builder.constant(expression, type)
        return self._builder.size(expression, type)

    def _value(self, expression: sympy.Expr, type: str) -> Value:
        """`type` is that of integers."""
        builder, kind = self._builder, expression.__class__.__name__
        if self._is_known_on_host(expression):
            if not isinstance(expression, sympy.Expr):
                return self._host_value(expression, BOOL)
            return self._host_value(expression, type if expression.is_integer else DOUBLE)
        if expression in self._loaded:
            return builder.cast(self._loaded[expression], type)
        if expression.is_Symbol or expression.is_Add:
            return self._sum(sympy.Add.make_args(expression), type)
        if expression.is_Mul:
            varying = [arg for arg in expression.args if not self._is_known_on_host(arg)]
            known = sympy.Mul(*(arg for arg in expression.args if arg not in varying))
            return self._fold("mul", [self._value(arg, type) for arg in (*varying, known)])
        if kind in ("Pow", "PowByNatural") and expression.args[1].is_Integer:
            base, exponent = self._value(expression.args[0], type), int(expression.args[1])
            if exponent > 0:
                return self._fold("mul", [base] * exponent)
        return self._call(kind, [self._value(arg, type) for arg in expression.args], type)

    def _call(self, kind: str, args: list[Value], type: str) -> Value:
        builder = self._builder
        if kind in ("Identity", "ToFloat"):
            return args[0] if kind == "Identity" else builder.cast(args[0], DOUBLE)
        if kind == "ModularIndexing":
            return self._fold("floored_rest", [self._fold("floored_quotient", args[:2]), args[2]])
        if kind in _FOLDED:
            return self._fold(_FOLDED[kind], args)
        if kind in _RELATIONS or kind == "Unequality":
            holds = builder.apply(_RELATIONS.get(kind, "eq"), *args)
            return holds if kind in _RELATIONS else builder.apply("not", holds)
        if kind == "Where":
            return builder.apply("where", *args)
        if kind in _OPERATIONS:
            first = builder.apply(_OPERATIONS[kind], *args[:2])
            return reduce(lambda a, b: builder.apply(_OPERATIONS[kind], a, b), args[2:], first)
        reals = [builder.cast(arg, DOUBLE) for arg in args]
        if kind in _ROUNDINGS:
            return builder.cast(builder.apply(_ROUNDINGS[kind], *reals), type)
        if kind in ("FloatTrueDiv", "IntTrueDiv"):
            return builder.apply("float_quotient", *reals)
        if kind in ("Pow", "FloatPow"):
            return builder.apply("precise_pow", *reals)
        raise NotImplementedError(f"Hekla cannot generate an index that uses {kind}")

    def _fold(self, op: str, args: list[Value]) -> Value:
        is_real = any(arg.type == DOUBLE for arg in args)
        combine = self._builder.apply if is_real else self._builder.positional
        return reduce(lambda left, right: combine(op, left, right), args)

    def _sum(self, terms: Sequence[sympy.Expr], type: str) -> Value:
        """Joins neighbouring dimensions where their strides allow, which saves divisions."""
        strides: dict[sympy.Symbol, sympy.Expr] = {}
        known, others = [], []
        for term in terms:
            symbol = next((s for s in sympy.Mul.make_args(term) if s in self._dimensions), None)
            if self._is_known_on_host(term):
                known.append(term)
            elif symbol and self._is_known_on_host(term / symbol):
                strides[symbol] = strides.get(symbol, 0) + term / symbol
            else:
                others.append(term)
        runs: list[tuple[Dimension, sympy.Expr]] = []
        for symbol in reversed([each for each in self._dimensions if each in strides]):
            outer = self._dimensions[symbol]
            inner, stride = runs[-1] if runs else (outer, None)
            if (
                stride is not None
                and inner.axis == outer.axis
                and are_equal(inner.step * inner.size, outer.step)
                and are_equal(stride * inner.size, strides[symbol])
            ):
                runs[-1] = Dimension(inner.axis, inner.step, inner.size * outer.size), stride
            else:
                runs.append((outer, strides[symbol]))
        parts = [
            self._fold("mul", [self._builder.cast(self._coordinate(dimension), type), factor])
            for whole, stride in runs
            for dimension, scale in self._on_axes(whole)
            for factor in [self._value(stride * scale, type)]
        ]
        parts += [self._value(term, type) for term in (*others, sympy.Add(*known))]
        return self._fold("add", parts)

    def _on_axes(self, whole: Dimension) -> list[tuple[Dimension, sympy.Expr]]:
        """The coordinate as a sum of coordinates along x or r, with their scales."""
        if whole.axis != "xr":
            return [(whole, ONE)]
        length, end = self._extents["r"], whole.step * whole.size
        is_multiple = V.graph.sizevars.statically_known_multiple_of
        if is_multiple(length, end):
            return [(Dimension("r", whole.step, whole.size), ONE)]
        if is_multiple(whole.step, length):
            return [(Dimension("x", FloorDiv(whole.step, length), whole.size), ONE)]
        within = FloorDiv(length, whole.step)
        across = Dimension("x", ONE, FloorDiv(end, length))
        return [(Dimension("r", whole.step, within), ONE), (across, within)]

    def _coordinate(self, dimension: Dimension) -> Value:
        builder, value = self._builder, self.axis(dimension.axis)
        if dimension.size == 1:
            return builder.constant(0, INDEX)
        value = builder.positional("natural_quotient", value, self.offset(dimension.step))
        if are_equal(dimension.step * dimension.size, self._extents[dimension.axis]):
            return value
        return builder.positional("natural_rest", value, self.offset(dimension.size))
