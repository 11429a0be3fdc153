"""Explains why `backward()` fails for CUDA and `mps` tensors once Hekla has been imported.

Autograd takes each node's stream from the one accelerator, and asserts that a GPU's gradient has
one. An outside device becomes that accelerator by being named, which nothing can undo.
"""

import functools
from typing import Any

import torch

_EXPLANATION = (
    "PyTorch cannot differentiate tensors on a real CUDA or mps device after `import torch_hekla`, "
    "because autograd serves one kind of GPU in a process, and that is now Hekla. Move the model "
    'to "hekla", or start the program with `hekla run`, or use the other GPU in a process that '
    "does not import torch_hekla."
)


def install() -> None:
    if not (torch.backends.cuda.is_built() or torch.backends.mps.is_built()):
        return
    run = torch.autograd._engine_run_backward

    @functools.wraps(run)
    def run_or_explain(*args: Any, **kwargs: Any) -> Any:
        try:
            return run(*args, **kwargs)
        except RuntimeError as error:
            if "_stream INTERNAL ASSERT FAILED" in str(error).partition("\n")[0]:
                raise RuntimeError(_EXPLANATION) from None
            raise

    torch.autograd._engine_run_backward = run_or_explain
