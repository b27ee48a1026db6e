"""Fine and Gray's partial likelihood: Cox's, in which rows that ended by another cause linger.

Such a row stays in the risk set at time t with the weight c(t) / c(its end), where c is the chance
of being under observation. By Geskus (2011), c(t) is proportional to the number at risk over the
all-cause Kaplan-Meier curve just before t, which covers late entry as well as censoring. The weight
is a product, so the lingering rows need one running sum and no expanded data set.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Codes, Floats, Mask
from ordsurv._design.matrix import Design
from ordsurv._design.sample import Sample
from ordsurv._engine.blocks import Workers, cut_blocks, rows_in_block
from ordsurv._engine.inference import mirror
from ordsurv._engine.newton import Evaluation
from ordsurv._survival.event_table import EventTable
from ordsurv._survival.follow_up import FollowUp
from ordsurv._survival.partial_likelihood import PartialLikelihood
from ordsurv._survival.risk_sets import RiskSets


def _observation(table: EventTable, wanted: Mask, sample: Sample) -> Floats:
    """c at each step of the all-cause table."""
    at_risk, _, hazard = table.risks(sample.weight)
    others = table.exits(None, table.event & ~wanted).cumsum()
    last = table.by_exit[wanted].max() - 1
    if (emptied := ((hazard == 1) & (others > 0))[:last]).any():
        raise ValueError(
            f"every row at risk ends at time {table.steps.times[emptied.argmax()]:g}, and others "
            f"enter later (column {sample.roles['entry']!r}), so the incidence cannot be carried "
            "across; keep only the follow-up after that time"
        )
    return at_risk / np.concatenate([[1.0], np.cumprod(np.where(hazard < 1, 1 - hazard, 1)[:-1])])


class SubdistributionLikelihood(PartialLikelihood):
    """The lingering rows stay in Cox's matrix, and each block gathers its own as it needs them."""

    def __init__(
        self,
        any_cause: FollowUp,
        wanted: Mask,
        design: Design,
        sample: Sample,
        sets: RiskSets,
        place: Codes,
        efron: bool,
        workers: Workers,
    ) -> None:
        steps = len(sets.stratum_end)
        lingering = self._find_lingering(EventTable(any_cause, None, 0, workers), wanted, sample)
        idle = lingering[place[lingering] < 0]  # otherwise never at risk
        place[idle] = len(sets.key) + np.arange(len(idle))
        self._rows = place[lingering]
        super().__init__(design, sample, sets, place, efron, workers, spare=len(idle))
        bounds = self._until.searchsorted([*(begin for begin, _ in self._blocks), steps])
        self._spans = [slice(*span) for span in pairwise(bounds)]
        self._risk = np.empty(len(lingering))

    def _find_lingering(self, table: EventTable, wanted: Mask, sample: Sample) -> Codes:
        """A lingering row is at risk at the steps up to and including `_until`, in that order."""
        chance, is_step = _observation(table, wanted, sample), table.exits(None, wanted) > 0
        self._fade = chance[is_step][::-1].copy()
        until = (len(self._fade) - 1 - is_step.cumsum()).astype(np.int32)[table.by_exit - 1]
        until[wanted | ~table.event] = -1
        place, starts = _core.counting_sort(until, len(self._fade))
        rows = _core.move(np.arange(len(place), dtype=np.int32), place, int(starts[-1]))
        self._until, self._log_weight = until[rows], -np.log(chance[table.by_exit[rows] - 1])
        self._log_weight += 0 if sample.weight is None else np.log(sample.weight[rows])
        self._log_weight += 0 if sample.offset is None else sample.offset[rows]
        return rows

    def _gather(self, span: slice) -> _core.Matrix:
        x = _core.Matrix(span.stop - span.start, len(self._reach), zeroed=False)
        self.x.values.take(self._rows[span], axis=0, out=x.values, mode="clip")
        return x

    def move_to(self, coefficients: Floats, products: bool = True) -> tuple[float, Floats]:
        @np.errstate(all="ignore")  # a wild step is refused by the line search
        def totals(span: slice) -> Floats:
            x = self._gather(span).values
            risk = np.exp(x @ coefficients + self._log_weight[span], out=self._risk[span])
            return np.append(risk.sum(), risk @ x)

        sums = np.array(self._workers.map(totals, [(span,) for span in self._spans]))
        self._beyond = np.vstack([sums[:0:-1].cumsum(axis=0)[::-1], np.zeros(sums.shape[1])])
        return super().move_to(coefficients, products)

    @np.errstate(all="ignore")
    def _sweep_block(
        self, number: int, outer: Floats | None, means: _core.CoxMeans | None
    ) -> float:
        (begin, end), span = self._blocks[number], self._spans[number]
        step, risk = self._until[span] - np.int32(begin), self._risk[span]
        risks = np.bincount(step, risk, end - begin).astype(float, copy=False)
        moments = _core.Matrix(end - begin, len(self._reach))
        self._gather(span).add_rows_to(moments, step, weight=risk)
        beyond = self._beyond[number]
        for sums, more in [(risks, beyond[0]), (moments.values, beyond[1:])]:
            sums[-1] += more
            np.cumsum(sums[::-1], axis=0, out=sums[::-1])
            sums.T[...] *= self._fade[begin:end]
        carry = self._carry[number]
        return self.kernel.sweep(carry, outer, means, begin, end, risks, moments)

    def __call__(self, coefficients: Floats) -> Evaluation:
        at = super().__call__(coefficients)
        faded = self._faded(self.kernel.hazard.values[:, 0])

        @np.errstate(all="ignore")
        def sums(span: slice) -> Floats:
            x, exposure = self._gather(span), self._risk[span] * faded[self._until[span]]
            return np.vstack([exposure @ x.values, x.gram(exposure, 0, len(exposure))])

        blocks = cut_blocks(len(self._rows), rows_in_block(self._side) // 2)
        total = self._workers.sum(sums, [(slice(*block),) for block in blocks])
        at.gradient, at.gross = at.gradient - total[0], at.gross + total[1:].diagonal()
        at.information += mirror(total[1:])
        self._hazard_met = faded
        return at

    @np.errstate(all="ignore")
    def _faded(self, jumps: Floats) -> Floats:
        """By step: the jumps so far, each as much of it as a lingering row meets."""
        shift = self.kernel.shift
        unit = self._fade if shift is None else self._fade * np.exp(-shift.values[:, 0])
        faded = unit * jumps
        return np.cumsum(faded, out=faded)

    def score_residuals(self) -> _core.Matrix:
        del self._log_weight  # memory peaks here, and no other point is tried afterwards
        return super().score_residuals()

    def _other_scores(self, columns: slice) -> Callable[[Floats], None]:
        x, rows, until = self.x.values[:, columns], self._rows, self._until
        lingering = x[rows]
        lingering *= self._hazard_met[until, None]
        x[len(self._sets.key) :] = 0

        def add(jumps: Floats) -> None:
            for j, own in enumerate(lingering.T):
                faded = self._faded(jumps[:, j])
                for span in self._spans:
                    x[rows[span], j] += self._risk[span] * (faded[until[span]] - own[span])

        return add
