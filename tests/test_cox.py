import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import COLUMNS, assert_same_fit, central_differences, make_frame
from numpy.testing import assert_allclose
from scipy.special import gammaln, logsumexp

import ordsurv


def cox(frame, **options):
    return ordsurv.cox(
        frame, **{"time": "month", "event": "event", "covariates": COLUMNS} | options
    )


def loglik_by_definition(frame, beta, ties, entry, strata, row_weight=None):
    eta = frame[COLUMNS].to_numpy() @ beta + frame["known"].to_numpy()
    weight = frame["weight"].to_numpy() if row_weight is None else row_weight
    time, event, log_risk = (
        frame["month"].to_numpy(),
        frame["event"].to_numpy() == 1,
        eta + np.log(weight),
    )
    start = frame["entry"].to_numpy() if entry else np.full(len(frame), -1)
    stratum = frame["region"].to_numpy() if strata else np.zeros(len(frame))
    total = (weight * eta)[event].sum()
    for t, s in set(zip(time[event], stratum[event], strict=True)):
        at_risk = (stratum == s) & (start < t) & (time >= t)
        tied = (event & (time == t))[at_risk]
        for k in range(tied.sum()):
            share = 1 - tied * (k / tied.sum() if ties == "efron" else 0)
            total -= weight[at_risk][tied].mean() * logsumexp(log_risk[at_risk], b=share)
    return total


def test_three_rows_by_hand():
    """With r = exp(b) the likelihood is r / (2r + 1) / (r + 1), which peaks at r^2 = 1/2."""
    fit = ordsurv.cox(
        {"t": [1, 2, 3], "e": [1, 1, 0], "x": [1, 0, 1]}, time="t", event="e", covariates=["x"]
    )
    r = math.sqrt(0.5)
    assert fit.params["x"] == pytest.approx(math.log(r))
    assert fit.loglik == pytest.approx(math.log(r / (2 * r + 1) / (r + 1)))
    assert fit.bse["x"] == pytest.approx((2 * r / (2 * r + 1) ** 2 + r / (r + 1) ** 2) ** -0.5)
    jumps = [1 / (2 * r + 1), 1 / (r + 1)]
    assert_allclose(
        fit.baseline_cumulative_hazard([0.5, 1, 2, 9]), [0, jumps[0], sum(jumps), sum(jumps)], 1e-6
    )


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"entry": "entry"}, {"entry_col": "entry"}),
        ({"strata": "region"}, {"strata": ["region"]}),
        ({"time": "time", "cluster": "firm"}, {"duration_col": "time", "cluster_col": "firm"}),
    ],
)
def test_against_lifelines(ours, theirs):
    lifelines = pytest.importorskip("lifelines")
    frame = make_frame()
    arguments = {"duration_col": "month", "event_col": "event", "formula": "a + b + c"} | theirs
    peer = lifelines.CoxPHFitter().fit(
        frame, fit_options={"precision": 1e-12, "r_precision": 1e-15}, **arguments
    )
    fit = cox(frame, **ours)
    assert_allclose(fit.params, peer.params_, 1e-6)
    assert_allclose(fit.bse, peer.standard_errors_, 1e-6)
    assert_allclose(fit.loglik, peer.log_likelihood_, 1e-10)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_against_statsmodels(ties):
    frame = make_frame()
    arrays = {"strata": frame["region"].to_numpy(), "offset": frame["known"].to_numpy()}
    entry = frame["entry"] + 0.5  # there a row is at risk at its entry time
    peer = sm.PHReg(
        frame["month"], frame[COLUMNS], frame["event"], entry, ties=ties, **arrays
    ).fit()
    fit = cox(frame, entry="entry", strata="region", offset="known", ties=ties)
    assert_allclose(fit.params, peer.params, 1e-7)
    assert_allclose(fit.bse, peer.bse, 1e-6)
    assert_allclose(fit.loglik, peer.llf, 1e-10)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize(("entry", "strata"), [(None, None), ("entry", "region")])
