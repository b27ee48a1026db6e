import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import make_frame
from numpy.testing import assert_allclose, assert_array_equal

import ordsurv

ROLES = {"origin": "made", "end": "ended", "event": "default", "date": "date", "loan": "loan"}


def small():
    loans = pd.DataFrame(
        {
            "loan": ["a", "b"],
            "made": [0, 4],
            "ended": [10, 7],
            "default": [1, 0],
            "fico": [600, 700],
        }
    )
    own = pd.DataFrame(
        {"loan": ["b", "a", "a", "a", "c"], "date": [5, 10, 3, 0, 1], "ltv": [50, 99, 80, 70, 1]}
    )
    return loans, [own, pd.DataFrame({"date": [-5, 6], "jobless": [4.0, 8.0]})]


def test_by_hand():
    rows = ordsurv.start_stop(*small(), **ROLES)
    assert list(rows["loan"]) == list("aaabbb")
    expected = [
        [0, 3, 0, 70, 4],
        [3, 6, 0, 80, 4],
        [6, 10, 1, 80, 8],
        [0, 1, 0, np.nan, 4],
        [1, 2, 0, 50, 4],
        [2, 3, 0, 50, 8],
    ]
    assert_array_equal(rows[["start", "stop", "default", "ltv", "jobless"]], expected)


def test_no_value_is_used_before_its_date():
    rng = np.random.default_rng(0)
    made = rng.integers(0, 30, 60)
    seen = made + rng.integers(0, 5, 60)
    loans = pd.DataFrame(
        {
            "loan": rng.permutation(60),
            "made": made,
            "seen": seen,
            "ended": seen + rng.integers(1, 20, 60),
            "default": 1,
        }
    )
    own = pd.DataFrame(
        {"loan": rng.integers(0, 65, 400), "date": rng.integers(0, 55, 400)}
    ).drop_duplicates()
    economy = pd.DataFrame({"date": rng.permutation(np.arange(3, 55, 6))})
    rows = ordsurv.start_stop(
        loans,
        [own.assign(own=own["date"]), economy.assign(all=economy["date"])],
        entry="seen",
        **ROLES,
    )
    for row in rows.itertuples():
        for dates, used in [
            (own["date"][own["loan"] == row.loan], row.own),
            (economy["date"], row.all),
        ]:
            assert_array_equal(used, dates[dates <= row.made + row.start].max())
            assert_array_equal(used, dates[dates < row.made + row.stop].max())
    by_loan = rows.assign(span=rows["stop"] - rows["start"]).groupby("loan", sort=False)
    assert_array_equal(by_loan["span"].sum(), loans["ended"] - loans["seen"])
    assert_array_equal(by_loan["default"].agg(["sum", "last"]), 1)


def test_against_lifelines():
    utils, (loans, (own, _)) = pytest.importorskip("lifelines.utils"), small()
    base = utils.to_long_format(loans[:1], "ended")
    peer = utils.add_covariate_to_timeline(base, own[2:4], "loan", "date", "default")
    columns = ["start", "stop", "ltv", "default"]
    assert_array_equal(
        ordsurv.start_stop(loans[:1], own, **ROLES)[columns], peer[columns].astype(int)
    )


