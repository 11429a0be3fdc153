"""What is compared where an operator has several right results.

Each function takes the results, on the CPU, and then the operator's arguments.
"""

import torch

from conformance.arguments import widened


def in_precision_of(model, function, *operands):
    """Computes in double precision, so that the check adds no error of its own."""
    return [each.to(model.dtype) for each in function(*widened(operands))]


def forms_only(results, *arguments, **options):
    return []


def chosen_by_index(position, default):
    """Any of several equal elements may be chosen. `dim` is the argument at `position`."""

    def invariants(results, tensor, *arguments, **options):
        if len(results) == 1 or tensor.dim() == 0:
            return results
        values, indices = results
        dim = options.get("dim", arguments[position] if position < len(arguments) else default)
        dim = default if dim is None else dim
        if indices.dim() < tensor.dim():
            indices = indices.unsqueeze(dim)
        are_distinct = indices.sort(dim).values.diff(dim=dim).all()
        return values, tensor.gather(dim, indices), are_distinct

    return invariants


def top_k(results, tensor, k, dim=-1, largest=True, is_sorted=True):
    values, chosen, *rest = chosen_by_index(0, -1)(results, tensor, dim)
    if is_sorted or tensor.dim() == 0:
        return values, chosen, rest
    return values.sort(dim).values, values == chosen, rest


def sorting(results, tensor, *arguments, stable=False, **options):
    return results if stable else chosen_by_index(0, -1)(results, tensor, *arguments, **options)


def sorting_order(results, tensor, *arguments, **options):
    return sorting(
        [tensor.sort(*arguments, **options).values, *results], tensor, *arguments, **options
    )


def singular_values(left, values, right_adjoint):
    def identities(left, values, right):
        count = values.shape[-1]
        product = (left[..., :count] * values.unsqueeze(-2)) @ right[..., :count, :]
        return product, left.mH @ left, right @ right.mH

    return values, in_precision_of(left, identities, left, values, right_adjoint)


def low_rank(results, *arguments, **options):
    left, values, right = results
    return singular_values(left, values, right.mH)


def hermitian_eigenvectors(results, *arguments, **options):
    def identities(values, vectors):
        return (vectors * values.unsqueeze(-2)) @ vectors.mH, vectors.mH @ vectors

    return results[0], in_precision_of(results[1], identities, *results)


def eigenvalues(results, *arguments, **options):
    # The real parts of a conjugate pair tie, so the two parts are sorted apart.
    values = results[0]
    return [part.sort().values for part in (values.real, values.imag, values.abs())]


def eigenvectors(results, matrix):
    def identities(matrix, values, vectors):
        residual = matrix.to(vectors.dtype) @ vectors - vectors * values.unsqueeze(-2)
        return residual, torch.linalg.vector_norm(vectors, dim=-2)

    return eigenvalues(results), in_precision_of(results[1], identities, matrix, *results)


def orthogonal_triangular(results, *arguments, **options):
    def identities(q, r):
        return (q @ r, q.mH @ q, r.tril(-1)) if q.numel() else (r.mH @ r, r.tril(-1))

    return in_precision_of(results[1], identities, *results)


def permuted_triangular(results, *arguments, **options):
    def identities(p, lower, upper):
        product = lower @ upper
        return p @ product if p.numel() else product, lower.triu(), upper.tril(-1)

    return in_precision_of(results[1], identities, *results)


def packed_triangular(results, *arguments, **options):
    return permuted_triangular(torch.lu_unpack(*results[:2])), results[2:]


def logarithms(results, *arguments, **options):
    """A complex logarithm is fixed only up to a multiple of 2πi."""
    if not results[0].is_complex():
        return results
    return results[0].real, torch.polar(torch.ones_like(results[0].imag), results[0].imag)


def shared_among_ties(gradients, tensor, *arguments, stable=False, **options):
    """Equal elements may trade their gradients."""
    if stable:
        return gradients
    values, order = gradients[0].flatten().sort()
    return [values[tensor.detach().flatten()[order].argsort(stable=True)]]


def in_order_of_eigenvalues(results):
    values = results if isinstance(results, torch.Tensor) else results[0]
    # A slanted direction keeps a conjugate pair from tying.
    order = (values.real + 0.3 * values.imag).argsort()
    if values is results:
        return values.gather(-1, order)
    return values.gather(-1, order), results[1].take_along_dim(order.unsqueeze(-2), -1)


# Which of several equal elements these choose is left open.
CHOOSING = ["kthvalue", "median", "mode", "msort", "nanmedian", "sort", "topk"]

INVARIANTS = {
    "argsort": sorting_order,
    "kthvalue": chosen_by_index(1, -1),
    "logcumsumexp": logarithms,
    "median": chosen_by_index(0, -1),
    "mode": chosen_by_index(0, -1),
    "nanmedian": chosen_by_index(0, -1),
    "sort": sorting,
    "topk": top_k,
    "linalg.eig": eigenvectors,
    "linalg.eigh": hermitian_eigenvectors,
    "linalg.eigvals": eigenvalues,
    "linalg.lu": permuted_triangular,
    "linalg.lu_factor": packed_triangular,
    "linalg.lu_factor_ex": packed_triangular,
    "linalg.qr": orthogonal_triangular,
    "linalg.svd": lambda results, *arguments, **options: singular_values(*results),
    "lu": packed_triangular,
    "pca_lowrank": low_rank,
    "qr": orthogonal_triangular,
    "svd": low_rank,
    "svd_lowrank": low_rank,
}


def invariants_of(entry):
    # PyTorch 2.11 has no such mark.
    is_uninitialised = getattr(entry, "has_nondeterministic_output", "empty" in entry.name)
    return forms_only if is_uninitialised else INVARIANTS.get(entry.name)


def gradient_invariants_of(entry):
    return shared_among_ties if entry.name in CHOOSING else None


def differentiated_of(entry, sample):
    """A function of the results that gives those to differentiate, in an order that is unique."""
    process = sample.output_process_fn_grad
    if entry.name in ("linalg.eig", "linalg.eigvals"):
        return lambda results: in_order_of_eigenvalues(process(results))
    return process
