"""One member of `RatingRegressor`: its own derived columns, and three learners on them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import ndtri
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from ordsurv._arrays import Array, Floats
from ordsurv.sklearn._derived import extend, find_recipes
from ordsurv.sklearn._ranks import Ranks

_MOST_SEARCHED = 3000  # rows, for the derived columns
_LANDMARKS = 1000
_STEPS = 255  # of a column's ranks
_LABEL_DISTANCE = 1.5  # to the kernel, in deviations of a column


@dataclass(frozen=True)
class Inputs:
    """Rows by columns of numbers, and of indicators: `fine` ones are too rare for the trees."""

    numbers: Floats
    coarse: Floats
    fine: Floats

    def take(self, rows: Any) -> Self:
        return type(self)(self.numbers[rows], self.coarse[rows], self.fine[rows])


class Blend:
    def __init__(self, x: Inputs, y: Floats, firms: Array, amounts: list[int], seed: int) -> None:
        """`amounts` are the columns of numbers that it makes sense to divide or subtract."""
        rng = np.random.default_rng(seed)
        rows = rng.permutation(len(y))[:_MOST_SEARCHED]
        common = x.coarse[rows][:, x.coarse.mean(axis=0) > 0.03]
        self._recipes = find_recipes([*x.numbers[rows].T.copy()], amounts, common, y[rows])
        self._ranks = [Ranks(column, _STEPS) for column in extend([*x.numbers.T], self._recipes)]
        for_trees, for_kernel = self._matrices(x)
        repeats = len(y) / len(np.unique(firms))  # a firm's rows say much the same
        self._boosting = HistGradientBoostingRegressor(
            learning_rate=0.06, max_iter=min(200, 20 + len(y) // 4), max_depth=4, max_bins=64,
            min_samples_leaf=min(40, 2 + len(y) // 50), max_features=0.2, early_stopping=False,
            random_state=seed,
        ).fit(for_trees, y)  # fmt: skip
        self._trees = ExtraTreesRegressor(
            min(30, 5 + len(y) // 20), min_samples_leaf=3, max_features=0.33, random_state=seed
        ).fit(for_trees, y)
        gamma = 0.5 / max(for_kernel.var(axis=0).sum(), 1.0)
        kernel = Nystroem(gamma=gamma, n_components=min(len(y), _LANDMARKS), random_state=seed)
        self._kernel = make_pipeline(kernel, Ridge(0.7 * np.sqrt(repeats))).fit(for_kernel, y)

    def _matrices(self, x: Inputs) -> tuple[Floats, Floats]:
        """For the trees and for the kernel. A gap ranks in the middle."""
        columns = extend([*x.numbers.T], self._recipes)
        ranks = np.array([rank(column) for rank, column in zip(self._ranks, columns, strict=True)])
        ranks = np.nan_to_num(ranks.reshape(len(columns), len(x.numbers)).T, nan=0.5)
        normal = ndtri(ranks.clip(1 / _STEPS, 1 - 1 / _STEPS))
        return (
            np.hstack([ranks, x.coarse]),
            np.hstack([normal, _LABEL_DISTANCE * x.coarse, x.fine]),
        )

    def predict(self, x: Inputs) -> Floats:
        """Rows by learners."""
        for_trees, for_kernel = self._matrices(x)
        trees = self._boosting.predict(for_trees), self._trees.predict(for_trees)
        return np.column_stack([*trees, self._kernel.predict(for_kernel)])

    def importances(self) -> Floats:
        """The trees', by column of `numbers` and `coarse`. A derived one's goes to its parts."""
        shares, made = self._trees.feature_importances_, len(self._ranks)
        given = made - len(self._recipes)
        for k, (_, first, second) in reversed([*enumerate(self._recipes, given)]):
            shares[[first, second]] += shares[k] / 2
        return np.r_[shares[:given], shares[made:]]
