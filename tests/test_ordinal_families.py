"""Scale and nominal terms, the sequential and adjacent families, trend odds and stereotype."""

import pickle
import warnings
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import COLUMNS, assert_same_fit, central_differences, make_frame
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats
from test_ordinal import LAWS

import ordsurv
from ordsurv._engine.newton import Evaluation, maximise
from ordsurv._ordinal.ordinal import fit_ordinal, read_ordinal

FRAME = make_frame()
ordinal = partial(ordsurv.ordinal, outcome="r0", covariates=COLUMNS)
trend_odds = partial(ordsurv.trend_odds, outcome="r0", covariates=COLUMNS)
stereotype = partial(ordsurv.stereotype, outcome="r0", covariates=COLUMNS)
CUTS = ["1|2", "2|3", "3|4"]


def multinomial(frame, columns=COLUMNS):
    return sm.MNLogit(frame["r0"], sm.add_constant(frame[columns])).fit(disp=False, tol=1e-12)


def chances(params, frame, family, law, offset, steps=(0, 1, 2)):
    """Every model of this file, straight from its formula and its parameters' names."""

    def predictor(prefix):
        return sum(params.get(prefix + c, 0.0) * frame[c].to_numpy() for c in [*COLUMNS, "weight"])

    if family == "stereotype":
        intercepts = [0, *(params[f"intercept:{k}"] for k in (2, 3, 4))]
        scores = [0, params["score:2"], params["score:3"], 1]
        return special.softmax(intercepts + np.outer(predictor(""), scores), axis=1)
    u = np.array([params[cut] + predictor(f"{cut}:") - predictor("") - offset for cut in CUTS])
    u = (u - np.outer(steps, predictor("trend:"))) / np.exp(predictor("scale:"))
    zero, one = np.zeros((1, len(frame))), np.ones((1, len(frame)))
    if family == "adjacent":
        return special.softmax(np.r_[zero, -u.cumsum(axis=0)], axis=0).T
    if family == "sequential":
        return (np.r_[law.cdf(u), one] * np.r_[one, law.sf(u).cumprod(axis=0)]).T
    return np.diff(np.r_[zero, law.cdf(u), one], axis=0).T


NOMINAL = {"covariates": ["a", "b"], "nominal": ["c"]}
FITS = [
    *((ordinal, {"link": link, "scale": ["a", "weight"]} | NOMINAL) for link in LAWS),
    *((ordinal, {"link": link, "family": "sequential"} | NOMINAL) for link in LAWS),
    (ordinal, {"family": "adjacent"} | NOMINAL),
    (ordinal, {"family": "adjacent", "covariates": None, "nominal": COLUMNS}),
    *((trend_odds, {"link": link, "trend": ["c", "a"], "steps": [3, 5, 6]}) for link in LAWS),
    (stereotype, {}),
]


@pytest.mark.parametrize("with_offset", [False, True])
@pytest.mark.parametrize(("function", "options"), FITS)
def test_against_the_formula_and_finite_differences(function, options, with_offset):
    with_offset &= function is not stereotype
    options = options | ({"offset": "known"} if with_offset else {})
    fit = function(FRAME, weights="weight", cluster="firm", **options)
    family = "stereotype" if function is stereotype else options.get("family", "cumulative")
    law, offset = LAWS[options.get("link", "logit")], with_offset * FRAME["known"].to_numpy()
    members = pd.get_dummies(FRAME["firm"]).to_numpy(float) * FRAME[["weight"]].to_numpy()
    names, own = list(fit.params.index), (FRAME.index, FRAME["r0"].to_numpy(int) - 1)
    frame = {name: FRAME[name] for name in FRAME}

    def table(theta):
        params = dict(zip(names, theta, strict=True))
        return chances(params, FRAME, family, law, offset, options.get("steps", (0, 0, 0)))

    def by_cluster(theta):
        return np.log(table(theta)[own]) @ members

    theta = fit.params.to_numpy()
    scores = central_differences(by_cluster, theta)
    hessian = central_differences(
        lambda t: central_differences(by_cluster, t).sum(axis=1), theta, 1e-4
    )
    half = np.linalg.solve(hessian, scores)
    assert_allclose(fit.loglik, by_cluster(theta).sum(), 1e-11)
    assert_allclose(half.sum(axis=1), 0, atol=1e-6)
    assert_allclose(fit.cov, half @ half.T, 1e-3, 1e-6)
    assert_allclose(fit.predict_proba(frame), table(theta), 1e-8, 1e-14)


