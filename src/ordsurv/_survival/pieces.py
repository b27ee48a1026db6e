"""A table's rows, each repeated for the stretches that it is cut into."""

from collections.abc import Hashable
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from ordsurv._arrays import Array, Mask
from ordsurv._design import columns as convert
from ordsurv._design.frames import Column, Table
from ordsurv._design.options import as_list
from ordsurv._design.scales import spelling
from ordsurv._survival.causes import warn_if_uncensored
from ordsurv._warn import warn

MAX_CELLS = 2 * 10**9  # rows times columns of a result, which is then 16 GB


def count_up(firsts: Array, counts: Array, columns: int) -> tuple[Array, Array]:
    """For each owner in turn, its number and the run firsts, firsts + 1, ... of its count."""
    total = counts.sum(dtype=float)
    if total * (columns + 3) > MAX_CELLS:
        raise ValueError(
            f"the result would have {total:,.0f} rows; use longer periods or fewer loans"
        )
    counts = counts.astype(np.int64)
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + np.repeat(firsts - (counts.cumsum() - counts), counts)


def _holds(wholes: Column, value: Any) -> bool:
    limits = np.iinfo(np.asarray(wholes[:0]).dtype)
    return bool(limits.min <= value <= limits.max and value == int(value))


def _could_be_ending(column: Column, ended: Array) -> bool:
    """Is it a flag or a code with one value at all events, too rare elsewhere to be chance?"""
    if not convert.holds_numbers(column) or isinstance(column, pd.Categorical):
        return False
    first = np.nan_to_num(convert.as_stored_numbers(column.take(ended[:16]), None))  # settles most
    if not len(first) or np.count_nonzero(first != first[0]):
        return False
    values = np.nan_to_num(convert.as_stored_numbers(column, None))
    is_code = np.isin(values, range(10)).all() and np.mean(values == 0) > 0.1
    is_same = values == first[0]
    return bool(is_code and is_same[ended].all() and is_same.mean() ** len(ended) < 1e-4)


def warn_of_other_endings(table: Table, events: list[Any], censored: Any, *roles: Any) -> None:
    others = [name for name in table.names if name not in (*events, *roles)]
    for event in events:
        codes, kinds = convert.factorize(table.column(event), sort=False)
        endings = [np.flatnonzero(codes == k) for k, x in enumerate(kinds[:10]) if x != censored]
        columns = table.columns(others).items()
        if found := [x for x, own in columns if any(_could_be_ending(own, k) for k in endings)]:
            return warn(
                f"{convert.quote_some(found)} may also tell how a loan ended, as it has one value "
                f"wherever {event!r} has an event, but is carried along like a covariate; if it "
                "does, add it to a list in event="
            )


def repeat_rows(
    table: Table, owner: Array, is_last: Mask, event: Any, censored: Any
) -> dict[Hashable, Any]:
    """The table's columns by owner. An event happens only in its owner's last row."""
    columns: dict[Hashable, Any] = {name: table.column(name).take(owner) for name in table.names}
    for name in as_list(event):
        column = table.column(name)
        convert.refuse_missing(convert.missing_rows(column), name, can_drop=False)
        if not isinstance(censored, Number | np.bool_ if convert.holds_numbers(column) else str):
            raise ValueError(
                f"pass censored= as the value of {name!r} that means no event, not {censored!r}"
            )
        found = convert.factorize(column)[1]
        if isinstance(censored, str) and censored not in found:
            for akin in (label for label in found if spelling(label) == spelling(censored)):
                raise ValueError(f"censored= is {censored!r}, but column {name!r} has {akin!r}")
        elif not isinstance(censored, str) and not censored:
            warn_if_uncensored(found, censored, name)
        nothing = bool(censored == 1) if convert.holds_flags(column) else censored
        if isinstance(column, pd.Categorical) and nothing not in column.categories:
            columns[name] = columns[name].add_categories([nothing])
        elif column.dtype.kind == "U":
            columns[name] = columns[name].astype(object)
        elif column.dtype.kind in "iu" and not _holds(column, nothing):
            columns[name] = np.asarray(columns[name], float)
        columns[name][~is_last] = nothing
    return columns


def add_columns(columns: dict[Hashable, Any], more: dict[Hashable, Any]) -> None:
    convert.refuse_clash(more, columns)
    columns |= more
