import warnings

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from helpers import COLUMNS, assert_same_fit, central_differences, make_frame
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from scipy.optimize import LinearConstraint, minimize

import ordsurv
from ordsurv import _core

BREAKS, KNOTS = [10, 22], [9.0, 20.0]
OPTIONS = {"piecewise": {"breaks": BREAKS}, "spline": {"knots": KNOTS}}
TRUE = {
    "exponential": {"Intercept": 3.0},
    "weibull": {"Intercept": 3.0, "log_scale": -0.5},
    "lognormal": {"Intercept": 3.0, "log_scale": 0.3},
    "loglogistic": {"Intercept": 3.0, "log_scale": -0.7},
    "gengamma": {"Intercept": 3.0, "log_scale": -0.2, "Q": -0.6},
    "gompertz": {"Intercept": -3.5, "shape": 0.04},
    "piecewise": {"log_hazard(0,10]": -3.5, "log_hazard(10,22]": -2.5, "log_hazard(22,inf]": -3.0},
    "spline": {"Intercept": -4.0, "log_time": 1.2, "spline[1]": 0.02, "spline[2]": -0.01},
}


def parametric(frame, dist="weibull", **options):
    defaults = {"time": "time", "event": "event", "covariates": COLUMNS} | OPTIONS.get(dist, {})
    return ordsurv.parametric(frame, dist=dist, **defaults | options)


def log_survival(dist, p, eta, t, ends):
    """By the textbook formulas; `ends` are a spline's boundary knots."""
    if dist == "gompertz":
        return -np.exp(p["Intercept"] + eta) * np.expm1(p["shape"] * t) / p["shape"]
    if dist == "piecewise":
        spent = np.diff(np.minimum(t[:, None], [0, *BREAKS, np.inf]))
        return -np.exp(eta) * (spent @ np.exp([p[name] for name in TRUE[dist]]))
    y = np.log(t)
    if dist == "spline":
        (low, high), s = np.log(ends), p["Intercept"] + p["log_time"] * y
        for j, knot in enumerate(np.log(KNOTS), 1):
            share, cubes = (
                (high - knot) / (high - low),
                (y[:, None] - [knot, low, high]).clip(0) ** 3,
            )
            s = s + p[f"spline[{j}]"] * (cubes @ [1, -share, share - 1])
        return -np.exp(s + eta)
    z = (y - p["Intercept"] - eta) / np.exp(p.get("log_scale", 0))
    if dist == "gengamma":
        tail = special.gammaincc if p["Q"] > 0 else special.gammainc
        return np.log(tail(p["Q"] ** -2, p["Q"] ** -2 * np.exp(p["Q"] * z)))
    return {"lognormal": stats.norm, "loglogistic": stats.logistic}.get(dist, stats.gumbel_l).logsf(
        z
    )


def log_hazard(*arguments, t, ends):
    change = log_survival(*arguments, t * (1 - 1e-4), ends) - log_survival(
        *arguments, t * (1 + 1e-4), ends
    )
    return np.log(change / (2e-4 * t))


def mixed_censoring(rows=400):
    frame = make_frame(rows).assign(known=lambda f: f["known"] - 2)
    kind = np.where(frame["event"] == 0, 0, 1 + frame["firm"] % 3)
    left = (kind == 2) & (frame["entry"] == 0)
    upper = np.select([kind == 0, kind == 3], [np.inf, 1.3 * frame["time"]], frame["time"])
    return frame.assign(upper=upper, time=frame["time"].mask(left, 0))


def spline_ends(frame):
    ended = frame[frame["upper"] < np.inf]
    middle = ((ended["time"] + ended["upper"]) / 2).where(ended["time"] > 0, ended["upper"])
    return middle.min(), middle.max()


