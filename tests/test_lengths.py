"""Sizes around every vector width, tile and block. `make test-sanitized` watches the memory."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_fit, make_frame
from models import SUMMARIES
from numpy.testing import assert_allclose

from ordsurv import credit, special
from ordsurv.sklearn import OrdinalClassifier, SectorRelative


def around(*sizes):
    return [size + step for size in sizes for step in (-1, 0, 1)]


SHORT = [*range(10), *around(16, 32, 64, 128, 256)]
KERNELS = {
    "bvn_cdf": lambda x, y, rho: special.bvn_cdf(x, y, rho),
    "bvt_cdf": lambda x, y, rho: special.bvt_cdf(x, y, rho, 5),
    "copula_cdf": lambda x, y, rho: special.logistic_copula_cdf(x, y, rho),
    "bvn_logprob": lambda x, y, rho: special.bvn_logprob(x, x + 1, y, y + 2, rho),
    "copula_logprob": lambda x, y, rho: special.logistic_copula_logprob(x, x + 1, y, y + 2, rho),
    "tvn_cdf": lambda x, y, rho: special.tvn_cdf(x, y, x - y, rho, 0.1, 0.2),
}


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
def test_kernels(kernel, shared):
    rng = np.random.default_rng(0)
    (x, y), rho = 2 * rng.normal(size=(2, 1100)), rng.uniform(-0.9, 0.9, 1100)
    whole = kernel(x, y, 0.6 if shared else rho)
    for size in [*SHORT, *around(512, 1024)]:
        some = kernel(x[:size].copy(), y[:size].copy(), 0.6 if shared else rho[:size].copy())
        assert_allclose(some, whole[:size], 1e-8, 1e-15)


def test_predictions(model, frame):
    fit = model(frame)
    whole = np.asarray(model.predict(fit, frame))
    for size in SHORT:
        assert_allclose(model.predict(fit, frame[:size].copy()), whole[:size], 1e-12)


@pytest.mark.parametrize("rows", [*range(377, 386), *around(512, 16_384, 32_768)])
def test_fits_by_rows(model, frame, rows):
    copies = np.arange(rows) % len(frame)
    counted = model(frame.assign(n=np.bincount(copies)), counts="n", cluster="firm")
    assert_same_fit(model(frame.take(copies), cluster="firm"), counted)


@pytest.mark.parametrize("columns", [*range(10), 12, 13, *around(16, 24)])
def test_fits_by_columns(model, columns):
    """Reversed, each column lies in another lane."""
    frame, names = make_frame(600), ["a", *(f"x{k}" for k in range(columns))][:columns]
    frame[names[1:]] = np.random.default_rng(1).normal(size=(600, len(names[1:])))
    fit, other = (model(frame, covariates=order, cluster="firm") for order in (names, names[::-1]))
    assert_allclose(fit.summary(), other.summary().loc[fit.params.index], 1e-5, 1e-8)


@pytest.mark.parametrize("rows", [0, 1, 2])
def test_too_few_rows_are_refused(model, frame, rows):
    with pytest.raises(ValueError, match=r"column|no rows|knots|period"):
        model(frame[:rows])


@pytest.mark.parametrize("summary", SUMMARIES.values(), ids=SUMMARIES)
def test_summaries_by_rows(summary, frame):
    for rows in [*range(15, 25), *around(128, 32_768, 65_536)]:
        copies = frame.take(np.arange(rows) % len(frame))
        backwards = pd.DataFrame(summary.read(summary(copies[::-1])))
        assert_allclose(pd.DataFrame(summary.read(summary(copies))), backwards, 1e-10)


@pytest.mark.parametrize("rows", [size for size in SHORT if size > 3])
def test_steps_by_sector(rows):
    frame = make_frame(rows)[["a", "b", "region"]]
    frame.loc[1::3, "a"] = np.nan
    x, region = frame[["a", "b"]], frame["region"]
    relative = SectorRelative("region", "difference").fit_transform(frame)
    assert_allclose(relative[["a", "b"]], x - x.groupby(region).transform("mean"), 0, 1e-14)
    capped = x.clip(x.quantile(0.1).where(x.min() < 0), x.quantile(0.9), axis=1)
    filled = capped.fillna(capped.groupby(region).transform("median")).fillna(capped.median())
    prepared = credit.prepare(frame, ["a", "b"], "region", lower=0.1, upper=0.9)
    assert_allclose(prepared.transform(frame), (filled - filled.mean()) / filled.std(), 0, 1e-12)


@pytest.mark.parametrize("columns", [1, *around(4, 8, 16)])
def test_a_bare_matrix_predicts_as_its_frame_does(columns):
    x = np.random.default_rng(columns).normal(size=(300, columns))
    frame, rating = pd.DataFrame(x).add_prefix("x"), make_frame()["r0"]
    bare, named = (OrdinalClassifier().fit(given, rating) for given in (x, frame))
    for size in SHORT[1:]:
        assert_allclose(bare.predict_proba(x[:size].copy()), named.predict_proba(frame[:size]))
