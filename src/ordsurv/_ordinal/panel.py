"""Several raters' columns: their scales, their grades, and who rates with whom."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Array, Codes, Floats, Mask
from ordsurv._design.columns import quote_some, rows_text
from ordsurv._design.sample import Sample
from ordsurv._design.scales import Scale, learn_scale
from ordsurv._ordinal.correlations import Structure
from ordsurv._ordinal.parameters import RatingModel


def _levels_by_rater(levels: Any, raters: Sequence[Hashable]) -> list[Any]:
    if not isinstance(levels, Mapping):
        return [[*levels] if isinstance(levels, Iterator) else levels] * len(raters)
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
    if (repeated := pd.Index(list(raters)).duplicated()).any():
        raise ValueError(f"outcomes names {raters[int(repeated.argmax())]!r} twice")
    learnt = [
        learn_scale(sample.take(sample.whole(name)), name, stated)
        for name, stated in zip(raters, _levels_by_rater(levels, raters), strict=True)
    ]
    scales = [scale for scale, _ in learnt]
    scales = _share_scale(scales, raters) if shared else scales
    grades = [scale.grades(positions) for scale, (_, positions) in zip(scales, learnt, strict=True)]
    return tuple(scales), np.array(grades)


def count_pairs(
    model: RatingModel, grades: Codes, group: Codes | None, counts: Floats | None
) -> Array:
    """The rows that each pair of raters shares, by group. Refuses an uninformed correlation."""
    structure = model.structure
    assert structure is not None
    rated, groups = grades >= 0, max(len(model.groups), 1)
    shared = np.zeros((groups, len(structure.later)), int)
    for pair, (j, k) in enumerate(zip(structure.earlier, structure.later, strict=True)):
        both = rated[j] & rated[k] if counts is None else counts * (rated[j] & rated[k])
        shared[:, pair] = both.sum() if group is None else np.bincount(group, both, groups)
    for number, seen in enumerate(shared > 0):
        if (lacking := structure.uninformed(seen)) is not None:
            cure = "merge that group with another" if model.groups else "leave one of them out"
            simpler = ', or use correlation="equal"' if seen.any() else ""
            raise ValueError(
                f"{_name_pair(structure, lacking)} never rate the same row{_where(model, number)}, "
                f"so nothing informs their correlation; {cure}{simpler}"
            )
    return shared


def _name_pair(structure: Structure, pair: int) -> str:
    raters = structure.raters
    return f"{raters[structure.earlier[pair]]!r} and {raters[structure.later[pair]]!r}"


def _where(model: RatingModel, group: int) -> str:
    return f" where {model.by!r} is {model.groups[group]!r}" if model.groups else ""


def report_runaway_correlations(
    model: RatingModel, values: Floats, runaway: Mask, shared: Array
) -> tuple[Mask, list[str]]:
    """From the free coordinates that ran away to the correlations that users see, and why."""
    structure = model.structure
    assert structure is not None
    flagged, reasons = np.zeros(len(values), bool), []
    matrices = structure.matrices(model.correlations(values))
    for group, index in enumerate(model.correlation_index):
        if not runaway[index].any():
            continue
        culprits = index[np.abs(values[index]) > 0.999]
        if not len(culprits) and np.linalg.eigvalsh(matrices[group])[0] < 1e-4:
            flagged[index], pair = True, int(shared[group].argmin())
            listed = ", ".join(f"{model.names[k]} = {values[k]:.2f}" for k in index[:6])
            reasons.append(
                f"the correlation matrix{_where(model, group)} turns singular ({listed}; "
                f"{_name_pair(structure, pair)} share {rows_text(shared[group, pair])})"
            )
            continue
        for k in culprits if len(culprits) else index[runaway[index]]:
            flagged[k] = True
            rows = shared[group, index[structure.parameter_of_pair] == k].max()
            reasons.append(
                f"{model.names[k]} runs to {np.sign(values[k]):+.0f} on {rows_text(rows)}"
            )
    if reasons:
        reasons[-1] += (
            ". Raters who share few rows, or never disagree on them, leave no maximum inside the "
            "valid correlations: merge small groups, or use a simpler correlation structure"
        )
    return flagged, reasons