@pytest.mark.parametrize("dist", TRUE)
def test_every_censoring_against_finite_differences_of_the_definition(dist):
    frame = mixed_censoring()
    roles = {"event": None, "time_upper": "upper", "entry": "entry", "offset": "known"}
    fit = parametric(frame, dist, weights="weight", cluster="firm", **roles)
    lower, upper, entry = (
        frame[name].to_numpy().clip(1e-300, 1e4) for name in ("time", "upper", "entry")
    )
    members, ends = pd.get_dummies(frame["firm"]).to_numpy(float), spline_ends(frame)
    root = np.linalg.cholesky(fit.cov)  # differences are taken in units of standard errors

    def by_cluster(move):
        p = dict(fit.params + root @ move)
        model = (
            dist,
            p,
            (frame[COLUMNS] @ [p[name] for name in COLUMNS] + frame["known"]).to_numpy(),
        )
        with np.errstate(all="ignore"):
            at_lower, at_upper, at_entry = (
                log_survival(*model, t, ends) for t in (lower, upper, entry)
            )
            between = np.log(-np.expm1(at_upper - at_lower)) * (frame["upper"] < np.inf)
            ending = np.where(lower == upper, log_hazard(*model, t=lower, ends=ends), between)
        return (frame["weight"].to_numpy() * (at_lower + ending - at_entry)) @ members

    origin = np.zeros(len(root))
    scores = central_differences(by_cluster, origin, 3e-3)
    hessian = central_differences(
        lambda m: central_differences(by_cluster, m, 3e-3).sum(axis=1), origin, 3e-3
    )
    assert fit.loglik == pytest.approx(by_cluster(origin).sum(), rel=1e-8)
    assert_allclose(scores.sum(axis=1), 0, atol=1e-4)
    influence = np.linalg.solve(hessian, scores)
    assert_allclose(influence @ influence.T, np.eye(len(root)), atol=1e-3)


@pytest.mark.parametrize("dist", TRUE)
def test_true_parameters_are_recovered(dist):
    rng, rows, ends = np.random.default_rng(5), 20_000, (0.01, 60)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=COLUMNS)
    true = TRUE[dist] | dict(zip(COLUMNS, [0.5, -0.3, 0.0], strict=True))
    eta, target = frame.to_numpy() @ [0.5, -0.3, 0], np.log(rng.random(rows))
    low, high = np.full(rows, 1e-4), np.full(rows, 100.0)
    for _ in range(35):
        middle = np.sqrt(low * high)
        early = log_survival(dist, true, eta, middle, ends) > target
        low, high = np.where(early, middle, low), np.where(early, high, middle)
    if dist == "spline":
        low[:2] = ends  # these two fix its boundary knots
    watch = np.r_[99, 99, rng.uniform(5, 60, rows - 2)]
    frame = frame.assign(time=np.minimum(low, watch).clip(ends[0]), event=low < watch)
    fit = parametric(frame, dist)
    assert set(fit.params.index) == set(true)
    assert ((fit.params - pd.Series(true)).abs() / fit.bse).max() < 3.3


@pytest.mark.parametrize("dist", TRUE)
def test_predictions_against_the_definition(dist):
    frame, times = mixed_censoring(), np.array([0.5, 10, 31, 90])
    fit = parametric(frame, dist, event=None, time_upper="upper", offset="known")
    new, ends = frame[:1].assign(age=8.0), spline_ends(frame)

    def model(values):
        p = dict(zip(fit.params.index, values, strict=True))
        return dist, p, new[COLUMNS].iloc[0] @ [p[name] for name in COLUMNS] + new["known"].iloc[0]

    theta = fit.params.to_numpy()
    assert_allclose(
        fit.predict_survival(new, times).iloc[0],
        np.exp(log_survival(*model(theta), times, ends)),
        1e-9,
    )
    assert_allclose(
        np.log(fit.predict_hazard(new, times + 1).iloc[0]),
        log_hazard(*model(theta), t=times + 1, ends=ends),
        0,
        1e-7,
    )
    assert_allclose(
        fit.predict_survival(new, fit.predict_quantile(new, [0.01, 0.5, 0.8]).iloc[0]),
        [[0.99, 0.5, 0.2]],
        1e-9,
    )
    assert_array_equal(fit.predict_survival(new, [-1, 0, 8], given="age"), 1)
    assert fit.predict_survival(new, np.inf).iloc[0, 0] < 0.2

    def log_hazard_since_8(values):
        logs = log_survival(*model(values), np.r_[8, times[1:]], ends)
        return np.log(logs[0] - logs[1:])

    gradient = central_differences(log_hazard_since_8, theta, 1e-6)
    margin = 1.6448536 * np.sqrt(np.diag(gradient.T @ fit.cov.to_numpy() @ gradient))
    band = fit.predict_survival_interval(new, times[1:], given="age", level=0.9)
    for name, sign in [("survival", 0), ("lower", 1), ("upper", -1)]:
        assert_allclose(
            band[name].iloc[0], np.exp(-np.exp(log_hazard_since_8(theta) + sign * margin)), 1e-5
        )


