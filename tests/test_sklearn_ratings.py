"""Predicting notches: the stack, the ready-made model, and that no split divides a firm."""

from typing import ClassVar

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import (
    BaggingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
    StackingRegressor,
)
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RepeatedKFold,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    StratifiedShuffleSplit,
    cross_val_predict,
)
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import ordsurv
from ordsurv import credit, datasets, plots
from ordsurv import sklearn as sk
from ordsurv.sklearn._derived import extend, find_recipes
from ordsurv.sklearn._folds import fit_by_firm


def rmse(predicted, y):
    return np.sqrt(np.mean((predicted - y) ** 2))


def accounts(firms=150, seed=0):
    data = datasets.firm_accounts(firms, years=2, seed=seed).data
    X = sk.RatingFeatures("sector").fit_transform(data.drop(columns="rating"))
    kept = ["firm", "sector", "log_sales", "ebitda_to_debt", "equity_volatility", "cash_to_debt"]
    return X[kept], credit.notch(data["rating"])


def copies_of_noise():
    """Only recognising the firm can predict these ratings."""
    rng = np.random.default_rng(0)
    firms = pd.DataFrame(rng.normal(size=(60, 3)), columns=[*"abc"]).assign(firm=range(60))
    rows = rng.permutation(np.arange(60).repeat(6))
    return firms.iloc[rows], rng.integers(1, 20, 60)[rows].astype(float)


def test_the_regressor_gives_the_expected_notch():
    X, y = accounts()
    core = ordsurv.ordinal(X.assign(y=y), outcome="y", covariates=["log_sales"], link="probit")
    chances, x, ratings = core.predict_proba(X), X[["log_sales"]], credit.rating_label(y)
    model = sk.OrdinalRegressor("probit").fit(x, ratings)
    np.testing.assert_allclose(model.predict_proba(x), chances)
    np.testing.assert_allclose(model.predict(x), chances @ chances.columns.to_numpy())
    assert model.score(x, ratings) == model.score(x, y)


def test_the_stack_averages_the_copies_of_its_folds():
    X, y = accounts()
    x, firms, learners = X[["log_sales", "ebitda_to_debt"]], X["firm"], [Ridge(), Ridge(300)]
    stack = sk.StackedAverageRegressor(learners, LinearRegression(), cv=3).fit(x, y, firms)
    folds = [*GroupKFold(3).split(x, y, firms)]
    held_back = np.column_stack([cross_val_predict(one, x, y, cv=folds) for one in learners])
    averages = [
        np.mean([clone(one).fit(x.iloc[rows], y[rows]).predict(x) for rows, _ in folds], axis=0)
        for one in learners
    ]
    expected = LinearRegression().fit(held_back, y).predict(np.column_stack(averages))
    np.testing.assert_allclose(stack.predict(x), expected)
    assert not hasattr(learners[0], "coef_")
    with pytest.raises(ValueError, match="both sides"):
        stack.set_params(cv=[*KFold(3, shuffle=True, random_state=0).split(x)]).fit(x, y, firms)


def test_the_stacks_learners_are_tuned_by_name():
    stack = sk.StackedAverageRegressor([("a", Ridge()), ("b", Ridge())])
    stack.set_params(a__alpha=3, b=LinearRegression())
    assert stack.get_params()["a__alpha"] == 3
    assert isinstance(stack.estimators[1][1], LinearRegression)


class Spy(RegressorMixin, BaseEstimator):
    overlaps: ClassVar[list] = []

    def __init__(self, guess=0):
        self.guess = guess

    def fit(self, X, y):
        self.firms_ = {*X["firm"]}
        return self

    def predict(self, X):
        self.overlaps.append(len(self.firms_ & {*X["firm"]}))
        return X["a"].to_numpy() + self.guess


def test_the_stack_and_its_learners_own_searches_keep_a_firm_in_one_fold():
    X, y = copies_of_noise()
    search = GridSearchCV(Spy(), {"guess": [0, 9]}, cv=2)
    inner = sk.StackedAverageRegressor([clone(search).set_params(cv=KFold(2))], Ridge(), cv=2)
    learners = [search, DecisionTreeRegressor(), inner]
    stack = sk.StackedAverageRegressor(learners, cv=3).fit(X, y, groups=X["firm"])
    assert Spy.overlaps == [0] * 3 * (5 + 2 * 5 + 2)
    assert rmse(stack.out_of_fold_[:, 1], y) > y.std()
    assert rmse(stack.fit(X, y).out_of_fold_[:, 1], y) < y.std() / 3  # the leak, without groups


