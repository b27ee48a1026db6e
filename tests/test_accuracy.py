import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import COLUMNS, make_frame
from numpy.testing import assert_allclose

import ordsurv

TIMES = [8, 15, 30]
ROLES = {"time": "time", "event": "event"}


@pytest.fixture
def frame():
    return make_frame().assign(risk=lambda f: (f["a"] - f["b"]).round(1))


@pytest.mark.parametrize("entry", [None, "entry"])
def test_concordance_by_brute_force(frame, entry):
    time, event, risk, count = (
        frame[name].to_numpy() for name in ("month", "event", "risk", "count")
    )
    outlasts = (time > time[:, None]) | ((time == time[:, None]) & (event == 0))
    pairs = outlasts * (event * count)[:, None] * count
    if entry:
        pairs *= frame["entry"].to_numpy() < time[:, None]
    expected = (pairs * (1 + np.sign(risk[:, None] - risk)) / 2).sum() / pairs.sum()
    found = ordsurv.concordance(
        frame, time="month", event="event", risk="risk", entry=entry, counts="count"
    )
    assert found == pytest.approx(expected, rel=1e-13)


def test_concordance_against_lifelines(frame):
    peer = pytest.importorskip("lifelines.utils").concordance_index(
        frame["month"], -frame["risk"], frame["event"]
    )
    assert ordsurv.concordance(
        time=frame["month"], event=frame["event"], risk=frame["risk"]
    ) == pytest.approx(peer)


def test_brier_score_and_auc_against_scikit_survival(frame):
    metrics = pytest.importorskip("sksurv.metrics")
    outcome = pytest.importorskip("sksurv.util").Surv.from_arrays(frame["event"], frame["time"])
    survival = ordsurv.cox(frame, covariates=COLUMNS, **ROLES).predict_survival(frame, TIMES)
    _, expected = metrics.brier_score(outcome, outcome, survival, TIMES)
    assert_allclose(ordsurv.brier_score(frame, survival=survival, **ROLES), expected, 1e-10)
    for risk in (frame["risk"], 1 - survival):
        expected, _ = metrics.cumulative_dynamic_auc(outcome, outcome, risk, TIMES)
        assert_allclose(
            ordsurv.time_dependent_auc(frame, risk=risk, times=TIMES, **ROLES), expected, 1e-7
        )


def test_weights_undo_censoring_and_late_entry_on_tied_times():
    rng, rows = np.random.default_rng(0), 200_000
    risk = rng.normal(size=rows)
    life, entry = np.ceil(rng.exponential(6 * np.exp(-risk))), rng.integers(0, 4, rows)
    watch, chance = entry + rng.integers(1, 12, rows), np.exp(-5 / 6 * np.exp(risk))
    seen = life > entry
    arrays = {
        "time": np.minimum(life, watch)[seen],
        "event": (life <= watch)[seen],
        "entry": entry[seen],
    }
    brier = ordsurv.brier_score(survival=chance[seen], times=5, **arrays)
    assert brier[5] == pytest.approx(np.mean((chance - (life > 5)) ** 2), abs=0.002)
    whole = ordsurv.concordance(time=1 + (life > 5), event=life <= 5, risk=risk)
    assert ordsurv.time_dependent_auc(risk=risk[seen], times=5, **arrays)[5] == pytest.approx(
        whole, abs=0.003
    )


@pytest.mark.parametrize("count", [0, 2, 11, 70])
def test_auc_at_many_horizons_is_that_at_each_alone(frame, count):
    times, roles = np.linspace(25, 10, count), {"entry": "entry", "counts": "count", **ROLES}
    alone = [ordsurv.time_dependent_auc(frame, risk="risk", times=t, **roles)[t] for t in times]
    for risk in ("risk", np.tile(frame[["risk"]], count)):
        assert_allclose(ordsurv.time_dependent_auc(frame, risk=risk, times=times, **roles), alone)


