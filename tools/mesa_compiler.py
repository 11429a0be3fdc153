"""Mesa's compilers for AMD's and Apple's GPUs, run without the card.

See docs/contributing/drivers.md.
"""

import os
import re
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from spirv_module import Module

BUILD = Path(__file__).resolve().parent.parent / "build" / "dev"
# Each with Mesa's driver, and its stand-in for the kernel's.
GPUS = {
    **dict.fromkeys(("renoir", "navi10", "navi21", "navi31", "gfx1201"), ("radeon", "amdgpu")),
    "m1": ("asahi", "asahi"),
}


class CompilerError(Exception):
    pass


@dataclass(frozen=True)
class Executable:
    instructions: int
    registers: int
    spills: int
    scratch_bytes: int
    truncations: int


def command_in(root: Path, program: Path, *options: str) -> list[str]:
    """Runs `program` on the libraries below `root`, whose glibc may be newer than the system's."""
    linker = next(root.glob("usr/lib/*-linux-gnu/ld-linux*"), None)
    if linker is None:
        raise CompilerError(f"{root} holds no unpacked libc6")
    return [str(linker), "--library-path", str(linker.parent), *options, str(program)]


def build_driver_program() -> Path:
    command = ["cmake", "--build", str(BUILD), "--target", "build_pipelines"]
    if (result := subprocess.run(command, capture_output=True, text=True)).returncode != 0:
        raise CompilerError(f"build_pipelines does not build:\n{result.stdout}{result.stderr}")
    return BUILD / "tools" / "build_pipelines"


class Compiler:
    """One process of build_pipelines.cpp, which is started again after a module ends it."""

    def __init__(self, program: Path, root: Path, gpu: str, subgroup_size: int) -> None:
        driver, shim = GPUS[gpu]
        preload = ("--preload", f"lib{shim}_noop_drm_shim.so")
        self._command = [*command_in(root, program, *preload), str(subgroup_size)]
        self._environment = os.environ | {
            "AMDGPU_GPU_ID": gpu,
            "MESA_SHADER_CACHE_DISABLE": "true",
            "VK_DRIVER_FILES": str(root / f"usr/share/vulkan/icd.d/{driver}_icd.json"),
            "VK_LOADER_LAYERS_DISABLE": "~all~",
        }
        device = self._start()
        self.name = re.findall(r"^name (.*)", device, re.M)[0]
        self._shared_bytes = int(re.findall(r"^shared_bytes (.*)", device, re.M)[0])
        self._capabilities = set(re.findall(r"^capability (.*)", device, re.M))
        self._matrices = set()
        for shape in re.findall(r"^matrix (\d+)x(\d+)x(\d+)", device, re.M):
            m, n, k = map(int, shape)
            self._matrices |= {(0, m, k), (1, k, n), (2, m, n)}

    def lacks(self, module: Module) -> list[str]:
        missing = sorted(module.capabilities - self._capabilities)
        if not module.matrices <= self._matrices:
            missing.append("matrices of that shape")
        if module.shared_bytes > self._shared_bytes:
            missing.append("that much shared memory")
        return missing

    def compile(self, module: Module) -> Executable:
        if self._process.returncode is not None:
            self._start()
        print(module.path, file=self._process.stdin, flush=True)
        answer = self._read_answer()
        statistics = dict(re.findall(r"^statistic (.*)=(\d+)", answer, re.M))

        def either(radv: str, asahi: str) -> int:
            return int(statistics.get(radv) or statistics[asahi])

        return Executable(
            instructions=either("Instructions", "Instructions"),
            registers=either("VGPRs", "GPRs"),
            spills=either("Spilled VGPRs", "Spills"),
            scratch_bytes=either("Scratch size", "Scratch"),
            truncations=len(re.findall(r"_cvt_pk_?rtz_f16_f32", answer)),
        )

    def close(self) -> None:
        if self._process.returncode is None:
            self._process.communicate()

    def _start(self) -> str:
        self._process = subprocess.Popen(
            self._command,
            env=self._environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        return self._read_answer()

    def _read_answer(self) -> str:
        lines: list[str] = []
        for line in self._process.stdout or ():
            if line == "end\n":
                return "".join(lines)
            lines.append(line)
        self.close()
        if self._process.returncode < 0:
            lines.append(f"({signal.strsignal(-self._process.returncode)})")
        raise CompilerError(" ".join("".join(lines).split())[-500:])
