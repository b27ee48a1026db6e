"""Bivariate and trivariate probabilities.

The functions broadcast like NumPy ufuncs, take infinite limits, return float64 and release the
GIL. NaN, or a correlation outside [-1, 1], gives NaN. Large arrays are shared among `threads`,
by default the usable cores; the values do not depend on their number.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ordsurv import _core
from ordsurv._arrays import Floats
from ordsurv._design.frames import refuse_dask
from ordsurv._engine.blocks import Workers, cut_blocks

__all__ = [
    "bvn_cdf",
    "bvn_logprob",
    "bvt_cdf",
    "bvt_logprob",
    "logistic_copula_cdf",
    "logistic_copula_logprob",
    "tvn_cdf",
]

_Kernel = Callable[..., None]


def _apply(kernel: _Kernel, arguments: Sequence[ArrayLike], threads: int | None) -> Floats:
    refuse_dask(*arguments)
    arrays = [np.asarray(argument, np.float64) for argument in arguments]
    result = np.empty(np.broadcast(*arrays).shape)
    out = result.reshape(-1)
    flat = [
        (array if array.size in (1, out.size) else np.broadcast_to(array, result.shape)).ravel()
        for array in arrays
    ]

    def run(begin: int, end: int) -> None:
        kernel([array if len(array) == 1 else array[begin:end] for array in flat], out[begin:end])

    with Workers(threads) as workers:
        workers.map(run, cut_blocks(out.size, 32_768))
    return result[()]  # type: ignore[return-value]  # scalars give a scalar


def _apply_by_df(
    kernel: _Kernel, arguments: Sequence[ArrayLike], df: ArrayLike, threads: int | None
) -> Floats:
    refuse_dask(df, *arguments)
    degrees = np.asarray(df, np.float64)
    distinct = [degrees.item()] if degrees.ndim == 0 else np.unique(degrees).tolist()
    for value in distinct:
        if value == value and not (1 <= value <= _core.MAX_DF and value.is_integer()):
            raise ValueError(f"df must be a whole number from 1 to {_core.MAX_DF:,}, not {value:g}")
    if degrees.ndim == 0 and degrees == degrees:
        return _apply(partial(kernel, df=int(degrees)), arguments, threads)
    degrees, *arrays = np.broadcast_arrays(degrees, *arguments)
    result = np.full(degrees.shape, np.nan)
    for value in distinct:
        if (chosen := degrees == value).any():
            some = [array[chosen] for array in arrays]
            result[chosen] = _apply(partial(kernel, df=int(value)), some, threads)
    return result[()]


def bvn_cdf(x: ArrayLike, y: ArrayLike, rho: ArrayLike, *, threads: int | None = None) -> Floats:
    """P(X <= x, Y <= y) for a standard bivariate normal, to an absolute error of 1e-15.

    For relative accuracy in the tails, use `bvn_logprob`.
    """
    return _apply(_core.cdf2, (x, y, rho), threads)


def bvn_logprob(
    x_lower: ArrayLike,
    x_upper: ArrayLike,
    y_lower: ArrayLike,
    y_upper: ArrayLike,
    rho: ArrayLike,
    *,
    threads: int | None = None,
) -> Floats:
    """The log probability of a rectangle under a standard bivariate normal.

    The error is at most 1e-9 * max(1, |result|), however far out the rectangle lies. An empty
    rectangle gives minus infinity.
    """
    return _apply(_core.logprob, (x_lower, x_upper, y_lower, y_upper, rho), threads)


def bvt_cdf(
    x: ArrayLike, y: ArrayLike, rho: ArrayLike, df: ArrayLike, *, threads: int | None = None
) -> Floats:
    """P(X <= x, Y <= y) for a standard bivariate t with a whole number of degrees of freedom."""
    return _apply_by_df(_core.cdf2, (x, y, rho), df, threads)


def bvt_logprob(
    x_lower: ArrayLike,
    x_upper: ArrayLike,
    y_lower: ArrayLike,
    y_upper: ArrayLike,
    rho: ArrayLike,
    df: ArrayLike,
    *,
    threads: int | None = None,
) -> Floats:
    """The log probability of a rectangle under a standard bivariate t, like `bvn_logprob`."""
    return _apply_by_df(_core.logprob, (x_lower, x_upper, y_lower, y_upper, rho), df, threads)


def logistic_copula_cdf(
    x: ArrayLike, y: ArrayLike, rho: ArrayLike, df: ArrayLike = 8, *, threads: int | None = None
) -> Floats:
    """P(X <= x, Y <= y) for standard logistic margins joined by a t copula, to within 1e-14."""
    return _apply_by_df(partial(_core.cdf2, logistic=True), (x, y, rho), df, threads)


def logistic_copula_logprob(
    x_lower: ArrayLike,
    x_upper: ArrayLike,
    y_lower: ArrayLike,
    y_upper: ArrayLike,
    rho: ArrayLike,
    df: ArrayLike = 8,
    *,
    threads: int | None = None,
) -> Floats:
    """The log probability of a rectangle under that copula, like `bvn_logprob`.

    A limit beyond 200 * df in size counts as infinite. A side narrower than 1e-6 adds an error
    of about 1e-15 over its width.
    """
    limits = (x_lower, x_upper, y_lower, y_upper, rho)
    return _apply_by_df(partial(_core.logprob, logistic=True), limits, df, threads)


def tvn_cdf(
    x: ArrayLike,
    y: ArrayLike,
    z: ArrayLike,
    rho_xy: ArrayLike,
    rho_xz: ArrayLike,
    rho_yz: ArrayLike,
    *,
    threads: int | None = None,
) -> Floats:
    """P(X <= x, Y <= y, Z <= z) for a standard trivariate normal, to within 1e-13.

    Correlations that no three variables can have give NaN; a singular matrix is allowed.
    """
    return _apply(_core.cdf3, (x, y, z, rho_xy, rho_xz, rho_yz), threads)
