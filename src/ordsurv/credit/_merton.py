"""Merton's model: a firm's assets and their volatility, from the value of its equity."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Array, Floats, Mask
from ordsurv._design import columns as convert
from ordsurv._design.dates import YEAR, as_days, as_years, spell_dates, spelt_days, written_as_dates
from ordsurv._design.frames import Column
from ordsurv._design.options import number_between
from ordsurv._design.sample import Rows
from ordsurv._engine.blocks import Workers, cut_blocks
from ordsurv._engine.inference import ConvergenceWarning
from ordsurv._warn import warn
from ordsurv.credit._inputs import Form, broadcast, flatten, read_roles
from ordsurv.credit._merton_result import MertonResult
from ordsurv.credit._options import invert_call

MAX_ITERATIONS = 2000
_HIGHEST_RATE = 1.5  # above which it must be a percentage
_HIGHEST_USUAL = {"equity_volatility": 10, "asset_volatility": 10, "drift": 3}  # for most rows
_MAY_BE_NEGATIVE = ("rate", "drift")


def _warn_of_failures(log_assets: Floats) -> None:
    if not _core.within(log_assets, -np.inf, np.inf):
        count = int(np.count_nonzero(np.isnan(log_assets)))
        message = f"the Merton equations were not solved in {convert.rows_text(count)}, left as NaN"
        warn(message, ConvergenceWarning)


def _check_terms(x: dict[str, Floats], names: dict[str, Any]) -> None:
    lean = {role: np.ascontiguousarray(v if v.strides[0] else v[:1]) for role, v in x.items()}
    for role, values in lean.items():
        if role not in _MAY_BE_NEGATIVE and not _core.within(values, math.ulp(0), np.inf):
            convert.refuse_rows(x[role] <= 0, names.get(role, role), "is not positive")
    rate, years = lean["rate"], lean["horizon"]
    longest = max(years.item(), 1) if len(years) == 1 else years.max(initial=1)
    limit = min(_HIGHEST_RATE, 99 / longest)
    if not _core.within(rate, -limit, limit):
        wrong = (abs(x["rate"]) > _HIGHEST_RATE) | (abs(x["rate"] * x["horizon"]) > 100)
        name, cure = names.get("rate", "rate"), "; a rate is a fraction, and a horizon is in years"
        convert.refuse_rows(wrong, name, "is out of range", cure)
    for role, limit in _HIGHEST_USUAL.items():
        if role in lean and not _core.within(lean[role], -limit, limit):
            # Over days, equity that is far out of the money can truly be that volatile.
            is_high = abs(x[role]) * np.sqrt(np.minimum(x["horizon"], 1)) > limit
            if 2 * np.count_nonzero(is_high) > len(is_high):
                cure = "; it is a fraction a year, not a percentage"
                convert.refuse_rows(is_high, names.get(role, role), f"is beyond {limit}", cure)


def merton(
    debt: Any,
    rate: Any,
    equity: Any = None,
    equity_volatility: Any = None,
    horizon: Any = 1,
    drift: Any = None,
    *,
    assets: Any = None,
    asset_volatility: Any = None,
    threads: int | None = None,
) -> MertonResult:
    """Solve for the assets on which the equity is a call, struck at the debt due at `horizon`.

    Given `assets` and `asset_volatility` in place of the equity's two, it runs forwards. `drift`
    is the assets' expected return, and defaults to `rate`. Rates and volatilities are fractions a
    year, and `horizon` is in years. The arguments broadcast.
    """
    pairs = {"equity": equity, "equity_volatility": equity_volatility}
    pairs |= {"assets": assets, "asset_volatility": asset_volatility}
    given = {name: values for name, values in pairs.items() if values is not None}
    if [*given] not in (["equity", "equity_volatility"], ["assets", "asset_volatility"]):
        raise ValueError("give either equity and equity_volatility, or assets and asset_volatility")
    terms = {"debt": debt, "rate": rate, "horizon": horizon}
    x, form = broadcast(given | terms | ({} if drift is None else {"drift": drift}))
    x.setdefault("drift", x["rate"])
    if not isinstance(horizon, (int, float)):
        x["horizon"] = as_years(x["horizon"], flatten(horizon, "horizon")[0])
    _check_terms(x, {})
    fields = np.empty((6, len(x["debt"])))

    def fill(begin: int, end: int) -> None:
        value, volatility, owed, *rest = (values[begin:end] for values in x.values())
        log_assets, deviation, strike, r, years, _ = block = fields[:, begin:end]
        block[3:] = rest  # copies, since the caller's arrays may change
        strike[:], total = owed * np.exp(-r * years), volatility * np.sqrt(years)
        with np.errstate(over="ignore", divide="ignore"):
            if assets is not None:
                log_assets[:], deviation[:] = np.log(value / owed) + r * years, total
            elif end > begin:
                _core.merton(value / strike, total, log_assets, deviation)

    with Workers(threads) as workers:
        workers.map(fill, cut_blocks(fields.shape[1], 16_384))
    _warn_of_failures(fields[0])
    log_assets, deviation, strike, r, years, growth = fields
    return MertonResult(log_assets, deviation, strike, r, growth, years, form)


def default_point(short_term_debt: Any, long_term_debt: Any) -> Any:
    """KMV's default point: the short-term debt and half the long-term."""
    x, form = broadcast({"short_term_debt": short_term_debt, "long_term_debt": long_term_debt})
    for name, values in x.items():
        convert.refuse_rows(values < 0, name, "is negative")
    return form.give(x["short_term_debt"] + x["long_term_debt"] / 2, "default_point")


