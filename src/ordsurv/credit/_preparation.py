"""Capping, filling and scaling, learnt from the training rows alone."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ordsurv._arrays import Array, Floats
from ordsurv._design import columns as convert
from ordsurv._design.frames import Table
from ordsurv._design.options import as_list, number_from
from ordsurv._design.scales import spelling
from ordsurv.credit._inputs import as_floats
from ordsurv.credit._printing import Report
from ordsurv.credit._spellings import group_labels

_Labels = dict[Hashable, "pd.Index[str]"]
_STATISTICS = ["floor", "cap", "median", "mean", "deviation"]


def _groups(table: Table, known: _Labels) -> Array:
    """A number for each combination of known labels; -1 for a gap or a new label."""
    parts = []
    for name, labels in known.items():
        codes, found = group_labels(table.column(name))
        parts.append(np.append(labels.get_indexer(pd.Index([*map(spelling, found)])), -1)[codes])
    if not parts:
        return np.full(len(table), -1)
    sizes = [len(labels) + 1 for labels in known.values()]
    return np.where(np.min(parts, axis=0) < 0, -1, np.ravel_multi_index(parts, sizes, mode="clip"))


def _fill(values: Floats, group: Array, medians: "pd.Series[float]", overall: float) -> None:
    gaps = np.isnan(values)
    values[gaps] = medians.reindex(group[gaps]).fillna(overall)


@dataclass(frozen=True, eq=False, repr=False)
class Preparation(Report):
    """What `prepare` returns."""

    _labels: _Labels
    _statistics: dict[Hashable, tuple[float, ...]]
    _medians: dict[Hashable, "pd.Series[float]"]

    @property
    def table(self) -> pd.DataFrame:
        """Each column's `floor`, `cap`, overall `median`, `mean` and `deviation`."""
        return pd.DataFrame(
            [*self._statistics.values()], pd.Index([*self._statistics]), _STATISTICS
        )

    def cap_and_fill(self, new: Any) -> pd.DataFrame:
        """The columns before they are scaled, on the index of `new`."""
        table, filled = Table(new), {}
        group = _groups(table, self._labels)
        for name, (floor, cap, median, _, _) in self._statistics.items():
            values = as_floats(table.column(name), name).clip(floor, cap)
            cure = "; it had no negative value in training, and so has no floor"
            convert.refuse_rows(np.isinf(values), name, "is minus infinity", cure)
            _fill(values, group, self._medians[name], median)
            filled[name] = values
        return pd.DataFrame(filled, table.index, copy=False)

    def transform(self, new: Any) -> pd.DataFrame:
        """The prepared columns, on the index of `new`."""
        filled = self.cap_and_fill(new)
        prepared = {
            name: (filled[name].to_numpy() - mean) / deviation
            for name, (*_, mean, deviation) in self._statistics.items()
        }
        return pd.DataFrame(prepared, filled.index, copy=False)

    def _overview(self) -> tuple[list[str], pd.DataFrame]:
        by = f" by {' and '.join(map(str, self._labels))}" if self._labels else ""
        return [f"Capped, filled with medians{by}, and scaled"], self.table


def prepare(
    data: Any, columns: Any, by: Any = None, *, lower: float = 0.01, upper: float = 0.99
) -> Preparation:
    """Learn from `data` how to cap, fill and standardise `columns`, in that order.

    The cap is the `upper` quantile of the finite values. Only a column with a negative value has a
    floor, at the `lower` one. A gap gets the median of its group in the column or columns `by`, or
    the overall median if the group has none.
    """
    number_from("lower", lower, 0, 1)
    number_from("upper", upper, lower, 1)
    table, labels = Table(data), {}
    for name in [] if by is None else as_list(by):
        labels[name] = pd.Index([*map(spelling, group_labels(table.column(name))[1])])
    group, medians = _groups(table, labels), {}
    statistics: dict[Hashable, tuple[float, ...]] = {}
    for name in as_list(columns):
        values = as_floats(table.column(name), name)
        if not len(finite := np.sort(values[np.isfinite(values)])):
            raise ValueError(f"column {name!r} has no finite value to learn from")
        floor, cap = np.quantile(finite, [lower, upper])
        floor = floor if (values < 0).any() else -np.inf
        values = values.clip(floor, cap)
        median = float(np.nanmedian(values))
        medians[name] = pd.Series(values[group >= 0]).groupby(group[group >= 0]).median()
        _fill(values, group, medians[name], median)
        if values.min() == values.max():
            raise ValueError(f"column {name!r} is constant once capped, so it cannot be scaled")
        statistics[name] = floor, cap, median, values.mean(), values.std(ddof=1)
    return Preparation(labels, statistics, medians)
