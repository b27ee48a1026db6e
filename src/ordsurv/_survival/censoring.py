"""How each row of a parametric fit ends: exactly, or censored right, left or to an interval."""

from dataclasses import dataclass, replace

import numpy as np

from ordsurv._arrays import Codes, Floats
from ordsurv._design import columns as convert
from ordsurv._design.fractions import TIE_TOLERANCE
from ordsurv._design.sample import Sample
from ordsurv._survival.follow_up import (
    is_float32,
    just_below,
    meeting,
    read_follow_up,
    refuse_empty_spells,
    refuse_no_events,
    snap,
)

RIGHT, EXACT, LEFT, INTERVAL = range(4)  # os_ending in csrc/ordsurv.h
# An interval narrower than this share of its age counts as its middle's density times its width.
# The derivatives at its two ends would cancel.
_NARROW = 1e-5
_LIVE_LOANS = "; give a live loan infinity, and remove one whose end is unknown"


@dataclass(frozen=True)
class Endings:
    """`time` is positive: for a left-censored row it is the upper end."""

    kind: Codes
    time: Floats
    upper: Floats | None
    entry: Floats | None  # NaN for a row that is watched from age zero
    weight: Floats | None
    log_widths: float = 0.0  # the weighted sum, over the narrow intervals

    @property
    def middles(self) -> Floats:
        if self.upper is None:
            return self.time
        return np.where(self.kind == INTERVAL, (self.time + self.upper) / 2, self.time)


def tied_to(breaks: Floats, endings: Endings, sample: Sample) -> Endings:
    """An event stored as float32 falls in the piece that ends at a break which rounds to it."""
    if len(breaks) and is_float32(sample, "time"):
        return replace(endings, time=np.minimum(snap(endings.time, breaks), endings.time))
    return endings


def refuse_dropped_live_loans(sample: Sample) -> None:
    """For a sample in which every row has ended."""
    name = sample.roles["time_upper"]
    sample.refuse_dropped(name, "is never infinite, and is missing", _LIVE_LOANS)


def _read_intervals(sample: Sample) -> Endings:
    roles, name = sample.roles, sample.roles["time_upper"]
    lower, entry = sample.numbers(roles["time"]), sample.optional("entry")
    upper = np.asarray(convert.as_stored_numbers(sample.take(sample.whole(name)), name), float)
    convert.refuse_rows(np.isnan(upper), name, "is missing", _LIVE_LOANS)
    if upper.max() < np.inf:
        refuse_dropped_live_loans(sample)
    upper = meeting(sample, upper, name, lower, roles["time"])
    if entry is not None:
        entry = meeting(sample, entry, roles["entry"], lower, roles["time"])
    convert.refuse_rows(lower < 0, roles["time"], "is negative")
    convert.refuse_rows(upper < just_below(lower), name, f"is below {roles['time']!r}")
    convert.refuse_rows(upper == 0, name, "is not positive")
    is_exact = upper * (1 - TIE_TOLERANCE) <= lower
    kind = np.select([upper == np.inf, is_exact, lower == 0], [RIGHT, EXACT, LEFT], INTERVAL)
    refuse_no_events(kind != RIGHT, name, sample.is_part)
    if entry is not None:  # an interval may begin on entry
        too_late = np.where(kind >= LEFT, just_below(entry) > lower, entry >= just_below(lower))
        refuse_empty_spells(too_late, roles["entry"], roles["time"])
    time, weight = np.where(kind == LEFT, upper, lower), sample.weight
    if (unseen := time == 0).any():  # somewhere in (0, inf): the row says nothing
        time[unseen], weight = time.max() or 1.0, ~unseen * (1.0 if weight is None else weight)
    narrow = ((kind == INTERVAL) & (upper < lower * (1 + _NARROW))).nonzero()[0]
    width = upper[narrow] - lower[narrow]
    kind[narrow], time[narrow] = EXACT, lower[narrow] + width / 2
    log_widths = float((np.log(width) * (1.0 if weight is None else weight[narrow])).sum())
    return Endings(kind.astype(np.int32), time, upper, entry, weight, log_widths)


def read_endings(sample: Sample) -> Endings:
    roles = sample.roles
    sample.require("time")
    if (roles["event"] is None) == (roles["time_upper"] is None):
        raise TypeError("give event=, or time_upper= for interval censoring, but not both")
    if roles["event"] is None:
        endings = _read_intervals(sample)
    else:
        cure = "; a parametric model needs ages above zero"
        convert.refuse_rows(
            sample.numbers(roles["time"]) <= 0, roles["time"], "is not positive", cure
        )
        spells = read_follow_up(sample)
        endings = Endings(
            spells.event.astype(np.int32), spells.time, None, spells.entry, sample.weight
        )
    if endings.entry is None:
        return endings
    convert.refuse_rows(endings.entry < 0, roles["entry"], "is negative")
    late = endings.entry > 0
    return replace(endings, entry=np.where(late, endings.entry, np.nan) if late.any() else None)