def one_row_per_step(frame):
    steps = [frame[frame["r0"] >= k].assign(step=k) for k in (1, 2, 3)]
    return pd.concat(steps).assign(stops=lambda f: (f["r0"] == f["step"]).astype(int))


@pytest.mark.parametrize("link", ["Logit", "Probit", "CLogLog", "LogLog", "Cauchy"])
def test_sequential_is_a_binary_regression_on_the_steps_reached(link):
    long = one_row_per_step(FRAME)
    x = np.column_stack([pd.get_dummies(long["step"]), -long[COLUMNS]]).astype(float)
    family = sm.families.Binomial(getattr(sm.families.links, link)())
    peer = sm.GLM(long["stops"].to_numpy(), x, family).fit(tol=1e-14)
    fit = ordinal(FRAME, family="sequential", link=link.lower().replace("chy", "chit"))
    assert_allclose(fit.params, peer.params, 1e-5)
    assert_allclose(fit.loglik, peer.llf, 1e-10)


def test_sequential_is_cumulative_under_cloglog():
    fit, other = ordinal(FRAME, link="cloglog", family="sequential"), ordinal(FRAME, link="cloglog")
    assert_allclose(fit.loglik, other.loglik, 1e-12)
    assert_allclose(fit.summary().loc[COLUMNS], other.summary().loc[COLUMNS], 1e-5)


def test_adjacent_with_every_slope_free_is_the_multinomial_logit():
    fit = ordinal(FRAME, family="adjacent", covariates=None, nominal=COLUMNS)
    peer = multinomial(FRAME)
    assert_allclose(fit.loglik, peer.llf, 1e-12)
    assert_allclose(-fit.params.to_numpy().reshape(4, 3).cumsum(axis=1), peer.params, 1e-7)
    assert_allclose(fit.predict_proba(FRAME), peer.predict(), 1e-7)


@pytest.mark.parametrize("family", ["sequential", "adjacent"])
def test_thresholds_need_not_increase(family):
    fit = ordsurv.ordinal(outcome=[1, 2, 3, 4], counts=[50, 2, 40, 80], family=family)
    assert fit.converged
    assert fit.params["2|3"] < fit.params["1|2"]
    assert_allclose(fit.predict_proba(FRAME[:1]), np.array([[50, 2, 40, 80]]) / 172)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (ordinal, {"family": "sequential", "scale": ["a"]}, "scale="),
        (ordinal, {"family": "adjacent", "scale": ["a"]}, "scale="),
        (ordinal, {"family": "adjacent", "link": "probit"}, "only the logit"),
        (ordinal, {"family": "stereotype"}, "family must be one of"),
        (ordinal, {"nominal": ["a"]}, "'a' is in both"),
        (ordinal, {"nominal": "I(2 * a)"}, "'a' is constant or a combination"),
        (ordinal, {"scale": "a + I(2 * a)"}, r"'scale:I\(2 \* a\)' is constant or a combination"),
        (ordinal, {"scale": ["one"]}, "'one' is constant"),
        (ordinal, {"scale": ["r1"]}, "'r1' is missing in"),
        (ordinal, {"nominal": ["r1"]}, "'r1' is missing in"),
        (ordinal, {"scale": ["far"]}, "'far' lies so far from zero"),
        (trend_odds, {"trend": ["weight"]}, "'weight', which is not among the covariates"),
        (trend_odds, {"steps": [1, 1, 1]}, "not all equal"),
        (trend_odds, {"steps": [0, 1]}, "steps must be 3"),
        (trend_odds, {"steps": [0, 1, np.nan]}, "steps must be 3"),
        (trend_odds, {"outcome": "event"}, "three"),
        (trend_odds, {"covariates": None}, "needs a covariate"),
        (stereotype, {"outcome": "event"}, "three"),
        (stereotype, {"covariates": None}, "needs a covariate"),
    ],
)
def test_bad_input(function, options, message):
    with pytest.raises(ValueError, match=message):
        function(FRAME.assign(one=1, far=FRAME["a"] + 1e7), **options)


