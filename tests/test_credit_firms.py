"""Ratios, market measures, statements, screening and preparation, against plain loops."""

import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from awkward import FORMS
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import linregress

from ordsurv import credit

NAN, INF = np.nan, np.inf
any_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


def test_ratios_by_hand():
    items = {"ebit": 30, "interest_expense": 10, "net_ppe": 50, "debt": 80, "assets": 200}
    items |= {"retained_earnings": -20, "rnd": 4, "capex": 12, "long_term_debt": 60, "equity": 40}
    items |= {"ebitda": 45, "sales": 300, "market_cap": 140, "liabilities": 160}
    assert credit.financial_ratios(pd.DataFrame(items, ["x"])).loc["x"].to_dict() == {
        "interest_coverage": 4,
        "tangibility": 0.25,
        "debt_to_assets": 0.4,
        "retained_earnings_to_assets": -0.1,
        "rnd_to_assets": 0.02,
        "capex_to_assets": 0.06,
        "lt_debt_to_capital": 0.6,
        "return_on_capital": 0.25,
        "ebitda_margin": 0.15,
        "market_to_book": 1.5,
    }


@any_form
def test_a_loss_over_negative_capital_is_no_profit(form):
    accounts = pd.DataFrame(
        {
            "ebit": [5, -5, 0, 5, NAN],
            "paid": [0, 0, 0, -1, 0],
            "debt": 1,
            "equity": [4, -6, -1, 0, 1],
        }
    )
    for columns in {"interest_expense": "paid"}, {"paid": "interest_expense"}:
        ratios = credit.financial_ratios(form(accounts), columns)
        assert_array_equal(ratios.T, [[INF, NAN, NAN, NAN, NAN], [1, NAN, NAN, 5, NAN]])


def test_ratios_refuse_unknown_names():
    with pytest.raises(ValueError, match="no ratio"):
        credit.financial_ratios({"AT": [1.0]})
    with pytest.raises(ValueError, match="'asets' is not an item"):
        credit.financial_ratios({"AT": [1.0]}, {"asets": "AT"})


def daily_returns():
    rng, days = np.random.default_rng(0), pd.bdate_range("2019-01-01", "2020-12-31")
    frame = pd.DataFrame({"firm": np.repeat([3, 1, 2], len(days)), "date": np.tile(days, 3)})
    frame["market"] = np.tile(rng.normal(0, 0.01, len(days)), 3)
    frame["stock"] = frame["firm"] / 2 * frame["market"] + rng.normal(0.001, 0.02, len(frame))
    frame[["cap", "total"]] = rng.uniform([1, 100], [2, 200], (len(frame), 2))
    frame.loc[::17, "stock"], frame.loc[::2, "cap"], frame.loc[1, "stock"] = NAN, NAN, 1e9
    return frame.sample(frac=0.9, random_state=0, ignore_index=True)


MARKET = {"firm": "firm", "date": "date", "stock_return": "stock", "market_return": "market"}
MARKET |= {"market_cap": "cap", "market_total": "total"}


@any_form
def test_market_measures_are_a_regression_on_the_past_year(form):
    returns = daily_returns()
    dates = ["2020-12-31", "2019-12-30", "2019-03-01", "2020-07-04", "2020-07-04", "2025-01-01"]
    at = pd.DataFrame({"firm": [3, 1, 1, 2, 9, 2], "date": pd.to_datetime(dates)})
    found = credit.market_measures(form(returns), at=form(at), **MARKET)
    for k, (firm, date) in at.iterrows():
        age = (date - returns["date"]).dt.days
        year = returns[(returns["firm"] == firm) & age.between(0, 365.25)].sort_values("date")
        used, expected = year.dropna(subset="stock"), [NAN] * 3
        if len(used) >= 120:
            line = linregress(used["market"], used["stock"])
            errors = used["stock"] - line.intercept - line.slope * used["market"]
            size = np.log(year["cap"] / year["total"]).dropna().iloc[-1]
            expected = [line.slope, errors.std(ddof=2), size]
        assert_allclose(found[["beta", "sigma", "rsize"]].iloc[k], expected, 1e-10)
    assert found["beta"].notna().sum() == 3


