"""Sorts a frame's columns into amounts, dates, labels and industry codes, for `RatingRegressor`."""

from typing import Any

import numpy as np
import pandas as pd

from ordsurv._arrays import Array, Floats
from ordsurv._design.columns import factorize
from ordsurv._design.frames import Table
from ordsurv.sklearn._blend import Inputs
from ordsurv.sklearn._coding import Numbers, learn_labels

_MOST_COARSE, _MOST_FINE = 100, 300  # indicators of one column


def _firms_by_value(values: Array, firms: Array) -> "pd.Series[int]":
    """Commonest first."""
    pairs = pd.DataFrame({"value": values, "firm": firms}).dropna().drop_duplicates()
    return pairs.groupby("value").size().sort_values(ascending=False, kind="stable")


def _shared(values: Array, firms: Array, most: int) -> Array:
    """The values that several firms have. One firm's own would only teach its name."""
    counts = _firms_by_value(values, firms)
    return np.sort(counts.index[counts > 1][:most].to_numpy())


def _is_code(values: Floats, firms: Array) -> bool:
    """Whole numbers of three digits or more, which firms share and seldom change."""
    known = values[~np.isnan(values)]
    if not len(known) or known.min() < 0 or not 100 <= known.max() < 1e10 or (known % 1).any():
        return False
    counts, count = _firms_by_value(values, firms), len(np.unique(firms))
    return bool(counts.sum() < 1.2 * count and len(counts) < count / 2)


class FirmColumns:
    """`amounts` are positions among the numbers; `sources` names the origin of each tree column."""

    def __init__(self, frame: pd.DataFrame, firms: Array, sector: Any) -> None:
        table = Table(frame)
        for name in frame.select_dtypes("category"):  # the trees' draws follow the labels' order
            levels = frame[name].cat.categories
            in_order = levels.take(factorize(np.asarray(levels))[0].argsort())
            table.replace(name, frame[name].cat.reorder_categories(in_order).array)
        self._labels, self._read = learn_labels(table, [sector]), Numbers(table)
        self._numbers = [name for name in frame if name not in self._labels]
        self._kept = {}
        for name, labels in self._labels.items():
            codes = labels.codes(table.column(name))
            self._kept[name] = _shared(np.where(codes < 0, np.nan, codes), firms, _MOST_COARSE)
        self.amounts: list[int] = []
        self._gappy: list[int] = []
        self._coarse: list[tuple[int, int, Array]] = []  # column, divisor, leading digits
        self._fine: list[tuple[int, int, Array]] = []
        for j, name in enumerate(self._numbers):
            values = self._read(table, name)
            self._gappy += [j] * bool(np.isnan(values).mean() > 0.01)
            if _is_code(values, firms):
                self._learn_code(j, values, firms)
            elif name not in self._read.dates and len(pd.unique(values)) > 20:
                self.amounts.append(j)
        self.sources = [
            *self._numbers,
            *(name for name, kept in self._kept.items() for _ in kept),
            *(self._numbers[j] for j, _, kept in self._coarse for _ in kept),
            *(self._numbers[j] for j in self._gappy),
        ]

    def _learn_code(self, j: int, values: Floats, firms: Array) -> None:
        """Industry codes nest by their leading digits."""
        self._fine.append((j, 1, _shared(values, firms, _MOST_FINE)))
        divisor = 10
        while len(pd.unique(values // divisor)) > _MOST_COARSE:
            divisor *= 10
        self._coarse.append((j, divisor, _shared(values // divisor, firms, _MOST_COARSE)))

    def read(self, frame: pd.DataFrame) -> Inputs:
        table, numbers = Table(frame), np.empty((len(frame), len(self._numbers)))
        for j, name in enumerate(self._numbers):
            numbers[:, j] = self._read(table, name)
        labels = [
            self._labels[name].indicators(table.column(name), kept.astype(int)).T
            for name, kept in self._kept.items()
        ]
        coarse, fine = (
            [np.floor(numbers[:, [j]] / divisor) == kept for j, divisor, kept in codes]
            for codes in (self._coarse, self._fine)
        )
        gaps = np.isnan(numbers[:, self._gappy])
        return Inputs(numbers, np.hstack([*labels, *coarse, gaps]), np.hstack([gaps[:, :0], *fine]))
