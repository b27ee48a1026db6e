"""The formulas that skip formulaic's matrices give what it would."""

import formulaic
import numpy as np
import pytest
from models import MODELS
from numpy.testing import assert_allclose

from ordsurv._design import formula as formulas


@pytest.mark.parametrize(
    ("text", "is_plain"),
    [
        ("a:b + np.log(weight) * c + region + C(count)", True),
        ("I(a > 0.5) + np.where(b < 0, 0, b ** 2) + I(abs(c) / 2):weight + C(region)", True),
        ("(a + b + flag) ** 2 + exp(-c) + C(half) + `debt / equity`:a - 1", True),
        ("np.maximum(count, 2) + count:a + I(1e3 * known) + C(flag)", True),
        ("a * region", False),
        ("a.clip(0, 1) + I((a > 0) & (b > 0))", False),
        ("np.log(`debt / equity`) + C(a > 0)", False),
    ],
)
def test_against_formulaic(frame, text, is_plain, monkeypatch):
    extra = {"flag": frame["c"] > 0, "half": frame["firm"] % 3 / 2, "debt / equity": frame["time"]}
    frame = frame.assign(**extra)
    fit = MODELS["cox"](frame, covariates=text)
    matrix = formulaic.model_matrix(f"{text} + 1", frame).iloc[:, 1:]
    assert list(fit.params.index) == list(matrix.columns)
    assert_allclose(fit.linear_predictor(frame[:7]), np.asarray(matrix[:7], float) @ fit.params)
    monkeypatch.setattr(formulas.Formula, "_materialise", None)
    if is_plain:
        assert MODELS["cox"](frame, covariates=text).loglik == fit.loglik
