"""A clustered table: who is in which cluster, and where new rows would go."""

from abc import abstractmethod
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy

from ordsurv._arrays import Codes, Floats
from ordsurv._design import columns as convert
from ordsurv._design.frames import table_of_new_rows
from ordsurv._design.scales import Scale
from ordsurv._design.source import Source
from ordsurv._engine.inference import Estimates
from ordsurv._results.comparison import Basis
from ordsurv._results.printing import Section, sections_of
from ordsurv._results.result import Result


class Found(NamedTuple):
    """What either model makes of the rows that have a rating."""

    estimates: Estimates
    basis: Basis
    nobs: int
    scales: tuple[Scale, ...]
    parts: dict[str, list[str]]
    row_proba: Floats | None
    column_proba: Floats | None
    starts_at_best: int
    exact: bool
    reasons: list[str]  # that it did not converge

    @property
    def entropy(self) -> float:
        sides = [side for side in (self.row_proba, self.column_proba) if side is not None]
        return float(sum(scipy.special.entr(side).sum() for side in sides))


def describe_empty(side: str, chances: Floats | None) -> list[str]:
    sizes = () if chances is None else chances.sum(axis=0)
    empty = [f"{side}_cluster:{k + 1}" for k, size in enumerate(sizes) if size < 1e-3]
    return [f"{convert.quote_some(empty)} ended empty, so ask for fewer clusters"] * bool(empty)


def _frame(chances: Floats, index: Any) -> pd.DataFrame:
    clusters = pd.RangeIndex(1, chances.shape[1] + 1, name="cluster")
    return pd.DataFrame(chances, index, clusters, copy=True)


def _likeliest(chances: pd.DataFrame) -> "pd.Series[int]":
    return pd.Series(chances.to_numpy().argmax(axis=1) + 1, chances.index, name="cluster")


@dataclass(frozen=True, eq=False, repr=False)
class OrdinalClustersResult(Result):
    """What `ordsurv.ordinal_clusters` returns. A side that is not clustered has None for its own.

    A saved or pickled one keeps the rows' memberships by position, without the frame's index.
    """

    columns: tuple[Hashable, ...]
    _scales: tuple[Scale, ...]  # by column
    _parts: Mapping[str, int]  # how many parameters stand under each title
    _row_proba: Floats | None
    _column_proba: Floats | None
    _entropy: float
    starts: int
    starts_at_best: int
    """How many starts reached the maximum. If few did, a higher one may remain."""
    exact: bool
    """False if `loglik` is a variational lower bound."""
    _source: Source

    @property
    def row_proba(self) -> pd.DataFrame | None:
        """Each row's probability of each cluster; the shares, for a row with no ratings."""
        sample = self._source.sample
        index = None if sample is None else sample.table.index
        return None if self._row_proba is None else _frame(self._row_proba, index)

    @property
    def column_proba(self) -> pd.DataFrame | None:
        """Each column's probability of each cluster."""
        index = pd.Index(self.columns, tupleize_cols=False)
        return None if self._column_proba is None else _frame(self._column_proba, index)

    @property
    def row_labels(self) -> "pd.Series[int] | None":
        """Each row's likeliest cluster, from 1."""
        return None if (chances := self.row_proba) is None else _likeliest(chances)

    @property
    def column_labels(self) -> "pd.Series[int] | None":
        """Each column's likeliest cluster, from 1."""
        return None if (chances := self.column_proba) is None else _likeliest(chances)

    @property
    def icl(self) -> float:
        """`bic` plus twice the memberships' entropy, which favours clusters that stand apart."""
        return self.bic + 2 * self._entropy

    @property
    def _row_shares(self) -> Floats:
        return self._estimates.values[self._names().str.fullmatch(r"row_share:\d+")]

    def predict_proba(self, new: Any) -> pd.DataFrame:
        """The probability of each row cluster, for new rows. A gap is skipped."""
        if self._row_proba is None:
            raise ValueError("the fit has no row clusters to place new rows in")
        table = table_of_new_rows(new, "y")
        grades = []
        for name, scale in zip(self.columns, self._scales, strict=True):
            positions = scale.positions(table.column(name), name)
            grades.append(scale.grades(positions))
            unseen = (grades[-1] < 0) & (positions >= 0)
            convert.refuse_rows(unseen, name, "has a level that the fit never saw")
        chances = self._memberships(np.array(grades)) if len(table) else self._row_proba[:0]
        return _frame(chances, table.index)

    def predict(self, new: Any) -> "pd.Series[int]":
        """The likeliest row cluster."""
        return _likeliest(self.predict_proba(new))

    @abstractmethod
    def _memberships(self, grades: Codes) -> Floats:
        """From columns by rows, with -1 for a gap."""

    def _fit_statistics(self) -> str:
        reached = f"{self.starts_at_best} of {self.starts} starts reached it"
        return f"{self._criteria()}, ICL {self.icl:,.2f}; {reached}"

    def _criteria(self) -> str:
        text = super()._fit_statistics()
        return text if self.exact else text.replace("Log-likelihood", "Variational bound")

    def _sections(self) -> list[Section]:
        names = iter(self._estimates.names)
        return sections_of({t: [next(names) for _ in range(n)] for t, n in self._parts.items()})
