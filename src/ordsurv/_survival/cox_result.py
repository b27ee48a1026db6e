"""A fitted Cox model and its predictions."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ordsurv._arrays import Array, Codes, Floats
from ordsurv._design.columns import codes_in
from ordsurv._results.result import Result
from ordsurv._survival.follow_up import read_times, tie_grid
from ordsurv._survival.risk_sets import Steps


@dataclass(frozen=True)
class Baseline:
    """The hazard at the centre of the covariates, in logarithms so that it cannot overflow."""

    steps: Steps
    log_jumps: Floats
    strata: Hashable | None
    labels: tuple[Any, ...]

    @cached_property
    def _log_cumulative(self) -> Floats:
        """By step, and then minus infinity for times before a stratum's first."""
        strata = pairwise(self.steps.bounds.tolist())
        sums = [np.logaddexp.accumulate(self.log_jumps[begin:end]) for begin, end in strata]
        return np.concatenate([*sums, [-np.inf]])

    @cached_property
    def _search_keys(self) -> tuple[Floats, Array]:
        """All event times, and each step as a whole number that sorts by stratum and time."""
        grid, ranks = np.unique(self.steps.times, return_inverse=True)
        stratum = np.repeat(np.arange(len(self.steps.bounds) - 1), np.diff(self.steps.bounds))
        return tie_grid(grid), stratum * len(grid) + ranks

    def log_cumulative_hazard(self, stratum: Array, times: Floats) -> Floats:
        """The two arguments broadcast."""
        grid, keys = self._search_keys
        passed = keys.searchsorted(stratum * len(grid) + grid.searchsorted(times, side="right"))
        return self._log_cumulative[np.where(passed > self.steps.bounds[stratum], passed - 1, -1)]


@dataclass(frozen=True, eq=False, repr=False)
class CoxResult(Result):
    """What `ordsurv.cox` returns. `loglik` is the log partial likelihood."""

    events: int
    ties: str
    _baseline: Baseline

    def linear_predictor(self, new: Any) -> "pd.Series[float]":
        """x'b plus the offset, with nothing centred."""
        return self._linear_predictor(new, self._estimates.values)

    def predict_survival(
        self, new: Any, times: Any, *, given: Hashable | None = None
    ) -> pd.DataFrame:
        """The chance of no event by each of `times`: rows by times.

        The covariates are held at the row's values. `given` names a column of ages already
        survived; `times` are still ages, and the chance is 1 up to the given one. Past the last
        event the curve stays level.
        """
        baseline, ages = self._baseline, read_times(times)
        rows = self._layout.read(new, baseline.strata, given)
        eta = self._layout.centred_predictor(rows, self._estimates.values)[:, None]
        stratum: Codes = np.zeros(1, np.int32)
        if baseline.strata is not None:
            stratum = codes_in(baseline.labels, rows.column(baseline.strata), baseline.strata)
        present, which = np.unique(stratum, return_inverse=True)
        log_hazard = baseline.log_cumulative_hazard(present[:, None].astype(np.int64), ages)[which]
        with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
            if given is not None:
                spent = baseline.log_cumulative_hazard(
                    stratum.astype(np.int64), rows.numbers(given)
                )
                share = np.fmin(spent[:, None] - log_hazard, 0.0)
                log_hazard = log_hazard + np.log(-np.expm1(share))
            survival = log_hazard + eta
            np.exp(np.negative(np.exp(survival, out=survival), out=survival), out=survival)
        return pd.DataFrame(survival, rows.table.index, _time_index(times), copy=False)

    def baseline_cumulative_hazard(self, times: Any = None) -> "pd.Series[float] | pd.DataFrame":
        """The cumulative hazard with covariates and offset at zero; a column for each stratum.

        `times` defaults to the event times.
        """
        baseline = self._baseline
        times = np.unique(baseline.steps.times) if times is None else times
        strata = np.arange(max(len(baseline.labels), 1))
        log_hazard = baseline.log_cumulative_hazard(strata, read_times(times)[:, None])
        with np.errstate(over="ignore"):
            hazard = np.exp(log_hazard - self._layout.predictor_at_centre(self._estimates.values))
        if baseline.strata is None:
            return pd.Series(hazard[:, 0], _time_index(times), name="cumulative_hazard")
        return pd.DataFrame(
            hazard, _time_index(times), pd.Index(baseline.labels, name=baseline.strata)
        )

    def _describe(self) -> tuple[str, str]:
        labels = self._baseline.labels
        strata = f", {len(labels):,} strata of {self._baseline.strata}" if labels else ""
        size = f"{self.nobs:,} rows, {self.events:,} events{strata}"
        return f"Cox proportional hazards, {self.ties.title()} ties", size


def _time_index(times: Any) -> "pd.Index[Any]":
    return pd.Index(list(times) if np.ndim(times) else [times], name="time")
