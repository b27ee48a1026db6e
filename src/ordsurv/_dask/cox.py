"""Cox's partial likelihood over partitions, whose risk sets cut across them all.

Each step of the optimiser is two passes. In the first, a partition sends its share of every risk
set: S0 and S1, and the same sums E0 and E1 over the events. The client runs the usual sweep on the
totals, with one stand-in row for each step's events. In the second it sends back the baseline
hazard, from which each partition finds its rows' score and X'WX.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Array, Codes, Floats
from ordsurv._dask.prepared import Prepared, matrix_of
from ordsurv._dask.survey import survey
from ordsurv._design.columns import check_choice, codes_in
from ordsurv._design.frames import Column
from ordsurv._design.matrix import Design
from ordsurv._design.sample import Sample
from ordsurv._engine.blocks import Workers
from ordsurv._engine.curvature import mirror
from ordsurv._engine.newton import Evaluation
from ordsurv._survival.cox_problem import CoxProblem
from ordsurv._survival.follow_up import FollowUp, is_float32, read_follow_up, refuse_no_events, snap
from ordsurv._survival.partial_likelihood import evaluation
from ordsurv._survival.risk_sets import RiskSets, arrange_risk_sets
from ordsurv._survival.steps import Steps, count_steps

MAX_SUMS = 20_000_000  # steps times columns, which a partition sends twice over at each step
_TIME, _EVENT = ("key", "time"), ("key", "event")  # unlike any column's name


class _Sums(NamedTuple):
    """By step. The rows of `sums` are S0, E0, then S1 and E1, all over exp(shift)."""

    event_sum: float  # of weight * eta; NaN if the risks need the tree
    shift: Floats | None
    sums: Floats

    def __add__(self, other: Any) -> _Sums:
        event_sum = self.event_sum + other.event_sum
        if self.shift is None or other.shift is None:
            return _Sums(event_sum, None, self.sums + other.sums)
        shift = np.maximum(self.shift, other.shift)
        mine, theirs = np.exp(self.shift - shift), np.exp(other.shift - shift)
        return _Sums(event_sum, shift, self.sums * mine + other.sums * theirs)


class _Baseline(NamedTuple):
    beta: Floats
    shift: Floats | None
    hazard: Floats
    relief: Floats  # empty under Breslow's rule


class _Means(NamedTuple):
    mean: Floats
    gap: Floats
    tilt: Floats


def _all_tied(steps: int, efron: bool) -> Codes | None:
    """A partition cannot tell which steps are tied, so each gets a number."""
    return np.arange(steps, dtype=np.int32) if efron else None


@dataclass(frozen=True)
class _Rows:
    x: _core.Matrix
    sets: RiskSets
    ended: Array  # the rows that have an event
    weight: Floats | None
    counts: Floats | None
    offset: Floats | None
    cluster: Codes | None
    clusters: int

    def _kernel(self, beta: Floats, tree: bool, efron: bool = False) -> tuple[_core.Cox, float]:
        tied = _all_tied(self.sets.steps, efron)
        kernel = _core.Cox(self.x, self.sets, self.weight, self.counts, self.offset, tied)
        kernel.use_tree(tree)
        return kernel, kernel.risks(beta, None, 0, self.sets.steps)

    def risk_sums(self, beta: Floats, tree: bool) -> _Sums:
        (kernel, event_sum), sets = self._kernel(beta, tree), self.sets
        steps, columns = sets.steps, self.x.values.shape[1]
        if tree:
            kernel.grow_tree()
        means = _core.CoxMeans(_core.Matrix(steps + 1, columns), 0, 0)
        at_risk = np.empty(steps)
        kernel.sweep(np.zeros(len(beta) + 1), False, means, at_risk, 0, steps)
        moments = np.where(at_risk != 0, at_risk * means.mean.values[:-1].T, 0.0)

        shift = None if kernel.shift is None else kernel.shift.values[:, 0]
        rows = self.ended
        step, events = sets.key[rows] >> 1, _core.Matrix(len(rows), columns, zeroed=False)
        risk = kernel.risk[rows] if shift is None else np.exp(kernel.risk[rows] - shift[step])
        self.x.values.take(rows, axis=0, out=events.values, mode="clip")
        event_moments = _core.Matrix(steps, columns)
        events.add_rows_to(event_moments, step, weight=risk)
        sums = [at_risk, np.bincount(step, risk, steps), moments, event_moments.values.T]
        return _Sums(event_sum, shift, np.vstack(sums))

    def _under(self, baseline: _Baseline) -> _core.Cox:
        kernel, _ = self._kernel(
            baseline.beta, baseline.shift is not None, len(baseline.relief) > 0
        )
        kernel.hazard.values[:-1, 0], kernel.relief[:] = baseline.hazard, baseline.relief
        if kernel.shift is not None:
            kernel.shift.values[:, 0] = baseline.shift
        kernel.accumulate_hazard()
        return kernel

    def information(self, baseline: _Baseline) -> Floats:
        return self._under(baseline).information(True, 0, len(self.sets.key))

    def _scores(self, baseline: _Baseline, shared: _Means) -> _core.Matrix:
        scores, mean = matrix_of(self.x.values), matrix_of(shared.mean)
        kernel = replace(self, x=scores)._under(baseline)
        means, steps = _core.CoxMeans(mean, len(kernel.relief), 0), self.sets.steps
        means.gap.values[:], means.tilt.values[:] = shared.gap, shared.tilt
        kernel.own_scores(means, 0, steps)
        kernel.shared_scores(means, kernel.accumulate(mean), 0, steps)
        return scores

    def score_products(self, baseline: _Baseline, shared: _Means) -> Floats:
        weight = None if self.counts is None else 1 / self.counts
        return self._scores(baseline, shared).gram(weight, 0, len(self.sets.key))

    def cluster_scores(self, baseline: _Baseline, shared: _Means) -> Floats:
        assert self.cluster is not None
        sums = _core.Matrix(self.clusters, self.x.values.shape[1])
        self._scores(baseline, shared).add_rows_to(sums, self.cluster)
        return sums.values


def _pack(
    steps: Steps,
    labels: tuple[Any, ...],
    designs: Sequence[Design],
    sample: Sample,
    workers: Workers,
) -> tuple[_Rows, Floats]:
    follow_up, roles = read_follow_up(sample), sample.roles
    stratum = codes_in(labels, sample.column(roles["strata"]), roles["strata"]) if labels else None
    entry = follow_up.entry
    if entry is not None and follow_up.is_float32 != is_float32(sample, "entry"):
        entry = snap(entry, steps.times)
    by_exit = steps.count_up_to(stratum, follow_up.time, workers)
    by_entry = None if entry is None else steps.count_up_to(stratum, entry, workers)
    spell = roles["entry"], roles["time"]
    sets, place = arrange_risk_sets(steps, by_exit, by_entry, follow_up.event, stratum, spell)
    by_row = sample.weight, sample.counts, sample.offset, sample.cluster
    weight, counts, offset, cluster = (_core.move(x, place, len(sets.key)) for x in by_row)
    x, _ = designs[0].pack(place, len(sets.key), workers)
    ended = np.flatnonzero((sets.key & 1).astype(bool))
    rows = _Rows(x, sets, ended, weight, counts, offset, cluster, sample.clusters)  # type: ignore[arg-type]
    return rows, np.array(sets.totals(), float)


class _Likelihood:
    """What `CoxProblem.solve` needs of a `PartialLikelihood`."""

    def __init__(
        self,
        parts: Prepared[_Rows],
        steps: Steps,
        weight: Floats,
        ties: Floats,
        efron: bool,
        has_late_entry: bool,
    ) -> None:
        self._parts, self._weight, self._ties, self._efron = parts, weight, ties, efron
        self._bounds = steps.backward_bounds
        self._columns = len(parts.designs[0].names)
        self._side = _core.padded(self._columns)
        self._has_late_entry = has_late_entry

    def _is_sound(self, found: _Sums) -> bool:
        """A partition's running sums may lose digits, but only those that the total lacks too."""
        if self._has_late_entry:
            at_risk = found.sums[0].copy()
            if not _core.judge_digits(at_risk, self._bounds, 0, len(at_risk))[0] > 0:
                return False
        return not np.isnan(found.event_sum)

    @np.errstate(all="ignore")
    def move_to(self, coefficients: Floats, products: bool = True) -> tuple[float, Floats]:
        beta, columns, steps = np.zeros(self._side), self._columns, len(self._weight)
        beta[:columns] = coefficients
        found = self._parts.sum(partial(_Rows.risk_sums, beta=beta, tree=False))
        if not self._is_sound(found):
            found = self._parts.sum(partial(_Rows.risk_sums, beta=beta, tree=True))

        # Each step is a stratum of one row, its events; the others at risk linger there.
        (s0, e0), (s1, e1) = found.sums[:2], np.split(found.sums[2:], 2)
        events = matrix_of(np.where(e0 > 0, e1 / e0, 0.0).T)
        bounds = np.arange(steps + 1, dtype=np.int32)
        sets, tied = RiskSets(2 * bounds[:-1] + 1, bounds), _all_tied(steps, self._efron)
        kernel = _core.Cox(events, sets, self._weight, self._ties, None, tied)
        kernel.risk[:] = e0
        self._means = means = _core.CoxMeans(
            _core.Matrix(steps + 1, columns), len(kernel.relief), 0
        )
        others = s0 - e0, matrix_of((s1 - e1).T)
        sums = kernel.sweep(np.zeros(self._side + 1), True, means, None, 0, steps, *others)
        self._baseline = _Baseline(beta, found.shift, kernel.hazard.values[:-1, 0], kernel.relief)
        shifted = 0.0 if found.shift is None else self._weight @ found.shift
        return found.event_sum + sums[-1] - shifted, sums

    def __call__(self, coefficients: Floats) -> Evaluation:
        loglik, products = self.move_to(coefficients)
        sums = self._parts.sum(_Rows.information, self._baseline)
        return evaluation(loglik, sums, products, self._parts.designs[0].reach)

    def log_jumps(self) -> Floats:
        shift = self._baseline.shift
        return (np.log(self._baseline.hazard) - (0.0 if shift is None else shift))[::-1]

    def score_products(self) -> Floats:
        means = self._means
        shared = _Means(means.mean.values, means.gap.values, means.tilt.values)
        if not self._parts.is_clustered:
            return mirror(self._parts.sum(_Rows.score_products, self._baseline, shared))
        return self._parts.cluster_products(
            _Rows.cluster_scores, self._columns, self._baseline, shared
        )


