"""How much a model leans on each of its input columns."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import NotFittedError
from sklearn.metrics import root_mean_squared_error
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import check_is_fitted

from ordsurv._arrays import Array, Floats
from ordsurv._design import columns as convert
from ordsurv._design.frames import as_column
from ordsurv._design.options import whole_number
from ordsurv._engine.progress import progress_bar
from ordsurv.sklearn._coding import Feed, is_stock_model, reads_gaps
from ordsurv.sklearn._folds import (
    firm_column,
    fit_by_firm,
    hide_firms,
    hold_back,
    read_groups,
    stated_group,
)
from ordsurv.sklearn._inputs import as_frame, is_frame, read_vector, warn_if_reordered
from ordsurv.sklearn._measures import last_step, levels_of, rank_pairs
from ordsurv.sklearn._notches import holds_text, notches_of
from ordsurv.sklearn._ordinal import OrdinalRegressor
from ordsurv.sklearn._rating import RatingRegressor
from ordsurv.sklearn._scaler import RatioScaler
from ordsurv.sklearn._stack import NotchRegressor


def _source(feature: str, inputs: list[str]) -> str | None:
    """The input column that a transformer's output is named after."""
    for name in feature, feature.partition("__")[2]:
        if sources := [x for x in inputs if name == x or name.startswith((f"{x}_", f"{x}[T."))]:
            return max(sources, key=len)
    return None


def _own_importances(model: Any, inputs: list[str]) -> Floats | None:
    """Those of a model that ends in trees, if each of their features has an input's name."""
    model = getattr(model, "best_estimator_", model)
    if (shares := getattr(last_step(model), "feature_importances_", None)) is None:
        return None
    names = getattr(model, "feature_names_in_", inputs)
    if isinstance(model, Pipeline) and len(model) > 1:
        if not all(hasattr(step, "get_feature_names_out") for _, step in model.steps[:-1]):
            return None
        names = model[:-1].get_feature_names_out()
    sources = [_source(str(name), inputs) for name in names]
    if any(source is None and share for source, share in zip(sources, shares, strict=True)):
        return None
    return pd.Series(shares).groupby(sources).sum().reindex(inputs, fill_value=0).to_numpy()


def _able_to_read(frame: pd.DataFrame, train: Array, model: Any) -> Any:
    """scikit-learn's own models need X coded, though some read a categorical or a gap."""
    settings = model.get_params().items()
    reads_codes = any(key.endswith("categorical_features") for key, x in settings if x is not None)
    columns = [as_column(frame[name], name) for name in frame]
    text = [x for x in columns if holds_text(x)]
    if not is_stock_model(model):
        return model
    has_gaps = not reads_gaps(model) and frame.isna().any(axis=None)
    reads_text = all(reads_codes and x.dtype == "category" for x in text)
    if reads_text and not has_gaps and not any(map(convert.holds_dates, columns)):
        return model
    feed = Feed(model, frame.iloc[train], is_named=True)
    return make_pipeline(FunctionTransformer(feed, feature_names_out=lambda *_: feed.names), model)


def _new_forest_importances(frame: pd.DataFrame, y: Floats, firm: Any, seed: Any) -> Any:
    """Text that could be an identifier is left out."""
    text = [x for x in frame if convert.holds_labels(as_column(frame[x], x))]
    unused = [x for x in frame if x == firm or (x in text and frame[x].nunique() > 50)]
    rows = frame.astype(dict.fromkeys(text, "category")).drop(columns=unused)
    rows.columns = pd.Index([*map(str, rows)])
    forest = RandomForestRegressor(
        min_samples_leaf=3, max_features=0.33, max_samples=min(len(y), 20_000), random_state=seed
    )
    return _own_importances(make_pipeline(RatioScaler(), forest).fit(rows, y), [*map(str, frame)])


def _is_fitted(model: Any) -> bool:
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True


def importances(
    model: Any, X: Any, y: Any, groups: Any = None, *, n_repeats: int = 5, test_size: float = 0.33,
    random_state: Any = 0, progress: bool | None = None,
) -> pd.DataFrame:  # fmt: skip
    """By input column, largest first: the rise in RMSE when it is permuted on held-back rows.

    `importance` is the mean of `n_repeats` rises and `std` their deviation. `forest` has shares
    that add up to 1: those of the model's own trees, or if they cannot be traced to the inputs,
    of a random forest fitted to the same rows. An ordinal classifier's errors are in ranks.

    Args:
        model: If it is fitted, X and y must be rows that it has not seen. If not, a clone is
            fitted to all but `test_size` of the firms.
        groups: For that split: each row's firm, or its column; by default the model's `group`.
        progress: Whether to show a bar; by default only a terminal shows a long run's.
    """
    n_repeats = whole_number("n_repeats", n_repeats, 2, 10**6)
    warn_if_reordered(X, y)
    frame, rng = as_frame(X), np.random.default_rng(random_state)
    y, named = read_vector(y, "y", len(frame)), firm_column(frame, groups)
    firm = stated_group(model) if named is None else named

    def as_given(rows: pd.DataFrame) -> Any:
        return rows if is_frame(X) else rows.to_numpy()

    if not _is_fitted(model):
        if not (is_classifier(model) or isinstance(last_step(model), OrdinalRegressor)):
            y = notches_of(None, y)
        firms = read_groups(frame, frame[firm] if groups is None and firm in frame else groups)
        train, test = hold_back(len(frame), firms, test_size, random_state)
        own = None if firms is None else firms[train]
        name = named if isinstance(groups, str) or isinstance(model, RatingRegressor) else None
        if not (isinstance(model, NotchRegressor) and is_frame(X)):  # which hides it itself
            frame, name = hide_firms(frame, name, model), None
        model = _able_to_read(frame, train, model) if is_frame(X) else model
        model = fit_by_firm(model, as_given(frame.iloc[train]), y[train], own, name)
        frame, y = frame.iloc[test], y[test]
    levels = levels_of(model, y) if is_classifier(model) else None
    in_units = partial(notches_of, last_step(model))
    actual = in_units(y) if levels is None else rank_pairs(y, y, levels)[0].astype(float)

    def error(rows: pd.DataFrame) -> float:
        found = model.predict(as_given(rows))
        if is_classifier(model):
            found = in_units(found) if levels is None else rank_pairs(y, found, levels)[1]
        return float(root_mean_squared_error(actual, found))

    rises = np.full((frame.shape[1], n_repeats), -error(frame))
    with progress_bar("Permuting", rises.size, progress) as advance:
        for j, repeat in np.ndindex(rises.shape):
            shuffled = frame.copy(deep=False)
            shuffled.isetitem(j, frame.iloc[:, j].array.take(rng.permutation(len(frame))))
            rises[j, repeat] += error(shuffled)
            advance(1)
    shares = _own_importances(model, [*map(str, frame)])
    if shares is None:
        shares = _new_forest_importances(frame, actual, firm, random_state)
    columns = {"importance": rises.mean(axis=1), "std": rises.std(axis=1, ddof=1), "forest": shares}
    table = pd.DataFrame(columns, frame.columns.to_flat_index().rename("column"))
    return table.sort_values("importance", ascending=False, kind="stable")
