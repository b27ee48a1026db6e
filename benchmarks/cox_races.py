"""Cox and Fine-Gray fits, from a frame to estimates with standard errors; Cox's diagnostics."""

from functools import partial

import numpy as np
from inputs import SPELL, correlated, loan_months, loans, names, standardised, surv_formula
from races import Call, Peer, Race, RPeer, estimates, peer_module

import ordsurv


def ours(columns: int, then=estimates, **options) -> Call:
    return Call(ordsurv.cox, then, **SPELL | {"covariates": names(columns)} | options)


def lifelines(columns: int, target=None, late: bool = False) -> Peer:
    def run(frame):
        library, used = peer_module("lifelines"), [*names(columns), "time", "event"]
        if late:  # its clustered errors are wrong on such rows, so it is spared them
            model = library.CoxTimeVaryingFitter()
            return model.fit(frame[[*used, "entry"]], "event", "entry", "time").params_.to_numpy()
        fit = library.CoxPHFitter().fit(frame[used], "time", "event")
        return np.r_[fit.params_, fit.standard_errors_]

    return Peer(run, target, rtol=1e-3)


def rust(columns: int, target: float = 2, late: bool = False, **options) -> Peer:
    def run(frame):
        fit = peer_module("survival").coxph(surv_formula(columns, late), frame, **options)
        return np.r_[fit.coefficients, np.sqrt(np.diag(fit.var))]

    return Peer(run, target)


def statsmodels(frame):
    model = peer_module("statsmodels.duration.hazard_regression").PHReg
    fit = model(frame["time"], frame[names(8)], frame["event"], ties="efron").fit()
    return np.r_[fit.params, fit.bse]


def r(columns: int, late: bool = False, once: bool = True) -> RPeer:
    call = f"coxph({surv_formula(columns, late)}, d{', cluster = loan' * late})"
    return RPeer("survival", f"f <- {call}; c(coef(f), sqrt(diag(f$var)))", "1", None, once)


def r_bare(columns: int, target=None, once: bool = False) -> RPeer:
    call = 'coxph.fit(x, y, NULL, NULL, NULL, coxph.control(), NULL, "efron", NULL, resid = FALSE)'
    setup = f"x <- as.matrix(d[1:{columns}]); y <- Surv(d$time, d$event)"
    code = f"f <- {call}; c(f$coefficients, sqrt(diag(f$var)))"
    return RPeer("survival", code, setup, target, once)


def large(name: str, data, rows: int, columns: int, call: Call, peers: dict) -> Race:
    """One with no peers is there to show the growth, at ten times the rows."""
    inputs = partial(data, rows, columns)
    return Race(name, inputs, call, peers, True, rows * columns * 8, interfaces=bool(peers))


def penalised_races(rows: int, columns: int, data=standardised, kinds: int = 3, size=0.02):
    """The answers are hazard ratios, since a coefficient may be zero."""

    def sksurv(share: float, frame):
        outcome = peer_module("sksurv.util").Surv.from_dataframe("event", "time", frame)
        kind = peer_module("sksurv.linear_model").CoxnetSurvivalAnalysis
        return np.exp(kind(alphas=[size], l1_ratio=share).fit(frame[names(columns)], outcome).coef_)

    for title, share in [("lasso", 1), ("elastic net", 0.5), ("ridge", 0)][:kinds]:
        given = f'as.matrix(d[1:{columns}]), Surv(d$time, d$event), "cox", alpha = {share}'
        call = f"exp(as.numeric(coef(glmnet({given}, lambda = {size}))))"
        peers = {"glmnet": RPeer("glmnet", call, "library(survival)", rtol=1e-3)}
        if share:
            peers["scikit-survival"] = Peer(partial(sksurv, share), rtol=1e-3)
        yield Race(
            f"{title} Cox, {rows:,} x {columns:,}" + ", correlated" * (data is correlated),
            partial(data, rows, columns),
            ours(columns, lambda fit: fit.params, l1=size * share, l2=size * (1 - share)),
            peers,
            read=lambda params: np.exp(params.to_numpy()),
        )


