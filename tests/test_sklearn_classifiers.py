"""The ordinal classifiers and their measures, against the core, hand sums and other solvers."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import LinearConstraint, isotonic_regression, linprog, minimize
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import ordsurv
from ordsurv import sklearn as sk

GRADES = ["B", "BB", "BBB", "A", "AA"]
SCHEMES = ["partitions", "followers", "previous", "next"]
CLASSIFIERS = [
    sk.RoundedRegressor(),
    sk.CostSensitiveClassifier(),
    *(sk.OrdinalDecomposition(scheme=scheme) for scheme in SCHEMES),
    sk.OrdinalClassifier(),
    sk.ThresholdClassifier(),
    sk.ThresholdClassifier("immediate", "hinge"),
]
PLAIN_LOGISTIC = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)


def rated(rows=300, cuts=(-2, -0.6, 0.6, 2), seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 3))
    ranks = np.digitize(x @ [1.5, -1, 0.3] + rng.logistic(size=rows), cuts)
    return pd.DataFrame(x * [1, 5, 0.2] + [0, 10, 1], columns=[*"abc"]), ranks


@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
def test_labels_change_nothing_but_the_names(model):
    X, ranks = rated()
    grades, expected = np.array(GRADES), clone(model).fit(X, ranks).predict(X)
    assert np.abs(expected - ranks).mean() < 0.9
    for y, levels in [
        (np.char.lower(grades[ranks]), GRADES),
        (pd.Categorical(grades[ranks], GRADES, ordered=True), None),
    ]:
        fit = clone(model).set_params(levels=levels).fit(X, y)
        assert ([*fit.levels_], [*fit.classes_]) == (GRADES, sorted(GRADES))
        assert (fit.predict(X[["c", "b", "a"]]) == grades[expected]).all()
    assert (clone(model).fit(X, 10**ranks).predict(X) == 10**expected).all()
    with pytest.raises(ValueError, match="no order"):
        clone(model).fit(X, grades[ranks])


@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
def test_a_fold_may_lack_levels(model):
    X, ranks = rated()
    kept, y = (ranks != 0) & (ranks != 2), np.array(GRADES)[ranks]
    fit = clone(model).set_params(levels=GRADES).fit(X[kept], y[kept])
    assert [*fit.levels_] == GRADES
    assert -1.1 < sk.mean_absolute_rank_scorer(fit, X, y) < -0.5
    if hasattr(fit, "predict_proba"):
        chances = pd.DataFrame(fit.predict_proba(X), columns=fit.classes_)
        assert (chances[["B", "BBB"]] == 0).all(axis=None)
        np.testing.assert_allclose(chances.sum(axis=1), 1)


def test_rounding_takes_halves_up_and_clips():
    X, ranks = rated()
    for rank, grade in [(2.5, "BBB"), (3.5, "A"), (2.49, "BB"), (-3, "B"), (9, "AA")]:
        model = sk.RoundedRegressor(
            DummyRegressor(strategy="constant", constant=rank), levels=GRADES
        )
        assert model.fit(X, np.array(GRADES)[ranks]).predict(X)[0] == grade


def test_least_expected_cost():
    y = np.repeat(GRADES, [40, 15, 0, 10, 35])
    X, wary = np.zeros((100, 1)), 1 - np.eye(5)
    wary[3] *= 10  # missing a true A costs most
    for cost, grade in [("absolute", "BB"), ("squared", "BBB"), (1 - np.eye(5), "B"), (wary, "A")]:
        model = sk.CostSensitiveClassifier(DummyClassifier(), cost, levels=GRADES)
        assert model.fit(X, y).predict(X)[0] == grade
    with pytest.raises(ValueError, match="5 by 5"):
        model.set_params(cost=np.eye(4)).fit(X, y)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_two_levels_reduce_a_decomposition_to_its_estimator(scheme):
    X, y = rated(cuts=[0])
    found = sk.OrdinalDecomposition(PLAIN_LOGISTIC, scheme).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(found, clone(PLAIN_LOGISTIC).fit(X, y).predict_proba(X), atol=1e-12)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_decomposition_of_shares_gives_back_the_shares(scheme):
    X, y = rated()
    found = sk.OrdinalDecomposition(DummyClassifier(), scheme).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(found[0], np.bincount(y) / len(y))


def test_followers_are_the_sequential_family_and_previous_their_mirror():
    X, y = rated()
    core = ordsurv.ordinal(X.assign(y=y), outcome="y", nominal=[*X], family="sequential")
    followers = sk.OrdinalDecomposition(PLAIN_LOGISTIC, "followers").fit(X, y)
    np.testing.assert_allclose(followers.predict_proba(X), core.predict_proba(X), atol=1e-7)
    previous = sk.OrdinalDecomposition(PLAIN_LOGISTIC, "previous").fit(X, -y)
    np.testing.assert_allclose(previous.predict_proba(X)[:, ::-1], core.predict_proba(X), atol=1e-7)


class Erratic(BaseEstimator):
    def fit(self, X, y):
        self.seed_ = y.sum()
        return self

    def predict_proba(self, X):
        return np.random.default_rng(self.seed_).dirichlet([1, 1], len(X))


def test_partitions_are_projected_on_the_falling_sequences():
    X, y = rated(60)
    model = sk.OrdinalDecomposition(Erratic()).fit(X, y)
    above = np.column_stack([part.predict_proba(X)[:, 1] for part in model.estimators_])
    falling = [isotonic_regression(row, increasing=False).x for row in above]
    expected = -np.diff(falling, prepend=1, append=0)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-14)


@pytest.mark.parametrize(
    "options", [{}, {"link": "probit"}, {"family": "sequential"}, {"family": "adjacent"}]
)
def test_the_classifier_is_the_core_model(options):
    X, ranks = rated()
    X["kind"], y = np.resize([*"pqr"], len(X)), np.array(GRADES)[ranks]
    core = ordsurv.ordinal(X.assign(y=y), outcome="y", covariates=[*X], levels=GRADES, **options)
    model, chances = sk.OrdinalClassifier(levels=GRADES, **options).fit(X, y), core.predict_proba(X)
    pd.testing.assert_series_equal(model.result_.params, core.params)
    np.testing.assert_allclose(model.predict_proba(X), chances[sorted(GRADES)])
    assert log_loss(y, model.predict_proba(X), normalize=False) == pytest.approx(-core.loglik)
    assert (model.predict(X) == core.predict(X)).all()
    median = (chances.cumsum(axis=1) >= 0.5).idxmax(axis=1)
    assert (model.set_params(decision="median").predict(X) == median).all()


@pytest.mark.parametrize("kind", [sk.OrdinalClassifier, sk.ThresholdClassifier])
def test_with_two_levels_the_ridge_is_that_of_logistic_regression(kind):
    X, y = rated(cuts=[0])
    model, peer = kind(alpha=7).fit(X, y), clone(PLAIN_LOGISTIC).set_params(C=1 / 7).fit(X, y)
    np.testing.assert_allclose(model.coef_, peer.coef_[0], rtol=1e-7)
    np.testing.assert_allclose(model.thresholds_, -peer.intercept_, rtol=1e-7)


def test_with_two_levels_the_hinge_is_a_support_vector_machine():
    X, y = rated(cuts=[0])
    model = sk.ThresholdClassifier(margin="hinge", alpha=4).fit(X, y)
    peer = SVC(C=1 / 4, kernel="linear", tol=1e-7).fit(X - X.mean(), y)
    np.testing.assert_allclose(model.coef_, peer.coef_[0], atol=1e-4)


def margin_rows(X, y, loss):
    """The matrix that takes (thresholds, slopes) to the margins, and that of the gaps."""
    steps = np.eye(4)
    rows = [
        (1 if k >= rank else -1) * np.r_[steps[k], -x]
        for x, rank in zip(X.to_numpy(), y, strict=True)
        for k in range(4)
        if loss == "all" or k in (rank - 1, rank)
    ]
    return np.array(rows), np.diff(np.eye(4, 7), axis=0)


# A rare middle level puts the free `immediate` thresholds out of order, and so does an empty one.
CUTS = [(-2, -0.6, 0.6, 2), (-2, -0.1, 0.1, 2), (-2, 0, 0, 2)]


@pytest.mark.parametrize("cuts", CUTS)
@pytest.mark.parametrize("loss", ["all", "immediate"])
def test_the_logistic_margin_against_a_general_solver(loss, cuts):
    X, y = rated(200, cuts)
    rows, gaps = margin_rows(X, y, loss)
    best = minimize(
        lambda point: np.logaddexp(0, -rows @ point).sum() + point[4:] @ point[4:],
        np.zeros(7), method="SLSQP", constraints=LinearConstraint(gaps, 0), tol=1e-12,
    )  # fmt: skip
    model = sk.ThresholdClassifier(loss, alpha=2, levels=range(5)).fit(X, y)
    np.testing.assert_allclose(np.r_[model.thresholds_, model.coef_], best.x, atol=1e-4)
    below = model.thresholds_ < (X.to_numpy() @ model.coef_)[:, None]
    assert (model.predict(X) == below.sum(axis=1)).all()


@pytest.mark.parametrize("cuts", CUTS)
@pytest.mark.parametrize("loss", ["all", "immediate"])
def test_the_hinge_against_a_linear_programme(loss, cuts):
    X, y = rated(120, cuts)
    rows, gaps = margin_rows(X, y, loss)
    count = len(rows)
    best = linprog(
        np.r_[np.zeros(7), np.ones(count)],
        -np.block([[rows, np.eye(count)], [gaps, np.zeros((3, count))]]),
        np.r_[-np.ones(count), np.zeros(3)],
        bounds=[(None, None)] * 7 + [(0, None)] * count,
    )
    model = sk.ThresholdClassifier(loss, "hinge", 0, levels=range(5)).fit(X, y)
    point = np.r_[model.thresholds_, model.coef_]
    assert np.maximum(0, 1 - rows @ point).sum() == pytest.approx(best.fun, rel=1e-8)
    assert (gaps @ point >= 0).all()


def test_threads_and_the_order_of_rows_change_nothing():
    X, y = rated(50_000)
    one, two = (sk.ThresholdClassifier(threads=threads).fit(X, y) for threads in (1, 2))
    assert (one.coef_ == two.coef_).all()
    np.testing.assert_allclose(sk.ThresholdClassifier().fit(X[::-1], y[::-1]).coef_, one.coef_)


@pytest.mark.parametrize("kind", [sk.OrdinalClassifier, sk.ThresholdClassifier])
def test_needless_columns_get_no_weight_and_separation_warns(kind):
    X, y = rated()
    model = kind(alpha=0).fit(X.assign(flat=3.0, y=X["a"] - X["b"]), y)
    np.testing.assert_allclose(model.coef_, [*kind(alpha=0).fit(X, y).coef_, 0, 0])
    assert (kind().fit(np.ones((len(y), 1)), y).coef_ == 0).all()
    with pytest.warns(ordsurv.ConvergenceWarning, match="leak"):
        kind(alpha=0).fit(X.assign(leak=y == 4), y)


def test_measures_count_ranks():
    true, predicted = [1, 1, 1, 50, 900], [1, 1, 900, 900, 900]
    assert sk.mean_zero_one_error(true, predicted) == 0.4
    assert sk.mean_absolute_rank_error(true, predicted) == 0.6
    assert sk.mean_absolute_rank_error(true, predicted, [1, 2, 50, 900]) == 0.8
    assert sk.macro_absolute_rank_error(true, predicted) == pytest.approx((2 / 3 + 1 + 0) / 3)
    assert sk.mean_zero_one_error(["A", "B"], ["a ", "C"]) == 0.5
    ordered = pd.Series(pd.Categorical(["B", "AA"], GRADES, ordered=True))
    assert sk.mean_absolute_rank_error(ordered, ["BBB", "AA"]) == 1
    assert sk.mean_absolute_rank_error(["BBB", "AA"], ordered) == 1
    for args, words in [
        ((["A"], ["B"]), "no order"),
        ((["A"], ["C"], GRADES), "'C'"),
        (([1, 2], [1]), "rows"),
        (([1, np.nan], [1, 2]), "missing"),
    ]:
        with pytest.raises(ValueError, match=words):
            sk.mean_absolute_rank_error(*args)


def test_scorers_find_the_levels_through_a_search_over_a_kernel_pipeline():
    X, ranks = rated()
    y = np.array(GRADES)[ranks]
    steps = sk.RatioScaler(), Nystroem(gamma=0.1, n_components=20, random_state=0)
    pipeline = make_pipeline(*steps, sk.ThresholdClassifier(levels=GRADES))
    grid = {"thresholdclassifier__alpha": [1e6, 0.1]}
    search = GridSearchCV(pipeline, grid, scoring=sk.macro_absolute_rank_scorer, cv=2).fit(X, y)
    assert search.best_params_ == {"thresholdclassifier__alpha": 0.1}
    for scorer in sk.mean_zero_one_scorer, sk.mean_absolute_rank_scorer:
        assert scorer(search, X, y) == -scorer.measure(y, search.predict(X), GRADES)


@pytest.mark.filterwarnings("error")
def test_ratings_that_scikit_learn_numbers_alphabetically_do_not_pass_in_silence():
    firms = ordsurv.datasets.rating_panel().data.dropna(subset="sp")
    x, y = firms[list(ordsurv.datasets.RATIOS)], firms["sp"]
    with pytest.warns(UserWarning, match="out of order"):
        cross_val_predict(sk.OrdinalClassifier(), x, y, method="predict_proba")
    with pytest.raises(ValueError, match=r"y\.cat\.codes"):
        cross_val_predict(
            sk.OrdinalClassifier(levels=y.cat.categories), x, y, method="predict_proba"
        )
    chances = cross_val_predict(sk.OrdinalClassifier(), x, y.cat.codes, method="predict_proba")
    np.testing.assert_array_equal(
        y.cat.categories[chances.argmax(axis=1)], cross_val_predict(sk.OrdinalClassifier(), x, y)
    )


def test_levels_that_mix_numbers_and_text_are_refused():
    with pytest.raises(ValueError, match="mix numbers and text"):
        sk.OrdinalClassifier(levels=[1, 2, "D"]).fit(np.arange(6.0)[:, None], [1, 2, "D"] * 2)
