import itertools
from functools import partial

import numpy as np
import pandas as pd
import pytest
from helpers import COLUMNS, RATERS, assert_same_fit, central_differences, make_frame
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import ordsurv
from ordsurv import datasets
from ordsurv._engine.blocks import Workers
from ordsurv._ordinal import joint as joint_module
from ordsurv._ordinal.boxes import log_cells

FIVE = [f"r{k}" for k in range(5)]
LINKS = ["probit", "logit"]


def joint(frame, **options):
    return ordsurv.multivariate_ordinal(
        frame, **{"outcomes": RATERS, "covariates": COLUMNS} | options
    )


def latent_limits(fit, row, raters):
    """The limits of a row's errors, from the reported parameters alone."""
    limits = []
    for rater in raters:
        cuts = np.r_[-np.inf, fit.params.filter(regex=rf"^{rater}:\d"), np.inf]
        eta = sum(fit.params[f"{rater}:{name}"] * row[name] for name in COLUMNS)
        limits.append(cuts[[int(row[rater]) - 1, int(row[rater])]] - eta)
    return np.array(limits).T


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("likelihood", ["pairwise", "tripletwise"])
@pytest.mark.parametrize(
    "options",
    [
        {"by": "half"},
        {"correlation": "ar1", "coefficients": "shared", "by": "half", "offset": "known"},
        {"correlation": "equal", "thresholds": "shared", "weights": "weight"},
    ],
    ids=["general", "ar1", "equal"],
)
def test_gradient_and_hessian_match_finite_differences(monkeypatch, link, likelihood, options):
    """Away from the maximum, where the free coordinates' own curvature counts too."""
    climb, checked = joint_module._climb, []

    def climb_and_check(*arguments):
        objective, best = climb(*arguments)
        rng = np.random.default_rng(0)
        point = best.point + 0.08 * rng.normal(size=len(best.point))
        at, directions = objective(point), rng.normal(size=(4, len(point)))
        first = central_differences(lambda t: objective(point + t @ directions).loglik, np.zeros(4))
        second = central_differences(
            lambda t: objective(point + t @ directions).gradient, np.zeros(4)
        )
        assert_allclose(directions @ at.gradient, first, 1e-6, 1e-4)
        assert_allclose(directions @ at.information, -second, 1e-5, 1e-3)
        checked.append(True)
        return objective, best

    monkeypatch.setattr(joint_module, "_climb", climb_and_check)
    frame = make_frame(400, raters=4).assign(half=lambda f: f["firm"] % 2)
    assert joint(frame, outcomes=FIVE[:4], link=link, likelihood=likelihood, **options).converged
    assert checked


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize(("likelihood", "size"), [("pairwise", 2), ("tripletwise", 3)])
def test_loglik_is_the_sum_over_subsets_of_ratings(link, likelihood, size):
    frame = make_frame(200, raters=5)
    frame.loc[:30, FIVE[2:]] = frame.loc[:10, "r1"] = np.nan
    fit = joint(frame, outcomes=FIVE, link=link, likelihood=likelihood, correlation="ar1")
    ratings, total = frame[FIVE].count(axis=1).clip(upper=size), 0
    for m in range(1, size + 1):
        for subset in itertools.combinations(FIVE, m):
            rows = frame.loc[ratings == m, [*COLUMNS, *subset]].dropna()
            total += np.log(fit.predict_joint(rows)).sum()
    assert fit.loglik == pytest.approx(total, rel=1e-9)


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize(("raters", "tolerance"), [(2, 1e-4), (3, 1e-4), (5, 2e-3)])
def test_joint_probabilities_against_scipy(link, raters, tolerance):
    frame, names = make_frame(raters=5), FIVE[:raters]
    fit, rows = joint(frame, outcomes=names, link=link), frame.dropna()[:3]
    for (_, row), chance in zip(rows.iterrows(), fit.predict_joint(rows), strict=True):
        lower, upper = latent_limits(fit, row, names)
        if link == "probit":
            law = stats.multivariate_normal(
                cov=fit.correlation(), seed=0, abseps=1e-7, maxpts=10**6
            )
            exact = law.cdf(upper, lower_limit=lower)
        else:
            lower, upper = stats.t.ppf(stats.logistic.cdf([lower, upper]), 8)
            law = stats.multivariate_t(shape=np.ascontiguousarray(fit.correlation()), df=8)
            exact = law.cdf(upper, lower_limit=lower, maxpts=10**6, random_state=0)
        assert chance == pytest.approx(exact, rel=tolerance)