def test_the_ready_made_model_keeps_a_firm_in_one_fold():
    X, y = copies_of_noise()
    model = sk.RatingRegressor(group="firm", cv=3).fit(X, y)
    for train, test in model.folds_:
        assert not {*X["firm"].iloc[train]} & {*X["firm"].iloc[test]}
    assert rmse(model.out_of_fold_, y) > 0.9 * y.std()
    assert rmse(sk.RatingRegressor(cv=3).fit(X, y).out_of_fold_, y) < y.std() / 2


def test_the_comparison_keeps_a_firm_on_one_side(capsys):
    X, y = copies_of_noise()
    table = sk.compare_models(X, y, X["firm"], cv=2, n_iter=1)
    names = ["logistic", "lasso", "kernel ridge", "elastic net", "boosting", "forest", "stack"]
    assert [*table.index] == names
    tested = np.isin(np.arange(len(y)), table.attrs["test_rows"])
    assert not {*X["firm"][tested]} & {*X["firm"][~tested]}
    assert (table["cv_rmse"] > 0.85 * y[~tested].std()).all()
    assert (table["test_rmse"] > 0.85 * y[tested].std()).all()
    assert not capsys.readouterr().err


def test_the_comparison_finds_a_signal(capsys):
    X, y = accounts()
    table = sk.compare_models(X, y, "firm", cv=2, n_iter=2, sector="sector", progress=True)
    assert (table < 0.85 * y.std()).all(axis=None)
    assert (table.loc["stack"] < 1.15 * table.min()).all()
    assert "Tuning" in capsys.readouterr().err


def test_the_ready_made_model_rates_new_firms_whatever_the_order_of_rows():
    (X, y), (new, actual) = accounts(), accounts(seed=1)
    model = sk.RatingRegressor("firm", "sector", cv=2).fit(X, y)
    predicted = model.predict(new.drop(columns="firm"))
    assert rmse(predicted, actual) < 0.55 * actual.std()
    again = clone(model).fit(X[::-1], credit.rating_label(y[::-1]))
    np.testing.assert_allclose(again.predict(new), predicted)
    assert np.isfinite(model.predict(new.assign(log_sales=np.inf, sector=None))).all()


def test_industry_codes_nest_by_their_leading_digits():
    rng = np.random.default_rng(0)
    industry = rng.integers(10, 40, 400)
    X, y = pd.DataFrame({"code": 10 * industry + rng.integers(0, 4, 400)}), 5.0 + 6 * (industry % 2)
    model = sk.RatingRegressor(cv=2).fit(X, y)
    assert rmse(model.predict(X // 10 * 10 + 9), y) < 1.5


def test_the_search_finds_a_hidden_cost_and_the_ratio_that_uses_it():
    rng = np.random.default_rng(0)
    margin, cost, noise = rng.lognormal(0, 0.5, (3, 1000)) * [[10], [1], [100]]
    flow = rng.normal(0, 50, 1000)
    columns, y = [margin, margin - cost, flow, noise], pd.Series(flow / cost).rank().to_numpy()
    made = extend(columns, find_recipes(columns, [0, 1, 2, 3], np.empty((1000, 0)), y))
    assert any(np.allclose(column, cost) for column in made)
    assert any(np.allclose(column, flow / cost) for column in made)


def test_importances_by_hand():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(500, 2)), columns=["idle", "used"])
    model = LinearRegression().fit(X, 3 * X["used"])
    table = sk.importances(model, X, 3 * X["used"])
    assert [*table.index] == ["used", "idle"]
    np.testing.assert_allclose(table["importance"], [3 * 2**0.5 * X["used"].std(), 0], 0.05, 1e-9)
    assert table.loc["used", "std"] > 0
    assert table.loc["used", "forest"] > 0.8


def test_importances_are_of_the_input_columns():
    X, y = accounts()
    x, forest = X.drop(columns="firm"), RandomForestRegressor(10, random_state=0)
    model = make_pipeline(sk.RatioScaler(), forest).fit(x[:200], y[:200])
    table = sk.importances(model, x[200:], y[200:], n_repeats=2)
    assert table.loc["sector", "forest"] == pytest.approx(forest.feature_importances_[:6].sum())
    assert {*table.index[:3]} == {"log_sales", "ebitda_to_debt", "equity_volatility"}
    ax = plots.importances(table.rename(index={"log_sales": "$a$"}), top=3)
    assert [bar.get_width() for bar in ax.patches] == [*table["importance"][:3]]
    assert r"\$a\$" in [label.get_text() for label in ax.get_yticklabels()]
    plt.close("all")


