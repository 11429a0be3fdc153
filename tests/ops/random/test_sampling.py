"""Random permutations and multinomial draws."""

import math

import pytest
import torch

from support.comparison import DEVICE

WEIGHTS = torch.tensor([0, 1, 0, 2, 5, 0.0])
DRAWS = 8000


def assert_frequencies(drawn, probabilities):
    counts = drawn.cpu().flatten().bincount(minlength=len(probabilities))
    expected = probabilities * drawn.numel()
    assert ((counts - expected).abs() <= 5 * expected.sqrt()).all(), counts


@pytest.mark.parametrize("count", [0, 1, 50, 3000])
def test_randperm_holds_each_number_once(count):
    order = torch.randperm(count, device=DEVICE).cpu()
    assert order.sort().values.equal(torch.arange(count))


def test_randperm_follows_its_generator():
    generator = torch.Generator(DEVICE)
    orders = [
        torch.randperm(40, generator=generator.manual_seed(seed), device=DEVICE, dtype=torch.int32)
        for seed in (1, 1, 2)
    ]
    assert orders[0].equal(orders[1])
    assert not orders[0].equal(orders[2])


def test_randperm_favours_no_first_element():
    firsts = torch.stack([torch.randperm(3, device=DEVICE)[0] for _ in range(300)])
    assert_frequencies(firsts, torch.full((3,), 1 / 3))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
def test_single_draws_follow_the_weights(dtype):
    assert_frequencies(WEIGHTS.to(DEVICE, dtype).expand(DRAWS, -1).multinomial(1), WEIGHTS / 8)


def test_draws_with_replacement_follow_the_weights():
    assert_frequencies(WEIGHTS.to(DEVICE).multinomial(DRAWS, replacement=True), WEIGHTS / 8)


def test_draws_without_replacement_take_each_weighted_category_once():
    drawn = WEIGHTS.to(DEVICE).expand(200, -1).multinomial(3).cpu()
    assert (drawn.sort().values == torch.tensor([1, 3, 4])).all()


@pytest.mark.parametrize("replacement", [False, True])
@pytest.mark.parametrize("weights", [[1, -1.0], [1, math.nan], [1, math.inf], [0, 0.0]])
def test_bad_weights_raise(weights, replacement):
    with pytest.raises(RuntimeError, match="probability"):
        torch.tensor(weights, device=DEVICE).multinomial(2, replacement).cpu()