@pytest.mark.parametrize("shape", [-8, -2, -0.3, -0.03, 0.03, 0.5, 1, 3, 12])
def test_the_log_gamma_tail_against_mpmath(shape):
    z = np.array([-7, -2.5, -0.4, 0, 0.2, 1, 3, 6]) / max(1, abs(shape) / 3)
    kernel = _core.Lifetime("gamma", "spline", np.array([0.0, 1]), np.array([0.0, 1, shape]))

    def exact(w, q):
        edge = mp.exp(q * w) / q**2
        return mp.log(
            mp.gammainc(1 / q**2, *((edge, mp.inf) if q > 0 else (0, edge)), regularized=True)
        )

    with mp.workdps(40):
        values = [
            (exact(mp.mpf(w), mp.mpf(shape)), mp.diff(lambda q, w=w: exact(w, q), shape)) for w in z
        ]
    assert_allclose(kernel.log_survival(z)[[0, 2]].T, np.array(values, float), 1e-10, 1e-13)


def test_the_log_gamma_is_normal_at_zero():
    z = np.linspace(-9, 30, 40)
    kernel = _core.Lifetime("gamma", "spline", np.array([0.0, 1]), np.array([0.0, 1, 0]))
    assert_allclose(kernel.log_survival(z)[0], stats.norm.logsf(z), 1e-12, 1e-15)


@pytest.mark.parametrize("dist", ["Weibull", "LogNormal", "LogLogistic"])
@pytest.mark.parametrize("interval", [False, True])
def test_against_lifelines(dist, interval):
    peer = getattr(pytest.importorskip("lifelines"), f"{dist}AFTFitter")()
    peer._scipy_fit_options = {"ftol": 1e-15, "maxiter": 500}  # or it stops early
    frame = make_frame().assign(upper=lambda f: f["month"].where(f["event"] == 1, np.inf))
    if interval:
        peer.fit_interval_censoring(frame[[*COLUMNS, "time", "upper"]], "time", "upper")
        fit = parametric(frame, dist.lower(), event=None, time_upper="upper")
    else:
        peer.fit(frame[[*COLUMNS, "time", "event", "entry"]], "time", "event", entry_col="entry")
        fit = parametric(frame, dist.lower(), entry="entry")
    location, names = peer.params_.index[0][0], ["Intercept", *COLUMNS]
    assert_allclose(fit.params[names], peer.params_[location][names], 1e-3)
    assert_allclose(fit.bse[names], peer.standard_errors_[location][names], 1e-3)
    assert_allclose(fit.loglik, peer.log_likelihood_, 1e-7)
    assert_allclose(fit.predict_quantile(frame)[0.5], peer.predict_median(frame), 2e-3)


@pytest.mark.parametrize(
    ("dist", "fitter", "arguments"),
    [
        ("exponential", "Exponential", []),
        ("gengamma", "GeneralizedGamma", []),
        ("piecewise", "PiecewiseExponential", [BREAKS]),
    ],
)
def test_against_lifelines_with_no_covariates(dist, fitter, arguments):
    frame = make_frame()
    peer = getattr(pytest.importorskip("lifelines"), f"{fitter}Fitter")(*arguments).fit(
        frame["time"], frame["event"]
    )
    fit = parametric(frame, dist, covariates=None)
    assert_allclose(fit.loglik, peer.log_likelihood_, 1e-7)
    assert_allclose(fit.predict_survival(frame[:1], [5, 30]).iloc[0], peer.predict([5, 30]), 1e-3)


