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
from ordsurv._survival.asked_times import read_times, time_index
from ordsurv._survival.follow_up import read_follow_up
from ordsurv._survival.horizons import Horizons
from ordsurv._survival.intervals import GIVEN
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


def _refuse_rising(chances: Floats, times: Floats) -> None:
    first = sorted(zip(times.tolist(), chances[0].tolist(), strict=True))  # it settles most
    if not first or first[0][0] == first[-1][0] or first[0][1] > first[-1][1] - 1e-9:
        return
    if (chances[:, times.argmin()] <= chances[:, times.argmax()]).all():
        raise ValueError("survival rises with time in every row; if it is a PD, pass 1 minus it")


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


def brier_score(
    data: Any = None,
    *,
    time: Any,
    event: Any = None,
    survival: Any,
    times: Any = None,
    cause: Any = None,
    of: Any = None,
    censored: Any = 0,
    entry: Any = None,
    counts: Any = None,
    weights: Any = None,
    missing: str = "raise",
    threads: int | None = None,
) -> "pd.Series[float]":
    """The mean squared error of predicted survival at each horizon, weighted for censoring.

    `survival` is rows by times, as `predict_survival` gives it; `times` defaults to its columns.
    Censoring is estimated from these rows, and taken not to depend on the covariates.

    Where causes compete, give `cause`, `of` and `censored` in place of `event`, as for `fine_gray`.
    `survival` is then one minus that cause's incidence.
    """
    start = survival.attrs.get(GIVEN) if isinstance(survival, (pd.DataFrame, pd.Series)) else None
    if times is None:
        times = _own_times(survival)
    else:
        survival = _at_times(survival, times, "survival")
    roles = {"time": time, "event": event, "cause": cause, "entry": entry}
    sample = _read(data, roles | {"counts": counts, "weights": weights}, survival, missing)
    is_own = start is not None and start == str(getattr(entry, "name", entry))
    if is_own and np.ptp(sample.numbers(sample.roles["entry"])):
        raise ValueError(
            f"survival is given each row's own {start!r}, but this score takes all rows from one "
            "age; predict without given=, or with ahead=True and score the time since entry"
        )
    horizons = Horizons(sample, times, of, censored, threads)
    count = len(horizons.times)
    chances = _read_predictions(sample, survival, "survival", count, are_chances=True)
    if chances.shape[1] != count:
        raise ValueError(f"survival needs a column for each of the {count} times")
    _refuse_rising(chances, horizons.times)
    return pd.Series(horizons.brier(chances), time_index(times), name="brier_score", copy=False)


def time_dependent_auc(
    data: Any = None,
    *,
    time: Any,
    event: Any = None,
    risk: Any,
    times: Any,
    cause: Any = None,
    of: Any = None,
    censored: Any = 0,
    entry: Any = None,
    counts: Any = None,
    weights: Any = None,
    missing: str = "raise",
    threads: int | None = None,
) -> "pd.Series[float]":
    """How often a row that fails by the horizon has a higher risk than one that outlasts it.

    `risk` is a column's name, the values themselves, or rows by times. Rows are weighted for
    censoring as in `brier_score`, and equal risks count a half. With `cause` and `of` in place of
    `event`, a row that has ended by another cause counts among those that outlast the horizon.
    """
    roles = {"time": time, "event": event, "cause": cause, "entry": entry}
    sample = _read(data, roles | {"counts": counts, "weights": weights}, risk, missing)
    horizons = Horizons(sample, times, of, censored, threads)
    risks = _read_predictions(sample, _at_times(risk, times, "risk"), "risk", len(horizons.times))
    return pd.Series(horizons.auc(risks), time_index(times), name="auc", copy=False)
