"""From a row for each loan to a row for each stretch of its life."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ordsurv._arrays import Array, Floats, Mask
from ordsurv._design import columns as convert
from ordsurv._design.dates import Calendar
from ordsurv._design.frames import Table
from ordsurv._design.sample import Rows
from ordsurv._survival.follow_up import (
    increasing_times,
    just_above,
    just_below,
    refuse_empty_spells,
)

MAX_CELLS = 2 * 10**9  # rows times columns of a result, which is then 16 GB


def _count_up(firsts: Array, counts: Array, columns: int) -> tuple[Array, Array]:
    """For each owner in turn, its number and the run firsts, firsts + 1, ... of its count."""
    total = counts.sum(dtype=float)
    if total * (columns + 3) > MAX_CELLS:
        raise ValueError(
            f"the result would have {total:,.0f} rows; use longer periods or fewer loans"
        )
    counts = counts.astype(np.int64)
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + np.repeat(firsts - (counts.cumsum() - counts), counts)


def _repeat_rows(
    table: Table, owner: Array, is_last: Mask, event: Any, censored: Any
) -> dict[Hashable, Any]:
    """The table's columns by owner. An event happens only in its owner's last row."""
    columns: dict[Hashable, Any] = {name: table.column(name).take(owner) for name in table.names}
    for name in event if isinstance(event, list | tuple) else [event]:
        column = table.column(name)
        convert.refuse_missing(convert.missing_rows(column), name, can_drop=False)
        if isinstance(censored, str) == convert.holds_numbers(column):
            raise ValueError(
                f"pass censored= as the value of {name!r} that means no event, not {censored!r}"
            )
        if isinstance(column, pd.Categorical) and censored not in column.categories:
            columns[name] = columns[name].add_categories([censored])
        elif column.dtype.kind == "U":
            columns[name] = columns[name].astype(object)
        columns[name][~is_last] = bool(censored) if column.dtype.kind == "b" else censored
    return columns


def _add(columns: dict[Hashable, Any], more: dict[Hashable, Any]) -> None:
    if clash := columns.keys() & more.keys():
        raise ValueError(f"the result would have two columns named {clash.pop()!r}; rename one")
    columns |= more


class _History:
    """A dated table, sorted on an axis that lays the loans' dates end to end."""

    def __init__(
        self, table: Table, dates: Floats, owner: Array | None, grid: Floats, date: Hashable
    ) -> None:
        self.table, self._span = table, 0 if owner is None else len(grid) + 1
        keys = grid.searchsorted(dates) + (0 if owner is None else owner * self._span)
        self._order = np.flatnonzero(keys >= 0)  # the others are of loans that are not in the book
        self._order = self._order[keys[self._order].argsort(kind="stable")]
        self._keys = keys[self._order]
        whose = "" if owner is None else " of its loan"
        convert.refuse_rows(np.diff(self._keys) == 0, date, f"repeats a date{whose}")

    def changes(self, after: Array, before: Array, columns: int) -> tuple[Array, Array]:
        """Each loan and date strictly between its two; dates are positions on the grid."""
        base = np.arange(len(after)) * self._span
        first = self._keys.searchsorted(base + after)
        owner, row = _count_up(first, self._keys.searchsorted(base + before) - first, columns)
        return owner, self._keys[row] - base[owner]

    def latest(self, owner: Array, known: Array) -> Array:
        """The row in force when the grid's first `known` dates have come, or -1."""
        found = self._keys.searchsorted(owner * self._span + known) - 1
        keys, order = np.append(self._keys, -1), np.append(self._order, -1)
        return np.where(keys[found] >= owner * self._span, order[found], -1)