@pytest.mark.parametrize("dist", TRUE)
def test_splitting_rows_changes_nothing(dist):
    frame = make_frame().assign(loan=range(300))
    pieces = ordsurv.split_periods(frame, time="time", event="event", entry="entry", width=4)
    assert_same_fit(*(parametric(f, dist, entry="entry", cluster="loan") for f in (pieces, frame)))


@pytest.mark.parametrize("dist", TRUE)
@pytest.mark.parametrize("unit", [1e-6, 3e7])
def test_the_unit_of_time_changes_nothing(dist, unit):
    frame = make_frame()
    options = {name: np.multiply(ages, unit) for name, ages in OPTIONS.get(dist, {}).items()}
    fit, plain = (
        parametric(frame.assign(time=frame["time"] * unit), dist, **options),
        parametric(frame, dist),
    )
    assert_allclose(fit.summary().loc[COLUMNS], plain.summary().loc[COLUMNS], 1e-5)
    assert fit.loglik == pytest.approx(plain.loglik - fit.events * np.log(unit), rel=1e-9)


def test_families_compare_with_each_other_but_not_with_cox():
    frame = make_frame()
    fits = {dist: parametric(frame, dist) for dist in TRUE} | {
        "straight": parametric(frame, "spline", knots=0)
    }
    table = ordsurv.compare(fits)
    assert table.loc["straight", "aic"] == pytest.approx(table.loc["weibull", "aic"])
    assert table.loc["gengamma", "loglik"] >= table.loc[["weibull", "lognormal"], "loglik"].max()
    with pytest.raises(ValueError, match=r"full likelihood.*partial likelihood"):
        ordsurv.compare(fits | {"cox": ordsurv.cox(frame, time="time", event="event")})


def test_a_row_that_could_end_at_any_time_adds_nothing():
    frame = mixed_censoring()
    frame.loc[:4, ["time", "upper"]] = 0, np.inf
    assert_same_fit(*(parametric(f, event=None, time_upper="upper") for f in (frame, frame[5:])))


def test_a_falling_gompertz_hazard_may_never_reach_a_quantile():
    frame = make_frame().assign(time=lambda f: f["time"] ** 3)
    assert_array_equal(
        parametric(frame, "gompertz").predict_quantile(frame[:2].assign(a=-9), 0.99), np.inf
    )


@pytest.mark.parametrize(
    ("options", "change", "name"),
    [
        ({"dist": "piecewise", "breaks": [1e-3, 10]}, {}, r"log_hazard\(0,0.001\]"),
        ({"dist": "piecewise", "breaks": [10, 1e3]}, {}, r"log_hazard\(1000,inf\]"),
        (
            {"dist": "gengamma", "covariates": None},
            {"time": np.linspace(0.01, 1, 300), "event": 1},
            "'Q'",
        ),
        ({"covariates": None}, {"time": 5.0}, "log_scale"),
    ],
)
def test_parameters_with_no_finite_estimate(options, change, name):
    with pytest.warns(ordsurv.ConvergenceWarning, match=name):
        fit = parametric(make_frame().assign(**change), **options)
    assert not fit.summary().isna().any(axis=None)


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"entry": "entry"}, {"entry": -1}, "'entry' is negative"),
        ({"entry": "entry"}, {"entry": 30}, "'entry' is not before 'time'"),
        ({"event": None, "time_upper": "up"}, {"up": 3}, "'up' is below 'time'"),
        ({"event": None, "time_upper": "up"}, {"up": np.inf}, "'up' has no events"),
        ({"event": None, "time_upper": "up"}, {"up": np.nan}, "'up' is missing"),
        ({"event": None, "time_upper": "up"}, {"up": 0, "time": 0}, "'up' is not positive"),
        ({"breaks": [3]}, {}, "breaks= does not apply"),
        ({"dist": "piecewise", "breaks": None}, {}, "needs breaks="),
        ({"dist": "piecewise", "breaks": [5, 5]}, {}, "increasing"),
        ({"dist": "spline", "knots": [500]}, {}, "between the first and last event"),
        ({"dist": "gamma"}, {}, "dist must be one of.*'spline'"),
    ],
)
def test_bad_input(options, change, message):
    with pytest.raises(ValueError, match=message):
        parametric(make_frame().assign(**change), **options)


