"""A fitted parametric lifetime and its predictions."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Floats
from ordsurv._design.columns import refuse_rows
from ordsurv._design.sample import Rows
from ordsurv._ordinal.links import QUANTILES
from ordsurv._results.result import Result
from ordsurv._survival.asked_times import ages_ahead, read_times
from ordsurv._survival.families import FAMILIES, Clock
from ordsurv._survival.intervals import interval_frame, rows_by_times, survival_frame

_EARLIEST, _LATEST = 1e-100, 1e100  # in the clock's units; they stand in for zero and infinity


@dataclass(frozen=True)
class Curve:
    """The fit in the kernel's own terms, on centred columns: see lifetime.py."""

    link: str
    clock: Clock
    point: Floats
    covariance: Floats

    @property
    def kernel(self) -> _core.Lifetime:
        return _core.Lifetime(self.link, self.clock.kind, self.clock.knots, self.point)

    def read(self, times: Floats) -> Floats:
        return self.kernel.read_clock(self.clock.axis(self.bounded(times)))

    def bounded(self, times: Floats) -> Floats:
        return np.minimum(np.maximum(times, _EARLIEST * self.clock.unit), _LATEST * self.clock.unit)

    def tail(self, z: Floats) -> Floats:
        """log S(z), and its derivatives in z and Q."""
        return self.kernel.log_survival(z.ravel()).reshape(3, *z.shape)

    def drifts(self) -> tuple[float, float]:
        """Where the log hazard heads, by their signs, as the age goes to zero and to infinity."""
        if self.clock.kind != "spline":
            return 0.0, self.point[1] if self.clock.kind == "gompertz" else 0.0
        # The hazard is then a power of the age. The Weibull has Q = 1, and the log-normal Q = 0.
        first, last = np.exp(self.read(np.array([0, np.inf]))[1])
        shape = max(self.point[len(self.clock.knots)], 0) if self.link == "gamma" else 1
        early, late = {"probit": (0, 0), "logit": (1, 0)}.get(self.link, (shape, shape))
        return early * (first > 0) - first, late * last - 1

    def quantiles(self, shares: Floats) -> Floats:
        """The z below which the link has each share."""
        if self.link in QUANTILES:
            return np.array([*map(QUANTILES[self.link], shares.tolist())])
        low, high = np.full(len(shares), -12.0), np.full(len(shares), 12.0)  # in asinh(z)
        for _ in range(56):
            middle = (low + high) / 2
            short = self.tail(np.sinh(middle))[0] > np.log1p(-shares)
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        return np.sinh(low)


