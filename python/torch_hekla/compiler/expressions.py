"""Writes a Program's values as GLSL, each in the outermost scope that can know it."""

import math
import re
import struct
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import torch

from torch_hekla.compiler.operations import LIBRARY, TEMPLATES, is_float
from torch_hekla.compiler.program import BOOL, DOUBLE, DTYPES, FLOAT, LONG, Operand, Program, Value
from torch_hekla.compiler.vectorisation import Vectorisation


def glsl_name(dtype: torch.dtype) -> str:
    return DTYPES[dtype][0]


def literal(number: float, type: str) -> str:
    if type == BOOL:
        return "true" if number else "false"
    if type == DOUBLE:
        (bits,) = struct.unpack("<Q", struct.pack("<d", number))
        is_plain = 1e-300 < abs(number) < 1e300 or bits == 0
        return f"{number!r}lf" if is_plain else f"uint64BitsToDouble({bits:#x}ul)"
    if type == FLOAT:
        if 1e-37 < abs(number) < 1e38 or repr(number) == "0.0":
            return repr(number)
        fits = abs(number) < 2.0**128 - 2.0**103 or math.isnan(number)
        (bits,) = struct.unpack("<I", struct.pack("<f", number if fits else number * math.inf))
        return f"uintBitsToFloat({bits:#x}u)"
    if abs(number) >= 2**31:
        return f"{type}(int64_t({int(number) % 2**64:#x}ul))"
    return f"{number}l" if type == LONG else f"{number}" if type == "int" else f"{type}({number})"


def _enclosed(text: str) -> str:
    outside = text
    while "(" in outside:
        outside = re.sub(r"\([^()]*\)", "", outside)
    return f"({text})" if " " in outside or text.startswith("-") else text


@dataclass
class Scope:
    """A block of GLSL: within a slot unless `is_outermost`, and perhaps within a component."""

    parent: "Scope | None" = None
    is_component: bool = False
    lines: list[str] = field(default_factory=list)
    names: dict[Value, str] = field(default_factory=dict)

    def find(self, value: Value) -> str | None:
        return self.names.get(value) or (self.parent.find(value) if self.parent else None)

    def add_block(self, opening: str, lines: list[str]) -> None:
        if lines:
            self.lines += [f"{opening} {{".strip(), *(f"  {line}" for line in lines), "}"]


