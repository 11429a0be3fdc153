"""Replace PyTorch's functions and constructors so that the rest of PyTorch still knows them."""

import ctypes
import functools
import gc
from collections.abc import Callable, Mapping
from types import FunctionType, ModuleType
from typing import Any

import torch.jit._builtins

Function = Callable[..., Any]

_PY_TP_NEW = 65  # the number of the slot in CPython's stable ABI
_Construct = ctypes.PYFUNCTYPE(*[ctypes.py_object] * 4)  # (type, args, kwargs) -> instance
_get_slot = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_int)(
    ("PyType_GetSlot", ctypes.pythonapi)
)
_type_modified = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("PyType_Modified", ctypes.pythonapi))


def do_nothing(*_args: Any, **_kwargs: Any) -> None:
    pass


def wrap(owner: ModuleType | type, name: str, decorate: Callable[[Function], Function]) -> None:
    """Replace `owner.name` by `decorate(owner.name)`."""
    original = getattr(owner, name)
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


def _forwarding(function: Function) -> Function:
    @functools.wraps(function)
    def forward(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    return forward


def replace(answers: Mapping[str, Any], module: ModuleType, *submodules: ModuleType) -> None:
    """Put `answers` in place of those names in `module`, and in the submodules that define them."""
    for name, answer in answers.items():
        if isinstance(answer, FunctionType):
            # Dynamo has a rule for each name, and refuses to import if two names are one object.
            answer = _forwarding(answer)
            answer.__module__, answer.__name__, answer.__qualname__ = module.__name__, name, name
        for owner in (module, *submodules):
            if name in vars(owner):
                setattr(owner, name, answer)


def wrap_constructor(kind: type, decorate: Callable[[Function], Function]) -> None:
    """Pass calls of `kind`, a type defined in C, through `decorate`, and keep the type itself.

    A stand-in class would fail wherever the type is compared by identity, as `torch.device` is in
    TorchScript, Dynamo and `torch.library`. Python refuses to assign `__new__` on such a type, so
    this does what the assignment would: it stores the function and redirects the `tp_new` slot.
    """

    class DefinesNew:
        def __new__(cls) -> "DefinesNew":
            return super().__new__(cls)

    original = _get_slot(kind, _PY_TP_NEW)
    words = type.__basicsize__ // ctypes.sizeof(ctypes.c_void_p)
    # The slot's place is found, not assumed: it is the word of a type that holds its `tp_new`.
    calls_new = _get_slot(DefinesNew, _PY_TP_NEW)
    place = list((ctypes.c_void_p * words).from_address(id(DefinesNew))).index(calls_new)
    slots = (ctypes.c_void_p * (place + 1)).from_address(id(kind))
    if slots[place] != original:
        raise RuntimeError(f"this Python lays out {kind} in a way that Hekla cannot redirect")

    construct = _Construct(original)

    def new(cls: type, *args: Any, **kwargs: Any) -> Any:
        return construct(cls, args, kwargs)

    (namespace,) = gc.get_referents(kind.__dict__)
    namespace["__new__"] = staticmethod(decorate(new))
    slots[place] = calls_new
    _type_modified(kind)
