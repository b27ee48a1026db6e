"""Migration estimated from raw rating histories."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ordsurv._arrays import Array, Floats
from ordsurv._design import columns as convert
from ordsurv._design.dates import MAX_MONTHS, YEAR, add_months, as_days, day_text
from ordsurv._design.options import as_list, number_between
from ordsurv._design.sample import Sample
from ordsurv._design.scales import MAX_GRADES
from ordsurv._warn import warn
from ordsurv.credit._inputs import mark_blanks, read_days, read_roles
from ordsurv.credit._printing import Report
from ordsurv.credit._spellings import positions_among, read_levels
from ordsurv.credit._tables import exponentiate
from ordsurv.credit._timelines import last_of_runs, order_within_days, stable_order

_NEVER = np.iinfo(np.int32).max
_BUSY = 50  # later actions in a stretch, after which as long a silence is no chance


@dataclass(frozen=True)
class _Histories:
    """Rows by obligor and day. The states are the live grades, then default, then withdrawal."""

    state: Array
    since: Array
    until: Array  # the day of the obligor's next row
    labels: tuple[Any, ...]  # without withdrawal

    @property
    def grades(self) -> int:
        return len(self.labels) - 1

    def count_moves(self, before: Array, after: Array) -> Array:
        """From live grades alone, and not into withdrawal."""
        size = self.grades + 2
        counts = np.bincount(before * size + after, minlength=size * size).reshape(size, size)
        counts[self.grades] = 0
        return counts[:-1, :-1]

    def warn_if_stale(self, end: int) -> None:
        """Years with no action count as years with no default."""
        if (silence := end - (last := int(self.since.max()))) <= 366:
            return
        if np.count_nonzero((self.until > last - silence) & (self.until <= last)) >= _BUSY:
            warn(
                f"the last rating action is on {day_text(last)}, and the ratings count as "
                f"unchanged until {day_text(end)}, which lowers every PD; set end to the day on "
                "which the data were drawn"
            )

    def refuse_unheld(self, amounts: Array, where: str) -> None:
        if unheld := [self.labels[k] for k in np.flatnonzero(amounts[: self.grades] == 0)]:
            raise ValueError(
                f"no obligor holds {', '.join(map(repr, unheld))} {where}, so its migration is "
                "unknown; merge it with a neighbour, or leave it out of levels"
            )


def _warn_if_default_is_live(grades: list[Any], defaults: list[Any], state: Array) -> None:
    """As when the ratings are notches, and default is still "D"."""
    last = grades[-1]
    if isinstance(last, str):
        is_suspect = last.strip().casefold().startswith("def")
    else:
        is_suspect = all(isinstance(label, str) for label in defaults)
    if is_suspect and len(grades) not in state:
        warn(
            f"no rating is default={defaults[0]!r}, so every PD is zero; if {last!r} means "
            f"default, pass default={last!r} and leave it out of levels"
        )


def _read_histories(
    data: Any, roles: dict[str, Any], levels: Any, default: Any, withdrawn: Any, missing: str
) -> _Histories:
    grades, defaults = read_levels(levels), [*map(convert.plain, as_list(default))]
    withdrawals = [label for label in as_list(withdrawn) if not pd.isna(label)]
    labels = [*grades, *defaults, *withdrawals]
    if ends := [label for label in grades if label in labels[len(grades) :]]:
        raise ValueError(f"levels are the live grades, so leave out {convert.quote_some(ends)}")
    if len(set(labels)) < len(labels) or not defaults:
        raise ValueError(f"default={default!r} needs a label, unlike withdrawn={withdrawn!r}")
    if len(grades) > MAX_GRADES:
        raise ValueError(f"levels has {len(grades):,} grades; the limit is {MAX_GRADES}")
    table, names = read_roles(data, roles)
    name, blank_withdraws = names["rating"], len(withdrawals) < len(as_list(withdrawn))
    mark_blanks(table, name)
    if not blank_withdraws and missing == "raise":
        cure = (
            "; pass withdrawn=None if these are withdrawals, as after notch or letter_class, or "
            'missing="drop" to let the earlier rating stand'
        )
        convert.refuse_rows(np.asarray(pd.isna(table.column(name))), name, "is missing", cure)
    sample = Sample(table, [], names | {"rating": None} if blank_withdraws else names, missing, ())
    ratings = sample.take(table.column(name)) if blank_withdraws else sample.column(name)
    live = len(grades)
    states = [*range(live), *[live] * len(defaults), *[live + 1] * (len(withdrawals) + 1)]
    state = np.array(states, np.int32)[positions_among(labels, ratings, name, states)]
    _warn_if_default_is_live(grades, defaults, state)
    obligor, _ = convert.number_groups(sample.identifiers(names["obligor"]))
    day = as_days(dates := sample.column(names["date"]), names["date"])

    order = stable_order(obligor, day)
    obligor, day = obligor.take(order), day.take(order)
    counted = last_of_runs(obligor, day)
    order_within_days(order, counted, dates)
    obligor, day, state = obligor[counted], day[counted], state.take(order[counted])
    until = np.where(last_of_runs(obligor), _NEVER, np.roll(day, -1))
    return _Histories(state, day, until, (*grades, defaults[0]))


def _read_window(start: Any, end: Any) -> tuple[int, int]:
    if np.ndim(start) or np.ndim(end):
        raise TypeError("start and end must each be one date")
    first, last = read_days(start, "start").item(), read_days(end, "end").item()
    if first >= last:
        raise ValueError(f"start ({day_text(first)}) must be before end ({day_text(last)})")
    return first, last


@dataclass(frozen=True, eq=False, repr=False)
class _Migration(Report):
    _counts: Array
    _labels: tuple[Any, ...]

    def _labelled(self, values: Array) -> pd.DataFrame:
        rows, columns = (pd.Index(self._labels, name=name) for name in ("from", "to"))
        return pd.DataFrame(values, rows, columns, copy=True)

    @property
    def counts(self) -> pd.DataFrame:
        return self._labelled(self._counts)


@dataclass(frozen=True, eq=False, repr=False)
class CohortMigration(_Migration):
    """What `cohort_migration` returns. `counts` pools the cohorts."""

    years: float
    cohorts: int

    @property
    def matrix(self) -> pd.DataFrame:
        """The row shares of `counts`, with default last and absorbing."""
        shares = self._counts / self._counts.sum(axis=1, keepdims=True).clip(1)
        shares[-1, -1] = 1
        return self._labelled(shares)

    def _overview(self) -> tuple[list[str], pd.DataFrame]:
        size = f"{self.cohorts} cohorts, {self._counts.sum():,} obligor-periods"
        return [f"Cohort migration in {self.years:g}-year periods, {size}"], self.matrix


def cohort_migration(
    data: Any = None,
    *,
    obligor: Any,
    date: Any,
    rating: Any,
    levels: Any,
    start: Any,
    end: Any,
    default: Any = "D",
    withdrawn: Any = "NR",
    years: float = 1,
    missing: str = "raise",
) -> CohortMigration:
    """Where the obligors rated on `start`, and every `years` after, stand one period later.

    One that defaults within the period counts as a default, and one withdrawn within it is left
    out, even if it is rated again by the end.

    Args:
        rating: Holds until the obligor's next row. Of its rows on one day, the last counts.
        levels: The live grades, best first.
        default: The label of default, or a list of them.
        withdrawn: The same for withdrawal. None means that a missing rating is one.
        years: Calendar years, in whole months: 0.25 gives quarterly cohorts.
    """
    number_between("years", years, 0)
    if abs(12 * years - (months := round(12 * years))) > 1e-9 or not 0 < months <= MAX_MONTHS:
        raise ValueError(f"years must be a whole number of months, such as 1 or 0.25, not {years}")
    first, last = _read_window(start, end)
    dates = add_months(np.array([first]), np.arange(0, (last - first) // 28 + 1, months))
    dates = dates[dates <= last]
    if len(dates) < 2:
        raise ValueError(f"no whole period of years={years:g} fits between start and end")
    roles = {"obligor": obligor, "date": date, "rating": rating}
    histories = _read_histories(data, roles, levels, default, withdrawn, missing)

    # A row holds on the cohort dates from number `joins` up to, but not including, `leaves`.
    dates_before = dates.searchsorted(np.arange(first, last + 2)).astype(np.int32)
    joins, leaves = (
        dates_before.take(day.clip(first, last + 1) - first)
        for day in (histories.since, histories.until)
    )
    # Without the live rows that hold on none, each row's outcome is the next row's state.
    matters = (leaves > joins) | (histories.state >= histories.grades)
    state, joins, leaves = histories.state[matters], joins[matters], leaves[matters]
    moves = np.flatnonzero(leaves < len(dates))
    counts = histories.count_moves(state[moves], state[moves + 1])
    stays = np.bincount(state, leaves - joins - 1, histories.grades)[: histories.grades]
    counts[np.diag_indices(histories.grades)] += stays.astype(np.int64)
    histories.refuse_unheld(counts.sum(axis=1), "on a cohort date without then being withdrawn")
    histories.warn_if_stale(int(dates[-1]))
    return CohortMigration(counts, histories.labels, years, len(dates) - 1)


@dataclass(frozen=True, eq=False, repr=False)
class DurationMigration(_Migration):
    """What `duration_migration` returns. `counts` are the moves, and an affirmation is none."""

    _exposure: Floats

    @property
    def exposure(self) -> "pd.Series[float]":
        """The years spent in each live grade."""
        grades = pd.Index(self._labels[:-1], name="from")
        return pd.Series(self._exposure, grades, name="years", copy=True)

    @property
    def generator(self) -> pd.DataFrame:
        """Moves a year, with rows that sum to zero."""
        rates = self._counts / np.append(self._exposure, 1)[:, None]
        return self._labelled(rates - np.diag(rates.sum(axis=1)))

    def transition(self, years: float = 1) -> pd.DataFrame:
        """The chance of being in each state after `years`."""
        return self._labelled(exponentiate(self.generator.to_numpy(), years))

    def _overview(self) -> tuple[list[str], pd.DataFrame]:
        size = f"{self._counts.sum():,} moves in {self._exposure.sum():,.0f} obligor-years"
        return [f"Duration migration, {size}", "Transitions in one year"], self.transition()


def duration_migration(
    data: Any = None,
    *,
    obligor: Any,
    date: Any,
    rating: Any,
    levels: Any,
    start: Any,
    end: Any,
    default: Any = "D",
    withdrawn: Any = "NR",
    missing: str = "raise",
) -> DurationMigration:
    """The moves in (start, end] over the years spent in each grade. See `cohort_migration`.

    It sees moves within a year, and so gives top grades a positive PD where cohorts give zero.
    """
    first, last = _read_window(start, end)
    roles = {"obligor": obligor, "date": date, "rating": rating}
    histories = _read_histories(data, roles, levels, default, withdrawn, missing)
    state, until = histories.state, histories.until
    days = until.clip(first, last) - histories.since.clip(first, last)
    exposure = np.bincount(state, days, histories.grades)[: histories.grades] / YEAR
    histories.refuse_unheld(exposure, "between start and end")
    moves = np.flatnonzero((until > first) & (until <= last))
    counts = histories.count_moves(state[moves], state[moves + 1])
    np.fill_diagonal(counts, 0)
    histories.warn_if_stale(last)
    return DurationMigration(counts, histories.labels, exposure)
