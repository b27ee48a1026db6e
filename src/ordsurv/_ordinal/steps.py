"""One rating's likelihood under any family, as an objective on columns that are packed once.

Step k lies between levels k and k + 1. csrc/ordinal/steps.h has the families' formulas.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Codes, Floats
from ordsurv._design.matrix import Design
from ordsurv._design.sample import Sample
from ordsurv._engine.blocks import Workers, cut_blocks
from ordsurv._engine.newton import Evaluation
from ordsurv._engine.row_blocks import RowBlocks
from ordsurv._engine.wild_rows import sums_within, tamed
from ordsurv._ordinal.links import fitting_thresholds
from ordsurv._results.comparison import Basis

FAMILIES = ("cumulative", "sequential", "adjacent")


@dataclass(frozen=True)
class Form:
    """A model, by the numbers of its columns. Its parameters are in the order of the fields."""

    family: str
    link: str
    levels: int
    nominal: Sequence[int]  # each has a parameter for every threshold, after the thresholds
    location: Sequence[int]
    third: Sequence[int] = ()  # of the trend if there are steps, and else of the scale
    steps: Floats | None = None

    @property
    def own(self) -> int:
        """The parameters of each threshold; the stereotype's second is its gap."""
        return 1 + len(self.nominal) + (self.family == "stereotype")

    @property
    def first_slope(self) -> int:
        return self.own * (self.levels - 1)

    @property
    def slopes(self) -> slice:
        return slice(self.first_slope, self.first_slope + len(self.location))

    @property
    def size(self) -> int:
        return self.first_slope + len(self.location) + len(self.third)

    @property
    def is_scaled(self) -> bool:
        return bool(self.third) and self.steps is None

    @property
    def row_cost(self) -> int:
        """Beside a row of a small cumulative model, roughly."""
        if self.family == "cumulative":
            return 1 + (self.size - self.first_slope + 2 * self.own) ** 2 // 1000
        return self.levels // 3 + 1 + self.size**2 // 1000

    def by_parameter(self, by_column: Floats, others: float) -> Floats:
        """From a number for each column to one for each parameter."""
        own = [others] * (self.own - len(self.nominal)) + [by_column[j] for j in self.nominal]
        rest = by_column[[*self.location, *self.third]]
        return np.concatenate([np.array(own).repeat(self.levels - 1), rest])

    def without_third(self) -> Form:
        return replace(self, third=(), steps=None)


class RatedRows:
    """The designs' columns side by side, in blocks that suit the largest form to be fitted."""

    def __init__(
        self, sample: Sample, designs: Sequence[Design], grades: Codes, largest: Form,
        workers: Workers,
    ) -> None:  # fmt: skip
        by_level = grades if largest.family in ("cumulative", "sequential") else None
        width = (
            sum(len(design.names) for design in designs) if largest.family == "cumulative" else None
        )
        blocks = RowBlocks(sample, largest.size, largest.row_cost, workers, by_level, width=width)
        self.blocks = blocks
        packed = [design.pack(blocks.place, sample.count, workers) for design in designs]
        self.columns = [column for matrix, _ in packed for column in matrix.values.T]
        self.grades, self.counts = blocks.move(grades), blocks.move(sample.counts)
        self.weight, self.offset = blocks.move(sample.weight), blocks.move(sample.offset)
        self.totals = _core.tally(self.grades, int(self.grades.max()) + 1, self.weight, None)
        for j, shift in self._describe_columns(designs, largest):
            self.columns[j] += shift

    def _describe_columns(self, designs: Sequence[Design], form: Form) -> list[tuple[int, float]]:
        """Also says which columns to move back off their centres, and by how much."""
        self.reach = np.concatenate([design.reach for design in designs])
        self.centre = np.concatenate([design.layout.centre for design in designs])
        self.scale = np.concatenate([design.scale for design in designs])
        # An offset has no coefficient to absorb the new unit that centring gives a scale.
        moved = form.third if form.is_scaled and self.offset is not None else ()
        shifts = [(j, self.centre[j] * self.scale[j]) for j in moved]
        for j, shift in shifts:
            self.centre[j], self.reach[j] = 0.0, self.reach[j] + abs(shift)
        return shifts

    def likelihood(self, form: Form, **options: Any) -> StepLikelihood:
        return StepLikelihood(self, form, **options)

    def sums_within(self, limits: Floats) -> Floats:
        return sums_within(self.columns, self.weight, limits)

    @property
    def basis(self) -> Basis:
        return Basis.of("a full likelihood of one rating", self.totals)


class StepLikelihood:
    def __init__(
        self, rows: RatedRows, form: Form, with_offset: bool = True, usual: Floats | None = None
    ) -> None:
        """Given each column's `usual` range, a row far outside one counts for little."""
        self.rows, self.form = rows, form
        self._offset = rows.offset if with_offset else None
        weight = rows.weight if usual is None else tamed(rows.columns, rows.weight, usual)
        self._kernel = self._kernel_for(rows.grades, weight)
        self._reach = form.by_parameter(rows.reach, 1.0)

    def _kernel_for(self, grades: Codes, weight: Floats | None) -> _core.Steps:
        form, columns = self.form, self.rows.columns
        parts = [[columns[j] for j in part] for part in (form.nominal, form.location, form.third)]
        return _core.Steps(
            form.family, form.link, form.levels, parts, form.steps, grades, weight, self._offset
        )

    def __call__(self, point: Floats, outer: bool = False) -> Evaluation:
        """`outer` is for the cumulative family: the information is then that of the scores."""
        return self.rows.blocks.evaluate_all(self._kernel, point, self._reach, outer)

    def score_products(self, point: Floats) -> Floats:
        return self.rows.blocks.score_products(self._kernel, point, np.arange(len(point)))

    def expected_information(self, point: Floats, chances: Floats) -> Floats:
        """Fisher's, from the probabilities at `point`: the sample's rows by levels."""
        rows, information = self.rows, np.zeros((len(point), len(point)))
        for level, chance in enumerate(chances.T):
            weight = rows.blocks.move(chance.copy()) * (1 if rows.weight is None else rows.weight)
            kernel = self._kernel_for(np.full_like(rows.grades, level), weight)
            information += rows.blocks.evaluate_all(kernel, point, self._reach).information
        return information

    def start(self) -> Floats:
        """No slopes, and the thresholds that then give each level its share of the rows."""
        form, point = self.form, np.zeros(self.form.size)
        point[: form.levels - 1] = fitting_thresholds(self.rows.totals, form.link, form.family)
        return point

    def count_crossings(self, point: Floats) -> int:
        """The rows at which some cumulative curve lies above the next."""
        form = self.form
        may_cross = form.family == "cumulative" and (form.nominal or form.steps is not None)
        return self._count_crossings(point) if may_cross else 0

    def _count_crossings(self, point: Floats) -> int:
        form, rows = self.form, self.rows
        moving, effects = [*form.nominal], point[: form.first_slope].reshape(form.own, -1)
        if form.steps is not None:
            moving += form.third
            effects = np.vstack([effects, -np.outer(point[form.slopes.stop :], form.steps)])
        gaps = np.diff(effects).T
        gaps = gaps[gaps[:, 0] < np.abs(gaps[:, 1:]) @ rows.reach[moving]]  # those that may close
        count = 0
        for begin, end in cut_blocks(len(rows.grades), 4096) if len(gaps) else ():
            x = np.array([rows.columns[j][begin:end] for j in moving])
            crossed = (gaps[:, 1:] @ x < -gaps[:, :1]).any(axis=0)
            count += crossed.sum() if rows.counts is None else rows.counts[begin:end] @ crossed
        return int(count)
