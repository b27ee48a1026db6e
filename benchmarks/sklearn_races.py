"""The scikit-learn estimators, beside mord, scikit-survival and the Rust package's own."""

from functools import partial

import numpy as np
from inputs import TIMES, loans, names, ratings
from races import Fitted, Peer, Race, peer_module
from sklearn.ensemble import StackingRegressor
from sklearn.inspection import permutation_importance
from sklearn.linear_model import Lasso, Ridge
from sklearn.metrics import mean_absolute_error, zero_one_loss

from ordsurv import datasets
from ordsurv import sklearn as ours


def rated(rows: int, columns: int = 8, levels: int = 7) -> tuple:
    frame = ratings(rows, columns, levels)
    return np.ascontiguousarray(frame[names(columns)]), frame["rating"].to_numpy()


def spells(rows: int) -> tuple:
    """X, then y as scikit-survival takes it and as Rust does."""
    frame = loans(rows, 8).astype({"event": bool})
    x, pairs = np.ascontiguousarray(frame[names(8)]), frame[["time", "event"]].to_numpy(float)
    return x, frame[["event", "time"]].to_records(index=False), pairs


def coefficients(kind, **options):
    return lambda data, threads: kind(threads=threads, **options).fit(*data[:2]).coef_


def mord_fit(model: str, data: tuple):
    return getattr(peer_module("mord"), model)(alpha=1).fit(*data)


def rust_fit(model: str, data: tuple):
    return getattr(peer_module("survival"), model)().fit(data[0], data[2])


def sksurv_fit(data: tuple):
    return peer_module("sksurv.linear_model").CoxPHSurvivalAnalysis(ties="efron").fit(*data[:2])


def classifier_races(rows: int, columns: int, levels: int):
    """mord has no proportional odds model and no hinge, so its nearest is only timed."""
    data, size = partial(rated, rows, columns, levels), f"{rows:,} x {columns}, {levels} levels"
    for title, kind, options, model, rtol in [
        ("OrdinalClassifier", ours.OrdinalClassifier, {"alpha": 1}, "LogisticIT", None),
        ("OrdinalRegressor", ours.OrdinalRegressor, {"alpha": 1}, "LogisticIT", None),
        ("ThresholdClassifier all", ours.ThresholdClassifier, {}, "LogisticAT", 1e-3),
        (
            "ThresholdClassifier immediate",
            ours.ThresholdClassifier,
            {"loss": "immediate"},
            "LogisticIT",
            1e-3,
        ),
        (
            "ThresholdClassifier hinge",
            ours.ThresholdClassifier,
            {"margin": "hinge"},
            "LogisticAT",
            None,
        ),
    ]:
        peer = Peer(
            lambda d, model=model: mord_fit(model, d).coef_,
            2 if "hinge" in title else 5,
            True,
            rtol,
        )
        yield Race(f"{title}, {size}", data, coefficients(kind, **options), {f"mord {model}": peer})


def survival_races(rows: int):
    data = partial(spells, rows)
    peers = {"Rust": Peer(lambda d: rust_fit("CoxPHEstimator", d).coef_)}
    if rows < 10_000:
        peers["scikit-survival"] = Peer(lambda d: sksurv_fit(d).coef_)
    yield Race(f"CoxEstimator, {rows:,} x 8", data, coefficients(ours.CoxEstimator), peers)
    peers = {"Rust": Peer(lambda d: rust_fit("AFTEstimator", d).coef_)}
    yield Race(
        f"ParametricEstimator, {rows:,} x 8", data, coefficients(ours.ParametricEstimator), peers
    )


