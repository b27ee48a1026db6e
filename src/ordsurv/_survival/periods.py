"""Follow-up cut at the ends of periods."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Array, Floats, Mask
from ordsurv._design import columns as convert
from ordsurv._design.fractions import TIE_TOLERANCE
from ordsurv._design.frames import Column, Table
from ordsurv._design.options import as_list
from ordsurv._design.sample import Rows
from ordsurv._survival.asked_times import increasing_times
from ordsurv._survival.follow_up import just_above, just_below, refuse_empty_spells, snap
from ordsurv._survival.period_marks import CUT, PIECE, Cut
from ordsurv._survival.pieces import add_columns, count_up, repeat_rows, warn_of_other_endings


def _has_fractions(column: Column) -> bool:
    values = convert.as_stored_numbers(column, None)
    return bool((np.floor(values) < values).any())


def _has_continuations(table: Table, start: Floats, stop: Floats, is_inside: Mask) -> bool:
    """Do the rows that start inside a period carry on from other rows of their loans?

    With no identifier given, a loan is a run of abutting rows, or any column that could be one:
    whole numbers or labels under which rows abut far more often than they overlap.
    """
    if not (inside := np.count_nonzero(is_inside)):
        return False
    if np.count_nonzero((start[1:] == stop[:-1]) & is_inside[1:]) > inside / 5:  # or it is chance
        return True
    order = start.argsort()
    start, stop, is_inside = start[order], just_below(stop[order]), is_inside[order]
    for column in map(table.column, table.names):
        if column.dtype.kind == "f" and _has_fractions(column[:100]):
            continue
        try:
            owner, count = convert.number_groups(column)
        except TypeError:  # lists and the like identify no loan
            continue
        rows, firsts = _core.rows_by_key(owner[order], count)
        follows = np.ones(len(rows), bool)
        follows[firsts[:-1][np.diff(firsts) > 0]] = False
        later, before = rows[follows], stop[rows[:-1][follows[1:]]]
        overlaps = start[later] < before
        abuts = is_inside[later] & ~overlaps & (start[later] <= before * (1 + 2 * TIE_TOLERANCE))
        if np.count_nonzero(abuts) >= min(inside / 5, 5) + 5 * np.count_nonzero(overlaps):
            return True
    return False


def _join_pieces(
    columns: dict[Hashable, Any], loan: Hashable, ages: tuple[Hashable, Hashable], events: Any,
    censored: Any,
) -> dict[Hashable, Any]:  # fmt: skip
    """A loan's first piece of each period, with the last one's end and any piece's event."""
    convert.refuse_twins(columns[loan], loan)
    owner, period = convert.number_groups(columns[loan])[0], columns["period"]
    start, stop = (columns[name] for name in ages)
    order = np.lexsort([start, period, owner])
    is_same_loan = np.diff(owner[order]) == 0
    overlaps = is_same_loan & (start[order[1:]] < just_below(stop[order[:-1]]))
    convert.refuse_rows(overlaps, ages[0], f"overlaps another row of its {loan!r}")
    is_first = np.concatenate([[True], ~is_same_loan | (np.diff(period[order]) > 0)])[: len(order)]
    first = order[is_first][is_first.cumsum() - 1]
    np.maximum.at(stop, first, stop[order])
    for name in events:
        ends = np.asarray(columns[name][order] != censored, bool)
        kinds = convert.factorize(columns[name][order[ends]])[0]
        clashes = (np.diff(first[ends]) == 0) & (np.diff(kinds) != 0)
        cure = "; a period has one outcome, so end each loan at its first event"
        convert.refuse_rows(clashes, name, f"is its {loan!r}'s second event in a period", cure)
        columns[name][first[ends]] = columns[name][order[ends]]
    kept = np.sort(order[is_first])
    return {name: column.take(kept) for name, column in columns.items()}


