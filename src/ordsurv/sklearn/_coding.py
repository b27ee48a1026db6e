"""A frame as a matrix: text becomes indicators, dates become years, and gaps are filled."""

from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from ordsurv._arrays import Array, Floats
from ordsurv._design import columns as convert
from ordsurv._design.covariates import check_level_count, learn_levels
from ordsurv._design.frames import Column, Table
from ordsurv._design.scales import spelling
from ordsurv.credit._dates import as_days
from ordsurv.credit._inputs import as_floats
from ordsurv.credit._spellings import group_labels


def read_numbers(column: Column, name: Hashable) -> Floats:
    """Floats with NaN for a gap. A date counts in years."""
    if not convert.holds_dates(column):
        return as_floats(column, name)
    years, known = np.full(len(column), np.nan), ~np.asarray(pd.isna(column))
    years[known] = 1970 + as_days(column[known], name) / 365.25
    return years


def median_of(values: Floats) -> float:
    finite = values[np.isfinite(values)]
    return float(np.median(finite)) if len(finite) else 0.0


class Labels:
    """The labels of a training column, whatever their case and spaces, and their shares."""

    def __init__(self, column: Column) -> None:
        codes, self.labels = group_labels(column)
        self._spellings = pd.Index([*map(spelling, self.labels)])
        counts = np.bincount(codes + 1, minlength=len(self.labels) + 1)[1:]
        self.shares = counts / max(counts.sum(), 1)

    def codes(self, column: Column) -> Array:
        """-1 for a gap or a new label."""
        codes, found = convert.factorize(column, sort=False)
        return np.append(self._spellings.get_indexer(pd.Index([*map(spelling, found)])), -1)[codes]

    def indicators(self, column: Column) -> Floats:
        """Labels by rows. A gap or a new label is the training mix of the known ones."""
        return np.column_stack([np.eye(len(self.labels)), self.shares])[:, self.codes(column)]


def learn_labels(frame: pd.DataFrame, codes: Collection[Any] = ()) -> dict[Any, Labels]:
    """For each column of text, and each among `codes`, whose numbers are labels too."""
    table, learnt = Table(frame), {}
    for name in frame.columns:
        if name in codes or convert.holds_labels(table.column(name)):
            learnt[name] = Labels(column := table.column(name))
            if (count := len(learnt[name].labels)) > 1:
                check_level_count(count, len(column), name)
                if name not in codes:
                    learn_levels(column, name, asked=False)  # refuses numbers and dates as text
    return learnt


class Coding:
    """Codes text against its first label, as the core does, and fills a gap with the median."""

    def __init__(self, frame: pd.DataFrame, fill: bool = True) -> None:
        self._labels, self._fill = learn_labels(frame), fill
        self._medians: dict[Any, float] = {}
        self.names: list[str] = []
        table = Table(frame)
        for name in frame.columns:
            if name in self._labels:
                self.names += [f"{name}[T.{label}]" for label in self._labels[name].labels[1:]]
            else:
                self._medians[name] = median_of(read_numbers(table.column(name), name))
                self.names.append(str(name))

    def matrix(self, frame: pd.DataFrame) -> Floats:
        """Rows by `names`, stored by column."""
        table, columns, done = Table(frame), np.empty((len(self.names), len(frame))), 0
        for name in frame.columns:
            if name in self._labels:
                part = self._labels[name].indicators(table.column(name))[1:]
            else:
                part = self._complete(read_numbers(table.column(name), name), name)[None]
            columns[done : done + len(part)] = part
            done += len(part)
        return columns.T

    def _complete(self, values: Floats, name: Hashable) -> Floats:
        if np.isfinite(values).all():
            return values
        convert.refuse_rows(np.isinf(values), name, "is infinite", "; RatioScaler caps it")
        return np.where(np.isnan(values), self._medians[name], values) if self._fill else values


class Feed:
    """What a wrapped estimator sees of X.

    scikit-learn's own models refuse text, and most refuse gaps, so they get the coded matrix.
    A pipeline, or anyone else's estimator, may want the columns by name, and gets X as it is.
    """

    def __init__(self, estimator: Any, frame: pd.DataFrame, is_named: bool) -> None:
        parts = [estimator, *(x for x in estimator.get_params().values() if hasattr(x, "fit"))]
        is_bare = all(
            type(part).__module__.startswith("sklearn.") and not isinstance(part, Pipeline)
            for part in parts
        )
        self._is_named, self._coding = is_named, None
        if is_bare:
            self._coding = Coding(frame, fill=not get_tags(estimator).input_tags.allow_nan)

    def __call__(self, frame: pd.DataFrame) -> Any:
        if self._coding is not None:
            return self._coding.matrix(frame)
        return frame if self._is_named else frame.to_numpy()
