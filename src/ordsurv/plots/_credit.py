"""Power, calibration and the term structure of default."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter
from scipy.special import betaincinv

from ordsurv import credit
from ordsurv._design import columns as convert
from ordsurv._design.options import number_from
from ordsurv.credit._inputs import flatten, read_days, read_finite
from ordsurv.plots import _style as style

_TERM_LABELS = {
    "cumulative_pd": "Cumulative probability of default",
    "marginal_pd": "Probability of default in the period",
    "cumulative_prepayment": "Cumulative probability of prepayment",
    "survival": "Probability of still being on the book",
}


def power_curve(curves: Any, *, ax: Axes | None = None) -> Axes:
    """A `credit.power_curve`, or a dict of them, between the random and the perfect model."""
    named = style.by_name(curves, credit.PowerCurve, "credit.power_curve")
    ax = style.axes(ax, "Share of all obligors, riskiest first", "Share of defaulters", (5.6, 5.2))
    handles, labels = [], []
    for k, (name, result) in enumerate(named.items()):
        points = result.curve.to_numpy()
        # Evenly along the curve and not by row, so that a large tied group keeps its two corners.
        ends = points.sum(axis=1).searchsorted(np.linspace(0, 2, style.MAX_POINTS // 2))
        corners = np.unique(np.clip([ends - 1, ends], 0, len(points) - 1))
        handles += ax.plot(*points[corners].T, **style.line_style(k))
        labels.append(
            f"{'model' if name is None else name}: accuracy ratio {result.accuracy_ratio:.3f}"
        )
    for rate in {result.defaults / result.nobs for result in named.values()}:
        perfect = ax.plot([0, rate, 1], [0, 1, 1], color="0.45", linewidth=0.9)
    random = ax.plot([0, 1], [0, 1], **style.GUIDE)
    style.legend(
        ax, [*handles, *perfect, *random], [*labels, "perfect", "random"], loc="lower right"
    )
    ax.set(xlim=(0, 1), ylim=(0, 1.01))
    style.in_percent(ax.xaxis, ax.yaxis)
    return ax


def calibration(result: credit.Calibration, *, level: float = 0.95, ax: Axes | None = None) -> Axes:
    """Each grade's forecast beside its default rate, with Jeffreys's interval, on a log scale."""
    style.check_kind(result, credit.Calibration, "credit.calibration")
    number_from("level", level, 0, 1)
    table = result.table
    n, d, forecast = table[["n", "defaults", "probability"]].to_numpy(float).T
    lower = np.where(d > 0, betaincinv(d + 0.5, n - d + 0.5, (1 - level) / 2), 0)
    upper = np.where(d < n, betaincinv(d + 0.5, n - d + 0.5, (1 + level) / 2), 1)
    shown = np.concatenate([lower, upper, forecast])
    bottom, place = shown[shown > 0].min() / 2, np.arange(len(table))

    ax = style.axes(ax, table.index.name or "Grade", "Default rate (log scale)")
    ax.set_yscale("log")
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if shown.max() < 1e3 * bottom else (1,)))
    handles = ax.plot(place, forecast.clip(bottom), **style.point_style(1, linestyle="--"))
    ax.vlines(place, lower.clip(bottom), upper, color=style.colour(0), linewidth=1.4)
    handles += ax.plot(place, np.where(d > 0, d / n, np.nan), **style.point_style(0))
    labels = ["forecast", f"observed, with {100 * level:g}% interval"]
    if (d == 0).any():
        none = style.point_style(0, marker="v", clip_on=False)
        handles += ax.plot(place[d == 0], np.full((d == 0).sum(), bottom), **none)
        labels.append("no defaults")
    style.name_columns(ax, table.index, 55)
    ax.set_ylim(bottom, None)
    style.in_percent(ax.yaxis)
    ax.yaxis.set_minor_formatter(NullFormatter())
    style.legend(ax, handles, labels)
    return ax


def term_structure(
    scenarios: Any,
    time: Any,
    *,
    column: str = "cumulative_pd",
    weights: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """A `credit.lifetime_pd` result, or a dict of them on the same rows, averaged over the loans.

    `time` holds each row's place on the x axis, such as the quarters ahead or a date, and
    `weights` may hold its exposure.
    """
    convert.check_choice("column", column, _TERM_LABELS)
    named = style.by_name(scenarios, pd.DataFrame, "credit.lifetime_pd")
    if isinstance(time, str) or isinstance(weights, str):
        raise TypeError('time and weights are values, such as scenario["quarter"], and not names')
    given_times = flatten(time, "time")[0]
    is_dated = convert.holds_dates(given_times)
    moments = read_days(time, "time").astype("M8[D]") if is_dated else read_finite(time, "time")[0]
    times, place = np.unique(moments, return_inverse=True)
    weight = np.ones(len(place)) if weights is None else read_finite(weights, "weights")[0]
    convert.refuse_rows(weight < 0, "weights", "is negative")
    if {len(weight), *map(len, named.values())} != {len(place)}:
        raise ValueError("time and weights must have a value for each row of every scenario")
    given = *named.values(), time, weights
    first, *others = [x.index for x in given if isinstance(x, (pd.Series, pd.DataFrame))]
    if not all(map(first.equals, others)):
        raise ValueError("the scenarios, time and weights must have the same index")
    ax, handles = style.axes(ax, getattr(time, "name", None) or "Time", _TERM_LABELS[column]), []
    held = np.flatnonzero(totals := np.bincount(place, weight))
    for k, result in enumerate(named.values()):
        values, _ = read_finite(result[column], column)
        mean = np.bincount(place, values * weight)[held] / totals[held]
        handles += ax.plot(times[held], mean, **style.line_style(k))
    style.legend(ax, handles, [*named])
    ax.set_ylim(0, None)
    style.in_percent(ax.yaxis)
    return ax
