"""A Polars Series as a NumPy or pandas array, without importing Polars."""

import sys
from collections.abc import Hashable, Iterable
from itertools import compress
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
    """Those of these columns that are Float64, in one copy: for short ones that is quicker."""
    wanted, own = {name for name in names if type(name) is str}, frame.columns
    kinds = [type(dtype).__name__ for dtype in frame.dtypes]
    is_read = [kind == "Float64" and name in wanted for name, kind in zip(own, kinds, strict=True)]
    if 2 * sum(is_read) > len(own) and {*kinds} <= {"Float64", "Int64"}:
        block = np.ascontiguousarray(frame.to_numpy().T)  # quicker than choosing columns
        return dict(compress(zip(own, block, strict=True), is_read))
    places = [*compress(range(len(own)), is_read)]
    block = np.ascontiguousarray(frame[:, places].to_numpy().T) if places else np.empty(0)
    return dict(zip(compress(own, is_read), block, strict=True))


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
