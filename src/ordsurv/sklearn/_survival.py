"""`ordsurv.cox` and `ordsurv.parametric` as estimators, scored by concordance."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd

from ordsurv._arrays import Floats
from ordsurv._design import columns as convert
from ordsurv._design.frames import Table
from ordsurv._design.options import number_from
from ordsurv._survival.accuracy import concordance
from ordsurv._survival.cox import cox
from ordsurv._survival.parametric import parametric
from ordsurv.sklearn._inputs import is_frame, read_vector
from ordsurv.sklearn._linear import Columns, LinearEstimator, fit_estimable, unused_name


def _read_spells(y: Any, rows: int) -> dict[str, Any]:
    """The time, the event and perhaps the entry, by role."""
    if fields := getattr(getattr(y, "dtype", None), "names", None):
        y = {name: y[name] for name in fields}
    if not is_frame(y):
        if y is not None and np.asarray(y).shape[1:] > (1,):
            raise ValueError("y must name its columns: pass a structured array or a frame")
        if convert.are_flags(times := read_vector(y, "y", rows), "y"):
            raise ValueError("y holds only flags; pass a frame of the times and the events")
        return {"time": times, "event": np.ones(rows, bool)}
    table = Table(y)
    if len(table) != rows:
        raise ValueError(f"X has {convert.rows_text(rows)}, but y has {len(table):,}")
    spells = {"entry": table.column("entry")} if "entry" in table.names else {}
    rest = {name: table.column(name) for name in table.names if name != "entry"}
    events = [name for name, column in rest.items() if column.dtype.kind == "b" or name == "event"]
    if len(rest) != 2 or len(events) != 1:
        raise ValueError(
            'y needs a column of events, boolean or called "event", one of times, and may have '
            f'one called "entry"; it has {convert.quote_some(table.names)}'
        )
    for name in table.names:
        convert.refuse_missing(convert.missing_rows(table.column(name)), name, can_drop=False)
    return spells | {"event": rest.pop(events[0]), "time": rest.popitem()[1]}


class _SurvivalEstimator(LinearEstimator):
    threads: int | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.positive_only = True
        return tags

    def _fit_core(
        self, model: Callable[..., Any], X: Any, y: Any, has_ridge: bool, **options: Any
    ) -> Self:
        table = self._training_table(X, y)
        spells = _read_spells(y, len(table))
        if len(table) == 1:
            raise ValueError("X has one sample, and a fit needs more")

        def fit(columns: Columns) -> Any:
            roles = {role: unused_name(role, columns) for role in spells}
            data = columns | {roles[role]: spells[role] for role in spells}
            return model(data, covariates=[*columns], threads=self.threads, **roles, **options)

        self.result_ = result = fit_estimable(fit, self._learn_columns(table), has_ridge)
        layout, (intercept, slopes) = result._layout, result._coefficients
        self._set_slopes(layout.names, slopes, layout.centre)
        self._at_centre = float(intercept + layout.centre @ slopes)
        return self

    def predict(self, X: Any) -> Floats:
        """A risk score: a row with a higher one fails sooner."""
        return self._centred_predictor(X) + self._at_centre

    def predict_survival(self, X: Any, times: Any) -> pd.DataFrame:
        """The chance of no event by each of `times`: rows by times."""
        table = self._new_table(X)
        if not (self._is_bare(X) and convert.are_finite(np.ascontiguousarray(X))):
            for name, column in self._new_columns(table).items():
                table.replace(name, column)
        return self.result_.predict_survival(table, times)

    def score(self, X: Any, y: Any) -> float:
        """Harrell's concordance."""
        risk = self.predict(X)
        return concordance(risk=risk, threads=self.threads, **_read_spells(y, len(risk)))


class CoxEstimator(_SurvivalEstimator):
    """`ordsurv.cox`, whose arguments these are. `result_` is the core's result.

    y is scikit-survival's structured array, or a frame: a column of events, boolean or called
    "event"; one of times; and for late entry one called "entry". Bare times are all events.
    """

    def __init__(
        self, ties: str = "efron", l1: float = 0.0, l2: float = 0.0, *, threads: int | None = None
    ) -> None:
        self.ties = ties
        self.l1 = l1
        self.l2 = l2
        self.threads = threads

    def fit(self, X: Any, y: Any) -> Self:
        number_from("l1", self.l1, 0)
        number_from("l2", self.l2, 0)
        return self._fit_core(cox, X, y, self.l2 > 0, ties=self.ties, l1=self.l1, l2=self.l2)


class ParametricEstimator(_SurvivalEstimator):
    """`ordsurv.parametric`, whose arguments these are. y is as for `CoxEstimator`."""

    def __init__(
        self, dist: str = "weibull", *, breaks: Any = None, knots: Any = None,
        threads: int | None = None,
    ) -> None:  # fmt: skip
        self.dist = dist
        self.breaks = breaks
        self.knots = knots
        self.threads = threads

    def fit(self, X: Any, y: Any) -> Self:
        options = {"dist": self.dist, "breaks": self.breaks, "knots": self.knots}
        return self._fit_core(parametric, X, y, False, **options)

    def predict(self, X: Any) -> Floats:
        """A risk score: a row with a higher one fails sooner, whatever the family."""
        predictor = super().predict(X)
        return -predictor if self.result_._curve.clock.accelerates else predictor
