"""What `split_periods` tells a discrete hazard about rows that are not whole periods."""

from collections.abc import Container, Hashable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordsurv._design import columns as convert
from ordsurv._design.frames import Table
from ordsurv._warn import warn

# The result's column and key of attrs. Merges and conversions keep one, and selections the other.
PIECE = "starts_mid_period"
CUT = "cut_into_periods"  # in attrs, where some were watched in part: the `Cut`'s fields
_MOST_UNWATCHED = 0.05


def refuse_pieces(data: Any, names: Container[Hashable]) -> None:
    """A discrete hazard would count each piece as a whole period survived."""
    if PIECE in names or PIECE in getattr(data, "attrs", ()):
        raise ValueError(
            f"the rows are marked {PIECE!r}, so a loan has several in a period; pass loan= to "
            "split_periods, which then gives one row for each loan and period"
        )


class Cut(NamedTuple):
    start: Hashable
    stop: Hashable
    events: list[Hashable]
    censored: Any
    open_period: int | None

    def unwatched_share(self, table: Table) -> float:
        """Of the periods' time, on a sample of the rows. After an event nothing is missed."""
        rows = len(table)
        some = np.random.default_rng(0).integers(rows, size=2000) if rows > 2000 else slice(None)
        period = np.asarray(table.column("period")[some])
        start, stop = (
            convert.as_stored_numbers(table.column(x)[some], x) for x in (self.start, self.stop)
        )
        code, found = pd.factorize(period)
        low, high = np.full(len(found), np.inf), np.full(len(found), -np.inf)
        np.minimum.at(low, code, start)
        np.maximum.at(high, code, stop)
        is_whole = period == self.open_period
        for name in self.events:
            is_whole |= np.asarray(table.column(name)[some] != self.censored, bool)
        missed = start - low[code] + np.where(is_whole, 0, high[code] - stop)
        return float((missed / (high - low)[code]).mean())


def warn_if_partly_watched(data: Any, table: Table) -> None:
    if not isinstance(data, pd.DataFrame) or CUT not in data.attrs:
        return
    cut, share = Cut(*data.attrs[CUT]), 0.0
    with suppress(TypeError, ValueError):  # the columns may have changed since
        share = cut.unwatched_share(table)
    if share > _MOST_UNWATCHED:
        warn(
            f"loans enter or are censored in mid-period, and went unwatched for {share:.0%} of "
            "these periods' time, which counts as survived and so lowers the PD; cut narrower "
            'periods, or fit parametric(dist="piecewise") to the same rows'
        )
