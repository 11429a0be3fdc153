"""Runs the bodies of Inductor's nodes on symbolic values, which builds a kernel's graph."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import sympy
import torch
from torch._inductor import config
from torch._inductor.ops_handler import DefaultHandler
from torch._inductor.scheduler import SchedulerNode
from torch._inductor.virtualized import V

from torch_hekla.compiler.builder import BOOL, DOUBLE, DTYPES, FLOAT, INT, LONG, Builder, Value
from torch_hekla.compiler.indexing import Indexer, are_equal, dimensions_of, product
from torch_hekla.compiler.library import LIBRARY

# Inductor's operations that are one of ours under another name.
_RENAMED = {
    **{op: op for op in ("eq", "lt", "le", "gt", "ge", "add", "sub", "mul", "neg", "abs")},
    "maximum": "larger",
    "minimum": "smaller",
    "mul_rn": "rounded_mul",
    "bitwise_and": "bit_and",
    "bitwise_or": "bit_or",
    "bitwise_xor": "bit_xor",
    "and_": "bit_and",
    "or_": "bit_or",
    "xor": "bit_xor",
    "bitwise_not": "bit_not",
    "bitwise_left_shift": "shift_left",
    "bitwise_right_shift": "shift_right",
    "lshift": "shift_left",
    "rshift": "shift_right",
}
_ON_FLOATS = {"sqrt": "precise_sqrt", "rsqrt": "precise_rsqrt", "copysign": "copy_sign"}
_ON_FLOATS |= dict.fromkeys(("truediv", "div_rn", "int_truediv"), "float_quotient")
_ROUNDINGS = {"floor": "floor", "ceil": "ceil", "trunc": "trunc", "round": "roundEven"}
_LOGICAL = {"logical_and": "both", "logical_or": "either", "logical_xor": "differ"}
_LOGICAL |= {"logical_not": "not"}
# For integers, and for floats.
_DIVISIONS = {"floordiv": ("floored_quotient", "div_floor"), "truncdiv": ("truncated_quotient", "")}
_DIVISIONS |= {"mod": ("truncated_rest", "fmod"), "fmod": ("truncated_rest", "fmod")}
_DIVISIONS |= {"remainder": ("floored_rest", "remainder")}
_REDUCERS = {"sum": "SUM", "prod": "PRODUCT", "min": "MINIMUM", "max": "MAXIMUM", "any": "MAXIMUM"}
_REDUCERS |= {"xor_sum": "EXCLUSIVE_OR", "welford_reduce": "MOMENTS"}
_HELD_IN = {BOOL: torch.int32, INT: torch.int32, LONG: torch.int64}
_HELD_IN |= {FLOAT: torch.float32, DOUBLE: torch.float64}
_NARROW_INTEGERS = (torch.uint8, torch.int8, torch.int16)


@dataclass(eq=False)
class Operand:
    """A tensor that the kernel is given."""

    number: int
    name: str
    dtype: torch.dtype
    is_written: bool = False


@dataclass
class Store:
    operand: Operand
    index: Value
    # Whether it happens at every position, and not just once for each slice.
    is_everywhere: bool


class Tracer(DefaultHandler):
    """An operations handler for Inductor. The public methods have its names."""

    def __init__(
        self, slices: sympy.Expr, length: sympy.Expr, builder: Builder | None = None
    ) -> None:
        self._slices, self._length = slices, length
        self._operands: dict[str, Operand] = {}
        self._builder = builder or Builder("positions" if length == 1 else "passes")
        self.stores: list[Store] = []
        self.has_checks = False
        self._indexer = Indexer(self._builder, slices, length)
        self._stored: dict[str, Value] = {}
        self._validity: dict[sympy.Symbol, Value] = {}
        # The checks that Inductor has left out, which stores make all the same.
        self._waived: dict[sympy.Symbol, Callable[[], Value]] = {}
        self._mask = self._builder.true
        self._is_everywhere = True

    @property
    def builder(self) -> Builder:
        return self._builder

    @property
    def operands(self) -> list[Operand]:
        """By their numbers."""
        return list(self._operands.values())

    def trace(self, node: SchedulerNode) -> None:
        outer, inner = node.get_ranges()
        is_per_slice = not inner and are_equal(product(outer), self._slices)
        self._is_everywhere = not (is_per_slice and self._length != 1)
        self._mask = self._builder.true
        first_axis = "x" if inner or is_per_slice else "xr"
        symbols = [
            [self._indexer.name(dimension) for dimension in dimensions_of(axis, sizes)]
            for axis, sizes in ((first_axis, outer), ("r", inner))
        ]
        with V.set_ops_handler(self):
            node._body(*symbols)

    def _default(self, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        builder = self._builder
        if name.endswith("_to_int"):
            return builder.convert(
                self._default(name.removesuffix("_to_int"), args[:1], {}), args[1]
            )
        values = [self._value(arg) for arg in args]
        if name in _RENAMED:
            return self._builder.wrapped(builder.apply(_RENAMED[name], *values), values)
        if name in _LOGICAL:
            return builder.apply(_LOGICAL[name], *(builder.convert(v, torch.bool) for v in values))
        if name in _ON_FLOATS:
            return builder.apply(_ON_FLOATS[name], *builder.promote(*values, lowest=FLOAT))
        if name in _ROUNDINGS:
            return builder.apply(_ROUNDINGS[name], *values) if values[0].is_float else values[0]
        if name in _DIVISIONS:
            return self._divide(*_DIVISIONS[name], values)
        if name in LIBRARY:
            return builder.library(name, *values)
        raise NotImplementedError(f"Hekla cannot generate code for the operation '{name}'")

    def _value(self, given: Any) -> Value:
        if isinstance(given, Value):
            return given
        type = BOOL if isinstance(given, bool) else INT if isinstance(given, int) else FLOAT
        return self._builder.constant(given, type)

    def _divide(self, for_integers: str, for_floats: str, args: Sequence[Value]) -> Value:
        builder = self._builder
        if any(arg.is_float for arg in args):
            if for_floats:
                return builder.library(for_floats, *args)
            return builder.apply("trunc", builder.apply("float_quotient", *args))
        if not builder.is_nonzero_constant(args[1]):
            self._check("FAULT_DIVISION_BY_ZERO", builder.convert(args[1], torch.bool))
        return self._builder.wrapped(builder.apply(for_integers, *args), args)

    def _check(self, fault: str, holds: Value, *figures: Value) -> None:
        builder = self._builder
        failed = builder.apply("both", self._mask, builder.apply("not", holds))
        value, limit, *_ = *figures, *[builder.constant(0, LONG)] * 2
        builder.check(fault, failed, value, limit, is_everywhere=self._is_everywhere)
        self.has_checks = True

    def _operand(self, name: str) -> Operand:
        name = V.graph.scheduler.mutation_real_name.get(name, name)
        return self._operand_named(name, V.graph.get_dtype(name))

    def _operand_named(self, name: str, dtype: torch.dtype) -> Operand:
        operand = Operand(len(self._operands), name, dtype)
        return self._operands.setdefault(name, operand)

    def _access(self, index: sympy.Expr) -> tuple[Value, Value]:
        """An offset, and where it may be used."""
        symbols = sympy.sympify(index).free_symbols
        conditions = [valid for symbol, valid in self._validity.items() if symbol in symbols]
        mask = reduce(partial(self._builder.apply, "both"), conditions, self._mask)
        return self._indexer.offset(index), mask

    def constant(self, value: Any, dtype: torch.dtype) -> Value:
        constant = self._builder.constant(value, DTYPES[dtype])
        if dtype in _NARROW_INTEGERS or (dtype == torch.int32 and abs(value) >= 2**31):
            return self._builder.round(constant, dtype)
        return constant

    def index_expr(self, expr: sympy.Expr, dtype: torch.dtype) -> Value:
        value = self._indexer.number(expr, DTYPES[dtype])
        # Inductor asks for int32 wherever it is content with the kernel's own index type.
        if dtype == torch.int32 and value.type == LONG:
            return self._builder.labelled(value, dtype)
        if dtype.is_floating_point:
            return self._builder.cast(value, DTYPES[dtype])
        return self._builder.convert(value, dtype)

    def value_expr(self, expr: sympy.Expr, dtype: torch.dtype) -> Value:
        return self._builder.convert(self._indexer.number(expr, DTYPES[dtype]), dtype)

    def to_dtype(
        self,
        x: Value,
        dtype: torch.dtype,
        src_dtype: torch.dtype | None = None,
        use_compute_types: bool = True,
    ) -> Value:
        return self._builder.convert(self._value(x), dtype)

    def to_dtype_bitcast(self, x: Value, dtype: torch.dtype, src_dtype: torch.dtype) -> Value:
        return self._builder.reinterpret(x, src_dtype, dtype)

    def identity(self, x: Value) -> Value:
        return x

    def where(self, condition: Value, input: Value, other: Value) -> Value:
        args = [self._value(input), self._value(other)]
        return self._builder.wrapped(
            self._builder.apply("where", self._value(condition), *args), args
        )

    def masked(self, mask: Value, body: Callable[[], Value], other: Any) -> Value:
        mask, outer = self._builder.convert(self._value(mask), torch.bool), self._mask
        self._mask = self._builder.apply("both", outer, mask)
        result = body()
        self._mask = outer
        if not isinstance(other, Value):
            other = self._builder.constant(other, result.type)
        return self.where(mask, result, other)

    def ne(self, x0: Value, x1: Value) -> Value:
        return self._builder.apply("not", self.eq(x0, x1))

    def relu(self, x0: Value) -> Value:
        return self.maximum(x0, self._builder.constant(0, x0.type))

    def square(self, x0: Value) -> Value:
        return self.mul(x0, x0)

    def reciprocal(self, x0: Value) -> Value:
        return self.truediv(1.0, x0)

    def fma(self, x: Value, y: Value, z: Value) -> Value:
        args = self._builder.promote(*map(self._value, (x, y, z)))
        return (
            self._builder.apply("fma", *args) if args[0].is_float else self.add(self.mul(x, y), z)
        )

    def sign(self, x0: Value) -> Value:
        one, zero = self._builder.constant(1, x0.type), self._builder.constant(0, x0.type)
        if x0.type == BOOL:
            return x0
        negative = self._builder.apply("where", self.lt(x0, zero), self.neg(one), zero)
        return self._builder.wrapped(
            self._builder.apply("where", self.gt(x0, zero), one, negative), [x0]
        )

    def signbit(self, x0: Value) -> Value:
        return self._builder.call("has_sign", BOOL, x0) if x0.is_float else self.lt(x0, 0)

    def isnan(self, x0: Value) -> Value:
        return self._builder.call("is_nan", BOOL, x0) if x0.is_float else self._value(False)

    def isinf(self, x0: Value) -> Value:
        return self._builder.call("is_inf", BOOL, x0) if x0.is_float else self._value(False)

    def pow(self, x0: Value, x1: Value) -> Value:
        args = [self._value(x0), self._value(x1)]
        op = "precise_pow" if any(arg.is_float for arg in args) else "integer_power"
        return self._builder.wrapped(self._builder.apply(op, *args), args)

    def rand(self, seed: Value, offset: Value) -> Value:
        return self._builder.call("random_uniform", FLOAT, seed, self._builder.cast(offset, LONG))

    def randn(self, seed: Value, offset: Value) -> Value:
        return self._builder.call("random_normal", FLOAT, seed, self._builder.cast(offset, LONG))

    def randint64(self, seed: Value, offset: Value, low: Value, high: Value) -> Value:
        return self._builder.apply("random_integer", seed, offset, low, high)

    def load_seed(self, name: str, offset: Any) -> Value:
        return self.load(name, offset)

    def load(self, name: str, index: sympy.Expr) -> Value:
        operand = self._operand(name)
        if operand.name in self._stored:
            return self._stored[operand.name]
        if V.graph.get_buffer(name).get_device_or_error().type == "cpu":
            return self._builder.scalar(f"{operand.name}.item()", operand.dtype)
        return self._builder.load(operand.number, operand.dtype, *self._access(index))

    def store(self, name: str, index: sympy.Expr, value: Value, mode: Any = None) -> None:
        for symbol in [each for each in self._waived if sympy.sympify(index).has(each)]:
            self._validity[symbol] = self._waived.pop(symbol)()
        operand, (offset, mask) = self._operand(name), self._access(index)
        value = self._builder.convert(self._value(value), operand.dtype)
        if mode is None:
            self._stored[operand.name] = value
        if name in V.graph.removed_buffers:
            return
        operand.is_written = True
        self.stores.append(Store(operand, offset, self._is_everywhere))
        place = operand.number, operand.dtype, offset, mask
        self._builder.store(*place, value, is_everywhere=self._is_everywhere, adds=mode is not None)

    def store_reduction(self, name: str, index: sympy.Expr, value: Value) -> None:
        # The checks of single elements do not bear on the slice's result.
        self._is_everywhere, self._mask = False, self._builder.true
        self.store(name, index, value)

    def _is_within(self, index: Value, size: sympy.Expr, given: Value) -> Value:
        limit = self._indexer.number(size, LONG)
        is_valid = self._builder.apply("both", self.ge(index, 0), self.lt(index, limit))
        if config.assert_indirect_indexing:
            self._check("FAULT_INDEX", is_valid, given, limit)
        return is_valid

    def indirect_indexing(
        self, x: Value, size: sympy.Expr, check: bool = True, wrap_neg: bool = True
    ) -> sympy.Expr:
        index = given = self._builder.convert(self._value(x), torch.int64)
        if wrap_neg:
            wrapped = self._builder.apply("add", given, self._indexer.number(size, LONG))
            index = self._builder.apply("where", self.lt(given, 0), wrapped, given)
        symbol = self._indexer.name_loaded(index)
        if check:
            self._validity[symbol] = self._is_within(index, size, given)
        else:
            self._waived[symbol] = partial(self._is_within, index, size, given)
        return symbol

    def check_bounds(self, expr: sympy.Expr, size: sympy.Expr, lower: bool, upper: bool) -> None:
        if lower or upper:
            index = self._indexer.number(expr, LONG)
            self._mask = self._builder.apply(
                "both", self._mask, self._is_within(index, size, index)
            )

    def device_assert_async(self, cond: Value, msg: str) -> Value:
        """Inductor stores what this gives."""
        holds = self._builder.convert(self._value(cond), torch.bool)
        number = self._builder.scalar(f"hekla.assertion_number({msg!r})", torch.int64)
        self._check("FAULT_ASSERTION", holds, number)
        return holds

    def reduction(
        self, dtype: torch.dtype, src_dtype: torch.dtype, reduction_type: str, value: Any
    ) -> Value | tuple[Value, ...]:
        builder = self._builder
        if reduction_type == "any":
            value = builder.convert(value, torch.bool)
        elif reduction_type in ("sum", "prod"):
            value = builder.cast(value, DTYPES[dtype])
        given = value.type
        value = builder.cast(value, INT if given == BOOL else given)
        if not reduction_type.startswith("arg"):
            kind = _REDUCERS[reduction_type]
            fields = builder.reduce(kind, _HELD_IN[given], value)
            if given == BOOL:
                return self.gt(fields[0], 0)
            if kind != "MOMENTS":
                return builder.convert(fields[0], dtype) if given == INT else fields[0]
            mean, squares, count, _ = fields
            if not V.graph.sizevars.statically_known_gt(self._length, 0):
                mean = builder.apply(
                    "where", self.gt(count, 0), mean, builder.constant(math.nan, given)
                )
            return mean, squares, count

        is_maximum = reduction_type.startswith("argmax")
        is_highest = builder.constant(is_maximum, BOOL)
        key = builder.call("key_of", LONG, value, is_highest)
        key, position = builder.reduce("BEST", torch.int64, key, self._indexer.axis("r"))
        if value.is_float:
            best = builder.call(f"{given}_of_key", given, key, is_highest)
        else:
            best = key if is_maximum else builder.apply("bit_not", key)
        if reduction_type.endswith("_with_value"):
            return best, position
        return best if reduction_type.endswith("_value") else position
