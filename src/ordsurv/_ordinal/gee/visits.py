"""Rows as the visits of units within clusters: their order, their sizes and their weights."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Array, Codes
from ordsurv._design import columns as convert
from ordsurv._design.sample import Sample


def _sortable(column: Any, name: Hashable) -> Any:
    """Text has an order only as ISO dates: the alphabet would put Q1 2021 before Q2 2020."""
    if isinstance(column, pd.Categorical):
        if column.ordered:
            return column
        column = np.asarray(column)
    if convert.holds_labels(column):
        codes, labels = convert.factorize(column, sort=False)
        dates = pd.to_datetime(labels, format="ISO8601", utc=True, errors="coerce")
        if dates.hasnans:
            raise ValueError(
                f"column {name!r} has no order ({convert.quote_some(labels)}); make it numbers, "
                "dates or an ordered categorical"
            )
        return dates.tz_localize(None).to_numpy()[codes]
    return column if convert.holds_dates(column) else convert.as_finite(column, name)


def _time_codes(sample: Sample, is_order: bool) -> tuple[Codes, int]:
    column = sample.column(name := sample.roles["time"])
    codes, times = convert.factorize(_sortable(column, name) if is_order else column, is_order)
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
            keys.append(convert.number_groups(sample.identifiers(roles["unit"])))
            keys += [] if roles["time"] is None else [_time_codes(sample, by_time)]
        elif roles["time"] is not None:
            sample.column(roles["time"])  # refuses gaps, like any column that is named
        numbers = order = np.arange(rows, dtype=np.int32)
        for codes, count in reversed(keys):
            order = _core.move(order, _core.counting_sort(codes.take(order), count)[0], rows)
        self.place = _core.move(numbers, order, rows)

        cluster, *others = (codes.take(order) for codes, _ in keys)
        is_first = _changes(cluster) | (_changes(others[0]) if others else True)
        if len(others) == 2:
            repeats = ~(is_first | _changes(others[1]))
            convert.refuse_rows(repeats, roles["time"], f"repeats within a {roles['unit']!r}")
        firsts = np.flatnonzero(is_first)
        lengths = np.diff(firsts, append=rows)
        self.units = len(firsts)
        self.length = lengths.astype(np.int32).repeat(lengths)
        self.number = (numbers - firsts.repeat(lengths)).astype(np.int32)
        self.weight = np.ones(rows)
        if weighting == "cluster":
            units = _core.tally(cluster, sample.clusters, None, is_first)
            self.weight /= units.take(cluster) * self.length
