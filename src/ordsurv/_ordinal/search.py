"""The search for one rating's maximum: through simpler fits, and from several starts."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ordsurv._arrays import Floats
from ordsurv._engine.curvature import solve
from ordsurv._engine.newton import (
    ROUGHLY,
    SECOND_TRY,
    Evaluation,
    Maximum,
    Objective,
    highest,
    maximise,
)
from ordsurv._engine.penalty import Penalty
from ordsurv._engine.wild_rows import usual_ranges
from ordsurv._ordinal.regression import Regression
from ordsurv._ordinal.steps import StepLikelihood

_OTHER_SCALES = -2.0, -1.0, 1.0, 2.0  # about the deviation of the log scale
_FEW_INNER = 0.3  # of the rows, between the end levels; with more, the thresholds fix the scale
_HARDLY_ANY_INNER = 0.1  # with more, the twin is the only other start
_HELD_TRY = 12  # iterations


class Maxima(NamedTuple):
    best: Maximum
    simpler: Maximum  # the one it started from: without its scale or trend, if it has either


def climb(fit: Regression, ridge: float = 0.0, enough: float = 0.0) -> Maxima:
    """Maximise the log-likelihood less ridge * sum(b^2) / 2, for b on the columns as given."""
    rows, form = fit.likelihood.rows, fit.form
    stages = [fit.likelihood]
    if form.third:
        stages.insert(0, rows.likelihood(form.without_third()))
    logistic = replace(stages[0].form, link="logit")
    if form.link != "cauchit":
        # Under a wide offset a double exponential's tail is too steep to start in.
        is_steep = "loglog" in form.link and rows.offset is not None and np.ptp(rows.offset) > 20
        first = [rows.likelihood(logistic)] if is_steep else []
        return _climb_through(fit, [*first, *stages], ridge, enough, must_check=not ridge)

    # It is not concave, and wild rows can hold the logistic maximum far from its best one.
    found: list[Maxima] = []
    usual = usual_ranges(rows.sums_within, rows.reach)
    for limits in [None] if usual is None else [None, usual]:
        first = [rows.likelihood(logistic, usual=limits)]
        found.append(_climb_through(fit, [*first, *stages], ridge, enough, not (ridge or found)))
    alike = zip(*found, strict=True)
    return Maxima(*(highest(sorted(each, key=lambda x: not x.converged)) for each in alike))


def _climb_through(
    fit: Regression, stages: list[StepLikelihood], ridge: float, enough: float, must_check: bool
) -> Maxima:
    point, found = stages[0].start(), list[Maximum]()
    for stage in stages:
        if stage.form.size > len(point):
            point = np.concatenate([point, np.zeros(stage.form.size - len(point))])
        objective = _with_ridge(stage, ridge)
        at = objective(point)
        if must_check and at is not None and (not found or stage.form.is_scaled):
            fit.check_identified(stage, point, at)
        is_final = stage is stages[-1] or (fit.form.steps is not None and stage is stages[-2])
        gain = enough if is_final else ROUGHLY * fit.sample.mean_weight
        found.append(maximise(objective, point, at, gain))
        point = found[-1].point
    best, simpler = found[-1], found[-2:][0]
    if fit.form.is_scaled:
        best = _try_other_scales(fit, objective, best)
    return Maxima(best, simpler)


def _try_other_scales(fit: Regression, objective: Objective, best: Maximum) -> Maximum:
    """With most rows at the end levels the curve's shape tells the scale, and it may fit several.

    With the scale held the likelihood is concave, so those fits do not depend on where they start.
    """
    rows, enough = fit.likelihood.rows, ROUGHLY * fit.sample.mean_weight
    if (inner := rows.totals[1:-1].sum() / rows.totals.sum()) >= _FEW_INNER:
        return best
    sizes = _OTHER_SCALES if inner < _HARDLY_ANY_INNER else ()
    is_scale = np.arange(len(best.point)) >= fit.form.slopes.stop

    def held(point: Floats) -> Evaluation | None:
        return (at := objective(point)) and replace(at, at_edge=is_scale)

    weight, total, squares = rows.sums_within(np.tile([-np.inf, np.inf], (len(rows.scale), 1))).T
    deviations = fit.form.by_parameter(np.sqrt(squares / weight - (total / weight) ** 2), 0.0)
    along, found = best.point * is_scale, [best]
    along /= np.linalg.norm(along * deviations) or 1
    level = fit.likelihood.start()
    twin = (best.point + 2 * _mimic_slopes(fit, level, best.point)) * is_scale
    twin /= max(np.linalg.norm(twin * deviations) / max(_OTHER_SCALES), 1)
    for scale in [*np.outer(sizes, along), twin]:
        with suppress(ValueError):  # the likelihood may be zero there
            start = level + scale
            rough = maximise(held, start, held(start), enough, iterations=_HELD_TRY)
            if scale is twin or rough.last.loglik > best.last.loglik - 100 * enough:
                at = objective(rough.point)
                found.append(maximise(objective, rough.point, at, iterations=SECOND_TRY))
    return highest([each for each in found if each.converged or each is best])


def _mimic_slopes(fit: Regression, level: Floats, point: Floats) -> Floats:
    """The thresholds and scale that, from the fit `level` with no slopes, best stand in for them.

    A scale of b / t does so, and to the second order in x, (t - b x) / exp(g x) has the twin
    (t + b x) / exp((g + 2 b / t) x).
    """
    at, mimic = fit.likelihood(level, outer=True), np.zeros(len(point))
    slopes = slice(fit.form.levels - 1, fit.form.slopes.stop)
    others = np.delete(np.arange(len(point)), slopes)
    rows = at.information[others]
    mimic[others] = solve(rows[:, others], at.gross[others], rows[:, slopes] @ point[slopes])
    return mimic


def _with_ridge(likelihood: StepLikelihood, ridge: float) -> Objective:
    if not ridge:
        return likelihood
    factors = ridge * likelihood.form.by_parameter(likelihood.rows.scale, 0.0) ** 2
    factors[likelihood.form.slopes.stop :] = 0
    penalty = Penalty(np.zeros(len(factors)), factors)
    return lambda point: penalty.apply(likelihood(point), point)
