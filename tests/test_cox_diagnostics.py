import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import statsmodels.api as sm
from helpers import COLUMNS, central_differences, make_frame
from numpy.testing import assert_allclose

import ordsurv
from ordsurv._survival.influence import Influence
from ordsurv._survival.steps import range_totals

KINDS = ["martingale", "deviance", "score", "schoenfeld", "dfbeta"]


def cox(frame, **options):
    return ordsurv.cox(
        frame, **{"time": "month", "event": "event", "covariates": COLUMNS} | options
    )


@pytest.mark.parametrize("kind", ["martingale", "deviance", "schoenfeld"])
def test_residuals_against_lifelines(kind):
    frame = make_frame()[[*COLUMNS, "time", "event"]]
    peer = (
        pytest.importorskip("lifelines")
        .CoxPHFitter()
        .fit(frame, "time", "event", fit_options={"r_precision": 1e-15, "precision": 1e-12})
    )
    expected = peer.compute_residuals(frame, kind).sort_index()
    assert_allclose(
        cox(frame, time="time").residuals(kind), expected.get(kind, expected), 1e-5, 1e-7
    )


def test_schoenfeld_residuals_against_statsmodels():
    frame = make_frame()
    peer = sm.PHReg(frame["month"], frame[COLUMNS], frame["event"], ties="breslow").fit()
    assert_allclose(
        cox(frame, ties="breslow").residuals("schoenfeld"),
        peer.schoenfeld_residuals[frame["event"] == 1],
        1e-6,
    )


@pytest.mark.parametrize("huge", [0, 900], ids=["plain", "overflow"])
def test_counts_are_repeated_rows(huge):
    frame = make_frame().assign(plain=lambda f: f["known"])
    frame["known"] += huge * (frame["region"] == "east")
    options = {"entry": "entry", "strata": "region", "weights": "weight"}
    counted = cox(frame, counts="count", offset="known", **options)
    repeated = cox(frame.loc[frame.index.repeat(frame["count"])], offset="plain", **options)
    for kind in KINDS:
        pd.testing.assert_frame_equal(
            pd.DataFrame(counted.residuals(kind)),
            pd.DataFrame(repeated.residuals(kind).groupby(level=0).first()),
        )
    for transform in ("km", "rank"):
        assert_allclose(
            counted.test_proportional_hazards(transform),
            repeated.test_proportional_hazards(transform),
            1e-5,
        )
    assert_allclose(
        *(fit.predict_survival_interval(frame, [9, 30]) for fit in (counted, repeated)), 1e-6
    )


def test_dfbeta_is_the_derivative_of_the_estimate_in_a_rows_weight():
    """lifelines' score residuals are not, and differ from R's, so it is no peer here."""
    frame, options = make_frame(40), {"entry": "entry", "weights": "weight", "ties": "breslow"}

    def estimate(move):
        return cox(frame.assign(weight=frame["weight"] * (1 + move)), **options).params.to_numpy()

    expected = central_differences(estimate, np.zeros(len(frame)))
    assert_allclose(cox(frame, **options).residuals("dfbeta"), expected, 1e-5, 1e-7)


def test_dfbeta_makes_the_sandwich():
    frame = make_frame()
    fit = cox(frame, entry="entry", weights="weight", cluster="firm")
    by_firm = fit.residuals("dfbeta").groupby(frame["firm"]).sum()
    assert_allclose(by_firm.T @ by_firm, fit.cov, 1e-6)


@pytest.mark.parametrize(("transform", "g"), [("identity", np.asarray), ("log", np.log)])
def test_the_test_is_the_score_test_of_an_added_interaction(transform, g):
    frame, options = make_frame(), {"entry": "entry", "strata": "region"}
    fit = cox(frame, **options)
    pieces = ordsurv.split_periods(frame, time="month", event="event", entry="entry")
    x = np.c_[pieces[COLUMNS], pieces["b"] * g(pieces["month"])]

    def loglik(beta):
        return cox(pieces.assign(eta=x @ beta), covariates=None, offset="eta", **options).loglik

    point = np.r_[fit.params, 0]
    score = central_differences(loglik, point, 1e-4)
    hessian = central_differences(lambda b: central_differences(loglik, b, 1e-4), point, 1e-4)
    assert fit.test_proportional_hazards(transform).loc["b", "statistic"] == pytest.approx(
        -score @ np.linalg.solve(hessian, score), 1e-3
    )


def test_a_formula_term_with_several_columns_is_tested_as_one():
    table = cox(make_frame(), covariates="bs(a, df=4) + b * region").test_proportional_hazards()
    assert table["df"].to_dict() == {
        "bs(a, df=4)": 4,
        "b": 1,
        "region": 2,
        "b:region": 2,
        "global": 9,
    }


