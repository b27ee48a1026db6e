"""A regressor's y as numbers, read in the same way for its fit and for its scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ordsurv._arrays import Floats
from ordsurv._design import columns as convert
from ordsurv._design.frames import Column
from ordsurv.credit import notch
from ordsurv.credit._spellings import bare_grade, find_level, positions_among
from ordsurv.sklearn._inputs import read_vector


def holds_text(column: Column) -> bool:
    return convert.holds_labels(column) and not convert.holds_numbers(column)


def _agency_notches(column: Column) -> Floats:
    notches = np.asarray(notch(pd.Series(column), errors="missing"))
    if others := [x for x in pd.unique(column[np.isnan(notches)]) if not bare_grade(x)]:
        raise ValueError(
            f"column 'y' holds {convert.quote_some(others)}, not on the agencies' global long-term "
            "scale; for a scale of your own give numbers, or levels= if the estimator takes it"
        )
    convert.refuse_rows(np.isnan(notches), "y", "is not rated", "; leave those rows out")
    return notches


@dataclass(frozen=True)
class Notches:
    """Numbers as they are, the agencies' ratings as `credit.notch` reads them, others by rank."""

    own_levels: tuple[Any, ...] = ()
    are_agencies: bool = False

    @classmethod
    def of(cls, column: Column) -> Notches:
        if not holds_text(column):
            return cls()
        if isinstance(column, pd.Categorical) and column.ordered:
            are_letters = all(len(str(x).strip()) == 1 for x in column.categories)  # as A to E
            if are_letters or not any(map(bare_grade, column.categories)):
                return cls(tuple(column.categories))
        return cls(are_agencies=True)

    def read(self, y: Any) -> Floats:
        is_text = holds_text(column := read_vector(y, "y"))
        if self.own_levels and (is_text or find_level(column[0], self.own_levels) is not None):
            return positions_among(self.own_levels, column, "y") + 1.0
        if not is_text:
            return convert.as_finite(column, "y")
        return _agency_notches(column) if self.are_agencies else self.of(column).read(column)


def learn_notches(y: Any, rows: int) -> tuple[Notches, Floats]:
    notches = Notches.of(column := read_vector(y, "y", rows))
    return notches, notches.read(column)


def notches_of(regressor: Any, y: Any) -> Floats:
    """On the scale of its predictions."""
    return getattr(regressor, "_notches", Notches()).read(y)
