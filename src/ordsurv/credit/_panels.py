"""From a list of rating actions to a row for each firm and year."""

from collections.abc import Hashable
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from ordsurv._arrays import Mask
from ordsurv._design import columns as convert
from ordsurv._design.frames import Column, Table
from ordsurv._design.options import as_list
from ordsurv._design.sample import Sample
from ordsurv._design.scales import spelling
from ordsurv.credit._dates import as_days, year_of
from ordsurv.credit._inputs import mark_blanks, read_roles
from ordsurv.credit._spellings import bare_grade, group_labels
from ordsurv.credit._statements import side_by_side
from ordsurv.credit._timelines import last_of_runs, stable_order

MAX_AGENCIES = 62


def rating_panel(
    data: Any = None, *, firm: Any, date: Any, agency: Any, rating: Any, missing: str = "raise"
) -> pd.DataFrame:
    """A row for each firm and `year` with an action, and each agency's last rating of that year.

    Ratings stay as they are written, and are not carried into later years. Of two on one day, the
    later in the frame counts. A missing rating is an action that leaves the firm unrated.
    """
    table, names = read_roles(
        data, {"firm": firm, "date": date, "agency": agency, "rating": rating}
    )
    ratings = table.column(names.pop("rating"))
    mark_blanks(table, names["agency"])
    sample = Sample(table, [], names, missing, ())
    firms, day = sample.column(names["firm"]), as_days(sample.column(names["date"]), names["date"])
    rater, raters = group_labels(sample.column(names["agency"]))
    if len(raters) > MAX_AGENCIES:
        raise ValueError(
            f"column {names['agency']!r} has {len(raters):,} agencies; the limit is {MAX_AGENCIES}"
        )
    owner, _ = convert.factorize(firms)
    order = stable_order(owner, day)
    year = year_of(day[order])
    closes = last_of_runs(owner[order], year)
    latest = np.full((len(raters), closes.sum()), -1)
    np.maximum.at(latest, (rater[order], closes.cumsum() - closes), np.arange(len(order)))
    given, source = pd.Series(sample.take(ratings)).array, np.concatenate([order, [-1]])
    columns = {
        name: given.take(source[rows], allow_fill=True)
        for name, rows in zip(raters, latest, strict=True)
    }
    keys = side_by_side(
        pd.DataFrame({names["firm"]: firms[order[closes]]}), pd.DataFrame({"year": year[closes]})
    )
    return side_by_side(keys, pd.DataFrame(columns))


def _is_rated(column: Column) -> Mask:
    codes, values = convert.factorize(column, sort=False)
    return np.array([*(spelling(x) != "" and bare_grade(x) != "nr" for x in values), False])[codes]


def co_ratings(data: Any, outcomes: list[Hashable]) -> "pd.Series[int]":
    """How many rows have each combination of raters, as "sp + moodys"; the commonest first.

    A gap, a blank and NR, WR or WD all mean that the rater has no rating.
    """
    table, raters = Table(data), as_list(outcomes)
    if not 0 < len(raters) <= MAX_AGENCIES:
        raise ValueError(f"outcomes must name from 1 to {MAX_AGENCIES} columns")
    bits = 1 << np.arange(len(raters))
    pattern = sum(bit * _is_rated(table.column(x)) for bit, x in zip(bits, raters, strict=True))
    patterns, sizes = np.unique(pattern, return_counts=True)
    labels = [" + ".join(map(str, compress(raters, bits & x))) or "none" for x in patterns]
    counts = pd.Series(sizes, pd.Index(labels, name="raters"), name="rows")
    return counts.sort_values(ascending=False, kind="stable")
