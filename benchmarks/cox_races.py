"""Cox fits, from a frame to estimates with standard errors, and predictions."""

from functools import partial

import numpy as np
import pandas as pd
from inputs import loan_months, loans, names
from races import Peer, Race, RPeer, peer_module

import ordsurv

TIMES = [12, 24, 36, 48, 60]


def ours(columns: int, formula: bool = False, **options):
    covariates = " + ".join(names(columns)) if formula else names(columns)

    def run(data, threads):
        roles = {"time": "time", "event": "event", "covariates": covariates}
        fit = ordsurv.cox(data, threads=threads, **roles | options)
        return np.r_[fit.params.to_numpy(), fit.bse.to_numpy()]

    return run


def formula(columns: int, late: bool = False) -> str:
    return f"Surv({'entry, ' * late}time, event) ~ {' + '.join(names(columns))}"


def lifelines(columns: int, target=None, late: bool = False, **more) -> Peer:
    def run(frame):
        library, used = peer_module("lifelines"), [*names(columns), "time", "event"]
        if late:  # its clustered errors are wrong on such rows, so it is spared them
            fit = library.CoxTimeVaryingFitter().fit(
                frame[[*used, "entry"]], "event", "entry", "time"
            )
            return fit.params_.to_numpy()
        fit = library.CoxPHFitter().fit(frame[used], "time", "event")
        return np.r_[fit.params_, fit.standard_errors_]

    return Peer(run, target, rtol=1e-3, **more)


def rust(columns: int, target, late: bool = False) -> Peer:
    def run(frame):
        cluster = {"cluster": "loan"} if late else {}
        fit = peer_module("survival").coxph(formula(columns, late), frame, **cluster)
        return np.r_[fit.coefficients, np.sqrt(np.diag(fit.var))]

    return Peer(run, target)


def statsmodels(frame):
    model = peer_module("statsmodels.duration.hazard_regression").PHReg
    fit = model(frame["time"], frame[names(8)], frame["event"], ties="efron").fit()
    return np.r_[fit.params, fit.bse]


def r(columns: int, late: bool = False) -> RPeer:
    call = f"coxph({formula(columns, late)}, d{', cluster = loan' * late})"
    return RPeer("survival", f"f <- {call}; c(coef(f), sqrt(diag(f$var)))")


def r_bare(columns: int, target=None) -> RPeer:
    call = 'coxph.fit(x, y, NULL, NULL, NULL, coxph.control(), NULL, "efron", NULL, resid = FALSE)'
    setup = f"x <- as.matrix(d[1:{columns}]); y <- Surv(d$time, d$event)"
    return RPeer("survival", f"f <- {call}; c(f$coefficients, sqrt(diag(f$var)))", setup, target)


def fitted(rows: int) -> tuple:
    frame = loans(5000, 8, monthly=True)
    peer = (
        peer_module("lifelines")
        .CoxPHFitter()
        .fit(frame[[*names(8), "time", "event"]], "time", "event")
    )
    return ordsurv.cox(frame, time="time", event="event", covariates=names(8)), peer, loans(rows, 8)


def as_polars(frame: pd.DataFrame):
    return peer_module("polars").DataFrame(frame.to_dict("series"))


SMALL, UNTIED = partial(loans, 1000, 8), partial(loans, 200_000, 12)
RACES = [
    Race(
        "Cox, 1,000 x 8",
        SMALL,
        ours(8),
        {
            "Rust": rust(8, 2),
            "lifelines": lifelines(8),
            "statsmodels": Peer(statsmodels),
            "R": r(8),
        },
    ),
    Race("Cox, 1,000 x 8, formula", SMALL, ours(8, formula=True), {"Rust": rust(8, 2)}),
    Race("Cox, 1,000 x 8, Polars", lambda: as_polars(SMALL()), ours(8), {"Rust": rust(8, 2)}),
    Race(
        "Cox, 400,000 x 20, monthly ties",
        partial(loans, 400_000, 20, monthly=True),
        ours(20),
        {"Rust": rust(20, 6), "lifelines": lifelines(20, 6), "R": r(20), "R bare": r_bare(20)},
        large=True,
        matrix_bytes=400_000 * 20 * 8,
    ),
    Race(
        "Cox, 200,000 x 12, no ties",
        UNTIED,
        ours(12),
        {"Rust": rust(12, 6), "R": r(12), "R bare": r_bare(12, 3)},
        large=True,
        matrix_bytes=200_000 * 12 * 8,
    ),
    Race(
        "Cox, 200,000 x 12, no ties, Polars",
        lambda: as_polars(UNTIED()),
        ours(12),
        {"Rust": rust(12, 6)},
    ),
    Race(
        "Cox, 2,000,000 x 12, no ties",
        partial(loans, 2_000_000, 12),
        ours(12),
        {},
        True,
        2_000_000 * 12 * 8,
    ),
    Race(
        "Cox, 240,000 start-stop x 10, clustered",
        partial(loan_months, 240_000, 10),
        ours(10, entry="entry", cluster="loan"),
        {"Rust": rust(10, 8, True), "lifelines": lifelines(10, 8, True), "R": r(10, True)},
        large=True,
        matrix_bytes=240_000 * 10 * 8,
    ),
    Race(
        "Cox, 2,400,000 start-stop x 10, clustered",
        partial(loan_months, 2_400_000, 10),
        ours(10, entry="entry", cluster="loan"),
        large=True,
        matrix_bytes=2_400_000 * 10 * 8,
    ),
    *(
        Race(
            f"Cox predict_survival, {rows:,} x 5 times",
            partial(fitted, rows),
            lambda data, threads: data[0].predict_survival(data[2], TIMES).to_numpy(),
            # lifelines has Breslow's baseline under Efron's ties
            {
                "lifelines": Peer(
                    lambda d: d[1].predict_survival_function(d[2], TIMES).T.to_numpy(), 2, rtol=0.05
                )
            },
        )
        for rows in (1, 200_000)
    ),
]
