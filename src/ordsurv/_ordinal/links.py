"""The latent error's laws, as far as Python needs them; the arithmetic is in csrc/probability."""

from collections.abc import Callable
from math import log, log1p, pi, tan
from statistics import NormalDist

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Floats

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
