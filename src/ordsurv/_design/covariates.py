"""Covariates as a list of columns, and the formulas that amount to one."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, ClassVar, Protocol, runtime_checkable

import pandas as pd

from ordsurv._arrays import Array, Codes
from ordsurv._design import columns as convert
from ordsurv._design.frames import Column, Table
from ordsurv._design.options import as_list
from ordsurv._design.sample import Rows
from ordsurv._design.scales import warn_of_twins

MAX_LEVELS = 1000

Source = tuple[Array, Codes | None, int]
"""A matrix column: values, the entries in use (None for all), and the code to indicate or -1."""

_PLAIN_TERM = re.compile(r"\s*(?:([^\W\d]\w*)|C\(([^\W\d]\w*)\))\s*")
_NUMBER_AS_TEXT = re.compile(
    r"\s*[-+(\N{MINUS SIGN}]?[$€£¥]?\s*-?[.,]?\d[\d,.'\s]*([eE][-+]?\d+)?\s*([%)$€£¥x]|bps?)?\s*"
)
DATE_AS_TEXT = re.compile(r"\s*\d{1,4}[-/](\d\d?|[A-Za-z]{3})[-/]\d{1,4}([ T]\d.*)?\s*")
_MOST_DATES = 24  # a few reporting dates make a fair factor


@runtime_checkable
class Encoder(Protocol):
    """Turns a frame's columns into a matrix's, the same way for a fit and for new rows."""

    @property
    def variables(self) -> Sequence[Hashable]:
        """The frame's columns that it reads."""

    @property
    def numbers(self) -> Sequence[Hashable]:
        """Some of those that, once it has learnt, it reads only as floats."""

    @property
    def terms_of_columns(self) -> Sequence[str]:
        """For each column of the matrix, its term: a factor's columns share one."""

    def learn(self, rows: Rows) -> tuple[Encoder, list[str], list[Source]]:
        """The encoder fixed on a fit's rows, with the matrix's column names and columns."""

    def encode(self, rows: Rows) -> list[Source]:
        """The matrix's columns for new rows."""

    def factors(self, rows: Rows) -> list[Column]:
        """The labels by row whose every value `learn` must see."""

    def check_partitionable(self) -> None:
        """Refuses if it would learn anything else from a whole column."""


def refuse_unlike_a_factor(column: Column, levels: Sequence[str], name: Hashable) -> None:
    if isinstance(column, pd.Categorical):
        return
    numbers = [level for level in levels if _NUMBER_AS_TEXT.fullmatch(level)]
    if 2 * len(numbers) > len(levels):
        raise ValueError(
            f"column {name!r} holds numbers stored as text ({convert.quote_some(numbers)}); "
            "convert it to numbers, or to a categorical if they are codes"
        )
    dates = [level for level in levels if DATE_AS_TEXT.fullmatch(level)]
    if len(dates) > _MOST_DATES:
        raise ValueError(
            f"column {name!r} holds dates stored as text ({convert.quote_some(dates)}); "
            "convert it to an age, or to a categorical to give each date a coefficient"
        )


def learn_levels(
    column: Column, name: Hashable, asked: bool, rows: int | None = None
) -> tuple[Codes, tuple[Any, ...]]:
    """A factor's codes and levels. Unless `asked` for with C(), text must look like a factor."""
    codes, levels = convert.factorize(column)
    if not asked:
        refuse_unlike_a_factor(column, levels, name)
    check_level_count(len(levels), rows or len(column), name)
    warn_of_twins(levels, name)
    return codes, tuple(levels)


def check_level_count(levels: int, rows: int, name: Hashable) -> None:
    if levels > MAX_LEVELS or (levels > 50 and 2 * levels > rows):
        raise ValueError(
            f"column {name!r} has {levels:,} levels in {convert.rows_text(rows)}, like an "
            f"identifier; a covariate may have at most {MAX_LEVELS:,}, with two rows to a level"
        )
    if levels == 1:
        raise ValueError(f"column {name!r} is constant, so it has no effect to estimate")


@dataclass(unsafe_hash=True)  # never changed, but a frozen one takes thrice as long to make
class _Term:
    variable: Hashable
    as_factor: bool = False
    levels: tuple[Any, ...] | None = None

    @property
    def label(self) -> str:
        return f"C({self.variable})" if self.as_factor else str(self.variable)

    @property
    def names(self) -> list[str]:
        if self.levels is None:
            return [self.label]
        return [f"{self.label}[T.{level}]" for level in self.levels[1:]]

    def is_factor(self, rows: Rows) -> bool:
        return self.as_factor or convert.holds_labels(rows.whole(self.variable))

    def sources(self, rows: Rows, codes: Codes | None = None) -> list[Source]:
        name = self.variable
        if self.levels is None:  # gaps are found as the matrix is packed, which saves a pass
            return [(convert.as_stored_numbers(rows.whole(name), name), rows.in_use, -1)]
        if codes is None:
            codes = convert.codes_in(self.levels, rows.column(name), name)
        return [(codes, None, code) for code in range(1, len(self.levels))]


