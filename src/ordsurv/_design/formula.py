"""Formulas with transforms or interactions, by formulaic. Imported only when one is given."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import FormulaicError
from formulaic.parser.types import Factor, Term
from formulaic.transforms import TRANSFORMS

from ordsurv._arrays import Array
from ordsurv._design import columns as convert
from ordsurv._design.covariates import MAX_LEVELS, Source, check_level_count, learn_levels
from ordsurv._design.formula_columns import as_numbers, learn_types, stored_type
from ordsurv._design.formula_text import (
    columns_read,
    labelling_parts,
    learning_part,
    parse,
    pooling_part,
    split_bare,
    unlisted_part,
)
from ordsurv._design.frames import Column, Table
from ordsurv._design.plain_terms import PlainTerm, plain_terms
from ordsurv._design.sample import Rows

_MOST_REPEATED = 10**7  # rows; beyond it counts are scaled down to place a transform's knots
_PAST_THE_SPLINE = (
    "some rows lie outside the range of its bs(); fit with bs(..., extrapolation='clip') to hold "
    "the spline level there, or with cr(..., constraints='center') to continue it straight"
)


def _factor_levels(spec: Any) -> dict[str, tuple[Any, ...]]:
    factors = {
        expression: state
        for expression, (kind, state) in spec.encoder_state.items()
        if kind is Factor.Kind.CATEGORICAL
    }
    if unlearnt := [name for name, state in factors.items() if "categories" not in state]:
        raise ValueError(f"{unlearnt[0]} has no levels of its own; write that factor with C()")
    return {expression: tuple(state["categories"]) for expression, state in factors.items()}


def _checked_factor(data: Any, *contrasts: Any, levels: Any = None, **options: Any) -> Any:
    """formulaic's C, which would code a value outside `levels` as the first."""
    found = pd.unique(data)
    if levels is not None and (others := set(found) - set(levels)):
        raise ValueError(f"levels= leaves out {convert.quote_some(sorted(others, key=str))}")
    if len(found) > MAX_LEVELS:
        check_level_count(len(found), len(data), getattr(data, "name", None) or "C(...)")
    return TRANSFORMS["C"](data, *contrasts, levels=levels, **options)


