"""Fine and Gray's partial likelihood: Cox's, in which rows that ended by another cause linger.

Such a row stays in the risk set at time t with the weight c(t) / c(its end), where c is the chance
of being under observation. By Geskus (2011), c(t) is proportional to the number at risk over the
all-cause Kaplan-Meier curve just before t, which covers late entry as well as censoring. The weight
is a product, so the lingering rows need one running sum and no expanded data set.
"""

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Codes, Floats, Mask
from ordsurv._design.matrix import Design
from ordsurv._design.sample import Sample
from ordsurv._engine.blocks import Workers
from ordsurv._engine.inference import score_products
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
        super().__init__(design, sample, sets, place, efron, workers)
        table, steps = EventTable(any_cause, None, 0, workers), len(sets.stratum_end)
        chance = _observation(table, wanted, sample)
        is_step = table.exits(None, wanted) > 0
        self._fade = chance[is_step][::-1]

        # A lingering row is at risk at the steps up to and including `_until`.
        until = (steps - 1 - is_step.cumsum()).astype(np.int32)[table.by_exit - 1]
        until[wanted | ~any_cause.event] = -1
        self._lingering_place, starts = _core.counting_sort(until, steps)
        count = int(starts[-1])
        self._lingering, _ = design.pack(self._lingering_place, count, workers)
        self._until = _core.move(until, self._lingering_place, count)
        log_weight = -np.log(
            chance[table.by_exit - 1] / (1 if sample.weight is None else sample.weight)
        )
        log_weight += 0 if sample.offset is None else sample.offset
        self._log_weight = _core.move(log_weight, self._lingering_place, count)
        self._sums = _core.Matrix(steps, len(design.names) + 1)
        self.kernel.set_extras(None, self._sums)

    def __call__(self, coefficients: Floats) -> Evaluation:
        x, sums = self._lingering, self._sums.values
        with np.errstate(all="ignore"):  # a wild step is refused by the line search
            self._risk = np.exp(x.values @ coefficients + self._log_weight)
            joining = _core.Matrix(len(sums), len(coefficients))
            x.add_rows_to(joining, self._until, 0, len(sums), self._risk)
            sums[:, 0], sums[:, 1:] = (
                np.bincount(self._until, self._risk, len(sums)),
                joining.values,
            )
            del joining
            np.cumsum(sums[::-1], axis=0, out=sums[::-1])
            sums *= self._fade[:, None]
            at = super().__call__(coefficients)

            shift = self.kernel.shift
            self._unit = self._fade if shift is None else self._fade * np.exp(-shift.values[:, 0])
            self._exposure = (
                self._risk * np.cumsum(self._unit * self.kernel.hazard.values[:, 0])[self._until]
            )
            gross = score_products(x, self._exposure, self._workers)
            at.gradient, at.gross = (
                at.gradient - self._exposure @ x.values,
                at.gross + gross.diagonal(),
            )
            at.information += gross
        return at

    def _note_jumps(self, jumps: Floats) -> None:
        """Writes the lingering rows' scores over their matrix."""
        self.kernel.set_extras(None, None)
        running, x = self._sums.values[:, 1:], self._lingering.values
        np.cumsum(np.multiply(jumps, self._unit[:, None], out=running), axis=0, out=running)
        for j in range(x.shape[1]):
            x[:, j] = self._risk * running[self._until, j] - self._exposure * x[:, j]
        del self._sums

    def score_products(self) -> Floats:
        """A row's two spells, at risk and lingering, are one score."""
        sample, scores = self._sample, self.score_residuals()
        unit, weight = sample.cluster, None
        if unit is None:
            unit = np.arange(sample.count, dtype=np.int32)
            weight = None if sample.counts is None else 1 / sample.counts
        sums = _core.Matrix(sample.clusters or sample.count, scores.values.shape[1])
        self._add_by_unit(scores, self._place, unit, sums)
        self._add_by_unit(self._lingering, self._lingering_place, unit, sums)
        return score_products(sums, weight, self._workers)
