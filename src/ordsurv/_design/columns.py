"""One column as numbers or as labels, with errors that name it."""

import sys
from collections.abc import Container, Hashable, Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ordsurv import _core
from ordsurv._arrays import Array, Codes, Floats, Mask
from ordsurv._design.frames import Column
from ordsurv._design.polars_columns import Coded

_KINDS = {
    "f": "floating",
    "i": "integer",
    "u": "integer",
    "b": "boolean",
    "m": "timedelta",
    "M": "datetime",
}
_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_AMONG_DECIMALS = {Decimal, int, float, np.int64, np.float64, type(None), type(pd.NA)}
_DURATIONS = {"timedelta", "timedelta64"}
_DATES = {"date", "datetime", "datetime64", "period", "time"}


def rows_text(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def quote_some(values: Iterable[Any]) -> str:
    shown = [repr(value.item() if isinstance(value, np.generic) else value) for value in values]
    return ", ".join(shown[:5]) + (", ..." if len(shown) > 5 else "")


def plain(level: Any) -> Any:
    """1.0 as 1: gaps turn a column of whole numbers into floats."""
    level = level.item() if isinstance(level, np.generic) else level
    return int(level) if isinstance(level, float) and level.is_integer() else level


def as_text(label: Any) -> str:
    """The same for a number however it is stored: Decimal("40.00"), or 64.1 as a float32."""
    label = plain(label)
    if isinstance(label, Decimal) and label.is_finite():
        return str(int(label) if label == int(label) else float(label))
    is_narrow = type(label) is float and abs(label) < 2**23 and float(np.float32(label)) == label
    return str(float(str(np.float32(label))) if is_narrow else label)


class RowsError(ValueError):
    """Its arguments are the column's name, the fault, the number of rows, and any cure."""

    def __str__(self) -> str:
        name, fault, count, cure = self.args
        return f"column {name!r} {fault} in {rows_text(count)}{cure}"

    @classmethod
    def total(cls, errors: Sequence[ValueError]) -> ValueError:
        """The first of the partitions' errors, with the rows of all that share it."""
        if not isinstance(errors[0], cls):
            return errors[0]
        name, fault, _, cure = errors[0].args
        count = sum(error.args[2] for error in errors if error.args[:2] == (name, fault))
        return cls(name, fault, count, cure)


def refuse_rows(bad: Mask, name: Hashable, fault: str, cure: str = "") -> None:
    if count := int(np.count_nonzero(bad)):
        raise RowsError(name, fault, count, cure)


def refuse_clash(names: Iterable[Hashable], others: Container[Hashable]) -> None:
    if clash := [name for name in names if name in others]:
        raise ValueError(f"the result would have two columns named {quote_some(clash)}; rename one")


def check_choice(argument: str, value: Any, choices: Iterable[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(
            f"{argument} must be one of {', '.join(map(repr, choices))}, not {value!r}"
        )


def _is_all_text(column: Column) -> bool:
    return type(column) is np.ndarray and column.dtype.kind == "O" and _core.is_all_text(column)


def refuse_twins(identifiers: Column, name: Hashable) -> None:
    """A file that was read in chunks can hold one identifier as 17 and as "17"."""
    if identifiers.dtype == object and _content(identifiers).startswith("mixed"):
        found = set(identifiers)
        if twins := [x for x in found if not isinstance(x, str) and as_text(x) in found]:
            raise ValueError(
                f"column {name!r} holds {quote_some(twins[:1])} both as a number and as text; "
                "convert it to one of them"
            )


def missing_rows(column: Column) -> Mask | None:
    """Where the column has no value, or None if it is complete."""
    if _is_all_text(column):
        return None
    if not isinstance(column, np.ndarray) or column.dtype.kind not in "fiub":
        missing = np.asarray(pd.isna(column))
        if column.dtype.kind == "f":  # nullable and Arrow floats can hold NaN beside their gaps
            missing = np.isnan(as_stored_numbers(column, None))
    elif column.dtype.kind == "f":
        missing = np.isnan(column)
    else:
        return None
    return missing if np.count_nonzero(missing) else None


def refuse_missing(missing: Mask | None, name: Hashable, can_drop: bool) -> None:
    if missing is not None:
        cure = '; fill them in, or pass missing="drop"' if can_drop else ""
        refuse_rows(missing, name, "is missing", cure)


def _content(column: Column) -> str:
    if isinstance(column, pd.Categorical):
        return _content(column.categories.to_numpy())
    if kind := _KINDS.get(column.dtype.kind):
        return kind
    content = "string" if len(column) and _is_all_text(column) else infer_dtype(column, skipna=True)
    is_mixed = content in ("mixed", "mixed-integer")  # as after fillna(0) on a database's decimals
    return "decimal" if is_mixed and all(type(x) in _AMONG_DECIMALS for x in column) else content


def holds_numbers(column: Column) -> bool:
    return _content(column) in _NUMBERS


def holds_flags(column: Column) -> bool:
    return _content(column) == "boolean"


def holds_dates(column: Column) -> bool:
    return _content(column) in _DATES


def holds_durations(column: Column) -> bool:
    return _content(column) in _DURATIONS


def holds_float32(column: Column) -> bool:
    return column.dtype.kind == "f" and getattr(column.dtype, "itemsize", 8) == 4


def holds_labels(column: Column) -> bool:
    """Is it text or categorical, and so to be treatment-coded?"""
    if type(column) is np.ndarray and column.dtype.kind in _KINDS:
        return False
    return isinstance(column, pd.Categorical) or _content(column) == "string"


def as_stored_numbers(column: Column, name: Hashable) -> Array:
    """Numbers in a type that the core reads, copied only if need be. Durations become days."""
    if isinstance(column, np.ndarray) and column.dtype in _core.STORAGE:
        return column
    content = _content(column)
    if content in _DURATIONS:
        return np.asarray(pd.to_timedelta(np.asarray(column)) / np.timedelta64(1, "D"))
    if content in _DATES:
        raise ValueError(
            f"column {name!r} holds dates, not numbers or durations; subtract a starting date"
        )
    if content not in _NUMBERS:
        values = np.asarray(column, dtype=object)
        odd = [*dict.fromkeys(value for value in values if isinstance(value, str))] or values
        raise ValueError(f"column {name!r} must hold numbers, not {quote_some(odd[:6])}")
    return pd.Series(column, copy=False).to_numpy(np.float64, na_value=np.nan)


def are_finite(contiguous: Floats) -> bool:
    return _core.within(contiguous, -sys.float_info.max, sys.float_info.max)


def as_finite(column: Column, name: Hashable) -> Floats:
    """Contiguous float64, from a column with nothing missing."""
    stored = as_stored_numbers(column, name)
    if stored.dtype.kind == "f":
        refuse_rows(np.isinf(stored), name, "is infinite")
    return np.ascontiguousarray(stored, dtype=np.float64)


def are_flags(column: Column, name: Hashable) -> bool:
    values = as_stored_numbers(column, name)
    return np.count_nonzero(values == 1) == np.count_nonzero(values)


def as_flags(column: Column, name: Hashable) -> Mask:
    values = as_stored_numbers(column, name)
    flags: Mask = values == 1
    if np.count_nonzero(flags) != np.count_nonzero(values):
        others = np.unique(values[~flags & (values != 0)])
        raise ValueError(f"column {name!r} must be boolean or 0/1, but holds {quote_some(others)}")
    return flags


def ready_for_gaps(column: Any) -> Any:
    """Gaps turn NumPy's whole numbers into floats, so those too long for one become nullable."""
    if type(column) is not np.ndarray or column.dtype.kind not in "iu":
        return column
    largest = max(int(column.max(initial=0)), -int(column.min(initial=0)))
    return pd.array(column) if largest > 2**53 else column


def _offsets(column: Column | Coded) -> tuple[Codes, int, Mask] | None:
    if type(column) is not np.ndarray:
        return None
    if column.dtype in _core.STORAGE:
        return _core.offset_wholes(column)
    return _core.offset_wholes(column.astype(float)) if column.dtype.kind in "iu" else None


def _texts(column: Column | Coded) -> tuple[Codes, list[str]] | None:
    if type(column) is np.ndarray:
        return _core.number_texts(column) if column.dtype.kind == "O" else None
    if isinstance(column, pd.arrays.ArrowStringArray):
        stored = column.__arrow_array__()
        if hasattr(stored, "__arrow_c_stream__"):  # which an old pyarrow lacks
            codes, firsts = _core.number_arrow(stored)
            return codes, stored.take(firsts).to_numpy().tolist()
    return column if isinstance(column, Coded) else None


def factorize(column: Column | Coded, sort: bool = True) -> tuple[Codes, list[Any]]:
    """Codes (-1 where missing) and the values that occur; a categorical keeps its own order."""
    if wholes := _offsets(column):
        codes, low, occurs = wholes
        used = occurs.nonzero()[0]
        if len(used) < len(occurs):
            codes = recode(codes, occurs.cumsum() - 1)
        return codes, (low + used).astype(column.dtype).tolist()  # type: ignore[arg-type, union-attr]
    if isinstance(column, pd.Categorical):
        codes, numbers = factorize(column.codes.astype(np.int32))
        if numbers[:1] == [-1]:
            codes, numbers = codes - 1, numbers[1:]
        levels = column.categories
        return codes, (levels if len(numbers) == len(levels) else levels.take(numbers)).tolist()
    if texts := _texts(column):
        codes, found = texts
        if not sort:
            return texts
        order = np.array(sorted(range(len(found)), key=found.__getitem__))
        return recode(codes, order.argsort()), [found[k] for k in order.tolist()]
    hashed, values = pd.factorize(column, sort=sort)  # type: ignore[arg-type]
    labels = values if values.dtype.kind in "iufb" else pd.Index(values)
    return hashed.astype(np.int32), labels.tolist()


def recode(codes: Codes, numbers: Any) -> Codes:
    """Code k becomes numbers[k], and -1 stays. If none changes, these may be the same array."""
    lookup = np.empty(len(numbers) + 1, np.int32)
    lookup[:-1], lookup[-1] = numbers, -1
    if codes.size > 10_000 and np.array_equal(numbers, np.arange(len(numbers))):
        return codes
    return _core.look_up(lookup, codes)


def number_groups(column: Column) -> tuple[Codes, int]:
    """Codes in the order of appearance for a complete column, and how many there are."""
    if wholes := _offsets(column):
        offsets, _, occurs = wholes
        return _core.number_by_appearance(offsets, len(occurs)), int(np.count_nonzero(occurs))
    codes, values = _texts(column) or pd.factorize(column)  # type: ignore[arg-type]
    return codes.astype(np.int32, copy=False), len(values)


def _stored_alike(known: dict[Any, int], values: Iterable[Any]) -> dict[Any, int]:
    """Those that are a level in another type: a decimal or a float32, or a date as a midnight."""

    def text(label: Any) -> tuple[bool, str]:
        return isinstance(label, str), as_text(label).removesuffix(" 00:00:00")

    codes = {text(level): code for level, code in known.items()}
    return {x: codes[text(x)] for x in values if text(x) in codes}


def codes_in(levels: Sequence[Any], column: Column, name: Hashable, exact: bool = False) -> Codes:
    """Codes among a fit's levels, refusing any other."""
    if type(column) is np.ndarray and column.dtype.kind in "fiuO" and len(column) <= 16:
        codes, values = np.arange(len(column), dtype=np.int32), column.tolist()
    else:
        codes, values = factorize(column, sort=False)
    known = {level: code for code, level in enumerate(levels)}
    unseen = dict.fromkeys(value for value in values if value not in known)
    if unseen and not exact:
        known |= _stored_alike(known, unseen)
        unseen = dict.fromkeys(value for value in unseen if value not in known)
    if unseen:
        raise ValueError(
            f"column {name!r} holds {quote_some(unseen)}, which the fit never saw; "
            f"its levels are {quote_some(levels)}"
        )
    return recode(codes, [known[value] for value in values])


def one_row_of_each(codes: Codes, count: int) -> Array:
    return _core.move(np.arange(len(codes), dtype=np.int32), codes, count)


def is_set_by(codes: Codes, column: Any) -> bool:
    """Has the column one value for each code?"""
    example = one_row_of_each(codes, int(codes.max()) + 1)
    return bool((column.take(example).take(codes) == column).all())
