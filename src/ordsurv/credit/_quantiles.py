"""NumPy's medians and quantiles, less a cost that on a few thousand rows is most of theirs."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ordsurv._arrays import Array, Floats

_QUICK_TO_SORT = 3000  # values


def median_of(values: Floats) -> Floats:
    """Along the last axis, of at least one value and no NaN."""
    half, is_odd = divmod(values.shape[-1], 2)
    (ordered := values.copy()).partition(half)
    return ordered[..., half] if is_odd else (ordered[..., :half].max(-1) + ordered[..., half]) / 2


def settle(values: Floats, ranks: Sequence[int], begin: int = 0) -> None:
    """In place, with no NaN: these increasing ranks get the values that a sort would give them."""
    if not ranks:
        return
    if len(values) <= _QUICK_TO_SORT:
        return values.sort()
    middle = len(ranks) // 2
    if (place := ranks[middle] - begin) in (0, len(values) - 1):
        found = int(values.argmax() if place else values.argmin())
        values[[place, found]] = values[[found, place]]
    else:
        values.partition(place)
    settle(values[:place], ranks[:middle], begin)
    settle(values[place + 1 :], ranks[middle + 1 :], begin + place + 1)


def finite_span(ordered: Floats) -> list[int]:
    """In sorted values, where the finite ones begin and end."""
    return ordered.searchsorted([-sys.float_info.max, np.inf]).tolist()


def _neighbours(count: int, shares: Any) -> tuple[Array, Array, Floats]:
    places = np.multiply(shares, count - 1)
    below = places.astype(np.intp)
    return below, np.minimum(below + 1, count - 1), places - below


def quantile_ranks(count: int, shares: Any) -> list[int]:
    """The ranks that `quantiles_of` reads."""
    below, above, _ = _neighbours(count, shares)
    return below.tolist() + above.tolist()


def quantiles_of(ordered: Floats, shares: Any) -> Floats:
    """Of sorted, finite values."""
    below, above, beyond = _neighbours(len(ordered), shares)
    return ordered[below] + (ordered[above] - ordered[below]) * beyond
