"""Many values' places in one sorted grid."""

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Codes, Floats
from ordsurv._engine.blocks import Workers, cut_blocks


def rank(grid: Floats, values: Floats, workers: Workers) -> Codes:
    """How many of the sorted grid are at most each value."""
    ranks = np.empty(len(values), np.int32)
    starts = _core.index_grid(grid, 1 + min(max(len(grid), 1024), len(values) // 4))
    blocks = cut_blocks(len(values), 32_768)
    workers.map(_core.rank, [(grid, starts, values, ranks, *block) for block in blocks])
    return ranks
