from collections.abc import Sequence
from typing import Any, TypeVar

from ordsurv._arrays import Array, Codes, Floats, Mask

_Values = TypeVar("_Values", bound=Array | None)

SIMD: str
MAX_CLOCK: int
MAX_CLUSTERS: int
MAX_DF: int
PAD: int
MAX_RATERS: int
LINKS: dict[str, int]
STORAGE: dict[Any, int]

def padded(count: int) -> int: ...

class Matrix:
    values: Floats
    def __init__(self, rows: int, columns: int, zeroed: bool = True) -> None: ...
    def gram(self, weight: Floats | None, begin: int, end: int) -> Floats: ...
    def add_rows_to(
        self, sums: Matrix, unit: Codes, begin: int = 0, weight: Floats | None = None
    ) -> None: ...

class Columns:
    def __init__(self, sources: Sequence[tuple[Array, Codes | None, int]], rows: int) -> None: ...
    def centre_and_scale(self) -> tuple[Floats, Floats]: ...
    def pack(
        self,
        x: Matrix,
        centre: Floats,
        scale: Floats,
        place: Codes | None,
        weight: Floats | None,
        begin: int,
        end: int,
    ) -> Floats: ...
    def predict(self, centre: Floats, beta: Floats) -> tuple[Floats, float]: ...

class Outcomes:
    def __init__(
        self, time: Floats, as_case: Floats, entry: Floats | None, weight: Floats | None
    ) -> None: ...
    def brier(self, horizon: float, survival: Floats, column: int) -> dict[str, float]: ...
    def auc(self, horizon: float, sorted_risk: Floats) -> dict[str, float]: ...

def cholesky(information: Floats, gross: Floats, tolerance: float) -> tuple[Floats, int | None]: ...
def cholesky_solve(factor: Floats, right: Floats) -> Floats: ...
def symmetric_difference(first: Floats, second: Floats, size: int) -> tuple[Floats, Floats]: ...
def tie_grid(ordered: Floats, tolerance: float) -> Floats: ...
def within(values: Floats, least: float, most: float) -> bool: ...
def risk_table(
    by_exit: Codes, by_entry: Codes | None, event: Mask, weight: Floats | None, steps: int
) -> tuple[Floats, Floats]: ...
def predict_rows(matrix: Floats, centre: Floats, beta: Floats) -> tuple[Floats, float]: ...
def exp(values: Floats) -> Floats: ...
def tally(key: Codes, keys: int, weight: Floats | None, chosen: Mask | None) -> Floats: ...
def rank(grid: Floats, values: Floats, ranks: Codes) -> None: ...
def merge_ties(ordered: Floats, tolerance: float) -> int: ...
def counting_sort(key: Array, keys: int) -> tuple[Codes, Codes]: ...
def move(values: _Values, place: Codes | None, rows: int) -> _Values: ...
def cdf2(arrays: Sequence[Floats], out: Floats, df: int = 0, logistic: bool = False) -> None: ...
def cdf3(arrays: Sequence[Floats], out: Floats) -> None: ...
def logprob(
    arrays: Sequence[Floats],
    out: Floats,
    df: int = 0,
    logistic: bool = False,
    gradient: Floats | None = None,
    hessian: Floats | None = None,
) -> None: ...
def sequential(
    root: Floats, points: Floats, limits: Floats, out: Floats, df: int = 0, logistic: bool = False
) -> None: ...
def link_logprob(
    link: str, lower: Floats, upper: Floats, out: Floats, slope: Floats | None = None
) -> None: ...
def level_probabilities(link: str, cuts: Floats, eta: Floats) -> Floats: ...

class CoxMeans:
    mean: Matrix
    gap: Matrix
    tilt: Matrix
    tied: Codes
    def __init__(self, tied: Codes, mean: Matrix, first: int) -> None: ...

class Cox:
    hazard: Matrix
    risk: Floats
    at_risk: Floats
    relief: Floats
    shift: Matrix | None
    def __init__(
        self,
        x: Matrix,
        sets: Any,
        weight: Floats | None,
        count: Floats | None,
        offset: Floats | None,
        efron: bool,
    ) -> None: ...
    def emphasise(self, emphasis: Floats) -> None: ...
    def exposures(self, cumulative: Floats) -> Floats: ...
    def use_tree(self, wanted: bool) -> None: ...
    def risks(self, beta: Floats, change: Floats | None, begin: int, end: int) -> float: ...
    def departures(self, change: Floats, begin: int, end: int) -> None: ...
    def grow_tree(self) -> None: ...
    def sweep(
        self,
        carry: Floats,
        outer: Floats | None,
        means: CoxMeans | None,
        begin: int,
        end: int,
        lingering: Floats | None = None,
        lingering_x: Matrix | None = None,
    ) -> float: ...
    def is_accurate(self) -> bool: ...
    def accumulate(self, jumps: Matrix) -> Floats: ...
    def information(
        self, cumulative: Floats, score: Floats, gross: Floats, begin: int, end: int
    ) -> None: ...
    def own_scores(self, means: CoxMeans, cumulative: Floats, begin: int, end: int) -> None: ...
    def shared_scores(self, means: CoxMeans, cumulative: Floats, begin: int, end: int) -> None: ...

