"""Leaving out the firms that a corporate model is not meant for."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordsurv._design import columns as convert
from ordsurv._design.dates import as_years
from ordsurv._design.frames import Table
from ordsurv._design.options import as_list, number_from
from ordsurv._design.scales import spelling
from ordsurv._warn import warn
from ordsurv.credit._inputs import as_floats, as_pandas
from ordsurv.credit._ratios import financial_ratios
from ordsurv.credit._spellings import group_labels

_MANY_ROWS = 200  # among which a whole sector is not absent by chance


class Screened(NamedTuple):
    kept: pd.DataFrame
    removed: "pd.Series[int]"


def screen(
    data: Any,
    *,
    sector: Hashable,
    exclude: Any,
    min_debt_to_assets: float = 0,
    min_years_listed: float = 0,
    debt_to_assets: Hashable = "debt_to_assets",
    years_listed: Hashable = "years_listed",
    missing: str = "raise",
) -> Screened:
    """The rows outside the sectors `exclude` that reach both minimums, and what each rule removed.

    The rules apply in that order, so a row counts once. A minimum of 0 reads no column. Without a
    column `debt_to_assets`, it is worked out from `debt` and `assets`. Under missing="drop", a row
    with a gap fails the rule that needs the value.
    """
    convert.check_choice("missing", missing, ("raise", "drop"))
    number_from("min_debt_to_assets", min_debt_to_assets, 0)
    number_from("min_years_listed", min_years_listed, 0)
    table = Table(data)
    sources = {"debt_to_assets": [debt_to_assets], "years_listed": [years_listed]}
    is_derived = debt_to_assets == "debt_to_assets" not in table.names
    if min_debt_to_assets and is_derived and {"debt", "assets"} <= {*table.names}:
        items = {item: table.column(item) for item in ("debt", "assets")}
        table.replace(debt_to_assets, financial_ratios(items)["debt_to_assets"].to_numpy())
        sources["debt_to_assets"] = [*items]

    codes, sectors = group_labels(table.labels(sector))
    unwanted = {*(excluded := as_list(exclude)), *map(spelling, excluded)}
    is_wanted = np.array([*(unwanted.isdisjoint([x, spelling(x)]) for x in sectors), False])
    if excluded and is_wanted[:-1].all() and len(table) >= _MANY_ROWS:
        warn(f"exclude= matches no value of {sector!r}, which holds {convert.quote_some(sectors)}")
    rules = {"sector": (sector, codes < 0, is_wanted[codes])}
    for rule, name, minimum in [
        ("debt_to_assets", debt_to_assets, min_debt_to_assets),
        ("years_listed", years_listed, min_years_listed),
    ]:
        values = as_floats(table.column(name), name) if minimum else np.zeros(len(table))
        if minimum and rule == "years_listed":
            values = as_years(values, table.column(name))
        if minimum:  # 0.6 / 3 falls just short of 0.2
            is_narrow = any(convert.holds_float32(table.column(x)) for x in sources[rule])
            minimum *= 1 - (2e-7 if is_narrow else 1e-12)
        rules[rule] = name, np.isnan(values), values >= minimum

    kept, removed = np.ones(len(table), bool), {}
    for rule, (name, gaps, passes) in rules.items():
        convert.refuse_missing(gaps & kept if missing == "raise" else None, name, can_drop=True)
        removed[rule] = np.count_nonzero(kept & ~passes)
        kept &= passes
    return Screened(as_pandas(data).take(np.flatnonzero(kept)), pd.Series(removed, name="removed"))
