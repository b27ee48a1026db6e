"""Rows by their labels, such as sectors: whatever the spelling, and in new rows too."""

import re
from collections.abc import Hashable, Iterable
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Array, Codes, Floats
from ordsurv._design import columns as convert
from ordsurv._design.frames import Column, Table
from ordsurv._design.polars_columns import Coded
from ordsurv._design.scales import spelling
from ordsurv.credit._quantiles import settle
from ordsurv.credit._spellings import group_labels

# What a file drops or rewrites: a code's leading zeros, and a date's midnight.
_PADDING = re.compile(r"^0+(?=\d+$)|(?<=-\d\d)t?00:00:00(\.0+)?(z|\+00:00)?$")


def mean_no(gaps: int, rows: int) -> bool:
    """Beside a single value such as "Y", many gaps are a flag's "no", and a few are slips."""
    return gaps > 1 + rows / 20


class Labels:
    """The labels of a training column, whatever their case and spaces, and their shares."""

    is_flag = False

    def __init__(self, codes: Codes, labels: list[Any]) -> None:
        self.labels = labels
        spelt = {spelling(x): code for code, x in enumerate(labels)}
        self._numbers: dict[Any, int] = {_PADDING.sub("", x): code for x, code in spelt.items()}
        self._numbers |= spelt
        self._numbers |= {x: code for code, x in enumerate(labels) if x in (0, 1)}  # True is 1
        counts = _core.tally(codes + 1, len(labels) + 1, None, None)[1:]
        self.is_flag = len(labels) == 1 and mean_no(len(codes) - int(counts[0]), len(codes))
        self.shares = counts / max(counts.sum(), 1) * (not self.is_flag)

    def codes(self, column: Column | Coded) -> Codes:
        """-1 for a gap or a new label."""
        codes, found = convert.factorize(column, sort=False)
        return convert.recode(codes, [*map(self._number, found)])

    def _number(self, label: Any) -> int:
        numbers = self._numbers
        if label in numbers or (label := spelling(label)) in numbers:
            return numbers[label]
        return numbers.get(_PADDING.sub("", label), -1)

    def indicators(self, column: Column, chosen: Any = slice(None)) -> Floats:
        """The chosen labels by rows. A gap or a new label is the training mix, or for a flag 0."""
        return self.table[chosen].take(self.codes(column), axis=1)

    @property
    def table(self) -> Floats:
        """The indicators by code; the last column serves -1."""
        return np.column_stack([np.eye(len(self.labels)), self.shares])


class Groups:
    """The combinations of some columns' labels that the training rows have, numbered from 0."""

    def __init__(self, labels: dict[Hashable, Labels], known: Array | None) -> None:
        self.labels = labels
        self._known = None if known is None else pd.Index(known)

    @classmethod
    def learn(cls, table: Table, names: Iterable[Hashable]) -> tuple[Self, Codes]:
        """Also gives the training rows' own groups."""
        found = {name: group_labels(table.labels(name)) for name in names}
        labels = {name: Labels(*pair) for name, pair in found.items()}
        parts = [codes for codes, _ in found.values()]
        if len(parts) < 2:
            return cls(labels, None), parts[0] if parts else np.full(len(table), -1, np.int32)
        keys = _keys(labels, parts)
        groups = cls(labels, pd.unique(keys[keys >= 0]))
        return groups, groups.of(table)

    def of(self, table: Table) -> Codes:
        """-1 for a gap or a new combination."""
        parts = [labels.codes(table.labels(name)) for name, labels in self.labels.items()]
        if self._known is not None:
            return self._known.get_indexer(pd.Index(_keys(self.labels, parts))).astype(np.int32)
        return parts[0] if parts else np.full(len(table), -1, np.int32)


def _keys(labels: dict[Hashable, Labels], parts: list[Codes]) -> Array:
    keys = np.ravel_multi_index(parts, [len(x.labels) + 1 for x in labels.values()], mode="clip")
    return np.where(np.min(parts, axis=0) < 0, -1, keys)


class GroupedRows:
    """Training rows in the order of their groups, which is found once for all the columns."""

    def __init__(self, group: Codes) -> None:
        self.group = group
        self._place, starts = _core.counting_sort(group, int(group.max(initial=-1)) + 1)
        self._starts = starts.astype(np.intp)

    def medians(self, values: Floats, floor: float, cap: float, otherwise: float) -> Floats:
        """Of the capped values by group; last `otherwise`, which also serves one of only gaps."""
        starts = self._starts
        ordered = _core.move(values, self._place, starts[-1])
        is_known, counts = ordered == ordered, np.empty(len(starts) - 1, np.intp)
        np.fmin(ordered, np.inf, out=ordered)  # gaps come last
        for group, (begin, end) in enumerate(pairwise(starts.tolist())):
            counts[group] = count = int(np.count_nonzero(is_known[begin:end]))
            settle(ordered[begin:end], range(max(count - 1, 0) // 2, count // 2 + 1))
        middle = ordered[starts[:-1] + (counts - np.array([[1], [0]])) // 2].clip(floor, cap)
        return np.append(np.where(counts, middle.sum(axis=0) / 2, otherwise), otherwise)
