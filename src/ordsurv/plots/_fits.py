"""What the figures need from inside a fit. No other module here reads a private attribute."""

from typing import Any

import numpy as np
import pandas as pd

from ordsurv._arrays import Array, Floats
from ordsurv._ordinal.results import StepResult
from ordsurv._results.result import Result
from ordsurv._survival.cox_result import CoxResult, PartialResult
from ordsurv._survival.curves import Curves
from ordsurv._survival.discrete import DiscreteHazardResult
from ordsurv._survival.incidence import CumulativeIncidenceResult
from ordsurv._survival.parametric_result import ParametricResult


def step_times(result: Curves | PartialResult) -> Floats:
    steps = result._baseline.steps if isinstance(result, PartialResult) else result._steps
    return np.unique(steps.times)


def last_steps(curves: Curves) -> Floats:
    """Each group's last time."""
    steps = curves._steps
    return np.array([steps.times[span].max(initial=-np.inf) for span in steps.spans])


def own_steps(fit: CoxResult, new: Any) -> list[Floats]:
    """The event times of each stratum, or of each row's. One with none gets those of all."""
    baseline, pooled = fit._baseline, step_times(fit)
    spans = baseline.steps.spans
    if new is not None:
        rows = fit._layout.read(new, baseline.strata)
        spans = [spans[k] for k in np.broadcast_to(baseline.stratum_of(rows), rows.count)]
    return [own if len(own := baseline.steps.times[span]) else pooled for span in spans]


def period_column(fit: DiscreteHazardResult) -> Any:
    return fit._period


def has_rows(fit: CoxResult) -> bool:
    return fit._source.sample is not None


def coefficient_names(fit: Result) -> list[str]:
    """Without intercepts, baselines, thresholds and correlations."""
    if isinstance(fit, ParametricResult):
        return [*fit._layout.names]
    titles = "Coefficients", "Nominal", "Scale", "Trend"
    parts = [part for part in fit._sections() if part.title.startswith(titles)]
    return [*fit.params.index[[k for part in parts for k in part.positions]]]


def variables(fit: Result) -> list[Any]:
    """The columns that a prediction reads."""
    layout, more = fit._layout, fit._terms.variables if isinstance(fit, StepResult) else []
    return [*dict.fromkeys([*layout.encoder.variables, *more, *{layout.offset} - {None}])]


def threshold_tables(fit: Any, level: float) -> dict[Any, pd.DataFrame]:
    """Each set of thresholds as rows of the summary, under names such as "BB|BBB"."""
    parts = [part for part in fit._sections() if part.title.startswith("Thresholds")]
    if not parts:
        raise ValueError("the fit has no thresholds")
    summary, owners = fit.summary(level), fit.raters if len(parts) > 1 else [None]
    return {
        owner: summary.iloc[[*part.positions]].set_axis(part.labels)
        for owner, part in zip(owners, parts, strict=True)
    }


def correlation_groups(fit: Any) -> tuple[Any, tuple[Any, ...]]:
    return fit._model.by, fit._model.groups


def parametric_baseline(fit: ParametricResult, times: Floats) -> Floats:
    """The cumulative hazard with the covariates and the offset at zero."""
    curve, layout = fit._curve, fit._layout
    shift = -layout.centre @ curve.point[len(curve.clock.knots) + 1 :]
    shift -= (-curve.point[1] if curve.clock.accelerates else 1.0) * layout.offset_centre
    return np.where(times > 0, -curve.tail(shift + curve.read(times)[0])[0], 0.0)


def scaled_schoenfeld(fit: CoxResult, data: Any) -> tuple[Floats, Floats, Floats, Array, Floats]:
    """For each event: its time, its weight, its own estimate of the coefficients, its cluster, and
    how many independent copies it stands for.

    The estimate is Grambsch and Therneau's b + events * V r, for the residual r and the inverse
    information V.
    """
    with fit._diagnose(data, "scaled Schoenfeld residuals") as diagnostics:
        problem, event = diagnostics.problem, diagnostics.follow_up.event
        scale, weight = problem.design.scale, problem.sample.weight
        inverse = diagnostics.inverse_information() * scale * scale[:, None]
        residuals = diagnostics.residuals("schoenfeld").to_numpy()
    weight = np.ones(len(residuals)) if weight is None else weight[event]
    estimates = fit.params.to_numpy() + weight.sum() * residuals @ inverse
    cluster, counts = problem.sample.cluster, problem.sample.counts
    copies = np.ones(len(weight)) if counts is None or cluster is not None else counts[event]
    units = np.arange(len(weight)) if cluster is None else cluster[event]
    return diagnostics.follow_up.time[event], weight, estimates, units, copies


def has_errors(curves: CumulativeIncidenceResult) -> bool:
    return curves._at_risk is not None
