import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import COLUMNS, assert_same_fit, central_differences, make_frame
from numpy.testing import assert_allclose, assert_array_equal

import ordsurv

WIDE = [*COLUMNS, "known", "weight", "firm"]


def cox(frame, **options):
    return ordsurv.cox(frame, **{"time": "month", "event": "event", "covariates": WIDE} | options)


@pytest.mark.parametrize(("l1", "l2"), [(0.04, 0), (0, 0.3), (0.03, 0.1)])
def test_the_conditions_for_a_maximum_hold(l1, l2):
    frame, options = make_frame(), {"entry": "entry", "strata": "region"}
    fit, deviation = cox(frame, l1=l1, l2=l2, **options), frame[WIDE].std(ddof=0)

    def loglik(b):
        eta = frame[WIDE] @ (b / deviation)
        return cox(frame.assign(eta=eta), covariates=None, offset="eta", **options).loglik

    b = (fit.params * deviation).to_numpy()
    slope = central_differences(loglik, b) / len(frame) - l2 * b
    assert_allclose(slope[b != 0], l1 * np.sign(b[b != 0]), atol=1e-8)
    assert (np.abs(slope[b == 0]) <= l1).all()
    assert (b == 0).any() == (l1 > 0)
    assert fit.loglik == pytest.approx(loglik(b))
    assert not fit.summary().isna().any(axis=None)


def test_ridge_against_lifelines():
    frame = make_frame()[[*WIDE, "month", "event"]]
    peer = pytest.importorskip("lifelines").CoxPHFitter(
        penalizer=0.3 * 299 / 300
    )  # it scales by n - 1
    peer.fit(frame, "month", "event", fit_options={"r_precision": 1e-15, "precision": 1e-12})
    assert_allclose(cox(frame, l2=0.3).params, peer.params_, 1e-6)
    assert_allclose(cox(frame, l2=0.3).bse, peer.standard_errors_, 1e-6)


def test_lasso_against_statsmodels():
    frame = make_frame()
    frame[WIDE] /= frame[WIDE].std(ddof=0)
    peer = sm.PHReg(frame["month"], frame[WIDE], frame["event"], ties="breslow").fit_regularized(
        alpha=0.04, L1_wt=1, cnvrg_tol=1e-10
    )
    assert_allclose(cox(frame, l1=0.04, ties="breslow").params, peer.params, 0, 1e-5)


def test_counts_are_repeated_rows():
    frame, options = make_frame(), {"l1": 0.02, "l2": 0.05, "covariates": [*WIDE, "region"]}
    assert_same_fit(
        cox(frame, counts="count", **options),
        cox(frame.loc[frame.index.repeat(frame["count"])], **options),
    )


def test_a_heavy_lasso_leaves_nothing():
    fit = cox(make_frame(), l1=5)
    assert_array_equal(fit.params, 0)
    assert fit.aic == -2 * fit.loglik


@pytest.mark.parametrize("penalty", [{"l1": 0.05}, {"l2": 0.1}])
def test_a_penalty_tames_separation_and_more_columns_than_rows(penalty):
    frame = make_frame(40)
    x = np.c_[frame["event"], np.random.default_rng(0).normal(size=(40, 60))]
    fit = ordsurv.cox(time=frame["time"], event=frame["event"], covariates=x, **penalty)
    assert fit.converged
    assert 0 < fit.params["x0"] < 10
    with pytest.raises(ValueError, match="no penalty"):
        fit.test_proportional_hazards()


@pytest.mark.parametrize("size", [-1, np.nan, np.inf, "0.1"])
def test_bad_penalties(size):
    with pytest.raises(ValueError, match="l1 must be"):
        cox(make_frame(), l1=size)