def test_intervals_against_r():
    """survfit(coxph(Surv(time, event) ~ x), x = 1, conf.type = "log-log") in R survival 3.5-3."""
    frame = {
        "month": [1, 2, 2, 2, 3, 4, 4, 5],
        "event": [1, 1, 1, 0, 1, 1, 1, 0],
        "x": [2, 0, 1, 3, 1, 0, 2, 0],
    }
    band = cox(frame, covariates=["x"]).predict_survival_interval({"x": [1]}, [0, 2, 4])
    assert_allclose(
        band.to_numpy().reshape(3, 3),
        [
            [1, 0.653807392, 0.209776216],
            [1, 0.259453826, 0.019802309],
            [1, 0.874728503, 0.536938977],
        ],
        1e-6,
    )


def test_intervals_cover_the_true_curve():
    covered = []
    for seed in range(300):
        fit, new = (
            cox(make_frame(250, seed), time="time", entry="entry"),
            {"a": [1], "b": [0], "c": [0], "age": [8]},
        )
        band = fit.predict_survival_interval(new, [20], given="age").iloc[0]
        covered.append(band["lower"].item() < np.exp(-12 / 20 * np.exp(0.6)) < band["upper"].item())
    assert 0.92 < np.mean(covered) < 0.98


def test_a_pickled_fit_asks_for_its_rows():
    frame = make_frame()
    fit = cox(frame)
    stored = pickle.loads(pickle.dumps(fit))
    with pytest.raises(ValueError, match="pass the same frame as data="):
        stored.residuals()
    assert_allclose(
        stored.residuals("score", data=frame[::-1])[::-1], fit.residuals("score"), 1e-9, 1e-12
    )
    with pytest.raises(ValueError, match="not the rows"):
        stored.test_proportional_hazards(data=frame[1:])


def test_rows_changed_since_the_fit_are_noticed():
    columns = {name: values.to_numpy().copy() for name, values in make_frame().items()}
    fit = cox(columns)
    columns["a"][3] += 1
    with pytest.raises(ValueError, match="changed since"):
        fit.residuals()


def test_intervals_from_rows_whose_strata_come_in_another_order():
    frame, times = make_frame(), [9, 30]
    ordered = frame.astype({"region": pd.CategoricalDtype(["west", "east", "north"])})
    fit = cox(ordered, strata="region")
    assert_allclose(
        fit.predict_survival_interval(frame, times, data=frame),
        cox(frame, strata="region").predict_survival_interval(frame, times),
        1e-6,
    )


@pytest.mark.parametrize(
    "change",
    [
        {"a": lambda f: f["a"] - 3},
        {"known": lambda f: f["known"] + 1},
        {"month": lambda f: f["month"] * 30},
        {"region": lambda f: f["region"].replace({"east": "west", "west": "east"})},
        {"region": lambda f: f["region"].replace({"east": "south"})},
    ],
)
def test_intervals_notice_a_change_that_the_likelihood_does_not(change):
    fit = cox(frame := make_frame(), strata="region", offset="known")
    with pytest.raises(ValueError, match="not the rows"):
        fit.predict_survival_interval(frame, [9, 30], data=frame.assign(**change))


@pytest.mark.parametrize("trend", [0.1, 0.2, 0.3, -0.3])
def test_a_covariate_that_trends_with_age_changes_no_month(trend):
    """The baseline takes up the trend, so that some months' jumps are lost beside the others'."""
    rng, roles = np.random.default_rng(0), {"entry": "age", "covariates": "x"}
    age, x = rng.integers(0, 120, 3000), rng.normal(size=3000)
    flat = pd.DataFrame({"age": age, "month": age + 1, "x": x})
    flat["event"] = rng.random(3000) < 0.1 * np.exp(x)
    sloped = flat.assign(x=x + trend * age)
    fit, expected = cox(sloped, **roles), cox(flat, **roles)
    assert_allclose(fit.residuals(), expected.residuals(), atol=1e-6)
    for month in 5, 60, 110:
        new, plain = (rows[age == month] for rows in (sloped, flat))
        chance = expected.predict_survival_interval(plain, [month + 1], given="age")
        assert_allclose(fit.predict_survival_interval(new, [month + 1], given="age"), chance, 1e-5)
        terms = ordsurv.credit.lifetime_pd(new[:1], fit, entry="age", time="month")
        assert_allclose(terms["survival"], chance.iloc[0, 0], 1e-5)


