"""Dates of any type as whole days since 1970, and calendar arithmetic on them."""

import re
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ordsurv._arrays import Array
from ordsurv._design import columns as convert
from ordsurv._design.covariates import DATE_AS_TEXT
from ordsurv._design.frames import Column

YEAR = 365.25
MAX_MONTHS = 12_000
_YEAR_FIRST = r"^\s*(\d{4})[-/]?((?<=[-/])\d(?=[-/])|\d\d)[-/]?(\d\d|(?<=[-/])\d)(?:[T\s]|$)"
_BARE_DATE = r"\s*(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d\s*"
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896  # of the years 1 and 9999


def refuse_misread_numbers(dates: Array, name: Hashable) -> None:
    """pandas reads 2024, 20241231 or a count of seconds as nanoseconds since 1970."""
    earliest, latest = np.datetime64(1, "us"), np.datetime64(1, "h")
    if len(dates) and earliest <= dates[0] < latest and dates.max() < latest:
        raise ValueError(
            f"column {name!r} is all on 1970-01-01, as if numbers such as 20241231 were read "
            'as nanoseconds; give pandas.to_datetime format="%Y%m%d", or a unit='
        )


def as_days(column: Column, name: Hashable) -> Array:
    """The calendar day, in the column's own time zone. Nothing may be missing."""
    if not len(column):
        return np.zeros(0, np.int32)
    if isinstance(column, np.ndarray) and column.dtype.kind == "M":
        days = column.astype("datetime64[D]").view(np.int64)
        convert.refuse_rows((days < _FIRST_DAY) | (days > _LAST_DAY), name, "is not a usable date")
        refuse_misread_numbers(column, name)
        return days.astype(np.int32)
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        return as_days(pd.DatetimeIndex(column).tz_localize(None).to_numpy(), name)
    if convert.holds_numbers(column):
        raise ValueError(
            f"column {name!r} holds numbers, not dates; convert it with pandas.to_datetime"
        )
    codes, found = pd.factorize(column)  # type: ignore[arg-type]
    values = np.asarray(found, object)
    if isinstance(values[0], pd.Period):
        raise ValueError(
            f"column {name!r} holds periods; say which day is meant, with to_timestamp()"
        )
    # Every kind of date object prints as ISO text, which opens with its local day.
    parts = pd.Series(values.astype(str)).str.extract(_YEAR_FIRST)
    text = parts[0] + "-" + parts[1].str.zfill(2) + "-" + parts[2].str.zfill(2)
    if text.isna().any():
        raise ValueError(
            f"column {name!r} holds {convert.quote_some(values[text.isna()][:6])}, which is not a "
            "date written as 2024-12-31; convert it with pandas.to_datetime and its format="
        )
    try:
        return as_days(text.to_numpy(object).astype("datetime64[D]"), name)[codes]
    except ValueError as error:
        raise ValueError(f"column {name!r} holds an impossible date: {error}") from None


def as_years(values: Array, source: Column) -> Array:
    """The numbers read from a column of years, or of durations, which are read as days."""
    return values / YEAR if convert.holds_durations(source) else values


def written_as_dates(column: Column) -> bool:
    first = str(column[0]) if len(column) and convert.holds_labels(column) else ""
    return bool(DATE_AS_TEXT.fullmatch(first) or re.fullmatch(_BARE_DATE, first))


def spell_dates(numbers: Array) -> bool:
    """As 202401, 20240131 or the quarter 20241."""
    if 1900_0 < numbers.min(initial=2000_0) <= numbers.max(initial=0) < 2200_0:
        return bool(np.isin(numbers % 10, range(1, 5)).all())
    months = numbers // 100 if numbers.max(initial=0) > 10**7 else numbers
    if not 1900_00 < months.min(initial=2000_00) <= months.max(initial=0) < 2200_00:
        return False
    return bool(np.isin(months % 100, range(1, 13)).all())


def spelt_days(numbers: Array) -> Array | None:
    """The days that numbers such as 20240131 spell. Those such as 202401 may be months or not."""
    if not len(numbers) or numbers.min() < 10**7 or (numbers % 1).any() or not spell_dates(numbers):
        return None
    months, day = np.divmod(numbers.astype(np.int64), 100)
    month = (months // 100 - 1970) * 12 + months % 100 - 1
    return month.astype("M8[M]").astype("M8[D]").astype(np.int64) + day - 1


def _by_day(function: Callable[[Array], Array], days: Array) -> Array:
    """The calendar is slow, so each day goes through it once."""
    if len(days) > 1 and (span := days.max() - (first := days.min()) + 1) < len(days):
        return function(first + np.arange(span)).take(days - first)
    return function(days)


def shift_months(days: Array, months: Any) -> Array:
    """The same day of a later or earlier month, or that month's last if it is shorter."""
    dates = days.astype("datetime64[D]")
    month = dates.astype("datetime64[M]")
    reached = month + np.asarray(months).astype("timedelta64[M]")
    last = (reached + np.timedelta64(1, "M")).astype("datetime64[D]") - np.timedelta64(1, "D")
    return np.minimum(reached + (dates - month), last).astype(np.int32)


def add_months(days: Array, months: Any) -> Array:
    """`shift_months`, quickly."""
    shift = partial(shift_months, months=months)
    return shift(days) if np.ndim(months) else _by_day(shift, days)


def year_of(days: Array) -> Array:
    return _by_day(lambda x: x.astype("M8[D]").astype("M8[Y]").astype(np.int64) + 1970, days)


def day_text(day: Any) -> str:
    return str(np.datetime64(int(day), "D"))
