"""Operators that compute each element by itself."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

Call = Callable[..., Any]


def named(module: Any, names: str, bind: Callable[[Call], Call]) -> dict[str, Call]:
    """`bind` says which operands the functions take."""
    return {name: bind(attrgetter(name)(module)) for name in names.split()}


def special(names: str) -> str:
    return " ".join(f"special.{name}" for name in names.split())


POLYNOMIALS = special(
    "hermite_polynomial_h hermite_polynomial_he laguerre_polynomial_l legendre_polynomial_p "
    + " ".join(f"{at}chebyshev_polynomial_{kind}" for at in ("", "shifted_") for kind in "tuvw")
)

CALLS: dict[str, Call] = {
    **named(
        torch,
        "abs asinh atan ceil cos cosh deg2rad erf erfc exp exp2 expm1 floor frac frexp i0 isfinite "
        "isinf isnan isneginf isposinf logical_not nan_to_num neg rad2deg round sgn sigmoid sign "
        "signbit sin sinc sinh square tanh trunc angle clone zeros_like ones_like "
        + special("airy_ai bessel_j0 bessel_j1 erfcx i0e i1 i1e log_ndtr modified_bessel_i0 ")
        + " "
        + special("modified_bessel_i1 ndtr spherical_bessel_j0"),
        lambda f: lambda x: f(x),
    ),
    **named(
        torch,
        "acos asin atanh erfinv logit tan special.entr special.ndtri",
        lambda f: lambda unit: f(unit),
    ),
    **named(
        torch,
        "acosh digamma lgamma log log10 log1p log2 reciprocal rsqrt sqrt "
        + special("bessel_y0 bessel_y1 modified_bessel_k0 modified_bessel_k1 ")
        + " "
        + special("scaled_modified_bessel_k0 scaled_modified_bessel_k1"),
        lambda f: lambda positive: f(positive),
    ),
    **named(
        F,
        "celu elu gelu glu hardshrink hardsigmoid hardswish hardtanh leaky_relu logsigmoid mish "
        "relu relu6 selu silu softplus softshrink softsign tanhshrink",
        lambda f: lambda x: f(x),
    ),
    **named(
        torch,
        "add atan2 complex copysign eq fmax fmin ge gt heaviside hypot isclose le logaddexp "
        "logaddexp2 logical_and logical_or logical_xor lt maximum minimum mul ne nextafter "
        "rsub sub",
        lambda f: lambda x, y: f(x, y),
    ),
    **named(
        torch,
        "div floor_divide fmod remainder xlogy special.xlog1py",
        lambda f: lambda x, positive: f(x, positive),
    ),
    **named(
        torch,
        "float_power igamma igammac polar pow special.zeta",
        lambda f: lambda positive, unit: f(positive, unit),
    ),
    **named(torch, "bitwise_and bitwise_or bitwise_xor gcd lcm", lambda f: lambda i, j: f(i, j)),
    **named(
        torch, "bitwise_left_shift bitwise_right_shift", lambda f: lambda i, shift: f(i, shift)
    ),
    **named(torch, POLYNOMIALS, lambda f: lambda unit: f(unit, 7)),
    **named(Tensor, "bfloat16 bool cfloat double half int long", lambda f: lambda x: f(x)),
    **{
        f"{name}-complex": call
        for name, call in {
            **named(torch, "abs acos exp log sgn sin sqrt tanh", lambda f: lambda c: f(c)),
            **named(torch, "add div mul pow", lambda f: lambda c, d: f(c, d)),
        }.items()
    },
    "addcdiv": lambda x, y, positive: x.addcdiv(y, positive),
    "addcmul": lambda x, y, z: x.addcmul(y, z),
    "bitwise_not": lambda i: ~i,
    "clamp": lambda x: x.clamp(-1, 1),
    "div-integer": lambda i, shift: i // (shift + 1),
    "fake_quantize": lambda x: torch.fake_quantize_per_tensor_affine(x, 0.1, 0, -8, 7),
    "ldexp": lambda x, shift: x.ldexp(shift),
    "lerp": lambda x, y, unit: x.lerp(y, unit),
    "masked_fill": lambda x, mask: x.masked_fill(mask, 1),
    "mvlgamma": lambda positive: (positive + 1).mvlgamma(3),
    "polygamma-1": lambda positive: positive.polygamma(1),
    "polygamma-3": lambda positive: positive.polygamma(3),
    "round-decimals": lambda x: x.round(decimals=3),
    "threshold": lambda x: F.threshold(x, 0.5, 1),
    "where": lambda mask, x, y: x.where(mask, y),
    "arange": lambda count, device: torch.arange(count, device=device),
    "eye": lambda side, device: torch.eye(side, device=device),
    "linspace": lambda count, device: torch.linspace(0, 1, count, device=device),
    "logspace": lambda count, device: torch.logspace(0, 1, count, device=device),
    "hann_window": lambda count, device: torch.hann_window(count, device=device),
    "kaiser_window": lambda count, device: torch.kaiser_window(count, device=device),
    "tril_indices": lambda side, device: torch.tril_indices(side, side, device=device),
    "triu_indices": lambda side, device: torch.triu_indices(side, side, device=device),
}

RANDOM: dict[str, Call] = {
    **named(
        Tensor,
        "bernoulli_ cauchy_ exponential_ log_normal_ normal_ uniform_",
        lambda f: lambda out: f(out),
    ),
    **named(F, "alpha_dropout dropout rrelu", lambda f: lambda x: f(x, training=True)),
    **named(torch, "_standard_gamma poisson", lambda f: lambda positive: f(positive)),
    "_sample_dirichlet": lambda positive: torch._sample_dirichlet(positive),
    "bernoulli": lambda unit: unit.bernoulli(),
    "binomial": lambda positive, unit: torch.binomial((positive * 10).floor(), unit),
    "dropout1d": lambda x: F.dropout1d(x.view(-1, 4, 4)),
    "geometric_": lambda out: out.geometric_(0.3),
    "multinomial": lambda unit, side: unit.multinomial(side, replacement=True),
    "multinomial-once": lambda unit: unit.view(-1, 16).multinomial(1),
    "multinomial-distinct": lambda unit, side: unit.multinomial(side // 4),
    "normal": lambda x, positive: torch.normal(x, positive),
    "randint": lambda i: torch.randint_like(i, 1000),
    "randperm": lambda count, device: torch.randperm(count, device=device),
}
