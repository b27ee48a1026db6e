"""Score tests."""

from dataclasses import dataclass

import numpy as np

from ordsurv._arrays import Floats


@dataclass(frozen=True)
class ChiSquareTest:
    statistic: float
    df: int
    p: float


def score_test(score: Floats, variance: Floats, gross: Floats, if_empty: str) -> ChiSquareTest:
    """score' variance^-1 score, over the directions whose variance is not rounding in `gross`."""
    from scipy.special import chdtrc  # few fits need it, so it stays out of the import

    root = np.sqrt(gross + 1e-300)
    values, vectors = np.linalg.eigh(variance / root / root[:, None])
    informed = values > 1e-10
    if not informed.any():
        raise ValueError(if_empty)
    score = np.where(gross > 0, score, 0) / root
    statistic = float(((score @ vectors)[informed] ** 2 / values[informed]).sum())
    df = int(informed.sum())
    return ChiSquareTest(statistic, df, float(chdtrc(df, statistic)))
