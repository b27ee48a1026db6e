import numpy as np
import pandas as pd
import pytest
from helpers import COLUMNS, assert_same_fit, make_frame
from numpy.testing import assert_allclose
from statsmodels.duration.survfunc import CumIncidenceRight

import ordsurv

TIMES = [3, 10, 25.5, 40]


def fine_gray(frame, **options):
    return ordsurv.fine_gray(
        frame, **{"time": "month", "cause": "cause", "of": 1, "covariates": COLUMNS} | options
    )


def expand(frame):
    """Rows for Cox's model: a competing end lingers with weights from the product-limit curves of
    censoring and of entry, in which events come just before censoring."""
    time, entry, cause = (frame[name].to_numpy() for name in ("month", "entry", "cause"))

    def at_risk(t):
        return (entry < t) & (time >= t)

    def observed(t):
        stay = [
            1
            - ((time == s) & (cause == 0)).sum() / (at_risk(s) & ~((time == s) & (cause > 0))).sum()
            for s in set(time[(cause == 0) & (time < t)])
        ]
        arrive = [1 - (entry == s).sum() / at_risk(s + 0.5).sum() for s in set(entry[entry >= t])]
        return np.prod(stay) * np.prod(arrive)

    chance, pieces = (
        {t: observed(t) for t in set(time[cause > 0])},
        [frame.assign(w=1.0, event=cause == 1)],
    )
    for t in set(time[cause == 1]):
        rows = frame[(cause == 2) & (time < t)]
        pieces.append(
            rows.assign(
                w=chance[t] / rows["month"].map(chance), entry=t - 0.5, month=t, event=False
            )
        )
    return pd.concat(pieces)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize("shift", [0, 400], ids=["plain", "overflow"])
def test_fine_gray_is_cox_on_the_expanded_rows(ties, shift):
    frame = make_frame().assign(loan=range(300))
    frame.loc[0, ["known", "entry", "month", "cause"]] = shift, 10, 11, 1
    options = {"entry": "entry", "ties": ties, "offset": "known"}
    fit = fine_gray(frame, **options)
    cox = ordsurv.cox(
        expand(frame),
        time="month",
        event="event",
        covariates=COLUMNS,
        weights="w",
        cluster="loan",
        **options,
    )
    assert_same_fit(fit, cox)
    assert_allclose(
        fit.predict_incidence(frame[1:], TIMES), 1 - cox.predict_survival(frame[1:], TIMES), 1e-6
    )


def test_fine_gray_on_split_rows():
    frame = make_frame().assign(loan=range(300)).drop(columns="event")
    pieces = ordsurv.split_periods(frame, time="month", event="cause", entry="entry", width=3)
    assert_same_fit(
        fine_gray(pieces, entry="entry", cluster="loan"), fine_gray(frame, entry="entry")
    )


def test_fine_gray_recovers_its_own_model_and_covers():
    rng, z = np.random.default_rng(0), []
    for _ in range(200):
        x, u = rng.normal(size=500), rng.random(500)
        is_first = u < 1 - 0.6 ** np.exp(0.5 * x)
        first = -np.log1p(-((1 - (1 - u) ** np.exp(-0.5 * x)) / 0.4).clip(max=1 - 1e-9))
        life, watch = np.where(is_first, first, rng.exponential(size=500)), rng.uniform(0, 4, 500)
        fit = ordsurv.fine_gray(
            time=np.minimum(life, watch), cause=(life < watch) * (2 - is_first), of=1, covariates=x
        )
        z.append((fit.params["x0"] - 0.5) / fit.bse["x0"])
    assert abs(np.mean(z)) < 0.2
    assert 0.88 < np.std(z) < 1.12


def test_with_no_competitor_fine_gray_is_cox():
    frame = make_frame().assign(loan=range(300))
    cox = ordsurv.cox(frame, time="month", event="event", covariates=COLUMNS, cluster="loan")
    assert_same_fit(fine_gray(frame, cause="event"), cox)


def test_incidence_against_statsmodels():
    frame = make_frame()
    peer = CumIncidenceRight(frame["month"], frame["cause"])
    curves = ordsurv.cumulative_incidence(frame, time="month", cause="cause").incidence(peer.times)
    assert_allclose(curves.T, peer.cinc, 1e-12)


@pytest.mark.parametrize("by", [None, "group"])
def test_incidence_errors_are_those_of_the_influences(by):
    rng = np.random.default_rng(0)
    rows = {name: rng.integers(k, size=60) for name, k in [("cause", 3), ("group", 2), ("time", 8)]}
    roles, times = {"time": "time", "cause": "cause", "by": by}, np.arange(-1, 9)

    def shares(weights):
        curves = ordsurv.cumulative_incidence(rows | {"w": weights}, weights="w", **roles)
        return curves.incidence(times).to_numpy()

    influences = [(shares(1 + h) - shares(1 - h)) / 2e-5 for h in 1e-5 * np.eye(60)]
    errors = ordsurv.cumulative_incidence(rows, **roles).standard_error(times)
    assert_allclose(errors**2, np.square(influences).sum(axis=0), 1e-6, 1e-15)


