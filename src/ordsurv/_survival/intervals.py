"""Pointwise intervals for a survival curve, symmetric in the log of its cumulative hazard."""

from typing import Any

import numpy as np
import pandas as pd

from ordsurv._arrays import Floats
from ordsurv._results.result import critical_value


def survival_bounds(hazard: Floats, variance: Floats, level: float) -> tuple[Floats, Floats]:
    """From the cumulative hazard and its variance. A curve at exactly 0 or 1 has no spread."""
    with np.errstate(all="ignore"):
        spread = critical_value(level) * np.sqrt(np.abs(variance)) / hazard
        factor = np.exp(np.where((hazard > 0) & (hazard < np.inf), np.fmin(spread, 700), 0))
        return np.exp(-hazard * factor), np.exp(-hazard / factor)


def interval_frame(
    hazard: Floats, variance: Floats, level: float, index: Any, times: Any
) -> pd.DataFrame:
    """Rows by times, under each of `survival`, `lower` and `upper`."""
    values = np.hstack([np.exp(-hazard), *survival_bounds(hazard, variance, level)])
    columns = pd.MultiIndex.from_product([["survival", "lower", "upper"], times])
    return pd.DataFrame(values, index, columns, copy=False)
