"""Row, column and biclustering with proportional odds (Matechou et al., 2016)."""

import math
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import scipy

from ordsurv._arrays import Array, Codes, Floats, Mask
from ordsurv._design.columns import quote_some
from ordsurv._design.matrix import MAX_PARAMETERS, check_parameters
from ordsurv._design.rating_table import distinct_rows, read_one_scale
from ordsurv._design.sample import Sample
from ordsurv._engine.blocks import Workers
from ordsurv._engine.inference import estimates_at
from ordsurv._ordinal.clusters.cells import CellModel, log_shares, share_jacobian
from ordsurv._ordinal.clusters.mixture import Enumerated, KnownGroups, Table, Variational
from ordsurv._ordinal.clusters.result import Found, OrdinalClustersResult, describe_empty
from ordsurv._ordinal.clusters.search import Starts, search
from ordsurv._results.comparison import Basis

MAX_ALLOCATIONS = 4096  # that are summed over exactly
# Beyond these standard errors, the curvature is only what Newton's method left on a ridge.
_LOOSEST, _LOOSEST_SHARE = 1e3, 3.0


@dataclass(frozen=True, eq=False, repr=False)
class OddsClustersResult(OrdinalClustersResult):
    effects: str
    _logprob: Floats  # columns by levels by row clusters; empty without those

    def _memberships(self, grades: Codes) -> Floats:
        logprob = np.pad(self._logprob, ((0, 0), (0, 1), (0, 0)))  # grade -1 then adds nothing
        by_column = map(np.ndarray.__getitem__, logprob, grades, strict=True)
        logs = np.log(self._row_shares) + sum(by_column)
        return scipy.special.softmax(logs, axis=-1)

    def _describe(self) -> tuple[str, str]:
        sides = {"row": self._row_proba, "column": self._column_proba}
        counts = [f"{side.shape[1]} {name}" for name, side in sides.items() if side is not None]
        title = f"Proportional odds with {' and '.join(counts)} clusters, {self.effects} effects"
        return title, f"{self.nobs:,} cells in {len(self.columns):,} columns"


class Side(NamedTuple):
    """The rows or the columns."""

    name: str
    labels: Any
    clusters: int | None
    has_effects: bool

    @property
    def groups(self) -> int:
        return self.clusters or (len(self.labels) if self.has_effects else 1)

    @property
    def log_allocations(self) -> float:
        return len(self.labels) * math.log(self.clusters) if self.clusters else -math.inf

    def names(self, kind: str = "cluster") -> list[str]:
        if self.clusters:
            return [f"{self.name}_{kind}:{k + 1}" for k in range(self.clusters)]
        is_listed = self.has_effects and kind == "cluster"
        return [f"{self.name}:{label}" for label in self.labels] if is_listed else []


def _turn(rows: Side, columns: Side) -> tuple[bool, type[KnownGroups]]:
    """Whether to transpose the table, and how to treat the side that then makes its columns."""
    fewest = min(rows.log_allocations, columns.log_allocations)
    if fewest > math.log(MAX_ALLOCATIONS) + 1e-9:
        return len(rows.labels) < len(columns.labels), Variational
    return rows.log_allocations < columns.log_allocations, Enumerated if fewest > 0 else KnownGroups


def _check_size(sides: tuple[Side, Side], levels: int, interaction: bool) -> None:
    for side in sides:
        if side.clusters and side.clusters > len(side.labels):
            raise ValueError(
                f"{side.name}_clusters={side.clusters} is more than the {len(side.labels)} "
                f"{side.name}s with ratings"
            )
    rows, columns = (side.groups for side in sides)
    if (size := levels + rows + columns + interaction * rows * columns) > MAX_PARAMETERS:
        raise ValueError(
            f"the model has {size:,} parameters, and the limit is {MAX_PARAMETERS:,}; cluster both "
            'sides, or use effects="clusters"'
        )


class _Report:
    """From the turned table's point to the parameters that users see, clusters in their order."""

    def __init__(
        self, model: CellModel, point: Floats, sides: tuple[Side, Side], turned: bool
    ) -> None:
        self._sides, self._turned, self._interaction = sides, turned, model.interaction
        effects = self._upright(model.effects(point))
        self.orders = [
            np.argsort(effects.mean(axis=1 - k), kind="stable") if side.clusters else slice(None)
            for k, side in enumerate(sides)
        ]
        self._effects = effects[self.orders[0]][:, self.orders[1]]
        identity = np.eye(model.size)
        slopes = self.arrange(model.effects(identity))
        mean = slopes.mean(axis=(0, 1))
        own = slopes.mean(axis=1) - mean, slopes.mean(axis=0) - mean
        linear = [identity[: model.levels - 1] - mean]
        linear += [part for part, side in zip(own, sides, strict=True) if side.has_effects]
        if model.interaction:
            linear.append((slopes - own[0][:, None] - own[1] - mean).reshape(-1, model.size))
        values = [part @ point for part in linear]
        logits = (model.row_logits, model.group_logits)[:: -1 if turned else 1]
        for side, where, order in zip(sides, logits, self.orders, strict=True):
            if side.clusters:
                shares = np.exp(log_shares(point[where]))
                values.append(shares[order])
                linear.append(share_jacobian(shares)[order] @ identity[where])
        self.values, self.jacobian = np.concatenate(values), np.vstack(linear)

    def _upright(self, table: Array) -> Array:
        return table if self._turned else table.swapaxes(0, 1)

    def arrange(self, table: Array) -> Array:
        """From groups by clusters to the rows' effects by the columns'."""
        return self._upright(table)[self.orders[0]][:, self.orders[1]]

    def describe_twins(self) -> list[str]:
        """Clusters with the same effects split one share in any way they like."""
        return [
            f"{side.names()[k]!r} and {side.names()[k + 1]!r} coincide, so ask for fewer clusters"
            for side, effects in zip(self._sides, (self._effects, self._effects.T), strict=True)
            if side.clusters
            for k in np.flatnonzero(np.abs(np.diff(effects, axis=0)).max(axis=1) < 1e-4)[:1]
        ]

    def at_an_end(self, counts: Floats) -> Mask:
        """By effect, in the parameters' order: are all its cells in the lowest or highest level?"""
        table = self.arrange(counts.swapaxes(1, 2))
        parts = [table.sum(axis=1 - k) for k, side in enumerate(self._sides) if side.has_effects]
        parts += [table.reshape(-1, table.shape[2])] * self._interaction
        totals = np.vstack(parts)
        elsewhere = np.minimum(totals[:, 1:].sum(axis=1), totals[:, :-1].sum(axis=1))
        return (elsewhere < 1e-6) & (totals.sum(axis=1) > 1e-3)


