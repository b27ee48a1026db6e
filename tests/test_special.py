import itertools
from pathlib import Path

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from helpers import central_differences
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats
from scipy import special as sc

from ordsurv import _core, special

INF = np.inf
BOUNDS = {
    "bvn_cdf": 1e-15,
    "logistic_copula_cdf": 1e-14,
    "bvn_logprob": 1e-9,
    "logistic_copula_logprob": 1e-9,
}
LOGPROBS = {
    "normal": special.bvn_logprob,
    **{f"t{df}": lambda *a, df=df: special.bvt_logprob(*a, df) for df in (1, 4, 9, 200)},
    **{f"copula{df}": lambda *a, df=df: special.logistic_copula_logprob(*a, df) for df in (1, 8)},
}


@pytest.mark.parametrize("name", BOUNDS)
def test_reference_values(name):
    path = Path(__file__).parent / "reference" / "kernels" / f"{name}.csv"
    table = pd.read_csv(path, float_precision="round_trip")
    expected, function = table.pop("expected").to_numpy(), getattr(special, name)
    together = function(*table.to_numpy().T)
    alone = np.array([function(*row) for row in table.to_numpy()])  # one shared correlation
    for values in (together, alone):
        assert (np.abs(values - expected) <= BOUNDS[name] * np.maximum(1, np.abs(expected))).all()
        assert "logprob" in name or ((values >= 0) & (values <= 1)).all()


def test_the_two_normal_methods_agree_at_every_correlation():
    x, y = 1.5 * np.random.default_rng(0).normal(size=(2, 500))
    for rho in np.linspace(-0.9249, 0.9249, 400):
        assert_allclose(special.bvn_cdf(x, y, rho), special.bvn_cdf(x, y, [rho] * 500), 0, 8e-16)


@pytest.mark.parametrize("df", [1, 2, 3, 8, 9, 30, 101])
def test_bivariate_t_against_quadrature(df):
    def exact(x, y, rho):
        def slice_at(u):
            spread = np.sqrt((1 - rho**2) * (df + u * u) / (df + 1))
            return stats.t.pdf(u, df) * sc.stdtr(df + 1, (y - rho * u) / spread)

        return integrate.quad(slice_at, -INF, x, epsabs=1e-13, epsrel=1e-13)[0]

    for point in [(0.3, -1.2, 0.6), (2.0, 1.0, -0.8), (0.0, 0.0, 0.3), (-3.0, -2.5, 0.95)]:
        assert special.bvt_cdf(*point, df) == pytest.approx(exact(*point), abs=1e-12)


@pytest.mark.parametrize(
    ("joint", "margin"),
    [
        (special.bvn_cdf, sc.ndtr),
        (lambda *a: special.bvt_cdf(*a, 5), lambda x: sc.stdtr(5, x)),
        (special.logistic_copula_cdf, sc.expit),
    ],
)
def test_infinite_limits_and_perfect_correlation(joint, margin):
    x = np.array([-INF, -6, -0.4, 0, 0.7, 9, INF])
    column = x[:, None]
    for rho in (-1, -0.97, 0, 0.5, 1):
        assert_allclose(joint(x, INF, rho), margin(x), 0, 1e-15)
        assert_array_equal(joint(-INF, x, rho), 0)
    assert_allclose(joint(x, column, 1), margin(np.minimum(x, column)), 0, 1e-15)
    assert_allclose(joint(x, column, -1), np.maximum(margin(x) + margin(column) - 1, 0), 0, 1e-15)


@pytest.mark.parametrize("logprob", LOGPROBS.values(), ids=LOGPROBS)
@pytest.mark.parametrize("spread", [1, 20])
def test_a_rectangle_is_the_sum_of_its_halves(logprob, spread):
    rng, n = np.random.default_rng(1), 2000
    lower = spread * rng.normal(size=(2, n))
    upper = lower + 10 ** rng.uniform(-4, 1.3, (2, n))
    middle = (lower[0] + upper[0]) / 2
    lower[rng.random((2, n)) < 0.2], upper[rng.random((2, n)) < 0.2] = -INF, INF
    rho = np.tanh(4 * rng.normal(size=n)).clip(-1 + 1e-9, 1 - 1e-9)
    whole = logprob(lower[1], upper[1], lower[0], upper[0], rho)
    left = logprob(lower[0], middle, lower[1], upper[1], rho)
    right = logprob(middle, upper[0], lower[1], upper[1], rho)
    assert np.isfinite(whole).all()
    assert_allclose(np.logaddexp(left, right), whole, 1e-9, 1e-9)