def test_a_hazard_that_overflows_leaves_no_survivors():
    frame = make_frame()
    fit = ordsurv.parametric(frame, time="time", event="event", covariates=["a"])
    survival = fit.predict_survival({"a": [1e4], "age": [5]}, [4, 6], given="age")
    assert survival.to_numpy().tolist() == [[1, 0]]


@pytest.mark.parametrize("missing", ["raise", "drop"])
def test_live_loans_with_no_upper_end_are_not_dropped(missing):
    frame = make_frame()
    frame["upper"] = (frame["time"] + 1).where(frame["event"] == 1)
    with pytest.raises(ValueError, match=r"'upper' .*is missing .* give a live loan infinity"):
        ordsurv.parametric(frame, time="time", time_upper="upper", missing=missing)


def inspected_once():
    rng = np.random.default_rng(3)
    life, seen = rng.weibull(1.2, 1000) * 150, rng.integers(1, 61, 1000) * 1.0
    return life < seen, seen


def test_a_spline_that_would_fall_is_the_best_that_does_not():
    """Beside SciPy's constrained maximum, on a basis written out here."""
    failed, seen = inspected_once()
    ends = {"time": np.where(failed, 0, seen), "time_upper": np.where(failed, seen, np.inf)}
    with pytest.warns(ordsurv.ConvergenceWarning, match="held at zero"):
        fit = ordsurv.parametric(**ends, dist="spline", knots=[30, 45])
    curve = fit.predict_survival({"row": [0]}, np.geomspace(0.01, 1000, 2000))
    assert fit.converged
    assert (np.diff(curve) <= 0).all()

    low, high = np.log([seen[failed].min(), seen[failed].max()])

    def basis(t):
        def cube(knot):
            return np.maximum(t - knot, 0) ** 3

        shares = {knot: (high - knot) / (high - low) for knot in np.log([30, 45])}
        terms = [cube(k) - s * cube(low) - (1 - s) * cube(high) for k, s in shares.items()]
        return np.column_stack([np.ones(len(t)), t, *terms])

    def loss(a):
        hazard = np.exp(basis(np.log(seen)) @ a)
        return hazard[~failed].sum() - np.log(-np.expm1(-hazard[failed])).sum()

    slopes = np.diff(basis(np.linspace(low - 0.1, high + 0.1, 400)), axis=0) * 100
    rising = LinearConstraint(slopes, 0)
    best = minimize(loss, [-5, 1, 0, 0], method="SLSQP", constraints=rising, tol=1e-12)
    assert fit.loglik == pytest.approx(-best.fun, abs=1e-4)
    assert minimize(loss, best.x, method="Nelder-Mead").fun < best.fun - 0.01


def twelfths():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"time": rng.integers(1, 37, 500) / 12, "event": rng.random(500) < 0.5})


@pytest.mark.parametrize("narrow", ["times", "breaks", "ages"])
def test_float32_falls_in_the_same_pieces(narrow):
    def answers(narrow):
        kind = dict.fromkeys(["times", "breaks", "ages"], float) | {narrow: np.float32}
        frame, breaks = twelfths().astype({"time": kind["times"]}), np.arange(1, 25) / 12
        spell = {"time": "time", "event": "event"}
        fit = ordsurv.parametric(
            frame, **spell, dist="piecewise", breaks=breaks.astype(kind["breaks"])
        )
        table = ordsurv.compare({1: fit, 2: ordsurv.parametric(frame, **spell)})
        return [*table["aic"], *fit.predict_hazard(frame[:1], breaks.astype(kind["ages"])).iloc[0]]

    assert_allclose(answers(narrow), answers(None), 1e-6)


