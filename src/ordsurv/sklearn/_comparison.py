"""The usual learners and their stack, tuned on some firms and tested on the others."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import loguniform, randint, uniform
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import ElasticNet, Lasso, Ridge
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import ParameterSampler
from sklearn.pipeline import Pipeline
from sklearn.utils.parallel import Parallel, delayed

from ordsurv._arrays import Floats
from ordsurv._design.options import whole_number
from ordsurv._engine.progress import progress_bar
from ordsurv.sklearn._folds import firm_column, fit_by_firm, hold_back, make_folds, read_groups
from ordsurv.sklearn._inputs import as_frame, warn_if_reordered
from ordsurv.sklearn._notches import learn_notches
from ordsurv.sklearn._one_thread import one_thread
from ordsurv.sklearn._ordinal import OrdinalRegressor
from ordsurv.sklearn._scaler import RatioScaler
from ordsurv.sklearn._stack import default_final

_ERRORS = ["cv_rmse", "test_rmse"]
_LANDMARKS = 500  # of the kernel, which is exact on so few rows and grows linearly beyond
_MOST_DRAWN = 20_000  # rows for each tree of the forest


def _learners(rows: int, columns: int, seed: Any) -> dict[str, tuple[Any, dict[str, Any]]]:
    """Each with the ranges of its settings."""
    kernel = Nystroem(n_components=min(rows, _LANDMARKS), random_state=seed)
    drawn = min(0.5, _MOST_DRAWN / rows)
    return {
        "logistic": (OrdinalRegressor(threads=1), {"alpha": loguniform(0.1, 1000)}),
        "lasso": (Lasso(max_iter=20_000, precompute=True), {"alpha": loguniform(0.002, 0.5)}),
        "kernel ridge": (
            Pipeline([("kernel", kernel), ("ridge", Ridge())]),
            {
                "kernel__gamma": loguniform(0.03 / columns, 2 / columns),
                "ridge__alpha": loguniform(0.03, 30),
            },
        ),
        "elastic net": (
            ElasticNet(max_iter=20_000, precompute=True),
            {"alpha": loguniform(0.002, 1), "l1_ratio": uniform(0.05, 0.9)},
        ),
        "boosting": (
            HistGradientBoostingRegressor(max_bins=63, early_stopping=False, random_state=seed),
            {
                "learning_rate": loguniform(0.03, 0.2),
                "max_depth": randint(2, 6),
                "min_samples_leaf": randint(5, 60),
                "max_features": uniform(0.15, 0.6),
            },
        ),
        "forest": (
            RandomForestRegressor(max_samples=drawn, random_state=seed),
            {"min_samples_leaf": randint(2, 15), "max_features": uniform(0.15, 0.35)},
        ),
    }


class _Fold:
    """Its rows, scaled once for all the learners by what its training rows teach."""

    def __init__(
        self, rows: pd.DataFrame, y: Floats, test: pd.DataFrame, pair: Any, by: Any
    ) -> None:
        train, self.held_back = pair
        scaler = RatioScaler(by).set_output(transform="default")
        self.x, self._y = scaler.fit_transform(rows.iloc[train]), y[train]
        self._new = scaler.transform(pd.concat([rows.iloc[self.held_back], test]))

    def predict(self, learner: Any) -> list[Floats]:
        """For the rows that the fold holds back, and for the test rows."""
        y = self._y
        if isinstance(learner, OrdinalRegressor) and len(np.unique(y)) > 50:
            y = np.round((y - y.min()) * 20 / np.ptp(y)) * np.ptp(y) / 20 + y.min()  # 21 levels
        with one_thread():
            return np.split(clone(learner).fit(self.x, y).predict(self._new), [len(self.held_back)])


def compare_models(
    X: Any, y: Any, groups: Any, test_size: float = 0.33, cv: Any = 5, n_iter: int = 20, *,
    sector: Any = None, random_state: Any = 0, n_jobs: int | None = None,
    progress: bool | None = None,
) -> pd.DataFrame:  # fmt: skip
    """Each learner's `cv_rmse` on the training firms and `test_rmse` on the others, in notches.

    Every learner follows a `RatioScaler`, and keeps the best of `n_iter` random settings. The
    stack is `StackedAverageRegressor`'s rule on those. In `attrs`, "settings" has what was chosen
    and "test_rows" the positions of the test.

    Args:
        y: Notches, or the agencies' ratings.
        groups: Each row's firm, or the column that has it; None if no firm has two rows.
        test_size: The share of the firms that are held back.
        cv: The folds of the others: a number, a splitter, or pairs of positions in X.
        sector: The column whose medians fill the gaps.
        n_jobs: Processes that fit the folds, as in scikit-learn.
        progress: Whether to show a bar; by default only a terminal shows a long run's.
    """
    n_iter = whole_number("n_iter", n_iter, 1, 10**6)
    warn_if_reordered(X, y)
    frame = as_frame(X)
    notches, firms = learn_notches(y, len(frame))[1], read_groups(frame, groups)
    while (own := firm_column(frame, groups)) is not None and own in frame:  # and any copies
        frame = frame.drop(columns=[own])
    train, test = hold_back(len(frame), firms, test_size, random_state)
    rows, known, unseen = frame.iloc[train], notches[train], frame.iloc[test]
    owners = train if firms is None else firms[train]
    if isinstance(cv, (list, tuple)) and sum(len(held) for _, held in cv) == len(frame):
        cv = [[np.flatnonzero(np.isin(train, side)) for side in pair] for pair in cv]
    pairs = make_folds(cv, known, owners)
    folds = [_Fold(rows, known, unseen, pair, sector) for pair in pairs]
    whole = _Fold(rows, known, unseen, (np.arange(len(train)), np.arange(0)), sector)
    order = np.concatenate([fold.held_back for fold in folds]).argsort()
    learners = _learners(min(len(fold.x) for fold in folds), folds[0].x.shape[1], random_state)

    errors, settings, out_of_fold, averaged = {}, {}, [], []
    total = len(learners) * n_iter
    with Parallel(n_jobs) as parallel, progress_bar("Tuning", total, progress) as advance:
        for name, (learner, ranges) in learners.items():
            least = np.inf
            for drawn in ParameterSampler(ranges, n_iter, random_state=random_state):
                jobs = [delayed(fold.predict)(learner.set_params(**drawn)) for fold in folds]
                inner, outer = zip(*parallel(jobs), strict=True)
                predicted = np.concatenate(inner)[order]
                if (error := root_mean_squared_error(known, predicted)) < least:
                    least, settings[name], best = error, drawn, (predicted, np.mean(outer, axis=0))
                advance(1)
            out_of_fold.append(best[0])
            averaged.append(best[1])
            refitted = whole.predict(learner.set_params(**settings[name]))[1]
            errors[name] = least, root_mean_squared_error(notches[test], refitted)

    stacked, predicted = np.column_stack(out_of_fold), np.empty(len(train))
    for inside, outside in pairs:
        final = fit_by_firm(default_final(None), stacked[inside], known[inside], owners[inside])
        predicted[outside] = final.predict(stacked[outside])
    tested = default_final(pairs).fit(stacked, known).predict(np.column_stack(averaged))
    errors["stack"] = (
        root_mean_squared_error(known, predicted),
        root_mean_squared_error(notches[test], tested),
    )
    table = pd.DataFrame([*errors.values()], pd.Index([*errors], name="model"), _ERRORS)
    table.attrs = {"settings": settings, "test_rows": tuple(test.tolist())}
    return table
