"""Survival and incidence curves, with bands and the numbers at risk."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ordsurv._arrays import Floats
from ordsurv._design.columns import holds_durations, holds_numbers, quote_some
from ordsurv._design.frames import table_of_new_rows
from ordsurv._design.inputs import read_inputs
from ordsurv._survival.asked_times import read_times
from ordsurv._survival.causes import read_competing
from ordsurv._survival.cox_result import CoxResult
from ordsurv._survival.curves import KaplanMeierResult, kaplan_meier
from ordsurv._survival.discrete import DiscreteHazardResult
from ordsurv._survival.incidence import CumulativeIncidenceResult, cumulative_incidence
from ordsurv._survival.parametric_result import ParametricResult
from ordsurv.plots import _fits
from ordsurv.plots import _style as style

HAZARD_FITS = CoxResult | ParametricResult | DiscreteHazardResult
_LINE_HEIGHT = 13  # points


def from_zero(times: Floats) -> Floats:
    """Sorted times, thinned for drawing, after a time at which nothing has yet happened."""
    first, is_calendar = times[0], times[-1] > times[0] > 0.75 * times[-1]
    start = 0 if first > 0 and not is_calendar else first - 1e-9 * (1 + abs(first))
    return np.append(start, times[style.thinned(len(times))])


def ages_of(fit: Any, times: Any) -> Floats:
    """Where to draw a regression's curve: at `times`, or else where the fit has its steps."""
    if isinstance(fit, DiscreteHazardResult):
        periods = pd.Index(fit.periods).to_numpy()
        if not (holds_numbers(periods) or holds_durations(periods)):
            raise ValueError(
                f"this figure needs numbered periods, but column {_fits.period_column(fit)!r} "
                f"held {quote_some(fit.periods)}; draw the fit's predictions instead"
            )
    if times is not None:
        return np.unique(read_times(times))
    if isinstance(fit, ParametricResult):
        raise ValueError("a parametric fit has no ages of its own; pass times=")
    if isinstance(fit, DiscreteHazardResult):
        ends = np.sort(read_times(fit.periods, "periods"))
        return np.append(ends[0] - (ends[1] - ends[0] if len(ends) > 1 else 1), ends)
    return from_zero(_fits.step_times(fit))


def age_label(*fits: Any) -> str:
    """A period may be named by its start, so its end is not an age."""
    is_discrete = all(isinstance(fit, DiscreteHazardResult) for fit in fits)
    return f"End of the period ({_fits.period_column(fits[0])})" if is_discrete else "Age"


def _draw(ax: Axes, number: int, times: Floats, values: Any, band: Any, steps: bool = True) -> Any:
    if band is not None:
        shade: dict[str, Any] = {"color": style.colour(number), "alpha": 0.16, "linewidth": 0}
        ax.fill_between(times, band[0], band[1], step="post" if steps else None, **shade)
    kind = "steps-post" if steps else "default"
    return ax.plot(times, np.asarray(values), drawstyle=kind, **style.line_style(number))[0]


def _write_at_risk(
    ax: Axes, curves: KaplanMeierResult, names: list[Any], start: float, end: float
) -> None:
    """A table under the axes, with a column at each tick."""
    widest = 6 * len(f"{curves.nobs:,}") + 8  # points
    columns = np.clip(int(72 * ax.bbox.width / ax.figure.dpi / widest), 3, 9)
    ticks = np.array(MaxNLocator(columns, steps=[1, 2, 5, 10]).tick_values(start, end))
    ticks = ticks[(ticks >= start) & (ticks <= end)]
    ax.set_xticks(ticks)
    # Nobody is at risk at their very entry, so the first tick shows those who start there.
    ages = ticks.astype(float)
    ages[0] += 1e-9 * max(-start, end) * (not np.any(curves.at_risk(ticks[:1])))
    counts = pd.DataFrame(curves.at_risk(ages))
    names = ["" if name is None else style.literal(name) for name in names]

    def write(text: str, x: float | None, line: int, **font: Any) -> None:
        """With no `x`, in the margin."""
        offset = -22 * (x is None), -38 - _LINE_HEIGHT * line
        place = "axes fraction" if x is None else "data", "axes fraction"
        font |= {"ha": "right" if x is None else "center", "va": "top", "fontsize": 9}
        ax.annotate(
            text, (x or 0, 0), offset, place, "offset points", annotation_clip=False, **font
        )

    write("At risk", None, 0, fontweight="bold")
    for line, (name, column) in enumerate(zip(names, counts.to_numpy().T, strict=True), any(names)):
        write(name, None, line)
        for tick, count in zip(ticks, column, strict=True):
            write(f"{count:,.0f}", tick, line)


