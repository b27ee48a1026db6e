"""Columns of dates or of numbers on one axis, and the ages between them."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ordsurv._arrays import Floats
from ordsurv._design import columns as convert
from ordsurv._design.sample import Rows

DAYS = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "quarters": 365.25 / 4, "years": 365.25}
_MICROSECONDS_A_DAY = 86_400e6


class Calendar:
    """Reads columns that must all be dates of one kind, or all numbers."""

    def __init__(self, unit: str | None) -> None:
        if unit is not None:
            convert.check_choice("unit", unit, DAYS)
        self._unit = unit
        self._first: tuple[Hashable, str] | None = None

    def read(self, rows: Rows, name: Hashable) -> Floats:
        """Dates become whole microseconds, so that equal ones stay equal."""
        column = rows.column(name)
        if convert.holds_dates(column):
            if isinstance(column.dtype, pd.PeriodDtype) or infer_dtype(column) == "period":
                raise ValueError(
                    f"column {name!r} holds periods; say which day is meant, with to_timestamp()"
                )
            dates = pd.DatetimeIndex(column).as_unit("us")
            kind = "dates" if dates.tz is None else "dates with a time zone"
            values = dates.to_numpy("datetime64[us]").astype(np.int64).astype(float)
        elif convert.holds_labels(column) and not convert.holds_numbers(column):
            raise ValueError(
                f"column {name!r} holds text; turn it into dates with pandas.to_datetime"
            )
        else:
            kind, values = "numbers", convert.as_finite(column, name)
        self._first = self._first or (name, kind)
        if kind != self._first[1]:
            raise ValueError(
                f"column {name!r} holds {kind}, but {self._first[0]!r} holds {self._first[1]}"
            )
        if kind == "numbers" and self._unit is not None:
            raise ValueError(f"unit= is for dates, but column {name!r} holds numbers")
        return values

    def ages(self, spans: Floats) -> Floats:
        if self._first is None or self._first[1] == "numbers":
            return spans
        return spans / (_MICROSECONDS_A_DAY * DAYS[self._unit or "days"])
