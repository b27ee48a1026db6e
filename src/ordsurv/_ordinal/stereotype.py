"""The stereotype model (Anderson, 1984), which estimates the spacing of the levels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
import scipy

from ordsurv._arrays import Floats
from ordsurv._design.inputs import read_inputs
from ordsurv._design.matrix import check_parameters
from ordsurv._design.sample import Rows
from ordsurv._engine.blocks import Workers
from ordsurv._engine.inference import (
    describe_separation,
    estimates_at,
    warn_at_edge,
    warn_unconverged,
)
from ordsurv._ordinal.regression import Regression
from ordsurv._ordinal.results import OutcomeResult
from ordsurv._ordinal.scores import ScoreSearch
from ordsurv._results.printing import Section, sections_of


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
        return scipy.special.softmax(
            at_centre + np.outer(self._layout.centred_predictor(rows, beta), scores), axis=-1
        )

    def _title(self) -> str:
        return f"Stereotype regression, {'ordered' if self.ordered else 'unordered'} scores"

    def _sections(self) -> list[Section]:
        return sections_of(_parts(self._layout.names, self._used_levels))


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
    if not isinstance(ordered, (bool, np.bool_)):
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
        search = ScoreSearch(fit)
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
    held = replace(best, last=replace(at, information=at.information[square], gross=at.gross[free]))
    products = None if products is None else products[square]
    estimates = estimates_at(
        held, names, values, jacobian[:, free], products, runaway, sample.complexity
    )
    if not best.converged:
        warn_unconverged(reasons)
    elif ordered:
        warn_at_edge(_describe_ties(labels, best.point[search.gaps]))
    errors, basis = sample.describe_errors(), fit.likelihood.rows.basis
    return StereotypeResult(
        estimates, fit.layout, errors, basis, sample.nobs, fit.model, bool(ordered)
    )
