"""Clusters of a table's rows, its columns or both: the arguments, and the choice of model."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ordsurv import _core
from ordsurv._design.columns import check_choice
from ordsurv._design.inputs import read_inputs
from ordsurv._design.matrix import Design
from ordsurv._design.options import read_seed, whole_number
from ordsurv._design.source import Source
from ordsurv._engine.blocks import Workers
from ordsurv._engine.inference import warn_unconverged
from ordsurv._ordinal.clusters.latent_normal import LatentClustersResult, fit_latent
from ordsurv._ordinal.clusters.proportional_odds import OddsClustersResult, fit_odds
from ordsurv._ordinal.clusters.result import OrdinalClustersResult

MAX_STARTS = 10_000
_FLAT = "the likelihood is flat at its best point, as when two clusters coincide; ask for fewer"


def ordinal_clusters(
    data: Any = None,
    *,
    columns: Any,
    row_clusters: int | None = None,
    column_clusters: int | None = None,
    effects: str = "additive",
    model: str = "proportional_odds",
    levels: Sequence[Any] | Mapping[Any, Sequence[Any]] | None = None,
    starts: int = 20,
    seed: int = 0,
    threads: int | None = None,
) -> OrdinalClustersResult:
    """Cluster a table of ratings. Clusters are numbered from 1, the lowest-rated first.

    Args:
        data: A frame or a dict of arrays. Without one, `columns` is the table itself.
        columns: The table's columns. A missing cell is skipped.
        row_clusters: How many; left out, each row has an effect of its own.
        column_clusters: Likewise for the columns. At least one of the two must be given.
        effects: "additive"; "interaction", for an effect of each pair of a row's and a column's;
            or "clusters", for none of a side that is not clustered.
        model: "proportional_odds", where cells on one scale are independent given the clusters;
            or "latent_normal", for row clusters that each have their own means, deviations and
            correlations.
        levels: From lowest to highest. Under "latent_normal" it may be a dict by column.
        starts: The best of so many random starts is kept.
        seed: The same seed gives the same starts.
        threads: Defaults to the usable cores; the result does not depend on it.
    """
    check_choice("effects", effects, ("additive", "interaction", "clusters"))
    check_choice("model", model, ("proportional_odds", "latent_normal"))
    rows, others = (
        None if count is None else whole_number(name, count, 1, _core.MAX_CLUSTERS)
        for name, count in [("row_clusters", row_clusters), ("column_clusters", column_clusters)]
    )
    starts, seed = whole_number("starts", starts, 1, MAX_STARTS), read_seed(seed)
    is_latent = model == "latent_normal"
    if is_latent and (others or not rows or effects != "additive"):
        raise ValueError(
            'model="latent_normal" takes row_clusters, and neither column_clusters nor effects'
        )
    if not rows and not others:
        raise ValueError("give row_clusters, column_clusters or both")
    if not is_latent and isinstance(levels, Mapping):
        raise ValueError('the columns share one list of levels, unless model="latent_normal"')
    encoder, sample = read_inputs(data, None, {}, "raise", columns)
    if not sample.raters:
        raise ValueError("columns must name at least one column")
    if (repeats := Counter(sample.raters).most_common(1)[0])[1] > 1:
        raise ValueError(f"columns names {repeats[0]!r} twice")

    with Workers(threads) as workers:
        if is_latent and rows:
            found, more = fit_latent(sample, levels, rows, starts, seed, workers)
        else:
            found, more = fit_odds(sample, levels, (rows, others), effects, starts, seed, workers)
    if not found.estimates.converged:
        warn_unconverged(found.reasons or [_FLAT])
    row_proba = found.row_proba
    if row_proba is not None and sample.in_use is not None:
        first = found.estimates.names.index("row_share:1")
        shares = found.estimates.values[first : first + row_proba.shape[1]]
        row_proba = np.tile(shares, (len(sample.table), 1))
        row_proba[sample.in_use] = found.row_proba
    parts = {title: len(names) for title, names in found.parts.items()}
    return (LatentClustersResult if is_latent else OddsClustersResult)(
        found.estimates, Design(encoder, sample).layout,
        "Godambe" if is_latent else sample.describe_errors(), found.basis, found.nobs,
        tuple(sample.raters), found.scales, parts, row_proba, found.column_proba, found.entropy,
        starts, found.starts_at_best, found.exact, Source({}, "raise", sample), **more,
    )  # fmt: skip
