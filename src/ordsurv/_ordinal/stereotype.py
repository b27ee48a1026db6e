"""The stereotype model (Anderson, 1984), whose ordered scores may tie at the maximum.

It is the adjacent-category model with a slope of gap_k * x'b at step k. The optimiser moves the
gaps. Their size trades with that of b, so each step keeps it level.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from ordsurv._arrays import Floats, Mask
from ordsurv._design.inputs import read_inputs
from ordsurv._design.matrix import check_parameters
from ordsurv._design.sample import Rows
from ordsurv._engine.blocks import Workers
from ordsurv._engine.bounds import bounded_step
from ordsurv._engine.curvature import flat_parameters, solve
from ordsurv._engine.inference import (
    Estimates,
    covariance,
    describe_separation,
    warn_at_edge,
    warn_unconverged,
)
from ordsurv._engine.newton import Evaluation, Maximum, maximise
from ordsurv._ordinal.regression import Regression
from ordsurv._ordinal.results import OutcomeResult
from ordsurv._ordinal.steps import StepLikelihood
from ordsurv._ordinal.terms import softmax
from ordsurv._results.printing import Section, sections_of

_MOST_MULTINOMIAL = 1000  # parameters; a larger multinomial fit is not worth its start
_ROUGH = 0.01  # the share of its first gain that the multinomial fit may leave


def _parts(columns: Sequence[str], labels: Sequence[Any]) -> dict[str, list[str]]:
    return {
        "Coefficients": list(columns),
        "Intercepts": [f"intercept:{label}" for label in labels[1:]],
        "Scores": [f"score:{label}" for label in labels[1:-1]],
    }


@dataclass(frozen=True, eq=False, repr=False)
class StereotypeResult(OutcomeResult):
    """What `ordsurv.stereotype` returns."""

    ordered: bool

    @property
    def scores(self) -> "pd.Series[float]":
        """The score of each level in the fit, from 0 to 1."""
        levels = pd.Index(self._used_levels, name=self._model.raters[0])
        return pd.Series(self._split()[2], levels, name="score")

    def linear_predictor(self, new: Any) -> "pd.Series[float]":
        """x'b: the log odds of the highest level against the lowest, less its intercept."""
        return self._linear_predictor(new, self._split()[0])

    def _split(self) -> tuple[Floats, Floats, Floats]:
        first = len(self._layout.names)
        beta, intercepts, scores = np.split(
            self._estimates.values, [first, first + len(self._used_levels) - 1]
        )
        return beta, np.concatenate([[0.0], intercepts]), np.concatenate([[0.0], scores, [1.0]])

    def _marginal(self, rows: Rows, rater: int) -> Floats:
        beta, intercepts, scores = self._split()
        at_centre = intercepts + scores * self._layout.predictor_at_centre(beta)
        return softmax(at_centre + np.outer(self._layout.centred_predictor(rows, beta), scores))

    def _title(self) -> str:
        return f"Stereotype regression, {'ordered' if self.ordered else 'unordered'} scores"

    def _sections(self) -> list[Section]:
        return sections_of(_parts(self._layout.names, self._used_levels))