class Lingering:
    def __init__(
        self, x: Matrix, row: Codes, until: Codes, log_weight: Floats, fade: Floats
    ) -> None: ...
    def risks(self, beta: Floats, begin: int, end: int) -> Floats: ...
    def table(self, beyond: Floats, last: int, begin: int, end: int) -> tuple[Floats, Matrix]: ...
    def information(self, met: Floats, begin: int, end: int) -> Floats: ...
    def add_scores(
        self, unit: Floats, met: Floats, jumps: Matrix, own: Floats, first: int
    ) -> None: ...

def concordance(sets: Any, rank: Codes, weight: Floats | None) -> tuple[float, float, float]: ...
def life_table(
    failed: Floats, censored: Floats, entered: Floats, present: float, tolerance: float
) -> Floats: ...
def product_limit(at_risk: Floats, events: Floats, bounds: Codes) -> tuple[Floats, Floats]: ...
def merton(
    equity: Floats, deviation: Floats, log_assets: Floats, asset_deviation: Floats
) -> None: ...
def term_structure(
    order: Codes, is_last: Array, stay: Floats, fail: Floats, prepay: Floats
) -> Floats: ...
def lasso(information: Floats, gradient: Floats, penalty: Floats, point: Floats) -> Floats: ...

class RowSums:
    size: int
    def derivatives(self, arguments: Any, outer: bool, begin: int, end: int) -> Floats: ...
    def scores(self, arguments: Any, unit: Codes, begin: int, end: int) -> Matrix: ...

class Lifetime:
    def __init__(self, link: str, clock: str, knots: Floats, point: Floats) -> None: ...
    def read_clock(self, time: Floats) -> Floats: ...
    def log_survival(self, z: Floats) -> Floats: ...

class Spells(RowSums):
    def __init__(
        self,
        x: Matrix,
        ending: Codes,
        time: Floats,
        upper: Floats | None,
        entry: Floats | None,
        weight: Floats | None,
        offset: Floats | None,
        clock_size: int,
    ) -> None: ...

class Steps(RowSums):
    def __init__(
        self,
        family: str,
        link: str,
        levels: int,
        parts: Sequence[Sequence[Floats]],
        steps: Floats | None,
        grade: Codes,
        weight: Floats | None,
        offset: Floats | None,
    ) -> None: ...

class Visits(RowSums):
    square: Floats
    lagged: Floats
    def __init__(
        self, x: Matrix, levels: int, equal: bool, grade: Codes, visit: Codes, weight: Floats
    ) -> None: ...
    def moments(self, arguments: Any, begin: int, end: int) -> None: ...

class Quantile:
    size: int
    def __init__(
        self,
        x: Floats,
        grade: Codes,
        weight: Floats,
        levels: int,
        quantile: float,
        cut: float,
        bounds: tuple[float, float],
        prior_root: Floats,
        priors: Floats,
    ) -> None: ...
    def prior(self, points: Floats) -> tuple[Floats, Floats]: ...
    def loglik(
        self, naturals: Floats, begin: int, end: int, each: Floats | None = None
    ) -> Floats: ...
    def moves(
        self, centre: Floats, root: Floats, df: float, noise: Floats, state: Floats
    ) -> Floats: ...

def quantile_chances(x: Floats, quantile: float, draws: Floats, share: Floats) -> Floats: ...

class Mixture:
    width: int
    def __init__(self, grades: Codes, weight: Floats, levels: int, clusters: int) -> None: ...
    def sums(
        self,
        logprob: Floats,
        log_share: Floats,
        groups: Codes,
        mass: Floats,
        scores: tuple[Floats, Codes, Codes, int] | None,
        members: Floats | None,
        begin: int,
        end: int,
    ) -> Floats: ...

class Ordinal(RowSums):
    def __init__(
        self,
        x: Matrix,
        cut: Codes,
        group: Codes | None,
        weight: Floats | None,
        offset: Floats | None,
        link: str,
        df: int,
        separate: bool,
        pair_place: Codes,
        size: int,
    ) -> None: ...
