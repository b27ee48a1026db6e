"""Cox's log partial likelihood as an objective: the order in which the kernels run."""

import math
from functools import cached_property
from itertools import pairwise

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Codes, Floats
from ordsurv._design.matrix import Design
from ordsurv._design.sample import Sample
from ordsurv._engine.blocks import Workers, cut_blocks, rows_in_block
from ordsurv._engine.inference import cluster_products, score_products
from ordsurv._engine.newton import Evaluation
from ordsurv._survival.risk_sets import RiskSets

_APART = 32  # floats between two threads' sums, so that they share no cache line


def evaluation(loglik: float, row_sums: Floats, products: Floats, reach: Floats) -> Evaluation:
    """From the rows' score and X'WX, and the products of the steps' means."""
    count = len(reach)
    information, gross = _core.symmetric_difference(row_sums, products, count)
    return Evaluation(loglik, row_sums[:count], information, gross, reach)


class PartialLikelihood:
    """Call it with coefficients of the scaled columns. The other methods use the last call.

    `spare` rows of the matrix follow those of the risk sets, for a subclass's use. With no
    `design`, the matrix is one column for the caller to fill. It releases `design` and `sample`.
    """

    _BLOCK = 16_384  # rows

    def __init__(
        self,
        design: Design | None,
        sample: Sample,
        sets: RiskSets,
        place: Codes,
        efron: bool,
        workers: Workers,
        spare: int = 0,
    ) -> None:
        rows = len(sets.key)
        self.weight = weight = _core.move(sample.weight, place, rows + spare)
        is_count = sample.counts is sample.weight
        self.counts = weight if is_count else _core.move(sample.counts, place, rows + spare)
        tied = sets.number_ties(self.counts) if efron else None
        self.cluster = _core.move(sample.cluster, place, rows + spare)
        self._by_row = [weight, self.counts, _core.move(sample.offset, place, rows + spare), tied]
        sample.release()  # before the matrix takes the room
        if design is None:
            self.x, self._reach = _core.Matrix(rows, 1, zeroed=False), np.ones(1)
        else:
            self.x, self._reach = design.pack(place, rows + spare, workers)
            design.release()
        self._sets, self._clusters, self._workers = sets, sample.clusters, workers
        self._held = [*vars(sets).values(), weight, self.cluster, tied]
        self._side = _core.padded(len(self._reach))

        # The sweep's blocks hold whole steps, with about equal numbers of rows.
        self._row_blocks = cut_blocks(rows, rows_in_block(self._side, self._BLOCK))
        starts = sorted({int(sets.key[begin]) // 2 for begin, _ in self._row_blocks})
        self._blocks = list(pairwise([*starts, sets.steps]))
        self._numbers = [(number,) for number in range(len(starts))]
        self._beta, self._carry = np.zeros(self._side), np.zeros((len(starts), 1 + self._side))
        # Does the stratum that a block is handed last through it?
        self._go_on = np.diff(sets.bounds.searchsorted(starts)) == 0 if starts[1:] else ()

    @cached_property
    def kernel(self) -> _core.Cox:
        """Made late, since its arrays then take the place of those that ordered the rows."""
        return _core.Cox(self.x, self._sets, *vars(self).pop("_by_row"))

    def __call__(self, coefficients: Floats, information: bool = True) -> Evaluation:
        """Without `information`, that part of the result is empty."""
        loglik, products = self.move_to(coefficients, information)
        if information:
            return evaluation(loglik, self._all_row_sums(), products, self._reach)
        score = self._workers.sum(self._row_sums, [(*block, False) for block in self._row_blocks])
        return Evaluation(
            loglik, score[: len(coefficients)], np.empty((0, 0)), np.empty(0), self._reach
        )

    def move_to(self, coefficients: Floats, products: bool = True) -> tuple[float, Floats]:
        """Finds the baseline. Gives the log-likelihood, and the products of the steps' means."""
        self._beta[: len(coefficients)] = coefficients
        found = self._sweep(products, tree=False) or self._sweep(products, tree=True)
        self.kernel.accumulate_hazard()
        return found or (math.nan, np.full(self._side**2, math.nan))

    def _all_row_sums(self) -> Floats:
        return self._workers.sum(self._row_sums, self._row_blocks)

    def _row_sums(self, begin: int, end: int, gross: bool = True) -> Floats:
        return self.kernel.information(gross, begin, end)

    def _sweep(self, products: bool, tree: bool) -> tuple[float, Floats] | None:
        """None if the risks are out of range, or lost their digits."""
        kernel = self.kernel
        kernel.use_tree(tree)
        loglik = self._find_risks(self._beta, tree)
        if math.isnan(loglik):
            return None
        if tree:
            kernel.grow_tree()
        if tree or self._sets.leaves is None:
            sums = self._workers.sum(self._sweep_block, [(*k, products) for k in self._numbers])
        else:
            sums = self._sweep_with_care(products)
        loglik += sums.item(-1)
        return None if math.isnan(loglik) else (loglik, sums)

    def _sweep_with_care(self, products: bool) -> Floats:
        """Rows that leave may take the others' digits, and then the log-likelihood is NaN."""
        verdicts = {}

        def sweep(number: int) -> Floats:
            begin, end = self._blocks[number]
            sums = self._sweep_block(number, products, None, at_risk := np.empty(end - begin))
            verdicts[number] = _core.judge_digits(at_risk, self._sets.bounds, begin, end)
            return sums

        sums, peak = self._workers.sum(sweep, self._numbers), 0.0
        for number, goes_on in enumerate([*self._go_on, False]):
            bearable, own_peak = verdicts[number]
            if bearable <= peak:
                sums[-1] = math.nan
            peak = max(peak, own_peak) if goes_on else own_peak
        return sums

    def _sweep_block(
        self, number: int, products: bool, means: _core.CoxMeans | None = None,
        at_risk: Floats | None = None,
    ) -> Floats:  # fmt: skip
        block = self._blocks[number]
        return self.kernel.sweep(self._carry[number], products, means, at_risk, *block)

    def _find_risks(self, beta: Floats, tree: bool) -> float:
        """Also finds the running sums that each block starts from."""
        kernel, blocks = self.kernel, self._blocks
        if tree or len(blocks) == 1:
            return kernel.risks(beta, None, 0, blocks[-1][1])
        changes = np.zeros((len(blocks) - 1, 1 + self._side + _APART))[:, :-_APART]
        jobs = [
            (beta, change, *block) for change, block in zip([*changes, None], blocks, strict=True)
        ]
        loglik: float = self._workers.sum(kernel.risks, jobs)
        if math.isnan(loglik):
            return loglik
        if self._sets.leaves is not None:
            self._workers.map(kernel.departures, [job[1:] for job in jobs[:-1]])
        for number, goes_on in enumerate(self._go_on):
            self._carry[number + 1] = changes[number] + (self._carry[number] if goes_on else 0)
        return loglik

    def log_jumps(self) -> Floats:
        """The logarithms of the baseline hazard's jumps, in the order of `Steps`. It comes last."""
        kernel, steps = self.kernel, self._sets.steps
        jumps = _core.log(kernel.jumps(0, steps, kernel.hazard.values[:steps, 0]))
        if kernel.shift is not None:
            jumps -= kernel.shift.values[:, 0]
        return jumps[::-1]

    def score_products(self) -> Floats:
        """The sandwich's middle. This uses up the matrix."""
        return self.products_of(self.score_residuals())

    def products_of(self, scores: _core.Matrix) -> Floats:
        if self.cluster is None:
            # A row's score is `count` times each copy's, and the copies' products add up.
            weight = None if self.counts is None else 1 / self.counts
            return score_products(scores, weight, self._workers)
        return cluster_products(scores, self.cluster, self._clusters, self._workers)

    def exposures(self) -> Floats:
        """Each row's weight times its expected number of events, and a 0 for the place -1."""
        return self.kernel.exposures()

    def means(self, columns: slice = slice(None), at_risk: Floats | None = None) -> _core.CoxMeans:
        """Also fills `at_risk`, by step."""
        first, last, _ = columns.indices(len(self._reach))
        mean = _core.Matrix(self._sets.steps + 1, last - first)
        means = _core.CoxMeans(mean, len(self.kernel.relief), first)
        jobs = [
            (number, False, means, None if at_risk is None else at_risk[begin:end])
            for number, (begin, end) in enumerate(self._blocks)
        ]
        self._workers.map(self._sweep_block, jobs)
        self.kernel.accumulate_hazard()
        return means

    def score_residuals(self) -> _core.Matrix:
        """The rows' weighted scores, written over the matrix.

        With few ties the steps' means rival the matrix. They then come a few columns at a time,
        so that all else that the fit holds stays below the matrix's size.
        """
        (rows, columns), kernel = self.x.values.shape, self.kernel
        kernel.release_offset()
        width, steps = columns, self._sets.steps + len(kernel.relief)
        if rows >= 32_768:
            held = sum(x.nbytes for x in self._held if x is not None) / 8
            held += rows + 2 * self._sets.steps + 5 * len(kernel.relief)  # the kernel's own floats
            width = int(max(0.8 * rows * columns - held, rows / 8, steps) // steps)
        for first in range(0, columns, max(width, 1)):
            self._write_scores(self.means(slice(first, first + width)))
        return self.x

    def _write_scores(self, means: _core.CoxMeans) -> None:
        self._write_own_scores(means)
        cumulative = self.kernel.accumulate(means.mean)
        jobs = [(means, cumulative, *block) for block in self._blocks]
        self._workers.map(self.kernel.shared_scores, jobs)

    def _write_own_scores(self, means: _core.CoxMeans) -> None:
        """Each step's mean becomes jump * mean."""
        self._workers.map(self.kernel.own_scores, [(means, *block) for block in self._blocks])