def test_terms_follow_the_rows_that_are_kept():
    options = {"scale": "r1 + region", "nominal": "np.exp(weight / 9)", "missing": "drop"}
    fit = ordinal(FRAME, counts="count", **options)
    assert_same_fit(
        fit, ordinal(FRAME.loc[FRAME.index.repeat(FRAME["count"])].dropna(subset="r1"), **options)
    )


def test_terms_with_no_frame():
    x, z = FRAME[COLUMNS].to_numpy(), FRAME[["weight"]].to_numpy()
    fit = ordsurv.ordinal(outcome=FRAME["r0"], covariates=x, scale=z)
    assert_allclose(fit.params, ordinal(FRAME, scale=["weight"]).params)
    fit = ordsurv.ordinal(outcome=FRAME["r0"], covariates=x, scale=["x0"])
    assert_allclose(fit.predict_proba(x), ordinal(FRAME, scale=["a"]).predict_proba(FRAME))


def test_a_scale_column_far_from_zero():
    moved = FRAME.assign(z=FRAME["a"] + 500)
    fit, plain = ordinal(moved, scale=["z"]), ordinal(FRAME, scale=["a"])
    assert_allclose(fit.predict_proba(moved), plain.predict_proba(FRAME), 1e-7)
    assert_allclose(fit.summary().iloc[-1], plain.summary().iloc[-1], 1e-6)


@pytest.mark.parametrize("family", ["cumulative", "sequential", "adjacent"])
def test_a_ridge_is_on_the_columns_as_given(family):
    frame = FRAME.assign(a=100 * FRAME["a"] + 7, c=FRAME["b"])
    fit = fit_ordinal(read_ordinal(frame, COLUMNS, {"outcome": "r0"}, family=family), 1, 30.0)[0]

    def objective(theta):
        table = chances(
            dict(zip(fit.params.index, theta, strict=True)), frame, family, LAWS["logit"], 0
        )
        own = table[frame.index, frame["r0"].to_numpy(int) - 1]
        return np.log(own).sum() - 15 * theta[3:] @ theta[3:]

    assert_allclose(central_differences(objective, fit.params.to_numpy(), 1e-7), 0, atol=1e-4)


# Parallel slopes


@pytest.mark.parametrize(
    "options", [{}, {"family": "sequential"}, {"family": "adjacent"}, {"scale": ["a"]}]
)
def test_parallel_slopes_are_likelihood_ratios(options):
    terms = ["a", "region", "b"]
    fit = ordinal(FRAME, covariates=terms, **options)
    table = fit.test_parallel_slopes()
    assert list(table.index) == [*terms, "global"]
    assert list(table["df"]) == [2, 4, 2, 8]
    for name, free in [*((term, [term]) for term in terms), ("global", terms)]:
        rest = [term for term in terms if term not in free]
        wider = ordinal(FRAME, covariates=rest, nominal=free, **options)
        assert_allclose(table.loc[name, "statistic"], 2 * (wider.loglik - fit.loglik), 1e-7)
    assert_allclose(table["p"], stats.chi2.sf(table["statistic"], table["df"]))


def test_parallel_slopes_keep_their_size_under_clusters():
    frames = [pd.concat([make_frame(300, seed).reset_index()] * 4) for seed in range(40)]
    fits = [ordinal(frame, link="probit", cluster="index") for frame in frames]
    p = [fit.test_parallel_slopes().loc["global", "p"] for fit in fits]
    assert stats.kstest(p, "uniform").pvalue > 0.01


def test_parallel_slopes_fall_back_on_the_score_test():
    frame = FRAME[(FRAME["region"] != "west") | (FRAME["r0"] < 4)]
    table = ordinal(frame, covariates=["a", "region"]).test_parallel_slopes()
    assert list(table["method"]) == ["likelihood ratio", "score", "score"]
    assert table.loc["region", "p"] < 0.05


