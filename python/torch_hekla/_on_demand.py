"""Installs parts of Hekla when a program first imports the library that they serve."""

import importlib.machinery
import importlib.util
import pkgutil
import sys
from collections.abc import Sequence
from types import ModuleType

# Importing these takes seconds, which a program that does not use them should not pay.
_INSTALLERS = {
    "torch._dynamo.device_interface": "torch_hekla.compiler.installation:into_dynamo",
    "torch._functorch.partitioners": "torch_hekla.compiler.installation:into_partitioner",
    "torch._inductor.compile_fx": "torch_hekla.compiler.installation:into_inductor",
    "torch._higher_order_ops.associative_scan": "torch_hekla._scans:install",
    "torch.nested._internal.sdpa": "torch_hekla._attention:into_jagged_tensors",
    "torch.nn.attention.flex_attention": "torch_hekla._attention:into_flex_attention",
    "torch.distributed.checkpoint": "torch_hekla._checkpoints:install",
    "transformers.integrations.hub_kernels": "torch_hekla._hub_kernels:install",
    "torchaudio.functional.filtering": "torch_hekla._torchaudio:install",
    "bitsandbytes": "torch_hekla._bitsandbytes:install",
    "diffusers.quantizers.gguf.utils": "torch_hekla._diffusers_gguf:install",
}


def _install(trigger: str) -> None:
    pkgutil.resolve_name(_INSTALLERS[trigger])()


class _InstallAfterImport:
    """A meta path finder."""

    def __init__(self) -> None:
        self._finding: set[str] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name not in _INSTALLERS or name in self._finding:
            return None
        self._finding.add(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._finding.remove(name)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_install(module: ModuleType) -> None:
                execute(module)
                _install(name)

            spec.loader.exec_module = execute_and_install  # type: ignore[method-assign]
        return spec


def after_import(trigger: str, installer: str) -> None:
    """Calls `installer`, a "module:function", once `trigger` is imported, which may be now."""
    _INSTALLERS[trigger] = installer
    if trigger in sys.modules:
        _install(trigger)


def install() -> None:
    sys.meta_path.insert(0, _InstallAfterImport())
    for trigger in [name for name in _INSTALLERS if name in sys.modules]:
        _install(trigger)
