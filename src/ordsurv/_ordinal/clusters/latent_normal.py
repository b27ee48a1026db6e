"""Row clusters within which the columns are dependent (Ranalli and Rocci, 2016)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, count, islice
from typing import Any

import numpy as np
import scipy

from ordsurv import _core
from ordsurv._arrays import Array, Codes, Floats
from ordsurv._design.columns import quote_some
from ordsurv._design.matrix import check_parameters
from ordsurv._design.rating_table import distinct_rows
from ordsurv._design.sample import Sample
from ordsurv._design.scales import Scale
from ordsurv._engine.blocks import Workers
from ordsurv._engine.inference import estimates_at
from ordsurv._engine.newton import maximise
from ordsurv._engine.quasi_newton import climb_roughly
from ordsurv._ordinal.boxes import log_cells
from ordsurv._ordinal.clusters.cells import log_shares, share_jacobian
from ordsurv._ordinal.clusters.pairwise import WIDEST, PairwiseMixture
from ordsurv._ordinal.clusters.result import Found, OrdinalClustersResult, describe_empty
from ordsurv._ordinal.clusters.search import SAME_MAXIMUM, START_ENOUGH
from ordsurv._ordinal.links import with_infinite_ends
from ordsurv._ordinal.panel import read_ratings
from ordsurv._results.comparison import Basis

_START_ROWS = 2000
_POINTS = 512  # for each rectangle of more than three columns


def _memberships(
    values: Floats, scales: Sequence[Scale], clusters: int, grades: Codes, seed: int,
    workers: Workers,
) -> Floats:  # fmt: skip
    """From the reported parameters, by the probability of each distinct row's whole rectangle."""
    width, (distinct, _, which) = len(scales), distinct_rows(grades)
    *free, rest = np.split(values, np.cumsum([len(scale.used) - 3 for scale in scales]))
    cuts = [with_infinite_ends(np.concatenate([[0.0, 1.0], own])) for own in free]
    limits = np.stack(
        [own[g[:, None] + [0, 1]] for own, g in zip(cuts, distinct.T, strict=True)], 1
    )
    limits[distinct < 0] = -np.inf, np.inf
    logs = np.tile(np.log(rest[-clusters:] + 1e-300), (len(distinct), 1))
    for r, own in enumerate(rest[:-clusters].reshape(clusters, -1)):
        mean, sd, matrix = own[:width, None], own[width : 2 * width, None], np.zeros((width, width))
        matrix[np.triu_indices(width, 1)] = own[2 * width :] * (1 - 1e-9)
        boxes = ((limits - mean) / sd).reshape(len(distinct), -1)
        if clusters > 1:
            matrix += matrix.T + np.eye(width)
            logs[:, r] += log_cells("probit", matrix, boxes, workers, seed, _POINTS)[:, 0].clip(
                -1e300
            )
    return scipy.special.softmax(logs, axis=-1)[which]


@dataclass(frozen=True, eq=False, repr=False)
class LatentClustersResult(OrdinalClustersResult):
    """`loglik` is the pairwise one, `cov` is Godambe's, and `aic` and `bic` are CLIC's."""

    seed: int

    def _memberships(self, grades: Codes) -> Floats:
        values, clusters = self._estimates.values, len(self._row_shares)
        with Workers(None) as workers:
            return _memberships(values, self._scales, clusters, grades, self.seed, workers)

    def _describe(self) -> tuple[str, str]:
        title = f"Latent normal mixture with {len(self._row_shares)} row clusters"
        return title, f"{self.nobs:,} rows of {len(self.columns)} columns"

    def _criteria(self) -> str:
        return (
            f"Pairwise log-likelihood {self.loglik:,.2f}, CLIC-AIC {self.aic:,.2f}, "
            f"CLIC-BIC {self.bic:,.2f}"
        )


def _parts(columns: Sequence[Any], scales: Sequence[Scale], clusters: int) -> dict[str, list[str]]:
    named = zip(columns, scales, strict=True)
    parts = {
        "Thresholds": [f"{c}:{cut}" for c, scale in named for cut in scale.threshold_names[2:]]
    }
    pairs = [(a, b) for k, a in enumerate(columns) for b in columns[k + 1 :]]
    for r in range(1, clusters + 1):
        own = [f"{kind}:{r}:{column}" for kind in ("mean", "sd") for column in columns]
        parts[f"Cluster {r}"] = own + [f"corr:{r}({a},{b})" for a, b in pairs]
    return parts | {"Shares": [f"row_share:{r + 1}" for r in range(clusters)]}