def _event_times(sample: Sample) -> dict[Hashable, Column]:
    """With the strata, and with the censored rows' times left out."""
    follow_up, roles = read_follow_up(sample), sample.roles
    time = np.where(follow_up.event, follow_up.time, 0.0)
    keys: dict[Hashable, Column] = {
        _TIME: time.astype(np.float32) if follow_up.is_float32 else time,
        _EVENT: follow_up.event,
    }
    strata = roles["strata"]
    return keys if strata is None else keys | {strata: sample.column(strata)}


class SpreadCoxProblem(CoxProblem):
    def __init__(
        self, data: Any, covariates: Any, roles: dict[str, Any], missing: str, ties: str
    ) -> None:
        check_choice("ties", ties, ("efron", "breslow"))
        tally = survey(data, [covariates], roles, missing, _event_times)
        event, time = np.asarray(tally.whole(_EVENT)), tally.numbers(_TIME)
        refuse_no_events(event, roles["event"])
        stratum, self.labels = tally.groups("strata")
        follow_up = FollowUp(time, event, None, tally.whole(_TIME).dtype == np.float32)
        self.steps, step, _ = count_steps(follow_up, stratum, len(self.labels), Workers(1))
        count, columns = len(self.steps.times), len(tally.survey.designs[0].names)
        if count * (columns + 1) > MAX_SUMS:
            raise ValueError(
                f"column {tally.roles['time']!r} has {count:,} event times over all the strata, "
                f"and with {columns:,} covariates a Dask fit takes at most "
                f"{MAX_SUMS // (columns + 1):,}; round the times, such as to days or months"
            )
        parts = Prepared(tally, partial(_pack, self.steps, self.labels))
        self.sample, self.events, self.design = tally, tally.tally(event), parts.designs[0]
        self._totals = tuple(parts.totals.tolist())
        place = np.where(event, count - step, count)  # the kernel's steps run backwards
        weight, tied = (
            np.bincount(place, amounts)[:count].astype(float)
            for amounts in (tally.weight, tally.counts)
        )
        likelihood = _Likelihood(
            parts, self.steps, weight, tied, ties == "efron", roles["entry"] is not None
        )
        self.likelihood = likelihood  # type: ignore[assignment]
