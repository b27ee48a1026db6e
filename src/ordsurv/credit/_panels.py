"""From a list of rating actions to a row for each firm and year."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import take

from ordsurv import _core
from ordsurv._arrays import Array
from ordsurv._axes import axis
from ordsurv._design import columns as convert
from ordsurv._design.dates import as_days, year_of
from ordsurv._design.frames import Column, Table
from ordsurv._design.options import as_list
from ordsurv._design.polars_columns import Coded
from ordsurv._design.sample import Sample
from ordsurv._design.scales import spelling
from ordsurv.credit._inputs import frame_of, mark_blanks, read_roles
from ordsurv.credit._spellings import bare_grade, group_labels
from ordsurv.credit._timelines import last_of_runs, order_within_days, stable_order

MAX_AGENCIES = 62


def rating_panel(
    data: Any = None, *, firm: Any, date: Any, agency: Any, rating: Any, missing: str = "raise"
) -> pd.DataFrame:
    """A row for each firm and `year` with an action, and each agency's last rating of that year.

    Ratings stay as they are written, and are not carried into later years. Of two at one time, the
    later in the frame counts. A missing rating is an action that leaves the firm unrated.
    """
    table, names = read_roles(
        data, {"firm": firm, "date": date, "agency": agency, "rating": rating}
    )
    ratings = table.column(names.pop("rating"))
    mark_blanks(table, names["agency"])
    sample = Sample(table, [], names, missing, ())
    firms, dates = sample.identifiers(names["firm"]), sample.column(names["date"])
    day = as_days(dates, names["date"])
    rater, raters = group_labels(sample.column(names["agency"]))
    if len(raters) > MAX_AGENCIES:
        raise ValueError(
            f"column {names['agency']!r} has {len(raters):,} agencies; the limit is {MAX_AGENCIES}"
        )
    owner, _ = convert.factorize(firms)
    order = stable_order(owner, day)
    owner, day = owner.take(order), day.take(order)
    order_within_days(order, last_of_runs(owner, day), dates)
    closes = last_of_runs(owner, year := year_of(day))
    last = order[closes]
    latest = np.full((len(raters), len(last)), -1)
    cell = rater.take(order) * np.intp(len(last)) + (closes.cumsum() - closes)
    np.maximum.at(latest.reshape(-1), cell, np.arange(len(order)))
    given = sample.take(ratings)
    if type(given) is np.ndarray and given.dtype.kind in "US":  # which cannot hold a gap
        given = given.astype(object)
    source = np.concatenate([order, [-1]]).take(latest)
    convert.refuse_clash(["year", *raters], [names["firm"]])
    convert.refuse_clash(raters, ["year"])
    columns = {names["firm"]: firms.take(last), "year": year[closes]}
    for name, rows in zip(raters, source, strict=True):
        columns[name] = take(given, rows, allow_fill=True)
    return frame_of(columns, pd.RangeIndex(len(last)))


def _add_bit(pattern: Array, column: Column | Coded) -> None:
    """Shifts in a 1 where there is a rating."""
    if isinstance(column, pd.Categorical):
        codes, values = column.codes.astype(np.int32), column.categories.tolist()
    else:
        codes, values = convert.factorize(column, sort=False)
    rated = [spelling(x) != "" and bare_grade(x) != "nr" for x in values]
    pattern += pattern
    bits = np.array([*rated, False], np.int32)
    pattern += codes >= 0 if all(rated) else _core.look_up(bits, codes)


def co_ratings(data: Any, outcomes: list[Hashable]) -> "pd.Series[int]":
    """How many rows have each combination of raters, as "sp + moodys"; the commonest first.

    A gap, a blank and NR, WR or WD all mean that the rater has no rating.
    """
    table, raters = Table(data), as_list(outcomes)
    if not 0 < len(raters) <= MAX_AGENCIES:
        raise ValueError(f"outcomes must name from 1 to {MAX_AGENCIES} columns")
    pattern: Array = np.zeros(len(table), np.int32 if len(raters) < 32 else np.int64)
    for name in reversed(raters):
        _add_bit(pattern, table.labels(name))
    codes, patterns = convert.factorize(pattern)
    sizes = _core.tally(codes, len(patterns), None, None).astype(np.int64)
    order = (-sizes).argsort(kind="stable")
    labels = [
        " + ".join(str(name) for bit, name in enumerate(raters) if patterns[k] >> bit & 1) or "none"
        for k in order
    ]
    return pd.Series(sizes[order], axis(labels, "raters"), name="rows", copy=False)
