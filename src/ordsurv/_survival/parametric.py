"""Parametric survival regression."""

from typing import Any

import numpy as np

from ordsurv._arrays import Floats
from ordsurv._design.columns import check_choice
from ordsurv._design.frames import is_dask
from ordsurv._design.inputs import read_inputs
from ordsurv._design.matrix import Design, check_parameters
from ordsurv._engine.blocks import Workers
from ordsurv._engine.inference import (
    covariance,
    estimates_at,
    warn_at_edge,
    warn_unconverged,
)
from ordsurv._engine.newton import ROUGHLY
from ordsurv._results.comparison import Basis
from ordsurv._survival.censoring import RIGHT, read_endings, tied_to
from ordsurv._survival.families import FAMILIES, Clock, Family
from ordsurv._survival.lifetime import LifetimeLikelihood, Problem, Totals, first_guess
from ordsurv._survival.monotone import maximise_rising, rises
from ordsurv._survival.parametric_result import Curve, ParametricResult
from ordsurv._survival.parametric_search import (
    carry_hazard_on,
    climb,
    climb_again,
    explain,
    have_all_ended,
)

_ENTER_LATE = (
    "the rows enter late (column {!r}), and the fit has nearly all loans end before they do; "
    "predict with given=, or try a simpler family"
)
_HELD_LEVEL = (
    "The spline's hazard would be negative at some ages, and is held at zero there. Its errors are "
    "then only a guide; fewer knots may suit these events better."
)


def _set_up(
    data: Any,
    covariates: Any,
    roles: dict[str, Any],
    missing: str,
    family: Family,
    option: Any,
    workers: Workers,
) -> Problem:
    if is_dask(data):
        from ordsurv._dask.lifetimes import spread_problem

        return spread_problem(data, covariates, roles, missing, family, option)
    encoder, sample = read_inputs(data, covariates, roles, missing)
    endings = read_endings(sample)
    ended = endings.kind != RIGHT
    clock = family.clock.for_events(
        endings.middles.compress(ended),
        None if endings.weight is None else endings.weight.compress(ended),
        option,
    )
    design, totals = Design(encoder, sample), Totals.of(endings, clock)
    endings = tied_to(clock.breaks, endings, sample)
    likelihood = LifetimeLikelihood(clock, family.link, design, sample, endings, workers)
    del endings
    guess = first_guess(clock, totals.rate, sample.offset)
    sample.release()
    likelihood.pack(design, sample.count)
    return Problem(sample, design, clock, totals, sample.tally(ended), likelihood, guess)


def _report(clock: Clock, design: Design, whole: Floats, scale: Floats) -> tuple[Floats, Floats]:
    """(The clock's named parameters, Q, b) in the user's units, and their Jacobian."""
    size, layout = len(clock.knots), design.layout
    others = np.array([k for k in range(len(whole)) if k != size])
    values, jacobian = whole.copy(), np.eye(len(whole))
    values[others], jacobian[others[:, None], others] = clock.report(whole[others])
    units = np.diag(scale)
    units[clock.intercepts, size + 1 :] = -layout.centre * design.scale
    values = units @ values
    values[clock.intercepts] -= layout.offset_centre
    return values, units @ jacobian


def parametric(
    data: Any = None,
    *,
    time: Any,
    event: Any = None,
    covariates: Any = None,
    dist: str = "weibull",
    time_upper: Any = None,
    entry: Any = None,
    breaks: Any = None,
    knots: Any = None,
    cluster: Any = None,
    counts: Any = None,
    weights: Any = None,
    offset: Any = None,
    missing: str = "raise",
    threads: int | None = None,
) -> ParametricResult:
    """Fit a lifetime distribution whose location or hazard depends on covariates.

    Args:
        dist: "exponential", "weibull", "lognormal", "loglogistic" or "gengamma" fit
            log T = Intercept + x'b + exp(log_scale) * W, so a positive coefficient lengthens life.
            "gompertz", "piecewise" and "spline" are proportional hazards, so it shortens life.
        time_upper: In place of `event`: the event lies in (time, time_upper]. Infinity is right
            censoring, a `time` of 0 left censoring, and equal limits an exact time.
        breaks: For "piecewise", the inner ages at which the hazard steps.
        knots: For "spline", the number of inner knots or a list of their ages. By default 2,
            or fewer if coarse times would make them coincide.

    The other arguments are those of `cox`.
    """
    check_choice("dist", dist, FAMILIES)
    roles = {"time": time, "event": event, "time_upper": time_upper, "entry": entry}
    roles |= {"cluster": cluster, "counts": counts, "weights": weights, "offset": offset}
    family, options = FAMILIES[dist], {"breaks": breaks, "knots": knots}
    for name, value in options.items():
        if value is not None and name != family.clock.option:
            raise ValueError(f"{name}= does not apply to the {family.title} family")

    with Workers(threads) as workers:
        option = options.get(family.clock.option or "")
        problem = _set_up(data, covariates, roles, missing, family, option, workers)
        sample, design, clock, totals, events, likelihood, guess = problem
        start = np.concatenate([guess, np.zeros(1 + len(design.names))])
        enough, has_late_entry = ROUGHLY * sample.mean_weight, totals.exposure < totals.ages
        best = climb(likelihood, family.link, start, design, enough)
        if has_late_entry and family.link in ("logit", "gamma"):
            best = climb_again(likelihood, family.link, start, best, len(clock.knots), enough)
        edge = ""
        if clock.option == "knots" and len(clock.knots) > 2:
            limits = rises(clock)
            if (limits @ best.point[: len(clock.knots)]).min() < 0:
                first, edge = start[likelihood.free], _HELD_LEVEL
                best = maximise_rising(likelihood, limits, first, sample.mean_weight)
        products = likelihood.score_products(best.point) if sample.is_robust else None

    whole, free, at = likelihood.whole(best.point), likelihood.free, best.last
    if products is not None:  # a piece that nobody is at risk in has only rounding for a score
        products *= np.outer(at.gross > 0, at.gross > 0)
    size = len(clock.knots)
    if clock.kind == "piecewise":
        carry_hazard_on(whole, at.gross[:size] > 0)
    names = [*clock.names, "Q", *design.names]
    # Users see the intercept, the covariates, and then the rest.
    shown = np.array(sorted(free.tolist(), key=lambda k: clock.intercepts.stop <= k <= size))
    check_parameters(shown_names := tuple([names[k] for k in shown.tolist()]))
    late = ""
    if has_late_entry and have_all_ended(family.link, clock, whole, likelihood.earliest_entry()):
        late = _ENTER_LATE.format(sample.roles["entry"])
    runaway, reasons = explain(names, best, free, whole, clock, late)
    units = np.concatenate([[1.0] * (size + 1), design.scale])
    values, jacobian = _report(clock, design, whole, units)
    own_cov, _ = covariance(at.information, at.gross, products, np.diag(units)[:, free], runaway)
    at.loglik += totals.log_stretch
    estimates = estimates_at(
        best, shown_names, values[shown], jacobian[shown][:, free], products, runaway[shown],
        sample.complexity,
    )  # fmt: skip
    if not best.converged:
        warn_unconverged(reasons)
    else:
        warn_at_edge(edge or (late and f"Predictions from age zero mean little: {late}."))
    return ParametricResult(
        _estimates=estimates,
        _layout=design.layout,
        _errors=sample.describe_errors(),
        _basis=Basis(
            "a full likelihood of the times", totals[:3], (totals.widths, totals.event_ages)
        ),
        nobs=sample.nobs,
        events=events,
        dist=dist,
        _curve=Curve(family.link, clock, whole * units, own_cov),
    )
