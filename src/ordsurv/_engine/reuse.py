"""A penalised objective that seldom computes its information, which may cost many gradients."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ordsurv._arrays import Floats
from ordsurv._engine.newton import Evaluation, Objective, maximise
from ordsurv._engine.penalty import Penalty

_STILL = 1e-5  # a mean square move of the linear predictor, over which the information holds


class SparingObjective:
    """`likelihood(point, False)` may leave out the information.

    `events` is about the information of the linear predictor itself.
    """

    def __init__(
        self, likelihood: Callable[[Floats, bool], Evaluation], penalty: Penalty, events: float
    ) -> None:
        self._likelihood, self._penalty, self._still = likelihood, penalty, _STILL * events
        self._kept: tuple[Floats, Evaluation] | None = None

    def __call__(self, point: Floats) -> Evaluation:
        if self._kept is not None:
            move, kept = point - self._kept[0], self._kept[1]
            # The diagonal alone guards the moves along which the curvature has vanished.
            if max(move @ kept.information @ move, move**2 @ kept.gross) <= self._still:
                at = self._likelihood(point, False)
                at = replace(kept, loglik=at.loglik, gradient=at.gradient)
                return self._penalty.apply(at, point, 1e-6)
        self._kept = point, self._likelihood(point, True)
        return self._penalty.apply(self._kept[1], point, 1e-6)

    def approach(self, start: Floats, diagonal: Floats | None) -> Floats:
        """A point near the maximum: by BFGS, if the information is about this `diagonal`."""
        if diagonal is None:
            found = maximise(self, start, self(start), 300 * self._still)
        else:
            roughly = self._quasi_newton(diagonal)
            found = maximise(roughly, start, roughly(start), 4 * self._still, iterations=10)
        step = found.last.step
        return found.point + step if found.converged and step is not None else found.point

    def _quasi_newton(self, diagonal: Floats) -> Objective:
        information = np.diag(diagonal)
        before: tuple[Floats, Floats] | None = None

        def objective(point: Floats) -> Evaluation:
            nonlocal before, information
            at = self._likelihood(point, False)
            if before is not None:
                step = point - before[0]
                sides = np.array([before[1] - at.gradient, information @ step])
                if (curvatures := sides @ step).min() > 1e-8 * curvatures.max():
                    information = information + (sides.T * ([1, -1] / curvatures)) @ sides
            before, at.information, at.gross = (point, at.gradient), information, diagonal
            return self._penalty.apply(at, point, 1e-3)

        return objective
