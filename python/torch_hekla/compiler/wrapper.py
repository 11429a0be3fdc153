"""The Python code that allocates a graph's tensors and calls its kernels."""

from typing import Any

import sympy
import torch
from torch._inductor import ir
from torch._inductor.codegen.wrapper import PythonWrapperCodegen, SubgraphPythonWrapperCodegen
from torch._inductor.virtualized import V

from torch_hekla.compiler import epilogues
from torch_hekla.compiler.builder import BOOL, DOUBLE, FLOAT, Kernel, Parameter

MOST_TITLE_LENGTH = 60


class _OnHekla(PythonWrapperCodegen):
    def codegen_device_guard_enter(self, *_args: Any, **_kwargs: Any) -> None:
        """Every allocation and kernel names its device, and there is no stream to fetch."""

    def codegen_device_guard_exit(self) -> None:
        pass

    def generate_extern_kernel_out(self, node: ir.ExternKernelOut) -> None:
        if epilogues.is_leader(node.get_name()):
            self.writeline(f"hekla.expect_epilogue({node.get_layout().device.index})")
        super().generate_extern_kernel_out(node)

    def make_allocation(self, name: str, device: torch.device, *args: Any, **kwargs: Any) -> str:
        line: str = super().make_allocation(name, device, *args, **kwargs)
        if device.type != "hekla":
            return line
        return line.replace("device='hekla'", f"device=hekla.devices[{device.index}]")


class SubgraphWrapper(_OnHekla, SubgraphPythonWrapperCodegen):
    pass


class Wrapper(_OnHekla):
    @staticmethod
    def create(is_subgraph: bool, *args: Any, **kwargs: Any) -> Any:
        return SubgraphWrapper(*args, **kwargs) if is_subgraph else Wrapper()

    def write_header(self) -> None:
        super().write_header()
        self.imports.writeline("from torch_hekla.compiler import runtime as hekla")


def _size(expression: sympy.Expr) -> str:
    for symbol in expression.free_symbols:
        V.graph.wrapper_code.ensure_size_computed(symbol)
    return str(V.graph.wrapper_code.codegen_python_sizevar(expression))


def _word(word: Parameter) -> str:
    text = word.source if isinstance(word.source, str) else _size(word.source)
    encoder = {FLOAT: "hekla.float_bits", DOUBLE: "hekla.double_bits", BOOL: "int"}.get(word.type)
    return f"{encoder}({text})" if encoder else text


def _define(kernel: Kernel, title: str) -> str:
    code = V.graph.wrapper_code
    arguments = f"{kernel.facts}, r'''\n{kernel.text}'''"
    if arguments not in code.src_to_kernel:
        name = f"{title[:MOST_TITLE_LENGTH]}_{code.next_kernel_suffix()}"
        code.src_to_kernel[arguments] = name
        root = code
        while isinstance(root, SubgraphPythonWrapperCodegen):
            root = root.parent_wrapper
        root.header.splice(f"\n\n{name} = hekla.define_kernel({name!r}, {arguments})\n")
    return code.src_to_kernel[arguments]


def call_kernel(
    kernel: Kernel, title: str, tensors: list[str], slices: sympy.Expr, length: sympy.Expr
) -> None:
    numbers = [_define(kernel, title), _size(slices), _size(length), *map(_word, kernel.parameters)]
    V.graph.wrapper_code.writeline(f"hekla.run([{', '.join(tensors)}], [{', '.join(numbers)}])")
