"""The type in which a formula sees a column: settled by the fit, and the same for new rows."""

import ast
import re
from collections.abc import Hashable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordsurv._arrays import Array
from ordsurv._design import columns as convert
from ordsurv._design.formula_text import expressions
from ordsurv._design.fractions import as_decimals
from ordsurv._design.frames import Column

_BITWISE = ast.BitAnd | ast.BitOr | ast.BitXor | ast.Invert | ast.LShift | ast.RShift
_STEPPED = re.compile(
    r"ceil|floor.*|a?round|rint|trunc|fix|astype|sign|heaviside|mod|digitize|searchsorted"
    r"|[gl][te]|eq|ne|(greater|less)(_equal)?|(not_)?equal"
)


class _Uses(NamedTuple):
    codes: set[str]  # in C() or under &, | or ~, and not compared there
    operands: set[str]  # of those operators themselves
    inverted: set[str]
    cut: set[str]  # compared, or under a function with steps
    sums: list[set[str]]  # the bare columns of each a + b, a - b and -a


def _method(node: ast.AST) -> str | None:
    return getattr(getattr(node, "func", None), "attr", None)


def _is_test(node: ast.AST) -> bool:
    return isinstance(node, ast.Compare) or _method(node) in ("between", "isin")


def _has_steps(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return bool(_STEPPED.fullmatch(_method(node) or ast.unparse(node.func)))
    return isinstance(getattr(node, "op", None), ast.FloorDiv | ast.Mod)


def _is_bitwise(node: ast.AST) -> bool:
    return isinstance(getattr(node, "op", None), _BITWISE)


def _sides(node: ast.AST) -> list[ast.expr]:
    return [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]


def _operands(node: ast.AST) -> Iterator[ast.AST]:
    for part in _sides(node):
        yield from _operands(part) if _is_bitwise(part) else [part]


def _name(node: ast.AST, aliases: Mapping[str, str]) -> str:
    """Of the column that this is, or empty."""
    match node:
        case ast.Name(name):
            return aliases.get(name, name)
        case ast.Call(ast.Name("Q"), [ast.Constant(quoted)]):
            return str(quoted)
    return ""


@lru_cache(maxsize=64)
def _uses(text: str) -> _Uses:
    uses = _Uses(set(), set(), set(), set(), [])
    for tree, aliases in expressions(text):
        for node in ast.walk(tree):
            operator = getattr(node, "op", None)
            is_factor = isinstance(node, ast.Call) and ast.unparse(node.func) in ("C", "hashed")
            if is_factor or _is_bitwise(node):
                tested = {x for part in ast.walk(node) if _is_test(part) for x in ast.walk(part)}
                uses.codes.update(_name(x, aliases) for x in ast.walk(node) if x not in tested)
            if _is_test(node) or _has_steps(node):
                uses.cut.update(_name(x, aliases) for x in ast.walk(node))
            if _is_bitwise(node):
                uses.operands.update(names := {_name(x, aliases) for x in _operands(node)})
                uses.inverted.update(names if isinstance(operator, ast.Invert) else ())
            elif isinstance(operator, (ast.Add, ast.Sub, ast.USub)):
                uses.sums.append({_name(x, aliases) for x in _sides(node)})
    return uses


def stored_type(column: Column, name: Hashable, text: str) -> str | None:
    """By its dtype alone, which is all there is to go by if a model file lists no types."""
    kinds = {"b": "bool", "i": "int", "u": "int"}
    return kinds.get(column.dtype.kind) if name in _uses(text).codes else None


def _type(column: Column, name: Hashable, text: str) -> str | None:
    if isinstance(column, pd.Categorical):
        if f"{name}.cat." in text and len(column.unique()) < len(column.categories):
            raise ValueError(
                f"column {name!r} has categories that no row has, which a formula does not "
                "count; compute its codes as a column of the frame"
            )
        return "ordered" if column.ordered else None
    uses, stored = _uses(text), stored_type(column, name, text)
    if name not in uses.codes or not convert.holds_numbers(column):
        return None
    is_logical = name in (uses.inverted if stored else uses.operands)
    is_flag = convert.holds_flags(column) or (is_logical and convert.are_flags(column, name))
    return "bool" if is_flag else stored


def learn_types(columns: Mapping[Hashable, Column], text: str) -> dict[Hashable, str]:
    """Those that are not floats or plain labels: "bool", "int" or "ordered"."""
    types = {name: kind for name, x in columns.items() if (kind := _type(x, name, text))}
    for names in _uses(text).sums:
        if all(types.get(name) == "bool" for name in names):
            raise ValueError(
                f"the formula {text!r} takes {convert.quote_some(sorted(names))} both as true or "
                f"false and as numbers to add or subtract; write 1 * {min(names)} for the number"
            )
    return types


def as_numbers(column: Column, name: Hashable, text: str, kind: str | None = None) -> Array:
    """By default floats, since whole numbers overflow in silence and flags add up to a flag."""
    values: Array = convert.as_finite(column, name)
    if name in _uses(text).cut:  # or 0.8 as a float32 would exceed 0.8
        values = as_decimals(values)
    if kind == "bool":
        values = convert.as_flags(values, name)
    elif kind == "int" and (values == np.floor(values)).all():
        values = np.asarray(column if column.dtype.kind in "iu" else values, np.int64)
    values = values.view()
    values.flags.writeable = False  # a formula's out= must not reach the caller's frame
    return values
