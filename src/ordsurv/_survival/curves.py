"""Curves with no covariates: what they share, and Kaplan-Meier with Nelson-Aalen."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Array, Floats
from ordsurv._axes import axis, nested
from ordsurv._design.frames import is_dask
from ordsurv._design.inputs import read_inputs
from ordsurv._design.sample import Sample
from ordsurv._engine.blocks import Workers
from ordsurv._saving.files import Saveable
from ordsurv._survival.asked_times import read_ages, time_index
from ordsurv._survival.event_table import EventTable, hazard_of, life_table
from ordsurv._survival.follow_up import read_follow_up
from ordsurv._survival.influence import Influence
from ordsurv._survival.intervals import survival_bounds
from ordsurv._survival.steps import Steps

_MOST_SHOWN = 60  # groups


@dataclass(frozen=True, eq=False, repr=False)
class Curves(Saveable):
    """Step functions of time, one set for each group."""

    _steps: Steps
    _by: Hashable | None
    _groups: tuple[Any, ...]
    nobs: int

    def _ask(self, times: Any) -> tuple[Any, Floats]:
        """Groups and ages that broadcast to times by groups, or to times if there are none."""
        ages = read_ages(times)
        return (0, ages) if self._by is None else (np.arange(len(self._groups)), ages[:, None])

    def _latest(self, times: Any) -> Array:
        return self._steps.latest(*self._ask(times))

    def _overview(self) -> tuple[str, pd.DataFrame]:
        raise NotImplementedError

    def __repr__(self) -> str:
        title, table = self._overview()
        return f"{title}, {self.nobs:,} rows\n\n{table.to_string(max_rows=_MOST_SHOWN)}"

    def _repr_html_(self) -> str:
        title, table = self._overview()
        body = table.to_html(max_rows=_MOST_SHOWN)
        return f"<div><p><strong>{title}</strong>, {self.nobs:,} rows</p>{body}</div>"

    @property
    def _group_index(self) -> "pd.Index[Any]":
        return axis(self._groups or ["all"], self._by)


@dataclass(frozen=True, eq=False, repr=False)
class KaplanMeierResult(Curves):
    """What `ordsurv.kaplan_meier` returns. Methods give a Series, or times by groups under `by`.

    Curves are right-continuous, and stay level after the last row ends.
    """

    _at_risk: Floats
    _events: Floats
    _survival: Floats
    _log_variance: Floats

    def _shown(self, values: Floats, times: Any, name: str) -> Any:
        if self._by is None:
            return pd.Series(values, time_index(times), name=name, copy=False)
        return pd.DataFrame(values, time_index(times), self._group_index, copy=False)

    def survival(self, times: Any) -> Any:
        return self._shown(self._survival[self._latest(times)], times, "survival")

    def standard_error(self, times: Any) -> Any:
        """Of the survival itself: Greenwood's, or under `weights` or `cluster` the sandwich."""
        step = self._latest(times)
        return self._shown(
            self._survival[step] * np.sqrt(self._log_variance[step]), times, "std_error"
        )

    @cached_property
    def _hazard(self) -> Floats:
        return self._steps.accumulate(np.add, hazard_of(self._at_risk, self._events), 0.0)

    def cumulative_hazard(self, times: Any) -> Any:
        """Nelson and Aalen's estimate."""
        return self._shown(self._hazard[self._latest(times)], times, "cumulative_hazard")

    @cached_property
    def _at_risk_or_none(self) -> Floats:
        return np.append(self._at_risk, 0.0)

    def _count_at_risk(self, times: Any) -> Floats:
        return self._at_risk_or_none[self._steps.first_from(*self._ask(times))]

    def at_risk(self, times: Any) -> Any:
        """The weight of the rows with entry < t <= time."""
        return self._shown(self._count_at_risk(times), times, "at_risk")

    def table(self, times: Any = None, level: float = 0.95) -> pd.DataFrame:
        """`at_risk`, `events` so far, `survival`, `std_error`, `lower` and `upper`, by time.

        `times` defaults to the event times. Under `by`, the rows are groups and then times.
        """
        if times is None and self._by is None:
            step = self._events.nonzero()[0]
            times, at_risk = self._steps.times[step], self._at_risk[step]
        else:
            times = np.unique(self._steps.times[self._events > 0]) if times is None else times
            step, at_risk = self._latest(times), self._count_at_risk(times)
        survival, variance = self._survival[step], self._log_variance[step]
        with np.errstate(divide="ignore"):
            _, lower, upper = survival_bounds(-np.log(survival), variance, level)
        events = self._steps.accumulate(np.add, self._events, 0.0)[step]
        values = np.array([at_risk, events, survival, survival * np.sqrt(variance), lower, upper])
        index = (
            time_index(times) if self._by is None else nested(self._group_index, time_index(times))
        )
        columns = axis(["at_risk", "events", "survival", "std_error", "lower", "upper"])
        return pd.DataFrame(values.T.reshape(-1, len(columns)), index, columns, copy=False)

    @property
    def median(self) -> Any:
        """The first time at which survival is at most a half; infinite if it never is.

        Where the curve rests at exactly a half and then falls, it is the middle of that stretch.
        """
        medians = []
        for span in self._steps.spans:
            times, survival = self._steps.times[span], self._survival[span]
            reached, passed = times[survival <= 0.5 + 1e-10], times[survival < 0.5 - 1e-10]
            first = reached[0] if len(reached) else np.inf
            medians.append(float((first + passed[0]) / 2 if len(passed) else first))
        return (
            medians[0] if self._by is None else pd.Series(medians, self._group_index, name="median")
        )

    def _overview(self) -> tuple[str, pd.DataFrame]:
        events = [self._events[span].sum() for span in self._steps.spans]
        table = pd.DataFrame({"events": events, "median": self.median}, self._group_index)
        return "Kaplan-Meier survival", table


