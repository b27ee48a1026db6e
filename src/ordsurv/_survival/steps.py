"""The event times of each stratum, and each row's place among them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Array, Codes, Floats
from ordsurv._design.fractions import TIE_TOLERANCE, has_decimals, last_decimal, recur
from ordsurv._engine.blocks import Workers
from ordsurv._engine.ranks import rank
from ordsurv._survival.follow_up import (
    FollowUp,
    as_float32,
    just_above,
    snap,
)

LOST = 1e-6  # a difference below this share of a running sum has too few digits
_MANY_AGES = 2000  # from which the core's search repays its index
_CUT_OFF = 6e-9  # just over what rounding to 8 decimals can move an age


@dataclass(frozen=True)
class Steps:
    """The event times of each stratum, in the order of strata and then of time."""

    times: Floats
    bounds: Codes  # stratum s has times[bounds[s] : bounds[s + 1]]
    is_float32: bool = False  # then an age that rounds to a step is on it

    @property
    def spans(self) -> list[slice]:
        return [slice(*span) for span in pairwise(self.bounds.tolist())]

    @cached_property
    def _times(self) -> Floats:
        return np.unique(self.times) if len(self.bounds) > 2 else self.times

    @cached_property
    def _starts(self) -> Floats:
        """Where each of all the strata's times begins, with the values that are tied to it."""
        return _core.tie_grid(self._times, TIE_TOLERANCE)

    @cached_property
    def _ends(self) -> Floats:
        return just_above(self._times)

    @cached_property
    def _keys(self) -> Array:
        """Each step as a whole number that sorts by stratum and time."""
        stratum = np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))
        return stratum * len(self._times) + self._times.searchsorted(self.times)

    @property
    def backward_bounds(self) -> Codes:
        """With the steps backwards, as in `RiskSets`."""
        return len(self.times) - self.bounds[::-1]

    def rounded(self, times: Floats) -> Floats:
        if self.is_float32:
            return as_float32(times)
        if times.itemsize < 8:
            return snap(times.astype(float), self._times)
        are_whole = times.size <= 8 and all(map(float.is_integer, times.ravel().tolist()))
        return times if are_whole or not self._recur else self._as_written(times)

    @cached_property
    def _recur(self) -> bool:
        """Are the times fractions such as twelfths, whose decimals a file cuts short?"""
        return recur(self._times[:8].tolist(), _CUT_OFF)

    @cached_property
    def slack(self) -> float:
        """By which a sum of ages may miss its step, if twelfths or the like were rounded."""
        return 1.01 * last_decimal(self._times[:24])

    def _as_written(self, ages: Floats) -> Floats:
        """An age is at a step if one is the other to 8 or 9 decimals, or they agree to 10."""
        step = self._times.take(self._times.searchsorted(ages - _CUT_OFF), mode="clip")
        gap, is_written = np.abs(ages - step), has_decimals(ages, 9) | has_decimals(step, 9)
        is_cut_off = (gap < _CUT_OFF) & is_written & ~has_decimals(step, 7)
        return np.where(is_cut_off | (gap < 0.9e-10), step, ages)

    def latest(self, stratum: Any, times: Floats) -> Array:
        """The stratum's last step up to each time, or -1. The arguments broadcast."""
        times = self.rounded(times)
        if times.size > _MANY_AGES + len(self._starts) > _MANY_AGES:
            ranks: Array = rank(self._starts, times.ravel(), Workers(1)).reshape(times.shape)
        else:
            ranks = self._starts.searchsorted(times, "right")
        if len(self.bounds) == 2:
            return ranks + (stratum - 1)
        passed = self._keys.searchsorted(stratum * np.int64(len(self._times)) + ranks)
        return np.where(passed > self.bounds[stratum], passed - 1, -1)

    def first_from(self, stratum: Any, times: Floats) -> Array:
        """The stratum's first step at or after each time, or else an index past all steps."""
        ranks = self._ends.searchsorted(self.rounded(times))
        if len(self.bounds) == 2:
            return ranks
        found = self._keys.searchsorted(stratum * np.int64(len(self._times)) + ranks)
        return np.where(found < self.bounds[stratum + 1], found, len(self.times))

    def count_up_to(self, stratum: Codes | None, times: Floats, workers: Workers) -> Codes:
        """The steps of earlier strata, and those of each row's own up to its time."""
        grid, keys = self._starts, self._keys
        ranks = rank(grid, times, workers)
        if stratum is None:
            return ranks
        return rank(keys.astype(float), stratum * float(len(grid)) + (ranks - 1), workers)

    def accumulate(self, operation: np.ufunc, values: Floats, before: float) -> Floats:
        """Along each stratum's steps. A last entry, `before`, serves the index -1."""
        result = np.empty((len(values) + 1, *values.shape[1:]))
        result[-1] = before
        for span in self.spans:
            operation.accumulate(values[span], out=result[span])
        return result


