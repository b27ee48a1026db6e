"""The lasso on many columns: coordinate descent, then Newton's method on those that may enter.

Only those are packed. The gradient in the others comes straight from the frame, as their products
with the martingale residuals, and brings in any that would enter after all.
"""

from copy import copy
from dataclasses import replace

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Array, Floats, Mask
from ordsurv._design.matrix import Design
from ordsurv._engine.blocks import Workers
from ordsurv._engine.curvature import is_identified
from ordsurv._engine.descent import NEAR, descend
from ordsurv._engine.inference import Estimates
from ordsurv._engine.lasso_step import merge_repeats
from ordsurv._engine.newton import SETTLED, Maximum, maximise
from ordsurv._engine.penalty import Penalty
from ordsurv._engine.reuse import SparingObjective
from ordsurv._survival.baseline import Baseline
from ordsurv._survival.cox_problem import LASSO_SETTLED, CoxProblem
from ordsurv._survival.follow_up import FollowUp
from ordsurv._survival.partial_likelihood import PartialLikelihood

WIDE = 40  # columns


class _Subset:
    """The problem among some columns, with all the others at zero."""

    def __init__(self, whole: WideLassoProblem, chosen: Array, penalty: Penalty) -> None:
        self.problem = whole.among(chosen)
        self.penalty = Penalty(penalty.lasso[chosen], penalty.ridge[chosen])
        self.problem.likelihood.kernel.roughen()
        self.objective = SparingObjective(self.problem.likelihood, self.penalty, whole.size)

    def maximise(self, start: Floats, settled: float, must_be_unique: bool) -> Maximum:
        at, likelihood = self.objective(start), self.problem.likelihood
        if must_be_unique and len(start) and not is_identified(at.information, at.gross):
            self.problem.check(likelihood(0 * start))  # far from zero, it may only look singular
        best = maximise(self.objective, start, at, settled=settled)
        if np.count_nonzero(self.penalty.ridge):  # then the AIC depends on the information
            best.last = self.penalty.apply(likelihood(best.point), best.point)
        else:
            if not must_be_unique:
                merge_repeats(best.last, best.point)
            loglik, _ = likelihood.move_to(best.point, False)
            best.last.loglik = loglik - self.penalty.size(best.point)
        return best


class WideLassoProblem(CoxProblem):
    def _set_up(self, follow_up: FollowUp, workers: Workers) -> None:
        self._arrange(follow_up, workers)
        self._workers, weight = workers, self.sample.weight
        self._ended = follow_up.event * (1.0 if weight is None else weight)
        self.size = float(self._ended.sum())  # about the linear predictor's information
        self.design.pack(None, 0, workers)

    def _likelihood_of(self, design: Design | None) -> PartialLikelihood:
        return PartialLikelihood(
            design, copy(self.sample), self.sets, self.place, self.efron, self._workers
        )

    def among(self, chosen: Array) -> CoxProblem:
        part = copy(self)
        part.design = self.design.among(chosen)
        part.likelihood = self._likelihood_of(part.design)
        return part

    def _approach(self, penalty: Penalty) -> tuple[Floats, Mask]:
        likelihood, unit = self._likelihood_of(None), np.ones(1)
        column = likelihood.x.values[:, 0]

        def quadratic(eta: Floats, curvature: Floats, residual: Floats) -> float:
            column[:] = _core.move(eta, self.place, len(column))
            loglik, _ = likelihood.move_to(unit, False)
            likelihood.exposures().take(self.place, out=curvature, mode="wrap")
            np.subtract(self._ended, curvature, out=residual)
            return loglik

        descent = self.design.descent(penalty.lasso, penalty.ridge, self.size)
        return descend(descent, quadratic, penalty, self.size)

    def solve(
        self, robust: bool, l1: float = 0, l2: float = 0
    ) -> tuple[Estimates, Baseline, list[str]]:
        penalty = self.penalty(l1, l2)
        point, is_chosen = self._approach(penalty)
        settled = SETTLED if robust else LASSO_SETTLED
        while True:
            subset = _Subset(self, chosen := is_chosen.nonzero()[0], penalty)
            best = subset.maximise(point[chosen], settled, self.must_be_unique(l1, l2))
            point[chosen] = best.point
            if len(chosen) == len(point):
                break
            residual = self._ended - subset.problem.likelihood.exposures().take(self.place)
            pull = np.abs(self.design.products(residual, is_chosen, self._workers)) / penalty.lasso
            if not np.count_nonzero(pull > 1 - 1e-6):
                break
            is_chosen |= pull > NEAR
            del subset  # before its successor's matrix is made
        some, baseline, reasons = subset.problem.conclude(best, robust, subset.penalty)
        names, values = tuple(self.design.names), point * self.design.scale
        return replace(some, names=names, values=values, kept=chosen[some.kept]), baseline, reasons
