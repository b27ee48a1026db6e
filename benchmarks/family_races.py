"""The ordinal models beyond proportional odds."""

import time
from functools import partial

import numpy as np
import pandas as pd
from inputs import covariates, names, ratings
from races import Peer, Race, RPeer

import ordsurv

COLUMNS, LEVELS, TARGET = 8, 5, 10
X = " + ".join(names(COLUMNS))
ORDERED = "d$rating <- ordered(d$rating)"


def loglik(function, **options):
    """Peers order and sign their parameters in other ways, so the maxima are compared."""

    def run(frame, threads):
        given = {"outcome": "rating", "covariates": names(COLUMNS), "threads": threads} | options
        fit = function(frame, **given)
        return np.r_[fit.loglik, fit.bse.to_numpy()]

    return run


def in_r(package: str, call: str, rows: int, setup: str = ORDERED) -> RPeer:
    code = f"f <- {call}; v <- vcov(f); logLik(f)"
    return RPeer(package, code, setup, TARGET, once=rows > 1000, rtol=1e-6)


STEPS = f"k <- {LEVELS - 1}; both <- cbind(rep(1, k), 0:(k - 1))"
TRENDS = ", ".join(f"{name} = both" for name in names(COLUMNS))
REGRESSIONS = {
    "scale terms": (
        loglik(ordsurv.ordinal, scale=names(3)),
        "ordinal",
        f"clm(rating ~ {X}, scale = ~ x0 + x1 + x2, data = d)",
    ),
    "nominal terms": (
        loglik(ordsurv.ordinal, covariates=names(COLUMNS)[2:], nominal=names(2)),
        "ordinal",
        f"clm(rating ~ {' + '.join(names(COLUMNS)[2:])}, nominal = ~ x0 + x1, data = d)",
    ),
    "sequential": (
        loglik(ordsurv.ordinal, family="sequential"),
        "VGAM",
        f"vglm(rating ~ {X}, sratio(parallel = TRUE), data = d)",
    ),
    "adjacent": (
        loglik(ordsurv.ordinal, family="adjacent"),
        "VGAM",
        f"vglm(rating ~ {X}, acat(parallel = TRUE), data = d)",
    ),
    "stereotype": (
        loglik(ordsurv.stereotype),
        "VGAM",
        f"rrvglm(rating ~ {X}, multinomial, data = d, Rank = 1)",
    ),
    "trend odds": (
        loglik(ordsurv.trend_odds),
        "VGAM",
        f"{{ {STEPS}; vglm(rating ~ {X}, cumulative, data = d, "
        f'constraints = list("(Intercept)" = diag(k), {TRENDS})) }}',
    ),
}


def parallel_slopes(frame, threads):
    fit = ordsurv.ordinal(frame, outcome="rating", covariates=names(COLUMNS), threads=threads)
    return fit.test_parallel_slopes(threads=threads)["statistic"].to_numpy()


def visits(rows: int) -> pd.DataFrame:
    """Four visits to each loan. `ordgee` has one level of grouping, so each is a cluster."""
    frame, eta, rng = covariates(rows, COLUMNS)
    noise = 1.2 * (rng.standard_normal(rows // 4).repeat(4) + rng.standard_normal(rows))
    loan, visit = np.divmod(np.arange(rows), 4)
    return frame.assign(rating=pd.qcut(eta + noise, LEVELS, labels=False), loan=loan, visit=visit)


def gee(correlation: str):
    def run(frame, threads):
        fit = ordsurv.ordinal_gee(
            frame, outcome="rating", covariates=names(COLUMNS), cluster="loan", unit="loan",
            time="visit", correlation=correlation, threads=threads,
        )  # fmt: skip
        return np.r_[len(fit.params), fit.bse.to_numpy()]

    return run


def ordgee(structure: str, rows: int) -> RPeer:
    """It models odds ratios where we model correlations, so only the sizes must agree."""
    call = f'ordgee(rating ~ {X}, id = loan, data = d, corstr = "{structure}")'
    return RPeer("geepack", f"length({call}$beta)", ORDERED, TARGET, once=rows > 1000)


def quantile(frame, threads):
    fit = ordsurv.ordinal_quantile(frame, outcome="rating", covariates=names(5), threads=threads)
    assert fit.ess.min() >= 400
    return fit.params.to_numpy()


def table(rows: int, columns: int, clusters: int = 3) -> pd.DataFrame:
    rng = np.random.default_rng([rows, columns])
    eta = rng.choice(np.linspace(-1.5, 1.5, clusters), (rows, 1)) + rng.normal(0, 0.7, columns)
    grades = np.digitize(eta + rng.logistic(size=eta.shape), [-2, -0.6, 0.6, 2])
    return pd.DataFrame(
        np.where(rng.random(eta.shape) < 0.05, np.nan, grades), None, names(columns)
    )


def clustered(**options):
    def run(frame, threads):
        fit = ordsurv.ordinal_clusters(frame, columns=list(frame), threads=threads, **options)
        return np.r_[fit.loglik, fit.bse.to_numpy()]

    return run


THREE_SECONDS = {"3 seconds": Peer(lambda _: time.sleep(3), 1, once=True)}
SIZES = (1000, 100_000)
RACES = [
    *(
        Race(
            f"{title}, {rows:,} x {COLUMNS}, {LEVELS} levels",
            partial(ratings, rows, COLUMNS, LEVELS),
            ours,
            {f"R {call.split('(rating')[0].split()[-1]}": in_r(package, call, rows)},
            large=rows > 1000,
        )
        for title, (ours, package, call) in REGRESSIONS.items()
        for rows in SIZES
    ),
    Race(
        f"parallel slopes, 1,000 x {COLUMNS}, {LEVELS} levels",
        partial(ratings, 1000, COLUMNS, LEVELS),
        parallel_slopes,
        {
            "R nominal_test": RPeer(
                "ordinal", f"nominal_test(clm(rating ~ {X}, data = d))$LRT[-1]", ORDERED, 2
            )
        },
    ),
    *(
        Race(
            f"ordinal GEE, {correlation}, {rows:,} x {COLUMNS}, {LEVELS} levels",
            partial(visits, rows),
            gee(correlation),
            {"R ordgee": ordgee(structure, rows)},
            large=rows > 1000,
        )
        for correlation, structure in [
            ("independence", "independence"),
            ("equal", "exchangeable"),
            ("ar1", "exchangeable"),
        ]
        for rows in SIZES
    ),
    Race(
        "ordinal quantile, 1,000 x 5, 7 levels",
        partial(ratings, 1000, 5, 7),
        quantile,
        THREE_SECONDS,
        large=True,
    ),
    Race(
        "row clusters, 10,000 x 20, 3 clusters, 20 starts",
        partial(table, 10_000, 20),
        clustered(row_clusters=3),
        THREE_SECONDS,
        large=True,
    ),
    Race(
        "row clusters, 100,000 x 20, 3 clusters, 20 starts",
        partial(table, 100_000, 20),
        clustered(row_clusters=3),
        large=True,
    ),
]
