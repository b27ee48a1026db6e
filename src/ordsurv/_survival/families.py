"""The parametric families. Each is a link and a clock, in one entry of FAMILIES.

Inside, P(T <= t) = F(x'g + u(t)): see csrc/survival/clocks.h. The link's F is one of the core's,
and a clock maps between times and its axis, and between (a, g) and the parameters that users see.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Floats
from ordsurv._survival.asked_times import increasing_times
from ordsurv._survival.follow_up import just_above, just_below

DEFAULT_KNOTS = 2
MAX_KNOTS = 20


@dataclass(frozen=True)
class Clock(ABC):
    """`unit` is a typical time, which keeps the axis near zero or one."""

    unit: float
    knots: Floats

    kind: ClassVar[str] = "spline"
    option: ClassVar[str | None] = None  # the argument of `parametric` that shapes it
    accelerates: ClassVar[bool] = False  # do covariates act on time, not on the hazard?
    fixed: ClassVar[tuple[int, ...]] = ()  # parameters that keep their starting values

    @classmethod
    def for_events(cls, times: Floats, weight: Floats | None, option: Any) -> Self:
        (some := times[:: 1 + len(times) // 100].copy()).sort()
        return cls(some.item(len(some) // 2), np.array([0.0, 1.0]))

    @property
    def breaks(self) -> Floats:
        """The ages at which the hazard jumps."""
        return np.zeros(0)

    def axis(self, times: Floats) -> Floats:
        return _core.log(times / self.unit)

    def log_stretch(self, times: Floats) -> Floats:
        """The logarithm of the axis's derivative in time."""
        return -_core.log(times.copy())

    def start(self, rate: float) -> Floats:
        """The parameters of a constant hazard."""
        return np.array([math.log(rate * self.unit), 1.0, *[0.0] * (len(self.knots) - 2)])

    @abstractmethod
    def invert(self, kernel: _core.Lifetime, a: Floats, u: Floats) -> Floats:
        """The times at which the clock reads u."""

    @property
    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def report(self, point: Floats) -> tuple[Floats, Floats]:
        """From (a, g) to (its named parameters, b), at the centre of x; and the Jacobian."""

    @property
    def intercepts(self) -> slice:
        """The named parameters that x'b is added to."""
        return slice(1)


class Accelerated(Clock):
    """log T = Intercept + x'b + scale * W, so that u = (log t - Intercept) / scale."""

    accelerates = True

    @property
    def names(self) -> list[str]:
        return ["Intercept", "log_scale"]

    def invert(self, kernel: _core.Lifetime, a: Floats, u: Floats) -> Floats:
        return self.unit * _core.exp((u - a[0]) / a[1])

    def report(self, point: Floats) -> tuple[Floats, Floats]:
        scale = 1 / point[1]
        values, jacobian = -scale * point, -scale * np.eye(len(point))
        jacobian[:, 1] = scale**2 * point
        values[0] += math.log(self.unit)
        values[1], jacobian[1, 1] = math.log(scale), -scale
        return values, jacobian


class Exponential(Accelerated):
    fixed = (1,)


class Spline(Clock):
    """Royston and Parmar's: the log cumulative hazard is a natural cubic spline in log time."""

    option = "knots"

    @classmethod
    def for_events(cls, times: Floats, weight: Floats | None, option: Any) -> Self:
        first, last = times.min(), times.max()
        is_default, option = option is None, DEFAULT_KNOTS if option is None else option
        if isinstance(option, (int, np.integer)) and not isinstance(option, np.timedelta64):
            if not 0 <= option <= MAX_KNOTS:
                raise ValueError(f"knots must be from 0 to {MAX_KNOTS}, or a list of ages")
            shares = np.arange(1, option + 1) / (option + 1) - 1e-10  # or rounding would break ties
            inner = np.quantile(times, shares, method="inverted_cdf", weights=weight)
            if is_default:  # coarse times can make them coincide
                inner = np.unique(inner[(inner > first) & (inner < last)])
        else:
            inner = increasing_times(option, "knots", MAX_KNOTS)
        knots = np.array([first, *inner, last])
        if len(inner) and not (np.diff(knots) > 0).all():
            raise ValueError(
                f"knots must differ and lie between the first and last event, {first:g} and "
                f"{last:g}, but they are {inner.tolist()}; ask for fewer, or give their ages"
            )
        unit = math.sqrt(first * last)
        return cls(unit, np.log(knots / unit))

    @property
    def names(self) -> list[str]:
        return ["Intercept", "log_time", *(f"spline[{k}]" for k in range(1, len(self.knots) - 1))]

    def invert(self, kernel: _core.Lifetime, a: Floats, u: Floats) -> Floats:
        grid = np.linspace(self.knots[0], self.knots[-1], 256)
        axis = np.interp(u, np.maximum.accumulate(kernel.read_clock(grid)[0]), grid)
        for _ in range(3):  # Newton's method; beyond the knots u is straight
            value, log_rate = kernel.read_clock(axis)[:2]
            axis += (u - value) * np.exp(-log_rate.clip(-20))
        return self.unit * np.exp(axis)

    def report(self, point: Floats) -> tuple[Floats, Floats]:
        jacobian = np.eye(len(point))
        jacobian[0, 1] = -math.log(self.unit)
        return jacobian @ point, jacobian


