"""PyTorch's entries, and the tolerances that they declare."""

from typing import NamedTuple

import hypothesis
import torch
from torch.testing._comparison import default_tolerances

# Importing these locks torch.backends' switches and loads a Hypothesis profile, for all tests.
profile = hypothesis.settings.get_current_profile_name()
with torch.backends.__allow_nonbracketed_mutation():
    from torch.testing._internal import common_methods_invocations, common_modules
    from torch.testing._internal.common_device_type import precisionOverride, toleranceOverride
    from torch.testing._internal.opinfo.core import DecorateInfo
hypothesis.settings.load_profile(profile)

# Entries reseed before each call of a random operator, which would give one draw and no spread.
common_methods_invocations.wrapper_set_seed = lambda op, *args, **kwargs: op(*args, **kwargs)

OPERATORS = common_methods_invocations.op_db
MODULES = common_modules.module_db
ModuleErrorEnum = common_modules.ModuleErrorEnum

# PyTorch's tests of eager results. Its allowances for compilers and transforms do not apply.
EAGER_TESTS = (
    "TestBinaryUfuncs",
    "TestCommon",
    "TestConsistency",
    "TestFFT",
    "TestMasked",
    "TestMathBits",
    "TestModule",
    "TestReductions",
    "TestUnaryUfuncs",
)


class Tolerance(NamedTuple):
    rtol: float
    atol: float


def name_of(entry):
    return getattr(entry, "full_name", entry.name)


def dtype_name(dtype):
    return str(dtype).removeprefix("torch.")


def eager_decorators(entry, dtype):
    for each in entry.decorators:
        if not isinstance(each, DecorateInfo):
            yield each
        elif (
            (each.cls_name is None or each.cls_name.startswith(EAGER_TESTS))
            and each.device_type in (None, "cpu", "cuda")
            and (each.dtypes is None or dtype in each.dtypes)
        ):
            yield from each.decorators


def tolerance_of(entry, sample_dtype, result_dtype):
    """That of torch.testing.assert_close, or a wider one that the entry declares."""
    rtol, atol = default_tolerances(result_dtype)
    if not (result_dtype.is_floating_point or result_dtype.is_complex):
        return Tolerance(rtol, atol)
    for decorator in eager_decorators(entry, sample_dtype):
        for dtype in (sample_dtype, result_dtype):
            if isinstance(decorator, precisionOverride):
                atol = max(atol, decorator.d.get(dtype, 0))
            elif isinstance(decorator, toleranceOverride) and dtype in decorator.d:
                rtol, atol = max(rtol, decorator.d[dtype].rtol), max(atol, decorator.d[dtype].atol)
    return Tolerance(rtol, atol)
