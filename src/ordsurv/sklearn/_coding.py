"""A frame as a matrix: text becomes indicators, dates become years, and gaps are filled."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from ordsurv._arrays import Floats
from ordsurv._design import columns as convert
from ordsurv._design.covariates import check_level_count, refuse_unlike_a_factor
from ordsurv._design.dates import YEAR, as_days
from ordsurv._design.frames import Column, Table
from ordsurv.credit._groups import Labels, mean_no
from ordsurv.credit._inputs import as_floats
from ordsurv.credit._quantiles import median_of
from ordsurv.credit._spellings import group_labels


def _holds_dates(column: Column) -> bool:
    return column.dtype.kind not in "fiub" and convert.holds_dates(column)


def _holds_only_ticks(column: Column) -> bool:
    """Has it many gaps, and otherwise nothing but 1 or True?"""
    if not len(column) or not convert.holds_numbers(column):
        return False
    for part in column[:16], column:  # the start settles most
        values = as_floats(part, None)
        if np.count_nonzero(values != 1) > np.count_nonzero(gaps := np.isnan(values)):
            return False
    return bool(gaps.all()) or mean_no(int(gaps.sum()), len(gaps))


class Numbers:
    """Reads a column as floats with NaN for a gap, and one that held dates in the fit as years.

    In one that held only ones and many gaps, a gap is 0. One that held only gaps is not read.
    """

    _flags: Collection[Hashable] = ()
    _blank: Collection[Hashable] = ()

    def __init__(self, table: Table) -> None:
        columns = {name: table.column(name) for name in table.names}
        self.dates = {name for name, column in columns.items() if _holds_dates(column)}
        self._flags = {name for name, column in columns.items() if _holds_only_ticks(column)}
        self._blank = {name for name in self._flags if pd.isna(columns[name]).all()}

    def __call__(self, table: Table, name: Hashable) -> Floats:
        if name in self._blank:
            return np.full(len(table), np.nan)
        are_dates = _holds_dates(column := table.column(name))
        if are_dates != (name in self.dates) and not pd.isna(column).all():
            now, before = ("dates", "numbers") if are_dates else ("no dates", "dates")
            raise ValueError(f"column {name!r} holds {now}, but held {before} in the fit")
        if not are_dates:
            values = as_floats(column, name)
            return np.where(np.isnan(values), 0.0, values) if name in self._flags else values
        years, known = np.full(len(column), np.nan), ~np.asarray(pd.isna(column))
        years[known] = 1970 + as_days(column[known], name) / YEAR
        return years


def learn_labels(table: Table, codes: Collection[Any] = ()) -> dict[Any, Labels]:
    """For each column of text, and each among `codes`, whose numbers are labels too."""
    learnt = {}
    for name in table.names:
        if name in codes or convert.holds_labels(table.column(name)):
            learnt[name] = Labels(*group_labels(column := table.column(name)))
            if (count := len(learnt[name].labels)) > 1:
                check_level_count(count, len(column), name)
                if name not in codes:
                    refuse_unlike_a_factor(column, convert.factorize(column)[1], name)
    return learnt


def _small_and_complete(table: Table) -> Floats | None:
    """Its columns as rows, if it is such a matrix: a call for each would outweigh the work."""
    if table.matrix is None or table.matrix.size > 100_000:
        return None
    return (
        by_column if convert.are_finite(by_column := np.ascontiguousarray(table.matrix.T)) else None
    )


class Coding:
    """Codes text against its first label, as the core does, and fills a gap with the median.

    Text among `numbered` stays one column, of its labels' numbers.
    """

    _numbered: Collection[Any] = ()

    def __init__(self, table: Table, fill: bool = True, numbered: Collection[Any] = ()) -> None:
        self._numbered = numbered
        self._inputs, self._fill, self._medians = [*table.names], fill, dict[Any, float]()
        others = table if (matrix := _small_and_complete(table)) is None else Table({})
        self._labels, self._read = learn_labels(others), Numbers(others)
        self.is_numeric = not self._labels
        self.names: list[str] = []
        if matrix is not None:
            self.names = [*map(str, self._inputs)]
            self._medians = dict(zip(self._inputs, median_of(matrix).tolist(), strict=True))
            return
        for name in self._inputs:
            if labels := self._labels.get(name):
                own = [f"{name}[T.{x}]" for x in labels.labels[not labels.is_flag :]]
                self.names += [str(name)] if name in numbered else own
                continue
            values = np.ascontiguousarray(self._read(table, name))
            finite = values if convert.are_finite(values) else values[np.isfinite(values)]
            self._medians[name] = float(median_of(finite)) if len(finite) else 0.0
            self.names.append(str(name))

    def columns(self, table: Table) -> Iterator[Floats]:
        """One for each of `names`."""
        is_as_learnt = self.is_numeric and not self._read.dates
        if is_as_learnt and (matrix := _small_and_complete(table)) is not None:
            yield from matrix
            return
        for name in self._inputs:
            if (labels := self._labels.get(name)) and name in self._numbered:
                yield np.where((codes := labels.codes(table.column(name))) < 0, np.nan, codes)
            elif labels:
                yield from labels.indicators(table.column(name))[not labels.is_flag :]
            else:
                yield self._complete(self._read(table, name), name)

    def folded(
        self, table: Table, centre: Floats, slopes: Floats
    ) -> tuple[dict[Any, Floats], Floats, Floats]:
        """Columns by input, with their centres and slopes, that give the same linear predictor.

        A text's indicators are folded into one column of their effect.
        """
        if self.is_numeric:
            return dict(zip(self._inputs, self.columns(table), strict=True)), centre, slopes
        columns, terms, first = {}, [], 0
        for name in self._inputs:
            if labels := self._labels.get(name):
                indicators = labels.table[not labels.is_flag :]
                own = slice(first, first := first + len(indicators))
                effects = slopes[own] @ (indicators - centre[own, None])
                columns[name] = effects.take(labels.codes(table.column(name)))
                terms.append((0.0, 1.0))
            else:
                columns[name] = self._complete(self._read(table, name), name)
                terms.append((centre[first], slopes[first]))
                first += 1
        centre, slopes = np.ascontiguousarray(np.transpose(terms))
        return columns, centre, slopes

    def _complete(self, values: Floats, name: Hashable) -> Floats:
        if convert.are_finite(values := np.ascontiguousarray(values)):
            return values
        convert.refuse_rows(np.isinf(values), name, "is infinite", "; RatioScaler caps it")
        return np.where(np.isnan(values), self._medians[name], values) if self._fill else values


def _column_settings(settings: Any) -> Iterator[Any]:
    """The values of those that may pick columns, in a search's grid too."""
    for grid in settings if isinstance(settings, list) else [settings]:
        for key, value in grid.items():
            if key.endswith(("categorical_features", "monotonic_cst")):
                yield value
            elif key.endswith(("param_grid", "param_distributions")):
                yield from _column_settings(value)


