"""A fitted joint rating model: its predictions, correlations and threshold gaps."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Array, Codes, Floats, Mask
from ordsurv._design import columns as convert
from ordsurv._design.sample import Rows
from ordsurv._design.scales import spelling
from ordsurv._engine.blocks import Workers
from ordsurv._ordinal.boxes import log_cells
from ordsurv._ordinal.results import RatingResult
from ordsurv._results.printing import Section
from ordsurv._results.result import summary_frame, wald_tests
from ordsurv._warn import warn


def _letters(name: Hashable) -> str:
    """As of "S&P" and "sp"."""
    return "".join(filter(str.isalnum, spelling(name)))


def _alike_rows(group: Codes, rated: Mask) -> Iterator[tuple[int, Array, Array]]:
    """Each group and set of raters that occurs, with its rows."""
    pattern = np.left_shift(np.uint64(1), np.arange(len(rated), dtype=np.uint64)) @ rated
    codes, patterns = convert.number_groups(pattern)
    kinds, count = convert.number_groups(group.astype(np.int64) * patterns + codes)
    order, starts = _core.rows_by_key(kinds, count)
    for rows in np.split(order, starts[1:-1]):
        yield group[rows[0]], np.flatnonzero(rated[:, rows[0]]), rows


@dataclass(frozen=True, eq=False, repr=False)
class MultivariateOrdinalResult(RatingResult):
    """What `ordsurv.multivariate_ordinal` returns.

    `loglik` is the composite one, `cov` is Godambe's, and `aic` and `bic` are CLIC-AIC and -BIC.
    """

    likelihood: str
    _correlation: str
    _rated: tuple[int, ...]

    @property
    def raters(self) -> list[Hashable]:
        return list(self._model.raters)

    @property
    def levels(self) -> dict[Hashable, list[Any]]:
        """Each rater's levels from lowest to highest, those with no rows included."""
        return {r: list(s.levels) for r, s in zip(self.raters, self._model.scales, strict=True)}

    def predict_proba(self, new: Any, rater: Hashable) -> pd.DataFrame:
        """The probability of each of a rater's levels, from the covariates alone."""
        number, rows = self._number_of(rater), self._layout.read(new)
        return self._by_level(self._marginal(rows, number), rows, number)

    def predict(self, new: Any) -> pd.DataFrame:
        """Each rater's likeliest level, from the covariates alone."""
        rows = self._layout.read(new)
        columns = {rater: self._likeliest(rows, k) for k, rater in enumerate(self.raters)}
        return pd.DataFrame(columns, rows.table.index)

    def predict_conditional(
        self, new: Any, rater: Hashable, *, threads: int | None = None
    ) -> pd.DataFrame:
        """The probability of each of a rater's levels, given the other raters' ratings in `new`.

        This is the shadow rating of a firm that the rater does not cover. A gap, or a rater's
        column left out, means "not rated"; the rater's own column is ignored.
        """
        target, rows = self._number_of(rater), self._layout.read(new, self._model.by)
        others = [k for k in range(len(self.raters)) if k != target]
        limits, rated, impossible = self._limits(rows, others)
        for k, unseen in enumerate(impossible):
            convert.refuse_rows(unseen, self.raters[k], "has a level that the fit never saw")
        cuts = self._cuts(target) - self._predictor(rows, target)[:, None]
        logs, matrices = np.empty((rows.count, cuts.shape[1] - 1)), self._matrices()
        with Workers(threads) as workers:
            for group, given, some in self._alike(rows, rated):
                both = np.ix_([*given, target], [*given, target])
                box = np.hstack([*(limits[k, some] for k in given), cuts[some]])
                logs[some] = log_cells(self.link, matrices[group][both], box, workers)
        peak = logs.max(axis=1, keepdims=True)
        if count := int((~np.isfinite(peak)).sum()):
            raise ValueError(
                f"the other ratings have probability zero in {convert.rows_text(count)}"
            )
        chances = np.exp(logs - peak)
        return self._by_level(chances / chances.sum(axis=1, keepdims=True), rows, target)

    def predict_joint(self, new: Any, *, threads: int | None = None) -> "pd.Series[float]":
        """The probability of the ratings in each row of `new` together; 1 if it has none.

        Up to three ratings are integrated exactly, and more by seeded quasi-Monte Carlo.
        """
        rows = self._layout.read(new, self._model.by)
        limits, rated, impossible = self._limits(rows, range(len(self.raters)))
        if not any(name in rows.table.names for name in self.raters):
            warn(f"new has none of the columns {convert.quote_some(self.raters)}, so all get 1")
        logs, matrices = np.zeros(rows.count), self._matrices()
        with Workers(threads) as workers:
            for group, given, some in self._alike(rows, rated):
                if len(given):
                    box = np.hstack([limits[k, some] for k in given])
                    matrix = matrices[group][np.ix_(given, given)]
                    logs[some] = log_cells(self.link, matrix, box, workers)[:, 0]
        chances = np.where(impossible.any(axis=0), 0.0, np.exp(logs))
        return pd.Series(chances, rows.table.index, name="probability")

    def correlation(self, group: Any = None) -> pd.DataFrame:
        """The errors' correlation matrix; under `by`, that of one group."""
        groups = self._model.groups
        if groups and group not in groups:
            known = convert.quote_some(groups)
            raise ValueError(
                f"group must be a level of {self._model.by!r} ({known}), not {group!r}"
            )
        if not groups and group is not None:
            raise ValueError(f"the fit has no by= groups, so there is no group {group!r}")
        matrix = self._matrices()[groups.index(group) if groups else 0]
        return pd.DataFrame(matrix, pd.Index(self.raters), pd.Index(self.raters))

    def threshold_gaps(self, reference: Hashable, level: float = 0.95) -> pd.DataFrame:
        """Each rater's thresholds less the reference's, with the columns of `summary`.

        A positive gap means that the rater asks more for the higher level. That is stricter if the
        levels rise from the worst, and milder on `credit.notch`es, which rise from the best.
        Thresholds are matched by name where both scales spell them alike (`BB|BBB`), and by
        position where two scales of equal length are spelt differently (`Ba|Baa`).
        """
        model, base = self._model, self._number_of(reference)
        if model.separate_coefficients and model.columns:
            raise ValueError(
                'threshold_gaps needs coefficients="shared": with separate ones each rater has '
                "its own latent scale"
            )
        if not model.separate_thresholds:
            raise ValueError('threshold_gaps needs thresholds="separate": shared ones have no gaps')
        own: list[int] = []
        other: list[int] = []
        for k in (k for k in range(len(self.raters)) if k != base):
            matches = model.scales[k].match_thresholds(model.scales[base])
            if not matches:
                raise ValueError(
                    f"the levels of {self.raters[k]!r} cannot be matched with those of "
                    f"{reference!r}; give both the same labels, or scales of equal length"
                )
            own += [model.thresholds(k).start + mine for mine, _ in matches]
            other += [model.thresholds(base).start + theirs for _, theirs in matches]
        values, cov = self._estimates.values, self._estimates.covariance
        variance = cov[own, own] + cov[other, other] - 2 * cov[own, other]
        names = pd.Index([model.names[k] for k in own])
        tests = wald_tests(values[own] - values[other], np.sqrt(np.abs(variance)), level)
        return summary_frame(tests, names)

    def _number_of(self, rater: Hashable) -> int:
        if rater not in self.raters:
            raise ValueError(
                f"{rater!r} is not among the raters ({convert.quote_some(self.raters)})"
            )
        return self.raters.index(rater)

    def _matrices(self) -> Floats:
        assert self._model.structure is not None
        return self._model.structure.matrices(self._model.correlations(self._estimates.values))

    def _alike(self, rows: Rows, rated: Mask) -> Iterator[tuple[int, Array, Array]]:
        by, group = self._model.by, np.zeros(rows.count, np.int32)
        if by is not None:
            group = convert.codes_in(self._model.groups, rows.column(by), by)
        return _alike_rows(group, rated) if rows.count else iter(())

    def _limits(self, rows: Rows, raters: Sequence[int]) -> tuple[Floats, Mask, Mask]:
        """By rater and row: (lower, upper); is it rated; is it at a level outside the fit."""
        shape = len(self.raters), rows.count
        limits, (rated, impossible) = np.empty((*shape, 2)), np.zeros((2, *shape), bool)
        for k in raters:
            name, scale = self.raters[k], self._model.scales[k]
            if name not in rows.table.names:
                for akin in (x for x in rows.table.names if _letters(x) == _letters(name)):
                    raise ValueError(f"column {akin!r} is called {name!r} in the fit; rename it")
                continue
            positions = scale.positions(rows.table.column(name), name)
            grades = scale.grades(positions)
            rated[k], impossible[k] = grades >= 0, (grades < 0) & (positions >= 0)
            ends = self._cuts(k)[grades.clip(0)[:, None] + [0, 1]]
            limits[k] = ends - self._predictor(rows, k)[:, None]
        return limits, rated, impossible

    def _describe(self) -> tuple[str, str]:
        by = "" if self._model.by is None else f" by {self._model.by}"
        title = f"Joint ordinal model, {self.link} link, {self._correlation} correlation{by}"
        rated = ", ".join(f"{r} {n:,}" for r, n in zip(self.raters, self._rated, strict=True))
        return title, f"{self.nobs:,} rows; ratings: {rated}"

    def _fit_statistics(self) -> str:
        return (
            f"{self.likelihood.title()} log-likelihood {self.loglik:,.2f}, "
            f"CLIC-AIC {self.aic:,.2f}, CLIC-BIC {self.bic:,.2f}"
        )

    def _sections(self) -> list[Section]:
        model = self._model
        assert model.structure is not None
        names = model.structure.names
        index = model.correlation_index
        if model.groups and len(names) == 1:
            labels = list(map(str, model.groups))
            sections = [Section(f"{names[0]} by {model.by}", labels, index[:, 0].tolist())]
        else:
            titles = [f"Correlations in {group}" for group in model.groups] or ["Correlations"]
            sections = [Section(t, names, i.tolist()) for t, i in zip(titles, index, strict=True)]
        return super()._sections() + sections