def test_counts_and_dropped_rows(frame):
    frame = frame.assign(
        chance=1 / (1 + np.exp(frame["risk"])), event=frame["event"].mask(frame.index < 5)
    )
    repeated = frame.loc[frame.index.repeat(frame["count"])].dropna(subset="event")
    for score, given in [(ordsurv.brier_score, "survival"), (ordsurv.time_dependent_auc, "risk")]:
        found = score(
            frame, times=20, counts="count", missing="drop", **{given: frame["chance"]}, **ROLES
        )
        assert_allclose(found, score(repeated, times=20, **{given: "chance"}, **ROLES))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: ordsurv.concordance(f, risk=f["risk"][::-1], **ROLES), "another index"),
        (
            lambda f: ordsurv.concordance(f.assign(risk=np.nan), risk="risk", **ROLES),
            "'risk' is missing",
        ),
        (lambda f: ordsurv.concordance(f, risk=[1, 2], **ROLES), "shape"),
        (
            lambda f: ordsurv.concordance(f.assign(time=1, event=1), risk="a", **ROLES),
            "nothing to compare",
        ),
        (lambda f: ordsurv.brier_score(f, survival="risk", times=9, **ROLES), r"outside \[0, 1\]"),
        (lambda f: ordsurv.time_dependent_auc(f, risk="a", times=999, **ROLES), "beyond 999"),
        (
            lambda f: ordsurv.time_dependent_auc(f, risk="a", times=0, **ROLES),
            "by 0 no row has failed",
        ),
    ],
)
def test_bad_input(frame, call, message):
    with pytest.raises(ValueError, match=message):
        call(frame)


def test_predictions_are_found_by_their_times(frame):
    survival = ordsurv.cox(frame, **ROLES, covariates=COLUMNS).predict_survival(frame, TIMES)
    for score, given in [
        (ordsurv.brier_score, {"survival": survival}),
        (ordsurv.time_dependent_auc, {"risk": 1 - survival}),
    ]:
        expected = score(frame, **ROLES, **given, times=TIMES)
        for times in TIMES[::-1], [15.0], [30, 8]:
            assert_allclose(score(frame, **ROLES, **given, times=times), expected[times])
        nearly = np.array(TIMES[::-1]) * (1 - 1e-15)
        assert_allclose(score(frame, **ROLES, **given, times=nearly), expected[::-1])
        with pytest.raises(ValueError, match="is at the times 8, 15, 30, and has no column for 9"):
            score(frame, **ROLES, **given, times=[9, 15, 30])


@pytest.mark.parametrize("rows", [128, 129, 700])
@pytest.mark.parametrize("risks", [1, 3, 1000])
def test_auc_with_no_censoring_counts_pairs(rows, risks):
    rng = np.random.default_rng(rows)
    time, risk = rng.uniform(1, 40, rows), rng.integers(risks, size=rows)
    pairs = [np.sign(risk[time <= t, None] - risk[time > t]).mean() / 2 + 0.5 for t in TIMES]
    found = ordsurv.time_dependent_auc(time=time, event=time > 0, risk=risk, times=TIMES)
    assert_allclose(found, pairs, 1e-12)


def test_predictions_at_a_range_of_times_are_found_by_label(frame):
    fit = ordsurv.cox(frame, covariates=COLUMNS, **ROLES)
    wanted = ordsurv.brier_score(frame, survival=fit.predict_survival(frame, [24, 8]), **ROLES)
    ranged = fit.predict_survival(frame, range(8, 25, 8))
    assert_allclose(ordsurv.brier_score(frame, survival=ranged, times=[24, 8], **ROLES), wanted)
    with pytest.raises(ValueError, match="no column for 9"):
        ordsurv.brier_score(frame, survival=ranged, times=[9, 16, 24], **ROLES)


def test_labels_that_are_not_the_horizons_are_never_taken_for_them(frame):
    fit = ordsurv.cox(frame, covariates=COLUMNS, **ROLES)
    survival = fit.predict_survival(frame, TIMES)
    expected = ordsurv.brier_score(frame, survival=survival, **ROLES)
    texts = survival.rename(columns=str).rename_axis(columns=None)
    for given in texts, pl.from_pandas(texts), pl.from_pandas(texts).to_arrow():
        assert_allclose(ordsurv.brier_score(frame, survival=given, **ROLES), expected)
        found = ordsurv.brier_score(frame, survival=given, times=TIMES[::-1], **ROLES)
        assert_allclose(found, expected[::-1])
    early = fit.predict_survival(frame, [1, 2, 3]).rename_axis(columns=None)
    found = ordsurv.brier_score(frame, survival=early, times=[3, 2, 1], **ROLES)
    assert_allclose(found[::-1], ordsurv.brier_score(frame, survival=early, **ROLES))
    early.columns = pd.RangeIndex(1, 4)
    assert_allclose(found[::-1], ordsurv.brier_score(frame, survival=early, **ROLES))
    with pytest.raises(ValueError, match="no column for 5"):
        ordsurv.brier_score(frame, survival=early, times=[1, 3, 5], **ROLES)
    with pytest.raises(TypeError, match="times= is required"):
        ordsurv.brier_score(frame, survival=pd.DataFrame(survival.to_numpy()), **ROLES)
    with pytest.raises(ValueError, match="no column for 20"):
        ordsurv.brier_score(frame, survival=texts, times=[15, 20, 30], **ROLES)


