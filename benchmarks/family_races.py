"""The ordinal models beyond proportional odds."""

import time
from functools import partial

import numpy as np
import pandas as pd
from inputs import covariates, names, ratings, terms
from races import Call, Peer, Race, RPeer, maximum

import ordsurv

COLUMNS, LEVELS, TARGET = 8, 5, 10
X = terms(COLUMNS)
ORDERED = "d$rating <- ordered(d$rating); d <<- d"  # some refit in the global environment


def loglik(function, then=maximum, **options) -> Call:
    return Call(function, then, **{"outcome": "rating", "covariates": names(COLUMNS)} | options)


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


def parallel_slopes(fit):
    return fit.test_parallel_slopes(threads=1)["statistic"]


def visits(rows: int) -> pd.DataFrame:
    """Four visits to each loan. `ordgee` has one level of grouping, so each is a cluster."""
    frame, eta, rng = covariates(rows, COLUMNS)
    noise = 1.2 * (rng.standard_normal(rows // 4).repeat(4) + rng.standard_normal(rows))
    loan, visit = np.divmod(np.arange(rows), 4)
    return frame.assign(rating=pd.qcut(eta + noise, LEVELS, labels=False), loan=loan, visit=visit)


def gee(correlation: str) -> Call:
    roles = {"cluster": "loan", "unit": "loan", "time": "visit", "correlation": correlation}
    return loglik(ordsurv.ordinal_gee, lambda fit: np.r_[len(fit.params), fit.bse], **roles)


def ordgee(structure: str, rows: int) -> RPeer:
    """It models odds ratios where we model correlations, so only the sizes must agree."""
    call = f'ordgee(rating ~ {X}, id = loan, data = d, corstr = "{structure}")'
    return RPeer("geepack", f"length({call}$beta)", ORDERED, TARGET, once=rows > 1000)


def well_mixed(fit):
    assert fit.ess.min() >= 400
    return fit.params.to_numpy()


def table(rows: int, columns: int, clusters: int = 3) -> pd.DataFrame:
    rng = np.random.default_rng([rows, columns])
    eta = rng.choice(np.linspace(-1.5, 1.5, clusters), (rows, 1)) + rng.normal(0, 0.7, columns)
    grades = np.digitize(eta + rng.logistic(size=eta.shape), [-2, -0.6, 0.6, 2])
    return pd.DataFrame(
        np.where(rng.random(eta.shape) < 0.05, np.nan, grades), None, names(columns)
    )


def clustered(columns: int = 20, **options) -> Call:
    return Call(ordsurv.ordinal_clusters, maximum, columns=names(columns), **options)


def growth_race(title: str, data, call: Call, rows: int = 1_000_000) -> Race:
    name, memory = f"{title}, {rows:,} x {COLUMNS}, {LEVELS} levels", rows * COLUMNS * 8
    return Race(name, partial(data, rows), call, {}, True, memory, interfaces=False)


THREE_SECONDS = {"3 seconds": Peer(lambda _: time.sleep(3), 1, once=True, rtol=None)}
NOMINAL_TEST = f"nominal_test(clm(rating ~ {X}, data = d))$LRT[-1]"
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
    *(
        growth_race(title, partial(ratings, columns=COLUMNS, levels=LEVELS), ours)
        for title, (ours, _, _) in REGRESSIONS.items()
    ),
    *(
        Race(
            f"parallel slopes, {rows:,} x {COLUMNS}, {LEVELS} levels",
            partial(ratings, rows, COLUMNS, LEVELS),
            loglik(ordsurv.ordinal, parallel_slopes),
            {"R nominal_test": RPeer("ordinal", NOMINAL_TEST, ORDERED, once=rows > 1000)},
        )
        for rows in (1000, 30_000)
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
    growth_race("ordinal GEE, ar1", visits, gee("ar1")),
    Race(
        "ordinal quantile, 1,000 x 5, 7 levels",
        partial(ratings, 1000, 5, 7),
        loglik(ordsurv.ordinal_quantile, well_mixed, covariates=names(5)),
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
        interfaces=False,
    ),
    Race(
        "biclusters, 1,000 x 8, 3 by 2 clusters, 20 starts",
        partial(table, 1000, 8),
        clustered(8, row_clusters=3, column_clusters=2),
        interfaces=False,
    ),
]