@pytest.mark.parametrize("narrow", ["entry", "time", "upper"])
def test_limits_that_differ_only_as_float32_are_equal(narrow):
    frame = twelfths().assign(upper=lambda f: f["time"] + ~f["event"])
    frame["entry"] = frame["time"] * ~frame["event"]
    roles = {"time": "time", "time_upper": "upper", "entry": "entry"}
    fit = ordsurv.parametric(frame.astype({narrow: "float32"}), **roles)
    assert_allclose(fit.params, ordsurv.parametric(frame, **roles).params, 1e-5)


def test_a_numpy_duration_is_an_age_and_not_a_number_of_knots():
    frame = twelfths().assign(time=lambda f: pd.to_timedelta(12 * f["time"], "D"))
    knot = np.timedelta64(7, "D")
    fit = ordsurv.parametric(frame, time="time", event="event", dist="spline", knots=knot)
    assert len(fit.params) == 3


def test_default_knots_give_way_to_coarse_times():
    years = {"time": [1, 2, 3, 3], "event": [1, 1, 1, 0], "n": [10, 60, 10, 200]}
    roles = {"time": "time", "event": "event", "counts": "n", "dist": "spline"}
    assert_same_fit(
        ordsurv.parametric(years, **roles), ordsurv.parametric(years, knots=[2], **roles)
    )


def test_other_upper_limits_are_another_outcome():
    lower = np.arange(1.0, 30)
    fits = {k: ordsurv.parametric(time=lower, time_upper=lower + k) for k in (1, 6)}
    with pytest.raises(ValueError, match="different rows, outcomes"):
        ordsurv.compare(fits)


def test_a_hazard_that_runs_away_before_the_entries_is_named():
    rng = np.random.default_rng(0)
    entry = rng.uniform(3, 20, 3000)
    time = entry / rng.random(3000) ** 2  # a hazard of 0.5 / age, which has no finite total
    book = {"entry": entry, "time": np.minimum(time, 60), "event": time < 60}
    with pytest.warns(ordsurv.ConvergenceWarning, match="'Intercept': the rows enter late"):
        fit = ordsurv.parametric(book, time="time", event="event", entry="entry", dist="spline")
    assert fit.bse["Intercept"] == np.inf
    later = fit.predict_survival({"age": [10]}, [40], given="age")
    assert_allclose(later, 0.5, rtol=0.05)


def seasoned(seed, lifetimes, watch):
    rng = np.random.default_rng(seed)
    x, life = lifetimes(rng)
    entry = rng.uniform(24, 48, len(x))
    end = entry + watch(rng)
    frame = pd.DataFrame({"entry": entry, "time": np.minimum(life, end), "event": life <= end})
    return frame.assign(x=x)[life > entry]


def skewed(rng):
    x = rng.lognormal(0, 1.5, 1000)
    return x, 60 * rng.lognormal(0, 1, 1000) * np.exp(-0.4 * np.minimum(x, 3))


LATE = {"entry": "entry", "time": "time", "event": "event", "covariates": "x"}


def test_the_generalised_gamma_finds_the_maximum_at_a_negative_shape():
    frame = seasoned(32, skewed, lambda rng: rng.uniform(1, 120, 1000))
    fit = ordsurv.parametric(frame, dist="gengamma", **LATE)
    assert fit.loglik == pytest.approx(-1376.31, abs=0.01)  # flexsurv's
    assert fit.params["Q"] < 0


@pytest.mark.parametrize("seed", range(33, 37))
def test_no_slope_beats_the_log_logistic_fit_among_wild_rows(seed):
    frame = seasoned(seed, skewed, lambda rng: rng.uniform(1, 30, 1000))[:200]
    options = LATE | {"dist": "loglogistic"}
    with warnings.catch_warnings(action="ignore"):
        fit = ordsurv.parametric(frame, **options)
        options |= {"covariates": None, "offset": "known"}
        held = [frame.assign(known=slope * frame["x"]) for slope in (-0.1, -0.3, -0.6)]
        best = max(ordsurv.parametric(rows, **options).loglik for rows in held)
    assert fit.loglik > best - 1e-6 or not fit.converged


