"""Rows as cases and as survivors at each horizon: see csrc/survival/horizons.h."""

from typing import Any

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Floats, Mask
from ordsurv._design.sample import Sample
from ordsurv._engine.blocks import Workers
from ordsurv._survival.asked_times import read_ages
from ordsurv._survival.causes import read_cause
from ordsurv._survival.event_table import EventTable
from ordsurv._survival.follow_up import FollowUp, just_above, read_follow_up


def _read_endings(sample: Sample, of: Any, censored: Any) -> tuple[FollowUp, Mask | None]:
    """Follow-up to any event, and the rows that end by a cause that competes."""
    has_cause = sample.roles["cause"] is not None
    if has_cause == (sample.roles["event"] is not None) or has_cause == (of is None):
        raise TypeError("give event=, or else cause= and of= where causes compete")
    if not has_cause:
        return read_follow_up(sample), None
    follow_up, wanted = read_cause(sample, of, censored)
    return follow_up, follow_up.event & ~wanted


class Horizons:
    """A row's weight is the inverse of its chance of being watched, under late entry too."""

    def __init__(
        self, sample: Sample, times: Any, of: Any, censored: Any, threads: int | None
    ) -> None:
        follow_up, self._competes = _read_endings(sample, of, censored)
        self._name, self.times, self._time = sample.roles["time"], read_ages(times), follow_up.time
        self._among = "" if follow_up.entry is None else ", of those that have entered by then"
        with Workers(threads) as workers:
            table = EventTable(follow_up, None, 0, workers)
        at_risk, events = table.risks(sample.weight)
        survival, _ = _core.product_limit(at_risk, events, table.steps.bounds)
        self._ended = _core.case_weights(
            table.by_exit, table.event, sample.weight, at_risk, survival
        )
        self._watch = follow_up.entry, sample.weight
        self._steps, self._survival = table.steps.times, survival
        self._ends = just_above(table.steps.rounded(self.times))

    def _require(self, ended: list[float], survivors: list[float]) -> None:
        if 0 in survivors:
            time = self.times[survivors.index(0)]
            raise ValueError(
                f"no row of {self._name!r} goes beyond {time:g}{self._among}; choose another "
                "horizon"
            )
        if self._among and max(ended, default=0) > 1 - 1e-12:
            raise ValueError(
                f"every row at risk fails at time {self._steps[self._survival.argmin()]:g} of "
                f"{self._name!r}, so those that enter later would have no weight; keep only the "
                "follow-up after that time"
            )

    def brier(self, survival: Floats) -> Floats:
        """From rows by times."""
        if self._competes is not None:  # such a row is weighed as a case, but has not failed
            is_gone = self._competes[:, None] & (self._time[:, None] <= self._ends)
            survival = np.where(is_gone, 1 - survival, survival)
        scores = _core.Outcomes(self._time, self._ended, *self._watch).brier(survival, self._ends)
        self._require(*scores.tolist()[1:])
        return scores[0]

    def _auc(self, risk: Floats, ends: Floats) -> Floats:
        """Rows: the score; the cases; if causes compete, all that have ended; the survivors."""
        order, time = risk.argsort(axis=None), self._time
        if self._competes is None:
            return _core.Outcomes(time, self._ended, *self._watch).auc(risk, order, ends)
        as_case, as_other = self._ended * ~self._competes, self._ended * self._competes
        auc, cases, survivors = _core.Outcomes(time, as_case, *self._watch).auc(risk, order, ends)
        # A row that ends by another cause survives for ever, from its end on.
        gone = _core.Outcomes(np.where(self._competes, np.inf, time), as_case, time, as_other)
        against_gone, _, others = gone.auc(risk, order, ends)
        share = others / np.maximum(1 - cases, 1e-300)
        auc += np.where(others > 0, share * (against_gone - auc), 0)
        return np.array([auc, cases, cases + others, survivors])

    def auc(self, risks: Floats) -> Floats:
        """From rows by one or all times."""
        if risks.shape[1] == 1:
            scores = self._auc(risks, self._ends)
        elif not risks.shape[1]:
            return np.zeros(0)
        else:
            by_time = zip(np.ascontiguousarray(risks.T), self._ends[:, None], strict=True)
            scores = np.hstack([self._auc(*pair) for pair in by_time])
        self._require(*(rows := scores.tolist())[-2:])
        if 0 in (cases := rows[1]):
            time = self.times[cases.index(0)]
            raise ValueError(f"by {time:g} no row has failed; choose another horizon")
        return scores[0]
