"""A parametric lifetime's likelihood over partitions."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ordsurv._arrays import Floats
from ordsurv._dask.prepared import Prepared
from ordsurv._dask.row_sums import SpreadSums, with_link
from ordsurv._dask.survey import survey
from ordsurv._design.frames import Column
from ordsurv._design.matrix import Design
from ordsurv._design.sample import Sample
from ordsurv._engine.blocks import Workers
from ordsurv._survival.censoring import RIGHT, read_endings, refuse_dropped_live_loans, tied_to
from ordsurv._survival.families import Clock, Family
from ordsurv._survival.follow_up import refuse_no_events
from ordsurv._survival.lifetime import LifetimeLikelihood, Problem, Totals, first_guess


def _event_times(exactly: bool, sample: Sample) -> dict[Hashable, Column]:
    """Only a spline's knots need the times themselves; the other clocks need a typical one."""
    endings = read_endings(sample)
    times = np.where(endings.kind != RIGHT, endings.middles, 0.0)
    return {"time": times if exactly else np.ldexp(np.sign(times), np.frexp(times)[1])}


def _pack(
    clock: Clock, link: str, designs: Sequence[Design], sample: Sample, workers: Workers
) -> tuple[LifetimeLikelihood, Floats]:
    tied = tied_to(clock.breaks, endings := read_endings(sample), sample)
    likelihood = LifetimeLikelihood(clock, link, designs[0], sample, tied, workers)
    likelihood.pack(designs[0], sample.count)
    return likelihood, np.array(Totals.of(endings, clock))


class _Likelihood(SpreadSums, LifetimeLikelihood):
    def __init__(self, clock: Clock, parts: Prepared[LifetimeLikelihood]) -> None:
        self._clock, self._size, self._parts = clock, len(clock.knots), parts

    def use_link(self, link: str, whole: Floats, usual: Floats | None = None) -> Floats:
        self._bind = partial(with_link, (link, whole, usual))
        return self._hold(link, whole)

    def sums_within(self, limits: Floats) -> Floats:
        return self._parts.sum(partial(LifetimeLikelihood.sums_within, limits=limits))

    def earliest_entry(self) -> float:
        return float(self._parts.reduce(LifetimeLikelihood.earliest_entry, np.min))

    def moments(self) -> Floats:
        return self._parts.sum(LifetimeLikelihood.moments)


def spread_problem(
    data: Any, covariates: Any, roles: dict[str, Any], missing: str, family: Family, option: Any
) -> Problem:
    keys = partial(_event_times, family.clock.option == "knots")
    tally = survey(data, [covariates], roles, missing, keys)
    times = tally.numbers("time")
    ended = times > 0
    refuse_no_events(ended, roles["time_upper" if roles["event"] is None else "event"])
    if roles["event"] is None and ended.all():
        refuse_dropped_live_loans(tally)
    assert tally.weight is not None
    clock = family.clock.for_events(times[ended], tally.weight[ended], option)
    parts = Prepared(tally, partial(_pack, clock, family.link))
    totals, likelihood = Totals(*parts.totals.tolist()), _Likelihood(clock, parts)
    guess = first_guess(clock, totals.rate, tally.offset)
    return Problem(tally, parts.designs[0], clock, totals, tally.tally(ended), likelihood, guess)
