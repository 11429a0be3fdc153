"""Holds Hekla to PyTorch's own samples of its operators and modules; see docs/conformance.md."""
