import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import COLUMNS, assert_same_fit, make_frame
from numpy.testing import assert_allclose, assert_array_equal

import ordsurv

LINKS = {
    "logit": sm.families.links.Logit,
    "probit": sm.families.links.Probit,
    "cloglog": sm.families.links.CLogLog,
}


@pytest.fixture
def periods():
    frame = ordsurv.split_periods(make_frame(600), time="time", event="event", width=5)
    return frame[frame["period"] <= 6]


def discrete(frame, **options):
    return ordsurv.discrete_hazard(
        frame, **{"period": "period", "event": "event", "covariates": COLUMNS} | options
    )


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("smooth", [False, True])
@pytest.mark.parametrize("cluster", [None, "firm"])
def test_against_statsmodels(periods, link, smooth, cluster):
    baseline = pd.get_dummies(periods["period"], dtype=float)
    if smooth:
        baseline = pd.DataFrame({"one": 1.0, "log": np.log(periods["period"])})
    family = sm.families.Binomial(LINKS[link]())
    model = sm.GLM(
        periods["event"], np.c_[baseline, periods[COLUMNS]], family, offset=periods["known"]
    )
    errors = {
        "cov_type": "cluster",
        "cov_kwds": {"groups": periods["firm"], "use_correction": False},
    }
    peer = model.fit(model.fit().params, method="newton", **errors if cluster else {})
    fit = discrete(
        periods,
        link=link,
        offset="known",
        cluster=cluster,
        baseline="np.log(period)" if smooth else None,
    )
    assert fit.params.index[0] == ("Intercept" if smooth else "period[1]")
    assert_allclose(fit.params, peer.params, 1e-6)
    assert_allclose(fit.bse, peer.bse, 1e-5)
    assert_allclose(fit.loglik, peer.llf, 1e-10)
    assert_allclose(fit.predict_hazard(periods), peer.predict(), 1e-6)


@pytest.mark.parametrize("baseline", [None, "bs(period, df=3)"])
def test_survival_multiplies_the_periods(periods, baseline):
    fit, new = discrete(periods, baseline=baseline), periods[:20:5]
    lasting = np.column_stack([1 - fit.predict_hazard(new.assign(period=k)) for k in range(1, 7)])
    expected = np.c_[np.ones(4), lasting.cumprod(axis=1)[:, [0, 2, 5, 5]]]
    assert_allclose(fit.predict_survival(new, [0, 1, 3.5, 6, 6.5 if baseline else 99]), expected)
    assert_allclose(
        fit.predict_survival(new.assign(age=2), [2, 4], given="age"),
        np.c_[np.ones(4), lasting[:, 2:4].prod(axis=1)],
    )


def test_periods_with_no_event_or_nothing_else(periods):
    periods = periods.assign(
        event=periods["event"].mask(periods["period"] == 2, 0).mask(periods["period"] == 6, 1)
    )
    fit = discrete(periods)
    assert_same_fit(fit, discrete(periods[~periods["period"].isin([2, 6])]))
    assert "period[2]" not in fit.params
    assert_array_equal(fit.predict_hazard(periods[:2].assign(period=[2, 6])), [0, 1])
    with pytest.raises(ValueError, match="'period' holds 7"):
        fit.predict_hazard(periods.assign(period=7))


def test_dated_periods(periods):
    dated = periods.assign(
        period=pd.Timestamp("2020-01-01") + pd.to_timedelta(periods["period"], "D")
    )
    curve = discrete(dated).predict_survival(dated[:3], [pd.Timestamp("2020-01-04")])
    assert_allclose(curve, discrete(periods).predict_survival(periods[:3], [3]))


def test_a_column_that_only_the_period_moves_is_refused(periods):
    with pytest.raises(ValueError, match=r"'c' is constant.*within the periods"):
        discrete(periods.assign(c=periods["period"] ** 2))


def test_periods_may_be_durations():
    frame, options = make_frame(), {"period": "entry", "event": "event", "covariates": COLUMNS}
    spans = frame.assign(entry=pd.to_timedelta(frame["entry"], "D"))
    expected = ordsurv.discrete_hazard(frame, **options).predict_survival(frame, [3, 5])
    for times in [3, 5], pd.to_timedelta([3, 5], "D"):
        survival = ordsurv.discrete_hazard(spans, **options).predict_survival(spans, times)
        assert_allclose(survival, expected)


@pytest.mark.parametrize("unit", [1, 3, 0.1])
def test_a_smooth_baseline_holds_between_and_beyond_the_fitted_periods(periods, unit):
    seen = periods.query("period != 3").assign(period=lambda x: x["period"] * unit)
    fit, new = discrete(seen, baseline="np.log(period)"), periods[:3]
    lasting = [1 - fit.predict_hazard(new.assign(period=k * unit)) for k in range(1, 21)]
    expected = np.cumprod(lasting, axis=0)[[2, 5, 19]].T
    assert_allclose(fit.predict_survival(new, np.array([3, 6, 20]) * unit), expected)
    with pytest.raises(ValueError, match="over 20,000 periods"):
        fit.predict_survival(new, [np.inf])


def test_a_smooth_baseline_says_where_it_cannot_go(periods):
    with pytest.raises(ValueError, match="extrapolation='clip'"):
        discrete(periods, baseline="bs(period, df=3)").predict_survival(periods[:3], [7])
    uneven = discrete(periods.assign(period=np.sqrt(periods["period"])), baseline="period")
    with pytest.raises(ValueError, match="evenly spaced"):
        uneven.predict_survival(periods[:3], [7])


