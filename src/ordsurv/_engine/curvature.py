"""Linear algebra on an information matrix, which may be singular or indefinite."""

from collections.abc import Sequence

import numpy as np

from ordsurv._arrays import Floats, Mask

COLLINEAR = 1e-11  # the share of a column's variance that earlier columns must leave unexplained
ROUNDING = 1e-13  # curvature below this share of the sums that made it is noise


def _roots(diagonal: Floats) -> Floats:
    return np.sqrt(np.maximum(np.abs(diagonal), 1e-300))


def _pivots(information: Floats, gross: Floats) -> Floats | None:
    """What each parameter adds to the earlier ones, over `gross`; None unless positive definite."""
    try:
        return np.linalg.cholesky(information).diagonal() ** 2 / gross
    except np.linalg.LinAlgError:
        return None


def solve(information: Floats, gross: Floats, right: Floats) -> Floats:
    """information^-1 right, with any negative or vanished curvature made positive."""
    pivots = _pivots(information, gross)
    root = _roots(gross)[:, None]
    balanced, column = information / root / root.T, right.reshape(len(root), -1) / root
    if pivots is not None and pivots.min() > ROUNDING:
        solution = np.linalg.solve(balanced, column)
    else:
        values, vectors = np.linalg.eigh(balanced)
        solution = vectors @ (vectors.T @ column / np.maximum(np.abs(values), ROUNDING)[:, None])
    return (solution / root).reshape(right.shape)


def flat_parameters(information: Floats, gross: Floats) -> Mask:
    """The parameters along which the objective has lost its downward curve."""
    pivots = _pivots(information, gross)
    if pivots is not None and pivots.min() > ROUNDING:
        return np.zeros(len(gross), bool)
    root = _roots(gross)
    values, vectors = np.linalg.eigh(information / root / root[:, None])
    return np.asarray((np.abs(vectors[:, values <= ROUNDING]) > 1e-3).any(axis=1))


def check_identified(information: Floats, gross: Floats, names: Sequence[str], where: str) -> None:
    """Refuse the first parameter that says nothing beyond the earlier ones."""

    def is_sound(count: int) -> bool:
        pivots = _pivots(information[:count, :count], gross[:count])
        return pivots is not None and bool(pivots.min() > COLLINEAR)

    if not names or is_sound(len(names)):
        return
    sound, faulty = 0, len(names)
    while faulty - sound > 1:
        middle = (sound + faulty) // 2
        sound, faulty = (middle, faulty) if is_sound(middle) else (sound, middle)
    raise ValueError(
        f"column {names[sound]!r} is constant or a combination of earlier columns{where}, "
        "so its coefficient cannot be estimated; leave it out"
    )
