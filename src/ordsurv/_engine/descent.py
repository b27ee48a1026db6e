"""A lasso's rough maximum by coordinate descent over a frame's own columns, with no Hessian.

Each round works on a quadratic in the linear predictor that is a sum over rows.
"""

from collections.abc import Callable
from itertools import count

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Array, Floats, Mask
from ordsurv._engine.blocks import cut_blocks
from ordsurv._engine.penalty import Penalty

Quadratic = Callable[[Floats, Floats, Floats], float]
"""Given the linear predictor, it fills each row's curvature and slope, and gives the height."""

NEAR = 0.8  # of its penalty: a slope that may soon bring its column in
_STILL = 4e-6  # a mean square error of the linear predictor that is left to Newton's method
_LEAST_ROUNDS, _COLUMNS_A_ROUND = 8, 8  # more rounds would cost more than the Hessian they save
_LONGEST_CALL = 2**27  # values, so that Ctrl-C need not wait


def _take_round(descent: _core.Descent, chosen: Array) -> float:
    descent.shift.fill(0)
    blocks = cut_blocks(len(chosen), _LONGEST_CALL // len(descent.shift))
    return sum([descent.take_turns(chosen[begin:end]) for begin, end in blocks])


@np.errstate(over="ignore", invalid="ignore")  # a wild step is halved
def descend(
    descent: _core.Descent, quadratic: Quadratic, penalty: Penalty, size: float
) -> tuple[Floats, Mask]:
    """The point, and the columns that may be in the model there.

    `size` is the sum of the rows' curvatures. A constant added to the linear predictor must change
    nothing. Most rounds skip the columns that are far from entering.
    """
    point, shift, eta = descent.point, descent.shift, descent.shift.copy()
    height = quadratic(eta, descent.curvature, descent.residual)
    chosen = every = np.arange(len(point))
    still, moved = _STILL * size, 0.0
    for turn in count(1):
        before, last, moved = point.copy(), moved, _take_round(descent, chosen)
        rate = min(moved / last, 0.5) if last else 0.5
        left = moved * rate / (1 - rate**0.5) ** 2  # if the moves go on shrinking so
        if left <= still and chosen is every:
            return point, descent.wanted(0.95)
        is_wanted = descent.wanted(NEAR)
        spare = turn - _LEAST_ROUNDS
        is_late = spare >= 0 and spare * _COLUMNS_A_ROUND >= np.count_nonzero(point)
        if is_late and chosen is every:
            break
        for _ in range(30):
            found = quadratic(trial := eta + shift, descent.curvature, descent.residual)
            if (found := found - penalty.size(point)) >= height:
                break
            point[:], shift[:] = (point + before) / 2, shift / 2
        else:
            return before, is_wanted | (before != 0)
        height, eta = found, trial
        is_due = is_late or turn == 2 or left * rate <= still
        chosen = every if is_due else is_wanted.nonzero()[0]
    return point, is_wanted
