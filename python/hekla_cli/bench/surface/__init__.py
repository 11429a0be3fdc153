"""A case for each operator that computes, at about 16 million elements, and for its gradient."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from hekla_cli.bench.surface import algebra, arrays, layers, pointwise
from hekla_cli.bench.surface.operands import Operands
from hekla_cli.bench.work import NotApplicableError, Setting, Work

Call = Callable[..., Any]
Summary = Callable[[Sequence[Tensor]], Sequence[Tensor]]

TOLERANCE = 5e-3  # Convolutions may use TF32, and some problems are not well conditioned.
MOMENT_TOLERANCE = 8.0  # In standard errors of a mean of unit variance.


def real_values(results: Sequence[Tensor]) -> list[Tensor]:
    dense = [
        each if each.layout == torch.strided else each.to_sparse_coo().coalesce().values()
        for each in results
    ]
    return [
        torch.view_as_real(each.resolve_conj()) if each.is_complex() else each for each in dense
    ]


def magnitudes(results: Sequence[Tensor]) -> list[Tensor]:
    """For factorisations whose vectors have any sign and order."""
    return [torch.linalg.vector_norm(each.abs(), 1) for each in results]


def moments(results: Sequence[Tensor]) -> list[Tensor]:
    draws = results[0].double().atan()  # Some distributions have no mean.
    return [torch.stack([draws.mean(), draws.std(), draws.new_ones(())])]


def tensors_of(results: Any) -> list[Tensor]:
    leaves = tree_leaves(tuple(results) if isinstance(results, tuple) else results)
    return [torch.as_tensor(each) for each in leaves]


def operands_for(call: Call, operands: Operands) -> tuple[list[Any], str]:
    """A call names what it needs by its parameters, which are attributes of `Operands`."""
    parameters = inspect.signature(call).parameters.values()
    given = [getattr(operands, each.name) for each in parameters if each.default is each.empty]
    shapes = ["×".join(map(str, each.shape)) for each in given if isinstance(each, Tensor)]
    return given, ", ".join(dict.fromkeys(shapes))


def forward(setting: Setting, call: Call, summary: Summary, is_batch: bool = False) -> Work:
    operands = Operands(setting, is_batch)
    given, description = operands_for(call, operands)
    tolerance = MOMENT_TOLERANCE / operands.side if summary is moments else TOLERANCE
    return Work(description, lambda: tensors_of(call(*given)), tolerance, summary=summary)


def backward(setting: Setting, call: Call) -> Work:
    operands = Operands(setting, is_batch=False)
    given, description = operands_for(call, operands)
    inputs = [
        each.requires_grad_()
        for each in given
        if isinstance(each, Tensor) and each.is_floating_point()
    ]
    outputs = [each for each in tensors_of(call(*given)) if each.requires_grad]
    if not outputs:
        raise NotApplicableError("it has no gradient")
    cotangents = [operands.uniform(*each.shape).to(each.dtype) for each in outputs]

    def run() -> list[Tensor]:
        found = torch.autograd.grad(outputs, inputs, cotangents, True, allow_unused=True)
        return [each for each in found if each is not None]

    return Work(description, run, TOLERANCE, summary=real_values)


def cases(
    calls: dict[str, Call], summary: Summary, name: str = "op-{}", is_batch: bool = False
) -> dict[str, Callable[[Setting], Work]]:
    return {
        name.format(label): partial(forward, call=call, summary=summary, is_batch=is_batch)
        for label, call in calls.items()
    }


GROUPS: dict[str, dict[str, Callable[[Setting], Work]]] = {
    "ops-pointwise": cases(pointwise.CALLS, real_values),
    "ops-random": cases(pointwise.RANDOM, moments),
    "ops-arrays": cases(arrays.CALLS | arrays.WITHOUT_GRADIENT, real_values),
    "ops-layers": cases(layers.CALLS, real_values),
    "ops-products": cases(algebra.PRODUCTS, real_values),
    "ops-linalg": {
        **cases(algebra.SOLVES, real_values),
        **cases(algebra.SPECTRA, magnitudes),
        **cases(algebra.SOLVES, real_values, "op-{}-batch", is_batch=True),
        **cases(algebra.SPECTRA, magnitudes, "op-{}-batch", is_batch=True),
    },
    "ops-gradients": {
        f"grad-{label}": partial(backward, call=call)
        for label, call in (arrays.CALLS | layers.CALLS).items()
    },
}
