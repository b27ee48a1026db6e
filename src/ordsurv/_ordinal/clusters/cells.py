"""The proportional-odds model of a table's cells, given their clusters.

The table is turned so that its rows are clustered. A column belongs to a group: its own, its
cluster, or one for all. Parameters are the thresholds, the effects, the logits of the row clusters'
shares, and those of the groups' if they are clusters. Tables of cells are groups by levels by row
clusters.
"""

from typing import NamedTuple

import numpy as np
import scipy

from ordsurv._arrays import Array, Floats
from ordsurv._engine.curvature import solve
from ordsurv._ordinal.links import with_infinite_ends

# A cell's two limits, from its two thresholds and its two effects.
_LIMITS = np.array([[1.0, 0, -1, -1], [0, 1, -1, -1]])
_SQUARES = np.array([np.outer(v, v).ravel() for v in (*_LIMITS, _LIMITS[1] - _LIMITS[0])])


class Cells(NamedTuple):
    logprob: Floats
    score: Floats  # in the four parameters of each cell
    bends: Floats  # minus the second derivatives, along each limit and along their gap


def sum_at(places: Array, values: Floats, size: int) -> Floats:
    return np.asarray(np.bincount(places.ravel(), values.ravel(), size), np.float64)


def log_shares(logits: Floats) -> Floats:
    """The first cluster's logit is zero."""
    logs = np.concatenate([[0.0], logits])
    return logs - np.logaddexp.reduce(logs)


def share_jacobian(shares: Floats) -> Floats:
    return (np.diag(shares) - np.outer(shares, shares))[:, 1:]


def share_gradient(logits: Floats, members: Floats) -> Floats:
    """Of members @ log(shares)."""
    return (members - members.sum() * np.exp(log_shares(logits)))[1:]


def share_information(logits: Floats, members: Floats) -> Floats:
    return members.sum() * share_jacobian(np.exp(log_shares(logits)))[1:]


class CellModel:
    """The first row cluster and the `base` group have no effect; index `size` stands for none."""

    def __init__(
        self, levels: int, clusters: int, groups: int, interaction: bool, has_shares: bool,
        base: int,
    ) -> None:  # fmt: skip
        self.levels, self.clusters, self.groups = levels, clusters, groups
        self.interaction, self._base = interaction, base
        steps = levels - 1
        self.fixed = steps + (clusters * groups - 1 if interaction else clusters + groups - 2)
        self.row_logits = slice(self.fixed, self.fixed + clusters - 1)
        self.size = size = self.row_logits.stop + (groups - 1) * has_shares
        self.group_logits = slice(self.row_logits.stop, size)

        cluster, group = np.arange(clusters), (np.arange(groups)[:, None] - base) % groups
        own = cluster + clusters * group * interaction
        other = (clusters - 1 + group) * (group > 0) * (not interaction)
        self._effects = [
            np.where(k > 0, steps - 1 + k, size) for k in np.broadcast_arrays(own, other)
        ]
        cuts = np.array([size, *range(steps), size])[:, None]
        places = np.broadcast_arrays(cuts[:-1], cuts[1:], *(e[:, None] for e in self._effects))
        self.places = np.stack(places, axis=3).astype(np.int32)
        self.share_places = np.array([size, *range(size)[self.row_logits]], np.int32)

    def effects(self, point: Array) -> Array:
        """Groups by clusters. `point` may have further axes."""
        filled = np.concatenate([point, np.zeros_like(point[:1])])
        return filled[self._effects[0]] + filled[self._effects[1]]

    def point_near(self, thresholds: Floats, effects: Floats) -> Floats:
        """With equal shares. Without an interaction, the effects' own is dropped."""
        point, base = np.zeros(self.size + 1), self._base
        if not self.interaction:
            effects = effects.mean(axis=0) + effects.mean(axis=1)[:, None] - effects.mean()
            point[self._effects[1][:, 0]] = effects[:, 0] - effects[base, 0]
        rest = effects - effects[base, 0] - point[self._effects[1]] * (self._effects[1] < self.size)
        point[self._effects[0]] = rest
        point[: self.levels - 1] = thresholds - effects[base, 0]
        return point[:-1]

    def cells(self, point: Floats) -> Cells | None:
        cuts = with_infinite_ends(point[: self.levels - 1])[:, None]
        gaps = cuts[1:] - cuts[:-1]
        if not (gaps > 1e-100).all():
            return None
        # F(u) - F(l) = F(u) F(-l) (1 - exp(l - u)), with nothing to cancel.
        limits, mass = cuts - self.effects(point)[:, None], -np.expm1(-gaps)
        logprob = (
            scipy.special.log_expit(limits[:, 1:])
            + scipy.special.log_expit(-limits[:, :-1])
            + np.log(mass)
        )
        below, above, pull = (
            scipy.special.expit(limits),
            scipy.special.expit(-limits),
            np.exp(-gaps) / mass,
        )
        slopes, bends = np.empty((*logprob.shape, 2)), np.empty((*logprob.shape, 3))
        slopes[..., 0], slopes[..., 1] = -below[:, :-1] - pull, above[:, 1:] + pull
        density = below * above
        bends[..., 0], bends[..., 1], bends[..., 2] = density[:, :-1], density[:, 1:], pull / mass
        return Cells(logprob, slopes @ _LIMITS, bends)

    def gradient(self, cells: Cells, counts: Floats) -> Floats:
        """Of the ordinal likelihood of a table of counts, which the shares do not enter."""
        return sum_at(self.places, counts[..., None] * cells.score, self.size + 1)[:-1]

    def information(self, cells: Cells, counts: Floats) -> Floats:
        side, places = self.size + 1, self.places.reshape(-1, 4)
        bends = (counts[..., None] * cells.bends).reshape(-1, 3) @ _SQUARES
        pairs = places[:, :, None] * side + places[:, None]
        return sum_at(pairs, bends, side**2).reshape(side, side)[:-1, :-1]

    def newton_step(self, cells: Cells, counts: Floats) -> Floats:
        """For that likelihood. No cell has two of the later effects, so their block is diagonal."""
        information, gradient = self.information(cells, counts), self.gradient(cells, counts)
        head = slice(self.levels - 1 + (self.clusters - 1) * (not self.interaction))
        tail, step = slice(head.stop, self.fixed), np.zeros(self.size)
        gross = information.diagonal() * (1 + 1e-9) + 1e-6  # damped, for an empty cluster
        across = information[head, tail] / gross[tail]
        reduced = information[head, head] - across @ information[tail, head]
        reduced += np.diag((gross - information.diagonal())[head])
        step[head] = solve(reduced, gross[head], gradient[head] - across @ gradient[tail])
        step[tail] = gradient[tail] / gross[tail] - step[head] @ across
        return step
