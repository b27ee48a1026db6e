"""What the ordinal classifiers share: their levels, and decisions from probabilities."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from ordsurv._arrays import Array, Codes, Floats
from ordsurv._design import columns as convert
from ordsurv._design.frames import Table
from ordsurv._design.scales import Scale
from ordsurv.credit._spellings import find_level
from ordsurv.sklearn._encoded import refuse_encoded, warn_if_out_of_order
from ordsurv.sklearn._inputs import FrameEstimator, read_scale, read_vector


def on_all_levels(of_used: Floats, scale: Scale) -> Floats:
    """Probabilities with zeros for the levels that no training row had."""
    if of_used.shape[1] == len(scale.levels):
        return of_used
    chances = np.zeros((len(of_used), len(scale.levels)))
    chances[:, list(scale.used)] = of_used
    return chances


def by_class(chances: Floats, levels: Array) -> Floats:
    """With the columns in the sorted order of the levels."""
    order = levels.argsort()
    return chances if order.tolist() == [*range(len(order))] else chances.take(order, axis=1)


class LevelClassifier(ClassifierMixin, FrameEstimator):  # type: ignore[misc]
    """`levels_` is in the rating's order, and `classes_` is the same labels sorted."""

    levels: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # scikit-learn's test classes have no order
        return tags

    def _read_rated(self, X: Any, y: Any) -> tuple[pd.DataFrame, Codes]:
        frame = self._read_training(X, y)
        return frame, self._read_levels(Table(frame), y)

    def _read_levels(self, table: Table, y: Any) -> Codes:
        """Each row's position in `levels_`."""
        column = read_vector(y, "y", len(table))
        is_bare = self.levels is None and not isinstance(column, pd.Categorical)
        if is_bare and convert.holds_numbers(column) and column.dtype.kind not in "iub":
            fault = "is continuous, with a fraction", "; pass levels= if these are ratings"
            convert.refuse_rows(convert.as_finite(column, "y") % 1 != 0, "y", *fault)
        if self.levels is not None:
            refuse_encoded(column, self.levels)
        self._scale, positions = read_scale(column, self.levels)
        if is_bare and self._scale.levels == tuple(range(len(self._scale.levels))):
            warn_if_out_of_order(table, positions)
        self.levels_: Array = pd.Index(self._scale.levels).to_numpy()
        if is_bare and isinstance(column, np.ndarray) and column.dtype.kind in "iuf":
            self.levels_ = self.levels_.astype(column.dtype)
        self.classes_ = np.sort(self.levels_)
        return positions

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, whatever the case and spacing in y."""
        predicted, column = self.predict(X), read_vector(y, "y")
        codes, found = convert.factorize(column, sort=False)
        places = [find_level(label, self._scale.levels) for label in found]
        actual = convert.recode(codes, [-1 if k is None else k for k in places])
        guessed = pd.Index(self.levels_).get_indexer(predicted)
        return float(accuracy_score(actual, guessed, sample_weight=sample_weight))


class ProbabilityClassifier(LevelClassifier):
    decision: str

    def _chances(self, X: Any) -> Floats:
        """Rows by `levels_`."""
        raise NotImplementedError

    def _check_decision(self) -> None:
        convert.check_choice("decision", self.decision, ("mode", "median"))

    def predict_proba(self, X: Any) -> Floats:
        """Rows by `classes_`, which is sorted and so may not be in the rating's order."""
        return by_class(self._chances(X), self.levels_)

    def predict(self, X: Any) -> Array:
        self._check_decision()
        chances = self._chances(X)
        merit = chances if self.decision == "mode" else chances.cumsum(axis=1) >= 0.5
        return self.levels_[merit.argmax(axis=1)]
