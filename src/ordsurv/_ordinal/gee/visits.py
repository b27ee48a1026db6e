"""Rows as the visits of units within clusters: their order, their sizes and their weights."""

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Array, Codes
from ordsurv._design import columns as convert
from ordsurv._design.sample import Sample


def _time_codes(sample: Sample, is_order: bool) -> tuple[Codes, int]:
    name = sample.roles["time"]
    column = sample.column(name)
    is_stated = isinstance(column, pd.Categorical) and column.ordered
    if is_order and not is_stated:
        column = np.asarray(column) if isinstance(column, pd.Categorical) else column
        if not convert.holds_dates(column):
            column = convert.as_finite(column, name)
    codes, times = convert.factorize(column, sort=is_order)
    return codes, len(times)


def _changes(codes: Codes) -> Array:
    return np.concatenate([[True], codes[1:] != codes[:-1]])


class Visits:
    """Row i goes to `place[i]`, and the other arrays are in that order."""

    def __init__(self, sample: Sample, by_time: bool, weighting: str) -> None:
        roles, rows = sample.roles, sample.count
        assert sample.cluster is not None
        keys = [(sample.cluster, sample.clusters)]
        if roles["unit"] is not None:
            keys.append(convert.number_groups(sample.column(roles["unit"])))
            keys += [] if roles["time"] is None else [_time_codes(sample, by_time)]
        elif roles["time"] is not None:
            sample.column(roles["time"])  # refuses gaps, like any column that is named
        numbers = order = np.arange(rows, dtype=np.int32)
        for codes, count in reversed(keys):
            order = _core.move(order, _core.counting_sort(codes[order], count)[0], rows)
        self.place, self._order = _core.move(numbers, order, rows), order

        cluster, *others = (codes[order] for codes, _ in keys)
        is_first = _changes(cluster) | (_changes(others[0]) if others else True)
        if len(others) == 2:
            repeats = ~(is_first | _changes(others[1]))
            convert.refuse_rows(repeats, roles["time"], f"repeats within a {roles['unit']!r}")
        firsts = np.flatnonzero(is_first)
        lengths = np.diff(firsts, append=rows)
        self.units = len(firsts)
        self.length = lengths.repeat(lengths)
        self.number = (numbers - firsts.repeat(lengths)).astype(np.int32)
        self.weight = np.ones(rows)
        if weighting == "cluster":
            self.weight /= np.bincount(cluster[firsts])[cluster] * self.length
