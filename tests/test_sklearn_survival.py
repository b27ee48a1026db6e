"""The hazard models as estimators."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import ordsurv
from ordsurv.sklearn import CoxEstimator, ParametricEstimator, RatioScaler


def loans():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"time": rng.normal(size=300), "region": rng.choice([*"abc"], 300)})
    life, watch = rng.exponential(np.exp(-X["time"])), rng.uniform(0, 3, 300)
    return X, np.rec.fromarrays([life < watch, np.minimum(life, watch)], names=["bad", "age"])


@pytest.mark.parametrize("dist", [None, "weibull", "lognormal", "gompertz", "spline"])
def test_they_are_the_core_fits_and_a_higher_risk_fails_sooner(dist):
    X, y = loans()
    data, roles = X.assign(bad=y["bad"], age=y["age"]), {"time": "age", "event": "bad"}
    if dist:
        core = ordsurv.parametric(data, covariates=[*X], dist=dist, **roles)
    else:
        core = ordsurv.cox(data, covariates=[*X], **roles)
    model = (ParametricEstimator(dist) if dist else CoxEstimator()).fit(X, y)
    pd.testing.assert_series_equal(model.result_.params, core.params)
    survival = core.predict_survival(X, [1.0])
    pd.testing.assert_frame_equal(model.predict_survival(X, [1.0]), survival)
    expected = ordsurv.concordance(data, risk=-survival.iloc[:, 0], **roles)
    assert model.score(X, y) == pytest.approx(expected)


def test_against_scikit_survival():
    peer = pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis()
    X, y = loans()
    x = X[["time"]]
    np.testing.assert_allclose(CoxEstimator().fit(x, y).predict(x), peer.fit(x, y).predict(x), 1e-6)
    assert CoxEstimator().fit(x, y).score(x, y) == pytest.approx(peer.score(x, y))


def test_a_search_with_late_entry():
    X, y = loans()
    spells = pd.DataFrame({"entry": y["age"] / 9, "age": y["age"], "event": 1 * y["bad"]})
    pipeline = make_pipeline(RatioScaler(), CoxEstimator())
    search = GridSearchCV(pipeline, {"coxestimator__l1": [9, 0]}, cv=2).fit(X, spells)
    assert search.cv_results_["mean_test_score"][0] == 0.5 < search.best_score_
    core = ordsurv.cox(X.join(spells), time="age", event="event", entry="entry", covariates=[*X])
    np.testing.assert_allclose(CoxEstimator().fit(X, spells).coef_, core.params)
    with pytest.raises(ValueError, match="column of events"):
        CoxEstimator().fit(X, spells.rename(columns={"event": "bad"}))


@pytest.mark.parametrize("kind", [bool, int])
def test_a_default_flag_is_not_taken_for_the_times(kind):
    rows = ordsurv.datasets.loan_book(100).data
    with pytest.raises(ValueError, match="y holds only flags"):
        CoxEstimator().fit(rows[["ltv"]], rows["default"].astype(kind))


def test_a_constant_costs_a_wide_lasso_no_other_column():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 120))
    y = rng.exponential(np.exp(-1.5 * X[:, 100]))
    expected = CoxEstimator(l1=0.2).fit(X, y).coef_
    assert expected[100] > 0.5
    found = CoxEstimator(l1=0.2).fit(np.c_[X, np.zeros(60)], y).coef_
    np.testing.assert_allclose(found, [*expected, 0])
