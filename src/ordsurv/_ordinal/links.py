"""The latent error's laws, as far as Python needs them; the arithmetic is in csrc/probability."""

from collections.abc import Callable
from math import log, log1p, pi, tan
from statistics import NormalDist

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Array, Floats

COPULA_DF = 8  # of the t copula that joins logistic errors (O'Brien and Dunson, 2004)

QUANTILES: dict[str, Callable[[float], float]] = {
    "logit": lambda p: log(p / (1 - p)),
    "probit": NormalDist().inv_cdf,
    "cloglog": lambda p: log(-log1p(-p)),
    "loglog": lambda p: -log(-log(p)),
    "cauchit": lambda p: tan(pi * (p - 0.5)),
}


def with_infinite_ends(thresholds: Floats) -> Floats:
    return np.concatenate([[-np.inf], thresholds, [np.inf]])


def log_interval(link: str, lower: Floats, upper: Floats) -> Floats:
    """log(F(upper) - F(lower)), for arrays of one shape."""
    result = np.empty(lower.shape)
    _core.link_logprob(link, lower.ravel(), upper.ravel(), result.reshape(-1))
    return result


def generalised_residuals(link: str, lower: Floats, upper: Floats) -> Floats:
    """The derivative of `log_interval` in the latent mean; under probit, the error's mean."""
    slope = np.empty(lower.shape)
    _core.link_logprob(link, lower.ravel(), upper.ravel(), np.empty(slope.size), slope.reshape(-1))
    return slope


def fitting_thresholds(totals: Array, link: str, family: str = "cumulative") -> list[float]:
    """Those that, with no slopes, give each level its share of the totals."""
    totals = np.maximum(totals, 1e-12 * totals.sum())
    if family == "cumulative":
        shares = totals.cumsum()[:-1] / totals.sum()
    elif family == "sequential":
        shares = totals[:-1] / totals[::-1].cumsum()[:0:-1]
    else:
        shares = totals[:-1] / (totals[:-1] + totals[1:])
    return [*map(QUANTILES[link], shares.tolist())]
