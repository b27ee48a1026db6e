"""Every public model, for the tests that all must pass. A new one is one entry here.

MODELS take covariates, and SUMMARIES do not. `python tests/models.py` writes the file under
saved/ of any model that lacks one; those already there must never change.
"""

import tracemalloc
import warnings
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


def skip(reason):
    tracemalloc.stop()  # a test that measures memory would leave it on, and fail the next
    pytest.skip(reason)


@dataclass
class Model:
    function: Callable
    roles: dict
    predict: Callable
    separator: Callable  # from a frame, a column that predicts some outcomes perfectly
    options: dict = field(default_factory=dict)
    exempt: dict = field(default_factory=dict)  # by the start of a test's name, why it cannot hold
    tolerated: str = "$^"  # the start of a warning that chance data often earn

    def __call__(self, data, **changes):
        if lacking := changes.keys() - signature(self.function).parameters.keys():
            skip(f"{self.function.__name__} has no {lacking.pop()}=")
        warnings.filterwarnings("ignore", self.tolerated)  # pytest restores the filters
        return self.function(data, **{"covariates": COLUMNS} | self.roles | self.options | changes)


def survival(fit, new):
    return fit.predict_survival(new, [5, 20])


def levels(fit, new):
    return fit.predict_proba(new)


def never_fails(frame):
    return (frame["event"] == 0) & (frame["firm"] % 2 == 0)


def always_best(frame):
    return frame[RATERS].min(axis=1) == 4


SPELL = {"time": "month", "event": "event", "entry": "entry"}
RATED = {"outcome": "r0"}
NAMES_A_COLUMN = {"arrays_with_no_frame": "its option names a column"}
MODELS = {
    "cox": Model(ordsurv.cox, SPELL, survival, never_fails),
    "ordinal": Model(ordsurv.ordinal, RATED, levels, always_best),
    **{
        term: Model(ordsurv.ordinal, RATED, levels, always_best, {term: ["month"]}, NAMES_A_COLUMN)
        for term in ("scale", "nominal")
    },
    **{
        family: Model(ordsurv.ordinal, RATED, levels, always_best, {"family": family})
        for family in ("sequential", "adjacent")
    },
    "trend_odds": Model(
        ordsurv.trend_odds,
        RATED,
        levels,
        always_best,
        exempt={
            "fits_by_columns[trend_odds-0]": "it needs a covariate",
            "an_offset_is": "the column has a trend too",
            "counts_are_repeated_rows[trend_odds-options3": "a spline's trends cross",
            "a_result_is_immutable": "a spline's trends cross",
        },
        tolerated="The cumulative curves cross",
    ),
    "stereotype": Model(
        ordsurv.stereotype,
        RATED,
        levels,
        always_best,
        exempt={"fits_by_columns[stereotype-0]": "it needs a covariate"},
        tolerated="The maximum has tied scores",
    ),
    "gee": Model(
        ordsurv.ordinal_gee,
        RATED | {"cluster": "firm", "unit": "event"},
        levels,
        always_best,
        {"correlation": "equal"},
        dict.fromkeys(
            ["blocks_add_up", "a_result_is_immutable"], "copies of a row become its visits"
        ),
    ),
    "quantile": Model(
        ordsurv.ordinal_quantile,
        RATED,
        levels,
        always_best,
        {"draws": 400, "burn": 200, "chains": 2},
        {
            "rescaled_columns": "the prior is on the columns as given",
            "formulas_quote": "the prior is on the columns as given",
            "one_wild_ratio": "it needs longer chains",
            "bad_input[quantile-<lambda>-options28": "with all counts zero it samples the prior",
            "summary_and_printing": "its intervals are quantiles of the draws",
            "a_result_is_immutable": "it keeps its draws",
        },
        "The fit did not converge: the chains",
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
    exempt: dict = field(default_factory=dict)

    def __call__(self, data, **changes):
        return self.function(data, **self.roles | changes)

    def predict(self, fit, new=None):
        return self.read(fit)


RATING_PATTERNS = dict(zip(RATERS, [[1, 4], [2, np.nan], [3, 3]], strict=True))
SUMMARIES = {
    "kaplan_meier": Summary(ordsurv.kaplan_meier, SPELL | {"by": "region"}, lambda f: f.table()),
    "cumulative_incidence": Summary(
        ordsurv.cumulative_incidence,
        {"time": "month", "cause": "cause", "entry": "entry", "by": "region"},
        lambda fit: fit.incidence([5, 20]),
    ),
    "logrank": Summary(ordsurv.logrank, SPELL | {"by": "region"}, lambda t: [t.statistic, t.p]),
    "concordance": Summary(ordsurv.concordance, SPELL | {"risk": "a"}, lambda value: [value]),
    **{
        name: Summary(
            ordsurv.ordinal_clusters,
            {"columns": RATERS, "starts": 2} | options,
            lambda fit: fit.predict_proba(RATING_PATTERNS).join(fit.summary(), how="cross"),
            {"summaries_refuse": "it reads no times"},
        )
        for name, options in [
            ("odds_clusters", {"row_clusters": 2}),
            ("latent_clusters", {"row_clusters": 1, "model": "latent_normal"}),
        ]
    },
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
