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
from ordsurv._survival.event_table import EventTable, hazard_of
from ordsurv._survival.follow_up import FollowUp
from ordsurv._survival.partial_likelihood import PartialLikelihood
from ordsurv._survival.risk_sets import RiskSets


def _observation(table: EventTable, wanted: Mask, sample: Sample) -> Floats:
    """c at each step of the all-cause table."""
    at_risk, events = table.risks(sample.weight)
    hazard = hazard_of(at_risk, events)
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
    """The lingering rows stay in Cox's matrix, and each block of steps tabulates its own."""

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
        lingering, until, log_weight = self._find_lingering(
            EventTable(any_cause, None, 0, workers), wanted, sample
        )
        idle = lingering[place[lingering] < 0]  # otherwise never at risk
        place[idle] = len(sets.key) + np.arange(len(idle))
        self._rows = place[lingering]
        super().__init__(design, sample, sets, place, efron, workers, spare=len(idle))
        self._lingering = _core.Lingering(self.x, self._rows, until, log_weight, self._fade)
        bounds = until.searchsorted([*(begin for begin, _ in self._blocks), steps])
        self._spans = list(pairwise(bounds.tolist()))

    def _find_lingering(
        self, table: EventTable, wanted: Mask, sample: Sample
    ) -> tuple[Codes, Codes, Floats]:
        """The rows, in the order of the last step at which they linger; that step; their weight."""
        chance, is_step = _observation(table, wanted, sample), table.exits(None, wanted) > 0
        self._fade = chance[is_step][::-1].copy()
        until = (len(self._fade) - 1 - is_step.cumsum()).astype(np.int32)[table.by_exit - 1]
        until[wanted | ~table.event] = -1
        place, starts = _core.counting_sort(until, len(self._fade))
        rows = _core.move(np.arange(len(place), dtype=np.int32), place, int(starts[-1]))
        log_weight = -np.log(chance[table.by_exit[rows] - 1])
        log_weight += 0 if sample.weight is None else np.log(sample.weight[rows])
        log_weight += 0 if sample.offset is None else sample.offset[rows]
        return rows, until[rows], log_weight

    def _find_risks(self, beta: Floats, tree: bool) -> float:
        sums = self._workers.map(self._lingering.risks, [(beta, *span) for span in self._spans])
        self._beyond = np.cumsum([np.zeros(1 + self._side), *sums[:0:-1]], axis=0)[::-1]
        return super()._find_risks(beta, tree)

    def _sweep_block(
        self, number: int, outer: Floats | None, means: _core.CoxMeans | None
    ) -> float:
        block = self._blocks[number]
        table = self._lingering.table(self._beyond[number], self._spans[number][1], *block)
        return self.kernel.sweep(self._carry[number], outer, means, *block, *table)

    @property
    def _unit(self) -> Floats:
        """By step: how much of the hazard's jump a lingering row meets."""
        shift = self.kernel.shift
        return self._fade if shift is None else self._fade * np.exp(-shift.values[:, 0])

    @np.errstate(all="ignore")  # a wild step is refused by the line search
    def _all_row_sums(self) -> Floats:
        self._met = np.cumsum(self._unit * self.kernel.hazard.values[:, 0])
        blocks = cut_blocks(len(self._rows), rows_in_block(self._side) // 2)
        sums = self._workers.sum(self._lingering.information, [(self._met, *b) for b in blocks])
        return super()._all_row_sums() + sums

    def _other_scores(self, columns: slice) -> Callable[[_core.Matrix], None]:
        x = self.x.values[:, columns]
        own = x[self._rows].ravel()
        x[len(self._sets.key) :] = 0
        return lambda jumps: self._lingering.add_scores(
            self._unit, self._met, jumps, own, columns.start
        )