def test_degenerate_rectangles():
    assert special.bvn_logprob(-INF, INF, -INF, INF, 0.4) == 0
    assert_array_equal(special.bvn_logprob([1, 2, INF], [1, 1, INF], 0, 1, 0.4), -INF)
    assert special.bvn_logprob(0, 1, 2, 3, 1.0) == -INF
    assert special.bvn_logprob(30, INF, -INF, -40, -1.0) == pytest.approx(sc.log_ndtr(-40))
    assert special.bvn_logprob(-INF, -300, -INF, INF, 0.9) == pytest.approx(
        sc.log_ndtr(-300), 1e-12
    )
    speck = 2 * np.log(2.0**-40) + stats.multivariate_normal.logpdf(
        [1, 2], cov=[[1, 0.5], [0.5, 1]]
    )
    assert special.bvn_logprob(1, 1 + 2**-40, 2, 2 + 2**-40, 0.5) == pytest.approx(speck, 1e-11)


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (special.bvn_cdf, [0.1, 0.2, 0.3]),
        (special.logistic_copula_cdf, [0.1, 0.2, 0.3, 8]),
        (special.bvn_logprob, [8, 9, 0, 1, 0.3]),
        (special.logistic_copula_logprob, [0, 1, 0, 1, 0.3, 8]),
        (special.tvn_cdf, [0.1, 0.2, 0.3, 0.1, 0.2, 0.3]),
    ],
)
def test_nan_and_impossible_correlations(function, arguments):
    for k, value in enumerate(arguments):
        for bad in [np.nan, 1.01, -INF] if value == 0.3 and k == len(arguments) - 1 else [np.nan]:
            assert np.isnan(function(*arguments[:k], bad, *arguments[k + 1 :]))
            pair = function(*arguments[:k], [bad, value], *arguments[k + 1 :])
            assert np.isnan(pair[0])
            assert pair[1] == pytest.approx(function(*arguments))


def test_broadcasting_and_types():
    grid = special.bvt_cdf(np.arange(3)[:, None], np.float32([0.5, 1]), 0.2, [[4], [5], [4]])
    assert (grid.shape, grid.dtype) == ((3, 2), np.float64)
    assert grid[1, 0] == pytest.approx(special.bvt_cdf(1, 0.5, 0.2, 5), abs=1e-15)
    assert isinstance(special.bvn_cdf(0, 0, 0.5), np.float64)
    assert special.bvn_logprob(np.empty((0, 2)), 1, 0, 1, 0.5).shape == (0, 2)


@pytest.mark.parametrize("df", [0, 2.5, -1, INF, 10**6])
def test_bad_degrees_of_freedom(df):
    with pytest.raises(ValueError, match="df must be a whole number"):
        special.bvt_cdf(0, 0, 0.5, df)


def test_values_do_not_depend_on_length_or_threads():
    x, y = np.random.default_rng(2).normal(size=(2, 70_001))
    whole = special.bvn_cdf(x, y, 0.6, threads=1)
    assert_array_equal(special.bvn_cdf(x, y, 0.6, threads=3), whole)
    for n in range(70):
        assert_allclose(special.bvn_cdf(x[:n], y[:n], 0.6), whole[:n], 0, 4e-16)


@pytest.mark.parametrize("gap", [0.5, 1e-2, 1e-5, 1e-9, 1e-13])
def test_trivariate_normal_against_a_one_factor_quadrature(gap):
    """Loadings with few bits make the correlations, their products, exact."""
    rng = np.random.default_rng(3)
    slack = mp.mpf(2) ** round(np.log2(gap))
    for loadings in (
        [1, 1 - slack, slack - 1] if gap > 1e-7 else [1, 1 - slack, -0.5],
        [1, 1 - slack, 0.25],
    ):
        x = np.array(loadings, float) * 0.4 + float(mp.sqrt(slack)) * rng.normal(size=3)
        with mp.workdps(25):
            rest = [
                (mp.mpf(v), w, mp.sqrt(1 - w * w)) for v, w in zip(x[1:], loadings[1:], strict=True)
            ]
            edges = [v / w + k * s for v, w, s in rest for k in (-9, -3, 0, 3, 9)]
            points = sorted({-9, x[0], *(e for e in edges if -9 < e < x[0])})
            exact = mp.quad(
                lambda f, rest=rest: (
                    mp.npdf(f) * mp.fprod(mp.ncdf((v - w * f) / s) for v, w, s in rest)
                ),
                points,
            )
        rho = {
            pair: float(loadings[pair[0]] * loadings[pair[1]])
            for pair in itertools.permutations(range(3), 2)
        }
        for i, j, k in itertools.permutations(range(3)):
            value = special.tvn_cdf(x[i], x[j], x[k], rho[i, j], rho[i, k], rho[j, k])
            assert value == pytest.approx(float(exact), abs=1e-13)


