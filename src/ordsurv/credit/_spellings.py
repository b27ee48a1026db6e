"""Ratings and other labels as people write them."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ordsurv._arrays import Codes
from ordsurv._design import columns as convert
from ordsurv._design.agencies import RATING, grade_of
from ordsurv._design.frames import Column
from ordsurv._design.polars_columns import Coded
from ordsurv._design.scales import spelling, without_gaps


def bare_grade(label: Any) -> str | None:
    """The key in NOTCHES of an agency's long-term rating, or None if it is not one."""
    return grade_of(spelling(label))


def _unmarked(label: Any) -> Any:
    """Without an agency's mark. B*, AU or "B watch" may be a bank's own grade, and so stay."""
    match = RATING.fullmatch(key := spelling(label))
    if match is None or key == match["grade"]:
        return label
    if key.removeprefix(match["grade"]) in ("*", "u", "watch") and not label.endswith("u"):
        return label
    as_written = re.search(re.escape(match["grade"]), label, re.IGNORECASE)
    return as_written[0] if as_written else match["grade"].upper()


def find_level(value: Any, levels: Sequence[Any], states: Sequence[int] = ()) -> int | None:
    """The one level that equals the value, or is spelt like it, or is the same bare grade.

    Levels of the same one of `states` count as one.
    """
    for form in (lambda label: label), spelling, bare_grade:
        key = form(value)
        matches = [k for k, level in enumerate(levels) if key is not None and form(level) == key]
        if len({states[k] for k in matches} if states else matches) == 1:
            return matches[0]
    return None


def positions_among(
    levels: Sequence[Any], column: Column, name: Hashable, states: Sequence[int] = ()
) -> Codes:
    """Each row's level, or -1 for a gap. Any other value is refused."""
    codes, values = convert.factorize(column, sort=False)
    exact = {level: k for k, level in enumerate(levels)}
    positions, unknown = [], []
    for value in values:
        positions.append(exact[value] if value in exact else find_level(value, levels, states))
        unknown += [convert.plain(value)] * (positions[-1] is None)
        if len(unknown) > 5:
            break
    if unknown:
        raise ValueError(
            f"column {name!r} holds {convert.quote_some(unknown)}, which is not among "
            f"{', '.join(map(repr, levels[:25]))}{', ...' * (len(levels) > 25)}"
        )
    return convert.recode(codes, positions)


def read_levels(levels: Any) -> list[Any]:
    if isinstance(levels, (set, frozenset, Mapping)) or not pd.api.types.is_list_like(levels):
        raise TypeError(f"levels must be a list in order, not {levels!r}")
    stated = [convert.plain(level) for level in without_gaps(levels)]
    if not stated or len(set(stated)) < len(stated):
        raise ValueError(f"levels must name each grade once, not {convert.quote_some(stated)}")
    return stated


def group_labels(column: Column | Coded, as_grades: bool = False) -> tuple[Codes, list[Any]]:
    """Codes (-1 for a gap or a blank) and sorted labels, with spellings of one label merged.

    The commonest spelling stands for the others. With `as_grades`, agency ratings lose their marks.
    """
    codes, values = convert.factorize(column)
    if not any(isinstance(value, str) for value in values):
        return codes, [*map(convert.plain, values)]
    values = [*map(_unmarked, values)] if as_grades else values
    keys = [*map(spelling, values)]
    if len({*keys, ""}) > len(keys):  # nothing to merge
        return codes, values
    sizes = np.bincount(codes + 1)[1:]
    commonest = {keys[k]: k for k in (-sizes).argsort(kind="stable")[::-1] if keys[k]}
    kept = sorted(commonest.values())
    numbers = {keys[k]: number for number, k in enumerate(kept)}
    return convert.recode(codes, [numbers.get(key, -1) for key in keys]), [values[k] for k in kept]
