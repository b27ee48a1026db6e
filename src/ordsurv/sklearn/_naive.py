"""Ordinary regressors and classifiers, made to answer on an ordered scale."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression

from ordsurv._arrays import Array, Floats
from ordsurv._design.columns import check_choice, quote_some
from ordsurv.credit._spellings import find_level
from ordsurv.sklearn._classifier import LevelClassifier, on_all_levels
from ordsurv.sklearn._coding import Feed


def clone_classifier(estimator: Any) -> Any:
    if estimator is None:
        return LogisticRegression(solver="newton-cholesky")
    if not hasattr(estimator, "predict_proba"):
        raise ValueError(f"estimator must have predict_proba, which {estimator!r} lacks")
    return clone(estimator)


class RoundedRegressor(LevelClassifier):
    """Regress the rank, 1 to K; then round, with halves up, and clip.

    Args:
        estimator: Any regressor; least squares by default.
        levels: From lowest to highest. Numbers and ordered categoricals need none.
    """

    def __init__(self, estimator: Any = None, *, levels: Any = None) -> None:
        self.estimator = estimator
        self.levels = levels

    def fit(self, X: Any, y: Any) -> Self:
        frame, positions = self._read_rated(X, y)
        model = LinearRegression() if self.estimator is None else clone(self.estimator)
        self._feed = Feed(model, frame, self._is_named)
        self.estimator_ = model.fit(self._feed(frame), positions + 1.0)
        return self

    def predict(self, X: Any) -> Array:
        frame = self._read_new(X)
        ranks = np.floor(np.ravel(self.estimator_.predict(self._feed(frame))) + 0.5)
        return self.levels_[ranks.clip(1, len(self.levels_)).astype(int) - 1]


class CostSensitiveClassifier(LevelClassifier):
    """The level of least expected cost under any classifier's probabilities.

    Args:
        estimator: Anything with `predict_proba`; logistic regression by default.
        cost: "absolute" or "squared" in ranks, or a K by K matrix in the order of the levels,
            with the true level by row.
        levels: From lowest to highest. Numbers and ordered categoricals need none.
    """

    def __init__(
        self, estimator: Any = None, cost: Any = "absolute", *, levels: Any = None
    ) -> None:
        self.estimator = estimator
        self.cost = cost
        self.levels = levels

    def fit(self, X: Any, y: Any) -> Self:
        frame, positions = self._read_rated(X, y)
        self.cost_, model = self._read_cost(), clone_classifier(self.estimator)
        self._feed = Feed(model, frame, self._is_named)
        self.estimator_ = model.fit(self._feed(frame), positions + 1)
        return self

    def _order_of(self, side: "pd.Index[Any]") -> list[int]:
        """By label; or by position, under pandas' own numbers or labels unlike the levels."""
        places = [find_level(level, [*side]) for level in self.levels_]
        found = [place for place in places if place is not None]
        if len({*found}) == len(places) == len(side):
            return found
        if found and len(side) == len(places) and [*side] != [*range(len(side))]:
            level = quote_some(self.levels_[[place is None for place in places]])
            raise ValueError(f"cost is labelled by the levels, but lacks {level}")
        return [*range(len(side))]

    def _read_cost(self) -> Floats:
        ranks = np.arange(len(self.levels_), dtype=float)
        if isinstance(self.cost, str):
            check_choice("cost", self.cost, ("absolute", "squared"))
            return np.abs(ranks - ranks[:, None]) ** (1 if self.cost == "absolute" else 2)
        cost, size = self.cost, len(ranks)
        if isinstance(cost, pd.DataFrame):
            cost = cost.to_numpy()[np.ix_(*map(self._order_of, cost.axes))]
        cost = np.array(cost, float)
        if cost.shape != (size, size) or not np.isfinite(cost).all():
            raise ValueError(
                f"cost must be a finite {size} by {size} matrix, as there are {size} levels; "
                f"its shape is {cost.shape}"
            )
        return cost

    def predict(self, X: Any) -> Array:
        frame = self._read_new(X)
        of_used = np.asarray(self.estimator_.predict_proba(self._feed(frame)))
        chances = on_all_levels(of_used, self._scale)
        return self.levels_[(chances @ self.cost_).argmin(axis=1)]
