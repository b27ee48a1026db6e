"""Whether forecast default probabilities are high enough, grade by grade."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betainc

from ordsurv import _core
from ordsurv.credit._inputs import read_sample, refuse_non_probabilities
from ordsurv.credit._power import read_defaults
from ordsurv.credit._printing import Report
from ordsurv.credit._spellings import group_labels


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Report):
    """What `calibration` returns."""

    brier: float
    """The mean squared error of the probabilities, by row."""
    _table: pd.DataFrame

    @property
    def table(self) -> pd.DataFrame:
        """By grade: `n`, `defaults`, the mean `probability`, `binomial_p` and `jeffreys_p`."""
        return self._table.copy()

    def _overview(self) -> tuple[list[str], pd.DataFrame]:
        return [
            f"Calibration, {self._table['n'].sum():,} rows; Brier score {self.brier:.4g}",
            "A small p-value means that the grade's probability is too low.",
            "Both tests assume independent defaults; correlated ones make them reject too often.",
        ], self._table


def calibration(
    data: Any = None,
    *,
    default: Any,
    probability: Any,
    grade: Any = None,
    counts: Any = None,
    missing: str = "raise",
) -> Calibration:
    """Test each grade's mean `probability` against its defaults; with no `grade`, the whole book's.

    With d defaults in n rows, `binomial_p` is P(Bin(n, p) >= d), and `jeffreys_p` is the
    distribution function of Beta(d + 1/2, n - d + 1/2) at p.
    """
    roles = {"default": default, "probability": probability, "grade": grade, "counts": counts}
    sample = read_sample(data, roles, missing, ratings=["grade"])
    failed, forecast = read_defaults(sample), sample.numbers(sample.roles["probability"])
    refuse_non_probabilities(forecast, sample.roles["probability"])
    name, counts = sample.roles["grade"], sample.counts
    codes, grades = np.zeros(sample.count, np.int32), ["all"]
    if name is not None:
        codes, grades = group_labels(sample.column(name), as_grades=True)
    n, d = (_core.tally(codes, len(grades), counts, chosen) for chosen in (None, failed))
    expected = forecast if counts is None else forecast * counts
    p = (_core.tally(codes, len(grades), expected, None) / n).clip(0, 1)
    columns = {
        "n": n.astype(np.int64),
        "defaults": d.astype(np.int64),
        "probability": p,
        "binomial_p": np.where(d > 0, betainc(d.clip(1), n - d + 1, p), 1.0),
        "jeffreys_p": betainc(d + 0.5, n - d + 0.5, p),
    }
    errors = forecast - failed
    brier = float(np.einsum("i,i", errors, errors if counts is None else errors * counts) / n.sum())
    return Calibration(brier, pd.DataFrame(columns, pd.Index(grades, name=name)))
