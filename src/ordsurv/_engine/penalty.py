"""Ridge, lasso and elastic net, around any objective."""

from dataclasses import dataclass

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Floats
from ordsurv._engine.curvature import solve
from ordsurv._engine.newton import Evaluation


@dataclass(frozen=True)
class Penalty:
    """sum(lasso * |b|) + sum(ridge * b^2) / 2, with a factor for each coefficient."""

    lasso: Floats
    ridge: Floats

    def size(self, point: Floats) -> float:
        return float(self.lasso @ np.abs(point) + self.ridge @ point**2 / 2)

    def apply(self, at: Evaluation, point: Floats, tolerance: float = 1e-8) -> Evaluation:
        """`tolerance` is relative, and that of the lasso's step."""
        gradient, information = at.gradient - self.ridge * point, at.information
        if self.ridge.any():
            information = information + np.diag(self.ridge)
        loglik = at.loglik - self.size(point)
        penalised = Evaluation(loglik, gradient, information, at.gross + self.ridge, at.reach)
        if self.lasso.any() and np.isfinite(information.diagonal()).all():
            penalised.step = (
                _core.lasso(information, gradient, self.lasso, point, tolerance) - point
            )
            penalised.gradient = information @ penalised.step  # so the gain vanishes at a kink too
        return penalised

    def covariance(
        self, at: Evaluation, point: Floats, products: Floats | None
    ) -> tuple[Floats, float, float]:
        """Among the coefficients left in the model; their effective number; and tr(J H^-1)."""
        kept = np.flatnonzero((point != 0) | (self.lasso == 0))
        result, square = np.zeros(at.information.shape), np.ix_(kept, kept)
        if not len(kept):
            return result, 0.0, 0.0
        inverse = solve(at.information[square], at.gross[kept], np.eye(len(kept)))
        result[square] = inverse if products is None else inverse @ products[square] @ inverse
        count = len(kept) - float(inverse.diagonal() @ self.ridge[kept])
        trace = count if products is None else float((products[square] * inverse).sum())
        return (result + result.T) / 2, count, trace