@dataclass(frozen=True, eq=False, repr=False)
class MertonSeriesResult(MertonResult):
    """What `merton_series` returns: the attributes of `merton` by row, with one volatility."""

    _volatility: float
    estimated_drift: float
    """The annualised mean change in log V, plus s^2 / 2."""

    @property
    def asset_volatility(self) -> float:
        return self._volatility

    def _heading(self) -> list[str]:
        return [
            f"Merton model on a series of {len(self._log_assets):,} rows",
            f"Asset volatility {self._volatility:.4f}, estimated drift {self.estimated_drift:.4f}",
        ]


def _index_dates(index: Any) -> Column | None:
    """The index's dates, or those of a level that has them."""
    levels = map(index.get_level_values, range(index.nlevels))
    for level in sorted(levels, key=lambda x: not x.is_unique):  # a code can look like a date
        labels = level.to_numpy()
        if (
            labels.dtype.kind == "i"
            and len(labels)
            and labels.min() > 10**5
            and spell_dates(labels)
        ):
            return labels
        if convert.holds_labels(labels) and level.astype(str).str.fullmatch(r"\d{4}-\d\d").all():
            return np.asarray(level.astype(str) + "-01")
        if convert.holds_dates(labels) or written_as_dates(labels):
            convert.refuse_missing(convert.missing_rows(labels), "the index", can_drop=False)
            level = level.to_timestamp() if isinstance(level, pd.PeriodIndex) else level
            is_typed = isinstance(level, pd.DatetimeIndex)
            return (level - level.min()).to_numpy() if is_typed else labels
    return None


def _place_in_time(dates: Column, name: Any) -> tuple[Array, bool]:
    """Numbers in the order of the dates; and are they days?"""
    if convert.holds_durations(dates):
        return convert.as_finite(dates, name), True
    if not convert.holds_numbers(dates):
        return as_days(dates, name), True
    days = spelt_days(numbers := convert.as_finite(dates, name))
    return (numbers, False) if days is None else (days, True)


def _spans_a_hole(days: Array, date: Any, periods_per_year: float) -> Mask:
    """For each step between rows. Refuses a usual step that is not the period."""
    usual = float(np.median(days)) if days.any() else 0.0
    if usual >= 1 and not 0.4 < usual * periods_per_year / YEAR < 2.5:
        raise ValueError(
            f"periods_per_year is {periods_per_year:g}, but the dates in {date!r} are typically "
            f"{usual:g} days apart"
        )
    return days > max(3.5 * usual, 10)  # more than holidays explain


def _frequency(days: Array, is_still: Mask, periods_per_year: float) -> float:
    """Returns a year. The dates decide if rows are missing, or filled in over weekends."""
    span = float(days.sum())
    is_thin = len(days) < (0.95 * span - 10) / YEAR * periods_per_year
    is_filled = len(days) > 1.2 * span / YEAR * periods_per_year > 0 and is_still.mean() > 0.25
    return len(days) * YEAR / span if is_thin or is_filled else periods_per_year


