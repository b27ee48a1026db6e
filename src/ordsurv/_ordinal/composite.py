"""The joint model's objective in free coordinates, and where its search starts."""

import numpy as np

from ordsurv._arrays import Floats, Mask
from ordsurv._engine.newton import Evaluation
from ordsurv._ordinal.correlations import Mapped, Structure
from ordsurv._ordinal.likelihood import RatingLikelihood

_INFORMATION = {"probit": 1.0, "logit": 1 / 3}  # of the error itself about its mean


class CompositeLikelihood:
    """Thresholds and coefficients stay as they are; the correlations are free coordinates."""

    def __init__(self, likelihood: RatingLikelihood, structure: Structure, order: int) -> None:
        self._likelihood, self._structure, self._order = likelihood, structure, order
        self._model = likelihood.model
        self._index = self._model.correlation_index
        self._blocks = self._index[:, :, None], self._index[:, None, :]

    def natural(self, point: Floats) -> tuple[Floats, Floats, Mapped]:
        """The parameters with the correlations themselves, and their Jacobian in `point`."""
        mapped = self._structure.from_free(point[self._index])
        values, jacobian = point.copy(), np.eye(len(point))
        values[self._index], jacobian[self._blocks] = mapped.values, mapped.jacobian
        return values, jacobian, mapped

    def __call__(self, point: Floats, outer: bool = False) -> Evaluation | None:
        values, jacobian, mapped = self.natural(point)
        at = self._likelihood(values, self._order, outer)
        if at is None:
            return None
        first = self._model.margin_count
        turn, information = jacobian[first:, first:], at.information
        information[:, first:] = information[:, first:] @ turn
        information[first:] = turn.T @ information[first:]
        if not outer:
            information[self._blocks] -= mapped.curvature(at.gradient[self._index])
        at.gradient[first:] = at.gradient[first:] @ turn
        at.gross = np.abs(information.diagonal())

        size = 1 + np.abs(point[first:])
        at.reach = np.concatenate([at.reach[:first], 1 / size])
        at.longest_step = np.concatenate([np.full(first, np.inf), size])
        if mapped.at_edge.any():
            at.at_edge = np.zeros(len(point), bool)
            at.at_edge[self._index] = mapped.at_edge
        return at

    def score_products(self, point: Floats) -> Floats:
        values, jacobian, _ = self.natural(point)
        return jacobian.T @ self._likelihood.score_products(values, self._order) @ jacobian

    def start(self, margins: Floats, together: Mask) -> Floats:
        """Every group starts from the correlations of the independent fits' residuals."""
        products, squares, rated = self._likelihood.residual_products(margins)
        guess = products / np.sqrt(squares * squares.T + 1e-100)
        # Grades blur the errors: a residual keeps only this share of its error's information.
        kept = squares.diagonal() / np.maximum(rated.diagonal(), 1)
        kept = (kept / _INFORMATION[self._model.link]).clip(0.7, 1) ** 0.25
        guess /= kept * kept[:, None]
        np.fill_diagonal(guess, 1.0)
        values, vectors = np.linalg.eigh(guess)
        guess = vectors * np.maximum(values, 0.07) @ vectors.T  # safely positive definite
        guess /= np.sqrt(guess.diagonal() * guess.diagonal()[:, None])
        free = self._structure.start(guess, np.logical_or.reduce(together))
        return np.concatenate([margins, np.repeat(free, len(together))])
