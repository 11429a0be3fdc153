"""What a saved SPIR-V module is, and what it asks of a device."""

import struct
from array import array
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path

HEADER_WORDS = 5
WORKGROUP_STORAGE = 4
GROUP_OPERATIONS = range(333, 367)
ALL_EQUAL = 336
# Those that some GPU in check_kernels.py lacks.
OPTIONAL_CAPABILITIES = {
    10: "Float64",
    12: "Int64Atomics",
    5116: "BFloat16TypeKHR",
    6912: "DotProductFloat16AccFloat32VALVE",
    6033: "AtomicFloat32AddEXT",
    6034: "AtomicFloat64AddEXT",
}


class Op(IntEnum):
    String = 7
    Capability = 17
    TypeBool = 20
    TypeInt = 21
    TypeFloat = 22
    TypeVector = 23
    TypeArray = 28
    TypeStruct = 30
    TypePointer = 32
    Constant = 43
    Function = 54
    Variable = 59
    TypeCooperativeMatrix = 4456


class Module:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.description = ""
        self.capabilities: set[str] = set()
        self.shared_bytes = 0
        # Rows and columns, by use: the left factor, the right factor and the accumulator.
        self.matrices: set[tuple[int, int, int]] = set()
        self._wide_types: set[int] = set()
        self._read_declarations()

    def __str__(self) -> str:
        return f"{self.path.name} {self.description}".rstrip()

    def _instructions(self) -> Iterator[tuple[int, "array[int]"]]:
        code = self.path.read_bytes()
        words = array("I", code[: len(code) // 4 * 4])
        place = HEADER_WORDS
        while place < len(words):
            length, op = divmod(words[place], 1 << 16)
            if length == 0 or place + length > len(words):
                return
            yield op, words[place + 1 : place + length]
            place += length

    def _read_declarations(self) -> None:
        sizes: dict[int, int] = {}  # of a type, or of what a pointer type points to
        constants: dict[int, int] = {}
        for op, operands in self._instructions():
            match op, *operands:
                case Op.String, _, *words:
                    text = struct.pack(f"<{len(words)}I", *words).rstrip(b"\0").decode()
                    self.description = self.description or text
                case Op.Capability, number if number in OPTIONAL_CAPABILITIES:
                    self.capabilities.add(OPTIONAL_CAPABILITIES[number])
                case Op.TypeBool, result:
                    sizes[result] = 4
                case Op.TypeInt | Op.TypeFloat, result, bits, *_:
                    sizes[result] = bits // 8
                    if bits == 64:
                        self._wide_types.add(result)
                case Op.TypeVector, result, element, count:
                    sizes[result] = sizes.get(element, 0) * count
                    if element in self._wide_types:
                        self._wide_types.add(result)
                case Op.TypeArray, result, element, length:
                    sizes[result] = sizes.get(element, 0) * constants.get(length, 0)
                case Op.TypeStruct, result, *members:
                    sizes[result] = sum(sizes.get(member, 0) for member in members)
                case Op.TypePointer, result, storage, target if storage == WORKGROUP_STORAGE:
                    sizes[result] = sizes.get(target, 0)
                case Op.TypeCooperativeMatrix, _, _, _, rows, columns, use:
                    self.matrices.add((constants[use], constants[rows], constants[columns]))
                case Op.Constant, _, result, value, *_:
                    constants[result] = value
                case Op.Variable, pointer, _, storage, *_ if storage == WORKGROUP_STORAGE:
                    self.shared_bytes += sizes.get(pointer, 0)
                case Op.Function, *_:
                    return

    def wide_subgroup_operations(self) -> int:
        """How many subgroup operations take or give 64-bit values."""
        count = 0
        wide_values = set()
        for op, operands in self._instructions():
            is_wide = len(operands) > 1 and operands[0] in self._wide_types
            if op in GROUP_OPERATIONS:
                # Of those whose result has another type, only the test for equality takes any.
                count += is_wide or (op == ALL_EQUAL and operands[3] in wide_values)
            if is_wide:
                wide_values.add(operands[1])
        return count