def start_stop(
    loans: Any,
    histories: Any,
    *,
    origin: Hashable,
    end: Hashable,
    event: Hashable | Sequence[Hashable],
    date: Hashable,
    loan: Hashable | None = None,
    entry: Hashable | None = None,
    censored: Any = 0,
    unit: str | None = None,
) -> pd.DataFrame:
    """Join dated covariates to a loan table, as rows (`start`, `stop`] of age.

    A value holds from its date until the next one, and is never used before its date: one dated on
    the day of a default does not apply to it. Before a history's first value, its columns are gaps.

    Args:
        loans: A row for each loan.
        histories: A table of dated values, or a list of them. One that has the column `loan` holds
            loans' own values; one without it, such as the economy's, applies to every loan.
        origin: The column of `loans` at which age is zero. Like `end`, `entry` and `date`, it holds
            dates or numbers.
        end: When the loan ended, or was last seen.
        event: How it ended: a column, or a list of them. All rows but its last get `censored`.
        date: The column of each history that says when a value became known.
        loan: The identifier.
        entry: When the loan was first seen, if later than its origin.
        unit: Of ages between dates: "days" (the default), "weeks", "months", "quarters" or
            "years". A year is 365.25 days.
    """
    book, calendar = Table(loans), Calendar(unit)
    first = origin if entry is None else entry
    rows = Rows(book, [origin, first, end, *([] if loan is None else [loan])], can_drop=False)
    born, seen, ended = (calendar.read(rows, name) for name in (origin, first, end))
    convert.refuse_rows(seen < born, first, f"is before {origin!r}")
    refuse_empty_spells(seen >= ended, first, end)
    identifiers = None if loan is None else pd.Index(rows.column(loan))
    if identifiers is not None:
        convert.refuse_rows(identifiers.duplicated(), loan, "repeats a loan")

    tables = [*map(Table, histories if isinstance(histories, list | tuple) else [histories])]
    dates = [calendar.read(Rows(table, [date], can_drop=False), date) for table in tables]
    grid = np.sort(pd.unique(np.concatenate([*dates, []])))
    records = []
    for table, own_dates in zip(tables, dates, strict=True):
        owner = None
        if identifiers is not None and loan in table.names:
            owner = identifiers.get_indexer(pd.Index(Rows(table, [loan], False).column(loan)))
            if len(owner) and len(book) and owner.max() < 0:
                raise ValueError(
                    f"no value of {loan!r} in a history is among the loans'; are their types alike?"
                )
        records.append(_History(table, own_dates, owner, grid, date))

    # A row is a loan and the number of the grid's dates that have come by its start.
    span, width = len(grid) + 1, len(book.names)
    known, by_end = grid.searchsorted(seen, "right"), grid.searchsorted(ended)
    changes = [record.changes(known, by_end, width) for record in records]
    keys = np.concatenate(
        [np.arange(len(book)) * span + known, *(k * span + at + 1 for k, at in changes)]
    )
    keys.sort(kind="stable")
    owner, known = np.divmod(keys[np.diff(keys, prepend=-1) > 0], span)
    start = np.maximum(np.append(-np.inf, grid)[known], seen[owner])
    is_last = np.diff(owner, append=-1) != 0
    stop = np.where(is_last, ended[owner], np.roll(start, -1))

    columns = _repeat_rows(book, owner, is_last, event, censored)
    _add(
        columns,
        {"start": calendar.ages(start - born[owner]), "stop": calendar.ages(stop - born[owner])},
    )
    for record in records:
        source, names = (
            record.latest(owner, known),
            [n for n in record.table.names if n not in (loan, date)],
        )
        _add(
            columns,
            {
                name: pd.api.extensions.take(record.table.column(name), source, allow_fill=True)
                for name in names
            },
        )
    return pd.DataFrame(columns, copy=False)


def split_periods(
    data: Any,
    *,
    time: Hashable,
    event: Hashable | Sequence[Hashable],
    entry: Hashable | None = None,
    width: Any = None,
    breaks: Any = None,
    censored: Any = 0,
) -> pd.DataFrame:
    """Cut each row at the ends of periods, for `discrete_hazard` or for effects that vary with age.

    Period k is the ages ((k - 1) * width, k * width], with `width` 1 by default; or `breaks` gives
    the ends of all periods but the last. The result gains `period`. `time` and `entry` become those
    of the piece, and without `entry` that column is added as `start`. `event`, a column or a list
    of them, is `censored` in all pieces but a row's last.
    """
    table = Table(data)
    rows = Rows(table, [time, *([] if entry is None else [entry])], can_drop=False)
    stop, start = rows.numbers(time), np.zeros(len(table)) if entry is None else rows.numbers(entry)
    if entry is None:
        convert.refuse_rows(stop <= 0, time, "is not positive")
    else:
        convert.refuse_rows(start < 0, entry, "is negative")
        refuse_empty_spells(start >= just_below(stop), entry, time)
    low, high = just_above(start), just_below(stop)
    if breaks is None:
        (step,) = increasing_times(1 if width is None else width, "width", 1)
        first, last = np.floor(low / step) + 1, np.ceil(high / step)
    elif width is None:
        edges = np.concatenate([[0], increasing_times(breaks, "breaks", 10**6), [np.inf]])
        first, last = edges.searchsorted(low, "right"), edges.searchsorted(high)
    else:
        raise TypeError("give width= or breaks=, but not both")

    first = np.minimum(first, last)
    owner, period = _count_up(first.astype(np.int64), last - first + 1, len(table.names))
    is_last = np.diff(owner, append=-1) != 0
    stop = np.where(is_last, stop[owner], period * step if breaks is None else edges[period])
    start = np.where(np.roll(is_last, 1), start[owner], np.roll(stop, 1))
    columns = _repeat_rows(table, owner, is_last, event, censored) | {time: stop}
    if entry is None:
        _add(columns, {"start": start})
    else:
        columns[entry] = start
    _add(columns, {"period": period})
    return pd.DataFrame(columns, copy=False)
