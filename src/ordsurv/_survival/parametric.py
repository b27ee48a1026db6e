"""Parametric survival regression."""

from typing import Any

import numpy as np

from ordsurv._arrays import Floats, Mask
from ordsurv._design.columns import check_choice
from ordsurv._design.inputs import read_inputs
from ordsurv._design.matrix import Design, check_parameters
from ordsurv._engine.blocks import Workers
from ordsurv._engine.curvature import check_identified, is_identified
from ordsurv._engine.inference import Estimates, covariance, describe_separation, warn_unconverged
from ordsurv._engine.newton import ROUGHLY, Maximum, maximise
from ordsurv._results.comparison import Basis
from ordsurv._survival.censoring import EXACT, INTERVAL, RIGHT, Endings, read_endings
from ordsurv._survival.families import FAMILIES, Clock, Family
from ordsurv._survival.lifetime import LifetimeLikelihood
from ordsurv._survival.parametric_result import Curve, ParametricResult


def _make_clock(family: Family, endings: Endings, options: dict[str, Any]) -> Clock:
    for name, value in options.items():
        if value is not None and name != family.clock.option:
            raise ValueError(f"{name}= does not apply to the {family.title} family")
    ended, times = endings.kind != RIGHT, endings.time
    if endings.upper is not None:
        times = np.where(endings.kind == INTERVAL, (times + endings.upper) / 2, times)
    weight = None if endings.weight is None else endings.weight.compress(ended)
    return family.clock.for_events(
        times.compress(ended), weight, options.get(family.clock.option or "")
    )


def _total(values: Any, weight: Floats | None) -> float:
    return float(values.sum() if weight is None else (values * weight).sum())


def _climb(likelihood: LifetimeLikelihood, link: str, start: Floats, design: Design) -> Maximum:
    size = len(start) - len(design.names) - 1
    first = "cloglog" if link == "gamma" else link
    point = likelihood.use_link(first, start)
    at = likelihood(point)
    if at is None or not is_identified(at.information, at.gross):
        # Late entry can bend the likelihood either way, so the columns themselves decide.
        check_identified(*likelihood.covariate_products(), design.names, "")
    if link != "gamma":
        return maximise(likelihood, point, at)

    nested = []
    for simpler, shape in [("cloglog", 1.0), ("probit", 0.0)]:
        point = likelihood.use_link(simpler, start)
        rough = maximise(likelihood, point, likelihood(point), ROUGHLY)
        whole = likelihood.whole(rough.point)
        whole[size] = shape
        nested.append((rough.last.loglik, whole))
    point = likelihood.use_link(link, max(nested, key=lambda fit: fit[0])[1])
    return maximise(likelihood, point, likelihood(point))


def _report(clock: Clock, design: Design, whole: Floats) -> tuple[Floats, Floats]:
    """(The clock's named parameters, Q, b) in the user's units, and their Jacobian."""
    size, layout = len(clock.knots), design.layout
    others = np.delete(np.arange(len(whole)), size)
    values, jacobian = whole.copy(), np.eye(len(whole))
    values[others], jacobian[np.ix_(others, others)] = clock.report(whole[others])
    units = np.diag(np.concatenate([np.ones(size + 1), design.scale]))
    units[clock.intercepts, size + 1 :] = -layout.centre * design.scale
    values = units @ values
    values[clock.intercepts] -= layout.offset_centre
    return values, units @ jacobian


def _explain(names: list[str], runaway: Mask, size: int) -> tuple[Mask, list[str]]:
    """Other parameters drift along with a runaway covariate or Q, so those are named first."""
    flagged = runaway.copy()
    if flagged[size + 1 :].any() and not flagged[size]:
        flagged[: size + 1] = False
        return flagged, describe_separation(names, flagged)
    if flagged[size]:
        flagged = np.arange(len(names)) == size
    quoted = ", ".join(repr(name) for name, flag in zip(names, flagged, strict=True) if flag)
    cure = "the events are too few or too alike for this family; try a simpler one, or fewer pieces"
    return flagged, [f"no finite estimate exists for {quoted}: {cure}"] if quoted else []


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
        knots: For "spline", the number of inner knots (2 by default) or a list of their ages.

    The other arguments are those of `cox`.
    """
    check_choice("dist", dist, FAMILIES)
    roles = {"time": time, "event": event, "time_upper": time_upper, "entry": entry}
    roles |= {"cluster": cluster, "counts": counts, "weights": weights, "offset": offset}
    encoder, sample = read_inputs(data, covariates, roles, missing)
    family, endings = FAMILIES[dist], read_endings(sample)
    clock, design = (
        _make_clock(family, endings, {"breaks": breaks, "knots": knots}),
        Design(encoder, sample),
    )
    size, weight = len(clock.knots), endings.weight
    names = [*clock.names, "Q", *design.names]

    watched = (
        endings.time
        if endings.entry is None
        else np.fmin(endings.time - endings.entry, endings.time)
    )
    events, exposure = _total(endings.kind != RIGHT, weight), _total(watched, weight)
    start = np.zeros(len(names))
    start[:size] = clock.start(events / (exposure or _total(endings.time, weight)))
    exact = endings.kind == EXACT
    stretch = _total(
        clock.log_stretch(endings.time.compress(exact)),
        None if weight is None else weight.compress(exact),
    )
    with Workers(threads) as workers:
        likelihood = LifetimeLikelihood(clock, family.link, design, sample, endings, workers)
        best = _climb(likelihood, family.link, start, design)
        products = likelihood.score_products(best.point) if sample.is_robust else None

    free, whole, at = likelihood.free, likelihood.whole(best.point), best.last
    lead = clock.intercepts.stop  # the intercept, the covariates, and then the rest
    shown = np.array(sorted(free, key=lambda k: lead <= k <= size))
    shown_names = tuple(names[k] for k in shown)
    check_parameters(shown_names)
    runaway = np.zeros(len(names), bool)
    runaway[free] = best.runaway
    if not best.converged and clock.accelerates:  # equal times have a likelihood with no bound
        runaway[1] |= whole[1] > 1e8
    runaway, reasons = _explain(names, runaway, size)
    values, jacobian = _report(clock, design, whole)
    cov, _ = covariance(
        at.information, at.gross, products, jacobian[np.ix_(shown, free)], runaway[shown]
    )
    units = np.concatenate([np.ones(size + 1), design.scale])
    inner, _ = covariance(
        at.information, at.gross, products, np.diag(units)[:, free], np.zeros(len(names), bool)
    )
    if not best.converged:
        warn_unconverged(reasons)
    return ParametricResult(
        _estimates=Estimates(
            shown_names, values[shown], cov, at.loglik + stretch, best.converged, len(shown)
        ),
        _layout=design.layout,
        _errors=sample.describe_errors(),
        _basis=Basis.of(
            "a full likelihood of the times", [events, exposure, _total(exact, weight)]
        ),
        nobs=sample.nobs,
        events=sample.tally(endings.kind != RIGHT),
        dist=dist,
        _curve=Curve(family.link, clock, whole * units, inner),
    )
