"""Columns as a warehouse gives them, and firms that are named deep inside a model."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from ordsurv import credit
from ordsurv.sklearn import (
    OrdinalRegressor,
    RatingRegressor,
    RatioScaler,
    SectorRelative,
    StackedAverageRegressor,
    compare_models,
    importances,
)

RNG = np.random.default_rng(0)
X = pd.DataFrame({"firm": np.arange(240) // 4, "x": RNG.normal(size=240)})
WATCHED = RNG.random(240) < 0.3
Y = np.round(9 + X["x"] + 4 * WATCHED + RNG.normal(size=240))
LINEAR = [OrdinalRegressor(), make_pipeline(RatioScaler(), LinearRegression())]


@pytest.mark.parametrize("model", LINEAR)
@pytest.mark.parametrize(("tick", "blank"), [("Y", ""), ("Y", None), (True, None), (1, np.nan)])
def test_a_tick_or_a_blank_is_a_flag(model, tick, blank):
    clean, given = (X[["x"]].assign(watch=x) for x in (WATCHED, np.where(WATCHED, tick, blank)))
    assert_allclose(model.fit(given, Y).predict(given), model.fit(clean, Y).predict(clean))


@pytest.mark.parametrize("model", LINEAR)
def test_text_in_a_column_that_was_blank_in_training_changes_nothing(model):
    blank = X[["x"]].assign(outlook=None)
    assert_allclose(model.fit(blank, Y).predict(blank.assign(outlook="neg")), model.predict(blank))


@pytest.mark.parametrize("model", LINEAR)
@pytest.mark.parametrize("value", ["US", 1.0])
def test_a_stray_gap_makes_no_flag(model, value):
    rows = X[["x"]].assign(country=pd.Series(value, X.index[1:]))
    assert_allclose(model.fit(rows, Y).predict(rows), model.fit(X[["x"]], Y).predict(X[["x"]]))


def test_a_wrapped_model_still_names_the_firms():
    learner = RatingRegressor("firm", cv=2)
    stack = StackedAverageRegressor([learner, LinearRegression()], cv=2)
    assert_array_equal(stack.fit(X, Y).out_of_fold_, stack.fit(X, Y, groups="firm").out_of_fold_)
    search = GridSearchCV(learner, {"random_state": [0]}, cv=2)
    bare, wrapped = (importances(model, X, Y, n_repeats=2) for model in (learner, search))
    assert_allclose(wrapped["importance"], bare["importance"])


def test_a_rescaled_identifier_is_refused():
    model = make_pipeline(SectorRelative("sector"), RatingRegressor("firm", cv=2))
    with pytest.raises(ValueError, match="'firm' names firms by fractions"):
        model.fit(X.assign(sector=np.where(WATCHED, "a", "b")), Y)


def test_settings_may_name_columns():
    rows = X[["x"]].assign(sector=np.where(WATCHED, "a", "b"), auto=[*"YN"] * 120)
    falling = HistGradientBoostingRegressor(monotonic_cst={"x": -1}, max_iter=5)
    by_sector = HistGradientBoostingRegressor(categorical_features=["sector"], max_iter=5)
    found = StackedAverageRegressor([falling, by_sector], cv=2).fit(rows, Y).out_of_fold_
    slopes = [LinearRegression().fit(np.c_[X["x"], WATCHED], x).coef_[0] for x in found.T]
    assert slopes[0] < 0.05 < 0.2 < slopes[1]


@pytest.mark.parametrize("letters", ["ABCD", "EDCBA"])
def test_ordered_letters_are_a_scale_of_their_own(letters):
    ranks = pd.qcut(Y.rank(method="first"), len(letters), labels=False)
    y = pd.Categorical.from_codes(ranks, [*letters], ordered=True)
    assert_allclose(*(OrdinalRegressor().fit(X, x).predict(X) for x in (y, ranks + 1)))


def test_compare_models_takes_folds_of_the_whole_frame():
    folds = credit.grouped_folds(X, group="firm", folds=3)
    table = compare_models(X.assign(watch=WATCHED), Y, "firm", cv=folds, n_iter=1)
    assert table["cv_rmse"]["logistic"] < 0.7 * Y.std()


@pytest.mark.parametrize("in_a_grid", [False, True])
def test_a_named_column_keeps_its_place(in_a_grid):
    rows = pd.DataFrame(
        {"sector": np.where(WATCHED, "a", "b"), "noise": RNG.random(240), "x": X["x"]}
    )
    settings = {"categorical_features": ["sector"], "monotonic_cst": [0, -1, 0]}
    model = HistGradientBoostingRegressor(max_iter=20, **{} if in_a_grid else settings)
    if in_a_grid:
        model = GridSearchCV(model, {key: [x] for key, x in settings.items()}, cv=2)
    found = StackedAverageRegressor([model], cv=2).fit(rows, Y).out_of_fold_[:, 0]
    assert LinearRegression().fit(np.c_[X["x"], WATCHED], found).coef_[0] > 0.5


@pytest.mark.parametrize("chosen", [[0], [True, False], range(1), pd.Series([True, False])])
def test_settings_may_pick_columns_by_position(chosen):
    rows = pd.DataFrame({"sector": [*"abc"] * 80, "x": X["x"]})
    models = [
        HistGradientBoostingRegressor(categorical_features=x, max_iter=5)
        for x in (chosen, ["sector"])
    ]
    pd.testing.assert_frame_equal(*(importances(x, rows, Y, n_repeats=2) for x in models))
