"""Ages: the spans between dates with their times of day, or between numbers on one axis."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd

from ordsurv._arrays import Array, Floats, Mask
from ordsurv._design import columns as convert
from ordsurv._design.dates import as_days, refuse_misread_numbers, shift_months, spell_dates
from ordsurv._design.fractions import TIE_TOLERANCE, as_fractions, widened
from ordsurv._design.frames import Column
from ordsurv._design.sample import Rows

_DAYS = {"days": 1, "weeks": 7}
_MONTHS = {"months": 1, "quarters": 3, "years": 12}
_DAY = 86_400 * 10**6  # microseconds
_YEAR_9000 = 7030 * 365.25 * _DAY
_MOST_NOISE = 1e-8  # so that seconds since 1970 keep their fractions


def _month_of(days: Array) -> Array:
    return days.astype("datetime64[D]").astype("datetime64[M]").view(np.int64)


def _size(values: Floats) -> float:
    return float(max(values.max(initial=0), -values.min(initial=0)))


def _tidied(values: Floats, size: float) -> Floats:
    """Without the rounding of numbers of that size, if they are fractions such as twelfths."""
    return as_fractions(values, min(TIE_TOLERANCE * size, _MOST_NOISE))


def _tied_ages(ages: Floats, size: float) -> Floats:
    """As differences of decimal years, equal short spans would differ in their twelfth digit."""
    ages, rounding = _tidied(ages, size), 2 * np.spacing(size)
    short = ((ages > 0) & (ages < rounding / TIE_TOLERANCE)).nonzero()[0]
    codes, distinct = pd.factorize(ages[short], sort=True)
    is_new = np.diff(distinct, prepend=-np.inf) > rounding
    ages[short] = distinct[is_new][is_new.cumsum() - 1][codes]
    return ages


def _as_moments(column: Column, name: Hashable) -> pd.DatetimeIndex:
    if column.dtype.kind != "M":
        as_days(column, name)  # which refuses periods, and text that does not open with its year
    elif isinstance(column, np.ndarray):
        refuse_misread_numbers(column, name)
    try:
        return pd.DatetimeIndex(column).as_unit("us")
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"column {name!r} cannot be read as dates ({error}); convert it with pandas.to_datetime"
        ) from error


class Calendar:
    """Reads columns that must all be dates of one kind, or all numbers."""

    def __init__(self, unit: str | None) -> None:
        if unit is not None:
            convert.check_choice("unit", unit, _DAYS | _MONTHS)
        self._unit = unit
        self._size = 0.0  # of the largest number read
        self._zone: Any = None  # the first column's
        self._first: tuple[Hashable, str] | None = None

    def read(self, rows: Rows, name: Hashable) -> Floats:
        """Dates become whole microseconds, so that equal ones stay equal."""
        column = rows.column(name)
        is_text = convert.holds_labels(column) and not convert.holds_numbers(column)
        if is_text or convert.holds_dates(column):
            dates = _as_moments(column, name)
            kind = "dates" if dates.tz is None else "dates with a time zone"
            self._zone = self._zone or dates.tz
            values = dates.to_numpy("datetime64[us]").astype(np.int64).astype(float)
        else:
            kind, values = "numbers", convert.as_finite(column, name)
            self._size = max(self._size, size := _size(values))
            # A few days since 1970 could pass for quarters.
            if size > 10**4 and spell_dates(values) and (size > 10**5 or len(set(values)) >= 10):
                raise ValueError(
                    f"column {name!r} holds dates written as numbers, such as {values[0]:.0f}, "
                    "whose differences are not ages; convert it with pandas.to_datetime and its "
                    "format="
                )
            values = widened(values) if convert.holds_float32(column) else _tidied(values, size)
        self._first = self._first or (name, kind)
        if kind != self._first[1]:
            raise ValueError(
                f"column {name!r} holds {kind}, but {self._first[0]!r} holds {self._first[1]}"
            )
        if kind == "numbers" and self._unit is not None:
            raise ValueError(f"unit= is for dates, but column {name!r} holds numbers")
        return values

    @property
    def has_dates(self) -> bool:
        return self._first is not None and self._first[1] != "numbers"

    def are_placeholders(self, times: Floats) -> Mask:
        """Such as 9999-12-31."""
        return (times > _YEAR_9000) & self.has_dates

    def midnights(self, times: Floats) -> Floats:
        """The starts of their local days."""
        if self._zone is None:
            return times // _DAY * _DAY
        return self._universal(self._local(times) // _DAY * _DAY).astype(float)

    def ages(self, times: Floats, born: Floats) -> Floats:
        """`times` has a row for each set of them, which are tied with each other."""
        if not self.has_dates:
            return _tied_ages((times - born).ravel(), self._size).reshape(times.shape)
        if self._unit in _MONTHS:
            return np.array([self._months(row, born) for row in times]) / _MONTHS[self._unit]
        if self._zone is None:
            return (times - born) / (_DAY * _DAYS[self._unit or "days"])
        return np.array([self._days(row, born) for row in times]) / _DAYS[self._unit or "days"]

    def _days(self, times: Floats, born: Floats) -> Floats:
        """On the local calendar, where a change of the clocks makes a day 23 or 25 hours long."""
        start = self._local(born)
        whole = (self._local(times) - start) // _DAY + 1
        whole -= self._universal(start + whole * _DAY) > times
        return self._count(times, born, whole, lambda days: start + days * _DAY)

    def _months(self, times: Floats, born: Floats) -> Floats:
        """From a month's end, they run to ends."""
        day, clock = np.divmod(self._local(born), _DAY)
        month = _month_of(day)
        is_end = _month_of(day + 1) > month

        def later(months: Array) -> Array:
            return (shift_months(day + is_end, months).astype(np.int64) - is_end) * _DAY + clock

        return self._count(times, born, _month_of(self._local(times) // _DAY) - month, later)

    def _count(
        self, times: Floats, born: Floats, whole: Array, later: Callable[[Array], Array]
    ) -> Floats:
        """Whole units and the share of the next. `whole` may be one too many."""

        def anniversary(units: Array) -> Floats:
            return np.where(units == 0, born, self._universal(later(units)))

        whole = whole - (anniversary(whole) > times)
        last = anniversary(whole)
        return whole + (times - last) / (anniversary(whole + 1) - last)

    def _local(self, times: Floats) -> Array:
        dates = pd.DatetimeIndex(times.astype(np.int64).view("datetime64[us]"), tz="UTC")
        return dates.tz_convert(self._zone).tz_localize(None).to_numpy().view(np.int64)

    def _universal(self, local: Array) -> Array:
        dates = pd.DatetimeIndex(local.view("datetime64[us]"))
        dates = dates.tz_localize(self._zone, np.ones(len(local), bool), "shift_forward")
        return dates.to_numpy("datetime64[us]").view(np.int64)
