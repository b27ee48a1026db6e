"""Rows in order of owner and then of day, and look-ups among them."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Array, Codes, Floats, Mask
from ordsurv._design import columns as convert
from ordsurv._design.dates import as_days, day_text
from ordsurv._design.frames import Column
from ordsurv._design.sample import Rows
from ordsurv._engine.blocks import Workers
from ordsurv._engine.ranks import rank
from ordsurv._warn import warn


def stable_order(*keys: Array) -> Codes:
    """The rows by the first key, then the next, then their own order. Keys span few integers."""
    order = np.arange(len(keys[0]), dtype=np.int32)
    for number, key in enumerate(reversed(keys) if len(order) else ()):
        key = np.subtract(key.take(order) if number else key, key.min(), dtype=np.int32)
        place, _ = _core.counting_sort(key, int(key.max()) + 1)
        order = _core.move(order, place, len(order))
    return order


def last_of_runs(*keys: Array) -> Mask:
    """Does the next row differ in some key?"""
    last = np.zeros(len(keys[0]), bool)
    last[-1:] = True
    for key in keys:
        last[:-1] |= key[1:] != key[:-1]
    return last


def order_within_days(order: Codes, ends_day: Mask, dates: Column) -> None:
    """In place: an owner's rows of one day go by their times of day, and else stay as they are."""
    shared = np.flatnonzero(~(ends_day & np.roll(ends_day, 1)))
    if len(rows := order[shared]):
        given = dates[rows] if dates.dtype.kind == "M" else np.asarray(dates[rows], object)
        when = pd.to_datetime(pd.Index(given), errors="coerce", utc=True, format="mixed")
        day = (ends := ends_day[shared]).cumsum() - ends
        order[shared] = rows[np.lexsort([pd.factorize(when, sort=True)[0], day])]


def _bare(firm: Any) -> str:
    return str(firm).strip().lstrip("0").casefold()


def _key(firm: Array, day: Array) -> Floats:
    """Exact, for fewer than 2^30 firms and days within 2^22 of 1970."""
    return firm * 2.0**23 + day


@dataclass(frozen=True)
class Timelines:
    """A frame's rows by firm and day, of which each has at most one row."""

    order: Codes
    firm: Array
    day: Array
    firms: list[Any]
    name: Hashable
    are_numbers: bool

    @classmethod
    def read(cls, rows: Rows, firm: Hashable, date: Hashable) -> Self:
        column, day = rows.identifiers(firm), as_days(rows.column(date), date)
        codes, firms = convert.factorize(column, sort=False)
        order = stable_order(codes, day)
        codes, day = codes[order], day[order]
        if (repeats := ~last_of_runs(codes, day)).any():
            first = repeats.argmax()
            owner = firms[int(codes[first])]
            example = f", as {owner!r} on {day_text(day[first])}; keep one of each"
            convert.refuse_rows(repeats, date, f"repeats for the same {firm!r}", example)
        return cls(order, codes, day, firms, firm, convert.holds_numbers(column))

    def codes_of(self, rows: Rows) -> Array:
        """The firms of another frame's rows; -1 for one that is not here."""
        column = rows.column(self.name)
        if len(column) and len(self.day) and convert.holds_numbers(column) != self.are_numbers:
            raise ValueError(
                f"column {self.name!r} holds numbers in one frame and text in the other, so no "
                "firm would match"
            )
        codes, firms = convert.factorize(column, sort=False)
        if {*map(type, firms), *map(type, self.firms)} not in ({int}, {str}):
            convert.refuse_twins(np.fromiter([*firms, *self.firms], object), self.name)
        known = dict(zip(self.firms, range(len(self.firms)), strict=True))
        found = [known.get(firm, -1) for firm in firms]
        if not self.are_numbers and -1 in found:
            unused = {_bare(self.firms[k]): k for k in {*range(len(self.firms))}.difference(found)}
            for firm in (x for x, k in zip(firms, found, strict=True) if k < 0):
                if (akin := unused.get(_bare(firm))) is not None:
                    raise ValueError(
                        f"column {self.name!r} has {firm!r} in one frame and "
                        f"{self.firms[akin]!r} in the other; write each firm in one way"
                    )
        if min(len(found), len(self.firms)) > 2 and max(found) < 0:
            warn(
                f"no firm of {self.name!r} is in both frames: one has {firms[0]!r}, and the other "
                f"{self.firms[0]!r}"
            )
        return convert.recode(codes, found)

    def through(self, firm: Array, day: Array) -> Array:
        """The position just after the firm's rows up to the day."""
        grid = np.append(-np.inf, _key(self.firm, self.day))
        with Workers(None) as workers:
            return rank(grid, _key(firm, day), workers) - 1