@pytest.mark.parametrize("model", [sk.RatingRegressor("firm", cv=2), sk.OrdinalClassifier(alpha=1)])
def test_importances_of_an_unfitted_model(model):
    X, y = accounts()
    table = sk.importances(model, X, y, n_repeats=2)
    assert table.loc["log_sales", "importance"] > 0.2 > table.loc["cash_to_debt", "importance"]
    assert table["forest"].sum() == pytest.approx(1)


def rated_firms():
    return datasets.rating_panel(150).data.dropna(subset="sp")


@pytest.mark.parametrize("is_fitted", [True, False])
@pytest.mark.parametrize("prefix", ["", "grade "])
def test_importances_of_a_regressor_with_levels(is_fitted, prefix):
    firms = rated_firms()
    X, labels = firms[[*datasets.RATIOS[:4]]], prefix + firms["sp"].astype(str)
    levels = [prefix + grade for grade in datasets.GRADES]
    tables = []
    for model, y in [
        (sk.OrdinalRegressor(levels=levels), labels),
        (sk.OrdinalRegressor(), labels.map(levels.index)),
    ]:
        tables.append(sk.importances(model.fit(X, y) if is_fitted else model, X, y, n_repeats=2))
    pd.testing.assert_series_equal(*(table["importance"] for table in tables))


def test_a_stack_does_not_learn_from_the_column_of_its_groups():
    firms = rated_firms()
    X, y = firms[["firm", *datasets.RATIOS]], firms["sp"]
    bare = X.drop(columns="firm")
    expected = sk.StackedAverageRegressor([Ridge()]).fit(bare, y, X["firm"]).predict(bare)
    stack = sk.StackedAverageRegressor([Ridge()]).fit(X, y, "firm")
    for new in X.assign(firm=X["firm"] + 10_000), bare:
        assert stack.predict(new) == pytest.approx(expected)
    for pick in ("passthrough", slice(1, None)), ("drop", ["firm"]):
        columns = ColumnTransformer(
            [("x", *pick)], remainder="passthrough" if "drop" in pick else "drop"
        )
        stack = sk.StackedAverageRegressor([make_pipeline(columns, Ridge())]).fit(X, y, "firm")
        assert stack.predict(X) == pytest.approx(expected)


@pytest.mark.parametrize("model", [sk.OrdinalRegressor(), make_pipeline(sk.RatioScaler(), Ridge())])
def test_dates_and_numbers_do_not_stand_in_for_each_other(model):
    firms = rated_firms()
    days = pd.date_range("2020", periods=len(firms))
    dated = firms[["size"]].assign(day=days)
    numbered, y = dated.assign(day=days.strftime("%Y%m%d").astype(int)), credit.notch(firms["sp"])
    with pytest.raises(ValueError, match="'day' holds dates, but held numbers in the fit"):
        clone(model).fit(numbered, y).predict(dated)
    fit = clone(model).fit(dated, y)
    with pytest.raises(ValueError, match="'day' holds no dates, but held dates in the fit"):
        fit.predict(numbered)
    assert np.isfinite(fit.predict(dated.assign(day=np.nan))).all()


def test_a_scale_of_ones_own_is_pointed_to_levels():
    y = pd.Categorical([*"ABCDEF"] * 5)
    with pytest.raises(ValueError, match=r"holds 'E', 'F', not on the agencies'.* levels="):
        sk.OrdinalRegressor().fit(np.arange(30.0)[:, None], y)


def test_a_classifiers_score_whatever_the_spelling():
    firms = rated_firms()
    X, y = firms[["size"]], firms["sp"].astype(str)
    model = sk.OrdinalClassifier(levels=datasets.GRADES).fit(X, y)
    assert model.score(X, y.str.lower() + " ") == pytest.approx(np.mean(model.predict(X) == y))
    assert model.score(X, ["unseen"] * len(y)) == 0


def test_fractional_predictions_are_no_levels():
    with pytest.raises(ValueError, match="y_pred has fractions"):
        sk.mean_absolute_rank_error([1, 2, 3], [1.1, 2.2, 2.9])


