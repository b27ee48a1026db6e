"""Fine and Gray's model of one cause's cumulative incidence, when other causes compete."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ordsurv._design.inputs import read_inputs
from ordsurv._design.matrix import Design
from ordsurv._engine.blocks import Workers
from ordsurv._engine.inference import warn_unconverged
from ordsurv._survival.causes import read_cause
from ordsurv._survival.cox_result import PartialResult
from ordsurv._survival.intervals import rows_by_times, survival_frame
from ordsurv._survival.subdistribution import FineGrayProblem


@dataclass(frozen=True, eq=False, repr=False)
class FineGrayResult(PartialResult):
    """What `ordsurv.fine_gray` returns. `loglik` is the weighted log partial likelihood."""

    cause: Any

    def predict_incidence(self, new: Any, times: Any) -> pd.DataFrame:
        """The chance of ending by this cause by each of `times`: rows by times."""
        hazard, rows = self._hazard(new, times)
        return rows_by_times(-np.expm1(-hazard), rows, times)

    def predict_survival(self, new: Any, times: Any) -> pd.DataFrame:
        """One minus the incidence. It includes the rows that end by another cause."""
        return survival_frame(*self._hazard(new, times), times)

    def _describe(self) -> tuple[str, str]:
        return f"Fine-Gray model of cause {self.cause}, {self.ties.title()} ties", self._size()


def fine_gray(
    data: Any = None,
    *,
    time: Any,
    cause: Any,
    of: Any,
    covariates: Any = None,
    censored: Any = 0,
    entry: Any = None,
    cluster: Any = None,
    counts: Any = None,
    weights: Any = None,
    offset: Any = None,
    ties: str = "efron",
    missing: str = "raise",
    threads: int | None = None,
) -> FineGrayResult:
    """Fit incidence(t) = 1 - exp(-baseline(t) * exp(x'b + offset)) for the cause `of`.

    `cause` says how each row ends, with the value `censored` for no event. The errors are always
    a sandwich, over rows or over `cluster`. The other arguments are those of `cox`.
    """
    roles = {"time": time, "cause": cause, "entry": entry, "cluster": cluster}
    roles |= {"counts": counts, "weights": weights, "offset": offset}
    encoder, sample = read_inputs(data, covariates, roles, missing)
    any_cause, wanted = read_cause(sample, of, censored)
    competing = sample.tally(any_cause.event & ~wanted)
    with Workers(threads) as workers:
        problem = FineGrayProblem(Design(encoder, sample), sample, any_cause, wanted, ties, workers)
        del any_cause, wanted
        estimates, baseline, reasons = problem.solve(robust=True)
    if not estimates.converged:
        warn_unconverged(reasons)
    basis = problem.basis(f"a Fine-Gray partial likelihood with {ties.title()} ties")
    basis = replace(basis, details=(competing,))
    layout, errors = problem.design.layout, sample.describe_errors("sandwich")
    return FineGrayResult(
        estimates, layout, errors, basis, sample.nobs, problem.events, ties, baseline, of
    )
