"""One pass over a Dask frame, for all that a fit must know before it packs any rows.

The client gets a tally: the distinct values of a few roles, with the weight of each. The coding of
the covariates is learnt on a worker, from a few witness rows that between them show every level.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from distributed import futures_of

from ordsurv import _core
from ordsurv._arrays import Array, Floats
from ordsurv._dask.partitions import Partitions
from ordsurv._design import columns as convert
from ordsurv._design.covariates import MAX_LEVELS, Encoder, Joined
from ordsurv._design.frames import Column, Table
from ordsurv._design.inputs import read_encoder, read_raters
from ordsurv._design.matrix import Design, Layout
from ordsurv._design.sample import MAX_COUNT, Rows, Sample, refuse_no_rows

Columns = Mapping[Hashable, Column]
Keys = Callable[[Sample], Columns]
"""Checks a partition's roles, and gives the columns to tally."""

_SPREAD_ROWS = 15  # for a column's centre


def _may_be_sorted(column: Any) -> bool:
    return not getattr(column, "ordered", False) or column.categories.is_monotonic_increasing


def _concatenate(parts: Sequence[Columns]) -> dict[Hashable, Column]:
    def joined(name: Hashable, columns: list[Any]) -> Column:
        whole = pd.concat([pd.Series(column, copy=False) for column in columns], ignore_index=True)
        # Where the partitions' categories differ, sorting them is what no partitioning changes.
        is_factor = isinstance(columns[0], pd.Categorical)
        if is_factor and whole.dtype != "category" and not all(map(_may_be_sorted, columns)):
            raise ValueError(
                f"column {name!r} has other ordered categories in some partitions; give it one "
                "CategoricalDtype"
            )
        return Table({0: whole.astype("category") if is_factor else whole}).column(0)

    return {name: joined(name, [part[name] for part in parts]) for name in parts[0]}


@dataclass(frozen=True)
class _Counted:
    keys: Columns
    amounts: Floats  # rows of the counts, the weights and the squared weights

    @classmethod
    def of(cls, keys: Columns, amounts: Sequence[Floats | None]) -> _Counted:
        first, *others = keys.values()
        codes, found = convert.factorize(first, sort=False)
        if codes.min() < 0:  # a gap is a value too
            codes += 1
            found = [None, *found]
        for column in others:
            own, values = convert.factorize(column, sort=False)
            both = codes.astype(np.int32 if (len(found) + 1) * (len(values) + 1) < 2**31 else int)
            both *= len(values) + 1
            both += own
            codes, found = convert.factorize(both, sort=False)
        count = len(found)
        rows = convert.one_row_of_each(codes, count)
        sums = [_core.tally(codes, count, amount, None) for amount in amounts]
        return cls({name: column[rows] for name, column in keys.items()}, np.array(sums, float))


def _witnesses(encoder: Encoder, sample: Sample) -> dict[Hashable, Column]:
    rows = [np.linspace(0, sample.count - 1, _SPREAD_ROWS).astype(np.intp)]
    for factor in encoder.factors(sample):
        rows.append(convert.one_row_of_each(*convert.number_groups(factor))[: MAX_LEVELS + 1])
    if sample.offset is not None:
        rows.append(np.array([sample.offset.argmin(), sample.offset.argmax()]))
    if sample.cluster is not None:
        rows.append(np.array([sample.cluster.argmin(), sample.cluster.argmax()]))
    chosen: Array = np.unique(np.concatenate(rows))
    chosen = chosen if sample.in_use is None else sample.in_use[chosen]
    names = [*encoder.variables, *_witness_roles(sample.roles).values()]
    return {name: sample.whole(name)[chosen] for name in names}


def _witness_roles(roles: Mapping[str, Any]) -> dict[str, Any]:
    return {role: roles[role] for role in ("offset", "cluster") if roles.get(role) is not None}


@dataclass(frozen=True)
class _Findings:
    rows: int
    counted: _Counted
    witnesses: Columns


@dataclass(frozen=True)
class Reader:
    """From a partition to its rows."""

    encoder: Joined  # a part for each set of covariates
    roles: Mapping[str, Any]
    missing: str
    raters: Sequence[Hashable]

    def __call__(self, frame: pd.DataFrame) -> Sample | None:
        if not len(frame):
            return None
        table, variables = Table(frame), self.encoder.variables
        read_raters(table, self.roles, self.raters)
        sample = Sample(table, variables, self.roles, self.missing, self.raters, is_part=True)
        return sample if sample.count else None

    def survey(self, keys: Keys, frame: pd.DataFrame) -> _Findings | None:
        if (sample := self(frame)) is None:
            return None
        amounts = [sample.counts] + [sample.weight, sample.square_weight] * self.is_weighted
        counted = _Counted.of(keys(sample), amounts)
        return _Findings(sample.count, counted, _witnesses(self.encoder, sample))

    @property
    def is_weighted(self) -> bool:
        return self.roles.get("weights") is not None

    def merge(self, parts: list[_Findings]) -> _Findings:
        keys = _concatenate([part.counted.keys for part in parts])
        counted = _Counted.of(keys, [*np.hstack([part.counted.amounts for part in parts])])
        witnesses = _concatenate([part.witnesses for part in parts])
        if witnesses:
            witnesses = _witnesses(self.encoder, self._witness_rows(witnesses, is_part=True))
        return _Findings(sum(part.rows for part in parts), counted, witnesses)

    def _witness_rows(self, witnesses: Columns, is_part: bool) -> Sample:
        table, roles = Table(witnesses or {0: np.zeros(1)}), _witness_roles(self.roles)
        return Sample(table, self.encoder.variables, roles, "raise", (), is_part)

    def conclude(self, centred: bool, found: _Findings) -> Survey:
        sample = self._witness_rows(found.witnesses, is_part=False)
        sample.population = found.rows
        designs = [Design(part, sample, centred) for part in self.encoder.parts]
        shared = tuple(SharedDesign(design.layout, design.scale) for design in designs)
        return Survey(found.rows, found.counted, shared, sample.offset)


