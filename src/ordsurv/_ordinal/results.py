"""What fitted rating models share, and what those of one rating add."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Floats
from ordsurv._axes import axis
from ordsurv._design.frames import Column
from ordsurv._design.sample import Rows
from ordsurv._ordinal.parameters import RatingModel
from ordsurv._ordinal.terms import Terms
from ordsurv._results.printing import Section, sections_of
from ordsurv._results.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class RatingResult(Result):
    _model: RatingModel

    @property
    def link(self) -> str:
        return self._model.link

    def _cuts(self, rater: int) -> Floats:
        return self._model.centred_cuts(self._estimates.values, self._layout, rater)

    def _predictor(self, rows: Rows, rater: int) -> Floats:
        beta = self._estimates.values[self._model.coefficients(rater)]
        return self._layout.centred_predictor(rows, beta)

    def _marginal(self, rows: Rows, rater: int) -> Floats:
        return _core.level_probabilities(self.link, self._cuts(rater), self._predictor(rows, rater))

    def _by_level(self, probabilities: Floats, rows: Rows, rater: int) -> pd.DataFrame:
        """A column for every level, with zeros for those outside the fit."""
        scale = self._model.scales[rater]
        if len(scale.used) < len(scale.levels):
            probabilities, used = np.zeros((rows.count, len(scale.levels))), probabilities
            probabilities[:, list(scale.used)] = used
        levels = axis(scale.levels, self._model.raters[rater])
        return pd.DataFrame(probabilities, rows.table.index, levels, copy=False)

    def _likeliest(self, rows: Rows, rater: int) -> Column:
        scale = self._model.scales[rater]
        return scale.labels(np.array(scale.used)[self._marginal(rows, rater).argmax(axis=1)])

    def _sections(self) -> list[Section]:
        model = self._model
        sections = []
        for k, span in enumerate(model.threshold_sets):
            title = (
                f"Thresholds of {model.raters[k]}" if model.separate_thresholds else "Thresholds"
            )
            labels = model.scales[k].threshold_names
            sections.append(Section(title, labels, range(span.start, span.stop)))
        for k, span in enumerate(model.coefficient_sets):
            owner = f" of {model.raters[k]}" if model.separate_coefficients else ""
            sections.append(
                Section(f"Coefficients{owner}", model.columns, range(span.start, span.stop))
            )
        return sections


@dataclass(frozen=True, eq=False, repr=False)
class OutcomeResult(RatingResult):
    """A regression of one rating. A subclass gives `_marginal`, its levels' probabilities."""

    @property
    def levels(self) -> list[Any]:
        """From lowest to highest, those with no rows included."""
        return list(self._model.scales[0].levels)

    @property
    def _used_levels(self) -> list[Any]:
        scale = self._model.scales[0]
        return [scale.levels[position] for position in scale.used]

    def predict_proba(self, new: Any) -> pd.DataFrame:
        """The probability of each level: rows by levels."""
        rows = self._read(new)
        return self._by_level(self._marginal(rows, 0), rows, 0)

    def predict(self, new: Any) -> "pd.Series[Any]":
        """The likeliest level."""
        rows = self._read(new)
        return pd.Series(self._likeliest(rows, 0), rows.table.index, name=self._model.raters[0])

    def _read(self, new: Any) -> Rows:
        return self._layout.read(new)

    @abstractmethod
    def _title(self) -> str: ...

    def _describe(self) -> tuple[str, str]:
        model = self._model
        size = f"{self.nobs:,} rows, {len(model.scales[0].used)} levels of {model.raters[0]}"
        return self._title(), size


@dataclass(frozen=True, eq=False, repr=False)
class StepResult(OutcomeResult):
    """One whose parameters are thresholds and slopes, with any further `Terms`."""

    _terms: Terms = field(default_factory=Terms)

    def linear_predictor(self, new: Any) -> "pd.Series[float]":
        """x'b plus the offset, on the scale of the thresholds."""
        return self._linear_predictor(new, self._estimates.values[self._terms.slopes(self._model)])

    def _read(self, new: Any) -> Rows:
        return self._layout.read(new, *self._terms.variables)

    def _marginal(self, rows: Rows, rater: int) -> Floats:
        return self._terms.probabilities(self._model, self._layout, self._estimates.values, rows)

    def _sections(self) -> list[Section]:
        return sections_of(self._terms.parts(self._model))
