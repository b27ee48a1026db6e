"""The rows that a fit or a prediction uses, and the roles that all models share."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Array, Codes, Floats, Mask
from ordsurv._design import columns as convert
from ordsurv._design.frames import MAX_ROWS, Column, Table
from ordsurv._design.scales import spelling, warn_of_twins
from ordsurv._warn import warn

MAX_COUNT = 2.0**50  # in all, so that every partial sum is a whole number
_MANY_LOST = 10  # rows


def refuse_no_rows(was_empty: bool) -> NoReturn:
    reason = "it is empty" if was_empty else "none is left with a weight and no missing value"
    raise ValueError(f"the data have no rows to fit: {reason}")


class Rows:
    """Some of a table's columns, on the rows that are in use.

    Of the columns `numbers`, only the values matter and not how they are stored.
    """

    def __init__(
        self, table: Table, names: Sequence[Hashable], can_drop: bool,
        numbers: Sequence[Hashable] = (),
    ) -> None:  # fmt: skip
        self.table = table
        self.can_drop = can_drop
        if numbers and (cells := table.cells(numbers)):
            self._columns = cells | table.columns([name for name in names if name not in cells])
        else:
            self._columns = table.columns(names)
        self.count = len(table)
        self.in_use: Codes | None = None  # None for all
        self.counts: Floats | None = None
        self.population: int | None = None  # the rows that these were picked from
        if self.count > MAX_ROWS:
            raise ValueError(f"the data have {self.count:,} rows, and the limit is {MAX_ROWS:,}")

    def whole(self, name: Hashable) -> Column:
        if name is None:
            raise TypeError("an argument that must name a column is None")
        return self._columns[name]

    def stored_numbers(self, names: Sequence[Hashable]) -> list[Array] | None:
        """These whole columns, if the core reads each as it is."""
        found: list[Any] = [*map(self._columns.__getitem__, names)]
        are_arrays = {*map(type, found)} == {np.ndarray}
        return found if are_arrays and {x.dtype for x in found} <= _core.STORAGE.keys() else None

    def take(self, column: Any) -> Any:
        return column if self.in_use is None else column[self.in_use]

    def drop(self, unwanted: Mask | None) -> None:
        """`unwanted` is over the rows now in use."""
        if unwanted is not None and unwanted.any():
            kept = np.flatnonzero(~unwanted).astype(np.int32)
            self.in_use = kept if self.in_use is None else self.in_use[kept]
            self.count = len(kept)

    def drop_missing(self, name: Hashable) -> None:
        missing = convert.missing_rows(self.whole(name))
        self.drop(None if missing is None else self.take(missing))

    def column(self, name: Hashable) -> Column:
        """The column on the rows in use, none of which may be missing."""
        column: Column = self.take(self.whole(name))
        convert.refuse_missing(convert.missing_rows(column), name, self.can_drop)
        return column

    def identifiers(self, name: Hashable) -> Column:
        convert.refuse_twins(column := self.column(name), name)
        return column

    def numbers(self, name: Hashable) -> Floats:
        column = self.take(self.whole(name))
        if type(column) is np.ndarray and column.dtype == float:  # one pass settles the usual case
            column = np.ascontiguousarray(column)
            if convert.are_finite(column):
                return column
        return convert.as_finite(self.column(name), name)


class Sample(Rows):
    """The rows of a fit, with their counts, weights, clusters and offset.

    `roles` maps each argument that names a column to that name, or to None. The columns of
    `raters` may have gaps, but a row needs one of them. A sample that `is_part` of a Dask frame
    may lack rows, events or a second cluster.
    """

    def __init__(
        self,
        table: Table,
        variables: Sequence[Hashable],
        roles: Mapping[str, Any],
        missing: str,
        raters: Sequence[Hashable],
        is_part: bool = False,
    ) -> None:
        convert.check_choice("missing", missing, ("raise", "drop"))
        named = [name for name in roles.values() if name is not None]
        # Apart from the roles, so that one block of a frame may hold them all.
        covariates = table.columns(variables) if variables else {}
        super().__init__(table, [*named, *raters], can_drop=True)
        self._columns |= covariates
        self.roles, self.raters, self.missing, self.is_part = roles, raters, missing, is_part
        gaps = [
            gap for name in raters if (gap := convert.missing_rows(self.whole(name))) is not None
        ]
        if gaps and len(gaps) == len(raters):
            self.drop(np.logical_and.reduce(gaps))
        for name in [*named, *variables] if missing == "drop" else ():
            self.drop_missing(name)
        for role in ("counts", "weights"):
            if roles.get(role) is not None:
                amounts = self.numbers(roles[role])
                convert.refuse_rows(amounts < 0, roles[role], "is negative")
                self.drop(amounts == 0)
        if not self.count:
            if is_part:
                return
            refuse_no_rows(was_empty=not len(table))

        self.counts = self._read_counts()
        self.weight = self.optional("weights")  # times counts
        least = 0 if is_part else 1e-50
        if self.weight is not None and not least < (largest := self.weight.max()) < 1e50:
            raise ValueError(
                f"column {roles['weights']!r} reaches {largest:.0e}, which is too large or too "
                "small to use; rescale it"
            )
        self.is_robust = self.weight is not None or roles.get("cluster") is not None
        if self.counts is not None:
            self.weight = self.counts if self.weight is None else self.weight * self.counts
        self.nobs = self.count if self.counts is None else int(self.counts.sum())
        offset, stride = self.optional("offset"), 1 + self.count // 1000
        self.offset_centre = 0.0 if offset is None else float(np.median(offset[::stride]))
        self.cluster, self.clusters = self._read_clusters()

    @cached_property
    def offset(self) -> Floats | None:
        offset = self.optional("offset")
        return None if offset is None else offset - self.offset_centre

    @cached_property
    def cluster(self) -> Codes | None:
        codes, self.clusters = self._read_clusters()
        return codes

    def release(self) -> None:
        """Frees what a likelihood has copied into its own order. It is read again if need be."""
        for name in "cluster", "offset":
            self.__dict__.pop(name, None)

    def refuse_dropped(self, name: Hashable, fault: str, cure: str) -> None:
        """Refuses any gap in the column, even on rows that are out of use. A part cannot judge."""
        may_have_gaps = self.in_use is not None and not self.is_part
        if may_have_gaps and (gaps := convert.missing_rows(self.whole(name))) is not None:
            convert.refuse_rows(gaps, name, fault, cure)

    def warn_of_lost_levels(self, name: Hashable, kept: Iterable[Any]) -> None:
        """The firms that lack accounts are often just those of the worst grade."""
        if self.missing != "drop" or self.in_use is None:
            return
        codes, found = convert.factorize(self.whole(name), sort=False)
        known, sizes = {*map(spelling, kept)}, np.bincount(codes + 1, minlength=len(found) + 1)
        for label, size in zip(found, sizes[1:].tolist(), strict=True):
            if size >= _MANY_LOST and spelling(label) not in known:
                warn(
                    f'missing="drop" leaves out all {size:,} rows in which {name!r} is '
                    f"{convert.plain(label)!r}, so that level gets no probability; fill their gaps"
                )

    def require(self, *roles: str) -> None:
        for role in roles:
            if self.roles[role] is None:
                raise TypeError(f"{role}= is required")

    @property
    def index(self) -> Any:
        return self.take(self.table.index)

    def optional(self, role: str) -> Floats | None:
        name = self.roles.get(role)
        return None if name is None else self.numbers(name)

    def _read_counts(self) -> Floats | None:
        counts = self.optional("counts")
        if counts is not None:
            name = self.roles["counts"]
            cure = "; a count stands for repeated rows, and weights= takes sampling weights"
            convert.refuse_rows(counts != np.floor(counts), name, "is not a whole number", cure)
            if counts.sum() > MAX_COUNT:
                raise ValueError(f"column {name!r} adds up to more than {MAX_COUNT:.0e} rows")
        return counts

    def _read_clusters(self) -> tuple[Codes | None, int]:
        name = self.roles.get("cluster")
        if name is None:
            return None, 0
        codes, count = convert.number_groups(column := self.identifiers(name))
        if convert.holds_labels(column):  # blanks matter where they make the largest cluster
            sizes = _core.tally(codes, count, None, None)
            if sizes.max() > 1 and not spelling(column[(codes == sizes.argmax()).argmax()]):
                cure = "; give each its own identifier, or make it missing"
                convert.refuse_rows(codes == sizes.argmax(), name, "is blank", cure)
        if count < 2 and not self.is_part:
            raise ValueError(f"column {name!r} has one cluster, and the sandwich needs several")
        return codes, count

    def groups(self, role: str) -> tuple[Codes | None, tuple[Any, ...]]:
        """The codes and sorted labels of strata or the like; None and no labels if not given."""
        name = self.roles.get(role)
        if name is None:
            return None, ()
        codes, labels = convert.factorize(self.identifiers(name))
        warn_of_twins(labels, name)
        return codes, tuple(labels)

    def tally(self, chosen: Mask) -> int:
        """How many rows these stand for."""
        return int(np.count_nonzero(chosen) if self.counts is None else self.counts[chosen].sum())

    @property
    def total_weight(self) -> float:
        return self.count if self.weight is None else float(self.weight.sum())

    @property
    def square_weight(self) -> Floats | None:
        """Each row's squared sampling weight, times its count."""
        own = self.optional("weights")
        return None if own is None or self.weight is None else own * self.weight

    @property
    def mean_weight(self) -> float:
        """The unit of a log-likelihood."""
        return self.total_weight / self.nobs

    def complexity(self, parameters: float, trace: float) -> float:
        """What AIC counts. Only the `trace`, tr(J H^-1), grows with the weights as loglik does."""
        if self.roles.get("weights") is None or self.weight is None:
            return parameters
        if self.roles.get("cluster") is None:
            return trace
        # A term that picks out one cluster has a score of zero, but must not come free.
        least = (self.weight if self.counts is None else self.weight / self.counts).min()
        return max(trace, parameters * float(least))

    def describe_errors(self, always: str = "") -> str:
        """`always` names a sandwich that the model uses even with no clusters or weights."""
        method = always or ("sandwich" if self.is_robust else "observed information")
        clusters = (
            f", {self.clusters:,} clusters of {self.roles['cluster']}" if self.clusters else ""
        )
        return method + clusters
