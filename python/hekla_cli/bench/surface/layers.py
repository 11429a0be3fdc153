"""The operators of torch.nn.functional: windows, norms, lookups and losses."""

import torch
from torch import Tensor
from torch.nn import functional as F

from hekla_cli.bench.surface.pointwise import Call, named


def for_each_rank(name: str, call: Call, ranks: str = "123") -> dict[str, Call]:
    """`name` has a place for the rank. `call` gets the rank and the input."""
    calls: dict[str, Call] = {
        "1": lambda signals: call(1, signals),
        "2": lambda images: call(2, images),
        "3": lambda volumes: call(3, volumes),
    }
    return {name.format(rank): calls[rank] for rank in ranks}


def pooling(name: str, *arguments: object) -> dict[str, Call]:
    return for_each_rank(name, lambda rank, x: getattr(F, name.format(rank))(x, *arguments))


def padding(mode: str) -> dict[str, Call]:
    return for_each_rank(f"pad{{}}d-{mode}", lambda rank, x: F.pad(x, [2, 1] * rank, mode))


def resizing(mode: str, ranks: str, factor: float, antialias: bool = False) -> dict[str, Call]:
    return for_each_rank(
        f"interpolate{{}}d-{mode}-{'up' if factor > 1 else 'down'}{'-antialias' * antialias}",
        lambda _, x: F.interpolate(x, scale_factor=factor, mode=mode, antialias=antialias),
        ranks,
    )


def unpooling(rank: int, x: Tensor) -> Tensor:
    pooled = getattr(F, f"max_pool{rank}d")(x, 2, return_indices=True)
    return getattr(F, f"max_unpool{rank}d")(*pooled, 2)


def fractional_pooling(rank: int, x: Tensor) -> Tensor:
    samples = x.new_full((*x.shape[:2], rank), 0.4)
    return getattr(F, f"fractional_max_pool{rank}d")(
        x, 2, output_ratio=[0.7] * rank, _random_samples=samples
    )


def sampling(mode: str) -> Call:
    return lambda images, plane_grid: F.grid_sample(images, plane_grid, mode, align_corners=False)


def bags(mode: str) -> Call:
    return lambda tall, places, edge: F.embedding_bag(
        places[: len(tall)].view(-1, edge) % len(tall), tall, mode=mode
    )


def distances(p: float) -> Call:
    return lambda points, other_points: torch.cdist(points, other_points, p)


def alignment_loss(signals: Tensor, i: Tensor, edge: int) -> Tensor:
    scores = signals.view(edge * 8, -1, edge).log_softmax(2)
    steps, batch, classes = scores.shape
    targets = i[:batch, :edge] % (classes - 1) + 1
    return F.ctc_loss(scores, targets, torch.full([batch], steps), torch.full([batch], edge))


