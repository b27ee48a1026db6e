"""A table of ratings: several columns on one scale, and its distinct rows."""

from typing import Any

import numpy as np
import pandas as pd

from ordsurv._arrays import Array, Codes, Floats
from ordsurv._design import columns as convert
from ordsurv._design.frames import Column
from ordsurv._design.sample import Sample
from ordsurv._design.scales import MAX_GRADES, Scale, learn_scale, stated_levels


def _common_levels(columns: dict[Any, Column], levels: Any) -> list[Any]:
    stated: dict[Any, list[Any]] = {}
    for name, column in columns.items():
        found = convert.factorize(column, sort=False)[1]
        if not found:
            raise ValueError(f"column {name!r} has no ratings")
        if len(found) > MAX_GRADES and levels is None:
            learn_scale(column, name, None)  # refuses it
        stated[name] = stated_levels(column, name, found, levels)
        levels = None if levels is None else stated[name]
    if levels is not None:
        return list(levels)
    if not any(
        isinstance(column, pd.Categorical) and column.ordered for column in columns.values()
    ):
        return sorted({level for own in stated.values() for level in own})
    widest = max(stated, key=lambda name: len(stated[name]))
    for name, own in stated.items():
        if own != [level for level in stated[widest] if level in own]:
            raise ValueError(
                f"columns {widest!r} and {name!r} are not on one scale; pass levels= from lowest "
                "to highest"
            )
    return stated[widest]


def read_one_scale(sample: Sample, levels: Any) -> tuple[Scale, Codes]:
    """The scale of all the sample's raters, and the grades as raters by rows, with -1 for a gap.

    A column may have a single level, so long as the table has two.
    """
    columns = {name: sample.take(sample.whole(name)) for name in sample.raters}
    stated = _common_levels(columns, levels)
    every = Scale(tuple(map(convert.plain, stated)), ())
    positions = np.array([every.positions(column, name) for name, column in columns.items()])
    used = np.flatnonzero(np.bincount(positions.ravel() + 1)[1:])
    pooled = pd.Series([stated[k] for k in used], dtype=object).to_numpy()
    scale = learn_scale(pooled, sample.raters[0], stated)[0]
    return scale, scale.grades(positions)


def distinct_rows(grades: Codes) -> tuple[Codes, Floats, Array]:
    """From columns by rows: the distinct rows in sorted order, their counts, and each row's one."""
    base, rows = int(grades.max()) + 2, grades.shape[1]
    key, size = np.zeros(rows, np.int64), 1
    for column in grades:
        if size * base >= 2**62:
            key, size = np.unique(key, return_inverse=True)[1], rows
        key, size = key * base + (column + 1), size * base
    _, first, which, counts = np.unique(key, True, True, True)
    return np.ascontiguousarray(grades[:, first].T), counts.astype(float), which
