"""Rows with wild values, found from sums alone, so that no order or partitioning matters."""

from collections.abc import Callable, Sequence

import numpy as np

from ordsurv._arrays import Floats

_REACH = 3.3  # deviations, of a column's usual values
_FIRST_REACH = 2.0  # a fifth of the rows cannot hide in the deviation that they cause
_MOST_ROUNDS = 40


def sums_within(columns: Sequence[Floats], weight: Floats | None, limits: Floats) -> Floats:
    """By column, of its values between its two limits: the weight, the sum and that of squares."""
    sums = np.zeros((len(columns), 3))
    for j, (x, (low, high)) in enumerate(zip(columns, limits, strict=True)):
        if low < high:
            x = np.ascontiguousarray(x)
            counted = ((x > low) & (x < high)) * (1.0 if weight is None else weight)
            sums[j] = counted.sum(), counted @ x, (counted * x) @ x
    return sums


def usual_ranges(sums: Callable[[Floats], Floats], reach: Floats) -> Floats | None:
    """Each column's limits, by trimming until its deviation settles. None if none is wild.

    `reach` is the columns' largest size, which for an indicator is exactly 1.
    """
    limits = np.tile([-np.inf, np.inf], (len(reach), 1))
    deviation, is_open, is_wild = np.full(len(reach), np.inf), reach != 1, reach != 1
    for turn in range(_MOST_ROUNDS):
        if not is_open.any():
            break
        with np.errstate(invalid="ignore"):
            weight, total, squares = sums(np.where(is_open[:, None], limits, 0)).T
            mean = total / weight
            spread = np.sqrt(squares / weight - mean**2)
        # The first trim leaves a normal 0.88 of its deviation, and a rare flag none.
        is_open &= (spread < (0.8 if turn == 1 else 0.9) * deviation) & (spread > 1e-6 * abs(mean))
        is_wild = is_open.copy() if turn == 1 else is_wild
        deviation[is_open], width = spread[is_open], _REACH if turn else _FIRST_REACH
        limits[is_open] = (mean + np.outer([-width, width], spread)).T[is_open]
    return np.where(is_wild[:, None], limits, [-np.inf, np.inf]) if is_wild.any() else None


def tamed(columns: Sequence[Floats], weight: Floats | None, usual: Floats) -> Floats:
    """The weights over the square of how many times a row's wildest value outreaches the usual."""
    excess = np.ones(len(columns[0]))
    for x, (low, high) in zip(columns, usual, strict=True):
        if high < np.inf:
            np.maximum(excess, np.abs(2 * x - low - high) / (high - low), out=excess)
    return (1.0 if weight is None else weight) / excess**2
