"""A log-likelihood that is a sum over rows: its blocks, its derivatives, its score products."""

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Array, Codes, Floats
from ordsurv._design.sample import Sample
from ordsurv._engine.blocks import Workers, cut_blocks, rows_in_block
from ordsurv._engine.curvature import mirror
from ordsurv._engine.newton import Evaluation

_BLOCK_COST = 8192
_TABLE = 2**18  # floats in the scores of a block's clusters, if each were one row


@lru_cache(maxsize=4)
def _plain_places(size: int) -> tuple[Array, Array]:
    places = np.arange(size)
    row, column = np.maximum(places[:, None], places), np.minimum(places[:, None], places)
    return places, row * _core.padded(size) + column


class RowBlocks:
    """Blocks that hold whole clusters, each sorted by `group`. Row i goes to `place[i]`.

    `size` is the length of the kernel's sums, and `row_cost` is 1 for an ordinal model's row.
    `width` is how many of those sums a row touches, if not all.
    A model that needs its own order gives `place`, with the clusters in the order of their codes.
    """

    def __init__(
        self, sample: Sample, size: int, row_cost: int, workers: Workers,
        group: Codes | None = None, place: Codes | None = None, width: int | None = None,
    ) -> None:  # fmt: skip
        self._rows, self._workers = sample.count, workers
        # Clearing and adding a block's sums must cost little beside filling them.
        least, usual = max(size**2 // (16 * row_cost), 64), _BLOCK_COST // row_cost
        longest = rows_in_block(size if width is None else width, sample.count)
        self._blocks = pieces = cut_blocks(sample.count, min(max(usual, least), longest))
        if sample.cluster is not None and _TABLE // size < usual:
            self._blocks = cut_blocks(sample.count, min(max(_TABLE // size, least), longest))
        self._clusters = sample.clusters if sample.is_part else 0
        self.place = place
        if place is not None and sample.cluster is not None:
            ends = np.bincount(sample.cluster).cumsum()
            cuts = ends[ends.searchsorted([end for _, end in self._blocks])]
            self._blocks = list(pairwise(sorted({0, *cuts.tolist()})))
        elif group is not None or (sample.cluster is not None and len(self._blocks) > 1):
            self._sort(sample.cluster, group)
        self._counts, self._cluster = self.move(sample.counts), self.move(sample.cluster)
        # A sum may cut across a large cluster, unless the model has an order of its own.
        self._pieces = pieces if place is None else self._blocks

    def _sort(self, cluster: Codes | None, group: Codes | None) -> None:
        sizes = [end - begin for begin, end in self._blocks]
        key = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        if cluster is not None:
            key = key[np.cumsum(np.bincount(cluster)) - 1][cluster]
        groups = 1 if group is None else int(group.max()) + 1
        key = key if group is None else key * groups + group
        self.place, starts = _core.counting_sort(key, len(sizes) * groups)
        self._blocks = list(pairwise(sorted(set(starts[::groups].tolist()))))

    def move(self, values: Any) -> Any:
        """An array by row, or None, in the blocks' order."""
        return _core.move(values, self.place, self._rows)

    def for_each(self, task: Callable[[Any, int, int], None], arguments: Any) -> None:
        self._workers.map(task, [(arguments, *block) for block in self._blocks])

    def evaluate(
        self, kernel: _core.RowSums, arguments: Any, places: Array, hessian_places: Array,
        reach: Floats, outer: bool = False,
    ) -> Evaluation:  # fmt: skip
        """The two arrays of places pick the parameters out of the kernel's sums."""
        jobs = [(arguments, outer, *piece) for piece in self._pieces]
        sums = self._workers.sum(kernel.derivatives, jobs)
        gradient, information = sums[_core.padded(kernel.size) ** 2 + places], -sums[hessian_places]
        return Evaluation(sums[-1], gradient, information, np.abs(information.diagonal()), reach)

    def evaluate_all(
        self, kernel: _core.RowSums, arguments: Any, reach: Floats, outer: bool = False
    ) -> Evaluation:
        """For a kernel whose sums are laid out as the parameters are."""
        return self.evaluate(kernel, arguments, *_plain_places(kernel.size), reach, outer)

    def score_products(self, kernel: _core.RowSums, arguments: Any, places: Array) -> Floats:
        """The sandwich's middle: rows' scores, summed within clusters, then multiplied out.

        The clusters of a Dask partition may go on in others, so it gives their sums instead.
        """
        if self._clusters and self._cluster is not None:
            return kernel.scores(arguments, self._cluster, 0, self._rows).values[:, places]

        def products(begin: int, end: int) -> Floats:
            unit: Array = np.arange(end - begin, dtype=np.int32)
            weight = None if self._counts is None else 1 / self._counts[begin:end]
            if self._cluster is not None:
                unit, weight = self._cluster[begin:end] - self._cluster[begin:end].min(), None
            scores = kernel.scores(arguments, unit, begin, end)
            return scores.gram(weight, 0, len(scores.values))

        # A row of scores is wider than one of the matrix, so few are held at a time.
        alone = cut_blocks(self._rows, max(512, kernel.size))
        sums = mirror(self._workers.sum(products, alone if self._cluster is None else self._blocks))
        return sums[np.ix_(places, places)]