def test_market_measures_refuse_prices_and_repeated_days():
    returns = daily_returns()
    at = returns[["firm", "date"]].head()
    with pytest.raises(ValueError, match="'stock' looks like prices"):
        credit.market_measures(returns.assign(stock=returns["total"]), at=at, **MARKET)
    with pytest.raises(ValueError, match="'date' repeats for the same 'firm' in 2 rows"):
        credit.market_measures(pd.concat([returns, returns.head(2)]), at=at, **MARKET)


JOIN = {"firm": "firm", "date": "date", "period_end": "end"}


@any_form
def test_statements_are_those_known_at_the_time(form):
    rng, ends = np.random.default_rng(1), pd.date_range("2015-01-31", periods=60, freq="ME")
    statements = pd.DataFrame(
        {"firm": rng.choice([*"abcd"], 20), "end": rng.choice(ends, 20, False)}
    )
    statements["sales"] = np.arange(20)
    dates = rng.choice(ends, 150) + rng.integers(-2, 2, 150).astype("timedelta64[D]")
    rows = pd.DataFrame({"firm": rng.choice([*"abcde"], 150), "date": dates})
    known = [(*row, row[1] + pd.DateOffset(months=3)) for row in statements.to_numpy()]
    expected = []
    for firm, date in rows.to_numpy():
        oldest = date - pd.DateOffset(months=18)
        usable = [
            (end, x) for f, end, x, out in known if f == firm and oldest <= end and out <= date
        ]
        expected.append(max(usable)[1] if usable else NAN)
    joined = credit.join_statements(form(rows), form(statements), **JOIN)
    assert [*joined.columns] == ["firm", "date", "end", "sales"]
    assert_array_equal(joined["sales"].astype("Float64").to_numpy(float, na_value=NAN), expected)


