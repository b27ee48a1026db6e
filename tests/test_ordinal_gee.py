from functools import partial

import numpy as np
import pandas as pd
import pytest
from helpers import COLUMNS, make_frame
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, optimize, special

import ordsurv

gee = partial(
    ordsurv.ordinal_gee, outcome="r0", covariates=COLUMNS, cluster="firm", unit="loan", time="time"
)
STRUCTURES = ["independence", "equal", "ar1"]


def make_loans(rows=400, seed=0):
    """Firms with up to three loans, whose labels recur and whose ratings persist."""
    frame, rng = make_frame(rows, seed), np.random.default_rng(seed)
    frame = frame.assign(firm=frame["firm"] // 2, loan=rng.integers(0, 3, rows))
    lasting = rng.normal(size=(rows, 3))[frame["firm"], frame["loan"]]
    latent = frame[COLUMNS] @ [0.6, -0.4, 0.2] + lasting + rng.normal(size=rows)
    return frame.assign(r0=np.digitize(latent, [-1, 0, 1.2]) + 1)


LOANS = make_loans()


def working(structure, a, visits):
    lag = np.abs(np.subtract.outer(range(visits), range(visits)))
    return a**lag if structure == "ar1" else np.where(lag, a, 1.0)


class Dense:
    """The estimating equations with every matrix written out."""

    def __init__(self, frame, structure, weighted):
        self.structure, self.units = structure, []
        sizes = frame.groupby("firm")["loan"].nunique()
        for (firm, _), unit in frame.sort_values("time").groupby(["firm", "loan"]):
            weight = 1 / (sizes[firm] * len(unit)) if weighted else 1
            below = (unit[["r0"]].to_numpy() <= [1, 2, 3]).ravel()
            design = np.hstack(
                [np.tile(np.eye(3), (len(unit), 1)), -unit[COLUMNS].to_numpy().repeat(3, 0)]
            )
            self.units.append((firm, weight, below, design))

    def terms(self, theta, a):
        between = np.exp(-np.abs(np.subtract.outer(theta[:3], theta[:3])) / 2)
        for firm, weight, below, design in self.units:
            mean = special.expit(design @ theta)
            root = np.sqrt(mean * (1 - mean))
            inverse = linalg.inv(np.kron(working(self.structure, a, len(below) // 3), between))
            yield firm, weight * inverse, (below - mean) / root, design * root[:, None]

    def solve(self, theta, a):
        for _ in range(25):
            terms = list(self.terms(theta, a))
            bread = linalg.inv(sum(d.T @ v @ d for _, v, _, d in terms))
            scores = pd.DataFrame([d.T @ v @ r for _, v, r, d in terms], [t[0] for t in terms])
            theta = theta + (step := bread @ scores.sum().to_numpy())
            if np.abs(step).max() < 1e-9:
                break
        scores = scores.groupby(level=0).sum().to_numpy()
        return theta, bread @ scores.T @ scores @ bread

    def first_stage(self, theta):
        def form(a):
            return sum(r @ v @ r for _, v, r, _ in self.terms(theta, a))

        return optimize.minimize_scalar(form, bounds=(0, 0.6), options={"xatol": 1e-8}).x

    def without_bias(self, first):
        def slope(visits):
            up, down = (
                linalg.inv(working(self.structure, first + h, visits)) for h in (1e-6, -1e-6)
            )
            return up - down

        units = [(weight * slope(len(u) // 3), len(u) // 3) for _, weight, u, _ in self.units]
        return optimize.brentq(
            lambda a: sum((d * working(self.structure, a, t)).sum() for d, t in units), 0, 0.99
        )


@pytest.mark.parametrize("weighting", ["cluster", "none"])
@pytest.mark.parametrize("structure", STRUCTURES)
def test_against_dense_matrices(structure, weighting):
    frame = LOANS[LOANS["firm"] < 22]
    fit = gee(frame, correlation=structure, weighting=weighting)
    dense, theta, a = Dense(frame, structure, weighting == "cluster"), fit.params.to_numpy(), 0.0
    if structure != "independence":
        for _ in range(5):
            theta = dense.solve(theta, a := dense.first_stage(theta))[0]
        a = dense.without_bias(a)
    theta, cov = dense.solve(theta, a)
    assert fit.corr == pytest.approx(a, abs=1e-6)
    assert_allclose(fit.params, theta, atol=1e-6)
    assert_allclose(fit.cov, cov, 1e-5, 1e-7)


def test_independence_is_the_weighted_ordinal_fit():
    visits = LOANS.groupby(["firm", "loan"])["a"].transform("size")
    frame = LOANS.assign(w=1 / (visits * LOANS.groupby("firm")["loan"].transform("nunique")))
    options = {"outcome": "r0", "covariates": COLUMNS, "cluster": "firm"}
    fit, weighted = gee(frame), ordsurv.ordinal(frame, weights="w", **options)
    assert_allclose(fit.params, weighted.params, 1e-9)
    assert_allclose(fit.bse, weighted.bse, 0.1)
    rows = frame.assign(w=1 / frame.groupby("firm")["a"].transform("size"))
    assert_allclose(
        gee(frame, unit=None).params, ordsurv.ordinal(rows, weights="w", **options).params, 1e-9
    )


def assert_same(fit, other):
    assert_allclose(fit.summary(), other.summary(), 1e-6)
    assert fit.corr == pytest.approx(other.corr, abs=1e-8)


@pytest.mark.parametrize("structure", STRUCTURES)
def test_repeating_a_clusters_units_changes_nothing(structure):
    again = LOANS[LOANS["firm"] == 3].assign(loan=lambda f: f["loan"] + 10)
    fits = (gee(frame, correlation=structure) for frame in (pd.concat([LOANS, again]), LOANS))
    assert_same(*fits)


@pytest.mark.parametrize(
    "times",
    [
        lambda t: np.exp(t / 10),
        lambda t: pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(t, "D"),
        lambda t: pd.Categorical(t.astype(str), t.sort_values().astype(str), ordered=True),
        lambda t: pd.Categorical(t, t),
        lambda t: (pd.Timestamp("2020-01-01") + pd.to_timedelta(t, "D")).astype(str),
    ],
)
def test_time_only_orders_the_visits(times):
    moved = LOANS.assign(time=times(LOANS["time"]), loan=LOANS["loan"].map("L{}".format))
    moved = moved.sample(frac=1, random_state=1)
    assert_same(gee(moved, correlation="ar1"), gee(LOANS, correlation="ar1"))


def test_sizes_are_counted_after_dropping():
    gaps = LOANS.assign(a=LOANS["a"].where(LOANS.index >= 40))
    assert_same(gee(gaps, correlation="ar1", missing="drop"), gee(LOANS[40:], correlation="ar1"))


@pytest.mark.parametrize("structure", ["equal", "ar1"])
def test_blocks_and_threads(structure):
    copies = pd.concat([LOANS.assign(firm=LOANS["firm"] + 1000 * k) for k in range(49)])
    one, two = (gee(copies, correlation=structure, threads=threads) for threads in (1, 3))
    assert_array_equal(one.cov, two.cov)
    fit = gee(LOANS, correlation=structure)
    assert_allclose(one.params, fit.params, 1e-6)
    assert_allclose(7 * one.bse, fit.bse, 1e-6)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (LOANS, {"correlation": "ar1", "time": None}, "needs time="),
        (LOANS, {"correlation": "equal", "unit": None}, "no unit has two"),
        (LOANS, {"time": "event"}, "'event' repeats within a 'loan' in"),
        (LOANS, {"time": "region", "correlation": "ar1"}, "'region' has no order"),
        (LOANS, {"weighting": "unit"}, "weighting must be one of"),
        (LOANS, {"unit": "r1"}, "'r1' is missing"),
        (
            pd.concat([LOANS, LOANS.assign(time=-1)]).reset_index(),
            {"unit": "index", "correlation": "equal"},
            "edge of its range",
        ),
    ],
)
def test_bad_input(frame, options, message):
    with pytest.raises(ValueError, match=message):
        gee(frame, **options)


def test_there_is_no_likelihood():
    fit = gee(LOANS, correlation="equal")
    assert not any(hasattr(fit, name) for name in ("loglik", "aic", "bic"))
    assert f"equal, {fit.corr:.4f}" in str(fit)
    with pytest.raises(ValueError, match="no likelihood"):
        ordsurv.compare({"gee": fit})
