"""Lets the tests of PyTorch 2.6 import on later versions, whose helpers have changed."""

import importlib
import os
import subprocess
import sys
import types
from functools import partial
from typing import Any

import torch


def install(device: str) -> None:
    def helpers(name: str) -> Any:
        return importlib.import_module(f"torch.testing._internal.{name}")

    # Before 2.13 this froze only the generators of the CPU and CUDA.
    if device == "hekla":
        frozen = partial(torch.random.fork_rng, device_type=device)
        helpers("common_utils").freeze_rng_state = frozen

    layers, operators = helpers("common_nn"), helpers("common_methods_invocations")
    flex = importlib.import_module("torch.nn.attention.flex_attention")
    for module, name, value in (
        (helpers("common_cuda"), "tf32_is_not_fp32", lambda: False),
        (helpers("common_mkldnn"), "bf32_on_and_off", lambda *_: lambda test: test),
        (layers, "new_module_tests", layers.get_new_module_tests()),
        (operators, "binary_ufuncs_and_refs", operators.binary_ufuncs),
        (flex, "create_nested_block_mask", None),
    ):
        vars(module).setdefault(name, value)

    # Some files name the two devices that they were written for.
    devices = helpers("common_device_type")
    instantiate = devices.instantiate_device_type_tests

    def instantiate_for_any(*args: Any, only_for: Any = None, **options: Any) -> None:
        is_for_gpus = only_for is None or "cuda" in only_for
        instantiate(*args, only_for=None if is_for_gpus else only_for, **options)

    devices.instantiate_device_type_tests = instantiate_for_any

    example = types.ModuleType("test_cpp_extensions_open_device_registration")
    vars(example)["generate_faked_module"] = None
    sys.modules[example.__name__] = example

    check_output = subprocess.check_output

    def answer_as_macos(command: Any, **options: Any) -> Any:
        if command == ["sysctl", "-n", "hw.memsize"]:
            return str(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")).encode()
        return check_output(command, **options)

    subprocess.check_output = answer_as_macos  # type: ignore[assignment]


def mend(tests: type) -> None:
    """`super(self.__class__, self)` recurses, now that a device's class derives from this one."""
    for base in tests.__mro__:
        for name in ("setUp", "tearDown"):
            if base.__name__ == "TestLinalg" and name in vars(base):
                delattr(base, name)