def diagnostic_races(rows: int):
    """Each includes the fit, since the peer does part of this work there."""

    def race(title, then, theirs, **more):
        def rust(frame):
            return theirs(peer_module("survival").coxph(surv_formula(8), frame))

        return Race(
            f"Cox with {title}, {rows:,} x 8",
            lambda: loans(rows, 8).round({"time": 5}),  # the peer ties times within 1e-8
            ours(8, then),
            {"Rust": Peer(rust, **more)},
        )

    for kind in ("martingale", "deviance", "score", "schoenfeld", "dfbeta"):
        yield race(
            f"{kind} residuals",
            lambda fit, kind=kind: fit.residuals(kind),
            lambda fit, kind=kind: peer_module("survival.r").residuals(fit, type=kind),
            rtol=None if kind == "schoenfeld" else 1e-4,  # it gives those in the order of time
        )
    yield race(
        "test of proportional hazards",
        lambda fit: fit.test_proportional_hazards().to_numpy()[:, 0],
        lambda fit: [row["chisq"] for row in peer_module("survival").cox_zph(fit).table],
    )


def rust_fine_gray(frame):
    fit = peer_module("survival").regression.finegray_regression
    time, cause, x = (frame[part].to_numpy() for part in ("time", "cause", names(8)))
    return fit(time, cause, x.tolist(), 1).coefficients


def fine_gray_races():
    call = Call(ordsurv.fine_gray, estimates, time="time", cause="cause", of=1, covariates=names(8))
    crr = "f <- crr(d$time, d$cause, d[1:8]); c(f$coef, sqrt(diag(f$var)))"
    for rows in (1000, 3000):  # the peers' time is quadratic
        peers = {
            "Rust": Peer(rust_fine_gray, once=rows > 1000),
            "cmprsk": RPeer("cmprsk", crr, once=rows > 1000, rtol=1e-2),
        }
        yield Race(f"Fine-Gray, {rows:,} x 8", partial(loans, rows, 8), call, peers)
    for rows in (200_000, 2_000_000):
        yield large(f"Fine-Gray, {rows:,} x 8", loans, rows, 8, call, {})


CLUSTERED = ours(10, entry="entry", cluster="loan")
RACES = [
    Race(
        "Cox, 1,000 x 8",
        partial(loans, 1000, 8),
        ours(8),
        {
            "Rust": rust(8),
            "lifelines": lifelines(8),
            "statsmodels": Peer(statsmodels, None),
            "R": r(8, once=False),
        },
    ),
    large(
        "Cox, 400,000 x 20, monthly ties",
        partial(loans, monthly=True),
        *(400_000, 20, ours(20)),
        {"Rust": rust(20, 6), "lifelines": lifelines(20, 6), "R": r(20), "R bare": r_bare(20)},
    ),
    large(
        "Cox, 200,000 x 12, no ties",
        *(loans, 200_000, 12, ours(12)),
        {"Rust": rust(12, 6), "R": r(12), "R bare": r_bare(12, 3)},
    ),
    large("Cox, 2,000,000 x 12, no ties", loans, 2_000_000, 12, ours(12), {}),
    large(
        "Cox, 240,000 start-stop x 10, clustered",
        *(loan_months, 240_000, 10, CLUSTERED),
        {
            "Rust": rust(10, 8, True, cluster="loan"),
            "lifelines": lifelines(10, 8, True),
            "R": r(10, True),
        },
    ),
    large("Cox, 2,400,000 start-stop x 10, clustered", loan_months, 2_400_000, 10, CLUSTERED, {}),
    *penalised_races(1000, 8),
    *penalised_races(1000, 100, kinds=1),
    *penalised_races(2000, 300, kinds=1),
    *penalised_races(500, 2000, kinds=1, size=0.05),
    *penalised_races(50_000, 50),
    *penalised_races(20_000, 100, correlated, 1),
    *penalised_races(20_000, 300, kinds=1),
    *penalised_races(20_000, 300, correlated, 1),
    *diagnostic_races(1000),
    *diagnostic_races(200_000),
    *fine_gray_races(),
]