@pytest.mark.parametrize(
    "as_dates",
    [
        lambda days: pd.to_datetime(days + 19_000, unit="D"),
        lambda days: pd.to_datetime(days + 19_000, unit="D", utc=True).dt.tz_convert("Asia/Tokyo"),
        lambda days: days.map(lambda k: datetime.date(2022, 1, 8) + datetime.timedelta(k)),
        lambda days: pd.to_datetime(days + 19_000, unit="D").dt.strftime("%Y-%m-%d"),
        lambda days: pd.to_datetime(days + 19_000, unit="D").dt.strftime("%Y/%m/%d 09:30"),
        lambda days: pd.to_datetime(days + 19_000, unit="D").astype(str).astype("category"),
    ],
)
@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas])
def test_dates(as_dates, form):
    loans, histories = small()
    dated = form(loans.assign(made=as_dates(loans["made"]), ended=as_dates(loans["ended"])))
    rows = ordsurv.start_stop(
        dated, [form(h.assign(date=as_dates(h["date"]))) for h in histories], unit="weeks", **ROLES
    )
    plain = ordsurv.start_stop(loans, histories, **ROLES)
    assert_allclose(rows[["start", "stop"]] * 7, plain[["start", "stop"]])
    assert_array_equal(rows["ltv"], plain["ltv"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda a, b: (a.assign(loan="a"), b), "'loan' repeats a loan"),
        (lambda a, b: (a, b.assign(date=3)), "'date' repeats a date of its loan"),
        (lambda a, b: (a.assign(ended=4), b), "'made' is not before 'ended'"),
        (lambda a, b: (a.assign(ended=np.nan), b), "'ended' is missing"),
        (lambda a, b: (a, b.assign(date="01/02/2024")), "'date' holds '01/02/2024', which is not"),
        (
            lambda a, b: (a, b.assign(date=pd.to_datetime(b["date"], unit="D"))),
            "'date' holds dates, but",
        ),
        (lambda a, b: (a, b.assign(fico=1)), "two columns named 'fico'"),
        (lambda a, b: (a.assign(loan=[1, 2]), b), "no value of 'loan'"),
        (lambda a, b: (a.assign(default="yes"), b), "pass censored="),
    ],
)
def test_bad_tables(change, message):
    loans, (own, _) = small()
    with pytest.raises(ValueError, match=message):
        ordsurv.start_stop(*change(loans, own), **ROLES)


def test_loans_own_values_need_the_loan_named():
    with pytest.raises(ValueError, match="two columns named 'loan'"):
        ordsurv.start_stop(*small(), **ROLES | {"loan": None})


def test_periods_by_hand():
    frame = {"t": [0.1 + 0.2, 0.15], "how": ["default", "open"], "flag": [True, False]}
    rows = ordsurv.split_periods(frame, time="t", event="how", width=0.1, censored="open")
    assert_allclose(
        rows[["period", "start", "t"]].T,
        [[1, 2, 3, 1, 2], [0, 0.1, 0.2, 0, 0.1], [0.1, 0.2, 0.3, 0.1, 0.15]],
    )
    assert list(rows["how"]) == ["open", "open", "default", "open", "open"]
    rows = ordsurv.split_periods(frame, time="t", event="flag", breaks=[0.15])
    assert list(zip(rows["period"], rows["flag"], strict=True)) == [
        (1, False),
        (2, True),
        (1, False),
    ]


def test_periods_keep_the_follow_up_and_leave_the_data_alone():
    frame = make_frame().assign(loan=range(300))
    before = frame.copy()
    rows = ordsurv.split_periods(
        frame, time="time", entry="entry", event=["event", "cause"], width=3
    )
    assert ((rows["entry"] >= 3 * rows["period"] - 3) & (rows["time"] <= 3 * rows["period"])).all()
    sums = (
        rows.assign(span=rows["time"] - rows["entry"])
        .groupby("loan")[["span", "event", "cause"]]
        .sum()
    )
    assert_allclose(sums, np.c_[frame["time"] - frame["entry"], frame[["event", "cause"]]])
    pd.testing.assert_frame_equal(frame, before)
    with pytest.raises(ValueError, match="the result would have"):
        ordsurv.split_periods(frame, time="time", event="event", width=1e-9)


def monthly_rows():
    """Of 1,000 loans, 300 default in the last of twelve months."""
    loans = pd.DataFrame({"loan": range(1000), "made": 0, "ended": 12})
    economy = pd.DataFrame({"date": range(12), "jobless": range(12)})
    return ordsurv.start_stop(loans.eval("default = loan < 300"), economy, **ROLES)


