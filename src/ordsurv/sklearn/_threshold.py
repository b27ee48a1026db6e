"""Threshold models that minimise a loss of margins."""

from typing import Any, Self

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Array
from ordsurv._design.columns import check_choice
from ordsurv._design.options import number_from
from ordsurv._engine.blocks import Workers
from ordsurv._engine.inference import describe_separation, warn_unconverged
from ordsurv.sklearn._classifier import LevelClassifier
from ordsurv.sklearn._linear import LinearEstimator, estimable
from ordsurv.sklearn._margins import LOSSES, MarginProblem


class ThresholdClassifier(LevelClassifier, LinearEstimator):
    """Minimise sum L(+-(threshold_k - x'b)) + alpha * sum(b^2) / 2, with plus for k >= y.

    The prediction is the level above all the `thresholds_` that lie below x'`coef_`. A threshold
    with no training row on one side is infinite.

    Args:
        loss: The sum is over "all" thresholds, or the two "immediate" ones of the row's level.
        margin: L(v) is "logistic", log(1 + exp(-v)), or the "hinge", max(0, 1 - v).
        alpha: The ridge penalty, on the columns as they are given.
        levels: From lowest to highest. Numbers and ordered categoricals need none.
        threads: Defaults to the usable cores; the result does not depend on it.
    """

    def __init__(
        self, loss: str = "all", margin: str = "logistic", alpha: float = 1, *, levels: Any = None,
        threads: int | None = None,
    ) -> None:  # fmt: skip
        self.loss = loss
        self.margin = margin
        self.alpha = alpha
        self.levels = levels
        self.threads = threads

    def fit(self, X: Any, y: Any) -> Self:
        check_choice("loss", self.loss, ("all", "immediate"))
        check_choice("margin", self.margin, LOSSES)
        number_from("alpha", self.alpha, 0)
        table = self._training_table(X, y)
        positions = self._read_levels(table, y)
        columns = estimable(self._learn_columns(table), self.alpha > 0)
        names = [*columns]
        x = np.array([*columns.values()]).reshape(-1, len(table)).T
        lowest, highest = self._scale.used[0], self._scale.used[-1]
        with Workers(self.threads) as workers:
            thresholds, slopes, best = MarginProblem(
                x, positions - lowest, self.loss == "immediate", self.margin, self.alpha, workers
            ).solve()
        if not best.converged:
            runaway = best.runaway[len(thresholds) :]
            warn_unconverged(describe_separation(names, runaway))
        beyond = lowest, len(self.levels_) - 1 - highest
        self.thresholds_ = np.pad(thresholds, beyond, constant_values=(-np.inf, np.inf))
        self._set_slopes(names, slopes, np.zeros(len(names)))
        self._starts = np.nextafter(self.thresholds_, np.inf)
        self._buckets = _core.index_grid(self._starts, 256)
        return self

    def predict(self, X: Any) -> Array:
        eta = self._centred_predictor(X)
        positions = np.empty(count := len(eta), np.int32)
        _core.rank(self._starts, self._buckets, eta, positions, 0, count)
        return self.levels_.take(positions)
