"""Errors on an ordered scale, counted in ranks, and their scorers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from ordsurv._arrays import Array
from ordsurv._design import columns as convert
from ordsurv._design.scales import MAX_GRADES, match_levels, spelling, stated_levels
from ordsurv.sklearn._inputs import read_vector
from ordsurv.sklearn._notches import notches_of


def _has_fraction(labels: list[Any]) -> bool:
    return any(isinstance(label, float) and not label.is_integer() for label in labels)


def rank_pairs(y_true: Any, y_pred: Any, levels: Any, ordered: bool = True) -> tuple[Array, Array]:
    """Both as positions among the levels, which by default are all the numbers that occur."""
    true, predicted = read_vector(y_true, "y_true"), read_vector(y_pred, "y_pred")
    if len(true) != len(predicted) or not len(true):
        raise ValueError(f"y_true has {len(true):,} rows, and y_pred has {len(predicted):,}")
    (first, own), (second, other) = (convert.factorize(x, sort=False) for x in (true, predicted))
    found = own + other
    if levels is None and _has_fraction(other) and not _has_fraction(own):
        raise ValueError("y_pred has fractions, which are no levels; round it, as RoundedRegressor")
    if levels is None and not ordered:
        levels = {spelling(label): label for label in found}.values()
    has_order = isinstance(y_pred := getattr(y_pred, "array", y_pred), pd.Categorical)
    source = y_pred if has_order and y_pred.ordered and not getattr(true, "ordered", 0) else true
    stated = stated_levels(source, "y_true", [*dict.fromkeys(found)], levels)
    if len(set(stated)) < len(stated):
        raise ValueError(f"the levels repeat one: {convert.quote_some(stated)}")
    return (
        convert.recode(first, match_levels(own, stated, "y_true")),
        convert.recode(second, match_levels(other, stated, "y_pred")),
    )


def mean_zero_one_error(y_true: Any, y_pred: Any, levels: Any = None) -> float:
    """MZE: the share of rows that are wrong."""
    true, predicted = rank_pairs(y_true, y_pred, levels, ordered=False)
    return int(np.count_nonzero(true != predicted)) / len(true)


def mean_absolute_rank_error(y_true: Any, y_pred: Any, levels: Any = None) -> float:
    """MAE, in steps along `levels` and never in the labels' values."""
    true, predicted = rank_pairs(y_true, y_pred, levels)
    true -= predicted
    np.abs(true, out=true)
    is_small = int(true.max()) * len(true) < 2**31  # a widening sum takes four times as long
    return int(true.sum(dtype=np.int32 if is_small else np.int64)) / len(true)


def macro_absolute_rank_error(y_true: Any, y_pred: Any, levels: Any = None) -> float:
    """The mean of each true level's MAE, so that a rare level counts as much as a common one."""
    true, predicted = rank_pairs(y_true, y_pred, levels)
    counts, sums = np.bincount(true), np.bincount(true, np.abs(true - predicted))
    return float(np.mean(sums[counts > 0] / counts[counts > 0]))


def last_step(model: Any) -> Any:
    """The estimator inside any pipelines and searches."""
    inner = model[-1] if isinstance(model, Pipeline) else getattr(model, "best_estimator_", None)
    return model if inner is None else last_step(inner)


def levels_of(model: Any, y: Any) -> Any:
    """A fitted model's scale, with any further numbers in y unless its levels were stated."""
    model, column = last_step(model), read_vector(y, "y")
    levels = getattr(model, "levels_", None)
    if levels is None or model.levels is not None or getattr(column, "ordered", False):
        return levels
    return np.union1d(levels, np.asarray(column)) if convert.holds_numbers(column) else levels


def _nearest_levels(model: Any, y: Any, predicted: Array) -> tuple[Array, Array, Array]:
    """y, the levels nearest to a regressor's predictions, and all the levels: as notches."""
    true, column = notches_of(model, y), read_vector(y, "y")
    if hasattr(model, "levels_"):
        levels = np.union1d(true, notches_of(model, model.levels_))
    elif isinstance(column, pd.Categorical) and column.ordered and convert.holds_numbers(column):
        levels = column.categories.to_numpy(float)
    elif np.ptp(true) < MAX_GRADES and not np.count_nonzero(true % 1):
        levels = np.arange(true.max() - MAX_GRADES, true.min() + MAX_GRADES + 1)
    else:  # a fold's own values would flatter the model
        raise ValueError(
            "y is not in whole notches, and the regressor has no levels; make y an ordered "
            "categorical, or use RoundedRegressor"
        )
    rising, guesses = np.sort(levels), convert.as_finite(read_vector(predicted, "y_pred"), "y_pred")
    return true, rising[((rising[1:] + rising[:-1]) / 2).searchsorted(guesses, "right")], levels


@dataclass(frozen=True)
class RankScorer:
    """For `scoring=`: minus the error, on the levels of the estimator that it scores.

    A regressor's predictions go to the nearest of its `levels_`. If it has none, the levels are
    y's ordered categories, or else all whole numbers.
    """

    measure: Callable[[Any, Any, Any], float]

    def __call__(self, estimator: Any, X: Any, y: Any) -> float:
        model, predicted = last_step(estimator), estimator.predict(X)
        gives_levels = hasattr(model, "levels_") and not _has_fraction(np.ravel(predicted).tolist())
        if gives_levels or is_classifier(estimator) or np.asarray(predicted).dtype.kind in "OU":
            return -self.measure(y, predicted, levels_of(model, y))
        return -self.measure(*_nearest_levels(model, y, predicted))


mean_zero_one_scorer = RankScorer(mean_zero_one_error)
mean_absolute_rank_scorer = RankScorer(mean_absolute_rank_error)
macro_absolute_rank_scorer = RankScorer(macro_absolute_rank_error)