QUARTERS = {"entry": "start", "time": "stop", "event": "default", "width": 3}


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_loan_gets_one_row_a_period(shuffled):
    rows = monthly_rows().sample(frac=1, random_state=0) if shuffled else monthly_rows()
    periods = ordsurv.split_periods(rows, loan="loan", **QUARTERS)
    first = periods.query("loan == 0").sort_values("period")
    assert first[["start", "stop", "jobless", "default"]].to_numpy(int).tolist() == [
        [0, 3, 0, 0], [3, 6, 3, 0], [6, 9, 6, 0], [9, 12, 9, 1]
    ]  # fmt: skip
    fit = ordsurv.discrete_hazard(periods, period="period", event="default")
    assert_allclose(fit.predict_survival(periods[:1], [4]), 0.7)


@pytest.mark.parametrize(
    "change",
    [lambda x: x, lambda x: x.sample(frac=1, random_state=0), lambda x: x.drop(columns="loan")],
)
def test_pieces_of_a_period_do_not_count_as_whole_ones(change):
    pieces = ordsurv.split_periods(change(monthly_rows()), **QUARTERS)
    assert len(pieces) == 12_000
    with pytest.raises(ValueError, match="pass loan= to split_periods"):
        ordsurv.discrete_hazard(pieces[pieces["stop"] > 1], period="period", event="default")


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x.merge(pd.DataFrame({"loan": range(1000), "size": range(1000)})),
        lambda x: x[["period", "default"]],
        lambda x: dict(x.items()),
        pl.from_pandas,
        lambda x: pytest.importorskip("dask.dataframe").from_pandas(x, 2),
    ],
)
def test_pieces_are_known_after_other_work_on_the_frame(change):
    pieces = ordsurv.split_periods(monthly_rows(), **QUARTERS)
    assert_array_equal(pieces["starts_mid_period"], pieces["start"] % 3 > 0)
    with pytest.raises(ValueError, match="pass loan= to split_periods"):
        ordsurv.discrete_hazard(change(pieces), period="period", event="default")


def test_pieces_can_be_joined_afterwards():
    pieces = ordsurv.split_periods(monthly_rows(), **QUARTERS).drop(columns="period")
    pd.testing.assert_frame_equal(
        ordsurv.split_periods(pieces, loan="loan", **QUARTERS),
        ordsurv.split_periods(monthly_rows(), loan="loan", **QUARTERS),
    )


def test_late_entry_in_mid_period_is_no_piece():
    frame, roles = make_frame(2000).assign(loan=range(2000)), {"event": "event", "entry": "entry"}
    periods = ordsurv.split_periods(frame, time="month", width=4, **roles)
    joined = ordsurv.split_periods(frame, time="month", width=4, loan="loan", **roles)
    pd.testing.assert_frame_equal(periods, joined)
    with pytest.warns(UserWarning, match="went unwatched"):
        assert ordsurv.discrete_hazard(periods, period="period", event="event").converged


def test_a_loans_rows_may_not_overlap():
    with pytest.raises(ValueError, match="'start' overlaps another row of its 'made'"):
        ordsurv.split_periods(monthly_rows(), loan="made", **QUARTERS)


def test_a_history_whose_identifier_is_spelt_differently_is_refused():
    loans = pd.DataFrame({"loan": [1, 2], "made": 0, "ended": 10, "default": [1, 0]})
    own = pd.DataFrame({"Loan ": [1, 2], "date": [0, 5], "ltv": [0.5, 0.9]})
    with pytest.raises(ValueError, match="'Loan ' but not 'loan'"):
        ordsurv.start_stop(loans, own, **ROLES)


