"""Ordinal and joint rating fits, and their predictions."""

from functools import partial

import numpy as np
from inputs import names, panel, ratings
from kernel_races import VALUES, points, yardstick
from races import Peer, Race, RPeer, peer_module

import ordsurv


def ours(columns: int):
    def run(frame, threads):
        fit = ordsurv.ordinal(frame, outcome="rating", covariates=names(columns), threads=threads)
        return np.r_[fit.params.to_numpy(), fit.bse.to_numpy()]

    return run


def clm(columns: int, target: float, once: bool = False) -> RPeer:
    call = f"clm(rating ~ {' + '.join(names(columns))}, data = d)"
    code = f"f <- {call}; c(coef(f), sqrt(diag(vcov(f))))"
    return RPeer("ordinal", code, "d$rating <- ordered(d$rating)", target, once)


def statsmodels_fit(frame):
    model = peer_module("statsmodels.miscmodels.ordinal_model").OrderedModel
    return model(frame["rating"], frame[names(8)], distr="logit").fit(method="bfgs", disp=False)


def statsmodels(frame) -> None:
    assert np.isfinite(statsmodels_fit(frame).bse).all()  # its thresholds are on another scale


def fitted(rows: int) -> tuple:
    frame = ratings(5000, 8, 7)
    fit = ordsurv.ordinal(frame, outcome="rating", covariates=names(8))
    return fit, statsmodels_fit(frame), frame.sample(rows, replace=True, random_state=0)


def joint(raters: int = 3, full: bool = True, **options):
    covariates = " + ".join(names(13)) + " + C(year)" * full
    options |= {"outcomes": [f"y{k}" for k in range(raters)], "by": "sector" if full else None}

    def run(frame, threads):
        fit = ordsurv.multivariate_ordinal(
            frame, covariates=covariates, coefficients="shared", threads=threads, **options
        )
        return np.r_[fit.loglik, fit.bse.to_numpy()]

    return run


def yardsticks(values: int) -> dict[str, Peer]:
    """The time allowed, as that of so many values of SciPy's bivariate normal."""
    x, y, rho = points(0.6)

    def run(_) -> None:
        for done in range(0, values, VALUES):
            yardstick(x[: values - done], y[: values - done], rho)

    return {"budget": Peer(run, 1)}


MVORD = RPeer(
    "mvord",
    f"f <- mvord(MMO2(y0, y1, y2) ~ 0 + {' + '.join(names(13))}, data = d, "
    'coef.constraints = c(1, 1, 1), control = mvord.control(solver = "BFGS")); logLik(f)',
    'for (y in c("y0", "y1", "y2")) d[[y]] <- ordered(d[[y]])',
    target=1000,
    once=True,
)
PAPER = 21_397
RACES = [
    Race(
        "ordinal, 1,000 x 8, 7 levels",
        partial(ratings, 1000, 8, 7),
        ours(8),
        {"R clm": clm(8, 8), "statsmodels": Peer(statsmodels)},
    ),
    Race(
        "ordinal, 200,000 x 20, 17 levels",
        partial(ratings, 200_000, 20, 17),
        ours(20),
        {"R clm": clm(20, 50, once=True)},
        large=True,
        matrix_bytes=200_000 * 20 * 8,
    ),
    Race(
        "ordinal, 2,000,000 x 20, 17 levels",
        partial(ratings, 2_000_000, 20, 17),
        ours(20),
        {},
        True,
        2_000_000 * 20 * 8,
    ),
    *(
        Race(
            f"ordinal predict_proba, {rows:,}",
            partial(fitted, rows),
            lambda data, threads: data[0].predict_proba(data[2]).to_numpy(),
            {
                "statsmodels": Peer(
                    lambda data: data[1].predict(data[2][names(8)]).to_numpy(), 2, rtol=1e-2
                )
            },
        )
        for rows in (1, 200_000)
    ),
    Race(
        "joint probit, 1,000",
        partial(panel, 1000),
        joint(full=False),
        yardsticks(100 * 1000) | {"R mvord": MVORD},
    ),
    *(
        Race(
            f"joint {link}, {likelihood}, 21,397, years and sectors",
            partial(panel, PAPER, link),
            joint(link=link, likelihood=likelihood),
            yardsticks(allowed * PAPER) if allowed else {},
            large=True,
            matrix_bytes=PAPER * 27 * 8,
        )
        for link, likelihood, allowed in [
            ("probit", "pairwise", 30),
            ("logit", "pairwise", 60),
            ("probit", "tripletwise", 400),
            ("logit", "tripletwise", 0),
        ]
    ),
    Race(
        "joint probit, pairwise, 213,970, years and sectors",
        partial(panel, 10 * PAPER),
        joint(),
        {},
        True,
        10 * PAPER * 27 * 8,
    ),
    *(
        Race(
            f"joint probit, 21,397, {rated} of {raters} raters a row",
            partial(panel, PAPER, raters=raters, ratings=rated),
            joint(raters, full=False),
        )
        for raters, rated in [(3, 3), (6, 6), (12, 12), (6, 3), (12, 3)]
    ),
]