def many_columns(rows, columns, rho):
    """Three columns matter, and three more only beside those, whose noise they take out."""
    frame, rng = make_frame(rows), np.random.default_rng(columns)
    x = rng.normal(size=(rows, columns)) * np.sqrt(1 - rho) + rng.normal(0, rho**0.5, (rows, 1))
    x[:, :3] += frame[COLUMNS]
    x[:, 3:6] = x[:, :3] - frame[COLUMNS] + 0.3 * x[:, 3:6]
    wide = pd.DataFrame(x * rng.uniform(0.01, 100, columns) + 50).add_prefix("x")
    return frame.join(wide), [*wide]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"l2": 0.05, "ties": "breslow"},
        {"entry": "entry", "strata": "region", "offset": "known", "counts": "count"},
        {"weights": "weight", "cluster": "firm"},
    ],
)
@pytest.mark.parametrize("l1", [0.003, 0.03, 5])
@pytest.mark.parametrize("shape", [(3000, 60, 0), (3000, 90, 0.7), (150, 200, 0.3)])
def test_many_columns_give_what_newton_on_them_all_gives(shape, l1, options, monkeypatch):
    frame, names = many_columns(*shape)
    options = options | {"covariates": [*names, "cause"], "l1": l1 * (1 + 9 * (len(frame) < 200))}
    fit = cox(frame, **options)
    monkeypatch.setattr(sys.modules["ordsurv._survival.cox"], "WIDE", np.inf)
    whole, deviation = cox(frame, **options), frame[fit.params.index].std()
    assert_allclose(fit.params * deviation, whole.params * deviation, 0, 1e-7)
    assert_array_equal(fit.params == 0, whole.params == 0)
    assert_allclose(fit.bse, whole.bse, 2e-3)
    assert fit.loglik == pytest.approx(whole.loglik, 1e-7)
    counted = [x.aic / 2 + x.loglik for x in (fit, whole)]  # with weights, from the errors
    assert_allclose(*counted, 2e-3 if "weights" in options else 0, 1e-7 * abs(whole.loglik))
    assert_allclose(*(x.predict_survival(frame[:5], [9, 30]) for x in (fit, whole)), 1e-6)
    assert_allclose(*(x.residuals("martingale") for x in (fit, whole)), 0, 1e-5)


def test_many_columns_against_scikit_survival():
    peer = pytest.importorskip("sksurv.linear_model").CoxnetSurvivalAnalysis
    frame, names = many_columns(2000, 120, 0.5)
    frame[names] /= frame[names].std(ddof=0)
    outcome = frame[["event", "time"]].astype({"event": bool}).to_records(index=False)
    expected = peer(alphas=[0.01], l1_ratio=1, tol=1e-16).fit(frame[names], outcome).coef_[:, 0]
    assert_allclose(cox(frame, time="time", covariates=names, l1=0.01).params, expected, 0, 1e-6)


def test_many_columns_give_the_same_bits_on_any_threads_and_one_answer_in_any_order():
    frame, names = many_columns(40_000, 60, 0.5)
    one, two = (cox(frame, covariates=names, l1=0.01, threads=count) for count in (1, 2))
    assert_array_equal(one.cov, two.cov)
    assert_same_fit(one, cox(frame.sample(frac=1, random_state=0), covariates=names, l1=0.01))


def test_among_many_columns_only_a_twin_that_would_enter_is_refused():
    frame, names = many_columns(3000, 60, 0)
    fit = cox(frame, covariates=names, l1=0.03)
    twins = frame.assign(used=2 * frame["x0"], idle=frame["x50"] + 1)
    with pytest.raises(ValueError, match="'used' is constant or a combination"):
        cox(twins, covariates=[*names, "used"], l1=0.03)
    assert_allclose(cox(twins, covariates=[*names, "idle"], l1=0.03).params, [*fit.params, 0])


@pytest.mark.parametrize(("value", "fault"), [(np.nan, "missing"), (np.inf, "infinite")])
def test_a_column_that_never_enters_is_checked_too(value, fault):
    frame, names = many_columns(500, 60, 0)
    frame.loc[7, "x59"] = value
    with pytest.raises(ValueError, match=f"'x59' is {fault}"):
        cox(frame, covariates=names, l1=5)


@pytest.mark.parametrize("l1", [1e-4, 1e-5, 1e-7])
def test_among_many_levels_a_thin_one_with_no_events_gets_its_own_error(l1):
    """Its expected events are the penalty, and so is its information."""
    frame = make_frame(5000)
    frame["level"] = [f"level {k % 45}" for k in frame["firm"]]
    frame.loc[:2, ["level", "event", "month"]] = "thin", 0, 30
    fit = cox(frame, covariates=["level"], l1=l1)
    penalty = len(frame) * l1 * (frame["level"] == "thin").std(ddof=0)
    assert fit.bse["level[T.thin]"] == pytest.approx(penalty**-0.5, 5e-3)


