"""Formulas whose terms are factors alone, or products of arithmetic on numeric columns.

These are most formulas, and formulaic's matrices would take several times as long as a small fit.
"""

import re
from collections.abc import Hashable, Mapping
from functools import lru_cache, reduce
from types import CodeType
from typing import Any, NamedTuple

import numpy as np
from formulaic.parser.types import Factor
from formulaic.transforms import TRANSFORMS

from ordsurv._arrays import Array, Floats
from ordsurv._design.formula_text import parse, pooling_part, unlisted_part

_FACTOR = re.compile(r"C\((\w+)\)")
_ARITHMETIC = re.compile(
    r"((I|abs|exp|log|log2|log10|np\.\w+)\(|\d*\.\d|\w+\b(?![(.])|[-+*/<>=!, ()])+"
)
_FUNCTIONS = {name: TRANSFORMS[name] for name in ("np", "I", "exp", "log", "log2", "log10")}


class PlainTerm(NamedTuple):
    label: str
    factor: str | None  # the column, if the term is one factor
    parts: tuple[str | CodeType, ...]  # otherwise the columns and expressions to multiply

    def evaluate(self, columns: Mapping[Any, Array]) -> Floats:
        with np.errstate(all="ignore"):  # the matrix's own check names what is not finite
            values = [
                columns[part] if isinstance(part, str) else eval(part, dict(_FUNCTIONS), columns)
                for part in self.parts
            ]
            return reduce(np.multiply, (np.asarray(part, float) for part in values))


@lru_cache(maxsize=64)
def plain_terms(
    text: str, variables: tuple[Hashable, ...], labels: tuple[Hashable, ...]
) -> list[PlainTerm] | None:
    """In formulaic's order, or None if it must do the work. `labels` are the text columns."""
    if unlisted_part(text, variables) or pooling_part(text, variables):
        return None
    terms = []
    for term in list(parse(text))[1:]:
        label, parts = str(term), list[str | CodeType]()
        if (asked := _FACTOR.fullmatch(label)) or label in labels:
            terms.append(PlainTerm(label, asked[1] if asked else label, ()))
            continue
        for factor in term.factors:
            if factor.eval_method is Factor.EvalMethod.LOOKUP and factor.expr not in labels:
                parts.append(factor.expr)
            elif factor.eval_method is Factor.EvalMethod.PYTHON and _ARITHMETIC.fullmatch(
                factor.expr
            ):
                parts.append(code := compile(factor.expr, "<formula>", "eval"))
                if set(code.co_names) & set(labels) or not set(code.co_names) & set(variables):
                    return None
            else:
                return None
        terms.append(PlainTerm(":".join(factor.expr for factor in term.factors), None, (*parts,)))
    coded = [term.factor for term in terms if term.factor]
    return terms if set(coded) <= set(variables) else None
