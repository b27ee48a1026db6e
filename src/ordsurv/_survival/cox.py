"""Cox's proportional hazards model."""

from typing import Any

import numpy as np

from ordsurv._design.columns import check_choice
from ordsurv._design.inputs import read_inputs
from ordsurv._design.matrix import Design
from ordsurv._engine.blocks import Workers
from ordsurv._engine.curvature import check_identified
from ordsurv._engine.inference import Estimates, covariance, describe_separation, warn_unconverged
from ordsurv._engine.newton import maximise
from ordsurv._results.comparison import Basis
from ordsurv._survival.cox_result import Baseline, CoxResult
from ordsurv._survival.follow_up import read_follow_up
from ordsurv._survival.partial_likelihood import PartialLikelihood
from ordsurv._survival.risk_sets import find_risk_sets


def cox(
    data: Any = None,
    *,
    time: Any,
    event: Any,
    covariates: Any = None,
    entry: Any = None,
    strata: Any = None,
    cluster: Any = None,
    counts: Any = None,
    weights: Any = None,
    offset: Any = None,
    ties: str = "efron",
    missing: str = "raise",
    threads: int | None = None,
) -> CoxResult:
    """Fit Cox's model: hazard(t) = baseline(t) * exp(x'b + offset).

    Args:
        data: A frame or a dict of arrays. Without one, the roles are the arrays themselves.
        time: When the row ends. A row is at risk on (entry, time].
        event: Whether it ends in the event: boolean or 0/1.
        covariates: A list of column names, or the right-hand side of a formula.
        entry: When the row starts, for late entry and for time-varying covariates.
        strata: Each level gets its own baseline.
        cluster: Gives sandwich errors, summed within clusters.
        counts: A row stands for this many identical rows.
        weights: Sampling weights, which turn on the sandwich.
        offset: A term whose coefficient is 1.
        ties: "efron" or "breslow".
        missing: "raise", or "drop" to leave out rows with a missing value.
        threads: Defaults to the usable cores; the result does not depend on it.
    """
    check_choice("ties", ties, ("efron", "breslow"))
    roles = {"time": time, "event": event, "entry": entry, "strata": strata, "cluster": cluster}
    roles |= {"counts": counts, "weights": weights, "offset": offset}
    encoder, sample = read_inputs(data, covariates, roles, missing)
    follow_up = read_follow_up(sample)
    stratum, labels = sample.groups("strata")
    events = sample.tally(follow_up.event)
    design = Design(encoder, sample)

    with Workers(threads) as workers:
        spell = (sample.roles["entry"], sample.roles["time"])
        steps, sets, place = find_risk_sets(follow_up, stratum, len(labels), spell, workers)
        del follow_up, stratum
        likelihood = PartialLikelihood(design, sample, sets, place, ties == "efron", workers)
        del place
        start = np.zeros(len(design.names))
        at_start = likelihood(start)
        where = " within each stratum's risk sets" if labels else " within the risk sets"
        check_identified(at_start.information, at_start.gross, design.names, where)
        best = maximise(likelihood, start, at_start)
        baseline = Baseline(steps, likelihood.log_jumps(), sample.roles["strata"], labels)
        products = likelihood.score_products() if sample.is_robust else None

    last, names = best.last, tuple(design.names)
    cov, _ = covariance(last.information, last.gross, products, np.diag(design.scale), best.runaway)
    if not best.converged:
        warn_unconverged(describe_separation(names, best.runaway))
    estimates = Estimates(
        names, best.point * design.scale, cov, last.loglik, best.converged, len(names)
    )
    errors = sample.describe_errors()
    kind = f"a partial likelihood with {ties.title()} ties"
    basis = Basis.of(kind, [events, steps.times.sum(), *sets.totals(), sample.total_weight])
    return CoxResult(estimates, design.layout, errors, basis, sample.nobs, events, ties, baseline)
