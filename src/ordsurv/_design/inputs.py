"""A fitting function's arguments, with a frame or without, as a sample and its covariates."""

from collections.abc import Hashable, Mapping
from itertools import pairwise
from typing import Any

import pandas as pd

from ordsurv._design.covariates import Encoder, Joined, parse_covariates
from ordsurv._design.frames import Table, columns_of_matrix
from ordsurv._design.options import as_list
from ordsurv._design.sample import Sample
from ordsurv._design.scales import rating_column


def _refuse_other_indexes(given: Mapping[Hashable, Any]) -> None:
    """Rows pair by position, so pandas' labels must agree."""
    indexes = [
        (role, part.index)
        for role, values in given.items()
        for part in (values.values() if type(values) is dict else [values])
        if isinstance(part, (pd.Series, pd.DataFrame))
    ]
    for (first, index), (role, other) in pairwise(indexes):
        if len(index) == len(other) and not index.equals(other):
            raise ValueError(
                f"{role!r} has another index than {first!r}; align them, or give to_numpy() of one"
            )


def gather_arrays(
    covariates: Any, roles: Mapping[str, Any], outcomes: Any
) -> tuple[Table, list[Hashable], dict[str, Any], list[Hashable]]:
    """With no frame the roles are arrays: make a table of them, under the roles' own names."""
    given: dict[Hashable, Any] = {role: x for role, x in roles.items() if x is not None}
    for role, values in {"covariates": covariates, "outcomes": outcomes, **given}.items():
        if isinstance(values, str):
            raise TypeError(f"{role}={values!r} names a column, but no frame was given")
    _refuse_other_indexes({"covariates": covariates, "outcomes": outcomes, **given})
    matrix = {} if covariates is None else columns_of_matrix(covariates, "x")
    ratings = {} if outcomes is None else columns_of_matrix(outcomes, "y")
    if clash := matrix.keys() & (given | ratings).keys():
        raise ValueError(f"with no frame, a covariate may not be called {clash.pop()!r}")
    names = {role: role if role in given else None for role in roles}
    return Table(matrix | given | ratings), list(matrix), names, list(ratings)


def read_raters(table: Table, roles: Mapping[str, Any], outcomes: Any) -> list[Hashable]:
    """A joint model's raters. From now on the table shows blank ratings as missing."""
    if isinstance(outcomes, (set, frozenset)):
        raise TypeError("outcomes must be a list, since a set has no order")
    raters = [] if outcomes is None else as_list(outcomes)
    for name in raters if roles.get("outcome") is None else [roles["outcome"]]:
        table.replace(name, rating_column(table.column(name)))
    return raters


def read_encoder(table: Table, covariates: Any, leading: str | None) -> Encoder:
    encoder = parse_covariates(covariates, table)
    return encoder if leading is None else Joined((parse_covariates(leading, table), encoder))


def read_inputs(
    data: Any,
    covariates: Any,
    roles: Mapping[str, Any],
    missing: str,
    outcomes: Any = None,
    leading: str | None = None,
) -> tuple[Encoder, Sample]:
    """`roles` maps argument names to columns; `outcomes` are the raters of a joint model.

    `leading` is a formula whose columns come before the covariates'.
    """
    if data is None:
        table, covariates, roles, outcomes = gather_arrays(covariates, roles, outcomes)
    else:
        table = Table(data)
    raters, encoder = read_raters(table, roles, outcomes), read_encoder(table, covariates, leading)
    return encoder, Sample(table, encoder.variables, roles, missing, raters)
