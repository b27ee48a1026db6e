"""The maximum of Newton's quadratic less an l1 penalty.

Coordinate descent finds which coefficients are zero, but crawls among nearly collinear columns.
Between its spells, the others are therefore solved for together, with their signs held.
"""

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Floats
from ordsurv._engine.curvature import COLLINEAR, first_repeat, solve, with_positive_curvature
from ordsurv._engine.newton import Evaluation

_MOST_SPELLS = 30
_MOST_WORK = 3e10  # in all, as cubes of the size


def _with_signs_held(
    information: Floats, gross: Floats, slope: Floats, lasso: Floats, point: Floats
) -> Floats:
    """A move that gains, from a point with no zeros. No coefficient passes through zero."""
    net = slope - np.copysign(lasso, point)
    jump = solve(information, gross, net)
    room = np.where(jump * point < 0, -point / jump, np.inf)  # the share of the jump to reach zero
    first, best, gain = min(room.min(), 1.0), np.zeros(len(point)), 0.0
    for share in np.geomspace(first, 1, 8) if 0 < first < 1 else [1.0]:
        move = np.where(room <= share, -point, share * jump)
        if (found := move @ (net - information @ move / 2)) > gain:
            best, gain = move, found
    return best


def lasso_step(
    at: Evaluation, lasso: Floats, point: Floats, tolerance: float
) -> tuple[Floats, Floats]:
    """The step, and a gradient for which it would be Newton's: so it vanishes at a kink too."""
    information, slope, best, greatest = at.information, at.gradient.copy(), point.copy(), 0.0
    if np.count_nonzero(information.diagonal() <= COLLINEAR * at.gross):
        information = with_positive_curvature(information, at.gross)  # or that column is stuck
    for _ in range(min(1 + int(_MOST_WORK / len(point) ** 3), _MOST_SPELLS)):
        is_done, greatest = _core.lasso(information, slope, lasso, best, tolerance, greatest)
        if is_done or not len(free := best.nonzero()[0]) or not np.isfinite(slope).all():
            break
        rows = information[free]
        own = rows.take(free, axis=1), at.gross[free], slope[free], lasso[free], best[free]
        with np.errstate(all="ignore"):
            move = _with_signs_held(*own)
        best[free] += move
        slope -= move @ rows
    gradient = information @ (step := best - point)
    return step, gradient if step.dot(gradient) >= 0 else -gradient  # a loss would end the search


def merge_repeats(at: Evaluation, point: Floats) -> None:
    """Among a lasso's equal maxima, moves `point` to one in which no column repeats others."""
    while len(kept := point.nonzero()[0]):
        block, gross = at.information[kept].take(kept, axis=1), at.gross[kept]
        if not (last := first_repeat(block, gross)):
            return
        level = np.append(-solve(block[:last, :last], gross[:last], block[:last, last]), 1.0)
        moving = kept[: last + 1]
        level *= point[moving[-1]]  # the whole of it takes the last one to zero
        first = (shares := level / point[moving]).argmax()  # to get there
        point[moving] -= level / shares[first]
        point[moving[first]] = 0.0
