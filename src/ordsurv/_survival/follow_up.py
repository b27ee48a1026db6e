"""When each row is at risk, and how that ends."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Floats, Mask
from ordsurv._design import columns as convert
from ordsurv._design.fractions import TIE_TOLERANCE
from ordsurv._design.sample import Rows, Sample
from ordsurv._warn import warn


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


def read_spells(sample: Sample, event: Mask) -> FollowUp:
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
    return read_spells(sample, read_events(sample))
