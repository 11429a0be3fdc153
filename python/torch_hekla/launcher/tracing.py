"""Makes Dynamo give traced code the answers that it would get eagerly, with no graph break."""

import functools
from types import FunctionType, MethodDescriptorType
from typing import Any

import torch
from torch._C._dynamo.eval_frame import _FrameAction, _FrameExecStrategy, set_code_exec_strategy
from torch._dynamo import trace_rules
from torch._dynamo.device_interface import CudaInterface
from torch._dynamo.guards import GuardBuilder, install_guard
from torch._dynamo.source import AttrSource, DictGetItemSource
from torch._dynamo.symbolic_convert import tls
from torch._dynamo.utils import common_constant_types
from torch._dynamo.variables import ConstantVariable, TensorVariable
from torch._dynamo.variables import torch as functions

from torch_hekla import device as hekla
from torch_hekla.launcher import identity, names
from torch_hekla.launcher.callers import traced_module
from torch_hekla.launcher.cuda import DeviceProperties
from torch_hekla.launcher.patching import Function, stand_ins

_find_tensor_methods = trace_rules.get_tensor_method.__wrapped__


def current_module() -> str | None:
    """The module whose code is being traced. What it sees from here on is guarded."""
    if (root := getattr(tls, "current_tx", None)) is None:
        return None
    frame = root.output.current_tx
    while (module := frame.f_globals.get("__name__") or "").startswith("torch._dynamo.polyfills"):
        frame = frame.parent
    names.wants_mps.setdefault(module, False)
    wishes = AttrSource(root.import_source(names.__name__), "wants_mps")
    install_guard(DictGetItemSource(wishes, module).make_guard(GuardBuilder.CONSTANT_MATCH))
    return module


def _flag(kind: str) -> Function:
    def read(tensor: TensorVariable, tx: object) -> Any:
        if tensor.device is None:
            return None
        own = tensor.device.type
        is_posed = own == "hekla" and kind != "hekla"
        seen = identity.name_for(traced_module()) if is_posed else own
        return ConstantVariable.create(seen == kind)

    return read


@functools.cache
def _tensor_methods() -> frozenset[Any]:
    """Dynamo would know only those that are written in C."""
    ours = {new for old, new in stand_ins if isinstance(old, MethodDescriptorType)}
    return _find_tensor_methods() | ours


def _queries() -> list[Function]:
    """Functions that Dynamo would put in the graph, though they return no tensor."""
    cuda, backends = torch.cuda, torch.backends
    return [
        *(cuda.device_count, cuda.get_device_capability, cuda.get_device_name, cuda.is_available),
        *(cuda.is_bf16_supported, cuda.is_tf32_supported, cuda.get_device_properties),
        *(backends.cuda.is_built, backends.cudnn.is_available, backends.cudnn.version),
        *(backends.mps.is_available, backends.mps.is_built, backends.mps.is_macos_or_newer),
        *(torch.mps.is_available, torch.mps.device_count, cuda.is_current_stream_capturing),
    ]


def install() -> None:
    """Runs again whenever the pose grows."""
    common_constant_types.update((identity.MpsOrCuda, DeviceProperties))
    for kind in ("cuda", "mps", "hekla"):
        setattr(TensorVariable, f"method_attr_is_{kind}", _flag(kind))

    folded: Any = functions.constant_fold_functions
    guarded: Any = functions.constant_fold_functions_need_guards
    # Dynamo's own form of this calls the real CUDA.
    contexts: Any = functions.supported_ctx_manager_classes
    contexts.pop(torch.cuda.use_mem_pool, None)
    if "cuda" in names.posed:  # Dynamo would take it for another device's stream than Hekla's.
        CudaInterface.current_stream = staticmethod(hekla.current_stream)  # type: ignore[arg-type]
    skip = _FrameExecStrategy(_FrameAction.SKIP, _FrameAction.SKIP)
    for original, stand_in in stand_ins:
        # Where eager code calls one, it is no frame to compile.
        if isinstance(stand_in, FunctionType):
            set_code_exec_strategy(stand_in.__code__, skip)
        for table in (folded, guarded):
            if original in table:
                table[stand_in] = None
    for query in _queries():
        folded[query] = None
        rule = functions.TorchInGraphFunctionVariable
        trace_rules.manual_torch_name_rule_map[f"{query.__module__}.{query.__name__}"] = rule
    guarded[torch.cuda.is_current_stream_capturing] = None  # The other answers never change.
    trace_rules.get_tensor_method = _tensor_methods
    trace_rules.clear_lru_cache()
    functions.TorchInGraphFunctionVariable._get_handlers.cache_clear()
