"""A rating model's probabilities along a covariate, and its thresholds."""

from collections.abc import Hashable
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ordsurv._design import columns as convert
from ordsurv._design.frames import Column, Table
from ordsurv._ordinal.results import RatingResult
from ordsurv.credit._inputs import finite_or_missing
from ordsurv.plots import _fits
from ordsurv.plots import _style as style

_GRID = 200


def _typical(column: Column, name: Hashable) -> Any:
    """A value that occurs, since numbers may be codes: the median, or the commonest label."""
    values = pd.Series(column).dropna()
    if values.empty:
        raise ValueError(f"column {name!r} has no values")
    if convert.holds_labels(column):
        return values.mode().iloc[0]
    return values.sort_values().iloc[(len(values) - 1) // 2]


def rating_probabilities(
    fit: Any, data: Any, along: Hashable, *, rater: Hashable | None = None, ax: Axes | None = None
) -> Axes:
    """Each level's probability, stacked, from the 1st to the 99th percentile of the column `along`.

    The other covariates stay at their median or commonest value in `data`. A joint fit needs the
    `rater`.
    """
    if not hasattr(fit, "predict_proba"):
        raise TypeError(f"this figure needs a rating model, not a {type(fit).__name__}")
    table, variables = Table(data), _fits.variables(fit)
    if along not in variables:
        raise ValueError(f"along must be one of {convert.quote_some(variables)}, not {along!r}")
    if np.isnan(values := finite_or_missing(table, along)).all():
        raise ValueError(f"column {along!r} has no values")
    low, high = np.nanquantile(values, [0.01, 0.99], method="nearest")
    grid = np.unique(values[(values >= low) & (values <= high)])  # they may be a factor's codes
    if len(grid) > _GRID:
        grid = np.linspace(low, high, _GRID)
    if len(grid) < 2:
        raise ValueError(f"column {along!r} hardly varies, so there is nothing to draw along it")
    new = pd.DataFrame({x: [_typical(table.column(x), x)] * len(grid) for x in variables})
    new[along] = grid
    chances = fit.predict_proba(new, rater) if hasattr(fit, "raters") else fit.predict_proba(new)

    ax = style.axes(ax, along, "Probability")
    colours = mpl.colormaps["viridis"](np.linspace(0, 1, chances.shape[1]))
    areas = ax.stackplot(grid, chances.to_numpy().T, colors=colours, edgecolor="white", lw=0.6)
    levels = chances.columns
    style.legend(
        ax, areas[::-1], [*levels[::-1]], levels.name, loc="upper left", bbox_to_anchor=(1, 1)
    )
    ax.set(xlim=(grid[0], grid[-1]), ylim=(0, 1))
    style.in_percent(ax.yaxis)
    return ax


def thresholds(fit: Any, *, level: float = 0.95, ax: Axes | None = None) -> Axes:
    """Each rater's thresholds, the highest on top. Further right is stricter.

    Raters compare only if they share their coefficients, and so their latent scale.
    """
    style.check_kind(fit, RatingResult, "ordinal or multivariate_ordinal")
    tables = _fits.threshold_tables(fit, level)
    style.check_series(len(tables), "raters")
    heights = pd.concat(tables.values())["estimate"].groupby(level=0).mean()
    names = [*max(tables.values(), key=len).index[::-1]]
    if len(names) < len(heights):  # the scales are spelt differently
        names = [*heights.sort_values(ascending=False).index]
    label = f"Threshold on the latent scale, with its {100 * level:g}% interval"
    return style.intervals(ax, tables, names, label, "Boundary")
