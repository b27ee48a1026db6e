"""NumPy's medians and quantiles, less a cost that on a few thousand rows is most of theirs."""

import sys
from typing import Any

import numpy as np

from ordsurv._arrays import Floats


def median_of(values: Floats) -> float:
    """Of at least one value, none of them NaN."""
    half = len(values) // 2
    (ordered := values.copy()).partition(half)
    if len(values) % 2:
        return float(ordered[half])
    return float(ordered[ordered[:half].argmax()] + ordered[half]) / 2


def finite_span(ordered: Floats) -> list[int]:
    """In sorted values, where the finite ones begin and end, and where the gaps begin."""
    return ordered.searchsorted([-sys.float_info.max, np.inf, np.nan]).tolist()


def quantiles_of(ordered: Floats, shares: Any) -> Floats:
    """Of sorted, finite values."""
    places = np.multiply(shares, len(ordered) - 1)
    below = places.astype(np.intp)
    low, high = ordered[below], ordered.take(below + 1, mode="clip")
    return low + (high - low) * (places - below)
