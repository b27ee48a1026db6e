"""From loans and dated values to a row for each stretch in which the values hold."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import take

from ordsurv._arrays import Array, Floats
from ordsurv._design import columns as convert
from ordsurv._design.ages import Calendar
from ordsurv._design.frames import Column, Table, is_records
from ordsurv._design.options import as_list
from ordsurv._design.sample import Rows
from ordsurv._design.scales import spelling
from ordsurv._survival.follow_up import refuse_empty_spells
from ordsurv._survival.pieces import add_columns, count_up, repeat_rows, warn_of_other_endings
from ordsurv._warn import warn

_LIVE_LOANS = "; a live loan ends when it was last seen"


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
        whose, cure = " of its loan", ""
        if owner is None:
            whose = f" of the history with {convert.quote_some(table.names)}"
            cure = "; if its values are by region or the like, merge the loans' identifiers into it"
        convert.refuse_rows(np.diff(self._keys) == 0, date, f"repeats a date{whose}", cure)

    def changes(self, after: Array, before: Array, columns: int) -> tuple[Array, Array]:
        """Each loan and date strictly between its two; dates are positions on the grid."""
        base = np.arange(len(after)) * self._span
        first = self._keys.searchsorted(base + after)
        owner, row = count_up(first, self._keys.searchsorted(base + before) - first, columns)
        return owner, self._keys[row] - base[owner]

    def in_force(
        self, owner: Array, known: Array, skipped: Sequence[Hashable]
    ) -> dict[Hashable, Any]:
        """The columns' values when the grid's first `known` dates have come, or gaps."""
        found = self._keys.searchsorted(owner * self._span + known) - 1
        keys, order = np.append(self._keys, -1), np.append(self._order, -1)
        source = np.where(keys[found] >= owner * self._span, order[found], -1)
        columns = self.table.columns([name for name in self.table.names if name not in skipped])
        return {
            name: take(convert.ready_for_gaps(x), source, allow_fill=True)
            for name, x in columns.items()
        }


def _words(name: Hashable) -> list[str]:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]", " ", str(name)).casefold().split()


def _could_identify(column: Column, words: list[str], own: list[str]) -> bool:
    """As "loan_id", "idno" and "acctid" could stand for "id", but not a flag called "covid"."""
    short, long = sorted(["".join(words), "".join(own)], key=len)
    if {*words} <= {*own} or {*own} <= {*words} or long.startswith(short):
        return True
    return long.endswith(short) and not set(column) <= {0, 1}


def _warn_if_respelt(strays: Column, unmatched: "pd.Index[Any]", loan: Hashable) -> None:
    """A loan with no history may have one under another case or spacing."""
    if len(unmatched) and convert.holds_labels(strays):
        own = {spelling(label): label for label in unmatched}
        for label in convert.factorize(strays, sort=False)[1]:
            if (akin := own.get(spelling(label))) is not None:
                return warn(
                    f"{loan!r} is {akin!r} among the loans, but {label!r} in a history; "
                    "if they are one loan, spell them alike"
                )


def _refuse_other_identifier(table: Table, loan: Hashable, identifiers: "pd.Index[Any]") -> None:
    """A history with no `loan` column applies to every loan, so it must not be loans' own."""
    if loan in table.index.names:
        raise ValueError(f"a history has {loan!r} in its index, and needs it as a column; reset it")
    own = _words(loan)
    for name in table.names:
        if "".join(words := _words(name)) == "".join(own) or (
            _could_identify(table.column(name), words, own)
            and 2 * pd.Index(table.column(name)).isin(identifiers).sum() > len(table)
        ):
            raise ValueError(
                f"a history has the column {name!r} but not {loan!r}, so its values would apply "
                "to every loan; rename it"
            )


def _is_one_table(histories: Any, date: Hashable) -> bool:
    """A list of dicts may be records, or tables."""
    return is_records(histories) and np.ndim(histories[0].get(date)) == 0


def _deadlines(calendar: Calendar, ended: Floats, dates: list[Floats]) -> list[Floats]:
    """By history. A value dated by its day alone may postdate an end on that day."""
    if not calendar.has_dates or np.array_equal(days := calendar.midnights(ended), ended):
        return [ended] * len(dates)
    return [days if np.array_equal(calendar.midnights(x), x) else ended for x in dates]