@pytest.mark.parametrize("cuts", [[-6, -5.5, -5, -2, 0, 2, 5, 5.5, 6], [-2, 0, 0.02, 2]])
@pytest.mark.parametrize("cluster", [None, np.arange(1000) // 2])
def test_thin_levels_neither_reject_parallel_slopes_nor_hide_their_failure(cuts, cluster):
    def rejections(widening):
        for seed in range(12):
            rng = np.random.default_rng(seed)
            x = rng.normal(size=(1000, 5))
            latent = (0.4 * x.sum(axis=1) + rng.logistic(size=1000)) / np.exp(widening * x[:, 0])
            fit = ordsurv.ordinal(outcome=np.digitize(latent, cuts), covariates=x, cluster=cluster)
            yield fit.test_parallel_slopes()["p"] < 0.05

    assert np.mean([*rejections(0)]) < 0.12
    assert np.mean([*rejections(0.5)], axis=0)[0] > 0.9


def test_parallel_slopes_after_pickling():
    fit = ordinal(FRAME, **NOMINAL)
    copy = pickle.loads(pickle.dumps(fit))
    pd.testing.assert_frame_equal(copy.test_parallel_slopes(data=FRAME), fit.test_parallel_slopes())
    with pytest.raises(ValueError, match="data="):
        copy.test_parallel_slopes()
    with pytest.raises(ValueError, match="not the rows"):
        copy.test_parallel_slopes(data=FRAME[1:])


# Trend odds


def test_trend_lies_between_parallel_and_nominal():
    fit, plain = trend_odds(FRAME, trend=["c"]), ordinal(FRAME)
    assert plain.loglik < fit.loglik < ordinal(FRAME, **NOMINAL).loglik
    test = fit.test_trend()
    assert_allclose(test.statistic, 2 * (fit.loglik - plain.loglik), 1e-8)
    assert (test.df, test.p) == (1, pytest.approx(stats.chi2.sf(test.statistic, 1)))


def test_with_three_levels_trend_is_nominal():
    frame = FRAME.assign(r0=FRAME["r0"].clip(2))
    fit, nominal = trend_odds(frame, trend="c"), ordinal(frame, **NOMINAL)
    assert_allclose(fit.loglik, nominal.loglik, 1e-12)
    assert_allclose(fit.predict_proba(frame), nominal.predict_proba(frame), 1e-7)


def test_shifted_steps_move_only_the_slopes():
    fit, moved = trend_odds(FRAME), trend_odds(FRAME, steps=[7, 8, 9])
    expected = fit.params
    expected[COLUMNS] -= 7 * expected.to_numpy()[-3:]
    assert_allclose(moved.params, expected, 1e-9)
    assert_allclose(moved.bse.drop(COLUMNS), fit.bse.drop(COLUMNS), 1e-8)
    assert moved.loglik == pytest.approx(fit.loglik, rel=1e-13)


def test_the_trend_test_allows_for_clusters():
    copies = pd.concat([FRAME.reset_index()] * 5)
    fits = trend_odds(copies, trend="a", cluster="index"), trend_odds(FRAME, trend="a")
    assert fits[0].test_trend().p == pytest.approx(fits[1].test_trend().p, abs=0.03)


def test_curves_that_cross_are_counted_and_refused():
    frame = FRAME.copy()
    frame["r0"] = frame["r0"].mask(
        frame["r0"].isin([2, 3]) & (frame["a"] > 0.3), 1 + 3 * frame["event"]
    )
    for fit_it in partial(trend_odds, trend="a"), partial(ordinal, covariates=None, nominal="a"):
        with pytest.warns(ordsurv.ConvergenceWarning, match="negative") as caught:
            fit = fit_it(frame.assign(n=2), counts="n")
        crossed = (chances(fit.params, frame, "cumulative", LAWS["logit"], 0) < 0).any(axis=1)
        assert fit.converged
        assert f"at {2 * crossed.sum()} rows" in str(caught[0].message)
        assert (fit.predict_proba(frame[~crossed]) >= 0).all(axis=None)
        with pytest.raises(ValueError, match=f"{crossed.sum()} rows.*negative"):
            fit.predict_proba(frame)


# Stereotype


def quietly(frame, **options):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The maximum has tied scores")
        return stereotype(frame, **options)


def scrambled(seed):
    """Five levels whose true scores come in any order."""
    rng = np.random.default_rng(seed)
    frame = make_frame(250, seed)
    logits = np.outer(frame[COLUMNS] @ [1, -0.5, 0.3], rng.normal(size=5) * 0.6)
    return frame.assign(r0=1 + (logits + rng.gumbel(size=logits.shape)).argmax(axis=1))


@pytest.mark.parametrize("seed", range(12))
def test_stereotype_lies_between_adjacent_and_multinomial(seed):
    frame = scrambled(seed)
    fits = ordinal(frame, family="adjacent"), quietly(frame), stereotype(frame, ordered=False)
    assert (np.diff([*(fit.loglik for fit in fits), multinomial(frame).llf]) > -1e-9).all()
    assert (np.diff(fits[1].scores) >= 0).all()
    assert fits[1].aic == pytest.approx(-2 * fits[1].loglik + 2 * 10)
    single = stereotype(frame, covariates=["a"], ordered=False)
    assert_allclose(single.loglik, multinomial(frame, ["a"]).llf, 1e-11)


@pytest.mark.parametrize("seed", range(6))
def test_no_feasible_gaps_beat_the_stereotype_fit(seed):
    frame = scrambled(seed)
    fit, x, own = quietly(frame), frame[COLUMNS].to_numpy(), np.eye(5)[frame["r0"] - 1]

    def loss(theta):
        logits = np.r_[0, theta[3:7]] + np.outer(x @ theta[:3], np.r_[0, theta[7:].cumsum()])
        return -(own * special.log_softmax(logits, axis=1)).sum()

    theta = np.r_[fit.params[:7], np.diff(fit.scores)]
    slope = -central_differences(loss, theta)
    is_tied = np.r_[np.zeros(7, bool), theta[7:] == 0]
    assert_allclose(slope[~is_tied], 0, atol=1e-5)
    assert (slope[is_tied] < 0).all()
    for sign, gap in product((1, -1), np.eye(4)):
        start = np.r_[sign * theta[:3], np.zeros(4), gap]
        found = optimize.minimize(loss, start, bounds=[(None, None)] * 7 + [(0, None)] * 4)
        assert -found.fun <= fit.loglik + 1e-7


def test_stereotype_finds_a_maximum_that_neither_usual_start_leads_to():
    rng = np.random.default_rng(53)
    levels, columns = rng.integers(3, 7), rng.integers(1, 4)
    x = rng.normal(size=(400, columns))
    logits = 0.8 * x @ rng.normal(size=(columns, levels))
    frame = pd.DataFrame({"a": x[:, 0], "r0": (logits + rng.gumbel(size=logits.shape)).argmax(1)})
    fit, own = quietly(frame, covariates=["a"]), np.eye(levels)[frame["r0"]]

    def loss(theta):  # concave, once the sign of b is given
        intercepts, slopes = np.insert(theta.reshape(2, -1), 0, 0, axis=1)
        return -(own * special.log_softmax(intercepts + x * slopes.cumsum(), axis=1)).sum()

    steps = levels - 1
    bounds = [[(None, None)] * steps + [sign] * steps for sign in [(0, None), (None, 0)]]
    found = [optimize.minimize(loss, np.zeros(2 * steps), bounds=ends).fun for ends in bounds]
    assert fit.loglik == pytest.approx(-min(found), abs=1e-5)


def test_a_weak_effect_in_many_rows_is_found():
    frame = make_frame(20_000).assign(z=np.random.default_rng(1).normal(size=20_000))
    fit = quietly(frame, covariates=["z"])
    assert fit.converged
    assert fit.loglik > ordinal(frame, covariates=["z"], family="adjacent").loglik


def test_a_score_tied_to_an_end_has_no_error():
    frame = FRAME.assign(r0=FRAME["r0"].replace({3: 4, 4: 3}))
    with pytest.warns(ordsurv.ConvergenceWarning, match=r"tied scores \(3 = 4\)"):
        fit = stereotype(frame)
    assert fit.converged
    assert_array_equal(fit.summary().loc["score:3"], [1, 0, np.inf, 0, 1, 1])


def test_a_robust_test_beside_a_scale_depends_on_no_centre():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=1000), "size": rng.normal(8, 1, 1000), "zero": 0.0})
    latent = rng.logistic(size=1000) + rows["x"] / 2
    rows["y"] = (latent > -1) * 1 + (latent > 0) + (latent > 1 + 0.2 * rows["x"].clip(-3, 3))
    roles = {"outcome": "y", "covariates": "x", "scale": "size", "cluster": "index"}
    rows = rows.reset_index()
    first, *others = (
        ordsurv.ordinal(some, offset=offset, **roles).test_parallel_slopes()["statistic"]
        for some, offset in [(rows, None), (rows, "zero"), (rows.sort_values("size"), None)]
    )
    assert_allclose(others, [first, first], 1e-6)