@pytest.mark.parametrize("zone", [None, "America/New_York", "Asia/Tokyo"])
@pytest.mark.parametrize("days", ["MS", "ME", "MS+14"])
@pytest.mark.parametrize(("unit", "months"), [("months", 1), ("quarters", 3), ("years", 12)])
def test_monthly_dates_give_whole_months(unit, months, days, zone):
    dates = pd.date_range("2019-01-01", periods=60, freq=days[:2]) + pd.Timedelta(
        days=int(days[2:] or 0)
    )
    dates, rng = dates.tz_localize(zone), np.random.default_rng(0)
    made, life = rng.integers(24, size=200), rng.integers(1, 36, 200)
    loans = pd.DataFrame({"made": dates[made], "ended": dates[made + life], "default": 1})
    economy = pd.DataFrame({"date": dates, "month": range(60)})
    rows = ordsurv.start_stop(loans.reset_index(names="loan"), economy, unit=unit, **ROLES)
    assert_allclose(rows["start"] * months, rows["month"] - made.repeat(life), atol=1e-12)
    spell = {"entry": "start", "time": "stop", "event": "default"}
    periods = ordsurv.split_periods(rows, loan="loan", width=1 / months, **spell)
    assert_array_equal(periods.query("default == 1")["period"], life)


def test_a_part_of_a_month():
    made = pd.to_datetime(["2021-01-15", "2021-01-30", "2021-01-30", "2020-02-29"])
    ended = pd.to_datetime(["2021-03-01", "2021-02-28", "2021-03-15", "2021-03-30"])
    loans = pd.DataFrame({"loan": range(4), "made": made, "ended": ended, "default": 0})
    rows = ordsurv.start_stop(loans, [], unit="months", **ROLES)
    assert_allclose(rows["stop"], [1 + 14 / 28, 1, 1 + 15 / 30, 12 + 30 / 31])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda own: own.set_index("loan"), "'loan' in its index"),
        (lambda own: own.rename(columns={"loan": "Loan ID"}), "'Loan ID' but not 'loan'"),
    ],
)
def test_loans_own_values_are_not_taken_for_the_economy_s(change, message):
    loans, (own, economy) = small()
    with pytest.raises(ValueError, match=message):
        ordsurv.start_stop(loans, change(own[:4]), **ROLES)
    assert len(ordsurv.start_stop(loans, economy.assign(loan_growth=0.1), **ROLES)) == 4


@pytest.mark.parametrize("cuts", [{"width": 1 / 12}, {"breaks": np.arange(1, 99) / 12}])
def test_float32_ages_end_their_periods(cuts):
    months = np.arange(2, 90)
    frame = pd.DataFrame({"from": (months - 2) / 12, "to": months / 12}, dtype="float32")
    frame["event"] = pd.arrays.SparseArray(np.ones(len(frame), int), fill_value=0)
    rows = ordsurv.split_periods(frame, entry="from", time="to", event="event", **cuts)
    assert_array_equal(rows["period"], np.c_[months - 1, months].ravel())
    assert_array_equal(rows["event"], [0, 1] * len(months))


def test_censored_must_suit_the_column():
    with pytest.raises(ValueError, match="pass censored="):
        ordsurv.start_stop(*small(), censored=None, **ROLES)


def book_and_history(loan, column, values):
    book = pd.DataFrame({loan: range(3), "made": 0, "ended": 9, "default": 0})
    return book, pd.DataFrame({"date": [0, 2, 4], column: values}), ROLES | {"loan": loan}


@pytest.mark.parametrize(
    ("name", "values"),
    [("covid", [0, 0, 1]), ("covid", [False, True, True]), ("covid_wave", [1, 1, 2])],
)
def test_a_name_that_only_contains_the_identifiers_is_a_covariate(name, values):
    book, economy, roles = book_and_history("id", name, values)
    assert ordsurv.start_stop(book, economy, **roles)[name].tolist() == 3 * values


@pytest.mark.parametrize(
    ("loan", "column"),
    [("loan_id", "LoanID"), ("loan_id", "id"), ("id", "ACCTID"), ("loan", "loanno")],
)
def test_an_akin_identifier_with_a_loan_outside_the_book(loan, column):
    book, history, roles = book_and_history(loan, column, [0, 1, 7])
    with pytest.raises(ValueError, match=f"has the column '{column}' but not '{loan}'"):
        ordsurv.start_stop(book, history, **roles)


