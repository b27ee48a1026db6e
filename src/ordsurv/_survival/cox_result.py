"""A fitted Cox model: its predictions and diagnostics."""

import math
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Floats
from ordsurv._axes import axis
from ordsurv._design.columns import check_choice
from ordsurv._design.matrix import Design
from ordsurv._design.sample import Rows
from ordsurv._design.source import Source, require_same_rows
from ordsurv._engine.blocks import Workers
from ordsurv._results.result import Result
from ordsurv._survival.asked_times import (
    ages_ahead,
    ages_in,
    read_ages,
    read_times,
    time_index,
    warn_if_beyond,
)
from ordsurv._survival.baseline import Baseline
from ordsurv._survival.cox_diagnostics import RESIDUALS, TRANSFORMS, Diagnostics
from ordsurv._survival.cox_problem import CoxProblem
from ordsurv._survival.cox_variance import RelativeVariance
from ordsurv._survival.follow_up import read_follow_up
from ordsurv._survival.intervals import interval_frame, survival_frame


@dataclass(frozen=True, eq=False, repr=False)
class PartialResult(Result):
    """What the models with a step-function baseline share."""

    events: int
    ties: str
    _baseline: Baseline

    @property
    def _coefficients(self) -> tuple[float, Floats]:
        """The intercept, of which it has none, and the slopes."""
        return 0.0, self._estimates.values

    def linear_predictor(self, new: Any) -> "pd.Series[float]":
        """x'b plus the offset, with nothing centred."""
        return self._linear_predictor(new, self._estimates.values)

    def _hazard(
        self, new: Any, times: Any, given: Hashable | None = None, ahead: bool = False
    ) -> tuple[Floats, Rows]:
        rows = self._layout.read(new, self._baseline.strata, given)
        eta = self._layout.centred_predictor(rows, self._estimates.values)
        stratum = self._baseline.stratum_of(rows)
        if ahead:  # both ends move, so that the span keeps its length
            spans = np.append(0.0, read_times(times))
            ages = ages_ahead(rows, given, spans) + self._baseline.steps.slack
            warn_if_beyond(self._baseline.count_beyond(stratum, ages[0]), given)
            return self._baseline.hazard(stratum, eta, ages[1:], ages[0]), rows
        start = None if given is None else ages_in(rows, given)
        return self._baseline.hazard(stratum, eta, read_ages(times)[:, None], start), rows

    def _size(self) -> str:
        labels = self._baseline.labels
        strata = f", {len(labels):,} strata of {self._baseline.strata}" if labels else ""
        return f"{self.nobs:,} rows, {self.events:,} events{strata}"


