"""Small simulated data and comparisons that several test files use."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

COLUMNS = ["a", "b", "c"]
RATERS = ["r0", "r1", "r2"]


def make_frame(rows=300, seed=0, raters=3):
    """One frame that every model can be fitted to."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 3))
    eta = x @ [0.6, -0.4, 0.2]
    frame = pd.DataFrame(x, columns=COLUMNS)
    life, watch = rng.exponential(20 * np.exp(-eta)), rng.uniform(1, 50, rows)
    frame["entry"] = rng.integers(0, 10, rows).astype(float)
    frame["time"] = frame["entry"] + np.minimum(life, watch)
    frame["month"] = np.ceil(frame["time"])
    frame["event"] = (life < watch).astype(int)
    frame["cause"] = frame["event"] * rng.integers(1, 3, rows)
    common = rng.normal(size=rows)
    for k in range(raters):
        grade = np.digitize(eta + 0.75 * common + 0.66 * rng.normal(size=rows), [-1, 0, 0.9])
        frame[f"r{k}"] = np.where(rng.random(rows) < 0.2 * (k > 0), np.nan, grade + 1)
    frame["region"] = rng.choice(["east", "north", "west"], rows)
    frame["firm"] = rng.integers(0, max(rows // 4, 2), rows)
    frame["count"] = rng.integers(0, 4, rows)
    frame["weight"] = rng.uniform(0.5, 2, rows)
    frame["known"] = 0.3 * rng.normal(size=rows) + 2
    return frame


def criterion(fit):
    """Estimating equations have no likelihood, but they do have a working correlation."""
    return fit.loglik if hasattr(fit, "loglik") else fit.corr


def assert_same_fit(fit, other, rtol=1e-7):
    assert list(fit.params.index) == list(other.params.index)
    assert_allclose(fit.params, other.params, rtol, rtol)
    assert_allclose(fit.cov, other.cov, 10 * rtol, rtol * np.abs(other.cov.to_numpy()).max())
    assert_allclose(criterion(fit), criterion(other), 1e-10)


def central_differences(function, point, step=1e-5):
    """The derivative in each coordinate, along the first axis."""
    moves = step * np.eye(len(point))
    return np.array([(function(point + h) - function(point - h)) / (2 * step) for h in moves])
