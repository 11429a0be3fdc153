"""The scalar operations of generated kernels: their GLSL, and how values are built from them."""

import ctypes
import math
from dataclasses import replace
from typing import Any

import torch

from torch_hekla._library import control
from torch_hekla.compiler.program import (
    BOOL,
    DOUBLE,
    DTYPES,
    FLOAT,
    INDEX,
    INT,
    LONG,
    PROMOTION,
    Value,
)

COMPARISONS = {"eq": "==", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
INFIXES = {
    **COMPARISONS,
    "add": "+",
    "sub": "-",
    "mul": "*",
    "rounded_mul": "*",
    "both": "&&",
    "either": "||",
    "differ": "!=",
    "bit_and": "&",
    "bit_or": "|",
    "bit_xor": "^",
}
# GLSL's own, and those of kernels/codegen/operations.glsl and the maths library.
FUNCTIONS = (
    *("abs", "floor", "ceil", "trunc", "roundEven", "fma", "larger", "smaller", "float_quotient"),
    *("natural_quotient", "natural_rest", "truncated_quotient", "truncated_rest"),
    *("floored_quotient", "floored_rest", "shift_left", "shift_right", "integer_power"),
    *("precise_sqrt", "precise_rsqrt", "precise_pow", "times_power_of_two", "copy_sign"),
    *("is_nan", "is_inf", "has_sign", "is_nonzero", "random_normal", "random_integer"),
    *("key_of", "float_of_key", "double_of_key"),
)
TEMPLATES = {
    **{op: f"{{0}} {sign} {{1}}" for op, sign in INFIXES.items()},
    **{op: op + "({all})" for op in FUNCTIONS},
    "neg": "-{0}",
    "not": "!{0}",
    "bit_not": "~{0}",
    "where": "{0} ? {1} : {2}",
    "cast": "{type}({all})",
    "random_uniform": "unit_interval(random_bits({all}, 0, false))",
}

# Inductor's names for the eager functions, by their files in kernels/elementwise/functions.
_POLYNOMIALS = {
    **{f"chebyshev_polynomial_{kind}": f"chebyshev_{kind}" for kind in "tuvw"},
    **{f"shifted_chebyshev_polynomial_{kind}": f"shifted_{kind}" for kind in "tuvw"},
    **{f"hermite_polynomial_{kind}": f"hermite_{kind}" for kind in ("h", "he")},
    "laguerre_polynomial_l": "laguerre",
    "legendre_polynomial_p": "legendre",
}
_BESSEL = {
    **{name: name for name in ("i0", "i0e", "i1", "i1e", "airy_ai")},
    **{f"bessel_{name}": name for name in ("j0", "j1", "y0", "y1")},
    **{f"modified_bessel_{name}": name for name in ("i0", "i1", "k0", "k1")},
    **{f"scaled_modified_bessel_{name}": f"{name}e" for name in ("k0", "k1")},
    "spherical_bessel_j0": "spherical_j0",
}
_SAME_NAMES = {
    "exponential": "exp exp2 expm1 log log2 log10 log1p hypot sinh cosh tanh asinh acosh atanh",
    "trigonometric": "sin cos tan asin acos atan atan2",
    "activation": "sigmoid",
    "division": "fmod remainder div_floor",
    "gaussian": "erf erfc erfcx erfinv ndtr ndtri log_ndtr",
    "gamma": "lgamma digamma zeta igamma igammac",
}
LIBRARY = {
    **{name: (file, name) for file, names in _SAME_NAMES.items() for name in names.split()},
    **{name: ("polynomials", function) for name, function in _POLYNOMIALS.items()},
    **{name: ("bessel", function) for name, function in _BESSEL.items()},
    "gammainc": ("gamma", "igamma"),
    "gammaincc": ("gamma", "igammac"),
}

_LOGICAL = {"add": "either", "mul": "both", "larger": "either", "smaller": "both"}
_LOGICAL |= {"bit_and": "both", "bit_or": "either", "bit_xor": "differ", "bit_not": "not"}
_PREDICATES = {*COMPARISONS, "is_nan", "is_inf", "has_sign", "is_nonzero"}
_UNBOUNDED = (-math.inf, math.inf)
REDUCER_COST = 4


def cost_of(value: Value) -> int:
    """The operations that a value takes, by which the runtime splits long work."""
    if value.op == "library":
        return int(
            control.operations_of(f"kernels/elementwise/functions/{LIBRARY[value.detail][0]}.glsl")
        )
    if value.op.startswith("random"):
        return 60
    return 10 if value.op == "load" or value.op in FUNCTIONS else 1


def is_float(value: Value) -> bool:
    return value.type in (FLOAT, DOUBLE)


def _bounds_of(op: str, args: tuple[Value, ...]) -> tuple[float, float]:
    (low, high), (other_low, other_high) = args[0].bounds, args[-1].bounds
    if op == "cast":
        return low, high
    if op == "add":
        return low + other_low, high + other_high
    if op == "mul":
        ends = [a * b if a and b else 0 for a in (low, high) for b in (other_low, other_high)]
        return min(ends), max(ends)
    if op == "natural_quotient":
        return 0, high / max(other_low, 1)
    if op in ("natural_rest", "floored_rest") and other_low >= 0:
        return 0, other_high
    if op in ("larger", "smaller"):
        pick = max if op == "larger" else min
        return pick(low, other_low), pick(high, other_high)
    return _UNBOUNDED


class Builder:
    """Makes each distinct value once."""

    def __init__(self) -> None:
        self._values: dict[tuple[Any, ...], Value] = {}
        self.true = self.constant(True, BOOL)

    def make(self, op: str, type: str, *args: Value, detail: Any = None, **facts: Any) -> Value:
        value = Value(
            op,
            type,
            args,
            detail,
            axes=frozenset().union(*(arg.axes for arg in args)),
            phase=max((arg.phase for arg in args), default=0),
        )
        # The text tells 0.0 from -0.0.
        key = (op, type, args, repr(detail) if op == "constant" else detail, *facts.items())
        return self._values.setdefault(key, replace(value, **facts))

    def constant(self, number: Any, type: str) -> Value:
        if type in (FLOAT, DOUBLE):
            return self.make("constant", type, detail=float(number), is_positional=True)
        number = bool(number) if type == BOOL else int(number)
        return self.make(
            "constant", type, detail=number, is_positional=True, bounds=(number, number)
        )

    def cast(self, value: Value, type: str) -> Value:
        """To a type that can hold it."""
        if value.type == type:
            return value
        if value.op == "constant":
            return self.constant(value.detail, type)
        if value.type == BOOL and type in (INDEX, LONG):
            value = self.cast(value, INT)
        if value.is_positional and type in (INT, INDEX, LONG):
            return self.make("cast", type, value, is_positional=True, bounds=value.bounds)
        return self.make("cast", type, value)

    def convert(self, value: Value, dtype: torch.dtype) -> Value:
        """As `Tensor.to` does, with rounding and wrapping."""
        type = DTYPES[dtype][1]
        if value.dtype == dtype and value.type == type:
            return value
        if dtype == torch.bool:
            return value if value.type == BOOL else self.make("is_nonzero", BOOL, value)
        if value.op == "cast" and is_float(value) and not dtype.is_floating_point:
            # Mesa would cancel the two conversions, and with them the rounding.
            value = self.apply("add", value, self.constant(0, value.type))
        if dtype.itemsize < 4 or (is_float(value) and not dtype.is_floating_point):
            return self.make("round", type, value, detail=dtype, dtype=dtype)
        if value.type == type:
            is_widened = not is_float(value) and value.dtype is not None
            return self.labelled(value, dtype) if is_widened else value
        if value.op == "constant" and value.type == FLOAT:
            return self.constant(ctypes.c_float(value.detail).value, type)
        if type == INT and value.type != BOOL and max(map(abs, value.bounds)) >= 2**31:
            return self.make("round", type, value, detail=dtype, dtype=dtype)
        return self.cast(value, type)

    def labelled(self, value: Value, dtype: torch.dtype) -> Value:
        """The same integer, as one of `dtype`."""
        facts = {"is_positional": value.is_positional, "bounds": value.bounds}
        return self.make("cast", value.type, value, dtype=dtype, **facts)

    def promote(self, *args: Value) -> tuple[Value, ...]:
        type = max((arg.type for arg in args), key=PROMOTION.index)
        return tuple(self.cast(arg, type) for arg in args)

    def positional(self, op: str, *args: Value) -> Value:
        """Integer arithmetic on positions and sizes, or on an index that was loaded."""
        args = self.promote(*args)
        if op in ("add", "mul") and args[0].op == "constant":
            args = args[::-1]
        if args[1].is_constant({"add": 0, "mul": 1, "natural_quotient": 1}.get(op, math.nan)):
            return args[0]
        if op.startswith("floored_") and min(arg.bounds[0] for arg in args) >= 0:
            return self.positional(op.replace("floored", "natural"), *args)
        type = BOOL if op in COMPARISONS else args[0].type
        return self.make(op, type, *args, is_positional=True, bounds=_bounds_of(op, args))

    def apply(self, op: str, *args: Value) -> Value:
        """An operation of TEMPLATES on arguments of one type, to which they are promoted."""
        args = self.promote(*args)
        if args[0].type == BOOL and op in _LOGICAL:
            op = _LOGICAL[op]
        elif args[0].type == BOOL and op not in ("both", "either", "differ", "not", "eq"):
            args = tuple(self.cast(arg, INT) for arg in args)
        if op == "both" and self.true in args:
            return args[0] if args[1] is self.true else args[1]
        if op == "mul" and args[1].is_constant(1):
            return args[0]
        if op in COMPARISONS and all(arg.is_positional and not is_float(arg) for arg in args):
            return self.positional(op, *args)
        return self._simpler(op, args) or self.make(
            op, BOOL if op in _PREDICATES else args[0].type, *args
        )

    def where(self, condition: Value, chosen: Value, otherwise: Value) -> Value:
        condition = self.convert(condition, torch.bool)
        chosen, otherwise = self.promote(chosen, otherwise)
        if condition.op == "constant":
            return chosen if condition.detail else otherwise
        return self.make("where", chosen.type, condition, chosen, otherwise)

    def library(self, name: str, *args: Value) -> Value:
        args = self.promote(*args, self.constant(0, FLOAT))[:-1]
        return self.make("library", args[0].type, *args, detail=name)

    def _simpler(self, op: str, args: tuple[Value, ...]) -> Value | None:
        """Finds the activations that Inductor has taken apart, whose parts cost more."""

        def over_one(value: Value) -> Value | None:
            if value.op != "add" or not any(arg.is_constant(1) for arg in value.args):
                return None
            return value.args[0] if value.args[1].is_constant(1) else value.args[1]

        def times(value: Value, factor: float) -> Value:
            if value.op == "mul" and value.args[1].op == "constant":
                value, factor = value.args[0], factor * value.args[1].detail
            if math.isclose(factor, 1, rel_tol=1e-15):
                return value
            return self.apply("mul", value, self.constant(factor, value.type))

        if op == "float_quotient":
            power = over_one(args[1])
            if power and power.detail == "exp" and power.args[0].op == "neg":
                return self.apply("mul", self.library("sigmoid", *power.args[0].args), args[0])
            if args[0].is_constant(1) and args[1].op == "precise_sqrt":
                return self.apply("precise_rsqrt", *args[1].args)
        if op == "add" and (term := over_one(Value(op, args[0].type, args))):
            if term.op == "library" and term.detail == "erf":
                return times(self.library("ndtr", times(term.args[0], math.sqrt(2))), 2)
            if term.op == "library" and term.detail == "tanh":
                return times(self.library("sigmoid", times(term.args[0], 2)), 2)
        return None