class Writer:
    def __init__(
        self,
        program: Program,
        vectors: Vectorisation,
        word_of: Callable[[Operand | Value], int],
        library_type: str,
    ) -> None:
        self.top = Scope()
        # Loads that wait in registers, and the statement that fills them.
        self.fetched: dict[Value, str] = {}
        self._vectors, self._word_of, self._library_type = vectors, word_of, library_type
        self._slot_axis = "r" if program.has_slices else "x"
        self._reducers = program.reducers()
        self._count = 0
        users = [*program.values(), *program.effects, *self._reducers]
        self._uses = Counter(arg for user in users for arg in user.args)

    def new_name(self, stem: str) -> str:
        self._count += 1
        return f"{stem}{self._count}"

    def reducer_name(self, reducer: object) -> str:
        return f"total{self._reducers.index(reducer)}"  # type: ignore[arg-type]

    def is_fetched(self, value: Value) -> bool:
        """Whether a load is made once for all components, ahead of the arithmetic."""
        if value.op != "load":
            return False
        return self._vectors.is_uniform(value) or self._vectors.is_run(*value.args)

    def fetch(self, load: Value, scope: Scope, macro: str = "FETCH_RUN") -> None:
        dtype, word = glsl_name(load.detail.dtype), self._word_of(load.detail)
        index, mask = (self.text(arg, scope, at_first_component=True) for arg in load.args)
        is_uniform, in_slots = self._vectors.is_uniform(load), self._slot_axis in load.axes
        if load not in self.fetched:
            name = self.new_name("in")
            shape = "[RUN_SLOTS]" * in_slots + f"[RUN_VECTORS({dtype})]" * (not is_uniform)
            self.top.lines.append(f"uvec4 {name}{shape};")
            self.fetched[load] = name + "[slot]" * in_slots
        place = self.fetched[load]
        if is_uniform:
            clear = f"{place} = uvec4(0);"
            statement = f"{place} = LOAD_VECTOR({dtype}, 1, WORD({word}), {index});"
        else:
            clear = f"CLEAR_RUN({dtype}, {place});"
            statement = f"{macro}({dtype}, {place}, {word}, {index});"
        scope.lines += [statement] if mask == "true" else [clear, f"if ({mask}) {statement}"]

    def text(self, value: Value, scope: Scope, at_first_component: bool = False) -> str:
        """An expression for the value. Statements that it needs are added to the scopes."""
        is_uniform = self._vectors.is_uniform(value)
        if value.is_positional and not at_first_component and self._vectors.is_run(value):
            return f"{self._expression(value, scope, True)} + component"
        if value.is_positional or value.op in ("word", "result"):
            return self._expression(value, scope, at_first_component or is_uniform)
        if name := scope.find(value):
            return name
        home = scope
        if is_uniform:
            home = scope if self._slot_axis in value.axes else self.top
            while home.is_component and home.parent:
                home = home.parent
        if self.is_fetched(value) and value not in self.fetched:
            self.fetch(value, self.top)
        expression = self._expression(value, home, is_uniform)
        name = home.names[value] = self.new_name("t")
        home.lines.append(f"const {value.type} {name} = {expression};")
        return name

    def _expression(self, value: Value, scope: Scope, at_first_component: bool) -> str:
        def text(arg: Value) -> str:
            return self.text(arg, scope, at_first_component)

        op, type, detail = value.op, value.type, value.detail
        if op == "constant":
            return literal(detail, type)
        if op == "axis":
            return (
                detail
                if at_first_component or detail != self._vectors.axis
                else f"{detail} + component"
            )
        if op == "word":
            word = f"WORD({self._word_of(value)})"
            return f"from_bits_{type}({word})" if is_float(value) else f"{type}({word})"
        if op == "result":
            column = "component" if self._vectors.axis == "x" else "0"
            return f"{self.reducer_name(detail[0])}[{column}][{detail[1]}]"
        if op == "load":
            return self._load(value, text)
        if op == "random_uniform" and self._vectors.is_run(value.args[1]):
            first = self.text(value.args[1], scope, at_first_component=True)
            arguments = f"{text(value.args[0])}, {first}, component, RUN_WIDTH >= 4"
            return f"unit_interval(random_bits({arguments}))"
        # Drivers that round to even fuse no product with a sum unless they are asked to.
        if op == "add" and is_float(value):
            for product, addend in (value.args, value.args[::-1]):
                if product.op == "mul" and self._uses[product] == 1:
                    return f"fma({', '.join(map(text, (*product.args, addend)))})"

        args = [text(arg) for arg in value.args]
        if op == "round":
            return f"CONVERT({glsl_name(detail)}, {args[0]})"
        if op == "bits":
            source, target = map(glsl_name, detail)
            return f"{type}(COMPONENT({target}, uvec4(encode_{source}({args[0]}), 0, 0), 0))"
        if op == "library":
            call = f"map_{LIBRARY[detail][1]}({', '.join(args)})"
            return call if type == self._library_type else f"{type}({call})"
        if op == "cast" and value.args[0].type == BOOL:
            return f"{type}(opaque(int({args[0]})))"
        if op == "where" and type != BOOL and all(arg.op == "constant" for arg in value.args[1:]):
            return f"opaque({TEMPLATES[op].format(*map(_enclosed, args))})"
        return TEMPLATES[op].format(*map(_enclosed, args), all=", ".join(args), type=type)

    def _load(self, load: Value, text: Callable[[Value], str]) -> str:
        dtype = glsl_name(load.detail.dtype)
        if load not in self.fetched:
            index, mask = map(text, load.args)
            element = f"LOAD({dtype}, WORD({self._word_of(load.detail)}), {index})"
            element = element if mask == "true" else f"({_enclosed(mask)} ? {element} : 0)"
        elif self._vectors.is_uniform(load):
            element = f"COMPONENT({dtype}, {self.fetched[load]}, 0)"
        else:
            element = f"RUN_COMPONENT({dtype}, {self.fetched[load]})"
        return f"{element} != 0" if load.type == BOOL else element
