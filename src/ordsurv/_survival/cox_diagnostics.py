"""What a Cox fit can say once it has its rows again: residuals, and a test."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Floats
from ordsurv._axes import axis
from ordsurv._design import columns as convert
from ordsurv._engine.blocks import Workers
from ordsurv._engine.curvature import invert
from ordsurv._engine.newton import Evaluation
from ordsurv._results.score_tests import among_clusters, score_test
from ordsurv._survival.cox_problem import CoxProblem
from ordsurv._survival.event_table import EventTable, life_table
from ordsurv._survival.follow_up import FollowUp

RESIDUALS = ("martingale", "deviance", "score", "schoenfeld", "dfbeta")
TRANSFORMS = ("km", "rank", "identity", "log")


@dataclass
class Diagnostics:
    """Each instance answers one question, since the scores overwrite its matrix."""

    problem: CoxProblem
    follow_up: FollowUp
    point: Floats
    workers: Workers

    @cached_property
    def at(self) -> Evaluation:
        return self.problem.likelihood(self.point)

    def inverse_information(self) -> Floats:
        return invert(self.at.information, self.at.gross) if len(self.point) else np.eye(0)

    def _by_row(self, packed: Floats) -> Floats:
        """In the frame's order, for one copy of each row; zero for a row that is never at risk."""
        place, weight = self.problem.place, self.problem.sample.weight
        values = packed.take(place, axis=0)
        values[place < 0] = 0
        if weight is not None:
            values.T[...] /= weight
        return values

    def residuals(self, kind: str) -> "pd.Series[float] | pd.DataFrame":
        problem, event = self.problem, self.follow_up.event
        sample, likelihood, scale = problem.sample, problem.likelihood, problem.design.scale
        index = sample.index
        if kind in ("martingale", "deviance"):
            expected = self._by_row(likelihood.exposures()[:-1])
            values = event - expected
            if kind == "deviance":
                excess = -2 * (values + np.log(np.where(event, expected.clip(1e-300), 1.0)))
                values = np.sign(values) * np.sqrt(excess.clip(0))
            return pd.Series(values, index, name=kind, copy=False)
        if kind == "schoenfeld":
            ended = event.nonzero()[0]
            means, rows = likelihood.means(), problem.place[ended]
            step = problem.sets.key[rows] // 2
            values, index = likelihood.x.values.take(rows, axis=0), index.take(ended)
            values -= means.mean.values.take(step, axis=0)
            if (tied := likelihood.kernel.tied) is not None:
                values -= (means.tilt.values[:, :1] * means.gap.values).take(tied[step], axis=0)
        else:
            values = self._by_row(likelihood.score_residuals().values)
        if kind == "dfbeta":
            values = values @ (self.inverse_information() * scale)
            if (weights := sample.optional("weights")) is not None:
                values *= weights[:, None]
        else:
            values /= scale
        return pd.DataFrame(values, index, axis(problem.design.names), copy=False)

    def _transformed_times(self, transform: str) -> Floats:
        times, counts = self.problem.steps.times, self.problem.sample.counts
        if transform == "log":
            convert.refuse_rows(times <= 0, self.problem.sample.roles["time"], "has no logarithm")
        if transform in ("identity", "log"):
            return times if transform == "identity" else np.log(times)
        if transform == "km":
            steps, at_risk, events = life_table(self.follow_up, None, 0, counts, self.workers)
            survival, _ = _core.product_limit(at_risk, events, steps.bounds)
            before = survival[steps.latest(np.zeros(1, int), times) - 1]
            if np.count_nonzero(spent := before == 0) > len(times) / 2:
                raise ValueError(
                    f"every row at risk fails before time {times[spent].min():g} of "
                    f"{self.problem.sample.roles['time']!r}, so the Kaplan-Meier curve is zero "
                    'from then on; use transform="rank"'
                )
            return 1 - before
        table = EventTable(self.follow_up, None, 0, self.workers, all_times=True)
        exits = table.exits(counts)
        return (exits.cumsum() - exits / 2)[table.steps.latest(np.zeros(1, int), times)]

    def _needs_sandwich(self) -> bool:
        """Clusters of at most one event, such as a loan's rows, leave the model's variance true."""
        sample, event = self.problem.sample, self.follow_up.event
        if not sample.is_robust or sample.roles.get("weights") is not None:
            return sample.is_robust
        assert sample.cluster is not None
        return bool(_core.tally(sample.cluster, sample.clusters, sample.counts, event).max() > 1)

    def _sandwich(self, g: Floats, explained: Floats) -> tuple[Floats, Floats]:
        """The products of the scores of x * g(t), less what those of x explain; and their size."""
        likelihood = self.problem.likelihood
        x = likelihood.x.values.copy()
        likelihood.kernel.emphasise(g)
        drifts = likelihood.score_residuals().values.copy()
        gross = likelihood.products_of(likelihood.x).diagonal()
        likelihood.x.values[:] = x
        likelihood.kernel.emphasise(None)
        scores = likelihood.score_residuals()
        scores.values[:] = drifts - scores.values @ explained.T
        return likelihood.products_of(scores), gross

    def test_proportional_hazards(self, transform: str) -> pd.DataFrame:
        """The score test of adding x * g(t), with each risk set's exact information."""
        problem, inverse = self.problem, self.inverse_information()
        g = self._transformed_times(transform)[::-1]
        g = g - g.sum() / len(g)
        problem.likelihood.kernel.emphasise(g)
        first = problem.likelihood(self.point)
        problem.likelihood.kernel.emphasise(g * g)
        second = problem.likelihood(self.point)
        explained = first.information @ inverse
        variance = second.information - explained @ first.information
        score, gross = first.gradient - explained @ self.at.gradient, second.gross
        clusters = 0
        if self._needs_sandwich():
            (variance, gross), clusters = self._sandwich(g, explained), problem.sample.clusters

        terms: dict[str, slice] = {}
        for column, term in enumerate(problem.design.layout.encoder.terms_of_columns):
            terms[term] = slice(terms[term].start if term in terms else column, column + 1)
        tests = []
        for name, some in [*terms.items(), ("global", slice(None))]:
            silent = f"the events say nothing of how the effect of {name!r} changes with time"
            test = score_test(score[some], variance[some, some], gross[some], silent)
            tests.append(among_clusters(test, clusters, name) if clusters else test)
        table = np.array([(test.statistic, test.df, test.p) for test in tests])
        return pd.DataFrame(table, axis([*terms, "global"]), axis(["statistic", "df", "p"]))
