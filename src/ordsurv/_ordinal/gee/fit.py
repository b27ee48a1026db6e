"""Cluster-weighted estimating equations for repeated ratings (Mitani, Kaye and Nelson, 2019)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Floats
from ordsurv._design.columns import check_choice
from ordsurv._design.inputs import read_inputs
from ordsurv._engine.blocks import Workers
from ordsurv._engine.inference import warn_unconverged
from ordsurv._engine.newton import Evaluation, Maximum
from ordsurv._engine.row_blocks import RowBlocks
from ordsurv._engine.scoring import find_root
from ordsurv._ordinal.gee.visits import Visits
from ordsurv._ordinal.gee.working import WORKING, Working
from ordsurv._ordinal.regression import Regression
from ordsurv._ordinal.results import StepResult
from ordsurv._ordinal.search import climb
from ordsurv._results.comparison import Basis
from ordsurv._results.result import lacking

_NO_LIKELIHOOD = "estimating equations have no likelihood"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class OrdinalGEEResult(StepResult):
    """What `ordsurv.ordinal_gee` returns. It has no `loglik`, `aic` or `bic`."""

    correlation: str
    corr: float
    """The working correlation between a unit's visits; 0 under independence."""
    weighting: str
    units: int

    loglik = lacking("loglik", _NO_LIKELIHOOD)
    aic = lacking("aic", _NO_LIKELIHOOD)
    bic = lacking("bic", _NO_LIKELIHOOD)

    def _title(self) -> str:
        return f"Ordinal GEE, {'cluster-' if self.weighting == 'cluster' else 'un'}weighted"

    def _fit_statistics(self) -> str:
        value = "" if self.correlation == "independence" else f", {self.corr:.4f}"
        return f"{self.units:,} units; working correlation: {self.correlation}{value}"


class _Equations:
    def __init__(self, fit: Regression, visits: Visits, equal: bool, workers: Workers) -> None:
        form, sample = fit.form, fit.sample
        cost = form.levels * (1 + len(form.location) ** 2 // 500)
        self._rows = rows = RowBlocks(sample, form.size, cost, workers, place=visits.place)
        x = fit.designs[0].pack(rows.place, sample.count, workers)[0]
        grades = rows.move(fit.grades)
        self._kernel = _core.Visits(x, form.levels, equal, grades, visits.number, visits.weight)
        self._steps, self._reach = form.levels - 1, np.ones(form.size)
        self._unit, self._weight = sample.roles["unit"], float(visits.weight.sum())
        self.corr = 0.0

    def __call__(self, point: Floats) -> Evaluation | None:
        if not self._is_ordered(point):
            return None
        return self._rows.evaluate_all(self._kernel, (point, self.corr), self._reach)

    def _is_ordered(self, point: Floats) -> bool:
        return bool((point[1 : self._steps] > point[: self._steps - 1]).all())

    def _use(self, corr: float, working: Working) -> None:
        if not working.lowest * (1 - 1e-7) < corr < 1 - 1e-7:
            cause = (
                "as when they repeat one another" if corr > 0 else "which the longest one limits"
            )
            raise ValueError(
                f"the correlation between the visits of a {self._unit!r} reaches {corr:.3g}, the "
                f'edge of its range, {cause}; use correlation="independence"'
            )
        self.corr = corr

    def solve(self, start: Maximum, working: Working) -> Maximum:
        """Parameters that ran away under independence stay where they are."""

        def with_own_correlation(point: Floats) -> Evaluation | None:
            if self._is_ordered(point):
                self._rows.for_each(self._kernel.moments, (point, 0.0))
                self._use(working.first_stage(self._kernel.square, self._kernel.lagged), working)
            return self(point)

        first = find_root(with_own_correlation, start.point, start.runaway, self._weight)
        self._use(working.without_bias(self.corr), working)
        best = find_root(self, first.point, start.runaway, self._weight)
        best.converged &= first.converged
        return best

    def score_products(self, point: Floats) -> Floats:
        return self._rows.score_products(self._kernel, (point, self.corr), np.arange(len(point)))


def ordinal_gee(
    data: Any = None,
    *,
    outcome: Any,
    covariates: Any = None,
    cluster: Any,
    unit: Any = None,
    time: Any = None,
    correlation: str = "independence",
    weighting: str = "cluster",
    levels: Sequence[Any] | None = None,
    missing: str = "raise",
    threads: int | None = None,
) -> OrdinalGEEResult:
    """Fit logit P(Y <= k) = threshold_k - x'b to the visits of units within clusters.

    By default each cluster counts once, however many units and visits it has.

    Args:
        data: A frame or a dict of arrays. Without one, the roles are the arrays themselves.
        outcome: Numbers, an ordered categorical, or text with `levels`.
        covariates: A list of column names, or the right-hand side of a formula.
        cluster: Such as the borrower. Standard errors are the sandwich over these.
        unit: Such as the loan; its labels may recur across clusters. By default each row is one.
        time: Orders a unit's visits, and may not repeat within one. Its gaps are ignored.
        correlation: Between a unit's visits: "independence", "equal", or "ar1", which needs `time`.
        weighting: "cluster" for 1 / (units in the cluster * visits of the unit), or "none".
        levels: From lowest to highest.
        missing: "raise", or "drop" to leave out rows with a missing value before sizes are counted.
        threads: Defaults to the usable cores; the result does not depend on it.
    """
    check_choice("correlation", correlation, ("independence", *WORKING))
    check_choice("weighting", weighting, ("cluster", "none"))
    if correlation == "ar1" and time is None:
        raise ValueError('correlation="ar1" needs time=, to put the visits in order')
    roles = {"outcome": outcome, "cluster": cluster, "unit": unit, "time": time}
    encoder, sample = read_inputs(data, covariates, roles, missing)
    sample.require("cluster")
    visits = Visits(sample, correlation == "ar1", weighting)
    if correlation in WORKING and visits.units == sample.count:
        raise ValueError(
            f"correlation={correlation!r} is between the visits of a unit, but no unit has two; "
            'name the column that identifies one as unit=, or use correlation="independence"'
        )
    sample.weight = visits.weight.take(visits.place)
    fit = Regression(sample, encoder, levels, "cumulative", "logit")

    with Workers(threads) as workers:
        fit.pack(workers)
        best = climb(fit).best  # the root under independence
        fit.release()
        sample.weight = None
        equations = _Equations(fit, visits, correlation == "equal", workers)
        if correlation in WORKING:
            best = equations.solve(best, WORKING[correlation](visits))
        else:
            best.last = equations(best.point) or best.last
        best.last.loglik = math.nan
        estimates, reasons = fit.conclude(best, equations.score_products(best.point))
    if not best.converged:
        warn_unconverged(reasons or ["the estimating equations did not settle on a root"])
    return OrdinalGEEResult(
        estimates, fit.layout, sample.describe_errors(), Basis("no likelihood", ()), sample.nobs,
        fit.model, correlation=correlation, corr=equations.corr, weighting=weighting,
        units=visits.units,
    )  # fmt: skip
