"""Roots: Fisher scoring for equations that are the gradient of nothing, and one in a bracket."""

import math
from collections.abc import Callable

import numpy as np

from ordsurv._arrays import Floats, Mask
from ordsurv._engine.curvature import solve
from ordsurv._engine.newton import MAX_ITERATIONS, Evaluation, Maximum, Objective

_MEMORY = 4  # of earlier steps
_SETTLED = 1e-17  # the squared size of the equations, for each unit of weight


def _step(at: Evaluation | None, free: Mask) -> tuple[Floats, float]:
    """The scoring step, and the equations' squared size in the information's metric."""
    step = np.zeros(len(free))
    if at is None or not math.isfinite(at.gradient.dot(at.information.diagonal())):
        return step, math.inf
    step[free] = solve(at.information[free][:, free], at.gross[free], at.gradient[free])
    return step, float(step @ at.gradient)


@np.errstate(over="ignore", invalid="ignore")  # a wild trial point is refused, not reported
def find_root(equations: Objective, point: Floats, held: Mask, weight: float) -> Maximum:
    """Solve for all but the `held` parameters. An evaluation's `gradient` is the equations' value.

    Scoring alone converges linearly, so each step also cancels what the last few predict of the
    next (Anderson, 1965).
    """
    at, free = equations(point), ~held
    assert at is not None
    step, size = _step(at, free)
    history: list[tuple[Floats, Floats]] = []
    for _ in range(MAX_ITERATIONS):
        if size <= _SETTLED * weight:
            return Maximum(point + step, at, not held.any(), held)
        trials = [point + step / 2**k for k in range(8)]
        if history:
            moved, changed = np.array(history[-_MEMORY:]).transpose(1, 0, 2)
            weighed = changed @ at.information
            products = weighed @ changed.T
            mix = solve(products, products.diagonal() * 1e4, weighed @ step)
            trials.insert(0, point + step - mix @ (moved + changed))
        for trial in trials:
            new_step, new_size = _step(new := equations(trial), free)
            if new is not None and new_size < 4 * size:
                break
        else:
            break
        history.append((trial - point, new_step - step))
        point, at, step, size = trial, new, new_step, new_size
    return Maximum(point, at, False, held)


def root_between(function: Callable[[float], float], low: float, high: float) -> float:
    """Where a rising function is zero, or else the nearer end, by Ridders's method.

    scipy.optimize has it too, but takes longer to import than a small fit does to run.
    """
    below, above = function(low), function(high)
    root = low if below >= 0 else high
    while below < 0 < above:
        middle = (low + high) / 2
        between, last = function(middle), root
        root = middle - (middle - low) * between / math.sqrt(between**2 - below * above)
        if abs(root - last) <= 1e-14 * (1 + abs(root)) and high - low < 0.1:
            break
        for place, value in (middle, between), (root, function(root)):
            if low <= place <= high:
                low, below = (place, value) if value <= 0 else (low, below)
                high, above = (place, value) if value >= 0 else (high, above)
    return root
