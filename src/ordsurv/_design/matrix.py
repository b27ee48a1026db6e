"""The design matrix: one centred, scaled copy of the covariates, in the model's order of rows."""

from collections import Counter
from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Self

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Array, Codes, Floats, Mask
from ordsurv._design import columns as convert
from ordsurv._design.covariates import Encoder, Source
from ordsurv._design.frames import table_of_new_rows
from ordsurv._design.sample import Rows, Sample
from ordsurv._engine.blocks import Workers, cut_blocks

MAX_PARAMETERS = 4000
LARGEST_VALUE = 1e100  # of a centred and scaled entry, so that sums of squares stay finite


def check_parameters(names: Sequence[str]) -> None:
    if len(names) > MAX_PARAMETERS:
        raise ValueError(
            f"the model has {len(names):,} parameters; the limit is {MAX_PARAMETERS:,}"
        )
    if len(set(names)) < len(names):
        raise ValueError(f"the model has {Counter(names).most_common(1)[0][0]!r} twice")


def _refuse_extremes(
    reach: Floats, names: Sequence[str], sources: list[Source], rows: Rows
) -> None:
    if np.count_nonzero(reach < LARGEST_VALUE) == len(reach):
        return
    first = int(np.argmin(reach < LARGEST_VALUE))
    name, (values, in_use, _) = names[first], sources[first]
    values = values if in_use is None else values[in_use]
    if name in map(str, rows.table.names):
        convert.refuse_missing(np.isnan(values), name, rows.can_drop)
    convert.refuse_rows(np.isnan(values), name, "is undefined")
    convert.refuse_rows(np.isinf(values), name, "is infinite")
    raise ValueError(
        f"column {name!r} holds values too large to use, up to {np.abs(values).max():g}"
    )


@dataclass(frozen=True)
class Layout:
    """All that a result keeps of its design: enough to build the same columns for new rows."""

    encoder: Encoder
    names: tuple[str, ...]
    centre: Floats
    offset: Hashable | None
    offset_centre: float

    def check_saved(self) -> None:
        if not (len(self.names),) == (len(self.encoder.terms_of_columns),) == self.centre.shape:
            raise ValueError("the covariates do not match the matrix's columns")

    def read(self, new: Any, *others: Hashable | None) -> Rows:
        more = [name for name in (self.offset, *others) if name is not None]
        numbers = self.encoder.numbers
        numbers = [name for name in numbers if name not in more] if more else numbers
        return Rows(table_of_new_rows(new), [*self.encoder.variables, *more], False, numbers)

    def centred_matrix(self, rows: Rows) -> Floats:
        matrix = _core.Matrix(rows.count, len(self.names), zeroed=False)
        if matrix.values.size:
            sources, ones = self.encoder.encode(rows), np.ones(len(self.names))
            columns = _core.Columns(sources, rows.count)
            reach = columns.pack(matrix, self.centre, ones, None, None, 0, rows.count)[0]
            _refuse_extremes(reach, self.names, sources, rows)
        return matrix.values

    def centred_product(self, rows: Rows, coefficients: Floats) -> Floats:
        if not rows.count:
            return np.zeros(0)
        columns = _core.Columns(self.encoder.encode(rows), rows.count)
        product, size = columns.predict(self.centre, np.ascontiguousarray(coefficients))
        if not size < LARGEST_VALUE:
            self.centred_matrix(rows)  # which names the column at fault
        return product

    def centred_offset(self, rows: Rows) -> Floats:
        if self.offset is None or not rows.count:
            return np.zeros(rows.count)
        return rows.numbers(self.offset) - self.offset_centre

    def centred_predictor(self, rows: Rows, coefficients: Floats) -> Floats:
        """(x - centre)'b plus the centred offset. Far from zero, x'b itself has lost its digits."""
        eta = self.centred_product(rows, coefficients)
        return eta if self.offset is None else eta + self.centred_offset(rows)

    def predictor_at_centre(self, coefficients: Floats) -> Floats:
        return np.asarray(self.centre @ coefficients + self.offset_centre)


class Design:
    """A fit's covariates. Row i is packed into row `place[i]`, or left out if that is -1."""

    summaries: list[Floats]  # by block, once packed: see _core.Columns.pack

    def __init__(self, encoder: Encoder, sample: Sample, centred: bool = True) -> None:
        encoder, self.names, sources = encoder.learn(sample)
        check_parameters(self.names)
        self._use(sample, sources)
        centre, self.scale = self._columns.centre_and_scale()
        if not centred:
            centre *= 0
        offset = sample.roles.get("offset")
        self.layout = Layout(encoder, tuple(self.names), centre, offset, sample.offset_centre)

    def _use(self, sample: Sample, sources: list[Source]) -> None:
        self._sample, self._sources = sample, sources
        self._columns = _core.Columns(sources, sample.count)

    def pack(self, place: Codes | None, rows: int, workers: Workers) -> tuple[_core.Matrix, Floats]:
        """The matrix, and its `reach`. With no `rows`, it only checks and summarises."""
        matrix, centre = _core.Matrix(rows, len(self.names), zeroed=False), self.layout.centre
        blocks = cut_blocks(self._sample.count, min(16_384, 2**20 // (len(centre) or 1)))
        jobs = [
            (matrix, centre, self.scale, place, self._sample.counts, *block) for block in blocks
        ]
        self.summaries = workers.map(self._columns.pack, jobs)
        _refuse_extremes(reach := self.reach, self.names, self._sources, self._sample)
        self.check_spread()
        return matrix, reach

    def among(self, chosen: Array) -> Self:
        part, columns = copy(self), chosen.tolist()
        part.names, part.scale = [self.names[j] for j in columns], self.scale[chosen]
        part.layout = replace(self.layout, centre=self.layout.centre[chosen])
        part._use(self._sample, [self._sources[j] for j in columns])
        return part

    def descent(self, lasso: Floats, ridge: Floats, total_curvature: float) -> _core.Descent:
        columns, centre = self._columns.contiguous(), self.layout.centre
        return _core.Descent(columns, centre, self.scale, lasso, ridge, total_curvature)

    def products(self, by_row: Floats, skipped: Mask, workers: Workers) -> Floats:
        """X'v, with no matrix; 0 for a column that is skipped."""
        blocks = cut_blocks(len(by_row), 8192)
        jobs = [(skipped, self.layout.centre, by_row, *block) for block in blocks]
        return workers.sum(self._columns.products, jobs) * self.scale

    def release(self) -> None:
        """Frees the columns that a formula computed, once nothing more will be packed."""
        del self._sources, self._columns

    @property
    def reach(self) -> Floats:
        """The largest size in each packed column."""
        return reduce(np.maximum, [summary[0] for summary in self.summaries])

    def check_spread(self) -> None:
        size = self.reach / self.scale
        constant = size <= 1e-15 * np.abs(self.layout.centre)  # but for rounding
        unusable = constant | (size <= 1 / LARGEST_VALUE) | (size >= LARGEST_VALUE)
        if not np.count_nonzero(unusable):
            return
        first = int(unusable.argmax())
        fault = (
            "is constant, so its coefficient cannot be estimated; leave it out"
            if constant[first]
            else f"varies by about {size[first]:.0e}, which is too extreme to use; rescale it"
        )
        raise ValueError(f"column {self.names[first]!r} {fault}")

    def deviations(self, nobs: int) -> Floats:
        """The population standard deviations of the scaled columns, with counts, once packed."""
        _, mean, square = reduce(np.add, self.summaries) / nobs
        return np.sqrt(square - mean**2)
