"""When each row is at risk, and how that ends."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ordsurv._arrays import Floats, Mask
from ordsurv._design import columns as convert
from ordsurv._design.frames import Table
from ordsurv._design.sample import Sample

TIE_TOLERANCE = 1e-12  # relative


def just_below(times: Floats) -> Floats:
    """The earliest times that are still tied with these."""
    return times - TIE_TOLERANCE * np.abs(times)


def tie_grid(times: Floats) -> Floats:
    """Where each of these sorted, untied times begins. A value tied with two goes to the first."""
    grid = just_below(times)
    np.clip(2 * times[:-1] - grid[:-1], grid[1:], times[1:], out=grid[1:])
    return grid


@dataclass(frozen=True)
class FollowUp:
    """Rows at risk on (entry, time]."""

    time: Floats
    event: Mask
    entry: Floats | None


def refuse_empty_spells(empty: Mask, entry: Hashable, time: Hashable) -> None:
    cure = "; a row is at risk on (entry, time], so drop or mend them"
    convert.refuse_rows(empty, entry, f"is not before {time!r}", cure)


def read_follow_up(sample: Sample) -> FollowUp:
    roles = sample.roles
    for role in ("time", "event"):
        if roles[role] is None:
            raise TypeError(f"{role}= is required")
    time, entry = sample.numbers(roles["time"]), sample.optional("entry")
    event = convert.as_flags(sample.column(roles["event"]), roles["event"])
    if not event.any():
        raise ValueError(f"column {roles['event']!r} has no events")
    if entry is None:
        cure = "; pass entry= if follow-up starts before zero"
        convert.refuse_rows(time < 0, roles["time"], "is negative", cure)
    else:
        refuse_empty_spells(entry >= just_below(time), roles["entry"], roles["time"])
    return FollowUp(time, event, entry)


def read_times(times: Any) -> Floats:
    """The ages to predict at: one or many, as numbers or durations."""
    column = Table({"times": times if np.ndim(times) else [times]}).column("times")
    convert.refuse_missing(convert.missing_rows(column), "times", can_drop=False)
    return np.asarray(convert.as_stored_numbers(column, "times"), np.float64)
