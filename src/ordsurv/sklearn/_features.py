"""From a firm's accounts and its market data to the ratios that predict its rating."""

from collections.abc import Hashable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from ordsurv._arrays import Floats
from ordsurv._design import columns as convert
from ordsurv._design.frames import Table
from ordsurv.credit import _ratios
from ordsurv.credit._inputs import finite_or_missing
from ordsurv.sklearn._inputs import find_column
from ordsurv.sklearn._transformer import FrameTransformer, in_kind_of

_HORIZONS = (1, 3, 5)
_EARLIER = [f"{item}_{years}" for item in ("sales", "ebitda") for years in range(1, 6)]
ITEMS = sorted(
    {*_ratios.ITEMS, *_EARLIER, "cash", "equity_volatility", "free_cash_flow", "net_income"}
)


def _over(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom > 0, bottom, np.nan)


def _cover(top: Floats, owed: Floats) -> Floats:
    """With nothing owed, the cover is infinite and has the sign of `top`."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return top / np.where(owed >= 0, np.abs(owed), np.nan)


def _log(size: Floats) -> Floats:
    return np.log(np.where(size > 0, size, np.nan))


def _growth(now: Floats, earlier: Floats, earlier_sales: Floats) -> Floats:
    return _over(now - earlier, earlier_sales)


# Each feature's formula, then the items that it takes.
_FEATURES: dict[str, tuple[Any, ...]] = {
    "ebit_margin": (_over, "ebit", "sales"),
    "net_margin": (_over, "net_income", "sales"),
    "ebitda_to_interest": (_cover, "ebitda", "interest_expense"),
    "ebitda_to_debt": (_cover, "ebitda", "debt"),
    "cash_to_debt": (_cover, "cash", "debt"),
    "free_cash_flow_to_debt": (_cover, "free_cash_flow", "debt"),
    "ebitda_to_enterprise_value": (
        lambda ebitda, cap, debt, cash: _over(ebitda, cap + debt - cash),
        *("ebitda", "market_cap", "debt", "cash"),
    ),
    "ebitda_to_debt_over_volatility": (
        lambda ebitda, debt, volatility: _over(_cover(ebitda, debt), volatility),
        *("ebitda", "debt", "equity_volatility"),
    ),
    "equity_volatility": (np.copy, "equity_volatility"),
    **{f"log_{size}": (_log, size) for size in ("sales", "assets", "market_cap")},
    **{
        f"{item}_growth_{years}": (_growth, item, f"{item}_{years}", f"sales_{years}")
        for item in ("sales", "ebitda")
        for years in _HORIZONS
    },
}


def _make_features(items: dict[str, Floats]) -> dict[Hashable, Any]:
    made: dict[Hashable, Any] = {}
    if any({*above, *below} <= items.keys() for above, below in _ratios.RATIOS.values()):
        made = {name: x.to_numpy() for name, x in _ratios.financial_ratios(items).items()}
    for name, (formula, *needs) in _FEATURES.items():
        if {*needs} <= items.keys():
            made[name] = formula(*(items[item] for item in needs))
    return made


class RatingFeatures(FrameTransformer):
    """Replaces the items of the accounts by each ratio that they allow. Other columns pass on.

    What cannot be negative goes below the line, so that a ratio falls steadily through a loss.

    Args:
        sector: A column that passes on as labels, even if they are numbers.
        columns: Your names for the items, as {"sales": "revenue"}. `sales_3` is the sales of three
            years before those in `sales`.
    """

    def __init__(self, sector: Any = None, *, columns: Mapping[Any, Any] | None = None) -> None:
        self.sector = sector
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> Self:
        frame = self._read_training(X)
        self._sector = find_column(frame, self.sector)
        self._items = _ratios.item_columns(Table(frame), self.columns or {}, ITEMS)
        self._made = [*self._features(frame.head(1))]
        if not self._made and hasattr(self, "feature_names_in_"):
            raise ValueError(
                f"X has the items of no feature; name them with columns=: {', '.join(ITEMS)}"
            )
        self._passed = [name for name in frame if name not in self._items.values()]
        if clash := [name for name in self._passed if name in self._made]:
            raise ValueError(f"X already has {convert.quote_some(clash)}; rename it, or drop it")
        return self

    def _features(self, frame: pd.DataFrame) -> dict[Hashable, Any]:
        table = Table(frame)
        return _make_features({k: finite_or_missing(table, x) for k, x in self._items.items()})

    def transform(self, X: Any) -> Any:
        frame = self._read_new(X)
        passed: dict[Hashable, Any] = {name: frame[name].array for name in self._passed}
        if self._sector is not None and convert.holds_numbers(passed[self._sector]):
            passed[self._sector] = pd.Categorical(passed[self._sector])
        return in_kind_of(X, pd.DataFrame(passed | self._features(frame), frame.index))

    def _names_out(self, names: dict[Any, str]) -> list[str]:
        return [*(names[name] for name in self._passed), *map(str, self._made)]
