import numpy as np
import pytest
import statsmodels.api as sm
from helpers import COLUMNS, assert_same_fit, central_differences, make_frame
from numpy.testing import assert_allclose, assert_array_equal

import ordsurv

WIDE = [*COLUMNS, "known", "weight", "firm"]


def cox(frame, **options):
    return ordsurv.cox(frame, **{"time": "month", "event": "event", "covariates": WIDE} | options)


@pytest.mark.parametrize(("l1", "l2"), [(0.04, 0), (0, 0.3), (0.03, 0.1)])
def test_the_conditions_for_a_maximum_hold(l1, l2):
    frame, options = make_frame(), {"entry": "entry", "strata": "region"}
    fit, deviation = cox(frame, l1=l1, l2=l2, **options), frame[WIDE].std(ddof=0)

    def loglik(b):
        eta = frame[WIDE] @ (b / deviation)
        return cox(frame.assign(eta=eta), covariates=None, offset="eta", **options).loglik

    b = (fit.params * deviation).to_numpy()
    slope = central_differences(loglik, b) / len(frame) - l2 * b
    assert_allclose(slope[b != 0], l1 * np.sign(b[b != 0]), atol=1e-8)
    assert (np.abs(slope[b == 0]) <= l1).all()
    assert (b == 0).any() == (l1 > 0)
    assert fit.loglik == pytest.approx(loglik(b))
    assert not fit.summary().isna().any(axis=None)


def test_ridge_against_lifelines():
    frame = make_frame()[[*WIDE, "month", "event"]]
    peer = pytest.importorskip("lifelines").CoxPHFitter(
        penalizer=0.3 * 299 / 300
    )  # it scales by n - 1
    peer.fit(frame, "month", "event", fit_options={"r_precision": 1e-15, "precision": 1e-12})
    assert_allclose(cox(frame, l2=0.3).params, peer.params_, 1e-6)
    assert_allclose(cox(frame, l2=0.3).bse, peer.standard_errors_, 1e-6)


def test_lasso_against_statsmodels():
    frame = make_frame()
    frame[WIDE] /= frame[WIDE].std(ddof=0)
    peer = sm.PHReg(frame["month"], frame[WIDE], frame["event"], ties="breslow").fit_regularized(
        alpha=0.04, L1_wt=1, cnvrg_tol=1e-10
    )
    assert_allclose(cox(frame, l1=0.04, ties="breslow").params, peer.params, 0, 1e-5)


def test_counts_are_repeated_rows():
    frame, options = make_frame(), {"l1": 0.02, "l2": 0.05, "covariates": [*WIDE, "region"]}
    assert_same_fit(
        cox(frame, counts="count", **options),
        cox(frame.loc[frame.index.repeat(frame["count"])], **options),
    )


def test_a_heavy_lasso_leaves_nothing():
    fit = cox(make_frame(), l1=5)
    assert_array_equal(fit.params, 0)
    assert fit.aic == -2 * fit.loglik


@pytest.mark.parametrize("penalty", [{"l1": 0.05}, {"l2": 0.1}])
def test_a_penalty_tames_separation_and_more_columns_than_rows(penalty):
    frame = make_frame(40)
    x = np.c_[frame["event"], np.random.default_rng(0).normal(size=(40, 60))]
    fit = ordsurv.cox(time=frame["time"], event=frame["event"], covariates=x, **penalty)
    assert fit.converged
    assert 0 < fit.params["x0"] < 10
    with pytest.raises(ValueError, match="no penalty"):
        fit.test_proportional_hazards()


@pytest.mark.parametrize("size", [-1, np.nan, np.inf, "0.1"])
def test_bad_penalties(size):
    with pytest.raises(ValueError, match="l1 must be"):
        cox(make_frame(), l1=size)
