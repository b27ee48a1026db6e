"""What every likelihood result has."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from inspect import isfunction, signature
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from ordsurv._arrays import Floats
from ordsurv._axes import axis
from ordsurv._design.matrix import Layout
from ordsurv._design.options import number_between
from ordsurv._engine.inference import Estimates
from ordsurv._results.comparison import Basis
from ordsurv._results.lazy import by_partition
from ordsurv._results.printing import COLUMNS, Section, as_html, as_text
from ordsurv._saving.files import Saveable


def critical_value(level: float) -> float:
    return NormalDist().inv_cdf(0.5 + number_between("level", level, 0, 1) / 2)


def wald_tests(estimate: Floats, error: Floats, level: float) -> Floats:
    """A row for each of COLUMNS."""
    fixed = np.where(estimate == 0, 0.0, np.copysign(np.inf, estimate))  # such as a tied score
    z = np.divide(estimate, error, out=fixed, where=error != 0)
    margin = critical_value(level) * error
    p = [math.erfc(abs(value) / math.sqrt(2)) for value in z.tolist()]
    return np.array([estimate, error, z, p, estimate - margin, estimate + margin])


def summary_frame(tests: Floats, names: "pd.Index[str]") -> pd.DataFrame:
    return pd.DataFrame(tests.T, names, axis(COLUMNS), copy=False)


def lacking(name: str, reason: str) -> Any:
    """In place of a property of `Result` that a model does not have."""

    def refuse(result: object) -> None:
        raise AttributeError(f"this fit has no {name}: {reason}")

    return property(refuse)


@dataclass(frozen=True, eq=False, repr=False)
class Result(Saveable, ABC):
    """A fitted model. It is immutable, and builds its tables on demand."""

    _estimates: Estimates
    _layout: Layout
    _errors: str
    _basis: Basis
    nobs: int
    """The rows in the fit, each as often as its count."""

    def __init_subclass__(cls) -> None:
        """Every method whose first argument is `new` rows takes a Dask frame too."""
        for name, method in list(vars(cls).items()):
            if (
                isfunction(method)
                and name[0] != "_"
                and [*signature(method).parameters][1:2] == ["new"]
            ):
                setattr(cls, name, by_partition(method))

    @property
    def params(self) -> "pd.Series[float]":
        """The estimates, by name."""
        return pd.Series(self._estimates.values.copy(), self._names(), name="estimate", copy=False)

    @property
    def bse(self) -> "pd.Series[float]":
        """Their standard errors; infinite for a parameter with no finite estimate."""
        return pd.Series(self._estimates.errors, self._names(), name="std_error", copy=False)

    @property
    def cov(self) -> pd.DataFrame:
        """Their covariance."""
        whole = self._estimates.whole_covariance()
        return pd.DataFrame(whole, self._names(), self._names(), copy=False)

    @property
    def loglik(self) -> float:
        return float(self._estimates.loglik)

    @property
    def converged(self) -> bool:
        return self._estimates.converged

    @property
    def aic(self) -> float:
        return -2 * self.loglik + 2 * self._estimates.complexity

    @property
    def bic(self) -> float:
        return -2 * self.loglik + math.log(self.nobs) * self._estimates.complexity

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Estimates, standard errors, Wald tests against zero, and intervals at `level`."""
        return summary_frame(self._tests(level), self._names())

    def _tests(self, level: float) -> Floats:
        return wald_tests(self._estimates.values, self._estimates.errors, level)

    def _linear_predictor(self, new: Any, beta: Floats, intercept: float = 0) -> "pd.Series[float]":
        rows = self._layout.read(new)
        values = self._layout.centred_predictor(rows, beta)
        values += self._layout.predictor_at_centre(beta) + intercept
        return pd.Series(values, rows.table.index, name="linear_predictor", copy=False)

    def _names(self) -> "pd.Index[str]":
        return axis(self._estimates.names)

    @abstractmethod
    def _describe(self) -> tuple[str, str]:
        """The model in a line, and the size of its data."""

    def _sections(self) -> list[Section]:
        names = self._estimates.names
        return [Section("Coefficients", names, range(len(names)))]

    def _fit_statistics(self) -> str:
        return f"Log-likelihood {self.loglik:,.2f}, AIC {self.aic:,.2f}, BIC {self.bic:,.2f}"

    def _heading(self) -> list[str]:
        lines = [*self._describe(), self._fit_statistics()]
        lines.append(f"Standard errors: {self._errors}; intervals: 95%")
        return lines if self.converged else [*lines, "NOT CONVERGED: this is not a maximum"]

    def __repr__(self) -> str:
        return as_text(self._heading(), self._tests(0.95), self._sections())

    def _repr_html_(self) -> str:
        return as_html(self._heading(), self._tests(0.95), self._sections())
