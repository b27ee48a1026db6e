"""From a maximum in the optimiser's coordinates to the estimates that users see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Array, Codes, Floats, Mask
from ordsurv._engine.blocks import Workers, cut_blocks, rows_in_block
from ordsurv._engine.curvature import invert, mirror
from ordsurv._engine.newton import Maximum
from ordsurv._warn import warn


class ConvergenceWarning(UserWarning):
    """A fit has no finite maximum, did not reach it, or found it at the edge of its model."""


@dataclass(frozen=True)
class Estimates:
    names: tuple[str, ...]
    values: Floats
    covariance: Floats  # among those `kept`
    loglik: float
    converged: bool
    complexity: float  # the number of parameters, or tr(J H^-1) if weighted or composite
    kept: Array | None = None  # the parameters that a lasso does not hold at zero; None for all

    def __post_init__(self) -> None:
        self.values.flags.writeable = self.covariance.flags.writeable = False

    @property
    def errors(self) -> Floats:
        own = np.sqrt(self.covariance.diagonal())
        if self.kept is None:
            return own
        errors = np.zeros(len(self.values))
        errors[self.kept] = own
        return errors

    def whole_covariance(self) -> Floats:
        """A new array. For a wide lasso it can be far larger than the data."""
        if self.kept is None:
            return self.covariance.copy()
        whole = np.zeros((len(self.values), len(self.values)))
        whole[np.ix_(self.kept, self.kept)] = self.covariance
        return whole


def score_products(scores: _core.Matrix, weight: Floats | None, workers: Workers) -> Floats:
    """The sandwich's middle: the weighted sum of the rows' outer products."""
    rows, columns = scores.values.shape
    blocks = cut_blocks(rows, rows_in_block(columns))
    return mirror(workers.sum(lambda begin, end: scores.gram(weight, begin, end), blocks))


def cluster_products(
    scores: _core.Matrix, cluster: Codes, clusters: int, workers: Workers
) -> Floats:
    """The same after summing the rows' scores within their clusters.

    Clusters are taken a range at a time, so that their sums stay small beside the rows.
    """
    rows, columns = scores.values.shape
    ranges = 1 if rows < 32_768 else min(max(2, 16 * clusters // rows), clusters, 32)
    ranges = max(ranges, clusters * columns**2 // 10**10)  # so that Ctrl-C need not wait

    def products(begin: int, end: int) -> Floats:
        sums = _core.Matrix(end - begin, columns)
        scores.add_rows_to(sums, cluster, begin)
        return sums.gram(None, 0, end - begin)

    return mirror(
        workers.sum(products, [*pairwise(clusters * k // ranges for k in range(ranges + 1))])
    )


def covariance(
    information: Floats, gross: Floats, products: Floats | None, jacobian: Floats, runaway: Mask
) -> tuple[Floats, float]:
    """H^-1, or H^-1 J H^-1 given the score products J, in the reported parameters; tr(J H^-1).

    `jacobian` is that of the reported parameters in the optimiser's. Those that are `runaway`
    have an infinite variance.
    """
    if not len(information):
        return information, 0.0
    inverse = invert(information, gross)
    if products is None:
        result, complexity = jacobian @ inverse @ jacobian.T, float(len(inverse))
    else:
        bread = jacobian @ inverse
        result, complexity = bread @ products @ bread.T, float((products * inverse).sum())
    result = np.ascontiguousarray(mirror(result))
    variances = result.reshape(-1)[:: len(result) + 1]
    np.abs(variances, out=variances)  # rounding can take a sandwich's zero below it
    variances[runaway] = np.inf
    return result, complexity


def estimates_at(
    best: Maximum, names: tuple[str, ...], values: Floats, jacobian: Floats,
    products: Floats | None, runaway: Mask,
    complexity: Callable[[float, float], float] | None = None,
) -> Estimates:  # fmt: skip
    """The end of a fit: the reported `values`, with their `covariance`.

    `complexity` gives what AIC counts, from the number of parameters and tr(J H^-1). Without it the
    trace counts, as for a composite likelihood.
    """
    at = best.last
    cov, trace = covariance(at.information, at.gross, products, jacobian, runaway)
    count = trace if complexity is None else complexity(len(names), trace)
    return Estimates(names, values, cov, at.loglik, best.converged, count)


def describe_separation(names: Sequence[str], runaway: Mask) -> list[str]:
    quoted = ", ".join(map(repr, compress(names, runaway)))
    reason = (
        f"no finite estimate exists for {quoted}, because the outcome of some rows is predicted "
        "perfectly (separation); leave out the column, or merge its rare levels"
    )
    return [reason] if quoted else []


def warn_unconverged(reasons: Sequence[str]) -> None:
    message = "; also, ".join(reasons) or "the optimiser stopped short of a maximum"
    warn(f"The fit did not converge: {message}.", ConvergenceWarning)


def warn_at_edge(message: str) -> None:
    """For a true maximum with a flaw, if there is one."""
    if message:
        warn(message, ConvergenceWarning)
