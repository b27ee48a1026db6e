"""An estimator's X as a pandas frame, and its y as a column or as places on a scale."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from ordsurv._arrays import Codes
from ordsurv._axes import axis
from ordsurv._design import columns as convert
from ordsurv._design.frames import Column, Table, as_column, is_records
from ordsurv._design.polars_columns import is_polars
from ordsurv._design.scales import Scale, learn_scale, rating_column
from ordsurv._warn import warn
from ordsurv.credit._inputs import as_pandas


def is_frame(X: Any) -> bool:
    return (isinstance(X, Mapping) and not issparse(X)) or hasattr(X, "columns") or is_records(X)


def is_plain_matrix(X: Any) -> bool:
    return type(X) is np.ndarray and X.ndim == 2 and X.dtype == float and X.size > 0


def as_frame(X: Any) -> pd.DataFrame:
    """A matrix's columns are called x0, x1, ..."""
    if is_frame(X):
        frame = as_pandas(X)
        if frame.columns.has_duplicates:
            repeated = frame.columns[frame.columns.duplicated()]
            raise ValueError(f"X has several columns named {convert.quote_some(repeated)}")
        if 0 in frame.shape:
            raise ValueError(f"X needs a row and a column, but its shape is {frame.shape}")
        return frame
    matrix = X if is_plain_matrix(X) else check_array(X, dtype=None, ensure_all_finite=False)
    names = axis([f"x{k}" for k in range(matrix.shape[1])])
    if matrix.dtype.kind in "OU" and any(isinstance(x, str) or x is pd.NA for x in matrix.flat):
        return pd.DataFrame(np.asarray(X, object), None, names).infer_objects()
    return pd.DataFrame(matrix.astype(float, copy=False), None, names, copy=False)


def _direct_table(X: Any) -> Table | None:
    """A Polars frame or a dict, where it passes the checks of `as_frame` with no conversion."""
    if is_polars(X, "DataFrame") or (type(X) is dict and all(type(name) is str for name in X)):
        return table if len(table := Table(X)) and table.names else None
    return None


def warn_if_reordered(X: Any, y: Any) -> None:
    """Rows pair by position, which is seldom meant if y has X's own labels in another order."""
    if not (isinstance(X, pd.DataFrame) and isinstance(y, (pd.Series, pd.DataFrame))):
        return
    own, other = X.index, y.index
    is_other = len(own) == len(other) and not own.equals(other)
    if is_other and own.is_unique and other.is_unique and own.isin(other).all():
        warn(
            "y has the index of X in another order, but rows pair by position; pass "
            "y.loc[X.index] to pair them by label, or y.to_numpy() if the order is right"
        )


class FrameEstimator(BaseEstimator):  # type: ignore[misc]
    """Finds the columns of its fit by name in a frame, and by position in a matrix."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _read_training(self, X: Any, y: Any = None) -> pd.DataFrame:
        warn_if_reordered(X, y)
        frame = as_frame(X)
        self._columns: list[Any] = frame.columns.tolist()
        self._is_named = is_frame(X)
        if self._is_named and all(type(name) is str for name in self._columns):
            self.feature_names_in_ = np.array(self._columns, object)  # as below, but quicker
        else:
            validate_data(self, frame if self._is_named else X, skip_check_array=True)
        self.n_features_in_ = frame.shape[1]
        return frame

    def _read_new(self, X: Any, unused: Hashable | None = None) -> pd.DataFrame:
        check_is_fitted(self)
        frame = as_frame(X)
        if not (self._is_named and is_frame(X)):
            validate_data(self, X, reset=False, skip_check_array=True)
            return frame.set_axis(self._columns, axis=1)
        if [*frame.columns] == self._columns:
            return frame
        needed = [name for name in self._columns if name != unused]
        if absent := [name for name in needed if name not in frame.columns]:
            raise ValueError(f"X has no column {convert.quote_some(absent)}, which the fit had")
        return frame[needed]

    def _training_table(self, X: Any, y: Any = None) -> Table:
        """`_read_training`, for an estimator that needs only the columns."""
        if is_plain_matrix(X):
            table = Table.of_matrix(np.asfortranarray(X))
            self.__dict__.pop("feature_names_in_", None)
        elif (direct := _direct_table(X)) is not None:
            table, self.feature_names_in_ = direct, np.array([*direct.names], object)
        else:
            return Table(self._read_training(X, y))
        self._columns, self._is_named = [*table.names], is_frame(X)
        self.n_features_in_ = len(self._columns)
        return table

    def _new_table(self, X: Any) -> Table:
        is_named = getattr(self, "_is_named", None)
        if is_named is False and is_plain_matrix(X) and X.shape[1] == self.n_features_in_:
            return Table.of_matrix(X)
        if is_named and (table := _direct_table(X)) and [*table.names] == self._columns:
            return table
        return Table(self._read_new(X))


def find_column(frame: pd.DataFrame | Table, name: Any) -> Any:
    """An argument that is a column's name, its position, or None."""
    table = frame if isinstance(frame, Table) else Table(frame)
    if isinstance(name, int) and name not in table.names and 0 <= name < len(table.names):
        return [*table.names][name]
    if name is not None and not (type(name) is str and name in table.names):
        table.column(name)  # which says what is wrong
    return name


def read_vector(values: Any, name: str, rows: int | None = None) -> Column:
    """One complete column, whose rows pair with those of X by position."""
    if values is None:
        raise ValueError(f"this requires {name} to be passed, but the target {name} is None")
    if is_frame(values) and (frame := as_pandas(values)).shape[1] == 1:
        values = frame.iloc[:, 0]
    elif not hasattr(values, "dtype") or len(values.shape) != 1:
        is_list = isinstance(values, (list, tuple))
        values = column_or_1d(np.array(values, object) if is_list else np.array(values), warn=True)
        values = pd.Series(values).infer_objects()
    column = rating_column(as_column(values, name))
    if rows is not None and len(column) != rows:
        raise ValueError(f"X has {convert.rows_text(rows)}, but {name} has {len(column):,}")
    convert.refuse_missing(convert.missing_rows(column), name, can_drop=False)
    return column


def read_scale(column: Column, levels: Any) -> tuple[Scale, Codes]:
    """The levels, and each row's position among them."""
    if np.asarray(column == column[0], bool).all():
        raise ValueError(f"y has one class, {convert.quote_some(column[:1])}; a fit needs two")
    scale, positions = learn_scale(column, "y", levels)
    if len({isinstance(level, str) for level in scale.levels}) > 1:
        raise ValueError(
            f"the levels mix numbers and text ({convert.quote_some(scale.levels)}), which "
            "scikit-learn cannot sort; make them all text"
        )
    return scale, positions
