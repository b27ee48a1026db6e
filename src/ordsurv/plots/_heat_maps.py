"""Matrices as shaded cells with their values written in."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize

from ordsurv import credit
from ordsurv._design.options import whole_number
from ordsurv._ordinal.joint_result import MultivariateOrdinalResult
from ordsurv.credit._inputs import read_finite, refuse_non_probabilities
from ordsurv.credit._tables import labelled_table
from ordsurv.plots import _fits
from ordsurv.plots import _style as style

_MOST_WRITTEN = 25  # rows or columns; past it the cells are too small for numbers
_FAINTEST = 1e-4


def _heat_map(
    ax: Axes | None,
    shades: pd.DataFrame,
    write: Callable[[int, int], str],
    norm: Normalize,
    labels: tuple[Any, Any, str],
    are_shares: bool = True,
) -> Axes:
    """`labels` are those of the columns, the rows and the colour bar."""
    rows, columns = shades.shape
    if not shades.size:
        raise ValueError("the table to draw is empty")
    size = float(np.clip(2.6 + 0.55 * columns, 5.5, 13)), float(np.clip(1.3 + 0.45 * rows, 3.2, 11))
    ax = style.axes(ax, labels[0], labels[1], size)
    colours = "PuOr" if norm.vmin == -1 else "Blues"
    image = ax.imshow(shades.to_numpy(float), colours, norm, aspect="auto")
    every = 1 + rows // 50
    style.name_columns(ax, shades.columns, 7.5 * size[0])
    ax.set_yticks(range(0, rows, every), [*map(style.literal, shades.index[::every])])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    brightness = image.to_rgba(shades.to_numpy(float))[..., :3] @ [0.3, 0.59, 0.11]
    font = 9 if columns <= 18 else 8
    for i, j in np.ndindex(rows, columns) if max(rows, columns) <= _MOST_WRITTEN else ():
        if text := write(i, j):
            ink = "black" if brightness[i, j] > 0.5 else "white"
            ax.text(j, i, text, ha="center", va="center", color=ink, fontsize=font)
    bar = ax.figure.colorbar(image, ax=ax, label=labels[2])
    bar.outline.set_visible(False)
    if are_shares:
        style.in_percent(bar.ax.yaxis)
    return ax


def misclassification(result: credit.Misclassification, *, ax: Axes | None = None) -> Axes:
    """Counts of actual against predicted ratings, shaded by their share of the actual row."""
    style.check_kind(result, credit.Misclassification, "credit.misclassification")
    matrix = result.matrix
    counts, shares = matrix.to_numpy(), matrix.div(matrix.sum(axis=1).clip(lower=1), axis=0)
    labels = "Predicted", "Actual", "Share of the actual rating"
    ax = _heat_map(
        ax, shares, lambda i, j: f"{counts[i, j]:,}" * bool(counts[i, j]), Normalize(0, 1), labels
    )
    ax.set_title(f"Exact {result.exact:.0%}, within one step {result.within(1):.0%}", fontsize=10)
    return ax


def _percent(share: float) -> str:
    if share < _FAINTEST / 2:
        return "<0.01" if share > 1e-12 else ""
    return f"{100 * share:.{2 if share < 0.09995 else 1}f}"


def migration(matrix: Any, *, years: float | None = None, ax: Axes | None = None) -> Axes:
    """A migration matrix in percent, shaded on a log scale so that rare moves show.

    It may be a matrix of fractions; a cohort estimate, by default over its own period; or a
    duration estimate or a generator, by default over one year.
    """
    if isinstance(matrix, credit.CohortMigration):
        years = matrix.years if years is None else years
        periods = whole_number("years over the cohorts' period", round(years / matrix.years, 9), 1)
        matrix = matrix.matrix
        matrix[:] = np.linalg.matrix_power(matrix, periods).clip(0, 1)
    elif isinstance(matrix, (credit.DurationMigration, credit.Generator)):
        matrix = matrix.transition(years := 1 if years is None else years)
    elif years is not None:
        raise ValueError("a bare matrix has no period; draw credit.generator(matrix) over years=")
    period = "" if years is None else f" in a {years:g}-year period"
    frame = pd.DataFrame(labelled_table(matrix))
    shares = read_finite(frame, "matrix")[0]
    refuse_non_probabilities(shares, "matrix")
    cells, labels = shares.reshape(frame.shape), ("To", "From", "Probability (log scale)")
    shades = pd.DataFrame(cells.clip(_FAINTEST), frame.index, frame.columns)
    ax = _heat_map(ax, shades, lambda i, j: _percent(cells[i, j]), LogNorm(_FAINTEST, 1), labels)
    ax.set_title(f"Migration{period}, in percent", fontsize=10)
    return ax


def correlations(
    fit: MultivariateOrdinalResult, group: Any = None, *, ax: Axes | None = None
) -> Axes:
    """The correlations of the raters' errors; under `by`, one `group`'s or a row for each group."""
    style.check_kind(fit, MultivariateOrdinalResult, "multivariate_ordinal")
    by, groups = _fits.correlation_groups(fit)
    if groups and group is None:
        pairs = [f"{a}, {b}" for a, b in combinations(fit.raters, 2)]
        upper = np.triu_indices(len(fit.raters), 1)
        rows = [fit.correlation(x).to_numpy()[upper] for x in groups]
        table, labels = pd.DataFrame(rows, [*groups], pairs), ("Raters", by, "Correlation")
    else:
        table, labels = fit.correlation(group), ("Rater", "Rater", "Correlation")
    cells = table.to_numpy()
    norm = Normalize(-1 if cells.min() < 0 else max(np.floor(10 * cells.min()) - 1, 0) / 10, 1)
    return _heat_map(ax, table, lambda i, j: f"{cells[i, j]:.2f}", norm, labels, are_shares=False)
