"""Do a term's slopes differ between thresholds? Each test makes that term nominal."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import scipy

from ordsurv._arrays import Array, Floats
from ordsurv._design.matrix import MAX_PARAMETERS
from ordsurv._engine.curvature import with_positive_curvature
from ordsurv._engine.newton import Maximum, maximise
from ordsurv._ordinal.regression import Regression
from ordsurv._ordinal.steps import Form, StepLikelihood
from ordsurv._results.score_tests import (
    among_clusters,
    efficient_scores,
    likelihood_ratio_test,
    score_test,
)

_UNITS_FOR_A_SLOPE = 5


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


def _has_thin_level(fit: Regression, columns: int) -> bool:
    """Has some level too few rows, or clusters, to settle slopes of its own?"""
    sample, levels = fit.sample, fit.form.levels
    if sample.cluster is None:
        units = np.bincount(fit.grades, sample.counts)
    else:
        units = np.bincount(pd.unique(sample.cluster * np.int64(levels) + fit.grades) % levels)
    return bool(units.min() < _UNITS_FOR_A_SLOPE * (columns + 1))


def _at_least(variance: Floats, floor: Floats) -> Floats:
    """The larger of the two in every direction."""
    values, vectors = scipy.linalg.eigh(variance, with_positive_curvature(floor, floor.diagonal()))
    back = np.linalg.inv(vectors)
    return back.T * values.clip(1) @ back


def _test(
    fit: Regression, best: Maximum, name: str, columns: Sequence[int], chances: Callable[[], Floats]
) -> tuple[float, int, float, str]:
    """A thin level misleads the usual tests into rejecting a true model.

    The wider fit gains by crossing its curves, and the observed information and the sandwich are
    nearly singular. The score test with the expected information has neither fault.
    """
    wider, sample = StepLikelihood(fit.likelihood.rows, freed(fit.form, columns)), fit.sample
    embedding, extra = _embedding(fit.form, wider.form)
    point = embedding @ best.point
    at, is_thin = wider(point), _has_thin_level(fit, len(columns))
    refit = None if sample.is_robust else maximise(wider, point, at)
    if refit and refit.converged and not (is_thin and wider.count_crossings(refit.point)):
        test = likelihood_ratio_test(2 * max(refit.last.loglik - at.loglik, 0.0), len(extra))
        return test.statistic, test.df, test.p, "likelihood ratio"
    information = at.information
    # Off the wider maximum, a scale's observed information depends on its columns' centres.
    wants_expected = is_thin or fit.form.is_scaled or not sample.is_robust
    if wants_expected and not fit.likelihood.count_crossings(best.point):
        information = wider.expected_information(point, chances())
    efficient = efficient_scores(information, embedding, extra)
    products = wider.score_products(point) if sample.is_robust else information
    variance, gross = efficient @ products @ efficient.T, np.abs(products.diagonal()[extra])
    if sample.is_robust and is_thin:
        square = sample.square_weight
        unit = 1.0 if square is None else square.sum() / sample.total_weight
        variance = _at_least(variance, unit * efficient @ information @ efficient.T)
        gross = np.maximum(gross, unit * np.abs(information.diagonal()[extra]))
    test = score_test(
        efficient @ at.gradient,
        variance,
        gross,
        "the data say nothing about slopes that differ between thresholds",
    )
    if sample.clusters:
        test = among_clusters(test, sample.clusters, name)
    return test.statistic, test.df, test.p, "robust score" if sample.is_robust else "score"


def parallel_slopes_table(fit: Regression, best: Maximum) -> pd.DataFrame:
    @cache
    def chances() -> Floats:
        values = fit.restore_units(best.point)[0]
        return fit.terms.probabilities(fit.model, fit.layout, values, fit.sample)

    terms: dict[str, list[int]] = {}
    for j, term in enumerate(fit.layout.encoder.terms_of_columns):
        terms.setdefault(term, []).append(j)
    tests = [_test(fit, best, *term, chances) for term in terms.items()]
    is_whole = len(tests) == 1
    tests.append(tests[0] if is_whole else _test(fit, best, "global", fit.form.location, chances))
    return pd.DataFrame(tests, pd.Index([*terms, "global"]), ["statistic", "df", "p", "method"])