class _Search:
    """Points are the adjacent thresholds, the gaps and b, on the centred and scaled columns."""

    def __init__(self, fit: Regression) -> None:
        self._fit, self._steps = fit, fit.form.levels - 1
        self.likelihood = StepLikelihood(
            fit.likelihood.rows, replace(fit.form, family="stereotype")
        )
        self.gaps = slice(self._steps, 2 * self._steps)
        self._is_gap = np.zeros(self.likelihood.form.size, bool)
        self._is_gap[self.gaps] = True
        totals = self.likelihood.rows.totals
        below = totals.cumsum()[:-1] / totals.sum()
        self._together = np.minimum.outer(below, below) - np.outer(below, below)  # of [Y <= k]

    def free(self, point: Floats, ordered: bool) -> Mask:
        """The parameters of the model with the ties at `point` imposed, and one gap held."""
        free = ~(self._is_gap & (point == 0) & ordered)
        free[self._steps + np.abs(point[self.gaps]).argmax()] = False
        return free

    def _climb(self, point: Floats, ordered: bool) -> Maximum:
        gaps = self.gaps

        def objective(point: Floats) -> Evaluation | None:
            at = self.likelihood(point)
            if not np.isfinite(at.loglik + at.information.sum()):
                return None
            stiff, pull = at.information.copy(), at.information[gaps, gaps] @ point[gaps]
            stiff[gaps, gaps] += 10 * np.outer(pull, pull / (pull @ point[gaps] + 1e-300))
            at.step = bounded_step(at.gradient, stiff, point, self._is_gap & ordered)
            return at

        best = maximise(objective, point, objective(point))
        free = self.free(best.point, ordered)
        flat = flat_parameters(best.last.information[free][:, free], best.last.gross[free])
        best.runaway[free] |= flat
        best.converged &= not flat.any()
        return best

    def _rank_one(self) -> Iterator[tuple[Floats, Floats, Floats]]:
        """The gaps and b nearest the multinomial fit, if that is small enough; the mean row."""
        form, rows, steps = self._fit.form, self.likelihood.rows, self._steps
        wide = replace(form, nominal=form.location, location=())
        if wide.size > _MOST_MULTINOMIAL:
            return
        multinomial = StepLikelihood(rows, wide)
        point = multinomial.start()
        at = multinomial(point)
        gain = float(solve(at.information, at.gross, at.gradient) @ at.gradient)
        point = maximise(multinomial, point, at, _ROUGH * gain).point
        # With no slopes the information is a multiple of X'X, which measures the logits' errors.
        gram = at.information[::steps, ::steps]
        mean = gram[0, 1:] / gram[0, 0]
        effects = point[steps:].reshape(-1, steps)
        logits = np.column_stack([np.zeros(len(effects)), -effects.cumsum(axis=1)])
        share = rows.totals / rows.totals.sum()
        logits -= (logits @ share)[:, None]
        spread = logits.T @ (gram[1:, 1:] / gram[0, 0] - np.outer(mean, mean)) @ logits
        root = np.sqrt(share)
        leading = np.linalg.eigh(root[:, None] * spread * root)[1][:, -1]
        gaps, beta = np.diff(leading / root), logits @ (leading * root)
        if gaps.any():
            yield gaps, beta, mean

    def best(self, ordered: bool) -> Maximum:
        steps = self._steps
        adjacent = self._fit.climb(enough=1e-6 * self._fit.sample.mean_weight)
        thresholds, beta = adjacent.point[:steps], adjacent.point[steps:]
        starts = [np.concatenate([thresholds, np.ones(steps), beta])]
        free_starts = []
        for gaps, beta, mean in self._rank_one():
            free_starts.append(self._start(gaps, beta, mean))
            # Scores that rise and then fall have an ordered part under either sign of b.
            contrasts = gaps @ self._together
            signs = [s for s in (1, -1) if min((s * gaps).max(), (s * contrasts).max()) > 0]
            starts += [self._start((sign * gaps).clip(0), sign * beta, mean) for sign in signs]
        best = _highest([self._climb(start, True) for start in starts])
        if ordered:
            return best
        return _highest([self._climb(start, False) for start in [best.point, *free_starts]])

    def _start(self, gaps: Floats, beta: Floats, mean: Floats) -> Floats:
        """With thresholds that give the mean row each level's share."""
        thresholds = self._fit.likelihood.start()[: self._steps] + gaps * (mean @ beta)
        return np.concatenate([thresholds, gaps / np.abs(gaps).max(), beta * np.abs(gaps).max()])

    def restore_units(self, point: Floats) -> tuple[Floats, Floats]:
        """The reported b, intercepts and scores, and their Jacobian."""
        rows, steps, width = self.likelihood.rows, self._steps, len(point) - 2 * self._steps
        rise, beta = point[self.gaps].cumsum(), point[2 * steps :] * rows.scale
        total, at_centre, earlier = rise[-1], rows.centre @ beta, np.tri(steps)
        intercepts, scores = -point[:steps].cumsum() - rise * at_centre, rise[:-1] / total
        jacobian = np.zeros((len(point) - 1, len(point)))
        jacobian[:width, self.gaps] = beta[:, None]
        jacobian[:width, 2 * steps :] = np.diag(total * rows.scale)
        jacobian[width : width + steps] = -np.hstack(
            [earlier, at_centre * earlier, np.outer(rise, rows.centre * rows.scale)]
        )
        jacobian[width + steps :, self.gaps] = (earlier[:-1] - scores[:, None]) / total
        return np.concatenate([total * beta, intercepts, scores]), jacobian


