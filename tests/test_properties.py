"""What must not change a fit, on data of sizes that Hypothesis picks."""

import numpy as np
import pandas as pd
import pytest
from helpers import COLUMNS, assert_same_fit, make_frame
from hypothesis import given, settings
from hypothesis import strategies as st
from models import MODELS
from numpy.testing import assert_allclose, assert_array_equal

from ordsurv import special

few = settings(max_examples=6)
seeds = st.integers(0, 1000)
frames = st.builds(make_frame, st.integers(380, 650), seeds)
every_model = pytest.mark.parametrize("name", MODELS)


@every_model
@few
@given(frame=frames, seed=seeds)
def test_shuffled_rows(name, frame, seed):
    assert_same_fit(MODELS[name](frame.sample(frac=1, random_state=seed)), MODELS[name](frame))


@every_model
@few
@given(frame=frames)
def test_repeated_rows(name, frame):
    counted = MODELS[name](frame, counts="count")
    assert_same_fit(counted, MODELS[name](frame.loc[frame.index.repeat(frame["count"])]))


@pytest.mark.parametrize("name", [n for n, model in MODELS.items() if "entry" in model.roles])
@few
@given(frame=frames, share=st.floats(0.01, 0.99))
def test_split_rows(name, frame, share):
    cut = frame["entry"] + share * (frame["month"] - frame["entry"])
    pieces = pd.concat([frame.assign(month=cut, event=0, cause=0), frame.assign(entry=cut)])
    assert_same_fit(MODELS[name](pieces, cluster="firm"), MODELS[name](frame, cluster="firm"))


@every_model
@few
@given(frame=frames, powers=st.lists(st.floats(-12, 12), min_size=3, max_size=3))
def test_rescaled_columns(name, frame, powers):
    model, units = MODELS[name], 10.0 ** np.array(powers)
    rescaled = frame.assign(**frame[COLUMNS] * units)
    fit, plain = model(rescaled), model(frame)
    assert_allclose(fit.params[COLUMNS] * units, plain.params[COLUMNS], 1e-6, 1e-8)
    assert_allclose(model.predict(fit, rescaled), model.predict(plain, frame), 1e-6, 1e-9)


@every_model
@settings(max_examples=2)
@given(rows=st.integers(32_700, 33_000), threads=st.integers(2, 9))
def test_thread_counts(name, rows, threads):
    frame = make_frame(rows)
    fit, alone = (MODELS[name](frame, threads=count) for count in (threads, 1))
    assert_array_equal(fit.params, alone.params)
    assert_array_equal(fit.cov, alone.cov)


cuts = st.lists(st.floats(-40, 40), max_size=6, unique=True).map(
    lambda inner: np.array([-np.inf, *sorted(inner), np.inf])
)


@pytest.mark.parametrize("logprob", [special.bvn_logprob, special.logistic_copula_logprob])
@settings(max_examples=100)
@given(x=cuts, y=cuts, rho=st.floats(-1, 1))
def test_rectangles_add_up_to_one(logprob, x, y, rho):
    cells = np.exp(logprob(x[:-1, None], x[1:, None], y[:-1], y[1:], rho))
    assert cells.sum() == pytest.approx(1, abs=1e-12)


@every_model
def test_the_criteria_scale_with_the_weights(name, frame):
    """So no choice of units for the weights changes which model wins."""
    fit = MODELS[name](frame, weights="weight")
    scaled = MODELS[name](frame.assign(weight=1000 * frame["weight"]), weights="weight")
    if not hasattr(fit, "aic"):
        pytest.skip("it has no likelihood")
    for result in fit, scaled:
        assert result.aic > -2 * result.loglik
    penalties = [result.aic + 2 * result.loglik for result in (fit, scaled)]
    assert penalties[1] == pytest.approx(1000 * penalties[0], 1e-5)
