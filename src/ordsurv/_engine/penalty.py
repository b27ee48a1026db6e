"""Ridge, lasso and elastic net, around any objective."""

from dataclasses import dataclass

import numpy as np

from ordsurv._arrays import Array, Floats
from ordsurv._engine.curvature import invert, mirror
from ordsurv._engine.lasso_step import lasso_step
from ordsurv._engine.newton import Evaluation


@dataclass(frozen=True)
class Penalty:
    """sum(lasso * |b|) + sum(ridge * b^2) / 2, with a factor for each coefficient."""

    lasso: Floats
    ridge: Floats

    def size(self, point: Floats) -> float:
        return float(self.lasso.dot(np.abs(point))) + float(self.ridge.dot(point * point)) / 2

    def apply(self, at: Evaluation, point: Floats, tolerance: float = 1e-8) -> Evaluation:
        """`tolerance` is relative, and that of the lasso's step."""
        gradient, information = at.gradient - self.ridge * point, at.information
        if self.ridge.any():
            information = information + np.diag(self.ridge)
        loglik = at.loglik - self.size(point)
        penalised = Evaluation(loglik, gradient, information, at.gross + self.ridge, at.reach)
        if self.lasso.any() and np.isfinite(information.diagonal()).all():
            penalised.step, penalised.gradient = lasso_step(penalised, self.lasso, point, tolerance)
        return penalised

    def covariance(
        self, at: Evaluation, point: Floats, products: Floats | None
    ) -> tuple[Floats, float, float]:
        """Among the coefficients left in the model; their effective number; and tr(J H^-1)."""
        kept = np.flatnonzero((point != 0) | (self.lasso == 0))
        if not len(kept):
            return np.zeros(at.information.shape), 0.0, 0.0
        result = inverse = invert(at.information[kept].take(kept, axis=1), at.gross[kept])
        count = trace = len(kept) - float(inverse.diagonal() @ self.ridge[kept])
        if products is not None:
            products = products[kept].take(kept, axis=1)
            result, trace = inverse @ products @ inverse, float((products * inverse).sum())
        return among_zeros(mirror(result), kept, len(point)), count, trace


def among_zeros(square: Floats, kept: Array, size: int) -> Floats:
    """A larger matrix, in which these are the rows and columns `kept`."""
    if len(kept) == size:
        return square
    source = np.full(size, len(kept))
    source[kept] = np.arange(len(kept))
    padded, result = np.zeros((len(kept), len(kept) + 1)), np.zeros((size, size))
    padded[:, :-1] = square
    result[kept] = padded.take(source, axis=1)
    return result