@pytest.mark.parametrize("outlier", [0, 40, 2000], ids=["plain", "cancels", "overflows"])
def test_sandwich_against_finite_differences_of_the_definition(ties, entry, strata, outlier):
    """A cluster's score is the derivative of the total score in that cluster's weight."""
    frame = make_frame(70).assign(firm=lambda f: f["firm"] % 5)
    frame.loc[0, ["known", "entry", "month", "event"]] = outlier, 11.0, 12.5, 1
    options = {"ties": ties, "entry": entry, "strata": strata}
    fit = cox(frame, weights="weight", offset="known", cluster="firm", **options)
    beta, weight = fit.params.to_numpy(), frame["weight"].to_numpy()

    def score(b, w=weight):
        return central_differences(
            lambda b: loglik_by_definition(frame, b, row_weight=w, **options), b, 1e-3
        )

    assert fit.loglik == pytest.approx(loglik_by_definition(frame, beta, **options), rel=1e-11)
    assert_allclose(score(beta), 0, atol=1e-5)
    if ties == "breslow":  # Efron's mean weight makes his residuals no such derivative
        inverse = np.linalg.inv(central_differences(score, beta, 1e-3))
        scores = central_differences(
            lambda h: score(beta, weight * (1 + h[frame["firm"]])), np.zeros(5), 1e-3
        )
        assert_allclose(fit.cov, inverse @ scores.T @ scores @ inverse, 1e-3, 1e-6)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_risks_that_overflow_change_nothing_when_a_stratum_absorbs_them(ties):
    frame = make_frame()
    frame["huge"] = frame["known"] + 900 * (frame["region"] == "east")
    options = {
        "entry": "entry",
        "strata": "region",
        "cluster": "firm",
        "counts": "count",
        "ties": ties,
    }
    plain, shifted = cox(frame, offset="known", **options), cox(frame, offset="huge", **options)
    assert_same_fit(shifted, plain)
    assert_allclose(
        shifted.predict_survival(frame, [10, 30]), plain.predict_survival(frame, [10, 30]), 1e-7
    )


@pytest.mark.parametrize("rows", [300, 40_000])
@pytest.mark.parametrize(
    ("time", "strata"), [("month", None), ("time", "region"), ("time", "firm")]
)
def test_splitting_rows_changes_nothing(rows, time, strata):
    frame = make_frame(rows).assign(loan=range(rows))
    middle = (frame["entry"] + frame[time]) / 2
    split = pd.concat([frame.assign(**{time: middle, "event": 0}), frame.assign(entry=middle)])
    options = {"time": time, "entry": "entry", "strata": strata, "cluster": "loan"}
    assert_same_fit(cox(split, **options), cox(frame, **options))


def test_scores_taken_a_few_columns_at_a_time():
    frame = make_frame(40_000)
    fit = cox(frame, time="time", entry="entry", weights="weight")
    influence = fit.residuals("dfbeta")
    assert_allclose(influence.sum(), 0, atol=1e-7)
    assert_allclose(influence.T @ influence, fit.cov, 1e-6)
    moved = cox(
        frame.assign(weight=frame["weight"] * (1 + 1e-3 * (frame["firm"] < 500))),
        time="time",
        entry="entry",
        weights="weight",
    )
    assert_allclose(1e3 * (moved.params - fit.params), influence[frame["firm"] < 500].sum(), 1e-2)


def test_blocks_carry_their_sums_across_strata():
    frame = make_frame(2500)
    frame = pd.concat([frame.assign(region=frame["region"] + str(k)) for k in range(30)])
    many, one = (cox(f, time="time", entry="entry", strata="region") for f in (frame, frame[:2500]))
    assert_allclose(many.params, one.params, 1e-9)
    assert_allclose(many.cov * 30, one.cov, 1e-7)
    assert_allclose(many.loglik, 30 * one.loglik, 1e-11)


@pytest.mark.parametrize("count", [4097, 10**5, 10**12])
def test_efron_with_huge_counts_against_the_closed_form(count):
    frame = {"t": [1, 1, 2], "e": [1, 0, 1], "n": [count, 3, count]}
    fit = ordsurv.cox(frame, time="t", event="e", counts="n")
    exact = gammaln(count + 4) - gammaln(2 * count + 4) - gammaln(count + 1)
    assert fit.loglik == pytest.approx(exact, rel=1e-13)
    assert fit.nobs == 2 * count + 3


