"""Several raters' columns: their scales, their grades, and who rates with whom."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Codes, Mask
from ordsurv._design.columns import quote_some
from ordsurv._design.sample import Sample
from ordsurv._design.scales import Scale, learn_scale
from ordsurv._ordinal.parameters import RatingModel


def _levels_by_rater(levels: Any, raters: Sequence[Hashable]) -> list[Any]:
    if not isinstance(levels, Mapping):
        return [levels] * len(raters)
    if strangers := [name for name in levels if name not in raters]:
        raise ValueError(f"levels names {quote_some(strangers)}, which is not among the outcomes")
    return [levels.get(name) for name in raters]


def _share_scale(scales: list[Scale], raters: Sequence[Hashable]) -> list[Scale]:
    """On one scale, a level has a place if any rater gives it."""
    for name, scale in zip(raters, scales, strict=True):
        if scale.levels != scales[0].levels:
            raise ValueError(
                f"shared thresholds need one scale, but {raters[0]!r} has the levels "
                f"{list(scales[0].levels)} and {name!r} has {list(scale.levels)}; give levels= as "
                'one list if they are on one scale, or use thresholds="separate"'
            )
    used = tuple(sorted({position for scale in scales for position in scale.used}))
    return [replace(scales[0], used=used)] * len(scales)


def read_ratings(sample: Sample, levels: Any, shared: bool) -> tuple[tuple[Scale, ...], Codes]:
    """Each rater's scale, and the grades as raters by rows, with -1 for "not rated"."""
    raters = sample.raters
    if not 2 <= len(raters) <= _core.MAX_RATERS:
        raise ValueError(
            f"outcomes must name from 2 to {_core.MAX_RATERS} raters, not {len(raters)}; "
            "ordsurv.ordinal fits one"
        )
    if (repeated := pd.Index(raters).duplicated()).any():
        raise ValueError(f"outcomes names {raters[int(repeated.argmax())]!r} twice")
    learnt = [
        learn_scale(sample.take(sample.whole(name)), name, stated)
        for name, stated in zip(raters, _levels_by_rater(levels, raters), strict=True)
    ]
    scales = [scale for scale, _ in learnt]
    scales = _share_scale(scales, raters) if shared else scales
    grades = [scale.grades(positions) for scale, (_, positions) in zip(scales, learnt, strict=True)]
    return tuple(scales), np.array(grades)


def find_pairs(model: RatingModel, grades: Codes, group: Codes | None) -> Mask:
    """Which pairs of raters share a row, by group. Refuses a correlation that no row informs."""
    structure = model.structure
    assert structure is not None
    rated, groups = grades >= 0, max(len(model.groups), 1)
    together = np.zeros((groups, len(structure.later)), bool)
    for pair, (j, k) in enumerate(zip(structure.earlier, structure.later, strict=True)):
        both = rated[j] & rated[k]
        together[0 if group is None else group.compress(both), pair] = both.any()
    for number, seen in enumerate(together):
        if (lacking := structure.uninformed(seen)) is not None:
            first = model.raters[structure.earlier[lacking]]
            second = model.raters[structure.later[lacking]]
            where = f" where {model.by!r} is {model.groups[number]!r}" if model.groups else ""
            cure = "merge that group with another" if model.groups else "leave one of them out"
            simpler = ', or use correlation="equal"' if seen.any() else ""
            raise ValueError(
                f"{first!r} and {second!r} never rate the same row{where}, so nothing informs "
                f"their correlation; {cure}{simpler}"
            )
    return together
