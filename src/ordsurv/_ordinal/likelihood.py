"""The (composite) likelihood of ratings as an objective: the layout that the kernel sums into."""

from itertools import pairwise
from math import comb
from typing import Any

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Array, Codes, Floats
from ordsurv._design.matrix import Design
from ordsurv._design.sample import Sample
from ordsurv._engine.blocks import Block, Workers, cut_blocks
from ordsurv._engine.inference import mirror
from ordsurv._engine.newton import Evaluation
from ordsurv._ordinal.links import COPULA_DF
from ordsurv._ordinal.parameters import RatingModel
from ordsurv._results.comparison import Basis

_COST = {1: 1, 2: 8, 3: 100}  # of a term of so many ratings, roughly
_BLOCK_COST = 8192


def _arrange_rows(
    sample: Sample, group: Codes | None, groups: int, smallest: int
) -> tuple[Codes | None, list[Block]]:
    """Each row's place, and blocks that hold whole clusters and are sorted by group within."""
    blocks = cut_blocks(sample.count, smallest)
    if group is None and (sample.cluster is None or len(blocks) == 1):
        return None, blocks
    sizes = [end - begin for begin, end in blocks]
    block = np.repeat(np.arange(len(blocks), dtype=np.int32), sizes)
    if sample.cluster is not None:
        block = block[np.cumsum(np.bincount(sample.cluster)) - 1][sample.cluster]
    key = block if group is None else block * groups + group
    place, starts = _core.counting_sort(key, len(blocks) * groups)
    return place, list(pairwise(sorted(set(starts[::groups].tolist()))))


class RatingLikelihood:
    """`grades` is raters by rows, -1 where not rated. `order` is the most ratings in a term."""

    def __init__(
        self,
        model: RatingModel,
        design: Design,
        sample: Sample,
        grades: Codes,
        group: Codes | None,
        order: int,
        workers: Workers,
    ) -> None:
        self.model, self._workers = model, workers
        self._lay_out()
        groups = max(len(model.groups), 1)
        ratings = round(np.count_nonzero(grades >= 0) / sample.count)
        row_cost = max(comb(ratings, order) * _COST[order], _COST[min(order, 2)] // 2, 1)
        # Clearing and adding a block's sums must cost little beside filling them.
        smallest = max(_BLOCK_COST // row_cost, self._size**2 // (16 * row_cost), 64)
        place, self._blocks = _arrange_rows(sample, group, groups, smallest)
        self.x, reach = design.pack(place, sample.count, workers)
        self._reach = np.ones(len(model.names))
        for coefficients in model.coefficient_sets:
            self._reach[coefficients] = reach

        by_row: tuple[Any, ...] = (
            sample.weight,
            sample.offset,
            sample.counts,
            sample.cluster,
            group,
        )
        self.weight, self.offset, self._counts, self._cluster, group = (
            _core.move(values, place, sample.count) for values in by_row
        )
        self.grades = (
            grades if place is None else np.array([_core.move(g, place, len(g)) for g in grades])
        )
        self._group = group
        self.level_totals = [
            np.bincount(grade + 1, self.weight, len(scale.used) + 1)[1:]
            for grade, scale in zip(self.grades, model.scales, strict=True)
        ]

    def _lay_out(self) -> None:
        """Where the kernel keeps each parameter: see os_ordinal in csrc/ordsurv.h."""
        model = self.model
        stride, width = _core.padded(len(model.columns)), len(model.columns)
        first_cut = stride * len(model.coefficient_sets)
        sets = model.threshold_sets
        self._lowest_cuts = [first_cut + span.start + 2 * k for k, span in enumerate(sets)]
        places = [
            place
            for lowest, span in zip(self._lowest_cuts, sets, strict=True)
            for place in range(lowest + 1, lowest + 1 + span.stop - span.start)
        ]
        places += [first + j for first in range(0, first_cut, stride) for j in range(width)]
        first_pair = first_cut + sets[-1].stop + 2 * len(sets)
        self._size = first_pair + len(model.names) - model.margin_count
        self._places = np.array([*places, *range(first_pair, self._size)])

        self._point = np.zeros(self._size)
        self._point[first_cut:first_pair] = np.inf
        self._point[self._lowest_cuts] = -np.inf
        self._cuts = slice(first_cut, first_pair)
        self._pair_place = np.zeros(0, np.int32)
        if model.structure is not None:
            by_pair = model.correlations(self._places)[:, model.structure.parameter_of_pair]
            self._pair_place = by_pair.astype(np.int32).ravel()

        # The kernel fills the lower triangle, and so too within each block of coefficients.
        row = np.maximum(self._places[:, None], self._places)
        column = np.minimum(self._places[:, None], self._places)
        if model.separate_coefficients:
            swap = np.where(row < first_cut, np.maximum(column % stride - row % stride, 0), 0)
            row, column = row + swap, column - swap
        self._hessian_places = row * _core.padded(self._size) + column

    def basis(self, kind: str) -> Basis:
        """The weight at each level of each rater, whichever order the raters come in."""
        return Basis.of(kind, *sorted(total[total > 0].tolist() for total in self.level_totals))

    def use_link(self, link: str) -> None:
        model = self.model
        lowest = np.array(self._lowest_cuts, np.int32)[:, None]
        cut = np.where(self.grades < 0, np.int32(-1), self.grades + lowest)
        self._kernel = _core.Ordinal(
            self.x, cut, self._group, self.weight, self.offset, link, COPULA_DF,
            model.separate_coefficients, self._pair_place, self._size,
        )  # fmt: skip

    def _arguments(self, values: Floats, order: int) -> tuple[int, Floats, Floats | None]:
        point, structure = self._point.copy(), self.model.structure
        point[self._places[: len(values)]] = values
        if order == 1 or structure is None:
            return 1, point, None
        return order, point, structure.pairs(self.model.correlations(values)).ravel()

    def __call__(self, values: Floats, order: int = 1, outer: bool = False) -> Evaluation | None:
        """At order 1 the raters are independent, and `values` ends before the correlations.

        With `outer`, the information is the sum of the outer products of the terms' scores.
        """
        for span in self.model.threshold_sets:
            thresholds = values[span]
            if not (thresholds[1:] > thresholds[:-1]).all():
                return None
        arguments = self._arguments(values, order)
        jobs = [(*arguments, outer, *block) for block in self._blocks]
        sums = self._workers.sum(self._kernel.derivatives, jobs)
        count = len(values)
        information = -sums[self._hessian_places[:count, :count]]
        gradient = sums[_core.padded(self._size) ** 2 + self._places[:count]]
        gross = np.abs(information.diagonal())
        return Evaluation(sums[-1], gradient, information, gross, self._reach[:count])

    def score_products(self, values: Floats, order: int = 1) -> Floats:
        """The sandwich's middle: rows' scores, summed within clusters, then multiplied out."""
        arguments = self._arguments(values, order)

        def products(begin: int, end: int) -> Floats:
            unit: Array = np.arange(end - begin, dtype=np.int32)
            weight = None if self._counts is None else 1 / self._counts[begin:end]
            if self._cluster is not None:
                unit, weight = self._cluster[begin:end] - self._cluster[begin:end].min(), None
            scores = self._kernel.scores(*arguments, unit, begin, end)
            return scores.gram(weight, 0, len(scores.values))

        # A row of scores is wider than one of the matrix, so few are held at a time.
        alone = cut_blocks(len(self.x.values), max(512, self._size))
        sums = mirror(self._workers.sum(products, alone if self._cluster is None else self._blocks))
        return sums[np.ix_(self._places, self._places)]
