"""The best spline whose cumulative hazard never falls.

The likelihood asks for a rise only where an event is seen exactly, so with few or censored events
the free maximum can be no distribution at all. A cubic rises if its Bernstein coefficients do,
and over short stretches nearly only then: those are linear constraints, held by a log barrier.
"""

from functools import partial

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Floats
from ordsurv._engine.newton import Evaluation, Maximum, Objective, maximise
from ordsurv._survival.families import Clock

_STRETCHES = 16  # between two knots
# From a cubic's values at 0, 1/3, 2/3 and 1 to the differences of its Bernstein coefficients.
_RISES = np.array([[-11, 18, -9, 2], [7, -27, 27, -7], [-2, 9, -18, 11]]) / 6
_GAPS = 10.0 ** np.arange(1, -6, -1)  # the most log-likelihood that each barrier in turn may cost


def rises(clock: Clock) -> Floats:
    """Rows that give the spline's slopes, and its control points, from its parameters."""
    size = len(clock.knots)
    grid = np.interp(
        np.arange(3 * _STRETCHES * (size - 1) + 1) / (3 * _STRETCHES), np.arange(size), clock.knots
    )
    kernel = _core.Lifetime("cloglog", clock.kind, clock.knots, np.ones(size + 1))
    points = 3 * np.arange(len(grid) // 3)[:, None] + np.arange(4)
    steps = _RISES @ kernel.read_clock(grid)[2:].T[points]
    steps[..., 0] = 0  # the intercept's, but for rounding
    return (steps / steps[..., 1:2]).reshape(-1, size)


def _with_barrier(
    likelihood: Objective, limits: Floats, strength: float, point: Floats
) -> Evaluation | None:
    size = limits.shape[1]
    room = limits @ point[:size]
    if room.min() <= 0 or (at := likelihood(point)) is None:
        return None
    pulls = limits / room[:, None]
    curvature = strength * pulls.T @ pulls
    at.loglik += strength * np.log(room).sum()
    at.gradient[:size] += strength * pulls.sum(axis=0)
    at.information[:size, :size] += curvature
    at.gross[:size] += curvature.diagonal()
    return at


def maximise_rising(likelihood: Objective, limits: Floats, point: Floats, unit: float) -> Maximum:
    """From a point that keeps to the `limits` of `rises`. `unit` is that of the log-likelihood."""
    for gap in _GAPS:
        objective = partial(_with_barrier, likelihood, limits, gap * unit / len(limits))
        best = maximise(objective, point, objective(point))
        if (limits @ best.point[: limits.shape[1]]).min() > 0:  # a last step goes unchecked
            point = best.point
    return Maximum(point, likelihood(point) or best.last, best.converged, best.runaway)
