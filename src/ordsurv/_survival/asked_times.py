"""The times that a caller asks a result about."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from ordsurv._arrays import Floats
from ordsurv._axes import axis
from ordsurv._design import columns as convert
from ordsurv._design.fractions import widened
from ordsurv._design.frames import refuse_dask
from ordsurv._design.sample import Rows
from ordsurv._warn import warn


def time_index(times: Any, name: str = "time") -> "pd.Index[Any]":
    if type(times) is np.ndarray and times.dtype == np.float16:  # which pandas has no index of
        times = times.astype(float)
    return axis(times if isinstance(times, list) or np.ndim(times) else [times], name)


def read_times(times: Any, name: str = "times") -> Floats:
    """The ages to predict at: one or many, as numbers or durations."""
    refuse_dask(times)
    values = np.array(times, ndmin=1)
    if values.dtype.kind == "i" and values.ndim == 1:
        return values.astype(float)
    if values.ndim != 1:
        raise ValueError(f"{name} must be one value or a list of them")
    convert.refuse_missing(convert.missing_rows(values), name, can_drop=False)
    if convert.holds_float32(values):
        return widened(values)
    return np.asarray(convert.as_stored_numbers(values, name), np.float64)


def read_ages(times: Any) -> Floats:
    """`read_times`, but float32 stays so: `Steps` ties such an age to a time that rounds to it."""
    ages, given = read_times(times), times[0] if type(times) in (list, tuple) and times else times
    is_narrow = hasattr(given, "dtype") and convert.holds_float32(np.asarray(times))
    return ages.astype(np.float32) if is_narrow else ages


def ages_in(rows: Rows, name: Hashable) -> Floats:
    """The same of a column."""
    ages = rows.numbers(name)
    return ages.astype(np.float32) if convert.holds_float32(rows.whole(name)) else ages


def ages_ahead(rows: Rows, given: Hashable | None, times: Any) -> Floats:
    """Times by rows: the ages that long after each row's own."""
    if given is None:
        raise TypeError("ahead=True counts the times from each row's age, so it needs given=")
    ages = rows.numbers(given)
    ages = widened(ages) if convert.holds_float32(rows.whole(given)) else ages
    return read_times(times)[:, None] + ages


def warn_if_beyond(count: int, given: Hashable) -> None:
    """Of that many rows, which are as old as a free baseline goes."""
    if count:
        warn(
            f"{given!r} is at or past the fit's last event in {convert.rows_text(count)}, whose "
            "chance of an event ahead is therefore 0; a parametric fit goes on past its data"
        )


def increasing_times(values: Any, name: str, most: int) -> Floats:
    times = read_times(values, name)
    if not (np.diff(times, prepend=0) > 0).all() or not np.isfinite(times).all():
        raise ValueError(f"{name} must be positive, finite and increasing, not {times.tolist()}")
    if len(times) > most:
        raise ValueError(f"{name} has {len(times):,} values; the limit is {most}")
    return times
