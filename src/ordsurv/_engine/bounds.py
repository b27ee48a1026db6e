"""Newton's step when some parameters may not fall below zero: an active set on the quadratic."""

import numpy as np

from ordsurv._arrays import Floats, Mask
from ordsurv._engine.curvature import solve, with_positive_curvature


def bounded_step(gradient: Floats, information: Floats, point: Floats, bounded: Mask) -> Floats:
    """A feasible step. A parameter that meets its bound lands exactly on it."""
    some = np.flatnonzero(~(bounded & (point <= 0) & (gradient <= 0)))
    gross, gradient = np.abs(information.diagonal()[some]), gradient[some]
    information = with_positive_curvature(information[some][:, some], gross)
    room = np.where(bounded[some], point[some], np.inf)
    step, free = np.zeros(len(some)), np.ones(len(some), bool)
    while True:
        way, slope = np.zeros(len(some)), gradient - information @ step
        way[free] = solve(information[free][:, free], gross[free], slope[free])
        passes = np.flatnonzero(room + step + way < 0)
        if not len(passes):
            break
        shares = (room + step)[passes] / -way[passes]
        step, first = np.maximum(step + shares.min() * way, -room), passes[shares.argmin()]
        step[first], free[first] = -room[first], False
    whole = np.zeros(len(point))
    whole[some] = step + way
    return whole
