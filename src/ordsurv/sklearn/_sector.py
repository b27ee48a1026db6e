"""Each ratio beside those of the firm's peers."""

from typing import Any, Self

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Array, Codes, Floats
from ordsurv._design import columns as convert
from ordsurv._design.frames import Column, Table
from ordsurv._design.options import as_list
from ordsurv.credit._groups import Groups, Labels
from ordsurv.credit._inputs import as_floats
from ordsurv.sklearn._inputs import find_column
from ordsurv.sklearn._ranks import Ranks
from ordsurv.sklearn._transformer import FrameTransformer, in_kind_of


class _AgainstMeans:
    """Tables by sector have one more entry, for all the rows, which the code -1 finds."""

    def __init__(self, values: Floats, sector: Codes, sectors: int, as_ratio: bool) -> None:
        known, keys = np.isfinite(values), sector + 1
        counts = _core.tally(keys, sectors + 1, None, known)
        sums = _core.tally(keys, sectors + 1, np.where(known, values, 0.0), None)
        overall = sums.sum() / max(counts.sum(), 1)
        means = np.append(np.where(counts, sums / np.maximum(counts, 1), overall)[1:], overall)
        is_ratio = (means > 0) & as_ratio
        self._less, self._over = np.where(is_ratio, 0.0, means), np.where(is_ratio, means, 1.0)

    def __call__(self, values: Floats, sector: Array) -> Floats:
        if np.count_nonzero(self._less):
            values = values - self._less.take(sector)
        return values / self._over.take(sector)


class _AmongRanks:
    def __init__(self, values: Floats, sector: Codes) -> None:
        self._overall = Ranks(values) if np.isfinite(values).any() else np.copy
        own = {code: values[rows] for code, rows in _rows_by_sector(sector).items() if code >= 0}
        self._ranks = {code: Ranks(x) for code, x in own.items() if np.isfinite(x).any()}

    def __call__(self, values: Floats, sector: Array) -> Floats:
        ranks = np.empty(len(values))
        for code, rows in _rows_by_sector(sector).items():
            ranks[rows] = self._ranks.get(code, self._overall)(values[rows])
        return ranks


def _rows_by_sector(sector: Array) -> dict[int, Array]:
    place, starts = _core.counting_sort((sector + 1).astype(np.int32), int(sector.max()) + 2)
    order = _core.move(np.arange(len(place)), place, len(place))
    return dict(enumerate(np.split(order, starts[1:-1]), -1))


def _holds_amounts(column: Column) -> bool:
    is_code = isinstance(column, pd.Categorical) or column.dtype.kind == "b"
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

    def fit(self, X: Any, y: Any = None) -> Self:
        convert.check_choice("how", self.how, ("ratio", "difference", "rank"))
        frame = self._read_training(X)
        table, self._sector = Table(frame), find_column(frame, self.sector)
        by = [] if self._sector is None else [self._sector]
        self._groups = Groups({name: Labels(table.column(name)) for name in by}, table)
        if self.columns is None:
            names = [x for x in frame if x != self._sector and _holds_amounts(table.column(x))]
        else:
            names = [find_column(frame, name) for name in as_list(self.columns)]
        sector, self._rules = self._groups.of(table), dict[Any, _AgainstMeans | _AmongRanks]()
        for name in names:
            values = as_floats(table.column(name), name)
            self._rules[name] = (
                _AmongRanks(values, sector)
                if self.how == "rank"
                else _AgainstMeans(values, sector, int(sector.max()) + 1, self.how == "ratio")
            )
        return self

    def transform(self, X: Any) -> Any:
        frame = self._read_new(X)
        sector = self._groups.of(table := Table(frame)).astype(np.intp)
        made = {
            name: rule(as_floats(table.column(name), name), sector)
            if (rule := self._rules.get(name))
            else frame[name].array.copy()
            for name in frame
        }
        return in_kind_of(X, pd.DataFrame(made, frame.index, copy=False))

    def _names_out(self, names: dict[Any, str]) -> list[str]:
        return [*names.values()]