def log_box_by_one_factor(link, loadings, limits):
    """Given a common factor, and the t's scale, the errors are independent."""
    factor, scale, log_weight = np.linspace(-14, 14, 701), np.ones((1, 1)), 0
    if link == "logit":
        limits = -np.sign(limits) * stats.t.ppf(stats.logistic.cdf(-np.abs(limits)), 8)
        scale = np.exp(np.arange(-7, 1.6, 0.1))[:, None]
        log_weight = stats.gamma.logpdf(scale**2, 4, scale=1 / 4) + np.log(0.2 * scale**2)
    logs = log_weight + stats.norm.logpdf(factor) + np.log(factor[1] - factor[0])
    for loading, ends in zip(loadings, limits, strict=True):
        low, high = ((end * scale - loading * factor) / np.sqrt(1 - loading**2) for end in ends)
        far, near = special.log_ndtr(np.where(low + high > 0, [-high, -low], [low, high]))
        logs = logs + near + np.log(-np.expm1(far - near))
    return special.logsumexp(logs)


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("raters", [4, 7])
def test_close_raters_who_disagree_sharply(link, raters):
    rng = np.random.default_rng(raters)
    loadings = np.array([0.96, 0.95, -0.97, 0.94, 0.96, 0.9, 0.95])[:raters]
    matrix = np.outer(loadings, loadings) + np.diag(1 - loadings**2)
    cuts = np.array([-np.inf, -2, 0, 2, np.inf])
    limits = cuts[rng.integers(0, 4, (12, raters, 1)) + np.array([0, 1])] - rng.normal(
        size=(12, 1, 1)
    )
    with Workers(1) as workers:
        found = log_cells(link, matrix, limits.reshape(12, -1), workers)[:, 0]
    assert_allclose(found, [log_box_by_one_factor(link, loadings, x) for x in limits], 0, 4e-3)


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize(("raters", "tolerance"), [(3, 1e-9), (4, 1e-3)])
def test_probabilities_add_up(link, raters, tolerance):
    frame, names = make_frame(900, raters=4), FIVE[:raters]
    fit = joint(frame, outcomes=names, link=link, by="region")
    grid = pd.DataFrame(itertools.product([1, 2, 3, 4], repeat=raters), columns=names)
    grid = grid.assign(**frame.loc[0, [*COLUMNS, "region"]])
    table = fit.predict_joint(grid).to_numpy().reshape(4, -1)
    assert table.sum() == pytest.approx(1, abs=tolerance)
    assert_allclose(table.sum(axis=1), fit.predict_proba(grid[:1], "r0").iloc[0], 0, tolerance)
    shadow = fit.predict_conditional(grid[: table.shape[1]], "r0")
    assert_allclose(shadow, (table / table.sum(axis=0)).T, 0, 10 * tolerance)


@pytest.mark.parametrize("link", LINKS)
def test_with_no_other_rating_the_shadow_rating_is_the_marginal_one(link):
    frame = make_frame()
    fit, unrated = joint(frame, link=link), frame.assign(r0=None, r2=np.nan)
    marginal = fit.predict_proba(frame, "r1")
    assert_allclose(marginal.sum(axis=1), 1)
    assert_allclose(fit.predict_conditional(unrated, "r1"), marginal)
    with pytest.warns(UserWarning, match="none of the columns"):
        assert_array_equal(fit.predict_joint(frame[COLUMNS]), 1)
    assert_array_equal(fit.predict(frame)["r1"], marginal.idxmax(axis=1))


