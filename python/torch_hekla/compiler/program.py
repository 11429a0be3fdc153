"""What one generated kernel computes: a graph of scalar values, and the effects that use them.

A kernel runs over the axis `x`. One with reductions also runs over `r`, within each slice `x`.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import torch

# The type of positions and offsets, whose width each launch chooses.
INDEX = "Index"
BOOL, INT, LONG, FLOAT, DOUBLE = "bool", "int", "int64_t", "float", "double"
PROMOTION = (BOOL, INT, INDEX, LONG, FLOAT, DOUBLE)

# Each dtype's name in GLSL and the type that holds it, in kernels::DType's order.
DTYPES = {
    torch.bool: ("bool8", BOOL),
    torch.uint8: ("u8", INT),
    torch.int8: ("i8", INT),
    torch.int16: ("i16", INT),
    torch.int32: ("i32", INT),
    torch.int64: ("i64", LONG),
    torch.float16: ("f16", FLOAT),
    torch.bfloat16: ("bf16", FLOAT),
    torch.float32: ("f32", FLOAT),
    torch.float64: ("f64", DOUBLE),
}


@dataclass(eq=False)
class Operand:
    """A tensor that the kernel is given."""

    name: str
    dtype: torch.dtype
    is_written: bool = False


@dataclass(eq=False)
class Value:
    """`op` is a key of `operations.TEMPLATES`, or one of these:

    constant   `detail` is the number
    word       a parameter; `detail` is the sympy or Python expression that the host evaluates
    axis       `detail` is "x" or "r"
    load       of the Operand `detail`, at the first argument, where the second holds
    result     a field of a finished reduction; `detail` is the Reducer and the field's number
    library    the map function `detail`
    bits       the argument, of the first dtype in `detail`, seen as the second
    round      to the dtype `detail`
    """

    op: str
    type: str
    args: tuple["Value", ...] = ()
    detail: Any = None
    axes: frozenset[str] = frozenset()
    # How many passes must have ended before it is known.
    phase: int = 0
    # Whether it is arithmetic on positions, which is written in line, for any component.
    is_positional: bool = False
    # For an integer, the lowest and the highest that it can be.
    bounds: tuple[float, float] = (-math.inf, math.inf)
    # Its dtype, where that is known and `type` does not tell it. Integer arithmetic wraps in it.
    dtype: torch.dtype | None = None

    def is_constant(self, number: float) -> bool:
        return self.op == "constant" and self.detail == number


@dataclass(eq=False)
class Reducer:
    kind: str  # As in kernels/codegen/reduction.glsl.
    dtype: torch.dtype
    args: tuple[Value, ...]

    @property
    def sweep(self) -> int:
        """The pass in which it runs."""
        return max(arg.phase for arg in self.args)

    @property
    def fields(self) -> int:
        return {"MOMENTS": 4, "BEST": 2}.get(self.kind, 1)


@dataclass(eq=False)
class Store:
    operand: Operand
    index: Value
    value: Value
    mask: Value
    # Whether it happens at every position, and not just once for each slice.
    is_everywhere: bool
    is_atomic: bool = False

    @property
    def args(self) -> tuple[Value, ...]:
        return self.index, self.value, self.mask


@dataclass(eq=False)
class Check:
    """Reports a fault of gpu/compiler/parameters.glsl where `failed` holds."""

    fault: str
    failed: Value
    value: Value
    limit: Value
    is_everywhere: bool

    @property
    def args(self) -> tuple[Value, ...]:
        return self.failed, self.value, self.limit


Effect = Store | Check


@dataclass
class Program:
    has_slices: bool
    effects: list[Effect] = field(default_factory=list)

    def values(self) -> list[Value]:
        """Every value that an effect needs, each after those that it needs."""
        found: dict[Value, None] = {}
        pending = [(arg, False) for effect in reversed(self.effects) for arg in effect.args]
        while pending:
            value, is_ready = pending.pop()
            if is_ready:
                found[value] = None
            elif value not in found:
                needs = value.detail[0].args if value.op == "result" else value.args
                pending += [(value, True), *((arg, False) for arg in reversed(needs))]
        return list(found)

    def loads(self) -> list[Value]:
        return [value for value in self.values() if value.op == "load"]

    def stores(self) -> list[Store]:
        return [effect for effect in self.effects if isinstance(effect, Store)]

    def reducers(self) -> list[Reducer]:
        results = [value for value in self.values() if value.op == "result"]
        return list(dict.fromkeys(value.detail[0] for value in results))
