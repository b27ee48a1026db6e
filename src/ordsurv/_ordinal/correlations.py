"""Correlation structures among raters. A new one is one class and one entry of STRUCTURES.

Arrays have a row for each `by` group. The optimiser moves free coordinates v, any of which give a
positive definite matrix; pairs of raters are in the order (0, 1), (0, 2), (1, 2), (0, 3), ...
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ordsurv._arrays import Array, Floats, Mask

EDGE = 1e3  # a free coordinate this large puts the matrix within 1e-6 of singular


class Mapped(NamedTuple):
    """Parameters as functions of the free coordinates."""

    values: Floats
    jacobian: Floats
    curvature: Callable[[Floats], Floats]  # from a gradient g, the sum of g_k Hessian(values_k)
    at_edge: Mask


class Structure(ABC):
    def __init__(self, raters: Sequence[Hashable]) -> None:
        self.raters = tuple(raters)
        self.later, self.earlier = np.tril_indices(len(raters), -1)

    @property
    def names(self) -> list[str]:
        return ["corr"]

    @property
    def parameter_of_pair(self) -> Array:
        return np.zeros(len(self.later), int)

    def pairs(self, values: Floats) -> Floats:
        """Each pair's correlation, and its first two derivatives in its parameter."""
        rho = values[:, self.parameter_of_pair]
        return np.stack([rho, np.ones(rho.shape), np.zeros(rho.shape)], axis=2)

    def matrices(self, values: Floats) -> Floats:
        result = np.tile(np.eye(len(self.raters)), (len(values), 1, 1))
        rho = self.pairs(values)[:, :, 0]
        result[:, self.later, self.earlier] = result[:, self.earlier, self.later] = rho
        return result

    def uninformed(self, together: Mask) -> int | None:
        """A pair that one group lacks and needs, given which pairs it has."""
        return None if together.any() else 0

    def in_doubt(self, shared: Array) -> Mask:
        """The groups that may have a second maximum of the other sign, given each pair's rows."""
        return np.zeros(len(shared), bool)

    @abstractmethod
    def from_free(self, free: Floats) -> Mapped: ...

    @abstractmethod
    def start(self, guess: Floats, together: Mask) -> Floats:
        """Free coordinates near a positive definite guess, whose pairs `together` were seen."""


class General(Structure):
    """R = L L', where row i of L is (v_i0, ..., v_i,i-1, 1) scaled to unit length."""

    def __init__(self, raters: Sequence[Hashable]) -> None:
        super().__init__(raters)
        self._column, self._row = np.triu_indices(len(raters), 1)  # of each parameter

    @property
    def names(self) -> list[str]:
        pairs = zip(self._column, self._row, strict=True)
        return [f"corr({self.raters[j]},{self.raters[k]})" for j, k in pairs]

    @property
    def parameter_of_pair(self) -> Array:
        return np.lexsort((self._column, self._row))

    def uninformed(self, together: Mask) -> int | None:
        return None if together.all() else int(together.argmin())

    def start(self, guess: Floats, together: Mask) -> Floats:
        root = np.linalg.cholesky(guess)
        return np.asarray(root[self._row, self._column] / root[self._row, self._row])

    def from_free(self, free: Floats) -> Mapped:
        row, column, identity = self._row, self._column, np.eye(len(self.raters))
        root = np.tile(identity, (len(free), 1, 1))
        root[:, row, column] = free
        largest = np.abs(root).max(axis=2)[:, row]
        norm = np.sqrt((root * root).sum(axis=2))
        root /= norm[:, :, None]
        entry, own_norm = root[:, row, column], norm[:, row]
        turn = (identity[column] - root[:, row] * entry[:, :, None]) / own_norm[:, :, None]
        moved = root @ turn.mT  # [j, a]: the change in L_j . L_row(a) with coordinate a
        same_row = row[:, None] == row
        jacobian = same_row * moved[:, column] + (column[:, None] == row) * moved[:, row]

        def curvature(gradient: Floats) -> Floats:
            by_pair = np.zeros(root.shape)
            by_pair[:, row, column] = by_pair[:, column, row] = gradient
            pull = by_pair @ root
            along = (pull * root).sum(axis=2)[:, row, None]
            cross = pull[:, row, column, None] * entry[:, None, :]
            square = entry[:, :, None] * entry[:, None, :]
            within = (along * (3 * square - np.eye(len(row))) - cross - cross.mT) * same_row
            between = by_pair[:, row[:, None], row] * (turn @ turn.mT)
            return np.asarray(within / own_norm[:, :, None] ** 2 + between)

        at_edge = (np.abs(free) > EDGE) & (np.abs(free) == largest)
        return Mapped((root @ root.mT)[:, row, column], jacobian, curvature, at_edge)


class _Single(Structure):
    """One parameter between `lowest` and 1: v / sqrt(1 + v^2), stretched to that range."""

    @property
    def lowest(self) -> float:
        return -1.0

    def from_free(self, free: Floats) -> Mapped:
        half, shrink = (1 - self.lowest) / 2, 1 / np.sqrt(1 + free * free)
        slope = half * shrink**3
        bend = -3 * slope * free * shrink**2
        values = 1 - half * (1 - free * shrink)
        return Mapped(values, slope[:, :, None], lambda g: (g * bend)[:, :, None], abs(free) > EDGE)

    def _free(self, value: float) -> Floats:
        unit = np.clip(1 - 2 * (1 - value) / (1 - self.lowest), -0.95, 0.95)
        return np.array([unit / np.sqrt(1 - unit * unit)])


class Equal(_Single):
    @property
    def lowest(self) -> float:
        return -1 / (len(self.raters) - 1)

    def start(self, guess: Floats, together: Mask) -> Floats:
        return self._free(guess[self.later, self.earlier][together].mean())


class Autoregressive(_Single):
    def pairs(self, values: Floats) -> Floats:
        lag = self.later - self.earlier
        bend = lag * (lag - 1) * values ** np.maximum(lag - 2, 0)
        return np.stack([values**lag, lag * values ** (lag - 1), bend], axis=2)

    @property
    def _tells_sign(self) -> Mask:
        return np.asarray((self.later - self.earlier) % 2 == 1)

    def uninformed(self, together: Mask) -> int | None:
        return None if together[self._tells_sign].any() else 0

    def in_doubt(self, shared: Array) -> Mask:
        return np.asarray(shared @ self._tells_sign < shared @ ~self._tells_sign)

    def start(self, guess: Floats, together: Mask) -> Floats:
        lags = self.later - self.earlier
        lag = lags[together & self._tells_sign].min()
        mean = guess[self.later, self.earlier][together & (lags == lag)].mean()
        return self._free(np.copysign(max(abs(mean), 0.01) ** (1 / lag), mean))


STRUCTURES: dict[str, type[Structure]] = {"general": General, "equal": Equal, "ar1": Autoregressive}
