"""The cumulative, sequential and adjacent-category models of one ordered outcome."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ordsurv._design.columns import check_choice
from ordsurv._design.frames import is_dask
from ordsurv._design.inputs import read_inputs
from ordsurv._design.options import number_from
from ordsurv._design.source import Source, require_same_rows
from ordsurv._design.terms import read_terms
from ordsurv._engine.blocks import Workers
from ordsurv._engine.inference import warn_at_edge, warn_unconverged
from ordsurv._ordinal.links import QUANTILES
from ordsurv._ordinal.parallel_slopes import freed, parallel_slopes_table
from ordsurv._ordinal.regression import Regression
from ordsurv._ordinal.results import StepResult
from ordsurv._ordinal.search import climb
from ordsurv._ordinal.steps import FAMILIES


@dataclass(frozen=True, eq=False, repr=False)
class OrdinalResult(StepResult):
    """What `ordsurv.ordinal` returns.

    It refers to its rows, for `test_parallel_slopes`. A saved or pickled one does not, and must be
    given the same frame again.
    """

    _source: Source | None = None

    @property
    def family(self) -> str:
        return self._terms.family

    def test_parallel_slopes(self, *, data: Any = None, threads: int | None = None) -> pd.DataFrame:
        """Does a term need a slope for each threshold? A row for each, and one called `global`.

        The columns are `statistic`, `df`, `p` and `method`. The method is the likelihood ratio
        against the fit with that term nominal, or the score test where that fit has no maximum.
        Clusters and weights void both, so with them it is the score test with the sandwich.
        """
        if not self._layout.names or len(self._model.scales[0].used) < 3:
            raise ValueError("a test of parallel slopes needs a covariate and three levels")
        if not self.converged or self._source is None:
            raise ValueError("only a fit that converged, with no penalty, has this test")
        terms = self._terms
        nominal, scale = (part.encoder if part else None for part in (terms.nominal, terms.scale))
        sample = self._source.read(data, [*self._layout.encoder.variables, *terms.variables])
        fit = Regression(
            sample, self._layout.encoder, self.levels, self.family, self.link, nominal, scale
        )
        with Workers(threads) as workers:
            fit.pack(workers, freed(fit.form, fit.form.location))
            best = climb(fit).best
            same = math.isclose(best.last.loglik, self.loglik, rel_tol=1e-10)
            same &= sample.describe_errors() == self._errors  # which counts the clusters
            require_same_rows(same and fit.names == self._estimates.names)
            return parallel_slopes_table(fit, best)

    def _title(self) -> str:
        family = "" if self.family == "cumulative" else f"{self.family} family, "
        return f"Ordinal regression, {family}{self.link} link"


def read_ordinal(
    data: Any, covariates: Any, roles: Mapping[str, Any], *, levels: Any = None,
    family: str = "cumulative", link: str = "logit", scale: Any = None, nominal: Any = None,
    missing: str = "raise",
) -> Regression:  # fmt: skip
    """`roles` has the outcome, and any of the cluster, counts, weights and offset."""
    check_choice("family", family, FAMILIES)
    check_choice("link", link, QUANTILES)
    if family == "adjacent" and link != "logit":
        raise ValueError(f'family="adjacent" has only the logit link, not link={link!r}')
    fit: Regression
    if is_dask(data):
        from ordsurv._dask.ratings import SpreadRegression

        terms = covariates, nominal, scale
        fit = SpreadRegression.read(data, terms, roles, missing, levels, family, link)
    else:
        encoder, sample = read_inputs(data, covariates, roles, missing)
        extra, sample = read_terms(sample, encoder, {"nominal": nominal, "scale": scale})
        fit = Regression(sample, encoder, levels, family, link, *extra)
    if family != "cumulative" and fit.terms.scale:
        raise ValueError(f'scale= needs family="cumulative", not {family!r}')
    return fit


def fit_ordinal(
    fit: Regression, threads: int | None, ridge: float = 0.0
) -> tuple[OrdinalResult, list[str], str]:
    """The result; the reasons if it did not converge; a warning's text if its curves cross.

    With a ridge, `loglik` includes the penalty, and `cov` inverts the penalised information.
    """
    number_from("ridge", ridge, 0)
    with Workers(threads) as workers:
        fit.pack(workers)
        best = climb(fit, ridge).best
        estimates, reasons = fit.conclude(best)
    sample = fit.sample
    basis = fit.likelihood.rows.basis
    result = OrdinalResult(
        estimates, fit.layout, sample.describe_errors(),
        replace(basis, kind="a penalised likelihood") if ridge else basis, sample.nobs, fit.model,
        fit.terms, None if ridge else Source.of(sample),
    )  # fmt: skip
    return result, reasons, fit.describe_crossings(best)


def ordinal(
    data: Any = None,
    *,
    outcome: Any,
    covariates: Any = None,
    link: str = "logit",
    family: str = "cumulative",
    levels: Sequence[Any] | None = None,
    scale: Any = None,
    nominal: Any = None,
    cluster: Any = None,
    counts: Any = None,
    weights: Any = None,
    offset: Any = None,
    missing: str = "raise",
    threads: int | None = None,
) -> OrdinalResult:
    """Fit P(Y <= k) = F((threshold_k + w'n_k - x'b - offset) / exp(z'g)), or another family.

    A positive coefficient b moves Y up.

    Args:
        data: A frame or a dict of arrays. Without one, the roles are the arrays themselves.
        outcome: Numbers, an ordered categorical, or text with `levels`.
        covariates: x: a list of column names, or the right-hand side of a formula.
        link: "logit", "probit", "cloglog", "loglog" or "cauchit".
        family: "cumulative"; "sequential", where F(...) is P(Y = k | Y >= k); or "adjacent",
            where it is P(Y = k | Y is k or k + 1), under the logit link only.
        levels: From lowest to highest. Letter case and spaces do not matter. A level that no row
            has is left out of the fit, and predicted with probability zero.
        scale: z, written like `covariates`: what widens the latent error. Cumulative family only.
        nominal: w, written like `covariates` and not among them: a slope for each threshold.
        cluster: Gives sandwich errors, summed within clusters.
        counts: A row stands for this many identical rows.
        weights: Sampling weights, which turn on the sandwich.
        offset: A term whose coefficient is 1.
        missing: "raise", or "drop" to leave out rows with a missing value.
        threads: Defaults to the usable cores; the result does not depend on it.
    """
    roles = {"outcome": outcome, "cluster": cluster, "counts": counts, "weights": weights}
    fit = read_ordinal(
        data, covariates, roles | {"offset": offset}, levels=levels, family=family, link=link,
        scale=scale, nominal=nominal, missing=missing,
    )  # fmt: skip
    result, reasons, crossings = fit_ordinal(fit, threads)
    if not result.converged:
        warn_unconverged(reasons)
    warn_at_edge(crossings)
    return result