def _highest(maxima: list[Maximum]) -> Maximum:
    """The first of those that rounding cannot tell from the highest."""
    top = max(found.last.loglik for found in maxima)
    return next(found for found in maxima if found.last.loglik >= top - 1e-11 * abs(top))


def _describe_ties(labels: Sequence[Any], gaps: Floats) -> str:
    runs = groupby(zip(np.cumsum([False, *(gaps != 0)]), labels, strict=True), lambda x: x[0])
    groups = [[repr(label) for _, label in run] for _, run in runs]
    tied = "; ".join(" = ".join(group) for group in groups if len(group) > 1)
    return tied and (
        f"The maximum has tied scores ({tied}): the covariates do not tell those levels apart in "
        "the stated order. The standard errors are those of the model with the ties imposed."
    )


def stereotype(
    data: Any = None,
    *,
    outcome: Any,
    covariates: Any = None,
    levels: Sequence[Any] | None = None,
    ordered: bool = True,
    cluster: Any = None,
    counts: Any = None,
    weights: Any = None,
    missing: str = "raise",
    threads: int | None = None,
) -> StereotypeResult:
    """Fit log(P(Y = k) / P(Y = lowest)) = intercept_k + score_k * x'b, with scores from 0 to 1.

    Neighbouring scores often tie at the maximum. The fit has then converged, and warns.

    Args:
        data: A frame or a dict of arrays. Without one, the roles are the arrays themselves.
        outcome: Numbers, an ordered categorical, or text with `levels`; at least three levels.
        covariates: A list of column names, or the right-hand side of a formula; at least one.
        levels: From lowest to highest.
        ordered: False lets the scores between the ends come in any order.
        cluster: Gives sandwich errors, summed within clusters.
        counts: A row stands for this many identical rows.
        weights: Sampling weights, which turn on the sandwich.
        missing: "raise", or "drop" to leave out rows with a missing value.
        threads: Defaults to the usable cores; the result does not depend on it.
    """
    if not isinstance(ordered, bool | np.bool_):
        raise ValueError(f"ordered must be True or False, not {ordered!r}")
    roles = {"outcome": outcome, "cluster": cluster, "counts": counts, "weights": weights}
    encoder, sample = read_inputs(data, covariates, roles, missing)
    fit = Regression(sample, encoder, levels, "adjacent", "logit")
    scale, width = fit.model.scales[0], len(fit.layout.names)
    labels = [scale.levels[position] for position in scale.used]
    if len(labels) < 3:
        raise ValueError(
            f"column {fit.model.raters[0]!r} has two levels, and scores need at least three"
        )
    if not width:
        raise ValueError("stereotype needs a covariate, since the scores multiply its effect")
    names = tuple(name for part in _parts(fit.layout.names, labels).values() for name in part)
    check_parameters(names)

    with Workers(threads) as workers:
        fit.pack(workers, replace(fit.form, family="stereotype"))
        search = _Search(fit)
        best = search.best(ordered)
        products = search.likelihood.score_products(best.point) if sample.is_robust else None

    values, jacobian = search.restore_units(best.point)
    free, at = search.free(best.point, ordered), best.last
    runaway = np.zeros(len(names), bool)
    sizes = np.abs(values[:width]) * search.likelihood.rows.reach / search.likelihood.rows.scale
    runaway[:width] = best.runaway[-width:] & (sizes.max() > 5)
    reasons = describe_separation(names, runaway)
    if best.runaway.any() and not reasons:
        runaway[width + len(labels) - 1 :] = True
        reasons = ["the scores are not identified, as when no covariate has an effect"]
    square = np.ix_(free, free)
    cov, _ = covariance(
        at.information[square], at.gross[free], None if products is None else products[square],
        jacobian[:, free], runaway,
    )  # fmt: skip
    if not best.converged:
        warn_unconverged(reasons)
    elif ordered:
        warn_at_edge(_describe_ties(labels, best.point[search.gaps]))
    estimates = Estimates(names, values, cov, at.loglik, best.converged, len(names))
    errors, basis = sample.describe_errors(), fit.likelihood.rows.basis
    return StereotypeResult(
        estimates, fit.layout, errors, basis, sample.nobs, fit.model, bool(ordered)
    )
