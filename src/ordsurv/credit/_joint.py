"""Migration as cuts in a normal asset return, for one obligor and for two."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ordsurv._arrays import Floats
from ordsurv._design.agencies import notches_in_order
from ordsurv._design.options import number_from
from ordsurv.credit._inputs import Form
from ordsurv.credit._printing import Report
from ordsurv.credit._spellings import bare_grade
from ordsurv.credit._tables import read_probabilities
from ordsurv.special import bvn_logprob


def _cuts(shares: Floats) -> Floats:
    """Each from its nearer tail, where it keeps its digits."""
    above, below = shares.cumsum(axis=-1)[..., :-1], shares[..., ::-1].cumsum(axis=-1)[..., -2::-1]
    return np.minimum.accumulate(np.where(above < below, -ndtri(above), ndtri(below)), axis=-1)


def _read_rows(rows: Any, name: str) -> tuple[Floats, Form]:
    """Labels that are the agencies' must bear out that the best is first and default last."""
    shares, form = read_probabilities(rows, name)
    labels = form.index if shares.ndim == 1 else form.columns
    if labels is not None:
        notches = notches_in_order(grades := [*map(bare_grade, labels)])
        if "nr" in grades or notches != sorted(notches):
            raise ValueError(
                f"{name} must run from the best grade to default, but is in the order "
                f"{', '.join(map(str, labels))}; sort it, and use remove_withdrawn on any NR"
            )
    return shares, form


def asset_thresholds(probabilities: Any) -> Any:
    """The falling cut points of a standard normal return that give a migration row.

    The row has the best grade first and default last. Each cut bears the label of the grade below
    it. A matrix gives a row of cuts for each of its rows.
    """
    shares, form = _read_rows(probabilities, "probabilities")
    cuts = _cuts(shares)
    if form.index is None:
        return cuts
    if cuts.ndim == 1:
        return pd.Series(cuts, form.index[1:], name="threshold")
    return pd.DataFrame(cuts, form.index, form.columns[1:])


@dataclass(frozen=True, eq=False, repr=False)
class JointMigration(Report):
    """What `joint_migration` returns."""

    default_correlation: float
    """That of the two default indicators; NaN if a PD is 0 or 1, when there is none."""
    _cells: Floats
    _form: Form

    @property
    def matrix(self) -> Any:
        """The chance of each pair of outcomes, the first obligor's in rows."""
        return self._form.give(self._cells.flatten())

    def _overview(self) -> tuple[list[str], pd.DataFrame]:
        title = f"Joint migration; default correlation {self.default_correlation:.4f}"
        return [title], pd.DataFrame(self.matrix)


def joint_migration(first: Any, second: Any, rho: float) -> JointMigration:
    """Two obligors' migration rows, joined by the correlation `rho` of their asset returns."""
    number_from("rho", rho, -1, 1)
    (p, rows), (q, columns) = _read_rows(first, "first"), _read_rows(second, "second")
    if p.ndim != 1 or q.ndim != 1:
        raise ValueError("first and second must each be one row of a migration matrix")
    x, y = (np.concatenate([[np.inf], _cuts(row), [-np.inf]]) for row in (p, q))
    cells = np.exp(bvn_logprob(x[1:, None], x[:-1, None], y[1:], y[:-1], rho))
    for _ in range(20):  # the rectangles are good to nine digits; this makes the margins exact
        cells *= q / np.maximum(cells.sum(axis=0), 1e-300)
        cells *= (p / np.maximum(totals := cells.sum(axis=1), 1e-300))[:, None]
        if (abs(totals - p) <= 1e-14 * p).all():
            break
    spread = np.sqrt(p[-1] * (1 - p[-1]) * q[-1] * (1 - q[-1]))
    correlation = float((cells[-1, -1] - p[-1] * q[-1]) / spread) if spread else np.nan
    form = Form(cells.shape)
    if rows.index is not None or columns.index is not None:
        axes = [pd.RangeIndex(f.shape[0]) if f.index is None else f.index for f in (rows, columns)]
        form = Form(cells.shape, axes[0].rename("first"), axes[1].rename("second"))
    return JointMigration(correlation, cells, form)
