"""Validation against all pairs, scikit-learn and SciPy."""

import pickle
from zlib import crc32

import numpy as np
import pandas as pd
import polars as pl
import pytest
from awkward import FORMS
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import metrics
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

from ordsurv import credit


def obligors(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    score = rng.normal(size=rows)
    frame = pd.DataFrame({"score": score, "grade": score.round().astype(int)})
    frame["guess"] = (score + rng.normal(size=rows)).round().astype(int)
    frame["safety"] = -frame["guess"]
    frame["pd"] = stats.norm.cdf(score - 1.3)
    frame["default"] = (rng.random(rows) < frame["pd"]).astype(int)
    return frame.assign(count=rng.integers(0, 4, rows))


def all_pairs(frame, risk):
    bad, good = (frame[risk][frame["default"] == k].to_numpy() for k in (1, 0))
    return (1 + np.sign(bad[:, None] - good)) / 2


def delong_error(pairs):
    return 2 * np.sqrt(sum(pairs.mean(1 - k).var(ddof=1) / pairs.shape[k] for k in (0, 1)))


@pytest.mark.parametrize("risk", ["score", "grade"])
def test_power_against_all_pairs(risk):
    frame = obligors()
    power = credit.power_curve(frame, default="default", risk=risk)
    assert_allclose(power.auc, metrics.roc_auc_score(frame["default"], frame[risk]), 1e-13)
    assert_allclose(power.standard_error, delong_error(all_pairs(frame, risk)), 1e-12)
    area = np.trapezoid(power.curve["defaulters"], power.curve["obligors"]) - 0.5
    assert_allclose(power.accuracy_ratio, area / (0.5 - frame["default"].mean() / 2), 1e-12)
    reverse = credit.power_curve(default=frame["default"] == 1, risk=-frame[risk])
    assert_allclose(reverse.accuracy_ratio, -power.accuracy_ratio, 1e-12)


def test_power_at_the_edges():
    tied = credit.power_curve(default=[1, 0, 0, 1], risk=[2, 2, 2, 2])
    assert (tied.accuracy_ratio, tied.captured(0.3)) == (0, 0.3)
    assert_array_equal(tied.curve, [[0, 0], [1, 1]])
    assert credit.power_curve(default=[1, 0, 0], risk=[np.inf, 1, -np.inf]).interval() == (-1, 1)
    with pytest.raises(ValueError, match="'default' has one class"):
        credit.power_curve(default=[0, 1], risk=[1, 2], counts=[3, 0])
    with pytest.raises(ValueError, match="'risk' is missing in 1 row"):
        credit.power_curve(default=[0, 1, 1], risk=[1, 2, None])
    assert credit.power_curve(default=[0, 1, 1], risk=[1, 2, None], missing="drop").auc == 1


def test_paired_test_against_all_pairs():
    frame = obligors()
    test = credit.compare_power(frame, default="default", risk=["score", "guess"])
    gaps = all_pairs(frame, "score") - all_pairs(frame, "guess")
    assert_allclose([test.difference, test.standard_error], [2 * gaps.mean(), delong_error(gaps)])
    assert_allclose(test.p, 2 * stats.norm.sf(abs(test.difference) / test.standard_error))
    assert credit.compare_power(frame, default="default", risk=["score", "pd"]).p == 1


def test_misclassification_against_scikit_learn():
    frame = obligors()
    actual, predicted = frame["grade"], frame["guess"]
    result = credit.misclassification(frame, actual="grade", predicted="guess")
    assert_array_equal(
        result.matrix, metrics.confusion_matrix(actual, predicted, labels=result.levels)
    )
    assert_allclose(result.rmse, metrics.root_mean_squared_error(actual, predicted))
    assert_allclose(result.bias, (predicted - actual).mean())
    assert_allclose(result.within([0, 1]), [result.exact, (abs(predicted - actual) <= 1).mean()])


def test_misclassification_steps_along_the_levels():
    rows = {"actual": ["a", "BB *-"], "predicted": ["BB", " bb"]}
    result = credit.misclassification(**rows, levels=["A", "BBB", "BB"])
    assert (result.matrix.shape, result.mae, result.bias) == ((3, 3), 1, 1)
    classes = credit.misclassification(**{k: credit.letter_class(x) for k, x in rows.items()})
    assert (classes.matrix.shape, classes.bias) == ((8, 8), -1)
    flags = credit.misclassification(actual=[True, False, True], predicted=[1, 0, 0])
    assert_array_equal(flags.matrix, [[1, 0], [1, 1]])
    for arguments, message in [
        (rows, "no order"),
        (rows | {"levels": ["A", "BBB"]}, r"'BB \*-'"),
        (rows | {"actual": ["A", " "], "levels": ["A", "BB"]}, "missing in 1 row"),
        ({"actual": [1], "predicted": [1.5]}, "'predicted' is not a whole number"),
        ({"actual": [1], "predicted": [1e15]}, "more than 500 levels"),
    ]:
        with pytest.raises(ValueError, match=message):
            credit.misclassification(**arguments)


def test_calibration_against_scipy():
    frame = obligors()
    result = credit.calibration(frame, default="default", probability="pd", grade="grade")
    assert_allclose(result.brier, metrics.brier_score_loss(frame["default"], frame["pd"]))
    for grade, rows in frame.groupby("grade"):
        n, d, p = len(rows), rows["default"].sum(), rows["pd"].mean()
        tests = stats.binom.sf(d - 1, n, p), stats.beta.cdf(p, d + 0.5, n - d + 0.5)
        assert_allclose(result.table.loc[grade], [n, d, p, *tests], 1e-10)
    assert "independent" in repr(result)
    with pytest.raises(ValueError, match="'probability' is outside"):
        credit.calibration(default=[0, 1], probability=[2, 30])


def test_calibration_merges_spellings_and_escapes_them():
    grades = ["A", "<b>", "<B> ", "<b>"]
    result = credit.calibration(default=[0, 1, 0, 0], probability=[1, 0, 0, 0], grade=grades)
    assert result.table["n"].to_dict() == {"<b>": 3, "A": 1}
    assert_array_equal(result.table[["binomial_p", "jeffreys_p"]], [[0, 0], [1, 1]])
    assert "<b>" not in result._repr_html_()


def test_edf_against_scikit_learn():
    frame = obligors()
    distance, at = -frame["score"].round(1), np.linspace(-5, 5, 333)
    peer = IsotonicRegression(increasing=False, out_of_bounds="clip").fit(
        distance, frame["default"]
    )
    rates = credit.edf_map(distance=distance, default=frame["default"])
    assert_allclose(rates.edf(at), peer.predict(at).clip(1e-4, 0.5), 1e-12)
    assert_array_equal(rates.edf([-np.inf, np.inf, np.nan]), [0.5, 1e-4, np.nan])
    assert rates.edf(distance[5:]).index.equals(distance.index[5:])


CALLS = {
    credit.power_curve: {"default": "default", "risk": "score"},
    credit.compare_power: {"default": "default", "risk": ["grade", "guess"]},
    credit.misclassification: {"actual": "grade", "predicted": "guess"},
    credit.calibration: {"default": "default", "probability": "pd", "grade": "grade"},
    credit.edf_map: {"default": "default", "distance": "safety"},
}


@pytest.mark.parametrize("function", CALLS)
def test_counts_are_repeated_rows_in_any_frame(function):
    frame = obligors()
    repeated = frame.loc[frame.index.repeat(frame["count"])].sample(frac=1, random_state=0)
    expected = function(repeated, **CALLS[function])
    for form in FORMS.values():
        result = pickle.loads(
            pickle.dumps(function(form(frame), counts="count", **CALLS[function]))
        )
        assert repr(result) == repr(expected)


def test_psi_by_hand():
    # The reference's median is 2, which belongs to the lower bin.
    result = credit.psi([1, 2, 2, 9, 9], [2, 3, np.inf, np.nan], bins=2)
    before, now = np.array([3, 2, 0.5]) / 5, np.array([1, 2, 1]) / 4
    assert_allclose(result.table[["reference", "current"]].T, [before, now])
    assert_allclose(result.value, (now - before) @ np.log(now / before))
    assert credit.psi([1, 2, 2, 9, 9], [2, 3, np.inf, np.nan], bins=[2]).value == result.value
    assert len(credit.psi([0] * 99 + [1], [0, 1]).table) == 2
    for holder in list, pl.Series, pd.Categorical, pd.array:
        labels = credit.psi(holder([*"aaabb"]), holder(["A ", "b", "b", None]))
        assert_allclose(labels.value, result.value)
    assert [*credit.psi([True, False], [True, True]).table["current"]] == [0.25, 1]
    assert_allclose(credit.psi(pd.Categorical([1, 2]), [1.0, 2.0]).value, 0)
    with pytest.raises(ValueError, match="holds numbers, and the other"):
        credit.psi([1, 2], ["1", "2"])


def test_psi_of_a_shifted_normal():
    rng = np.random.default_rng(0)
    shares = np.diff(stats.norm.cdf(stats.norm.ppf(np.linspace(0, 1, 11)), 0.5))
    found = credit.psi(rng.normal(size=200_000), rng.normal(0.5, 1, 200_000))
    assert_allclose(found.value, (shares - 0.1) @ np.log(shares / 0.1), 0.03)


def test_folds_follow_the_groups_text():
    frame = obligors().assign(firm=np.arange(400) % 57)
    expected = np.array([crc32(str(firm).encode()) % 5 for firm in frame["firm"]])
    for kind in int, float, str, "category", "Int64":
        folds = credit.grouped_folds(frame.astype({"firm": kind}), group="firm")
        for k, (train, test) in enumerate(folds):
            assert_array_equal(test, np.flatnonzero(expected == k))
            assert_array_equal(train, np.flatnonzero(expected != k))
    assert len(cross_val_score(LinearRegression(), frame[["score"]], frame["pd"], cv=folds)) == 5
    with pytest.raises(ValueError, match="of 5 folds"):
        credit.grouped_folds(group=[1, 2])


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_out_of_time_leaves_a_gap(form):
    dates = ["2021-05-31", "2020-02-28", "2020-02-29", "2020-05-31", "2021-05-30", "2030-01-01"]
    frame = form(pd.DataFrame({"date": pd.to_datetime(dates)}))
    cutoffs = ["2020-05-31", pd.Timestamp("2021-05-31", tz="Asia/Tokyo")]
    splits = credit.out_of_time(frame, date="date", cutoffs=cutoffs, gap_months=3)
    assert [[[*x] for x in pair] for pair in splits] == [[[1], [3, 4]], [[1, 2, 3], [0, 5]]]


def test_out_of_time_on_numbered_periods():
    [(train, test)] = credit.out_of_time(date=range(10), cutoffs=[6, 10], gap=2)
    assert ([*train], [*test]) == ([0, 1, 2, 3], [6, 7, 8, 9])
    with pytest.raises(ValueError, match="give gap="):
        credit.out_of_time(date=range(10), cutoffs=6, gap_months=2)
    with pytest.raises(ValueError, match="no rows to train on for the cutoff 0"):
        credit.out_of_time(date=range(10), cutoffs=0)


def test_scores_may_stand_beside_the_frame():
    frame = obligors()
    expected = credit.power_curve(frame, default="default", risk="score").auc
    for risk in frame["score"], frame["score"].to_numpy():
        assert (
            credit.power_curve(frame.assign(risk=0), default="default", risk=risk).auc == expected
        )
    with pytest.raises(ValueError, match="risk has another index"):
        credit.power_curve(frame, default="default", risk=frame["score"][::-1])


@pytest.mark.parametrize("sign", [1, -1])
def test_psi_where_one_value_takes_every_quantile(sign):
    before, now = sign * np.repeat([60, 72], [50, 950]), sign * np.repeat([60, 72], [500, 500])
    assert_allclose(credit.psi(before, now).value, 0.45 * np.log(0.5 / 0.05 * 0.95 / 0.5))
    assert credit.psi(before[50:], now).value > 3


@pytest.mark.parametrize("bins", [10, [0.6, 0.7, 0.8]])
def test_psi_of_float32(bins):
    values = np.repeat([0.6, 0.7, 0.8, 0.9], 25)
    narrow = np.float32(values)
    assert credit.psi(values, narrow, bins).value == credit.psi(narrow, values, bins).value == 0
    assert_allclose(credit.psi(narrow, narrow, bins).table["reference"], [0.25] * 4)


@pytest.mark.parametrize("levels", [[10, 20, 30], [3, 2, 1]])
def test_misclassification_follows_ordered_numbers(levels):
    actual = pd.Categorical.from_codes([0, 1, 1, 2], levels, ordered=True)
    errors = credit.misclassification(actual=actual, predicted=np.take(levels, [1, 2, 1, 2]))
    assert (errors.levels, errors.mae, errors.bias) == (tuple(levels), 0.5, 0.5)


@pytest.mark.parametrize("form", ["%Y%m", "%Y%m%d"])
def test_no_gap_is_subtracted_from_dates_spelt_as_numbers(form):
    dates = pd.date_range("2017", periods=36, freq="MS").strftime(form).astype(int)
    assert len(credit.out_of_time(date=dates, cutoffs=[dates[24]])[0][0]) == 24
    with pytest.raises(ValueError, match="spells dates as numbers"):
        credit.out_of_time(date=dates, cutoffs=[dates[24]], gap=12)


def test_a_float32_period_at_its_cutoff_is_tested():
    periods = np.array([2020.1, 2020.2, 2020.3, 2020.4], np.float32)
    ((train, test),) = credit.out_of_time(date=periods, cutoffs=[2020.2])
    assert (train.tolist(), test.tolist()) == ([0], [1, 2, 3])


@pytest.mark.parametrize("kinds", [(float, float), (np.float32, float), (float, np.float32)])
def test_a_gap_of_twelfths_leaves_out_whole_periods(kinds):
    years = 2000 + np.arange(120) / 12
    dates, cutoffs = years.astype(kinds[0]), years[5:].astype(kinds[1])
    splits = credit.out_of_time(date=dates, cutoffs=cutoffs, gap=1 / 12)
    assert [(train[-1], *test) for train, test in splits] == [(k - 2, k) for k in range(5, 120)]


def test_ordered_grades_are_a_score_only_once_they_are_numbers():
    grade = pd.Series(pd.Categorical.from_codes([0, 1, 2, 0], ["B", "BB", "A"], ordered=True))
    with pytest.raises(ValueError, match=r"runs 'B', 'BB', 'A', .* which end is the riskier"):
        credit.power_curve(default=[1, 0, 0, 1], risk=grade)
    mapped = grade.map({"B": 0.3, "BB": 0.1, "A": 0.02})
    assert credit.power_curve(default=[1, 0, 0, 1], risk=mapped).accuracy_ratio == 1


def test_psi_takes_edges_as_pandas_cut_does():
    before, now = np.arange(10.0), np.arange(10.0) + 3
    closed = credit.psi(before, now, bins=[-np.inf, 4, np.inf])
    assert closed.value == pytest.approx(-0.3 * np.log(0.2 / 0.5) + 0.3 * np.log(0.8 / 0.5))


def test_a_gap_cannot_be_taken_from_quarters_spelt_as_numbers():
    with pytest.raises(ValueError, match="spells dates as numbers"):
        credit.out_of_time(date=[20181, 20184, 20191, 20192], cutoffs=[20191], gap=4)


def test_psi_counts_long_columns_as_it_does_short_ones():
    reference, current = np.arange(101.0), np.array([-np.inf, 10, 10.5, 50, 90, np.inf, np.nan, 3])
    short, long = (credit.psi(reference, np.tile(current, n)).table for n in (1, 1000))
    used = short["current"] > 0.1
    assert_allclose(long["current"][used], short["current"][used])
    assert short["current"][used].tolist() == [3 / 8, *[1 / 8] * 5]


def test_watch_marks_make_no_grades_of_their_own():
    grades = pd.Series(["A", "BBB"] * 50)
    marked = grades.mask(grades.index < 10, grades + " *-")
    assert credit.psi([*grades, "Unrated"], [*marked, "Unrated"]).value == 0
    found = credit.psi(["BBB *+", "(P)BBB", "AAsf"], ["B*", "B", "B watch", "AA sf"])
    assert sorted(found.table.index) == ["AA", "B", "B watch", "B*", "BBB"]
    for mark in " RWN", " RUR", " CW", "u", "pi":
        assert credit.psi(grades, grades.mask(grades.index < 10, grades + mark)).value == 0
    assert len(credit.psi(["A", "AU"], ["A", "AU"]).table) == 2
    roles = {"probability": np.full(100, 0.1), "default": np.arange(100) % 7 == 0}
    tables = (credit.calibration(grade=x, **roles).table for x in (grades, marked))
    pd.testing.assert_frame_equal(*tables)


def test_given_edges_cut_a_categorical_of_numbers():
    before = pd.Series(range(100))
    expected = credit.psi(before, before + 5, bins=[30, 60]).value
    assert credit.psi(before, (before + 5).astype("category"), bins=[30, 60]).value == expected
