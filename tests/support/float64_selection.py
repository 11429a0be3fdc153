"""A pytest plugin that keeps only the tests that use doubles: `-p float64_selection`."""

import inspect
import re

import pytest

DOUBLES = re.compile(r"float64|double|complex128|assert_derivatives_are_right")
ANY_DTYPE = re.compile(r"torch\.(b?float|u?int|complex|bool)")


def uses_doubles(test: pytest.Function) -> bool:
    """Goes by the test's dtype parameters, and by its text if it has none."""
    parameters = repr(test.callspec.params) if hasattr(test, "callspec") else ""
    text = parameters if ANY_DTYPE.search(parameters) else inspect.getsource(test.function)
    return bool(DOUBLES.search(text))


def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    items[:] = filter(uses_doubles, items)
