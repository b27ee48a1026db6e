"""The transformers, against hand sums, `credit.prepare` and SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ordsurv import credit
from ordsurv.sklearn import RatingFeatures, RatioScaler, SectorRelative


def test_features_by_hand():
    X = pd.DataFrame({"ebitda": [50, 20, 0, -10], "code": [10, 10, 15, 15], "firm": [*"abcd"]})
    X = X.assign(debt=100, revenue=200, cash=20, market_cap=320, equity_volatility=0.25)
    X = X.assign(sales_3=160, ebitda_3=-30, interest_expense=[5, 0, 0, 0])
    made = RatingFeatures("code", columns={"sales": "revenue"}).fit_transform(X)
    expected = {
        "ebitda_to_debt": [0.5, 0.2, 0, -0.1],
        "ebitda_to_debt_over_volatility": [2, 0.8, 0, -0.4],
        "ebitda_to_enterprise_value": [0.125, 0.05, 0, -0.025],
        "ebitda_to_interest": [10, np.inf, np.nan, -np.inf],
        "ebitda_margin": [0.25, 0.1, 0, -0.05],
        "ebitda_growth_3": [0.5, 0.3125, 0.1875, 0.125],
        "sales_growth_3": 0.25,
        "cash_to_debt": 0.2,
        "equity_volatility": 0.25,
        "log_sales": np.log(200),
        "log_market_cap": np.log(320),
    }
    assert {*made} == {"code", "firm", *expected}
    assert made["code"].dtype == "category"
    for name, values in expected.items():
        np.testing.assert_allclose(made[name], values, err_msg=name)
    with pytest.raises(ValueError, match="items of no feature"):
        RatingFeatures().fit(X[["firm", "revenue"]])


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ("ratio", [0.75, 2, 1.5, np.nan]),
        ("difference", [-1, 2, 0.5, np.nan]),
        ("rank", [0.25, 1, 0.5, np.nan]),
    ],
)
def test_sector_relative_by_hand(how, expected):
    """The means are 4, -2 and, over all the rows, 1."""
    train = pd.DataFrame({"sector": [*"aabbb"], "x": [3, 5, -1, -3, np.nan]})
    new = pd.DataFrame({"sector": ["A ", "b", "new", "a"], "x": [3, 0, 1.5, np.nan]})
    made = SectorRelative("sector", how).fit(train).transform(new)
    np.testing.assert_allclose(made["x"], expected)
    assert made["sector"].equals(new["sector"])


def ratios():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"even": rng.normal(size=400), "size": 1e9 * rng.lognormal(size=400)})
    X["cover"] = rng.exponential(3, 400) - 1
    return X.mask(rng.random(X.shape) < 0.05).assign(sector=rng.choice([*"ab"], 400))


def test_the_scaler_is_prepare_with_powers_and_indicators():
    X, numbers = ratios(), ["even", "size", "cover"]
    scaler = RatioScaler("sector").set_output(transform="pandas")
    made, preparation = scaler.fit_transform(X), credit.prepare(X, numbers, "sector")
    assert [*made] == [*numbers, "sector_a", "sector_b"]
    np.testing.assert_allclose(made["even"], preparation.transform(X)["even"])
    np.testing.assert_array_equal(made["sector_b"], X["sector"] == "b")
    for name, power in ("size", stats.boxcox), ("cover", stats.yeojohnson):
        expected = stats.zscore(power(preparation.cap_and_fill(X)[name].to_numpy())[0], ddof=1)
        np.testing.assert_allclose(made[name], expected, atol=1e-4)


def test_the_scaler_stays_finite_and_in_order():
    scaler = RatioScaler("sector").fit(ratios().assign(flat=1, empty=np.nan))
    wild = [-np.inf, -1e300, -1, 0, 1e9, 1e300, np.inf]
    made = scaler.transform(dict.fromkeys(scaler.feature_names_in_, wild))
    assert np.isfinite(made).all()
    assert (np.diff(made, axis=0) >= 0).all()


def test_the_caps_do_not_erase_a_rare_flag():
    assert RatioScaler().fit_transform({"flag": np.arange(500) == 0}).argmin() == 1


@pytest.mark.parametrize("unit", [1, 1e9])
def test_large_negative_amounts_keep_their_order(unit):
    X = -unit * (1 + np.random.default_rng(1).pareto(5, (1000, 1)))
    made = RatioScaler(lower=0, upper=1).fit_transform(X)[:, 0]
    np.testing.assert_array_equal(stats.rankdata(made), stats.rankdata(X))
    np.testing.assert_allclose([made.mean(), made.std(ddof=1)], [0, 1], atol=1e-12)
    if unit == 1:
        expected = stats.yeojohnson(X[:, 0], RatioScaler(lower=0, upper=1).fit(X).powers_["x0"])
        np.testing.assert_allclose(made, stats.zscore(expected, ddof=1), atol=1e-9)


@pytest.mark.parametrize(("learnt", "new"), [(bool, int), (int, bool), (bool, float)])
def test_a_flag_names_the_same_groups_as_ones_and_zeros(learnt, new):
    X = pd.DataFrame({"listed": [1, 1, 0, 0], "size": [1.0, 3, 10, 20]})
    relative = SectorRelative("listed", "difference").fit(X.astype({"listed": learnt}))
    assert relative.transform(X.astype({"listed": new}))["size"].tolist() == [-1, 1, -5, 5]


def test_no_finite_loss_scores_below_an_infinite_one():
    scaler = RatioScaler().fit(pd.DataFrame({"cover": np.linspace(1, 9, 100)}))
    scores = scaler.transform(pd.DataFrame({"cover": [-np.inf, -5, 0, 0.5, 1]}))[:, 0]
    assert np.sign(np.diff(scores)).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("dtype", [bool, int, float, "Int8"])
def test_a_flag_of_any_type_is_not_set_against_its_sector(dtype):
    rows = pd.DataFrame({"sector": [*"aabb"], "flag": [0, 1, 1, 1]}).astype({"flag": dtype})
    assert [*SectorRelative("sector").fit_transform(rows)["flag"]] == [0, 1, 1, 1]


def test_an_amount_that_is_zero_in_all_training_rows_is_still_ranked():
    train = pd.DataFrame({"sector": [*"aabb"], "fines": 0.0})
    found = SectorRelative("sector", "rank").fit(train).transform(train.assign(fines=5e6))
    assert found["fines"].tolist() == [1.0] * 4
