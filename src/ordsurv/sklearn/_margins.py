"""Minimises sum L(+-(threshold_k - x'b)) + alpha * sum(b^2) / 2 by Newton's method.

The hinge's kink and the thresholds' order are met by a logarithmic barrier whose weight falls
towards zero: an interior-point method with the slack variables solved in closed form.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Codes, Floats
from ordsurv._engine.blocks import Workers, cut_blocks
from ordsurv._engine.curvature import mirror
from ordsurv._engine.newton import Evaluation, Maximum, maximise

_TERMS_IN_BLOCK = 16_384
_BARRIERS = 10.0 ** -np.arange(10)
_ROUNDING = 1e-14  # of the loss

Loss = Callable[[Floats, float], tuple[float, Floats, Floats]]
"""From margins and the barrier's weight: the total, minus the slopes, and the curvatures."""


def _logistic(margins: Floats, barrier: float) -> tuple[float, Floats, Floats]:
    logs, slope = np.empty((2, margins.size))
    _core.link_logprob("logit", np.full(margins.size, -np.inf), margins.ravel(), logs, slope)
    pull = -slope.reshape(margins.shape)
    return -logs.sum(), pull, pull * (1 - pull)


def _hinge(margins: Floats, barrier: float) -> tuple[float, Floats, Floats]:
    """The least, over s, of s - barrier * (log(s) + log(s - short)), but for a constant."""
    short = 1 - margins
    root = np.sqrt(short * short + 4 * barrier**2)
    wide = root + 2 * barrier
    total = (short + root).sum() / 2 - barrier * np.log(wide).sum()
    return total, 0.5 + 0.5 * short / wide, barrier / (root * wide)


LOSSES: dict[str, Loss] = {"logistic": _logistic, "hinge": _hinge}


class MarginProblem:
    """The parameters are the thresholds, then the slopes of the standardised columns.

    The lowest and the highest grade must have rows. Those of a block share a grade, and so
    their thresholds and signs.
    """

    def __init__(
        self, x: Floats, grades: Codes, is_immediate: bool, margin: str, alpha: float,
        workers: Workers,
    ) -> None:  # fmt: skip
        self._counts = np.bincount(grades)
        self._steps = steps = len(self._counts) - 1
        place, starts = _core.counting_sort(grades, steps + 1)
        self._centre, self._unit = x.mean(axis=0), x.std(axis=0)
        self._x = _core.Matrix(len(x), x.shape[1], zeroed=False)
        columns = _core.Columns([(column, None, -1) for column in x.T], len(x))
        reach = columns.pack(self._x, self._centre, 1 / self._unit, place, None, 0, len(x))[0]
        self._reach = np.r_[np.ones(steps), reach]
        self._ridge = np.r_[np.zeros(steps), alpha / self._unit**2]
        self._is_immediate, self._loss, self._workers = is_immediate, LOSSES[margin], workers
        self._blocks = []
        for grade in map(int, np.flatnonzero(self._counts)):
            near = np.arange(max(grade - 1, 0), min(grade + 1, steps))
            own, first = near if is_immediate else np.arange(steps), int(starts[grade])
            signs = np.where(own >= grade, 1.0, -1.0)
            for begin, end in cut_blocks(int(self._counts[grade]), _TERMS_IN_BLOCK // len(own)):
                self._blocks.append((own, signs, first + begin, first + end))

    def _sums(
        self, point: Floats, barrier: float, own: Codes, signs: Floats, begin: int, end: int
    ) -> Floats:
        """The information's lower triangle, and under it the gradient and the loss."""
        x, slopes = self._x.values[begin:end], slice(self._steps, len(point))
        margins = signs[:, None] * (point[own, None] - x @ point[slopes])
        total, pull, curvature = self._loss(margins, barrier)
        weight = np.empty(end)  # the kernel counts from row 0, but reads only the block
        curvature.sum(axis=0, out=weight[begin:])
        sums = np.zeros((len(point) + 1, len(point) + 1))
        sums[own, own] = curvature.sum(axis=1)
        sums[slopes, own] = -(curvature @ x).T
        sums[slopes, slopes] = self._x.gram(weight, begin, end)
        sums[-1, own], sums[-1, slopes] = signs * pull.sum(axis=1), -(signs @ pull) @ x
        sums[-1, -1] = total
        return sums

    def _evaluate(self, barrier: float, level: float, point: Floats) -> Evaluation | None:
        gaps = np.diff(point[: self._steps])
        keeps_order = self._is_immediate and barrier > 0
        if keeps_order and (gaps <= 0).any():
            return None
        sums = self._workers.sum(self._sums, [(point, barrier, *block) for block in self._blocks])
        ridge = self._ridge + barrier  # or the barrier would push separated levels apart for ever
        loss, gradient = sums[-1, -1] + ridge @ point**2 / 2, sums[-1, :-1] - ridge * point
        information = mirror(sums[:-1, :-1]) + np.diag(ridge)
        if keeps_order:
            pushes = np.diff(np.eye(self._steps, len(point)), axis=0) / gaps[:, None]
            loss -= barrier * np.log(gaps).sum()
            gradient += barrier * pushes.sum(axis=0)
            information += barrier * pushes.T @ pushes
        return Evaluation(-loss - level, gradient, information, information.diagonal(), self._reach)

    def _follow_barrier(self, point: Floats) -> Maximum:
        starts = [point]
        for barrier in _BARRIERS:
            tried = [(at, x) for x in starts if (at := self._evaluate(barrier, 0.0, x)) is not None]
            at, start = max(tried, key=lambda pair: pair[0].loglik)
            # Measured from its start, or the optimiser would take these small gains for noise.
            level, at.loglik = at.loglik, 0.0
            rounding = _ROUNDING * abs(level)
            objective = partial(self._evaluate, barrier, level)
            best = maximise(objective, start, at, enough=max(barrier / 10, rounding), settled=0)
            if barrier < 100 * rounding:
                break
            # Near its end the path is straight, and each stage is a tenth of the one before.
            point, starts = best.point, [best.point, best.point + (best.point - point) / 10]
        return best

    def solve(self) -> tuple[Floats, Floats, Maximum]:
        """The thresholds and the slopes, on the columns as given."""
        below = (self._counts + 0.5).cumsum()
        start = np.r_[np.log(below[:-1] / (below[-1] - below[:-1])), np.zeros(len(self._unit))]
        best = None
        if self._loss is _logistic and (self._counts.all() or not self._is_immediate):
            objective = partial(self._evaluate, 0.0, 0.0)
            best = maximise(objective, start, objective(start))
        if best is None or (self._is_immediate and (np.diff(best.point[: self._steps]) < 0).any()):
            best = self._follow_barrier(start)
        slopes = best.point[self._steps :] / self._unit
        thresholds = np.maximum.accumulate(best.point[: self._steps])  # ties differ by rounding
        return thresholds + self._centre @ slopes, slopes, best