def split_periods(
    data: Any,
    *,
    time: Hashable,
    event: Hashable | Sequence[Hashable],
    entry: Hashable | None = None,
    loan: Hashable | None = None,
    width: Any = None,
    breaks: Any = None,
    censored: Any = 0,
) -> pd.DataFrame:
    """Cut each row at the ends of periods, for `discrete_hazard` or for effects that vary with age.

    Period k is the ages ((k - 1) * width, k * width], with `width` 1 by default; or `breaks` gives
    the ends of all periods but the last. The result gains `period`. `time` and `entry` become those
    of the piece, and without `entry` that column is added as `start`. `event`, a column or a list
    of them, is `censored` in all pieces but a row's last.

    If a loan has several rows, `discrete_hazard` needs `loan`, its identifier. The result then has
    one row for each loan and period, with the values that held when the period began. Without it,
    rows that change in mid-period stay in pieces, and the result also gains `starts_mid_period`.
    """
    table = Table(data)
    rows = Rows(table, [name for name in (time, entry, loan) if name is not None], can_drop=False)
    stop, start = rows.numbers(time), np.zeros(len(table)) if entry is None else rows.numbers(entry)
    if entry is None:
        convert.refuse_rows(stop <= 0, time, "is not positive")
    else:
        convert.refuse_rows(start < 0, entry, "is negative")
        refuse_empty_spells(start >= just_below(stop), entry, time)
    if breaks is None:
        (step,) = increasing_times(1 if width is None else width, "width", 1)
    elif width is None:
        edges = np.concatenate([[0], increasing_times(breaks, "breaks", 10**6), [np.inf]])
    else:
        raise TypeError("give width= or breaks=, but not both")

    def tied(ages: Floats, name: Hashable | None) -> Floats:
        if name is None or not convert.holds_float32(rows.whole(name)):
            return ages
        return snap(ages, (ages / step).round() * step if breaks is None else edges)

    def end_of(period: Array) -> Floats:
        return period * step if breaks is None else edges[period]

    start, stop = tied(start, entry), tied(stop, time)
    low, high = just_above(start), just_below(stop)
    if breaks is None:
        first, last = np.floor(low / step) + 1, np.ceil(high / step)
    else:
        first, last = edges.searchsorted(low, "right"), edges.searchsorted(high)
    first = np.minimum(first, last)
    is_inside = just_below(start) > end_of(first - 1)
    is_partial = is_inside.any() or (just_above(stop) < end_of(last)).any()
    in_pieces = loan is None and _has_continuations(table, start, stop, is_inside)
    owner, period = count_up(first.astype(np.int64), last - first + 1, len(table.names))
    is_last = np.diff(owner, append=-1) != 0
    stop = np.where(is_last, stop[owner], end_of(period))
    is_first = np.roll(is_last, 1)
    start = np.where(is_first, start[owner], np.roll(stop, 1))
    columns = repeat_rows(table, owner, is_last, event, censored) | {time: stop}
    if entry is None:
        add_columns(columns, {"start": start})
    else:
        columns[entry] = start
    add_columns(columns, {"period": period})
    if PIECE in columns and columns[PIECE].dtype == bool:  # from an earlier cut
        del columns[PIECE]
    if in_pieces:
        add_columns(columns, {PIECE: is_first & is_inside[owner]})
    ages = "start" if entry is None else entry, time
    if loan is not None:
        rows.column(loan)  # refuses gaps
        columns = _join_pieces(columns, loan, ages, as_list(event), censored)
    result = pd.DataFrame(columns, copy=False)
    if not len(table) == len(owner) == len(result):
        warn_of_other_endings(table, as_list(event), censored, entry, PIECE)
    if in_pieces:
        result.attrs[PIECE] = True
    elif is_partial:
        open_period = None if breaks is None else len(edges) - 1
        result.attrs[CUT] = [*Cut(*ages, as_list(event), convert.plain(censored), open_period)]
    return result