def range_totals(
    operation: np.ufunc, values: Floats, begin: Array, end: Array, nothing: float
) -> Floats:
    """Of each values[begin:end], from blocks that double in size, and so with no subtraction."""
    totals = np.full((len(begin), *values.shape[1:]), nothing, float)
    while (is_open := begin < end).any():
        for is_odd, block in (begin % 2 == 1, begin), (end % 2 == 1, end - 1):
            some = is_open & is_odd
            totals[some] = operation(totals[some], values[block[some]])
        begin, end, values = (begin + 1) // 2, end // 2, operation(values[:-1:2], values[1::2])
    return totals


def look_whole(follow_up: FollowUp) -> bool:
    """Are there many rows, with ages that begin as whole numbers? Such ages need no sorting."""
    return len(follow_up.time) > 2000 and not np.count_nonzero(follow_up.time[:32] % 1)


def _count_wholes(
    follow_up: FollowUp, all_times: bool
) -> tuple[Floats, Codes, Codes | None] | None:
    exits, entries, rows = follow_up.time, follow_up.entry, len(follow_up.time)
    found = _core.offset_wholes(exits if entries is None else np.concatenate([exits, entries]))
    if found is None or abs(found[1]) * TIE_TOLERANCE > 0.5:  # or neighbours could be tied
        return None
    offsets, least, is_step = found
    if not all_times:
        is_step = _core.tally(offsets[:rows], len(is_step), None, follow_up.event) > 0
    passed = _core.look_up(is_step.cumsum(dtype=np.int32), offsets)
    times = (least + is_step.nonzero()[0]).astype(float)
    return times, passed[:rows], None if entries is None else passed[rows:]


def count_steps(
    follow_up: FollowUp,
    stratum: Codes | None,
    strata: int,
    workers: Workers,
    all_times: bool = False,
) -> tuple[Steps, Codes, Codes | None]:
    """The steps, and how many of them come up to each row's exit and entry.

    With `all_times`, every exit and entry is a step, and not only the events.
    """

    def distinct(exits: Floats, entries: Floats | None, tolerance: float) -> Floats:
        marks = (
            exits.compress(follow_up.event)
            if not all_times
            else np.concatenate([exits, [] if entries is None else entries])
        )
        marks.sort()
        return marks[: _core.merge_ties(marks, tolerance)].copy()

    if look_whole(follow_up) and (counted := _count_wholes(follow_up, all_times)):
        times, by_exit, by_entry = counted
    else:
        times = distinct(follow_up.time, follow_up.entry, TIE_TOLERANCE)
        grid = _core.tie_grid(times, TIE_TOLERANCE)
        by_exit = rank(grid, follow_up.time, workers)
        by_entry = None if follow_up.entry is None else rank(grid, follow_up.entry, workers)
    if stratum is None:
        bounds = np.array([0, len(times)], np.int32)
        return Steps(times, bounds, follow_up.is_float32), by_exit, by_entry

    # Lay the strata end to end on one axis of ranks, and rank again on that.
    span = len(times) + 1.0
    exits = stratum * span + by_exit
    entries = None if by_entry is None else stratum * span + by_entry
    grid = distinct(exits, entries, 0.0)
    bounds = np.searchsorted(grid, np.arange(strata + 1) * span).astype(np.int32)
    steps = Steps(times[grid.astype(np.int64) % int(span) - 1], bounds, follow_up.is_float32)
    return (
        steps,
        rank(grid, exits, workers),
        None if entries is None else rank(grid, entries, workers),
    )
