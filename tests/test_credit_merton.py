"""Merton's model against mpmath and simulation."""

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from awkward import FORMS
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import brentq
from scipy.special import ndtr

from ordsurv import ConvergenceWarning, credit


def textbook(assets, s, debt, rate, years, drift):
    """Every attribute by its plain formula, which needs many digits."""
    n, strike, total = mp.ncdf, debt * mp.exp(-rate * years), s * mp.sqrt(years)
    d1 = mp.log(assets / strike) / total + total / 2
    equity, put = assets * n(d1) - strike * n(d1 - total), strike * n(total - d1) - assets * n(-d1)
    cover, growth = mp.log(assets / debt), (drift - s**2 / 2) * years
    recover = mp.exp(-2 * growth * cover / total**2) * n((growth - cover) / total)
    return {
        "equity": equity,
        "equity_volatility": s * assets * n(d1) / equity,
        "assets": assets,
        "asset_volatility": s,
        "put": put,
        "debt_value": assets * n(-d1) + strike * n(d1 - total),
        "spread": -mp.log1p(-put / strike) / years,
        "distance_to_default": (cover + growth) / total,
        "pd": n(-(cover + growth) / total),
        "kmv_distance": (assets * mp.exp(drift * years) - debt) / (assets * total),
        "hedge_ratio": n(-d1) / n(d1),
        "first_passage_pd": n(-(cover + growth) / total) + recover if cover > 0 else 1,
    }


@pytest.mark.parametrize("s", [1e-18, 1e-9, 5e-5, 2e-4, 0.004, 0.05, 0.3, 2, 9])
def test_every_attribute_against_mpmath(s):
    """The firms run from an equity of 1e-35 of the debt to a put of 1e-200."""
    for d2 in -8, -3, -0.7, 0.4, 3, 11.5, 30:
        with mp.workdps(90):
            debt, rate, years, total = mp.mpf(70), mp.mpf(0.03), mp.mpf(2), mp.mpf(s) * mp.sqrt(2)
            assets = debt * mp.exp(total * (d2 + total / 2) - rate * years)
            true = textbook(assets, mp.mpf(s), debt, rate, years, rate)
        true = {name: float(value) for name, value in true.items()}
        results = [credit.merton(70, 0.03, true["equity"], true["equity_volatility"], 2)]
        if s > 1e-5:  # below that, a float cannot tell the assets from the discounted debt
            results.append(
                credit.merton(70, 0.03, horizon=2, assets=true["assets"], asset_volatility=s)
            )
        for result in results:
            for name, value in true.items():
                assert_allclose(getattr(result, name), value, 2e-7, err_msg=f"{name} at {d2}")


@pytest.mark.parametrize("drift", [-0.3, 0.12, 0.9])
def test_a_real_world_drift(drift):
    with mp.workdps(40):
        true = textbook(*map(mp.mpf, (130, 0.25, 100, -0.01, 3, drift)))
    result = credit.merton(100, -0.01, horizon=3, drift=drift, assets=130, asset_volatility=0.25)
    for name, value in true.items():
        assert_allclose(getattr(result, name), float(value), 1e-11, err_msg=name)


def test_a_wild_portfolio_is_solved_in_any_currency_on_any_threads():
    rng = np.random.default_rng(0)
    equity, volatility = 10 ** rng.uniform(-30, 12, 50_001), 10 ** rng.uniform(-6, 1.5, 50_001)
    result = credit.merton(1, 0.02, equity, volatility, threads=1)
    assert_allclose(result.equity, equity, 1e-8)
    assert_allclose(result.equity_volatility, volatility, 1e-8)
    assert_array_equal(credit.merton(1, 0.02, equity, volatility, threads=3).pd, result.pd)
    assert_allclose(
        credit.merton(1e12, 0.02, 1e12 * equity, volatility).pd, result.pd, 1e-6, 1e-250
    )