def test_a_first_risk_set_that_all_fails_is_refused(frame):
    frame[["entry", "time"]] += 2
    frame.loc[0, ["entry", "time", "event"]] = 0, 1, 1
    roles = {"entry": "entry", "times": TIMES, **ROLES}
    with pytest.raises(ValueError, match="every row at risk fails at time 1 "):
        ordsurv.brier_score(frame, survival=np.full((len(frame), 3), 0.5), **roles)
    with pytest.raises(ValueError, match="every row at risk fails at time 1 "):
        ordsurv.time_dependent_auc(frame, risk="risk", **roles)


def test_with_no_frame_a_missing_risk_is_dropped_like_any_role():
    rows = pd.DataFrame({"time": [1, 2, 3, 4], "event": 1, "risk": [3, np.nan, 1, 2]})
    assert ordsurv.concordance(**rows, missing="drop") == pytest.approx(2 / 3)


def competing_lives(rows):
    rng = np.random.default_rng(0)
    risk = rng.normal(size=rows).round(1)
    default, prepay = rng.exponential([8 * np.exp(-risk), 6 * np.exp(-risk / 2)])
    life, cause = np.ceil(np.minimum(default, prepay)), np.where(default < prepay, 1, 2)
    return pd.DataFrame({"time": life, "cause": cause, "risk": risk}), rng


def test_scores_of_one_cause_with_no_censoring_by_brute_force():
    lives, rng = competing_lives(300)
    survival, roles = rng.random((300, 2)), {"time": "time", "cause": "cause", "of": 1}
    brier = ordsurv.brier_score(lives, survival=survival, times=[2, 5], **roles)
    auc = ordsurv.time_dependent_auc(lives, risk="risk", times=[2, 5], **roles)
    for chance, time in zip(survival.T, [2, 5], strict=True):
        failed = (lives["time"] <= time) & (lives["cause"] == 1)
        signs = np.sign(np.subtract.outer(*(lives["risk"][x].values for x in (failed, ~failed))))
        assert brier[time] == pytest.approx(np.mean((1 - chance - failed) ** 2))
        assert auc[time] == pytest.approx((1 + signs.mean()) / 2)


def test_scores_of_one_cause_undo_censoring_and_late_entry():
    lives, rng = competing_lives(200_000)
    lives["chance"] = 1 / (1 + np.exp(lives["risk"]))
    seen = lives.assign(entry=rng.integers(0, 3, len(lives)))
    watch = seen["entry"] + rng.integers(1, 9, len(lives))
    seen = seen.assign(
        cause=seen["cause"] * (seen["time"] <= watch), time=seen["time"].clip(0, watch)
    )
    roles = {"time": "time", "cause": "cause", "of": 1, "times": [5]}
    for score, given in [
        (ordsurv.brier_score, {"survival": "chance"}),
        (ordsurv.time_dependent_auc, {"risk": "risk"}),
    ]:
        found = score(seen.query("entry < time"), entry="entry", **given, **roles)
        assert_allclose(found, score(lives, **given, **roles), atol=0.003)


def test_one_cause_alone_scores_as_an_event_and_mixed_roles_are_refused(frame):
    roles = {"time": "time", "risk": "risk", "times": TIMES}
    expected = ordsurv.time_dependent_auc(frame, event="event", **roles)
    assert_allclose(ordsurv.time_dependent_auc(frame, cause="event", of=1, **roles), expected)
    for mixed in {}, {"cause": "cause"}, {"event": "event", "of": 1}:
        with pytest.raises(TypeError, match="give event=, or else cause= and of="):
            ordsurv.time_dependent_auc(frame, **mixed, **roles)


def test_survival_from_each_rows_own_entry_is_no_survival_from_one_age(frame):
    roles = {"entry": "entry", **ROLES}
    survival = ordsurv.cox(frame, covariates=COLUMNS, **roles).predict_survival(
        frame, [30], given="entry"
    )
    with pytest.raises(ValueError, match="given each row's own 'entry'"):
        ordsurv.brier_score(frame, survival=survival, **roles)
