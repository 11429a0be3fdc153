"""A small case of each engine in every dtype that it takes, for tests in their own process."""

import torch
import torch.nn.functional as F
import torchvision

from support.comparison import DTYPES, FLOATS, INTEGERS, assert_matches_cpu, sample

NUMBERS = [*INTEGERS, *FLOATS]
WIDE = [torch.float32, torch.float64]


def gather(table, rows):
    return torch.cat([table[rows], table]).t().contiguous(), table.index_add(0, rows, table[rows])


def bags(table, rows):
    return F.embedding_bag(rows[None].repeat(2, 8), table[:, :4], mode="sum")


def recur(steps, rows):
    weights = [steps[:16, :4] / 4, steps[16:32, :4] / 4]
    state = [steps[:2, :4][None].contiguous()] * 2
    return torch.lstm(
        steps[:6, :4].view(3, 2, 4), state, weights, False, 1, 0.0, False, False, False
    )


def attend(values, rows):
    heads = values[:, :32].reshape(1, 2, 20, 32) / 2
    return F.scaled_dot_product_attention(heads, heads, heads, values[:20, :20].contiguous())


def convolve(values, rows):
    image, filters = values[:32].reshape(1, 16, 12, 12), values[:32].reshape(16, 16, 3, 3)
    return F.conv2d(image, filters, padding=1), F.conv2d(image, filters[:, :1], groups=16)


def boxes(values, rows):
    corners = torch.cat([values[:, :2], values[:, :2] + 3], 1)
    return torchvision.ops.nms(corners, torch.arange(40, device=values.device).to(values), 0.5)


# Each takes 40 × 72 small whole numbers, and a few row numbers.
ENGINES = {
    "map": (DTYPES, lambda values, rows: (values * values + values, (values / 3).half())),
    "lists": (FLOATS, lambda values, rows: torch._foreach_norm(torch._foreach_mul([values], 2))),
    "reduce": (DTYPES, lambda values, rows: (values.sum(), *values.max(1), (values == 1).sum(0))),
    "normalise": (FLOATS, lambda values, rows: (values.softmax(1), F.layer_norm(values, [72]))),
    "scan": (DTYPES, lambda values, rows: (values.cumsum(1), *values.cummax(0), values.nonzero())),
    "sort": (NUMBERS, lambda values, rows: (*values.flatten().sort(stable=True), values.median())),
    "gather": (DTYPES, gather),
    "bags": (FLOATS, bags),
    "window": (NUMBERS, lambda values, rows: F.max_pool2d(values[None], (2, 36), 2)),
    "fourier": (WIDE, lambda values, rows: torch.fft.rfft(values, norm="forward")),
    "product": (NUMBERS, lambda values, rows: (values @ values.T, values @ values[0])),
    "convolution": (FLOATS, convolve),
    "attention": (FLOATS, attend),
    "recurrent": (FLOATS, recur),
    "linalg": (
        WIDE,
        lambda values, rows: (values[:9, :9] + values.new_full([9], 20).diag()).inverse(),
    ),
    "loss": (FLOATS, lambda values, rows: F.nll_loss(values[:5], rows)),
    "distance": (WIDE, lambda values, rows: torch.cdist(values, values, p=1)),
    "boxes": (WIDE, boxes),
}
# The CPU rounds these to 16 bits between their steps.
IN_STEPS = ("attention", "recurrent")


def check(names=ENGINES, dtypes=DTYPES):
    torch.manual_seed(0)
    rows = torch.tensor([3, 39, 0, 17, 8])
    for name in names:
        taken, case = ENGINES[name]
        for dtype in [each for each in taken if each in dtypes]:
            values = sample(40, 72, dtype=torch.int8, low=-2, high=2).to(dtype)
            bound = 4 * torch.finfo(dtype).eps if name in IN_STEPS and dtype.itemsize == 2 else None
            print(name, dtype)
            with torch.hekla.profile_kernels() as launches:
                assert_matches_cpu(case, values, rows, rtol=bound, atol=bound)
            undeclared = [each.kernel for each in launches if each.operations <= 0]
            assert launches and not undeclared, undeclared
