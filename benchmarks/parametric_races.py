"""Parametric and discrete hazards."""

from functools import partial

import numpy as np
import pandas as pd
from inputs import (
    SPELL,
    inspected,
    loan_months,
    loan_years,
    loans,
    names,
    standardised,
    surv_formula,
    terms,
)
from races import Call, Peer, Race, RPeer, maximum, peer_module

import ordsurv

BREAKS = [6, 12, 24, 48]


def ours(columns: int, dist: str, roles: dict = SPELL, **options) -> Call:
    return Call(
        ordsurv.parametric, maximum, covariates=names(columns), dist=dist, **roles, **options
    )


def survreg(formula: str, dist: str, large: bool, target: float = 2) -> dict:
    def rust(frame):
        return peer_module("survival").survreg(formula, frame, dist=dist).loglik[-1]

    call = f'survreg({formula}, d, dist = "{dist}")$loglik[2]'
    return {"Rust": Peer(rust, target), "R": RPeer("survival", call, once=large)}


def lifelines(columns: int, fitter: str, once: bool, entry: str | None = None, **options) -> Peer:
    def run(frame):
        fit = getattr(peer_module("lifelines"), fitter)(**options)
        used = frame[[*names(columns), "time", "event", *[entry] * bool(entry)]]
        return fit.fit(used, "time", "event", entry_col=entry).log_likelihood_

    return Peer(run, once=once, rtol=1e-3)


def lifelines_gamma(columns: int, once: bool) -> Peer:
    def run(frame):
        parts = {"mu_": terms(columns), "sigma_": "1", "lambda_": "1"}
        fit = peer_module("lifelines").GeneralizedGammaRegressionFitter()
        return fit.fit(frame, "time", "event", regressors=parts).log_likelihood_

    return Peer(run, once=once, rtol=1e-3)


def flexsurv(formula: str, options: str, once: bool) -> RPeer:
    fit = "flexsurvspline" if options.startswith("k =") else "flexsurvreg"
    return RPeer("flexsurv", f"{fit}({formula}, data = d, {options})$loglik", once=once, rtol=1e-3)


def poisson(columns: int) -> RPeer:
    rows = f'survSplit(Surv(time, event) ~ ., d, cut = c({str(BREAKS)[1:-1]}), episode = "k")'
    model = f"event ~ factor(k) + {terms(columns)} + offset(log(time - tstart))"
    loglik = "logLik(f) - sum(s$event * log(s$time - s$tstart))"
    return RPeer("survival", f"s <- {rows}; f <- glm({model}, poisson, s); {loglik}")


def accelerated_races(rows: int, columns: int):
    large, size, formula = rows > 1000, f"{rows:,} x {columns}", surv_formula(columns)
    data, memory = partial(loans, rows, columns), rows * columns * 8 * large
    peers = survreg(formula, "weibull", large, 15 if large else 3)
    peers["lifelines"] = lifelines(columns, "WeibullAFTFitter", large)
    yield Race(f"weibull, {size}", data, ours(columns, "weibull"), peers, large, memory)
    for dist in ("exponential", "lognormal", "loglogistic"):
        yield Race(f"{dist}, {size}", data, ours(columns, dist), survreg(formula, dist, large))
    formula = f"Surv(lo, hi, type = 'interval2') ~ {terms(columns)}"
    for dist in ("weibull", "lognormal"):
        yield Race(
            f"{dist}, interval-censored, {size}",
            partial(inspected, rows, columns),
            ours(columns, dist, {"time": "time", "time_upper": "upper"}),
            survreg(formula, dist, large),
            large,
            memory,
        )


def flexible_races(rows: int, columns: int):
    """The peers that have these are far slower, so their large input is smaller."""
    once, size, formula = rows > 1000, f"{rows:,} x {columns}", surv_formula(columns)
    spline = {"baseline_estimation_method": "spline", "n_baseline_knots": 3}
    pieces = {"baseline_estimation_method": "piecewise", "breakpoints": BREAKS}
    peers = {
        "gengamma": {
            "flexsurv": flexsurv(formula, 'dist = "gengamma"', once),
            "lifelines": lifelines_gamma(columns, once),
        },
        "gompertz": {"flexsurv": flexsurv(formula, 'dist = "gompertz"', once)},
        "spline": {
            "flexsurv": flexsurv(formula, "k = 2", once),
            "lifelines": lifelines(columns, "CoxPHFitter", once, **spline),
        },
        "piecewise": {
            "R glm": poisson(columns),
            "lifelines": lifelines(columns, "CoxPHFitter", once, **pieces),
        },
    }
    for dist, own in peers.items():
        call = ours(columns, dist, breaks=BREAKS if dist == "piecewise" else None)
        yield Race(f"{dist}, {size}", partial(standardised, rows, columns), call, own)
    yield Race(
        f"weibull, {rows:,} start-stop x {columns}",
        partial(loan_months, rows, columns),
        ours(columns, "weibull", entry="entry"),
        {
            "flexsurv": flexsurv(surv_formula(columns, True), 'dist = "weibull"', once),
            "lifelines": lifelines(columns, "WeibullAFTFitter", once, "entry"),
        },
    )


def glm(link: str, frame: pd.DataFrame):
    sm = peer_module("statsmodels.api")
    links = sm.families.links
    chosen = {"logit": links.Logit, "probit": links.Probit, "cloglog": links.CLogLog}[link]
    x = np.c_[pd.get_dummies(frame["time"], dtype=float), frame[names(10)]]
    return sm.GLM(frame["event"].to_numpy(), x, sm.families.Binomial(chosen())).fit()


def discrete_races(rows: int):
    large, roles = rows > 1000, {"period": "time", "event": "event", "covariates": names(10)}
    for link in ("logit", "probit", "cloglog"):
        call = f'glm(event ~ factor(time) + {terms(10)}, binomial("{link}"), d)'
        peers = {"statsmodels": Peer(lambda d, link=link: glm(link, d).llf, once=large)}
        yield Race(
            f"discrete hazard, {link}, {rows:,} x 10",
            partial(loan_years, rows),
            Call(ordsurv.discrete_hazard, maximum, link=link, **roles),
            peers | ({} if large else {"R glm": RPeer("stats", f"logLik({call})")}),
            large,
            rows * 80 * large,
        )


def growth_race(dist: str, rows: int) -> Race:
    data, call = partial(loans, rows, 10), ours(10, dist)
    return Race(f"{dist}, {rows:,} x 10", data, call, {}, True, rows * 80, interfaces=False)


RACES = [
    *accelerated_races(1000, 8),
    *accelerated_races(300_000, 10),
    growth_race("weibull", 3_000_000),
    *flexible_races(1000, 8),
    *flexible_races(30_000, 10),
    *(growth_race(dist, 300_000) for dist in ("gengamma", "gompertz", "spline")),
    *discrete_races(1000),
    *discrete_races(240_000),
]
