"""Every class of torch.distributions: its densities, its samples and their gradients."""

import contextlib
import inspect

import pytest
import torch
from torch import distributions

from support.comparison import DEVICE, assert_matches_cpu

# PyTorch warns of Wishart samples that are not singular too.
pytestmark = pytest.mark.filterwarnings("ignore:Singular sample")

DRAWS = 4000
# Two empirical distribution functions of that many draws are this far apart less than once in a
# million.
MOST_DISTANCE = 0.062

REALS = [-1.5, 0.25, 2.0]
POSITIVES = [0.6, 1.5, 4.0]
OTHERS = [2.5, 0.8, 5.0]
SHARES = [0.2, 0.3, 0.5]
COVARIANCE = [[2.0, 0.5, -0.3], [0.5, 1.0, 0.2], [-0.3, 0.2, 1.5]]


def mixture(shares, means, scales):
    parts = distributions.Normal(means, scales)
    return distributions.MixtureSameFamily(distributions.Categorical(shares), parts)


def squashed(means, scales):
    transforms = [distributions.SigmoidTransform(), distributions.AffineTransform(-1.0, 2.0)]
    return distributions.TransformedDistribution(distributions.Normal(means, scales), transforms)


def independent(means, scales):
    return distributions.Independent(distributions.Normal(means, scales), 1)


# A class's parameters, and the function that makes it where that is not the class itself.
CASES = {
    "Bernoulli": [SHARES],
    "Beta": [POSITIVES, OTHERS],
    "Binomial": [lambda shares: distributions.Binomial(40, shares), SHARES],
    "Categorical": [SHARES],
    "Cauchy": [REALS, POSITIVES],
    "Chi2": [OTHERS],
    "ContinuousBernoulli": [SHARES],
    "Dirichlet": [POSITIVES],
    "Exponential": [POSITIVES],
    "FisherSnedecor": [OTHERS, [5.0, 6.0, 9.0]],
    "Gamma": [POSITIVES, OTHERS],
    "GeneralizedPareto": [REALS, POSITIVES, SHARES],
    "Geometric": [SHARES],
    "Gumbel": [REALS, POSITIVES],
    "HalfCauchy": [POSITIVES],
    "HalfNormal": [POSITIVES],
    "Independent": [independent, REALS, POSITIVES],
    "InverseGamma": [OTHERS, POSITIVES],
    "Kumaraswamy": [POSITIVES, OTHERS],
    "LKJCholesky": [lambda shape: distributions.LKJCholesky(3, shape), POSITIVES],
    "Laplace": [REALS, POSITIVES],
    "LogNormal": [REALS, SHARES],
    "LogisticNormal": [REALS, SHARES],
    "LowRankMultivariateNormal": [REALS, [[1.0], [-0.5], [0.3]], POSITIVES],
    "MixtureSameFamily": [mixture, SHARES, REALS, POSITIVES],
    "Multinomial": [lambda shares: distributions.Multinomial(9, shares), SHARES],
    "MultivariateNormal": [REALS, COVARIANCE],
    "NegativeBinomial": [OTHERS, SHARES],
    "Normal": [REALS, POSITIVES],
    "OneHotCategorical": [SHARES],
    "OneHotCategoricalStraightThrough": [SHARES],
    "Pareto": [POSITIVES, OTHERS],
    "Poisson": [[0.5, 6.0, 80.0]],
    "RelaxedBernoulli": [1.5, SHARES],
    "RelaxedOneHotCategorical": [1.5, SHARES],
    "StudentT": [OTHERS, REALS, POSITIVES],
    "TransformedDistribution": [squashed, REALS, SHARES],
    "Uniform": [REALS, OTHERS],
    "VonMises": [REALS, POSITIVES],
    "Weibull": [POSITIVES, OTHERS],
    "Wishart": [6.0, COVARIANCE],
}
DTYPES = [torch.float32, pytest.param(torch.float64, marks=pytest.mark.slow)]


def case_of(name, dtype, device="cpu"):
    make, *values = CASES[name]
    if not callable(make):
        make, values = getattr(distributions, name), CASES[name]
    return make, [
        torch.tensor(each, dtype=dtype, device=device, requires_grad=True) for each in values
    ]


def distance(first, second):
    """The largest gap between the distribution functions of any element, after Kolmogorov."""
    first, second = (each.detach().cpu().reshape(DRAWS, -1).T for each in (first, second))
    points = torch.cat([first, second], 1).contiguous()
    first, second = (
        torch.searchsorted(each.sort().values.contiguous(), points, right=True)
        for each in (first, second)
    )
    return (first - second).abs().max() / DRAWS


def test_every_class_has_a_case():
    classes = {
        name
        for name, each in inspect.getmembers(distributions, inspect.isclass)
        if issubclass(each, distributions.Distribution)
    }
    assert classes - {"Distribution", "ExponentialFamily"} == CASES.keys()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", CASES)
def test_densities_and_moments(name, dtype):
    def describe(points, *parameters):
        distribution = make(*parameters)
        densities = distribution.log_prob(points)
        others = []
        with torch.no_grad():
            another = make(*[each * 0.9 for each in parameters])
            for find in (
                lambda: distribution.mean,
                lambda: distribution.variance,
                distribution.entropy,
                lambda: distribution.cdf(points),
                lambda: distribution.icdf(torch.full_like(points, 0.3)),
                # PyTorch finds some of these by differentiating.
                torch.enable_grad()(lambda: distributions.kl_divergence(distribution, another)),
            ):
                with pass_over_what_pytorch_lacks():
                    others.append(find().detach())
        return densities, others

    make, parameters = case_of(name, dtype)
    tolerance = {"rtol": 1e-4, "atol": 1e-4} if dtype == torch.float32 else {}
    assert_matches_cpu(describe, make(*parameters).sample((4,)), *parameters, **tolerance)


@contextlib.contextmanager
def pass_over_what_pytorch_lacks():
    try:
        yield
    except NotImplementedError as error:
        assert "hekla" not in str(error)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", CASES)
def test_samples(name, dtype):
    make, parameters = case_of(name, dtype, DEVICE)
    distribution = make(*parameters)
    actual = distribution.sample((DRAWS,))
    expected = make(*case_of(name, dtype)[1]).sample((DRAWS,))
    assert (actual.device.type, actual.dtype) == (DEVICE, expected.dtype)
    assert actual.shape == expected.shape
    assert distribution.support.check(actual).all()
    assert distance(actual, expected) < MOST_DISTANCE


def can_reparameterise(name):
    make, parameters = case_of(name, torch.float32)
    return make(*parameters).has_rsample


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", list(filter(can_reparameterise, CASES)))
def test_reparameterised_samples_and_their_gradients(name, dtype):
    def draw(device):
        make, parameters = case_of(name, dtype, device)
        # Each draw has parameters of its own, and so a gradient of its own.
        copies = [each.expand(DRAWS, *each.shape) if each.dim() else each for each in parameters]
        samples = make(*copies).rsample()
        weights = torch.linspace(-1, 2, samples[0].numel(), dtype=dtype).view(samples[0].shape)
        varied = [each for each in copies if each.dim()]
        gradients = torch.autograd.grad((samples * weights.to(device)).sum(), varied)
        return samples, *gradients

    for actual, expected in zip(draw(DEVICE), draw("cpu"), strict=True):
        assert actual.device.type == DEVICE
        # Rounding must not part values that are the same in every draw.
        assert distance(actual.round(decimals=3), expected.round(decimals=3)) < MOST_DISTANCE
