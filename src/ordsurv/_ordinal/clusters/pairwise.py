"""The pairwise likelihood of a mixture of latent normals, from the two-way tables alone.

Parameters are the free thresholds; for each cluster its means, the logs of its deviations and its
correlations, which the optimiser sees as free coordinates; and the logits of the shares.
"""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Array, Codes, Floats
from ordsurv._engine.blocks import Workers, cut_blocks
from ordsurv._engine.newton import Evaluation
from ordsurv._ordinal.clusters.cells import log_shares, share_gradient, share_information, sum_at
from ordsurv._ordinal.correlations import General, Mapped

WIDEST = 7.0  # the size of a log deviation that counts as its limit

# A cell's own parameters, in a cluster: four thresholds, then the two means, the two log
# deviations, the correlation and the log share.
_MEAN, _LOG_SD, _RHO, _SHARE, _OWN = 4, 6, 8, 9, 10


class _Cells(NamedTuple):
    logprob: Floats
    member: Floats  # this and the rest are by cell and cluster
    score: Floats
    turn: Floats  # the limits' and the correlation's derivatives in the own parameters
    second: Floats  # the Hessian in those five

    def hessian(self) -> Floats:
        score, turn = self.score.reshape(-1, _OWN), self.turn
        hessian = turn.mT @ (np.ascontiguousarray(self.second.transpose(2, 0, 1)) @ turn)
        for k in range(2):  # a limit's derivative in anything shrinks with its deviation
            shrunk = [2 * k, 2 * k + 1, _MEAN + k]
            hessian[:, _LOG_SD + k, shrunk] -= score[:, shrunk]
            hessian[:, [*shrunk, _LOG_SD + k], _LOG_SD + k] -= score[:, [*shrunk, _LOG_SD + k]]
        return hessian.reshape(*self.score.shape, _OWN)