def _check_identified(columns: Sequence[Any], levels: list[int], parameters: int) -> None:
    if short := [*compress(columns, [own < 3 for own in levels])]:
        raise ValueError(
            f'column {short[0]!r} has two levels, and model="latent_normal" needs three in each'
        )
    free = np.array(levels) - 1
    if parameters > (known := free.sum() + (free.sum() ** 2 - free @ free) // 2):
        raise ValueError(
            f"the model has {parameters} parameters, but the two-way tables can fix only {known}; "
            "use fewer row_clusters, or more columns"
        )


def _starts(
    model: PairwiseMixture, grades: Codes, weight: Floats, totals: list[Array], seed: int
) -> Iterator[Floats]:
    """Random rows as the centres, after a few rounds of k-means on the levels' normal scores."""
    rng, clusters = np.random.default_rng(seed), model.clusters
    below = [total.cumsum() / total.sum() for total in totals]
    cuts = [scipy.special.ndtri(own[:-1]) for own in below]
    origin, unit = np.array([(own[0], own[1] - own[0]) for own in cuts]).T
    free = np.concatenate([(own[2:] - own[0]) / (own[1] - own[0]) for own in cuts])
    some = grades[rng.choice(len(grades), _START_ROWS, p=weight / weight.sum())]
    middles = [
        np.append(scipy.special.ndtri(own - np.diff(own, prepend=0) / 2), 0.0) for own in below
    ]
    scores = np.column_stack([*map(np.ndarray.__getitem__, middles, some.T, strict=True)])
    for number in count():
        centres = 0.7 * scores[rng.choice(len(scores), clusters)]
        centres += 0.1 * rng.standard_normal(centres.shape)
        for _ in range(1 + (3 - number) % 4):
            nearest = ((centres**2).sum(axis=1) - 2 * scores @ centres.T).argmin(axis=1)
            member = np.eye(clusters)[nearest] + 0.02
            sizes = member.sum(axis=0)
            centres = member.T @ scores / sizes[:, None]
        point = np.zeros(model.size)
        point[: len(free)], point[model.logits] = free, np.log(sizes[1:] / sizes[0])
        point[model.means] = (centres - origin) / unit
        for r, centre in enumerate(centres):
            spread = (scores - centre).T * member[:, r] @ (scores - centre) / sizes[r]
            spread += 0.25 * np.eye(len(spread))
            sd = np.sqrt(spread.diagonal())
            point[model.log_sds[r]] = np.log(sd / unit)
            point[model.correlations[r]] = model.structure.start(
                spread / sd / sd[:, None], model.together
            )
        yield point


def _report(model: PairwiseMixture, point: Floats) -> tuple[Floats, Floats, Array]:
    """The reported parameters, their Jacobian, and where each but the shares is in the point."""
    values, jacobian = model.natural(point)[0], model.jacobian(point)
    values[model.log_sds] = np.exp(values[model.log_sds])
    jacobian[model.log_sds] *= values[model.log_sds][..., None]
    order = np.argsort(point[model.means].sum(axis=1), kind="stable")
    own = np.hstack([model.means, model.log_sds, model.correlations])[order]
    places = np.concatenate([np.arange(model.means[0, 0]), own.ravel()])
    shares = np.exp(log_shares(point[model.logits]))
    of_shares = share_jacobian(shares)[order] @ jacobian[model.logits]
    return (
        np.append(values[places], shares[order]),
        np.vstack([jacobian[places], of_shares]),
        places,
    )


def fit_latent(
    sample: Sample, levels: Any, clusters: int, starts: int, seed: int, workers: Workers
) -> tuple[Found, dict[str, Any]]:
    """With the further fields of its result."""
    columns = sample.raters
    if not 2 <= len(columns) <= _core.MAX_RATERS:
        raise ValueError(
            f'model="latent_normal" takes from 2 to {_core.MAX_RATERS} columns, not {len(columns)}'
        )
    scales, grades = read_ratings(sample, levels, shared=False)
    parts, counts = _parts(columns, scales, clusters), [len(scale.used) for scale in scales]
    names = tuple(name for part in parts.values() for name in part)
    _check_identified(columns, counts, len(names) - 1)
    check_parameters(names)
    distinct, weight, _ = distinct_rows(grades)
    model = PairwiseMixture(columns, counts, clusters, distinct, weight, workers)
    if not model.together.all():
        apart = [columns[j] for j in model.pairs[model.together.argmin()]]
        raise ValueError(
            f"columns {apart[0]!r} and {apart[1]!r} share no row, so nothing informs their "
            "correlation; leave one of them out"
        )

    totals = [np.bincount(own + 1)[1:] for own in grades]
    points = islice(_starts(model, distinct, weight, totals, seed), starts)
    found = [climb_roughly(model, model.slope, point, START_ENOUGH) for point in points]
    highest, point = max(found, key=lambda entry: entry[0])
    best = maximise(model, point, model(point))

    values, jacobian, places = _report(model, best.point)
    at_limit = np.zeros(model.size, bool)
    at_limit[model.log_sds] = np.abs(best.point[model.log_sds]) > (WIDEST if best.converged else 3)
    at_limit[model.correlations] = np.abs(model.natural(best.point)[1].values) > 0.999
    runaway = np.append(at_limit[places], np.zeros(clusters, bool))
    row_proba = _memberships(values, scales, clusters, grades, seed, workers)
    reasons = describe_empty("row", row_proba)
    if runaway.any():
        reasons.append(f"a limit is reached by {quote_some(compress(names, runaway))}")
    matrices = model.structure.matrices(model.natural(best.point)[1].values)
    if not best.converged and not reasons and np.linalg.eigvalsh(matrices).min() < 1e-4:
        reasons.append("a cluster's correlations reach their limit, where the matrix is singular")
    best.converged &= not reasons
    products = model.score_products(best.point)
    estimates = estimates_at(best, names, values, jacobian, products, runaway)
    basis = Basis.of("a pairwise likelihood", *sorted(total.tolist() for total in totals))
    reached = sum(loglik > highest - SAME_MAXIMUM for loglik, _ in found)
    result = Found(
        estimates, basis, sample.nobs, scales, parts, row_proba, None, reached, True, reasons
    )
    return result, {"seed": seed}
