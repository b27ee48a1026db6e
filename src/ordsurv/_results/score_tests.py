"""Score tests."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dsyev
from scipy.special import chdtrc

from ordsurv._arrays import Floats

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
        values, vectors, _ = dsyev(variance / root / root[:, None])
        informed = values > _ROUNDING
        along = ((gross > 0) * score / root @ vectors)[informed]
        statistic, df = float(along @ (along / values[informed])), len(along)
    if not df:
        raise ValueError(if_empty)
    return ChiSquareTest(statistic, df, float(chdtrc(df, statistic)))
