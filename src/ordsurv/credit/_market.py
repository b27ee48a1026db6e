"""Beta, idiosyncratic volatility and relative size, from a year of daily returns."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from ordsurv._arrays import Array, Floats
from ordsurv._design.columns import refuse_rows
from ordsurv._design.dates import YEAR, as_days
from ordsurv._design.frames import Table
from ordsurv._design.options import whole_number
from ordsurv._design.sample import Rows
from ordsurv.credit._inputs import as_pandas, finite_or_missing
from ordsurv.credit._statements import side_by_side
from ordsurv.credit._timelines import Timelines


def _read_returns(table: Table, name: Hashable) -> Floats:
    returns = finite_or_missing(table, name)
    if 2 * np.count_nonzero(abs(returns) > 0.2) > np.count_nonzero(abs(returns) > 0):
        raise ValueError(
            f"column {name!r} looks like prices or percentages; give daily returns, such as 0.01"
        )
    refuse_rows(returns < -10, name, "is below -10", "; make codes such as -99 missing")
    return returns


def _regress(
    x: Floats, y: Floats, begin: Array, end: Array, min_days: int
) -> tuple[Floats, Floats]:
    """The slope and residual deviation in each window, without the days that have a gap."""
    used = np.append(~np.isnan(x + y), False)  # reduceat needs a row past the last window
    x, y = (np.where(used, np.append(values, 0), 0) for values in (x, y))
    order = begin.argsort()  # reduceat also adds up what lies between one window and the next
    bounds = np.column_stack([begin, end])[order].ravel()

    def total(values: Array) -> Floats:
        sums = np.empty(len(begin))
        sums[order] = np.add.reduceat(values, bounds, dtype=float)[::2]
        return sums

    days = total(used)
    days[(days < min_days) | (end == begin)] = np.nan
    sum_x, sum_y, squares = total(x), total(y), total(x * x)
    spread, shared = squares - sum_x**2 / days, total(x * y) - sum_x * sum_y / days
    beta = shared / np.where(spread > 1e-12 * squares, spread, np.nan)
    residual = total(y * y) - sum_y**2 / days - beta * shared
    return beta, np.sqrt(residual.clip(0) / (days - 2))


def _last_size(cap: Floats, total: Floats, begin: Array, end: Array) -> Floats:
    shares = np.append(np.nan, cap / total)
    latest = np.maximum.accumulate(np.where(np.isnan(shares), 0, np.arange(len(shares))))[end]
    return np.log(np.where(latest > begin, shares[latest], np.nan))


def market_measures(
    data: Any,
    *,
    firm: Hashable,
    date: Hashable,
    stock_return: Hashable,
    market_return: Hashable,
    market_cap: Hashable,
    market_total: Hashable,
    at: Any,
    min_days: int = 120,
) -> pd.DataFrame:
    """The frame `at`, of firms and dates, with `beta`, `sigma` and `rsize` added.

    Daily returns in the 365.25 days up to each date are regressed on the market's, with an
    intercept. `sigma` is the daily residual deviation, and `rsize` the last
    log(market_cap / market_total). Days with a missing return are left out, and with fewer than
    `min_days` left all three are NaN.
    """
    min_days = whole_number("min_days", min_days, 3)
    table = Table(data)
    history = Timelines.read(Rows(table, [firm, date], can_drop=False), firm, date)
    asked = Rows(Table(at), [firm, date], can_drop=False)
    owner, day = history.codes_of(asked), as_days(asked.column(date), date)
    begin, end = history.through(owner, day - int(YEAR) - 1), history.through(owner, day)

    x, y = (_read_returns(table, name)[history.order] for name in (market_return, stock_return))
    cap, total = (finite_or_missing(table, x)[history.order] for x in (market_cap, market_total))
    refuse_rows(cap <= 0, market_cap, "is not positive")
    refuse_rows(total <= 0, market_total, "is not positive")
    if 2 * np.count_nonzero(too_large := cap > total) > len(cap):
        refuse_rows(too_large, market_cap, f"exceeds {market_total!r}", "; give both in one unit")
    beta, sigma = _regress(x, y, begin, end, min_days)
    size = np.where(np.isnan(beta), np.nan, _last_size(cap, total, begin, end))
    return side_by_side(as_pandas(at), pd.DataFrame({"beta": beta, "sigma": sigma, "rsize": size}))
