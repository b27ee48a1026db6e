"""The engine's own linear algebra beside NumPy's, on each side of every change of method."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ordsurv._engine import curvature


@pytest.mark.parametrize("size", [1, 2, 5, 9, 17, 33, 40, 67, 112, 113])
def test_solving_inverting_and_finding_a_repeated_column(size):
    rng = np.random.default_rng(size)
    x, right = rng.normal(size=(3 * size, size)), rng.normal(size=(size, 7))
    gram = x.T @ x
    for given in right, right[:, 0]:
        assert_allclose(gram @ curvature.solve(gram, gram.diagonal(), given), given, 1e-9)
    assert_allclose(curvature.invert(gram, gram.diagonal()), np.linalg.inv(gram), 0, 1e-12)
    assert curvature.first_repeat(gram, gram.diagonal()) is None
    x[:, size // 2] = x[:, : size // 2].sum(axis=1)
    assert curvature.first_repeat(x.T @ x, gram.diagonal()) == size // 2
