"""The search for a parametric fit's maximum, and why there may be none."""

import math
from contextlib import suppress

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Array, Floats, Mask
from ordsurv._design.matrix import Design
from ordsurv._engine.curvature import check_identified, is_identified
from ordsurv._engine.inference import describe_separation
from ordsurv._engine.newton import SECOND_TRY, Maximum, highest, maximise
from ordsurv._engine.wild_rows import usual_ranges
from ordsurv._survival.families import Clock
from ordsurv._survival.lifetime import LifetimeLikelihood

_ALL_ENDED = -9.0  # a log survival


def climb(
    likelihood: LifetimeLikelihood, link: str, start: Floats, design: Design, enough: float
) -> Maximum:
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
        rough = maximise(likelihood, point, likelihood(point), enough)
        whole = likelihood.whole(rough.point)
        whole[size] = shape
        nested.append((rough.last.loglik, whole))
    point = likelihood.use_link(link, max(nested, key=lambda fit: fit[0])[1])
    return maximise(likelihood, point, likelihood(point))


def climb_again(
    likelihood: LifetimeLikelihood,
    link: str,
    start: Floats,
    best: Maximum,
    size: int,
    enough: float,
) -> Maximum:
    """Under late entry a heavy tail can have a second maximum, away from wild rows or at Q < 0."""
    usual = usual_ranges(likelihood.sums_within, best.last.reach[size + (link == "gamma") :])
    if usual is None and link != "gamma":
        return best
    first = likelihood.whole(best.point)
    point = likelihood.use_link("probit" if link == "gamma" else link, start, usual)
    second = likelihood.whole(maximise(likelihood, point, likelihood(point), enough).point)
    second[size] = -1.0 * (link == "gamma")
    point = likelihood.use_link(link, second)
    with suppress(ValueError):  # the likelihood may be zero there
        other = maximise(likelihood, point, likelihood(point), iterations=SECOND_TRY)
        if other.converged and highest([best, other]) is other:
            return other
    likelihood.use_link(link, first)
    return best


def carry_hazard_on(whole: Floats, is_watched: Mask) -> None:
    """A piece in which no row is at risk goes on with the hazard before it, or else the first."""
    watched = is_watched.nonzero()[0]
    before = watched.searchsorted(np.arange(len(is_watched)), "right") - 1
    whole[: len(is_watched)] = whole[watched[before.clip(0)]]


def have_all_ended(link: str, clock: Clock, whole: Floats, entry: float) -> bool:
    """Before the first row enters, as the fit has it from age zero?"""
    if clock.kind != "spline" or math.isnan(entry):
        return False
    kernel = _core.Lifetime(link, clock.kind, clock.knots, whole)
    return bool(kernel.log_survival(kernel.read_clock(np.array([entry]))[0])[0] < _ALL_ENDED)


def explain(
    names: list[str], best: Maximum, free: Array, whole: Floats, clock: Clock, late: str
) -> tuple[Mask, list[str]]:
    """Other parameters drift along with a runaway covariate or Q, so those are named first.

    `late` tells of a runaway hazard before entry, which drags accelerating slopes along.
    """
    flagged, size = np.zeros(len(names), bool), len(clock.knots)
    if best.converged:
        return flagged, []
    flagged[free] = best.runaway
    if clock.accelerates:  # equal times have a likelihood with no bound
        flagged[1] |= whole[1] > 1e8
    drifts = flagged[size] or (late and clock.accelerates)
    if flagged[size + 1 :].any() and not drifts:
        flagged[: size + 1] = False
        return flagged, describe_separation(names, flagged)
    cure = "the events are too few or too alike for this family; try a simpler one, or fewer pieces"
    if clock.kind == "piecewise" and not best.last.gross[flagged[free]].any():
        cure = "no row is at risk at those ages, so predictions carry on a neighbouring hazard"
    if late:
        flagged[0], cure = True, late
    if flagged[size]:
        flagged = np.arange(len(names)) == size
        cure = "the likelihood levels off as it grows in size; try another family, such as a spline"
    quoted = ", ".join(repr(name) for name, flag in zip(names, flagged, strict=True) if flag)
    return flagged, [f"no finite estimate exists for {quoted}: {cure}"] if quoted else []
