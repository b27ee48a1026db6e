"""An ordinal outcome: its levels, their order, and each row's place among them."""

import unicodedata
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ordsurv._arrays import Array, Codes
from ordsurv._axes import axis
from ordsurv._design import columns as convert
from ordsurv._design.agencies import warn_if_out_of_order
from ordsurv._design.frames import Column
from ordsurv._warn import warn

MAX_GRADES = 500
_MOST_COMPARED = 1000  # labels; more are identifiers, whose case may matter
_SENTINELS = {-9999, -999, -99, 99, 999, 9999}
_DASHES_AND_INVISIBLES = str.maketrans(
    "\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-------", "\u200b\ufeff"
)


def spelling(label: Any) -> str:
    """Without case or spaces, and with every dash as a hyphen."""
    text = "".join((label if type(label) is str else convert.as_text(label)).split()).casefold()
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", text).translate(_DASHES_AND_INVISIBLES)


def twin_spellings(labels: Iterable[Any]) -> tuple[str, str] | None:
    """The first two texts that differ only in case or spacing."""
    seen: dict[str, str] = {}
    for label in labels:
        if isinstance(label, str) and (first := seen.setdefault(spelling(label), label)) != label:
            return first, label
    return None


def warn_of_twins(labels: Sequence[Any], name: Hashable) -> None:
    if len(labels) <= _MOST_COMPARED and (twins := twin_spellings(labels)):
        warn(
            f"column {name!r} has both {twins[0]!r} and {twins[1]!r}, which count as different "
            "levels; if they are one, spell them alike"
        )


def rating_column(column: Column) -> Column:
    """The column with blank text as missing. Text becomes a categorical, in sorted order."""
    if not convert.holds_labels(column):
        return column
    if not isinstance(column, pd.Categorical):
        codes, values = convert.factorize(column)
        column = pd.Categorical.from_codes(codes, pd.Index(values), validate=False)
    blank = [level for level in column.categories if not spelling(level)]
    return column.remove_categories(blank) if blank else column


def without_gaps(levels: Iterable[Any]) -> list[Any]:
    """A column's `unique()` lists its gaps too."""
    return [level for level in levels if not np.all(pd.isna(level))]


def stated_levels(column: Column, name: Hashable, found: list[Any], levels: Any) -> list[Any]:
    if levels is not None:
        if isinstance(levels, (str, set, frozenset, Mapping)) or not isinstance(levels, Iterable):
            raise TypeError(f"levels must be a list from lowest to highest, not {levels!r}")
        return without_gaps(levels)
    if isinstance(column, pd.Categorical) and column.ordered:
        return column.categories.tolist()
    if not convert.holds_numbers(column):
        raise ValueError(
            f"column {name!r} has no order ({convert.quote_some(found)}); pass levels= from "
            "lowest to highest, or make it an ordered categorical (in Polars, an Enum)"
        )
    if np.isinf(np.array(found, float)).any():
        raise ValueError(f"column {name!r} has an infinite level")
    return sorted(found)


def match_levels(values: Sequence[Any], levels: Sequence[Any], name: Hashable) -> Codes:
    """Each value's level, by equality or else by its spelling without case or spaces."""
    exact = {level: code for code, level in enumerate(levels)}
    loose: dict[str, list[int]] = {}
    for code, level in enumerate(levels):
        loose.setdefault(spelling(level), []).append(code)
    matches = [[exact[v]] if v in exact else loose.get(spelling(v), []) for v in values]
    if unknown := [v for v, match in zip(values, matches, strict=True) if len(match) != 1]:
        raise ValueError(
            f"column {name!r} holds {convert.quote_some(map(convert.plain, unknown))}, which is "
            f"not one of its levels ({convert.quote_some(levels)})"
        )
    return np.array([match[0] for match in matches], np.int32)


