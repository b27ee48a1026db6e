"""How well predictions foresee events: concordance, the Brier score, and AUC at a horizon."""

from typing import Any

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Codes, Floats
from ordsurv._design import columns as convert
from ordsurv._design.frames import column_labels, refuse_dask
from ordsurv._design.inputs import read_inputs
from ordsurv._design.sample import Sample
from ordsurv._engine.blocks import Workers
from ordsurv._survival.event_table import EventTable
from ordsurv._survival.follow_up import (
    just_above,
    read_ages,
    read_follow_up,
    read_times,
    time_index,
)
from ordsurv._survival.risk_sets import find_risk_sets


def _dense_ranks(values: Floats) -> Codes:
    order = values.argsort()
    ordered, ranks = values[order], np.zeros(len(values), np.int32)
    np.cumsum(ordered[1:] != ordered[:-1], dtype=np.int32, out=ranks[1:])
    return _core.move(ranks, order.astype(np.int32), len(values))


def _read_predictions(
    sample: Sample, given: Any, role: str, columns: int, are_chances: bool = False
) -> Floats:
    """A column's name, or values with a row for each of the data's; as rows by 1 or `columns`."""
    if isinstance(given, (str, int)):
        given, role = sample.table.column(given), given
    elif isinstance(given, (pd.Series, pd.DataFrame)) and sample.table.has_other_index(given.index):
        raise ValueError(f"{role} has another index than the data")
    else:
        refuse_dask(given)
    values = np.asarray(given)
    values = values[:, None] if values.ndim == 1 else values
    wanted = len(sample.table), columns
    if values.shape not in (wanted, (wanted[0], 1)):
        raise ValueError(f"{role} must be rows by times, {wanted}, not of shape {values.shape}")
    values, (least, most) = sample.take(values), (0, 1) if are_chances else (-1e308, 1e308)
    if values.dtype == float and _core.within(values := np.ascontiguousarray(values), least, most):
        return values
    convert.refuse_missing(np.logical_or.reduce(pd.isna(values), axis=1), role, can_drop=False)
    values = convert.as_finite(values.ravel(), role).reshape(values.shape)
    if are_chances:
        outside = np.logical_or.reduce((values < 0) | (values > 1), axis=1)
        convert.refuse_rows(outside, role, "is outside [0, 1]")
    return values


def _labelled_times(labels: "pd.Index[Any]") -> Floats | None:
    """The times that columns are named for, unless they have only pandas' own numbers."""
    is_text = labels.dtype.kind not in "fium"  # all that Polars and CSV files have
    may_be_default = is_text or (isinstance(labels, pd.RangeIndex) and labels.name != "time")
    if is_text:
        labels = pd.Index(pd.to_numeric([*map(str, labels)], errors="coerce"))
    if labels.hasnans or (may_be_default and labels.equals(pd.RangeIndex(len(labels)))):
        return None
    return read_times(labels)


def _at_times(given: Any, times: Any, role: str) -> Any:
    """A frame whose columns are times gives its predictions by label, not by position."""
    if not hasattr(given, "columns") or (labels := column_labels(given)).equals(time_index(times)):
        return given
    if (own := _labelled_times(labels)) is None or (len(own) == 1 and role == "risk"):
        return given
    matches = np.isclose((wanted := read_times(times))[:, None], own, 1e-6, 0)
    if (is_found := matches.any(axis=1)).all():
        chosen = matches.argmax(axis=1)
        return (given.iloc if isinstance(given, pd.DataFrame) else np.asarray(given))[:, chosen]
    if labels.name == "time" or (is_found.any() and not np.array_equal(own, range(len(own)))):
        raise ValueError(
            f"{role} is at the times {convert.quote_some(labels)}, and has no column for "
            f"{wanted[~is_found][0]:g}; an array is read by position"
        )
    return given


def _own_times(survival: Any) -> Any:
    if isinstance(survival, pd.DataFrame) and survival.columns.name == "time":
        return survival.columns
    if (times := _labelled_times(labels := column_labels(survival))) is None:
        raise TypeError("times= is required unless survival is a frame with times as its columns")
    return labels if labels.dtype.kind in "fium" else times


def _read(data: Any, roles: dict[str, Any], risk: Any, missing: str) -> Sample:
    """A risk that is given like the roles takes part in missing="drop"."""
    named = isinstance(risk, str) if data is not None else missing == "drop" and np.ndim(risk) == 1
    return read_inputs(data, None, roles | {"risk": risk} if named else roles, missing)[1]


