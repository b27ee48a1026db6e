"""The hazard period by period: a binary regression, run on the ordinal model's kernel.

The event is the lower of two levels, so its chance is F(threshold - x'beta): a period's baseline is
a threshold of its own, and beta is minus the reported coefficient.
"""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Codes, Floats
from ordsurv._design import columns as convert
from ordsurv._design.covariates import Joined
from ordsurv._design.frames import as_column, is_dask, table_of_new_rows
from ordsurv._design.inputs import read_inputs
from ordsurv._design.matrix import Design, check_parameters
from ordsurv._design.sample import Rows, Sample
from ordsurv._design.scales import Scale
from ordsurv._engine.blocks import Workers
from ordsurv._engine.curvature import check_identified
from ordsurv._engine.inference import estimates_at, warn_unconverged
from ordsurv._engine.newton import maximise
from ordsurv._ordinal.likelihood import RatingLikelihood
from ordsurv._ordinal.links import QUANTILES
from ordsurv._ordinal.margins import report_runaway_margins
from ordsurv._ordinal.parameters import RatingModel
from ordsurv._results.comparison import Basis
from ordsurv._results.printing import Section
from ordsurv._results.result import Result
from ordsurv._survival.asked_times import ages_ahead, time_index, warn_if_beyond
from ordsurv._survival.follow_up import read_events
from ordsurv._survival.intervals import marked
from ordsurv._survival.period_marks import refuse_pieces, warn_if_partly_watched
from ordsurv._survival.period_path import PeriodPath

MAX_PERIODS = 1000


@dataclass(frozen=True)
class _PeriodModel(RatingModel):
    baselines: tuple[str, ...] = ()

    @cached_property
    def threshold_sets(self) -> list[slice]:
        return [slice(k, k + 1) for k in range(len(self.baselines))]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return *self.baselines, *self.columns


def _mentions(term: str, name: Hashable) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(str(name))}(?!\w)", term))