@dataclass(frozen=True, eq=False, repr=False)
class ParametricResult(Result):
    """What `ordsurv.parametric` returns. `loglik` is that of the times, so families compare.

    Predictions are rows by times, from age zero, with the covariates held at the row's values.
    """

    events: int
    dist: str
    _curve: Curve

    @property
    def _coefficients(self) -> tuple[float, Floats]:
        """The intercept and the slopes."""
        values, first = self._estimates.values, self._curve.clock.intercepts.stop
        intercept = 0.0 if self.dist == "piecewise" else values[0]
        return intercept, values[first : first + len(self._layout.names)]

    def linear_predictor(self, new: Any) -> "pd.Series[float]":
        """x'b plus the offset, and the Intercept if the family has one."""
        intercept, slopes = self._coefficients
        return self._linear_predictor(new, slopes, intercept)

    def _shift(self, rows: Rows) -> Floats:
        """Each row's z less the clock's reading."""
        curve, layout = self._curve, self._layout
        eta = layout.centred_product(rows, curve.point[len(curve.clock.knots) + 1 :])
        if layout.offset is None:
            return eta
        return eta + (-curve.point[1] if curve.clock.accelerates else 1.0) * layout.centred_offset(
            rows
        )

    def _cumulative_hazard(
        self, rows: Rows, shift: Floats, ages: Floats, given: Hashable | None
    ) -> Floats:
        """Times by rows, from `ages` that are times by one or all rows."""
        curve, start = self._curve, np.zeros(1)
        hazard = -curve.tail(curve.read(ages.ravel())[0].reshape(ages.shape) + shift)[0]
        hazard[hazard > 1e100] = np.inf  # the kernel levels off there, so no difference is left
        if given is not None:
            start = rows.numbers(given)
            refuse_rows(start < 0, given, "is negative")
            hazard += curve.tail(shift + curve.read(start)[0])[0] * (start > 0)
        return np.where(ages > start, np.maximum(hazard, 0, out=hazard), 0.0)

    def predict_survival(
        self, new: Any, times: Any, *, given: Hashable | None = None, ahead: bool = False
    ) -> pd.DataFrame:
        """The chance of no event by each of `times`.

        `given` names a column of ages already survived; `times` are still ages, and the chance is
        1 up to the given one. With `ahead` they count from it.
        """
        rows = self._layout.read(new, given)
        ages = ages_ahead(rows, given, times) if ahead else read_times(times)[:, None]
        hazard = self._cumulative_hazard(rows, self._shift(rows), ages, given)
        return survival_frame(hazard, rows, times, given)

    def predict_survival_interval(
        self, new: Any, times: Any, *, given: Hashable | None = None, level: float = 0.95
    ) -> pd.DataFrame:
        """Rows by times, under each of `survival`, `lower` and `upper`, by the delta method."""
        if not self.converged:
            raise ValueError("only a fit that converged has intervals")
        curve, rows, ages = self._curve, self._layout.read(new, given), read_times(times)
        shift, size = self._shift(rows), len(curve.clock.knots)
        by_row = np.zeros((len(curve.point), rows.count))  # z's gradient, less the clock's part
        by_row[size + 1 :] = self._layout.centred_matrix(rows).T
        if curve.clock.accelerates:
            by_row[1] -= self._layout.centred_offset(rows)

        pulled = curve.covariance @ by_row
        own, block = np.einsum("pi,pi->i", pulled, by_row), curve.covariance[: size + 1, : size + 1]

        def gradient(at: Floats) -> Floats:
            """Of the log survival, in the clock, Q and z: times by those by rows.

            `at` is times by one or all rows.
            """
            reading = curve.read(at.ravel()).reshape(size + 2, *at.shape)
            _, by_z, by_shape = curve.tail(shift + reading[0]) * (at > 0)
            return np.stack([*reading[2:] * by_z, by_shape, by_z], axis=1)

        hazard = self._cumulative_hazard(rows, shift, ages[:, None], given)
        variance, at_once = np.empty(hazard.shape), 1 + 100_000 // (1 + size * rows.count)
        with np.errstate(over="ignore", invalid="ignore"):
            at_start = 0.0 if given is None else gradient(rows.numbers(given)[None])
            for first in range(0, len(ages), at_once):
                some = slice(first, first + at_once)
                change = gradient(ages[some, None]) - at_start
                direct, by_z = change[:, :-1], change[:, -1]
                paired = block @ direct + 2 * by_z[:, None] * pulled[: size + 1]
                variance[some] = np.einsum("tpi,tpi->ti", paired, direct) + by_z**2 * own
        return interval_frame(hazard, variance, level, rows, times, given)

    def predict_hazard(self, new: Any, times: Any) -> pd.DataFrame:
        """The rate of events at each of `times`, among those who last that long."""
        curve, rows, ages = self._curve, self._layout.read(new), read_times(times)
        refuse_rows(ages < 0, "times", "is negative")
        reading = curve.read(ages)
        speed = np.exp(reading[1] + curve.clock.log_stretch(curve.bounded(ages)))
        rates = curve.tail(reading[0, :, None] + self._shift(rows))[1] * -speed[:, None]
        if not _core.within(ages, _EARLIEST, _LATEST):
            for end, drift in zip([0, np.inf], curve.drifts(), strict=True):
                rates[(ages == end) & (drift != 0)] = np.inf if drift > 0 else 0.0
        return rows_by_times(rates, rows, times)

    def predict_quantile(self, new: Any, probabilities: Any = 0.5) -> pd.DataFrame:
        """The age by which each share has had the event; infinite if it never does."""
        curve, rows = self._curve, self._layout.read(new)
        shares = read_times(probabilities, "probabilities")
        if np.count_nonzero((shares <= 0) | (shares >= 1)):
            raise ValueError(f"probabilities must lie between 0 and 1, not {shares.tolist()}")
        u, own = curve.quantiles(shares)[:, None] - self._shift(rows), len(curve.clock.knots)
        with np.errstate(over="ignore", divide="ignore"):
            ages = curve.clock.invert(curve.kernel, curve.point[:own], u.ravel()).reshape(u.shape)
        return rows_by_times(ages, rows, probabilities, "probability")

    def _describe(self) -> tuple[str, str]:
        form = (
            "accelerated failure time" if self._curve.clock.accelerates else "proportional hazards"
        )
        return f"{FAMILIES[self.dist].title}, {form}", f"{self.nobs:,} rows, {self.events:,} events"
