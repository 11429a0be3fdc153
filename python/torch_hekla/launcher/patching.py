"""Replace PyTorch's functions and constructors so that the rest of PyTorch still knows them."""

import ctypes
import functools
from collections.abc import Callable, Mapping
from types import FunctionType, ModuleType
from typing import Any

import torch.jit._builtins

Function = Callable[..., Any]

# Each function of PyTorch's that was replaced, and what took its place.
stand_ins: list[tuple[Any, Any]] = []

_PY_TP_NEW = 65  # the number of the slot in CPython's stable ABI
_PY_TPFLAGS_IMMUTABLETYPE = 1 << 8
_Construct = ctypes.PYFUNCTYPE(*[ctypes.py_object] * 4)  # (type, args, kwargs) -> instance
_get_slot = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_int)(
    ("PyType_GetSlot", ctypes.pythonapi)
)


def do_nothing(*_args: Any, **_kwargs: Any) -> None:
    pass


def assign(kind: type, name: str, value: Any) -> None:
    """`setattr` for a type defined in C, which Python marks as immutable.

    A stand-in class would fail wherever the type is compared by identity, as `torch.device` is in
    TorchScript, Dynamo and `torch.library`.
    """
    count = type.__basicsize__ // ctypes.sizeof(ctypes.c_ulong)
    words = (ctypes.c_ulong * count).from_address(id(kind))
    # The place of the flags is found, not assumed: it is the word of a type that holds them.
    flags = kind.__flags__
    place = next(index for index in range(count) if words[index] == flags)
    words[place] &= ~_PY_TPFLAGS_IMMUTABLETYPE
    try:
        setattr(kind, name, value)
    finally:
        words[place] |= flags & _PY_TPFLAGS_IMMUTABLETYPE


def wrap(owner: ModuleType | type, name: str, decorate: Callable[[Function], Function]) -> None:
    """Replace `owner.name` by `decorate(owner.name)`."""
    original: Any = getattr(owner, name)
    own_name = original.__name__
    wrapper = functools.wraps(original)(decorate(original))
    # pickle finds a function by these names, and TorchScript finds an operator by identity.
    wrapper.__name__ = name
    if isinstance(owner, ModuleType):
        wrapper.__module__, wrapper.__qualname__ = owner.__name__, name
    else:
        wrapper.__module__, wrapper.__qualname__ = owner.__module__, f"{owner.__name__}.{name}"
    if operator := torch.jit._builtins._find_builtin(original):
        torch.jit._builtins._register_builtin(wrapper, operator)
    # A lazy module's parameters refuse every method that is not in this list.
    allowed = torch.nn.UninitializedParameter._allowed_methods  # type: ignore[attr-defined]
    if original in allowed:
        allowed.append(wrapper)
    setattr(owner, name, wrapper)
    # Dynamo's rules name these homes, and `__torch_function__` is handed what it finds in them.
    for home in (torch._C, torch._C._fft):  # type: ignore[attr-defined]
        if getattr(home, own_name, None) is original:
            setattr(home, own_name, wrapper)
    if getattr(torch._C._VariableFunctions, name, None) is original:
        assign(type(torch._C._VariableFunctions), name, staticmethod(wrapper))
    stand_ins.append((original, wrapper))


def _forwarding(function: Function) -> Function:
    @functools.wraps(function)
    def forward(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    return forward


def replace(answers: Mapping[str, Any], module: ModuleType, *submodules: ModuleType) -> None:
    """Put `answers` in place of those names in `module`, and in the submodules that define them."""
    for name, answer in answers.items():
        owners = [owner for owner in (module, *submodules) if name in vars(owner)]
        if owners and isinstance(answer, FunctionType):
            # Dynamo has a rule for each name, and refuses to import if two names are one object.
            answer = _forwarding(answer)
            answer.__module__, answer.__name__, answer.__qualname__ = owners[0].__name__, name, name
            stand_ins.append((getattr(owners[0], name), answer))
        for owner in owners:
            setattr(owner, name, answer)


def wrap_constructor(kind: type, decorate: Callable[[Function], Function]) -> None:
    """Pass calls of `kind`, a type defined in C, through `decorate`, and keep the type itself."""
    construct = _Construct(_get_slot(kind, _PY_TP_NEW))

    def new(cls: type, *args: Any, **kwargs: Any) -> Any:
        return construct(cls, args, kwargs)

    assign(kind, "__new__", staticmethod(decorate(new)))
