"""`ordsurv.ordinal` as a classifier and as a regressor."""

from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from ordsurv._arrays import Codes, Floats
from ordsurv._design.frames import Table
from ordsurv._design.options import number_from
from ordsurv._design.scales import Scale
from ordsurv._engine.inference import warn_unconverged
from ordsurv._ordinal.links import with_infinite_ends
from ordsurv._ordinal.ordinal import OrdinalResult, fit_ordinal, read_ordinal
from ordsurv._ordinal.terms import parallel_probabilities
from ordsurv.sklearn._classifier import ProbabilityClassifier, by_class, on_all_levels
from ordsurv.sklearn._inputs import read_scale, read_vector
from ordsurv.sklearn._linear import Columns, LinearEstimator, fit_estimable, unused_name
from ordsurv.sklearn._notches import Notches, notches_of


class _OrdinalFit(LinearEstimator):
    link: str
    family: str
    alpha: float
    threads: int | None
    _scale: Scale

    def _fit_core(self, table: Table, positions: Codes) -> list[str] | None:
        """The reasons, if it did not converge."""
        ridge, scale = number_from("alpha", self.alpha, 0), self._scale

        def fit(columns: Columns) -> tuple[OrdinalResult, list[str], str]:
            outcome = unused_name("y", columns)
            problem = read_ordinal(
                columns | {outcome: scale.labels(positions)}, [*columns], {"outcome": outcome},
                levels=scale.levels, family=self.family, link=self.link,
            )  # fmt: skip
            return fit_ordinal(problem, self.threads, ridge)

        self.result_, reasons, _ = fit_estimable(fit, self._learn_columns(table), ridge > 0)
        values, layout = self.result_._estimates.values.copy(), self.result_._layout
        self.thresholds_, slopes = np.split(values, [len(scale.used) - 1])
        self._set_slopes(layout.names, slopes, layout.centre)
        cuts = with_infinite_ends(self.thresholds_ - layout.centre @ slopes)
        self._probabilities = partial(parallel_probabilities, self.family, self.link, cuts)
        return None if self.result_.converged else reasons

    def _chances(self, X: Any) -> Floats:
        eta = self._centred_predictor(X)
        return on_all_levels(self._probabilities(eta), self._scale)


class OrdinalClassifier(_OrdinalFit, ProbabilityClassifier):
    """`ordsurv.ordinal`, less alpha * sum(b^2) / 2. `result_` is the core's result.

    Args:
        link, family, levels, threads: As in `ordsurv.ordinal`.
        alpha: The ridge penalty, on the columns as they are given.
        decision: `predict` gives the "mode", or the "median", which has the least absolute error.
    """

    def __init__(
        self, link: str = "logit", family: str = "cumulative", alpha: float = 0, *,
        decision: str = "mode", levels: Any = None, threads: int | None = None,
    ) -> None:  # fmt: skip
        self.link = link
        self.family = family
        self.alpha = alpha
        self.decision = decision
        self.levels = levels
        self.threads = threads

    def fit(self, X: Any, y: Any) -> Self:
        self._check_decision()
        table = self._training_table(X, y)
        if (reasons := self._fit_core(table, self._read_levels(table, y))) is not None:
            warn_unconverged(reasons)
        return self


class OrdinalRegressor(RegressorMixin, _OrdinalFit):  # type: ignore[misc]
    """`ordsurv.ordinal`, whose prediction is the expected notch.

    y holds notches, or the agencies' ratings. Text with `levels` counts by its rank, 1 to K.
    The arguments are those of `OrdinalClassifier`.
    """

    def __init__(
        self, link: str = "logit", family: str = "cumulative", alpha: float = 0, *,
        levels: Any = None, threads: int | None = None,
    ) -> None:  # fmt: skip
        self.link = link
        self.family = family
        self.alpha = alpha
        self.levels = levels
        self.threads = threads

    def fit(self, X: Any, y: Any) -> Self:
        table = self._training_table(X, y)
        column = read_vector(y, "y", len(table))
        if self.levels is None and not (notches := Notches.of(column)).own_levels:
            column = notches.read(column)
        self._scale, positions = read_scale(column, self.levels)
        self.levels_ = pd.Index(self._scale.levels).to_numpy()
        self.classes_ = np.sort(self.levels_)
        if (reasons := self._fit_core(table, positions)) is not None:
            warn_unconverged(reasons)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Rows by `classes_`, the sorted levels."""
        return by_class(self._chances(X), self.levels_)

    def predict(self, X: Any) -> Floats:
        chances = self._chances(X)
        is_text = self.levels_.dtype == object
        return chances @ (np.arange(1, len(self.levels_) + 1) if is_text else self.levels_)

    @property
    def _notches(self) -> Notches:
        is_text = self.levels_.dtype == object
        return Notches(self._scale.levels) if is_text else Notches(are_agencies=True)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R squared."""
        predicted = self.predict(X)
        return float(r2_score(notches_of(self, y), predicted, sample_weight=sample_weight))
