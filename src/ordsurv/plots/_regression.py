"""A regression's coefficients, its baseline hazard, and whether its effects drift with age."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ordsurv._arrays import Floats
from ordsurv._design.columns import quote_some
from ordsurv._design.options import whole_number
from ordsurv._results.result import Result, critical_value
from ordsurv._survival.cox_result import CoxResult
from ordsurv._survival.parametric_result import ParametricResult
from ordsurv.plots import _fits
from ordsurv.plots import _style as style
from ordsurv.plots._curves import HAZARD_FITS, age_label, ages_of, from_zero


def coefficients(
    fits: Any, terms: list[str] | None = None, *, level: float = 0.95, ax: Axes | None = None
) -> Axes:
    """The coefficients of a fit, or of a dict of fits, with their intervals.

    `terms` picks parameters by name. By default intercepts, baselines and thresholds are left out.
    """
    named = style.by_name(fits, Result, "a regression")
    if terms is None:
        terms = [*dict.fromkeys(x for fit in named.values() for x in _fits.coefficient_names(fit))]
    terms = [terms] if isinstance(terms, str) else [*terms]
    if unknown := [x for x in terms if all(x not in fit.params for fit in named.values())]:
        raise ValueError(f"no fit has the parameter {quote_some(unknown)}")
    if not terms:
        raise ValueError("there are no coefficients to draw")
    tables = {name: fit.summary(level) for name, fit in named.items()}
    ax = style.intervals(ax, tables, terms, f"Coefficient, with its {100 * level:g}% interval", "")
    ax.axvline(0, **style.GUIDE)
    return ax


def _cumulative_hazards(fit: Any, at: Any, times: Floats) -> list[tuple[Any, Floats]]:
    """By stratum or by row of `at`; a lone curve is called None."""
    if at is not None:
        table = fit.predict_survival(at, times)
        with np.errstate(divide="ignore"):
            hazards = -np.log(table.to_numpy())
        return [*zip([None] if len(table) == 1 else table.index, hazards, strict=True)]
    if isinstance(fit, ParametricResult):
        return [(None, _fits.parametric_baseline(fit, times))]
    if not isinstance(fit, CoxResult):
        raise ValueError(
            "for a discrete hazard pass at=, a row with the covariates of the baseline"
        )
    hazard = fit.baseline_cumulative_hazard(times)
    if isinstance(hazard, pd.Series):
        return [(None, np.asarray(hazard, float))]
    return [(stratum, x.to_numpy()) for stratum, x in hazard.items()]


def _stretches(steps: Floats) -> Floats:
    """The ends of about 20 stretches. They lie on steps, so that each holds whole months."""
    first_gap = steps[1] - steps[0] if len(steps) > 1 else 1
    start = 0 if from_zero(steps)[0] == 0 else steps[0] - first_gap
    latest = steps.searchsorted(np.linspace(start, steps[-1], 21), "right") - 1
    return np.union1d([start], steps[latest[latest >= 0]])


def _grids(fit: Any, at: Any, times: Any, span: Floats, cumulative: bool) -> list[Floats]:
    """The ages of each of the fit's curves, or one set for them all."""
    if times is None and isinstance(fit, ParametricResult):
        return [np.linspace(span.min(), span.max(), 201)]
    if times is None and isinstance(fit, CoxResult):
        style.check_series(len(steps := _fits.own_steps(fit, at)), "curves")
        return [*map(from_zero if cumulative else _stretches, steps)]
    return [ages_of(fit, times)]


def baseline_hazard(
    fits: Any, at: Any = None, times: Any = None, *, cumulative: bool = True, ax: Axes | None = None
) -> Axes:
    """The baseline of a hazard fit, or of a dict of them; a curve for each stratum.

    The covariates are zero, or those in the frame `at`. With `cumulative=False` it is the mean
    rate between consecutive `times`, by default over about 20 stretches for a Cox fit.
    """
    named = style.by_name(fits, HAZARD_FITS, "cox, parametric or discrete_hazard")
    stepped = [fit for fit in named.values() if not isinstance(fit, ParametricResult)]
    span = np.concatenate([ages_of(fit, times) for fit in stepped or named.values()])
    curves = []
    for name, fit in named.items():
        grids = _grids(fit, at, times, span, cumulative)
        ages = np.unique(np.concatenate([span[:0], *grids]))
        if len(ages) < 2 and not cumulative:
            raise ValueError("a rate lies between two ages; pass at least two times=")
        for (part, hazard), own in zip(_cumulative_hazards(fit, at, ages), cycle(grids)):
            label = ", ".join(str(x) for x in (name, part) if x is not None) or None
            is_smooth = isinstance(fit, ParametricResult)
            curves.append((label, own, hazard[ages.searchsorted(own)], is_smooth))
    style.check_series(len(curves), "curves")

    title = ("Cumulative hazard" if cumulative else "Hazard") + ", covariates at zero" * (
        at is None
    )
    ax, handles = style.axes(ax, age_label(*named.values()), title), []
    for k, (_, ages, hazard, is_smooth) in enumerate(curves):
        kind = "default" if is_smooth else "steps-post"
        if not cumulative:
            with np.errstate(invalid="ignore"):
                rate = np.diff(hazard) / np.diff(ages)
            ages, hazard = (
                ((ages[1:] + ages[:-1]) / 2, rate)
                if is_smooth
                else (ages, np.append(rate, rate[-1] if len(rate) else np.nan))
            )
        handles += ax.plot(ages, hazard, drawstyle=kind, **style.line_style(k))
    style.legend(ax, handles, [label for label, *_ in curves])
    ax.set_ylim(0, None)
    return ax


def schoenfeld(
    fit: CoxResult,
    term: str,
    *,
    bins: int = 10,
    level: float = 0.95,
    data: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """A coefficient's scaled Schoenfeld residuals by age, and their means in `bins` of events.

    Under proportional hazards the means scatter about the coefficient. `data` is for a fit that
    has left its rows behind.
    """
    style.check_kind(fit, CoxResult, "cox")
    bins = whole_number("bins", bins, 2, 1000)
    if term not in (names := [*fit.params.index]):
        raise ValueError(f"term must be one of {quote_some(names)}, not {term!r}")
    times, weight, estimates, units, copies = _fits.scaled_schoenfeld(fit, data)
    values = estimates[:, names.index(term)]
    shares = np.arange(1, bins) / bins
    edges = np.quantile(times, shares, weights=weight, method="inverted_cdf")
    _, group = np.unique(edges.searchsorted(times), return_inverse=True)
    size = np.bincount(group, weight)
    age, mean = (np.bincount(group, weight * x) / size for x in (times, values))
    cells, cell = np.unique(units * np.int64(bins) + group, return_inverse=True)
    sums = np.bincount(cell, weight * (values - fit.params[term]) / np.sqrt(copies))
    margin = critical_value(level) * np.sqrt(np.bincount(cells % bins, sums**2)) / size

    ax = style.axes(ax, "Age", f"Scaled Schoenfeld residual of {term}")
    some = times.argsort()[style.thinned(len(times))]
    dots = ax.plot(times[some], values[some], ".", color="0.6", alpha=0.45, markersize=4)[0]
    level_line = ax.axhline(fit.params[term], **style.line_style(1))
    means = ax.errorbar(age, mean, margin, zorder=3, **style.point_style(0, linestyle="-"))
    labels = ["residual", f"mean, with {100 * level:g}% interval", "coefficient"]
    style.legend(
        ax, [dots, means, level_line], labels, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3
    )
    return ax
