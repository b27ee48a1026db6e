"""Numbers that are simple fractions but for rounding, such as months written as decimal years."""

import numpy as np

from ordsurv._arrays import Floats

_PARTS = 1, 12, 24, 52, 100, 252, 360, 365, 366, 1461, 10**6  # of a year, or of another unit


def as_fractions(values: Floats, noise: Floats | float) -> Floats:
    """The nearest multiples of one simple fraction, if every value is within `noise` of one."""
    for parts in _PARTS:
        near = np.round(values * parts) / parts
        if not np.count_nonzero(np.abs(near - values) > noise):
            return near
    return values


@np.errstate(invalid="ignore")  # infinities stay as they are
def widened(narrow: Floats) -> Floats:
    """Values that were stored as float32, as the fractions that they stand for if there are any."""
    noise = np.abs(np.spacing(narrow.astype(np.float32)), dtype=float) / 2
    return as_fractions(narrow.astype(float), noise)
