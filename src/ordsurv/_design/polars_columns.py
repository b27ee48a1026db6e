"""A Polars Series as a NumPy or pandas array, without importing Polars."""

import sys
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from ordsurv import _core
from ordsurv._arrays import Array, Codes


def is_polars(data: Any, kind: str) -> bool:
    return isinstance(data, getattr(sys.modules.get("polars"), kind, ()))


class Coded(NamedTuple):
    """Text as codes in the order of appearance, with -1 for a gap."""

    codes: Codes
    labels: list[str]

    def among(self, levels: list[str]) -> Codes:
        places = dict(zip(levels, range(len(levels)), strict=True))
        return _core.look_up(np.array([*map(places.get, self.labels), -1], np.int32), self.codes)


def polars_labels(series: Any) -> Coded:
    stored = series
    if type(series.dtype).__name__ != "String":  # its codes take Polars 50 microseconds to give
        stored = series.to_physical() if len(series) > 4000 else series.cast(str)
    codes, firsts = _core.number_arrow(stored)
    if len(firsts) > 100:
        return Coded(codes, series[firsts].to_list())
    return Coded(codes, [*map(series.item, firsts.tolist())])


def polars_floats(frame: Any, names: Iterable[Hashable]) -> dict[Hashable, Array]:
    """Those of these columns that are Float64 with no null, without a search for each."""
    wanted = {name for name in names if type(name) is str}
    return {
        name: series.to_numpy()
        for name, series in zip(frame.columns, frame.get_columns(), strict=True)
        if name in wanted and type(series.dtype).__name__ == "Float64" and not series.null_count()
    }


def from_polars(series: Any) -> Array | ExtensionArray:
    dtype = series.dtype
    if (kind := type(dtype).__name__) == "Float64":
        return _core.arrow_floats(series) if series.null_count() else series.to_numpy()
    if dtype.is_integer() and series.null_count():  # floats would merge large identifiers
        return pd.arrays.IntegerArray(series.fill_null(0).to_numpy(), series.is_null().to_numpy())
    if kind == "Datetime" and dtype.time_zone:  # it decides the day
        return pd.DatetimeIndex(series.to_numpy(), tz="UTC").tz_convert(dtype.time_zone).array
    if kind in ("Categorical", "Enum"):
        coded, is_enum = polars_labels(series), kind == "Enum"
        levels = dtype.categories.to_list() if is_enum else sorted(coded.labels)
        return pd.Categorical.from_codes(
            coded.among(levels), pd.Index(levels), is_enum, validate=False
        )
    if kind == "String" and len(series) > 300:  # a Python string for each label, not each row
        codes, labels = polars_labels(series)
        return np.array([*labels, None], object).take(codes)
    return series.to_numpy()
