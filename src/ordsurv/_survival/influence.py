"""The sandwich variance of a cumulative hazard, or of a log survival, at every step at once.

A row's influence up to a step is its `kick`, if it has ended by then, less its `drain` times the
steps' `slope` summed over its time at risk. With G the running sum of the slopes, a cluster's is
A - R G, where A and R change only as one of its rows enters or leaves. So its square, summed over
the clusters, needs three running sums and no table of clusters by steps.
"""

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Array, Codes, Floats
from ordsurv._design.columns import number_groups
from ordsurv._survival.pieces import count_up
from ordsurv._survival.steps import range_totals

# Times the standard error: an R G whose square would take the running sums' digits. The second
# serves if the first picks too many rows.
_WILD = 1e2, 1e4


class Influence:
    """A row is at risk from step `first` to `last`, or from its stratum's start if `first` is 0.

    `bounds` are those of `Steps`. With no `cluster`, each row is its own. Results by step end with
    a zero, which serves the index -1. Unless it `keeps_digits`, only `between` can be trusted.
    """

    def __init__(
        self, bounds: Codes, slope: Floats, first: Array, last: Array, drain: Floats, kick: Floats,
        cluster: Codes | None,
    ) -> None:  # fmt: skip
        self._strata, self._bounds = len(bounds) - 1, bounds
        self._of_step = np.arange(self._strata, dtype=np.int32).repeat(np.diff(bounds))
        self._by_stratum = self._of_step if self._strata > 1 else None
        self._so_far = self._running(np.ascontiguousarray(slope))
        self._stratum, self._unit = self._of_step.take(last), cluster
        if cluster is not None and self._strata > 1:
            self._unit = number_groups(cluster * np.int64(self._strata) + self._stratum)[0]
        start = bounds.take(self._stratum)
        first, last = np.maximum(first, start, dtype=np.int32), last.astype(np.int32, copy=False)
        self._rows = slope, first, last, drain, kick
        self._list_changes(self._so_far.take(first - 1) * (first > start))

    def _list_changes(self, before: Floats) -> None:
        """Of A and R: at the entries, at the exits, and at each step of a row of wild risk."""
        slope, first, last, drain, kick = self._rows
        after, squares = self._so_far.take(last), _core.tally(last, len(slope), kick * kick, None)
        wildness = drain * after, np.sqrt(self._running(squares)).take(last)
        for factor in _WILD:
            wild = np.flatnonzero((wildness[0] > factor * wildness[1]) | (drain > 1e100))
            lengths = (last[wild] - first[wild] + 1).astype(np.int64)
            self.keeps_digits = lengths.sum() <= 4 * len(last) + 10**5
            if self.keeps_digits:
                break
        del wildness
        steps, self._extra_row, extra = [first, last], wild[:0], np.zeros(0)
        if len(wild) and self.keeps_digits:
            owner, step = count_up(first[wild], lengths, 0)
            self._extra_row, extra = wild[owner], -drain[wild[owner]] * slope[step]
            steps.append(step)
            drain = drain.copy()
            drain[wild] = 0
            self._unit = np.arange(len(last), dtype=np.int32) if self._unit is None else self._unit
        self._step = np.concatenate(steps, dtype=np.int32)
        self._level = np.concatenate([drain * before, kick - drain * after, extra])
        self._rate = np.concatenate([drain, -drain, np.zeros(len(extra))])

    def _by_change(self, by_row: Array) -> Array:
        return np.concatenate([by_row, by_row, by_row[self._extra_row]])

    def _running(self, by_step: Floats, from_the_end: bool = False) -> Floats:
        return _core.running_sums(by_step, self._by_stratum, None, from_the_end)

    def _by_step(self, changes: Floats, ends_at_zero: bool) -> Floats:
        """Running sums. Those that end at zero are found from there, to keep their digits."""
        totals = _core.tally(self._step, len(self._so_far), changes, None)
        return self._running(totals, ends_at_zero)

    def _with_earlier(self) -> tuple[Floats, Floats]:
        """A and R of each change's cluster, just after it."""
        level, rate, rows = self._level, self._rate, len(self._stratum)
        if self._unit is None:
            new_level, new_rate = level.copy(), rate.copy()
            new_level[rows:] += level[:rows]
            new_rate[rows:] = 0
            return new_level, new_rate
        key = self._by_change(self._unit)
        order, _ = _core.rows_by_key(self._step, len(self._so_far))
        new_level = _core.running_sums(level, key, order, False)
        return new_level, _core.running_sums(rate, key, order, True)

    def squares(self) -> Floats:
        """The sum over clusters of their squared influences."""
        level, rate, so_far = self._level, self._rate, self._so_far
        mid_level, mid_rate = self._with_earlier()
        mid_level -= level / 2  # a product changes by its differential at the midpoint
        mid_rate -= rate / 2
        result = self._by_step(rate * mid_rate, True) * so_far
        result -= self._by_step(level * mid_rate + rate * mid_level, True)
        result *= so_far
        result += self._by_step(level * mid_level, False)
        return np.append(2 * result.clip(0), 0.0)

    def rounding(self) -> Floats:
        """About how far `squares` may be out."""
        later = -self._by_step(self._rate**2, True) * self._so_far**2
        return np.append(1e-15 * (self._by_step(self._level**2, False) + later), 0.0)

    def products(self, by_row: Floats) -> Floats:
        """The sum of the rows' influences, each times its own number."""
        both = self._by_change(by_row)
        level = self._by_step(self._level * both, False)
        return np.append(level - self._so_far * self._by_step(self._rate * both, True), 0.0)

    def products_with(self, ends: Array) -> Floats:
        """With each cluster's influence up to one step of each stratum: that among `ends`."""
        own = np.full(self._strata, -1)
        own[self._of_step[ends[ends >= 0]]] = ends[ends >= 0]
        end = self._by_change(np.minimum(own[self._stratum], self._rows[2]))
        parts = (self._level - self._rate * self._so_far[end]) * (self._step <= end)
        unit = np.arange(len(self._stratum)) if self._unit is None else self._unit
        return self.products(np.bincount(self._by_change(unit), parts)[unit])

    def between(self, start: int, end: int) -> Floats:
        """Each row's influence over the steps after `start`, up to `end`.

        It takes a pass over the rows, but subtracts no running sums, so it keeps its digits.
        """
        slope, first, last, drain, kick = self._rows
        start = max(start, self._bounds[self._of_step[end]] - 1)
        begin, stop = np.maximum(first, start + 1), np.minimum(last, end) + 1
        met = range_totals(np.add, slope, begin, stop, 0)
        return kick * ((last > start) & (last <= end)) - drain * met
