"""A regression of one rating, from its inputs to its estimates."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ordsurv._arrays import Floats
from ordsurv._design.columns import rows_text
from ordsurv._design.covariates import Encoder
from ordsurv._design.matrix import Design, check_parameters
from ordsurv._design.sample import Sample
from ordsurv._design.scales import learn_scale
from ordsurv._engine.blocks import Workers
from ordsurv._engine.curvature import check_identified, is_identified
from ordsurv._engine.inference import Estimates, describe_separation, estimates_at
from ordsurv._engine.newton import Evaluation, Maximum
from ordsurv._ordinal.parameters import RatingModel
from ordsurv._ordinal.steps import Form, RatedRows, StepLikelihood
from ordsurv._ordinal.terms import Terms

_LARGEST_LOG_SCALE = 150.0  # at zero, beside that at the centre; its square must stay a float


class Regression:
    """Reads the rating and the columns. `pack` then makes `likelihood`, the objective."""

    def __init__(
        self, sample: Sample, covariates: Encoder, levels: Any, family: str, link: str,
        nominal: Encoder | None = None, scale: Encoder | None = None,
    ) -> None:  # fmt: skip
        sample.require("outcome")
        self.sample, name = sample, sample.roles["outcome"]
        rating, positions = learn_scale(sample.column(name), name, levels)
        sample.warn_of_lost_levels(name, (rating.levels[k] for k in rating.used))
        self.grades = rating.grades(positions)
        designs = [self._design(e) if e else None for e in (covariates, nominal, scale)]
        self.designs = [design for design in designs if design]
        self.layout = self.designs[0].layout
        self.model = RatingModel(link, (name,), (rating,), self.layout.names)
        layouts = [design.layout if design else None for design in designs]
        self.terms = Terms(family, layouts[1], layouts[2])
        ends = accumulate((len(design.names) if design else 0 for design in designs), initial=0)
        location, own, third = (range(*span) for span in pairwise(ends))
        self.form = Form(family, link, len(rating.used), own, location, third)
        for column in self.terms.nominal.names if self.terms.nominal else ():
            if column in self.layout.names:
                raise ValueError(
                    f"column {column!r} is in both covariates and nominal; its nominal terms "
                    "include any common slope, so leave it out of covariates"
                )

    def _design(self, encoder: Encoder) -> Design:
        return Design(encoder, self.sample)

    def _rows(self, largest: Form, workers: Workers) -> RatedRows:
        return RatedRows(self.sample, self.designs, self.grades, largest, workers)

    def add_trend(self, columns: Sequence[int], steps: Floats) -> None:
        """The optimiser sees steps of mean 0 and range 1, whatever their units."""
        self.terms = replace(self.terms, trend=tuple(columns), steps=tuple(steps.tolist()))
        self.form = replace(self.form, third=columns, steps=(steps - steps.mean()) / np.ptp(steps))

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.terms.names(self.model)

    def pack(self, workers: Workers, largest: Form | None = None) -> None:
        check_parameters(self.names)
        rows = self._rows(largest or self.form, workers)
        self.likelihood = rows.likelihood(self.form)
        self._scale = self.form.by_parameter(rows.scale, 1.0)
        self._centre = self.form.by_parameter(rows.centre, 0.0)

    def release(self) -> None:
        """Lets the packed columns go; `conclude` must then be given the score products."""
        del self.likelihood

    def check_identified(self, stage: StepLikelihood, point: Floats, at: Evaluation) -> None:
        """Refuses columns that repeat others. A term that only lacks rows at some levels goes on,
        to be reported with those that have no finite estimate."""
        form, rows, names = stage.form, stage.rows, self.names
        if form.third:  # a scale's own curvature may have either sign
            at = stage(point, outer=True)
        if (form.third or rows.offset is None) and is_identified(at.information, at.gross):
            return
        if form.third and form.levels == 2:  # only where slopes are zero may a scale mimic them
            moved, slopes = point.copy(), slice(1, form.slopes.stop)
            moved[slopes] += np.copysign(0.1, point[slopes])
            at = stage(moved, outer=True)
            check_identified(at.information, at.gross, names, " with only two levels")
        columns, labels = form.third, names[form.slopes.stop :]
        if not form.third:
            nominal = self.terms.nominal.names if self.terms.nominal else ()
            columns, labels = [*form.nominal, *form.location], nominal + self.layout.names
        # No offset, since far into a tail a row's curvature vanishes.
        plain = Form(form.family, "logit", form.levels, (), columns)
        probe = rows.likelihood(plain, with_offset=False)
        at = probe(probe.start())
        check_identified(at.information, at.gross, names[: form.levels - 1] + labels, "")

    def restore_units(self, point: Floats) -> tuple[Floats, Floats]:
        """From parameters of the centred, scaled columns to the reported ones; the Jacobian."""
        form, jacobian, centre = self.form, np.diag(self._scale), self._centre
        steps, third = form.levels - 1, slice(form.slopes.stop, None)
        if form.steps is not None:
            given = np.array(self.terms.steps)
            jacobian[third] /= np.ptp(given)
            jacobian[form.first_slope + np.array(form.third)] -= given.mean() * jacobian[third]
            jacobian[:steps] += np.outer(given, centre[third] @ jacobian[third])
        jacobian[:steps] += centre[form.slopes] @ jacobian[form.slopes]
        for first in range(steps, form.first_slope, steps):
            jacobian[:steps] -= centre[first] * jacobian[first : first + steps]
        values = jacobian @ point
        values[:steps] += self.sample.offset_centre
        if self.terms.scale:
            # The optimiser's scale is 1 at the columns' centre, and the reported one at zero.
            logs = centre[third] * values[third]
            if abs(logs.sum()) > _LARGEST_LOG_SCALE:
                name = self.terms.scale.names[int(np.abs(logs).argmax())]
                raise ValueError(
                    f"column {name!r} lies so far from zero that the thresholds there overflow; "
                    "centre it for use in scale"
                )
            scaled, unit = slice(form.slopes.stop), np.exp(logs.sum())
            jacobian[scaled] += np.outer(values[scaled], centre[third] @ jacobian[third])
            jacobian[scaled] *= unit
            values[scaled] *= unit
        return values, jacobian

    def conclude(
        self, best: Maximum, products: Floats | None = None
    ) -> tuple[Estimates, list[str]]:
        """The estimates, and if the search did not converge the reasons."""
        if products is None and self.sample.is_robust:
            products = self.likelihood.score_products(best.point)
        values, jacobian = self.restore_units(best.point)
        runaway, steps = best.runaway.copy(), self.form.levels - 1
        if runaway[steps:].any():  # thresholds drift along with a coefficient
            runaway[:steps] = False
        estimates = estimates_at(
            best, self.names, values, jacobian, products, runaway, self.sample.complexity
        )
        return estimates, describe_separation(self.names, runaway)

    def describe_crossings(self, best: Maximum) -> str:
        """A warning's text, or nothing if every fitted row has proper probabilities."""
        if not (count := self.likelihood.count_crossings(best.point)):
            return ""
        return (
            f"The cumulative curves cross at {rows_text(count)} of the fit, where a level that "
            'was not observed gets a negative probability; family="adjacent" or "sequential" in '
            "ordsurv.ordinal cannot cross."
        )