def test_totals_of_ranges_against_plain_sums():
    values = np.random.default_rng(0).random((37, 2))
    begin, end = np.triu_indices(38)
    expected = [values[a:b].sum(axis=0) for a, b in zip(begin, end, strict=True)]
    assert_allclose(range_totals(np.add, values, begin, end, 0), expected)


def test_float32_ages_meet_the_float64_times_that_round_to_them():
    frame = make_frame(2000).assign(month=lambda f: f["month"] / 12)
    fit, curve = cox(frame), ordsurv.kaplan_meier(frame, time="month", event="event")
    ages = np.arange(1, 25) / 12
    scenario = frame[:24].assign(start=ages - 1 / 12, stop=ages)

    def answers(kind, ends):
        times, rows = ages.astype(kind), scenario.astype(dict.fromkeys(ends, kind))
        yield fit.predict_survival_interval(rows, times, given="start")
        yield fit.baseline_cumulative_hazard([*times])
        yield curve.table(times)
        yield curve.survival(tuple(times))
        yield ordsurv.time_dependent_auc(frame, time="month", event="event", risk="a", times=times)
        yield ordsurv.credit.lifetime_pd(rows, fit, entry="start", time="stop")

    for ends in ["start", "stop"], ["start"], ["stop"]:
        for narrow, wide in zip(answers(np.float32, ends), answers(float, ends), strict=True):
            assert_allclose(narrow, wide, 1e-12)


@pytest.mark.parametrize("covariates", [["a", "region"], "np.exp(a) + region", "a * region"])
def test_rows_read_again_keep_the_coding_of_the_fit(covariates):
    frame = make_frame()
    ordered = frame.astype({"region": pd.CategoricalDtype(["west", "east", "north"])})
    fit = cox(ordered, covariates=covariates)
    assert_allclose(fit.residuals("score", data=frame), fit.residuals("score"))
    rated = ordsurv.ordinal(ordered, outcome="r0", covariates=covariates, cluster="firm")
    assert_allclose(rated.test_parallel_slopes(data=frame)["p"], rated.test_parallel_slopes()["p"])
    with pytest.raises(ValueError, match="not the rows"):
        rated.test_parallel_slopes(data=frame.assign(firm=frame["firm"] % 7))


@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize("cluster", [None, "firm"])
@pytest.mark.parametrize("given", [None, "entry"])
@pytest.mark.parametrize("wild", [0, 40])
def test_robust_intervals_are_those_of_the_derivatives_in_the_weights(ties, cluster, given, wild):
    frame = make_frame(60).assign(month=lambda f: 4 * np.ceil(f["time"] / 4))
    frame.loc[59, ["entry", "month", "event", "known"]] = 15, 16, 1, 2 + wild
    options = {"entry": "entry", "strata": "region", "offset": "known", "ties": ties}
    options |= {"weights": "weight", "cluster": cluster}
    new, times = frame[:6], [12, 30]
    unit = np.arange(60) if cluster is None else frame["firm"].to_numpy()

    def log_hazard(moves):
        moved = cox(frame.assign(weight=frame["weight"] * (1 + moves[unit])), **options)
        return np.log(-np.log(moved.predict_survival(new, times, given=given).to_numpy()))

    influences = central_differences(log_hazard, np.zeros(unit.max() + 1))
    band = cox(frame, **options).predict_survival_interval(new, times, given=given)
    width = np.log(np.log(band["lower"]) / np.log(band["survival"])) / 1.959963985
    assert_allclose(width, np.sqrt((influences**2).sum(axis=0)), 1e-5)


def test_copies_within_a_cluster_do_not_narrow_an_interval():
    frame = make_frame()
    once, often = (cox(pd.concat([frame] * n), cluster="firm", ties="breslow") for n in (1, 10))
    assert_allclose(*(fit.predict_survival_interval(frame, [9, 30]) for fit in (once, often)))


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_the_robust_test_is_that_of_the_scores_of_rows_cut_at_each_month(ties):
    """The efficient score of x * t, summed within clusters, by finite differences."""
    frame = make_frame(120).assign(month=lambda f: np.ceil(f["time"] / 8), x=lambda f: f["a"])
    options = {"covariates": ["x"], "weights": "weight", "cluster": "firm", "ties": ties}
    found = cox(frame, **options).test_proportional_hazards("identity")
    rows = ordsurv.split_periods(frame, time="month", event="event")

    def loglik(drift, moves):
        moved = rows.assign(weight=rows["weight"] * (1 + moves[rows["firm"]]))
        moved["drift"] = drift * rows["x"] * rows["month"]
        return cox(moved, entry="start", offset="drift", **options).loglik

    def score(moves):
        return (loglik(1e-4, moves) - loglik(-1e-4, moves)) / 2e-4

    influences = central_differences(score, np.zeros(30), 1e-3)
    assert_allclose(found["statistic"], score(np.zeros(30)) ** 2 / (influences**2).sum(), 1e-3)