@dataclass(frozen=True)
class Scale:
    levels: tuple[Any, ...]  # lowest first
    used: tuple[int, ...]  # the positions of those that have a place in the fit

    @property
    def threshold_names(self) -> list[str]:
        return [f"{self.levels[low]}|{self.levels[high]}" for low, high in pairwise(self.used)]

    def positions(self, column: Column, name: Hashable) -> Codes:
        """Each row's position among all the levels, or -1 for a gap."""
        codes, values = convert.factorize(rating_column(column), sort=False)
        return convert.recode(codes, match_levels(values, self.levels, name))

    def grades(self, positions: Codes) -> Codes:
        """Positions among the used levels instead; -1 for a gap or an unused level."""
        lookup = np.full(len(self.levels), -1)
        lookup[list(self.used)] = np.arange(len(self.used))
        return convert.recode(positions, lookup)

    def match_thresholds(self, other: Scale) -> list[tuple[int, int]]:
        """The numbers of the thresholds that mean the same on both scales."""
        labels = self.levels, other.levels
        shifted = any(labels[1].index(x) != k for k, x in enumerate(labels[0]) if x in labels[1])
        if not isinstance(labels[0][0], str):  # numbers, of which each rater may skip another
            shifted |= 0 < len({*labels[0]} & {*labels[1]}) < len(labels[0])
        if len(labels[0]) == len(labels[1]) and not shifted:
            mine, theirs = list(map(str, pairwise(self.used))), list(map(str, pairwise(other.used)))
        else:
            mine, theirs = self.threshold_names, other.threshold_names
        return [(k, theirs.index(name)) for k, name in enumerate(mine) if name in theirs]

    def labels(self, positions: Array) -> Column:
        levels = axis(self.levels)
        if levels.dtype.kind in "fiub":
            return levels.to_numpy()[positions]
        return pd.Categorical.from_codes(positions, levels, ordered=True)


def _warn_if_odd(levels: list[Any], name: Hashable) -> None:
    """Of the levels in use, in their order."""
    if not isinstance(levels[0], str):
        for end, rest in (levels[0], levels[1:]), (levels[-1], levels[:-1]):
            if end in _SENTINELS and len(rest) > 2 and {*rest} <= {*range(30)}:
                warn(
                    f"{end:g} counts as a level of {name!r}; if it means no rating, make it missing"
                )
        return
    warn_of_twins(levels, name)
    warn_if_out_of_order(spelt := [*map(spelling, levels)], name)
    if all(map(str.isdecimal, spelt)) and spelt == sorted(spelt) != sorted(spelt, key=int):
        warn(
            f"the levels of {name!r} are numbers sorted as text ({convert.quote_some(levels)}); "
            "convert them to numbers"
        )


def learn_scale(column: Column, name: Hashable, levels: Any) -> tuple[Scale, Codes]:
    """The scale of a `rating_column`, and each row's position on it."""
    codes, found = convert.factorize(column, sort=False)
    if len(found) > MAX_GRADES and levels is None:
        raise ValueError(
            f"column {name!r} has {len(found):,} different values; a rating has at most "
            f"{MAX_GRADES} levels"
        )
    stated = [convert.plain(level) for level in stated_levels(column, name, found, levels)]
    if len(set(stated)) < len(stated):
        raise ValueError(f"the levels of {name!r} repeat one: {convert.quote_some(stated)}")
    if len(stated) > MAX_GRADES:
        raise ValueError(f"{name!r} has {len(stated):,} levels; the limit is {MAX_GRADES}")
    lookup = match_levels(found, stated, name)
    used = sorted(set(lookup.tolist()))
    if len(used) < 2:
        held = f"only the level {stated[used[0]]!r}" if used else "no ratings"
        raise ValueError(f"column {name!r} has {held}; a fit needs at least two levels")
    _warn_if_odd([stated[k] for k in used], name)
    return Scale(tuple(stated), tuple(used)), convert.recode(codes, lookup)