@dataclass(frozen=True, eq=False, repr=False)
class CoxResult(PartialResult):
    """What `ordsurv.cox` returns. `loglik` is the log partial likelihood, with no penalty.

    It refers to its rows, for the methods that take `data`. A saved or pickled one does not, and
    must be given the same frame again.
    """

    l1: float
    l2: float
    _source: Source

    def predict_survival(
        self, new: Any, times: Any, *, given: Hashable | None = None, ahead: bool = False
    ) -> pd.DataFrame:
        """The chance of no event by each of `times`: rows by times.

        The covariates are held at the row's values. `given` names a column of ages already
        survived; `times` are still ages, and the chance is 1 up to the given one. With `ahead`
        they count from it. Past the last event the curve stays level.
        """
        hazard, rows = self._hazard(new, times, given, ahead)
        return survival_frame(hazard, rows, times, given)

    def predict_survival_interval(
        self,
        new: Any,
        times: Any,
        *,
        given: Hashable | None = None,
        level: float = 0.95,
        data: Any = None,
    ) -> pd.DataFrame:
        """Rows by times, under each of `survival`, `lower` and `upper`."""
        (hazard, rows), ages = self._hazard(new, times, given), read_ages(times)
        with self._diagnose(data, "intervals") as diagnostics:
            relative = RelativeVariance(
                diagnostics, self._layout.centre, self._estimates.covariance
            )
            baseline = self._same_baseline(diagnostics.problem, ages, rows)
        steps, stratum = baseline.steps, baseline.stratum_of(rows)
        start = np.array([-1]) if given is None else steps.latest(stratum, ages_in(rows, given))
        x, variance = self._layout.centred_matrix(rows), np.empty(hazard.shape)
        ends = (steps.latest(stratum, time) for time in ages[:, None])
        with np.errstate(over="ignore", invalid="ignore"):
            for k, share in enumerate(relative.by_time(x, start, ends, len(ages))):
                variance[k] = hazard[k] ** 2 * share
        return interval_frame(hazard, variance, level, rows, times, given)

    def baseline_cumulative_hazard(self, times: Any = None) -> "pd.Series[float] | pd.DataFrame":
        """The cumulative hazard with covariates and offset at zero; a column for each stratum.

        `times` defaults to the event times.
        """
        baseline = self._baseline
        if times is None:
            times = (
                np.unique(baseline.steps.times) if baseline.labels else baseline.steps.times.copy()
            )
        strata = np.arange(max(len(baseline.labels), 1))
        log_hazard = baseline.log_cumulative_hazard(strata, read_ages(times)[:, None])
        hazard = _core.exp(log_hazard - self._layout.predictor_at_centre(self._estimates.values))
        if baseline.strata is None:
            return pd.Series(hazard[:, 0], time_index(times), name="cumulative_hazard", copy=False)
        columns = axis(baseline.labels, baseline.strata)
        return pd.DataFrame(hazard, time_index(times), columns)

    def residuals(
        self, kind: str = "martingale", *, data: Any = None
    ) -> "pd.Series[float] | pd.DataFrame":
        """Residuals in the order and with the index of the fit's rows, for one copy of each.

        `martingale` and `deviance` are a Series. `score`, `dfbeta` and the unscaled `schoenfeld`
        have a column for each coefficient, and the last has only the rows with an event.
        """
        check_choice("kind", kind, RESIDUALS)
        with self._diagnose(data, "dfbeta residuals" if kind == "dfbeta" else "") as diagnostics:
            return diagnostics.residuals(kind)

    def test_proportional_hazards(self, transform: str = "km", *, data: Any = None) -> pd.DataFrame:
        """Does a term's effect drift with time? A row for each term, and one called `global`.

        This is the exact score test of adding x * g(t). `transform` picks g: one minus the pooled
        Kaplan-Meier curve just before t ("km"), "rank", "identity" or "log". Under `weights`, or
        clusters of which some have several events, the score's variance is a sandwich.
        """
        check_choice("transform", transform, TRANSFORMS)
        if not self._layout.names:
            raise ValueError("the fit has no covariates to test")
        with self._diagnose(data, "a test of proportional hazards") as diagnostics:
            return diagnostics.test_proportional_hazards(transform)

    @contextmanager
    def _diagnose(self, data: Any, inference: str) -> Iterator[Diagnostics]:
        """`inference` names a use that needs a true, unpenalised maximum."""
        if inference and (self.l1 or self.l2 or not self.converged):
            raise ValueError(f"only a fit that converged, with no penalty, has {inference}")
        encoder = self._layout.encoder
        sample = self._source.read(data, encoder.variables)
        follow_up = read_follow_up(sample)
        with Workers(None) as workers:
            problem = CoxProblem(Design(encoder, sample), sample, follow_up, self.ties, workers)
            same = tuple(problem.design.names) == self._layout.names
            same &= not inference or sample.describe_errors() == self._errors  # as many clusters
            if same:
                point = self._estimates.values / problem.design.scale
                diagnostics = Diagnostics(problem, follow_up, point, workers)
                rounding = 1e-11 if follow_up.entry is None else 1e-9  # rows that leave cost digits
                tolerance = 1e-7 if self.l1 or self.l2 else rounding
                same = math.isclose(
                    diagnostics.at.loglik, self.loglik, rel_tol=tolerance, abs_tol=1e-9
                )
            require_same_rows(same)
            yield diagnostics

    def _same_baseline(self, problem: CoxProblem, times: Floats, rows: Rows) -> Baseline:
        """That of the rows read again, whose strata may be in another order.

        A shifted column or another unit of time leaves the likelihood as it was, but not this.
        """
        own, found, layout = self._baseline, problem.baseline(), problem.design.layout
        places = {label: k for k, label in enumerate(found.labels)}
        require_same_rows(places.keys() == set(own.labels))
        strata = np.array([places[label] for label in own.labels] or [0])
        moved = (layout.centre - self._layout.centre) @ self._estimates.values
        moved += layout.offset_centre - self._layout.offset_centre
        asked, every = np.unique(own.stratum_of(rows)), np.arange(len(strata))
        for some, ages in (asked, times[:, None]), (every, np.array([[np.inf]])):
            expected = own.log_cumulative_hazard(some, ages) + moved
            actual = found.log_cumulative_hazard(strata[some], ages)
            require_same_rows(np.allclose(actual, expected, rtol=0, atol=1e-3))
        return found

    def _describe(self) -> tuple[str, str]:
        penalties = [
            f", {name} {size:g}" for name, size in [("l1", self.l1), ("l2", self.l2)] if size
        ]
        return (
            f"Cox proportional hazards, {self.ties.title()} ties{''.join(penalties)}",
            self._size(),
        )
