"""A value's place among those of a training column."""

import numpy as np

from ordsurv._arrays import Floats


class Ranks:
    """The share of training values below, with ties as a half. It keeps at most `most`."""

    def __init__(self, values: Floats, most: int | None = None) -> None:
        ordered = np.sort(values[~np.isnan(values)])
        if most is not None and len(ordered) > most:
            ordered = ordered[((np.arange(most) + 0.5) * len(ordered) / most).astype(int)]
        self._ordered = ordered

    def __call__(self, values: Floats) -> Floats:
        """NaN for a gap."""
        ordered = self._ordered
        doubled = ordered.searchsorted(values) + ordered.searchsorted(values, "right")
        return np.where(np.isnan(values), np.nan, doubled / (2 * len(ordered) or np.nan))