def test_a_scale_of_two_levels_finds_the_higher_maximum():
    rng = np.random.default_rng(102)
    x, z = rng.normal(size=(2, 300))
    rows = {"x": x, "z": z, "y": (0.3 * x + z + rng.logistic(size=300) > 0) * 1}
    for order in slice(None), x.argsort(), z.argsort():
        fit = ordsurv.ordinal(
            pd.DataFrame(rows).iloc[order], outcome="y", covariates="x", scale="z"
        )
        assert fit.loglik == pytest.approx(-182.90, abs=0.01)  # R's clm; the other is at -195.16


@pytest.mark.parametrize(
    ("seed", "rows", "expected"),
    [(0, 50_000, [0.295, 0.493]), (10, 2000, [0.413, 0.499])],  # by SciPy's BFGS from the truth
)
def test_a_column_in_both_the_slopes_and_the_scale_of_two_levels_keeps_its_signs(
    seed, rows, expected
):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    y = 0.3 * x + np.exp(0.5 * x) * rng.logistic(size=rows) > -1
    fit = ordsurv.ordinal({"x": x, "y": y * 1}, outcome="y", covariates="x", scale="x")
    assert_allclose(fit.params[["x", "scale:x"]], expected, atol=1e-3)


@pytest.mark.parametrize(
    ("seed", "rows", "shares", "terms", "loglik"),  # by SciPy's BFGS from the truth
    [
        (133, 1000, [0.06], {"covariates": "x", "scale": "center(x)"}, -205.51),
        (133, 1000, [0.06], {"nominal": "x", "scale": "x"}, -205.51),
        (1, 1000, [0.06], {"nominal": "x", "scale": "x"}, -219.61),
        (10, 5000, [0.1, 0.11], {"covariates": "x", "scale": "x"}, -1676.0),
    ],
)
def test_a_scale_among_rare_levels_is_found_however_it_is_written(
    seed, rows, shares, terms, loglik
):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    latent = x + rng.logistic(size=rows) * np.exp((0.8 if shares[1:] else 0.5) * x)
    y = np.digitize(latent, np.quantile(latent, shares))
    fit = ordsurv.ordinal({"x": x, "y": y}, outcome="y", **terms)
    assert fit.loglik == pytest.approx(loglik, abs=0.05)


