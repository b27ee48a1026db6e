"""All that follows in Merton's model from the assets and their volatility."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas
from scipy.special import log_ndtr, ndtr, ndtri

from ordsurv._arrays import Floats
from ordsurv._design.options import number_between
from ordsurv.credit._inputs import Form, read_finite, refuse_non_probabilities
from ordsurv.credit._options import mills, mills_drop
from ordsurv.credit._printing import Report


@dataclass(frozen=True, eq=False, repr=False)
class MertonResult(Report):
    """What `merton` returns. Each attribute has the arguments' shape, and is computed when read.

    K is the debt discounted at the rate, V the assets, s their volatility and T the horizon.
    """

    _log_assets: Floats  # log(V / K)
    _deviation: Floats  # s sqrt(T)
    _strike: Floats  # K
    _rate: Floats
    _drift: Floats
    _horizon: Floats
    _form: Form

    @cached_property
    def _d1(self) -> Floats:
        return self._log_assets / self._deviation + self._deviation / 2

    @cached_property
    def _d2(self) -> Floats:
        return self._log_assets / self._deviation - self._deviation / 2

    @property
    def _assets(self) -> Floats:
        return self._strike * np.exp(self._log_assets)

    @property
    def _cover(self) -> Floats:
        """log(V / debt)."""
        return self._log_assets - self._rate * self._horizon

    @property
    def _growth(self) -> Floats:
        """The mean change in log V over the horizon."""
        return self._drift * self._horizon - self._deviation**2 / 2

    @property
    def _premium(self) -> Floats:
        return (self._drift - self._rate) * self._horizon

    @property
    def _distance(self) -> Floats:
        return self._d2 + self._premium / self._deviation

    @property
    def _put_share(self) -> Floats:
        return ndtr(-self._d2) * mills_drop(self._d2, self._deviation)

    @property
    def _log_debt_share(self) -> Floats:
        """log(1 - put / K), from whichever of the put and the debt's value is the smaller."""
        put = self._put_share
        with np.errstate(invalid="ignore"):  # a row that failed
            parts = np.logaddexp(log_ndtr(self._d2), self._log_assets + log_ndtr(-self._d1))
        return np.where(put < 0.5, np.log1p(-put.clip(0, 0.5)), parts)

    @property
    def assets(self) -> Any:
        return self._form.give(self._assets, "assets")

    @property
    def asset_volatility(self) -> Any:
        return self._form.give(self._deviation / np.sqrt(self._horizon), "asset_volatility")

    @property
    def equity(self) -> Any:
        """The call, V N(d1) - K N(d2)."""
        share = ndtr(self._d1) * mills_drop(-self._d1, self._deviation)
        return self._form.give(self._assets * share, "equity")

    @property
    def equity_volatility(self) -> Any:
        """s V N(d1) / equity."""
        deviation = self._deviation / mills_drop(-self._d1, self._deviation)
        return self._form.give(deviation / np.sqrt(self._horizon), "equity_volatility")

    @property
    def put(self) -> Any:
        """What a guarantee of the debt is worth: K N(-d2) - V N(-d1)."""
        return self._form.give(self._strike * self._put_share, "put")

    @property
    def debt_value(self) -> Any:
        """K - put, which is V - equity."""
        return self._form.give(self._strike * np.exp(self._log_debt_share), "debt_value")

    @property
    def spread(self) -> Any:
        """The debt's yield over the rate."""
        return self._form.give(-self._log_debt_share / self._horizon, "spread")

    @property
    def distance_to_default(self) -> Any:
        """(log(V / debt) + (drift - s^2 / 2) T) / (s sqrt(T))."""
        return self._form.give(self._distance, "distance_to_default")

    @property
    def pd(self) -> Any:
        """The chance that V ends below the debt; risk-neutral if the drift is the rate."""
        return self._form.give(ndtr(-self._distance), "pd")

    @property
    def kmv_distance(self) -> Any:
        """(V exp(drift T) - debt) / (V s sqrt(T))."""
        margin = -np.exp(self._drift * self._horizon) * np.expm1(-self._log_assets - self._premium)
        return self._form.give(margin / self._deviation, "kmv_distance")

    @property
    def hedge_ratio(self) -> Any:
        """N(-d1) / N(d1): the share of the equity to sell short against all the debt."""
        with np.errstate(divide="ignore", over="ignore"):
            return self._form.give(ndtr(-self._d1) / ndtr(self._d1), "hedge_ratio")

    @property
    def first_passage_pd(self) -> Any:
        """The chance that V touches the debt before the horizon (Black and Cox, a flat barrier)."""
        cover, growth, distance = self._cover, self._growth, self._distance
        mirrored = (cover - growth) / self._deviation
        # Paths that touch and recover: exp(-2 growth cover / deviation^2) N(-mirrored).
        weight = np.exp(np.minimum(-2 * growth * cover / self._deviation**2, 0))
        density = np.exp(-(distance**2) / 2) / np.sqrt(2 * np.pi)
        recover = np.where(mirrored > 0, density * mills(abs(mirrored)), weight * ndtr(-mirrored))
        chance = np.where(cover <= 0, 1.0, np.minimum(ndtr(-distance) + recover, 1))
        return self._form.give(chance, "first_passage_pd")

    def migration(self, pd_edges: Any, step: float = 1) -> Any:
        """The chances that after `step` years `pd` is in each band, and last that V < debt.

        The rising `pd_edges` cut the bands. The debt and the horizon stay as they are. The outcomes
        are on a last axis, or in the columns of a frame if the firms came as Series.
        """
        number_between("step", step, 0)
        edges, _ = read_finite(pd_edges, "pd_edges")
        refuse_non_probabilities(edges, "pd_edges")
        if (np.diff(edges) <= 0).any():
            raise ValueError(f"pd_edges must rise, unlike {edges.tolist()}")
        deviation, growth = self._deviation[:, None], self._growth[:, None]
        covers = np.maximum(-deviation * ndtri([0, *edges, 1]) - growth, 0)
        covers = np.column_stack([covers, np.full(len(covers), -np.inf)])
        share = step / self._horizon[:, None]
        z = (covers - self._cover[:, None] - share * growth) / (deviation * np.sqrt(share))
        chances = np.where(z[:, 1:] > 0, np.diff(ndtr(-z)), -np.diff(ndtr(z))).clip(0)
        if self._form.index is None or self._form.columns is not None:
            return chances.reshape(*self._form.shape, len(edges) + 2)
        bands = [f"{low:g} to {high:g}" for low, high in pairwise([0, *edges, 1])]
        return pandas.DataFrame(chances, self._form.index, [*bands, "default"])

    def _heading(self) -> list[str]:
        count = len(self._log_assets)
        return [f"Merton model, {count:,} {'firm' if count == 1 else 'firms'}"]

    def _overview(self) -> tuple[list[str], pandas.DataFrame]:
        names = ["assets", "asset_volatility", "distance_to_default", "pd", "spread"]
        columns = {x: np.broadcast_to(getattr(self, x), self._form.shape).ravel() for x in names}
        index = self._form.index if self._form.columns is None else None
        return self._heading(), pandas.DataFrame(columns, index)
