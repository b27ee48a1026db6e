"""Rows by their labels, such as sectors: whatever the spelling, and in new rows too."""

from collections.abc import Hashable, Mapping
from itertools import pairwise

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Array, Codes, Floats
from ordsurv._design import columns as convert
from ordsurv._design.frames import Column, Table
from ordsurv._design.scales import spelling
from ordsurv.credit._spellings import group_labels


class Labels:
    """The labels of a training column, whatever their case and spaces, and their shares."""

    def __init__(self, column: Column) -> None:
        codes, self.labels = group_labels(column)
        self._numbers = {spelling(label): code for code, label in enumerate(self.labels)}
        counts = _core.tally(codes + 1, len(self.labels) + 1, None, None)[1:]
        self.shares = counts / max(counts.sum(), 1)

    def codes(self, column: Column) -> Codes:
        """-1 for a gap or a new label."""
        codes, found = convert.factorize(column, sort=False)
        lookup = [self._numbers.get(spelling(label), -1) for label in found]
        return np.array([*lookup, -1], np.int32).take(codes)

    def indicators(self, column: Column) -> Floats:
        """Labels by rows. A gap or a new label is the training mix of the known ones."""
        table = np.column_stack([np.eye(len(self.labels)), self.shares])
        return table.take(self.codes(column), axis=1)


class Groups:
    """The combinations of some columns' labels that the training rows have, numbered from 0."""

    def __init__(self, labels: Mapping[Hashable, Labels], table: Table) -> None:
        self.labels = labels
        if len(labels) > 1:
            keys = self._keys(table)
            self._known = pd.Index(pd.unique(keys[keys >= 0]))

    def _keys(self, table: Table) -> Array:
        parts = [labels.codes(table.column(name)) for name, labels in self.labels.items()]
        sizes = [len(labels.labels) + 1 for labels in self.labels.values()]
        keys = np.ravel_multi_index(parts, sizes, mode="clip")
        return np.where(np.min(parts, axis=0) < 0, -1, keys)

    def of(self, table: Table) -> Codes:
        """-1 for a gap or a new combination."""
        if len(self.labels) > 1:
            return self._known.get_indexer(pd.Index(self._keys(table))).astype(np.int32)
        for name, labels in self.labels.items():
            return labels.codes(table.column(name))
        return np.full(len(table), -1, np.int32)


class GroupedRows:
    """Training rows in the order of their groups, which is found once for all the columns."""

    def __init__(self, group: Codes) -> None:
        self.group = group
        self._place, starts = _core.counting_sort(group, int(group.max(initial=-1)) + 1)
        self._starts = starts.astype(np.intp)

    def medians(self, values: Floats, otherwise: float) -> Floats:
        """By group, without the gaps; and last `otherwise`, which also stands for an empty one."""
        starts = self._starts
        ordered = _core.move(np.ascontiguousarray(values), self._place, starts[-1])
        for begin, end in pairwise(starts.tolist()):
            ordered[begin:end].sort()  # gaps come last
        counts = _core.tally(self.group + 1, len(starts), None, values == values)[1:].astype(int)
        middle = ordered[starts[:-1] + (counts - 1) // 2] + ordered[starts[:-1] + counts // 2]
        return np.append(np.where(counts, middle / 2, otherwise), otherwise)
