"""Aalen and Johansen's curves for competing causes, with their errors."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Floats
from ordsurv._axes import axis, nested
from ordsurv._engine.blocks import Workers
from ordsurv._survival.asked_times import time_index
from ordsurv._survival.causes import read_competing
from ordsurv._survival.curves import Curves, read_curve_rows
from ordsurv._survival.event_table import EventTable
from ordsurv._survival.intervals import survival_bounds


@dataclass(frozen=True, eq=False, repr=False)
class CumulativeIncidenceResult(Curves):
    """What `ordsurv.cumulative_incidence` returns."""

    causes: tuple[Any, ...]
    _incidence: Floats  # steps by causes
    _at_risk: Floats | None = None  # by step; None under weights, and before format 5

    def _by_cause(self, values: Floats, times: Any) -> pd.DataFrame:
        columns = axis(self.causes, "cause")
        if self._by is not None:
            columns = nested(self._group_index, columns)
        values = values.reshape(len(values), len(columns))
        return pd.DataFrame(values, time_index(times), columns, copy=False)

    def incidence(self, times: Any) -> pd.DataFrame:
        """The share ended by each cause: times by causes, or by (group, cause) under `by`."""
        return self._by_cause(self._incidence[self._latest(times)], times)

    @cached_property
    def _variance(self) -> Floats:
        """By the delta method, like `_incidence`. For a single cause it is Greenwood's."""
        if self._at_risk is None:
            raise ValueError(
                "these curves have no errors: they were fitted with weights=, or saved by a "
                "release before 0.11"
            )
        shares, n, bounds = self._incidence[:-1], self._at_risk[:, None], self._steps.bounds
        before = np.roll(self._incidence, 1, axis=0)
        before[bounds] = 0
        jumps, left = shares - before[:-1], 1 - shares.sum(axis=1, keepdims=True)
        ended = jumps.sum(axis=1, keepdims=True)
        greenwood = ended / n / np.where(left > 1e-12, left, np.inf)
        # The sum over earlier steps of (F(t) - F)^2 greenwood - 2 (F(t) - F) jump / n + own.
        own = jumps * (left + ended - jumps) / n
        slope = shares * greenwood + jumps / n
        terms = greenwood, slope, shares * (slope + jumps / n) + own
        square, linear, constant = (self._steps.accumulate(np.add, x, 0.0) for x in terms)
        return ((self._incidence * square - 2 * linear) * self._incidence + constant).clip(0)

    def standard_error(self, times: Any) -> pd.DataFrame:
        """Of each of `incidence`. Curves under `weights` have none."""
        return self._by_cause(np.sqrt(self._variance[self._latest(times)]), times)

    def table(self, times: Any = None, level: float = 0.95) -> pd.DataFrame:
        """`incidence`, `std_error`, `lower` and `upper`, by any group, then cause, then time.

        `times` defaults to the event times.
        """
        times = np.unique(self._steps.times) if times is None else times
        step = self._latest(times)
        shares, variance = self._incidence[step].clip(0, 1), self._variance[step]
        with np.errstate(divide="ignore", invalid="ignore"):
            _, most, least = 1 - survival_bounds(
                -np.log1p(-shares), variance / (1 - shares) ** 2, level
            )
        values = np.moveaxis(np.array([shares, np.sqrt(variance), least, most]), 1, -1)
        sides = [axis(self.causes, "cause"), time_index(times)]
        index = pd.MultiIndex.from_product(
            sides if self._by is None else [self._group_index, *sides]
        )
        columns = axis(["incidence", "std_error", "lower", "upper"])
        return pd.DataFrame(values.reshape(len(columns), -1).T, index, columns, copy=False)

    def _overview(self) -> tuple[str, pd.DataFrame]:
        last, causes = self._incidence[self._latest(np.inf).ravel()], axis(self.causes, "cause")
        return "Cumulative incidence at the end of follow-up", pd.DataFrame(
            last, self._group_index, causes
        )


def cumulative_incidence(
    data: Any = None,
    *,
    time: Any,
    cause: Any,
    censored: Any = 0,
    entry: Any = None,
    by: Any = None,
    counts: Any = None,
    weights: Any = None,
    missing: str = "raise",
    threads: int | None = None,
) -> CumulativeIncidenceResult:
    """Aalen and Johansen's estimate of the share that ends by each of several competing causes.

    `cause` says how each row ends, with the value `censored` for no event.
    """
    roles = {"time": time, "cause": cause, "entry": entry, "by": by}
    sample = read_curve_rows(
        data, roles, counts, weights, missing, partial(read_competing, censored=censored)
    )
    follow_up, code, causes = read_competing(sample, censored)
    group, groups = sample.groups("by")
    with Workers(threads) as workers:
        table = EventTable(follow_up, group, len(groups), workers)
    steps, (at_risk, events) = table.steps, table.risks(sample.weight)
    before = np.empty(len(events) + 1)
    before[1:] = _core.product_limit(at_risk, events, steps.bounds)[0][:-1]
    before[steps.bounds] = 1.0
    jumps = np.array([table.exits(sample.weight, code == k) for k in range(len(causes))])
    incidence = steps.accumulate(np.add, (jumps * (before[:-1] / at_risk)).T, 0.0)
    counted = None if sample.is_robust else at_risk
    return CumulativeIncidenceResult(
        steps, sample.roles["by"], groups, sample.nobs, tuple(causes), incidence, counted
    )
