"""Arranges a Program into passes, and writes the kernel on a frame of kernels/codegen."""

from collections.abc import Sequence

import torch

from torch_hekla.compiler.expressions import Scope, Writer, glsl_name
from torch_hekla.compiler.operations import LIBRARY, REDUCER_COST, cost_of
from torch_hekla.compiler.program import (
    DOUBLE,
    FLOAT,
    Check,
    Effect,
    Operand,
    Program,
    Reducer,
    Store,
    Value,
)
from torch_hekla.compiler.vectorisation import VECTOR_BYTES, is_dense, vectorise

# Vectors that a thread holds at once. More keep more loads in flight, and take more registers.
MOST_VECTORS = 16
MOST_SLOTS = 4


class Kernel:
    """`own` is an operand that the program replaces in place, at the position `x` itself."""

    def __init__(self, program: Program, own: Operand | None = None) -> None:
        self._program = program
        self._values = program.values()
        self._reducers = program.reducers()
        self._vectors = vectorise(program)
        self._slot_axis = "r" if program.has_slices else "x"

        accessed = [operand for operand, _, _ in self._vectors.accesses]
        self.operands = sorted(dict.fromkeys(accessed), key=lambda operand: operand is not own)
        self.words = [value for value in self._values if value.op == "word"]
        self._numbers = {each: n for n, each in enumerate((*self.operands, *self.words))}
        self.conditions = self._vectors.conditions()
        self.is_across = program.has_slices and self._vectors.axis == "x"
        self.row_length = None if program.has_slices else self._vectors.row_length()

        doubles = (value.op == "library" and value.type == DOUBLE for value in self._values)
        self._library_type = DOUBLE if any(doubles) else FLOAT
        self._own = own if len(program.effects) == 1 and self._library_type == FLOAT else None
        self._writer = Writer(program, self._vectors, self._numbers.__getitem__, self._library_type)

        self._reducing_passes = max((each.sweep + 1 for each in self._reducers), default=0)
        phases = [self._phase(effect) for effect in program.effects if effect.is_everywhere]
        self._passes = max(self._reducing_passes, *(phase + 1 for phase in phases), 1)
        self.text = self._write()

    def has_runs(self, operand: Operand) -> bool:
        accesses = self._vectors.accesses
        return any(each is operand and self._vectors.is_run(*rest) for each, *rest in accesses)

    def facts(self) -> dict[str, int]:
        """The fields of kernels::GeneratedKernel."""
        axes = {"x", self._slot_axis}
        in_slots = [load for load in self._writer.fetched if load.axes >= axes]
        runs = [load for load in in_slots if not self._vectors.is_uniform(load)]
        vectors = sum(
            -(-each.detail.dtype.itemsize * self._vectors.count // VECTOR_BYTES) for each in runs
        )
        is_scattered = bool(self._vectors.scattered_offsets())
        is_along_slices = self._program.has_slices and not self.is_across
        is_transposing = is_along_slices and is_scattered and is_dense(self._program, "x")
        return {
            "widest": self._vectors.count,
            "most_slots": 1
            if is_scattered
            else max(1, min(MOST_VECTORS // max(vectors, 1), MOST_SLOTS)),
            "operations": sum(map(cost_of, self._values)) + REDUCER_COST * len(self._reducers) + 1,
            "can_be_epilogue": int(self._own is not None and not is_scattered),
            "passes": self._passes if self._program.has_slices else 0,
            "reducing_passes": self._reducing_passes,
            "state_fields": sum(reducer.fields for reducer in self._reducers),
            "is_across": int(self.is_across),
            "is_transposing": int(is_transposing or self.row_length is not None),
        }

    @staticmethod
    def _phase(effect: Effect) -> int:
        return max(arg.phase for arg in effect.args)

    def _pass_of(self, effect: Effect) -> int:
        """The pass in which, or for a slice's effect after which, it takes place."""
        loaded = (value.detail for value in self._values if value.op == "load")
        # Later passes may load again what it replaces.
        is_last = isinstance(effect, Store) and effect.operand in loaded
        if effect.is_everywhere:
            return self._passes - 1 if is_last else self._phase(effect)
        return max((self._reducing_passes if is_last else self._phase(effect)) - 1, 0)

    def _write(self) -> str:
        top = self._writer.top
        if self._program.has_slices:
            top.lines.append("const Index x = slice;")
            for number in range(self._passes):
                self._write_pass(number)
        else:
            self._write_slots(top, self._program.effects, [])
        body = [f"  {line}" for line in top.lines]
        return "\n".join([*self._preamble(), "", "void compute() {", *body, "}", ""])

    def _preamble(self) -> list[str]:
        lines = [
            f"#define WORDS {len(self._numbers)}",
            '#include "kernels/codegen/operations.glsl"',
        ]
        names = (value.detail for value in self._values if value.op == "library")
        if files := sorted({LIBRARY[name][0] for name in names}):
            # As in eager kernels, functions are only as precise as their results need.
            stored = {store.operand.dtype for store in self._program.stores()}
            is_short = not stored & {torch.float32, torch.float64}
            is_short &= bool(stored & {torch.float16, torch.bfloat16})
            common = "f64" if self._library_type == DOUBLE else "f16" if is_short else "f32"
            lines += [f"#define COMMON {common}", f"#define Value {self._library_type}"]
            lines += [f'#include "kernels/elementwise/functions/{file}.glsl"' for file in files]
        if not self._program.has_slices:
            return [*lines, '#include "kernels/codegen/pointwise.glsl"']

        words = max((each.fields * each.dtype.itemsize // 4 for each in self._reducers), default=1)
        lines += [f"#define ACROSS {int(self.is_across)}", f"#define STATE_WORDS {words}"]
        lines.append('#include "kernels/codegen/reduction.glsl"')
        first_field = 0
        for reducer in self._reducers:
            lines += [
                f"#define REDUCER {self._writer.reducer_name(reducer)}",
                f"#define KIND {reducer.kind}",
                f"#define TOTAL {glsl_name(reducer.dtype)}",
                f"#define PASS {reducer.sweep}",
                f"#define FIRST_FIELD {first_field}",
                '#include "kernels/codegen/reducer_template.glsl"',
            ]
            first_field += reducer.fields
        return lines

    def _write_pass(self, number: int) -> None:
        top = self._writer.top
        reducers = [reducer for reducer in self._reducers if reducer.sweep == number]
        names = [self._writer.reducer_name(reducer) for reducer in reducers]
        effects = [effect for effect in self._program.effects if self._pass_of(effect) == number]

        chunk = Scope(top)
        self._write_slots(chunk, [each for each in effects if each.is_everywhere], reducers)
        moments = [name for name, each in zip(names, reducers) if each.kind == "MOMENTS"]
        chunk.lines += [f"end_chunk_of_{name}();" for name in moments]
        top.lines += [f"start_{name}();" for name in names]
        top.add_block(f"if (SWEEPS({number})) FOR_EACH_CHUNK", chunk.lines)
        top.lines += [f"settle_{name}();" for name in names]

        leader = Scope(top)
        self._write_effects(leader, [each for each in effects if not each.is_everywhere], [])
        top.add_block(f"if (CONCLUDES({number}) && IS_LEADER)", leader.lines)
        if number + 1 < self._passes:
            top.lines.append(f"if (ENDS_WITH({number})) return;")

    def _write_slots(
        self, scope: Scope, effects: Sequence[Effect], reducers: Sequence[Reducer]
    ) -> None:
        """Loads for all slots first, so that they are in flight together."""
        needed = {arg for user in (*effects, *reducers) for arg in user.args}
        for value in reversed(self._values):
            if value in needed:
                needed.update(value.args)
        loads = [
            value
            for value in self._values
            if value in needed and self._slot_axis in value.axes and self._writer.is_fetched(value)
        ]
        position = f"const Index {self._slot_axis} = SLOT_POSITION;"
        again = [load for load in loads if load in self._writer.fetched]
        first = [load for load in loads if load not in again]
        for opening, group in (("if (IS_RESIDENT == 0) ", again), ("", first)):
            slot = Scope(scope, lines=[position] if group else [])
            for load in group:
                self._writer.fetch(
                    load, slot, "FETCH_OWN" if load.detail is self._own else "FETCH_RUN"
                )
            scope.add_block(f"{opening}FOR_EACH_SLOT", slot.lines)
        slot = Scope(scope, lines=[position])
        self._write_effects(slot, effects, reducers)
        scope.add_block("FOR_EACH_SLOT if (IS_SLOT_FILLED)", slot.lines)

    def _write_effects(
        self, scope: Scope, effects: Sequence[Effect], reducers: Sequence[Reducer]
    ) -> None:
        """A component's values are computed before its first store, which may replace an input."""
        writer = self._writer
        has_components = (
            self._vectors.axis == "x" or bool(reducers) or any(e.is_everywhere for e in effects)
        )
        component = Scope(scope, is_component=True) if has_components else scope
        in_component, after_components = [], []

        def text(value: Value) -> str:
            return writer.text(value, component)

        def where(mask: str) -> str:
            return "" if mask == "true" else f"if ({mask}) "

        for reducer in reducers:
            args = ["COLUMN", *map(text, reducer.args)]
            args += ["IS_FIRST_OF_CHUNK"] * (reducer.kind == "MOMENTS")
            in_component.append(f"add_to_{writer.reducer_name(reducer)}({', '.join(args)});")
        for effect in effects:
            if isinstance(effect, Check):
                failed, value, limit = map(text, effect.args)
                in_component.append(
                    f"{where(failed)}report_fault({effect.fault}, {value}, {limit});"
                )
                continue
            dtype, word = glsl_name(effect.operand.dtype), self._numbers[effect.operand]
            value = text(effect.value)
            if self._vectors.is_run(effect.index, effect.mask) and not effect.is_atomic:
                run = writer.new_name("out")
                index, mask = (writer.text(arg, scope, True) for arg in (effect.index, effect.mask))
                scope.lines += [
                    f"uvec4 {run}[RUN_VECTORS({dtype})];",
                    f"CLEAR_RUN({dtype}, {run});",
                ]
                in_component.append(f"SET_RUN_COMPONENT({dtype}, {run}, {value});")
                macro = "STORE_OWN" if effect.operand is self._own else "STORE_RUN"
                after_components.append(f"{where(mask)}{macro}({dtype}, {run}, {word}, {index});")
                continue
            place = f"{dtype}, WORD({word}), {text(effect.index)}"
            if effect.is_atomic:
                statement = f"add_atomically(ADDRESS({place}), {value});"
            else:
                statement = f"STORE({place}, {value});"
            in_component.append(where(text(effect.mask)) + statement)
        component.lines += in_component
        if has_components:
            scope.add_block("FOR_EACH_COMPONENT", component.lines)
        scope.lines += after_components