@dataclass(frozen=True, eq=False, repr=False)
class DiscreteHazardResult(Result):
    """What `ordsurv.discrete_hazard` returns."""

    events: int
    link: str
    periods: tuple[Any, ...]
    _period: Hashable
    _baseline: Floats | None  # by period, at the centre of x; infinite where the hazard is 0 or 1
    _intercept: float  # in its place under a smooth baseline
    _set_by_period: tuple[Hashable, ...] = ()  # the baseline's columns that had one value in each

    @property
    def _beta(self) -> Floats:
        return self._estimates.values[len(self._estimates.values) - len(self._layout.names) :]

    def linear_predictor(self, new: Any) -> "pd.Series[float]":
        """x'b plus the offset; under `baseline=`, with that formula's terms and the Intercept."""
        intercept = self._estimates.values[0] if self._baseline is None else 0.0
        return self._linear_predictor(new, self._beta, intercept)

    def _chances(self, z: Floats) -> Floats:
        """Rows by (event, no event)."""
        chances = _core.level_probabilities(self.link, np.array([-np.inf, 0, np.inf]), -z.ravel())
        return chances.reshape(*z.shape, 2)

    def predict_hazard(self, new: Any) -> "pd.Series[float]":
        """The chance of the event in each row's own period, if it has not happened before."""
        rows = self._layout.read(new, self._period)
        z = self._layout.centred_predictor(rows, self._beta) + self._intercept
        if self._baseline is not None:
            z += self._baseline[
                convert.codes_in(self.periods, rows.column(self._period), self._period)
            ]
        return pd.Series(self._chances(z)[:, 0], rows.table.index, name="hazard", copy=False)

    def _refuse_frozen_baseline(self) -> None:
        """Only the period moves on, so a baseline in another column of ages would stand still."""
        encoder = self._layout.encoder
        if self._baseline is not None or not isinstance(encoder, Joined):
            return
        formula = encoder.parts[0]
        moving = [term for term in formula.terms_of_columns if _mentions(term, self._period)]
        for name in formula.variables:
            is_fixed = name not in self._set_by_period and any(_mentions(x, name) for x in moving)
            if name != self._period and not is_fixed:
                raise ValueError(
                    f"the baseline uses {name!r}, whose later values are unknown; write it in "
                    f"{self._period!r} alone, and put what stays fixed among the covariates"
                )

    def predict_survival(
        self, new: Any, times: Any, *, given: Hashable | None = None, ahead: bool = False
    ) -> pd.DataFrame:
        """The chance of no event from the fit's first period up to each of `times`: rows by times.

        The covariates are held at the row's values. `given` names a column of the last periods
        already survived, from which `times` count if `ahead`. Past the fit's last period a free
        baseline stays level, and a smooth one goes on.
        """
        asked, table = time_index(times), table_of_new_rows(new)
        convert.refuse_missing(convert.missing_rows(asked.array), "times", can_drop=False)
        rows = Rows(table, [] if given is None else [given], can_drop=False)
        self._refuse_frozen_baseline()
        path = PeriodPath(self.periods, self._period, is_smooth=self._baseline is None)
        if ahead:
            path.require_ages()
        marks = ages_ahead(rows, given, times).ravel() if ahead else as_column(asked, "times")
        periods, ends = path.through(marks)
        ends = ends.reshape(len(asked), len(table) if ahead else 1)
        skipped = 0 if given is None else path.count(periods, rows.column(given), given)
        if ahead and self._baseline is not None:
            warn_if_beyond(int(np.count_nonzero(skipped == len(periods))), given)
        moves, eta = self._period in self._layout.encoder.variables, None
        survival, so_far = np.ones((len(asked), len(table))), np.ones(len(table))
        for k in range(ends.max(initial=0)):
            if eta is None or moves:
                table.replace(self._period, path.label(periods, k).repeat(len(table)))
                eta = self._layout.centred_predictor(self._layout.read(table), self._beta)
            level = self._intercept if self._baseline is None else self._baseline[path.order[k]]
            so_far *= np.where(k < skipped, 1.0, self._chances(eta + level)[:, 1])
            if ahead:
                np.copyto(survival, so_far, where=ends == k + 1)
            else:
                survival[ends[:, 0] == k + 1] = so_far
        return marked(pd.DataFrame(survival.T, table.index, asked, copy=False), given)

    def _describe(self) -> tuple[str, str]:
        size = f"{self.nobs:,} rows, {self.events:,} events, {len(self.periods):,} periods"
        return f"Discrete hazard, {self.link} link", size

    def _sections(self) -> list[Section]:
        names = self._estimates.names
        first = len(names) - len(self._layout.names)
        coefficients = Section("Coefficients", names[first:], range(first, len(names)))
        return [coefficients, Section("Baseline", names[:first], range(first))]


def _as_grades(grades: Codes, sample: Sample) -> tuple[Codes, None]:
    """The kernel's slopes have the other sign, and so from now on has the sample's offset."""
    if sample.offset is not None:
        sample.offset = -sample.offset
    return grades[None], None


def _grade_part(
    periods: list[Any] | None, grade_of_cell: Codes, sample: Sample
) -> tuple[Codes, None]:
    name = sample.roles["period"]
    code = 0 if periods is None else convert.codes_in(periods, sample.column(name), name)
    return _as_grades(grade_of_cell[2 * code + ~read_events(sample)], sample)


