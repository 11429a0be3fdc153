"""Turns a user's `kernel void` functions into sources that the runtime can launch."""

import re
from dataclasses import dataclass

import torch

# The dtypes that an array of each type takes.
ELEMENTS = {
    "float": (torch.float32,),
    "double": (torch.float64,),
    "float16_t": (torch.float16,),
    "int8_t": (torch.int8,),
    "int16_t": (torch.int16,),
    "int": (torch.int32,),
    "int64_t": (torch.int64,),
    "uint8_t": (torch.uint8, torch.bool),
    "uint16_t": (torch.uint16, torch.bfloat16),
    "uint": (torch.uint32,),
    "uint64_t": (torch.uint64,),
    "vec2": (torch.complex64,),
}
# How a scalar of each type is read from its 64-bit word.
SCALARS = {
    "float": "uintBitsToFloat(uint({}))",
    "double": "uint64BitsToDouble({})",
    "int": "int({})",
    "uint": "uint({})",
    "int64_t": "int64_t({})",
    "bool": "({} != 0)",
}

COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
KERNEL = re.compile(r"\bkernel\s+void\s+(\w+)\s*\(([^)]*)\)\s*\{")
MEMBER = re.compile(r"\.\s*(\w+)")
NAME = re.compile(r"(?:\.\s*)?\w+")
PARAMETER = re.compile(r"(const\s+)?(\w+)\s*(\[\s*\])?\s*\b(\w+)\s*(\[\s*\])?")


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    is_array: bool
    is_written: bool


@dataclass(frozen=True)
class KernelSource:
    """Its words are the arrays' addresses, their lengths, the scalars, and the thread count."""

    name: str
    parameters: tuple[Parameter, ...]
    text: str
    has_barrier: bool


def _blank(text: str) -> str:
    return "\n" * text.count("\n") or " "


def _line_at(source: str, place: int) -> int:
    return source.count("\n", 0, place) + 1


def _resume_at(line: int) -> str:
    return f'\n#line {line} "shader"\n'


def _parameters(text: str, line: int) -> tuple[Parameter, ...]:
    parameters = []
    for declaration in text.split(",") if text.strip() else []:
        match = PARAMETER.fullmatch(declaration.strip())
        is_array = bool(match and (match[3] or match[5]))
        if not match or match[2] not in (ELEMENTS if is_array else SCALARS):
            raise SyntaxError(
                f"shader:{line}: cannot pass '{declaration.strip()}'. Use an array of "
                f"{', '.join(ELEMENTS)}, such as `const float[] x`, or one {', '.join(SCALARS)}"
            )
        parameters.append(Parameter(match[4], match[2], is_array, is_array and not match[1]))
    if not any(each.is_array for each in parameters):
        raise SyntaxError(f"shader:{line}: a kernel needs an array, such as `float[] result`")
    return tuple(parameters)


def _end_of_body(source: str, header: re.Match[str]) -> int:
    depth = 1
    for brace in re.finditer("[{}]", source[header.end() :]):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return header.end() + brace.end()
    raise SyntaxError(
        f"shader:{_line_at(source, header.start())}: {header[1]} has no closing brace"
    )


def _spare_members(body: str, macros: dict[str, str]) -> tuple[str, dict[str, str]]:
    """A macro `x` would also replace the member in `point.x`, so there it takes another name."""
    members = set(MEMBER.findall(body))
    renamed = {name: f"shader_array_{name}" for name in macros.keys() & members}
    body = NAME.sub(lambda name: renamed.get(name[0], name[0]), body)
    return body, {renamed.get(name, name): value for name, value in macros.items()}


def _wrap(source: str, header: re.Match[str], end: int) -> KernelSource:
    """`source` holds no other kernel. Its lines keep their numbers in the compiler's errors."""
    line = _line_at(source, header.start())
    parameters = _parameters(header[2], line)
    arrays = [each for each in parameters if each.is_array]
    scalars = [each for each in parameters if not each.is_array]
    words = [f"parameters.words[{index}]" for index in range(2 * len(arrays) + len(scalars) + 1)]

    opening = [
        f"struct Parameters {{ uint64_t words[{len(words)}]; }};",
        '#include "gpu/compiler/parameters.glsl"',
    ]
    macros = {}
    for index, array in enumerate(arrays):
        size = ELEMENTS[array.type][0].itemsize
        layout = f"layout(buffer_reference, scalar, buffer_reference_align = {size})"
        opening.append(f"{layout} buffer Array{index} {{ {array.type} items_[]; }};")
        macros[array.name] = f"Array{index}(shader_word({index})).items_"
        macros[f"{array.name}_length"] = f"uint(shader_word({len(arrays) + index}))"
    opening += [
        "uint64_t shader_word(const int index) { return parameters.words[index]; }",
        "uint thread_index() { return group_index() * WORKGROUP_SIZE + gl_LocalInvocationIndex; }",
    ]
    values = [
        SCALARS[each.type].format(word) for each, word in zip(scalars, words[2 * len(arrays) :])
    ]

    body, macros = _spare_members(source[header.end() : end], macros)

    def numbered(part: str, start: int) -> str:
        lines = enumerate(part.split("\n"), _line_at(source, start))
        return _resume_at(_line_at(source, start)) + "".join(
            text + (_resume_at(number + 1) if text.startswith("#include") else "\n")
            for number, text in lines
        )

    text = [
        "\n".join(opening),
        numbered(source[: header.start()], 0),
        *(f"#define {name} {value}\n" for name, value in macros.items()),
        _resume_at(line),
        f"void shader_body({', '.join(f'{each.type} {each.name}' for each in scalars)}) {{",
        numbered(body, header.end()),
        *(f"#undef {name}\n" for name in macros),
        numbered(source[end:], end),
        f"void main() {{ if (thread_index() < {words[-1]}) shader_body({', '.join(values)}); }}\n",
    ]
    return KernelSource(
        header[1], parameters, "".join(text), bool(re.search(r"\bbarrier\b", source))
    )


def split_kernels(source: str) -> list[KernelSource]:
    source = COMMENT.sub(lambda comment: _blank(comment[0]), source.removeprefix("\ufeff"))
    source = re.sub(r"(?m)^[ \t]*#[ \t]*(?=include)", "#", source)
    source = re.sub(r"(?m)^[ \t]*#[ \t]*version.*", "", source)
    spans = {
        header[1]: (header.start(), _end_of_body(source, header))
        for header in KERNEL.finditer(source)
    }
    if not spans:
        raise SyntaxError(
            "the shader has no kernel. Declare one as `kernel void name(float[] x) {…}`"
        )
    if len(spans) < len(KERNEL.findall(source)):
        raise SyntaxError("two of the shader's kernels have the same name")
    kernels = []
    for name in spans:
        alone = source
        for other, (start, end) in reversed(spans.items()):
            if other != name:
                alone = alone[:start] + _blank(alone[start:end]) + alone[end:]
        (header,) = KERNEL.finditer(alone)
        kernels.append(_wrap(alone, header, _end_of_body(alone, header)))
    return kernels