@dataclass(frozen=True)
class ColumnList:
    terms: tuple[_Term, ...]

    @cached_property
    def variables(self) -> tuple[Hashable, ...]:
        return tuple([term.variable for term in self.terms])

    @cached_property
    def _factors(self) -> set[Hashable]:
        return {term.variable for term in self.terms if term.as_factor or term.levels}

    @cached_property
    def numbers(self) -> tuple[Hashable, ...]:
        return tuple([name for name in self.variables if name not in self._factors])

    def _as_they_lie(self, rows: Rows) -> list[Source] | None:
        """The usual case, with no call for each column."""
        found = None if self._factors else rows.stored_numbers(self.variables)
        return None if found is None else [(values, rows.in_use, -1) for values in found]

    @property
    def terms_of_columns(self) -> list[str]:
        return [term.label for term in self.terms for _ in term.names]

    def learn(self, rows: Rows) -> tuple[ColumnList, list[str], list[Source]]:
        if plain := self._as_they_lie(rows):
            return self, [*map(str, self.variables)], plain
        terms, sources = [], []
        for term in self.terms:
            name, codes = term.variable, None
            if term.levels is None and term.is_factor(rows):  # a fit's own coding stands
                codes, levels = learn_levels(
                    rows.column(name), name, term.as_factor, rows.population
                )
                term = replace(term, levels=levels)
            terms.append(term)
            sources += term.sources(rows, codes)
        return ColumnList(tuple(terms)), [name for term in terms for name in term.names], sources

    def encode(self, rows: Rows) -> list[Source]:
        return self._as_they_lie(rows) or [x for term in self.terms for x in term.sources(rows)]

    def factors(self, rows: Rows) -> list[Column]:
        return [rows.column(term.variable) for term in self.terms if term.is_factor(rows)]

    def check_partitionable(self) -> None:
        pass


@dataclass(frozen=True)
class Joined:
    """Several encoders' columns, side by side."""

    parts: tuple[Encoder, ...]
    numbers: ClassVar[tuple[()]] = ()

    @property
    def variables(self) -> list[Hashable]:
        return [name for part in self.parts for name in part.variables]

    @property
    def terms_of_columns(self) -> list[str]:
        return [term for part in self.parts for term in part.terms_of_columns]

    def learn(self, rows: Rows) -> tuple[Joined, list[str], list[Source]]:
        parts, names, sources = zip(*(part.learn(rows) for part in self.parts), strict=True)
        return Joined(parts), list(chain(*names)), list(chain(*sources))

    def encode(self, rows: Rows) -> list[Source]:
        return [source for part in self.parts for source in part.encode(rows)]

    def factors(self, rows: Rows) -> list[Column]:
        return [factor for part in self.parts for factor in part.factors(rows)]

    def check_partitionable(self) -> None:
        for part in self.parts:
            part.check_partitionable()


_NO_COLUMNS = ColumnList(())


@lru_cache(maxsize=16)
def _named(names: tuple[Hashable, ...]) -> ColumnList:
    """Kept, since a search over penalties or folds comes back to the same thousands."""
    return ColumnList(tuple(map(_Term, names)))


@lru_cache(maxsize=16)
def _summed(formula: str) -> ColumnList | None:
    """If it is only a sum of columns, which formulaic would take longer over than a small fit."""
    matches = [_PLAIN_TERM.fullmatch(text) for text in formula.split("+")]
    terms = [_Term(match[1] or match[2], bool(match[2])) for match in matches if match]
    return ColumnList(tuple(dict.fromkeys(terms))) if len(terms) == len(matches) else None


def parse_covariates(covariates: str | Iterable[Hashable] | None, table: Table) -> Encoder:
    if covariates is None:
        return _NO_COLUMNS
    if not isinstance(covariates, str):
        if getattr(covariates, "ndim", 1) > 1:
            raise TypeError("with a frame, covariates is a list of column names or a formula")
        names = tuple(as_list(covariates))
        return _named(names) if {*map(type, names)} == {str} else _named.__wrapped__(names)
    if covariates in table.names:
        return ColumnList((_Term(covariates),))
    if columns := _summed(covariates):
        return columns
    from ordsurv._design.formula import Formula

    return Formula.parse(covariates, table)