def test_a_shadow_rating_survives_ratings_that_the_model_finds_absurd():
    frame = make_frame(raters=4)
    for raters in (RATERS, FIVE[:4]):
        odd = frame[:1].assign(a=60.0, r1=1, r2=4, r3=1)
        assert_allclose(joint(frame, outcomes=raters).predict_conditional(odd, "r0").sum(axis=1), 1)


@pytest.mark.parametrize(
    ("years", "options"),
    [(1, {}), (1, {"link": "logit", "sensitivity": "scores"}), (4, {"cluster": "firm"})],
)
def test_intervals_cover_about_95_percent(years, options):
    covered = []
    for seed in range(120):
        link = options.get("link", "probit")
        panel = datasets.rating_panel(1200 // years, years=years, link=link, seed=seed)
        arguments = {"outcomes": datasets.RATERS, "covariates": datasets.RATIOS}
        fit = joint(panel.data, coefficients="shared", **arguments, **options)
        covered.append((fit.params - panel.params).abs() < 1.96 * fit.bse)
    assert 0.93 < np.mean(covered) < 0.965
    assert np.mean(covered, axis=0).min() > 0.86


def test_the_order_of_raters_does_not_matter():
    frame = make_frame(raters=4)
    forwards, backwards = joint(frame, outcomes=FIVE[:4]), joint(frame, outcomes=FIVE[3::-1])
    assert_allclose(backwards.correlation().iloc[::-1, ::-1], forwards.correlation(), 1e-7)
    assert backwards.correlation().loc["r0", "r3"] == pytest.approx(forwards.params["corr(r0,r3)"])
    assert_allclose(backwards.bse.filter(like="r2:"), forwards.bse.filter(like="r2:"), 1e-6)


def test_negative_correlations():
    frame = make_frame()
    mirrored = frame.assign(r1=-frame["r1"])
    assert joint(mirrored, correlation="ar1").params["corr"] == pytest.approx(
        -joint(frame, correlation="ar1").params["corr"]
    )
    assert -0.5 < joint(mirrored, correlation="equal").params["corr"] < 0


def test_a_row_with_no_rating_is_absent_whatever_else_it_lacks():
    frame = make_frame()
    gaps = frame.copy()
    gaps.loc[:9, [*RATERS, "a"]] = np.nan
    assert joint(gaps).nobs == 290
    assert_same_fit(joint(gaps), joint(frame[10:]))


def test_levels_that_a_rater_never_gives():
    frame = make_frame().assign(r2=lambda f: f["r2"].clip(2))
    fit = joint(frame, levels=[1, 2, 3, 4])
    assert list(fit.params.filter(regex=r"r2:\d").index) == ["r2:2|3", "r2:3|4"]
    assert_array_equal(fit.predict_proba(frame, "r2")[1], 0)
    assert_array_equal(fit.predict_joint(frame.assign(r2=1)), 0)
    with pytest.raises(ValueError, match="'r2' has a level that the fit never saw"):
        fit.predict_conditional(frame.assign(r2=1), "r0")
    assert list(joint(frame, levels=[1, 2, 3, 4], thresholds="shared").params.index[:3]) == [
        "1|2",
        "2|3",
        "3|4",
    ]
    with pytest.raises(ValueError, match=r"thresholds.*levels"):
        joint(frame, thresholds="shared")


def test_raters_apart_in_one_group():
    frame = make_frame()
    frame.loc[(frame["region"] == "north") & frame["r1"].notna(), "r2"] = np.nan
    with pytest.raises(ValueError, match=r"'r1' and 'r2' never .* 'north'"):
        joint(frame, by="region")
    assert joint(frame, by="region", correlation="equal").converged


def test_ar1_needs_an_odd_lag_for_its_sign():
    frame = make_frame()
    frame.loc[frame["r1"].notna() & (frame.index < 100), ["r0", "r2"]] = np.nan
    frame.loc[100:, "r1"] = np.nan
    with pytest.raises(ValueError, match="'r0' and 'r1' never"):
        joint(frame, correlation="ar1")


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("likelihood", ["pairwise", "tripletwise"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_correlation_that_runs_to_one(link, likelihood, sign):
    frame = make_frame().assign(r2=lambda f: sign * f["r0"])
    with pytest.warns(ordsurv.ConvergenceWarning, match=rf"corr\(r0,r2\) runs to \{sign:+}"):
        fit = joint(frame, link=link, likelihood=likelihood)
    assert not fit.converged
    assert fit.params["corr(r0,r2)"] == pytest.approx(sign, abs=1e-3)
    assert fit.bse["corr(r0,r2)"] == np.inf
    assert not fit.summary().isna().any(axis=None)
    assert np.isfinite([fit.aic, *fit.bse.drop("corr(r0,r2)")]).all()


def test_pairs_that_no_correlation_matrix_can_join():
    """Each pair is seen on its own rows: r0 follows r1, r1 follows r2, and r2 opposes r0."""
    frame = make_frame(1500).dropna().reset_index(drop=True)
    third = frame.index % 3
    frame = frame.assign(
        r0=frame["r0"].mask(third == 0),
        r1=frame["r1"].mask(third == 1),
        r2=frame["r2"].mask(third == 2).mask(third == 1, 5 - frame["r2"]),
    )
    with pytest.warns(ordsurv.ConvergenceWarning, match="turns singular"):
        fit = joint(frame, covariates=None)
    assert 0 < np.linalg.eigvalsh(fit.correlation())[0] < 1e-4


def test_threshold_gaps():
    frame = make_frame()
    names = {"r0": ["B", "BB", "BBB", "A"], "r1": ["B", "Ba", "Baa", "A"], "r2": ["BB", "BBB", "A"]}
    frame["r2"] = frame["r2"].clip(2) - 1
    frame = frame.assign(**{r: frame[r].map(dict(enumerate(names[r], 1))) for r in RATERS})
    fit = joint(frame, levels=names, coefficients="shared")
    gaps = fit.threshold_gaps("r0")
    assert list(gaps.index) == ["r1:B|Ba", "r1:Ba|Baa", "r1:Baa|A", "r2:BB|BBB", "r2:BBB|A"]
    for own, base in [("r1:Ba|Baa", "r0:BB|BBB"), ("r2:BB|BBB", "r0:BB|BBB")]:
        contrast = (fit.params.index == own) * 1.0 - (fit.params.index == base)
        assert gaps.loc[own, "estimate"] == pytest.approx(contrast @ fit.params)
        assert gaps.loc[own, "std_error"] ** 2 == pytest.approx(contrast @ fit.cov @ contrast)
    with pytest.raises(ValueError, match="cannot be matched"):
        fit.threshold_gaps("r1")
    with pytest.raises(ValueError, match='coefficients="shared"'):
        joint(frame, levels=names).threshold_gaps("r0")


def test_the_summary_is_grouped_by_rater_and_sector():
    fit = joint(make_frame(900), by="region")
    titles = [line.split("  ")[0] for line in str(fit).splitlines() if "estimate" in line]
    assert titles == [
        *(f"{part} of {rater}" for part in ("Thresholds", "Coefficients") for rater in RATERS),
        *(f"Correlations in {region}" for region in ("east", "north", "west")),
    ]
    assert fit.correlation("west").loc["r2", "r1"] == fit.params["corr(r1,r2)[west]"]
    with pytest.raises(ValueError, match="'south'"):
        fit.correlation("south")


def test_compare():
    frame = make_frame()
    fits = {"own": joint(frame), "shared": joint(frame[::-1], coefficients="shared", link="logit")}
    table = ordsurv.compare(fits)
    assert list(table.index) == list(fits)
    assert_allclose(table["bic"], [fit.bic for fit in fits.values()])
    assert_allclose(table["aic"], -2 * table["loglik"] + 2 * table["parameters"])
    strangers = {
        "tripletwise": joint(frame, likelihood="tripletwise"),
        "299 rows": joint(frame[1:]),
        "different rows": joint(make_frame(seed=1)),
        "weights": joint(frame, weights="weight"),
        "partial": ordsurv.cox(frame, time="time", event="event"),
    }
    for reason, other in strangers.items():
        with pytest.raises(ValueError, match=f"not comparable.*{reason}"):
            ordsurv.compare(fits | {"other": other})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outcomes": ["r0"]}, "from 2 to 64 raters"),
        ({"outcomes": ["r0", "r1", "r0"]}, "'r0' twice"),
        ({"levels": {"sp": [1, 2]}}, "'sp'"),
        ({"link": "cloglog"}, "link must be one of"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        joint(make_frame(), **options)


def test_slips_with_a_joint_fit_are_named():
    panel = ordsurv.datasets.rating_panel(300).data
    roles = {"outcomes": ["sp", "moodys"], "covariates": ["size", "sector"]}
    fits = {
        name: ordsurv.multivariate_ordinal(panel, cluster=name, **roles) for name in (None, "firm")
    }
    with pytest.raises(ValueError, match="penalties rest on other errors"):
        ordsurv.compare(fits)
    with pytest.raises(ValueError, match="'SP' is called 'sp' in the fit"):
        fits[None].predict_joint(panel.rename(columns={"sp": "SP"}))
    panel.loc[panel["sector"] == min(panel["sector"]), "moodys"] = np.nan
    with pytest.raises(ValueError, match="level of a factor in which it rates none"):
        ordsurv.multivariate_ordinal(panel, **roles)


def test_an_autoregression_tries_the_other_sign():
    rng = np.random.default_rng(42)
    x, noise = rng.normal(size=300), rng.normal(size=(300, 3))
    noise = noise @ np.linalg.cholesky([[1, 0.2, 0.6], [0.2, 1, 0.1], [0.6, 0.1, 1]]).T
    grades = np.searchsorted([-1, 0, 1], 0.7 * x[:, None] + noise).astype(float)
    grades[100:, 1] = grades[20:100, [0, 2]] = np.nan
    fit = ordsurv.multivariate_ordinal(outcomes=grades, covariates=x, correlation="ar1")
    assert fit.loglik == pytest.approx(-721.485, abs=1e-3)  # the other maximum is at -724.517
    assert fit.params["corr"] < 0


@pytest.mark.parametrize("seed", [4, 6])
def test_each_group_of_an_autoregression_tries_its_own_sign(seed):
    rng, group = np.random.default_rng(seed), np.arange(1200) // 600
    matrix = 0.8 ** np.abs(np.arange(4) - np.arange(4)[:, None])
    grades = np.digitize(rng.multivariate_normal(np.zeros(4), matrix, 1200), [-1, 0, 1])
    pairs = np.repeat([[1, 0, 1, 0], [0, 1, 0, 1], [1, 1, 0, 0], [1, 0, 0, 1]], [317, 280, 1, 2], 0)
    grades = np.where(np.tile(pairs, (2, 1)), grades, np.nan)
    fit = partial(ordsurv.multivariate_ordinal, correlation="ar1")
    alone = [fit(outcomes=grades[group == k]).params["corr"] for k in (0, 1)]
    assert_allclose(fit(outcomes=grades, by=group).params[-2:], alone, atol=0.02)


@pytest.mark.parametrize("link", LINKS)
def test_four_raters_who_agree_leave_the_fifth_its_far_levels(link):
    loadings, cuts = np.full(5, 0.95), np.array([-np.inf, -3, -1, 1, 3, np.inf])
    matrix = np.outer(loadings, loadings) + np.diag(1 - loadings**2)
    boxes = [np.array([*[[-1, 1]] * 4, cell]) for cell in itertools.pairwise(cuts)]
    with Workers(1) as workers:
        found = log_cells(link, matrix, np.array([[*[-1, 1] * 4, *cuts]]), workers)[0]
        certain = log_cells(link, matrix, np.array([[-40, np.inf] * 5]), workers)[0, 0]
    exact = np.array([log_box_by_one_factor(link, loadings, box) for box in boxes])
    assert_allclose(found[exact > -15], exact[exact > -15], 0, 0.02)
    assert -1e-4 < certain <= 0
