"""A penalised objective that seldom computes its information, which may cost many gradients."""

from collections.abc import Callable

from ordsurv import _core
from ordsurv._arrays import Floats
from ordsurv._engine.newton import Evaluation
from ordsurv._engine.penalty import Penalty

_STILL = 1e-5  # a mean square move of the linear predictor, over which the information holds
_STILL_ROW = 2e-3  # and the most that one column may move any row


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
            # A thin level moves few rows, but its own curvature rests on those.
            is_still = _core.within(move * kept.reach, -_STILL_ROW, _STILL_ROW)
            if is_still and move @ kept.information @ move <= self._still:
                at = self._likelihood(point, False)
                at.information, at.gross = kept.information, kept.gross
                return self._penalty.apply(at, point, 1e-6)
        self._kept = point, self._likelihood(point, True)
        return self._penalty.apply(self._kept[1], point, 1e-6)
