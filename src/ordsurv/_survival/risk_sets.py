"""Which rows are at risk at which event times, in the form that the Cox kernels sweep."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Codes, Floats, Mask
from ordsurv._engine.blocks import Workers
from ordsurv._survival.follow_up import (
    FollowUp,
    refuse_empty_spells,
)
from ordsurv._survival.steps import Steps, count_steps


@dataclass(frozen=True)
class RiskSets:
    """See os_cox in csrc/ordsurv.h. Its steps run backwards: the last of `Steps` is the first."""

    key: Codes
    bounds: Codes
    leaves_at: Codes | None = None
    leaves: Codes | None = None
    leavers: Codes | None = None

    @property
    def steps(self) -> int:
        return self.bounds.item(-1)

    def number_ties(self, counts: Floats | None) -> Codes | None:
        """By step: its number among those of several events, or -1. None if there is none."""
        are_tied = _core.tally(self.key, 2 * self.steps, counts, None)[1::2] > 1
        if not np.count_nonzero(are_tied):
            return None
        return are_tied.cumsum(dtype=np.int32) * are_tied - 1

    def totals(self) -> tuple[int, int]:
        """Two sums that other strata or entry times would change."""
        joined = 2 * self.steps * len(self.key) - int(self.key.sum())
        return joined, 0 if self.leaves is None else int(self.leaves.sum())


def find_risk_sets(
    follow_up: FollowUp,
    stratum: Codes | None,
    strata: int,
    names: tuple[Hashable, Hashable],
    workers: Workers,
) -> tuple[Steps, RiskSets, Codes]:
    """Also gives each row's place, which is -1 if it is at risk at no event time."""
    steps, by_exit, by_entry = count_steps(follow_up, stratum, strata, workers)
    return steps, *arrange_risk_sets(steps, by_exit, by_entry, follow_up.event, stratum, names)


def arrange_risk_sets(
    steps: Steps,
    by_exit: Codes,
    by_entry: Codes | None,
    event: Mask,
    stratum: Codes | None,
    names: tuple[Hashable, Hashable],
) -> tuple[RiskSets, Codes]:
    count = len(steps.times)
    earliest = None if stratum is None else _core.look_up(steps.bounds, stratum)
    since = earliest if by_entry is None else by_entry
    key, idle_events = _core.risk_keys(by_exit, since, event, count)
    if idle_events:
        refuse_empty_spells((key < 0) & event, *names)
    place, starts = _core.counting_sort(key, 2 * count)
    rows = starts.item(-1)
    del starts
    key = _core.move(key, place, rows)
    if by_entry is None:
        return RiskSets(key, steps.backward_bounds), place

    before = by_entry if stratum is None else by_entry * (by_entry != earliest)
    leaves_at = _core.move(count - before, place, rows)
    leavers, leaves = _core.rows_by_key(leaves_at, count + 1)
    return RiskSets(key, steps.backward_bounds, leaves_at, leaves, leavers), place
