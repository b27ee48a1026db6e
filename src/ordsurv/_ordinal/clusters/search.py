"""The search among a clustered table's local maxima: starts, EM, and then Newton."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import scipy

from ordsurv._arrays import Floats
from ordsurv._engine.newton import Maximum, maximise
from ordsurv._engine.quasi_newton import climb_roughly
from ordsurv._ordinal.clusters.cells import CellModel, Cells
from ordsurv._ordinal.clusters.mixture import Enumerated, Expectation, KnownGroups, Table

SAME_MAXIMUM = 0.01  # in the log-likelihood
START_ENOUGH = 1e-3  # a gain that a start may leave
_EM_STEPS = 200


class Starts:
    """Random effects from the table's own scores. They do not depend on the order of its rows."""

    def __init__(self, table: Table, column_clusters: bool, seed: int) -> None:
        self._table, self._clustered, self._rng = (
            table,
            column_clusters,
            np.random.default_rng(seed),
        )
        levels, seen = table.model.levels, table.grades < table.model.levels
        totals = np.bincount(table.grades.ravel(), table.weight.repeat(table.columns))[:levels]
        below = totals.cumsum() / totals.sum()
        self._thresholds = 1.2 * scipy.special.logit(below[:-1])
        scores = np.append(scipy.special.logit(below - totals / totals.sum() / 2), 0.0)[
            table.grades
        ]
        self._columns = table.weight @ scores / (table.weight @ seen)
        self._residuals = (scores - self._columns) * seen
        self._rows = self._residuals.sum(axis=1) / seen.sum(axis=1)
        self._order = np.argsort(self._rows, kind="stable")
        self._below = table.weight[self._order].cumsum() / table.weight.sum()

    def _column_chances(self, by_profile: bool) -> Floats:
        groups, columns = self._table.model.groups, self._table.columns
        seeds = np.argsort(self._columns)[self._rng.choice(columns, groups, replace=False)]
        distance = (self._columns[:, None] - self._columns[seeds]) ** 2
        if by_profile:
            weight = self._table.weight / self._table.weight.sum()
            own, near = weight @ self._residuals**2, self._residuals[:, seeds].T * weight
            distance += own[:, None] + own[seeds] - 2 * (near @ self._residuals).T
        nearest = distance.argmin(axis=1)
        nearest[seeds] = range(groups)
        return np.eye(groups)[nearest]

    def draw(self, number: int) -> tuple[Floats, Floats | None]:
        """A point, and the columns' memberships if they are clustered."""
        model, rng, clusters = self._table.model, self._rng, self._table.model.clusters
        # Quantiles find the large clusters, and points spread over the range the small ones.
        along = rng.random(clusters) if number else (np.arange(clusters) + 0.5) / clusters
        seeds = self._order[self._below.searchsorted(along).clip(max=len(self._order) - 1)]
        own = self._rows[seeds]
        if number % 3 == 2:
            own = self._rows.min() + np.ptp(self._rows) * along
        own = own + 0.1 * rng.standard_normal(clusters)  # equal effects are a fixed point
        effects = own + self._columns[:, None]
        by_profile = model.interaction and number % 4 > 0
        if by_profile:
            effects += 0.5 * (self._residuals[seeds].T - own)
        chances = self._column_chances(by_profile) if self._clustered else None
        if chances is not None:
            effects = chances.T @ effects / chances.sum(axis=0)[:, None]
        elif model.groups == 1:
            effects = effects.mean(axis=0, keepdims=True)
        return model.point_near(self._thresholds, effects), chances


def _logits(members: Floats) -> Floats:
    logs = np.log(np.maximum(members, 1e-12 * members.sum()))
    return logs[1:] - logs[0]


def _improve(
    model: CellModel, point: Floats, cells: Cells, expected: Expectation
) -> tuple[Floats, Cells]:
    """The M step: the shares exactly, and one Newton step of the weighted ordinal fit."""
    point, height = point.copy(), (expected.counts * cells.logprob).sum()
    for where, members in expected.shares:
        point[where] = _logits(members)
    step = model.newton_step(cells, expected.counts)
    step /= max(1.0, np.abs(step).max() / 4)
    for _ in range(20):
        trial = model.cells(point + step)
        if trial is not None and (expected.counts * trial.logprob).sum() >= height:
            return point + step, trial
        step /= 2
    return point, cells


def em_steps(likelihood: KnownGroups, point: Floats) -> Iterator[tuple[Floats, float]]:
    """Each point in turn, with a log-likelihood or bound that never falls."""
    cells = likelihood.model.cells(point)
    assert cells is not None
    while True:
        expected = likelihood.expect(point, cells)
        yield point, float(expected.loglik)
        point, cells = _improve(likelihood.model, point, cells, expected)


def _run_em(likelihood: KnownGroups, point: Floats) -> tuple[Floats, float, bool]:
    """The last point and its value, and whether EM has come to rest there."""
    before, gain, is_exact_later = -np.inf, np.inf, isinstance(likelihood, Enumerated)
    for number, (found, loglik) in enumerate(islice(em_steps(likelihood, point), _EM_STEPS)):
        crawls = loglik - before > gain / 3
        point, gain, before = found, loglik - before, loglik
        if gain < START_ENOUGH / 10:
            return point, loglik, True
        if likelihood.chances is None:
            if crawls and (number >= 15 or gain < 1e-4 * abs(loglik)):
                break
        # The bound draws uncertain columns' clusters together, where the likelihood would not.
        elif is_exact_later and number >= 5 and likelihood.chances.max(axis=1).min() < 0.9:
            break
    return point, before, False


def search(likelihood: KnownGroups, starts: Starts, count: int) -> tuple[Maximum, int]:
    """The best maximum, and how many starts reached it."""
    found: list[tuple[float, Floats, Floats | None]] = []
    rested: dict[float, int] = {}  # by EM's value, the starts that Newton need not repeat
    if isinstance(likelihood, Enumerated):
        likelihood.negligible = 1e-5
    for number in range(count):
        point, likelihood.chances = starts.draw(number)
        point, value, is_at_rest = _run_em(likelihood, point)
        twins = [k for other, k in rested.items() if abs(other - value) < START_ENOUGH]
        if is_at_rest and twins:
            found.append(found[twins[0]])
            continue
        if is_at_rest:
            rested[value] = number
        top = climb_roughly(likelihood, likelihood.slope, point, START_ENOUGH)
        found.append((*top, likelihood.chances))
    highest, point, likelihood.chances = max(found, key=lambda entry: entry[0])
    if isinstance(likelihood, Enumerated):
        likelihood.negligible = 1e-14
    best = maximise(likelihood, point, likelihood(point))
    return best, sum(loglik > highest - SAME_MAXIMUM for loglik, _, _ in found)
