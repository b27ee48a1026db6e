"""Each ratio beside those of the firm's peers."""

import math
from collections.abc import Collection
from typing import Any, Self

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Array, Codes, Floats
from ordsurv._design import columns as convert
from ordsurv._design.frames import Column, Table
from ordsurv._design.options import as_list
from ordsurv.credit._groups import Groups
from ordsurv.credit._inputs import as_floats, frame_of
from ordsurv.sklearn._inputs import find_column
from ordsurv.sklearn._ranks import Ranks
from ordsurv.sklearn._transformer import FrameTransformer, in_kind_of

_Amounts = dict[Any, tuple[Floats, Floats]]  # by column: its values, and room for the result


class _AgainstMeans:
    """The sector -1 is set against all the rows."""

    def __init__(self, values: Floats, sector: Codes, sectors: int, as_ratio: bool) -> None:
        totals = _core.group_totals(values, sector, sectors).T.tolist()
        whole, rows = map(sum, zip(*totals, strict=True))
        totals[-1], rules = (0, 0), list[float]()
        for total, count in totals:
            mean = total / count if count else whole / (rows or 1)
            rules += (math.nan, 0.0, mean) if as_ratio and mean > 0 else (math.nan, mean, 1.0)
        self._rules = np.array(rules).reshape(-1, 3)

    def write(self, values: Floats, out: Floats, sector: Codes) -> None:
        _core.rescale(values, sector, self._rules, out)


class _AmongRanks:
    def __init__(self, values: Floats, sector: Codes) -> None:
        self._overall = Ranks(values) if np.isfinite(values).any() else np.copy
        own = {code: values[rows] for code, rows in _rows_by_sector(sector).items() if code >= 0}
        self._ranks = {code: Ranks(x) for code, x in own.items() if np.isfinite(x).any()}

    def write(self, values: Floats, out: Floats, sector: Codes) -> None:
        for code, rows in _rows_by_sector(sector).items():
            out[rows] = self._ranks.get(code, self._overall)(values[rows])


def _rows_by_sector(sector: Array) -> dict[int, Array]:
    order, starts = _core.rows_by_key(sector + 1, int(sector.max()) + 2)
    return dict(enumerate(np.split(order, starts[1:-1]), -1))


def _amounts(table: Table, names: Collection[Any]) -> _Amounts:
    """Columns that lie across a matrix's rows are copied together, and later overwritten."""
    columns: Any = [as_floats(table.column(name), name) for name in names]
    if all(x.flags.c_contiguous for x in columns):
        outputs = np.empty((len(columns), len(table)))
    else:
        columns = outputs = _core.Columns([(x, None, -1) for x in columns], len(table)).copy()
    return dict(zip(names, zip(columns, outputs, strict=True), strict=True))


def _holds_amounts(column: Column) -> bool:
    """Not codes, nor flags of any type. The first rows settle most."""
    if isinstance(column, pd.Categorical) or not convert.holds_numbers(column):
        return False
    parts = (convert.as_stored_numbers(x, None) for x in (column[:16], column))
    if any(np.count_nonzero(x == x) > np.count_nonzero((x == 0) | (x == 1)) for x in parts):
        return True
    values = convert.as_stored_numbers(column, None)  # an amount may be zero in all of a fold
    return not convert.holds_flags(column) and 0 in values and 1 not in values


class SectorRelative(FrameTransformer):
    """Each column of numbers against its sector's training rows. Other columns, and gaps, pass on.

    A sector that is new, missing or had only gaps is set against all the training rows.

    Args:
        sector: The column of sectors.
        how: The "ratio" to the sector's mean, but the difference where that mean is not positive;
            the "difference"; or the "rank", the share of the sector that is lower, ties as a half.
        columns: Those to change; by default all but flags of 0 and 1.
    """

    def __init__(self, sector: Any = None, how: str = "ratio", *, columns: Any = None) -> None:
        self.sector = sector
        self.how = how
        self.columns = columns

    def _learn(self, X: Any) -> tuple[Table, Codes, _Amounts]:
        convert.check_choice("how", self.how, ("ratio", "difference", "rank"))
        table = self._training_table(X)
        by = [] if self.sector is None else [find_column(table, self.sector)]
        self._groups, sector = Groups.learn(table, by)
        if self.columns is None:
            names = [x for x in self._columns if x not in by and _holds_amounts(table.column(x))]
        else:
            names = [find_column(table, name) for name in as_list(self.columns)]
        sectors, self._rules = int(sector.max()) + 1, dict[Any, _AgainstMeans | _AmongRanks]()
        for name, (values, _) in (amounts := _amounts(table, names)).items():
            self._rules[name] = (
                _AmongRanks(values, sector)
                if self.how == "rank"
                else _AgainstMeans(values, sector, sectors, self.how == "ratio")
            )
        return table, sector, amounts

    def _apply(self, table: Table, sector: Codes, amounts: _Amounts) -> pd.DataFrame:
        for name, (values, out) in amounts.items():
            self._rules[name].write(values, out, sector)
        made = {x: amounts[x][1] if x in amounts else table.column(x).copy() for x in self._columns}
        return frame_of(made, table.index)

    def fit(self, X: Any, y: Any = None) -> Self:
        self._learn(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        return in_kind_of(X, self._apply(*self._learn(X)))

    def transform(self, X: Any) -> Any:
        table = self._new_table(X)
        amounts = _amounts(table, self._rules)
        return in_kind_of(X, self._apply(table, self._groups.of(table), amounts))

    def _names_out(self, names: dict[Any, str]) -> list[str]:
        return [*names.values()]
