"""The term structure of default under a scenario, with prepayment competing."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from ordsurv import _core
from ordsurv._arrays import Array, Codes, Floats
from ordsurv._design import columns as convert
from ordsurv._design.frames import Table
from ordsurv._design.sample import Rows
from ordsurv._results.result import Result
from ordsurv._survival.asked_times import ages_in
from ordsurv._survival.cox_result import CoxResult
from ordsurv._survival.discrete import DiscreteHazardResult
from ordsurv._survival.fine_gray import FineGrayResult
from ordsurv._survival.follow_up import just_above, just_below, meeting, refuse_empty_spells
from ordsurv._survival.parametric_result import ParametricResult
from ordsurv._survival.period_marks import refuse_pieces
from ordsurv.credit._hazards import (
    cox_hazard,
    discrete_chance,
    parametric_hazard,
    warn_if_period_stands,
)
from ordsurv.credit._inputs import refuse_non_probabilities
from ordsurv.credit._timelines import last_of_runs, stable_order

_COLUMNS = ["survival", "marginal_pd", "cumulative_pd", "cumulative_prepayment"]


def _gives_hazards(causes: dict[str, Any]) -> bool:
    for role, source in causes.items():
        if isinstance(source, FineGrayResult):
            raise ValueError(
                f"{role} is a fine_gray fit, whose hazard is not cause-specific; fit each cause "
                "with cox, parametric or discrete_hazard, or use its own predict_incidence"
            )
        if isinstance(source, Result) and not isinstance(
            source, CoxResult | ParametricResult | DiscreteHazardResult
        ):
            raise TypeError(f"{role} must be a hazard fit or a column, not {type(source).__name__}")
    kinds = {isinstance(source, (CoxResult, ParametricResult)) for source in causes.values()}
    if len(kinds) > 1:
        raise ValueError(
            "default and prepayment must both give hazards (cox, parametric), or both give "
            "one-period chances (discrete_hazard, a column)"
        )
    return kinds.pop()


def _order_rows(rows: Rows, loan: Any, entry: Hashable, time: Hashable) -> tuple[Codes, Array]:
    """The rows by loan and age, and where each loan ends in that order."""
    start, stop = rows.numbers(entry), rows.numbers(time)
    start = meeting(rows, start, entry, stop, time)
    refuse_empty_spells(start >= just_below(stop), entry, time)
    owner = np.zeros(rows.count, np.int32)
    if loan is not None:
        owner, _ = convert.number_groups(rows.identifiers(loan))
    order = np.arange(rows.count, dtype=np.int32)
    if (np.diff(owner) < (start[1:] < start[:-1])).any():  # a loan recurs, or its age falls
        order = stable_order(owner, pd.factorize(start, sort=True)[0])
        owner, start, stop = owner.take(order), start.take(order), stop.take(order)

    is_last = last_of_runs(owner)
    seams = np.flatnonzero((start[1:] != stop[:-1]) & ~is_last[:-1])
    after, before = start[seams + 1], stop[seams]
    faults = {
        "leaves a gap after": after > just_above(before),
        "overlaps": after < just_below(before),
    }
    for fault, wrong in faults.items():
        if wrong.any():
            where = f", first at age {after[wrong][0]:g}"
            if loan is not None:
                where += (
                    f" of loan {convert.quote_some(rows.column(loan)[order[seams[wrong][:1]]])}"
                )
            cure = "; a loan's rows must be consecutive"
            cure += ", and several loans need loan=" * (loan is None)
            convert.refuse_rows(wrong, entry, f"{fault} the row before", where + cure)
    return order.astype(np.int32, copy=False), is_last


def _from_hazards(
    causes: dict[str, Any], rows: Rows, entry: Hashable, time: Hashable
) -> tuple[Floats, Floats, Floats]:
    """The chances that a loan alive at the row's start survives, defaults and prepays in it."""
    hazards, start, stop = np.zeros((2, rows.count)), ages_in(rows, entry), ages_in(rows, time)
    for k, (role, fit) in enumerate(causes.items()):
        if isinstance(fit, CoxResult):
            hazards[k] = cox_hazard(fit, rows.table, start, stop, role)
        else:
            spell = np.asarray(start, float), np.asarray(stop, float)
            hazards[k] = parametric_hazard(fit, rows.table, *spell, entry)
    a, b = hazards.clip(0, 1e300)
    ending = -np.expm1(-a - b) / np.maximum(a + b, 1e-300)
    return np.exp(-a - b), a * ending, b * ending


def _from_chances(causes: dict[str, Any], table: Table) -> tuple[Floats, Floats, Floats]:
    chances: list[Floats] = [np.zeros(len(table))] * 2
    for k, (role, source) in enumerate(causes.items()):
        if isinstance(source, DiscreteHazardResult):
            chances[k] = discrete_chance(source, table, role)
        else:
            chances[k] = Rows(table, [source], can_drop=False).numbers(source)
            refuse_non_probabilities(chances[k], source)
    p, q = chances
    stay = 1 - p - q
    if count := int(np.count_nonzero(stay < -1e-12)):
        names = [role if isinstance(x, Result) else repr(x) for role, x in causes.items()]
        raise ValueError(
            f"the chances of {' and '.join(names)} add up to more than 1 in "
            f"{convert.rows_text(count)}"
        )
    return stay.clip(0, out=stay), p, q


def lifetime_pd(
    data: Any,
    default: Any,
    prepayment: Any = None,
    *,
    loan: Hashable | None = None,
    entry: Hashable,
    time: Hashable,
) -> pd.DataFrame:
    """`survival`, `marginal_pd`, `cumulative_pd` and `cumulative_prepayment`, on `data`'s index.

    Args:
        data: A scenario: each loan's consecutive ages (entry, time], with the covariates then. The
            loan is alive at its first entry. Rows may come in any order.
        default: A cause-specific `cox`, `parametric` or `discrete_hazard` fit, or a column of
            one-period chances.
        prepayment: The same, for the cause that competes. Without it the PD is overstated.
        loan: May be left out if there is one loan.
    """
    causes = {"default": default} | ({} if prepayment is None else {"prepayment": prepayment})
    gives_hazards, table = _gives_hazards(causes), Table(data)
    rows = Rows(table, [entry, time, *([] if loan is None else [loan])], can_drop=False)
    if not rows.count:
        raise ValueError("the scenario has no rows")
    if discrete := [x for x in causes.values() if isinstance(x, DiscreteHazardResult)]:
        refuse_pieces(data, table.names)
    order, is_last = _order_rows(rows, loan, entry, time)
    for fit in discrete:
        warn_if_period_stands(fit, table, order, is_last)
    stay, fail, prepay = (
        _from_hazards(causes, rows, entry, time) if gives_hazards else _from_chances(causes, table)
    )
    result = _core.term_structure(order, is_last.view(np.uint8), stay, fail, prepay)
    return pd.DataFrame(result.T, table.index, _COLUMNS, copy=False)
