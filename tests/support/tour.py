"""One use of each engine, forward and backward, for tests that need a process of their own."""

import torch
import torch.nn.functional as F

from support.comparison import assert_matches_cpu, sample
from support.compiled import assert_compiled_matches_cpu


def network(image, kernel, projection):
    features = F.conv2d(image, kernel, padding=1)
    features = F.silu(F.batch_norm(features, None, None, training=True))
    coarse = F.interpolate(F.max_pool2d(features, 2), scale_factor=2)
    rows = torch.cat([features, coarse], 1).flatten(2).transpose(1, 2)
    return F.log_softmax(F.layer_norm(rows, [16]) @ projection, -1).mean(1)


def selection(values):
    ordered, order = values.sort(stable=True)
    chosen = values[order[::3]]
    counts = torch.zeros_like(values).index_add_(0, order % 7, values)
    return ordered.cumsum(0), chosen[chosen > 0], counts, values.topk(5).values, values.unique()


def generated(table, rows):
    sums = torch.zeros_like(table).index_add_(0, rows, table[rows].exp())
    return sums.t().contiguous(), table.flatten().softmax(0), table.var(0), table.argmax(1)


def check():
    torch.manual_seed(0)
    shapes = [(2, 8, 12, 12), (8, 8, 3, 3), (16, 24)]
    leaves = [sample(*shape).requires_grad_() for shape in shapes]
    assert_matches_cpu(network, *leaves, rtol=1e-3, atol=1e-4)
    assert_matches_cpu(selection, sample(5000, dtype=torch.int32), exact=True)
    image, kernel = (
        sample(*shape, dtype=torch.int8, low=-2, high=2).half() for shape in shapes[:2]
    )
    assert_matches_cpu(F.conv2d, image, kernel, padding=1, exact=True)
    with torch.profiler.profile():
        assert_compiled_matches_cpu(generated, sample(700, 72), torch.randint(700, (90,)))