def test_arguments_broadcast_and_keep_an_index():
    equity, rate = pd.Series([3, 5], ["a", "a"], "Int64"), np.array([0.05, 0.05])
    result = credit.merton(10, rate, equity, 0.8)
    before = result.first_passage_pd
    rate[:] = 1
    assert result.first_passage_pd.equals(before)
    assert result.pd.index.equals(equity.index)
    assert result.pd.iloc[0] == credit.merton(10, 0.05, 3, 0.8).pd
    assert credit.merton(10, 0.05, [3, 5], 0.8, [[1], [2], [3]]).put.shape == (3, 2)
    assert credit.merton([], 0.05, [], 0.8).pd.shape == (0,)
    assert "2 firms" in repr(result)
    assert [*credit.default_point(equity, 4)] == [5, 7]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"equity": [1, 0]}, "'equity' is not positive in 1 row"),
        ({"debt": -1}, "'debt' is not positive"),
        ({"equity_volatility": 0}, "'equity_volatility' is not positive"),
        ({"horizon": 0}, "'horizon' is not positive"),
        ({"rate": [0.1, None]}, "'rate' is missing in 1 row"),
        ({"debt": np.inf}, "'debt' is infinite"),
        ({"debt": "10"}, "'debt' must hold numbers"),
        ({"assets": 12}, "either equity"),
        ({"debt": [1, 2], "equity": [1, 2, 3]}, "shapes do not match"),
        ({"debt": pd.Series([1, 2]), "equity": pd.Series([1, 2], [1, 0])}, "another index"),
    ],
)
def test_bad_arguments(change, message):
    with pytest.raises(ValueError, match=message):
        credit.merton(**{"debt": 10, "rate": 0.05, "equity": 3, "equity_volatility": 0.8} | change)


def test_a_row_that_fails_is_nan_with_a_warning():
    with pytest.warns(ConvergenceWarning, match="in 1 row"):
        result = credit.merton([10, 1e-300], 0.05, [3, 1e300], 0.8)
    for name in "assets", "pd", "put", "spread", "first_passage_pd", "hedge_ratio", "equity":
        assert [*np.isnan(getattr(result, name))] == [False, True]


def test_migration_against_simulation():
    terms = {"debt": 100, "rate": 0.02, "horizon": 2, "drift": 0.07, "asset_volatility": 0.3}
    edges, noise = [0.02, 0.2, 0.4, 0.9], np.random.default_rng(0).normal(size=400_000)
    later = 140 * np.exp((0.07 - 0.045) * 1.5 + 0.3 * 1.5**0.5 * noise)
    band = np.where(later < 100, 5, np.digitize(credit.merton(assets=later, **terms).pd, edges))
    chances = credit.merton(assets=140, **terms).migration(edges, step=1.5)
    assert_allclose(chances, np.bincount(band) / len(band), atol=0.002)
    assert chances[4] == 0
    table = credit.merton(assets=pd.Series([140, 9000], ["a", "b"]), **terms).migration(edges)
    assert_allclose(table.sum(axis=1), 1, 1e-14)
    assert_allclose(table.loc["b", "default"], ndtr(-(np.log(90) + 0.025) / 0.3), 1e-10)
    with pytest.raises(ValueError, match="must rise"):
        credit.merton(assets=140, **terms).migration([0.2, 0.1])


def equity_series(start, days=120):
    assets = start * np.exp(np.random.default_rng(3).normal(0, 0.2 / 252**0.5, days).cumsum())
    frame = pd.DataFrame({"date": pd.bdate_range("2020-01-01", periods=days), "rate": 0.03})
    frame["debt"] = np.where(np.arange(days) < 60, 100, 104)
    truth = credit.merton(frame["debt"], 0.03, assets=assets, asset_volatility=0.2)
    return frame.assign(equity=truth.equity)


SERIES = {"equity": "equity", "debt": "debt", "periods_per_year": 252}


@pytest.mark.parametrize("start", [70, 110, 5000])
def test_series_is_the_fixed_point(start):
    frame = equity_series(start)
    result = credit.merton_series(frame, rate=0.03, **SERIES)
    s = result.asset_volatility

    def miss(assets, equity, strike):
        d1 = np.log(assets / strike) / s + s / 2
        return assets * ndtr(d1) - strike * ndtr(d1 - s) - equity

    rows = zip(frame["equity"], frame["debt"] * np.exp(-0.03), strict=True)
    assets = [brentq(miss, 1, 1e5, row) for row in rows]
    changes = np.diff(np.log(assets))
    assert_allclose(result.assets, assets, 1e-10)
    assert_allclose(s, changes.std(ddof=1) * 252**0.5, 1e-8)
    assert_allclose(result.estimated_drift, 252 * changes.mean() + s**2 / 2, 1e-7)
    assert start < 100 or abs(s - 0.2) < 0.06  # an insolvent firm's equity says little


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_series_in_any_order_and_across_a_merger(form):
    frame = equity_series(130)
    expected = credit.merton_series(frame, rate="rate", **SERIES)
    doubled = frame[59:].assign(equity=2 * frame["equity"], debt=2 * frame["debt"])
    merged = pd.concat([frame[:60], doubled], ignore_index=True)
    merged = merged.assign(
        date=pd.bdate_range("2020-01-01", periods=121), merger=merged.index == 60
    )
    result = credit.merton_series(
        form(merged[::-1]), rate="rate", date="date", merger="merger", **SERIES
    )
    assert_allclose(result.asset_volatility, expected.asset_volatility, 1e-9)
    assert_allclose(result.pd.iloc[0], expected.pd.iloc[-1], 1e-8)