def _parts(cuts: list[str], rows: Side, columns: Side, interaction: bool) -> dict[str, list[str]]:
    pairs = product(rows.names(), columns.names()) if interaction else ()
    return {
        "Thresholds": cuts,
        "Rows": rows.names(),
        "Columns": columns.names(),
        "Interactions": [f"{row}:{column}" for row, column in pairs],
        "Shares": rows.names("share") + columns.names("share"),
    }


def fit_odds(
    sample: Sample, levels: Any, clusters: tuple[int | None, int | None], effects: str,
    starts: int, seed: int, workers: Workers,
) -> tuple[Found, dict[str, Any]]:  # fmt: skip
    """With the further fields of its result."""
    scale, grades = read_one_scale(sample, levels)
    count, interaction = len(scale.used), effects == "interaction"
    sides = rows, columns = (
        Side("row", sample.index, clusters[0], bool(clusters[0]) or effects != "clusters"),
        Side("column", sample.raters, clusters[1], bool(clusters[1]) or effects != "clusters"),
    )
    _check_size(sides, count, interaction)
    parts = _parts(scale.threshold_names, rows, columns, interaction)
    names = tuple(name for part in parts.values() for name in part)
    if rows.has_effects and not rows.clusters and not sample.index.is_unique:
        raise ValueError(
            "each row gets an effect named by its index, which repeats; call reset_index(), or "
            'use effects="clusters"'
        )
    check_parameters(names)

    turned, treatment = _turn(rows, columns)
    first, second = sides[:: -1 if turned else 1]
    if turned:
        distinct, weight, which = grades, np.ones(len(grades)), np.arange(len(grades))
    else:
        distinct, weight, which = distinct_rows(grades)
    # Effects are measured from a group whose own is sure to be finite.
    varied = np.minimum(
        weight @ (distinct > 0), weight @ ((distinct >= 0) & (distinct < count - 1))
    )
    base = 0 if second.clusters or not second.has_effects else int(varied.argmax())
    model = CellModel(count, first.groups, second.groups, interaction, bool(second.clusters), base)
    table = Table(model, distinct, weight, workers)
    likelihood = treatment(table)
    best, reached = search(likelihood, Starts(table, treatment is not KnownGroups, seed), starts)
    members = np.empty((table.rows, model.clusters))
    best.last = likelihood(best.point, members) or best.last

    report = _Report(model, best.point, sides, turned)
    others = np.ones((table.columns, 1)) if likelihood.chances is None else likelihood.chances
    chances = [members[which], others][:: -1 if turned else 1]
    row_proba, column_proba = (
        own[:, order] if side.clusters else None
        for own, order, side in zip(chances, report.orders, sides, strict=True)
    )
    runaway = np.zeros(len(names), bool)
    ends = report.at_an_end(likelihood.last.counts)
    runaway[count - 1 : count - 1 + len(ends)] = ends
    reasons = describe_empty("row", row_proba) + describe_empty("column", column_proba)
    reasons += report.describe_twins()
    if runaway.any():
        reasons.append(
            f"no finite estimate exists for {quote_some(np.array(names)[runaway])}, whose cells "
            "are all in the lowest or all in the highest level"
        )
    estimates = estimates_at(best, names, report.values, report.jacobian, None, runaway)
    errors = estimates.errors
    is_ridge = errors.max() > _LOOSEST or errors[-len(parts["Shares"]) :].max() > _LOOSEST_SHARE
    estimates = replace(estimates, converged=best.converged and not reasons and not is_ridge)

    logprob = np.zeros((0, count, 0))
    if rows.clusters and (cells := model.cells(best.point)) is not None:
        logprob = report.arrange(cells.logprob.swapaxes(1, 2)).transpose(1, 2, 0)
        if column_proba is not None:
            logprob = np.tensordot(column_proba, logprob, 1)
        logprob = np.broadcast_to(logprob, (len(grades), *logprob.shape[1:])).copy()
    totals = np.bincount(grades.ravel() + 1)[1:]
    kind = "a full likelihood of one rating" if likelihood.is_exact else "a variational bound"
    found = Found(
        estimates, Basis.of(kind, totals), int(totals.sum()), (scale,) * len(grades), parts,
        row_proba, column_proba, reached, likelihood.is_exact, reasons,
    )  # fmt: skip
    return found, {"effects": effects, "_logprob": logprob}
