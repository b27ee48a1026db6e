"""Further sets of covariates beside a model's main one, such as those of its scale."""

from collections.abc import Mapping
from typing import Any

from ordsurv._design.covariates import Encoder, parse_covariates
from ordsurv._design.frames import Table, columns_of_matrix
from ordsurv._design.sample import Sample


def read_terms(sample: Sample, main: Encoder, terms: Mapping[str, Any]) -> tuple[list[Any], Sample]:
    """An encoder or None for each of `terms`, and the sample again with their columns too.

    A term is written like `covariates`. If it is a matrix, its columns are named after its key.
    """
    table = sample.table
    encoders: list[Encoder | None] = []
    for key, term in terms.items():
        if getattr(term, "ndim", 0) == 2:
            columns = columns_of_matrix(term, key)
            table = Table({name: table.column(name) for name in table.names} | columns)
            term = list(columns)
        encoder = None if term is None else parse_covariates(term, table)
        encoders.append(encoder if encoder and encoder.variables else None)
    variables = [name for encoder in encoders if encoder for name in encoder.variables]
    if not variables:
        return encoders, sample
    return encoders, Sample(table, [*main.variables, *variables], sample.roles, sample.missing, ())
