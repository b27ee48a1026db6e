"""A valid generator for a migration matrix, and from it the matrix of any horizon."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import logm

from ordsurv._arrays import Floats
from ordsurv._design.columns import check_choice
from ordsurv._design.options import number_between
from ordsurv.credit._histories import CohortMigration
from ordsurv.credit._inputs import Form
from ordsurv.credit._printing import Report
from ordsurv.credit._tables import (
    columns_of_rows,
    exponentiate,
    is_in_order,
    labelled_table,
    read_probabilities,
)


@dataclass(frozen=True, eq=False, repr=False)
class Generator(Report):
    """What `generator` returns. Its matrices are frames if it was given one."""

    error: float
    """The largest absolute difference between the given matrix and the one that this implies."""
    method: str
    _rates: Floats
    _form: Form

    @property
    def generator(self) -> Any:
        """Moves a year: none negative, and rows that sum to zero."""
        return self._form.give(self._rates.flatten())

    def transition(self, years: float = 1) -> Any:
        """The chance of being in each state after `years`."""
        return self._form.give(exponentiate(self._rates, years).ravel())

    def _overview(self) -> tuple[list[str], pd.DataFrame]:
        title = f"Generator, by the {self.method} method; it misses the matrix by {self.error:.3g}"
        return [title], pd.DataFrame(self.generator)


def _real_logarithm(matrix: Floats) -> Floats:
    roots, vectors = np.linalg.eig(matrix)
    on_cut = ((roots.real < 0) & (abs(roots.imag) < 1e-7)) | (abs(roots) < 1e-12)
    if on_cut.any():
        raise ValueError(
            f"the matrix has no real logarithm, as it has the eigenvalue "
            f"{roots[on_cut].real.min():.3g}; use a shorter horizon or fewer grades"
        )
    # Where it is nearly defective, only SciPy's slower method keeps its digits.
    if np.linalg.cond(vectors) > 1e3:
        return logm(matrix).real
    return np.linalg.solve(vectors.T, (vectors * np.log(roots)).T).T.real.copy()


def _projection_shifts(rates: Floats) -> Floats:
    """The nearest valid row is the row less a shift, with its negative moves then set to zero.

    Its sum is the largest, over k, of the diagonal plus the k highest moves less k + 1 shifts.
    """
    highest_first = -np.sort(-(rates + np.diag(np.full(len(rates), np.inf))), axis=1)
    highest_first[:, 0] = rates.diagonal()
    return (highest_first.cumsum(axis=1) / np.arange(1, len(rates) + 1)).max(axis=1, keepdims=True)


def generator(matrix: Any, years: float | None = None, method: str = "projection") -> Generator:
    """The logarithm of a square migration matrix over `years`, with its negative rates repaired.

    `years` is 1 by default, or for what `cohort_migration` returns its own period. "projection"
    takes each row to the nearest valid one. "diagonal" sets the negative rates to zero and resets
    the diagonal.
    """
    check_choice("method", method, ("projection", "diagonal"))
    if isinstance(matrix, CohortMigration):
        if years not in (None, matrix.years):
            raise ValueError(f"years is {years!r}, but the cohorts span {matrix.years:g}")
        matrix, years = matrix.matrix, matrix.years
    years = number_between("years", 1 if years is None else years, 0)
    if isinstance(matrix, Report):
        raise TypeError(f"generator takes a matrix or cohorts, not a {type(matrix).__name__}")
    matrix = labelled_table(matrix)
    if np.ndim(matrix) != 2 or len(matrix) != np.shape(matrix)[1]:
        raise ValueError(
            f"the matrix must be square, not of shape {np.shape(matrix)}; remove_withdrawn makes "
            "a published table so"
        )
    if isinstance(matrix, pd.DataFrame) and not is_in_order(matrix):
        matrix = matrix.iloc[np.argsort(columns_of_rows(matrix))]
    shares, form = read_probabilities(matrix, "the matrix")
    rates = _real_logarithm(shares) / years
    rates[shares.diagonal() == 1] = 0  # an absorbing state stays exactly so
    if method == "projection":
        rates -= _projection_shifts(rates)
    np.fill_diagonal(rates, 0)
    rates = rates.clip(0)
    rates -= np.diag(rates.sum(axis=1))
    return Generator(float(abs(exponentiate(rates, years) - shares).max()), method, rates, form)
