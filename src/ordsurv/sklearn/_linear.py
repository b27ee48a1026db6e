"""The columns that a linear model can estimate, for the estimators that wrap the core's fits."""

import numpy as np
import pandas as pd

from ordsurv._arrays import Array, Floats
from ordsurv.sklearn._coding import Coding

_COLLINEAR = 1e-10  # a little wider than the core's limit, so that the core accepts the rest


def _independent(x: Floats) -> list[int]:
    """A Cholesky factorisation that passes over each column that earlier ones explain."""
    centred = x - x.mean(axis=0)
    centred /= np.maximum(centred.max(axis=0), -centred.min(axis=0))
    gram = centred.T @ centred
    factor, kept = np.zeros(gram.shape), list[int]()
    for j, row in enumerate(gram):
        rest = row - factor[: len(kept), j] @ factor[: len(kept)]
        if rest[j] > _COLLINEAR * row[j]:
            factor[len(kept)] = rest / np.sqrt(rest[j])
            kept.append(j)
    return kept


class LinearColumns:
    """Leaves out constant columns and, with no ridge, combinations of earlier ones.

    The core refuses both, but a fold or a full set of indicators makes them through no one's fault.
    """

    def learn(self, frame: pd.DataFrame, has_ridge: bool) -> Floats:
        self._coding = Coding(frame)
        x = self._coding.matrix(frame)
        low, high = x.min(axis=0), x.max(axis=0)
        self._kept: Array = np.flatnonzero(high - low > 1e-14 * np.abs(high))
        if not has_ridge:
            self._kept = self._kept[_independent(self._select(x))]
        self.names = [self._coding.names[j] for j in self._kept]
        return self._select(x)

    def _select(self, x: Floats) -> Floats:
        return x if len(self._kept) == x.shape[1] else x[:, self._kept]

    def matrix(self, frame: pd.DataFrame) -> Floats:
        return self._select(self._coding.matrix(frame))

    def table(self, x: Floats) -> pd.DataFrame:
        return pd.DataFrame(x, columns=self.names, copy=False)

    def spread(self, coefficients: Floats) -> Floats:
        """A coefficient for every coded column: zero for those left out."""
        every = np.zeros(len(self._coding.names))
        every[self._kept] = coefficients
        return every

    def role(self, name: str) -> str:
        """A name for a column of y that no covariate has."""
        return self.role(f"{name}_") if name in self.names else name
