"""Columns by name from any kind of frame, without copying them."""

import difflib
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from itertools import compress
from operator import not_
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from ordsurv._arrays import Array
from ordsurv._design.polars_columns import (
    Coded,
    from_polars,
    is_polars,
    polars_floats,
    polars_labels,
)

Column = Array | ExtensionArray
MAX_ROWS = 2**30 - 1  # twice a row's number fits the core's 32-bit indices
_IS_PANDAS_2 = pd.__version__.startswith("2.")
_FEW_ROWS, _MANY_COLUMNS, _FEW_OTHERS = 3000, 24, 4
_FEW_CELLS = 150_000
_SOME_COLUMNS = _MANY_COLUMNS if _IS_PANDAS_2 else 6  # pandas 2 keeps a column once it is read


def is_dask(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__")


def refuse_dask(*values: Any) -> None:
    """NumPy and pandas would compute it without a word."""
    for data in filter(is_dask, values):
        raise TypeError(
            f"a Dask {type(data).__name__} is lazy, and cannot be used here; compute() it first, "
            "if it fits in memory"
        )


def _from_pandas(series: "pd.Series[Any] | pd.Index[Any]") -> Column:
    if isinstance(dtype := series.dtype, np.dtype):
        return series.values
    if isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "ordered"):
        return _from_arrow(series.array.__arrow_array__())
    return series.to_numpy() if isinstance(dtype, pd.SparseDtype) else series.array


def _from_arrow(values: Any, types: Any = None) -> Column:
    if getattr(values.type, "ordered", True):
        return _from_pandas(values.to_pandas(date_as_object=False, types_mapper=types))
    # An unordered dictionary's own order is an accident of the rows, and would set the first level.
    plain = values.cast(values.type.value_type)
    plain = plain.cast("string") if "string" in str(plain.type) else plain
    return pd.Categorical(plain.to_pandas(integer_object_nulls=True))


def _from_narwhals(series: Any) -> Column:
    exact = pd.ArrowDtype if series.dtype.is_integer() and series.null_count() else None
    return _from_arrow(series.to_arrow(), exact)


def as_column(values: Any, name: Hashable) -> Column:
    if type(values) is np.ndarray and values.ndim == 1:
        return values
    if is_polars(values, "Series"):
        return from_polars(values)
    if isinstance(values, (pd.Series, pd.Index)):
        return _from_pandas(values)
    if isinstance(values, ExtensionArray):
        return _from_pandas(pd.Series(values, copy=False))
    if isinstance(values, (list, tuple, np.ma.MaskedArray)) and np.ndim(values) == 1:
        return _from_pandas(pd.Series(values))
    if not isinstance(values, np.ndarray):
        refuse_dask(values)
        import narwhals as nw

        series = nw.from_native(values, series_only=True, pass_through=True)
        if isinstance(series, nw.Series):
            return _from_narwhals(series)
    array = np.asarray(values)
    if array.ndim != 1:
        cure = "" if array.ndim else "; for one row, give a list of one record"
        raise ValueError(
            f"column {name!r} must be one-dimensional, not of shape {array.shape}{cure}"
        )
    return array


def columns_of_matrix(matrix: Any, prefix: str) -> dict[Hashable, Any]:
    """A matrix's columns as x0, x1, ...; those of a frame or a dict keep their names."""
    if isinstance(matrix, Mapping) or hasattr(matrix, "columns"):
        table = Table(matrix)
        return {name: table.column(name) for name in table.names}
    refuse_dask(matrix)
    array = np.asanyarray(matrix)
    if array.ndim not in (1, 2):
        raise ValueError(f"with no frame, give a matrix of rows by columns, not {matrix!r:.60}")
    columns = array.T if array.ndim == 2 else [array]
    return {f"{prefix}{number}": column for number, column in enumerate(columns)}


def column_labels(frame: Any) -> "pd.Index[Any]":
    """Empty if it is no frame. Arrow's `columns` are the values."""
    if isinstance(frame, pd.DataFrame):
        return frame.columns
    return pd.Index(getattr(frame, "column_names", getattr(frame, "columns", [])))


