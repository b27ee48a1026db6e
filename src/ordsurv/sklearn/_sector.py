"""Each ratio beside those of the firm's peers."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from ordsurv._arrays import Array, Floats
from ordsurv._design import columns as convert
from ordsurv._design.frames import Table
from ordsurv._design.options import as_list
from ordsurv.credit._inputs import as_floats
from ordsurv.sklearn._coding import Labels
from ordsurv.sklearn._inputs import find_column
from ordsurv.sklearn._ranks import Ranks
from ordsurv.sklearn._transformer import FrameTransformer, in_kind_of


def _against(mean: float, as_ratio: bool, values: Floats) -> Floats:
    return values / mean if as_ratio else values - mean


def _learn(values: Floats, how: str) -> Callable[[Floats], Floats] | None:
    if not len(finite := values[np.isfinite(values)]):
        return None
    if how == "rank":
        return Ranks(values)
    return partial(_against, finite.mean(), how == "ratio" and finite.mean() > 0)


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
        self._labels = None if self._sector is None else Labels(table.column(self._sector))
        if self.columns is None:
            names = [*frame.select_dtypes(exclude=["category", "bool"])]
            names = [
                x for x in names if x != self._sector and convert.holds_numbers(table.column(x))
            ]
        else:
            names = [find_column(frame, name) for name in as_list(self.columns)]
        sectors, self._rules = self._rows_by_sector(frame), {}
        for name in names:
            values = as_floats(table.column(name), name)
            overall = _learn(values, self.how) or np.copy
            own = {code: _learn(values[rows], self.how) for code, rows in sectors.items()}
            self._rules[name] = {code: rule or overall for code, rule in own.items()} | {
                -1: overall
            }
        return self

    def _rows_by_sector(self, frame: pd.DataFrame) -> dict[Any, Array]:
        if self._labels is None:
            return {-1: np.arange(len(frame))}
        codes = self._labels.codes(Table(frame).column(self._sector))
        return {k: np.asarray(rows) for k, rows in pd.Series(codes).groupby(codes).indices.items()}

    def transform(self, X: Any) -> Any:
        frame = self._read_new(X)
        table, sectors = Table(frame), self._rows_by_sector(frame)
        made: dict[Any, Any] = {name: frame[name].array for name in frame}
        for name, rules in self._rules.items():
            values, made[name] = as_floats(table.column(name), name), np.empty(len(frame))
            for code, rows in sectors.items():
                made[name][rows] = rules[code](values[rows])
        return in_kind_of(X, pd.DataFrame(made, frame.index))

    def _names_out(self, names: dict[Any, str]) -> list[str]:
        return [*names.values()]