def test_trivariate_orthants_singular_ones_too():
    rng = np.random.default_rng(4)
    vectors = rng.normal(size=(3, 3, 500)) * [[1], [1], [0]] ** (rng.random(500) < 0.5)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    rho = [(vectors[i] * vectors[j]).sum(axis=0) for i, j in [(0, 1), (0, 2), (1, 2)]]
    assert_allclose(
        special.tvn_cdf(0, 0, 0, *rho), 1 / 8 + np.arcsin(rho).sum(axis=0) / 4 / np.pi, 0, 1e-13
    )
    assert special.tvn_cdf(0.3, 0.1, 0.2, 1, 1, 1) == pytest.approx(sc.ndtr(0.1), abs=1e-14)
    assert special.tvn_cdf(0.3, INF, 0.2, 0.5, 0.4, 0.3) == pytest.approx(
        special.bvn_cdf(0.3, 0.2, 0.4)
    )
    assert np.isnan(special.tvn_cdf(0, 0, 0, 0.9, 0.9, -0.9))


def box_terms(point, df=0, logistic=False):
    slots = len(point)
    value, gradient, hessian = np.empty(1), np.empty(slots), np.empty(slots * slots)
    _core.logprob(list(np.array(point, float)[:, None]), value, df, logistic, gradient, hessian)
    return value[0], gradient, hessian.reshape(slots, slots)


def test_a_box_is_the_signed_sum_of_its_eight_corners():
    limits, rho = np.array([[-0.5, 0.7], [-INF, 0.2], [0.1, 2.0]]), [0.7, -0.2, 0.3]
    corners = sum(
        (-1) ** (3 - sum(sides)) * special.tvn_cdf(*limits[range(3), sides], *rho)
        for sides in itertools.product((0, 1), repeat=3)
    )
    assert np.exp(box_terms([*limits.ravel(), *rho])[0]) == pytest.approx(corners, abs=1e-11)


@pytest.mark.parametrize(("df", "logistic"), [(0, False), (5, False), (8, True)])
@pytest.mark.parametrize(
    "point",
    [
        [-0.5, 0.7, 0.1, 1.4, 0.6],
        [-INF, 0.3, 0.5, INF, -0.95],
        [6.0, 7.0, -9.0, -8.0, 0.8],
        [-0.5, 0.7, 0.1, 1.4, -1.0, 0.2, 0.6, 0.3, 0.5],
        [-INF, 0.7, 0.1, INF, -1.0, 0.2, -0.4, 0.7, 0.1],
        [4.0, 5.0, -6.0, -5.0, 1.0, INF, 0.7, 0.6, 0.5],
    ],
)
def test_derivatives_match_finite_differences(point, df, logistic):
    point = np.array(point)
    _, gradient, hessian = box_terms(point, df, logistic)
    first = central_differences(lambda p: box_terms(p, df, logistic)[0], point)
    second = central_differences(lambda p: box_terms(p, df, logistic)[1], point)
    assert_allclose(gradient, first, 1e-6, 1e-6)
    assert_allclose(hessian, second, 1e-5, 1e-5)


@pytest.mark.parametrize(
    ("link", "cdf"),
    [
        ("logit", lambda z: 1 / (1 + mp.exp(-z))),
        ("probit", mp.ncdf),
        ("cloglog", lambda z: -mp.expm1(-mp.exp(z))),
        ("loglog", lambda z: mp.exp(-mp.exp(-z))),
        ("cauchit", lambda z: 0.5 + mp.atan(z) / mp.pi),
    ],
)
def test_link_intervals_in_the_tails_and_when_narrow(link, cdf):
    far = 6.0 if "loglog" in link else 38.0
    lower = np.array([-far - 1, -far, -1.0, -0.2, 0.0, 0.5, 2.0, far, far])
    upper = lower + np.array([1, 1e-7, 3, 1e-3, 1e-9, 0.5, 1e-5, 0.01, 2])
    values = np.empty(len(lower))
    _core.link_logprob(link, lower, upper, values)
    with mp.workdps(400):
        exact = [
            float(mp.log(cdf(mp.mpf(b)) - cdf(mp.mpf(a))))
            for a, b in zip(lower, upper, strict=True)
        ]
    assert_allclose(values, exact, 1e-12)


def test_the_vector_logarithm_is_numpys():
    rng = np.random.default_rng(0)
    values = np.r_[np.exp(rng.uniform(-700, 700, 1000)), 1 + 1e-9, 1, 0, 5e-324, -1, np.inf, np.nan]
    with np.errstate(all="ignore"):
        assert_allclose(_core.log(values.copy()), np.log(values), 5e-16)
