"""The population stability index."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ordsurv._arrays import Array, Floats
from ordsurv._design import columns as convert
from ordsurv._design.frames import Column, Table
from ordsurv._design.options import whole_number
from ordsurv._survival.follow_up import as_float32
from ordsurv._warn import warn
from ordsurv.credit._inputs import as_floats, read_floats
from ordsurv.credit._printing import Report
from ordsurv.credit._quantiles import finite_span, quantiles_of
from ordsurv.credit._spellings import group_labels

MAX_BINS = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class Stability(Report):
    """What `psi` returns."""

    value: float
    _shares: Floats  # the table's columns, over the bins that are used
    _used: Array
    _labels: list[Any]
    _are_ends: bool

    @property
    def table(self) -> pd.DataFrame:
        """By bin: the `reference` and `current` shares, and their `contribution` to the index."""
        labels = self._labels
        if self._are_ends:
            labels = [*pd.IntervalIndex.from_breaks([-np.inf, *labels])]
        index = pd.Index([*labels, "missing"], dtype=object, name="bin")[self._used]
        return pd.DataFrame(
            self._shares.T, index, ["reference", "current", "contribution"], copy=True
        )

    def _overview(self) -> tuple[list[str], pd.DataFrame]:
        return [f"Population stability index {self.value:.4f}"], self.table


def _edges(sides: list[Floats], bins: Any) -> list[float]:
    """The reference is sorted."""
    if not isinstance(bins, int) and np.ndim(bins):
        given = read_floats(bins, "bins")[0]
        convert.refuse_missing(np.isnan(given), "bins", can_drop=False)
        return sorted({*given.tolist()} - {-np.inf, np.inf})
    count, (first, last) = whole_number("bins", bins, 2, MAX_BINS), finite_span(sides[0])
    if first == last:
        raise ValueError("reference has no finite value to take quantiles of")
    edges = sorted({*quantiles_of(sides[0][first:last], np.arange(1, count) / count).tolist()})
    if count > 2 and len(edges) == 1:  # nearly all rows have one value, which would hide the lower
        lower = max(float(x.max(where=x < edges[0], initial=-np.inf)) for x in sides)
        return sorted({*edges, lower} - {-np.inf})
    return edges


def _count_numbers(sides: dict[str, Column], bins: Any) -> tuple[Array, list[Any]]:
    """The labels are the bins' upper ends."""
    rounded: Any = as_float32 if any(map(convert.holds_float32, sides.values())) else np.asarray
    reference, current = (rounded(as_floats(column, name)) for name, column in sides.items())
    reference = np.sort(reference)
    ends = [*_edges([reference, current], bins), np.inf]
    cuts = rounded(np.array(ends))
    if len(current) > 5000 and len(cuts) <= 32:  # then a pass for each is quicker than a sort
        now = [np.count_nonzero(current <= cut) for cut in cuts]
    else:
        now = np.sort(current).searchsorted(cuts, "right").tolist()
    before = reference.searchsorted(cuts, "right").tolist()
    passed = np.array([[0, *before, len(reference)], [0, *now, len(current)]])
    return passed[:, 1:] - passed[:, :-1], ends


def _count_categories(sides: dict[str, Column]) -> tuple[Array, list[Any]]:
    codes, labels = zip(*map(group_labels, sides.values()), strict=True)
    both = np.array([*labels[0], *labels[1]], object)
    each = pd.Categorical(both, pd.Index(pd.unique(both), dtype=object))
    merged, found = group_labels(each, as_grades=True)
    lookups = [np.concatenate([part, [len(found)]]) for part in np.split(merged, [len(labels[0])])]
    counts = [np.bincount(x[k], None, len(found) + 1) for x, k in zip(lookups, codes, strict=True)]
    return np.array(counts), found


def _is_categorical(column: Column, has_edges: bool) -> bool:
    if column.dtype.kind in "fiu":
        return False
    is_cut = has_edges and convert.holds_numbers(column)
    return (convert.holds_labels(column) and not is_cut) or convert.holds_flags(column)


def psi(reference: Any, current: Any, bins: Any = 10) -> Stability:
    """The sum over bins of (c - r) log(c / r), for the current and reference shares c and r.

    Text, categoricals and booleans have a bin for each value. Numbers are cut at the reference's
    distinct quantiles, or even as a categorical at `bins` if that is a list, and bins are closed on
    the right. Missing values are a bin, and so are those below a value that takes every quantile.
    A bin that is empty on one side counts there as half a row.
    """
    given = {"reference": reference, "current": current}
    sides = {name: Table({name: values}).column(name) for name, values in given.items()}
    for name, column in sides.items():
        if not len(column):
            raise ValueError(f"{name} has no rows")
    are_mixed = len({*map(convert.holds_numbers, sides.values())}) > 1
    if are_mixed and not any(pd.isna(column).all() for column in sides.values()):
        raise ValueError("one of reference and current holds numbers, and the other does not")
    has_edges = not isinstance(bins, int) and np.ndim(bins) > 0
    is_categorical = any(_is_categorical(column, has_edges) for column in sides.values())
    counts, labels = _count_categories(sides) if is_categorical else _count_numbers(sides, bins)
    used = (counts[0] + counts[1]).nonzero()[0]
    if has_edges and not is_categorical and np.count_nonzero(counts[:, :-1].sum(axis=0)) == 1:
        warn("all values fall in one of the bins, which hides any shift; are the units the same?")
    before, now = np.maximum(counts.take(used, axis=1), 0.5) / [[len(x)] for x in sides.values()]
    parts = (now - before) * np.log(now / before)
    return Stability(
        float(parts.sum()), np.array([before, now, parts]), used, labels, not is_categorical
    )
