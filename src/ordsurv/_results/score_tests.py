"""Score and likelihood-ratio tests."""

import math
from dataclasses import dataclass, replace

import numpy as np
import scipy

from ordsurv._arrays import Array, Floats
from ordsurv._engine.curvature import solve
from ordsurv._warn import warn

_ROUNDING = 1e-10


@dataclass(frozen=True)
class ChiSquareTest:
    statistic: float
    df: int
    p: float


def score_test(score: Floats, variance: Floats, gross: Floats, if_empty: str) -> ChiSquareTest:
    """score' variance^-1 score, over the directions whose variance is not rounding in `gross`."""
    if len(score) == 1:
        df = int(variance.item() > _ROUNDING * gross.item())
        statistic = score.item() ** 2 / variance.item() if df else 0.0
    else:
        root = np.sqrt(gross + 1e-300)
        values, vectors, _ = scipy.linalg.lapack.dsyev(variance / root / root[:, None])
        informed = values > _ROUNDING
        along = ((gross > 0) * score / root @ vectors)[informed]
        statistic, df = float(along @ (along / values[informed])), len(along)
    if not df:
        raise ValueError(if_empty)
    return ChiSquareTest(statistic, df, float(scipy.special.chdtrc(df, statistic)))


def among_clusters(test: ChiSquareTest, clusters: int, name: str) -> ChiSquareTest:
    """With their own products as its variance, the statistic cannot exceed the clusters' number.

    Its share of that is a beta variable, as in Hotelling's test, which tends to the chi-square.
    """
    if clusters <= test.df:
        warn(f"{clusters} clusters are too few to test {name!r}, so its p is NaN")
        return replace(test, p=math.nan)
    share = min(test.statistic / clusters, 1.0)
    p = scipy.special.betaincc(test.df / 2, (clusters - test.df) / 2, share)
    return replace(test, p=float(p))


def efficient_scores(information: Floats, embedding: Floats, extra: Array) -> Floats:
    """The map from a wide model's scores to its `extra` ones, less what a narrow one's explain.

    `embedding` gives the wide model's parameters from the narrow one's.
    """
    across = embedding.T @ information
    narrow = across @ embedding
    explained = solve(narrow, np.abs(narrow.diagonal()), across[:, extra])
    return np.eye(len(information))[extra] - explained.T @ embedding.T


def likelihood_ratio_test(
    statistic: float, df: int, stretch: Floats | None = None
) -> ChiSquareTest:
    """`stretch` is the tested scores' true variance over the likelihood's own, as a matrix.

    The statistic is then a sum of chi-squares times its eigenvalues, and p comes from the multiple
    of one chi-square that has the same mean and variance (Rao and Scott).
    """
    mean, square = (df, df) if stretch is None else (stretch.trace(), (stretch * stretch.T).sum())
    p = scipy.special.chdtrc(mean * mean / square, statistic * mean / square)
    return ChiSquareTest(float(statistic), df, float(p))
