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
        steps = len(sets.stratum_end)
        self._find_lingering(EventTable(any_cause, None, 0, workers), wanted, sample, steps)
        self._lingering, _ = design.pack(self._lingering_place, len(self._until), workers)
        super().__init__(design, sample, sets, place, efron, workers)
        self._risks, self._moments = np.empty(steps), _core.Matrix(steps + 1, len(design.names))
        self.kernel.add_lingering(self._risks, self._moments)

    def _find_lingering(self, table: EventTable, wanted: Mask, sample: Sample, steps: int) -> None:
        """A lingering row is at risk at the steps up to and including `_until`."""
        chance, is_step = _observation(table, wanted, sample), table.exits(None, wanted) > 0
        self._fade = chance[is_step][::-1]
        until = (steps - 1 - is_step.cumsum()).astype(np.int32)[table.by_exit - 1]
        until[wanted | ~table.event] = -1
        place, starts = _core.counting_sort(until, steps)
        count = int(starts[-1])
        self._lingering_place, self._until = place, _core.move(until, place, count)
        weight, offset = (_core.move(x, place, count) for x in (sample.weight, sample.offset))
        ended = _core.move(table.by_exit, place, count)
        self._log_weight = np.log((1 if weight is None else weight) / chance[ended - 1])
        self._log_weight += 0 if offset is None else offset

    def __call__(self, coefficients: Floats) -> Evaluation:
        x, steps, moments = self._lingering, len(self._risks), self._moments.values[:-1]
        with np.errstate(all="ignore"):  # a wild step is refused by the line search
            self._risk = np.exp(x.values @ coefficients + self._log_weight)
            moments[:] = 0
            x.add_rows_to(self._moments, self._until, weight=self._risk)
            np.cumsum(moments[::-1], axis=0, out=moments[::-1])
            moments *= self._fade[:, None]
            self._risks[:] = (
                np.bincount(self._until, self._risk, steps)[::-1].cumsum()[::-1] * self._fade
            )
            at = super().__call__(coefficients)

            self._exposure = self._exposed_to(self.kernel.hazard.values[:, 0])
            gross = score_products(x, self._exposure, self._workers)
            at.gradient = at.gradient - self._exposure @ x.values
            at.gross = at.gross + gross.diagonal()
            at.information += gross
        return at

    def _exposed_to(self, jumps: Floats) -> Floats:
        """Each lingering row's risk times the jumps at which it lingers, faded."""
        shift = self.kernel.shift
        unit = self._fade if shift is None else self._fade * np.exp(-shift.values[:, 0])
        return self._risk * np.cumsum(unit * jumps)[self._until]

    def _note_jumps(self, jumps: Floats) -> None:
        """Writes the lingering rows' scores over their matrix."""
        x = self._lingering.values
        for j in range(x.shape[1]):
            x[:, j] = self._exposed_to(jumps[:, j]) - self._exposure * x[:, j]

    def _score_parts(self) -> list[tuple[_core.Matrix, Codes]]:
        """A row's lingering joins its own score, unless it was never at risk and so has none."""
        self._write_scores(self.means(self._moments))
        scores, lingering = self.x, self._lingering
        own_row = _core.move(self._place, self._lingering_place, len(lingering.values))
        lingering.add_rows_to(scores, own_row)
        lingering.values[own_row >= 0] = 0
        return [(scores, self._place), (lingering, self._lingering_place)]