@pytest.mark.parametrize("written", [lambda x: x, lambda x: x.astype(str), lambda x: x.date])
def test_an_index_of_dates_orders_the_series(written):
    frame = equity_series(130).set_index("date")
    expected = credit.merton_series(frame, rate=0.03, **SERIES).pd
    mixed = frame.set_axis(written(frame.index)).sample(frac=1, random_state=0)
    result = credit.merton_series(**mixed, periods_per_year=252)
    assert_allclose(result.pd.sort_index(), expected, 1e-9)


def test_series_needs_returns():
    frame = equity_series(130)
    for rows, message in (frame[:2], "three rows"), (frame[:9].assign(equity=5), "does not move"):
        with pytest.raises(ValueError, match=message):
            credit.merton_series(rows, rate=0.03, **SERIES)


def test_dates_in_the_index_order_the_rows_and_may_not_repeat():
    equity = 50 * np.exp(np.random.default_rng(0).normal(0, 0.02, 80).cumsum())
    rows = pd.DataFrame({"firm": "x", "day": pd.date_range("2020", periods=80), "equity": equity})
    options = {"equity": "equity", "debt": 60, "rate": 0.03, "periods_per_year": 252}
    shuffled = rows.sample(frac=1, random_state=0).set_index(["firm", "day"])
    assert credit.merton_series(shuffled, **options).asset_volatility == pytest.approx(
        credit.merton_series(rows, **options).asset_volatility
    )
    for index in "day", ["firm", "day"]:
        with pytest.raises(ValueError, match="repeats in 80 rows; give one firm's series"):
            credit.merton_series(pd.concat([rows, rows]).set_index(index), **options)


def test_labelled_arguments_must_agree_along_each_axis():
    equity = pd.DataFrame({"x": [3.0, 4], "y": [300, 400]})
    debt = pd.DataFrame({"x": [10.0, 10], "y": [1000, 1000]})
    expected = credit.merton(debt, 0.05, equity, 0.5).pd
    assert_allclose(credit.merton(debt.iloc[0], 0.05, equity, 0.5).pd, expected)
    for other in debt[["y", "x"]], debt.iloc[0][::-1], debt["x"]:
        with pytest.raises(ValueError, match="debt has another index or columns"):
            credit.merton(other, 0.05, equity, 0.5)


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("equity_volatility", {"equity": 3, "equity_volatility": [35, 8, 60]}),
        ("asset_volatility", {"assets": 12, "asset_volatility": 20, "horizon": 0.5}),
        ("drift", {"equity": 3, "equity_volatility": 0.4, "drift": [8, -6, 1]}),
    ],
)
def test_a_volatility_or_drift_in_percent(name, given):
    with pytest.raises(ValueError, match=f"{name}.*not a percentage"):
        credit.merton(10, 0.05, **given)


def test_one_wild_firm_is_no_percentage():
    fit = credit.merton(10, 0.05, 3, [0.4, 12, 0.6], drift=[0.1, -4, 0.1])
    assert_allclose(fit.equity_volatility, [0.4, 12, 0.6])


def test_a_rate_in_percent():
    with pytest.raises(ValueError, match="a rate is a fraction"):
        credit.merton(10, 5, 3, 0.8)


def prices():
    dates = pd.date_range("2020", periods=60, freq="MS")
    return pd.Series(100 * np.exp(np.random.default_rng(0).normal(0, 0.05, 60).cumsum()), dates)


def volatility(data, **options):
    terms = {"equity": "equity", "debt": 100, "rate": 0.03, "periods_per_year": 12}
    return credit.merton_series(data, **terms | options).asset_volatility


@pytest.mark.parametrize("holder", [dict, pd.DataFrame])
@pytest.mark.parametrize("written", [None, "%Y%m%d", "%Y-%m", "%Y-%m-%d"])
def test_any_index_of_dates_orders_the_series(holder, written):
    shuffled = prices().sample(frac=1, random_state=0)
    shuffled.index = shuffled.index.strftime(written) if written else shuffled.index
    expected = volatility({"equity": prices().to_numpy()})
    assert volatility(holder({"equity": shuffled})) == pytest.approx(expected)