def start_stop(
    loans: Any,
    histories: Any = None,
    *,
    origin: Hashable,
    end: Hashable,
    event: Hashable | Sequence[Hashable],
    date: Hashable = None,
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
            loans' own values; one without it, such as the economy's, applies to every loan. With
            none, each loan gets one row of its ages.
        origin: The column of `loans` at which age is zero. Like `end`, `entry` and `date`, it holds
            dates or numbers.
        end: When the loan ended, or was last seen.
        event: How it ended: a column, or a list of them. All rows but its last get `censored`.
        date: The column of each history that says when a value became known.
        loan: The identifier.
        entry: When the loan was first seen, if later than its origin.
        unit: Of ages between dates: "days" (the default), "weeks", "months", "quarters" or
            "years". All follow the local calendar, so the same day a month on is month 1.
    """
    book, calendar = Table(loans), Calendar(unit)
    first = origin if entry is None else entry
    rows = Rows(book, [origin, first, end, *([] if loan is None else [loan])], can_drop=False)
    if (unended := convert.missing_rows(rows.whole(end))) is not None:
        convert.refuse_rows(unended, end, "is missing", _LIVE_LOANS)
    born, seen, ended = (calendar.read(rows, name) for name in (origin, first, end))
    convert.refuse_rows(calendar.are_placeholders(ended), end, "is past the year 9000", _LIVE_LOANS)
    convert.refuse_rows(seen < born, first, f"is before {origin!r}")
    refuse_empty_spells(seen >= ended, first, end)
    identifiers = None if loan is None else pd.Index(rows.identifiers(loan))
    if identifiers is not None:
        convert.refuse_rows(identifiers.duplicated(), loan, "repeats a loan")

    histories = () if histories is None else histories
    are_several = isinstance(histories, (list, tuple)) and not _is_one_table(histories, date)
    tables = [*map(Table, histories if are_several else [histories])]
    if tables and date is None:
        raise TypeError("date= is required, to name the histories' column of dates")
    dates = [calendar.read(Rows(table, [date], can_drop=False), date) for table in tables]
    grid = np.sort(pd.unique(np.concatenate([*dates, []])))
    records = []
    for table, own_dates in zip(tables, dates, strict=True):
        owner = None
        if identifiers is not None and loan in table.names:
            owners = Rows(table, [loan], False).column(loan)
            owner = identifiers.get_indexer(pd.Index(owners))
            if len(owner) and len(book) and owner.max() < 0:
                raise ValueError(
                    f"no value of {loan!r} in a history is among the loans'; are their types alike?"
                )
            if len(strays := owners[owner < 0]):
                convert.refuse_twins(np.append(np.asarray(strays, object), identifiers), loan)
                _warn_if_respelt(strays, identifiers.delete(owner[owner >= 0]), loan)
        elif identifiers is not None:
            _refuse_other_identifier(table, loan, identifiers)
        records.append(_History(table, own_dates, owner, grid, date))

    # A row is a loan and the number of the grid's dates that have come by its start.
    span, width = len(grid) + 1, len(book.names)
    known = grid.searchsorted(seen, "right")
    by_ends = [np.maximum(grid.searchsorted(x), known) for x in _deadlines(calendar, ended, dates)]
    changes = [x.changes(known, by_end, width) for x, by_end in zip(records, by_ends, strict=True)]
    keys = np.concatenate(
        [np.arange(len(book)) * span + known, *(k * span + at + 1 for k, at in changes)]
    )
    keys.sort(kind="stable")
    owner, known = np.divmod(keys[np.diff(keys, prepend=-1) > 0], span)
    start = np.maximum(np.append(-np.inf, grid)[known], seen[owner])
    is_last = np.diff(owner, append=-1) != 0
    stop = np.where(is_last, ended[owner], np.roll(start, -1))

    columns = repeat_rows(book, owner, is_last, event, censored)
    if len(owner) > len(book):
        warn_of_other_endings(book, as_list(event), censored)
    start, stop = calendar.ages(np.array([start, stop]), born[owner])
    add_columns(columns, {"start": start, "stop": stop})
    for record, by_end in zip(records, by_ends, strict=True):
        add_columns(columns, record.in_force(owner, np.minimum(known, by_end[owner]), (loan, date)))
    return pd.DataFrame(columns, copy=False)
