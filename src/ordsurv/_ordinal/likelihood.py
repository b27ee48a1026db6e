"""The (composite) likelihood of ratings as an objective: the layout that the kernel sums into."""

from math import comb

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Codes, Floats
from ordsurv._design.matrix import Design
from ordsurv._design.sample import Sample
from ordsurv._engine.blocks import Workers
from ordsurv._engine.newton import Evaluation
from ordsurv._engine.row_blocks import RowBlocks
from ordsurv._ordinal.links import COPULA_DF, generalised_residuals, with_infinite_ends
from ordsurv._ordinal.parameters import RatingModel
from ordsurv._results.comparison import Basis

_START_ROWS = 700  # for each rater
_COST = {1: 1, 2: 8, 3: 100}  # of a term of so many ratings, roughly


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
        self.model = model
        self._lay_out()
        ratings = round(np.count_nonzero(grades >= 0) / sample.count)
        row_cost = max(comb(ratings, order) * _COST[order], _COST[min(order, 2)] // 2, 1)
        width = len(model.columns) * len(model.coefficient_sets)
        self._rows = rows = RowBlocks(sample, self._size, row_cost, workers, group, width=width)
        self.x, reach = design.pack(rows.place, sample.count, workers)
        self._reach = np.ones(len(model.names))
        for coefficients in model.coefficient_sets:
            self._reach[coefficients] = reach
        self.weight, self.offset = rows.move(sample.weight), rows.move(sample.offset)
        self.grades = grades if rows.place is None else np.array([*map(rows.move, grades)])
        self._group = rows.move(group)
        self._count_levels(self.grades, self.weight)

    def _count_levels(self, grades: Codes, weight: Floats | None) -> None:
        self.level_totals = [
            np.bincount(grade + 1, weight, len(scale.used) + 1)[1:]
            for grade, scale in zip(grades, self.model.scales, strict=True)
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
        self._ordered = np.array(
            [k for span in sets for k in range(span.start, span.stop - 1)], int
        )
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
        lowest = np.array(self._lowest_cuts[: len(self.grades)], np.int32)[:, None]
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
        if not (values[self._ordered] < values[self._ordered + 1]).all():
            return None
        some = slice(len(values))
        places = self._places[some], self._hessian_places[some, some]
        arguments = self._arguments(values, order)
        return self._rows.evaluate(self._kernel, arguments, *places, self._reach[some], outer)

    def score_products(self, values: Floats, order: int = 1) -> Floats:
        return self._rows.score_products(self._kernel, self._arguments(values, order), self._places)

    def residual_products(self, margins: Floats, rows: int | None = None) -> Floats:
        """Sums for each pair of raters over a sample of the `rows`, of which these may be a part:
        of the residuals' product, of the first's square, and of the rows that both rate."""
        model = self.model
        stride = 1 + (rows or self.grades.shape[1]) // (_START_ROWS * len(model.raters))
        grades, x = self.grades[:, ::stride], self.x.values[::stride]
        lower, upper = np.empty((2, *grades.shape))
        for rater, grade in enumerate(grades):
            cuts = with_infinite_ends(margins[model.thresholds(rater)])
            eta = x @ margins[model.coefficients(rater)]
            eta += 0.0 if self.offset is None else self.offset[::stride]
            lower[rater], upper[rater] = cuts[grade.clip(0)] - eta, cuts[grade.clip(0) + 1] - eta
        rated = 1.0 * (grades >= 0)
        residuals = generalised_residuals(model.link, lower, upper).clip(-4, 4) * rated
        return np.array([residuals @ residuals.T, residuals**2 @ rated.T, rated @ rated.T])