def test_long_whole_numbers_keep_their_digits_beside_gaps():
    book, history, roles = book_and_history("loan", "filing", 10**17 + np.array([1, 2, 3]))
    rows = ordsurv.start_stop(book[:1], history[1:], **roles)
    assert rows["filing"].dropna().tolist() == [10**17 + 2, 10**17 + 3]


@pytest.mark.parametrize(
    ("parts", "kinds"),
    [
        *((parts, (float, float)) for parts in (12, 52, 100, 360, 365.25)),
        (12, (np.float32, np.float32)),
        (12, (float, np.float32)),
    ],
)
def test_decimal_years_give_the_ages_of_whole_periods(parts, kinds):
    rng = np.random.default_rng(0)
    made = rng.integers(0, 60, 300)
    loans = pd.DataFrame({"loan": range(300), "made": made, "default": made % 2})
    loans["ended"] = made + rng.integers(1, 24, 300)
    economy = pd.DataFrame({"date": np.arange(90), "rate": rng.random(90)})
    whole = ordsurv.start_stop(loans, economy, **ROLES)
    loans[["made", "ended"]] = (2015 + loans[["made", "ended"]] / parts).astype(kinds[0])
    economy["date"] = np.arange(2015, 2030, 1 / parts)[:90].astype(kinds[1])  # which drifts
    years = ordsurv.start_stop(loans, economy, **ROLES)
    assert_array_equal(years[["start", "stop"]], whole[["start", "stop"]] / parts)


@pytest.mark.parametrize("kind", [object, "category", "boolean"])
def test_flags_of_any_type_stay_flags(kind):
    frame = make_frame().astype({"event": bool})
    found = ordsurv.split_periods(frame.astype({"event": kind}), time="time", event="event")
    expected = ordsurv.split_periods(frame, time="time", event="event")
    assert [*map(repr, found["event"].tolist())] == [*map(repr, expected["event"].tolist())]


def test_a_column_of_lists_is_carried_along():
    frame = pd.DataFrame({"entry": 0.5, "time": [2, 1], "event": 1, "tags": [["a"], ["b"]]})
    rows = ordsurv.split_periods(frame, entry="entry", time="time", event="event")
    assert rows["tags"].tolist() == [["a"], ["a"], ["b"]]


def test_ages_in_any_other_fraction_of_a_year_are_tied_too():
    made = np.arange(200)
    loans = pd.DataFrame({"loan": made, "made": made, "ended": made + 1 + made % 3, "default": 1})
    loans[["made", "ended"]] = 2015 + loans[["made", "ended"]] / 365.2425
    assert ordsurv.start_stop(loans, [], **ROLES)["stop"].nunique() == 3


@pytest.mark.parametrize("unit", [None, "weeks"])
def test_days_are_counted_on_the_local_calendar(unit):
    rng = np.random.default_rng(0)
    made = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 366, 200), "D")
    ended = made + pd.to_timedelta(rng.integers(1, 366, 200), "D")
    dates = pd.date_range("2020", periods=24, freq="MS")

    def ages(zone):
        book = {
            "loan": range(200),
            "made": made.tz_localize(zone),
            "ended": ended.tz_localize(zone),
        }
        history = pd.DataFrame({"date": dates.tz_localize(zone), "rate": range(24)})
        rows = ordsurv.start_stop(pd.DataFrame(book).assign(default=1), history, unit=unit, **ROLES)
        return rows[["start", "stop"]]

    assert_array_equal(ages("America/New_York"), ages(None))


def test_a_misspelt_label_for_no_event_is_refused():
    book = pd.DataFrame({"age": [3, 2], "status": ["default", "live"]})
    with pytest.raises(ValueError, match="column 'status' has 'live'"):
        ordsurv.split_periods(book, time="age", event="status", censored="Live")


