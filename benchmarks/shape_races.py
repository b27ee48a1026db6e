"""Awkward shapes, formulas that are more than a list of columns, and the import."""

import subprocess
import sys
from functools import partial

import cox_races
import numpy as np
import ordinal_races
import pandas as pd
from inputs import covariates, loans, names, surv_formula, terms
from races import Peer, Race, RPeer, peer_module


def grouped(rows: int, groups: int, text: bool = False) -> pd.DataFrame:
    code = np.random.default_rng(groups).permutation(rows) % groups
    frame = loans(rows, 8).assign(code=code)
    return frame.assign(branch=[f"b{k:03}" for k in code]) if text else frame


def rare_ends(rows: int) -> pd.DataFrame:
    frame, eta, rng = covariates(rows, 8)
    latent = eta + rng.logistic(size=rows)
    cuts = np.quantile(latent, 1 / (1 + np.exp(np.linspace(9, -9, 22))))
    return frame.assign(rating=np.digitize(latent, cuts))


def rust(extra: str = "", once: bool = False, **options) -> Peer:
    def run(frame):
        return peer_module("survival").coxph(surv_formula(8) + extra, frame, **options).coefficients

    return Peer(run, once=once)


def r(extra: str) -> RPeer:
    return RPeer("survival", f"coef(coxph({surv_formula(8)}{extra}, d))", once=True)


def formula_races(rows: int):
    """The peers order their columns in other ways, so the maxima are compared."""

    def in_rust(more: str) -> dict:
        formula = f"{surv_formula(8)} + {more}"
        return {"Rust": Peer(lambda d: peer_module("survival").coxph(formula, d).loglik[-1])}

    spline = f"coxph({surv_formula(7)} + splines::bs(x7, df = 5), d)$loglik[2]"
    for title, formula, peers in [
        ("text of 5 levels", f"{terms(8)} + branch", in_rust("branch")),
        ("a transform", f"{terms(8)} + I(x0 * x1)", in_rust("I(x0 * x1)")),
        ("an interaction with text", f"{terms(8)} + branch * x0", in_rust("branch * x0")),
        ("a spline", f"{terms(7)} + bs(x7, df=5)", {"R": RPeer("survival", spline)}),
    ]:
        yield Race(
            f"Cox, {rows:,} x 8 and {title}",
            partial(grouped, rows, 5, text=True),
            cox_races.ours(8, lambda fit: [fit.loglik, *fit.bse.to_numpy()], covariates=formula),
            peers,
        )


def importing(package: str) -> int:
    return subprocess.run([sys.executable, "-c", f"import {package}"], check=True).returncode


RACES = [
    Race(
        "Cox, 20,000 x 300",
        partial(loans, 20_000, 300),
        cox_races.ours(300),
        {
            "Rust": Peer(cox_races.rust(300).run, once=True),
            "R bare": cox_races.r_bare(300, 2, True),
        },
        large=True,
        matrix_bytes=20_000 * 300 * 8,
    ),
    Race(
        "Cox, 50,000 x 8 and text of 200 levels",
        partial(grouped, 50_000, 200, text=True),
        cox_races.ours(8, covariates=[*names(8), "branch"]),
        {"Rust": rust(" + branch", once=True), "R": r(" + factor(code)")},
    ),
    Race(
        "Cox, 200,000 x 8, 10,000 strata",
        partial(grouped, 200_000, 10_000),
        cox_races.ours(8, strata="code"),
        {"Rust": rust(" + strata(code)"), "R": r(" + strata(code)")},
    ),
    Race(
        "Cox, 200,000 x 8, as many clusters",
        partial(grouped, 200_000, 200_000),
        cox_races.ours(8, cluster="code"),
        {"Rust": rust(cluster="code")},
    ),
    *formula_races(1000),
    *formula_races(200_000),
    Race(
        "ordinal, 100,000 x 8, 23 grades with rare ends",
        partial(rare_ends, 100_000),
        ordinal_races.ours(8),
        {"R clm": ordinal_races.clm(8, 2, once=True)},
    ),
    Race(
        "import, in a new process",
        lambda: None,
        lambda *_: importing("ordsurv"),
        {"lifelines": Peer(lambda _: importing("lifelines"))},
    ),
]