def test_late_entry_with_a_falling_hazard_is_not_called_separation():
    def cured(rng):
        x = rng.normal(size=1000)
        is_cured = rng.random(1000) < 0.7
        return x, np.where(is_cured, np.inf, 24 * rng.weibull(2, 1000) * np.exp(-0.4 * x))

    with pytest.warns(ordsurv.ConvergenceWarning, match="the rows enter late"):
        ordsurv.parametric(seasoned(0, cured, lambda rng: 60), dist="lognormal", **LATE)


def test_a_cured_share_has_the_interval_of_a_great_age():
    rng = np.random.default_rng(1)
    life = np.where(rng.random(1500) < 0.8, np.inf, np.ceil(rng.exponential(12, 1500)))
    frame = pd.DataFrame({"time": np.minimum(life, 60), "event": life <= 60})
    fit = ordsurv.parametric(frame, time="time", event="event", dist="gompertz")
    assert_allclose(*(fit.predict_survival_interval(frame[:1], [t]) for t in (np.inf, 1e4)))


def test_dask_takes_the_second_start_too():
    dd = pytest.importorskip("dask.dataframe")
    frame = seasoned(35, skewed, lambda rng: rng.uniform(1, 30, 1000))[:200]
    whole, spread = (
        ordsurv.parametric(rows, dist="loglogistic", **LATE)
        for rows in (frame, dd.from_pandas(frame, npartitions=3))
    )
    assert_allclose(spread.params, whole.params, 1e-6)


def test_old_loans_beside_young_ones_give_no_warning():
    rng = np.random.default_rng(0)
    entry = rng.uniform(0, 120, 5000)
    life = 12 * ((entry / 12) ** 1.5 + rng.exponential(size=5000)) ** (1 / 1.5)
    with warnings.catch_warnings(action="error"):
        fit = ordsurv.parametric(time=life, event=np.ones(5000), entry=entry)
    assert fit.params["Intercept"] == pytest.approx(np.log(12), abs=0.1)


@pytest.mark.parametrize("coded", [16, 33, 60])
@pytest.mark.parametrize("dist", ["loglogistic", "gengamma"])
def test_a_common_code_for_missing_does_not_hide_the_maximum(coded, dist):
    rng = np.random.default_rng(25)
    x = rng.normal(size=400)
    age, entry = np.exp(3 + 0.7 * x + 0.4 * rng.logistic(size=400)), rng.uniform(0, 25, 400)
    x[:coded] = -99
    rows = pd.DataFrame({"entry": entry, "age": age.clip(0, entry + 40), "x": x})
    rows = rows.assign(event=age < entry + 40).query("age > entry")
    roles = {"time": "age", "event": "event", "entry": "entry", "dist": dist}
    held = roles | {"offset": "known", "dist": dist.replace("gengamma", "lognormal")}  # nested
    with warnings.catch_warnings(action="ignore"):
        near_truth = ordsurv.parametric(rows.eval("known = 0.7 * x"), **held)
    assert ordsurv.parametric(rows, covariates="x", **roles).loglik >= near_truth.loglik


def simple_lifetimes(seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=300)
    return x, rng.weibull(1.5, 300) * 40 * np.exp(-0.4 * x)


@pytest.mark.parametrize("dist", ["weibull", "lognormal", "gengamma", "gompertz", "spline"])
@pytest.mark.parametrize("share", [2e-5, 9e-6, 1e-8, 1e-11])
def test_narrow_intervals_tend_to_exact_times(dist, share):
    x, age = simple_lifetimes()
    roles = {"covariates": x, "dist": dist, "counts": np.arange(300) % 3}
    lower, upper = age * (1 - share / 2), age * (1 + share / 2)
    exact = ordsurv.parametric(time=age, time_upper=age, **roles)
    fit = ordsurv.parametric(time=lower, time_upper=upper, **roles)
    assert_allclose(fit.params, exact.params, 1e-5)
    assert_allclose(fit.bse, exact.bse, 1e-4)
    assert fit.loglik == pytest.approx(exact.loglik + np.log(upper - lower) @ roles["counts"])


