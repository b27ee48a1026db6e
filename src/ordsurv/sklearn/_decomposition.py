"""An ordered scale as K - 1 questions with two answers."""

from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import clone

from ordsurv._arrays import Floats
from ordsurv._design.columns import check_choice
from ordsurv.sklearn._classifier import ProbabilityClassifier, on_all_levels
from ordsurv.sklearn._coding import Feed
from ordsurv.sklearn._naive import clone_classifier

# Question k is always "is Y > k?". A scheme asks it of the rows from level k + low to k + high.
_SCHEMES = {
    "partitions": (-np.inf, np.inf),
    "followers": (0, np.inf),
    "previous": (-np.inf, 1),
    "next": (0, 1),
}


def _nearest_falling(rows: Floats) -> Floats:
    """Isotonic regression of all rows at once: min over i <= k of max over j >= k of mean(i..j)."""
    nearest = np.full(rows.shape, np.inf)
    for i in range(rows.shape[1]):
        means = rows[:, i:].cumsum(axis=1) / np.arange(1, rows.shape[1] - i + 1)
        largest = np.maximum.accumulate(means[:, ::-1], axis=1)[:, ::-1]
        np.minimum(nearest[:, i:], largest, out=nearest[:, i:])
    return nearest


def _chain(stop: Floats, go_on: Floats) -> Floats:
    ones = np.ones((len(stop), 1))
    return np.hstack([ones, go_on.cumprod(axis=1)]) * np.hstack([stop, ones])


class OrdinalDecomposition(ProbabilityClassifier):
    """A clone of a binary classifier for each step between the levels that have rows.

    Args:
        estimator: Anything with `predict_proba`; logistic regression by default.
        scheme: "partitions" fits Y > k on all rows; "followers" Y > k among Y >= k; "previous"
            Y > k among Y <= k + 1; and "next" k + 1 against k.
        decision: `predict` gives the "mode", or the "median", which has the least absolute error.
        levels: From lowest to highest. Numbers and ordered categoricals need none.
    """

    def __init__(
        self, estimator: Any = None, scheme: str = "partitions", *, decision: str = "mode",
        levels: Any = None,
    ) -> None:  # fmt: skip
        self.estimator = estimator
        self.scheme = scheme
        self.decision = decision
        self.levels = levels

    def fit(self, X: Any, y: Any) -> Self:
        check_choice("scheme", self.scheme, _SCHEMES)
        self._check_decision()
        frame, positions = self._read_rated(X, y)
        grades, model = self._scale.grades(positions), clone_classifier(self.estimator)
        self._feed = Feed(model, frame, self._is_named)
        x, (low, high) = self._feed(frame), _SCHEMES[self.scheme]
        self.estimators_ = []
        for k in range(len(self._scale.used) - 1):
            asked = (grades >= k + low) & (grades <= k + high)
            rows = x if asked.all() else x[asked]
            self.estimators_.append(clone(model).fit(rows, (grades[asked] > k).astype(int)))
        return self

    def _chances(self, X: Any) -> Floats:
        frame = self._read_new(X)
        x = self._feed(frame)
        no, yes = np.array([model.predict_proba(x) for model in self.estimators_], float).T
        if self.scheme == "followers":
            chances = _chain(no, yes)
        elif self.scheme == "previous":
            chances = _chain(yes[:, ::-1], no[:, ::-1])[:, ::-1]
        elif self.scheme == "next":
            least = np.finfo(float).eps  # a forest's certainties may contradict each other
            log_odds = np.log(yes.clip(least) / no.clip(least))
            chances = softmax(np.pad(log_odds.cumsum(axis=1), ((0, 0), (1, 0))), axis=1)
        else:
            rises = (np.diff(yes) > 0).any(axis=1)
            yes[rises] = _nearest_falling(yes[rises])
            chances = np.abs(np.diff(yes, prepend=1, append=0))
        return on_all_levels(chances, self._scale)
