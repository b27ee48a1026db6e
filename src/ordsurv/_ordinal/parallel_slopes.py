"""Do a term's slopes differ between thresholds? Each test makes that term nominal."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ordsurv._arrays import Array, Floats
from ordsurv._design.matrix import MAX_PARAMETERS
from ordsurv._engine.newton import Maximum, maximise
from ordsurv._ordinal.regression import Regression
from ordsurv._ordinal.steps import Form, StepLikelihood
from ordsurv._results.score_tests import efficient_scores, likelihood_ratio_test, score_test


def freed(form: Form, columns: Sequence[int]) -> Form:
    kept = [j for j in form.location if j not in columns]
    wider = replace(form, nominal=[*form.nominal, *columns], location=kept)
    if wider.size > MAX_PARAMETERS:
        raise ValueError(
            f"with slopes of their own the thresholds have {wider.size:,} parameters; the limit "
            f"is {MAX_PARAMETERS:,}"
        )
    return wider


def _embedding(form: Form, wider: Form) -> tuple[Floats, Array]:
    """The wider model's parameters in the fit's, and those that complete them to a basis."""
    steps, first = form.levels - 1, form.first_slope
    moved = wider.nominal[len(form.nominal) :]
    origin = [*range(first), *(first + j for j in moved for _ in range(steps))]
    origin += [*(first + j for j in wider.location), *range(form.slopes.stop, form.size)]
    embedding = np.eye(form.size)[origin]
    embedding[first : wider.first_slope] *= -1  # a nominal term is added to its threshold
    return embedding, np.arange(first, wider.first_slope).reshape(-1, steps)[:, 1:].ravel()


def _test(fit: Regression, best: Maximum, columns: Sequence[int]) -> tuple[float, int, float, str]:
    wider = StepLikelihood(fit.likelihood.rows, freed(fit.form, columns))
    embedding, extra = _embedding(fit.form, wider.form)
    point = embedding @ best.point
    at = wider(point)
    if not fit.sample.is_robust and (refit := maximise(wider, point, at)).converged:
        test = likelihood_ratio_test(2 * max(refit.last.loglik - at.loglik, 0.0), len(extra))
        return test.statistic, test.df, test.p, "likelihood ratio"
    efficient = efficient_scores(at.information, embedding, extra)
    products = wider.score_products(point) if fit.sample.is_robust else at.information
    test = score_test(
        efficient @ at.gradient,
        efficient @ products @ efficient.T,
        np.abs(products.diagonal()[extra]),
        "the data say nothing about slopes that differ between thresholds",
    )
    return test.statistic, test.df, test.p, "robust score" if fit.sample.is_robust else "score"


def parallel_slopes_table(fit: Regression, best: Maximum) -> pd.DataFrame:
    terms: dict[str, list[int]] = {}
    for j, term in enumerate(fit.layout.encoder.terms_of_columns):
        terms.setdefault(term, []).append(j)
    tests = [_test(fit, best, columns) for columns in terms.values()]
    tests.append(tests[0] if len(tests) == 1 else _test(fit, best, fit.form.location))
    return pd.DataFrame(tests, pd.Index([*terms, "global"]), ["statistic", "df", "p", "method"])
