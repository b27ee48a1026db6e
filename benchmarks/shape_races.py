"""Awkward shapes, and the calls around a fit: scoring one row, summaries, saving, importing."""

import pickle
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import cox_races
import numpy as np
import ordinal_races
import pandas as pd
from inputs import covariates, loans, names
from races import Peer, Race, RPeer, peer_module

import ordsurv

SPELL = {"time": "time", "event": "event"}
TERMS = " + ".join(names(8))


def grouped(rows: int, groups: int, text: bool = False) -> pd.DataFrame:
    code = np.random.default_rng(groups).permutation(rows) % groups
    frame = loans(rows, 8).assign(code=code)
    return frame.assign(branch=[f"b{k:03}" for k in code]) if text else frame


def rare_ends(rows: int) -> pd.DataFrame:
    frame, eta, rng = covariates(rows, 8)
    latent = eta + rng.logistic(size=rows)
    cuts = np.quantile(latent, 1 / (1 + np.exp(np.linspace(9, -9, 22))))
    return frame.assign(rating=np.digitize(latent, cuts))


def rust(extra: str = "", target: float = 2, **options) -> Peer:
    def run(frame):
        formula = f"Surv(time, event) ~ {TERMS}{extra}"
        return np.array(peer_module("survival").coxph(formula, frame, **options).coefficients)

    return Peer(run, target)


def r(extra: str, **options) -> RPeer:
    return RPeer("survival", f"coef(coxph(Surv(time, event) ~ {TERMS}{extra}, d))", **options)


def from_arrays(frame: pd.DataFrame) -> dict:
    return {role: frame[role].to_numpy() for role in SPELL} | {"x": frame[names(8)].to_numpy()}


def fit_arrays(data: dict, threads: int) -> np.ndarray:
    fit = ordsurv.cox(time=data["time"], event=data["event"], covariates=data["x"], threads=threads)
    return np.r_[fit.params.to_numpy(), fit.bse.to_numpy()]


def fitted(model: str) -> tuple:
    frame = loans(5000, 8, monthly=True)[[*names(8), "time", "event"]]
    lifelines = peer_module("lifelines")
    peer = lifelines.CoxPHFitter() if model == "cox" else lifelines.WeibullAFTFitter()
    fit = getattr(ordsurv, model)(frame, **SPELL, covariates=names(8))
    return fit, peer.fit(frame, "time", "event"), frame[:1]


def through_a_file(write, read) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, "model"))
        return np.asarray(read(path))


def importing(package: str) -> list[int]:
    return [subprocess.run([sys.executable, "-c", f"import {package}"], check=True).returncode]


def unchecked(run) -> Peer:
    return Peer(lambda data: [run(data), None][1], 2)


RACES = [
    Race(
        "Cox, 20,000 x 300",
        partial(loans, 20_000, 300),
        cox_races.ours(300),
        {"Rust": cox_races.rust(300, 2), "R bare": cox_races.r_bare(300, 2)},
        large=True,
        matrix_bytes=20_000 * 300 * 8,
    ),
    Race(
        "Cox, 50,000 x 8 and text of 200 levels",
        partial(grouped, 50_000, 200, text=True),
        cox_races.ours(8, covariates=[*names(8), "branch"]),
        {"Rust": rust(" + branch"), "R": r(" + factor(code)", target=2, once=True)},
    ),
    Race(
        "Cox, 200,000 x 8, 10,000 strata",
        partial(grouped, 200_000, 10_000),
        cox_races.ours(8, strata="code"),
        {"Rust": rust(" + strata(code)"), "R": r(" + strata(code)", target=2, once=True)},
    ),
    Race(
        "Cox, 200,000 x 8, as many clusters",
        partial(grouped, 200_000, 200_000),
        cox_races.ours(8, cluster="code"),
        {"Rust": rust(cluster="code")},
    ),
    Race(
        "Cox, 1,000 x 8, a formula with a transform",
        partial(loans, 1000, 8),
        cox_races.ours(8, covariates=f"{TERMS} + I(x0 * x1)"),
        {"Rust": rust(" + I(x0 * x1)")},
    ),
    Race("Cox, 1,000 x 8, arrays", lambda: from_arrays(loans(1000, 8)), fit_arrays),
    Race(
        "ordinal logit, 100,000 x 8, 23 grades with rare ends",
        partial(rare_ends, 100_000),
        ordinal_races.ours(8),
        {"R clm": ordinal_races.clm(8, 2, once=True)},
    ),
    Race(
        "Weibull predict_survival, one row",
        partial(fitted, "parametric"),
        lambda data, _: data[0].predict_survival(data[2], cox_races.TIMES),
        {
            "lifelines": Peer(
                lambda d: d[1].predict_survival_function(d[2], cox_races.TIMES), 2, rtol=1e-3
            )
        },
    ),
    Race(
        "Cox linear_predictor, one row",
        partial(fitted, "cox"),
        lambda data, _: data[0].linear_predictor(data[2]),
        {"lifelines": unchecked(lambda data: data[1].predict_log_partial_hazard(data[2]))},
    ),
    Race(
        "Cox summary",
        partial(fitted, "cox"),
        lambda data, _: data[0].summary(),
        {"lifelines": unchecked(lambda data: data[1].summary)},
    ),
    Race(
        "Cox save and load",
        partial(fitted, "cox"),
        lambda data, _: through_a_file(data[0].save, lambda path: ordsurv.load(path).params),
        {
            "a pickle of lifelines": Peer(
                lambda data: through_a_file(
                    lambda path: path.write_bytes(pickle.dumps(data[1])),
                    lambda path: pickle.loads(path.read_bytes()).params_,
                ),
                rtol=1e-3,
            )
        },
    ),
    Race(
        "import, in a new process",
        lambda: None,
        lambda *_: importing("ordsurv"),
        {"lifelines": unchecked(lambda _: importing("lifelines"))},
    ),
]
