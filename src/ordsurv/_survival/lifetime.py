"""A parametric lifetime's likelihood as an objective.

A point is the clock's parameters, then Q, then the coefficients, less those that are held fixed.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Array, Floats
from ordsurv._design.matrix import Design
from ordsurv._design.sample import Sample
from ordsurv._engine.blocks import Workers
from ordsurv._engine.inference import score_products
from ordsurv._engine.newton import Evaluation
from ordsurv._engine.row_blocks import RowBlocks
from ordsurv._engine.wild_rows import sums_within, tamed
from ordsurv._survival.censoring import EXACT, RIGHT, Endings
from ordsurv._survival.families import Clock

LARGEST_Q = 15.0  # the law is then all but its limit, a power or Pareto distribution


def _level_unwatched(at: Evaluation, pieces: int) -> None:
    """A piece in which no row is at risk holds only the rounding of H(time) - H(entry)."""
    size = at.gross[:pieces] + np.abs(at.gradient[:pieces])
    if len(empty := (size < 1e-10 * at.gross[:pieces].sum()).nonzero()[0]):
        at.gradient[empty] = at.gross[empty] = at.information[empty] = at.information[:, empty] = 0


class LifetimeLikelihood:
    def __init__(
        self,
        clock: Clock,
        link: str,
        design: Design,
        sample: Sample,
        endings: Endings,
        workers: Workers,
    ) -> None:
        self._clock, self._size, self._workers = clock, len(clock.knots), workers
        self._first = _core.padded(len(design.names))
        row_cost = 1 + 8 * (link == "gamma") + self._size // 4
        self._rows = rows = RowBlocks(sample, self._first + self._size + 1, row_cost, workers)

        def axis(times: Floats | None) -> Floats | None:
            """Under acceleration the offset is a change in the unit of time."""
            if times is None:
                return None
            if clock.accelerates and sample.offset is not None:
                return rows.move(clock.axis(times) - sample.offset)
            return rows.move(clock.axis(times))

        axes = map(axis, [endings.time, endings.upper, endings.entry])
        offset = None if clock.accelerates else sample.offset
        self._by_row: list[Any] = [
            rows.move(endings.kind),
            *axes,
            *map(rows.move, [endings.weight, offset]),
        ]

    def pack(self, design: Design, rows: int) -> None:
        """This comes second, so that the endings can be freed first."""
        self._x, reach = design.pack(self._rows.place, rows, self._workers)
        del self._rows.place
        self._all_reach = np.concatenate([np.ones(self._size + 1), reach])

    def _hold(self, link: str, whole: Floats) -> Floats:
        held = [*self._clock.fixed, *([] if link == "gamma" else [self._size])]
        self._link, self._whole = link, whole
        self.free: Array = np.array([k for k in range(len(whole)) if k not in held])
        return whole[self.free]

    def use_link(self, link: str, whole: Floats, usual: Floats | None = None) -> Floats:
        """From all the parameters, keeps the fixed ones and returns the others.

        Rows that lie outside the `usual` ranges then count for less.
        """
        point, (*ages, weight, offset) = self._hold(link, whole), self._by_row
        weight = weight if usual is None else tamed([*self._x.values.T], weight, usual)
        self._kernel = _core.Spells(self._x, *ages, weight, offset, self._size)  # type: ignore[call-arg]
        own = self.free <= self._size
        self._places = places = np.where(own, self.free + self._first, self.free - self._size - 1)
        row, column = np.maximum(places[:, None], places), np.minimum(places[:, None], places)
        self._hessian_places = row * _core.padded(self._kernel.size) + column
        self._reach = self._all_reach[self.free]
        return point

    def whole(self, point: Floats) -> Floats:
        whole = self._whole.copy()
        whole[self.free] = point
        return whole

    def _arguments(self, whole: Floats) -> tuple[_core.Lifetime, Floats]:
        beta = np.zeros(self._first)
        beta[: len(whole) - self._size - 1] = whole[self._size + 1 :]
        return _core.Lifetime(self._link, self._clock.kind, self._clock.knots, whole), beta

    def __call__(self, point: Floats) -> Evaluation | None:
        whole = self.whole(point)
        if self._clock.accelerates and whole[1] <= 0:
            return None
        places = self._places, self._hessian_places
        at = self._rows.evaluate(self._kernel, self._arguments(whole), *places, self._reach)
        if self._clock.kind == "piecewise":
            _level_unwatched(at, self._size)
        if self._link == "gamma":
            is_shape, size = self.free == self._size, abs(point[self._size])
            at.longest_step = np.where(is_shape, 1 + size / 2, np.inf)
            at.at_edge = is_shape if size > LARGEST_Q else None
        return at

    def score_products(self, point: Floats) -> Floats:
        arguments = self._arguments(self.whole(point))
        return self._rows.score_products(self._kernel, arguments, self._places)

    def sums_within(self, limits: Floats) -> Floats:
        return sums_within([*self._x.values.T], self._by_row[-2], limits)

    def earliest_entry(self) -> float:
        """On the clock's axis; NaN if some row is watched from age zero."""
        return math.nan if (entry := self._by_row[3]) is None else float(entry.min())

    def moments(self) -> Floats:
        """X'X, and then rows of the columns' sums and of the number of rows."""
        x, products = self._x.values, score_products(self._x, None, self._workers)
        return np.vstack([products, x.sum(axis=0), np.full(x.shape[1], len(x))])

    def covariate_products(self) -> tuple[Floats, Floats]:
        """X'X about the columns' means, and its diagonal about their centres."""
        products, (sums, count) = np.split(self.moments(), [-2])
        return products - np.outer(sums, sums) / count, products.diagonal()


class Totals(NamedTuple):
    """Weighted sums over the rows."""

    events: float
    exact_events: float
    exposure: float
    ages: float
    widths: float  # of the intervals in which events lie
    event_ages: float
    log_stretch: float  # from the density on the clock's axis to that of the times

    @classmethod
    def of(cls, endings: Endings, clock: Clock) -> Totals:
        def total(values: Any, weight: Floats | None = endings.weight) -> float:
            return float(values.sum() if weight is None else (values * weight).sum())

        time, exact = endings.time, endings.kind == EXACT
        watched = time if endings.entry is None else np.fmin(time - endings.entry, time)
        exact_weight = None if endings.weight is None else endings.weight.compress(exact)
        stretch = total(clock.log_stretch(time.compress(exact)), exact_weight) + endings.log_widths
        widths = 0.0 if endings.upper is None else 2 * total(endings.middles - time)
        events = total(ended := endings.kind != RIGHT), total(exact)
        return cls(*events, total(watched), total(time), widths, total(time * ended), stretch)

    @property
    def rate(self) -> float:
        return self.events / (self.exposure or self.ages)


def first_guess(clock: Clock, rate: float, offset: Floats | None) -> Floats:
    """A constant hazard. Under an offset, one at which no row's hazard overflows."""
    if offset is None:
        return clock.start(rate)
    effect = -offset if clock.accelerates else offset
    slope = 1 / max(1.0, np.ptp(offset) / 10) if clock.accelerates and not clock.fixed else 1.0
    start, peak = clock.start(rate), slope * effect.max()
    start[clock.intercepts] -= peak + np.log(np.exp(slope * effect - peak).mean())
    if clock.accelerates:
        start[1] = slope
    return start


class Problem(NamedTuple):
    sample: Sample
    design: Design
    clock: Clock
    totals: Totals
    events: int
    likelihood: LifetimeLikelihood
    guess: Floats  # of the clock's parameters
