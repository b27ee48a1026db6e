"""The step-function baseline of a partial likelihood."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Array, Floats
from ordsurv._design.columns import codes_in
from ordsurv._design.sample import Rows
from ordsurv._survival.steps import LOST, Steps, range_totals


@dataclass(frozen=True)
class Baseline:
    """The hazard at the centre of the covariates, in logarithms so that it cannot overflow."""

    steps: Steps
    log_jumps: Floats
    strata: Hashable | None
    labels: tuple[Any, ...]

    @cached_property
    def _log_cumulative(self) -> Floats:
        return self.steps.accumulate(np.logaddexp, self.log_jumps, -np.inf)

    def log_cumulative_hazard(self, stratum: Array, times: Floats) -> Floats:
        """The two arguments broadcast."""
        return self._log_cumulative[self.steps.latest(stratum, times)]

    def log_hazard_between(self, start: Array, end: Array) -> Floats:
        """Over the steps after `start`, up to `end`. The two broadcast."""
        after = self._log_cumulative[end]
        with np.errstate(divide="ignore", invalid="ignore"):
            spent = np.fmin(self._log_cumulative[start] - after, 0)
            result = after + _core.log(-np.expm1(spent))
        if (is_lost := (spent > -LOST) & (end > start)).any():
            begin, stop = (steps[is_lost] + 1 for steps in np.broadcast_arrays(start, end))
            result[is_lost] = range_totals(np.logaddexp, self.log_jumps, begin, stop, -np.inf)
        return result

    def stratum_of(self, rows: Rows) -> Array:
        """A code for each row, or a single 0 if there are no strata."""
        if self.strata is None:
            return np.zeros(1, int)
        return codes_in(self.labels, rows.column(self.strata), self.strata)

    def count_beyond(self, stratum: Array, ages: Floats) -> int:
        """The rows whose stratum has no event after these ages."""
        bounds = self.steps.bounds
        passed = np.maximum(self.steps.latest(stratum, ages) + 1, bounds[stratum])
        return int(np.count_nonzero(passed == bounds[stratum + 1]))

    def hazard(self, stratum: Array, eta: Floats, ages: Floats, start: Floats | None) -> Floats:
        """The cumulative hazard as times by rows, from the ages `start` if there are any.

        `ages` is times by one or all rows.
        """
        latest = self.steps.latest
        if len(stratum) <= len(self.labels) + 1 or ages.shape[1] > 1:
            end = latest(stratum, ages)
        else:
            end = latest(np.arange(len(self.labels)), ages).take(stratum, axis=1)
        if start is None:
            return _core.exp(self._log_cumulative[end] + eta)
        return _core.exp(self.log_hazard_between(latest(stratum, start), end) + eta)
