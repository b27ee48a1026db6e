"""What a formula's text says, found without running it: its columns, its size, its safety."""

import ast
import builtins
import math
import re
from collections import Counter
from collections.abc import Collection, Hashable
from functools import lru_cache
from typing import Any

import formulaic
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.types import ASTNode, Factor
from formulaic.transforms import TRANSFORMS
from formulaic.utils.code import sanitize_variable_names

MAX_TERMS = 100_000  # before repeats are merged

_BUILT_IN = {*TRANSFORMS, *dir(builtins)}
_STATEFUL = {"bs", "cc", "cr", "cs", "center", "poly", "scale", "standardize", "Q"}
_CONTRASTS = {"Diff", "Helmert", "Poly", "Sum", "Treatment"} | {
    f"contr.{name}" for name in ("SAS", "diff", "helmert", "poly", "sum", "treatment")
}
_NUMPY = """abs absolute arcsinh arctan cbrt ceil clip cos digitize exp exp2 expm1 floor fmax fmin
    isin log log10 log1p log2 logical_and logical_not logical_or maximum minimum power round sign
    sin sinh sqrt square tanh where"""
_FUNCTIONS = {"C", "I", "abs", "exp", "exp2", "log", "log10", "log2", *_STATEFUL, *_CONTRASTS}
_FUNCTIONS |= {f"np.{name}" for name in _NUMPY.split()}
_METHODS = {"abs", "between", "clip", "isin", "round"}
_CONSTANTS = {"np.e", "np.inf", "np.pi", *_CONTRASTS}


def _count_terms(node: Any) -> float:
    """At most how many terms formulaic makes of this, on its way to merging the repeats."""
    if not isinstance(node, ASTNode) or not node.args:
        return 1
    sizes, symbol = [*map(_count_terms, node.args)], node.operator.symbol
    if symbol in ("**", "^") and (power := str(node.args[1])).isdigit():
        return min(max(sizes[0], 1.1) ** min(int(power), 50), math.inf) + int(power)
    if symbol == "*":
        return math.prod(size + 1.0 for size in sizes) - 1
    size = math.prod(sizes) if symbol == ":" else sum(sizes)
    return min(size, MAX_TERMS + 1.0)


