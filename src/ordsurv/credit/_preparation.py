"""Capping, filling and scaling, learnt from the training rows alone."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Codes, Floats
from ordsurv._axes import axis
from ordsurv._design import columns as convert
from ordsurv._design.frames import Table
from ordsurv._design.options import as_list, number_from
from ordsurv.credit._groups import GroupedRows, Groups
from ordsurv.credit._inputs import as_floats
from ordsurv.credit._printing import Report
from ordsurv.credit._quantiles import quantile_ranks, quantiles_of, settle

_STATISTICS = ["floor", "cap", "median", "mean", "deviation"]


def read_shares(lower: Any, upper: Any) -> tuple[float, float]:
    number_from("upper", upper, 0, 1)
    return number_from("lower", lower, 0, upper), float(upper)


class Filling:
    """How one column is capped, and its gaps filled."""

    def __init__(self, values: Floats, name: Hashable, rows: GroupedRows, shares: Any) -> None:
        values = np.ascontiguousarray(values)
        kinds = values == -np.inf, values < np.inf, values == values
        first, last, known = (int(np.count_nonzero(kind)) for kind in kinds)
        if first == last:
            raise ValueError(f"column {name!r} has no finite value to learn from")
        ordered, ranks = np.fmin(values, np.inf), [0, (known - 1) // 2, known // 2, known - 1]
        settle(
            ordered, sorted({*ranks, *(first + k for k in quantile_ranks(last - first, shares))})
        )
        floor, self.cap = quantiles_of(ordered[first:last], shares).tolist()
        self.name, self.floor = name, floor if ordered[0] < 0 else -np.inf
        least, *middle, most = ordered[ranks].clip(self.floor, self.cap).tolist()
        self.is_constant, self.median = least == most, sum(middle) / 2
        self._medians = rows.medians(values, self.floor, self.cap, self.median)

    def __call__(
        self, values: Floats, group: Codes, scale: Any = (0, 1), out: Floats | None = None
    ) -> Floats:
        """`scale` is a mean to subtract and a deviation to divide by."""
        values, rules = np.ascontiguousarray(values), np.empty((len(self._medians), 3))
        rules[:, 0], rules[:, 1:] = self._medians, scale
        out = np.empty(len(values)) if out is None else out
        if not convert.are_finite(_core.rescale(values, group, rules, out, self.floor, self.cap)):
            cure = "; it had no negative value in training, and so has no floor"
            convert.refuse_rows(np.isinf(out), self.name, "is minus infinity", cure)
        return out


def moments(values: Floats) -> tuple[float, float]:
    """The mean and the deviation (n - 1)."""
    centred = values - (mean := float(values.sum() / len(values)))
    unit, squares = 1.0, np.einsum("i,i", centred, centred)
    if not 1e-290 < squares < 1e290:  # they overflowed, or vanished
        centred /= (unit := float(np.abs(centred).max()))
        squares = centred @ centred
    return mean, unit * math.sqrt(squares / (len(values) - 1))


@dataclass(frozen=True, eq=False, repr=False)
class Preparation(Report):
    """What `prepare` returns."""

    _groups: Groups
    _fillings: dict[Hashable, Filling]
    _moments: Floats  # columns by (mean, deviation)

    @property
    def table(self) -> pd.DataFrame:
        """Each column's `floor`, `cap`, overall `median`, `mean` and `deviation`."""
        limits = np.reshape([(x.floor, x.cap, x.median) for x in self._fillings.values()], (-1, 3))
        return pd.DataFrame(np.hstack([limits, self._moments]), [*self._fillings], _STATISTICS)

    def _apply(self, new: Any, scaled: bool) -> pd.DataFrame:
        table = Table(new)
        group, columns = self._groups.of(table), np.empty((len(self._fillings), len(table)))
        for column, (name, fill), scale in zip(
            columns, self._fillings.items(), self._moments, strict=True
        ):
            fill(as_floats(table.column(name), name), group, scale if scaled else (0, 1), column)
        return pd.DataFrame(columns.T, table.index, axis([*self._fillings]), copy=False)

    def cap_and_fill(self, new: Any) -> pd.DataFrame:
        """The columns before they are scaled, on the index of `new`."""
        return self._apply(new, scaled=False)

    def transform(self, new: Any) -> pd.DataFrame:
        """The prepared columns, on the index of `new`."""
        return self._apply(new, scaled=True)

    def _overview(self) -> tuple[list[str], pd.DataFrame]:
        by = f" by {' and '.join(map(str, self._groups.labels))}" if self._groups.labels else ""
        return [f"Capped, filled with medians{by}, and scaled"], self.table


def prepare(
    data: Any, columns: Any, by: Any = None, *, lower: float = 0.01, upper: float = 0.99
) -> Preparation:
    """Learn from `data` how to cap, fill and standardise `columns`, in that order.

    The cap is the `upper` quantile of the finite values. Only a column with a negative value has a
    floor, at the `lower` one. A gap gets the median of its group in the column or columns `by`, or
    the overall median if the group has none.
    """
    shares, table = read_shares(lower, upper), Table(data)
    groups, group = Groups.learn(table, [] if by is None else as_list(by))
    rows, fillings, found = GroupedRows(group), {}, []
    for name in dict.fromkeys(as_list(columns)):
        values = np.ascontiguousarray(as_floats(table.column(name), name))
        fillings[name] = fill = Filling(values, name, rows, shares)
        if fill.is_constant:
            raise ValueError(f"column {name!r} is constant once capped, so it cannot be scaled")
        found.append(moments(fill(values, rows.group)))
    return Preparation(groups, fillings, np.reshape(found, (-1, 2)))
