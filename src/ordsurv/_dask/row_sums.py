"""A likelihood that is a sum over rows, summed over partitions."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ordsurv._arrays import Floats
from ordsurv._dask.prepared import Prepared
from ordsurv._engine.newton import Evaluation

Bind = Callable[[Any], Any]
"""From a partition's rows to its own likelihood."""


def with_link(setup: tuple[Any, ...], likelihood: Any) -> Any:
    """A `Bind` for the likelihoods that make their kernel in `use_link`."""
    likelihood = copy(likelihood)
    likelihood.use_link(*setup)
    return likelihood


def call(bind: Bind, method: str, arguments: tuple[Any, ...], rows: Any) -> Any:
    return getattr(bind(rows), method)(*arguments)


def _add_evaluations(parts: list[Evaluation]) -> Evaluation:
    information = sum(at.information for at in parts[1:]) + parts[0].information
    return replace(
        parts[0],
        loglik=sum(at.loglik for at in parts),
        gradient=np.sum([at.gradient for at in parts], axis=0),
        information=information,
        gross=np.abs(information.diagonal()),
        reach=np.max([at.reach for at in parts], axis=0),
    )


class SpreadSums:
    """Comes first among a likelihood's bases, to take over the methods that read rows."""

    _parts: Prepared[Any]
    _bind: Bind

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        task = partial(call, self._bind, "__call__", (*arguments, *options.values()))
        return self._parts.reduce(task, _add_evaluations)

    def score_products(self, point: Floats, *others: Any) -> Floats:
        task = partial(call, self._bind, "score_products", (point, *others))
        if self._parts.is_clustered:
            return self._parts.cluster_products(task, len(point))
        return self._parts.sum(task)
