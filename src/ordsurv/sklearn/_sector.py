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

    def overwrite(self, values: Floats, sector: Codes) -> None:
        _core.rescale(values, sector, self._rules, values)


class _AmongRanks:
    def __init__(self, values: Floats, sector: Codes) -> None:
        self._overall = Ranks(values) if np.isfinite(values).any() else np.copy
        own = {code: values[rows] for code, rows in _rows_by_sector(sector).items() if code >= 0}
        self._ranks = {code: Ranks(x) for code, x in own.items() if np.isfinite(x).any()}

    def overwrite(self, values: Floats, sector: Codes) -> None:
        for code, rows in _rows_by_sector(sector).items():
            values[rows] = self._ranks.get(code, self._overall)(values[rows])


def _rows_by_sector(sector: Array) -> dict[int, Array]:
    order, starts = _core.rows_by_key(sector + 1, int(sector.max()) + 2)
    return dict(enumerate(np.split(order, starts[1:-1]), -1))


def _copy_amounts(table: Table, names: Collection[Any]) -> dict[Any, Floats]:
    sources = [(as_floats(table.column(name), name), None, -1) for name in names]
    return dict(zip(names, _core.Columns(sources, len(table)).copy(), strict=True))


def _holds_amounts(column: Column) -> bool:
    is_code = isinstance(column, pd.Categorical) or convert.holds_flags(column)
    return not is_code and convert.holds_numbers(column)


class SectorRelative(FrameTransformer):
    """Each column of numbers against its sector's training rows. Other columns, and gaps, pass on.

    A sector that is new, missing or had only gaps is set against all the training rows.

    Args:
        sector: The column of sectors.
        how: The "ratio" to the sector's mean, but the difference where that mean is not positive;
            the "difference"; or the "rank", the share of the sector that is lower, ties as a half.
        columns: Those to change, if not all.
    """

    def __init__(self, sector: Any = None, how: str = "ratio", *, columns: Any = None) -> None:
        self.sector = sector
        self.how = how
        self.columns = columns

    def _learn(self, X: Any) -> tuple[Table, Codes, dict[Any, Floats]]:
        convert.check_choice("how", self.how, ("ratio", "difference", "rank"))
        table = self._training_table(X)
        by = [] if self.sector is None else [find_column(table, self.sector)]
        self._groups, sector = Groups.learn(table, by)
        if self.columns is None:
            names = [x for x in self._columns if x not in by and _holds_amounts(table.column(x))]
        else:
            names = [find_column(table, name) for name in as_list(self.columns)]
        sectors, self._rules = int(sector.max()) + 1, dict[Any, _AgainstMeans | _AmongRanks]()
        for name, values in (amounts := _copy_amounts(table, names)).items():
            self._rules[name] = (
                _AmongRanks(values, sector)
                if self.how == "rank"
                else _AgainstMeans(values, sector, sectors, self.how == "ratio")
            )
        return table, sector, amounts

    def _apply(self, table: Table, sector: Codes, amounts: dict[Any, Floats]) -> pd.DataFrame:
        for name, values in amounts.items():
            self._rules[name].overwrite(values, sector)
        made = {x: amounts[x] if x in amounts else table.column(x).copy() for x in self._columns}
        return frame_of(made, table.index)

    def fit(self, X: Any, y: Any = None) -> Self:
        self._learn(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        return in_kind_of(X, self._apply(*self._learn(X)))

    def transform(self, X: Any) -> Any:
        table = self._new_table(X)
        amounts = _copy_amounts(table, self._rules)
        return in_kind_of(X, self._apply(table, self._groups.of(table), amounts))

    def _names_out(self, names: dict[Any, str]) -> list[str]:
        return [*names.values()]
