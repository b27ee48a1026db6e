"""Arguments as columns: from a frame, or as bare scalars, arrays and Series."""

import math
from collections.abc import Hashable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Array, Floats
from ordsurv._design import columns as convert
from ordsurv._design.dates import as_days
from ordsurv._design.frames import Column, Table, as_column, refuse_dask
from ordsurv._design.inputs import gather_arrays
from ordsurv._design.sample import Sample
from ordsurv._design.scales import rating_column

_TEXT = pd.Series([""]).dtype


def read_roles(data: Any, roles: Mapping[str, Any]) -> tuple[Table, dict[str, Any]]:
    """The table, and each role's column in it. With no frame the roles are the arrays."""
    if data is not None:
        table = Table(data)
        return table, {role: table.name_for(given, role) for role, given in roles.items()}
    table, _, names, _ = gather_arrays(None, roles, None)
    return table, names


def mark_blanks(table: Table, name: Hashable) -> None:
    """Blank text is missing from now on."""
    table.replace(name, rating_column(table.column(name)))


def read_sample(
    data: Any, roles: Mapping[str, Any], missing: str, ratings: Sequence[str] = ()
) -> Sample:
    """In the roles that are `ratings`, blank text is missing."""
    table, names = read_roles(data, roles)
    for name in (names[role] for role in ratings if names[role] is not None):
        mark_blanks(table, name)
    return Sample(table, [], names, missing, ())


def as_pandas(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    table = Table(data)
    return pd.DataFrame({name: table.column(name) for name in table.names})


def _as_text(column: Column) -> Column:
    """pandas 3 copies each string into Arrow, so a few labels are quicker repeated there."""
    if _TEXT.type is np.object_ or len(set(column[:200])) > 100:
        return column
    codes, labels = convert.factorize(column, sort=False)
    return pd.Series(labels, dtype=_TEXT).array.take(codes, allow_fill=True)


def frame_of(columns: Mapping[Any, Column], index: Any) -> pd.DataFrame:
    """It takes over the arrays. Long text is given the type that pandas would slowly infer."""
    typed: dict[Any, Any] = dict(columns)
    for name, column in columns.items():
        if column.dtype.kind in "ST":  # which pandas does not hold
            typed[name] = column = column.astype(object)
        is_long = len(column) > 2000 and column.dtype == object
        if is_long and (
            type(column[0]) is str if _TEXT.type is np.object_ else convert.holds_labels(column)
        ):
            typed[name] = pd.Series(_as_text(column), index, _TEXT, copy=False)
    return pd.DataFrame(typed, index, copy=False)


def as_floats(column: Column, name: Hashable) -> Floats:
    """Numbers, which may be infinite, with NaN for a gap."""
    if type(column) is np.ndarray and column.dtype == float:
        return column
    if not convert.holds_numbers(column) and pd.isna(column).all():
        return np.full(len(column), np.nan)
    return np.asarray(convert.as_stored_numbers(column, name), np.float64)


def finite_or_missing(table: Table, name: Hashable) -> Floats:
    values = as_floats(table.column(name), name)
    convert.refuse_rows(np.isinf(values), name, "is infinite")
    return values


def refuse_non_probabilities(values: Floats, name: Hashable) -> None:
    if _core.within(np.ascontiguousarray(values), 0, 1):
        return
    cure = "; a probability is a fraction, not a percentage"
    convert.refuse_rows((values < 0) | (values > 1), name, "is outside [0, 1]", cure)


@dataclass(frozen=True)
class Form:
    """The shape and labels that an argument came in, to give its result the same."""

    shape: tuple[int, ...]
    index: Any = None
    columns: Any = None

    def give(self, values: Any, name: str | None = None) -> Any:
        """Flat values as a scalar, an array, a Series or a frame, which takes them over."""
        if not self.shape:
            return values[0].item() if isinstance(values[0], np.generic) else values[0]
        if len(self.shape) == 1:
            return (
                values if self.index is None else pd.Series(values, self.index, None, name, False)
            )
        if self.index is None:
            return np.asarray(values).reshape(self.shape)
        if isinstance(values, np.ndarray) and values.dtype.kind == "f":
            return pd.DataFrame(values.reshape(self.shape), self.index, self.columns, copy=False)
        width = self.shape[1]
        frame = pd.DataFrame({k: values[k::width] for k in range(width)}, self.index)
        return frame.set_axis(self.columns, axis=1)


def flatten(values: Any, name: str) -> tuple[Column, Form]:
    if isinstance(values, (float, int)):
        return np.array([values]), Form(())
    if isinstance(values, pd.Series):
        return as_column(values, name), Form(values.shape, values.index.view())
    refuse_dask(values)
    if isinstance(values, pd.DataFrame):
        labels = values.index.view(), values.columns.view()
        return values.to_numpy().ravel(), Form(values.shape, *labels)
    if isinstance(values, (Mapping, Set)):
        raise TypeError(f"{name} must be a list or a column, not a {type(values).__name__}")
    if isinstance(values, (list, tuple)) and len(values) and np.isscalar(values[0]):
        return pd.Series(values).values, Form((len(values),))  # NumPy is slow to shape text
    shape = np.shape(values)
    if len(shape) != 1:
        array: Array = np.asarray(values, object if isinstance(values, (list, tuple)) else None)
        return array.ravel(), Form(shape)
    return as_column(values, name), Form(shape)


def read_days(dates: Any, name: str) -> Array:
    """An argument that is one date or several."""
    column, _ = flatten(dates, name)
    convert.refuse_missing(convert.missing_rows(column), name, can_drop=False)
    return as_days(column, name)


def read_floats(values: Any, name: str) -> tuple[Floats, Form]:
    column, form = flatten(values, name)
    return as_floats(column, name), form


def read_finite(values: Any, name: str) -> tuple[Floats, Form]:
    column, form = flatten(values, name)
    if column.dtype == float and convert.are_finite(numbers := np.ascontiguousarray(column)):
        return numbers, form
    convert.refuse_missing(convert.missing_rows(column), name, can_drop=False)
    return convert.as_finite(column, name), form


def broadcast(arguments: Mapping[str, Any]) -> tuple[dict[str, Floats], Form]:
    """Finite numbers as flat arrays of one length, and their common form."""
    read = {name: read_finite(values, name) for name, values in arguments.items()}
    distinct = {form.shape for _, form in read.values()} - {()}
    try:
        shape = np.broadcast_shapes(*distinct) if len(distinct) > 1 else max(distinct, default=())
    except ValueError:
        shapes = ", ".join(f"{name} {form.shape}" for name, (_, form) in read.items() if form.shape)
        raise ValueError(f"the arguments' shapes do not match: {shapes}") from None
    labelled = {name: form for name, (_, form) in read.items() if form.index is not None}
    common = next((form for form in labelled.values() if form.shape == shape), Form(shape))
    seen: dict[int, Any] = {}  # by axis from the last, along which a Series runs
    for name, form in labelled.items():
        for axis, labels in enumerate([form.index, form.columns][: len(form.shape)][::-1]):
            if len(labels) == shape[~axis] and not seen.setdefault(axis, labels).equals(labels):
                raise ValueError(f"{name} has another index or columns than the other arguments")
    flat = {
        name: values
        if len(values) == math.prod(shape)
        else np.broadcast_to(values.reshape(form.shape), shape).reshape(-1)
        for name, (values, form) in read.items()
    }
    return flat, common