@pytest.mark.parametrize("threads", [1, 2])
def test_digits_that_leave_by_degrees_over_a_large_book(threads):
    """Going back in time the sum of risks falls a millionfold twice, at ages far apart."""
    rng, rows = np.random.default_rng(0), 70_000
    time, offset = np.arange(1.0, rows + 1), rng.normal(size=rows)
    at_risk = np.exp(offset)[::-1].cumsum()[::-1]
    entries, giants = np.array([44_000.5, 60_000.5]), np.array([24.0, 37.0])
    at_risk += (time[:, None] > entries) @ np.exp(giants)
    fit = ordsurv.cox(
        time=np.r_[time, [rows + 1] * 2], event=np.arange(rows + 2) < rows,
        entry=np.r_[0 * time, entries], offset=np.r_[offset, giants], threads=threads,
    )  # fmt: skip
    assert fit.loglik == pytest.approx((offset - np.log(at_risk)).sum(), rel=1e-12)
    assert_allclose(fit.baseline_cumulative_hazard(), (1 / at_risk).cumsum(), 1e-9)


def test_a_jump_too_small_to_add_leaves_the_baseline_whole():
    weights = np.array([1, 1e-30, 1, 1])
    fit = ordsurv.cox(time=[1, 2, 3, 4], event=[1, 1, 1, 0], weights=weights)
    assert_allclose(fit.baseline_cumulative_hazard(), [1 / 3, 1 / 3, 5 / 6])


def test_ties_do_not_chain():
    chain = 1 + 0.7e-12 * np.arange(4)
    fit = ordsurv.cox(time=[*chain, 2], event=[1, 1, 1, 1, 0], ties="breslow")
    assert fit.loglik == pytest.approx(-2 * math.log(5) - 2 * math.log(3))


def test_predictions_follow_from_the_baseline():
    frame, times = make_frame(), [0, 8, 20, 500]
    fit = cox(frame, strata="region", offset="known", entry="entry")
    eta = fit.linear_predictor(frame)
    assert_allclose(eta, frame[COLUMNS] @ fit.params + frame["known"])
    baseline = fit.baseline_cumulative_hazard(times)[frame["region"]].T.to_numpy()
    survival = fit.predict_survival(frame, times)
    assert_allclose(survival, np.exp(-baseline * np.exp(eta.to_numpy())[:, None]))
    given = fit.predict_survival(frame.assign(age=8), times, given="age")
    assert_allclose(given, survival.div(survival[8], axis=0).clip(upper=1))


def test_durations_count_as_days():
    frame = make_frame()
    timed = frame.assign(month=pd.to_timedelta(frame["month"], "D"))
    curve = cox(timed).predict_survival(frame, [pd.Timedelta(days=10)])
    assert_allclose(curve, cox(frame).predict_survival(frame, 10))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda f: f.assign(event=f["event"].map({0: "no", 1: "yes"})),
            "'event' must hold numbers",
        ),
        (lambda f: f.assign(month=-f["month"]), "'month' is negative"),
        (lambda f: f.assign(month=np.inf), "'month' is infinite"),
        (lambda f: f.assign(month=pd.Timestamp("2020-01-01")), "'month' holds dates"),
    ],
)
def test_bad_follow_up(change, message):
    with pytest.raises(ValueError, match=message):
        cox(change(make_frame()))


def test_a_column_that_only_time_moves_is_refused():
    frame = make_frame().assign(entry=lambda f: f["month"] - 1, c=lambda f: np.sqrt(f["month"]))
    with pytest.raises(ValueError, match="'c' is constant"):
        cox(frame, entry="entry")


def test_aic_with_weights_counts_the_trace_of_the_sandwich():
    frame = make_frame().assign(weight=lambda d: 1 + 4 * (1 - d["event"]))
    roles = {"time": "time", "event": "event", "covariates": COLUMNS}
    weighted, counted = (
        ordsurv.cox(frame, **roles, **{x: "weight"}) for x in ("weights", "counts")
    )
    trace = np.trace(np.linalg.solve(counted.cov, weighted.cov))
    assert weighted.aic == pytest.approx(-2 * weighted.loglik + 2 * trace)
    assert counted.aic == pytest.approx(-2 * counted.loglik + 2 * 3)


def test_terms_that_pick_out_clusters_are_not_free():
    frame = make_frame().assign(one=1, branch=lambda d: d["firm"] % 6)
    options = {"time": "time", "event": "event", "covariates": "a + C(branch)", "cluster": "branch"}
    assert ordsurv.cox(frame, **options, weights="one").aic == pytest.approx(
        ordsurv.cox(frame, **options).aic
    )