class _OnPlainTime(Clock):
    def axis(self, times: Floats) -> Floats:
        return times / self.unit

    def log_stretch(self, times: Floats) -> Floats:
        return np.full(times.shape, -math.log(self.unit))

    def report(self, point: Floats) -> tuple[Floats, Floats]:
        values = point.copy()
        values[self.intercepts] -= math.log(self.unit)
        return values, np.eye(len(point))


class Gompertz(_OnPlainTime):
    """hazard(t) = exp(Intercept + x'b + shape * t)."""

    kind = "gompertz"

    @property
    def names(self) -> list[str]:
        return ["Intercept", "shape"]

    def start(self, rate: float) -> Floats:
        return np.array([math.log(rate * self.unit), 0.0])

    def invert(self, kernel: _core.Lifetime, a: Floats, u: Floats) -> Floats:
        span = np.exp(u - a[0])  # a falling hazard may never get there
        return self.unit * (np.log1p(np.maximum(a[1] * span, -1)) / a[1] if a[1] else span)

    def report(self, point: Floats) -> tuple[Floats, Floats]:
        values, jacobian = super().report(point)
        values[1] /= self.unit
        jacobian[1] /= self.unit
        return values, jacobian


class Piecewise(_OnPlainTime):
    """A constant hazard on each (break, next break]."""

    kind, option = "piecewise", "breaks"

    @classmethod
    def for_events(cls, times: Floats, weight: Floats | None, option: Any) -> Self:
        if option is None:
            raise ValueError('dist="piecewise" needs breaks=, the ages at which the hazard steps')
        breaks = increasing_times(option, "breaks", _core.MAX_CLOCK - 1)
        # A time that is tied with a break falls in the piece that ends there.
        return cls(1.0, np.concatenate([[0.0], just_above(breaks)]))

    @property
    def breaks(self) -> Floats:
        return just_below(self.knots[1:])

    @property
    def names(self) -> list[str]:
        return [
            f"log_hazard({low:.10g},{high:.10g}]" for low, high in pairwise([*self.knots, np.inf])
        ]

    @property
    def intercepts(self) -> slice:
        return slice(len(self.knots))

    def start(self, rate: float) -> Floats:
        return np.full(len(self.knots), math.log(rate))

    def invert(self, kernel: _core.Lifetime, a: Floats, u: Floats) -> Floats:
        hazard, wanted = np.exp(a), np.exp(u)
        at_knots = np.concatenate([[0.0], np.cumsum(hazard[:-1] * np.diff(self.knots))])
        piece = at_knots.searchsorted(wanted, "right") - 1
        return self.knots[piece] + (wanted - at_knots[piece]) / hazard[piece]


@dataclass(frozen=True)
class Family:
    title: str
    link: str  # "gamma" has the shape parameter Q
    clock: type[Clock]


FAMILIES = {
    "exponential": Family("Exponential", "cloglog", Exponential),
    "weibull": Family("Weibull", "cloglog", Accelerated),
    "lognormal": Family("Log-normal", "probit", Accelerated),
    "loglogistic": Family("Log-logistic", "logit", Accelerated),
    "gengamma": Family("Generalised gamma", "gamma", Accelerated),
    "gompertz": Family("Gompertz", "cloglog", Gompertz),
    "piecewise": Family("Piecewise constant", "cloglog", Piecewise),
    "spline": Family("Royston-Parmar spline", "cloglog", Spline),
}
