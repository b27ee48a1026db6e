"""Training and test rows that share no firm, or no stretch of time."""

from typing import Any
from zlib import crc32

import numpy as np

from ordsurv._arrays import Array
from ordsurv._design import columns as convert
from ordsurv._design.dates import MAX_MONTHS, add_months, as_days, day_text, spell_dates
from ordsurv._design.fractions import TIE_TOLERANCE
from ordsurv._design.options import number_from, whole_number
from ordsurv._design.sample import Rows
from ordsurv.credit._inputs import read_days, read_finite, read_roles

Splits = list[tuple[Array, Array]]


def _read_column(data: Any, role: str, given: Any) -> tuple[Any, Any]:
    table, names = read_roles(data, {role: given})
    return Rows(table, [names[role]], can_drop=False).column(names[role]), names[role]


def grouped_folds(data: Any = None, *, group: Any, folds: int = 5) -> Splits:
    """(train, test) positions for `cv=`, with each group wholly in one fold.

    The fold is the CRC-32 of the group's text, modulo `folds`, so it depends on no other row.
    """
    folds = whole_number("folds", folds, 2, 2**32)
    column, name = _read_column(data, "group", group)
    codes, groups = convert.factorize(column, sort=False)
    fold = np.array([crc32(convert.as_text(x).encode()) % folds for x in groups], np.int64)
    if (filled := len(np.unique(fold))) < folds:
        raise ValueError(
            f"the {len(groups):,} groups of column {name!r} fill only {filled} of {folds} folds; "
            "ask for fewer"
        )
    fold = fold[codes]
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(int(folds))]


def out_of_time(
    data: Any = None, *, date: Any, cutoffs: Any, gap_months: int = 0, gap: float = 0
) -> Splits:
    """(train, test) positions for `cv=`, a pair for each cutoff.

    A test runs from its cutoff until the next, and the last to the end. Training ends before the
    cutoff less `gap_months`, which should be the length of the outcome's window. If `date` holds
    numbers, such as periods or years, so do `cutoffs`, and `gap` is in their unit.
    """
    gap_months = whole_number("gap_months", gap_months, 0, MAX_MONTHS)
    number_from("gap", gap, 0)
    column, name = _read_column(data, "date", date)
    if convert.holds_numbers(column):
        if gap_months:
            raise ValueError(f"column {name!r} holds numbers, not dates; give gap= in their unit")
        when, starts = (
            convert.as_finite(column, name),
            np.unique(read_finite(cutoffs, "cutoffs")[0]),
        )
        if gap and spell_dates(when):
            raise ValueError(f"column {name!r} spells dates as numbers; make dates for gap_months=")
        limits, labels = starts - gap, [f"{start:g}" for start in starts]
        # A period that is on a boundary but for rounding is not before it.
        is_narrow = convert.holds_float32(column) or convert.holds_float32(np.asarray(cutoffs))
        slack = (2**-23 if is_narrow else TIE_TOLERANCE) * (np.abs(starts) + gap)
        starts, limits = starts - slack, limits - slack
    else:
        if gap:
            raise ValueError(f"column {name!r} holds dates; give the gap as gap_months=")
        when, starts = as_days(column, name), np.unique(read_days(cutoffs, "cutoffs"))
        limits, labels = add_months(starts, -gap_months), [*map(day_text, starts)]
    if not len(starts):
        raise ValueError("cutoffs is empty")
    splits = []
    for start, end, limit, label in zip(starts, [*starts[1:], np.inf], limits, labels, strict=True):
        train, test = np.flatnonzero(when < limit), np.flatnonzero((when >= start) & (when < end))
        if len(train) and len(test):
            splits.append((train, test))
        elif not splits or end < np.inf:  # a last cutoff past the data only closes the test before
            use = "test" if len(train) else "train"
            raise ValueError(f"column {name!r} has no rows to {use} on for the cutoff {label}")
    return splits
