"""The public names and signatures are those in public_names.txt.

After a deliberate change, running this file under `./dev exec python` writes that list again.
"""

import contextlib
import dataclasses
import inspect
import io
import re
from pathlib import Path

import torch

import torch_hekla
from hekla_cli.main import COMMANDS, main

LIST = Path(__file__).with_name("public_names.txt")
ROOT = Path(__file__).parents[2]


def is_ours(value):
    return getattr(value, "__module__", "").startswith("torch_hekla")


def signature_of(function):
    """Without annotations, whose text depends on the versions of Python and PyTorch."""
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature(
        [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    )


def describe(name, value):
    if not callable(value):
        yield name
        return
    yield f"{name}{signature_of(value)}"
    if inspect.isclass(value) and not dataclasses.is_dataclass(value):
        members = {key for base in value.__mro__ if is_ours(base) for key in vars(base)}
        for key in sorted(members):
            if not key.startswith("_") or key in ("__enter__", "__call__", "__getattr__"):
                yield from describe(f"{name}.{key}", getattr(value, key))


def options_of(command):
    with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
        main([command, "--help"])
    usage = text.getvalue().partition("\n\n")[0]
    for option in sorted(set(re.findall(r"--[a-z][\w-]*", usage))):
        yield f"hekla {command} {option}"


def public_names():
    for name in torch_hekla.__all__:
        yield from describe(f"torch_hekla.{name}", getattr(torch_hekla, name))
    for name in sorted({*torch.hekla.__all__, *vars(type(torch.hekla))}):
        if not name.startswith("_"):
            yield from describe(f"torch.hekla.{name}", getattr(torch.hekla, name))
    # What `compile_shader` and `profile_kernels` hand out.
    for kind in (torch.hekla.shaders.Kernel, torch.hekla.diagnostics.KernelTime):
        yield from describe(kind.__name__, kind)
    for owner in (torch.Tensor, torch.UntypedStorage, torch.nn.Module, torch.distributed.Backend):
        yield from (f"{owner.__name__}.{key}" for key in dir(owner) if "hekla" in key.lower())
    for command in COMMANDS:
        yield from options_of(command)
    settings = (ROOT / "src/gpu/support/settings.cpp").read_text(encoding="utf-8")
    yield from sorted(set(re.findall(r'"(HEKLA_[A-Z_]+)"', settings)))


def test_the_public_names_are_the_listed_ones():
    assert list(public_names()) == LIST.read_text(encoding="utf-8").splitlines()


def test_each_function_of_the_device_module_is_exported():
    defined = {
        name
        for name, value in vars(torch.hekla).items()
        if callable(value) and is_ours(value) and not name.startswith("_")
    }
    assert defined <= set(torch.hekla.__all__)


if __name__ == "__main__":
    LIST.write_text("".join(f"{line}\n" for line in public_names()), encoding="utf-8")
