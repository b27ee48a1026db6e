"""A partial likelihood set up on a sample, and its maximum."""

from collections.abc import Hashable

import numpy as np

from ordsurv._arrays import Floats
from ordsurv._design.columns import check_choice
from ordsurv._design.matrix import Design
from ordsurv._design.sample import Sample
from ordsurv._engine.blocks import Workers
from ordsurv._engine.curvature import check_identified, is_identified
from ordsurv._engine.inference import Estimates, describe_separation, estimates_at
from ordsurv._engine.lasso_step import merge_repeats
from ordsurv._engine.newton import SETTLED, Evaluation, Maximum, maximise
from ordsurv._engine.penalty import Penalty
from ordsurv._results.comparison import Basis
from ordsurv._survival.baseline import Baseline
from ordsurv._survival.follow_up import FollowUp
from ordsurv._survival.partial_likelihood import PartialLikelihood
from ordsurv._survival.risk_sets import find_risk_sets

# A lasso's errors are only a guide, so its last step needs no information matrix after it.
LASSO_SETTLED = 1e-3


class CoxProblem:
    def __init__(
        self, design: Design, sample: Sample, follow_up: FollowUp, ties: str, workers: Workers
    ) -> None:
        check_choice("ties", ties, ("efron", "breslow"))
        self.design, self.sample, self.events = design, sample, sample.tally(follow_up.event)
        self._ties = ties
        self._set_up(follow_up, workers)
        self._totals: tuple[float, ...] = self.sets.totals()

    @property
    def spell(self) -> tuple[Hashable, Hashable]:
        return self.sample.roles["entry"], self.sample.roles["time"]

    def _arrange(self, follow_up: FollowUp, workers: Workers) -> None:
        stratum, self.labels = self.sample.groups("strata")
        self.steps, self.sets, self.place = find_risk_sets(
            follow_up, stratum, len(self.labels), self.spell, workers
        )

    @property
    def efron(self) -> bool:
        """Is Efron's correction both asked for and needed?"""
        return self._ties == "efron" and self.events > len(self.steps.times)

    def _set_up(self, follow_up: FollowUp, workers: Workers) -> None:
        self._arrange(follow_up, workers)
        self.likelihood = PartialLikelihood(
            self.design, self.sample, self.sets, self.place, self.efron, workers
        )

    def basis(self, kind: str) -> Basis:
        totals = self.events, float(self.steps.times.sum()), *self._totals
        return Basis(kind, (*totals, self.sample.total_weight))

    def penalty(self, l1: float, l2: float) -> Penalty:
        deviations = self.design.deviations(rows := self.sample.nobs)
        return Penalty(rows * l1 * deviations, rows * l2 * deviations**2)

    def must_be_unique(self, l1: float, l2: float) -> bool:
        """Are collinear columns refused? Not where a penalty settles the choice among them."""
        return not l2 and not (l1 and len(self.design.names) >= self.events)

    def check(self, at_zero: Evaluation) -> None:
        if is_identified(at_zero.information, at_zero.gross):
            return
        where = " within each stratum's risk sets" if self.labels else " within the risk sets"
        if self.sample.offset is not None and (span := np.ptp(self.sample.offset)) > 30:
            where += f" under exp(offset), where the offset spans {span:,.0f}"
        check_identified(at_zero.information, at_zero.gross, self.design.names, where)

    def solve(
        self, robust: bool, l1: float = 0, l2: float = 0
    ) -> tuple[Estimates, Baseline, list[str]]:
        """Also gives the reasons why it did not converge, if any."""
        likelihood, start = self.likelihood, np.zeros(len(self.design.names))
        self.place = np.empty(0, np.int32)
        penalty = self.penalty(l1, l2) if l1 or l2 else None

        def objective(point: Floats) -> Evaluation:
            return likelihood(point) if penalty is None else penalty.apply(likelihood(point), point)

        at = objective(start)
        if must_be_unique := self.must_be_unique(l1, l2):
            self.check(at)
        best = maximise(
            objective, start, at, settled=LASSO_SETTLED if l1 and not robust else SETTLED
        )
        if penalty is not None and l1:
            if not (l2 or must_be_unique):
                merge_repeats(best.last, best.point)
            best.last.loglik = likelihood.move_to(best.point, False)[0] - penalty.size(best.point)
        return self.conclude(best, robust, penalty)

    def baseline(self) -> Baseline:
        """At the likelihood's last point. This uses up its hazard."""
        strata = self.sample.roles.get("strata")
        return Baseline(self.steps, self.likelihood.log_jumps(), strata, self.labels)

    def conclude(
        self, best: Maximum, robust: bool, penalty: Penalty | None
    ) -> tuple[Estimates, Baseline, list[str]]:
        likelihood, names, scale = self.likelihood, tuple(self.design.names), self.design.scale
        products = likelihood.score_products() if robust else None
        baseline = self.baseline()
        values, complexity = best.point * scale, self.sample.complexity
        if penalty is None:
            estimates = estimates_at(
                best, names, values, np.diag(scale), products, best.runaway, complexity
            )
        else:
            kept, cov, *counts = penalty.covariance(best.last, best.point, products)
            cov *= scale[kept] * scale[kept, None]
            loglik = best.last.loglik + penalty.size(best.point)
            estimates = Estimates(
                names, values, cov, loglik, best.converged, complexity(*counts), kept
            )
        return estimates, baseline, describe_separation(names, best.runaway)