def test_a_lifetime_pd_refuses_pieces_of_periods():
    whole = ordsurv.split_periods(monthly_rows(), loan="loan", **QUARTERS)
    fit = ordsurv.discrete_hazard(whole, period="period", event="default")
    pieces = ordsurv.split_periods(monthly_rows(), **QUARTERS)
    with pytest.raises(ValueError, match="starts_mid_period"):
        ordsurv.credit.lifetime_pd(pieces, fit, loan="loan", entry="start", time="stop")


@pytest.mark.parametrize("kind", [int, float, str])
@pytest.mark.parametrize("late_entries", [0, 4, 200])
def test_pieces_are_marked_in_any_order_and_among_late_entries(kind, late_entries):
    pieces = [(k, *span) for span in [(0, 1), (1, 3)] for k in range(10)]
    entries = [(k + 10, 1 + k % 2, 3) for k in range(late_entries)]

    def cut(rows):
        frame = pd.DataFrame(rows, columns=["id", "start", "stop"]).astype({"id": kind})
        frame["default"] = 0
        return ordsurv.split_periods(frame, entry="start", time="stop", event="default", width=3)

    assert "starts_mid_period" in cut(pieces[:10] + entries + pieces[10:])
    assert "starts_mid_period" in cut(pieces[:1] + pieces[:10] + entries + pieces[10:])
    assert "starts_mid_period" not in cut(entries + pieces[:10])


def test_codes_of_which_none_means_live_are_questioned():
    rows = pd.DataFrame({"age": [2, 3, 4, 5], "status": [1, 2, 3, 2]})
    with pytest.warns(UserWarning, match="'status' has no value 0") as caught:
        ordsurv.split_periods(rows, time="age", event="status")
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="'status' has no value 9"):
        ordsurv.cumulative_incidence(rows[1:], time="age", cause="status", censored=9)
    ordsurv.cumulative_incidence(rows[1:], time="age", cause="status")


@pytest.mark.parametrize("zone", [None, "America/New_York"])
def test_a_value_of_the_last_day_does_not_apply_whatever_the_hour_of_the_end(zone):
    def dates(*texts):
        return pd.to_datetime(texts, format="ISO8601").tz_localize(zone)

    made, ended = dates("2020-01-01", "2020-09-15"), dates("2020-09-15 14:30", "2020-09-15 14:30")
    loans = pd.DataFrame({"loan": [1, 2], "made": made, "ended": ended, "default": 1})
    daily = pd.DataFrame({"date": dates("2020-01-01", "2020-09-15"), "arrears": [0, 90]})
    hourly = pd.DataFrame({"date": dates("2020-01-01", "2020-09-15 09:00"), "rate": [1, 2]})
    rows = ordsurv.start_stop(loans, [daily, hourly], **ROLES)
    assert rows[["arrears", "rate"]].to_numpy().tolist() == [[0, 1], [0, 2], [90, 1], [90, 2]]


@pytest.mark.parametrize(
    ("made", "ended", "message"),
    [
        (202011, 202102, "'made' holds dates written as numbers"),
        (20201130, 20210228, "'made' holds dates written as numbers"),
        (np.datetime64("2020-01-01"), np.datetime64("9999-12-31"), "'ended' is past the year 9000"),
    ],
)
def test_dates_that_would_give_false_ages(made, ended, message):
    loans = pd.DataFrame({"loan": [1], "made": made, "ended": ended, "default": 0})
    with pytest.raises(ValueError, match=message):
        ordsurv.start_stop(loans, [], **ROLES)


def test_dates_of_several_offsets_are_named():
    made = [*map(datetime.datetime.fromisoformat, ["2020-01-01T00-05:00", "2020-07-01T00-04:00"])]
    with pytest.raises(ValueError, match="'made' cannot be read as dates"):
        ordsurv.start_stop({"loan": [1, 2], "made": made, "ended": made}, [], **ROLES)