class SharedDesign(Design):
    """The coding that all the partitions share, with no rows."""

    def __init__(self, layout: Layout, scale: Floats) -> None:
        self.layout, self.names, self.scale = layout, list(layout.names), scale


@dataclass(frozen=True)
class Survey:
    rows: int
    counted: _Counted
    designs: tuple[SharedDesign, ...]
    offsets: Floats | None  # a few, centred, with the least and the greatest


class Tally(Sample):
    """Stands in for a Dask frame's sample: a row for each distinct value of its keys."""

    def __init__(self, frames: Partitions, reader: Reader, survey: Survey) -> None:
        keys, amounts = survey.counted.keys, survey.counted.amounts
        Rows.__init__(self, Table(keys), list(keys), can_drop=False)
        self.frames, self.reader, self.survey = frames, reader, survey
        self.roles, self.raters, self.missing = reader.roles, reader.raters, reader.missing
        self.counts, self.weight = amounts[0], amounts[int(reader.is_weighted)]
        self._square = amounts[2] if reader.is_weighted else None
        self.nobs, self.is_part = int(self.counts.sum()), False
        self.is_robust = reader.is_weighted or self.roles.get("cluster") is not None
        self.offset, self.offset_centre = survey.offsets, survey.designs[0].layout.offset_centre
        self.cluster, self.clusters = None, 0  # counted as their scores are summed
        if self.nobs > MAX_COUNT:
            raise ValueError(f"the data add up to more than {MAX_COUNT:.0e} rows")

    @property
    def square_weight(self) -> Floats | None:
        return self._square

    def release(self) -> None:
        pass

    def refuse_dropped(self, name: Hashable, fault: str, cure: str) -> None:
        if self.missing == "drop" and (gaps := self.frames.sum(partial(_count_gaps, name))):
            raise convert.RowsError(name, fault, gaps, cure)


def _count_gaps(name: Hashable, frame: pd.DataFrame) -> int:
    gaps = convert.missing_rows(Table(frame).column(name))
    return 0 if gaps is None else int(gaps.sum())


def role_columns(check: Callable[[Sample], Any], roles: Sequence[str], sample: Sample) -> Columns:
    """`Keys` that are whole roles."""
    check(sample)
    names = [sample.roles[role] for role in roles]
    return {name: sample.column(name) for name in names if name is not None}


def _partitions(data: Any, names: list[Hashable]) -> Partitions:
    """Choosing the columns spares reading the others, but would only copy what workers hold."""
    is_held = len(futures_of(data)) == data.npartitions >= len(data.__dask_graph__()) / 2
    return Partitions((data if is_held else data[names]).to_delayed())


def survey(
    data: Any,
    terms: Sequence[Any],
    roles: Mapping[str, Any],
    missing: str,
    keys: Keys,
    outcomes: Any = None,
    leading: str | None = None,
    centred: bool = True,
) -> Tally:
    """`terms` are the sets of covariates; the other arguments are those of `read_inputs`."""
    if not hasattr(data, "columns") or not hasattr(data, "_meta") or data.ndim != 2:
        raise TypeError(f"data must be a frame, not a Dask {type(data).__name__}")
    convert.check_choice("missing", missing, ("raise", "drop"))
    empty = Table(data._meta)
    encoder = Joined(tuple(read_encoder(empty, term, leading) for term in terms))
    encoder.check_partitionable()
    reader = Reader(encoder, roles, missing, read_raters(empty, roles, outcomes))
    named = [*reader.encoder.variables, *reader.raters, *reader.roles.values()]
    Rows(empty, [name for name in named if name is not None], False)  # names any that is absent
    names = list(dict.fromkeys(name for name in named if name is not None))
    frames = _partitions(data, names)
    find: Callable[[pd.DataFrame], Any] = partial(reader.survey, keys)
    found = frames.map(find).reduced(reader.merge).map(partial(reader.conclude, centred)).fetch()
    if found is None:
        refuse_no_rows(was_empty=not frames.sum(len))
    return Tally(frames, reader, found)
