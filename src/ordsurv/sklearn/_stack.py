"""A stack that keeps the copies of its folds, and averages them."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.linear_model import LassoCV
from sklearn.metrics import r2_score

from ordsurv._arrays import Floats
from ordsurv._engine.progress import progress_bar
from ordsurv.sklearn._coding import Feed
from ordsurv.sklearn._folds import fit_by_firm, hide_firms, make_folds, read_groups, stated_group
from ordsurv.sklearn._inputs import FrameEstimator
from ordsurv.sklearn._notches import learn_notches, notches_of


class NotchRegressor(RegressorMixin, FrameEstimator):  # type: ignore[misc]
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R squared, of notches or of the agencies' ratings."""
        return float(r2_score(notches_of(self, y), self.predict(X), sample_weight=sample_weight))


def _is_named(entry: Any) -> bool:
    return isinstance(entry, (tuple, list)) and len(entry) == 2 and isinstance(entry[0], str)


class StackedAverageRegressor(NotchRegressor):
    """Fits a copy of each learner per fold, and a final one to their out-of-fold predictions.

    To predict, it averages each learner's copies. `estimators_` has them, learner by fold, and
    `out_of_fold_` what the final one was fitted to.

    Args:
        estimators: The learners, or (name, learner) pairs, which a search can tune by name.
        final_estimator: By default a lasso with no negative weight, tuned on the same folds.
        cv: A number of folds, a splitter, or pairs of positions.
        progress: Whether to show a bar; by default only a terminal shows a long run's.
    """

    _group: str | None = None

    def __init__(
        self, estimators: Any, final_estimator: Any = None, cv: Any = 5, *,
        progress: bool | None = None,
    ) -> None:  # fmt: skip
        self.estimators = estimators
        self.final_estimator = final_estimator
        self.cv = cv
        self.progress = progress

    def _by_name(self) -> dict[str, Any]:
        entries = self.estimators if isinstance(self.estimators, (list, tuple)) else ()
        return dict(entry for entry in entries if _is_named(entry))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        settings = super().get_params(deep)
        for name, learner in self._by_name().items() if deep else ():
            settings[name] = learner
            settings |= {f"{name}__{key}": x for key, x in learner.get_params().items()}
        return settings

    def set_params(self, **settings: Any) -> Self:
        self.estimators = settings.pop("estimators", self.estimators)
        if settings.keys() & (named := self._by_name()).keys():
            self.estimators = [(name, settings.pop(name, old)) for name, old in named.items()]
        return super().set_params(**settings)

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` gives each row's firm, whose rows then share a fold, in a learner's `cv` too.

        By default it is a learner's `group`. A column of X that it names is constant,
        unless a learner's settings name it.
        """
        if not isinstance(self.estimators, (list, tuple)) or not self.estimators:
            raise ValueError(f"estimators must be a list of learners, not {self.estimators!r}")
        frame = self._read_training(X, y)
        if groups is None and (stated := stated_group(self.estimators)) in frame:
            groups = stated if isinstance(stated, str) else frame[stated]
        self._notches, notches = learn_notches(y, len(frame))
        firms = read_groups(frame, groups)
        folds = make_folds(self.cv, notches, firms)
        self._group = groups if isinstance(groups, str) else None
        learners = [entry[1] if _is_named(entry) else entry for entry in self.estimators]
        self._copies: list[list[tuple[Any, Feed]]] = [[] for _ in learners]
        self.out_of_fold_ = np.empty((len(frame), len(learners)))
        with progress_bar("Stacking", len(folds) * len(learners), self.progress) as advance:
            for train, test in folds:
                own = None if firms is None else firms[train]
                for k, learner in enumerate(learners):
                    seen = self._seen_by(learner, frame)
                    feed = Feed(learner, rows := seen.iloc[train], self._is_named)
                    copy = fit_by_firm(learner, feed(rows), notches[train], own)
                    self._copies[k].append((copy, feed))
                    self.out_of_fold_[test, k] = np.ravel(copy.predict(feed(seen.iloc[test])))
                    advance(1)
        self.estimators_ = [[copy for copy, _ in copies] for copies in self._copies]
        final = default_final(folds) if self.final_estimator is None else self.final_estimator
        self.final_estimator_ = fit_by_firm(final, self.out_of_fold_, notches, firms)
        return self

    def _seen_by(self, learner: Any, frame: pd.DataFrame) -> pd.DataFrame:
        seen = hide_firms(frame, self._group, learner)
        return seen if seen is frame else seen[self._columns]

    def predict(self, X: Any) -> Floats:
        frame, averages = self._read_new(X, unused=self._group), []
        for copies in self._copies:
            seen = self._seen_by(copies[0][0], frame)
            averages.append(
                np.mean([np.ravel(x.predict(feed(seen))) for x, feed in copies], axis=0)
            )
        return self.final_estimator_.predict(np.column_stack(averages))


def default_final(cv: Any) -> Any:
    """The learners nearly agree, so weights of both signs would only magnify their noise."""
    return LassoCV(cv=cv, positive=True, max_iter=100_000)
