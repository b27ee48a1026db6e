"""The correlation between a unit's visits, by two-stage quasi-least squares.

`square` is q_ss for each visit, and `lagged` its q with the last visit (ar1) or the sum of those
with all the earlier ones (equal).
"""

import math
from typing import Protocol

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Array, Floats
from ordsurv._engine.scoring import root_between
from ordsurv._ordinal.gee.visits import Visits


class Working(Protocol):
    lowest: float

    def __init__(self, visits: Visits) -> None: ...

    def first_stage(self, square: Floats, lagged: Floats) -> float:
        """The a that minimises the weighted sum of r' C(a)^-1 r."""

    def without_bias(self, first: float) -> float: ...


class Autoregressive:
    lowest = -1.0

    def __init__(self, visits: Visits) -> None:
        self._weight = visits.weight
        self._pairs = (visits.number > 0).astype(np.int8) + (visits.number < visits.length - 1)

    def first_stage(self, square: Floats, lagged: Floats) -> float:
        both = np.einsum("i,i,i", self._weight, self._pairs, square)
        ratio = float(2 * np.einsum("i,i", self._weight, lagged) / both)
        return ratio / (1 + math.sqrt(max(1 - ratio * ratio, 0.0)))

    def without_bias(self, first: float) -> float:
        return 2 * first / (1 + first * first)


class Equal:
    def __init__(self, visits: Visits) -> None:
        self._visits = visits
        self._keys = int(visits.length.max()) + 1
        self._lengths = np.flatnonzero(_core.tally(visits.length, self._keys, None, None)[2:]) + 2
        self._weights = self._by_length(1.0)
        self._others = self._lengths - 1.0
        self.lowest = -1 / float(self._others[-1])

    def _by_length(self, values: Floats | float) -> Array:
        weighted = self._visits.weight * values
        return _core.tally(self._visits.length, self._keys, weighted, None)[self._lengths]

    def first_stage(self, square: Floats, lagged: Floats) -> float:
        others, own, cross = self._others, self._by_length(square), 2 * self._by_length(lagged)
        terms = np.array([-cross, 2 * others * own, others * ((others - 1) * own - cross)])

        def slope(a: float) -> float:
            constant, linear, quadratic = terms @ (1 + others * a) ** -2
            return float(constant + a * (linear + a * quadratic))

        return root_between(slope, self.lowest * (1 - 1e-9), 1.0)

    def without_bias(self, first: float) -> float:
        others = self._others
        weight = self._weights * others / (1 + others * first) ** 2
        top = weight @ (first * (first * (others - 1) + 2))
        return float(top / (weight @ (1 + first * first * others)))


WORKING: dict[str, type[Working]] = {"equal": Equal, "ar1": Autoregressive}
