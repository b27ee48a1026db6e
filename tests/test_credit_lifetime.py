"""Lifetime PD by hand, and against the fits' own predictions."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from awkward import FORMS
from numpy.testing import assert_allclose

import ordsurv
from ordsurv import credit

SPELL = {"entry": "start", "time": "stop"}
LOANS = ordsurv.datasets.loan_book(1500).data.assign(known=lambda x: 0.1 * x["investor"] + 1)
BY_HAND = pd.DataFrame({"loan": [*"abab"], "start": [1, 7, 0, 8], "stop": [2, 8, 1, 9]})
BY_HAND = BY_HAND.assign(p=[0.2, 0.5, 0.1, 0.3], q=[0.1, 0.5, 0.4, 0.3])


@cache
def fitted(model, event):
    terms = {"event": event, "covariates": "ltv + unemployment", "offset": "known"}
    if model == "discrete":
        return ordsurv.discrete_hazard(LOANS, period="start", **terms)
    if model == "cox":
        return ordsurv.cox(LOANS, strata="region", **terms, **SPELL)
    return ordsurv.parametric(LOANS, dist=model, **terms, **SPELL)


def scenario():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"loan": np.repeat([5, 2], 12), "region": np.repeat(["west", "east"], 12)})
    frame["start"] = 3.0 * (np.arange(24) % 12) + np.repeat([0, 18], 12)
    frame[["ltv", "unemployment", "known"]] = rng.uniform([0.6, 4, 1], [1.1, 10, 1.1], (24, 3))
    return frame.assign(stop=frame["start"] + 3)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_columns_by_hand(form):
    result = credit.lifetime_pd(form(BY_HAND), "p", "q", loan="loan", **SPELL)
    assert [*result] == ["survival", "marginal_pd", "cumulative_pd", "cumulative_prepayment"]
    rows = [[0.35, 0.1, 0.2, 0.45], [0, 0.5, 0.5, 0.5], [0.5, 0.1, 0.1, 0.4], [0, 0, 0.5, 0.5]]
    assert_allclose(result, rows, atol=1e-15)


@pytest.mark.parametrize(
    "models",
    [
        ("cox", "cox"),
        ("weibull", "cox"),
        ("gompertz", "lognormal"),
        ("spline", "gengamma"),
        ("discrete",) * 2,
    ],
)
def test_fits_against_a_loop_over_their_predictions(models):
    fits = [*map(fitted, models, ["default", "prepaid"], strict=True)]
    rows, expected = scenario(), []
    for k, row in rows.iterrows():
        alive, _, failed, prepaid = (1, 0, 0, 0) if k % 12 == 0 else expected[-1]
        if models[0] == "discrete":
            p, q = (fit.predict_hazard(rows.loc[[k]]).item() for fit in fits)
        else:
            stays = [
                fit.predict_survival(rows.loc[[k]], row["stop"], given="start") for fit in fits
            ]
            a, b = -np.log(np.ravel(stays))
            p, q = np.array([a, b]) / (a + b or 1) * (1 - np.exp(-a - b))
        expected.append((alive * (1 - p - q), alive * p, failed + alive * p, prepaid + alive * q))
    shuffled = rows.sample(frac=1, random_state=0)
    result = credit.lifetime_pd(shuffled, *pickle.loads(pickle.dumps(fits)), loan="loan", **SPELL)
    assert result.index.equals(shuffled.index)
    assert_allclose(result.sort_index(), expected, 1e-9, 1e-14)
    assert_allclose(result.drop(columns="marginal_pd").sum(axis=1), 1, 1e-14)


def test_with_no_covariates_it_is_aalen_johansen():
    whole = LOANS.assign(stop=LOANS["start"] + 3)
    fits = [ordsurv.discrete_hazard(whole, period="stop", event=x) for x in ("default", "prepaid")]
    ages = np.arange(3.0, 100, 3)
    result = credit.lifetime_pd({"start": ages - 3, "stop": ages}, *fits, **SPELL)
    shares = ordsurv.cumulative_incidence(whole, cause="cause", **SPELL).incidence(ages)
    assert_allclose(result[["cumulative_pd", "cumulative_prepayment"]], shares, 1e-8)


def test_prepayment_lowers_the_pd():
    alone = credit.lifetime_pd(scenario(), fitted("cox", "default"), loan="loan", **SPELL)
    fits = fitted("cox", "default"), fitted("cox", "prepaid")
    both = credit.lifetime_pd(scenario(), *fits, loan="loan", **SPELL)
    assert (alone["cumulative_prepayment"] == 0).all()
    assert both["cumulative_pd"].iloc[-1] < 0.95 * alone["cumulative_pd"].iloc[-1]


def test_a_scenario_past_a_cox_fit_warns_at_the_callers_line():
    rows = scenario().eval("start = 10 * start").eval("stop = 10 * stop")
    with pytest.warns(UserWarning, match="outlasts the default fit's last event") as caught:
        result = credit.lifetime_pd(rows, fitted("cox", "default"), loan="loan", **SPELL)
    assert caught[0].filename == __file__
    assert result["marginal_pd"].iloc[-1] == 0


def test_an_overflowing_hazard_is_a_certain_default():
    for model in "cox", "weibull":
        rows = scenario().assign(ltv=1e4)
        result = credit.lifetime_pd(rows, fitted(model, "default"), loan="loan", **SPELL)
        assert_allclose(result.iloc[-1], [0, 0, 1, 0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"start": [1.5, 7, 0, 8]}, "'start' leaves a gap .* age 1.5 of loan 'a'"),
        ({"start": [1, 7, 0, 7.5]}, "'start' overlaps .* of loan 'b'"),
        ({"start": [2, 7, 0, 8]}, "'start' is not before 'stop'"),
        ({"q": 0.6}, "'p' and 'q' add up to more than 1 in 1 row"),
        ({"p": -0.1}, "'p' is outside"),
        ({"p": np.nan}, "'p' is missing in 4 rows"),
    ],
)
def test_bad_scenarios(change, message):
    with pytest.raises(ValueError, match=message):
        credit.lifetime_pd(BY_HAND.assign(**change), "p", "q", loan="loan", **SPELL)


def test_loans_of_many_lengths_in_any_order():
    rows = LOANS.assign(p=LOANS["ltv"] / 20)
    expected = 1 - (1 - rows["p"]).groupby(rows["loan"]).cumprod()
    for frame in rows, rows[::-1], rows.sort_values("start"):
        result = credit.lifetime_pd(frame, "p", loan="loan", **SPELL)
        assert_allclose(result["cumulative_pd"].sort_index(), expected, 1e-12)


def test_rounding_is_no_gap():
    ages = {"start": 0.1 * np.arange(50), "stop": np.full(50, 0.1).cumsum(), "p": np.full(50, 0.1)}
    assert_allclose(credit.lifetime_pd(ages, "p", **SPELL)["survival"].iloc[-1], 0.9**50)


def test_the_wrong_fits():
    gray = ordsurv.fine_gray(LOANS, cause="cause", of=1, covariates=["fico"], **SPELL)
    with pytest.raises(ValueError, match="fine_gray"):
        credit.lifetime_pd(scenario(), gray, loan="loan", **SPELL)
    with pytest.raises(ValueError, match="must both give"):
        credit.lifetime_pd(BY_HAND, fitted("cox", "default"), "q", loan="loan", **SPELL)


def test_a_scenario_past_a_free_baseline_s_last_event_warns():
    rows = pd.DataFrame({"start": [0, 0, 1, 1, 2], "default": [1, 0, 1, 0, 0]}).eval("stop=start+1")
    fit = ordsurv.discrete_hazard(rows, period="stop", event="default")
    with pytest.warns(UserWarning, match=r"last event \(period 2\) in 1 row"):
        found = credit.lifetime_pd(rows[::2], fit, entry="start", time="stop")
    assert_allclose(found["cumulative_pd"], [0.5, 0.75, 0.75])


@pytest.mark.parametrize("model", ["cox", "weibull", "spline", "discrete"])
@pytest.mark.parametrize("rows", [0, 1, 40])
@pytest.mark.filterwarnings("ignore:.start. is at or past")
def test_survival_ahead_is_that_at_each_rows_own_later_ages(model, rows):
    fit, live = fitted(model, "default"), LOANS.sample(rows, random_state=0)
    found = fit.predict_survival(live, [0, 12, 30], given="start", ahead=True)
    assert (len(found), *found) == (rows, 0, 12, 30)
    for label, age in live["start"].items():
        alone = fit.predict_survival(live.loc[[label]], age + np.array([0, 12, 30]), given="start")
        assert_allclose(found.loc[label], alone.iloc[0], 1e-12)
    with pytest.raises(TypeError, match="needs given="):
        fit.predict_survival(live, [12], ahead=True)


@pytest.mark.parametrize("store", [np.float64, np.float32, lambda x: x.round(9)])
@pytest.mark.filterwarnings("ignore:.start. is at or past")
def test_a_year_ahead_meets_the_steps_of_ages_in_twelfths(store):
    years = LOANS.assign(start=LOANS["start"] / 36, stop=LOANS["stop"] / 36)
    fit = ordsurv.cox(years, event="default", covariates="ltv", **SPELL)
    found = fit.predict_survival(
        years.assign(start=store(years["start"])), 1, given="start", ahead=True
    )
    whole = ordsurv.cox(LOANS, event="default", covariates="ltv", **SPELL)
    assert_allclose(found, whole.predict_survival(LOANS, 36, given="start", ahead=True), 1e-9)


def test_a_scenario_whose_period_stands_still_warns():
    rows = LOANS.head(5).assign(loan=range(5), age=6).loc[np.repeat(LOANS.index[:5], 16)]
    rows = rows.assign(begin=np.arange(80), end=np.arange(1, 81), start=6)
    with pytest.warns(UserWarning, match="'start' never changes within a loan"):
        credit.lifetime_pd(
            rows, fitted("discrete", "default"), loan="loan", entry="begin", time="end"
        )


@pytest.mark.parametrize("places", [2, 4, 6, 8])
@pytest.mark.parametrize("form", ["exact span", "rounded span", "exact ages", "float32"])
@pytest.mark.filterwarnings("ignore:.start. is at or past")
def test_a_month_ahead_meets_the_steps_of_rounded_twelfths(places, form):
    months = LOANS.assign(start=LOANS["start"] / 3, stop=np.ceil(LOANS["stop"] / 3))
    exact = months[["start", "stop"]] / 12
    narrow = np.float32 if form == "float32" and places < 6 else float
    years = months.assign(**exact.round(places).astype(narrow))
    spans = np.array([0, 1, 2, 12])
    found = ordsurv.cox(years, event="default", **SPELL).predict_survival(
        months.assign(**exact) if form == "exact ages" else years,
        (spans / 12).round(places if form == "rounded span" else 16),
        given="start",
        ahead=True,
    )
    whole = ordsurv.cox(months, event="default", **SPELL)
    assert_allclose(found, whole.predict_survival(months, spans, given="start", ahead=True), 1e-12)


def test_periods_written_as_months_cannot_be_added_to():
    rows = LOANS.assign(month=202001 + LOANS["quarter"] // 12 * 100 + LOANS["quarter"] % 12)
    fit = ordsurv.discrete_hazard(rows, period="month", event="default")
    with pytest.raises(ValueError, match="'month', which holds dates"):
        fit.predict_survival(rows, [12], given="month", ahead=True)


def test_a_year_ahead_of_rounded_ages_goes_no_further():
    rows = pd.DataFrame({"time": [0.123, 1.5, 1.501], "event": 1, "age": 0.5})
    fit = ordsurv.cox(rows, time="time", event="event")
    found = fit.predict_survival(rows, [1], given="age", ahead=True)
    assert_allclose(found, np.exp(-1 / 2))
