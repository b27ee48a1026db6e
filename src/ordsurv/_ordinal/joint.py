"""Several raters in one model, by composite likelihood (Hirk, Hornik and Vana, 2019)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ordsurv._arrays import Array
from ordsurv._design.columns import check_choice
from ordsurv._design.frames import is_dask
from ordsurv._design.inputs import read_inputs
from ordsurv._design.matrix import Design, check_parameters
from ordsurv._design.sample import Sample
from ordsurv._engine.blocks import Workers
from ordsurv._engine.inference import estimates_at, warn_unconverged
from ordsurv._engine.newton import ROUGHLY, Maximum, highest, maximise
from ordsurv._ordinal.composite import CompositeLikelihood
from ordsurv._ordinal.correlations import STRUCTURES, Structure
from ordsurv._ordinal.joint_result import MultivariateOrdinalResult
from ordsurv._ordinal.likelihood import RatingLikelihood
from ordsurv._ordinal.margins import fit_margins, report_runaway_margins
from ordsurv._ordinal.panel import count_pairs, read_ratings, report_runaway_correlations
from ordsurv._ordinal.parameters import RatingModel

_ORDERS = {"pairwise": 2, "tripletwise": 3}


def _climb(
    terms: RatingLikelihood, structure: Structure, shared: Array, order: int, enough: float
) -> tuple[CompositeLikelihood, Maximum]:
    """Each likelihood starts from the rough maximum of the cheaper one before it."""
    objective = CompositeLikelihood(terms, structure, 2)
    point = objective.start(fit_margins(terms, enough).point, shared > 0)
    if order == 3:
        point = maximise(objective, point, objective(point), enough).point
        objective = CompositeLikelihood(terms, structure, 3)
    best = maximise(objective, point, objective(point))
    for index in terms.model.correlation_index[structure.in_doubt(shared)]:
        point = best.point.copy()
        point[index] *= -1
        if (at := objective(point)) and at.loglik > best.last.loglik - 100 * enough:
            best = highest([best, maximise(objective, point, at)])
    return objective, best


def multivariate_ordinal(
    data: Any = None,
    *,
    outcomes: Any,
    covariates: Any = None,
    link: str = "probit",
    levels: Sequence[Any] | Mapping[Any, Sequence[Any]] | None = None,
    coefficients: str = "separate",
    thresholds: str = "separate",
    correlation: str = "general",
    by: Any = None,
    likelihood: str = "pairwise",
    sensitivity: str = "hessian",
    cluster: Any = None,
    counts: Any = None,
    weights: Any = None,
    offset: Any = None,
    missing: str = "raise",
    threads: int | None = None,
) -> MultivariateOrdinalResult:
    """Fit several raters together, with correlated errors.

    Rater j gives level k when threshold_j,k-1 < x'b_j + offset + e_j <= threshold_j,k.

    Args:
        data: A frame or a dict of arrays. Without one, the roles are the arrays themselves.
        outcomes: One column for each rater. A gap means "not rated"; a row with no rating at all
            is left out.
        covariates: A list of column names, or the right-hand side of a formula.
        link: "probit", or "logit" for logistic errors joined by a t copula.
        levels: From lowest to highest: one list, or a dict by rater.
        coefficients: "separate" for each rater, or "shared".
        thresholds: "separate", or "shared" among raters on one scale.
        correlation: "general", "equal", or "ar1" by position in `outcomes`.
        by: The correlations are estimated for each level of this column.
        likelihood: "pairwise" or "tripletwise".
        sensitivity: How Godambe's H is found: "hessian", or "scores" for the outer products of
            the terms' scores, which hold only if the model is right.
        cluster: Scores are summed within clusters, such as a firm's years.
        counts: A row stands for this many identical rows.
        weights: Sampling weights.
        offset: A term whose coefficient is 1, for every rater.
        missing: "raise", or "drop" to leave out rows that lack something other than a rating.
        threads: Defaults to the usable cores; the result does not depend on it.
    """
    check_choice("link", link, ("probit", "logit"))
    check_choice("coefficients", coefficients, ("separate", "shared"))
    check_choice("thresholds", thresholds, ("separate", "shared"))
    check_choice("correlation", correlation, STRUCTURES)
    check_choice("likelihood", likelihood, _ORDERS)
    check_choice("sensitivity", sensitivity, ("hessian", "scores"))
    roles = {"by": by, "cluster": cluster, "counts": counts, "weights": weights, "offset": offset}
    own_thresholds, own_coefficients = thresholds == "separate", coefficients == "separate"
    # Centring gives each rater's own slopes an intercept, which shared thresholds cannot absorb.
    centred, tally = own_thresholds or not own_coefficients, None
    sample: Sample
    if is_dask(data):
        from ordsurv._dask import ratings

        sample = tally = ratings.survey_raters(data, covariates, roles, missing, outcomes, centred)
    else:
        encoder, sample = read_inputs(data, covariates, roles, missing, outcomes)
    scales, grades = read_ratings(sample, levels, shared=not own_thresholds)
    group, groups = sample.groups("by")
    design = Design(encoder, sample, centred) if tally is None else tally.survey.designs[0]
    structure = STRUCTURES[correlation](sample.raters)
    model = RatingModel(
        link, structure.raters, scales, design.layout.names, own_thresholds, own_coefficients,
        structure, sample.roles["by"], groups,
    )  # fmt: skip
    check_parameters(model.names)
    shared = count_pairs(model, grades, group, sample.counts)
    order = min(_ORDERS[likelihood], len(scales))

    with Workers(threads) as workers:
        if tally is None:
            terms = RatingLikelihood(model, design, sample, grades, group, order, workers)
        else:
            terms = ratings.SpreadRatings(model, tally, partial(ratings.grade_raters, model), order)
        objective, best = _climb(terms, structure, shared, order, ROUGHLY * sample.mean_weight)
        products = objective.score_products(best.point)
        at = (objective(best.point, outer=True) if sensitivity == "scores" else None) or best.last

    natural, to_natural, _ = objective.natural(best.point)
    values, to_reported = model.restore_units(natural, design.layout, design.scale)
    separated, reasons = report_runaway_margins(model, best.runaway)
    at_edge, more_reasons = report_runaway_correlations(model, values, best.runaway, shared)
    estimates = estimates_at(
        replace(best, last=at), model.names, values, to_reported @ to_natural, products,
        separated | at_edge,
    )  # fmt: skip
    if not best.converged:
        warn_unconverged(reasons + more_reasons)
    return MultivariateOrdinalResult(
        _estimates=estimates,
        _layout=design.layout,
        _errors=sample.describe_errors("Godambe" + (" from scores" if at is not best.last else "")),
        _basis=replace(
            terms.basis(f"a {likelihood} likelihood"), details=(sample.clusters, at is best.last)
        ),
        nobs=sample.nobs,
        _model=model,
        likelihood=likelihood,
        _correlation=correlation,
        _rated=tuple(map(sample.tally, grades >= 0)),
    )