def test_a_gap_in_an_index_of_dates_is_refused():
    gapped = prices().set_axis(prices().index.where(np.arange(60) != 40))
    with pytest.raises(ValueError, match=r"the index.*missing"):
        volatility(gapped.to_frame("equity"))


def test_a_horizon_may_be_a_duration():
    days, expected = np.timedelta64(1461, "D"), credit.merton(100, 0.03, 50, 0.3, 4).pd
    for horizon in days, pd.Timedelta(days), pd.Series([days]), [days.item()]:
        assert_allclose(credit.merton(100, 0.03, 50, 0.3, horizon).pd, expected)
    firm = prices().to_frame("equity").assign(left=days)
    for horizon in "left", days, pd.Timedelta(days):
        assert volatility(firm, horizon=horizon) == pytest.approx(volatility(firm, horizon=4))
    with pytest.raises(ValueError, match="step must be a number"):
        credit.merton(100, 0.03, 50, 0.3).migration([0.01], step=days)


def test_a_code_in_the_index_is_not_taken_for_the_date():
    coded = pd.concat({"20030105": prices().sample(frac=1, random_state=0)})
    assert volatility({"equity": coded}) == pytest.approx(volatility({"equity": prices()}))


def test_one_odd_label_does_not_excuse_a_row_s_order():
    shares = [0.1, 0.2, 0.3, 0.3, 0.1]
    for labels in ["A", "B", "CCC/C", "D", "NR"], ["A", "AA", "B", "BB", "Default"]:
        with pytest.raises(ValueError, match="from the best grade to default"):
            credit.asset_thresholds(pd.Series(shares, labels))
    assert len(credit.asset_thresholds(pd.Series(shares, ["AA", "A", "B", "CCC/C", "D"]))) == 4


def test_naming_a_result_s_index_does_not_name_the_caller_s():
    equity = prices()
    credit.merton(100, 0.03, equity, 0.3).pd.index.name = "renamed"
    firm = equity.to_frame("debt").assign(assets=200)
    credit.financial_ratios(firm).index.name = "renamed"
    assert equity.index.name is firm.index.name is None


def test_a_dict_is_no_column():
    with pytest.raises(TypeError, match="equity must be a list or a column, not a dict"):
        credit.merton(100, 0.03, {"a": 50}, 0.3)


def test_a_series_minds_the_spacing_of_its_dates():
    dates = pd.date_range("2020-01-06", periods=120, freq="7D")
    equity = np.exp(np.random.default_rng(0).normal(0.01, 0.02, 120).cumsum())
    weeks = pd.DataFrame({"equity": equity, "jump": np.arange(120) == 80}, dates)
    terms = {"equity": "equity", "debt": 2.0, "rate": 0.03}

    def volatility(rows, periods_per_year=52, **more):
        found = credit.merton_series(rows, periods_per_year=periods_per_year, **terms, **more)
        return found.asset_volatility

    with pytest.raises(ValueError, match="typically 7 days apart"):
        volatility(weeks, 252)
    holed = weeks.drop(dates[40:80])
    assert volatility(holed) == volatility(holed.reset_index(drop=True), merger="jump")
    numbered = weeks.set_axis(dates.strftime("%Y%m%d").astype(int)).sample(frac=1, random_state=0)
    assert volatility(numbered) == pytest.approx(volatility(weeks))
    in_a_column = holed.assign(day=holed.index.strftime("%Y%m%d").astype(int))
    assert volatility(in_a_column, date="day") == volatility(holed)
    months = weeks.set_axis(pd.period_range("2010-01", periods=120, freq="M"))
    spelt = months.set_axis(months.index.strftime("%Y%m").astype(int))[::-1]
    assert volatility(spelt, 12) == pytest.approx(volatility(months, 12))
    quarters = weeks.set_axis(200001 + np.arange(120) // 4 * 100 + np.arange(120) % 4)
    assert volatility(quarters, 4) == volatility(weeks.reset_index(drop=True), 4)


@pytest.mark.parametrize("share", [0.7, 0.85])
def test_days_with_no_trade_do_not_inflate_the_volatility(share):
    rng = np.random.default_rng(0)
    assets = 300 * np.exp(rng.normal(0, 0.2 / 261**0.5, 10_000).cumsum())
    days = pd.DataFrame(
        {"date": pd.bdate_range("1980-01-01", periods=10_000), "debt": assets / 1e3}
    )
    days["equity"] = assets - days["debt"]
    roles = {"equity": "equity", "debt": "debt", "rate": 0, "date": "date", "periods_per_year": 261}
    thin = credit.merton_series(days[rng.random(10_000) < share], **roles)
    assert thin.asset_volatility == pytest.approx(0.2, 0.025)
