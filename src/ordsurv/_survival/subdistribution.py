"""Fine and Gray's partial likelihood: Cox's, in which rows that ended by another cause linger.

Such a row stays in the risk set at time t with the weight c(t) / c(its end), where c is the chance
of being under observation. By Geskus (2011), c(t) is proportional to the number at risk over the
all-cause Kaplan-Meier curve just before t, which covers late entry as well as censoring. The weight
is a product, so the lingering rows need one running sum and no expanded data set.
"""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Codes, Floats, Mask
from ordsurv._design.matrix import Design
from ordsurv._design.sample import Sample
from ordsurv._engine.blocks import Workers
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

    rows: Codes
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

    def _set_up(self, follow_up: FollowUp, workers: Workers) -> None:
        place, spare, lingerers = self._find_lingerers(follow_up.event, workers)
        del self._any_cause
        self.likelihood = SubdistributionLikelihood(
            self.design, self.sample, self.sets, place, self.efron, workers, spare, lingerers
        )

    def _find_lingerers(self, wanted: Mask, workers: Workers) -> tuple[Codes, int, _Lingerers]:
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
        last = len(steps) - 1 - by_exit.take(rows)
        order, _ = _core.rows_by_key(last, len(steps))  # none lingers if it ends after them all
        rows, until = rows.take(order), last.take(order) + 1
        log_weight = -_core.log(chance.take(table.by_exit.take(rows) - 1))
        log_weight += 0 if sample.weight is None else _core.log(sample.weight[rows])
        log_weight += 0 if sample.offset is None else sample.offset[rows]
        places = place.take(rows)
        idle = np.flatnonzero(places < 0)  # otherwise never at risk
        place[rows[idle]] = places[idle] = len(self.sets.key) + np.arange(len(idle))
        return place, len(idle), _Lingerers(places, until, log_weight, chance.take(steps[::-1]))


class SubdistributionLikelihood(PartialLikelihood):
    """The lingering rows stay in Cox's matrix, and each block of steps tabulates its own."""

    _BLOCK = 8192  # so that those tables stay small

    def __init__(
        self, design: Design, sample: Sample, sets: RiskSets, place: Codes, efron: bool,
        workers: Workers, spare: int, lingerers: _Lingerers,
    ) -> None:  # fmt: skip
        self._rows, until, log_weight, fade = lingerers
        super().__init__(design, sample, sets, place, efron, workers, spare)
        self._lingering = _core.Lingering(self.x, len(sets.key), *lingerers)
        self._held += [*lingerers, log_weight]  # the last for the risks
        starts = np.array([*(begin for begin, _ in self._blocks), len(fade) + 1], np.int32)
        self._spans = list(pairwise(until.searchsorted(starts).tolist()))
        self._hazards = np.zeros(len(self._blocks) + 1)  # by block, after a zero: faded and summed

    def _find_risks(self, beta: Floats, tree: bool) -> float:
        sums = self._workers.map(self._lingering.risks, [(beta, *span) for span in self._spans])
        self._beyond = np.cumsum([np.zeros(1 + self._side), *sums[:0:-1]], axis=0)[::-1]
        return super()._find_risks(beta, tree)

    def _sweep_block(
        self, number: int, products: bool, means: _core.CoxMeans | None = None,
        at_risk: Floats | None = None,
    ) -> Floats:  # fmt: skip
        begin, end = self._blocks[number]
        table = self._lingering.table(self._beyond[number], self._spans[number][1], begin, end)
        sums = self.kernel.sweep(self._carry[number], products, means, at_risk, begin, end, *table)
        jumps = self.kernel.hazard.values[begin:end]
        self._hazards[number + 1] = self._accumulate(jumps, 0, number)[-1, 0]
        return sums

    def _accumulate(self, jumps: Floats, before: Floats | float, number: int) -> Floats:
        return self._lingering.accumulate(jumps, self.kernel.shift, before, *self._blocks[number])

    def _hazard_met(self, number: int) -> Floats:
        jumps = self.kernel.jumps(*self._blocks[number])[:, None]
        return self._accumulate(jumps, self._hazards[: number + 1].sum(), number)

    @np.errstate(all="ignore")  # a wild step is refused by the line search
    def _all_row_sums(self) -> Floats:
        def sums(number: int) -> Floats:
            met, step = self._hazard_met(number), self._blocks[number][0]
            return self._lingering.information(met, step, *self._spans[number])

        return super()._all_row_sums() + self._workers.sum(sums, self._numbers)

    def _write_own_scores(self, means: _core.CoxMeans) -> None:
        add, blocks, spans = self._lingering.add_scores, self._blocks, self._spans
        moments = [means.mean.values[begin:end] for begin, end in blocks]

        def add_exposures(number: int) -> Floats:
            own = self.x.values.take(self._rows[slice(*spans[number])], axis=0)
            self.kernel.own_scores(means, *blocks[number])
            add(means, self._hazard_met(number), own, blocks[number][0], *spans[number])
            return self._accumulate(moments[number], 0, number)[-1].copy()

        def add_means(number: int) -> None:
            met = self._accumulate(moments[number], totals[:number].sum(axis=0), number)
            add(means, met, None, blocks[number][0], *spans[number])

        totals = np.array(self._workers.map(add_exposures, self._numbers))
        self._workers.map(add_means, self._numbers)
