"""Operators that reduce, scan, order, index, rearrange or transform an array."""

from collections.abc import Callable
from operator import attrgetter

import torch
from torch import Tensor
from torch.nn import functional as F

from hekla_cli.bench.surface.pointwise import Call, named

SHORT = 16


def along_each(names: str, operand: str = "x", **options: object) -> dict[str, Call]:
    """Along rows, along columns, along short rows, and along all elements as one row."""
    layouts: dict[str, tuple[Callable[[Tensor], Tensor], int]] = {
        "": (lambda x: x, 1),
        "-columns": (lambda x: x, 0),
        "-short": (lambda x: x.view(-1, SHORT), 1),
        "-flat": (lambda x: x.view(-1), 0),
    }

    def bind(f: Call, shape: Callable[[Tensor], Tensor], dim: int) -> Call:
        def call(x: Tensor) -> object:
            return f(shape(x), dim=dim, **options)

        calls: dict[str, Call] = {
            "x": call,
            "distinct": lambda distinct: call(distinct),
            "mask": lambda mask: call(mask),
            "near_one": lambda near_one: call(near_one),
            "unit": lambda unit: call(unit),
        }
        return calls[operand]

    return {
        name + suffix: bind(attrgetter(name)(torch), *layout)
        for name in names.split()
        for suffix, layout in layouts.items()
    }


def scatter_reduce(how: str) -> Call:
    return lambda x, i, y: x.scatter_reduce(1, i, y, how)


def index_reduce(how: str) -> Call:
    return lambda x, rows, y: x.index_reduce(0, rows, y, how)