@dataclass(frozen=True)
class Formula:
    """The text, and as plain data all that formulaic learnt from the fit's rows."""

    text: str
    variables: tuple[Hashable, ...]
    levels: Mapping[Hashable, tuple[Any, ...]] = field(default_factory=dict)  # of text columns
    factor_levels: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)  # by expression
    state: Mapping[str, Any] = field(default_factory=dict)  # knots, means and the like, by call
    terms_of_columns: tuple[str, ...] = ()
    mixes_rows: bool = False
    types: Mapping[Hashable, str] | None = None  # see learn_types
    numbers: ClassVar[tuple[()]] = ()

    @classmethod
    def parse(cls, text: str, table: Table) -> Formula:
        return cls(text, tuple(sorted(columns_read(text, table.names))))

    def check_saved(self) -> None:
        if part := unlisted_part(self.text, self.variables):
            raise ValueError(
                f"the formula {self.text!r} uses {part}, which a model file may not hold; "
                "compute that as a column of the frame instead"
            )

    def check_partitionable(self) -> None:
        part = unlisted_part(self.text, self.variables) or pooling_part(self.text, self.variables)
        if part := part or learning_part(self.text):
            raise ValueError(
                f"on a Dask frame a formula may not use {part}, which could need the whole column; "
                "give a spline its knots=, lower_bound= and upper_bound=, write "
                "poly(..., raw=True) or I((x - 3) / 2), or compute the term as a column"
            )

    def _labelled(self, rows: Rows) -> list[Hashable]:
        """The columns of text or categories, and those of dates within C()."""
        return [
            name
            for name in self.variables
            if convert.holds_labels(column := rows.whole(name))
            or (convert.holds_dates(column) and f"C({name}" in self.text)
        ]

    def factors(self, rows: Rows) -> list[Column]:
        found = {name: rows.column(name) for name in self._labelled(rows)}
        levels = {  # a partition may lack a level that the formula names
            name: tuple(x.categories if isinstance(x, pd.Categorical) else convert.factorize(x)[1])
            for name, x in found.items()
        }
        labels = list(found.values())

        def note(values: Any, *contrasts: Any, is_factor: bool = True, **options: Any) -> Array:
            if is_factor or np.asarray(values).dtype.kind in "OUT":
                labels.append(np.asarray(values))
            return np.zeros(rows.count)

        for expression in labelling_parts(self.text):
            term = Term([Factor(f"_note({expression}, is_factor=False)", eval_method="python")])
            frame = replace(self, levels=levels)._typed(rows)._frame(rows)
            self._materialise(formulaic.Formula([term]), frame, C=note, _note=note)
        return labels

    @property
    def _split(self) -> tuple[dict[Any, str], Any]:
        """formulaic would copy the bare columns, and take longer over them than a small fit."""
        return split_bare(self.text, tuple(self.levels))

    def _columns(self, matrix: Any, rows: Rows) -> Iterator[tuple[str, str, Source]]:
        """Each column's term, name and values, without the intercept."""
        bare, spec = self._split[0], matrix.model_spec
        made = [(name, column.to_numpy()) for name, column in matrix.items()]
        for term in list(parse(self.text))[1:]:
            if term in bare:
                own = [(bare[term], rows.numbers(bare[term]))]
            else:
                own = [made[k] for k in spec.term_indices[term]]
            for name, values in own:
                yield str(term), name, (convert.as_stored_numbers(values, name), None, -1)

    def _spec(self) -> Any:
        factors = {
            expression: (Factor.Kind.CATEGORICAL, {"categories": list(levels)})
            for expression, levels in self.factor_levels.items()
        }
        state = dict(self.state)
        return formulaic.ModelSpec(self._split[1], transform_state=state, encoder_state=factors)

    def _materialise(self, spec: Any, frame: pd.DataFrame, **functions: Any) -> Any:
        context = {"C": _checked_factor, **functions}
        try:
            with np.errstate(all="ignore"):  # the matrix's own check names what is not finite
                return formulaic.model_matrix(
                    spec, frame, context=context, na_action="ignore", output="pandas"
                )
        except FormulaicError as error:
            cause = _PAST_THE_SPLINE if "beyond upper and/or lower bounds" in str(error) else error
            raise ValueError(f"cannot evaluate the formula {self.text!r}: {cause}") from error
        except TypeError as error:
            cure = "if a term gives text, put it in C()"
            raise ValueError(
                f"cannot evaluate the formula {self.text!r}: {error}; {cure}"
            ) from error

    def _typed(self, rows: Rows) -> Formula:
        names = [name for name in self.variables if name not in self._split[0].values()]
        return replace(self, types=learn_types({x: rows.column(x) for x in names}, self.text))

    def _frame(self, rows: Rows) -> pd.DataFrame:
        columns: dict[Hashable, Any] = {}
        for name in (name for name in self.variables if name not in self._split[0].values()):
            column, types = rows.column(name), self.types
            kind = stored_type(column, name, self.text) if types is None else types.get(name)
            if levels := self.levels.get(name):
                codes = convert.codes_in(levels, column, name)
                columns[name] = pd.Categorical.from_codes(
                    codes, pd.Index(levels), kind == "ordered"
                )
            else:
                columns[name] = self._as_known(as_numbers(column, name, self.text, kind), name)
        return pd.DataFrame(columns, index=pd.RangeIndex(rows.count), copy=False)

    def _as_known(self, values: Array, name: Hashable) -> Array:
        """formulaic needs a factor's very levels, which may have been stored at another width."""
        for expression, levels in self.factor_levels.items() if values.dtype == float else ():
            if expression.startswith((f"C({name})", f"C({name},")):
                return np.array(levels, float)[convert.codes_in(levels, values, expression)]
        return values

    def learn(self, rows: Rows) -> tuple[Formula, list[str], list[Source]]:
        levels = dict(self.levels)  # a fit's own coding stands
        for name in [name for name in self._labelled(rows) if name not in levels]:
            is_asked = f"C({name}" in self.text
            levels[name] = learn_levels(rows.column(name), name, is_asked, rows.population)[1]
        labelled = replace(self, levels=levels)
        if plain := plain_terms(self.text, self.variables, tuple(levels)):
            return labelled._learn_plain(plain, rows)
        return labelled._typed(rows)._learn_by_formulaic(rows)

    def _learn_by_formulaic(self, rows: Rows) -> tuple[Formula, list[str], list[Source]]:
        frame, formula = self._frame(rows), self._split[1]
        for name in frame:
            if name not in self.levels and f"C({name})" in self.text:
                check_level_count(frame[name].nunique(), rows.population or rows.count, name)
        matrix = self._materialise(formula, frame)
        spec = matrix.model_spec
        if spec.transform_state and rows.counts is not None:
            # Knots and means must be those of the repeated rows.
            copies = np.ceil(rows.counts * min(1.0, _MOST_REPEATED / rows.counts.sum())).astype(int)
            repeated = frame.take(np.arange(rows.count).repeat(copies)).reset_index(drop=True)
            spec = self._materialise(formula, repeated).model_spec
            matrix = self._materialise(spec, frame)
        columns: list[Any] = [*self._columns(matrix, rows)]
        terms, names, sources = ([column[k] for column in columns] for k in range(3))
        learnt = replace(
            self,
            factor_levels=_factor_levels(spec),
            state=spec.transform_state,
            terms_of_columns=tuple(terms),
        )
        if unlisted_part(self.text, self.variables):
            learnt = replace(learnt, mixes_rows=learnt._mixes_rows(frame, matrix))
        return learnt, names, sources

    def _learn_plain(
        self, terms: list[PlainTerm], rows: Rows
    ) -> tuple[Formula, list[str], list[Source]]:
        factors = {
            label: self.levels.get(name)
            or learn_levels(rows.column(name), name, True, rows.population)[1]
            for label, name, _ in terms
            if name
        }
        suffixes = {label: [f"[T.{x}]" for x in levels[1:]] for label, levels in factors.items()}
        columns = [(t.label, suffix) for t in terms for suffix in suffixes.get(t.label, [""])]
        labels = tuple(label for label, _ in columns)
        learnt = replace(self, factor_levels=factors, terms_of_columns=labels)
        return learnt, [*map("".join, columns)], learnt._encode_plain(terms, rows)

    def _encode_plain(self, terms: list[PlainTerm], rows: Rows) -> list[Source]:
        numeric = [name for name in self.variables if name not in self.levels]
        numbers = {name: as_numbers(rows.column(name), name, self.text) for name in numeric}
        sources: list[Source] = []
        for term in terms:
            if term.factor:
                levels = self.factor_levels[term.label]
                name = term.factor if term.factor in self.levels else term.label
                codes = convert.codes_in(levels, rows.column(term.factor), name)
                sources += [(codes, None, code) for code in range(1, len(levels))]
                continue
            try:
                sources.append((term.evaluate(numbers), None, -1))
            except (ArithmeticError, TypeError, ValueError) as error:
                raise ValueError(f"cannot evaluate the formula {self.text!r}: {error}") from error
        return sources

    def _mixes_rows(self, frame: pd.DataFrame, matrix: pd.DataFrame) -> bool:
        """Do a few rows, alone, get other values than they had among all the rows?"""
        spec, spread = matrix.model_spec, slice(None, None, -1 - len(frame) // 7)
        numbers = dict(frame.select_dtypes("number").items())

        def differs(own: Any, some: slice, columns: Any) -> bool:
            alone = self._materialise(own, frame[some].reset_index(drop=True))
            return not np.allclose(alone, matrix.iloc[some, columns], 1e-9, 0, equal_nan=True)

        if differs(self._spec(), spread, slice(None)):
            return True
        # A flag such as x > x.median() may agree by chance, but not at each end of its range.
        for term, columns in [*spec.term_indices.items()][1:]:
            read = [numbers[name] for name in numbers if str(name) in str(term)]
            ranged = [x.to_numpy() for x in [*read, *(matrix.iloc[:, k] for k in columns[-1:])]]
            for row in {int(end(x)) for x in ranged for end in (np.argmin, np.argmax)}:
                if differs(spec.subset([term]), slice(row, row + 1), columns):
                    return True
        return False

    def encode(self, rows: Rows) -> list[Source]:
        if terms := plain_terms(self.text, self.variables, tuple(self.levels)):
            return self._encode_plain(terms, rows)
        frame = self._frame(rows)
        for expression, known in self.factor_levels.items():
            if expression not in self.levels:  # formulaic would code a new level as the first
                factor = formulaic.Formula([Term([Factor(expression, eval_method="python")])])
                spec = formulaic.ModelSpec(factor, transform_state=dict(self.state))
                found = _factor_levels(self._materialise(spec, frame).model_spec)
                convert.codes_in(known, np.array(found[expression], object), expression, exact=True)
                if isinstance(known[0], bool) != isinstance(found[expression][0], bool):
                    raise ValueError(  # True == 1 in Python, but not in formulaic
                        f"{expression} had the levels {convert.quote_some(known)} in the fit, and "
                        f"now has {convert.quote_some(found[expression])}; convert the column"
                    )
        matrix = self._materialise(self._spec(), frame)
        mixes_rows = self.mixes_rows or pooling_part(self.text, self.variables)
        if mixes_rows or matrix.model_spec.transform_state.keys() - self.state.keys():
            raise ValueError(
                f"under the formula {self.text!r} a row's values depend on the other rows, so new "
                "rows cannot be coded as the fit's were; use center(), scale() or a ready column"
            )
        return [source for _, _, source in self._columns(matrix, rows)]
