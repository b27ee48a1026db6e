"""The probability that several raters' latent errors all fall within their limits."""

from functools import lru_cache

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Floats
from ordsurv._engine.blocks import Workers, cut_blocks
from ordsurv._ordinal.links import COPULA_DF, log_interval

_POINTS = 2048
_SEED = 2019


@lru_cache(maxsize=8)
def _sobol_points(dimensions: int, seed: int, count: int) -> Floats:
    from scipy.stats import qmc  # slow to import, and needed only past three ratings

    points = qmc.Sobol(dimensions, rng=seed).random(count)
    return np.ascontiguousarray(points.T.clip(1e-12, 1 - 1e-12))


def log_cells(
    link: str, matrix: Floats, limits: Floats, workers: Workers, seed: int = _SEED,
    count: int = _POINTS,
) -> Floats:  # fmt: skip
    """Log probabilities, as rows by the cells of the last rater.

    A row of `limits` has (lower, upper) for each other rater, and then the last one's cuts.
    """
    others = 2 * (len(matrix) - 1)
    if not others:
        return log_interval(link, limits[:, :-1], limits[:, 1:])
    df, logistic = (COPULA_DF, True) if link == "logit" else (0, False)
    cells = limits.shape[1] - others - 1
    result = np.empty((len(limits), cells))
    rho = matrix[np.tril_indices(len(matrix), -1)][:, None]

    def exactly(begin: int, end: int) -> None:
        some = limits[begin:end]
        ends = [
            *some[:, :others].T.repeat(cells, axis=1),
            some[:, others:-1],
            some[:, others + 1 :],
        ]
        arguments = [*(end.ravel() for end in ends), *rho]
        _core.logprob(arguments, result[begin:end].reshape(-1), df, logistic)

    def by_sampling(begin: int, end: int) -> None:
        _core.sequential(root, points, limits[begin:end], result[begin:end], df, logistic)

    if len(matrix) <= 3:
        workers.map(exactly, cut_blocks(len(limits), 4096 // len(rho) ** 3))
    else:
        root = np.linalg.cholesky(matrix).astype(float)
        points = _sobol_points(len(matrix) - 1 + logistic, seed, count)
        workers.map(by_sampling, [(begin, begin + 8) for begin in range(0, len(limits), 8)])
    return result
