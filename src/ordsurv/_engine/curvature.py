"""Linear algebra on an information matrix, which may be singular or indefinite.

`gross` is the size of the sums behind each diagonal entry, which sets the level of its noise.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import scipy

from ordsurv import _core
from ordsurv._arrays import Floats, Mask

COLLINEAR = 1e-11  # the share of a column's variance that earlier columns must leave unexplained
ROUNDING = 1e-13  # curvature below this share of the gross is noise
_SMALL = 112  # parameters, up to which the core is quicker than LAPACK


@lru_cache(maxsize=8)
def _lower_triangle(size: int) -> Mask:
    return np.tri(size, dtype=bool)


def mirror(lower: Floats) -> Floats:
    """The symmetric matrix with this lower triangle."""
    return np.where(_lower_triangle(len(lower)), lower, lower.T)


class _LargeCholesky:
    """As `_core.Cholesky`."""

    def __init__(self, information: Floats, gross: Floats, tolerance: float) -> None:
        self._factor, failed = scipy.linalg.lapack.dpotrf(information.T, lower=True)
        pivots = self._factor.diagonal()
        if failed:
            pivots = np.where(np.arange(len(gross)) < failed - 1, pivots, np.nan)
        sound = pivots**2 > tolerance * gross
        self.weak = None if sound.all() else int(sound.argmin())

    def solve(self, right: Floats) -> Floats:
        return scipy.linalg.lapack.dpotrs(self._factor, right, lower=True)[0]

    def inverse(self) -> Floats:
        return mirror(scipy.linalg.lapack.dpotri(self._factor, lower=True, overwrite_c=True)[0])


def _factor(
    information: Floats, gross: Floats, tolerance: float
) -> _core.Cholesky | _LargeCholesky:
    kind = _core.Cholesky if len(gross) <= _SMALL else _LargeCholesky
    return kind(information, gross, tolerance)


def _spectrum(information: Floats, gross: Floats) -> tuple[Floats, Floats, Floats]:
    # A tiny unit for an empty row would blow up the eigenvectors' rounding.
    root = np.sqrt(np.where(gross == 0, 1, np.maximum(np.abs(gross), 1e-200)))[:, None]
    values, vectors = np.linalg.eigh(information / root / root.T)
    return values, vectors, root


def solve(information: Floats, gross: Floats, right: Floats) -> Floats:
    """information^-1 right, with any negative or vanished curvature made positive."""
    if (factor := _factor(information, gross, ROUNDING)).weak is None:
        return factor.solve(right)
    values, vectors, root = _spectrum(information, gross)
    half = vectors / root / np.sqrt(np.maximum(np.abs(values), ROUNDING))
    return half @ (half.T @ right)


def invert(information: Floats, gross: Floats) -> Floats:
    """What `solve` multiplies by."""
    if (factor := _factor(information, gross, ROUNDING)).weak is None:
        return factor.inverse()
    return mirror(solve(information, gross, np.eye(len(gross))))


def with_positive_curvature(information: Floats, gross: Floats) -> Floats:
    """The matrix that `solve` inverts."""
    if _factor(information, gross, ROUNDING).weak is None:
        return information
    values, vectors, root = _spectrum(information, gross)
    half = vectors * root * np.sqrt(np.maximum(np.abs(values), ROUNDING))
    return half @ half.T


def least_curvature(information: Floats, gross: Floats) -> float:
    """In any direction, as a share of the gross."""
    return float(_spectrum(information, gross)[0][0])


def flat_parameters(information: Floats, gross: Floats, tolerance: float = ROUNDING) -> Mask:
    """The parameters along which the objective has lost its downward curve."""
    if _factor(information, gross, tolerance).weak is None:
        return np.zeros(len(gross), bool)
    values, vectors, _ = _spectrum(information, gross)
    return np.asarray((np.abs(vectors[:, values <= tolerance]) > 1e-3).any(axis=1))


def first_repeat(information: Floats, gross: Floats) -> int | None:
    """The first parameter that says nothing beyond the earlier ones."""
    return _factor(information, gross, COLLINEAR).weak


def is_identified(information: Floats, gross: Floats) -> bool:
    return first_repeat(information, gross) is None


def check_identified(
    information: Floats, gross: Floats, names: Sequence[str], where: str, cure: str = "leave it out"
) -> None:
    if names and (weak := first_repeat(information, gross)) is not None:
        raise ValueError(
            f"column {names[weak]!r} is constant or a combination of earlier columns{where}, "
            f"so its coefficient cannot be estimated; {cure}"
        )
