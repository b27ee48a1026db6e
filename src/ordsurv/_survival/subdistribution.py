"""Fine and Gray's partial likelihood: Cox's, in which rows that ended by another cause linger.

Such a row stays in the risk set at time t with the weight c(t) / c(its end), where c is the chance
of being under observation. By Geskus (2011), c(t) is proportional to the number at risk over the
all-cause Kaplan-Meier curve just before t, which covers late entry as well as censoring. The weight
is a product, so the lingering rows need one running sum and no expanded data set.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Array, Codes, Floats, Mask
from ordsurv._design.matrix import Design
from ordsurv._design.sample import Sample
from ordsurv._engine.blocks import Workers, cut_blocks, rows_in_block
from ordsurv._survival.cox_problem import CoxProblem
from ordsurv._survival.event_table import EventTable, hazard_of
from ordsurv._survival.follow_up import FollowUp
from ordsurv._survival.partial_likelihood import PartialLikelihood
from ordsurv._survival.risk_sets import RiskSets, arrange_risk_sets
from ordsurv._survival.steps import Steps


def _observation(table: EventTable, wanted: Floats, sample: Sample) -> Floats:
    """c at each step of the all-cause table, where `wanted` rows end by the cause of interest."""
    at_risk, events = table.risks(sample.weight)
    left = 1 - hazard_of(at_risk, events)
    emptied = np.flatnonzero(left == 0)
    left[emptied] = 1
    if len(emptied) and wanted[emptied[0] + 1 :].any():
        others = (table.exits(None, table.event) - wanted).cumsum()
        stuck = emptied[(others[emptied] > 0) & (emptied < np.flatnonzero(wanted)[-1])]
        if len(stuck):
            raise ValueError(
                f"every row at risk ends at time {table.steps.times[stuck[0]]:g}, and others "
                f"enter later (column {sample.roles['entry']!r}), so the incidence cannot be "
                "carried across; keep only the follow-up after that time"
            )
    at_risk[1:] /= left[:-1].cumprod()
    return at_risk


class _Lingerers(NamedTuple):
    """By row, in the order of `until`, but for `fade`: see csrc/survival/lingering.h."""

    rows: Array
    until: Codes
    log_weight: Floats
    fade: Floats


class FineGrayProblem(CoxProblem):
    def __init__(
        self, design: Design, sample: Sample, any_cause: FollowUp, wanted: Mask, ties: str,
        workers: Workers,
    ) -> None:  # fmt: skip
        self._any_cause, self.labels = any_cause, ()
        super().__init__(design, sample, replace(any_cause, event=wanted), ties, workers)

    def _set_up(self, follow_up: FollowUp, efron: bool, workers: Workers) -> None:
        place, lingerers = self._find_lingerers(follow_up.event, workers)
        self.likelihood = SubdistributionLikelihood(
            self.design, self.sample, self.sets, place, efron, workers, lingerers
        )

    def _find_lingerers(self, wanted: Mask, workers: Workers) -> tuple[Codes, _Lingerers]:
        """The steps are some of the all-cause table's, so the times are sorted only once."""
        table, sample = EventTable(self._any_cause, None, 0, workers), self.sample
        ends = table.exits(None, wanted)
        chance, steps = _observation(table, ends, sample), np.flatnonzero(ends > 0)
        bounds = np.array([0, len(steps)], np.int32)
        self.steps = Steps(table.steps.times.take(steps), bounds, table.steps.is_float32)
        passed = np.zeros(len(ends) + 1, np.int32)
        np.cumsum(ends > 0, out=passed[1:])
        by_exit = _core.look_up(passed, table.by_exit)
        by_entry = None if table.by_entry is None else _core.look_up(passed, table.by_entry)
        self.sets, place = arrange_risk_sets(
            self.steps, by_exit, by_entry, wanted, None, self.spell
        )

        rows = np.flatnonzero(table.event & ~wanted)
        until = len(steps) - 1 - by_exit.take(rows)
        order, _ = _core.rows_by_key(until, len(steps))  # none lingers if it ends after them all
        rows, until = rows.take(order), until.take(order)
        log_weight = -np.log(chance.take(table.by_exit.take(rows) - 1))
        log_weight += 0 if sample.weight is None else np.log(sample.weight[rows])
        log_weight += 0 if sample.offset is None else sample.offset[rows]
        return place, _Lingerers(rows, until, log_weight, chance.take(steps[::-1]))


class SubdistributionLikelihood(PartialLikelihood):
    """The lingering rows stay in Cox's matrix, and each block of steps tabulates its own."""

    def __init__(
        self, design: Design, sample: Sample, sets: RiskSets, place: Codes, efron: bool,
        workers: Workers, lingerers: _Lingerers,
    ) -> None:  # fmt: skip
        rows, until, log_weight, self._fade = lingerers
        self._rows = place.take(rows)
        idle = np.flatnonzero(self._rows < 0)  # otherwise never at risk
        place[rows[idle]] = self._rows[idle] = len(sets.key) + np.arange(len(idle))
        super().__init__(design, sample, sets, place, efron, workers, spare=len(idle))
        self._lingering = _core.Lingering(self.x, self._rows, until, log_weight, self._fade)
        starts = np.array([*(begin for begin, _ in self._blocks), len(self._fade)], np.int32)
        self._spans = list(pairwise(until.searchsorted(starts).tolist()))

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
        own = np.empty((len(self._rows), x.shape[1]))

        def keep(begin: int, end: int) -> None:
            own[begin:end] = self.x.values.take(self._rows[begin:end], axis=0)[:, columns]

        self._workers.map(keep, cut_blocks(len(own), 2048))
        x[len(self._sets.key) :] = 0
        return lambda jumps: self._lingering.add_scores(
            self._unit, self._met, jumps, own.ravel(), columns.start
        )
