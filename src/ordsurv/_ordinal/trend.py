"""Slopes that change steadily from threshold to threshold (Capuano and Dawson, 2013)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ordsurv._arrays import Floats
from ordsurv._design.columns import check_choice, quote_some
from ordsurv._design.covariates import parse_covariates
from ordsurv._design.inputs import read_inputs
from ordsurv._design.options import as_list
from ordsurv._design.scales import Scale
from ordsurv._engine.blocks import Workers
from ordsurv._engine.curvature import solve
from ordsurv._engine.inference import warn_at_edge, warn_unconverged
from ordsurv._engine.newton import Maximum
from ordsurv._ordinal.links import QUANTILES
from ordsurv._ordinal.regression import Regression
from ordsurv._ordinal.results import StepResult
from ordsurv._ordinal.search import climb
from ordsurv._results.score_tests import ChiSquareTest, efficient_scores, likelihood_ratio_test


@dataclass(frozen=True, eq=False, repr=False)
class TrendOddsResult(StepResult):
    """What `ordsurv.trend_odds` returns."""

    _test: ChiSquareTest | None = None

    @property
    def steps(self) -> list[float]:
        """The trend's multiplier at each threshold."""
        return list(self._terms.steps)

    def test_trend(self) -> ChiSquareTest:
        """The likelihood-ratio test that every trend is zero: `.statistic`, `.df` and `.p`.

        Clusters and weights stretch the statistic's distribution, and `p` allows for that.
        """
        if self._test is None:
            raise ValueError("only a fit that converged has a test of its trend")
        return self._test

    def _title(self) -> str:
        return f"Trend odds, {self.link} link"


def _trend_columns(fit: Regression, trend: Any) -> list[int]:
    names, terms = fit.layout.names, fit.layout.encoder.terms_of_columns
    if trend is None:
        chosen = set(range(len(names)))
    else:
        if isinstance(trend, str) and trend not in (*names, *terms):
            encoder = parse_covariates(trend, fit.sample.table)
            others = [x for x in encoder.variables if x not in fit.layout.encoder.variables]
            trend = others or encoder.learn(fit.sample)[0].terms_of_columns
        chosen = set()
        for name in map(str, as_list(trend)):
            found = {j for j, term in enumerate(terms) if term in (name, f"C({name})")}
            factors = sorted(name.split(":"))
            found = found or {
                j for j, term in enumerate(terms) if sorted(term.split(":")) == factors
            }
            found = found or {j for j, column in enumerate(names) if column == name}
            if not found:
                raise ValueError(
                    f"trend names {name!r}, which is not among the covariates "
                    f"({quote_some(dict.fromkeys(terms))})"
                )
            chosen |= found
    if not chosen:
        raise ValueError("trend_odds needs a covariate in its trend; ordsurv.ordinal needs none")
    return sorted(chosen)


def _read_steps(steps: Any, scale: Scale, name: Any) -> Floats:
    count = len(scale.used) - 1
    if count < 2:
        raise ValueError(f"column {name!r} has two levels, and a trend needs at least three")
    try:
        given = np.array(range(count) if steps is None else steps, float)
    except TypeError, ValueError:
        raise ValueError(f"steps must be {count} numbers, not {steps!r}") from None
    if given.shape == (len(scale.levels) - 1,):  # a level that no row has takes its step with it
        given = given[list(scale.used[:-1])]
    if given.shape != (count,) or not np.isfinite(given).all() or not np.ptp(given):
        raise ValueError(
            f"steps must be {count} finite numbers, one for each threshold and not all equal, "
            f"not {steps!r}"
        )
    return given


def _test_trend(fit: Regression, null: Maximum, loglik: float) -> ChiSquareTest:
    size = fit.form.size
    statistic, extra = 2 * max(loglik - null.last.loglik, 0.0), np.arange(len(null.point), size)
    if not fit.sample.is_robust:
        return likelihood_ratio_test(statistic, len(extra))
    embedding = np.eye(size)[:, : len(null.point)]
    point = embedding @ null.point
    information = fit.likelihood(point).information
    efficient = efficient_scores(information, embedding, extra)
    assumed, actual = (
        efficient @ variance @ efficient.T
        for variance in (information, fit.likelihood.score_products(point))
    )
    stretch = solve(assumed, np.abs(assumed.diagonal()), actual)
    return likelihood_ratio_test(statistic, len(extra), stretch)


def trend_odds(
    data: Any = None,
    *,
    outcome: Any,
    covariates: Any = None,
    trend: Any = None,
    steps: Sequence[float] | None = None,
    link: str = "logit",
    levels: Sequence[Any] | None = None,
    cluster: Any = None,
    counts: Any = None,
    weights: Any = None,
    offset: Any = None,
    missing: str = "raise",
    threads: int | None = None,
) -> TrendOddsResult:
    """Fit P(Y <= k) = F(threshold_k - x'b - offset - step_k * z'g).

    The curves can cross. If they do at some of the rows, the fit is kept, with a warning.

    Args:
        data: A frame or a dict of arrays. Without one, the roles are the arrays themselves.
        outcome: Numbers, an ordered categorical, or text with `levels`; at least three levels.
        covariates: x: a list of column names, or the right-hand side of a formula.
        trend: z: some of the covariates, or by default all.
        steps: A number for each threshold, not all equal. By default 0, 1, 2, ..., so that b is
            the effect at the first threshold.
        link: "logit", "probit", "cloglog", "loglog" or "cauchit".
        levels: From lowest to highest.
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
    fit = Regression(sample, encoder, levels, "cumulative", link)
    fit.add_trend(
        _trend_columns(fit, trend), _read_steps(steps, fit.model.scales[0], fit.model.raters[0])
    )
    with Workers(threads) as workers:
        fit.pack(workers)
        best, null = climb(fit)
        estimates, reasons = fit.conclude(best)
        test = _test_trend(fit, null, best.last.loglik) if best.converged else None
    if not best.converged:
        warn_unconverged(reasons)
    warn_at_edge(fit.describe_crossings(best))
    errors, basis = sample.describe_errors(), fit.likelihood.rows.basis
    return TrendOddsResult(
        estimates, fit.layout, errors, basis, sample.nobs, fit.model, fit.terms, test
    )
