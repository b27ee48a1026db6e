"""Parametric, discrete, Fine-Gray and penalised fits, and Cox's diagnostics."""

from functools import partial

import numpy as np
import pandas as pd
from cox_races import TIMES, formula
from inputs import loan_months, loans, names
from races import Peer, Race, RPeer, peer_module

import ordsurv

ROLES = {"time": "time", "event": "event"}
BREAKS = [6, 12, 24, 48]


def parametric(columns: int, dist: str, **options):
    def run(frame, threads):
        arguments = ROLES | options | {"covariates": names(columns), "threads": threads}
        fit = ordsurv.parametric(frame, dist=dist, **arguments)
        return np.r_[fit.loglik, fit.bse.to_numpy()]

    return run


def survreg(columns: int, dist: str, target: float) -> dict:
    def rust(frame):
        return peer_module("survival").survreg(formula(columns), frame, dist=dist).loglik[-1]

    return {
        "Rust": Peer(rust, target),
        "R": RPeer(
            "survival", f'survreg({formula(columns)}, d, dist = "{dist}")$loglik[2]', target=2
        ),
    }


def lifelines(columns: int, fitter: str, once: bool, agrees: bool = True, **options) -> Peer:
    def run(frame):
        fit = getattr(peer_module("lifelines"), fitter)(**options)
        fit.fit(frame[[*names(columns), "time", "event"]], "time", "event")
        return fit.log_likelihood_ if agrees else None

    return Peer(run, 2, once, rtol=1e-3)


def standardised(rows: int, columns: int) -> pd.DataFrame:
    frame = loans(rows, columns)
    x = frame[names(columns)]
    return frame.assign(**(x - x.mean()) / x.std(ddof=0))


def generalised_gamma(columns: int, once: bool) -> Peer:
    def run(frame):
        terms = {"mu_": " + ".join(names(columns)), "sigma_": "1", "lambda_": "1"}
        fit = peer_module("lifelines").GeneralizedGammaRegressionFitter()
        return fit.fit(frame, "time", "event", regressors=terms).log_likelihood_

    return Peer(run, 2, once, rtol=1e-3)


def poisson(columns: int) -> RPeer:
    rows = f'survSplit(Surv(time, event) ~ ., d, cut = c({str(BREAKS)[1:-1]}), episode = "k")'
    model = f"event ~ factor(k) + {' + '.join(names(columns))} + offset(log(time - tstart))"
    loglik = "logLik(f) - sum(s$event * log(s$time - s$tstart))"
    code = f"s <- {rows}; f <- glm({model}, poisson, s); {loglik}"
    return RPeer("survival", code, target=2)


def parametric_races(rows: int, columns: int):
    large, size = rows > 1000, f"{rows:,} x {columns}"
    data, memory = partial(loans, rows, columns), rows * columns * 8 * large
    for dist in ("weibull", "exponential", "lognormal", "loglogistic"):
        peers = survreg(columns, dist, (15 if large else 3) if dist == "weibull" else 2)
        if dist == "weibull":
            peers["lifelines"] = lifelines(columns, "WeibullAFTFitter", large)
        yield Race(
            f"{dist}, {size}",
            data,
            parametric(columns, dist),
            peers,
            large and dist == "weibull",
            memory,
        )

    rows = min(rows, 30_000)  # these peers are far slower
    data, size = partial(standardised, rows, columns), f"{rows:,} x {columns}"
    spline = {"baseline_estimation_method": "spline", "n_baseline_knots": 3}
    pieces = {"baseline_estimation_method": "piecewise", "breakpoints": BREAKS}
    for dist, options, peers in [
        ("gengamma", {}, {"lifelines": generalised_gamma(columns, large)}),
        ("spline", {}, {"lifelines": lifelines(columns, "CoxPHFitter", large, **spline)}),
        (
            "piecewise",
            {"breaks": BREAKS},
            {
                "lifelines": lifelines(columns, "CoxPHFitter", large, **pieces),
                "R glm": poisson(columns),
            },
        ),
        ("gompertz", {}, {}),
    ]:
        yield Race(f"{dist}, {size}", data, parametric(columns, dist, **options), peers)


def discrete(frame, threads):
    fit = ordsurv.discrete_hazard(
        frame, period="time", event="event", covariates=names(10), threads=threads
    )
    return np.r_[fit.params.to_numpy()[-10:], fit.bse.to_numpy()[-10:]]


def glm(frame):
    sm = peer_module("statsmodels.api")
    x = np.c_[pd.get_dummies(frame["time"], dtype=float), frame[names(10)]]
    fit = sm.GLM(frame["event"].to_numpy(), x, sm.families.Binomial()).fit()
    return np.r_[fit.params[-10:], fit.bse[-10:]]


