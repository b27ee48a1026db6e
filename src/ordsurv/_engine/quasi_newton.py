"""A rough climb for objectives whose Hessian costs many gradients: BFGS between exact ones."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ordsurv._arrays import Floats
from ordsurv._engine.curvature import with_positive_curvature
from ordsurv._engine.newton import Evaluation, Objective, maximise

Slope = Callable[[Floats], tuple[float, Floats] | None]
"""The objective's value and gradient alone, or None outside the parameter space."""

_ROUNDS = 8
_STEPS = 25  # for each exact Hessian


def _updated(information: Floats, move: Floats, fall: Floats) -> Floats:
    """BFGS's correction, for a `move` over which the gradient had this `fall`."""
    pull = information @ move
    if not (bend := move @ pull) > 0:
        return information
    if (seen := move @ fall) < 0.2 * bend:  # Powell's damping keeps it positive
        fall = pull + 0.8 * bend / (bend - seen) * (fall - pull)
    sides = np.array([fall, pull])
    return information + (sides.T / [move @ fall, -bend]) @ sides


def _updating(slope: Slope, point: Floats, at: Evaluation) -> Objective:
    def objective(trial: Floats) -> Evaluation | None:
        nonlocal point, at
        if (found := slope(trial)) is None or not np.isfinite(found[0] + found[1].sum()):
            return None
        information = _updated(at.information, trial - point, at.gradient - found[1])
        new = replace(at, loglik=found[0], gradient=found[1], information=information)
        point, at = (
            (trial, new)
            if new.loglik >= at.loglik
            else (point, replace(at, information=information))
        )
        return new

    return objective


def climb_roughly(
    objective: Objective, slope: Slope, point: Floats, enough: float
) -> tuple[float, Floats]:
    """The height and the place from which a fresh Hessian leads less than `enough` higher."""
    for _ in range(_ROUNDS):
        at = objective(point)
        assert at is not None
        height, at.information = at.loglik, with_positive_curvature(at.information, at.gross)
        found = maximise(_updating(slope, point, at), point, at, enough, iterations=_STEPS)
        if found.last.loglik < height + enough:
            return found.last.loglik, found.point
        point = found.point
    return found.last.loglik, point
