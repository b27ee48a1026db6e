"""The population stability index."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ordsurv._arrays import Array, Floats
from ordsurv._design import columns as convert
from ordsurv._design.frames import Column, Table
from ordsurv._design.options import whole_number
from ordsurv.credit._inputs import as_floats, read_finite
from ordsurv.credit._printing import Report
from ordsurv.credit._spellings import group_labels

MAX_BINS = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class Stability(Report):
    """What `psi` returns."""

    value: float
    _table: pd.DataFrame

    @property
    def table(self) -> pd.DataFrame:
        """By bin: the `reference` and `current` shares, and their `contribution` to the index."""
        return self._table.copy()

    def _overview(self) -> tuple[list[str], pd.DataFrame]:
        return [f"Population stability index {self.value:.4f}"], self._table


def _edges(reference: Floats, bins: Any) -> Floats:
    if np.ndim(bins):
        return np.unique(read_finite(bins, "bins")[0])
    whole_number("bins", bins, 2, MAX_BINS)
    if not len(finite := np.sort(reference[np.isfinite(reference)])):
        raise ValueError("reference has no finite value to take quantiles of")
    return np.unique(np.quantile(finite, np.arange(1, bins) / bins))


def _count_numbers(sides: dict[str, Column], bins: Any) -> tuple[Array, list[Any]]:
    values = [np.sort(as_floats(column, name)) for name, column in sides.items()]
    ends = np.append(_edges(values[0], bins), np.inf)
    counts = [np.diff(x.searchsorted(ends, "right"), prepend=0, append=len(x)) for x in values]
    return np.array(counts), [*pd.IntervalIndex.from_breaks(np.append(-np.inf, ends))]


def _count_categories(sides: dict[str, Column]) -> tuple[Array, list[Any]]:
    codes, labels = zip(*map(group_labels, sides.values()), strict=True)
    both = np.array([*labels[0], *labels[1]], object)
    merged, found = group_labels(pd.Categorical(both, pd.Index(pd.unique(both), dtype=object)))
    lookups = [np.concatenate([part, [len(found)]]) for part in np.split(merged, [len(labels[0])])]
    counts = [np.bincount(x[k], None, len(found) + 1) for x, k in zip(lookups, codes, strict=True)]
    return np.array(counts), found


def _is_categorical(column: Column) -> bool:
    return convert.holds_labels(column) or pd.api.types.infer_dtype(column) == "boolean"


def psi(reference: Any, current: Any, bins: Any = 10) -> Stability:
    """The sum over bins of (c - r) log(c / r), for the current and reference shares c and r.

    Text, categoricals and booleans have a bin for each value. Numbers are cut at the reference's
    distinct quantiles, or at `bins` if that is a list, and bins are closed on the right. Missing
    values are a bin. A bin that is empty on one side counts there as half a row.
    """
    given = {"reference": reference, "current": current}
    sides = {name: Table({name: values}).column(name) for name, values in given.items()}
    for name, column in sides.items():
        if not len(column):
            raise ValueError(f"{name} has no rows")
    if len({convert.holds_numbers(x) for x in sides.values() if not pd.isna(x).all()}) > 1:
        raise ValueError("one of reference and current holds numbers, and the other does not")
    is_categorical = any(map(_is_categorical, sides.values()))
    counts, labels = _count_categories(sides) if is_categorical else _count_numbers(sides, bins)
    used = np.flatnonzero(counts.any(axis=0))
    before, now = np.maximum(counts[:, used], 0.5) / counts.sum(axis=1, keepdims=True)
    parts = (now - before) * np.log(now / before)
    index = pd.Index([*labels, "missing"], dtype=object, name="bin")[used]
    table = pd.DataFrame({"reference": before, "current": now, "contribution": parts}, index)
    return Stability(float(parts.sum()), table)