def _returns(
    rows: Rows, equity: Floats, index: Any, date: Any, merger: Any, periods_per_year: float
) -> tuple[Array, Array, float]:
    """The rows at which each return starts and ends, and the returns in a year."""
    order, days = np.arange(rows.count), np.zeros(max(rows.count - 1, 0))
    date, dates = ("the index", _index_dates(index)) if date is None else (date, rows.column(date))
    if dates is not None:
        when, are_days = _place_in_time(dates, date)
        steps = np.diff(when[order := when.argsort()])
        convert.refuse_rows(steps == 0, date, "repeats", "; give one firm's series")
        days = steps if are_days else days
    jumps = (
        np.zeros(rows.count, bool)
        if merger is None
        else convert.as_flags(rows.column(merger), merger)
    )
    is_return = ~(jumps[order[1:]] | _spans_a_hole(days, date, periods_per_year))
    if is_return.sum() < 2:
        raise ValueError("a volatility needs at least two returns, and so three rows")
    before, after = order[:-1][is_return], order[1:][is_return]
    is_still = equity[before] == equity[after]
    return before, after, _frequency(days[is_return], is_still, periods_per_year)


def merton_series(
    data: Any = None,
    *,
    equity: Any,
    debt: Any,
    rate: Any,
    periods_per_year: float,
    horizon: Any = 1,
    drift: Any = None,
    date: Any = None,
    merger: Any = None,
) -> MertonSeriesResult:
    """One firm's assets by row, at the volatility that their own changes have.

    Args:
        rate: A number or a column, as are `debt`, `horizon` and `drift`.
        periods_per_year: 252 for trading days, 52 for weeks.
        date: Orders the rows. Without it an index of dates does, or else their own order. A
            change across a hole in the dates is no return, and is left out.
        merger: Flags the rows whose change from the row before is no return, and is left out.
    """
    number_between("periods_per_year", periods_per_year, 0)
    if isinstance(horizon, (timedelta, np.timedelta64)):
        horizon = pd.Timedelta(horizon) / np.timedelta64(1, "D") / YEAR
    terms = {"equity": equity, "debt": debt, "rate": rate, "horizon": horizon}
    terms["drift"] = rate if drift is None else drift
    constants = {
        x: value for x, value in terms.items() if isinstance(value, Real) and x != "equity"
    }
    roles = {role: x for role, x in terms.items() if role not in constants}
    table, names = read_roles(data, roles | {"date": date, "merger": merger})
    rows = Rows(table, [name for name in names.values() if name is not None], can_drop=False)
    x, _ = broadcast({role: rows.numbers(names[role]) for role in roles} | constants)
    if "horizon" in roles:
        x["horizon"] = as_years(x["horizon"], rows.whole(names["horizon"]))
    series = data.get(equity) if isinstance(data, Mapping) and isinstance(equity, str) else equity
    index = series.index.view() if isinstance(series, pd.Series) else table.index
    _check_terms(x, names)
    strike = x["debt"] * np.exp(-x["rate"] * x["horizon"])
    before, after, frequency = _returns(
        rows, x["equity"], index, names["date"], names["merger"], periods_per_year
    )

    call, log_strike = x["equity"] / strike, np.log(strike[after] / strike[before])
    log_assets, volatility = np.log1p(call), 0.0  # which solves the call at no volatility
    for _ in range(MAX_ITERATIONS):
        changes = log_assets[after] - log_assets[before] + log_strike
        previous, volatility = volatility, float(changes.std(ddof=1) * np.sqrt(frequency))
        if volatility < 1e-14:
            raise ValueError(f"column {names['equity']!r} does not move, so it has no volatility")
        deviation = volatility * np.sqrt(x["horizon"])
        log_assets = invert_call(call, deviation, log_assets)
        if not abs(volatility - previous) > 1e-10 * min(volatility, 1):
            break
    else:
        log_assets, volatility = np.full(rows.count, np.nan), np.nan
    _warn_of_failures(log_assets)
    growth = float(changes.mean() * frequency + volatility**2 / 2)
    kept = [x[name].copy() for name in ("rate", "drift", "horizon")]
    form = Form((rows.count,), index)
    return MertonSeriesResult(
        log_assets, deviation, strike, kept[0], kept[1], kept[2], form, volatility, growth
    )
