"""Cox's model beside the parametric families on one loan book, judged on held-back loans."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import ordsurv

COVARIATES = ["ltv", "fico", "unemployment", "investor"]
SPELL = {"entry": "start", "time": "stop", "event": "default"}
TYPICAL = {"ltv": [0.75], "fico": [710], "unemployment": [6.0], "investor": [0]}
OPTIONS = {"piecewise": {"breaks": [12, 24, 48, 72]}, "spline": {"knots": 3}}
FAMILIES = ["exponential", "weibull", "lognormal", "loglogistic", "gengamma", "gompertz", *OPTIONS]
HORIZONS = [12, 24]
DRAWN = {"weibull": "#0072B2", "lognormal": "#E69F00", "spline": "#009E73", "piecewise": "#CC79A7"}
Fit = ordsurv.CoxResult | ordsurv.ParametricResult


def held_back_scores(fit: Fit, rows: pd.DataFrame) -> dict[str, float]:
    """Each loan is scored on what was known when it was first seen, and timed from then."""
    loans = rows.groupby("loan")
    first = loans.first().assign(months=loans["stop"].last() - loans["start"].first())
    first["default"] = loans["default"].last()
    survival = fit.predict_survival(first, HORIZONS, given="start", ahead=True)
    outcome = {"time": "months", "event": "default"}
    brier = ordsurv.brier_score(first, survival=survival, **outcome)
    concordance = ordsurv.concordance(first, risk=1 - survival[HORIZONS[-1]], **outcome)
    return {"concordance": concordance} | {f"brier_{t}": brier[t] for t in HORIZONS}


def draw_baselines(fits: dict[str, Fit], path: Path) -> None:
    figure, ax = plt.subplots(figsize=(7, 4), layout="constrained")
    ages, edges = np.linspace(1, 120, 240), np.arange(0, 121, 6)
    cumulative = -np.log(fits["cox"].predict_survival(TYPICAL, edges).iloc[0])
    ax.stairs(
        100 * np.diff(cumulative) / 6, edges, color="0.85", fill=True, label="cox, by half-year"
    )
    for name, colour in DRAWN.items():
        ax.plot(
            ages, 100 * fits[name].predict_hazard(TYPICAL, ages).iloc[0], color=colour, label=name
        )
    ax.set(xlabel="age of a typical loan (months)", ylabel="defaults a month (%)", xlim=(0, 120))
    ax.legend()
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--figures", type=Path, default=Path(__file__).parent / "figures")
    folder = parser.parse_args().figures
    book = ordsurv.datasets.loan_book(40_000)
    is_held_back = book.data["loan"] % 4 == 0
    training, held_back = book.data[~is_held_back], book.data[is_held_back]

    common = {"covariates": COVARIATES, "cluster": "loan"} | SPELL
    families = {
        d: ordsurv.parametric(training, dist=d, **common, **OPTIONS.get(d, {})) for d in FAMILIES
    }
    fits = {"cox": ordsurv.cox(training, **common)} | families
    table = pd.DataFrame({name: fit.params[COVARIATES] for name, fit in fits.items()}).T
    aic = ordsurv.compare(families)["aic"]
    table["aic_above_best"] = aic - aic.min()
    scores = pd.DataFrame({name: held_back_scores(fit, held_back) for name, fit in fits.items()}).T
    print(f"True log hazard ratios: {book.params.to_dict()}\n")
    print(table.join(scores).round(5).to_string())
    folder.mkdir(parents=True, exist_ok=True)
    draw_baselines(fits, folder / "baselines.png")


if __name__ == "__main__":
    main()