@pytest.mark.parametrize("label", [int, "firm {}".format])
@pytest.mark.parametrize(
    "model",
    [
        sk.StackedAverageRegressor([Ridge(), sk.RatingRegressor(cv=2)], cv=2),
        sk.RatingRegressor(cv=2),
        make_pipeline(sk.RatioScaler(), Ridge()),
        DecisionTreeRegressor(),
    ],
)
def test_importances_keep_the_firms_from_the_predictors(model, label):
    firm, size = np.arange(400) // 4, np.random.default_rng(0).normal(size=400)
    X = pd.DataFrame({"group": [*map(label, firm)], "size": size})
    copy = X["group"].astype(float if label is int else object)
    for groups in ["group", *[copy] * isinstance(model, sk.RatingRegressor)]:
        table = sk.importances(model, X, 3 + firm / 50 + size, groups, n_repeats=2)
        assert table.loc["group", "importance"] == 0 < table.loc["size", "importance"]


def test_the_comparison_knows_the_firms_column_in_another_type():
    firm, size = np.arange(200) // 4, np.random.default_rng(0).normal(size=200)
    X, y = pd.DataFrame({"size": size, "firm": firm}), 9 + size + np.sin(firm / 5)
    tables = [sk.compare_models(X, y, groups, cv=2, n_iter=1) for groups in ("firm", firm * 1.0)]
    pd.testing.assert_frame_equal(*tables)
    twice = sk.compare_models(X.assign(copy=firm), y, firm, cv=2, n_iter=1)
    pd.testing.assert_frame_equal(twice, tables[0])


def test_importances_take_any_frame_that_the_model_takes():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"code": rng.choice(["10", "20"], 200), "size": rng.normal(size=200)})
    model = make_pipeline(sk.RatioScaler("code"), Ridge())
    assert sk.importances(model, X, 8 + X["size"])["forest"].idxmax() == "size"
    nested = pd.DataFrame({("a", "x"): rng.normal(size=200), ("a", "y"): X["size"]})
    assert sk.importances(Ridge(), nested, 8 + X["size"]).index[0] == ("a", "y")


def test_importances_code_text_for_a_plain_model():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"sector": rng.choice([*"ab"], 300), "noise": rng.normal(size=300)})
    table = sk.importances(Ridge(), X, 5.0 + 4 * (X["sector"] == "a"), n_repeats=2)
    assert table["importance"].round().tolist() == [3, 0]
    gappy = X.astype({"sector": "string"}).mask(X.index.to_series() == 0, axis=0)
    for rows in gappy, X.astype({"sector": "category"}):
        model = HistGradientBoostingRegressor(max_iter=50)
        found = sk.importances(model, rows, 5.0 + 4 * (X["sector"] == "a"), n_repeats=2)
        assert found["importance"].round().tolist() == [3, 0]
    stump = DecisionTreeRegressor(max_depth=1)
    y = 5.0 + 4 * (X["sector"] == "a") + (X["noise"] > 0)
    assert sk.importances(stump, X, y, n_repeats=2)["forest"].tolist() == [1, 0]


def test_the_order_of_a_categorical_does_not_move_the_rating_regressor():
    rng = np.random.default_rng(0)
    text = pd.DataFrame({"x": rng.normal(size=200), "sector": rng.choice([*"abc"], 200)})
    notches = np.digitize(text["x"] + rng.logistic(size=200), [-1, 0, 1])
    coded = text.assign(sector=pd.Categorical(text["sector"], [*"cab"]))
    first, second = (sk.RatingRegressor(cv=2).fit(x, notches).predict(x) for x in (text, coded))
    assert np.array_equal(first, second)


@pytest.fixture
def graded():
    accounts = datasets.firm_accounts(40).data
    x = np.log(accounts[["sales", "debt"]])
    return x, pd.cut(credit.notch(accounts["rating"]), 4, labels=[*"ABCD"]), accounts["firm"]


def test_a_stack_counts_grades_of_ones_own_by_rank(graded):
    x, grades, _ = graded
    stack = sk.StackedAverageRegressor([Ridge()], cv=2)
    by_rank = stack.fit(x, grades.cat.codes + 1).predict(x)
    assert np.array_equal(stack.fit(x, grades).predict(x), by_rank)


def test_the_folds_do_not_follow_the_type_of_the_firms(graded):
    x, grades, firms = graded
    backwards = firms.astype(pd.CategoricalDtype(sorted({*firms})[::-1]))
    first, *others = (
        sk.StackedAverageRegressor([Ridge()], cv=3).fit(x, grades, groups).out_of_fold_
        for groups in (firms, firms.astype(str), backwards)
    )
    assert np.array_equal(others, [first, first])


