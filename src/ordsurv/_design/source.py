"""A result's way back to its rows, for the methods that need them again."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ordsurv._design.frames import Table
from ordsurv._design.inputs import read_raters
from ordsurv._design.sample import Sample


def require_same_rows(are_same: bool) -> None:
    if not are_same:
        raise ValueError(
            "these are not the rows that the model was fitted to, or they have been changed "
            "since; pass the original frame as data="
        )


@dataclass(frozen=True)
class Source:
    """How to read a fit's rows, and a reference to them that saving or pickling leaves behind."""

    roles: Mapping[str, Any]
    missing: str
    sample: Sample | None = None

    @classmethod
    def of(cls, sample: Sample) -> Source:
        has_rows = type(sample) is Sample  # a Dask fit's is only a tally
        return cls(sample.roles, sample.missing, sample if has_rows else None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, (self.roles, self.missing)

    def read(self, data: Any, variables: Sequence[Hashable]) -> Sample:
        if data is not None:
            table = Table(data)
            read_raters(table, self.roles, None)
            return Sample(table, variables, self.roles, self.missing, ())
        if self.sample is None:
            raise ValueError(
                "a saved, pickled or Dask fit leaves its rows behind: pass the same frame as data="
            )
        return self.sample