class PairwiseMixture:
    """`grades` is distinct rows by columns, with -1 for a gap, and `weight` their counts."""

    def __init__(
        self, columns: Sequence[Hashable], levels: Sequence[int], clusters: int, grades: Codes,
        weight: Floats, workers: Workers,
    ) -> None:  # fmt: skip
        self.structure, self.clusters, self._workers = General(columns), clusters, workers
        self._grades, self._weight, self._levels = grades, weight, np.array(levels)
        width, free = len(columns), sum(levels) - 3 * len(columns)
        self.pairs = np.transpose(np.triu_indices(width, 1))
        each = 2 * width + len(self.pairs)
        index = free + np.arange(clusters * each).reshape(clusters, each)
        self.means, self.log_sds, self.correlations = np.hsplit(index, [width, 2 * width])
        self.logits = slice(free + index.size, free + index.size + clusters - 1)
        self.size = self.logits.stop
        self._fixed = np.concatenate([[-np.inf, 0, 1, *[np.nan] * (k - 3), np.inf] for k in levels])
        self._is_free, self._first_cut = (
            np.isnan(self._fixed),
            np.cumsum([0, *levels]) + range(width + 1),
        )
        self._tabulate()

    def _cell_codes(self, grades: Codes) -> Array:
        """Rows by pairs. A column's gap is its last level; a pair with one counts for nothing,
        unless that is the row's only rating, which then stands alone in its first pair."""
        sides, (first, second) = self._levels + 1, self.pairs.T
        is_seen, filled = grades >= 0, np.where(grades < 0, self._levels, grades)
        counts = is_seen[:, first] & is_seen[:, second]
        alone = np.flatnonzero(is_seen.sum(axis=1) == 1)
        counts[alone, (is_seen[alone][:, first] | is_seen[alone][:, second]).argmax(axis=1)] = True
        codes = self._first_code[:-1] + filled[:, first] * sides[second] + filled[:, second]
        return np.where(counts, codes, self._first_code[-1])

    def _row_blocks(self) -> list[slice]:
        size = max(1_000_000 // len(self.pairs), 1)
        return [slice(first, first + size) for first in range(0, len(self._grades), size)]

    def _tabulate(self) -> None:
        sides = self._levels + 1
        self._first_code = np.cumsum([0, *sides[self.pairs].prod(axis=1)])
        totals = np.zeros(self._first_code[-1] + 1)
        for some in self._row_blocks():
            codes = self._cell_codes(self._grades[some]).ravel()
            totals += np.bincount(codes, self._weight[some].repeat(len(self.pairs)), len(totals))
        self._codes = np.flatnonzero(totals[:-1])
        self._counts, pair = (
            totals[self._codes],
            self._first_code.searchsorted(self._codes, "right") - 1,
        )
        columns = self.pairs[pair]
        grades = np.column_stack(
            np.divmod(self._codes - self._first_code[pair], sides[columns[:, 1]])
        )
        is_gap = grades == self._levels[columns]
        lower = self._first_cut[columns] + grades * ~is_gap
        upper = np.where(is_gap, self._first_cut[columns + 1] - 1, lower + 1)
        self._cuts = np.stack([lower, upper], axis=2).reshape(-1, 4)
        self.together = np.bincount(pair, ~is_gap.any(axis=1), len(self.pairs)) > 0

        places = np.empty((len(pair), self.clusters, _OWN), np.intp)
        cut_places = np.where(self._is_free, self._is_free.cumsum() - 1, self.size)
        places[..., :_MEAN] = cut_places[self._cuts][:, None]
        places[..., _MEAN:_LOG_SD] = self.means.T[columns].mT
        places[..., _LOG_SD:_RHO] = self.log_sds.T[columns].mT
        places[..., _RHO] = self.correlations.T[pair]
        places[..., _SHARE] = [self.size, *range(self.size)[self.logits]]
        self._places = places

    def cuts(self, point: Floats) -> list[Floats]:
        """Each column's, from minus to plus infinity."""
        cuts = self._fixed.copy()
        cuts[self._is_free] = point[: self.means[0, 0]]
        return np.split(cuts, self._first_cut[1:-1])

    def natural(self, point: Floats) -> tuple[Floats, Mapped]:
        """The point with the correlations themselves."""
        mapped, values = self.structure.from_free(point[self.correlations]), point.copy()
        values[self.correlations] = mapped.values
        return values, mapped

    def _cells(self, values: Floats, cuts: Floats, some: slice) -> _Cells:
        own = np.append(values, 0.0)[self._places[some]]
        shape, precision = own.shape[:2], np.exp(-own[..., _LOG_SD:_RHO]).repeat(2, axis=2)
        z = (
            cuts[self._cuts[some]][:, None] - own[..., _MEAN:_LOG_SD].repeat(2, axis=2)
        ) * precision
        z, precision, count = z.reshape(-1, 4), precision.reshape(-1, 4), own[..., 0].size
        logs, first, second = np.empty(count), np.empty((5, count)), np.empty((5, 5, count))
        arguments = [*np.ascontiguousarray(z.T), own[..., _RHO].flatten()]
        _core.logprob(arguments, logs, gradient=first.reshape(-1), hessian=second.reshape(-1))
        logs = logs.reshape(shape) + log_shares(values[self.logits])
        logprob = np.logaddexp.reduce(logs, axis=1)
        member = np.exp(logs - logprob[:, None])
        is_idle = member.ravel() < 1e-100  # where the derivatives may have overflowed
        first[:, is_idle], second[..., is_idle] = 0, 0

        turn, limit = np.zeros((count, 5, _OWN)), np.arange(4)
        turn[:, limit, limit], turn[:, limit, _MEAN + limit // 2] = precision, -precision
        turn[:, limit, _LOG_SD + limit // 2], turn[:, 4, _RHO] = -np.where(np.isinf(z), 0, z), 1
        score = (first.T[:, None] @ turn)[:, 0]
        score[:, _SHARE] = 1
        return _Cells(logprob, member, score.reshape(*shape, _OWN), turn, second)

    def _sparse(self, entries: Floats, some: slice) -> Any:
        from scipy.sparse import csr_array  # slow to import

        starts = np.arange(len(entries) + 1) * entries[0].size
        parts = entries.ravel(), self._places[some].ravel(), starts
        return csr_array(parts, shape=(len(entries), self.size + 1))

    @np.errstate(all="ignore")  # a wild trial point is refused, not reported
    def _sums(self, values: Floats, cuts: Floats, curved: bool, begin: int, end: int) -> Floats:
        """The log-likelihood, the clusters' sizes, the gradient; if `curved`, the information."""
        some, side = slice(begin, end), self.size + 1
        cells, counts, places = (
            self._cells(values, cuts, some),
            self._counts[some],
            self._places[some],
        )
        weight = (counts[:, None] * cells.member)[..., None]
        scores = weight * cells.score
        sums = [[counts @ cells.logprob], weight.sum(axis=0)[:, 0], sum_at(places, scores, side)]
        if curved:
            second = cells.hessian() + cells.score[..., None] * cells.score[..., None, :]
            pairs = places[..., None] * side + places[..., None, :]
            root = self._sparse(scores / np.sqrt(counts)[:, None, None], some)
            within = sum_at(pairs, weight[..., None] * second, side**2)
            sums.append((root.T @ root).toarray().ravel() - within)
        return np.concatenate(sums)

    def _evaluate(self, point: Floats, curved: bool) -> tuple[float, Floats, Floats, Mapped] | None:
        cuts, side = self.cuts(point), self.size + 1
        if not all((own[1:] > own[:-1]).all() for own in cuts):
            return None
        values, mapped = self.natural(point)
        blocks = cut_blocks(len(self._counts), max(1024, side**2 // 500))
        jobs = [(values, np.concatenate(cuts), curved, *block) for block in blocks]
        ends = np.cumsum([1, self.clusters, side])
        (loglik,), members, gradient, information = np.split(
            self._workers.sum(self._sums, jobs), ends
        )
        gradient[self.logits] = share_gradient(point[self.logits], members)
        by_correlation = gradient[self.correlations]
        gradient[self.correlations] = (by_correlation[:, None] @ mapped.jacobian)[:, 0]
        if curved:
            information = information.reshape(side, side)[:-1, :-1]
            information[self.logits, self.logits] += share_information(point[self.logits], members)
            bends = mapped.curvature(by_correlation)
            for index, turn, bend in zip(self.correlations, mapped.jacobian, bends, strict=True):
                own = slice(index[0], index[-1] + 1)
                information[:, own] = information[:, own] @ turn
                information[own] = turn.T @ information[own]
                information[own, own] -= bend
        return loglik, gradient[:-1], information, mapped

    def slope(self, point: Floats) -> tuple[float, Floats] | None:
        found = self._evaluate(point, curved=False)
        return found and found[:2]

    def __call__(self, point: Floats) -> Evaluation | None:
        if (found := self._evaluate(point, curved=True)) is None:
            return None
        loglik, gradient, information, mapped = found
        gross = np.abs(information.diagonal()) + 1e-6 * self._counts.mean()
        size, at_edge = 1 + np.abs(point), np.zeros(self.size, bool)
        size[self.log_sds] = size[self.logits] = 1
        at_edge[self.correlations] = mapped.at_edge
        at_edge[self.log_sds] = np.abs(point[self.log_sds]) > WIDEST
        held = at_edge if at_edge.any() else None
        return Evaluation(loglik, gradient, information, gross, 1 / size, 0.7 * size, held)

    def jacobian(self, point: Floats) -> Floats:
        """Of `natural`."""
        jacobian, index = np.eye(self.size), self.correlations
        jacobian[index[:, :, None], index[:, None]] = self.natural(point)[1].jacobian
        return jacobian

    @np.errstate(all="ignore")
    def score_products(self, point: Floats) -> Floats:
        """Godambe's J: each row's score is the sum of its cells'."""
        from scipy.sparse import csr_array

        every, cuts = slice(None), np.concatenate(self.cuts(point))
        _, member, score, _, _ = self._cells(self.natural(point)[0], cuts, every)
        score[..., _SHARE] -= np.exp(log_shares(point[self.logits])) / np.maximum(member, 1e-300)
        entries = np.maximum(member, 1e-300)[..., None] * score
        by_cell = self._sparse(entries, every)
        cell_of = np.full(self._first_code[-1] + 1, -1)
        cell_of[self._codes] = range(len(self._codes))
        products = np.zeros((self.size, self.size))
        for some in self._row_blocks():
            cells = cell_of[self._cell_codes(self._grades[some])]
            rows, _ = counted = np.nonzero(cells >= 0)
            shape = len(cells), len(self._codes)
            own = csr_array((np.sqrt(self._weight[some])[rows], (rows, cells[counted])), shape)
            scores = (own @ by_cell).toarray()[:, : self.size]
            products += scores.T @ scores
        jacobian = self.jacobian(point)
        return jacobian.T @ products @ jacobian
