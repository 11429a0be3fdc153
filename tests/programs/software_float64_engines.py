"""One use of each engine on doubles, which test_software_float64.py runs without the hardware."""

from collections.abc import Callable

import pytest
import torch
import torch.nn.functional as F

from support.comparison import DEVICE, assert_matches_cpu, laid_out, sample

# Any step that was taken in float32 would miss this by far.
TIGHT = {"rtol": 1e-12, "atol": 1e-13}
ROWS = torch.tensor([3, 0, 3, 1, 3])

# A function, and the shapes of its arguments.
USES = {
    "map": (lambda x, y: (x * y).exp(), (5, 7), (7,)),
    "lists": (lambda x, y: torch._foreach_mul([x, y], 0.1), (9,), (2, 3)),
    "reduce": (lambda x: x.sum(1), (3, 300)),
    "normalisation": (lambda x: F.layer_norm(x, [40]), (3, 40)),
    "scan": (lambda x: x.cumsum(0), (300,)),
    "sort": (lambda x: x.sort().values, (100,)),
    "gather": (lambda x, y: x.index_add(0, ROWS.to(x.device), y), (4, 3), (5, 3)),
    "window": (lambda x: F.avg_pool2d(x, 3), (1, 2, 7, 7)),
    "fourier": (torch.fft.fft, (2, 8)),
    "contraction": (F.conv2d, (1, 3, 7, 7), (8, 3, 3, 3)),
    "narrow contraction": (torch.mv, (9, 70), (70,)),
}


def test_the_hardware_is_left_unused() -> None:
    assert not torch.hekla.get_device_properties(0).float64


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_an_engine_keeps_float64s_precision(use: tuple[Callable, ...]) -> None:
    function, *shapes = use
    operands = [laid_out(sample(*shape, dtype=torch.float64), "offset") for shape in shapes]
    assert_matches_cpu(function, *operands, **TIGHT)


def test_strided_and_empty_tensors_are_computed() -> None:
    for values in laid_out(sample(4, 5, dtype=torch.float64), "stepped"), torch.ones(0, 3).double():
        assert_matches_cpu(lambda x: x / 3, values, **TIGHT)


def test_float32_ranges_are_worked_out_in_float64() -> None:
    expected = torch.arange(0.1, 1000, 0.1, dtype=torch.float64).float()
    assert torch.equal(torch.arange(0.1, 1000, 0.1, device=DEVICE).cpu(), expected)
