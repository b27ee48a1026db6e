"""`credit.prepare` as a transformer, with indicators for text and powers for skewed columns."""

from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import stats
from scipy.optimize import minimize_scalar
from scipy.special import boxcox

from ordsurv._arrays import Floats
from ordsurv._design.frames import Table
from ordsurv._design.options import as_list, number_from
from ordsurv.credit import Preparation, prepare
from ordsurv.sklearn._coding import learn_labels, read_numbers
from ordsurv.sklearn._inputs import find_column
from ordsurv.sklearn._transformer import FrameTransformer

_SKEWED = 0.75
_POWERS = (-5, 5)
_MOST_VALUES = 20_000  # order statistics that the search for a power looks at


class _Power:
    """Box-Cox, or Yeo-Johnson if not all values are positive, by maximum likelihood."""

    def __init__(self, values: Floats) -> None:
        self._range = values.min(), values.max()
        self._is_positive = values.min() > 0
        self._unit = np.median(values) if self._is_positive else 1.0  # the same curve, more digits
        step = 1 + len(values) // _MOST_VALUES
        sample = np.sort(values)[step // 2 :: step] / self._unit
        loglik = stats.boxcox_llf if self._is_positive else stats.yeojohnson_llf
        self.exponent = minimize_scalar(lambda p: -loglik(p, sample), bounds=_POWERS).x

    def __call__(self, values: Floats) -> Floats:
        inside = values.clip(*self._range) / self._unit
        if self._is_positive:
            return boxcox(inside, self.exponent)
        return stats.yeojohnson(inside, self.exponent)


class _Scaling:
    """One column: capped, filled, made symmetric and standardised."""

    def __init__(self, values: Floats, group: Floats, lower: float, upper: float) -> None:
        self._preparation: Preparation | None = None
        self.power: _Power | None = None
        data = {"values": values, "group": group}
        for low, high in (lower, upper), (0, 1):  # the caps would flatten a rare flag
            with suppress(ValueError):  # the column is constant or empty
                self._preparation = prepare(data, "values", "group", lower=low, upper=high)
                break
        self._least = values[np.isfinite(values)].min(initial=np.inf)
        if self._preparation is not None:
            filled = self._filled(self._preparation, values, group)
            standard = (filled - filled.mean()) / filled.std()
            if abs(np.mean(standard**2 * standard)) > _SKEWED and len(pd.unique(filled)) > 2:
                self.power = _Power(filled)
                filled = self.power(filled)
            self._mean, self._deviation = filled.mean(), filled.std(ddof=1)

    def _filled(self, preparation: Preparation, values: Floats, group: Floats) -> Floats:
        data = {"values": np.where(values == -np.inf, self._least, values), "group": group}
        return preparation.cap_and_fill(data)["values"].to_numpy()

    def __call__(self, values: Floats, group: Floats) -> Floats:
        if self._preparation is None:
            return np.zeros(len(values))
        filled = self._filled(self._preparation, values, group)
        return ((self.power(filled) if self.power else filled) - self._mean) / self._deviation


class RatioScaler(FrameTransformer):
    """Caps, fills and standardises numbers as `credit.prepare` does; text becomes indicators.

    Before it is standardised, a column with |skewness| > 0.75 gets Box-Cox's transformation, or
    Yeo-Johnson's if it is not all positive; `powers_` has the exponents. New values in such a
    column are held to its training range. A constant column gives zeros.

    Args:
        by: The column, or columns, whose groups' medians fill the gaps. They count as text.
        lower, upper: The quantiles of the floor and the cap.
    """

    def __init__(self, by: Any = None, *, lower: float = 0.01, upper: float = 0.99) -> None:
        self.by = by
        self.lower = lower
        self.upper = upper

    def fit(self, X: Any, y: Any = None) -> Self:
        number_from("lower", self.lower, 0, 1)
        number_from("upper", self.upper, self.lower, 1)
        frame = self._read_training(X)
        self._by = [] if self.by is None else [find_column(frame, x) for x in as_list(self.by)]
        self._labels = learn_labels(frame, self._by)
        table, group = Table(frame), self._groups(frame)
        self._scalings = {
            name: _Scaling(read_numbers(table.column(name), name), group, self.lower, self.upper)
            for name in frame
            if name not in self._labels
        }
        self.powers_ = {name: x.power.exponent for name, x in self._scalings.items() if x.power}
        return self

    def _groups(self, frame: pd.DataFrame) -> Floats:
        """A number for each combination of known labels, so that text is read only once."""
        group = np.zeros(len(frame))
        for name in self._by:
            codes = self._labels[name].codes(Table(frame).column(name))
            group = np.where(codes < 0, np.nan, group * len(self._labels[name].labels) + codes)
        return group

    def transform(self, X: Any) -> Floats:
        frame = self._read_new(X)
        table, group = Table(frame), self._groups(frame)
        return np.vstack([
            self._labels[name].indicators(table.column(name))
            if name in self._labels
            else self._scalings[name](read_numbers(table.column(name), name), group)
            for name in frame
        ]).T  # fmt: skip

    def _names_out(self, names: dict[Any, str]) -> list[str]:
        made = []
        for name, shown in names.items():
            labels = self._labels.get(name)
            made += [shown] if labels is None else [f"{shown}_{x}" for x in labels.labels]
        return made
