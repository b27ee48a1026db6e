"""How far predicted ratings fall from the actual ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ordsurv._arrays import Array
from ordsurv._design import columns as convert
from ordsurv._design.agencies import warn_if_out_of_order
from ordsurv._design.sample import Sample
from ordsurv._design.scales import MAX_GRADES, spelling
from ordsurv.credit._inputs import read_finite, read_sample
from ordsurv.credit._printing import Report
from ordsurv.credit._spellings import positions_among, read_levels


@dataclass(frozen=True, eq=False, repr=False)
class Misclassification(Report):
    """What `misclassification` returns. Errors are steps along the levels."""

    _counts: Array
    levels: tuple[Any, ...]

    @property
    def matrix(self) -> pd.DataFrame:
        """Counts, with the actual level in rows and the predicted one in columns."""
        axes = [pd.Index(self.levels, name=name) for name in ("actual", "predicted")]
        return pd.DataFrame(self._counts, axes[0], axes[1], copy=True)

    @property
    def _errors(self) -> Array:
        steps = np.arange(len(self.levels))
        return steps - steps[:, None]

    def _mean(self, values: Array) -> float:
        return float(np.average(values, weights=self._counts.astype(float)))

    @property
    def exact(self) -> float:
        return self._mean(self._errors == 0)

    def within(self, notches: Any) -> Any:
        """The share that miss by at most this many steps."""
        limits, form = read_finite(notches, "notches")
        convert.refuse_rows(limits < 0, "notches", "is negative")
        return form.give(np.array([self._mean(abs(self._errors) <= x) for x in limits]), "share")

    @property
    def rmse(self) -> float:
        return self._mean(self._errors**2) ** 0.5

    @property
    def mae(self) -> float:
        return self._mean(abs(self._errors))

    @property
    def bias(self) -> float:
        """The mean of predicted minus actual."""
        return self._mean(self._errors)

    def _overview(self) -> tuple[list[str], pd.DataFrame]:
        return [
            f"Misclassification, {self._counts.sum():,} rows",
            f"Exact {self.exact:.1%}, within one {self.within(1):.1%}, two {self.within(2):.1%}",
            f"RMSE {self.rmse:.3f}, MAE {self.mae:.3f}, bias {self.bias:+.3f}",
        ], self.matrix


def _implied_levels(sample: Sample, names: list[Any]) -> list[Any]:
    columns = [*map(sample.column, names)]
    ordered = [x.categories for x in columns if isinstance(x, pd.Categorical) and x.ordered]
    widest: Any = max(ordered, key=len, default=None)
    are_numbers = all(map(convert.holds_numbers, columns))
    if ordered and (not are_numbers or all(pd.Index(x).isin(widest).all() for x in columns)):
        if any((np.diff(widest.get_indexer(other)) < 0).any() for other in ordered):
            raise ValueError(f"columns {convert.quote_some(names)} differ in order; pass levels=")
        return widest.tolist()
    ends = []
    for name, column in zip(names, columns, strict=True):
        if not convert.holds_numbers(column):
            raise ValueError(f"column {name!r} has no order; pass levels=, or convert it by notch")
        values, cure = sample.numbers(name), "; round it, or pass levels="
        convert.refuse_rows(values != np.floor(values), name, "is not a whole number", cure)
        ends += [int(values.min()), int(values.max())]
    return [*range(min(ends), max(ends) + 1)[: MAX_GRADES + 1]]


def misclassification(
    data: Any = None,
    *,
    actual: Any,
    predicted: Any,
    levels: Any = None,
    counts: Any = None,
    missing: str = "raise",
) -> Misclassification:
    """Count actual against predicted ratings, over all the `levels`.

    These default to every whole number in the range, or to an ordered categorical's own.
    """
    roles = {"actual": actual, "predicted": predicted, "counts": counts}
    sample = read_sample(data, roles, missing, ratings=["actual", "predicted"])
    names = [sample.roles["actual"], sample.roles["predicted"]]
    scale = _implied_levels(sample, names) if levels is None else read_levels(levels)
    if (size := len(scale)) > MAX_GRADES:
        raise ValueError(f"columns {convert.quote_some(names)} span more than {MAX_GRADES} levels")
    row, column = (positions_among(scale, sample.column(name), name) for name in names)
    totals = np.bincount(row * size + column, sample.counts, size * size)
    cells = totals.astype(np.int64).reshape(size, size)
    if isinstance(scale[0], str):
        used = np.flatnonzero(cells.sum(axis=0) + cells.sum(axis=1))
        warn_if_out_of_order([spelling(scale[k]) for k in used], names[0])
    return Misclassification(cells, tuple(scale))
