"""The generator, the distributions that it feeds, and dropout."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import distributions
from torch.utils.checkpoint import checkpoint

from support.comparison import DEVICE, DTYPES, FLOATS

COUNT = 100_003
# Chance exceeds this distance between a sample's distribution and the true one once in a million.
KOLMOGOROV_LIMIT = 2.7 / math.sqrt(COUNT)

CONTINUOUS = {
    "uniform_": ((-2.0, 5.0), distributions.Uniform),
    "normal_": ((1.0, 3.0), distributions.Normal),
    "log_normal_": ((0.5, 0.7), distributions.LogNormal),
    "exponential_": ((2.5,), distributions.Exponential),
    "cauchy_": ((1.0, 2.0), distributions.Cauchy),
}
FILLS = {
    **{name: arguments for name, (arguments, _) in CONTINUOUS.items()},
    "bernoulli_": (0.5,),
    "geometric_": (0.3,),
    "random_": (0, 1000),
}


def blank(dtype=torch.float32, count=COUNT):
    return torch.empty(count, dtype=dtype, device=DEVICE)


def assert_uniform(fractions, rounding=0.0):
    ranks = torch.arange(len(fractions)) / len(fractions)
    assert (fractions.sort().values - ranks).abs().max() < KOLMOGOROV_LIMIT + rounding


def assert_share(flags, probability):
    deviation = math.sqrt(probability * (1 - probability) / flags.numel())
    assert abs(flags.cpu().double().mean() - probability) <= 5 * deviation


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("name", CONTINUOUS)
def test_samples_follow_their_distribution(name, dtype):
    arguments, law = CONTINUOUS[name]
    values = getattr(blank(dtype), name)(*arguments).cpu().double()
    assert_uniform(law(*arguments).cdf(values), torch.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_normal_samples_are_independent_and_have_tails(dtype):
    values = blank(dtype).normal_().cpu()
    others = [values.roll(lag) for lag in (1, 2, 4, 256)] + [blank(dtype).normal_().cpu()]
    for other in others:
        # The sum of the squares of two independent samples is exponential.
        assert_uniform(1 - (-(values**2 + other**2) / 2).exp(), KOLMOGOROV_LIMIT)
        assert abs((values * other).mean()) < 5 / math.sqrt(COUNT)
    assert_share(values.abs() > 3, 0.0027)


def test_the_bits_are_philox():
    # The answer for a key and counter of zero that the algorithm's authors publish.
    generator = torch.Generator(DEVICE).manual_seed(0)
    words = blank(torch.int64, 2).random_(-(2**63), None, generator=generator).cpu()
    assert words.view(torch.uint32).tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_bounds_hold_after_rounding(dtype):
    values = torch.rand(COUNT, dtype=dtype, device=DEVICE).cpu()
    assert 0 <= values.min() <= values.max() < 1
    assert blank(dtype).exponential_().cpu().min() > 0


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_integers_fill_the_range_of_the_dtype(dtype):
    facts = torch.finfo(dtype) if dtype.is_floating_point else None
    count = 2 / facts.eps + 1 if facts else 2 if dtype == torch.bool else torch.iinfo(dtype).max + 1
    values = blank(dtype).random_().cpu().double()
    assert_uniform(values / float(count), 1 / count)


@pytest.mark.parametrize(("low", "high"), [(-3, 4), (0, 3 * 2**30), (-(2**62), 3 * 2**61)])
def test_integers_in_a_range_have_no_bias(low, high):
    values = torch.randint(low, high, (COUNT,), device=DEVICE).cpu()
    assert low <= values.min() <= values.max() < high
    assert_uniform((values.double() - low) / float(high - low), 1 / (high - low))
    assert_share(values % 7 == 0, 1 / 7)


@pytest.mark.parametrize("dtype", [torch.bool, torch.int64, torch.float16, torch.float64], ids=str)
def test_bernoulli_takes_one_probability_or_many(dtype):
    probabilities = [0, 0.01, 0.7, 1]
    columns = blank(dtype, 80_000).view(-1, 4).bernoulli_(torch.tensor(probabilities))
    for probability, column in zip(probabilities, columns.t(), strict=True):
        assert_share(column, probability)
        assert_share(blank(dtype).bernoulli_(probability), probability)


def test_geometric_counts_trials_from_one():
    values = blank(torch.int32).geometric_(0.3).cpu()
    for trials in range(6):
        assert_share(values > trials, 0.7**trials)


def test_normal_takes_tensors_of_means_and_deviations():
    means, deviations = torch.randn(2, COUNT).exp().to(DEVICE)
    scores = (torch.normal(means, deviations) - means) / deviations
    assert_uniform(torch.special.ndtr(scores.cpu()))


def test_bad_parameters_raise():
    with pytest.raises(RuntimeError, match="probability"):
        torch.bernoulli(torch.tensor([0.5, 1.5], device=DEVICE)).cpu()
    with pytest.raises(RuntimeError, match="not implemented for 'Long'"):
        blank(torch.int64).uniform_()
    with pytest.raises(RuntimeError, match="'hekla' device type for generator"):
        blank().normal_(generator=torch.Generator())
    with pytest.raises(RuntimeError, match="more than one element"):
        blank(count=1).expand(3).normal_()


@pytest.mark.parametrize("name", FILLS)
def test_a_fill_changes_all_of_a_view_and_replays_from_its_seed(name):
    def draw():
        base = torch.full((24, 30), -77.0, device=DEVICE)
        getattr(base.t()[1::3, 2:], name)(*FILLS[name])
        return base.cpu()

    inside = torch.zeros(24, 30, dtype=torch.bool)
    inside.t()[1::3, 2:] = True
    first, second = draw(), draw()
    torch.manual_seed(0)
    assert torch.equal(draw(), first)
    assert not torch.equal(second, first)
    assert torch.equal(first != -77, inside)
    assert first[inside].std() > 0.2


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64], ids=str)
def test_samples_do_not_depend_on_length_or_alignment(dtype):
    def draw(count, offset):
        torch.manual_seed(5)
        return blank(dtype, count + offset)[offset:].normal_().cpu()

    longest = draw(40_000, 0)
    for count, offset in ((9, 0), (20_007, 0), (20_007, 1), (20_000, 2)):
        torch.testing.assert_close(draw(count, offset), longest[:count])


def test_generators_are_separate_and_their_state_can_be_restored():
    def draw(generator=None):
        return torch.rand(8, device=DEVICE, generator=generator).tolist()

    generator = torch.Generator(DEVICE).manual_seed(7)
    draw(generator)
    state, default_state = generator.get_state(), torch.hekla.get_rng_state()
    own, default = draw(generator), draw()
    torch.hekla.set_rng_state(default_state)
    assert draw() == default != own
    assert draw(torch.Generator(DEVICE).set_state(state)) == own
    assert draw(generator.manual_seed(7 + 2**40)) != draw(generator.manual_seed(7))


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
@pytest.mark.parametrize("probability", [0, 0.2, 1])
def test_dropout_scales_what_it_keeps_and_its_gradient_agrees(probability, dtype):
    values = (1 + torch.rand(8, 16, 20, 20)).to(DEVICE, dtype, memory_format=torch.channels_last)
    result, mask = torch.native_dropout(values.requires_grad_(), probability, True)
    result.backward(values.detach())
    assert result.stride() == values.stride()
    assert_share(mask, 1 - probability)
    expected = values.detach().cpu() * mask.cpu() / (1 - probability if probability < 1 else 1)
    torch.testing.assert_close([result.cpu(), values.grad.cpu()], [expected] * 2)


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_draws_the_same_dropout_again(reentrant):
    def block(x):
        return F.dropout2d(F.dropout(F.dropout(x, 0.3) * 2, 0.3, inplace=True), 0.3)

    ones = torch.ones(4, 6, 5, 5, device=DEVICE, requires_grad=True)
    result = checkpoint(block, ones, use_reentrant=reentrant)
    torch.rand(3, device=DEVICE)
    result.backward(torch.ones_like(result))
    torch.testing.assert_close(ones.grad.cpu(), result.cpu())


def test_rrelu_draws_slopes_only_in_training():
    values = torch.tensor([-1.0, 2.0], device=DEVICE).repeat(COUNT, 1).requires_grad_()
    result = F.rrelu(values, 0.25, 0.75, training=True)
    result.backward(values.detach())
    torch.testing.assert_close(values.grad.cpu(), result.cpu())
    assert_uniform(-2 * result.detach().cpu()[:, 0] - 0.5)
    assert result[:9, 1].tolist() == [2] * 9
    assert F.rrelu(values[0], 0.25, 0.75).tolist() == [-0.5, 2]