def test_chance_repeats_of_an_amount_are_no_loan():
    rng = np.random.default_rng(78)
    entry = rng.integers(0, 60, 3000)
    book = {"entry": entry, "time": entry + rng.integers(1, 13, 3000)}
    book |= {"default": rng.integers(0, 2, 3000), "amount": rng.integers(5000, 500_000, 3000)}
    book["cover"] = np.full(3000, np.inf)
    rows = ordsurv.split_periods(book, entry="entry", time="time", event="default", width=12)
    assert "starts_mid_period" not in rows


def test_a_history_may_be_records():
    loans, (own, _) = small()
    expected = ordsurv.start_stop(loans, own, **ROLES)
    for history in own.to_dict("records"), [own.to_dict("list")]:
        pd.testing.assert_frame_equal(ordsurv.start_stop(loans, history, **ROLES), expected)


def test_quarters_written_as_numbers_are_refused():
    made = [10 * year + quarter for year in range(2018, 2021) for quarter in range(1, 5)]
    loans = pd.DataFrame({"loan": range(12), "made": made, "ended": 20221, "default": 0})
    with pytest.raises(ValueError, match="'made' holds dates written as numbers"):
        ordsurv.start_stop(loans, [], **ROLES)


def test_an_unused_code_is_no_event_in_a_column_of_flags():
    rows = ordsurv.split_periods({"t": [2, 3], "e": [True, True]}, time="t", event="e", censored=-1)
    assert rows["e"].tolist() == [False, True, False, False, True]


def test_two_kinds_of_event_in_one_period_are_refused():
    rows = {"id": [1, 1], "from": [0, 1], "to": [1, 2], "status": ["default", "prepaid"]}
    roles = {"entry": "from", "time": "to", "event": "status", "loan": "id", "censored": "live"}
    assert [*ordsurv.split_periods(rows, width=1, **roles)["status"]] == rows["status"]
    with pytest.raises(ValueError, match=r"'status'.*second event in a period"):
        ordsurv.split_periods(rows, width=3, **roles)
    twice = ordsurv.split_periods(rows | {"status": ["default"] * 2}, width=3, **roles)
    assert [*twice["status"]] == ["default"]


@pytest.mark.parametrize("dtype", ["uint8", "UInt8"])
@pytest.mark.parametrize("censored", [-1, 0.5, 999])
def test_a_code_for_censoring_need_not_fit_the_event_column(dtype, censored):
    loans = pd.DataFrame({"age": [5, 5], "status": pd.array([1, 2], dtype)})
    rows = ordsurv.split_periods(loans, time="age", event="status", width=3, censored=censored)
    assert [*rows["status"]] == [censored, 1, censored, 2]


def test_an_ending_that_is_not_among_the_events_warns():
    book = ordsurv.datasets.loan_book(4000).data.drop(columns="cause")
    roles = {"loan": "loan", "entry": "start", "time": "stop"}
    for width in 1, 12:
        with pytest.warns(UserWarning, match="'prepaid' may also tell how a loan ended"):
            ordsurv.split_periods(book, event="default", width=width, **roles)
        rows = ordsurv.split_periods(book, event=["default", "prepaid"], width=width, **roles)
        assert rows["prepaid"].sum() == book["prepaid"].sum()


def test_ages_come_from_dates_with_no_history():
    loans = pd.DataFrame({"made": ["2020-01-31"], "ended": ["2021-02-28"], "default": [1]})
    rows = ordsurv.start_stop(loans, origin="made", end="ended", event="default", unit="months")
    assert rows[["start", "stop", "default"]].to_numpy().tolist() == [[0, 13, 1]]


def test_a_flag_for_one_of_the_causes_in_event_warns():
    frame = make_frame()[["time", "cause"]].eval("default = cause == 1")
    with pytest.warns(UserWarning, match="'default' may also tell how a loan ended"):
        ordsurv.split_periods(frame, time="time", event="cause")
