"""A fit's hazard integrated over each row of a scenario: all that reads a fit's insides."""

from collections.abc import Hashable

import numpy as np

from ordsurv import _core
from ordsurv._arrays import Codes, Floats, Mask
from ordsurv._design import columns as convert
from ordsurv._design.frames import Table
from ordsurv._survival.cox_result import CoxResult
from ordsurv._survival.discrete import DiscreteHazardResult
from ordsurv._survival.follow_up import just_below
from ordsurv._survival.parametric_result import ParametricResult
from ordsurv._warn import warn

_FEW_ROWS = 12  # of a loan, which might all lie within one band of ages


def cox_hazard(fit: CoxResult, table: Table, entry: Floats, time: Floats, role: str) -> Floats:
    """The ages are from `ages_in`."""
    baseline, layout = fit._baseline, fit._layout
    rows = layout.read(table, baseline.strata)
    stratum, steps = baseline.stratum_of(rows), baseline.steps
    last = np.append(steps.times, -np.inf)[steps.latest(stratum, np.array([np.inf]))]
    if (late := just_below(steps.rounded(time)) > last).any():
        age = np.broadcast_to(last, late.shape)[late].max()
        where = f"age {age:g}" if np.isfinite(age) else "a stratum has none"
        warn(
            f"the scenario outlasts the {role} fit's last event ({where}) in "
            f"{convert.rows_text(late.sum())}; a Cox hazard is zero from that age on, so use a "
            "parametric fit to go further"
        )
    spent = baseline.log_hazard_between(steps.latest(stratum, entry), steps.latest(stratum, time))
    return _core.exp(spent + layout.centred_predictor(rows, fit._estimates.values))


def parametric_hazard(
    fit: ParametricResult, table: Table, entry: Floats, time: Floats, name: Hashable
) -> Floats:
    convert.refuse_rows(entry < 0, name, "is negative")
    curve, shift = fit._curve, fit._shift(fit._layout.read(table))
    before, after = (curve.tail(shift + curve.read(age)[0])[0] for age in (entry, time))
    with np.errstate(invalid="ignore"):  # far enough out the kernel levels off, and cannot tell
        return np.where(after < -1e100, np.inf, np.where(entry > 0, before, 0) - after).clip(0)


def discrete_chance(fit: DiscreteHazardResult, table: Table, role: str) -> Floats:
    chance = np.ascontiguousarray(fit.predict_hazard(table), float)
    if fit._baseline is None or np.count_nonzero(chance) == len(chance):
        return chance
    if not convert.holds_labels(np.array(fit.periods, object)):
        last = max(
            x for x, level in zip(fit.periods, fit._baseline, strict=True) if level > -np.inf
        )
        code = convert.codes_in(fit.periods, table.column(fit._period), fit._period)
        if late := int(np.count_nonzero(np.array([x > last for x in fit.periods])[code])):
            warn(
                f"the scenario outlasts the {role} fit's last event (period {last}) in "
                f"{convert.rows_text(late)}; a free baseline is zero from then on, so fit with "
                "baseline= to go further"
            )
    return chance


def warn_if_period_stands(
    fit: DiscreteHazardResult, table: Table, order: Codes, is_last: Mask
) -> None:
    """As when a scenario moves the ages on, and leaves the period as it was on the first day."""
    matters = fit._baseline is not None or fit._period in fit._layout.encoder.variables
    if not matters or np.diff(is_last.nonzero()[0], prepend=-1).max() <= _FEW_ROWS:
        return
    codes, found = convert.factorize(table.column(fit._period), sort=False)
    if found != [*fit.periods[-1:]] and not np.diff(codes.take(order))[~is_last[:-1]].any():
        warn(
            f"column {fit._period!r} never changes within a loan, so the fit's baseline stands "
            "still; move that period on with the scenario's ages"
        )
