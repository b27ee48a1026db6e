"""Cox's log partial likelihood as an objective: the order in which the kernels run."""

import math
from itertools import pairwise

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Codes, Floats
from ordsurv._design.matrix import Design
from ordsurv._design.sample import Sample
from ordsurv._engine.blocks import Workers, cut_blocks
from ordsurv._engine.inference import cluster_products, mirror, score_products
from ordsurv._engine.newton import Evaluation
from ordsurv._survival.risk_sets import RiskSets


class PartialLikelihood:
    """Call it with coefficients of the scaled columns. The other methods use the last call."""

    def __init__(
        self,
        design: Design,
        sample: Sample,
        sets: RiskSets,
        place: Codes,
        efron: bool,
        workers: Workers,
    ) -> None:
        rows = len(sets.key)
        self.x, self._reach = design.pack(place, rows, workers)
        by_row = sample.weight, sample.counts, sample.offset
        weight, self._counts, offset = (_core.move(values, place, rows) for values in by_row)
        self.kernel = _core.Cox(self.x, sets, weight, self._counts, offset, efron)
        self._sets, self._sample, self._place, self._efron = sets, sample, place, efron
        self._workers = workers
        self._side = _core.padded(len(self._reach))

        # Blocks hold whole steps, with about equal numbers of rows.
        firsts = [begin for begin, _ in cut_blocks(rows, max(16_384, 16 * self._side))]
        starts = sorted({key // 2 for key in sets.key[firsts].tolist()})
        self._blocks = list(pairwise([*starts, len(sets.stratum_end)]))
        self._carry = np.zeros((len(starts), 1 + self._side))
        self._sweep_jobs = [(self._carry[k], *block) for k, block in enumerate(self._blocks)]

    def __call__(self, coefficients: Floats) -> Evaluation:
        count, side = len(coefficients), self._side
        loglik, products = self.move_to(coefficients)
        self._cumulative = self.kernel.accumulate(self.kernel.hazard)
        sums = self._workers.sum(self._row_sums, self._blocks)
        gross = sums[side:].reshape(side, side)[:count, :count]
        information = mirror(gross - products.reshape(side, side)[:count, :count])
        return Evaluation(loglik, sums[:count], information, gross.diagonal(), self._reach)

    def move_to(self, coefficients: Floats, products: bool = True) -> tuple[float, Floats]:
        """Finds the baseline. Gives the log-likelihood, and the products of the steps' means."""
        beta = np.zeros(self._side)
        beta[: len(coefficients)] = coefficients
        found = self._sweep(beta, products, tree=False)
        return self._sweep(beta, products, tree=True) if math.isnan(found[0]) else found

    def _row_sums(self, begin: int, end: int) -> Floats:
        side = self._side
        sums = np.zeros(side + side * side)
        self.kernel.information(self._cumulative, sums, sums[side:], begin, end)
        return sums

    def _sweep(self, beta: Floats, products: bool, tree: bool) -> tuple[float, Floats]:
        """The log-likelihood is NaN if it needs the tree."""
        kernel = self.kernel
        kernel.use_tree(tree)
        loglik = self._find_risks(beta, tree)
        if math.isnan(loglik):
            return loglik, beta
        if tree:
            kernel.grow_tree()

        def sweep(carry: Floats, begin: int, end: int) -> Floats:
            sums = np.zeros(self._side**2 + 1)
            sums[-1] = kernel.sweep(carry, sums if products else None, None, begin, end)
            return sums

        sums = self._workers.sum(sweep, self._sweep_jobs)
        is_sound = tree or self._sets.leaves is None or kernel.is_accurate()
        return loglik + sums[-1] if is_sound else math.nan, sums[:-1]

    def _find_risks(self, beta: Floats, tree: bool) -> float:
        """Also finds the running sums that each block starts from."""
        kernel, blocks = self.kernel, self._blocks
        if tree or len(blocks) == 1:
            return kernel.risks(beta, None, 0, blocks[-1][1])
        changes = np.zeros((len(blocks) - 1, 1 + self._side))
        jobs = [
            (beta, change, *block) for change, block in zip([*changes, None], blocks, strict=True)
        ]
        loglik: float = self._workers.sum(kernel.risks, jobs)
        if math.isnan(loglik):
            return loglik
        if self._sets.leaves is not None:
            self._workers.map(kernel.departures, [job[1:] for job in jobs[:-1]])
        ends = self._sets.stratum_end
        for number, (begin, end) in enumerate(blocks[:-1]):
            goes_on = begin > 0 and ends[begin - 1] >= end
            self._carry[number + 1] = changes[number] + (self._carry[number] if goes_on else 0)
        return loglik

    def log_jumps(self) -> Floats:
        """The logarithms of the baseline hazard's jumps, in the order of `Steps`."""
        jumps = np.log(self.kernel.hazard.values[::-1, 0])
        shift = self.kernel.shift
        return jumps if shift is None else jumps - shift.values[::-1, 0]

    def score_products(self) -> Floats:
        """The sandwich's middle. This uses up the matrix, so it comes last."""
        parts, sample = self._score_parts(), self._sample
        if sample.cluster is None:
            # A row's score is `count` times each copy's, and the copies' products add up.
            weight = None if sample.counts is None else 1 / sample.counts
            return sum(  # type: ignore[return-value]
                score_products(scores, _core.move(weight, place, len(scores.values)), self._workers)
                for scores, place in parts
            )
        parts = [(x, _core.move(sample.cluster, place, len(x.values))) for x, place in parts]
        return cluster_products(parts, sample.clusters, self._workers)

    def _score_parts(self) -> list[tuple[_core.Matrix, Codes]]:
        """Matrices of scores, and each row's place in them. A row's whole score is in one."""
        return [(self.score_residuals(), self._place)]

    def exposures(self) -> Floats:
        """Each row's weight times its expected number of events."""
        return self.kernel.exposures(self._cumulative)

    def means(self, room: _core.Matrix | None = None, first: int = 0) -> _core.CoxMeans:
        """Of all the columns, or of those from `first` on that `room` has a place for."""
        joins = self._sets.joins
        is_tied = self._efron & ((joins[2::2] - joins[1::2] > 1) | (self._counts is not None))
        tied = np.where(is_tied, np.cumsum(is_tied, dtype=np.int32) - 1, np.int32(-1))
        means = _core.CoxMeans(tied, room or _core.Matrix(len(tied) + 1, len(self._reach)), first)
        jobs = [(carry, None, means, *block) for carry, *block in self._sweep_jobs]
        self._workers.map(self.kernel.sweep, jobs)
        return means

    def score_residuals(self) -> _core.Matrix:
        """The rows' weighted scores, written over the matrix."""
        (rows, columns), steps = self.x.values.shape, len(self._sets.stratum_end)
        # With few ties the steps' means rival the matrix, so they come a few columns at a time.
        parts = 1 if rows < 32_768 else max(min(1 + 4 * steps // rows, columns), 1)
        for first, last in pairwise(columns * k // parts for k in range(parts + 1)):
            self._write_scores(self.means(_core.Matrix(steps + 1, last - first), first))
        return self.x

    def _write_scores(self, means: _core.CoxMeans) -> None:
        kernel, workers, blocks = self.kernel, self._workers, self._blocks
        workers.map(kernel.own_scores, [(means, self._cumulative, *block) for block in blocks])
        self._note_jumps(means.mean.values[:-1])
        cumulative = kernel.accumulate(means.mean)
        workers.map(kernel.shared_scores, [(means, cumulative, *block) for block in blocks])

    def _note_jumps(self, jumps: Floats) -> None:
        """Sees each step's hazard times its mean, before they are summed over."""