@lru_cache(maxsize=64)
def parse(text: str) -> Any:
    """The model supplies its own intercept, so factors are always coded against one."""
    try:
        if _count_terms(DefaultFormulaParser().get_ast(text)) > MAX_TERMS:
            raise OverflowError
        parsed = formulaic.Formula(f"{text} + 1")
    except OverflowError:
        raise ValueError(f"the formula {text!r} has more than {MAX_TERMS:,} terms") from None
    except (FormulaicError, SyntaxError, RecursionError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")  # the rest is in a terminal's colours
        cure = "put a name with spaces or signs in `backticks`, or give a list of names"
        raise ValueError(f"cannot read the formula {text!r}: {cause}; {cure}") from error
    if not isinstance(parsed, formulaic.SimpleFormula):
        raise ValueError(f"covariates is only the right-hand side of a formula, not {text!r}")
    return parsed


def _factors(text: str, method: Any) -> list[str]:
    return [f.expr for term in parse(text) for f in term.factors if f.eval_method is method]


@lru_cache(maxsize=64)
def expressions(text: str) -> list[tuple[ast.expr, dict[str, str]]]:
    """Each factor that is Python, and the `quoted names` behind its identifiers."""
    trees = []
    for expression in _factors(text, Factor.EvalMethod.PYTHON):
        aliases: dict[str, str] = {}
        code = sanitize_variable_names(expression, {}, aliases)
        trees.append((ast.parse(code, mode="eval").body, aliases))
    return trees


def columns_read(text: str, present: Collection[Hashable]) -> set[str]:
    """formulaic's own list omits the columns inside stateful transforms."""
    found = set(_factors(text, Factor.EvalMethod.LOOKUP))
    for tree, aliases in expressions(text):
        calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
        called = {call.func for call in calls}
        names = [n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and n not in called]
        names = [aliases.get(name, name) for name in names]
        found |= {name for name in names if name in present or name not in _BUILT_IN}
        found |= {ast.literal_eval(c.args[0]) for c in calls if ast.unparse(c.func) == "Q"}
    return found


@lru_cache(maxsize=64)
def split_bare(text: str, labels: tuple[Hashable, ...]) -> tuple[dict[Any, str], Any]:
    """The terms that are a column of numbers which no other term reads, and the other terms."""
    words = Counter(word for term in parse(text) for word in re.findall(r"\w+", str(term)))
    bare = {
        term: name
        for term in parse(text)
        if term.factors[0].eval_method is Factor.EvalMethod.LOOKUP
        and words[name := str(term)] == 1
        and name not in labels
    }
    return bare, formulaic.SimpleFormula([term for term in parse(text) if term not in bare])


def labelling_parts(text: str) -> list[str]:
    """The factors that may give labels: those with a C(), or with text in them."""
    factors = dict.fromkeys(_factors(text, Factor.EvalMethod.PYTHON))
    return [factor for factor in factors if "C(" in factor or set(factor) & {"'", '"'}]


def learning_part(text: str) -> str | None:
    """The first transform whose knots, means or the like come from the rows."""
    for tree, _ in expressions(text):
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
            name = ast.unparse(call.func)
            given = {k.arg: ast.unparse(k.value) for k in call.keywords}
            given = {key: value for key, value in given.items() if value != "None"}
            has_knots = {"knots", "lower_bound", "upper_bound"} <= given.keys()
            is_fixed = has_knots and "df" not in given and given.get("constraints") != "'center'"
            if name in _STATEFUL - {"Q"} and not is_fixed and given.get("raw") != "True":
                return ast.unparse(call)
    return None


@lru_cache(maxsize=64)
def pooling_part(text: str, variables: tuple[Hashable, ...]) -> str | None:
    """The first call that takes a whole column for its set or its bins."""
    for tree, aliases in expressions(text):
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
            if (name := ast.unparse(call.func)).endswith((".isin", ".digitize")):
                parts = call.args[name in ("np.isin", "np.digitize") :]
                parts += [k.value for k in call.keywords if k.arg not in ("x", "element")]
                read = {getattr(node, "id", "") for part in parts for node in ast.walk(part)}
                if {aliases.get(word, word) for word in read} & set(variables):
                    return ast.unparse(call)
    return None


def _is_number(node: ast.expr, largest: float = math.inf) -> bool:
    node = node.operand if isinstance(node, ast.UnaryOp) else node
    value = node.value if isinstance(node, ast.Constant) else None
    return isinstance(value, (int, float)) and value <= largest


def _first_unlisted(node: ast.expr, columns: set[str]) -> ast.expr | None:
    """The allow-list: arithmetic, comparisons and known functions, of columns and literals."""
    parts: list[ast.expr]
    match node:
        case ast.Constant():
            parts = []
        case ast.Name() | ast.Attribute() if ast.unparse(node) in _CONSTANTS | columns:
            parts = []
        case ast.List(parts) | ast.Tuple(parts):
            pass
        case ast.UnaryOp(operand=operand):
            parts = [operand]
        case ast.Compare(left, _, others):
            parts = [left, *others]
        case ast.BinOp(left, operator, right):
            parts = [left, right]
            # Python's own sequences and whole numbers can be made to fill the memory.
            literals = [p for p in parts if isinstance(p, (ast.Constant, ast.List, ast.Tuple))]
            has_column = any(getattr(part, "id", None) in columns for part in ast.walk(node))
            grows = isinstance(operator, (ast.Pow, ast.LShift)) and not has_column
            if not all(map(_is_number, literals)) or (
                grows and not (_is_number(left) and _is_number(right, 300))
            ):
                return node
        case ast.Call(function, arguments, keywords):
            name, parts = ast.unparse(function), [*arguments, *(k.value for k in keywords)]
            if isinstance(function, ast.Attribute) and name not in _FUNCTIONS:
                if function.attr not in _METHODS:
                    return function
                parts.append(function.value)
            elif name not in _FUNCTIONS:
                return function
            # formulaic pastes a stateful call into code between double quotes.
            is_quoted = name in _STATEFUL and set(ast.unparse(node)) & set('"\\')
            if is_quoted or any((k.arg or "_").startswith("_") for k in keywords):
                return node
        case _:
            return node
    return next(filter(None, (_first_unlisted(part, columns) for part in parts)), None)


@lru_cache(maxsize=64)
def unlisted_part(text: str, variables: tuple[Hashable, ...]) -> str | None:
    """The first thing in a formula that a model file may not hold, if there is one.

    What is allowed runs no other code. But for a `pooling_part`, it gives each row a value that
    the other rows leave alone.
    """
    for tree, aliases in expressions(text):
        columns = {name for name in variables if isinstance(name, str) and name.isidentifier()}
        columns |= {alias for alias, name in aliases.items() if name in variables}
        calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
        stateful = [ast.unparse(call) for call in calls if ast.unparse(call.func) in _STATEFUL]
        if part := _first_unlisted(tree, columns):
            return ast.unparse(part)
        for call in stateful:
            if stateful.count(call) > 1:  # formulaic keeps the state of only one
                return f"{call} twice in a term"
    return None
