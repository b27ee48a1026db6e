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
from ordsurv._survival.steps import Steps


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

    def stratum_of(self, rows: Rows) -> Array:
        """A code for each row, or a single 0 if there are no strata."""
        if self.strata is None:
            return np.zeros(1, int)
        return codes_in(self.labels, rows.column(self.strata), self.strata)

    def hazard(self, rows: Rows, eta: Floats, times: Floats, given: Hashable | None) -> Floats:
        """The cumulative hazard as times by rows, from the ages `given` if there are any."""
        stratum = self.stratum_of(rows)
        if len(stratum) <= len(self.labels) + 1:
            log_hazard = self.log_cumulative_hazard(stratum, times[:, None])
        else:
            every = self.log_cumulative_hazard(np.arange(len(self.labels)), times[:, None])
            log_hazard = every.take(stratum, axis=1)
        if given is not None:
            spent = self.log_cumulative_hazard(stratum, rows.numbers(given))
            with np.errstate(divide="ignore", invalid="ignore"):
                log_hazard = log_hazard + np.log(-np.expm1(np.fmin(spent - log_hazard, 0)))
        return _core.exp(log_hazard + eta)
