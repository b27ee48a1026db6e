"""How well predictions foresee events: concordance, the Brier score, and AUC at a horizon."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Array, Codes, Floats
from ordsurv._design import columns as convert
from ordsurv._design.frames import refuse_dask
from ordsurv._design.inputs import read_inputs
from ordsurv._design.sample import Sample
from ordsurv._engine.blocks import Workers
from ordsurv._survival.event_table import EventTable
from ordsurv._survival.follow_up import just_above, read_follow_up, read_times, time_index
from ordsurv._survival.risk_sets import find_risk_sets


def _dense_ranks(values: Floats) -> Codes:
    order = values.argsort()
    ordered, ranks = values[order], np.zeros(len(values), np.int32)
    np.cumsum(ordered[1:] != ordered[:-1], dtype=np.int32, out=ranks[1:])
    return _core.move(ranks, order.astype(np.int32), len(values))


def _read_predictions(sample: Sample, given: Any, role: str, columns: int) -> Floats:
    """A column's name, or values with a row for each of the data's; as rows by 1 or `columns`."""
    if np.isscalar(given):
        given, role = sample.table.column(given), given
    elif isinstance(given, pd.Series | pd.DataFrame) and sample.table.has_other_index(given.index):
        raise ValueError(f"{role} has another index than the data")
    refuse_dask(given)
    values = np.asarray(given)
    values = values[:, None] if values.ndim == 1 else values
    if values.shape not in [(len(sample.table), 1), (len(sample.table), columns)]:
        wanted = len(sample.table), columns
        raise ValueError(f"{role} must be rows by times, {wanted}, not of shape {values.shape}")
    values = sample.take(values)
    convert.refuse_missing(np.logical_or.reduce(pd.isna(values), axis=1), role, can_drop=False)
    return convert.as_finite(values.ravel(), role).reshape(values.shape)


def _read(data: Any, roles: dict[str, Any], risk: Any, missing: str) -> Sample:
    """A risk that names a column takes part in missing="drop"."""
    named = data is not None and isinstance(risk, str)
    return read_inputs(data, None, roles | {"risk": risk if named else None}, missing)[1]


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


def _censoring_weights(
    sample: Sample, times: Floats, threads: int | None
) -> Iterator[tuple[Array, Array]]:
    """For each horizon, the rows' shares as cases and as survivors; together they add up to 1.

    A case carries its part of the Kaplan-Meier curve's fall, and those still watched share what is
    left. That is the inverse of the chance of being under observation, with late entry too.
    """
    follow_up = read_follow_up(sample)
    with Workers(threads) as workers:
        table = EventTable(follow_up, None, 0, workers)
    weight = np.ones(sample.count) if sample.weight is None else sample.weight
    at_risk, _, hazard = table.risks(sample.weight)
    survival = np.concatenate([[1.0], np.cumprod(1 - hazard)])
    as_case = weight * follow_up.event * (survival[:-1] / at_risk)[table.by_exit - 1]
    for time, passed in zip(times, 1 + table.steps.latest(np.zeros(1, int), times), strict=True):
        after = just_above(time)
        watched = follow_up.time > after
        watched &= True if follow_up.entry is None else follow_up.entry <= after
        if not watched.any():
            raise ValueError(
                f"no row of {sample.roles['time']!r} goes beyond {time:g}; choose another horizon"
            )
        survivors = weight * watched
        yield as_case * (table.by_exit <= passed), survivors * (survival[passed] / survivors.sum())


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
    if times is None and not isinstance(survival, pd.DataFrame):
        raise TypeError("times= is required unless survival is a frame with times as its columns")
    times = survival.columns if times is None else times
    roles = {"time": time, "event": event, "entry": entry, "counts": counts, "weights": weights}
    sample, horizons = _read(data, roles, survival, missing), read_times(times)
    chances = _read_predictions(sample, survival, "survival", len(horizons))
    if chances.shape[1] != len(horizons):
        raise ValueError(f"survival needs a column for each of the {len(horizons)} times")
    convert.refuse_rows(
        np.logical_or.reduce((chances < 0) | (chances > 1), axis=1), "survival", "is outside [0, 1]"
    )
    shares = zip(chances.T, _censoring_weights(sample, horizons, threads), strict=True)
    scores = [cases @ s**2 + survivors @ (1 - s) ** 2 for s, (cases, survivors) in shares]
    return pd.Series(scores, time_index(times), float, "brier_score")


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
    sample, horizons = _read(data, roles, risk, missing), read_times(times)
    risks, areas = _read_predictions(sample, risk, "risk", len(horizons)), []
    for k, (cases, survivors) in enumerate(_censoring_weights(sample, horizons, threads)):
        if k < risks.shape[1]:
            ranks = _dense_ranks(risks[:, k]).astype(np.intp)
        failed, lasted = np.bincount(ranks, cases), np.bincount(ranks, survivors)
        if not failed.any() or not lasted.any():
            raise ValueError(
                f"by {horizons[k]:g} either no row or every row has failed; choose another horizon"
            )
        areas.append(failed @ (lasted.cumsum() - lasted / 2) / (failed.sum() * lasted.sum()))
    return pd.Series(areas, time_index(times), float, "auc")