CALLS: dict[str, Call] = {
    **along_each("sum mean cumsum", "unit"),
    **along_each("var logsumexp linalg.vector_norm log_softmax logcumsumexp"),
    **along_each("prod cumprod", "near_one"),
    **along_each("amax max cummax sort median", "distinct"),
    **along_each("topk", "distinct", k=5),
    **along_each("kthvalue", "distinct", k=7),
    **along_each("quantile", "distinct", q=0.3),
    **named(
        torch,
        "amin cummin min nanmedian softmax",
        lambda f: lambda distinct: f(distinct, 1),
    ),
    **named(torch, "nanmean nansum std std_mean var_mean", lambda f: lambda unit: f(unit, 1)),
    **named(
        torch,
        "cov corrcoef cumulative_trapezoid diff fft.fftshift fliplr flipud gradient rot90 "
        "trapezoid tril triu",
        lambda f: lambda x: f(x),
    ),
    **named(torch, "cat column_stack dstack stack", lambda f: lambda x, y: f([x, y])),
    **{f"scatter_reduce-{how}": scatter_reduce(how) for how in ("sum", "prod", "mean", "amax")},
    **{f"index_reduce-{how}": index_reduce(how) for how in ("prod", "mean", "amax")},
    "block_diag": lambda x, side: torch.block_diag(*x.view(4, side // 2, -1)[:2]),
    "cartesian_prod": lambda vector, other_vector: torch.cartesian_prod(vector, other_vector),
    "channel_shuffle": lambda images: F.channel_shuffle(images, 4),
    "combinations": lambda vector: torch.combinations(vector),
    "cross": lambda volume_grid: torch.linalg.cross(volume_grid, volume_grid.flip(0)),
    "diag_embed": lambda vector: vector.diag_embed(),
    "diagonal_scatter": lambda x, vector: x.diagonal_scatter(vector),
    "dist": lambda x, y: x.dist(y, 3),
    "dot": lambda flat: flat.dot(flat),
    "gather": lambda x, i: x.gather(1, i),
    "gather-columns": lambda x, i: x.gather(0, i),
    "index": lambda x, rows: x[rows],
    "index-columns": lambda x, rows: x[:, rows],
    "index-pairs": lambda x, i, j: x[i, j],
    "index_add": lambda x, rows, y: x.index_add(0, rows, y),
    "index_add-flat": lambda flat, places, other_flat: flat.index_add(0, places, other_flat),
    "index_copy": lambda x, row_shuffle, y: x.index_copy(0, row_shuffle, y),
    "index_fill": lambda x, rows: x.index_fill(0, rows, 1),
    "index_put": lambda flat, shuffle, other_flat: flat.index_put([shuffle], other_flat),
    "index_put-add": lambda flat, places, other_flat: flat.index_put([places], other_flat, True),
    "index_select": lambda x, rows: x.index_select(0, rows),
    "index_select-columns": lambda x, rows: x.index_select(1, rows),
    "kron": lambda points, edge: points[:edge].kron(points[-edge:]),
    "masked_scatter": lambda x, mask, y: x.masked_scatter(mask, y),
    "masked_select": lambda x, mask: x.masked_select(mask),
    "median-all": lambda distinct: distinct.median(),
    "outer": lambda vector, other_vector: vector.outer(other_vector),
    "permute_copy": lambda images: torch.permute_copy(images, (0, 2, 3, 1)),
    "pixel_shuffle": lambda images: F.pixel_shuffle(images, 2),
    "pixel_unshuffle": lambda images: F.pixel_unshuffle(images, 2),
    "put": lambda x, shuffle, flat: x.put(shuffle, flat),
    "renorm": lambda x: x.renorm(2, 0, 1),
    "repeat": lambda points, edge: points.repeat(1, edge),
    "repeat_interleave": lambda flat, shift: flat.repeat_interleave(shift.view(-1) % 3),
    "roll": lambda x: x.roll((3, 5), (0, 1)),
    "scatter": lambda flat, shuffle, other_flat: flat.scatter(0, shuffle, other_flat),
    "scatter_add": lambda x, i, y: x.scatter_add(1, i, y),
    "scatter_add-few": lambda scale, shift, unit: scale.scatter_add(
        0, shift.view(-1), unit.view(-1)
    ),
    "segment_reduce": lambda tall, rows, edge: torch.segment_reduce(
        tall, "max", lengths=torch.full_like(rows, edge), unsafe=True
    ),
    "slice_scatter": lambda x, y: x.slice_scatter(y[:, ::2], 1, step=2),
    "take": lambda x, places: x.take(places),
    "topk-half": lambda distinct, side: distinct.topk(side // 2),
    "unfold_copy": lambda x: torch.unfold_copy(x, 1, 4, 3),
    "vander": lambda unit: torch.linalg.vander(unit[:, ::16], N=16),
}

WITHOUT_GRADIENT: dict[str, Call] = {
    **along_each("any count_nonzero", "mask"),
    **along_each("argmax aminmax"),
    **along_each("argsort", stable=True),
    **named(torch, "all nonzero", lambda f: lambda mask: f(mask)),
    **named(torch, "allclose equal", lambda f: lambda x, y: f(x, y)),
    **named(torch.fft, "fft fft2 hfft ifft ifft2 irfft irfft2", lambda f: lambda c: f(c)),
    **named(torch.fft, "ihfft rfft rfft2", lambda f: lambda x: f(x)),
    "fft-columns": lambda c: torch.fft.fft(c, dim=0),
    "fft-flat": lambda c: torch.fft.fft(c.view(-1)),
    "fft-short": lambda c: torch.fft.fft(c.view(-1, SHORT)),
    "fft-odd": lambda c: torch.fft.fft(c[:, 3:]),
    "fftn": lambda volumes: torch.fft.fftn(volumes, dim=(2, 3, 4)),
    "stft": lambda flat, scale: flat.stft(512, window=scale.new_ones(512), return_complex=True),
    "istft": lambda spectra, side: spectra.istft(side, window=spectra.real.new_ones(side)),
    "bincount": lambda i: i.view(-1).bincount(),
    "bincount-few": lambda shift: shift.view(-1).bincount(),
    "bincount-weights": lambda i, unit: i.view(-1).bincount(unit.view(-1)),
    "bucketize": lambda x, boundaries: torch.bucketize(x, boundaries),
    "histc": lambda x: x.histc(100, -2, 2),
    "isin": lambda i, rows: torch.isin(i, rows),
    "mode": lambda i: i.mode(1).values,
    "mode-short": lambda majorities: majorities.mode(1).values,
    "nonzero_static": lambda mask, count: mask.nonzero_static(size=count // 2),
    "one_hot": lambda labels, side: F.one_hot(labels, side),
    "searchsorted": lambda boundaries, x: torch.searchsorted(boundaries, x),
    "sort-half": lambda x: x.half().view(-1).sort(stable=True),
    "sort-long": lambda places: places.sort(stable=True),
    "trace": lambda unit: unit.trace(),
    "unique": lambda places: places.unique(return_inverse=True, return_counts=True),
    "unique-rows": lambda shift: shift.view(-1, SHORT).unique(dim=0),
    "unique_consecutive": lambda shift: shift.unique_consecutive(return_counts=True),
    "unravel_index": lambda places, side: torch.unravel_index(places, (side, side)),
}
