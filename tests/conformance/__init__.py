"""Holds Hekla to PyTorch's own samples of its operators and modules.

See docs/contributing/conformance.md.
"""