def _group_names(by: Hashable | None, groups: Any) -> list[Any]:
    """Text speaks for itself, and a number needs its column's name."""
    return [None] if by is None else [x if isinstance(x, str) else f"{by} {x}" for x in groups]


def _size(lines: int, at_risk: bool) -> tuple[float, float]:
    if at_risk not in (True, False, None):
        raise TypeError(f"at_risk must be True or False, not {at_risk!r}; it follows the x ticks")
    return 7, 4.4 + bool(at_risk) * lines * _LINE_HEIGHT / 72


def _kaplan_meier(
    curves: KaplanMeierResult, last: float, level: float | None, at_risk: bool, ax: Axes | None
) -> Axes:
    times, ends = from_zero(_fits.step_times(curves)), _fits.last_steps(curves).clip(None, last)
    style.check_series(len(ends), "groups")
    times, groups = (
        np.union1d(times[times <= last], ends),
        pd.DataFrame(curves.survival(times[:1])).columns,
    )
    table = curves.table(times, level or 0.95)[["survival", "lower", "upper"]].to_numpy()
    ax, handles = style.axes(ax, "Age", "Survival", _size(len(ends) + 1, at_risk)), []
    for k, rows in enumerate(table.reshape(len(ends), len(times), 3)):
        values, *band = rows[times <= ends[k]].T
        handles.append(_draw(ax, k, times[: len(values)], values, band if level else None))
    style.legend(ax, handles, names := _group_names(groups.name, groups))
    if at_risk:
        _write_at_risk(ax, curves, names, times[0], times[-1])
    return ax


def _predicted(
    fit: Any, new: Any, times: Any, level: float | None, data: Any, ax: Axes | None
) -> Axes:
    ages, is_cox = ages_of(fit, times), isinstance(fit, CoxResult)
    style.check_series(count := len(table_of_new_rows(new)), "rows")
    ends = [np.inf] * count
    if is_cox and times is None:
        ages = np.union1d(ages, ends := [steps[-1] for steps in _fits.own_steps(fit, new)])
    table, bands = fit.predict_survival(new, ages), None
    if level and not isinstance(fit, DiscreteHazardResult) and not (is_cox and (fit.l1 or fit.l2)):
        if is_cox and data is None and not _fits.has_rows(fit):
            raise ValueError("a saved Cox fit's bands need its rows: pass data=, or level=None")
        rows = {"data": data} if is_cox else {}
        both = fit.predict_survival_interval(new, ages, level=level, **rows)
        bands = np.stack([both["lower"], both["upper"]], axis=1)
    ax, handles = style.axes(ax, age_label(fit), "Predicted survival"), []
    for k, values in enumerate(table.to_numpy()):
        shown = ages <= ends[k]
        band = None if bands is None else bands[k][:, shown]
        handles.append(_draw(ax, k, ages[shown], values[shown], band, times is None))
    style.legend(ax, handles, [*table.index], table.index.name or "Row")
    return ax


