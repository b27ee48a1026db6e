"""Ridge, lasso and elastic net, around any objective."""

import math
from dataclasses import dataclass

import numpy as np

from ordsurv import _core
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
        return _core.penalty_size(self.lasso, self.ridge, point)

    def apply(self, at: Evaluation, point: Floats, tolerance: float = 1e-8) -> Evaluation:
        """`tolerance` is relative, and that of the lasso's step."""
        gradient, information = at.gradient - self.ridge * point, at.information
        if np.count_nonzero(self.ridge):
            information = information + np.diag(self.ridge)
        loglik = at.loglik - self.size(point)
        penalised = Evaluation(loglik, gradient, information, at.gross + self.ridge, at.reach)
        if np.count_nonzero(self.lasso) and math.isfinite(information.trace()):
            penalised.step, penalised.gradient = lasso_step(penalised, self.lasso, point, tolerance)
        return penalised

    def covariance(
        self, at: Evaluation, point: Floats, products: Floats | None
    ) -> tuple[Array, Floats, float, float]:
        """The coefficients left in the model; their covariance and effective number; tr(J H^-1)."""
        kept = ((point != 0) | (self.lasso == 0)).nonzero()[0]
        if not len(kept):
            return kept, np.eye(0), 0.0, 0.0
        inverse = invert(at.information[kept].take(kept, axis=1), at.gross[kept])
        count = len(kept) - float(inverse.diagonal() @ self.ridge[kept])
        if products is None:
            return kept, inverse, count, count
        products = products[kept].take(kept, axis=1)
        return kept, mirror(inverse @ products @ inverse), count, float((products * inverse).sum())
