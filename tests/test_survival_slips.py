"""Easy slips with a loan book get a message, and the right call gets none."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ordsurv

pytestmark = pytest.mark.filterwarnings("error")
SPELL = {"time": "time", "event": "default"}


@pytest.fixture
def loans():
    """Whole months, with a hazard of 1/60 and a short watch that starts late."""
    rng = np.random.default_rng(0)
    entry = rng.integers(0, 30, 4000)
    life, watch = rng.geometric(1 / 60, 4000), rng.integers(1, 20, 4000)
    columns = {"entry": entry, "time": entry + np.minimum(life, watch), "default": life <= watch}
    return pd.DataFrame(columns).astype(int)


@pytest.mark.parametrize(
    ("stray", "fault"),
    [
        ("Default", "both 'Default' and 'default'"),
        ("live ", "both 'live' and 'live '"),
        ("", "blank"),
    ],
)
def test_a_cause_spelt_in_two_ways(loans, stray, fault):
    loans["cause"] = np.where(loans["default"], "default", "live")
    loans.loc[0, "cause"] = stray
    with pytest.raises(ValueError, match=fault):
        ordsurv.cumulative_incidence(loans, time="time", cause="cause", censored="live")


def test_a_blank_may_mean_a_live_loan(loans):
    loans["cause"] = np.where(loans["default"], "default", "")
    shares = ordsurv.cumulative_incidence(loans, time="time", cause="cause", censored="")
    assert_allclose(shares.incidence(20), [1 - ordsurv.kaplan_meier(loans, **SPELL).survival(20)])


def test_a_cause_as_a_number_and_as_text():
    with pytest.raises(ValueError, match="both as a number and as text"):
        ordsurv.cumulative_incidence(time=[1, 2, 3], cause=np.array([0, 1, "1"], object))


@pytest.mark.parametrize("model", [ordsurv.kaplan_meier, ordsurv.cox, ordsurv.parametric])
def test_a_blank_flag_does_not_drop_every_live_loan(loans, model):
    model(loans.assign(default=loans["default"].mask(loans.index < 9)), missing="drop", **SPELL)
    with pytest.raises(ValueError, match="'default' has no censored row"):
        model(loans.replace({"default": {0: np.nan}}), missing="drop", **SPELL)


@pytest.mark.parametrize("model", [ordsurv.kaplan_meier, ordsurv.cox, ordsurv.parametric])
def test_pieces_of_loans_with_no_entry(loans, model):
    rows = ordsurv.split_periods(loans.drop(columns="entry"), width=3, **SPELL)
    model(rows, entry="start", **SPELL)
    with pytest.warns(UserWarning, match='pass entry="start"'):
        model(rows, **SPELL)


def test_periods_that_were_watched_in_part(loans):
    def survival(width):
        rows = ordsurv.split_periods(loans, entry="entry", width=width, **SPELL)
        fit = ordsurv.discrete_hazard(rows, period="period", event="default")
        return fit.predict_survival(rows.head(1), 36 // width).iat[0, 0]

    assert survival(1) == pytest.approx((59 / 60) ** 36, abs=0.04)
    with pytest.warns(UserWarning, match=r"unwatched for 4\d% of these periods"):
        assert survival(12) > 0.65
    years = ordsurv.split_periods(loans, entry="entry", width=12, **SPELL)
    fit = ordsurv.parametric(years, entry="entry", dist="piecewise", breaks=[12, 24], **SPELL)
    assert_allclose(fit.predict_survival(years.head(1), 36), (59 / 60) ** 36, atol=0.04)


def test_a_pd_in_place_of_survival(loans):
    survival = ordsurv.cox(loans, **SPELL).predict_survival(loans, [24, 12])
    ordsurv.brier_score(loans, survival=survival, **SPELL)
    with pytest.raises(ValueError, match="survival rises with time"):
        ordsurv.brier_score(loans, survival=1 - survival, **SPELL)


def test_a_loan_older_than_the_baseline(loans):
    months = ordsurv.split_periods(loans, entry="entry", **SPELL)
    for fit in (
        ordsurv.cox(loans, **SPELL),
        ordsurv.discrete_hazard(months, period="period", event="default"),
    ):
        fit.predict_survival({"age": [3, 20]}, [12], given="age", ahead=True)
        with pytest.warns(UserWarning, match="past the fit's last event in 1 row"):
            fit.predict_survival({"age": [3, 200]}, [12], given="age", ahead=True)


def test_a_history_under_another_spelling_of_its_loan():
    book = pd.DataFrame({"id": ["A1", "A2"], "made": 0, "ended": 5, "default": 0})
    roles = {"loan": "id", "origin": "made", "end": "ended", "event": "default", "date": "date"}
    history = pd.DataFrame({"id": ["A1", "a2 ", "A2"], "date": 0, "ltv": [1, 2, 3]})
    assert ordsurv.start_stop(book, history, **roles)["ltv"].tolist() == [1, 3]
    with pytest.warns(UserWarning, match="'A2' among the loans, but 'a2 '"):
        ordsurv.start_stop(book, history.head(2), **roles)


def test_a_second_ending_that_is_one_or_blank(loans):
    loans["prepaid"] = np.where((loans["default"] == 0) & (loans.index % 3 == 0), 1, np.nan)
    with pytest.warns(UserWarning, match="'prepaid' may also tell how a loan ended"):
        ordsurv.split_periods(loans, entry="entry", **SPELL)


def test_whole_periods_picked_from_others_raise_no_warning(loans):
    rows = ordsurv.split_periods(loans, entry="entry", width=6, **SPELL)
    is_whole = (rows["entry"] % 6 == 0) & ((rows["time"] % 6 == 0) | (rows["default"] == 1))
    ordsurv.discrete_hazard(rows[is_whole], period="period", event="default")
    ordsurv.discrete_hazard(rows[["period", "default"]], period="period", event="default")
    with pytest.warns(UserWarning, match="unwatched"):
        ordsurv.discrete_hazard(
            rows.sample(frac=0.5, random_state=0), period="period", event="default"
        )


def test_a_column_called_start_need_not_be_usable(loans):
    ordsurv.kaplan_meier({**loans, "start": 2020}, **SPELL)


def test_a_loan_older_than_its_own_stratum():
    rows = {"time": [1, 4, 10, 40, 5], "default": [1, 1, 1, 1, 0], "book": [*"aabbc"]}
    fit = ordsurv.cox(rows, strata="book", **SPELL)
    with pytest.warns(UserWarning, match="in 2 rows"):
        fit.predict_survival({"book": [*"abbc"], "age": [15, 0, 15, 0]}, 9, given="age", ahead=True)
