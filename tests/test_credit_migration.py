"""Migration against a day-by-day grid of states, a general optimiser and simulation."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from awkward import FORMS
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import expm, logm
from scipy.optimize import nnls
from scipy.special import ndtr, ndtri

from ordsurv import credit, datasets

LABELS = ["A", "BBB-", "B", "D", "NR"]
ROLES = {"obligor": "obligor", "date": "date", "rating": "rating", "levels": LABELS[:3]}
WINDOW = {"start": "2012-02-29", "end": "2016-03-31"}


def messy_histories(seed):
    """Dates are few, so that actions fall on each other's days and on the cohorts'."""
    rng = np.random.default_rng(seed)
    dates = rng.choice(pd.date_range("2011-06-30", "2016-08-31", freq="ME"), 900)
    ratings = rng.choice(LABELS, 900, p=[0.3, 0.25, 0.25, 0.1, 0.1])
    return pd.DataFrame({"obligor": rng.integers(90, size=900), "date": dates, "rating": ratings})


def daily_states(frame):
    days = pd.date_range("2011-01-01", "2016-12-31")
    states = frame.assign(rating=frame["rating"].map(LABELS.index))
    grid = states.pivot_table("rating", "date", "obligor", "last").reindex(days)
    return grid.ffill().fillna(4).astype(int)


@pytest.mark.parametrize("seed", range(3))
def test_duration_against_a_daily_grid(seed):
    frame = messy_histories(seed)
    grid = daily_states(frame).loc[WINDOW["start"] : WINDOW["end"]].to_numpy()
    counts = np.zeros((5, 5), int)
    np.add.at(counts, (grid[:-1], grid[1:]), 1)
    exposure = counts.sum(axis=1)[:3] / 365.25
    counts[3:], counts[np.diag_indices(5)] = 0, 0
    result = credit.duration_migration(frame, **ROLES, **WINDOW)
    assert_array_equal(result.counts, counts[:4, :4])
    assert_allclose(result.exposure, exposure)
    assert_allclose(result.transition(2), result.transition() @ result.transition().to_numpy())


@pytest.mark.parametrize("months", [3, 12, 24])
@pytest.mark.parametrize("seed", range(3))
def test_cohorts_against_a_daily_grid(seed, months):
    frame = messy_histories(seed)
    grid, counts = daily_states(frame), np.zeros((5, 5), int)
    for k in range(49 // months):
        ends = [
            pd.Timestamp(WINDOW["start"]) + pd.DateOffset(months=months * j) for j in (k, k + 1)
        ]
        for path in grid.loc[ends[0] : ends[1]].to_numpy().T:
            counts[path[0], [*path[path > 2], path[-1]][0]] += path[0] < 3
    result = credit.cohort_migration(frame, years=months / 12, **ROLES, **WINDOW)
    assert_array_equal(result.counts, counts[:4, :4])
    assert_allclose(result.matrix.sum(axis=1), 1)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("estimate", [credit.cohort_migration, credit.duration_migration])
def test_any_form_and_spelling(estimate, form):
    frame = messy_histories(0)
    spellings = {"A": " a", "BBB-": "BBB\u2212 *-", "B": "B/Stable", "D": "SD", "NR": "wr"}
    messy = frame.assign(obligor="#" + frame["obligor"].astype(str))
    messy.loc[::2, "rating"] = messy["rating"].map(spellings)
    window = {"start": np.datetime64("2012-02-29"), "end": pd.Timestamp("2016-03-31").date()}
    result = estimate(form(messy), **ROLES, **window)
    expected = estimate(frame, **ROLES, **WINDOW)
    assert result.counts.equals(expected.counts)
    assert repr(result) == repr(expected)


def test_notches_with_withdrawal_as_a_gap():
    frame = messy_histories(0)
    notches = frame.assign(rating=credit.notch(frame["rating"]))
    arguments = ROLES | WINDOW | {"levels": [6, 10, 15], "default": 22}
    result = credit.duration_migration(notches, withdrawn=None, **arguments)
    assert_array_equal(result.counts, credit.duration_migration(frame, **ROLES, **WINDOW).counts)
    with pytest.raises(ValueError, match=r"'rating' is missing.*withdrawn=None"):
        credit.duration_migration(notches, **arguments)


@pytest.mark.parametrize("estimate", [credit.cohort_migration, credit.duration_migration])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"levels": ["AAA", *LABELS[:3]]}, "no obligor holds 'AAA'"),
        ({"levels": ["A", "BBB", "B"]}, "'rating' holds 'BBB-'"),
        ({"levels": LABELS[:4]}, "live grades"),
        ({"end": "2011-01-01"}, "must be before end"),
        ({"start": "2001-01-01", "end": "2005-01-01"}, "no obligor holds 'A', 'BBB-', 'B'"),
    ],
)
def test_histories_refuse(estimate, change, message):
    with pytest.raises(ValueError, match=message):
        estimate(messy_histories(0), **ROLES | WINDOW | change)


def test_both_estimates_recover_a_simulated_chain():
    simulated = datasets.rating_histories(30_000)
    arguments = ROLES | {
        "levels": datasets.GRADES[::-1],
        "start": "2010-01-01",
        "end": "2020-01-01",
    }
    duration = credit.duration_migration(simulated.data, **arguments)
    assert_allclose(duration.generator, simulated.params, 0.1, 0.003)
    cohorts = credit.cohort_migration(simulated.data, **arguments)
    assert_allclose(cohorts.matrix, expm(simulated.params), atol=0.012)


YEARLY = np.array([[0.9, 0.1, 0, 0], [0.05, 0.8, 0.15, 0], [0, 0.1, 0.7, 0.2], [0, 0, 0, 1]])


def test_repairs_against_least_squares():
    rates, logs = credit.generator(YEARLY, 2).generator, logm(YEARLY) / 2
    for k, row in enumerate(logs):
        moves = np.delete(np.eye(4) - np.eye(4)[k][:, None], k, axis=1)
        assert_allclose(rates[k], moves @ nnls(moves, row)[0], atol=1e-12)
    diagonal = credit.generator(YEARLY, 2, "diagonal")
    moves = (logs * (1 - np.eye(4))).clip(0)
    assert_allclose(diagonal.generator, moves - np.diag(moves.sum(axis=1)), atol=1e-14)
    assert_allclose(diagonal.error, abs(diagonal.transition(2) - YEARLY).max())


def test_a_valid_generator_comes_back_with_its_labels():
    true = datasets.rating_histories(1).params
    matrix = pd.DataFrame(1.0005 * expm(5 * true), true.index, true.columns)
    result = credit.generator(matrix[::-1], years=5)
    pd.testing.assert_frame_equal(result.generator, true, atol=1e-12)
    assert result.error < 1e-12
    assert [*result.transition(7).loc["D"]] == [0] * 6 + [1]


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (100 * YEARLY, "row 0 of the matrix sums to 100"),
        (YEARLY[:3], "must be square"),
        ([[0.2, 0.8], [0.8, 0.2]], "no real logarithm"),
        ([[0.5, 0.5], [0.5, 0.5]], "no real logarithm"),
        ([[1.1, -0.1], [0, 1]], "negative"),
        ([[np.nan, 1], [0, 1]], "missing"),
    ],
)
def test_generator_refuses(matrix, message):
    with pytest.raises(ValueError, match=message):
        credit.generator(matrix)


def test_a_published_table():
    table = pd.DataFrame(
        {"from": ["A", "B"], "A": [72, 5], "B": [8, 35], "D": [0, 10], "NR": [20, 50]}
    )
    indexed = table.set_index("from")
    for form in (
        table,
        indexed / 100,
        indexed[::-1],
        pl.from_pandas(table),
        indexed.convert_dtypes(),
    ):
        matrix = credit.remove_withdrawn(form)
        assert_allclose(matrix, [[0.9, 0.1, 0], [0.1, 0.7, 0.2], [0, 0, 1]])
        assert [*matrix.index] == [*matrix.columns] == ["A", "B", "D"]
    square = indexed.reindex(indexed.columns).fillna(0).rename(columns={"NR": "WR"})
    assert_allclose(credit.remove_withdrawn(square), matrix)
    for form, message in [
        (table.assign(years=1), "'years' have no row"),
        (pd.concat([table, table]), "several rows"),
        (square.drop("B"), "'B' have no row"),
        (table.drop(columns="NR"), "no column 'NR'"),
    ]:
        with pytest.raises(ValueError, match=message):
            credit.remove_withdrawn(form)


def test_thresholds_keep_their_tails():
    row = [0, 1e-20, 0.9, 0, 0.1, 1e-30]
    expected = [np.inf, -ndtri(1e-20), ndtri(0.1), ndtri(0.1), ndtri(1e-30)]
    assert_allclose(credit.asset_thresholds(row), expected, 1e-14)
    assert credit.asset_thresholds(pd.Series([0.5, 0.5, 0], [*"ABD"])).to_dict() == {
        "B": 0,
        "D": -np.inf,
    }
    assert_allclose(ndtr(credit.asset_thresholds(YEARLY)[:, -1]), YEARLY[:, -1])


@pytest.mark.parametrize("rho", [-1, -0.6, 0, 0.3, 0.999, 1])
def test_joint_migration_against_simulation(rho):
    first, second = [0.1, 0.6, 0.2, 0.1], [0, 1e-9, 0.7, 0, 0.3 - 1e-9]
    result = credit.joint_migration(first, second, rho)
    assert result.matrix.min() >= 0
    assert_allclose(result.matrix.sum(axis=1), first, 1e-13)
    assert_allclose(result.matrix.sum(axis=0), second, 1e-13)
    x, noise = np.random.default_rng(0).normal(size=(2, 300_000))
    i = np.cumsum(first).searchsorted(ndtr(-x))
    j = np.cumsum(second).searchsorted(ndtr(-rho * x - (1 - rho**2) ** 0.5 * noise))
    assert_allclose(
        result.matrix.ravel(), np.bincount(5 * i + j, minlength=20) / len(x), atol=0.003
    )
    assert_allclose(result.default_correlation, np.corrcoef(i == 3, j == 4)[0, 1], atol=0.01)


@pytest.mark.parametrize("gap", [0, 1e-12, 1e-7, 1e-4, 1e-2])
def test_a_generator_comes_back_when_two_grades_are_left_at_nearly_one_rate(gap):
    rates = np.array([[-0.2, 0.2, 0], [0, -0.2 - gap, 0.2 + gap], [0, 0, 0]])
    assert_allclose(credit.generator(expm(rates)).generator, rates, 0, 1e-12)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    "stored",
    [
        lambda text: text,
        lambda text: text.astype("category"),
        pd.to_datetime,
        lambda text: pd.to_datetime(text).dt.tz_localize("Asia/Tokyo"),
        lambda text: pd.to_datetime(text).astype("timestamp[us][pyarrow]"),
        lambda text: pd.Series([*pd.to_datetime(text)], dtype=object),
    ],
)
def test_the_time_of_day_orders_a_day_s_actions(stored, step):
    when = ["2020-01-01 00:00", "2020-06-01 17:00", "2020-06-01 08:00", "2020-01-01 00:00"]
    frame = pd.DataFrame({"firm": [1, 1, 1, 2], "rating": ["A", "D", "B", "B"], "agency": "sp"})
    frame = frame.assign(date=stored(pd.Series(when)))[::step]
    roles = {"date": "date", "rating": "rating"}
    window = {"levels": ["A", "B"], "start": "2020-01-01", "end": "2021-01-01"}
    counts = credit.duration_migration(frame, obligor="firm", **roles, **window).counts
    assert (counts.loc["A", "D"], counts.loc["A", "B"]) == (1, 0)
    assert credit.rating_panel(frame, firm="firm", agency="agency", **roles)["sp"][0] == "D"


PUBLISHED = np.array([[88, 7, 0, 0, 5], [4, 80, 6, 1, 9], [0, 9, 60, 16, 15], [0, 0, 0, 100, 0]])


@pytest.mark.parametrize("grades", [["A", "B", "C", "D"], ["G1", "G2", "G3", "G4"]])
@pytest.mark.parametrize("stray", [100, [1200, 800, 150, 0], 1])
def test_a_stray_column_is_not_taken_for_default(grades, stray):
    table = pd.DataFrame(PUBLISHED, grades, [*grades, "NR"])
    with pytest.raises(ValueError, match="'total' have no row"):
        credit.remove_withdrawn(table.assign(total=stray))


@pytest.mark.parametrize("rows", [3, 4])
def test_numbered_grades_in_a_column(rows):
    table = pd.DataFrame(PUBLISHED[:rows], columns=[*"1234", "NR"])
    table.insert(0, "from", range(1, rows + 1))
    assert_allclose(credit.remove_withdrawn(table)["4"], [0, 1 / 91, 16 / 85, 1])


def test_a_live_grade_may_be_called_d():
    table = pd.DataFrame(PUBLISHED[:3], [*"CDE"], [*"CDE", "Default", "NR"])
    assert_allclose(credit.remove_withdrawn(table)["Default"], [0, 1 / 91, 16 / 85, 1])


@pytest.mark.parametrize(
    "order", [["A", "B", "D", "NR"], ["D", "B", "BB", "A"], ["A", "AA", "B", "D"]]
)
def test_grades_out_of_order_give_no_thresholds(order):
    row = pd.Series([0.7, 0.2, 0.06, 0.04], order)
    for call in credit.asset_thresholds, lambda row: credit.joint_migration(row, row, 0.3):
        with pytest.raises(ValueError, match="must run from the best grade to default"):
            call(row)


def test_a_published_row_that_misses_its_total_is_refused():
    rates = [[90, 5, 0, 0, 5], [4, 85, 4, 1, 6], [0, 7, 7.4, 4, 15]]
    table = pd.DataFrame(rates, ["A", "BBB", "B"], ["A", "BBB", "B", "D", "NR"])
    with pytest.raises(ValueError, match=r"row 'B' sums to 33\.4, and the others to 100"):
        credit.remove_withdrawn(table)


def test_withdrawals_before_default_are_no_grade():
    with pytest.raises(ValueError, match="remove_withdrawn"):
        credit.asset_thresholds(pd.Series([0.8, 0.1, 0.07, 0.03], ["Baa", "B", "WR", "Default"]))


def test_synonyms_match_when_several_labels_are_listed():
    rows = {"firm": [1, 1, 2, 2], "date": ["2020-01-01", "2020-06-01"] * 2}
    rows["rating"] = ["B", "RD", "B", "WD"]
    roles = {"obligor": "firm", "date": "date", "rating": "rating", "levels": ["B"]}
    roles |= {"start": "2020-01-01", "end": "2021-01-01"}
    listed = credit.cohort_migration(rows, default=["D", "SD"], withdrawn=["NR", "WR"], **roles)
    assert listed.counts.equals(credit.cohort_migration(rows, **roles).counts)


def test_counts_may_have_any_totals():
    counts = pd.DataFrame([[90, 5, 0, 0, 5], [4, 86, 4, 1, 6], [0, 5, 30, 5, 10]], [*"ABC"])
    assert credit.remove_withdrawn(counts.set_axis([*"ABCD", "NR"], axis=1))["D"]["C"] == 5 / 40


def test_a_slip_among_whole_percentages_is_refused():
    rates = [[90, 5, 0, 0, 5], [5, 8, 5, 1, 9], [0, 10, 70, 10, 10]]
    table = pd.DataFrame(rates, ["A", "B", "C"], ["A", "B", "C", "D", "NR"])
    with pytest.raises(ValueError, match="'B' sums to 28"):
        credit.remove_withdrawn(table)
    assert credit.remove_withdrawn(table.mul([3, 1, 1], axis=0)).loc["B", "D"] == 1 / 19


@pytest.mark.parametrize("estimate", [credit.cohort_migration, credit.duration_migration])
def test_a_default_among_the_live_grades_and_an_end_long_after_the_data_warn(estimate):
    frame = messy_histories(0)
    notches = frame.assign(rating=credit.notch(frame["rating"]))
    roles = ROLES | WINDOW | {"levels": [6, 10, 15, 22], "withdrawn": None}
    with pytest.warns(UserWarning, match="pass default=22"):
        estimate(notches, **roles)
    found = estimate(notches, **roles | {"levels": [6, 10, 15], "default": 22})
    assert_array_equal(found.counts, estimate(frame, **ROLES, **WINDOW).counts)
    with pytest.warns(UserWarning, match="last rating action is on 2016-08-31"):
        estimate(frame, **ROLES, **WINDOW | {"end": "2020-01-01"})
