"""Finds which values are alike, and which offsets consecutive, along a thread's run of elements.

A run starts at a multiple of its length. What holds for one length holds for its divisors, so a
launch may shorten the runs until they divide `conditions`, which depend on dynamic sizes.
"""

from collections import Counter
from dataclasses import dataclass

import sympy

from torch_hekla._library import control
from torch_hekla.compiler.program import Operand, Program, Value

Conditions = frozenset[sympy.Expr]
ALWAYS: Conditions = frozenset()
WIDEST_VECTOR = 8
VECTOR_BYTES: int = control.vector_bytes()
# Shorter rows lie close enough together without tiles. The first is in runs. The second is in
# elements, for rows that would cost the kernel its vectors.
SHORTEST_ROW = 3
SHORTEST_ODD_ROW = 256


@dataclass(frozen=True)
class Course:
    """How a value changes along a run of components, provided that the runs divide `conditions`."""

    step: int
    conditions: Conditions = ALWAYS


def _join(*all_conditions: Conditions | None) -> Conditions | None:
    known = [each for each in all_conditions if each is not None]
    return ALWAYS.union(*known) if len(known) == len(all_conditions) else None


def _dense_step(offset: Value) -> sympy.Expr | None:
    """The change in x that adds one to the offset."""
    if offset.op == "axis":
        return sympy.S.One if offset.detail == "x" else None
    if offset.op == "add":
        return min(
            filter(None, map(_dense_step, offset.args)), key=sympy.default_sort_key, default=None
        )
    if offset.op in ("natural_rest", "cast"):
        return _dense_step(offset.args[0])
    if offset.op == "natural_quotient" and offset.args[1].op in ("constant", "word"):
        step = _dense_step(offset.args[0])
        return step and step * offset.args[1].detail
    return None


class Vectorisation:
    def __init__(self, program: Program, axis: str, count: int) -> None:
        self.axis, self.count = axis, count
        self._courses: dict[Value, Course | None] = {}
        for value in program.values():
            self._courses[value] = self._course(value)
        self.accesses: list[tuple[Operand, Value, Value]] = [
            *((load.detail, load.args[0], load.args[1]) for load in program.loads()),
            *((store.operand, store.index, store.mask) for store in program.stores()),
        ]

    def is_uniform(self, value: Value) -> bool:
        course = self._courses[value]
        return course is not None and course.step == 0

    def is_run(self, index: Value, mask: Value | None = None) -> bool:
        return self.run_conditions(index) is not None and (mask is None or self.is_uniform(mask))

    def run_conditions(self, index: Value) -> Conditions | None:
        course = self._courses[index]
        if course is None or course.step != 1:
            return None
        return _join(course.conditions, self._alignment(index))

    def conditions(self) -> Conditions:
        """For all that is taken to be uniform or a run."""
        found = [self.run_conditions(value) for value in self._courses]
        found += [each.conditions for each in self._courses.values() if each and each.step == 0]
        return ALWAYS.union(*filter(None, found))

    def scattered_offsets(self) -> list[Value]:
        """Of the loads and stores that each component makes for itself."""
        return [
            index
            for _, index, mask in self.accesses
            if not (self.is_uniform(mask) and (self.is_uniform(index) or self.is_run(index)))
        ]

    def row_length(self) -> sympy.Expr | None:
        """How far apart along x the neighbouring elements of any transposed operand are."""
        steps = Counter(map(_dense_step, self.scattered_offsets()))
        for step, _ in steps.most_common():
            if step is None:
                continue
            is_whole = step.is_number and step % self.count == 0
            if not step.is_number or step >= (
                SHORTEST_ROW * self.count if is_whole else SHORTEST_ODD_ROW
            ):
                return step
        return None

    def _alignment(self, value: Value) -> Conditions | None:
        """When the value at the first component is a multiple of the run's length."""
        if value.op == "constant":
            return ALWAYS if value.detail % self.count == 0 else None
        if not value.is_positional:
            return None
        if value.op == "word":
            factor, _ = value.detail.as_coeff_Mul()
            return ALWAYS if factor % self.count == 0 else frozenset([value.detail])
        if value.op == "axis":
            return ALWAYS if value.detail == self.axis else None
        parts = [self._alignment(arg) for arg in value.args]
        if value.op == "mul":
            return min((part for part in parts if part is not None), key=len, default=None)
        is_kept = value.op in ("add", "cast", "natural_rest", "floored_rest")
        return _join(*parts) if is_kept else None

    def _course(self, value: Value) -> Course | None:
        if self.axis not in value.axes:
            return Course(0)
        if value.op in ("axis", "result"):
            return Course(1) if value.op == "axis" else None
        courses = [course for arg in value.args if (course := self._courses[arg])]
        if len(courses) < len(value.args):
            return None
        conditions = ALWAYS.union(*(course.conditions for course in courses))
        steps = [course.step for course in courses]
        if not any(steps):
            return Course(0, conditions)
        if not value.is_positional:
            return None
        if value.op in ("add", "cast"):
            return Course(sum(steps), conditions)
        # A run never straddles a multiple of its length.
        bounded = {"natural_rest": 1, "floored_rest": 1, "natural_quotient": 0}
        bounded |= {"floored_quotient": 0, "lt": 0, "ge": 0}
        aligned = _join(conditions, *map(self._alignment, value.args))
        if value.op in bounded and steps == [1, 0] and aligned is not None:
            return Course(bounded[value.op], aligned)
        return None


def is_dense(program: Program, axis: str) -> bool:
    """Whether one of the operands that span the kernel's axes is dense along this one."""
    single = Vectorisation(program, axis, 1)
    spanned = {"r", "x"} & set().union(*(index.axes for _, index, _ in single.accesses))
    return any(index.axes >= spanned and single.is_run(index) for _, index, _ in single.accesses)


def vectorise(program: Program) -> Vectorisation:
    """The direction and the length that leave the least to single loads and stores."""

    def along(axis: str) -> Vectorisation:
        single = Vectorisation(program, axis, 1)
        sizes = [each.dtype.itemsize for each, index, _ in single.accesses if single.is_run(index)]
        most = min(WIDEST_VECTOR, VECTOR_BYTES // min(sizes, default=4))
        choices = [Vectorisation(program, axis, count) for count in (most, most // 2)]
        return min(choices[: 2 if most > 4 else 1], key=lambda each: len(each.scattered_offsets()))

    is_across = not program.has_slices or (is_dense(program, "x") and not is_dense(program, "r"))
    return along("x" if is_across else "r")
