"""The labels along a result's table. pandas takes longer over them than a prediction takes."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

_MOST_KEPT = 1000  # labels
_POSITIONS = np.arange(_MOST_KEPT)
_NUMBERS, _PLAIN = {int, float}, {int, float, str}


def _build(labels: Any, name: Hashable) -> "pd.Index[Any]":
    return pd.Index(labels, name=name, tupleize_cols=False)


@lru_cache(maxsize=64, typed=True)
def _remembered(name: Hashable, *labels: Any) -> "pd.Index[Any]":
    return _build(labels, name)


@lru_cache(maxsize=64, typed=True)
def _shared(name: Hashable, *numbers: float) -> "pd.Index[Any]":
    values = _build(numbers, name).to_numpy(copy=True)
    values.flags.writeable = False
    index = pd.Index(values, name=name, copy=False)
    index.get_loc(values[0])  # the views share its hash table, which two threads must not build
    return index


def axis(labels: Any, name: Hashable = None) -> "pd.Index[Any]":
    """`pd.Index(labels, name=name)`, of which a short one comes from the last like it.

    Numbers are shared and read-only. Text is copied, since users rename through `.values`.
    """
    if not isinstance(labels, (list, tuple)) or not 0 < len(labels) <= _MOST_KEPT:
        return _build(labels, name)
    if (kinds := {*map(type, labels)}) <= _NUMBERS:
        return _shared(name, *labels).view()
    if kinds <= _PLAIN:
        last = _remembered(name, *labels)
        is_arrow = not isinstance(last.dtype, np.dtype)  # each has its own quickest copy
        return last.copy(deep=True) if is_arrow else last[_POSITIONS[: len(labels)]]
    return _build(labels, name)


def nested(outer: Any, inner: "pd.Index[Any]") -> pd.MultiIndex:
    """`pd.MultiIndex.from_product([outer, inner])`, with the labels left in their order."""
    first = outer if isinstance(outer, pd.Index) else axis(outer)
    if not inner.is_unique:
        return pd.MultiIndex.from_product([first, inner])
    codes = np.divmod(np.arange(len(first) * len(inner)), max(len(inner), 1))
    names = first.name, inner.name
    return pd.MultiIndex([first, inner], codes, names=names, verify_integrity=False)  # type: ignore[list-item, arg-type]
