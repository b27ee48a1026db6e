"""The agencies' long-term scales."""

from typing import Any

import numpy as np
import pandas as pd

from ordsurv._arrays import Floats
from ordsurv._design import columns as convert
from ordsurv._design.agencies import MOODYS, NOTCHES, SP
from ordsurv._design.scales import spelling
from ordsurv.credit._inputs import Form, flatten, read_floats
from ordsurv.credit._spellings import bare_grade

WORST_INVESTMENT_GRADE = 10
_MOST_QUOTED = 30
_LABELS = {"sp": SP, "fitch": SP, "moodys": MOODYS}
_SP_CLASSES = {"AAA": 1, "AA": 4, "A": 7, "BBB": 10, "BB": 13, "B": 16, "CCC": 21, "D": 22}
_MOODYS_CLASSES = {"Aaa": 1, "Aa": 4, "A": 7, "Baa": 10, "Ba": 13, "B": 16, "Caa": 20, "C": 22}


def _read_notches(ratings: Any, errors: str) -> tuple[Floats, Form]:
    convert.check_choice("errors", errors, ("raise", "missing"))
    column, form = flatten(ratings, "ratings")
    codes, values = convert.factorize(column, sort=False)
    notches, refused = np.full(len(values) + 1, np.nan), []  # the last is for gaps
    for k, value in enumerate(values):
        if grade := bare_grade(value):
            notches[k] = NOTCHES[grade]
        elif errors == "raise" and spelling(value):
            refused.append(value)
            if len(refused) > _MOST_QUOTED:
                break
    if refused:
        name = getattr(ratings, "name", None)
        raise ValueError(
            f"{f'column {name!r} holds' if name else 'the ratings include'} "
            f"{', '.join(map(repr, refused))}{', ...' * (len(refused) > _MOST_QUOTED)}, not on the "
            "global long-term scale of S&P, Moody's or Fitch; mend them, or pass "
            'errors="missing"'
        )
    return notches[codes], form


def notch(ratings: Any, errors: str = "raise") -> Any:
    """Ratings as floats, from 1 (AAA, Aaa) to 21 (C) and 22 (default); NaN if withdrawn or blank.

    Case, spaces, watch marks, outlooks and qualifiers are ignored. Short-term grades, national
    scales and anything else are refused, or under errors="missing" become NaN.
    """
    notches, form = _read_notches(ratings, errors)
    return form.give(notches, "notch")


def rating_label(notches: Any, agency: str = "sp") -> Any:
    """Notches rounded, with halves to the worse, and spelt as by "sp", "moodys" or "fitch"."""
    convert.check_choice("agency", agency, _LABELS)
    values, form = read_floats(notches, "notches")
    rounded, cure = np.floor(values + 0.5), "; clip predictions to the scale first"
    convert.refuse_rows((rounded < 1) | (rounded > len(SP)), "notches", "is outside 1 to 22", cure)
    labels = np.array([None, *_LABELS[agency]], object)
    return form.give(labels[np.nan_to_num(rounded).astype(int)], "rating")


def investment_grade(ratings: Any, errors: str = "raise") -> Any:
    """Is it BBB- (Baa3) or better? Nullable booleans, missing where there is no rating."""
    notches, form = _read_notches(ratings, errors)
    flags = pd.arrays.BooleanArray(notches <= WORST_INVESTMENT_GRADE, np.isnan(notches))
    return form.give(flags, "investment_grade")


def letter_class(ratings: Any, agency: str = "sp", errors: str = "raise") -> Any:
    """The class without its modifier, as an ordered categorical with the worst first.

    CCC takes in CC and C. For "moodys", Caa takes in Ca, and C is the default class.
    """
    convert.check_choice("agency", agency, _LABELS)
    notches, form = _read_notches(ratings, errors)
    worst_notch = _MOODYS_CLASSES if agency == "moodys" else _SP_CLASSES
    codes = len(worst_notch) - 1 - np.searchsorted([*worst_notch.values()], notches)  # NaN: -1
    classes = pd.Categorical.from_codes(codes, pd.Index([*worst_notch][::-1]), ordered=True)
    return form.give(classes, "letter_class")