def _holds_positions(setting: Any) -> bool:
    if pd.api.types.is_list_like(setting, allow_sets=False) and not isinstance(setting, dict):
        return any(map(_holds_positions, setting))
    return isinstance(setting, (Number, np.bool_))


def is_stock_model(estimator: Any) -> bool:
    """Is it made of scikit-learn's own models alone, with no pipeline to prepare X?"""
    parts = [estimator, *(x for x in estimator.get_params().values() if hasattr(x, "fit"))]
    return all(
        type(part).__module__.startswith("sklearn.") and not isinstance(part, Pipeline)
        for part in parts
    )


def reads_gaps(estimator: Any) -> bool:
    """A search's own tags say no, whatever it tunes; so each setting that it lists is asked."""
    grids = getattr(estimator, "param_grid", getattr(estimator, "param_distributions", None))
    if grids is None:
        if getattr(estimator, "passthrough", False):  # a stack's tags leave out its last step
            last = getattr(estimator, "final_estimator", None)
            if last is None or not reads_gaps(last):
                return False
        return bool(get_tags(estimator).input_tags.allow_nan)
    return reads_gaps(estimator.estimator) and all(
        reads_gaps(clone(estimator.estimator).set_params(**{key: value}))
        for grid in ([grids] if isinstance(grids, dict) else grids)
        for key, values in grid.items()
        for value in (values if "__" not in key and isinstance(values, (list, tuple)) else ())
    )


class Feed:
    """What a wrapped estimator sees of X.

    scikit-learn's own models refuse text, and most refuse gaps, so they get the coded matrix.
    A pipeline, or anyone else's estimator, may want the columns by name, and gets X as it is.
    If a model's settings name columns, the matrix is a frame, in which those stay one column; if
    they go by position, all do.
    """

    _named: Sequence[str] = ()

    def __init__(self, estimator: Any, frame: pd.DataFrame, is_named: bool) -> None:
        self._is_named, self._coding = is_named, None
        if is_stock_model(estimator):
            settings = [*_column_settings(estimator.get_params())]
            by_name = repr(settings)
            self._named = [name for name in frame if type(name) is str and repr(name) in by_name]
            whole = [*frame] if any(map(_holds_positions, settings)) else self._named
            self._coding = Coding(Table(frame), not reads_gaps(estimator), whole)

    @property
    def names(self) -> list[str] | None:
        """Of the coded matrix's columns."""
        return None if self._coding is None else self._coding.names

    def __call__(self, frame: pd.DataFrame) -> Any:
        if self._coding is None:
            return frame if self._is_named else frame.to_numpy()
        matrix = np.array([*self._coding.columns(Table(frame))]).reshape(-1, len(frame)).T
        return pd.DataFrame(matrix, None, self._coding.names) if self._named else matrix