def loan_years(rows: int) -> pd.DataFrame:
    frame = loan_months(rows, 10)
    return frame.assign(
        time=frame["time"].clip(1, 72) // 12 if rows <= 1000 else frame["time"].clip(1, 60)
    )


def fine_gray(frame, threads):
    fit = ordsurv.fine_gray(
        frame, time="time", cause="cause", of=1, covariates=names(8), threads=threads
    )
    return np.r_[fit.params.to_numpy(), fit.bse.to_numpy()]


def lasso(columns: int):
    return lambda frame, threads: ordsurv.cox(
        frame, covariates=names(columns), l1=0.02, threads=threads, **ROLES
    ).params.to_numpy()


def lasso_peers(columns: int) -> dict:
    def sksurv(frame):
        outcome = peer_module("sksurv.util").Surv.from_dataframe("event", "time", frame)
        model = peer_module("sksurv.linear_model").CoxnetSurvivalAnalysis(alphas=[0.02], l1_ratio=1)
        return model.fit(frame[names(columns)], outcome).coef_

    call = f'glmnet(as.matrix(d[1:{columns}]), Surv(d$time, d$event), "cox", lambda = 0.02)'
    return {
        "glmnet": RPeer("glmnet", f"coef({call})", "library(survival)", 2, rtol=1e-2),
        "scikit-survival": Peer(sksurv, 2, rtol=1e-2),
    }


def fitted_weibull(rows: int) -> tuple:
    frame = loans(5000, 8)[[*names(8), "time", "event"]]
    peer = peer_module("lifelines").WeibullAFTFitter().fit(frame, "time", "event")
    return ordsurv.parametric(frame, covariates=names(8), **ROLES), peer, loans(rows, 8)


def diagnostic_races(rows: int):
    """Each includes the fit, since the peer does part of this work there."""

    def race(title, ours, theirs):
        return Race(
            f"Cox with {title}, {rows:,} x 8",
            lambda: loans(rows, 8).round({"time": 5}),  # the peer ties times within 1e-8
            lambda frame, threads: ours(
                ordsurv.cox(frame, covariates=names(8), threads=threads, **ROLES)
            ).to_numpy(),
            {
                "Rust": Peer(
                    lambda frame: theirs(peer_module("survival").coxph(formula(8), frame)), 2
                )
            },
        )

    for kind in ("martingale", "score"):
        yield race(
            f"{kind} residuals",
            lambda fit, kind=kind: fit.residuals(kind),
            lambda fit, kind=kind: np.asarray(peer_module("survival.r").residuals(fit, type=kind)),
        )
    yield race(
        "test of proportional hazards",
        lambda fit: fit.test_proportional_hazards()["statistic"],
        lambda fit: [row["chisq"] for row in peer_module("survival").cox_zph(fit).table],
    )


CRR = "f <- crr(d$time, d$cause, d[1:8]); c(f$coef, sqrt(diag(f$var)))"
RACES = [
    *parametric_races(1000, 8),
    *parametric_races(300_000, 10),
    Race(
        "weibull, 3,000,000 x 10",
        partial(loans, 3_000_000, 10),
        parametric(10, "weibull"),
        {},
        True,
        3_000_000 * 80,
    ),
    *(
        Race(
            f"weibull predict_survival, {rows:,} x 5 times",
            partial(fitted_weibull, rows),
            lambda data, threads: data[0].predict_survival(data[2], TIMES).to_numpy(),
            {
                "lifelines": Peer(
                    lambda d: d[1].predict_survival_function(d[2], TIMES).T.to_numpy(), 2, rtol=1e-2
                )
            },
        )
        for rows in (1, 200_000)
    ),
    *(
        Race(
            f"discrete hazard, {rows:,} x 10",
            partial(loan_years, rows),
            discrete,
            {"statsmodels": Peer(glm, 2, large)},
            large,
            rows * 80 * large,
        )
        for rows, large in [(1000, False), (240_000, True)]
    ),
    *(
        Race(
            f"Fine-Gray, {rows:,} x 8",
            partial(loans, rows, 8),
            fine_gray,
            {"cmprsk": RPeer("cmprsk", CRR, "1", 2, rows > 1000, 1e-2)},
        )
        for rows in (1000, 3000)
    ),
    *(
        Race(f"Fine-Gray, {rows:,} x 8", partial(loans, rows, 8), fine_gray, {}, True, rows * 64)
        for rows in (200_000, 2_000_000)
    ),
    *(
        Race(
            f"lasso Cox, {rows:,} x {columns}",
            partial(standardised, rows, columns),
            lasso(columns),
            lasso_peers(columns),
        )
        for rows, columns in [(1000, 8), (50_000, 50)]
    ),
    *diagnostic_races(1000),
    *diagnostic_races(200_000),
]
