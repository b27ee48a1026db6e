"""The type in which a formula sees a column: settled by the fit, and the same for new rows."""

import ast
from collections.abc import Hashable

import numpy as np
import pandas as pd

from ordsurv._arrays import Array
from ordsurv._design import columns as convert
from ordsurv._design.formula_text import columns_as_codes
from ordsurv._design.frames import Column


def special_type(column: Column, name: Hashable, text: str) -> str | None:
    """It is "ordered" for labels, or "bool", "int" or "float" for numbers that act as codes."""
    if isinstance(column, pd.Categorical):
        if f"{name}.cat." in text and len(column.unique()) < len(column.categories):
            raise ValueError(
                f"column {name!r} has categories that no row has, which a formula does not "
                "count; compute its codes as a column of the frame"
            )
        return "ordered" if column.ordered else None
    users = columns_as_codes(text).get(str(name))
    if not users or not convert.holds_numbers(column):
        return None
    if convert.holds_flags(column) or (ast.Invert in users and convert.are_flags(column, name)):
        return "bool"
    return "int" if column.dtype.kind in "iu" or users != {ast.Call} else "float"


def stored_type(column: Column, name: Hashable, text: str) -> str | None:
    """What the fit of a model file that lists no types would have made of this column."""
    kinds = {"b": "bool", "i": "int", "u": "int"}
    return kinds.get(column.dtype.kind) if name in columns_as_codes(text) else None


def as_numbers(column: Column, name: Hashable, kind: str | None = None) -> Array:
    """By default floats, since whole numbers overflow in silence and flags add up to a flag."""
    values: Array = convert.as_finite(column, name)
    if kind == "bool":
        values = convert.as_flags(values, name)
    elif kind == "int" and (values == np.floor(values)).all():
        values = np.asarray(column if column.dtype.kind in "iu" else values, np.int64)
    values = values.view()
    values.flags.writeable = False  # a formula's out= must not reach the caller's frame
    return values