@pytest.mark.parametrize("cv", [RepeatedKFold(n_splits=2, n_repeats=2), ShuffleSplit(1)])
def test_other_plain_splitters_tune_by_firm(graded, cv):
    x, grades, firms = graded
    search = GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=cv)
    stack = sk.StackedAverageRegressor([search], cv=2).fit(x, grades, firms)
    for train, test in stack.estimators_[0][0].cv:  # a firm has three rows running
        assert not {*train // 3} & {*test // 3}


def test_a_cost_matrix_is_matched_to_the_levels_in_any_case(graded):
    x, grades, _ = graded
    cost = pd.DataFrame(np.arange(16.0).reshape(4, 4), [*"abcd"], [*"ABCD"])
    model = sk.CostSensitiveClassifier(cost=cost.iloc[::-1, [1, 0, 3, 2]]).fit(x, grades)
    assert np.array_equal(model.cost_, cost)


def test_arrow_ratings_and_a_matrix_with_pandas_gaps_are_read(graded):
    x, grades, _ = graded
    x.iloc[0, 0] = np.nan
    expected = sk.OrdinalClassifier().fit(x, ranks := grades.cat.codes).coef_
    fit = sk.OrdinalClassifier().fit(x.astype("Float64").to_numpy(), ranks.astype("int64[pyarrow]"))
    assert np.allclose(fit.coef_, expected)


def test_importances_code_gaps_and_dates_with_no_text_beside_them(graded):
    x, grades, _ = graded
    for extra in pd.date_range("2020", periods=120), [1, 2, np.nan] * 40:
        assert sk.importances(Ridge(), x.assign(extra=extra), grades).notna().all(axis=None)


@pytest.mark.parametrize(
    "cv",
    [
        RepeatedKFold(n_splits=4, n_repeats=3),
        ShuffleSplit(12, test_size=0.25),
        ShuffleSplit(12, test_size=30),
        RepeatedStratifiedKFold(n_splits=4, n_repeats=3),
        StratifiedShuffleSplit(12, test_size=0.25),
    ],
)
def test_a_splitter_by_firm_keeps_its_number_and_size_of_splits(graded, cv):
    x, _, firms = graded
    y = (np.arange(120) % 15 == 0) * 1  # one row of every fifth firm
    splits = fit_by_firm(GridSearchCV(Ridge(), {"alpha": [1]}, cv=cv), x, y, np.asarray(firms)).cv
    assert [len(test) for _, test in splits] == [30] * 12
    assert not any({*train // 3} & {*test // 3} for train, test in splits)
    assert "Strat" not in repr(cv) or all(y[test].sum() == 2 for _, test in splits)


@pytest.mark.parametrize("model", [sk.StackedAverageRegressor([Ridge()]), sk.OrdinalRegressor()])
@pytest.mark.parametrize("labels", [[*"ABCD"], ["AA", "A", "BBB", "B"]])
def test_a_score_reads_y_as_the_fit_did(graded, model, labels):
    x, grades, _ = graded
    y = grades.cat.rename_categories(labels)
    fit, some = clone(model).fit(x, y), y.isin(["A", "B"])
    assert fit.score(x, y.astype(str)) == fit.score(x, y) > 0
    assert fit.score(x[some], y[some].cat.remove_unused_categories()) == fit.score(x[some], y[some])
    found, expected = (sk.importances(fit, x, given) for given in (y.astype(str), y))
    pd.testing.assert_frame_equal(found, expected)


def test_a_rank_scorer_rounds_a_regressor(graded):
    x, grades, _ = graded
    for y in grades, 10 * grades.cat.codes:
        fit = sk.OrdinalRegressor().fit(x, y)
        ranks = fit.predict_proba(x) @ np.arange(4)
        expected = np.abs(ranks.round() - grades.cat.codes).mean()
        assert sk.mean_absolute_rank_scorer(fit, x, y) == pytest.approx(-expected)


def test_a_search_reads_gaps_if_its_model_does(graded):
    x, grades, _ = graded
    x.iloc[::3, 0] = np.nan
    y, model = grades.cat.codes + 4 * x.iloc[:, 0].isna(), DecisionTreeRegressor(random_state=0)
    search = GridSearchCV(model, {"max_depth": [None]})
    pd.testing.assert_frame_equal(sk.importances(search, x, y), sk.importances(model, x, y))


def test_importances_fill_a_gap_on_either_side_of_the_split(graded):
    x, grades, _ = graded
    for row in range(6):
        gapped = x.mask(np.outer(np.arange(120) == row, np.ones(x.shape[1], bool)))
        assert sk.importances(Ridge(), gapped, grades, n_repeats=2).notna().all(axis=None)


def test_a_cost_matrix_with_a_mistyped_level_is_refused(graded):
    x, grades, _ = graded
    cost = pd.DataFrame(np.eye(4), [*"DCBX"], [*"DCBA"])
    with pytest.raises(ValueError, match="lacks 'A'"):
        sk.CostSensitiveClassifier(cost=cost).fit(x, grades)


def test_a_rank_scorer_counts_errors_beyond_the_levels_that_it_is_shown(graded):
    x, grades, _ = graded
    fit, one = Ridge().fit(x, y := grades.cat.codes), grades == "B"
    expected = np.abs(np.floor(fit.predict(x[one]) + 0.5) - 1).mean()
    assert -sk.mean_absolute_rank_scorer(fit, x[one], y[one]) == expected > 0


def test_numbers_are_matched_to_levels_written_as_text(graded):
    x, grades, _ = graded
    y = 10 * grades.cat.codes
    fit = sk.OrdinalRegressor(levels=["0", "10", "20", "30"]).fit(x, y)
    assert fit.score(x, y) == pytest.approx(sk.OrdinalRegressor().fit(x, y).score(x, y))


def test_too_few_firms_for_a_splitter_and_a_grid_that_cannot_read_gaps(graded):
    x, grades, firms = graded
    x.iloc[0, 0], cv = np.nan, RepeatedKFold(n_splits=30, n_repeats=1)
    search = GridSearchCV(BaggingRegressor(n_estimators=2), {"estimator": [Ridge()]}, cv=cv)
    stack = sk.StackedAverageRegressor([search], cv=2).fit(x, grades, firms)
    assert len(stack.estimators_[0][0].cv) == 5


def test_a_rank_scorer_keeps_its_unit_whatever_a_regressor_predicts(graded):
    x, grades, _ = graded
    y = np.array([1, 3, 6, 9])[grades.cat.codes]
    for guess in 6, 6.001:
        fit = DummyRegressor(strategy="constant", constant=guess).fit(x, y)
        assert sk.mean_absolute_rank_scorer(fit, x, y) == pytest.approx(-np.abs(y - 6).mean())


def test_a_rank_scorer_takes_ordered_numbers_as_levels(graded):
    x, grades, _ = graded
    ranks = grades.cat.codes
    expected = np.abs(Ridge().fit(x, ranks).predict(x).round().clip(0, 3) - ranks).mean()
    for levels in [0, 0.5, 1, 1.5], [40, 30, 20, 10]:
        y = grades.cat.rename_categories(levels)
        assert sk.mean_absolute_rank_scorer(Ridge().fit(x, y), x, y) == pytest.approx(-expected)
    with pytest.raises(ValueError, match="not in whole notches"):
        sk.mean_absolute_rank_scorer(Ridge().fit(x, ranks / 2), x, ranks / 2)


def test_a_stack_that_passes_its_columns_on_gets_no_gaps(graded):
    x, grades, _ = graded
    x.iloc[::7, 0] = np.nan
    inner = StackingRegressor([("tree", DecisionTreeRegressor(max_depth=2))], cv=2)
    search = GridSearchCV(inner, {"passthrough": [True]}, cv=2, error_score="raise")
    assert np.isfinite(sk.StackedAverageRegressor([search], cv=2).fit(x, grades).predict(x)).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "kind", [sk.OrdinalRegressor, sk.OrdinalClassifier, sk.OrdinalDecomposition]
)
def test_a_target_with_the_index_in_another_order_warns(graded, kind):
    x, grades, _ = graded
    kind().fit(x, grades.set_axis(x.index + 1))
    with pytest.warns(UserWarning, match="index of X in another order"):
        kind().fit(x, grades.iloc[::-1])


@pytest.mark.filterwarnings("error")
def test_two_spellings_of_a_label_are_one_and_raise_no_warning(graded):
    x, grades, _ = graded
    x["sector"] = ["Energy", "Utils", "energy "] * 40
    assert len(sk.OrdinalRegressor().fit(x, grades).coef_) == x.shape[1]
