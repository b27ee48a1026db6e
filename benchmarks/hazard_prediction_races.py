"""What a fitted hazard is asked: predictions for one row and for many, and its tables."""

import pickle
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from inputs import R_TIMES, SPELL, TIMES, loan_years, loans, names, surv_formula
from parametric_races import glm
from races import Fitted, Peer, Race, RPeer, peer_module

import ordsurv

FORMULA, COLUMNS = surv_formula(8), names(8)


def fitted(model, rows: int, **roles) -> Fitted:
    frame = loans(5000, 8, monthly=model is not ordsurv.fine_gray)
    return Fitted(model(frame, covariates=COLUMNS, **roles or SPELL), frame, loans(rows, 8))


def fitted_discrete(rows: int) -> Fitted:
    frame = loan_years(5000)
    fit = ordsurv.discrete_hazard(frame, period="time", event="event", covariates=names(10))
    return Fitted(fit, frame, frame.sample(rows, replace=True, random_state=0))


def ask(method: str, *arguments):
    return lambda data, threads: getattr(data.fit, method)(data.new, *arguments)


def lifelines(fitter: str, run, rtol: float | None = 1e-2) -> Peer:
    def fit(data):
        model = getattr(peer_module("lifelines"), fitter)()
        return model.fit(data.rows[[*COLUMNS, "time", "event"]], "time", "event")

    return Peer(lambda model, data: run(model, data.new), setup=fit, rtol=rtol)


def rust(function: str, run, rtol: float | None = 1e-4) -> Peer:
    def fit(data):
        return getattr(peer_module("survival.r"), function)(FORMULA, data.rows)

    return Peer(
        lambda model, data: run(peer_module("survival.r"), model, data.new), setup=fit, rtol=rtol
    )


def rust_curves(data: Fitted):
    """Its estimator is the one part of the package that predicts at chosen times."""
    x, y = (data.rows[part].to_numpy() for part in (COLUMNS, ["time", "event"]))
    return peer_module("survival").CoxPHEstimator().fit(x, y)


def rust_intervals(r, fit, new):
    """Survival with its standard error, a call for each time."""
    return [r.predict(fit, new.assign(time=t), type="survival", se_fit=True) for t in TIMES]


def survival_curves(model, new):
    return model.predict_survival_function(new, TIMES).T


def cox_races(rows: int):
    data, size = partial(fitted, ordsurv.cox, rows), f"{rows:,} x 5 times"
    yield Race(
        f"Cox linear_predictor, {rows:,}",
        data,
        ask("linear_predictor"),
        {
            "Rust": rust("coxph", lambda r, fit, new: r.predict(fit, new, reference="zero")),
            "lifelines": lifelines(
                "CoxPHFitter", lambda m, x: m.predict_log_partial_hazard(x), None
            ),
        },
    )
    yield Race(
        f"Cox predict_survival, {size}",
        data,
        ask("predict_survival", TIMES),
        {
            "Rust": Peer(
                lambda fit, d: fit.predict_survival_function(d.new[COLUMNS].to_numpy(), TIMES)[1],
                setup=rust_curves,
            ),
            # It has Breslow's baseline under Efron's ties.
            "lifelines": lifelines("CoxPHFitter", survival_curves, 0.05),
        },
    )
    yield Race(
        f"Cox predict_survival ahead, {size}",
        data,
        lambda d, _: d.fit.predict_survival(d.new, TIMES, given="time", ahead=True),
        {
            "lifelines": lifelines(
                "CoxPHFitter", lambda m, x: m.predict_survival_function(x, TIMES, x["time"]), None
            )
        },
    )
    curves = f"summary(survfit(f, new, conf.type = 'log-log'), times = {R_TIMES})"
    in_r = RPeer("survival", f"{curves}$surv[1:5]", f"f <- coxph({FORMULA}, d)")
    yield Race(
        f"Cox predict_survival_interval, {size}",
        data,
        ask("predict_survival_interval", TIMES),
        {"Rust": rust("coxph", rust_intervals, None)} | ({"R": in_r} if rows == 1 else {}),
    )


