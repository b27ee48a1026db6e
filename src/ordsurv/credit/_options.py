"""Black and Scholes's call and put with no cancellation, for a discounted strike of 1.

With Mills's ratio R(t) = N(-t) / n(t), and d1 - d2 = s, the total deviation,

    call = V N(d1) (1 - R(-d2) / R(-d1))        put = N(-d2) (1 - R(d1) / R(d2))
"""

import numpy as np
from scipy.special import erfcx, log_ndtr

from ordsurv._arrays import Floats

_NARROW = 0.01  # below it, two Gauss points integrate the slope of log R to 1e-12
_GAUSS_POINTS = 0.5 - 12**-0.5, 0.5 + 12**-0.5


def mills(t: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.sqrt(np.pi / 2) * erfcx(t / np.sqrt(2))


def _log_mills_slope(t: Floats) -> Floats:
    far = np.maximum(t, 300)  # there the difference cancels, and a continued fraction is exact
    return np.where(t > 300, -1 / (far + 2 / (far + 3 / far)), t - 1 / mills(t))


def mills_drop(start: Floats, width: Floats) -> Floats:
    """1 - R(start + width) / R(start), to about twelve digits."""
    change = np.empty(len(start))
    narrow = width < _NARROW * np.maximum(1, start / 10)
    upper = ~narrow & (start > 0)
    t, s = start[narrow], width[narrow]
    change[narrow] = s / 2 * sum(_log_mills_slope(t + point * s) for point in _GAUSS_POINTS)
    t, s = start[upper], width[upper]
    change[upper] = np.log(mills(t + s) / mills(t))
    t, s = start[lower := ~narrow & ~upper], width[lower]
    change[lower] = s * (t + s / 2) + log_ndtr(-t - s) - log_ndtr(-t)
    return -np.expm1(change)


def invert_call(call: Floats, deviation: Floats, start: Floats) -> Floats:
    """The log V that gives the call; NaN where it is not found.

    The log of the call is concave in log V, so Newton's steps close in from below. The root lies
    between log(call) and log(1 + call).
    """
    low, high, log_assets = np.log(call), np.log1p(call), start
    for _ in range(100):
        d1 = log_assets / deviation + deviation / 2
        drop = mills_drop(-d1, deviation)
        miss = low - (log_assets + log_ndtr(d1) + np.log(drop))
        log_assets = (log_assets + miss * drop).clip(low, high)
        if (found := abs(miss) < 1e-8).all():  # the step just taken squares the miss
            break
    return np.where(found, log_assets, np.nan)
