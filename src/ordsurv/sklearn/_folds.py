"""Splits that keep a firm's rows on one side."""

from copy import copy
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    RepeatedKFold,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    StratifiedKFold,
    StratifiedShuffleSplit,
    check_cv,
)
from sklearn.utils.validation import has_fit_parameter

from ordsurv._arrays import Array
from ordsurv._design.columns import factorize, recode
from ordsurv._design.frames import Column, Table
from ordsurv._design.options import number_between, whole_number
from ordsurv._design.scales import spelling
from ordsurv.credit._spellings import group_labels
from ordsurv.credit._splits import Splits
from ordsurv.sklearn._inputs import read_vector

_PLAIN_FOLDS = Integral, KFold, GroupKFold
_STRATIFIED = StratifiedKFold, RepeatedStratifiedKFold, StratifiedShuffleSplit


def number_firms(column: Column) -> Array:
    """A code for each firm that depends on neither the order of the rows nor the column's type."""
    codes, labels = group_labels(column)
    keys = [x.rjust(40) if isinstance(x, str) and x.isdecimal() else x for x in labels]
    return recode(codes, factorize(np.fromiter(keys, object))[0])


def read_groups(frame: pd.DataFrame, groups: Any) -> Array | None:
    """`groups` has a label for each row, or names the column that does."""
    if groups is None:
        return None
    if isinstance(groups, str):
        return number_firms(read_vector(Table(frame).column(groups), groups))
    return number_firms(read_vector(groups, "groups", len(frame)))


def firm_column(frame: pd.DataFrame, groups: Any) -> Any:
    """The column that `groups` names or has the labels of, if any."""
    if groups is None or isinstance(groups, str):
        return groups
    labels, table = read_vector(groups, "groups", len(frame)), Table(frame)

    def spelt(column: Any, rows: slice) -> list[str]:
        return [*map(spelling, column[rows])]

    for name in frame:
        column = table.column(name)
        if all(spelt(column, rows) == spelt(labels, rows) for rows in (slice(20), slice(None))):
            return name
    return None


def stated_group(model: Any) -> Any:
    """The `group` of the model, or of any that it wraps."""
    if not isinstance(model, (list, tuple)):
        settings = model.get_params(deep=False) if isinstance(model, BaseEstimator) else {}
        if settings.get("group") is not None:
            return settings["group"]
        model = settings.values()
    return next((group for part in model if (group := stated_group(part)) is not None), None)


def hide_firms(frame: pd.DataFrame, name: Any, model: Any) -> pd.DataFrame:
    """Their column is constant, unless the model's settings name it.

    It keeps its place, since a model may pick columns by position.
    """
    if name is None or repr(name) in repr([*model.get_params().values()]):
        return frame
    hidden = frame.copy(deep=False)
    hidden[name] = 0
    return hidden


def make_folds(cv: Any, y: Array, firms: Array | None) -> Splits:
    """Each row is tested once. `credit.grouped_folds` would leave one empty inside its own."""
    if firms is not None and (cv is None or isinstance(cv, Integral)):
        count = whole_number("cv", 5 if cv is None else cv, 2, 2**30)
        if (found := len(np.unique(firms))) < count:
            raise ValueError(f"{count} folds need as many groups, and there are {found}")
        cv = GroupKFold(count)
    folds = [(np.asarray(a), np.asarray(b)) for a, b in check_cv(cv).split(y, y, firms)]
    if not np.array_equal(np.sort(np.concatenate([b for _, b in folds])), np.arange(len(y))):
        raise ValueError("cv must test each row exactly once")
    if firms is not None and any(np.isin(firms[b], firms[a]).any() for a, b in folds):
        raise ValueError("cv puts a group on both sides of a split; pass a number of folds")
    return folds


def hold_back(rows: int, firms: Array | None, share: float, seed: Any) -> tuple[Array, Array]:
    """Training and test positions, with that share of the firms in the test."""
    splitter = GroupShuffleSplit(
        1, test_size=number_between("test_size", share, 0, 1), random_state=seed
    )
    firms = np.arange(rows) if firms is None else firms
    return next(splitter.split(firms, groups=firms))


def _class_by_firm(y: Array, firms: Array) -> Array:
    """The rarest among its rows, unless too few firms would have that to stratify them."""
    classes = factorize(y)[0]
    rarity = np.bincount(classes).argsort(kind="stable").argsort()[classes]
    rarest = np.full(firms.max() + 1, len(y))
    np.minimum.at(rarest, firms, rarity)
    sizes = np.bincount(rarest)
    return np.where(sizes[rarest] < 2, sizes.argmax(), rarest)


def _split_firms(cv: Any, y: Array, firms: Array) -> Splits:
    """The splitter deals out firms in place of rows."""
    splitter, firms = copy(cv), np.unique(firms, return_inverse=True)[1]
    for side in "train_size", "test_size":
        if isinstance(rows := getattr(cv, side, None), Integral):
            setattr(splitter, side, int(rows) / len(y))
    kinds = _class_by_firm(y, firms) if isinstance(cv, _STRATIFIED) else np.zeros(firms.max() + 1)
    return [
        (np.flatnonzero(np.isin(firms, train)), np.flatnonzero(np.isin(firms, test)))
        for train, test in splitter.split(kinds, kinds)
    ]


def _by_firm(cv: Any, y: Array, firms: Array) -> Any:
    """A splitter with an order of its own, such as time's, is left alone."""
    if isinstance(cv, (RepeatedKFold, ShuffleSplit, *_STRATIFIED)):
        try:
            return _split_firms(cv, y, firms)
        except ValueError:  # it asks for more firms than there are
            cv = None
    if cv is None or isinstance(cv, _PLAIN_FOLDS):
        return make_folds(min(check_cv(cv).get_n_splits(), len(np.unique(firms))), y, firms)
    return cv


def _clone_by_firm(estimator: Any, y: Array, firms: Array | None) -> Any:
    """A clone whose own tuning, if it has a `cv`, is by firm too."""
    model = clone(estimator)
    if firms is not None:
        settings = model.get_params()
        owners = [key[:-2] for key in settings if key == "cv" or key.endswith("__cv")]
        for owner in owners:
            if not any(owner != other and owner.startswith(other) for other in owners):
                model.set_params(**{f"{owner}cv": _by_firm(settings[f"{owner}cv"], y, firms)})
    return model


def fit_by_firm(estimator: Any, X: Any, y: Any, firms: Array | None, name: Any = None) -> Any:
    """A fitted clone that tunes by firm, and is told the firms if it takes `groups`.

    Given the `name` of their column, it is told that instead.
    """
    model = _clone_by_firm(estimator, np.asarray(y), firms)
    if firms is None or not has_fit_parameter(model, "groups"):
        return model.fit(X, y)
    return model.fit(X, y, groups=name if isinstance(name, str) else firms)
