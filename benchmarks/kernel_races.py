"""`ordsurv.special` against the yardstick: SciPy's fastest bivariate normal, by Owen's T."""

from functools import partial

import numpy as np
import pandas as pd
from races import Peer, Race, RPeer
from scipy.special import ndtr, owens_t

from ordsurv import special

VALUES = 200_000


def yardstick(x: np.ndarray, y: np.ndarray, rho: float | np.ndarray) -> np.ndarray:
    root = np.sqrt(1 - rho * rho)
    wedges = owens_t(x, (y - rho * x) / (x * root)) + owens_t(y, (x - rho * y) / (y * root))
    return 0.5 * (ndtr(x) + ndtr(y)) - wedges - 0.5 * (x * y < 0)


def points(rho: float | None, count: int = VALUES) -> tuple:
    rng = np.random.default_rng(0)
    x, y = rng.normal(0, 1.2, (2, count))
    return x, y, rng.uniform(-0.99, 0.99, count) if rho is None else rho


def rectangles(rho: float | None) -> tuple:
    """Each holds a draw from the law and has a probability above 1e-6."""
    rng = np.random.default_rng(1)
    x, y, rho = points(rho)
    x, y = x.clip(-3, 3), (rho * x + np.sqrt(1 - rho**2) * y).clip(-3, 3)
    left, right, below, above = rng.uniform(0.3, 0.8, (4, VALUES))
    return x - left, x + right, y - below, y + above, rho


def four_corners(limits: tuple) -> np.ndarray:
    a, b, c, d, rho = limits
    return np.log(
        yardstick(b, d, rho) - yardstick(a, d, rho) - yardstick(b, c, rho) + yardstick(a, c, rho)
    )


def call(function, *more):
    return lambda data, threads: function(*data, *more, threads=threads)


def label(rho: float | None) -> str:
    return "a rho for each" if rho is None else f"rho {rho}"


def sample(rows: int = 2000) -> pd.DataFrame:
    return pd.DataFrame(np.random.default_rng(2).normal(size=(rows, 3)), columns=["x", "y", "z"])


RACES = [
    *(
        Race(
            f"bvn_cdf, 200,000, {label(rho)}",
            partial(points, rho),
            call(special.bvn_cdf),
            {"yardstick": Peer(lambda data: yardstick(*data), target)},
        )
        for rho, target in [(0.3, 15), (0.6, 15), (-0.9, 15), (0.97, 5), (None, 5)]
    ),
    *(
        Race(
            f"{function.__name__}, 200,000, {label(rho)}",
            partial(rectangles, rho),
            call(function),
            {"4 yardsticks": peer},
        )
        for function, peer in [
            (special.bvn_logprob, Peer(four_corners, 5)),
            (special.logistic_copula_logprob, Peer(four_corners, rtol=None)),
        ]
        for rho in (0.6, None)
    ),
    Race(
        "logistic_copula_cdf, 200,000, rho 0.6",
        partial(points, 0.6),
        call(special.logistic_copula_cdf),
        {"yardstick": Peer(lambda data: yardstick(*data), rtol=None)},
    ),
    Race(
        "bvt_logprob, 200,000, rho 0.6",
        partial(rectangles, 0.6),
        call(special.bvt_logprob, 8),
        {"4 yardsticks": Peer(four_corners, rtol=None)},
    ),
    Race(
        "bvn_cdf, 1,000, rho 0.6",
        partial(points, 0.6, 1000),
        call(special.bvn_cdf),
        {"yardstick": Peer(lambda data: yardstick(*data))},
    ),
    Race(
        "bvt_cdf, 2,000",
        sample,
        lambda d, threads: special.bvt_cdf(d["x"], d["y"], 0.6, 8, threads=threads).sum(),
        {
            "R mnormt": RPeer(
                "mnormt",
                "sum(apply(m, 1, function(x) biv.nt.prob(8, c(-Inf, -Inf), x, c(0, 0), s)))",
                "m <- as.matrix(d[1:2]); s <- matrix(c(1, 0.6, 0.6, 1), 2)",
            )
        },
    ),
    Race(
        "tvn_cdf, 2,000",
        sample,
        lambda d, threads: special.tvn_cdf(
            d["x"], d["y"], d["z"], 0.9, 0.8, 0.7, threads=threads
        ).sum(),
        {
            "R mnormt": RPeer(
                "mnormt",
                "sum(apply(m, 1, function(x) ptriv.nt(Inf, x, c(0, 0, 0), s)))",
                "m <- as.matrix(d); s <- matrix(c(1, 0.9, 0.8, 0.9, 1, 0.7, 0.8, 0.7, 1), 3)",
            )
        },
    ),
]