def _through_narwhals(data: Any) -> Any:
    import narwhals as nw

    refuse_dask(data)
    kind = f"{type(data).__module__.partition('.')[0]} {type(data).__name__}"
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"a {kind} is lazy: collect or compute it first")
    if not isinstance(frame, nw.DataFrame):
        raise TypeError(f"data must be a frame or a dict of arrays, not a {kind}")
    return frame


def is_records(data: Any) -> bool:
    return type(data) is list and bool(data) and isinstance(data[0], Mapping)


class Table:
    """A pandas, Polars or Arrow frame, a dict of arrays, or a list of records.

    The first two are read directly, since narwhals would add a quarter to a small fit's time.
    """

    matrix: Array | None = None  # if it was made of one

    def __init__(self, data: Any) -> None:
        self._index: pd.Index[Any] | None = None
        self._convert: Callable[[Any], Column] | None = None  # for a frame that is not pandas
        self._length: int | None = None
        self.names: Collection[Hashable]
        if is_records(data):
            data = pd.DataFrame(data)
        if isinstance(data, pd.DataFrame):
            self._index, self.names = data.index, data.columns
            self._length = len(self._index)
        elif isinstance(data, (dict, Mapping)):
            self.names = data.keys()
        else:
            is_direct = is_polars(data, "DataFrame")
            data = data if is_direct else _through_narwhals(data)
            self._convert = from_polars if is_direct else _from_narwhals
            self.names, self._length = dict.fromkeys(data.columns).keys(), len(data)
        self._data = data
        self._read: dict[Hashable, Column] = {}
        self._aligned: pd.Index[Any] | None = None

    @classmethod
    def of_matrix(cls, matrix: Array) -> Self:
        """Its columns are x0, x1, ..."""
        table = cls(columns := columns_of_matrix(matrix, "x"))
        table._read, table._length, table.matrix = columns, len(matrix), matrix
        return table

    def __len__(self) -> int:
        if self._length is None:
            self._length = len(self.column(next(iter(self._data)))) if self._data else 0
        return self._length

    @property
    def index(self) -> "pd.Index[Any]":
        """A new object, so that naming a result's index does not name the caller's."""
        return pd.RangeIndex(len(self)) if self._index is None else self._index.view()

    def column(self, name: Hashable) -> Column:
        if type(name) is not str and (not isinstance(name, Hashable) or hasattr(name, "to_numpy")):
            cure = "; to group by several, join them in one" * isinstance(name, list)
            raise TypeError(f"with a frame, name a column; got a {type(name).__name__}{cure}")
        if (column := self._read.get(name)) is None:
            column = self._find(name)
            if type(column) is np.ndarray and not column.dtype.isnative:  # pandas cannot hash it
                column = column.astype(column.dtype.newbyteorder("="))
            self._read[name] = column
        return column

    def columns(self, names: Sequence[Hashable]) -> dict[Hashable, Column]:
        unread = len(names) - len(self._read)
        if unread >= _SOME_COLUMNS and self._index is not None and len(self) <= _FEW_ROWS:
            self._read = self._read_floats(names) | self._read
        elif unread >= _MANY_COLUMNS and self._convert is from_polars:
            self._read = polars_floats(self._data, names) | self._read
        read, column = self._read, self.column
        found = [read[x] if type(x) is str and x in read else column(x) for x in names]
        return dict(zip(names, found, strict=True))

    def _read_floats(self, names: Sequence[Hashable]) -> dict[Hashable, Column]:
        """All at once, since pandas is slower to hand over a short column than to copy it."""
        frame, is_many = self._data, len(names) >= _MANY_COLUMNS
        is_most = 2 * len(names) > (width := len(self.names))
        is_small = is_most and width * len(self) <= _FEW_CELLS
        if not (is_many or is_small) or not frame.columns.is_unique:
            return {}
        own, kinds = frame.columns.tolist(), frame.dtypes.to_numpy()
        is_float = (kinds == np.dtype(float)).tolist()
        if is_small and {*kinds} <= {np.dtype(float), np.dtype(int)}:
            block = np.ascontiguousarray(frame.to_numpy().T)  # quicker than choosing columns
            return dict(compress(zip(own, block, strict=True), is_float))
        if not is_many:
            return {}
        wanted = {name for name in names if type(name) is str}
        places = [k for k, name in enumerate(own) if name in wanted and is_float[k]]
        is_run = bool(places) and places[-1] - places[0] < len(places)
        if is_most and is_float.count(False) <= _FEW_OTHERS and (_IS_PANDAS_2 or not is_run):
            part = frame.copy(deep=False)  # whose floats, once alone, may need no copy
            for name in compress(own, map(not_, is_float)):
                del part[name]
            places = [*compress(range(width), is_float)]
        else:  # as may a run of them under pandas 3
            part = frame.iloc[:, slice(places[0], places[-1] + 1) if is_run else places]
        block = np.ascontiguousarray(part.to_numpy().T)
        return dict(zip([own[k] for k in places], block, strict=True))

    def cells(self, names: Iterable[Hashable]) -> dict[Hashable, Column]:
        """Those of these that are plain numbers in a frame of one row, as floats.

        pandas 3 takes ten times as long over a column as over a cell; pandas 2 keeps its columns.
        """
        if self._length != 1 or self._index is None or self._read or _IS_PANDAS_2:
            return {}
        own, at, found = self._data.columns, self._data.iat, {}
        for name in names:
            place = own.get_loc(name) if type(name) is str and name in own else None
            if type(place) is int and type(cell := at[0, place]) in (np.float64, np.int64):
                found[name] = cell
        return dict(zip(found, np.array([*found.values()], float)[:, None], strict=True))

    def labels(self, name: Hashable) -> Column | Coded:
        """The column, for `factorize` alone. Text in Polars then needs no Python strings."""
        if self._convert is from_polars and type(name) is str and name not in self._read:
            series = self._data.get_column(name, default=None)
            if type(getattr(series, "dtype", None)).__name__ in ("String", "Categorical"):
                return polars_labels(series)
        return self.column(name)

    def _find(self, name: Hashable) -> Column:
        if name not in self.names:
            close = difflib.get_close_matches(str(name), map(str, self.names), n=1)
            hint = f"; did you mean {close[0]!r}?" if close else ""
            if not close and not isinstance(name, str):
                hint = "; the argument names a column, so put a constant in one"
            raise ValueError(f"the data have no column {name!r}{hint}")
        if self._convert is not None:
            column = self._convert(self._data.get_column(name))
            return column if column.ndim == 1 else as_column(column, name)  # which refuses it
        if self._index is None:
            return self._entry(name)
        series = self._data[name]
        if series.ndim != 1:
            raise ValueError(f"the data have {series.shape[1]} columns named {name!r}")
        return _from_pandas(series)

    def has_other_index(self, index: "pd.Index[Any]") -> bool:
        """Would values under this index pair with the wrong rows if taken by position?"""
        own = self._aligned if self._index is None else self._index
        return own is not None and not own.equals(index)

    def name_for(self, given: Any, role: str) -> Any:
        """A column's name; or for values with a row each, the name that they now have."""
        if isinstance(given, str) or np.ndim(given) != 1 or isinstance(given, tuple):
            return given
        if isinstance(given, pd.Series) and self.has_other_index(given.index):
            raise ValueError(f"{role} has another index than the data")
        column, name = as_column(given, role), f"{role}=" if role in self.names else role
        if len(column) != len(self):
            raise ValueError(f"{role} has {len(column):,} rows, and the data have {len(self):,}")
        self.replace(name, column)
        return name

    def replace(self, name: Hashable, column: Column) -> None:
        """Show a cleaned column from now on. The caller's data are not touched."""
        self._read[name] = column

    def _entry(self, name: Hashable) -> Column:
        values = self._data[name]
        if type(values) is np.ndarray and values.shape == (self._length,):
            return values
        column = as_column(values, name)
        if self._length is None:
            self._length = len(column)
        if len(column) != self._length:
            raise ValueError(f"column {name!r} has {len(column)} rows, and others {self._length}")
        if isinstance(values, pd.Series):
            self._aligned = values.index if self._aligned is None else self._aligned
            if not values.index.equals(self._aligned):
                raise ValueError(f"column {name!r} has another index than the other Series")
        return column


def table_of_new_rows(new: Any, prefix: str = "x") -> Table:
    """Rows to predict for, which may be a bare matrix if the fit's covariates were."""
    if isinstance(new, Table):
        return new
    is_matrix = isinstance(new, (np.ndarray, list)) and not is_records(new)
    return Table(columns_of_matrix(new, prefix) if is_matrix else new)
