"""The cumulative-link model of one ordered outcome."""

from collections.abc import Sequence
from typing import Any

from ordsurv._design.columns import check_choice
from ordsurv._design.inputs import read_inputs
from ordsurv._design.matrix import Design, check_parameters
from ordsurv._design.scales import learn_scale
from ordsurv._engine.blocks import Workers
from ordsurv._engine.inference import Estimates, covariance, warn_unconverged
from ordsurv._ordinal.likelihood import RatingLikelihood
from ordsurv._ordinal.links import QUANTILES
from ordsurv._ordinal.margins import fit_margins, report_runaway_margins
from ordsurv._ordinal.parameters import RatingModel
from ordsurv._ordinal.results import OrdinalResult


def ordinal(
    data: Any = None,
    *,
    outcome: Any,
    covariates: Any = None,
    link: str = "logit",
    levels: Sequence[Any] | None = None,
    cluster: Any = None,
    counts: Any = None,
    weights: Any = None,
    offset: Any = None,
    missing: str = "raise",
    threads: int | None = None,
) -> OrdinalResult:
    """Fit P(Y <= k) = F(threshold_k - x'b - offset): a positive coefficient moves Y up.

    Args:
        data: A frame or a dict of arrays. Without one, the roles are the arrays themselves.
        outcome: Numbers, an ordered categorical, or text with `levels`.
        covariates: A list of column names, or the right-hand side of a formula.
        link: "logit", "probit", "cloglog", "loglog" or "cauchit".
        levels: From lowest to highest. Letter case and spaces do not matter. A level that no row
            has is left out of the fit, and predicted with probability zero.
        cluster: Gives sandwich errors, summed within clusters.
        counts: A row stands for this many identical rows.
        weights: Sampling weights, which turn on the sandwich.
        offset: A term whose coefficient is 1.
        missing: "raise", or "drop" to leave out rows with a missing value.
        threads: Defaults to the usable cores; the result does not depend on it.
    """
    check_choice("link", link, QUANTILES)
    roles = {"outcome": outcome, "cluster": cluster, "counts": counts, "weights": weights}
    encoder, sample = read_inputs(data, covariates, roles | {"offset": offset}, missing)
    name = sample.roles["outcome"]
    scale, positions = learn_scale(sample.column(name), name, levels)
    design = Design(encoder, sample)
    model = RatingModel(link, (name,), (scale,), design.layout.names)
    check_parameters(model.names)

    with Workers(threads) as workers:
        grades = scale.grades(positions)[None]
        likelihood = RatingLikelihood(model, design, sample, grades, None, 1, workers)
        best = fit_margins(likelihood)
        products = likelihood.score_products(best.point) if sample.is_robust else None

    values, jacobian = model.restore_units(best.point, design.layout, design.scale)
    runaway, reasons = report_runaway_margins(model, best.runaway)
    cov, _ = covariance(best.last.information, best.last.gross, products, jacobian, runaway)
    if not best.converged:
        warn_unconverged(reasons)
    estimates = Estimates(model.names, values, cov, best.last.loglik, best.converged, len(values))
    errors, basis = sample.describe_errors(), likelihood.basis("a full likelihood of one rating")
    return OrdinalResult(estimates, design.layout, errors, basis, sample.nobs, model)
