"""The ready-made predictor of ratings."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.utils import check_random_state
from sklearn.utils.parallel import Parallel, delayed

from ordsurv._arrays import Array, Floats
from ordsurv._design.columns import refuse_rows
from ordsurv._engine.blocks import cut_blocks
from ordsurv._engine.progress import progress_bar
from ordsurv.credit._splits import Splits
from ordsurv.sklearn._blend import Blend, Inputs
from ordsurv.sklearn._firm_columns import FirmColumns
from ordsurv.sklearn._folds import firm_column, make_folds, number_firms, read_groups
from ordsurv.sklearn._inputs import find_column, read_vector
from ordsurv.sklearn._notches import learn_notches
from ordsurv.sklearn._one_thread import one_thread
from ordsurv.sklearn._stack import NotchRegressor

_MOST_ROWS = 25_000  # for one member, whose kernel takes 8 kB a row
_WEIGHT_DEVIATION = 0.15  # of a learner's weight about an equal share, before the data


def _fit_weights(predictions: Floats, y: Floats, firms: Array) -> tuple[Floats, float]:
    """Least squares with a pull towards equal weights, which a few hundred firms cannot beat."""
    count, average = predictions.shape[1], predictions.mean(axis=1)
    basis = np.column_stack(
        [np.full(count, 1 / count), _WEIGHT_DEVIATION * (np.eye(count) - 1 / count)]
    )
    noise = np.mean((y - average) ** 2) * np.bincount(firms)[firms].mean()
    fit = Ridge(max(noise, 1e-12), solver="svd").fit(predictions @ basis, y - average)
    return basis[:, 0] + basis @ fit.coef_, fit.intercept_


class RatingRegressor(NotchRegressor):
    """Predicts the notch of a firm that it has never seen, from a frame of raw columns.

    The firms are cut into `cv` folds. On all but each fold, a member finds useful ratios,
    differences and products of the columns, ranks everything, and fits boosting, extra trees and
    a kernel ridge. The members are averaged, under weights learnt from the folds left out. A row's
    prediction depends on no other row, and lies within the range of the training notches.

    Args:
        group: The column that names the firm. It is no predictor, and new rows need not have it.
        sector: A column of labels, even if they are numbers.
        cv: The number of folds, and so of members; or a splitter, or pairs of positions.
        n_jobs: Processes that fit the members, as in scikit-learn.
        progress: Whether to show a bar; by default only a terminal shows a long run's.

    Attributes:
        folds_: The members' training and test positions.
        out_of_fold_: Each training row's notch by the member that did not see its firm.
        feature_importances_: The extra trees', by input column.
    """

    def __init__(
        self, group: Any = None, sector: Any = None, *, cv: Any = 8, random_state: Any = 0,
        n_jobs: int | None = None, progress: bool | None = None,
    ) -> None:  # fmt: skip
        self.group = group
        self.sector = sector
        self.cv = cv
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def _read_firms(self, frame: pd.DataFrame, groups: Any) -> Array | None:
        if self._group is None or groups is not None:
            return read_groups(frame, groups)
        column = read_vector(frame[self._group], self._group)
        if column.dtype.kind == "f":
            cure = "; if an earlier step rescaled it, make it text so that it passes unchanged"
            refuse_rows(
                np.asarray(column, float) % 1 != 0, self._group, "names firms by fractions", cure
            )
        return number_firms(column)

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """y has notches or the agencies' ratings. `groups` overrides the column `group`."""
        frame = self._read_training(X, y)
        self._notches, notches = learn_notches(y, len(frame))
        self._group = find_column(frame, self.group)
        if self._group is None:
            self._group = firm_column(frame, groups)
        firms = self._read_firms(frame, groups)
        predictors = frame.drop(columns=[] if self._group is None else [self._group])
        owners = np.arange(len(frame)) if firms is None else firms
        self._reader = FirmColumns(predictors, owners, find_column(frame, self.sector))
        if not self._reader.sources:
            raise ValueError("X has no column that says anything of a new firm")
        x = self._reader.read(predictors)
        order = np.lexsort([*x.coarse.T, *x.numbers.T, notches])  # the caller's must not matter
        firms = order.argsort() if firms is None else firms
        self.folds_ = self._cut_folds(order[firms[order].argsort(kind="stable")], firms)
        predictions = self._fit_members(x, notches, firms)
        self.weights_, self.intercept_ = _fit_weights(predictions, notches, firms)
        self._range = notches.min(), notches.max()
        self.out_of_fold_ = self._combine(predictions)
        shares = pd.Series(np.mean([member.importances() for member in self._members], axis=0))
        places = frame.columns.get_indexer(pd.Index(self._reader.sources))
        self.feature_importances_ = np.bincount(places, shares, frame.shape[1])
        return self

    def _cut_folds(self, order: Array, firms: Array) -> Splits:
        """Each side lists its rows in the given order."""
        if (count := int(firms.max()) + 1) < 2:
            raise ValueError("X has one sample or one firm, and a fit needs more")
        cv = min(int(self.cv), count) if isinstance(self.cv, Integral) else self.cv
        folds = make_folds(cv, firms, firms)
        return [(order[np.isin(order, a)], order[np.isin(order, b)]) for a, b in folds]

    def _fit_members(self, x: Inputs, y: Floats, firms: Array) -> Floats:
        """Returns the out-of-fold predictions: rows by learners."""
        seeds = check_random_state(self.random_state).randint(2**31, size=len(self.folds_))
        jobs = (
            delayed(_fit_member)(x, y, firms, self._reader.amounts, fold, int(seed))
            for fold, seed in zip(self.folds_, seeds, strict=True)
        )
        predictions, self._members = np.empty((len(y), 3)), list[Blend]()
        with progress_bar("Fitting", len(seeds), self.progress) as advance:
            for member, test, held_back in Parallel(self.n_jobs, return_as="generator")(jobs):
                self._members.append(member)
                predictions[test] = held_back
                advance(1)
        return predictions

    def _combine(self, predictions: Floats) -> Floats:
        return (predictions @ self.weights_ + self.intercept_).clip(*self._range)

    def predict(self, X: Any) -> Floats:
        frame = self._read_new(X, unused=getattr(self, "_group", None))
        return self._combine(_average(self._members, self._reader.read(frame)))


def _fit_member(
    x: Inputs, y: Floats, firms: Array, amounts: list[int], fold: tuple[Array, Array], seed: int
) -> tuple[Blend, Array, Floats]:
    """The member, the rows that it held back, and its predictions for them."""
    train, test = np.random.default_rng(seed).permutation(fold[0])[:_MOST_ROWS], fold[1]
    with one_thread():
        member = Blend(x.take(train), y[train], firms[train], amounts, seed)
    return member, test, _average([member], x.take(test))


def _average(members: list[Blend], x: Inputs) -> Floats:
    blocks = [x.take(slice(*block)) for block in cut_blocks(len(x.numbers), 4096)]
    with one_thread():
        return np.vstack(
            [np.mean([one.predict(rows) for one in members], axis=0) for rows in blocks]
        )
