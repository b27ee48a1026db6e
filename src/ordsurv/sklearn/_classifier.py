"""What the ordinal classifiers share: their levels, and decisions from probabilities."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin

from ordsurv._arrays import Array, Codes, Floats
from ordsurv._design import columns as convert
from ordsurv.sklearn._encoded import refuse_encoded, warn_if_out_of_order
from ordsurv.sklearn._inputs import FrameEstimator, read_scale, read_vector


class LevelClassifier(ClassifierMixin, FrameEstimator):  # type: ignore[misc]
    """`levels_` is in the rating's order, and `classes_` is the same labels sorted."""

    levels: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # scikit-learn's test classes have no order
        return tags

    def _read_rated(self, X: Any, y: Any) -> tuple[pd.DataFrame, Codes]:
        """The frame, and each row's position in `levels_`."""
        frame = self._read_training(X)
        column = read_vector(y, "y", len(frame))
        is_bare = self.levels is None and not isinstance(column, pd.Categorical)
        if is_bare and convert.holds_numbers(column) and column.dtype.kind not in "iub":
            fault = "is continuous, with a fraction", "; pass levels= if these are ratings"
            convert.refuse_rows(convert.as_finite(column, "y") % 1 != 0, "y", *fault)
        if self.levels is not None:
            refuse_encoded(column, self.levels)
        self._scale, positions = read_scale(column, self.levels)
        if is_bare and self._scale.levels == tuple(range(len(self._scale.levels))):
            warn_if_out_of_order(frame, positions)
        self.levels_: Array = pd.Index(self._scale.levels).to_numpy()
        if is_bare and isinstance(column, np.ndarray) and column.dtype.kind in "iuf":
            self.levels_ = self.levels_.astype(column.dtype)
        self.classes_ = np.sort(self.levels_)
        return frame, positions

    def _on_all_levels(self, of_used: Floats) -> Floats:
        """Probabilities with zeros for the levels that no training row had."""
        if of_used.shape[1] == len(self.levels_):
            return of_used
        chances = np.zeros((len(of_used), len(self.levels_)))
        chances[:, list(self._scale.used)] = of_used
        return chances


class ProbabilityClassifier(LevelClassifier):
    decision: str

    def _chances(self, frame: pd.DataFrame) -> Floats:
        """Rows by `levels_`."""
        raise NotImplementedError

    def _check_decision(self) -> None:
        convert.check_choice("decision", self.decision, ("mode", "median"))

    def predict_proba(self, X: Any) -> Floats:
        """Rows by `classes_`, which is sorted and so may not be in the rating's order."""
        return self._chances(self._read_new(X))[:, self.levels_.argsort()]

    def predict(self, X: Any) -> Array:
        self._check_decision()
        chances = self._chances(self._read_new(X))
        merit = chances if self.decision == "mode" else chances.cumsum(axis=1) >= 0.5
        return self.levels_[merit.argmax(axis=1)]