def prediction_races(rows: int):
    def race(kind, method: str, data, name: str, setup, rtol=None, *more) -> Race:
        def fitted() -> Fitted:
            train = data(2000)
            return Fitted(kind().fit(*train[:2]), train, data(max(rows, 10))[0][:rows])

        theirs = "predict_survival_function" if more else method
        if kind in (ours.OrdinalClassifier, ours.OrdinalRegressor):
            theirs = "predict_proba"  # which the mode and the mean both need
        peer = Peer(
            lambda fit, d: getattr(fit, theirs)(d.new, *more),
            setup=lambda d: setup(d.rows),
            rtol=rtol,
        )
        title = f"{kind.__name__} {method}, {rows:,}"
        return Race(title, fitted, lambda d, _: getattr(d.fit, method)(d.new, *more), {name: peer})

    mord, cox = partial(mord_fit, "LogisticAT"), partial(rust_fit, "CoxPHEstimator")
    yield race(ours.OrdinalClassifier, "predict_proba", rated, "mord", mord)
    yield race(ours.OrdinalClassifier, "predict", rated, "mord", mord)
    yield race(ours.OrdinalRegressor, "predict", rated, "mord", mord)
    yield race(ours.ThresholdClassifier, "predict", rated, "mord", mord)
    yield race(ours.CoxEstimator, "predict", spells, "Rust", cox)
    yield race(ours.CoxEstimator, "predict_survival", spells, "Rust", cox, None, TIMES)
    yield race(
        ours.ParametricEstimator, "predict", spells, "Rust", partial(rust_fit, "AFTEstimator")
    )


def wrapper_races(rows: int):
    """The wrapped learners take nearly all the time of these."""

    def race(title: str, run, peers: dict | None = None) -> Race:
        return Race(
            f"{title}, {rows:,} x 8", partial(rated, rows), lambda d, _: run(*d), peers or {}
        )

    def fit_and_predict(make):
        return lambda x, y: make().fit(x, y).predict(x)

    for kind in (ours.OrdinalDecomposition, ours.CostSensitiveClassifier, ours.RoundedRegressor):
        yield race(f"{kind.__name__}, fit and predict", fit_and_predict(kind))
    learners = [("ridge", Ridge()), ("lasso", Lasso(0.01))]
    stack = fit_and_predict(partial(ours.StackedAverageRegressor, learners, Ridge()))
    theirs = fit_and_predict(partial(StackingRegressor, learners, Ridge()))
    peers = {"StackingRegressor": Peer(lambda d: theirs(*d), None, rtol=None)}
    yield race("StackedAverageRegressor, fit and predict", stack, peers)


def measure_races(rows: int):
    def data() -> tuple:
        return rated(rows)[1], rated(rows, 4)[1]

    for measure, peer in [
        (ours.mean_zero_one_error, zero_one_loss),
        (ours.mean_absolute_rank_error, mean_absolute_error),
        (ours.macro_absolute_rank_error, None),
    ]:
        peers = {peer.__name__: Peer(lambda d, peer=peer: peer(*d))} if peer else {}
        yield Race(f"{measure.__name__}, {rows:,}", data, lambda d, _, f=measure: f(*d), peers)


def firms() -> tuple:
    frame = datasets.firm_accounts(150, years=2).data
    return ours.RatingFeatures().fit_transform(frame.drop(columns="rating")), frame["rating"]


def fitted_ridge() -> Fitted:
    return Fitted(Ridge().fit(*rated(2000)), None, rated(1000))


RACES = [
    *classifier_races(2_000, 20, 17),
    *classifier_races(100_000, 8, 7),
    *survival_races(1000),
    *survival_races(200_000),
    *prediction_races(1),
    *prediction_races(200_000),
    *wrapper_races(1000),
    *wrapper_races(100_000),
    *measure_races(1000),
    *measure_races(1_000_000),
    Race(
        "RatingRegressor, fit and predict, 300",
        firms,
        lambda d, _: ours.RatingRegressor("firm", "sector").fit(*d).predict(d[0]),
        interfaces=False,
    ),
    Race(
        "compare_models, 2 settings, 300",
        firms,
        lambda d, _: ours.compare_models(*d, "firm", n_iter=2),
        interfaces=False,
    ),
    Race(
        "importances, 1,000 x 8",
        fitted_ridge,
        lambda d, _: ours.importances(d.fit, *d.new),
        {
            "permutation_importance": Peer(
                lambda d: permutation_importance(d.fit, *d.new), None, rtol=None
            )
        },
    ),
]
