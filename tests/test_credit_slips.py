"""Easy slips in units, direction or order get a message, and the right call gets none."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ordsurv
from ordsurv import credit, datasets

pytestmark = pytest.mark.filterwarnings("error")
GRADES = ["B", "BB", "BBB", "A", "AA"]


def test_agency_grades_out_of_order_or_with_a_withdrawal():
    rated = np.tile(GRADES, 4)
    for levels in GRADES, GRADES[::-1], ["NR", *GRADES]:
        ordsurv.ordinal(outcome=rated, levels=levels)
    with pytest.warns(UserWarning, match="not in the agencies' order"):
        ordsurv.ordinal(outcome=rated, levels=sorted(GRADES))
    with pytest.warns(UserWarning, match="not in the agencies' order"):
        credit.misclassification(actual=rated, predicted=rated, levels=sorted(GRADES))
    with pytest.warns(UserWarning, match="withdrawn rating counts as a level"):
        ordsurv.ordinal(outcome=np.append(rated, "WR"), levels=["WR", *GRADES])


def test_a_risk_in_place_of_a_distance():
    rng = np.random.default_rng(0)
    distance = rng.uniform(0, 8, 5000)
    failed = rng.random(5000) < 0.25 * np.exp(-distance)
    credit.edf_map(distance=distance, default=failed)
    with pytest.warns(UserWarning, match="defaults rise with 'distance'"):
        credit.edf_map(distance=-distance, default=failed)


def test_sectors_that_match_nothing_and_edges_in_percent():
    firms, risk = pd.DataFrame({"gics": [4010, 2010] * 100}), np.linspace(0, 0.1, 50)
    assert len(credit.screen(firms, sector="gics", exclude=[4010, 5510]).kept) == 100
    with pytest.warns(UserWarning, match="matches no value of 'gics'"):
        credit.screen(firms, sector="gics", exclude=[40, 55])
    with pytest.warns(UserWarning, match="one of the bins"):
        credit.psi(risk, 3 * risk, bins=[1, 2, 5])


def test_whole_numbers_read_as_nanoseconds():
    dates = pd.to_datetime([20191231, 20201231])
    with pytest.raises(ValueError, match="'date' is all on 1970-01-01"):
        credit.rating_panel(firm=[1, 1], date=dates, agency=["sp"] * 2, rating=["A", "B"])


def test_weekends_filled_with_the_last_price_leave_the_volatility():
    steps = np.random.default_rng(0).normal(0, 0.02, 1000)
    equity = pd.Series(50 * np.exp(steps.cumsum()), pd.bdate_range("2020", periods=1000))
    found, expected = (
        credit.merton_series(equity=x, debt=100, rate=0.03, periods_per_year=252).asset_volatility
        for x in (equity.resample("D").ffill(), equity)
    )
    assert found == pytest.approx(expected, rel=0.025)  # 261 weekdays a year


def test_a_generator_takes_the_period_of_its_cohorts():
    roles = {"obligor": "obligor", "date": "date", "rating": "rating", "years": 2}
    cohorts = credit.cohort_migration(
        datasets.rating_histories().data, levels=["AA", "A", "BBB", "BB", "B", "CCC"],
        start="2010-01-01", end="2020-01-01", **roles,
    )  # fmt: skip
    assert_allclose(credit.generator(cohorts).transition(2), cohorts.matrix, atol=0.005)
    with pytest.raises(ValueError, match="the cohorts span 2"):
        credit.generator(cohorts, years=1)


def test_one_label_of_the_house_does_not_hide_grades_out_of_order():
    levels = [*sorted(GRADES), "CCC/C"]
    with pytest.warns(UserWarning, match="not in the agencies' order"):
        ordsurv.ordinal(outcome=np.tile(levels, 4), levels=levels)
    credit.misclassification(actual=GRADES, predicted=GRADES, levels=[*GRADES, "NR"])


@pytest.mark.parametrize("numbers", [[2019, 2020], [20190101, 20200601], [15 * 10**8, 16 * 10**8]])
def test_a_history_dated_in_nanoseconds(numbers):
    loans = pd.DataFrame({"made": ["2020-01-01"], "ended": ["2021-01-01"], "default": [1]})
    history = pd.DataFrame({"date": pd.to_datetime(numbers), "rate": [1, 2]})
    with pytest.raises(ValueError, match="'date' is all on 1970-01-01"):
        ordsurv.start_stop(loans, history, origin="made", end="ended", event="default", date="date")
