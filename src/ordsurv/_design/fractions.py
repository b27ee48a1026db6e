"""Numbers that are simple fractions but for rounding, such as months written as decimal years."""

from math import remainder

import numpy as np

from ordsurv._arrays import Floats, Mask

TIE_TOLERANCE = 1e-12  # relative

# Of a year, or of another unit; as a column, to try them all at once.
_PARTS = np.array([1, 12, 24, 52, 100, 252, 360, 365, 366, 1461, 1e6])[:, None]
_RECURRING = _PARTS[1:-1, 0].tolist()


def as_fractions(values: Floats, noise: Floats | float) -> Floats:
    """The nearest multiples of one simple fraction, if every value is within `noise` of one."""
    noise, few = np.broadcast_to(noise, values.shape), slice(None, None, 1 + len(values) // 50)
    probes = np.round(values[few] * _PARTS) / _PARTS
    for parts in _PARTS[~(np.abs(probes - values[few]) > noise[few]).any(axis=1)]:
        near = np.round(values * parts) / parts
        if not np.count_nonzero(np.abs(near - values) > noise):
            return near
    return values


def has_decimals(values: Floats, most: int) -> Mask:
    """But for the last bit or two, which a JSON parser may get wrong."""
    return np.isclose(values.round(most), values, 1e-15, 0)


def _fitting_parts(values: list[float], noise: float) -> list[float]:
    """The numbers of parts of which each value is a whole number, to within `noise`."""
    fitting = _RECURRING
    for x in values:
        if not (fitting := [n for n in fitting if abs(remainder(x * n, 1)) < noise * n]):
            break
    return fitting


def recur(values: list[float], noise: float) -> bool:
    """Are these few within `noise` of simple fractions, some of which have endless decimals?"""
    values = [x for x in values if x % 1]
    return bool(_fitting_parts(values, noise)) and any(round(x, 7) != x for x in values)


def last_decimal(values: Floats) -> float:
    """Its unit, if these few are simple fractions, several such units apart, rounded; or else 0."""
    values = as_decimals(values)
    unit = next((10.0**-k for k in range(2, 11) if has_decimals(values, k).all()), 0.0)
    parts = _fitting_parts(values.tolist(), 0.501 * unit)
    is_rounded = bool(parts) and not has_decimals(values * parts[0], 0).all()
    return unit if is_rounded and parts[0] * unit < 0.39 else 0.0


@np.errstate(invalid="ignore")  # infinities stay as they are
def widened(narrow: Floats) -> Floats:
    """Values that were stored as float32, as the fractions that they stand for if there are any."""
    noise = np.abs(np.spacing(narrow.astype(np.float32)), dtype=float) / 2
    return as_fractions(narrow.astype(float), noise)


@np.errstate(all="ignore")
def as_decimals(values: Floats) -> Floats:
    """Each that is a float32, as the decimal of up to six digits that it stands for, if any."""
    is_narrow = (values.astype(np.float32) == values) & (values != np.floor(values))
    if not np.count_nonzero(is_narrow):
        return values
    narrow, values = values[is_narrow], values.copy()
    unit = 10.0 ** (5 - np.floor(np.log10(np.abs(narrow)))).clip(0, 22)
    near = np.round(narrow * unit) / unit
    values[is_narrow] = np.where(near.astype(np.float32) == narrow, near, narrow)
    return values