@pytest.mark.parametrize("seed", range(8))
def test_reviews_too_rare_for_the_family_leave_it_unidentified(seed):
    x, age = simple_lifetimes(seed)
    yearly = {"time": age // 12 * 12, "time_upper": age // 12 * 12 + 12}
    once = {"time": np.where(age < 24, 0, 24), "time_upper": np.where(age < 24, 24, np.inf)}
    with pytest.warns(ordsurv.ConvergenceWarning, match=r"log_hazard\(0,6\]"):
        ordsurv.parametric(covariates=x, dist="piecewise", breaks=[6, 12, 24], **yearly)
    with pytest.warns(ordsurv.ConvergenceWarning, match="'shape'"):
        ordsurv.parametric(covariates=x, dist="gompertz", **once)


@pytest.mark.parametrize(
    ("dist", "power", "limits"),
    [
        ("weibull", 1, [0, np.inf]),
        ("weibull", 2, [np.inf, 0]),
        ("spline", 1, [0, np.inf]),
        ("spline", 2, [np.inf, 0]),
        ("gengamma", 0.5, [0, np.inf]),
        ("gengamma", 3, [np.inf, 0]),
        ("lognormal", 3, [0, 0]),
        ("loglogistic", 1, [0, 0]),
        ("loglogistic", 3, [np.inf, 0]),
    ],
)
def test_the_hazard_at_either_end_is_its_limit(dist, power, limits):
    x, age = simple_lifetimes()
    fit = ordsurv.parametric(time=age**power, event=age > 0, covariates=x, dist=dist)
    assert fit.predict_hazard({"x0": [0.0]}, [0, np.inf]).iloc[0].tolist() == limits


def test_a_hazard_with_a_finite_limit_keeps_it():
    _, age = simple_lifetimes()
    level, rising = (
        ordsurv.parametric(time=age, event=age > 0, dist=x) for x in ("exponential", "gompertz")
    )
    assert_allclose(level.predict_hazard({"x": [0]}, [0, np.inf]), 1 / age.mean(), 1e-6)
    limits = [[np.exp(rising.params["Intercept"]), np.inf]]
    assert_allclose(rising.predict_hazard({"x": [0]}, [0, np.inf]), limits)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("weights", [None, "balance"])
def test_pieces_that_nobody_is_at_risk_in_change_nothing(seed, weights):
    rng = np.random.default_rng(seed)
    x, entry = rng.normal(size=500), rng.choice([12, 15, 70, 80], 500)
    life = np.ceil(rng.exponential(30 * np.exp(-0.5 * x)))
    rows = {"x": x, "entry": entry, "time": entry + life.clip(0, 20), "event": life <= 20}
    options = LATE | {"dist": "piecewise", "weights": weights}
    rows["balance"] = rng.uniform(0, 1e9, 500)
    plain = ordsurv.parametric(rows, breaks=[24, 60], **options)
    with pytest.warns(ordsurv.ConvergenceWarning, match=r"\(0,3\].*\(6,12\].*\(40,60\]': no row"):
        fit = ordsurv.parametric(rows, breaks=[3, 6, 12, 24, 40, 60], **options)
    assert fit.loglik == pytest.approx(plain.loglik)
    assert_allclose(fit.summary()[np.isfinite(fit.bse)], plain.summary(), 1e-4)
    ages = [2, 10, 50, 90]
    assert_allclose(fit.predict_survival(rows, ages), plain.predict_survival(rows, ages), 1e-4)


def test_default_knots_do_not_follow_the_unit_of_the_weights():
    _, age = simple_lifetimes()
    first, *others = (
        ordsurv.parametric(time=age, event=age > 0, dist="spline", weights=np.full(300, weight))
        for weight in (1, 0.1, 0.3, 0.7)
    )
    assert_allclose([fit.params for fit in others], [first.params] * 3, 1e-6)


def test_events_at_other_ages_are_another_outcome():
    _, age = simple_lifetimes()
    fits = {k: ordsurv.parametric(time=age, event=np.arange(300) % 2 == k) for k in (0, 1)}
    with pytest.raises(ValueError, match="different rows"):
        ordsurv.compare(fits)
