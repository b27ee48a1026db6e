"""Finds ratios, differences and products of columns that say more than the columns do.

Published ratios share their items, so that two which nearly agree hide a third: two margins differ
by a cost, and two returns by the leverage. Such pairs are found first, without the ratings. Then
columns are added one by one, each the one that best explains what the others leave of the rating.
"""

from itertools import combinations

import numpy as np
from scipy.linalg import orth

from ordsurv._arrays import Floats
from ordsurv.sklearn._ranks import Ranks

Recipe = tuple[np.ufunc, int, int]
"""An operation on two columns, which may be earlier recipes' results."""

_MOST_COLUMNS = 30  # the search is quadratic in them
_CLOSE_PAIRS, _GROWN = 6, 8
_ALIKE = 0.9  # a rank correlation at which a column is nothing new
_STEPS = 64  # of the ranks used in the search


@np.errstate(all="ignore")  # ranks take infinities, and 0 / 0 is a gap
def _make(recipe: Recipe, columns: list[Floats]) -> Floats:
    operation, first, second = recipe
    return operation(columns[first], columns[second])


def extend(columns: list[Floats], recipes: list[Recipe]) -> list[Floats]:
    columns = [*columns]
    for recipe in recipes:
        columns.append(_make(recipe, columns))
    return columns


def _scores(values: Floats) -> Floats:
    """Ranks of mean 0 and length 1, or zeros."""
    ranks = np.nan_to_num(Ranks(values, _STEPS)(values), nan=0.5)
    ranks -= ranks.mean()
    return ranks / max(float(np.linalg.norm(ranks)), 1e-6)


def _spread(values: Floats) -> float:
    finite = np.sort(values[np.isfinite(values)])
    return finite[len(finite) * 85 // 100] - finite[len(finite) * 15 // 100] if len(finite) else 0


@np.errstate(all="ignore")
def _closeness(columns: list[Floats], usable: list[int]) -> dict[Recipe, float]:
    """The spread of a pair's difference, or in logarithms of its ratio, over the pair's own."""
    logs, shares = {j: np.log(np.abs(columns[j])) for j in usable}, dict[Recipe, float]()
    for operation, values in (np.subtract, dict(enumerate(columns))), (np.divide, logs):
        spreads = {j: _spread(values[j]) for j in usable}
        for i, j in combinations([j for j in usable if spreads[j] > 0], 2):
            share = _spread(values[i] - values[j]) / min(spreads[i], spreads[j])
            if 0.02 < share < 1:  # closer than that, they are one column twice
                shares[operation, i, j] = share
    return shares


def _close_pairs(columns: list[Floats], usable: list[int]) -> list[Recipe]:
    known, found = [_scores(columns[j]) for j in usable], list[Recipe]()
    for recipe, _ in sorted(_closeness(columns, usable).items(), key=lambda pair: pair[1]):
        scores = _scores(_make(recipe, columns))
        if np.abs(np.array(known) @ scores).max() < _ALIKE:
            known.append(scores)
            found.append(recipe)
            if len(found) == _CLOSE_PAIRS:
                break
    return found


def _grow(columns: list[Floats], usable: list[int], others: Floats, y: Floats) -> list[Recipe]:
    """Forward selection by least squares on ranks. A chosen column may enter later ones."""
    columns, pool, paired = [*columns], [*usable], 0
    basis = orth(np.column_stack([np.ones(len(y)), others, *map(_scores, columns)]), 1e-6)
    candidates, rests, found = list[Recipe](), np.empty((0, len(y))), list[Recipe]()
    for _ in range(_GROWN):
        pairs = [(i, j) for k, j in enumerate(pool) if k >= paired for i in pool[:k]]
        new: list[Recipe] = [(np.multiply, i, j) for i, j in pairs]
        new += [(np.divide, *pair) for i, j in pairs for pair in ((i, j), (j, i))]
        scores = np.array([_scores(_make(recipe, columns)) for recipe in new])
        rests = np.vstack([rests, scores - scores @ basis @ basis.T])
        candidates, paired, novelty = candidates + new, len(pool), (rests**2).sum(axis=1)
        best = int(np.argmax((rests @ y) ** 2 / (novelty + 0.03)))  # a sliver's gain is noise
        if novelty[best] < 1e-6:
            break
        direction = rests[best] / np.sqrt(novelty[best])
        rests -= np.outer(rests @ direction, direction)
        basis = np.column_stack([basis, direction])
        found.append(candidates[best])
        pool.append(len(columns))
        columns.append(_make(candidates[best], columns))
    return found


def find_recipes(
    columns: list[Floats], usable: list[int], others: Floats, y: Floats
) -> list[Recipe]:
    """Recipes on the `usable` columns. `others` is a matrix of further predictors of y."""
    if len(usable) < 2:
        return []
    by_strength = sorted(usable, key=lambda j: -abs(_scores(columns[j]) @ y))
    usable = sorted(by_strength[:_MOST_COLUMNS])
    close = _close_pairs(columns, usable)
    extended = extend(columns, close)
    return close + _grow(extended, [*usable, *range(len(columns), len(extended))], others, y)