def test_the_test_minds_neither_the_units_of_weights_nor_clusters_of_one_event():
    frame = make_frame().assign(large=lambda f: 1000 * f["weight"], loan=np.arange(300))
    for one, other in [({"weights": "weight"}, {"weights": "large"}), ({}, {"cluster": "loan"})]:
        assert_allclose(*(cox(frame, **x).test_proportional_hazards() for x in (one, other)))


@pytest.mark.parametrize("cluster", [None, "firm"])
def test_the_ways_to_a_robust_interval_agree(cluster, monkeypatch):
    """Few starts or many; running sums, rows expanded step by step, or a pass for each span."""
    frame, times = make_frame(1200), [15, 20, 30]
    fit = cox(frame, time="time", entry="entry", weights="weight", cluster=cluster)

    def band(rows):
        return fit.predict_survival_interval(frame[:rows], times, given="entry")

    expected = band(30)
    assert_allclose(band(2), expected[:2])
    for wild in 0.1, 0:
        monkeypatch.setattr("ordsurv._survival.influence._WILD", [wild])
        assert_allclose(band(30), expected)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("wild", ["entrants", "first default"])
def test_robust_intervals_keep_their_digits_among_wild_risks(wild, seed, monkeypatch):
    frame = make_frame(seed=seed)
    if wild == "entrants":
        fit = cox(frame.eval("known = 3 * entry"), entry="entry", offset="known", cluster="firm")
    else:
        frame.loc[frame["time"][frame["event"] == 1].idxmin(), "known"] = 40
        fit = cox(frame, time="time", offset="known", cluster="firm")
    new = frame[:40].eval("known = 3 * entry") if wild == "entrants" else frame[:40]
    found = fit.predict_survival_interval(new, [5, 12, 30], given="entry")
    monkeypatch.setattr(Influence, "rounding", lambda self: np.inf + self.squares())
    assert_allclose(found, fit.predict_survival_interval(new, [5, 12, 30], given="entry"), 0, 1e-7)


def test_few_clusters_can_reject_and_too_few_say_so():
    rng = np.random.default_rng(0)
    x, early, late = rng.normal(size=(3000, 3)), *rng.exponential(size=(2, 3000))
    early, late = early * np.exp(-x[:, 0]), 0.5 + late * np.exp(x[:, 0])
    roles = {"time": np.where(early < 0.5, early, late), "event": np.ones(3000), "covariates": x}
    table = ordsurv.cox(cluster=np.arange(3000) % 6, **roles).test_proportional_hazards()
    statistic = table["statistic"]
    hotelling = (6 - table["df"]) / table["df"] * statistic / (6 - statistic)
    assert_allclose(table["p"], scipy.stats.f.sf(hotelling, table["df"], 6 - table["df"]))
    assert table["p"]["global"] < 0.01 < table["p"]["x1"]
    with pytest.warns(UserWarning, match="3 clusters are too few to test 'global'"):
        table = ordsurv.cox(cluster=np.arange(3000) % 3, **roles).test_proportional_hazards()
    assert table["p"].isna().tolist() == [False, False, False, True]


def test_heavy_tails_need_no_pass_for_each_start(monkeypatch):
    rng = np.random.default_rng(0)
    x, entry = 0.5 * rng.lognormal(size=8000), rng.uniform(0, 10, 8000)
    time = entry + rng.exponential(size=8000) / np.exp(x) + 1e-9
    frame = pd.DataFrame({"x": x, "entry": entry, "time": time, "firm": np.arange(8000) // 2})
    frame["event"] = rng.random(8000) < 0.7
    fit = cox(frame, time="time", entry="entry", covariates="x", cluster="firm")
    monkeypatch.delattr("ordsurv._survival.influence.Influence.between")
    assert np.isfinite(fit.predict_survival_interval(frame, [5, 8], given="entry")).all(axis=None)


def test_a_lone_early_default_leaves_no_curve_to_transform_time_by():
    frame = make_frame().assign(entry=0.5).eval("time = time + 1")
    frame.loc[0, ["entry", "time", "event"]] = 0, 0.25, 1
    fit = ordsurv.cox(frame, entry="entry", time="time", event="event", covariates="a")
    with pytest.raises(ValueError, match="zero from then on"):
        fit.test_proportional_hazards()
    assert 0 < fit.test_proportional_hazards("rank").loc["global", "p"] < 1