CALLS: dict[str, Call] = {
    **pooling("avg_pool{}d", 3, 2, 1),
    **pooling("max_pool{}d", 3, 2, 1),
    **pooling("adaptive_avg_pool{}d", 7),
    **pooling("adaptive_max_pool{}d", 7),
    **for_each_rank("max_unpool{}d", unpooling),
    **for_each_rank("fractional_max_pool{}d", fractional_pooling, "23"),
    **padding("constant"),
    **padding("reflect"),
    **padding("replicate"),
    **padding("circular"),
    **resizing("nearest", "123", 1.5),
    **resizing("nearest-exact", "2", 0.5),
    **resizing("area", "2", 0.7),
    **resizing("linear", "1", 1.5),
    **resizing("bilinear", "2", 1.5),
    **resizing("bilinear", "2", 0.5),
    **resizing("bilinear", "2", 0.4, antialias=True),
    **resizing("bicubic", "2", 1.5),
    **resizing("bicubic", "2", 0.4, antialias=True),
    **resizing("trilinear", "3", 1.5),
    **{f"grid_sample-{mode}": sampling(mode) for mode in ("nearest", "bilinear", "bicubic")},
    "grid_sample3d": lambda volumes, volume_grid: F.grid_sample(
        volumes, volume_grid, align_corners=False
    ),
    "unfold": lambda images: F.unfold(images, 3, stride=2),
    "fold": lambda signals, edge: F.fold(signals, edge + 1, 2),
    "conv1d": lambda signals, taps: F.conv1d(signals, taps[..., 0]),
    "conv2d": lambda images, taps: F.conv2d(images, taps),
    "conv3d": lambda volumes, volume_taps: F.conv3d(volumes, volume_taps),
    "conv_transpose1d": lambda signals, taps: F.conv_transpose1d(signals, taps[..., 0], stride=2),
    "conv_transpose2d": lambda images, taps: F.conv_transpose2d(images, taps, stride=2),
    "conv_transpose3d": lambda volumes, volume_taps: F.conv_transpose3d(volumes, volume_taps),
    "scaled_dot_product_attention": lambda images, edge: F.scaled_dot_product_attention(
        *[images.view(edge, 4, -1, edge)] * 3
    ),
    "batch_norm": lambda images, scale, bias: F.batch_norm(images, None, None, scale, bias, True),
    "group_norm": lambda images, scale, bias: F.group_norm(images, 4, scale, bias),
    "instance_norm": lambda images: F.instance_norm(images),
    "layer_norm": lambda x, vector, other_vector: F.layer_norm(
        x, vector.shape, vector, other_vector
    ),
    "rms_norm": lambda x, vector: F.rms_norm(x, vector.shape, vector),
    "local_response_norm": lambda images: F.local_response_norm(images, 5),
    "normalize": lambda x: F.normalize(x),
    "prelu": lambda images, scale: F.prelu(images, scale),
    "weight_norm": lambda x, vector: torch._weight_norm(x, vector[:, None]),
    "embedding": lambda points, i: F.embedding(i[:, : points.shape[1]], points),
    **{f"embedding_bag-{mode}": bags(mode) for mode in ("sum", "mean", "max")},
    **{f"cdist-{p}": distances(p) for p in (1, 2, 3)},
    "pdist": lambda points: F.pdist(points),
    **named(
        F,
        "cosine_similarity huber_loss l1_loss mse_loss pairwise_distance smooth_l1_loss",
        lambda f: lambda x, y: f(x, y),
    ),
    **named(
        F,
        "binary_cross_entropy_with_logits multilabel_soft_margin_loss poisson_nll_loss "
        "soft_margin_loss",
        lambda f: lambda x, unit: f(x, unit.detach()),
    ),
    **named(
        F, "cross_entropy multi_margin_loss nll_loss", lambda f: lambda x, labels: f(x, labels)
    ),
    "binary_cross_entropy": lambda unit, other_unit: F.binary_cross_entropy(unit, other_unit),
    "cosine_embedding_loss": lambda x, y, labels: F.cosine_embedding_loss(x, y, labels % 2 * 2 - 1),
    "cross_entropy-images": lambda images, i, edge: F.cross_entropy(
        images, i[:edge].view(edge, edge, edge) % edge
    ),
    "ctc_loss": alignment_loss,
    "gaussian_nll_loss": lambda x, y, positive: F.gaussian_nll_loss(x, y, positive),
    "hinge_embedding_loss": lambda x, i: F.hinge_embedding_loss(x, i % 2 * 2 - 1),
    "kl_div": lambda x, unit: F.kl_div(x, unit, reduction="batchmean"),
    "margin_ranking_loss": lambda x, y, z: F.margin_ranking_loss(x, y, z),
    "multilabel_margin_loss": lambda tall, label_lists: F.multilabel_margin_loss(
        tall.view_as(label_lists), label_lists
    ),
    "triplet_margin_loss": lambda x, y, z: F.triplet_margin_loss(x, y, z),
}