def test_lags_are_calendar_months():
    statements = pd.DataFrame({"firm": [1.0], "end": ["2022-11-30"], "sales": [5]})
    dates = ["2023-02-27", "2023-02-28", "2024-05-30", "2024-06-01"]
    rows = pd.DataFrame({"firm": 1, "date": dates}, index=[4, 4, 2, 9])
    joined = credit.join_statements(rows, statements, **JOIN)
    assert_array_equal(joined["sales"], [NAN, 5, 5, NAN])
    assert joined.index.equals(rows.index)
    assert credit.join_statements(rows, statements[:0], **JOIN)["sales"].isna().all()
    assert credit.join_statements(rows[:0], statements, **JOIN).empty
    for changed, message in [
        (rows.assign(firm="1"), "numbers in one frame and text in the other"),
        (rows.assign(sales=1), "two columns named 'sales'"),
        (rows.assign(date="01/02/2023"), "'01/02/2023'"),
        (rows.assign(date="2023111"), "'2023111'"),
        (rows.assign(date="2023-02-30"), "'date' holds an impossible date"),
        (rows.assign(date=20230228), "'date' holds numbers"),
        (rows.assign(date=pd.Period("2023-02")), "'date' holds periods"),
        (rows.assign(date=pd.NaT), "'date' is missing in 4 rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            credit.join_statements(changed, statements, **JOIN)


@any_form
def test_screen_counts_each_row_once(form):
    firms = pd.DataFrame({"gics": [40.0, 55, 20, 20, 20, 10], "years_listed": [NAN, 1, 1, 2, 3, 9]})
    firms = firms.assign(debt=[1, 9, 1, 5, 2, 7], assets=10)
    rules = {"sector": "gics", "exclude": [40, "55"], "min_debt_to_assets": 0.2}
    kept, removed = credit.screen(form(firms), min_years_listed=3, **rules)
    assert [*kept["debt"]] == [2, 7]
    assert removed.to_dict() == {"sector": 2, "debt_to_assets": 1, "years_listed": 1}


def test_screen_matches_spellings_and_refuses_gaps():
    firms = pd.DataFrame({"sector": ["Real Estate", "real estate ", "Energy", None]})
    with pytest.raises(ValueError, match="'sector' is missing in 1 row"):
        credit.screen(firms, sector="sector", exclude="Real estate")
    screened = credit.screen(firms, sector="sector", exclude="Real estate", missing="drop")
    assert [*screened.kept.index] == [2]


@any_form
def test_preparation_agrees_with_pandas(form):
    rng = np.random.default_rng(2)
    frame = pd.DataFrame({"sector": rng.choice([*"abc"], 300), "year": rng.integers(3, size=300)})
    frame["cover"], frame["roa"] = rng.lognormal(size=300), rng.standard_t(2, 300)
    frame.loc[::7, "cover"], frame.loc[::11, "cover"], frame.loc[::5, "roa"] = NAN, INF, NAN
    frame.loc[(frame["sector"] == "a") & (frame["year"] == 0), "roa"] = NAN
    train, new = frame[:200], frame[200:].replace({"year": {2: 3}}).reset_index(drop=True)
    new.loc[:9, "sector"], new.loc[1, "cover"] = None, -4
    if form in (FORMS["nullable"], FORMS["arrow dtypes"]):  # convert_dtypes warns of infinity
        train, new = train.replace(INF, 1e6), new.replace(INF, 1e6)
    learnt = pickle.loads(
        pickle.dumps(credit.prepare(form(train), ["cover", "roa"], ["sector", "year"]))
    )
    found = learnt.transform(form(new))
    for name in found:
        low, high = train[name][np.isfinite(train[name])].quantile([0.01, 0.99])
        limits = low if name == "roa" else None, high
        capped = train[name].clip(*limits)
        medians = capped.groupby([train["sector"], train["year"]]).median().dropna().to_dict()
        filled = []
        for rows in train, new:
            keys = zip(rows["sector"], rows["year"], strict=True)
            fills = pd.Series([medians.get(key, capped.median()) for key in keys])
            filled.append(rows[name].clip(*limits).fillna(fills))
        assert_allclose(found[name], (filled[1] - filled[0].mean()) / filled[0].std(), 1e-12)
    assert_array_equal(learnt.transform(new[:1]), found[:1])


def test_preparation_refuses_what_it_cannot_scale():
    for values, message in ([1, 1, NAN], "constant"), ([INF, NAN], "no finite"), (["1"], "numbers"):
        with pytest.raises(ValueError, match=f"'x' .*{message}"):
            credit.prepare({"x": values}, ["x"])
    learnt = credit.prepare({"x": [1, 2, 4]}, ["x"])
    assert "deviation" in repr(learnt)
    assert np.isfinite(learnt.transform({"x": [None, None]})).all(axis=None)
    with pytest.raises(ValueError, match="'x' is minus infinity"):
        learnt.transform({"x": [-INF]})


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_preparation_does_not_depend_on_the_unit(unit):
    plain, scaled = ({"a": np.arange(9.0) * factor} for factor in (1, unit))
    assert_allclose(*(credit.prepare(x, "a").transform(x) for x in (scaled, plain)))


@pytest.mark.parametrize("store", [np.float32, lambda xs: [Decimal(f"{x:.2f}") for x in xs]])
def test_codes_and_limits_however_they_are_stored(store):
    rows = {"sector": [40, 64.1, 20, 20], "debt_to_assets": [1, 1, 0.7, 0.69]}
    rows = pd.DataFrame({name: store(values) for name, values in rows.items()})
    kept = credit.screen(rows, sector="sector", exclude=[40, 64.1], min_debt_to_assets=0.7).kept
    assert kept.index.tolist() == [2]
    folds = [credit.grouped_folds(group=firms) for firms in (store(range(40)), range(40))]
    assert_array_equal(folds[0][0][1], folds[1][0][1])


def test_long_whole_numbers_keep_their_digits_beside_gaps():
    day = pd.Timestamp("2020-06-30")
    filed = pd.DataFrame({"firm": [1], "end": day - pd.Timedelta(days=200), "filing": 10**17 + 1})
    rows = pd.DataFrame({"firm": [1, 2], "date": day})
    joined = credit.join_statements(rows, filed, firm="firm", date="date", period_end="end")
    assert joined["filing"].dropna().tolist() == [10**17 + 1]


@pytest.mark.parametrize(
    ("spoil", "message"), [(lambda r: 100 * r, "percentages"), (lambda r: [-99, *r[1:]], "codes")]
)
def test_returns_in_percent_or_with_codes(spoil, message):
    market = np.random.default_rng(0).normal(0, 0.01, 200)
    days = pd.DataFrame({"firm": 1, "date": pd.date_range("2020", periods=200), "size": 1})
    with pytest.raises(ValueError, match=f"'own' .*{message}"):
        credit.market_measures(
            days.assign(own=spoil(market), market=market), firm="firm", date="date",
            stock_return="own", market_return="market", market_cap="size", market_total="size",
            at=days[-1:],
        )  # fmt: skip


@pytest.mark.parametrize("shares", [(0.01, 0.99), (0, 1), (0.5, 0.5001)])
@pytest.mark.parametrize("rows", [20_000, 20_001])
def test_preparation_of_long_columns_against_pandas(rows, shares):
    """These are partitioned, not sorted."""
    rng = np.random.default_rng(rows)
    odd = rng.choice([0, NAN, INF, -INF], rows, p=[0.9, 0.06, 0.03, 0.01])
    sector = rng.choice(4, rows, p=[0.6, 0.3, 0.099, 0.001])
    frame = pd.DataFrame({"a": rng.normal(size=rows) + sector, "sector": sector})
    frame["b"] = frame["a"] + odd
    learnt = credit.prepare(frame, ["a", "b"], "sector", lower=shares[0], upper=shares[1])
    for name, values in learnt.cap_and_fill(frame.assign(a=NAN)).items():
        capped = frame[name].clip(*frame[name][np.isfinite(frame[name])].quantile(shares))
        medians = capped.groupby(sector).transform("median")
        assert_allclose(values, medians if name == "a" else capped.fillna(medians), 1e-14)
        assert learnt.table.loc[name, "median"] == pytest.approx(capped.median(), 1e-14)


def test_screening_by_a_flag_and_by_a_duration():
    firms = pd.DataFrame({"bank": [1, 0, 0, 0]})
    firms["years_listed"] = pd.to_timedelta([5000, 1095, 1096, 30], "D")
    kept, removed = credit.screen(firms, sector="bank", exclude=[True], min_years_listed=3)
    assert (kept.index.tolist(), removed.tolist()) == ([2], [1, 0, 2])


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_screen_keeps_a_ratio_that_is_exactly_at_the_minimum(dtype):
    amounts = {"debt": [0.6, 1.2, 1.4, 20.2, 20, 19.999], "assets": [3, 6, 7, 101, 100, 100]}
    firms = pd.DataFrame(amounts, dtype=dtype).assign(sector="energy")
    kept, _ = credit.screen(firms, sector="sector", exclude=[], min_debt_to_assets=0.2)
    assert kept.index.tolist() == [0, 1, 2, 3, 4]


def test_screen_reads_no_amounts_without_a_minimum():
    firms = pd.DataFrame({"sector": "energy", "debt": [1, "n/a"], "assets": 3})
    assert len(credit.screen(firms, sector="sector", exclude=[]).kept) == 2


def test_identifiers_that_lost_their_zeros_are_named():
    filed = {"firm": ["1690", "123456"], "end": ["2020-12-31"] * 2, "sales": [1, 2]}
    roles = {"firm": "firm", "date": "date", "period_end": "end"}
    with pytest.raises(ValueError, match="'001690' in one frame and '1690' in the other"):
        credit.join_statements(
            {"firm": ["001690", "123456"], "date": ["2021-09-01"] * 2}, filed, **roles
        )
    unknown = credit.join_statements({"firm": ["77"], "date": ["2021-09-01"]}, filed, **roles)
    assert unknown["sales"].isna().all()


def test_two_columns_for_one_item_are_refused():
    firms = pd.DataFrame({"short": [1], "long": [2], "assets": [10]})
    with pytest.raises(ValueError, match="2 columns for 'debt'"):
        credit.financial_ratios(firms, columns={"short": "debt", "long": "debt"})


def test_statements_of_no_firm_in_the_data_warn():
    rows = pd.DataFrame({"firm": [*"abc"], "date": pd.Timestamp("2020-12-31")})
    filed = pd.DataFrame({"firm": rows["firm"] + " US Equity", "end": rows["date"], "debt": 1.0})
    with pytest.warns(UserWarning, match="no firm of 'firm' is in both"):
        credit.join_statements(rows, filed, firm="firm", date="date", period_end="end")