@pytest.mark.parametrize("strata", [None, "region", "pair"])
@pytest.mark.parametrize("seed", range(3))
def test_untied_errors_among_many_columns_are_those_of_the_exact_information(
    seed, strata, monkeypatch
):
    """Means of like risk sets are pooled, which heavy tails and rare flags must not disturb."""
    frame, rng = make_frame(4000), np.random.default_rng(seed)
    x = np.c_[rng.standard_t(1.5, (4000, 30)), rng.random((4000, 30)) < 0.004]
    time = frame["time"] * np.exp(np.tanh(x[:, 0]) - 2 * x[:, 30])
    groups = {"region": frame["region"], "pair": np.arange(4000) // 2}.get(strata)
    given = {"time": time, "event": frame["event"], "covariates": x, "strata": groups, "l1": 0.002}
    fit = ordsurv.cox(**given)
    monkeypatch.setattr(sys.modules["ordsurv._survival.cox"], "WIDE", np.inf)
    whole = ordsurv.cox(**given)
    assert_allclose(fit.params * x.std(axis=0), whole.params * x.std(axis=0), 0, 1e-6)
    assert_allclose(fit.bse, whole.bse, 2e-3)


def test_many_columns_of_any_storage_and_with_dropped_rows():
    frame, names = many_columns(1003, 60, 0.3)
    frame = frame.round(dict.fromkeys(names[:20], 0) | {"x21": 0}).assign(x20=frame["x20"] > 50)
    stored = frame.astype(dict.fromkeys(names[:10], "int64") | {"x21": "float32"})
    stored = pd.concat([stored[:9].assign(x30=np.nan), stored])
    names = [name for name in names if frame[name].nunique() > 1]
    assert_same_fit(
        cox(stored, covariates=names, l1=0.01, missing="drop"),
        cox(frame.astype({"x20": float}), covariates=names, l1=0.01),
    )


def assert_at_the_maximum(x, l1, **roles):
    """By the score residuals, which add up to the gradient."""
    fit = ordsurv.cox(covariates=x, l1=l1, **roles)
    pull = fit.residuals("score").sum() / (len(x) * l1 * x.std(axis=0))
    assert fit.converged
    assert_allclose(pull[fit.params != 0], np.sign(fit.params[fit.params != 0]), 1e-3)
    assert (pull.abs() <= 1 + 1e-3).all()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("columns", "own"), [(12, 0.01), (150, 0.1), (400, 0.2)])
def test_a_light_lasso_on_nearly_collinear_columns(columns, own, order):
    rng = np.random.default_rng(columns)
    x = np.asarray(own * rng.normal(size=(2000, columns)) + rng.normal(size=(2000, 1)), order=order)
    time = rng.exponential(size=2000) * np.exp(x[:, 1] / 2 - x[:, 0])
    assert_at_the_maximum(x, 1e-4, time=time, event=rng.random(2000) < 0.6)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("columns", [30, 45])
def test_a_lasso_moves_where_an_offset_has_flattened_the_likelihood(columns, seed):
    rng = np.random.default_rng(seed)
    x, roles = rng.normal(size=(30, columns)), {"time": rng.random(30), "event": np.ones(30)}
    assert_at_the_maximum(x, 0.05, offset=200 * rng.normal(size=30), **roles)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("columns", [30, 45])
@pytest.mark.parametrize("weights", [None, np.ones(200)])
@pytest.mark.parametrize("unit", [100, -1])
def test_a_copy_of_a_column_adds_nothing_to_a_lasso(seed, columns, weights, unit):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(200, columns))
    time = rng.exponential(size=200) * np.exp(-x[:, 0])
    roles = {"time": time, "event": time < np.sort(time)[columns - 3], "weights": weights}
    more = np.column_stack([x, 1 + unit * x[:, 0]])
    plain, fit = (ordsurv.cox(covariates=some, l1=0.03, **roles) for some in (x, more))
    assert_allclose(fit.params, [*plain.params, 0], atol=1e-5)
    assert_allclose(fit.bse, [*plain.bse, 0], 3e-3)
    assert fit.aic == pytest.approx(plain.aic, abs=1e-2)
    assert_allclose(fit.predict_survival(more, 0.1), plain.predict_survival(x, 0.1), atol=1e-5)
