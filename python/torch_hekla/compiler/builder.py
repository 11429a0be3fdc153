"""Builds a kernel's graph in the C++ generator, which src/kernels/codegen/graph.h describes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import sympy
import torch

from torch_hekla.compiler.library import LIBRARY

# Index is the type of positions and offsets, whose width each launch chooses.
BOOL, INT, INDEX, LONG, FLOAT, DOUBLE = "bool", "int", "Index", "int64_t", "float", "double"

# The dtypes that kernels have, and the type that holds each.
DTYPES = {torch.bool: BOOL, torch.int64: LONG, torch.float64: DOUBLE}
DTYPES |= dict.fromkeys((torch.uint8, torch.int8, torch.int16, torch.int32), INT)
DTYPES |= dict.fromkeys((torch.float16, torch.bfloat16, torch.float32), FLOAT)


@dataclass(frozen=True, eq=False)
class Value:
    number: int
    type: str

    @property
    def is_float(self) -> bool:
        return self.type in (FLOAT, DOUBLE)


class Parameter(NamedTuple):
    source: sympy.Expr | str  # The text is Python.
    type: str


class Kernel(NamedTuple):
    text: str
    facts: list[int]
    operands: list[int]
    parameters: list[Parameter]


def _numbers(values: Sequence[Value]) -> list[int]:
    return [value.number for value in values]


class Builder:
    """Methods without a description are those of src/kernels/codegen/builder.h."""

    def __init__(self, setting: Literal["positions", "passes", "functions"]) -> None:
        self._graph = torch.classes._hekla.KernelBuilder(setting)
        self._parameters: dict[Parameter, int] = {}
        self.true = self.constant(True, BOOL)

    def _value(self, number: int) -> Value:
        return Value(number, self._graph.type(number))

    def _number_of(self, parameter: Parameter) -> int:
        return self._parameters.setdefault(parameter, len(self._parameters))

    def is_narrow(self, value: Value) -> bool:
        return bool(self._graph.is_narrow(value.number))

    def is_nonzero_constant(self, value: Value) -> bool:
        return bool(self._graph.is_nonzero_constant(value.number))

    def constant(self, number: Any, type: str) -> Value:
        if type in (FLOAT, DOUBLE):
            return self._value(self._graph.constant(float(number), type))
        whole = int(bool(number)) if type == BOOL else (int(number) + 2**63) % 2**64 - 2**63
        return self._value(self._graph.constant(whole, type))

    def size(self, expression: sympy.Expr, type: str) -> Value:
        """A parameter that depends on dynamic sizes."""
        is_integer = type in (INT, INDEX, LONG)
        factor = expression.as_coeff_Mul()[0] if is_integer else sympy.S.One
        multiple = int(sympy.gcd(factor, 1024)) if factor.is_Integer else 1
        is_natural = is_integer and bool(expression.is_nonnegative)
        number = self._number_of(Parameter(expression, type))
        return self._value(self._graph.size(number, type, is_natural, multiple))

    def scalar(self, source: str, dtype: torch.dtype) -> Value:
        """A parameter that this Python code gives."""
        number = self._number_of(Parameter(source, DTYPES[dtype]))
        return self._value(self._graph.scalar(number, dtype))

    def axis(self, name: str, highest: float) -> Value:
        return self._value(self._graph.axis(name, float(highest)))

    def argument(self, name: str, dtype: torch.dtype) -> Value:
        return self._value(self._graph.argument(name, dtype))

    def end_function(self, heading: str, result: Value) -> None:
        self._graph.end_function(heading, result.number)

    def loaded_index(self, value: Value) -> Value:
        """An Index that is within its dimension wherever it is used."""
        return self._value(self._graph.loaded_index(value.number))

    def cast(self, value: Value, type: str) -> Value:
        return self._value(self._graph.cast(value.number, type))

    def convert(self, value: Value, dtype: torch.dtype) -> Value:
        return self._value(self._graph.convert(value.number, dtype))

    def round(self, value: Value, dtype: torch.dtype) -> Value:
        return self._value(self._graph.round(value.number, dtype))

    def labelled(self, value: Value, dtype: torch.dtype) -> Value:
        return self._value(self._graph.labelled(value.number, dtype))

    def reinterpret(self, value: Value, source: torch.dtype, target: torch.dtype) -> Value:
        return self._value(self._graph.reinterpret(value.number, source, target))

    def wrapped(self, result: Value, args: Sequence[Value]) -> Value:
        return self._value(self._graph.wrapped(result.number, _numbers(args)))

    def promote(self, *args: Value, lowest: str = BOOL) -> list[Value]:
        return list(map(self._value, self._graph.promote(_numbers(args), lowest)))

    def apply(self, op: str, *args: Value) -> Value:
        """`op` is named in graph.cpp, or is a function of GLSL or of operations.glsl."""
        return self._value(self._graph.apply(op, _numbers(args)))

    def positional(self, op: str, left: Value, right: Value) -> Value:
        return self._value(self._graph.positional(op, left.number, right.number))

    def call(self, op: str, type: str, *args: Value) -> Value:
        """As `apply`, without promotion."""
        return self._value(self._graph.call(op, type, _numbers(args)))

    def library(self, name: str, *args: Value) -> Value:
        return self._value(self._graph.library(*LIBRARY[name], _numbers(args)))

    def load(self, operand: int, dtype: torch.dtype, index: Value, mask: Value) -> Value:
        return self._value(self._graph.load(operand, dtype, index.number, mask.number))

    def reduce(self, kind: str, dtype: torch.dtype, *args: Value) -> list[Value]:
        return list(map(self._value, self._graph.reduce(kind, dtype, _numbers(args))))

    def store(
        self, operand: int, dtype: torch.dtype, *args: Value, is_everywhere: bool, adds: bool
    ) -> None:
        """`args` are an index, a mask and a value."""
        self._graph.store(operand, dtype, _numbers(args), is_everywhere, adds)

    def check(self, fault: str, *args: Value, is_everywhere: bool) -> None:
        """`args` say where it fails, and give the value and the limit to report."""
        self._graph.check(fault, _numbers(args), is_everywhere)

    def loaded_only_at(self, index: Value) -> list[int]:
        return list(self._graph.loaded_only_at(index.number))

    def store_over(self, output: int, input: int) -> None:
        """Makes the kernel work in place."""
        self._graph.store_over(output, input)

    def emit(self) -> Kernel:
        text, facts, operands, numbers = self._graph.emit()
        parameters = list(self._parameters)
        return Kernel(text, facts, operands, [parameters[number] for number in numbers])