def concordance(
    data: Any = None,
    *,
    time: Any,
    event: Any,
    risk: Any,
    entry: Any = None,
    counts: Any = None,
    weights: Any = None,
    missing: str = "raise",
    threads: int | None = None,
) -> float:
    """Harrell's C: how often the row that fails has a higher `risk` than one that outlasts it.

    `risk` is a column's name, or the values themselves. An event is compared with the rows at risk
    at its time, but not with other events at that time. Equal risks count a half.
    """
    roles = {"time": time, "event": event, "entry": entry, "counts": counts, "weights": weights}
    sample = _read(data, roles, risk, missing)
    follow_up, risks = read_follow_up(sample), _read_predictions(sample, risk, "risk", 1)[:, 0]
    with Workers(threads) as workers:
        spell = sample.roles["entry"], sample.roles["time"]
        _, sets, place = find_risk_sets(follow_up, None, 0, spell, workers)
    rows = len(sets.key)
    by_place = _dense_ranks(_core.move(risks, place, rows)), _core.move(sample.weight, place, rows)
    pairs, concordant, tied = _core.concordance(sets, *by_place)
    if pairs <= 1e-14 * (sample.total_weight / sample.count) ** 2:
        raise ValueError(
            f"no row outlasts an event in {sample.roles['time']!r}: nothing to compare"
        )
    return (concordant + tied / 2) / pairs


class _Horizons:
    """The rows as cases and as survivors: see csrc/survival/horizons.h.

    Their weights are the inverse of the chance of being under observation, with late entry too.
    """

    def __init__(self, sample: Sample, times: Any, threads: int | None) -> None:
        follow_up = read_follow_up(sample)
        self._name, self.times = sample.roles["time"], read_ages(times)
        self._among = "" if follow_up.entry is None else ", of those that have entered by then"
        with Workers(threads) as workers:
            table = EventTable(follow_up, None, 0, workers)
        at_risk, events = table.risks(sample.weight)
        survival, _ = _core.product_limit(at_risk, events, table.steps.bounds)
        as_case = _core.case_weights(table.by_exit, table.event, sample.weight, at_risk, survival)
        self.outcomes = _core.Outcomes(follow_up.time, as_case, follow_up.entry, sample.weight)
        self._steps, self._survival = table.steps.times, survival
        self.ends = just_above(table.steps.rounded(self.times))

    def require(self, cases: list[float], survivors: list[float]) -> None:
        if 0 in survivors:
            time = self.times[survivors.index(0)]
            raise ValueError(
                f"no row of {self._name!r} goes beyond {time:g}{self._among}; choose another "
                "horizon"
            )
        if self._among and max(cases, default=0) > 1 - 1e-12:
            raise ValueError(
                f"every row at risk fails at time {self._steps[self._survival.argmin()]:g} of "
                f"{self._name!r}, so those that enter later would have no weight; keep only the "
                "follow-up after that time"
            )


def brier_score(
    data: Any = None,
    *,
    time: Any,
    event: Any,
    survival: Any,
    times: Any = None,
    entry: Any = None,
    counts: Any = None,
    weights: Any = None,
    missing: str = "raise",
    threads: int | None = None,
) -> "pd.Series[float]":
    """The mean squared error of predicted survival at each horizon, weighted for censoring.

    `survival` is rows by times, as `predict_survival` gives it; `times` defaults to its columns.
    Censoring is estimated from these rows, and taken not to depend on the covariates.
    """
    if times is None:
        times = _own_times(survival)
    else:
        survival = _at_times(survival, times, "survival")
    roles = {"time": time, "event": event, "entry": entry, "counts": counts, "weights": weights}
    sample = _read(data, roles, survival, missing)
    horizons = _Horizons(sample, times, threads)
    count = len(horizons.ends)
    chances = _read_predictions(sample, survival, "survival", count, are_chances=True)
    if chances.shape[1] != count:
        raise ValueError(f"survival needs a column for each of the {count} times")
    scores = horizons.outcomes.brier(chances, horizons.ends)
    horizons.require(*scores.tolist()[1:])
    return pd.Series(scores[0], time_index(times), name="brier_score", copy=False)


def _auc(horizons: _Horizons, risk: Floats, ends: Floats) -> Floats:
    return horizons.outcomes.auc(risk, risk.argsort(axis=None), ends)


def time_dependent_auc(
    data: Any = None,
    *,
    time: Any,
    event: Any,
    risk: Any,
    times: Any,
    entry: Any = None,
    counts: Any = None,
    weights: Any = None,
    missing: str = "raise",
    threads: int | None = None,
) -> "pd.Series[float]":
    """How often a row that fails by the horizon has a higher risk than one that outlasts it.

    `risk` is a column's name, the values themselves, or rows by times. Rows are weighted for
    censoring as in `brier_score`, and equal risks count a half.
    """
    roles = {"time": time, "event": event, "entry": entry, "counts": counts, "weights": weights}
    sample = _read(data, roles, risk, missing)
    horizons = _Horizons(sample, times, threads)
    risk = _at_times(risk, times, "risk")
    risks, ends = _read_predictions(sample, risk, "risk", len(horizons.ends)), horizons.ends
    if risks.shape[1] == 1:
        scores = _auc(horizons, risks, ends)
    else:
        by_time = zip(np.ascontiguousarray(risks.T), ends[:, None], strict=True)
        scores = np.hstack([np.empty((3, 0)), *(_auc(horizons, *pair) for pair in by_time)])
    _, cases, survivors = scores.tolist()
    horizons.require(cases, survivors)
    if 0 in cases:
        time = horizons.times[cases.index(0)]
        raise ValueError(f"by {time:g} no row has failed; choose another horizon")
    return pd.Series(scores[0], time_index(times), name="auc", copy=False)
