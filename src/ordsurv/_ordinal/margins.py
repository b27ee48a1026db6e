"""The fit with the raters independent: a joint model's start."""

import numpy as np

from ordsurv._arrays import Floats, Mask
from ordsurv._engine.curvature import check_identified
from ordsurv._engine.inference import describe_separation
from ordsurv._engine.newton import Maximum, maximise
from ordsurv._ordinal.likelihood import RatingLikelihood
from ordsurv._ordinal.links import fitting_thresholds
from ordsurv._ordinal.parameters import RatingModel


def _start(likelihood: RatingLikelihood, link: str) -> Floats:
    """No slopes, and the thresholds that then give each level its share of the rows."""
    model = likelihood.model
    values = np.zeros(model.margin_count)
    totals = likelihood.level_totals
    pooled = totals if model.separate_thresholds else [np.sum(totals, axis=0)]
    for span, total in zip(model.threshold_sets, pooled, strict=True):
        values[span] = fitting_thresholds(total, link)
    return values


def fit_margins(likelihood: RatingLikelihood, enough: float = 0.0) -> Maximum:
    model = likelihood.model
    likelihood.use_link(model.link)
    values = _start(likelihood, model.link)
    at = likelihood(values)
    assert at is not None
    # Far into a tail a row's curvature vanishes; the outer products of its score do not.
    probe = at if likelihood.offset is None else likelihood(values, outer=True) or at
    where, cure = "", "leave it out"
    if model.separate_coefficients:
        where = " on the rows that its rater rates"
        cure += ', merge any level of a factor in which it rates none, or use coefficients="shared"'
    check_identified(probe.information, probe.gross, model.names[: len(values)], where, cure)
    return maximise(likelihood, values, at, enough)


def report_runaway_margins(model: RatingModel, runaway: Mask) -> tuple[Mask, list[str]]:
    """Thresholds drift along with a runaway coefficient, so they are named only without one."""
    named = runaway.copy()
    named[model.margin_count :] = False
    first = model.coefficient_sets[0].start
    if named[first:].any():
        named[:first] = False
    return named, describe_separation(model.names, named)
