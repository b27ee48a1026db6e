"""Every public model, for the tests that all must pass. A new one is one entry here.

MODELS take covariates, and SUMMARIES do not. `python tests/models.py` writes the file under
saved/ of any model that lacks one; those already there must never change.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from inspect import signature
from pathlib import Path

import numpy as np
import pytest
from helpers import COLUMNS, RATERS, make_frame

import ordsurv

SAVED = Path(__file__).with_name("saved") / "version_1"
SAVED_FORMULA = "bs(a, df=4) + np.exp(b / 5) + scale(c) + region"


@dataclass
class Model:
    function: Callable
    roles: dict
    predict: Callable
    separator: Callable  # from a frame, a column that predicts some outcomes perfectly
    options: dict = field(default_factory=dict)

    def __call__(self, data, **changes):
        if lacking := changes.keys() - signature(self.function).parameters.keys():
            pytest.skip(f"{self.function.__name__} has no {lacking.pop()}=")
        return self.function(data, **{"covariates": COLUMNS} | self.roles | self.options | changes)


def survival(fit, new):
    return fit.predict_survival(new, [5, 20])


def never_fails(frame):
    return (frame["event"] == 0) & (frame["firm"] % 2 == 0)


def always_best(frame):
    return frame[RATERS].min(axis=1) == 4


SPELL = {"time": "month", "event": "event", "entry": "entry"}
MODELS = {
    "cox": Model(ordsurv.cox, SPELL, survival, never_fails),
    "ordinal": Model(
        ordsurv.ordinal, {"outcome": "r0"}, lambda f, new: f.predict_proba(new), always_best
    ),
    "weibull": Model(ordsurv.parametric, SPELL, survival, never_fails),
    "gengamma": Model(ordsurv.parametric, SPELL, survival, never_fails, {"dist": "gengamma"}),
    "gompertz": Model(ordsurv.parametric, SPELL, survival, never_fails, {"dist": "gompertz"}),
    "spline": Model(ordsurv.parametric, SPELL, survival, never_fails, {"dist": "spline"}),
    "piecewise": Model(
        ordsurv.parametric, SPELL, survival, never_fails, {"dist": "piecewise", "breaks": [10, 20]}
    ),
    "discrete": Model(
        ordsurv.discrete_hazard, {"period": "entry", "event": "event"}, survival, never_fails
    ),
    "fine_gray": Model(
        ordsurv.fine_gray,
        {"time": "month", "cause": "cause", "entry": "entry"},
        lambda fit, new: fit.predict_incidence(new, [5, 20]),
        never_fails,
        {"of": 1},
    ),
    "joint": Model(
        ordsurv.multivariate_ordinal,
        {"outcomes": RATERS},
        lambda fit, new: fit.predict_proba(new, "r1"),
        always_best,
        {"coefficients": "shared"},
    ),
}


@dataclass
class Summary:
    function: Callable
    roles: dict
    read: Callable  # from a result, its numbers

    def __call__(self, data, **changes):
        return self.function(data, **self.roles | changes)

    def predict(self, fit, new=None):
        return self.read(fit)


SUMMARIES = {
    "kaplan_meier": Summary(ordsurv.kaplan_meier, SPELL | {"by": "region"}, lambda f: f.table()),
    "cumulative_incidence": Summary(
        ordsurv.cumulative_incidence,
        {"time": "month", "cause": "cause", "entry": "entry", "by": "region"},
        lambda fit: fit.incidence([5, 20]),
    ),
    "logrank": Summary(ordsurv.logrank, SPELL | {"by": "region"}, lambda t: [t.statistic, t.p]),
    "concordance": Summary(ordsurv.concordance, SPELL | {"risk": "a"}, lambda value: [value]),
}
SAVEABLE = [name for name in MODELS | SUMMARIES if name not in ("logrank", "concordance")]


def fit_to_save(name, frame):
    if name in MODELS:
        return MODELS[name](frame, covariates=SAVED_FORMULA)
    return SUMMARIES[name](frame)


if __name__ == "__main__":
    import pandas as pd

    SAVED.mkdir(parents=True, exist_ok=True)
    if not (SAVED / "rows.csv").exists():
        make_frame()[:8].to_csv(SAVED / "rows.csv", index=False)
    for name in SAVEABLE:
        if not (SAVED / f"{name}.json").exists():
            fit = fit_to_save(name, make_frame())
            fit.save(SAVED / f"{name}.json")
            predicted = (MODELS | SUMMARIES)[name].predict(fit, pd.read_csv(SAVED / "rows.csv"))
            np.savetxt(SAVED / f"{name}.txt", np.asarray(predicted, float).ravel()[:60])