def read_curve_rows(
    data: Any,
    roles: dict[str, Any],
    counts: Any,
    weights: Any,
    missing: str,
    check: Callable[[Sample], Any],
) -> Sample:
    """A Dask frame becomes its distinct rows, each with the weight of all its copies."""
    every_role = roles | {"counts": counts, "weights": weights}
    if not is_dask(data):
        return read_inputs(data, None, every_role, missing)[1]
    from ordsurv._dask.survey import role_columns, survey

    return survey(data, [None], every_role, missing, partial(role_columns, check, list(roles)))


def _sandwich_variance(
    table: EventTable, sample: Sample, at_risk: Floats, events: Floats
) -> Floats:
    """Of the log survival. A row at risk gains hazard / left, and loses 1 / left if it fails."""
    hazard, last = hazard_of(at_risk, events), table.by_exit - 1
    loss = 1 / np.where(hazard < 1, np.maximum(at_risk - events, 1e-300), np.inf)
    size = np.ones(sample.count) if sample.weight is None else sample.weight
    if sample.cluster is None and (square := sample.square_weight) is not None:
        size = np.sqrt(square)  # a row's copies are clusters of their own
    first = np.zeros_like(last) if table.by_entry is None else table.by_entry
    kick, bounds = size * table.event * loss[last], table.steps.bounds
    return Influence(bounds, hazard * loss, first, last, size, kick, sample.cluster).squares()


def kaplan_meier(
    data: Any = None,
    *,
    time: Any,
    event: Any,
    entry: Any = None,
    by: Any = None,
    cluster: Any = None,
    counts: Any = None,
    weights: Any = None,
    missing: str = "raise",
    threads: int | None = None,
) -> KaplanMeierResult:
    """The share still without an event, by age; a curve for each level of `by`.

    If other causes compete, one minus this overstates the risk: see `cumulative_incidence`.
    Under `weights`, a loan that has several rows needs its identifier as `cluster`.
    """
    if cluster is not None and is_dask(data):
        raise ValueError("cluster= needs the rows in memory; give each loan one row, or compute()")
    roles = {"time": time, "event": event, "entry": entry, "by": by, "cluster": cluster}
    sample = read_curve_rows(data, roles, counts, weights, missing, read_follow_up)
    group, groups = sample.groups("by")
    follow_up, weight = read_follow_up(sample), sample.weight
    with Workers(threads) as workers:
        if sample.is_robust:
            table = EventTable(follow_up, group, len(groups), workers, all_times=True)
            steps, (at_risk, events) = table.steps, table.risks(weight)
        else:
            steps, at_risk, events = life_table(follow_up, group, len(groups), weight, workers)
    survival, variance = _core.product_limit(at_risk, events, steps.bounds)
    if sample.is_robust:
        variance = _sandwich_variance(table, sample, at_risk, events)
    return KaplanMeierResult(
        steps, sample.roles["by"], groups, sample.nobs, at_risk, events, survival, variance
    )