def test_a_heavy_tail_does_not_pass_for_collinearity_in_a_scale_of_two_levels():
    rng = np.random.default_rng(1)
    a, b, z = rng.normal(size=(3, 2000))
    rows = {"a": a / abs(z), "b": b, "y": 1 * (a + b + rng.logistic(size=2000) > 2)}
    assert ordsurv.ordinal(rows, outcome="y", covariates="a+b", scale="a", link="loglog").converged


def test_the_cauchit_trend_is_tested_against_the_best_fit_without_it():
    rng = np.random.default_rng(134)
    x = rng.standard_t(1, 100)
    y = np.digitize(np.tanh(x) + rng.logistic(size=100), [-1, 0, 1])
    roles = {"outcome": y, "covariates": x, "link": "cauchit"}
    with pytest.warns(ordsurv.ConvergenceWarning, match="curves cross"):
        fit = ordsurv.trend_odds(**roles)
    gain = fit.loglik - ordsurv.ordinal(**roles).loglik
    assert fit.test_trend().statistic == pytest.approx(2 * gain)


def test_a_parameter_that_is_still_growing_at_the_last_step_has_run_away():
    def objective(point):  # its gains shrink too slowly for the search to stall
        gradient, curvature = np.array([1 / point[0], -point[1]]), np.array([point[0] ** -2, 1])
        height = np.log(point[0]) - point[1] ** 2 / 2
        return Evaluation(height, gradient, np.diag(curvature), curvature, np.ones(2))

    best = maximise(objective, np.ones(2), objective(np.ones(2)))
    assert not best.converged
    assert best.runaway.tolist() == [True, False]