def test_incidence_errors_against_statsmodels_and_repeated_rows():
    frame, roles = make_frame(), {"time": "month", "cause": "cause"}
    repeated = frame.loc[frame.index.repeat(frame["count"])]
    peer = CumIncidenceRight(repeated["month"], repeated["cause"])
    errors = ordsurv.cumulative_incidence(frame, counts="count", **roles).standard_error(peer.times)
    assert_allclose(errors.T.iloc[:, :-1], np.array(peer.cinc_se)[:, :-1], 1e-9, 1e-12)
    with pytest.raises(ValueError, match="fitted with weights="):
        ordsurv.cumulative_incidence(frame, weights="weight", **roles).table()


def test_the_table_of_one_cause_is_that_of_kaplan_meier():
    frame, roles = make_frame(), {"time": "time", "entry": "entry", "by": "region"}
    table = ordsurv.cumulative_incidence(frame, cause="event", **roles).table(TIMES, 0.9)
    curves = ordsurv.kaplan_meier(frame, event="event", **roles).table(TIMES, 0.9)
    assert table.index.names == ["region", "cause", "time"]
    assert table.index.droplevel("cause").equals(curves.index)
    assert_allclose(table["std_error"], curves["std_error"], 1e-9, 1e-8)
    expected = 1 - curves[["survival", "upper", "lower"]]
    assert_allclose(table[["incidence", "lower", "upper"]], expected, 1e-9)


def test_incidence_against_lifelines_with_late_entry():
    frame = make_frame()
    peer = pytest.importorskip("lifelines").AalenJohansenFitter(calculate_variance=False)
    peer.fit(frame["time"], frame["cause"], 2, entry=frame["entry"])
    curves = ordsurv.cumulative_incidence(frame, time="time", cause="cause", entry="entry")
    assert_allclose(
        curves.incidence(TIMES)[2], peer.cumulative_density_.asof(TIMES).iloc[:, 0], 1e-12
    )


def test_incidence_by_group_adds_up_with_survival():
    frame = make_frame().assign(
        cause=lambda f: f["cause"].map({0: "open", 1: "prepaid", 2: "default"})
    )
    frame.loc[frame["region"] == "north", ["cause", "event"]] = "open", 0
    roles = {
        "time": "month",
        "entry": "entry",
        "by": "region",
        "counts": "count",
        "weights": "weight",
    }
    curves = ordsurv.cumulative_incidence(frame, cause="cause", censored="open", **roles)
    survival = ordsurv.kaplan_meier(frame, event="event", **roles).survival(TIMES)
    assert curves.causes == ("default", "prepaid")
    assert "north" in str(curves)
    for region in survival:
        assert_allclose(curves.incidence(TIMES)[region].sum(axis=1) + survival[region], 1)
    with pytest.raises(ValueError, match="'cause' has no value 0; pass censored="):
        ordsurv.cumulative_incidence(frame, cause="cause", **roles)


def test_bad_causes_and_an_emptied_risk_set():
    with pytest.raises(ValueError, match="'cause' has no events of cause 3"):
        fine_gray(make_frame(), of=3)
    with pytest.raises(ValueError, match="every row at risk ends at time 1,"):
        ordsurv.fine_gray(time=[1, 5, 6], entry=[0, 2, 2], cause=[2, 1, 0], of=1)


@pytest.mark.parametrize("entry", [None, "entry"])
def test_fine_gray_in_blocks_and_a_few_columns_at_a_time(entry):
    frame = make_frame(15_000).assign(cause=lambda f: f["event"] * (1 + (f["firm"] % 5 == 0)))
    options = {"time": "time", "cause": "cause", "of": 1, "covariates": COLUMNS, "entry": entry}
    whole = ordsurv.fine_gray(frame.assign(n=5), counts="n", **options)
    assert_same_fit(ordsurv.fine_gray(pd.concat([frame] * 5), **options), whole)
    fit = ordsurv.fine_gray(pd.concat([frame] * 3), cluster="firm", ties="breslow", **options)
    single = ordsurv.fine_gray(frame, cluster="firm", ties="breslow", **options)
    assert_allclose(fit.cov, single.cov, 1e-7)


@pytest.mark.parametrize("censored", [0, None, np.nan])
def test_live_loans_with_no_cause_are_not_dropped(frame, censored):
    frame = frame.assign(cause=frame["cause"].where(frame["cause"] > 0))
    options = {"time": "time", "cause": "cause", "censored": censored, "missing": "drop"}
    with pytest.raises(ValueError, match="'cause' has no censored row, and is missing in"):
        ordsurv.cumulative_incidence(frame, **options)
    with pytest.raises(ValueError, match="'cause' has no censored row"):
        ordsurv.fine_gray(frame, of=1, covariates=COLUMNS, **options)
