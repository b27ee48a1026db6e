"""Newton's method with step halving, and the recognition of a maximum at infinity."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeGuard

import numpy as np

from ordsurv._arrays import Floats, Mask
from ordsurv._engine.curvature import ROUNDING, flat_parameters, least_curvature, solve

MAX_ITERATIONS = 200
SECOND_TRY = 40  # iterations from another start, which may be hopeless
ROUGHLY = 0.1  # a gain in log-likelihood that is not worth a step towards a starting point
SETTLED = 1e-7  # a step that moves no row's linear predictor further is the last
FLAT = 1e-13  # a gain below this share of the log-likelihood is lost in its rounding
NOISE = 1e-9  # the share of the log-likelihood that a step may lose to the kernels' own error
_NEARLY_FLAT = 100 * SETTLED  # the share of the gross curvature that a ridge may show so near
_FAR_OUT = 5.0  # on the linear predictor; a parameter still growing there at the end has run away


@dataclass(slots=True)
class Evaluation:
    loglik: float
    gradient: Floats
    information: Floats  # minus the Hessian
    gross: Floats  # the size of the sums behind each diagonal entry, before any cancelling
    reach: Floats  # how far one unit of each parameter can move a row's linear predictor
    longest_step: Floats | None = None
    at_edge: Mask | None = None  # parameters to hold, as near a bound as rounding allows
    step: Floats | None = None  # in place of Newton's, where the objective has kinks


Objective = Callable[[Floats], Evaluation | None]
"""Gives None outside the parameter space."""


@dataclass(slots=True)
class Maximum:
    point: Floats
    last: Evaluation  # the objective's last call, at most `settled` away from the point
    converged: bool
    runaway: Mask  # parameters with no finite best value


def highest(maxima: list[Maximum]) -> Maximum:
    """The first of those that rounding cannot tell from the highest."""
    top = max(found.last.loglik for found in maxima)
    return next(found for found in maxima if found.last.loglik >= top - 1e-11 * abs(top))


def _is_usable(at: Evaluation | None) -> TypeGuard[Evaluation]:
    return at is not None and math.isfinite(at.loglik + at.gradient.dot(at.information.diagonal()))


def _newton_step(at: Evaluation) -> Floats:
    if at.step is not None:
        return at.step
    if at.at_edge is None and np.count_nonzero(at.gross) == len(at.gross):
        return solve(at.information, at.gross, at.gradient)
    step, free = np.zeros(len(at.gross)), (at.gross != 0) | (at.gradient != 0)  # or no row tells
    if at.at_edge is not None:
        free &= ~at.at_edge
    if not free.any():
        return step
    step[free] = solve(at.information[np.ix_(free, free)], at.gross[free], at.gradient[free])
    return step


def _unsettled(at: Evaluation, tolerance: float = ROUNDING) -> Mask:
    if at.step is not None:
        return np.zeros(len(at.step), bool)
    if at.at_edge is None:
        return flat_parameters(at.information, at.gross, tolerance)
    unsettled, free = at.at_edge.copy(), ~at.at_edge
    unsettled[free] = flat_parameters(at.information[np.ix_(free, free)], at.gross[free], tolerance)
    return unsettled


def _look_closer(objective: Objective, point: Floats, at: Evaluation) -> tuple[Evaluation, Mask]:
    """A curved ridge is level only on its crest. Its curvature changes over even the last step."""
    if at.at_edge is not None or not _is_usable(closer := objective(point)):
        return at, _unsettled(at)
    before, after = (least_curvature(x.information, x.gross) for x in (at, closer))
    return closer, _unsettled(closer, ROUNDING + 100 * abs(after - before))


def _search_line(
    objective: Objective, point: Floats, at: Evaluation, step: Floats
) -> tuple[Floats, Evaluation] | None:
    if at.longest_step is not None:
        clipped = step.clip(-at.longest_step, at.longest_step)
        shrunk = step / max(1.0, (np.abs(step) / at.longest_step).max())
        step = clipped if clipped @ at.gradient > shrunk @ at.gradient else shrunk
    for _ in range(50):
        trial = objective(moved := point + step)
        if _is_usable(trial) and trial.loglik >= at.loglik - NOISE * abs(at.loglik):
            return moved, trial
        # Where the curvature has vanished, halving alone would take hundreds of tries.
        excess = (np.abs(step) * np.minimum(at.reach, 1) / (10 + np.abs(point))).max()
        step = step / max(2.0, excess)
    return None


@np.errstate(over="ignore", invalid="ignore")  # a wild trial point is refused, not reported
def maximise(
    objective: Objective,
    point: Floats,
    at: Evaluation | None,
    enough: float = 0.0,
    settled: float = SETTLED,
    iterations: int = MAX_ITERATIONS,
) -> Maximum:
    """Climb from `point`, where the objective is `at`. A gain below `enough` also ends it.

    Near a true maximum the steps shrink quadratically. Under separation the gains vanish while
    the steps stay long, and those steps name the parameters that are running away.
    """
    runaway = np.zeros(len(point), bool)
    if not _is_usable(at):
        raise ValueError("the likelihood is zero where the search starts: check the offset's size")
    if not len(point):
        return Maximum(point, at, True, runaway)
    size, stalled, previous = abs(at.loglik), 0, np.inf
    for _ in range(iterations):
        step = _newton_step(at)
        gain = float(step.dot(at.gradient))
        stalled = stalled + (gain >= previous / 100) if gain <= FLAT * size else 0
        if gain < enough:
            return Maximum(point, at, True, runaway)
        if np.abs(step).dot(at.reach) < settled or stalled == 3:
            runaway, movement = _unsettled(at, _NEARLY_FLAT), np.abs(step) * at.reach
            if stalled == 3 and movement.max() > 1e-4:
                runaway = _unsettled(at) | (movement > 1e-3 * movement.max())
            elif np.count_nonzero(runaway):
                at, runaway = _look_closer(objective, point + step, at)
            if np.count_nonzero(runaway):
                return Maximum(point, at, False, runaway)
            return Maximum(point + step, at, True, runaway)
        found = _search_line(objective, point, at, step)
        if found is None:
            at = objective(point) or at
            return Maximum(point, at, False, _unsettled(at))
        (point, at), previous = found, gain
    is_leaving = (step * np.sign(point) * at.reach > 1e-3) & (np.abs(point) * at.reach > _FAR_OUT)
    return Maximum(point, at, False, _unsettled(at) | is_leaving)
