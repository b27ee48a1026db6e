"""Survival curves as tables, and their intervals: symmetric in the log of the cumulative hazard."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Floats
from ordsurv._axes import nested
from ordsurv._design.sample import Rows
from ordsurv._results.result import critical_value
from ordsurv._survival.asked_times import time_index

GIVEN = "given"  # in a prediction's attrs: the column of ages that it starts from


def rows_by_times(values: Floats, rows: Rows, times: Any, name: str = "time") -> pd.DataFrame:
    """From times by rows, in which NumPy's inner loops are long and pandas has its columns."""
    return pd.DataFrame(values.T, rows.table.index, time_index(times, name), copy=False)


def marked(frame: pd.DataFrame, given: Hashable) -> pd.DataFrame:
    if given is not None:
        frame.attrs[GIVEN] = str(given)
    return frame


def survival_frame(hazard: Floats, rows: Rows, times: Any, given: Hashable = None) -> pd.DataFrame:
    """From the cumulative hazard, as times by rows, which it uses up."""
    return marked(rows_by_times(_core.exp(np.negative(hazard, out=hazard)), rows, times), given)


def survival_bounds(hazard: Floats, variance: Floats, level: float) -> Floats:
    """The survival and its two bounds, on a first axis. A curve at exactly 0 or 1 has no spread."""
    with np.errstate(all="ignore"):
        spread = critical_value(level) * np.sqrt(np.abs(variance)) / hazard
        spread = np.where((hazard > 0) & (hazard < np.inf), np.fmin(spread, 700), 0.0)
        factor = _core.exp(np.ascontiguousarray(spread))
        logs = np.array([hazard, hazard * factor, hazard / factor])
    return _core.exp(np.negative(logs, out=logs))


def interval_frame(
    hazard: Floats, variance: Floats, level: float, rows: Rows, times: Any, given: Hashable
) -> pd.DataFrame:
    """Rows by times, under each of `survival`, `lower` and `upper`."""
    columns = nested(["survival", "lower", "upper"], time_index(times))
    values = survival_bounds(hazard, variance, level).reshape(len(columns), rows.count)
    return marked(pd.DataFrame(values.T, rows.table.index, columns, copy=False), given)
