"""The start-up hook of `hekla run`, which puts this folder first on PYTHONPATH.

It waits for the program to import torch. Programs set variables such as OMP_NUM_THREADS before
that import, and a process that never uses torch should not pay for it.
"""

import importlib
import importlib.machinery
import importlib.util
import os
import sys
from types import ModuleType


class PoseAfterImport:
    """A meta path finder that poses when the outermost import of torch or torch_hekla ends."""

    def __init__(self, names: list[str]) -> None:
        self._names = names
        self._is_importing = False

    def find_spec(
        self, name: str, path: object = None, target: object = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name not in ("torch", "torch_hekla") or self._is_importing:
            return None
        self._is_importing = True
        try:
            spec = importlib.util.find_spec(name)
            if not spec or not spec.loader:
                return spec
            if not importlib.util.find_spec("torch_hekla"):  # another installation's Python
                print(f"hekla run: {sys.executable} has no Hekla to pose with", file=sys.stderr)
                return spec
        finally:
            self._is_importing = False
        execute = spec.loader.exec_module

        def execute_and_pose(module: ModuleType) -> None:
            self._is_importing = True
            execute(module)
            sys.meta_path.remove(self)
            importlib.import_module("torch_hekla").pose_as(*self._names)

        spec.loader.exec_module = execute_and_pose  # type: ignore[method-assign]
        return spec


def run_shadowed_sitecustomize() -> None:
    """Leave `sys.path` as `python` would, and run the sitecustomize that this one hides."""
    folder = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        module = sys.modules["sitecustomize"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


if os.environ.get("HEKLA_POSE"):
    sys.meta_path.insert(0, PoseAfterImport(os.environ["HEKLA_POSE"].split(",")))
    if "cuda" in os.environ["HEKLA_POSE"] and importlib.util.find_spec("hekla_cli"):
        importlib.import_module("hekla_cli.cuda_packages").hide()
run_shadowed_sitecustomize()
