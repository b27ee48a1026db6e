"""Formulas with transforms or interactions, by formulaic. Imported only when one is given."""

import ast
import builtins
import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import FormulaicError
from formulaic.parser.types import Factor, Term
from formulaic.transforms import TRANSFORMS

from ordsurv._design import columns as convert
from ordsurv._design.covariates import Source, check_level_count, learn_levels
from ordsurv._design.frames import Table
from ordsurv._design.sample import Rows

_BACKTICKS = re.compile(r"`([^`]*)`")
_MOST_REPEATED = 10**7  # rows; beyond it counts are scaled down to place a transform's knots
_BUILT_IN = {*TRANSFORMS, *dir(builtins)}


def _factor_levels(spec: Any) -> dict[str, list[Any]]:
    return {
        expression: list(state["categories"])
        for expression, (kind, state) in spec.encoder_state.items()
        if kind is Factor.Kind.CATEGORICAL
    }


def _names_in(factor: Factor, table: Table) -> list[str]:
    """The columns that a factor reads. formulaic's own list omits those in stateful transforms."""
    if factor.eval_method is not Factor.EvalMethod.PYTHON:
        return [factor.expr] if factor.eval_method is Factor.EvalMethod.LOOKUP else []
    nodes = list(ast.walk(ast.parse(_BACKTICKS.sub("None", factor.expr), mode="eval")))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    functions = {call.func for call in calls}
    names = [node.id for node in nodes if isinstance(node, ast.Name) and node not in functions]
    return [
        *(name for name in names if name in table.names or name not in _BUILT_IN),
        *(ast.literal_eval(call.args[0]) for call in calls if ast.unparse(call.func) == "Q"),
        *_BACKTICKS.findall(factor.expr),
    ]


def _checked_factor(data: Any, *contrasts: Any, levels: Any = None, **options: Any) -> Any:
    """formulaic's C, which would code a value outside `levels` as the first."""
    if levels is not None and (others := set(pd.unique(data)) - set(levels)):
        raise ValueError(f"levels= leaves out {convert.quote_some(sorted(others, key=str))}")
    return TRANSFORMS["C"](data, *contrasts, levels=levels, **options)


def _sources(matrix: Any, frame: pd.DataFrame) -> list[Source]:
    """All but the intercept. Where formulaic has only copied a column, the copy is let go."""
    sources: list[Source] = []
    for name, column in [*matrix.items()][1:]:
        is_copy = name in frame and np.array_equal(column, frame[name])
        values = (frame[name] if is_copy else column).to_numpy()
        sources.append((convert.as_stored_numbers(values, name), None, -1))
    return sources


@dataclass(frozen=True)
class Formula:
    text: str
    variables: tuple[Hashable, ...]
    levels: Mapping[Hashable, tuple[Any, ...]] = field(default_factory=dict)
    spec: Any = None

    @classmethod
    def parse(cls, text: str, table: Table) -> "Formula":
        """The model supplies its own intercept, so factors are always coded against one."""
        try:
            parsed = formulaic.Formula(text)
        except (FormulaicError, SyntaxError) as error:
            raise ValueError(f"cannot read the formula {text!r}: {error}") from error
        if not isinstance(parsed, formulaic.SimpleFormula):
            raise ValueError(f"covariates is only the right-hand side of a formula, not {text!r}")
        names = {name for term in parsed for f in term.factors for name in _names_in(f, table)}
        return cls(text, tuple(sorted(names)))

    @property
    def terms_of_columns(self) -> list[str]:
        return [str(term) for term, columns in self.spec.term_indices.items() for _ in columns][1:]

    def _materialise(self, spec: Any, frame: pd.DataFrame) -> Any:
        try:
            with np.errstate(all="ignore"):  # the matrix's own check names what is not finite
                return formulaic.model_matrix(
                    spec, frame, context={"C": _checked_factor}, na_action="ignore", output="pandas"
                )
        except FormulaicError as error:
            raise ValueError(f"cannot evaluate the formula {self.text!r}: {error}") from error

    def _frame(self, rows: Rows) -> pd.DataFrame:
        columns: dict[Hashable, Any] = {}
        for name in self.variables:
            column = rows.column(name)
            if name in self.levels:
                codes = convert.codes_in(self.levels[name], column, name)
                columns[name] = pd.Categorical.from_codes(codes, pd.Index(self.levels[name]))
            else:
                floats = convert.as_finite(column, name)
                columns[name] = _as_given(column, floats)
        return pd.DataFrame(columns, index=pd.RangeIndex(rows.count), copy=False)

    def learn(self, rows: Rows) -> tuple["Formula", list[str], list[Source]]:
        levels = {
            name: learn_levels(rows.column(name), name, f"C({name}" in self.text)[1]
            for name in self.variables
            if convert.holds_labels(rows.whole(name))
        }
        frame = replace(self, levels=levels)._frame(rows)
        for name in frame.columns.difference(list(levels)):
            if f"C({name})" in self.text:
                check_level_count(frame[name].nunique(), rows.count, name)
        matrix = self._materialise(f"{self.text} + 1", frame)
        spec = matrix.model_spec
        if spec.transform_state and rows.counts is not None:
            # Knots and means must be those of the repeated rows.
            copies = np.ceil(rows.counts * min(1.0, _MOST_REPEATED / rows.counts.sum())).astype(int)
            repeated = frame.take(np.arange(rows.count).repeat(copies)).reset_index(drop=True)
            spec = self._materialise(f"{self.text} + 1", repeated).model_spec
            matrix = self._materialise(spec, frame)
        return (
            replace(self, levels=levels, spec=spec),
            list(spec.column_names[1:]),
            _sources(matrix, frame),
        )

    def encode(self, rows: Rows) -> list[Source]:
        frame = self._frame(rows)
        for expression, known in _factor_levels(self.spec).items():
            if expression not in self.levels:  # formulaic would code a new level as the first
                factor = formulaic.Formula([Term([Factor(expression, eval_method="python")])])
                found = _factor_levels(self._materialise(factor, frame).model_spec)
                convert.codes_in(known, np.array(found[expression], object), expression)
        return _sources(self._materialise(self.spec, frame), frame)


def _as_given(column: Any, floats: Any) -> Any:
    """Whole numbers and flags keep their kind, which shows in the names of C()'s levels."""
    if column.dtype.kind == "b":
        return floats.astype(bool)
    return np.asarray(column, np.int64) if column.dtype.kind in "iu" else floats
