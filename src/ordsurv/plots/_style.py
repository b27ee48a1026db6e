"""What the figures share: axes, colours, labels and legends."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from ordsurv._arrays import Array

# Okabe and Ito's colours for colour-blind readers, less their yellow, which is faint on white.
# Dashes and markers change along with them, so that colour is never the only cue.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
_DASHES = ["-", "--", "-.", ":"]
_MARKERS = "osD^v"
_SMALL: dict[str, Any] = {"fontsize": 8, "color": "0.25", "va": "center"}
GUIDE: dict[str, Any] = {"color": "0.45", "linewidth": 0.9, "linestyle": ":", "zorder": 1}
MAX_SERIES = len(_COLOURS) * len(_DASHES)
MAX_POINTS = 4000  # of a line; a figure cannot show more


def literal(label: Any) -> str:
    """Users' text, kept from being read as mathematics."""
    return str(label).replace("$", r"\$")


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def line_style(number: int) -> dict[str, Any]:
    return {"color": colour(number), "linestyle": _DASHES[number % len(_DASHES)], "linewidth": 1.7}


def point_style(number: int, **changes: Any) -> dict[str, Any]:
    marker = _MARKERS[number % len(_MARKERS)]
    return {"color": colour(number), "marker": marker, "ms": 5, "linestyle": "none"} | changes


def axes(ax: Axes | None, x: Any, y: Any, size: tuple[float, float] = (7, 4.4)) -> Axes:
    """The given axes or new ones, with these labels."""
    if ax is None:
        _, ax = plt.subplots(figsize=size, layout="constrained")
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes, not a {type(ax).__name__}")
    ax.set(xlabel=literal(x), ylabel=literal(y))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def in_percent(*scales: Any) -> None:
    for scale in scales:
        scale.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))


def name_columns(ax: Axes, labels: Any, room: float) -> None:
    """Labels at 0, 1, ... on the x axis, slanted if they need more characters than `room`."""
    every = 1 + len(labels) // 50
    names = [*map(literal, labels[::every])]
    is_tight = len(names) * max(map(len, names)) > room
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(0, len(labels), every), names, **(slant if is_tight else {}))


def legend(
    ax: Axes, handles: Sequence[Any], labels: Sequence[Any], title: Any = None, **place: Any
) -> None:
    """Beside the axes if it is long. A lone series with no name needs none."""
    if [*labels] != [None]:
        place = place or (
            {"loc": "upper left", "bbox_to_anchor": (1, 1)} if len(labels) > 6 else {}
        )
        title = None if title is None else literal(title)
        place.setdefault("ncols", 1 + (len(labels) - 1) // 22)
        ax.legend(handles, [*map(literal, labels)], title=title, frameon=False, **place)


def check_series(count: int, what: str) -> None:
    if not 0 < count <= MAX_SERIES:
        raise ValueError(f"a figure can tell from 1 to {MAX_SERIES} {what} apart, not {count:,}")


def check_kind(result: Any, kinds: Any, makers: str) -> None:
    if not isinstance(result, kinds):
        raise TypeError(f"this figure needs the result of {makers}, not a {type(result).__name__}")


def by_name(results: Any, kinds: Any, makers: str) -> dict[Any, Any]:
    """One result, whose name is None, or a dict of them."""
    named = dict(results) if isinstance(results, Mapping) else {None: results}
    check_series(len(named), "results")
    for result in named.values():
        check_kind(result, kinds, makers)
    return named


def thinned(count: int) -> Array:
    """Evenly spaced positions, with the first and the last."""
    return np.linspace(0, count - 1, min(count, MAX_POINTS)).round().astype(int)


def intervals(
    ax: Axes | None, tables: Mapping[Any, pd.DataFrame], rows: list[str], x: str, y: str
) -> Axes:
    """Estimates and their intervals: a line for each of `rows`, and a marker for each table."""
    height = 1.3 + len(rows) * (0.16 + 0.16 * len(tables))
    ax, handles = axes(ax, x, y, (7, float(np.clip(height, 2.5, 40)))), []
    for k, table in enumerate(tables.values()):
        shown = table.reindex(rows)
        place = np.arange(len(rows)) + (k - (len(tables) - 1) / 2) * 0.9 / (len(tables) + 0.5)
        ax.hlines(place, shown["lower"], shown["upper"], color=colour(k), linewidth=1.4)
        handles += ax.plot(shown["estimate"].to_numpy(), place, **point_style(k))
        # Columns differ in their units, so a small estimate may be readable only as a number.
        for estimate, upper, line in zip(shown["estimate"], shown["upper"], place, strict=True):
            if np.isfinite(upper):
                spot = upper, line
                ax.annotate(f"{estimate:.3g}", spot, (6, 0), textcoords="offset points", **_SMALL)
    ax.margins(x=0.14)
    ax.set_yticks(range(len(rows)), [*map(literal, rows)])
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.grid(axis="x", color="0.92")
    ax.set_axisbelow(True)
    legend(ax, handles, [*tables], loc="upper left", bbox_to_anchor=(1, 1))
    return ax
