"""The likelihood of a clustered table: its expectations for EM, and its derivatives for Newton.

Columns whose groups are clusters are summed over exactly, or given variational memberships.
"""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
import scipy

from ordsurv import _core
from ordsurv._arrays import Array, Codes, Floats
from ordsurv._engine.blocks import Workers, cut_blocks
from ordsurv._engine.curvature import mirror
from ordsurv._engine.newton import Evaluation
from ordsurv._ordinal.clusters.cells import (
    CellModel,
    Cells,
    log_shares,
    share_gradient,
    share_information,
    sum_at,
)

_CALL_COST = 4_000_000  # cells times clusters in one native call
_LONGEST = 3.0  # step of any parameter


class Sums(NamedTuple):
    logliks: Floats  # by allocation
    counts: Floats  # expected, as a table of cells
    members: Floats  # the expected size of each row cluster
    products: Floats  # the covariance of the scores, given the allocation
    gradients: Floats  # by allocation


class Table:
    """`grades` is distinct rows by columns, with -1 for a gap, and `weight` their counts."""

    def __init__(self, model: CellModel, grades: Codes, weight: Floats, workers: Workers) -> None:
        self.model, self.weight, self.workers = model, weight, workers
        self.grades = np.ascontiguousarray(np.where(grades < 0, model.levels, grades), np.int32)
        self.rows, self.columns = grades.shape
        self._kernel = _core.Mixture(self.grades, weight, model.levels, model.clusters)

    def _filled(self, table: Array, width: int) -> Array:
        """With a level for the gaps, and the last axis `width` long."""
        filled = np.zeros(
            (len(table), self.model.levels + 1, *table.shape[2:-1], width), table.dtype
        )
        filled[:, :-1, ..., : table.shape[-1]] = table
        return filled

    def sums(
        self, point: Floats, logprob: Floats, groups: Codes, mass: Floats,
        scores: tuple[Floats, Codes] | None = None, members: Floats | None = None,
    ) -> Sums:  # fmt: skip
        """`groups` is allocations by columns. `scores` is each cell's entries and their places."""
        model, width = self.model, self._kernel.width
        logprob, log_share = self._filled(logprob, width), np.zeros(width)
        log_share[: model.clusters] = log_shares(point[model.row_logits])
        cost, side, entries = self.columns * model.clusters, 0, None
        if scores is not None:
            score, place = (self._filled(part, part.shape[-1]).ravel() for part in scores)
            entries, side = (score, place, model.share_places, model.size + 1), model.size + 1
            cost, side = 4 * cost + model.clusters * side**2 // 16, _core.padded(side)
        blocks = cut_blocks(self.rows, max(_CALL_COST // (32 * cost), 32))
        at_once = max(_CALL_COST // (cost * blocks[0][1]), 1)
        by_row = None if members is None else np.zeros(self.rows * width)
        shared, gradients, logliks = np.zeros(logprob.size + side**2), [], []
        for first in range(0, len(groups), at_once):
            some = slice(first, first + at_once)
            given = logprob, log_share, groups[some], mass[some], entries, by_row
            flat = self.workers.sum(self._kernel.sums, [(*given, *block) for block in blocks])
            shared += flat[: len(shared)]
            count = len(groups[some])
            gradients.append(flat[len(shared) : -count].reshape(count, side)[:, : model.size])
            logliks.append(flat[-count:])
        if members is not None and by_row is not None:
            members[:] = by_row.reshape(-1, width)[:, : model.clusters]
        counts = shared[: logprob.size].reshape(logprob.shape)[..., : model.clusters]
        products = shared[logprob.size :].reshape(side, side)[: model.size, : model.size]
        sizes = counts.sum(axis=(0, 1)) / self.columns
        return Sums(np.concatenate(logliks), counts[:, :-1], sizes, products, np.vstack(gradients))


class Expectation(NamedTuple):
    loglik: float
    counts: Floats
    shares: list[tuple[slice, Floats]]  # for each clustered side: its logits, its clusters' sizes


class KnownGroups:
    """One side is clustered: each column is its own group, or all are one."""

    is_exact = True

    def __init__(self, table: Table) -> None:
        self.table, self.model = table, table.model
        self._groups = (np.arange(table.columns, dtype=np.int32) % table.model.groups)[None]
        self.chances: Any = None  # columns by groups, where those are clusters

    def expect(self, point: Floats, cells: Cells) -> Expectation:
        """EM's E step."""
        return self._marginalise(point, cells)[0]

    def _expectation(self, loglik: float, counts: Floats, members: Floats) -> Expectation:
        shares = [(self.model.row_logits, members)]
        if self.chances is not None:
            shares.append((self.model.group_logits, self.chances.sum(axis=0)))
        return Expectation(float(loglik), counts, shares)

    def _marginalise(
        self, point: Floats, cells: Cells, louis: bool = False, members: Floats | None = None
    ) -> tuple[Expectation, Floats | None]:
        """With `louis`, also the information that not knowing the clusters takes away."""
        scores = (cells.score, self.model.places) if louis else None
        sums = self.table.sums(point, cells.logprob, self._groups, np.ones(1), scores, members)
        found = self._expectation(sums.logliks[0], sums.counts, sums.members)
        return found, mirror(sums.products) if louis else None

    def _gradient(self, point: Floats, cells: Cells, found: Expectation) -> Floats:
        gradient = self.model.gradient(cells, found.counts)
        for where, sizes in found.shares:
            gradient[where] = share_gradient(point[where], sizes)
        return gradient

    def slope(self, point: Floats) -> tuple[float, Floats] | None:
        if (cells := self.model.cells(point)) is None:
            return None
        found = self._marginalise(point, cells)[0]
        return found.loglik, self._gradient(point, cells, found)

    def __call__(self, point: Floats, members: Floats | None = None) -> Evaluation | None:
        """Also sets `members`, the rows' memberships, if it is given."""
        if (cells := self.model.cells(point)) is None:
            return None
        self.last, missing = self._marginalise(point, cells, True, members)
        complete, ones = self.model.information(cells, self.last.counts), np.ones(len(point))
        for where, sizes in self.last.shares:
            complete[where, where] = share_information(point[where], sizes)
        assert missing is not None
        gradient, gross = self._gradient(point, cells, self.last), complete.diagonal().copy()
        return Evaluation(
            self.last.loglik, gradient, complete - missing, gross, ones, _LONGEST * ones
        )


class Variational(KnownGroups):
    """The lower bound from independent row and column memberships; `chances` are the columns'."""

    is_exact = False

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self._groups = np.arange(table.columns, dtype=np.int32)[None]

    def _row_step(self, point: Floats, cells: Cells, *wanted: Any) -> tuple[Sums, float]:
        mixed = np.tensordot(self.chances, cells.logprob, 1)
        sums = self.table.sums(point, mixed, self._groups, np.ones(1), *wanted)
        prior = self.chances.sum(axis=0) @ log_shares(point[self.model.group_logits])
        return sums, sums.logliks[0] + prior + scipy.special.entr(self.chances).sum()

    def _by_group(self, bound: float, sums: Sums) -> Expectation:
        counts = np.tensordot(self.chances.T, sums.counts, 1)
        return self._expectation(bound, counts, sums.members)

    def expect(self, point: Floats, cells: Cells) -> Expectation:
        """The bound is that before the columns' memberships move."""
        sums, bound = self._row_step(point, cells)
        logs = np.tensordot(sums.counts, cells.logprob, ((1, 2), (1, 2)))
        self.chances = scipy.special.softmax(
            logs + log_shares(point[self.model.group_logits]), axis=-1
        )
        return self._by_group(bound, sums)

    def _marginalise(
        self, point: Floats, cells: Cells, louis: bool = False, members: Floats | None = None
    ) -> tuple[Expectation, Floats | None]:
        model, columns = self.model, self.table.columns
        for _ in range(200):
            before = self.chances
            found = self.expect(point, cells)
            if np.abs(self.chances - before).max() < 1e-10:
                break
        if not louis:
            return found, None
        score = np.einsum("jg,gkre->jkrge", self.chances, cells.score)
        place = np.broadcast_to(model.places.transpose(1, 2, 0, 3), score.shape)
        shape = (columns, model.levels, model.clusters, -1)
        scores = score.reshape(shape), place.reshape(shape)
        sums, bound = self._row_step(point, cells, scores, members)

        entries = np.einsum("jkr,gkre->jgkre", sums.counts, cells.score)
        firsts = np.arange(columns * model.groups).reshape(columns, -1, 1, 1, 1) * (model.size + 1)
        own = sum_at(firsts + model.places, entries, firsts.size * (model.size + 1))
        own = own.reshape(columns, model.groups, -1)  # a column's score in each group
        own[:, 1:, model.group_logits] = np.eye(model.groups - 1)
        own -= np.einsum("jg,jgp->jp", self.chances, own)[:, None]
        root = (own[..., :-1] * np.sqrt(self.chances)[..., None]).reshape(-1, model.size)
        return self._by_group(bound, sums), mirror(sums.products) + root.T @ root


class Enumerated(Variational):
    """The sum over every allocation of the columns. EM is still variational, as a start."""

    is_exact = True

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        groups = range(table.model.groups)
        self._allocations = np.array([*product(groups, repeat=table.columns)], np.int32)
        self._indicators = self._allocations[..., None] == groups
        self._sizes = self._indicators.sum(axis=1)
        self.negligible = 1e-14  # an allocation's posterior probability

    def logliks(self, point: Floats, cells: Cells) -> Floats:
        """Each allocation's, with its prior. A row's chance is a product over two half tables."""
        table, model = self.table, self.model
        chance = np.ones((model.levels + 1, model.groups, model.clusters))
        chance[:-1] = np.exp(cells.logprob).transpose(1, 0, 2)
        shares = np.exp(log_shares(point[model.row_logits]))

        def over_half(grades: Codes) -> Floats:
            found = np.ones((len(grades), 1, model.clusters))
            for column in grades.T:
                found = found[:, :, None] * chance[column][:, None]
                found = found.reshape(len(grades), -1, model.clusters)
            return found

        def block(begin: int, end: int) -> Floats:
            total, size = np.zeros(len(self._allocations)), max(65_536 // len(self._allocations), 1)
            for first in range(begin, end, size):
                some = slice(first, min(first + size, end))
                left, right = map(over_half, np.hsplit(table.grades[some], [table.columns // 2]))
                joint = (left * shares) @ np.ascontiguousarray(right.mT) + 1e-300
                total += table.weight[some] @ np.log(joint, out=joint).reshape(len(joint), -1)
            return total

        blocks = cut_blocks(table.rows, max(500_000 // len(self._allocations), 1))
        return table.workers.sum(block, blocks) + self._sizes @ log_shares(
            point[model.group_logits]
        )

    def _marginalise(
        self, point: Floats, cells: Cells, louis: bool = False, members: Floats | None = None
    ) -> tuple[Expectation, Floats | None]:
        logs = self.logliks(point, cells)
        mass = scipy.special.softmax(logs, axis=-1)
        loglik, kept = logs.max() - np.log(mass.max()), mass >= self.negligible * mass.max()
        mass, scores = (
            mass[kept] / mass[kept].sum(),
            (cells.score, self.model.places) if louis else None,
        )
        sums = self.table.sums(point, cells.logprob, self._allocations[kept], mass, scores, members)
        self.chances = np.tensordot(mass, self._indicators[kept], 1)
        found, gradients = self._expectation(loglik, sums.counts, sums.members), sums.gradients
        if not louis:
            return found, None
        gradients[:, self.model.group_logits] = self._sizes[kept, 1:]
        gradients -= mass @ gradients
        return found, mirror(sums.products) + gradients.T * mass @ gradients
