"""Ratings that scikit-learn has numbered alphabetically before the estimator sees them.

`cross_val_predict(method="predict_proba")` and the voting and stacking classifiers do so, and leave
no trace but the numbers 0, 1, 2, ...
"""

from typing import Any

import numpy as np

from ordsurv._arrays import Codes
from ordsurv._design import columns as convert
from ordsurv._design.frames import Column, Table
from ordsurv._warn import warn

_CURE = (
    'cross_val_predict(method="predict_proba"), VotingClassifier and StackingClassifier number '
    "text alphabetically, so give them y as numbers in the rating's order, such as y.cat.codes"
)
_MOST_ROWS = 2000
_CLEAR = 4  # standard errors


def refuse_encoded(column: Column, levels: Any) -> None:
    are_words = np.iterable(levels) and all(isinstance(x, str) and not x.isdigit() for x in levels)
    if are_words and column.dtype.kind == "i":
        raise ValueError(
            f"y holds numbers, and levels text ({convert.quote_some(levels)}); {_CURE}"
        )


def warn_if_out_of_order(table: Table, positions: Codes) -> None:
    """In their own order the levels' means move one way, and A, AA, B, BB, CCC make a zigzag."""
    some, levels = slice(None, None, 1 + len(table) // _MOST_ROWS), positions.max() + 1
    if levels < 4 or not (names := [x for x in table.names if table.column(x).dtype.kind in "fiu"]):
        return
    x = np.array([convert.as_stored_numbers(table.column(x)[some], x) for x in names], float).T
    members = positions[some] == np.arange(levels)[:, None]
    members = members[members.any(axis=1)]
    sizes = members.sum(axis=1, keepdims=True)
    medians = np.sort(x, axis=0)[(len(x) - np.isnan(x).sum(axis=0)) // 2, range(x.shape[1])]
    signs = (x > medians) - (x > medians).mean(axis=0)  # no wild ratio can sway these
    means = members @ signs / sizes
    direction = np.linalg.svd(means * np.sqrt(sizes), full_matrices=False)[2][0]
    along = means @ direction
    spread = np.std(signs @ direction - along @ members)
    moves = np.diff(along)
    moves = moves[np.abs(moves) > _CLEAR * spread * np.sqrt(1 / sizes[1:, 0] + 1 / sizes[:-1, 0])]
    if np.count_nonzero(np.diff(np.sign(moves))) >= 2:
        warn(f"X says that y's levels 0, 1, 2, ... are out of order; {_CURE}")
