"""Validates a folder of SPIR-V, translates it to Metal, or compiles it for a GPU that is absent.

See docs/contributing/drivers.md.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from queue import SimpleQueue

from mesa_compiler import GPUS, Compiler, CompilerError, build_driver_program, command_in
from spirv_module import Module

VALIDATE = ("spirv-val", "--target-env", "vulkan1.2", "--scalar-block-layout")
# These keep a tile in registers, and lose most of their speed if it spills.
MUST_NOT_SPILL = re.compile(r"kernels/(gemm|conv|attention)/")
METAL_MATRIX_SIDE = 8


@dataclass
class Report:
    """Faults and notes map a kind, by which modules are counted, to this module's details."""

    figures: str = ""
    lacked: list[str] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)


def run_on(module: Module, command: Sequence[str]) -> str:
    result = subprocess.run([*command, module.path], capture_output=True, text=True)
    if result.returncode != 0:
        raise CompilerError(" ".join(result.stderr.split())[:500])
    return result.stdout


def validate(module: Module) -> Report:
    try:
        run_on(module, VALIDATE)
    except CompilerError as error:
        return Report(faults={"invalid": str(error)})
    return Report()


def translate(translator: list[str], module: Module) -> Report:
    report = validate(module)
    if "Float64" in module.capabilities:
        report.lacked.append("Float64")
    if any(side != METAL_MATRIX_SIDE for _, *sides in module.matrices for side in sides):
        report.lacked.append("matrices of that shape")
    if report.faults or report.lacked:
        return report
    # macOS 13, the first with buffer addresses, has Metal 3.0. Matrices need 3.1.
    version = "30100" if module.matrices else "30000"
    try:
        metal = run_on(module, [*translator, "--msl", "--msl-version", version])
    except CompilerError as error:
        return Report(faults={"not translated": str(error)})

    # Each becomes a simd_ call, and only the SPIR-V says of what type.
    if count := module.wide_subgroup_operations():
        report.faults["64-bit simd_ calls"] = str(count)
    definitions = Counter(re.findall(r"\[\[clang::optnone\]\].*?(\w+)\(", metal))
    uses = Counter(name for name in re.findall(r"(spv\w+)\(", metal) if name in definitions)
    if calls := uses - definitions:
        report.notes["optnone calls"] = ", ".join(f"{calls[name]} {name}" for name in sorted(calls))
    return report


def compile_with(compilers: SimpleQueue[Compiler], module: Module) -> Report:
    compiler = compilers.get()
    try:
        if lacked := compiler.lacks(module):
            return Report(lacked=lacked)
        built = compiler.compile(module)
    except CompilerError as error:
        return Report(faults={"not compiled": str(error)})
    finally:
        compilers.put(compiler)

    report = Report(
        f"{built.instructions} instructions, {built.registers} registers, {built.spills} spills"
    )
    if built.truncations:
        report.faults["truncating float16 conversions"] = str(built.truncations)
    if built.spills and MUST_NOT_SPILL.match(module.description):
        report.faults["spills from a tile"] = str(built.spills)
    elif built.spills:
        report.notes["spills"] = str(built.spills)
    elif built.scratch_bytes:
        report.notes["arrays on the stack"] = f"{built.scratch_bytes} bytes"
    return report


def choose_check(arguments: argparse.Namespace, stack: ExitStack) -> Callable[[Module], Report]:
    root = arguments.drivers and arguments.drivers.resolve()
    if arguments.gpu:
        if not root:
            raise CompilerError("--gpu needs --drivers")
        program = build_driver_program()
        compilers: SimpleQueue[Compiler] = SimpleQueue()
        for _ in range(arguments.jobs):
            compiler = Compiler(program, root, arguments.gpu, arguments.subgroup_size)
            stack.callback(compiler.close)
            compilers.put(compiler)
        print(f"{compiler.name}, with subgroups of {arguments.subgroup_size}")
        return partial(compile_with, compilers)

    translator = command_in(root, root / "usr/bin/spirv-cross") if root else ["spirv-cross"]
    for name in [VALIDATE[0], translator[-1]] if arguments.metal else [VALIDATE[0]]:
        if not shutil.which(name):
            raise CompilerError(f"{name} is not found")
    return partial(translate, translator) if arguments.metal else validate


def check_all(check: Callable[[Module], Report], modules: list[Module], jobs: int) -> bool:
    """Prints a line for each module of which there is something to say, then the totals."""
    verdicts: Counter[str] = Counter()
    kinds: Counter[str] = Counter()
    with ThreadPoolExecutor(jobs) as pool:
        for module, report in zip(modules, pool.map(check, modules)):
            verdict = "FAIL" if report.faults else "skip" if report.lacked else "pass"
            findings = report.faults | report.notes
            lacks = [f"needs {feature}" for feature in report.lacked]
            verdicts[verdict] += 1
            kinds.update([*findings, *lacks])
            parts = [report.figures, *lacks, *map(": ".join, findings.items())]
            if text := "; ".join(filter(None, parts)):
                print(f"{verdict}\t{text}\t{module}", flush=True)
    for kind, count in kinds.most_common():
        print(f"{count:6} {kind}")
    print(
        f"{verdicts['pass']} of {len(modules)} kernels pass, {verdicts['FAIL']} fail "
        f"and {verdicts['skip']} are skipped"
    )
    return verdicts["FAIL"] == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    target = parser.add_mutually_exclusive_group()
    target.add_argument("--metal", action="store_true", help="also translate with SPIRV-Cross")
    target.add_argument("--gpu", choices=GPUS, help="compile with Mesa's driver for this GPU")
    parser.add_argument("--drivers", type=Path, help="where Mesa and SPIRV-Cross are unpacked")
    parser.add_argument("--subgroup-size", type=int, default=32, help="for --gpu; default: 32")
    parser.add_argument(
        "--only", type=re.compile, default="", help="a pattern for a kernel's file and description"
    )
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="default: all cores")
    arguments = parser.parse_args()
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")

    saved = map(Module, arguments.folder.resolve().glob("*.spv"))
    modules = [module for module in saved if arguments.only.search(str(module))]
    if not modules:
        parser.error(f"{arguments.folder} has no .spv file to check")
    modules.sort(key=lambda module: (module.description, module.path))
    with ExitStack() as stack:
        try:
            check = choose_check(arguments, stack)
        except CompilerError as error:
            parser.error(str(error))
        return 0 if check_all(check, modules, arguments.jobs) else 1


if __name__ == "__main__":
    sys.exit(main())
