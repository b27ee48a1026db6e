"""Migration matrices as they are published."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import expm

from ordsurv._arrays import Floats
from ordsurv._design import columns as convert
from ordsurv._design.frames import Table
from ordsurv._design.options import number_from
from ordsurv._design.scales import spelling
from ordsurv.credit._inputs import Form, as_pandas, read_finite
from ordsurv.credit._spellings import bare_grade, find_level

ROUNDING = 1e-3  # by which a row of published probabilities may miss 1


def labelled_table(matrix: Any) -> Any:
    """A frame with the rows' grades as its index, even if they came as a column."""
    if not isinstance(matrix, Mapping) and not hasattr(matrix, "columns"):
        return matrix
    frame = as_pandas(matrix)
    table = Table(frame)
    others = frame.columns[[dtype.kind != "f" for dtype in frame.dtypes]]
    text = [name for name in others if not convert.holds_numbers(table.column(name))]
    if len(text) > 1:
        raise ValueError(f"the matrix must hold numbers, but {convert.quote_some(text)} do not")
    if text:
        return frame.set_index(text[0])
    if not frame.index.equals(pd.RangeIndex(len(frame))) or not 0 < len(frame) <= frame.shape[1]:
        return frame
    first, *rest = frame.columns
    grades = {*map(spelling, table.column(first))}
    if len(grades) == len(frame) > 2 and grades <= {*map(spelling, rest)}:  # numbered grades
        return frame.set_index(first)
    return frame.set_axis(frame.columns[: len(frame)])


def is_in_order(frame: pd.DataFrame) -> bool:
    """Are its rows and its columns the same grades, each once?"""
    return frame.index.equals(frame.columns) and frame.index.is_unique


def columns_of_rows(frame: pd.DataFrame) -> list[int]:
    """For each row, the position of its grade among the columns."""
    places = [find_level(label, [*frame.columns]) for label in frame.index]
    if strays := [x for x, k in zip(frame.index, places, strict=True) if k is None]:
        raise ValueError(f"the matrix has a row but no column for {convert.quote_some(strays)}")
    if len(set(places)) < len(places):
        raise ValueError("the matrix has several rows for one grade; choose a single horizon")
    return [k for k in places if k is not None]


def read_probabilities(rows: Any, name: str) -> tuple[Floats, Form]:
    """One row or several, each rescaled to add up to exactly 1."""
    values, form = read_finite(rows, name)
    if len(form.shape) not in (1, 2) or form.shape[-1] < 2:
        raise ValueError(f"{name} must have a row of two or more probabilities")
    if (values < 0).any():
        raise ValueError(f"{name} has a negative probability, {values.min():g}")
    values = values.reshape(form.shape)
    totals = values.sum(axis=-1, keepdims=True)
    if (wrong := abs(totals.ravel() - 1) > ROUNDING + 1e-12).any():
        first = int(wrong.argmax())
        label = first if form.index is None else form.index[first]
        which = name if values.ndim == 1 else f"row {convert.quote_some([label])} of {name}"
        raise ValueError(
            f"{which} sums to {totals.flat[first]:g}, not 1; remove_withdrawn rescales a table "
            "that is in percent or has withdrawals"
        )
    return values / totals, form


def _is_whole_without(values: Floats, column: int) -> bool:
    """Do the rows add up to 1 or to 100 without this column, and not with it?"""
    totals = values.sum(axis=1)
    return any(
        np.allclose(totals - values[:, column], whole, 2 * ROUNDING)
        and not np.allclose(totals, whole, 2 * ROUNDING)
        for whole in (1, 100)
    )


def _refuse_odd_totals(values: Floats, rows: "pd.Index[Any]") -> None:
    """Rescaling would hide a slipped digit or a lost column. A table of counts has any totals."""
    totals = values.sum(axis=1)
    are_rates = (values % 1).any() or (totals == 100).mean() > 0.6
    for whole in (1, 100) if are_rates else ():
        errors = np.abs(totals / whole - 1)
        if (
            np.median(errors) < 0.01
            and (odd := np.flatnonzero((errors > 0.03) & (totals > 0))).size
        ):
            raise ValueError(
                f"row {convert.quote_some(rows[odd[:1]])} sums to {totals[odd[0]]:g}, and the "
                f"others to {whole}; mend it, restore a missing column, or turn counts into shares"
            )


def remove_withdrawn(matrix: Any, withdrawn: Any = "NR") -> pd.DataFrame:
    """A published table without its withdrawals: square, with rows that sum to 1.

    The table has a row for each live grade, in percent or not. Its one column with no row is
    default, which comes last and gets an absorbing row.
    """
    frame = pd.DataFrame(labelled_table(matrix))
    columns = [*frame.columns]
    if (gone := find_level(withdrawn, columns)) is None:
        raise ValueError(
            f"the matrix has no column {withdrawn!r}, only {convert.quote_some(columns)}"
        )
    values, rows = read_finite(frame, "matrix")[0].reshape(frame.shape), columns_of_rows(frame)
    if (values < 0).any():
        raise ValueError(f"matrix has a negative rate, {values.min():g}")
    live = sorted({*rows} - {gone})
    absorbing = [k for k in range(len(columns)) if k not in (*live, gone)]
    stays = np.count_nonzero(values[:, live], axis=1) == 1
    has_default = any(bare_grade(label) == "d" for label in frame.index[stays])
    if len(absorbing) > 1 - has_default or any(
        bare_grade(columns[k]) not in (None, "c", "d") or _is_whole_without(values, k)
        for k in absorbing
    ):
        raise ValueError(
            f"columns {convert.quote_some(columns[k] for k in absorbing)} have no row, but only "
            "default may lack one; drop any column that is no grade"
        )
    _refuse_odd_totals(values, frame.index)
    states = live + absorbing
    rates = np.zeros((len(states), len(states)))
    rates[: len(live)] = values[np.ix_([*map(rows.index, live)], states)]
    rates[-1, -1] += not rates[-1].any()
    if empty := [columns[k] for k, row in zip(states, rates, strict=True) if not row.any()]:
        raise ValueError(f"row {convert.quote_some(empty)} has nothing but withdrawals")
    labels = pd.Index([columns[k] for k in states])
    shares = rates / rates.sum(axis=1, keepdims=True)
    return pd.DataFrame(shares, labels.rename("from"), labels.rename("to"))


def exponentiate(rates: Floats, years: float) -> Floats:
    """A generator's transitions."""
    number_from("years", years, 0)
    return expm(rates * years).clip(0, 1)