def discrete_hazard(
    data: Any = None,
    *,
    period: Any,
    event: Any,
    covariates: Any = None,
    link: str = "logit",
    baseline: str | None = None,
    cluster: Any = None,
    counts: Any = None,
    weights: Any = None,
    offset: Any = None,
    missing: str = "raise",
    threads: int | None = None,
) -> DiscreteHazardResult:
    """Fit P(event in a period | none before) = F(baseline + x'b + offset).

    Args:
        period: Which period the row is; the data have a row for each subject and period.
        link: "logit", "probit" or "cloglog".
        baseline: A formula for a smooth baseline, such as "bs(month, df=4)". Without it, each
            period has a parameter of its own. One with no event has none, and a hazard of exactly
            0; so has one with nothing but events, and a hazard of 1.

    The other arguments are those of `cox`.
    """
    convert.check_choice("link", link, ("logit", "probit", "cloglog"))
    if baseline is not None and not isinstance(baseline, str):
        raise TypeError(f"baseline must be a formula, not {baseline!r}")
    roles = {"period": period, "event": event, "cluster": cluster, "counts": counts}
    roles |= {"weights": weights, "offset": offset}
    sample: Sample
    tally = None
    if is_dask(data):
        from ordsurv._dask import ratings

        refuse_pieces(None, data.columns)
        sample = tally = ratings.survey_periods(data, covariates, roles, missing, baseline)
    else:
        encoder, sample = read_inputs(data, covariates, roles, missing, leading=baseline)
        refuse_pieces(data, sample.table.names)
        warn_if_partly_watched(data, sample.table)
    sample.require("period")
    failed, name, is_free = read_events(sample), sample.roles["period"], baseline is None
    code, periods = convert.factorize(sample.column(name))
    periods = [*map(convert.plain, periods)]
    if np.inf in periods or -np.inf in periods:
        raise ValueError(f"column {name!r} has an infinite period")
    if is_free and len(periods) > MAX_PERIODS:
        raise ValueError(
            f"column {name!r} has {len(periods):,} periods, and a free baseline at most "
            f"{MAX_PERIODS:,}; cut time into periods with split_periods, or pass baseline="
        )
    read = encoder if tally is None else tally.reader.encoder.parts[0]
    others = [x for x in read.parts[0].variables if x != name] if isinstance(read, Joined) else ()
    set_by_period = tuple(x for x in others if convert.is_set_by(code, sample.column(x)))
    cell = 2 * code * is_free + ~failed
    totals = _core.tally(cell, 2 * (len(periods) if is_free else 1), sample.weight, None).reshape(
        -1, 2
    )
    fitted = totals.min(axis=1) > 0
    if not fitted.any():
        raise ValueError(f"no period of {name!r} has rows both with and without an event")
    lowest = 3 * (fitted.cumsum() - 1)  # a baseline's cuts are -inf, itself, inf
    grade_of_cell = np.where(fitted[:, None], lowest[:, None] + [0, 1], -1).astype(np.int32).ravel()

    design = Design(encoder, sample) if tally is None else tally.survey.designs[0]
    baselines = [f"period[{x}]" for x, kept in zip(periods, fitted, strict=False) if kept]
    model = _PeriodModel(
        link,
        (name,),
        (Scale((1, 0), (0, 1)),),
        design.layout.names,
        baselines=tuple(baselines) if is_free else ("Intercept",),
    )
    check_parameters(model.names)
    count, start = len(model.baselines), np.zeros(len(model.names))
    start[:count] = [
        QUANTILES[link](share)
        for share in (totals[:, 0] / totals.sum(axis=1))[fitted].clip(1e-12, 1 - 1e-12)
    ]
    with Workers(threads) as workers:
        if tally is None:
            grades = _as_grades(_core.look_up(grade_of_cell, cell), sample)
            del code, cell
            likelihood = RatingLikelihood(model, design, sample, *grades, 1, workers)
            del grades
        else:
            grade = partial(_grade_part, periods if is_free else None, grade_of_cell)
            likelihood = ratings.SpreadRatings(model, tally, grade, 1)
        likelihood.use_link(link)
        at = likelihood(start)
        if at is not None:
            check_identified(at.information, at.gross, model.names, " within the periods" * is_free)
        best = maximise(likelihood, start, at)
        products = likelihood.score_products(best.point) if sample.is_robust else None

    jacobian = np.diag(np.concatenate([np.ones(count), -design.scale]))
    jacobian[:count, count:] = design.layout.centre * design.scale
    values = jacobian @ best.point
    values[:count] -= sample.offset_centre
    runaway, reasons = report_runaway_margins(model, best.runaway)
    estimates = estimates_at(
        best, model.names, values, jacobian, products, runaway, sample.complexity
    )
    if not best.converged:
        warn_unconverged(reasons)
    levels = np.where(totals[:, 0] > 0, np.inf, -np.inf)
    levels[fitted] = best.point[:count]
    return DiscreteHazardResult(
        _estimates=estimates,
        _layout=design.layout,
        _errors=sample.describe_errors(),
        _basis=Basis.of("a likelihood of events by period", totals.sum(axis=0)),
        nobs=sample.nobs,
        events=sample.tally(failed),
        link=link,
        periods=tuple(periods),
        _period=name,
        _baseline=levels if is_free else None,
        _intercept=0.0 if is_free else float(levels[0]),
        _set_by_period=set_by_period,
    )
