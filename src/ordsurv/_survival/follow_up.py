"""When each row is at risk, and how that ends."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Codes, Floats, Mask
from ordsurv._axes import axis
from ordsurv._design import columns as convert
from ordsurv._design.fractions import TIE_TOLERANCE, widened
from ordsurv._design.frames import refuse_dask
from ordsurv._design.sample import Rows, Sample
from ordsurv._design.scales import spelling, twin_spellings
from ordsurv._warn import warn

MAX_CAUSES = 100


def just_below(times: Floats) -> Floats:
    """The earliest times that are still tied with these."""
    margin = np.abs(times)
    margin *= TIE_TOLERANCE
    return np.subtract(times, margin, out=margin)


def just_above(times: Floats) -> Floats:
    """The latest, infinite ones included."""
    return times * (1 + np.copysign(TIE_TOLERANCE, times))


@dataclass(frozen=True)
class FollowUp:
    """Rows at risk on (entry, time]."""

    time: Floats
    event: Mask
    entry: Floats | None
    is_float32: bool = False  # were the times stored so?


def refuse_empty_spells(empty: Mask, entry: Hashable, time: Hashable) -> None:
    cure = "; a row is at risk on (entry, time], so drop or mend them"
    convert.refuse_rows(empty, entry, f"is not before {time!r}", cure)


def as_float32(times: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return times.astype(np.float32).astype(float)


def snap(ages: Floats, marks: Floats) -> Floats:
    """Where only one of them was float32, an age that rounds like a mark is at that mark."""
    marks = np.unique(marks)
    nearest = marks[as_float32(marks).searchsorted(as_float32(ages), "right") - 1]
    return np.where(as_float32(nearest) == as_float32(ages), nearest, ages)


def meeting(rows: Rows, ages: Floats, name: Hashable, marks: Floats, other: Hashable) -> Floats:
    """The ages of the column `name`, snapped to those of `other` if just one is float32."""
    is_mixed = convert.holds_float32(rows.whole(name)) != convert.holds_float32(rows.whole(other))
    return snap(ages, marks) if is_mixed else ages


def is_float32(sample: Sample, role: str) -> bool:
    return convert.holds_float32(sample.whole(sample.roles[role]))


def _warn_if_rows_continue(sample: Sample, time: Floats) -> None:
    """As those of `start_stop` and `split_periods` do."""
    start = sample.take(sample.table.column("start"))[:1000]
    if not convert.holds_numbers(start) or "start" in sample.roles.values():
        return
    start = convert.as_stored_numbers(start, None)
    abutting = np.count_nonzero(
        (start[1:] == time[: len(start) - 1]) & (start[1:] < time[1 : len(start)])
    )
    if abutting > max(len(start) / 2, 10):
        warn(
            f"most rows have a 'start' at the {sample.roles['time']!r} of the row before, but each "
            'counts as at risk from age zero; pass entry="start"'
        )


def _read_spells(sample: Sample, event: Mask) -> FollowUp:
    roles = sample.roles
    time, entry = sample.numbers(roles["time"]), sample.optional("entry")
    if entry is None:
        if not _core.within(time, 0, np.inf):
            cure = "; pass entry= if follow-up starts before zero"
            convert.refuse_rows(time < 0, roles["time"], "is negative", cure)
        if "start" in sample.table.names and not sample.is_part:
            with suppress(ValueError):  # the fit needs no such column
                _warn_if_rows_continue(sample, time)
    else:
        entry = meeting(sample, entry, roles["entry"], time, roles["time"])
        refuse_empty_spells(entry >= just_below(time), roles["entry"], roles["time"])
    return FollowUp(time, event, entry, is_float32(sample, "time"))


def refuse_no_events(event: Mask, name: Hashable, is_part: bool = False) -> None:
    if not is_part and not np.count_nonzero(event):
        raise ValueError(f"column {name!r} has no events")


def read_events(sample: Sample) -> Mask:
    sample.require("event")
    name = sample.roles["event"]
    event = convert.as_flags(sample.column(name), name)
    if sample.in_use is not None and event.all():
        cure = "; if those loans are live, fill in 0, and if not remove them"
        sample.refuse_dropped(name, "has no censored row, and is missing", cure)
    refuse_no_events(event, name, sample.is_part)
    return event


def read_follow_up(sample: Sample) -> FollowUp:
    sample.require("time")
    return _read_spells(sample, read_events(sample))


def warn_if_uncensored(labels: list[Any], censored: Any, name: Hashable) -> None:
    """Two causes and no 0 may well be a book that has run off. More suggest a code for "live"."""
    if censored not in labels and len(labels) > (2 if censored == 0 else 1):
        warn(
            f"column {name!r} has no value {censored!r}, so all of {convert.quote_some(labels)} "
            "count as events; if one means a live loan, pass it as censored="
        )


def _refuse_stray_spellings(labels: list[Any], censored: Any, name: Hashable) -> None:
    """Each would count as one more cause that competes."""
    if twins := twin_spellings(labels):
        raise ValueError(
            f"column {name!r} has both {twins[0]!r} and {twins[1]!r}; spell them alike"
        )
    for blank in (x for x in labels if isinstance(x, str) and x != censored and not spelling(x)):
        raise ValueError(
            f"column {name!r} has a blank cause; fill it in, or pass censored={blank!r}"
        )


def read_competing(sample: Sample, censored: Any) -> tuple[FollowUp, Codes, list[Any]]:
    """Follow-up to any cause; each row's cause, or -1 if censored; and the sorted causes."""
    sample.require("time", "cause")
    name = sample.roles["cause"]
    column = sample.identifiers(name)
    codes, labels = convert.factorize(column)
    _refuse_stray_spellings(labels, censored, name)
    if censored not in labels:
        cure = "; if those loans are live, fill in the value of censored=, and if not remove them"
        sample.refuse_dropped(name, "has no censored row, and is missing", cure)
    is_number = convert.holds_numbers(column) and isinstance(censored, (Number, np.bool_))
    may_lack = censored is None or sample.is_part or is_number
    if censored not in labels and not may_lack:
        raise ValueError(
            f"column {name!r} has no value {censored!r}; pass censored= as the one of "
            f"{convert.quote_some(labels)} that means no event, or None if none does"
        )
    if censored is not None and not sample.is_part:
        warn_if_uncensored(labels, censored, name)
    causes = [convert.plain(label) for label in labels if label != censored]
    if len(causes) > MAX_CAUSES:
        raise ValueError(f"column {name!r} has {len(causes):,} causes; the limit is {MAX_CAUSES}")
    cause = convert.recode(codes, [-1 if x == censored else causes.index(x) for x in labels])
    refuse_no_events(ended := cause >= 0, name, sample.is_part)
    return _read_spells(sample, ended), cause, causes


def read_cause(sample: Sample, of: Any, censored: Any) -> tuple[FollowUp, Mask]:
    """Follow-up to any cause, and the rows that end by the cause `of`."""
    follow_up, code, causes = read_competing(sample, censored)
    if of not in causes:
        raise ValueError(
            f"column {sample.roles['cause']!r} has no events of cause {of!r}, only "
            f"{convert.quote_some(causes)}"
        )
    return follow_up, code == causes.index(of)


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
