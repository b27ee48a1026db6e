"""The lasso on many columns: fits of the few that may enter, until no other would.

Only those are packed. The gradient in the others comes straight from the frame, as their products
with the martingale residuals.
"""

from copy import copy
from dataclasses import replace
from itertools import count as counting

import numpy as np

from ordsurv._arrays import Array, Floats
from ordsurv._engine.blocks import Workers
from ordsurv._engine.curvature import is_identified
from ordsurv._engine.inference import Estimates
from ordsurv._engine.newton import SETTLED, Maximum, maximise
from ordsurv._engine.penalty import Penalty
from ordsurv._engine.reuse import SparingObjective
from ordsurv._survival.baseline import Baseline
from ordsurv._survival.cox_problem import LASSO_SETTLED, CoxProblem
from ordsurv._survival.follow_up import FollowUp
from ordsurv._survival.partial_likelihood import PartialLikelihood

WIDE = 40  # columns
_NEAR = 0.8  # of its penalty: a gradient that may soon bring its column in
_FEW = 24  # columns, which cost little to try


class _Subset:
    """The problem among some columns, with all the others at zero."""

    def __init__(self, whole: WideLassoProblem, chosen: Array, penalty: Penalty) -> None:
        self.chosen, self.problem = chosen, whole.among(chosen)
        self.penalty = Penalty(penalty.lasso[chosen], penalty.ridge[chosen])
        self.objective = SparingObjective(self.problem.likelihood, self.penalty, whole.size)

    def maximise(self, start: Floats, settled: float, must_be_unique: bool) -> Maximum:
        at, likelihood = self.objective(start), self.problem.likelihood
        if must_be_unique and len(start) and not is_identified(at.information, at.gross):
            self.problem.check(likelihood(0 * start))  # far from zero, it may only look singular
        best = maximise(self.objective, start, at, settled=settled)
        if self.penalty.ridge.any():  # then the AIC depends on the information
            best.last = self.penalty.apply(likelihood(best.point), best.point)
        else:
            loglik, _ = likelihood.move_to(best.point, False)
            best.last.loglik = loglik - self.penalty.size(best.point)
        return best


class WideLassoProblem(CoxProblem):
    def _set_up(self, follow_up: FollowUp, efron: bool, workers: Workers) -> None:
        self._arrange(follow_up, workers)
        self._efron, self._workers, weight = efron, workers, self.sample.weight
        self._ended = follow_up.event * (1.0 if weight is None else weight)
        self.size = float(self._ended.sum())  # about the linear predictor's information
        self.design.pack(None, 0, workers)
        self._deviations = self.design.deviations(self.sample.nobs)

    def among(self, chosen: Array) -> CoxProblem:
        part = copy(self)
        part.design = self.design.among(chosen)
        part.likelihood = PartialLikelihood(
            part.design, self.sample, self.sets, self.place, self._efron, self._workers
        )
        return part

    def _gradient(self, subset: _Subset) -> Floats:
        """In every column, at the subset's last evaluation."""
        expected = np.append(subset.problem.likelihood.exposures(), 0.0).take(self.place)
        return self.design.products(self._ended - expected, self._workers)

    def _are_apart(self, excess: Floats) -> bool:
        """Are the columns about uncorrelated, along the step that this gradient asks for?"""
        entering = excess.nonzero()[0]
        step = excess[entering] / (deviations := self._deviations[entering]) ** 2
        return bool(
            self.design.among(entering).predictor(step).var() <= 2 * step**2 @ deviations**2
        )

    def solve(
        self, robust: bool, l1: float = 0, l2: float = 0
    ) -> tuple[Estimates, Baseline, list[str]]:
        penalty, count = self.penalty(l1, l2), len(self.design.names)
        point, subset = np.zeros(count), _Subset(self, np.zeros(0, np.intp), penalty)
        subset.problem.likelihood.move_to(point[:0], False)
        gradient = self._gradient(subset)
        are_apart = self._are_apart(gradient - gradient.clip(-penalty.lasso, penalty.lasso))
        pull = np.abs(gradient) / penalty.lasso

        def pulls_in_more(share: float) -> bool:
            if len(subset.chosen) == count:
                return False
            pull[:] = np.abs(self._gradient(subset)) / penalty.lasso
            return bool((np.delete(pull, subset.chosen) > share).any())

        for turn in counting():
            chosen = _choose(point, pull, subset.chosen, are_apart, may_drop=turn < 10)
            del subset  # before its successor's matrix is made
            subset = _Subset(self, chosen, penalty)
            diagonal = self.size * self._deviations[chosen] ** 2
            is_rough = are_apart and WIDE <= len(chosen) < self.events / 4
            point[chosen] = subset.objective.approach(point[chosen], diagonal if is_rough else None)
            if len(chosen) < count:
                subset.problem.likelihood.move_to(point[chosen], False)
            if pulls_in_more(0.99):
                continue
            settled = SETTLED if robust else LASSO_SETTLED
            best = subset.maximise(point[chosen], settled, self.must_be_unique(l1, l2))
            point[chosen] = best.point
            if not pulls_in_more(1 - 1e-6):
                break
        some, baseline, reasons = subset.problem.conclude(best, robust, subset.penalty)
        values, cov = np.zeros(count), np.zeros((count, count))
        values[chosen], cov[np.ix_(chosen, chosen)] = some.values, some.covariance
        names = tuple(self.design.names)
        return replace(some, names=names, values=values, covariance=cov), baseline, reasons


def _choose(point: Floats, pull: Floats, last: Array, are_apart: bool, may_drop: bool) -> Array:
    """The columns to fit next, by their gradients over their penalties.

    Correlated columns all pull until a few of them have entered, so they come a few at a time.
    """
    chosen = point != 0
    chosen[last] |= (pull[last] > _NEAR) | (not may_drop)
    waiting = np.flatnonzero(~chosen & (pull > _NEAR))
    room = len(waiting) if are_apart else max(_FEW, np.count_nonzero(chosen))
    chosen[waiting[(-pull[waiting]).argsort()[:room]]] = True
    return np.flatnonzero(chosen | (chosen.mean() > 0.8))
