"""`credit.prepare` as a transformer, with indicators for text and powers for skewed columns."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import exprel

from ordsurv._arrays import Codes, Floats
from ordsurv._design.frames import Table
from ordsurv._design.options import as_list
from ordsurv.credit._groups import GroupedRows, Groups
from ordsurv.credit._preparation import Filling, moments, read_shares
from ordsurv.credit._quantiles import median_of
from ordsurv.sklearn._coding import Numbers, learn_labels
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
        # A unit and an origin give the same curve up to a line, with more of its digits.
        self._unit = float(median_of(values)) if self._is_positive else 1.0
        self._origin = math.log1p(-median_of(values)) if values.max() < 0 else 0.0
        step = 1 + len(values) // _MOST_VALUES
        sample = np.sort(values)[step // 2 :: step] / self._unit
        self.exponent = minimize_scalar(self._loss(self._parts(sample)), bounds=_POWERS).x

    def _parts(self, values: Floats) -> tuple[Floats, Any]:
        """A value becomes sign * (exp(q * log) - 1) / q; q is the exponent, or 2 less it if < 0."""
        if self._is_positive:
            return np.log(values), 1.0
        return np.log1p(np.abs(values)) - self._origin, np.where(values < 0, -1.0, 1.0)

    @staticmethod
    def _bend(logs: Floats, signs: Any, exponent: float) -> Floats:
        own = 1 + signs * (exponent - 1)
        return signs * logs * exprel(own * logs)

    def _loss(self, parts: tuple[Floats, Any]) -> Callable[[float], float]:
        slope = np.mean(parts[0] * parts[1])
        return lambda p: math.log(moments(self._bend(*parts, p))[1]) - (p - 1) * slope

    def __call__(self, values: Floats) -> Floats:
        return self._bend(*self._parts(values.clip(*self._range) / self._unit), self.exponent)


class _Scaling:
    """One column: capped, filled, made symmetric and standardised."""

    def __init__(self, values: Floats, rows: GroupedRows, shares: tuple[float, float]) -> None:
        self._filling: Filling | None = None
        self.power: _Power | None = None
        self._least = values.min(initial=np.inf, where=np.isfinite(values))
        for caps in (
            [shares, (0, 1)] if self._least < np.inf else ()
        ):  # caps can flatten a rare flag
            if not (filling := Filling(values, None, rows, caps)).is_constant:
                self._filling = filling
                self._learn(filling(self._floored(values), rows.group))
                break

    def _floored(self, values: Floats) -> Floats:
        """Minus infinity needs a value, and no finite loss may fall below it."""
        return np.maximum(values, min(self._least, 0))

    def _learn(self, filled: Floats) -> None:
        standard = (filled - filled.mean()) / filled.std()
        is_flag = ((filled == filled.min()) | (filled == filled.max())).all()
        if abs(np.mean(standard**2 * standard)) > _SKEWED and not is_flag:
            self.power = _Power(filled)
            filled = self.power(filled)
        self._mean, self._deviation = moments(filled)

    def __call__(self, values: Floats, group: Codes) -> Floats:
        if self._filling is None:
            return np.zeros(len(values))
        filled = self._filling(self._floored(values), group)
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
        shares, frame = read_shares(self.lower, self.upper), self._read_training(X)
        by = [] if self.by is None else [find_column(frame, x) for x in as_list(self.by)]
        self._labels = learn_labels(table := Table(frame), by)
        self._groups, group = Groups.learn(table, by)
        rows, self._read = GroupedRows(group), Numbers(table)
        self._scalings = {
            name: _Scaling(self._read(table, name), rows, shares)
            for name in frame
            if name not in self._labels
        }
        self.powers_ = {name: x.power.exponent for name, x in self._scalings.items() if x.power}
        return self

    def transform(self, X: Any) -> Floats:
        frame = self._read_new(X)
        group = self._groups.of(table := Table(frame))
        return np.vstack([
            self._labels[name].indicators(table.column(name))
            if name in self._labels
            else self._scalings[name](self._read(table, name), group)
            for name in frame
        ]).T  # fmt: skip

    def _names_out(self, names: dict[Any, str]) -> list[str]:
        made = []
        for name, shown in names.items():
            labels = self._labels.get(name)
            made += [shown] if labels is None else [f"{shown}_{x}" for x in labels.labels]
        return made