def survival(
    fit: Any,
    new: Any = None,
    times: Any = None,
    *,
    level: float | None = 0.95,
    at_risk: bool = True,
    data: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Kaplan-Meier curves with the numbers at risk, or a regression's curve for each row of `new`.

    Bands are pointwise at `level`; None leaves them out, and a discrete hazard or a penalised fit
    has none. A regression's curve joins its values at `times`, which a parametric fit needs;
    Kaplan-Meier's stops at their last. `data` is for a Cox fit that has left its rows behind.
    """
    style.check_kind(fit, KaplanMeierResult | HAZARD_FITS, "kaplan_meier or of a hazard fit")
    if times is not None and not len(read_times(times)):
        raise ValueError("times is empty")
    if isinstance(fit, KaplanMeierResult):
        last = np.inf if times is None else read_times(times).max()
        ax = _kaplan_meier(fit, last, level, at_risk, ax)
    else:
        if new is None:
            raise ValueError("pass new=, a frame with the covariates of each curve")
        ax = _predicted(fit, new, times, level, data, ax)
    ax.set_ylim(max(ax.get_ylim()[0], 0), None)
    style.in_percent(ax.yaxis)
    return ax


def _any_cause(data: Any, roles: Mapping[str, Any]) -> KaplanMeierResult:
    """The curve of ending at all, which knows the numbers at risk."""
    if roles.get("weights") is not None:
        raise ValueError("weights have no bands here; plot the result of cumulative_incidence")
    named = {role: roles.get(role) for role in ("time", "cause", "entry", "by", "counts")}
    _, sample = read_inputs(data, None, named, roles.get("missing", "raise"))
    spells, _, _ = read_competing(sample, roles.get("censored", 0))
    by = None if named["by"] is None else sample.column(sample.roles["by"])
    return kaplan_meier(
        time=spells.time, event=spells.event, entry=spells.entry, by=by, counts=sample.counts
    )


def incidence(
    data: Any = None,
    *,
    of: Hashable | None = None,
    level: float | None = 0.95,
    at_risk: bool = True,
    ax: Axes | None = None,
    **roles: Any,
) -> Axes:
    """The share ended by each cause, or by the cause `of`, with bands and the numbers at risk.

    The other arguments are those of `cumulative_incidence`. Its result may stand in their place,
    but has no numbers at risk.
    """
    is_result = isinstance(data, CumulativeIncidenceResult)
    if is_result and roles:
        raise TypeError(f"a result is drawn as it is, so {quote_some(roles)} cannot apply")
    curves = data if is_result else cumulative_incidence(data, **roles)
    risk_sets = None if is_result else _any_cause(data, roles)
    if of is not None and of not in curves.causes:
        raise ValueError(f"of must be one of the causes {quote_some(curves.causes)}, not {of!r}")
    causes = [k for k, cause in enumerate(curves.causes) if of is None or cause == of]
    steps, ends = _fits.step_times(curves), _fits.last_steps(risk_sets or curves)
    style.check_series(len(ends) * len(causes), "curves")
    times = np.union1d(from_zero(steps), ends[np.isfinite(ends)])
    table, bands = curves.incidence(times), None
    shares = table.to_numpy().reshape(len(times), len(ends), -1).clip(0, 1)
    if level and _fits.has_errors(curves):
        bands = curves.table(times, level)[["lower", "upper"]].to_numpy().T
        bands = bands.reshape(2, len(ends), -1, len(times))
    by = table.columns.names[0] if table.columns.nlevels > 1 else None
    names = _group_names(by, table.columns.unique(0))

    size = _size(len(ends) + 1, not is_result and at_risk)
    ax, labels = style.axes(ax, "Age", "Cumulative incidence", size), []
    handles: list[Any] = []
    for g, end in enumerate(ends):
        shown = times <= end
        for k in causes:
            band = None if bands is None else bands[:, g, k][:, shown]
            handles.append(_draw(ax, len(handles), times[shown], shares[shown, g, k], band))
            labels.append(f"cause {curves.causes[k]}" + f", {names[g]}" * (by is not None))
    style.legend(ax, handles, labels)
    if risk_sets is not None and at_risk:
        _write_at_risk(ax, risk_sets, names, times[0], times[-1])
    ax.set_ylim(0, None)
    style.in_percent(ax.yaxis)
    return ax