@pytest.mark.parametrize(
    "spline", ["bs(period, df=3, extrapolation='clip')", "cr(period, df=3, constraints='center')"]
)
def test_the_splines_that_the_message_offers_do_go_on(periods, spline):
    curves = discrete(periods, baseline=spline).predict_survival(periods[:3], [6, 7, 8])
    assert (np.diff(curves) < 0).all()


@pytest.mark.parametrize("baseline", [None, "1"])
@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        (lambda k: pd.Categorical(k, [4, 1, 6, 2, 5, 3]), None),
        (lambda k: np.float32(k / 10), lambda k: k / 10),
        (lambda k: k / 12, lambda k: np.float32(k / 12)),
        (lambda k: np.array([0, 31, 59, 90, 120, 151, 181])[k], None),
        (lambda k: [Decimal(x) / 4 for x in k.tolist()], None),
        (lambda k: [datetime.date(2020, x, 1) for x in k.tolist()], None),
        (lambda k: pd.period_range("2020-09", periods=7, freq="M")[k], None),
        (lambda k: pd.date_range("2020-09-01", periods=7, freq="MS", tz="Asia/Tokyo")[k], None),
    ],
)
def test_survival_however_the_periods_are_stored(periods, stored, asked, baseline):
    times, new = np.arange(1, 7), periods[:3]
    expected = discrete(periods, baseline=baseline).predict_survival(new, times)
    fit = discrete(periods.assign(period=stored(periods["period"].to_numpy())), baseline=baseline)
    assert_allclose(fit.predict_survival(new, (asked or stored)(times)), expected, 1e-6)


def test_no_periods_are_invented_between_years(periods):
    months = np.array([0, 202410, 202411, 202412, 202501, 202502, 202503])
    fit, new = discrete(periods.assign(period=months[periods["period"]]), baseline="1"), periods[:3]
    expected = discrete(periods, baseline="1").predict_survival(new, [3])
    assert_allclose(fit.predict_survival(new, [202412]), expected)
    with pytest.raises(ValueError, match="beyond the period 202412"):
        fit.predict_survival(new, [202501])


@pytest.mark.parametrize("baseline", ["log_period", "period + log_period", "period:log_period"])
def test_a_baseline_in_another_column_cannot_be_followed(periods, baseline):
    periods = periods.assign(log_period=np.log(periods["period"]))
    with pytest.raises(ValueError, match="baseline uses 'log_period'"):
        discrete(periods, baseline=baseline).predict_survival(periods[:3], [4])


def test_nor_can_one_in_bands_of_the_period(periods, tmp_path):
    periods = periods.assign(band=np.where(periods["period"] > 3, "late", "early"))
    discrete(periods, baseline="period * band").save(tmp_path / "model.json")
    with pytest.raises(ValueError, match="baseline uses 'band'"):
        ordsurv.load(tmp_path / "model.json").predict_survival(periods[:3], [4])


def test_a_baseline_may_vary_with_a_covariate(periods):
    fit, new = discrete(periods, baseline="period * known"), periods[:3]
    lasting = [1 - fit.predict_hazard(new.assign(period=k)) for k in (1, 2, 3)]
    assert_allclose(fit.predict_survival(new, [3])[3], np.prod(lasting, axis=0))


def test_numbers_are_no_dates(periods):
    dated = periods.assign(period=pd.to_datetime(periods["period"], unit="D"))
    with pytest.raises(ValueError, match="'times' holds numbers, but 'period' held dates"):
        discrete(dated).predict_survival(dated[:3], [3])


@pytest.mark.parametrize("digits", [4, 6])
@pytest.mark.parametrize("baseline", [None, "np.log(year)"])
def test_periods_written_to_a_few_decimals(digits, baseline):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"year": rng.integers(1, 25, 4000) / 12, "event": rng.random(4000) < 0.1})
    exact, rounded = (
        ordsurv.discrete_hazard(data, period="year", event="event", baseline=baseline)
        for data in (rows, rows.round(digits))
    )
    times = np.arange(1, 37) / 12
    expected = exact.predict_survival(rows[:1], times)
    assert_allclose(rounded.predict_survival(rows[:1], times), expected, 1e-3)


@pytest.mark.parametrize(
    "unit", [lambda k: pd.to_timedelta(30 * k, "D"), lambda k: (k / 12).astype("float32")]
)
def test_periods_of_any_type_as_a_factor_in_the_baseline(periods, unit):
    fit = discrete(periods.assign(period=unit(periods["period"])), baseline="C(period)")
    expected = discrete(periods).predict_survival(periods[:3], [2, 5])
    assert_allclose(fit.predict_survival(periods[:3], unit(np.array([2, 5]))), expected, 1e-6)


@pytest.mark.parametrize("stray", [1.3, 3.3, 3.5])
def test_a_stray_period_is_not_counted_as_a_whole_one(stray):
    rows = pd.DataFrame({"age": [stray, *range(1, 13)] * 20, "event": np.arange(260) % 7 == 0})
    fit = ordsurv.discrete_hazard(rows, period="age", event="event", baseline="np.log(age)")
    with pytest.raises(ValueError, match=f"'age' held {stray} among"):
        fit.predict_survival(rows[:1], [12])


@pytest.mark.parametrize("stray", [1.3, 5.04])
def test_a_stray_among_rounded_twelfths_spoils_only_the_ages_after_it(stray):
    ages = np.append((np.arange(1, 61) / 12).round(4).repeat(50), stray)
    rows = pd.DataFrame({"age": ages, "event": np.arange(len(ages)) % 50 == 7})
    fit = ordsurv.discrete_hazard(rows, period="age", event="event", baseline="age")
    assert fit.predict_survival(rows[:1], [1]).iloc[0, 0] == pytest.approx(0.98**12, abs=1e-3)
    with pytest.raises(ValueError, match=f"'age' held {stray} among"):
        fit.predict_survival(rows[:1], [6])