def weibull_races(rows: int):
    data, size = partial(fitted, ordsurv.parametric, rows), f"{rows:,} x 5 times"
    fitter, shares = "WeibullAFTFitter", [0.05, 0.1, 0.25, 0.5, 0.75]

    def quantiles(r, fit, new, **options):
        return r.predict(fit, new, type="quantile", p=shares, **options)

    yield Race(
        f"Weibull linear_predictor, {rows:,}",
        data,
        ask("linear_predictor"),
        {"Rust": rust("survreg", lambda r, fit, new: r.predict(fit, new, type="lp"))},
    )
    yield Race(
        f"Weibull predict_survival, {size}",
        data,
        ask("predict_survival", TIMES),
        {"lifelines": lifelines(fitter, survival_curves)},
    )
    yield Race(
        f"Weibull predict_hazard, {size}",
        data,
        ask("predict_hazard", TIMES),
        {"lifelines": lifelines(fitter, lambda m, new: m.predict_hazard(new, times=TIMES).T)},
    )
    yield Race(
        f"Weibull predict_quantile, {rows:,} x 5 shares",
        data,
        ask("predict_quantile", shares),
        {"Rust": rust("survreg", quantiles)},
    )
    # flexsurv simulates its intervals, row by row. Rust has none; its nearest job has no target.
    setup = f'f <- flexsurvreg({FORMULA}, data = d, dist = "weibull")'
    nearest = rust("survreg", partial(quantiles, se_fit=True), None)
    flexsurv = RPeer("flexsurv", f"summary(f, new, t = {R_TIMES})[[1]]$est", setup, rtol=1e-3)
    yield Race(
        f"Weibull predict_survival_interval, {size}",
        data,
        ask("predict_survival_interval", TIMES),
        {"Rust's quantile errors": replace(nearest, target=None)}
        | ({"flexsurv": flexsurv} if rows == 1 else {}),
    )


def glm_hazards(fit, data: Fitted, periods=None):
    x = data.new[names(10)].to_numpy()
    known = np.unique(data.rows["time"])
    period = data.new["time"].to_numpy() if periods is None else np.full(len(x), periods)
    return fit.predict(np.c_[period[:, None] == known, x])


def glm_survival(fit, data: Fitted):
    return np.cumprod([1 - glm_hazards(fit, data, period) for period in range(5)], axis=0).T


def other_races(rows: int):
    data, setup = partial(fitted_discrete, rows), lambda data: glm("logit", data.rows)
    yield Race(
        f"discrete predict_hazard, {rows:,}",
        data,
        ask("predict_hazard"),
        {"statsmodels": Peer(glm_hazards, setup=setup)},
    )
    yield Race(
        f"discrete predict_survival, {rows:,} x 5 times",
        data,
        ask("predict_survival", range(5)),
        {"statsmodels": Peer(glm_survival, setup=setup)},
    )
    # cmprsk gives every event time of its fit, so it gets few of them.
    rows, fit = min(rows, 20_000), "f <- with(d[1:300, ], crr(time, cause, d[1:300, 1:8]))"
    yield Race(
        f"Fine-Gray predict_incidence, {rows:,} x 5 times",
        partial(fitted, ordsurv.fine_gray, rows, time="time", cause="cause", of=1),
        ask("predict_incidence", TIMES),
        {"cmprsk": RPeer("cmprsk", "predict(f, as.matrix(new[1:8]))[1]", fit, rtol=None)},
    )


def through_a_file(write, read):
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, "model"))
        return read(path)


def fitted_to(rows: int, monthly: bool) -> Fitted:
    frame = loans(rows, 8, monthly)
    return Fitted(ordsurv.cox(frame, covariates=COLUMNS, **SPELL), frame, None)


def pickled(model, _):
    return through_a_file(
        lambda path: path.write_bytes(pickle.dumps(model)),
        lambda path: pickle.loads(path.read_bytes()).params_,
    )


def table_race(name: str, ours, peers: dict, **more) -> Race:
    data = partial(fitted, ordsurv.cox, 1)
    return Race(name, data, lambda data, _: ours(data.fit), peers, interfaces=False, **more)


def rust_summary(r, fit, _):
    return pd.DataFrame(r.model_summary(fit)["coefficients"])


RACES = [
    *(
        race
        for races in (cox_races, weibull_races, other_races)
        for rows in (1, 200_000)
        for race in races(rows)
    ),
    table_race(
        "Cox baseline_cumulative_hazard",
        lambda fit: fit.baseline_cumulative_hazard(),
        {"Rust": rust("coxph", lambda r, fit, _: r.basehaz(fit, centered=False), None)},
    ),
    table_race(
        "Cox summary",
        lambda fit: fit.summary(),
        {
            "Rust": rust("coxph", rust_summary, None),
            "lifelines": lifelines("CoxPHFitter", lambda model, _: model.summary, None),
        },
    ),
    table_race(
        "Cox printed",
        repr,
        {"Rust": rust("coxph", lambda r, fit, _: str(r.print_coxph(fit)), None)},
        read=len,
    ),
    table_race(
        "Cox compare, 5 fits",
        lambda fit: ordsurv.compare(dict.fromkeys("abcde", fit)),
        {},
        read=len,
    ),
    *(
        Race(
            f"Cox save and load, {rows:,}, {'monthly' if monthly else 'no'} ties",
            partial(fitted_to, rows, monthly),
            lambda data, _: through_a_file(data.fit.save, lambda path: ordsurv.load(path).params),
            {"a pickle of lifelines": lifelines("CoxPHFitter", pickled)},
            interfaces=False,
        )
        for rows, monthly in [(5000, True), (200_000, True), (200_000, False)]
    ),
]
