"""Accounts joined as they were known at the time."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ordsurv._design.columns import ready_for_gaps, refuse_clash
from ordsurv._design.dates import MAX_MONTHS, add_months, as_days
from ordsurv._design.frames import Table
from ordsurv._design.options import whole_number
from ordsurv._design.sample import Rows
from ordsurv.credit._inputs import as_pandas
from ordsurv.credit._timelines import Timelines


def side_by_side(frame: pd.DataFrame, more: pd.DataFrame) -> pd.DataFrame:
    """Rows pair by position, under the first frame's index, which `more` takes on."""
    refuse_clash(more.columns.tolist(), frame.columns)
    more.index = frame.index
    return pd.concat([frame, more], axis=1)


def join_statements(
    data: Any,
    statements: Any,
    *,
    firm: Hashable,
    date: Hashable,
    period_end: Hashable,
    lag_months: int = 3,
    max_age_months: int = 18,
) -> pd.DataFrame:
    """Each row of `data`, with the firm's newest statement that was public on its date.

    A statement is public `lag_months` calendar months after its `period_end`. Its columns are
    missing if there is none yet, or if it ended more than `max_age_months` before the date.
    """
    lag_months = whole_number("lag_months", lag_months, 0, MAX_MONTHS)
    max_age_months = whole_number("max_age_months", max_age_months, 0, MAX_MONTHS)
    if lag_months > max_age_months:
        raise ValueError(f"lag_months is {lag_months}, and may not exceed max_age_months")
    filed = Rows(Table(statements), [firm, period_end], can_drop=False)
    ended = Timelines.read(filed, firm, period_end)
    public = replace(ended, day=add_months(ended.day, lag_months))
    rows = Rows(Table(data), [firm, date], can_drop=False)
    owner, day = ended.codes_of(rows), as_days(rows.column(date), date)
    newest = public.through(owner, day) - 1
    source, whose, end = (
        np.concatenate([x, [-1]]).take(newest) for x in (ended.order, ended.firm, ended.day)
    )
    chosen = np.where((whose == owner) & (end >= add_months(day, -max_age_months)), source, -1)
    accounts = as_pandas(statements).copy(deep=False)
    del accounts[firm]
    accounts.index = pd.RangeIndex(len(accounts))
    for k, dtype in enumerate(accounts.dtypes.tolist()):
        if isinstance(dtype, np.dtype) and dtype.kind in "iu":
            column = accounts.iloc[:, k].to_numpy()
            if (ready := ready_for_gaps(column)) is not column:
                accounts.isetitem(k, ready)
    return side_by_side(as_pandas(data), accounts.reindex(chosen))
